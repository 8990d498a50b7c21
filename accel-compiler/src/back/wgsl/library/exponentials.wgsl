// Exponentials and hyperbolic functions. All reduce to exp(r) * 2^k with |r| <= ln(2) / 2.
// Arguments are clamped to BIAS, by which exp has long overflowed or vanished.

fn rs_doublings_FLOAT(x: FLOAT) -> FLOAT {
    return floor(fma(x, rs_LOG2_E_FLOAT.x, 0.5));
}

fn rs_exp_near_zero_FLOAT(r: FLOAT) -> FLOAT {
    return fma(fma(rs_exp_polynomial_FLOAT(r), r, 1.0), r, 1.0);
}

// exp(x) / 2^k
fn rs_reduced_exp_FLOAT(x: FLOAT, k: FLOAT) -> FLOAT {
    let head = rs_hide_FLOAT(fma(k, -rs_LN_2_FLOAT.x, x));
    return rs_exp_near_zero_FLOAT(fma(k, -rs_LN_2_FLOAT.y, head));
}

// A trusted `exp2` is within 2 ulp near zero. Where k is cut short, it overflows or vanishes by itself,
// so that no branch keeps neighbouring calls apart.
fn rs_exp_f32(x: f32) -> f32 {
    if !is_trusted {
        return rs_portable_exp_f32(x);
    }
    // Adding this rounds to a whole number k, and leaves the exponent field of 2^k in the lowest bits.
    const ROUNDER = f32((3 << 22) + 127);
    let sum = min(max(fma(x, rs_LOG2_E_f32.x, ROUNDER), ROUNDER - 126.0), ROUNDER + 127.0);
    let rest = fma(x, rs_LOG2_E_f32.y, fma(x, rs_LOG2_E_f32.x, ROUNDER - sum));
    return exp2(rest) * bitcast<f32>(bitcast<u32>(sum) << 23);
}

fn rs_exp_f64(x: f64) -> f64 {
    return rs_portable_exp_f64(x);
}

fn rs_portable_exp_FLOAT(x: FLOAT) -> FLOAT {
    if abs(x) < 0.68 * BIAS {
        // The result is normal, so k can go straight into its exponent field.
        // Adding this rounds to a whole number, and leaves it in the lowest bits.
        const ROUNDER = FLOAT(3 << (FRACTION - 1));
        let sum = rs_hide_FLOAT(fma(x, rs_LOG2_E_FLOAT.x, ROUNDER));
        let k = sum - ROUNDER;
        let field = bitcast<SINT>(sum) << FRACTION;
        return bitcast<FLOAT>(bitcast<SINT>(rs_reduced_exp_FLOAT(x, k)) + field);
    }
    let bounded = min(max(x, -BIAS), BIAS);
    let k = rs_doublings_FLOAT(bounded);
    let power = rs_scale_FLOAT(rs_reduced_exp_FLOAT(bounded, k), rs_small_integer_FLOAT(k));
    return select(power, x, rs_is_nan_FLOAT(x));
}

fn rs_exp2_FLOAT(x: FLOAT) -> FLOAT {
    let bounded = min(max(x, -1.5 * BIAS), 1.5 * BIAS);
    let k = floor(bounded + 0.5);
    let r = (bounded - k) * (rs_LN_2_FLOAT.x + rs_LN_2_FLOAT.y);
    let power = rs_scale_FLOAT(rs_exp_near_zero_FLOAT(r), rs_small_integer_FLOAT(k));
    return select(power, x, rs_is_nan_FLOAT(x));
}

// The number (head + tail) * 2^exponent.
struct rs_Scaled_FLOAT {
    head: FLOAT,
    tail: FLOAT,
    exponent: i32,
}

// exp(x + error) before its last rounding, for a bounded x.
fn rs_fine_exp_FLOAT(x: FLOAT, error: FLOAT) -> rs_Scaled_FLOAT {
    let k = rs_doublings_FLOAT(x);
    let head = rs_hide_FLOAT(fma(k, -rs_LN_2_FLOAT.x, x));
    let r = rs_exact_sum_FLOAT(head, fma(k, -rs_LN_2_FLOAT.y, error));
    let linear = rs_ordered_sum_FLOAT(1.0, r.x);
    let tail = fma(r.x * r.x, rs_exp_polynomial_FLOAT(r.x), fma(r.y, linear.x, linear.y));
    return rs_Scaled_FLOAT(linear.x, tail, rs_small_integer_FLOAT(k));
}

fn rs_exp_m1_FLOAT(x: FLOAT) -> FLOAT {
    if rs_is_nan_FLOAT(x) | (abs(x) < 0x1p-60) {
        return x;
    }
    let power = rs_fine_exp_FLOAT(min(max(x, -50.0), BIAS), 0.0);
    // The one is subtracted before scaling, where nothing can overflow.
    let one = rs_power_of_two_FLOAT(-min(power.exponent, BIAS - 1));
    let difference = rs_exact_sum_FLOAT(power.head, -one);
    let scaled = difference.x + (difference.y + power.tail);
    return rs_scale_FLOAT(scaled, power.exponent);
}

// (exp(a) + direction * exp(-a)) / 2 for a >= 0, which is finite a little further than exp(a).
fn rs_mean_of_exponentials_FLOAT(a: FLOAT, direction: FLOAT) -> FLOAT {
    let power = rs_fine_exp_FLOAT(min(a, BIAS), 0.0);
    let weight = direction * rs_power_of_two_FLOAT(max(-2 * power.exponent, -80));
    let inverse = rs_divide_FLOAT(weight, power.head + power.tail);
    return rs_scale_FLOAT(power.head + (power.tail + inverse), power.exponent - 1);
}

fn rs_sinh_FLOAT(x: FLOAT) -> FLOAT {
    let a = abs(x);
    if rs_is_nan_FLOAT(x) | (a < 1.0) {
        let size = fma(a * a * a, rs_sinh_polynomial_FLOAT(a * a), a);
        return select(rs_copysign_FLOAT(size, x), x, a < 0x1p-60);
    }
    return rs_copysign_FLOAT(rs_mean_of_exponentials_FLOAT(a, -1.0), x);
}

fn rs_cosh_FLOAT(x: FLOAT) -> FLOAT {
    return select(rs_mean_of_exponentials_FLOAT(abs(x), 1.0), x, rs_is_nan_FLOAT(x));
}

fn rs_tanh_FLOAT(x: FLOAT) -> FLOAT {
    let a = abs(x);
    if rs_is_nan_FLOAT(x) | (a < 0.625) {
        let size = fma(a * a * a, rs_tanh_polynomial_FLOAT(a * a), a);
        return select(rs_copysign_FLOAT(size, x), x, a < 0x1p-60);
    }
    return rs_copysign_FLOAT(1.0 - 2.0 / (rs_exp_FLOAT(2.0 * min(a, 25.0)) + 1.0), x);
}

// Rust computes the inverse hyperbolic functions by these formulas, which lose digits near the ends
// of their domains. Only the same roundings stay close to its answers there.
fn rs_asinh_FLOAT(x: FLOAT) -> FLOAT {
    let a = rs_abs_FLOAT(x);
    let inverse = rs_divide_FLOAT(1.0, a);
    let excess = rs_divide_FLOAT(a, rs_hypot_FLOAT(1.0, inverse) + inverse);
    return rs_copysign_FLOAT(rs_ln_1p_FLOAT(a + excess), x);
}

fn rs_acosh_FLOAT(x: FLOAT) -> FLOAT {
    return rs_ln_FLOAT(x + rs_sqrt_FLOAT(x - 1.0) * rs_sqrt_FLOAT(x + 1.0));
}

fn rs_atanh_FLOAT(x: FLOAT) -> FLOAT {
    return 0.5 * rs_ln_1p_FLOAT(rs_divide_FLOAT(2.0 * x, 1.0 - x));
}
