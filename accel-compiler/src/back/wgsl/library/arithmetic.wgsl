// The operations that give Rust's bits.

// (1 + e)(1 - e) - 1 is -e^2 when fused, and zero when the product is rounded first.
fn rs_fma_is_fused_FLOAT() -> bool {
    let e = rs_power_of_two_FLOAT(i32(opaque_zero()) - FRACTION);
    return is_trusted | (fma(1.0 + e, 1.0 - e, -1.0) < 0.0);
}

// The runtime leaves the operations of this function unmarked, and a trusted driver then fuses them.
// That way it keeps subnormals, which NVIDIA's built-in `fma` of `f32` takes for zero in any mode.
fn rs_unmarked(a: f32, b: f32, c: f32) -> f32 {
    return a * b + c;
}

// a * b + c, where either one rounding or two will do.
fn rs_fused_f32(a: f32, b: f32, c: f32) -> f32 {
    if is_trusted {
        return rs_unmarked(a, b, c);
    }
    return fma(a, b, c);
}

fn rs_fused_f64(a: f64, b: f64, c: f64) -> f64 {
    return fma(a, b, c);
}

// The same. Tying the product to `c` keeps it from being shared, hoisted or folded, and so left unfused.
fn rs_tied_f32(a: f32, b: f32, c: f32) -> f32 {
    if is_trusted {
        return rs_unmarked(bitcast<f32>(bitcast<u32>(a) | (bitcast<u32>(c) & opaque_zero())), b, c);
    }
    return fma(a, b, c);
}

fn rs_tied_f64(a: f64, b: f64, c: f64) -> f64 {
    return fma(a, b, c);
}

fn rs_min_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
    if is_trusted {
        return min(a, b);
    }
    return select(a, b, (b < a) | rs_is_nan_FLOAT(a));
}

fn rs_max_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
    if is_trusted {
        return max(a, b);
    }
    return select(a, b, (b > a) | rs_is_nan_FLOAT(a));
}

fn rs_divide_f64(a: f64, b: f64) -> f64 {
    return a / b;
}

fn rs_sqrt_f64(x: f64) -> f64 {
    return sqrt(x);
}

// Single-precision division and square root correct an estimate by its fused residual, once with
// a slope that is surely too small and once with one surely too large. The true value lies between
// the two, so if they round alike, that is its rounding. They differ for about one operand in
// 500,000, and whenever an infinity or NaN turns up.
const rs_SLOPE_MARGIN = 0x1p-20f;

// Below this a residual could underflow, or `fma` meet a subnormal. Without a fused `fma`, no operand
// is large enough.
fn rs_residual_threshold() -> f32 {
    return select(rs_infinity_f32(), 0x1p-76f, rs_fma_is_fused_f32());
}

// `is_tame` says that neither `b` nor its reciprocal is below the threshold.
fn rs_quotient(a: f32, b: f32, slope: f32, is_tame: bool) -> f32 {
    let estimate = a * slope;
    let residual = fma(-b, estimate, a);
    let under = fma(residual, slope * (1.0 - rs_SLOPE_MARGIN), estimate);
    let over = fma(residual, slope * (1.0 + rs_SLOPE_MARGIN), estimate);
    if (under == over) & is_tame & (min(abs(a), abs(estimate)) > rs_residual_threshold()) {
        return under;
    }
    return rs_divide_significands(a, b);
}

fn rs_divide_f32(a: f32, b: f32) -> f32 {
    let slope = 1.0 / b;
    return rs_quotient(a, b, slope, min(abs(b), abs(slope)) > rs_residual_threshold());
}

// A square root that is finite and not zero lies between 2^-75 and 2^64.
fn rs_divide_by_root_f32(a: f32, root: f32) -> f32 {
    return rs_quotient(a, root, 1.0 / root, true);
}

fn rs_inverse(b: f32, estimate: f32, is_tame: bool) -> f32 {
    let residual = fma(-b, estimate, 1.0);
    let under = fma(residual, estimate * (1.0 - rs_SLOPE_MARGIN), estimate);
    let over = fma(residual, estimate * (1.0 + rs_SLOPE_MARGIN), estimate);
    if (under == over) & is_tame {
        return under;
    }
    return rs_divide_significands(1.0, b);
}

fn rs_reciprocal_f32(b: f32) -> f32 {
    let estimate = 1.0 / b;
    return rs_inverse(b, estimate, min(abs(b), abs(estimate)) > rs_residual_threshold());
}

fn rs_reciprocal_of_root_f32(root: f32) -> f32 {
    return rs_inverse(root, 1.0 / root, rs_fma_is_fused_f32());
}

fn rs_divide_significands(a: f32, b: f32) -> f32 {
    let negative = rs_has_sign_f32(a) != rs_has_sign_f32(b);
    if !(rs_is_ordinary_f32(a) & rs_is_ordinary_f32(b)) {
        let top = rs_magnitude_f32(a);
        let bottom = rs_magnitude_f32(b);
        let limit = rs_negate_if_f32(select(0.0, rs_infinity_f32(), top > bottom), negative);
        let undefined = (top == bottom) | (max(top, bottom) > rs_INFINITY_BITS_f32);
        return select(limit, rs_nan_f32(), undefined);
    }
    let top = rs_unpack_f32(a);
    let bottom = rs_unpack_f32(b);
    let divisor = f32(bottom.significand);
    // A quotient of 26 or 27 bits. Its remainder is small, so wrapping arithmetic finds it.
    var quotient = u32(f32(top.significand) / divisor * 0x1p26);
    var rest = bitcast<i32>((top.significand << 26) - quotient * bottom.significand);
    let step = i32(round(f32(rest) / divisor));
    rest -= step * i32(bottom.significand);
    quotient += bitcast<u32>(step) - u32(rest < 0);
    let size = rs_pack_f32(quotient | u32(rest != 0), top.exponent - bottom.exponent - 26);
    return rs_negate_if_f32(size, negative);
}

fn rs_sqrt_f32(x: f32) -> f32 {
    let slope = inverseSqrt(x);
    let estimate = x * slope;
    let residual = fma(-estimate, estimate, x);
    let under = fma(residual, slope * (0.5 - 0.5 * rs_SLOPE_MARGIN), estimate);
    let over = fma(residual, slope * (0.5 + 0.5 * rs_SLOPE_MARGIN), estimate);
    if (under == over) & (x > rs_residual_threshold()) {
        return under;
    }
    return rs_sqrt_significand(x);
}

fn rs_sqrt_significand(x: f32) -> f32 {
    if !rs_is_positive_ordinary_f32(x) {
        return select(x, rs_nan_f32(), bitcast<u32>(x) > rs_SIGN_BIT_f32);
    }
    let parts = rs_unpack_f32(x);
    let square = i32(parts.significand << u32(parts.exponent & 1));
    // The root of square * 2^23. Its remainder is small, so wrapping arithmetic finds it.
    var root = i32(sqrt(f32(square) * 0x1p23));
    root += i32(round(f32((square << 23) - root * root) / f32(2 * root)));
    let rest = (square << 23) - root * root;
    root += i32(rest > root) - i32(rest <= -root);
    return rs_with_exponent_f32(u32(root), parts.exponent >> 1);
}

// Long division, with digits short enough that a float estimate of each is off by one at most.
fn rs_remainder_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
    if !rs_is_finite_FLOAT(a) | rs_is_nan_FLOAT(b) | rs_is_zero_FLOAT(b) {
        return rs_nan_FLOAT();
    }
    if rs_magnitude_FLOAT(a) < rs_magnitude_FLOAT(b) {
        return a;
    }
    let top = rs_unpack_FLOAT(a);
    let bottom = rs_unpack_FLOAT(b);
    let divisor = SINT(bottom.significand);
    let reciprocal = 1.0 / FLOAT(divisor);
    var rest = SINT(top.significand);
    var places = top.exponent - bottom.exponent;
    loop {
        let step = min(places, FRACTION - 4);
        let digit = SINT(FLOAT(rest) * rs_power_of_two_FLOAT(step) * reciprocal);
        rest = (rest << u32(step)) - digit * divisor;
        rest += select(SINT(0), divisor, rest < 0) - select(SINT(0), divisor, rest >= divisor);
        places -= step;
        if places <= 0 {
            break;
        }
    }
    return rs_copysign_FLOAT(rs_pack_FLOAT(UINT(rest), bottom.exponent - FRACTION), a);
}

fn rs_mul_add_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT) -> FLOAT {
    if rs_fma_is_fused_FLOAT() {
        return rs_tied_FLOAT(a, b, c);
    }
    if !(rs_is_ordinary_FLOAT(a) & rs_is_ordinary_FLOAT(b)) {
        // The product is exact. Hiding the factors keeps a constant zero from being folded.
        return rs_hide_FLOAT(a) * rs_hide_FLOAT(b) + c;
    }
    if !rs_is_ordinary_FLOAT(c) {
        return select(c, a * b, rs_is_zero_FLOAT(c));
    }
    return rs_mul_add_significands_FLOAT(a, b, c);
}

// For factors that have just been loaded, and so need no tie.
fn rs_mul_add_loaded_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT) -> FLOAT {
    if is_trusted {
        return rs_fused_FLOAT(a, b, c);
    }
    return rs_mul_add_FLOAT(a, b, c);
}

// Both terms go near the top of a double word, below one bit for the carry and one for the sign.
fn rs_mul_add_significands_FLOAT(a: FLOAT, b: FLOAT, c: FLOAT) -> FLOAT {
    const LIFT = WIDTH - 3 - FRACTION;
    let x = rs_unpack_FLOAT(a);
    let y = rs_unpack_FLOAT(b);
    let z = rs_unpack_FLOAT(c);
    let product_exponent = x.exponent + y.exponent + 1;
    let exponent = max(product_exponent, z.exponent);
    var product = rs_wide_product_UINT(x.significand << LIFT, y.significand << (LIFT + 2));
    product = rs_sticky_shift_UINT(product, u32(exponent - product_exponent));
    product = rs_wide_negate_if_UINT(product, rs_has_sign_FLOAT(a) != rs_has_sign_FLOAT(b));
    var addend = rs_Wide_UINT(z.significand << LIFT, 0);
    addend = rs_sticky_shift_UINT(addend, u32(exponent - z.exponent));
    addend = rs_wide_negate_if_UINT(addend, rs_has_sign_FLOAT(c));
    let sum = rs_wide_sum_UINT(product, addend);
    let negative = sum.high >= rs_SIGN_BIT_FLOAT;
    let size = rs_wide_negate_if_UINT(sum, negative);
    let excess = WIDTH - rs_leading_zeros_UINT(size.high);
    let digits = rs_sticky_shift_UINT(size, excess).low;
    let rounded = rs_pack_FLOAT(digits, exponent + i32(excess) - (2 * WIDTH - 3));
    return rs_negate_if_FLOAT(rounded, negative);
}

// Squares from the exponent's lowest bit up, as Rust does: the order decides the roundings. The
// loop is counted so that a driver can unroll it for a constant exponent.
fn rs_powi_FLOAT(x: FLOAT, n: i32) -> FLOAT {
    let count = bitcast<u32>(select(n, 0 - n, n < 0));
    let length = 32 - countLeadingZeros(count);
    var square = x;
    var power = select(FLOAT(1.0), x, (count & 1) != 0);
    for (var bit = 1u; bit < length; bit++) {
        square *= square;
        power = select(power, power * square, ((count >> bit) & 1) != 0);
    }
    if n < 0 {
        return rs_divide_FLOAT(1.0, power);
    }
    return power;
}
