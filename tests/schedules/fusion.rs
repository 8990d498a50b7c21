//! Neighbouring loops in one kernel, and those that must stay apart.

use std::fmt::Debug;

use accel::Target;

use crate::support::{Counts, observe, same_on_all_targets};
use crate::{filled, whole};

/// What the GPU did, once all targets agree.
#[track_caller]
fn counts<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) -> Counts {
    same_on_all_targets(&[function], &run);
    observe(Target::Gpu, run).1.of(function)
}

#[accel::kernels(strict)]
fn update(x: &mut [f32], r: &mut [f32], p: &[f32]) -> f32 {
    for i in 0..x.len() {
        x[i] += 2.0 * p[i];
    }
    for (r, p) in r.iter_mut().zip(p) {
        *r -= p;
    }
    let mut most = f32::NEG_INFINITY;
    for i in 0..r.len() {
        most = most.max(r[i]);
    }
    let norm = r.iter().map(|r| r * r).sum::<f32>().sqrt();
    most + norm
}

#[test]
fn maps_and_reductions_are_one_launch_where_their_ranges_are_equal() {
    for (length, launches) in [(1000, 1), (999, 4)] {
        let run = || {
            let (mut x, mut r) = (whole(length, 1), whole(1000, 2));
            (update(&mut x, &mut r, &whole(1000, 3)), x, r)
        };
        assert_eq!(counts("update", run).runs.gpu, launches);
    }
}

#[test]
fn a_temporary_stays_in_registers() {
    #[accel::kernels(strict)]
    fn squares(x: &[f32], w: usize, h: usize) -> f32 {
        let mut gaps = vec![0.0; w * h];
        for y in 0..h {
            for k in 0..w {
                gaps[y * w + k] = x[y * w + k] - 3.0;
            }
        }
        let mut sum = 0.0;
        for y in 0..h {
            for k in 0..w {
                sum += gaps[y * w + k] * gaps[y * w + k];
            }
        }
        sum
    }
    let counts = counts("squares", || squares(&whole(30 * 17, 1), 30, 17));
    assert_eq!((counts.runs.gpu, counts.bytes_to_host), (1, 8));
}

#[test]
fn loops_that_need_all_of_the_one_before_stay_apart() {
    #[accel::kernels(strict)]
    fn apart(a: &mut [f32], b: &mut [f32], n: usize) {
        for i in 0..n {
            a[i] += 1.0;
        }
        for i in 0..n {
            b[i] = a[i + 1];
        }
        let mut sum = 0.0;
        for i in 0..n {
            sum += b[n - 1 - i];
        }
        for i in 0..n {
            b[i] -= sum;
        }
        let sum = 4.0;
        for i in 0..n {
            b[i] *= sum;
        }
    }
    let run = || filled(500, |b| apart(&mut whole(501, 1), b, 500));
    assert_eq!(counts("apart", run).runs.gpu, 5);
}

#[test]
fn a_borrow_may_end_between_the_loops() {
    #[accel::kernels(strict)]
    fn lend(a: &mut [f32], x: &[f32]) {
        let part = &mut a[1..];
        for i in 0..x.len() {
            part[i] += x[i];
        }
        for i in 0..x.len() {
            a[i] *= x[i];
        }
    }
    assert_eq!(counts("lend", || filled(301, |a| lend(a, &whole(300, 1)))).runs.gpu, 2);
}

#[test]
fn the_first_loop_ends_before_the_second_panics() {
    #[accel::kernels(strict)]
    fn short(a: &mut [f32], b: &[f32]) {
        for i in 0..a.len() {
            a[i] = 1.0;
        }
        for i in 0..a.len() {
            a[i] += b[i];
        }
    }
    for target in [Target::Cpu, Target::Gpu] {
        let mut a = vec![0.0; 100];
        let call = std::panic::AssertUnwindSafe(|| short(&mut a, &[0.0; 3]));
        assert!(observe(target, || std::panic::catch_unwind(call)).0.is_err());
        assert_eq!(a, [1.0; 100]);
    }
}

#[test]
fn an_array_that_fusing_leaves_unread() {
    #[accel::kernels(strict)]
    fn clear(mask: &mut [u8], x: &[u8], n: usize) -> u8 {
        for i in 0..n {
            mask[i] = 0;
        }
        let mut bits = 2;
        for i in 0..n {
            bits |= ((x[i] & 7) * (mask[i] & 15)) | 1;
        }
        bits
    }
    let x = crate::whole(64, 1);
    crate::support::same_on_all_targets(&["clear"], || {
        let mut mask = x.clone();
        (clear(&mut mask, &x, 64), mask)
    });
}
