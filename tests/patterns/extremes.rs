//! Arg-min and arg-max, with the ties and the NaNs of the loop as written.

use crate::support::same_on_all_targets;
use crate::{LENGTHS, falls_back, noise, same_wherever_it_runs};

#[test]
fn two_at_once_with_opposite_ties() {
    #[accel::kernels(strict)]
    fn both(x: &[f32], mut high: f32, mut low: f32) -> (u32, usize, u32, usize, f32) {
        let (mut first, mut last, mut twice) = (usize::MAX, usize::MAX, 0.0);
        for (i, &v) in x.iter().enumerate() {
            if v > high {
                (high, first, twice) = (v, i, v * 2.0);
            }
            if i % 3 != 0 && v <= low {
                low = v;
                last = i;
            }
        }
        (high.to_bits(), first, low.to_bits(), last, twice)
    }
    for n in LENGTHS {
        let x = noise(n, 1, |r| if r % 9 == 0 { f32::NAN } else { (r % 50) as f32 });
        for (high, low) in [(f32::NEG_INFINITY, f32::INFINITY), (49.0, 0.0), (f32::NAN, -1.0)] {
            same_on_all_targets(&["both"], || both(&x, high, low));
        }
    }
}

#[test]
fn by_the_key_at_the_index() {
    #[accel::kernels(strict)]
    fn pivot(a: &[i32], n: usize, mut best: usize) -> usize {
        for row in 1..a.len() / n {
            if a[row * n + 2].abs() > a[best * n + 2].abs() {
                best = row;
            }
        }
        best
    }
    let a = noise(5 * 4001, 1, |r| r as i32 % 300);
    for start in [0, 4000] {
        same_on_all_targets(&["pivot"], || pivot(&a, 5, start));
    }
    assert!(
        falls_back("pivot", || pivot(&a, 5, 4001)).unwrap_err().starts_with("index out of bounds")
    );
}

#[test]
fn in_a_nest_and_in_a_fold() {
    #[accel::kernels(strict)]
    fn closest(x: &[i32]) -> ((i32, usize, usize), (usize, i32)) {
        let mut best = (i32::MAX, 0, 0);
        for i in 0..x.len() {
            for j in 0..i {
                let gap = (x[i] - x[j]).abs();
                if gap < best.0 {
                    best = (gap, i, j);
                }
            }
        }
        let peak = x
            .iter()
            .enumerate()
            .fold((0, i32::MIN), |peak, (i, &v)| if peak.1 > v { peak } else { (i, v) });
        (best, peak)
    }
    let x = noise(600, 1, |r| r as i32 % 200);
    same_on_all_targets(&["closest"], || closest(&x));
}

#[test]
fn what_only_looks_like_an_arg_max() {
    #[accel::kernels]
    fn lookalikes(x: &[i32]) -> [usize; 4] {
        let (mut best, mut records, mut at, mut previous) = (0, 0, 0, 0);
        for i in 0..x.len() {
            if x[i] > best {
                (best, previous, at) = (x[i], at, i);
                records += 1;
            }
        }
        let (mut bar, mut clear) = (0, 0);
        for i in 0..x.len() {
            if x[i] > bar + 900 {
                (bar, clear) = (x[i], i);
            }
        }
        [records, at, previous, clear]
    }
    let x = noise(9000, 1, |r| r as i32 % 10_000);
    same_wherever_it_runs(|| lookalikes(&x));
}
