//! Shaders that are compiled again with their sizes as constants.

use crate::child::under;
use crate::right_answer;

#[accel::kernels(strict)]
fn weigh(sums: &mut [u32], a: &[u32], w: usize, by: u32) -> u32 {
    let mut total = 0u32;
    for y in 0..sums.len() {
        let mut sum = 0u32;
        for x in 0..w {
            sum = sum.wrapping_add(a[y * w + (x + 3) % w] / by * x as u32);
        }
        sums[y] = sum;
        total ^= sum;
    }
    total
}

#[test]
fn a_copy_is_given_up_when_a_size_or_a_scalar_changes() {
    under("specialised", || {
        let a: Vec<u32> = (0..9000u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 12).collect();
        // The same rows with another length, divisor and start, and then as at first.
        for (first, w, by) in [(0, 300, 2), (0, 299, 2), (0, 299, 7), (5, 299, 7), (0, 300, 2)] {
            let counts = right_answer("weigh", || {
                let mut sums = vec![0; 20];
                (weigh(&mut sums, &a[first..], w, by), sums)
            });
            assert_eq!(counts.schedules.get("compiled for its sizes"), Some(&1), "{counts:#?}");
        }
    });
}
