// Integer division, bit counts and double-width arithmetic.

fn rs_divide_UINT(a: UINT, b: UINT) -> UINT {
    return a / b;
}

// Hidden, since NVIDIA's 580 may take for zero a remainder that it has recognised.
fn rs_divide_SINT(a: SINT, b: SINT) -> SINT {
    return rs_barrier_SINT(a / b);
}

fn rs_remainder_UINT(a: UINT, b: UINT) -> UINT {
    return a % b;
}

// Vulkan leaves the signed remainder of a negative operand undefined.
fn rs_remainder_SINT(a: SINT, b: SINT) -> SINT {
    return a - rs_divide_SINT(a, b) * b;
}

fn rs_count_ones_u32(x: u32) -> u32 {
    return countOneBits(x);
}

fn rs_leading_zeros_u32(x: u32) -> u32 {
    return countLeadingZeros(x);
}

fn rs_trailing_zeros_u32(x: u32) -> u32 {
    return countTrailingZeros(x);
}

fn rs_reverse_bits_u32(x: u32) -> u32 {
    return reverseBits(x);
}

// The built-in bit functions take 32 bits only.
fn rs_count_ones_u64(x: u64) -> u32 {
    return countOneBits(u32(x)) + countOneBits(u32(x >> 32));
}

fn rs_leading_zeros_u64(x: u64) -> u32 {
    let high = u32(x >> 32);
    return select(countLeadingZeros(high), 32 + countLeadingZeros(u32(x)), high == 0);
}

fn rs_trailing_zeros_u64(x: u64) -> u32 {
    let low = u32(x);
    return select(countTrailingZeros(low), 32 + countTrailingZeros(u32(x >> 32)), low == 0);
}

fn rs_reverse_bits_u64(x: u64) -> u64 {
    return (u64(reverseBits(u32(x))) << 32) | u64(reverseBits(u32(x >> 32)));
}

fn rs_mul_overflows_UINT(a: UINT, b: UINT) -> bool {
    return rs_wide_product_UINT(a, b).high != 0;
}

// The product fits if its signed high word only repeats the sign of its low word.
fn rs_mul_overflows_SINT(a: SINT, b: SINT) -> bool {
    let product = rs_wide_product_UINT(bitcast<UINT>(a), bitcast<UINT>(b));
    let high = bitcast<SINT>(product.high) - (b & (a >> (WIDTH - 1))) - (a & (b >> (WIDTH - 1)));
    return high != (bitcast<SINT>(product.low) >> (WIDTH - 1));
}

struct rs_Wide_UINT {
    high: UINT,
    low: UINT,
}

fn rs_wide_product_UINT(a: UINT, b: UINT) -> rs_Wide_UINT {
    const HALF = WIDTH / 2;
    const MASK = (1 << HALF) - 1;
    let first = (a >> HALF) * (b & MASK) + (((a & MASK) * (b & MASK)) >> HALF);
    let second = (a & MASK) * (b >> HALF) + (first & MASK);
    return rs_Wide_UINT((a >> HALF) * (b >> HALF) + (first >> HALF) + (second >> HALF), a * b);
}

fn rs_wide_sum_UINT(a: rs_Wide_UINT, b: rs_Wide_UINT) -> rs_Wide_UINT {
    let low = a.low + b.low;
    return rs_Wide_UINT(a.high + b.high + UINT(low < a.low), low);
}

fn rs_wide_negate_if_UINT(a: rs_Wide_UINT, negate: bool) -> rs_Wide_UINT {
    let flip = UINT(0) - UINT(negate);
    let flipped = rs_Wide_UINT(a.high ^ flip, a.low ^ flip);
    return rs_wide_sum_UINT(flipped, rs_Wide_UINT(0, UINT(negate)));
}

// The high word after a shift to the left by less than a word.
fn rs_funnel_UINT(high: UINT, low: UINT, count: u32) -> UINT {
    return (high << count) | ((low >> 1) >> (WIDTH - 1 - count));
}

// A shift to the right by any count. The lowest bit records whether a one was lost, which is all
// that rounding needs to know of the lost bits.
fn rs_sticky_shift_UINT(a: rs_Wide_UINT, count: u32) -> rs_Wide_UINT {
    let bounded = min(count, 2 * WIDTH - 1);
    var words = a;
    if bounded >= WIDTH {
        words = rs_Wide_UINT(0, a.high | UINT(a.low != 0));
    }
    let bits = bounded % WIDTH;
    let lost = (words.low & ((UINT(1) << bits) - 1)) != 0;
    let carried = (words.high << 1) << (WIDTH - 1 - bits);
    return rs_Wide_UINT(words.high >> bits, carried | (words.low >> bits) | UINT(lost));
}

// lavapipe 22 miscompiles a comparison of `i64(x)` with a constant.
fn rs_extend_i64(x: i32) -> i64 {
    return bitcast<i64>(u64(bitcast<u32>(x) ^ 0x80000000u)) - 0x80000000;
}

// The same value, of which the driver's optimiser knows nothing.
fn rs_barrier_u32(x: u32) -> u32 {
    return x ^ opaque_zero();
}

fn rs_barrier_u64(x: u64) -> u64 {
    return x ^ ((u64(opaque_zero()) << 32) | u64(opaque_zero()));
}

fn rs_barrier_SINT(x: SINT) -> SINT {
    return bitcast<SINT>(rs_barrier_UINT(bitcast<UINT>(x)));
}

// The same value, with its low half seeming to need its high half. Where only low bits are used,
// NVIDIA's 580 converts a float to a narrower type instead, which saturates sooner.
fn rs_whole_UINT(x: UINT) -> UINT {
    return x ^ ((x >> (WIDTH / 2)) & UINT(opaque_zero()));
}

fn rs_whole_SINT(x: SINT) -> SINT {
    return bitcast<SINT>(rs_whole_UINT(bitcast<UINT>(x)));
}
