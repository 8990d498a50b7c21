// Logarithms. All reduce to ln(1 + f) = 2 atanh(s) with s = f / (2 + f).

// The number (1 + offset) * 2^exponent, with 1 + offset between sqrt(1/2) and sqrt(2).
struct rs_NearOne_FLOAT {
    offset: FLOAT,
    exponent: FLOAT,
}

// For a positive normal x. Counting its bits from those of sqrt(1/2) leaves the exponent on top.
fn rs_normal_near_one_FLOAT(x: FLOAT) -> rs_NearOne_FLOAT {
    const SQRT_HALF = ((BIAS - 1) << FRACTION) | (0x3504F3 << (FRACTION - 23));
    let exponent = (bitcast<SINT>(x) - SQRT_HALF) >> FRACTION;
    let near_one = bitcast<FLOAT>(bitcast<SINT>(x) - (exponent << FRACTION));
    return rs_NearOne_FLOAT(near_one - 1.0, FLOAT(i32(exponent)));
}

// For the absolute value of any ordinary x.
fn rs_near_one_FLOAT(x: FLOAT) -> rs_NearOne_FLOAT {
    let parts = rs_unpack_FLOAT(x);
    let reduced = rs_normal_near_one_FLOAT(rs_with_exponent_FLOAT(parts.significand, 0));
    return rs_NearOne_FLOAT(reduced.offset, reduced.exponent + FLOAT(parts.exponent));
}

// `logarithm` if x is positive and finite, or else what every logarithm gives for x.
fn rs_logarithm_or_limit_FLOAT(x: FLOAT, logarithm: FLOAT) -> FLOAT {
    if rs_is_positive_ordinary_FLOAT(x) {
        return logarithm;
    }
    let limit = select(x, rs_nan_FLOAT(), rs_has_sign_FLOAT(x));
    return select(limit, -rs_infinity_FLOAT(), rs_is_zero_FLOAT(x));
}

// ln(x) + correction. As 2s = f - f^2 / 2 + s f^2 / 2, the inexact s enters in the third order only.
fn rs_corrected_ln_FLOAT(x: rs_NearOne_FLOAT, correction: FLOAT) -> FLOAT {
    let f = x.offset;
    let s = f / (2.0 + f);
    let z = s * s;
    let half_square = 0.5 * f * f;
    let cubic = fma(z + z, rs_atanh_polynomial_FLOAT(z), half_square);
    let small = fma(s, cubic, fma(x.exponent, rs_LN_2_FLOAT.y, correction)) - half_square;
    return fma(x.exponent, rs_LN_2_FLOAT.x, f + small);
}

fn rs_ln_FLOAT(x: FLOAT) -> FLOAT {
    if rs_is_positive_normal_FLOAT(x) {
        return rs_corrected_ln_FLOAT(rs_normal_near_one_FLOAT(x), 0.0);
    }
    return rs_logarithm_or_limit_FLOAT(x, rs_corrected_ln_FLOAT(rs_near_one_FLOAT(x), 0.0));
}

fn rs_ln_1p_FLOAT(x: FLOAT) -> FLOAT {
    let sum = rs_exact_sum_FLOAT(1.0, x);
    var reduced = rs_NearOne_FLOAT(x, 0.0);
    var correction = FLOAT(0.0);
    if abs(x) > 0.25 {
        reduced = rs_normal_near_one_FLOAT(sum.x);
        correction = sum.y / sum.x;
    }
    let logarithm = rs_logarithm_or_limit_FLOAT(sum.x, rs_corrected_ln_FLOAT(reduced, correction));
    return select(logarithm, x, abs(x) < 0x1p-60);
}

// ln(|x|) as a pair, for an ordinary x. It has the dozen extra bits that `powf` multiplies up.
fn rs_fine_ln_FLOAT(x: FLOAT) -> vec2<FLOAT> {
    let reduced = rs_near_one_FLOAT(x);
    let f = reduced.offset;
    let s = rs_pair_quotient_FLOAT(vec2(f, 0.0), rs_ordered_sum_FLOAT(2.0, f));
    let square = rs_exact_product_FLOAT(s.x, s.x);
    let z = square.x;
    let series = fma(z, rs_atanh_fine_polynomial_FLOAT(z), rs_THIRD_FLOAT.y);
    let factor = rs_ordered_sum_FLOAT(rs_THIRD_FLOAT.x, series);
    let cubic = rs_pair_product_FLOAT(rs_pair_times_FLOAT(square, s.x), factor);
    let area = rs_ordered_sum_FLOAT(s.x, cubic.x);
    // The error of s counts with the slope of atanh, 1 / (1 - z).
    let area_error = area.y + fma(s.y, fma(z, z, z) + 1.0, cubic.y);
    let sum = rs_ordered_sum_FLOAT(reduced.exponent * rs_LN_2_FLOAT.x, 2.0 * area.x);
    let error = fma(reduced.exponent, rs_LN_2_FLOAT.y, fma(2.0, area_error, sum.y));
    return rs_ordered_sum_FLOAT(sum.x, error);
}

// Rounding only once makes these whole at the powers of their base, which digit counts rely on.
fn rs_log2_FLOAT(x: FLOAT) -> FLOAT {
    let logarithm = rs_pair_product_FLOAT(rs_fine_ln_FLOAT(x), rs_LOG2_E_FLOAT);
    return rs_logarithm_or_limit_FLOAT(x, rs_pair_value_FLOAT(logarithm));
}

fn rs_log10_FLOAT(x: FLOAT) -> FLOAT {
    let logarithm = rs_pair_product_FLOAT(rs_fine_ln_FLOAT(x), rs_LOG10_E_FLOAT);
    return rs_logarithm_or_limit_FLOAT(x, rs_pair_value_FLOAT(logarithm));
}
