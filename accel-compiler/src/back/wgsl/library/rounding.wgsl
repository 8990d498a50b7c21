// Rounding to whole numbers, and casts. Everything rounds through `floor`, because lavapipe's
// `trunc` is wrong for large doubles.

fn rs_floor_FLOAT(x: FLOAT) -> FLOAT {
    return floor(x);
}

fn rs_ceil_FLOAT(x: FLOAT) -> FLOAT {
    return rs_copysign_FLOAT(floor(-x), x);
}

fn rs_trunc_FLOAT(x: FLOAT) -> FLOAT {
    return rs_copysign_FLOAT(floor(abs(x)), x);
}

fn rs_round_FLOAT(x: FLOAT) -> FLOAT {
    let below = floor(abs(x));
    return rs_copysign_FLOAT(select(below, below + 1.0, abs(x) - below >= 0.5), x);
}

fn rs_round_ties_even_FLOAT(x: FLOAT) -> FLOAT {
    let below = floor(abs(x));
    let excess = abs(x) - below;
    let up = excess > 0.5 || (excess == 0.5 && rs_is_odd_FLOAT(below));
    return rs_copysign_FLOAT(select(below, below + 1.0, up), x);
}

// Whether x is an odd whole number.
fn rs_is_odd_FLOAT(x: FLOAT) -> bool {
    let half = 0.5 * abs(x);
    return half - floor(half) == 0.5;
}

// A whole number of under FRACTION - 1 bits. Adding and reading the bits is faster than converting.
fn rs_small_integer_FLOAT(whole: FLOAT) -> i32 {
    const SHIFTER = FLOAT(3 << (FRACTION - 1));
    return i32(bitcast<SINT>(whole + SHIFTER) - bitcast<SINT>(SHIFTER));
}

// NVIDIA's 580 merges `min(x, 1.0)` with a conversion's clamp at zero, and then makes a NaN zero.
fn rs_apart_FLOAT(x: FLOAT) -> FLOAT {
    if is_trusted {
        return bitcast<FLOAT>(bitcast<UINT>(x) | UINT(opaque_zero()));
    }
    return x;
}

// WGSL's conversions stop at the greatest float that fits, short of MAX, and leave NaN open.
fn rs_to_i32_FLOAT(x: FLOAT) -> i32 {
    return select(select(rs_whole_i32(i32(x)), 0x7FFFFFFFi, x >= 0x1p31), 0i, rs_is_nan_FLOAT(x));
}

fn rs_to_u32_FLOAT(x: FLOAT) -> u32 {
    return select(select(rs_whole_u32(u32(rs_apart_FLOAT(x))), 0xFFFFFFFFu, x >= 0x1p32), 0u, rs_is_nan_FLOAT(x));
}

fn rs_to_i64_FLOAT(x: FLOAT) -> i64 {
    return select(select(rs_whole_i64(i64(x)), 0x7FFFFFFFFFFFFFFFli, x >= 0x1p63), 0li, rs_is_nan_FLOAT(x));
}

fn rs_to_u64_FLOAT(x: FLOAT) -> u64 {
    return select(select(rs_whole_u64(u64(rs_apart_FLOAT(x))), 0xFFFFFFFFFFFFFFFFlu, x >= 0x1p64), 0lu, rs_is_nan_FLOAT(x));
}

// Mesa merges a chain of conversions into one, which skips the roundings in between.
fn rs_to_f32_FLOAT(x: FLOAT) -> f32 {
    return rs_hide_f32(f32(x));
}

fn rs_to_f64_FLOAT(x: FLOAT) -> f64 {
    return f64(x);
}

fn rs_from_i32_FLOAT(n: i32) -> FLOAT {
    return rs_hide_FLOAT(FLOAT(n));
}

fn rs_from_u32_FLOAT(n: u32) -> FLOAT {
    return rs_hide_FLOAT(FLOAT(n));
}

fn rs_from_i64_FLOAT(n: i64) -> FLOAT {
    return rs_hide_FLOAT(FLOAT(n));
}

fn rs_from_u64_FLOAT(n: u64) -> FLOAT {
    return rs_hide_FLOAT(FLOAT(n));
}
