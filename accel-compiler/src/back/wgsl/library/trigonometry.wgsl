// The circular functions and their inverses.

// The angle quadrant * pi / 2 + rest, where the pair `rest` is within about pi / 4 of zero.
struct rs_Angle_FLOAT {
    quadrant: u32,
    rest: vec2<FLOAT>,
}

// Subtracts quarter turns from a >= 0 in three parts, the first two exactly. That is enough unless
// there are too many turns, or so much cancels that the rounding of the third part shows.
fn rs_reduce_angle_FLOAT(a: FLOAT) -> rs_Angle_FLOAT {
    const MOST_TURNS = FLOAT(1 << ((FRACTION + 1) / 2));
    const LEAST_REST_A_TURN = 4.0 / rs_LEAST_NORMAL_BITS_FLOAT;
    let k = floor(fma(a, 1.0 / rs_HALF_PI_FLOAT.x, 0.5));
    let first = rs_hide_FLOAT(fma(k, -rs_QUARTER_TURN_FLOAT.x, a));
    let head = rs_hide_FLOAT(fma(k, -rs_QUARTER_TURN_FLOAT.y, first));
    if (k >= MOST_TURNS) | (abs(head) < k * LEAST_REST_A_TURN) {
        return rs_reduce_hard_angle_FLOAT(a);
    }
    let rest = rs_ordered_sum_FLOAT(head, k * -rs_QUARTER_TURN_FLOAT.z);
    return rs_Angle_FLOAT(bitcast<u32>(rs_small_integer_FLOAT(k)), rest);
}

// Payne and Hanek's method, for a >= 1: multiplies the significand by the three words of 2 / pi
// that matter at this exponent. Earlier digits add whole turns, and later ones too little to see.
fn rs_reduce_hard_angle_FLOAT(a: FLOAT) -> rs_Angle_FLOAT {
    const SPARE = WIDTH - 1 - FRACTION;
    let parts = rs_unpack_FLOAT(a);
    let start = u32(clamp(parts.exponent, 0, BIAS) + SPARE - 1);
    let word = start / WIDTH;
    let shift = start % WIDTH;
    var digits = rs_TWO_OVER_PI_FLOAT;
    let high = rs_funnel_UINT(digits[word], digits[word + 1], shift);
    let middle = rs_funnel_UINT(digits[word + 1], digits[word + 2], shift);
    let low = rs_funnel_UINT(digits[word + 2], digits[word + 3], shift);
    let m = parts.significand;
    let ends = rs_Wide_UINT(m * high, rs_wide_product_UINT(m, low).high);
    let turns = rs_wide_sum_UINT(ends, rs_wide_product_UINT(m, middle));

    // Two bits count quadrants. The others are a signed fraction of one.
    let fraction = rs_Wide_UINT(rs_funnel_UINT(turns.high, turns.low, 2), turns.low << 2);
    let negative = fraction.high >= rs_SIGN_BIT_FLOAT;
    let size = rs_wide_negate_if_UINT(fraction, negative);
    // No float is so near a multiple of pi / 2 that the high word is empty.
    let zeros = rs_leading_zeros_UINT(size.high | 1);
    let leading = rs_funnel_UINT(size.high, size.low, zeros);
    let tail = leading & ((1 << SPARE) - 1);
    let unit = rs_negate_if_FLOAT(rs_power_of_two_FLOAT(-WIDTH - i32(zeros)), negative);
    let quadrants = vec2(FLOAT(leading - tail) * unit, FLOAT(tail) * unit);
    let rest = rs_pair_product_FLOAT(quadrants, rs_HALF_PI_FLOAT);
    return rs_Angle_FLOAT(u32(turns.high >> (WIDTH - 2)) + u32(negative), rest);
}

fn rs_sin_near_zero_FLOAT(r: vec2<FLOAT>) -> vec2<FLOAT> {
    let z = r.x * r.x;
    return vec2(r.x, fma(z, fma(r.x, rs_sin_polynomial_FLOAT(z), -0.5 * r.y), r.y));
}

fn rs_cos_near_zero_FLOAT(r: vec2<FLOAT>) -> vec2<FLOAT> {
    let z = r.x * r.x;
    let parabola = rs_ordered_sum_FLOAT(1.0, -0.5 * z);
    return vec2(parabola.x, fma(z * z, rs_cos_polynomial_FLOAT(z), fma(-r.x, r.y, parabola.y)));
}

// sin(|x| + quarter_turns * pi / 2)
fn rs_turned_sin_FLOAT(x: FLOAT, quarter_turns: u32) -> FLOAT {
    let angle = rs_reduce_angle_FLOAT(abs(x));
    let quadrant = angle.quadrant + quarter_turns;
    let sine = rs_pair_value_FLOAT(rs_sin_near_zero_FLOAT(angle.rest));
    let cosine = rs_pair_value_FLOAT(rs_cos_near_zero_FLOAT(angle.rest));
    let value = rs_negate_if_FLOAT(select(sine, cosine, (quadrant & 1) != 0), (quadrant & 2) != 0);
    return select(rs_nan_FLOAT(), value, rs_is_finite_FLOAT(x));
}

fn rs_sin_FLOAT(x: FLOAT) -> FLOAT {
    let value = rs_negate_if_FLOAT(rs_turned_sin_FLOAT(x, 0), rs_has_sign_FLOAT(x));
    return select(value, x, abs(x) < 0x1p-60);
}

fn rs_cos_FLOAT(x: FLOAT) -> FLOAT {
    return rs_turned_sin_FLOAT(x, 1);
}

fn rs_tan_FLOAT(x: FLOAT) -> FLOAT {
    let angle = rs_reduce_angle_FLOAT(abs(x));
    let odd = (angle.quadrant & 1) != 0;
    let s = rs_sin_near_zero_FLOAT(angle.rest);
    let c = rs_cos_near_zero_FLOAT(angle.rest);
    let sine = rs_ordered_sum_FLOAT(s.x, s.y);
    let cosine = rs_ordered_sum_FLOAT(c.x, c.y);
    let ratio = rs_pair_quotient_FLOAT(select(sine, cosine, odd), select(cosine, sine, odd));
    let value = rs_negate_if_FLOAT(rs_pair_value_FLOAT(ratio), odd != rs_has_sign_FLOAT(x));
    return select(rs_nan_FLOAT(), select(value, x, abs(x) < 0x1p-30), rs_is_finite_FLOAT(x));
}

// quarter_turns * pi / 2 + factor * angle, for a pair `angle` and exact multipliers.
fn rs_turned_angle_FLOAT(quarter_turns: FLOAT, factor: FLOAT, angle: vec2<FLOAT>) -> FLOAT {
    let sum = rs_ordered_sum_FLOAT(quarter_turns * rs_HALF_PI_FLOAT.x, factor * angle.x);
    return sum.x + fma(factor, angle.y, fma(quarter_turns, rs_HALF_PI_FLOAT.y, sum.y));
}

// The pair asin(a) up to a = 1/2, and above that asin(sqrt((1 - a) / 2)), which is acos(a) / 2.
fn rs_small_asin_FLOAT(a: FLOAT) -> vec2<FLOAT> {
    var s = a;
    var z = a * a;
    if a > 0.5 {
        z = 0.5 - 0.5 * a;
        s = rs_sqrt_FLOAT(z);
    }
    return vec2(s, s * z * rs_asin_polynomial_FLOAT(z));
}

fn rs_asin_FLOAT(x: FLOAT) -> FLOAT {
    let angle = rs_small_asin_FLOAT(abs(x));
    let size = select(angle.x + angle.y, rs_turned_angle_FLOAT(1.0, -2.0, angle), abs(x) > 0.5);
    return rs_copysign_FLOAT(select(size, x, abs(x) < 0x1p-30), x);
}

fn rs_acos_FLOAT(x: FLOAT) -> FLOAT {
    let angle = rs_small_asin_FLOAT(abs(x));
    let direction = rs_copysign_FLOAT(1.0, x);
    if abs(x) > 0.5 {
        return rs_turned_angle_FLOAT(1.0 - direction, 2.0 * direction, angle);
    }
    return rs_turned_angle_FLOAT(1.0, -direction, angle);
}

// The pair atan(t) for t from 0 to 1.
fn rs_small_atan_FLOAT(t: FLOAT) -> vec2<FLOAT> {
    let z = t * t;
    return vec2(t, t * z * rs_atan_polynomial_FLOAT(z));
}

fn rs_atan_FLOAT(x: FLOAT) -> FLOAT {
    let steep = abs(x) > 1.0;
    let angle = rs_small_atan_FLOAT(select(abs(x), 1.0 / abs(x), steep));
    let size = select(angle.x + angle.y, rs_turned_angle_FLOAT(1.0, -1.0, angle), steep);
    return rs_copysign_FLOAT(size, x);
}

fn rs_atan2_FLOAT(y: FLOAT, x: FLOAT) -> FLOAT {
    let rise = rs_magnitude_FLOAT(y);
    let run = rs_magnitude_FLOAT(x);
    var slope = rs_divide_FLOAT(bitcast<FLOAT>(min(rise, run)), bitcast<FLOAT>(max(rise, run)));
    if rs_is_nan_FLOAT(slope) & (max(rise, run) <= rs_INFINITY_BITS_FLOAT) {
        // Two zeros or flushed subnormals lie on the axis, and two infinities on the diagonal.
        slope = FLOAT(rs_is_infinite_FLOAT(x));
    }
    let steep = rise > run;
    let left = rs_has_sign_FLOAT(x);
    let quarter_turns = select(2.0 * FLOAT(left), FLOAT(1.0), steep);
    let direction = rs_negate_if_FLOAT(1.0, steep != left);
    let size = rs_turned_angle_FLOAT(quarter_turns, direction, rs_small_atan_FLOAT(slope));
    return rs_copysign_FLOAT(size, y);
}
