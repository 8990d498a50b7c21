//! Expressions that a driver's optimiser has been seen to get wrong.

use crate::support::same_on_all_targets;

const EDGES: [u64; 9] = [0, 1, 10, 77, 1 << 31, 1 << 32, (1 << 33) + 5, 1 << 63, u64::MAX];

fn pairs() -> Vec<[u64; 2]> {
    EDGES.iter().flat_map(|&a| EDGES.map(|b| [a, b])).collect()
}

#[test]
fn saturating_arithmetic_of_64_bits_in_each_spelling() {
    #[accel::kernels(strict)]
    fn saturate(pairs: &[[u64; 2]]) -> Vec<[u64; 5]> {
        pairs
            .iter()
            .map(|&[a, b]| {
                let clamped = u64::from(((a as i64).clamp(-1, 1) << 5) > 0);
                [a.saturating_sub(b), a.saturating_add(b), a.max(b) - b, a + b.min(!a), clamped]
            })
            .collect()
    }
    same_on_all_targets(&["saturate"], || saturate(&pairs()));
}

#[test]
fn an_absolute_value_that_wraps_and_the_low_bits_of_a_conversion() {
    #[accel::kernels(strict)]
    fn low_bits(pairs: &[[u64; 2]]) -> Vec<(i32, u8, u8)> {
        pairs
            .iter()
            .map(|&[a, b]| {
                (
                    (b as i32).max((a as i32).wrapping_abs()),
                    a as f32 as u64 as u8,
                    b as f32 as i32 as u8,
                )
            })
            .collect()
    }
    same_on_all_targets(&["low_bits"], || low_bits(&pairs()));
}

#[test]
fn a_negation_among_the_operands_of_nested_extremes() {
    #[accel::kernels(strict)]
    fn extremes(pairs: &[[u64; 2]]) -> Vec<[i32; 4]> {
        pairs
            .iter()
            .map(|&[a, b]| {
                let (a, b, c) = (a as i32 >> 1, b as i32 >> 1, (a ^ b) as i32 % 50);
                let mut most = c;
                for negated in [-a, -b] {
                    if negated > most {
                        most = negated;
                    }
                }
                [a.abs().max(c), a.max(-b).max(c), a.min(b).min(-c), most]
            })
            .collect()
    }
    same_on_all_targets(&["extremes"], || extremes(&pairs()));
}

#[test]
fn a_swap_of_two_bytes_in_each_spelling() {
    #[accel::kernels(strict)]
    fn swap(pairs: &[[u64; 2]]) -> Vec<[u32; 3]> {
        pairs
            .iter()
            .map(|&[a, b]| {
                let (short, other, word) = (a as u16, b as u16, (a ^ b) as u32);
                let by_hand = (word & 255) * 256 + (word >> 8 & 255);
                [u32::from(short.swap_bytes()) % 10, other.rotate_left(8).into(), by_hand]
            })
            .collect()
    }
    same_on_all_targets(&["swap"], || swap(&pairs()));
}

#[test]
fn a_signed_remainder_that_is_used_after_another() {
    #[accel::kernels(strict)]
    fn remainders(pairs: &[[u64; 2]]) -> Vec<i64> {
        pairs
            .iter()
            .map(|&[a, b]| (a as i64).rem_euclid(7) ^ (b as i64 % (b as i64).max(1)))
            .collect()
    }
    same_on_all_targets(&["remainders"], || remainders(&pairs()));
}

#[test]
fn the_low_bit_of_64_a_limit_in_the_high_word_and_an_average() {
    #[accel::kernels(strict)]
    fn parts(pairs: &[[u64; 2]]) -> Vec<[u64; 4]> {
        pairs
            .iter()
            .map(|&[a, b]| {
                let mean = ((a as i32 as u64).wrapping_sub(127) >> 1) as i32;
                let product = b.wrapping_mul(a.reverse_bits()).saturating_sub(1 << 58);
                [(b & 1) * a, ((a % 2) as f32 * 3.0) as u64, product, mean as u64]
            })
            .collect()
    }
    same_on_all_targets(&["parts"], || parts(&pairs()));
}

#[test]
fn a_minimum_that_passes_over_nan_before_an_unsigned_conversion() {
    #[accel::kernels(strict)]
    fn limited(out: &mut [[u64; 4]], narrow: &[f32], wide: &[f64]) {
        for i in 0..out.len() {
            out[i] = [
                u64::from(narrow[i].min(1.0) as u32),
                (-narrow[i]).min(1.0) as u64,
                u64::from(wide[i].min(1.0) as u32),
                (-wide[i]).min(1.0) as u64,
            ];
        }
    }
    let narrow = [f32::NAN, -3.0, 0.3, f32::INFINITY];
    let all = same_on_all_targets(&["limited"], || {
        let mut out = [[9; 4]; 4];
        limited(&mut out, &narrow, &narrow.map(f64::from));
        out
    });
    assert_eq!(all[0], [1; 4]);
}

#[test]
fn a_widened_integer_times_two_to_the_31_in_each_spelling() {
    #[accel::kernels(strict)]
    fn scale(pairs: &[[u64; 2]]) -> Vec<[i64; 5]> {
        pairs
            .iter()
            .map(|&[a, b]| {
                let (word, short, other) = (a as i32 as i64, b as i16 as i64, b as i32 as i64);
                let low_half = ((a ^ b) as i64) << 32 >> 32;
                [word << 31, short << 31, other << 16 << 15, low_half << 31, word * (1 << 31)]
            })
            .collect()
    }
    same_on_all_targets(&["scale"], || scale(&pairs()));
}
