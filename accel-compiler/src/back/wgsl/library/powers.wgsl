// Real powers and the roots that need not be exact.

fn rs_powf_FLOAT(x: FLOAT, y: FLOAT) -> FLOAT {
    let unit_base = abs(x) == 1.0;
    if rs_is_zero_FLOAT(y) | (unit_base & (x > 0.0)) {
        return 1.0;
    }
    let imaginary = rs_has_sign_FLOAT(x) & rs_is_ordinary_FLOAT(x) & (floor(y) < y);
    if rs_is_nan_FLOAT(x) | rs_is_nan_FLOAT(y) | imaginary {
        return rs_nan_FLOAT();
    }
    let logarithm = rs_fine_ln_FLOAT(x);
    var size = FLOAT(1.0);
    if rs_is_ordinary_FLOAT(x) & rs_is_finite_FLOAT(y) & (abs(logarithm.x * y) < BIAS) {
        let exponent = rs_pair_times_FLOAT(logarithm, y);
        let power = rs_fine_exp_FLOAT(exponent.x, exponent.y);
        size = rs_scale_FLOAT(power.head + power.tail, power.exponent);
    } else if !unit_base {
        let grows = (abs(x) > 1.0) != rs_has_sign_FLOAT(y);
        size = select(FLOAT(0.0), rs_infinity_FLOAT(), grows);
    }
    return rs_negate_if_FLOAT(size, rs_has_sign_FLOAT(x) & rs_is_odd_FLOAT(y));
}

// Two steps of Newton's method from the device's rough power, the second with an exact residual.
fn rs_cbrt_FLOAT(x: FLOAT) -> FLOAT {
    let parts = rs_unpack_FLOAT(x);
    // The offset keeps the dividend positive, so that the division rounds down.
    let third = (parts.exponent + 6 * BIAS) / 3 - 2 * BIAS;
    let cube = rs_with_exponent_FLOAT(parts.significand, parts.exponent - 3 * third);
    var root = FLOAT(exp2(log2(f32(cube)) / 3.0));
    root -= (root * root * root - cube) / (3.0 * root * root);
    let back = rs_pair_times_FLOAT(rs_exact_product_FLOAT(root, root), root);
    root -= ((back.x - cube) + back.y) / (3.0 * root * root);
    let size = root * rs_power_of_two_FLOAT(third);
    return select(x, rs_copysign_FLOAT(size, x), rs_is_ordinary_FLOAT(x));
}

fn rs_hypot_FLOAT(x: FLOAT, y: FLOAT) -> FLOAT {
    if rs_is_infinite_FLOAT(x) | rs_is_infinite_FLOAT(y) {
        return rs_infinity_FLOAT();
    }
    // Scaled so that the longer side is near 1, its square can neither overflow nor vanish.
    let longer = max(rs_magnitude_FLOAT(x), rs_magnitude_FLOAT(y));
    let k = clamp(i32(longer >> FRACTION) - BIAS, 1 - BIAS, BIAS - 1);
    let a = x * rs_power_of_two_FLOAT(-k);
    let b = y * rs_power_of_two_FLOAT(-k);
    return rs_sqrt_FLOAT(fma(a, a, b * b)) * rs_power_of_two_FLOAT(k);
}
