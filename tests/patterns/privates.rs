//! Variables and small arrays from above the loop that carry nothing, or only a count.

use crate::support::same_on_all_targets;
use crate::{LENGTHS, falls_back, noise, on_copy, same_wherever_it_runs};

#[test]
fn the_last_assignment_stays() {
    #[accel::kernels(strict)]
    fn last(x: &[i32], y: &mut [i32]) -> (i32, usize, f64) {
        let (mut t, mut rare, mut never) = (-1, 0, 0.5);
        for i in 0..x.len() {
            t = x[i] * 3;
            y[i] = t % 11;
            if t % 500 == 0 {
                rare = i;
            }
            if t == 1 {
                never = t as f64;
            }
        }
        (t, rare, never)
    }
    for n in LENGTHS {
        let x = noise(n, 1, |r| r as i32 % 9000);
        same_on_all_targets(&["last"], || on_copy(&x, |y| last(&x, y)));
    }
}

#[test]
fn a_scratch_array_ends_as_the_last_iteration_left_it() {
    #[accel::kernels(strict)]
    fn windows(x: &[u8], y: &mut [u8], counts: &mut [u8]) {
        for i in 0..y.len() {
            for k in 0..4 {
                counts[k] = 0;
            }
            for k in 0..6 {
                counts[x[i + k] as usize] += 1;
            }
            y[i] = counts[0] * 7 + counts[3];
        }
    }
    let run = |x: &[u8]| on_copy(&x[5..], |y| on_copy(&[9; 5], |counts| windows(x, y, counts)));
    for n in LENGTHS {
        let x = noise(n + 5, 1, |r| r as u8 % 4);
        same_on_all_targets(&["windows"], || run(&x));
    }
    // The fifth element is not cleared, and so does carry a count.
    falls_back("windows", || run(&noise(40, 1, |r| r as u8 % 5))).unwrap();
}

#[test]
fn counters_follow_from_the_indices() {
    #[accel::kernels(strict)]
    fn fill(y: &mut [i32], h: usize, w: usize, gap: usize, mut level: i32) -> (usize, i32) {
        let mut at = 1;
        for _ in 0..h {
            level -= 3;
            for _ in 0..w {
                y[at] = level;
                at += 1;
            }
            at += gap;
        }
        (at, level)
    }
    for (h, w, gap) in [(1, 1, 0), (70, 90, 3), (300, 2, 0)] {
        same_on_all_targets(&["fill"], || on_copy(&[7; 7000], |y| fill(y, h, w, gap, 50)));
    }
    assert!(falls_back("fill", || on_copy(&[7; 99], |y| fill(y, 10, 10, 0, 0))).is_err());
}

#[test]
fn what_carries_a_value_after_all() {
    #[accel::kernels]
    fn lookalikes(x: &[i32], y: &mut [i32]) -> (i32, [i32; 2]) {
        let (mut t, mut pair) = (0, [0; 2]);
        for i in 0..x.len() {
            if x[i] > 0 {
                t = x[i];
            }
            y[i] = t;
        }
        for i in 0..x.len() {
            pair[0] = x[i];
            if x[i] % 3 == 0 {
                pair[1] = x[i];
            }
            y[i] += pair[0];
        }
        (t, pair)
    }
    let x = noise(5000, 1, |r| r as i32 % 100);
    same_wherever_it_runs(|| on_copy(&x, |y| lookalikes(&x, y)));
}
