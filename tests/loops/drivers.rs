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
