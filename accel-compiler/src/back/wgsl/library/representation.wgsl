// The bits of a float: its class, its sign, and the way to and from significand and exponent.
// Classes are read from the bits, because a driver may assume that a float is never NaN.

// naga cannot evaluate operators on 64-bit types in a `const`, so most constants are left abstract.
const rs_SIGN_BIT_f32 = 0x80000000u;
const rs_SIGN_BIT_f64 = 0x8000000000000000lu;
const rs_LEAST_NORMAL_BITS_FLOAT = 1 << FRACTION;
const rs_INFINITY_BITS_FLOAT = (2 * BIAS + 1) << FRACTION;

fn rs_to_bits_FLOAT(x: FLOAT) -> UINT {
    return bitcast<UINT>(x);
}

fn rs_from_bits_FLOAT(bits: UINT) -> FLOAT {
    return bitcast<FLOAT>(bits);
}

// The same value, of which the driver's optimiser knows nothing.
fn rs_hide_FLOAT(x: FLOAT) -> FLOAT {
    if is_trusted {
        return x;
    }
    return bitcast<FLOAT>(bitcast<UINT>(x) | UINT(opaque_zero()));
}

// WGSL rejects a constant that is not finite.
fn rs_infinity_FLOAT() -> FLOAT {
    return bitcast<FLOAT>(rs_INFINITY_BITS_FLOAT | UINT(opaque_zero()));
}

fn rs_nan_FLOAT() -> FLOAT {
    const QUIET = rs_LEAST_NORMAL_BITS_FLOAT >> 1;
    return bitcast<FLOAT>(rs_INFINITY_BITS_FLOAT | QUIET | UINT(opaque_zero()));
}

// The bits but for the sign. They order as the absolute values do, with NaN last.
fn rs_magnitude_FLOAT(x: FLOAT) -> UINT {
    return bitcast<UINT>(x) & (rs_INFINITY_BITS_FLOAT | (rs_LEAST_NORMAL_BITS_FLOAT - 1));
}

fn rs_is_nan_FLOAT(x: FLOAT) -> bool {
    return rs_magnitude_FLOAT(x) > rs_INFINITY_BITS_FLOAT;
}

fn rs_is_infinite_FLOAT(x: FLOAT) -> bool {
    return rs_magnitude_FLOAT(x) == rs_INFINITY_BITS_FLOAT;
}

fn rs_is_finite_FLOAT(x: FLOAT) -> bool {
    return rs_magnitude_FLOAT(x) < rs_INFINITY_BITS_FLOAT;
}

fn rs_is_zero_FLOAT(x: FLOAT) -> bool {
    return rs_magnitude_FLOAT(x) == 0;
}

// Neither zero, infinite nor NaN.
fn rs_is_ordinary_FLOAT(x: FLOAT) -> bool {
    return rs_magnitude_FLOAT(x) - 1 < rs_INFINITY_BITS_FLOAT - 1;
}

fn rs_is_positive_ordinary_FLOAT(x: FLOAT) -> bool {
    return bitcast<UINT>(x) - 1 < rs_INFINITY_BITS_FLOAT - 1;
}

fn rs_is_positive_normal_FLOAT(x: FLOAT) -> bool {
    const COUNT = rs_INFINITY_BITS_FLOAT - rs_LEAST_NORMAL_BITS_FLOAT;
    return bitcast<UINT>(x) - rs_LEAST_NORMAL_BITS_FLOAT < COUNT;
}

fn rs_has_sign_FLOAT(x: FLOAT) -> bool {
    return bitcast<SINT>(x) < 0;
}

fn rs_abs_FLOAT(x: FLOAT) -> FLOAT {
    return bitcast<FLOAT>(rs_magnitude_FLOAT(x));
}

fn rs_copysign_FLOAT(x: FLOAT, source: FLOAT) -> FLOAT {
    return bitcast<FLOAT>(rs_magnitude_FLOAT(x) | (bitcast<UINT>(source) & rs_SIGN_BIT_FLOAT));
}

fn rs_negate_if_FLOAT(x: FLOAT, negate: bool) -> FLOAT {
    return bitcast<FLOAT>(bitcast<UINT>(x) ^ select(UINT(0), rs_SIGN_BIT_FLOAT, negate));
}

fn rs_signum_FLOAT(x: FLOAT) -> FLOAT {
    return select(rs_copysign_FLOAT(1.0, x), x, rs_is_nan_FLOAT(x));
}

// 2^k, which must be a normal number.
fn rs_power_of_two_FLOAT(k: i32) -> FLOAT {
    return bitcast<FLOAT>(UINT(u32(k + BIAS)) << FRACTION);
}

// x * 2^k for x near 1. Two steps reach past both ends of the range, and only the last rounds.
fn rs_scale_FLOAT(x: FLOAT, k: i32) -> FLOAT {
    let first = k >> 1;
    return x * rs_power_of_two_FLOAT(first) * rs_power_of_two_FLOAT(k - first);
}

// The number significand * 2^(exponent - FRACTION), whose leading one is bit FRACTION.
struct rs_Unpacked_FLOAT {
    significand: UINT,
    exponent: i32,
}

// The absolute value of an ordinary x.
fn rs_unpack_FLOAT(x: FLOAT) -> rs_Unpacked_FLOAT {
    var bits = rs_magnitude_FLOAT(x);
    var bias: i32 = BIAS;
    if bits < rs_LEAST_NORMAL_BITS_FLOAT {
        // The conversion normalises a subnormal even on a device that would flush it.
        bits = bitcast<UINT>(FLOAT(bits));
        bias = 2 * BIAS + FRACTION - 1;
    }
    let significand = (bits & (rs_LEAST_NORMAL_BITS_FLOAT - 1)) | rs_LEAST_NORMAL_BITS_FLOAT;
    return rs_Unpacked_FLOAT(significand, i32(bits >> FRACTION) - bias);
}

// An unpacked significand as a float from 2^k up to 2^(k + 1).
fn rs_with_exponent_FLOAT(significand: UINT, k: i32) -> FLOAT {
    return bitcast<FLOAT>(significand + (UINT(u32(k + BIAS - 1)) << FRACTION));
}

// The float nearest to n * 2^k, ties to even.
fn rs_pack_FLOAT(n: UINT, k: i32) -> FLOAT {
    const SPARE = WIDTH - 1 - FRACTION;
    let zeros = rs_leading_zeros_UINT(n | 1);
    let biased = k + (WIDTH - 1 + BIAS) - i32(zeros);
    let subnormal_shift = u32(max(1 - biased, 0));
    let digits = rs_sticky_shift_UINT(rs_Wide_UINT(0, n << zeros), subnormal_shift).low;
    let kept = digits >> SPARE;
    let rounds_up = (digits & ((1 << SPARE) - 1)) + (kept & 1) > (1 << (SPARE - 1));
    // The leading one, and any carry out of the rounding, add to the exponent field.
    let bits = (UINT(u32(clamp(biased - 1, 0, 2 * BIAS))) << FRACTION) + kept + UINT(rounds_up);
    return bitcast<FLOAT>(select(min(bits, rs_INFINITY_BITS_FLOAT), UINT(0), n == 0));
}
