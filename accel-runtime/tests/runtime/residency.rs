//! Arrays move only when they must, and the host never sees stale contents.

use accel_runtime::generated::Mirror;
use accel_runtime::{Target, with_target};

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, grid};
use crate::support::*;

const N: usize = 1000;
const SIZE: u64 = 4 * N as u64;

/// Runs `test` on the GPU with an `axpy` of its own, `x[i] = i` and `y[i] = 0`.
fn with_axpy(test: impl FnOnce(&'static accel_runtime::generated::Function, Vec<u32>, Vec<u32>)) {
    with_target(Target::Gpu, || test(function(axpy::kernel()), multiples(N, 1), vec![0; N]));
}

#[test]
fn a_time_loop_with_swaps_moves_each_array_once_each_way() {
    with_axpy(|function, mut u, mut next| {
        let (mut factor_u, mut factor_next) = (1u32, 0u32);
        let (mut a, mut b) = (Mirror::new(), Mirror::new());
        for step in 0..700 {
            let (mut held_u, mut held_next) = (a.attach_mut(&mut u), b.attach_mut(&mut next));
            assert!(axpy::run(function, N, step, &mut held_u, &mut held_next));
            (a, b) = (held_u.detach(), held_next.detach());
            std::mem::swap(&mut u, &mut next);
            Mirror::exchange(&mut a, &mut b);
            (factor_u, factor_next) =
                (factor_next.wrapping_add(factor_u.wrapping_mul(step)), factor_u);
        }
        drop((a.attach_mut(&mut u), b.attach_mut(&mut next)));
        assert_eq!((u, next), (multiples(N, factor_u), multiples(N, factor_next)));
        assert_ran(function, Target::Gpu, 700);
        assert_eq!(profile(function).bytes, [2 * SIZE, 2 * SIZE]);
    });
}

#[test]
fn lending_keeps_the_device_copy_and_releasing_forgets_it() {
    with_axpy(|function, x, mut y| {
        let mut x = Mirror::new().attach(&x);
        let mut step = |mirror: Mirror, y: &mut [u32], release: bool| {
            let mut y = mirror.attach_mut(y);
            assert!(axpy::run(function, N, 1, &mut x, &mut y));
            if release { y.release() } else { y.lend() }
        };
        let lent = step(Mirror::new(), &mut y, false);
        assert_eq!(y, multiples(N, 1));
        let released = step(lent.idle().detach(), &mut y, true);
        assert_eq!(y, multiples(N, 2));
        assert_eq!(profile(function).bytes, [2 * SIZE, 2 * SIZE]);

        y.copy_from_slice(&multiples(N, 10));
        step(released, &mut y, true);
        assert_eq!(y, multiples(N, 11));
        assert_eq!(profile(function).bytes, [3 * SIZE, 3 * SIZE]);
    });
}

#[test]
fn a_local_array_is_downloaded_only_on_request() {
    with_axpy(|function, x, mut y| {
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::local().attach_mut(&mut y));
        assert!(axpy::run(function, N, 1, &mut x, &mut held));
        let mut held = held.release().attach_mut(&mut y);
        assert!(axpy::run(function, N, 1, &mut x, &mut held));
        drop(held);
        assert_eq!(y, multiples(N, 1));
        assert_eq!(profile(function).bytes[1], SIZE);
    });
}

#[test]
fn targets_may_alternate_over_the_same_holds() {
    with_axpy(|function, x, mut y| {
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        for target in BOTH.into_iter().cycle().take(5) {
            assert!(with_target(target, || axpy::run(function, N, 1, &mut x, &mut held)));
        }
        drop(held);
        assert_eq!(y, multiples(N, 5));
        assert_eq!(profile(function).runs, [3, 2, 0]);
        assert_eq!(profile(function).bytes, [4 * SIZE, 3 * SIZE]);
    });
}

#[test]
fn a_small_loop_under_auto_sees_what_is_on_the_device() {
    with_axpy(|function, x, mut y| {
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        for target in [Target::Gpu, Target::Auto] {
            assert!(with_target(target, || axpy::run(function, N, 1, &mut x, &mut held)));
        }
        drop(held);
        assert_eq!(y, multiples(N, 2));
    });
}

#[test]
fn only_a_wholly_overwritten_array_skips_its_upload() {
    for (shape, uploaded) in [([10, 100, 100], 0), ([10, 99, 100], SIZE), ([9, 100, 100], SIZE)] {
        let (function, mut out) = (function(grid::kernel()), vec![7; N]);
        let run = || grid::run(function, shape, &mut Mirror::new().attach_mut(&mut out));
        assert!(with_target(Target::Gpu, run));
        assert_eq!(out, grid::plain(shape, vec![7; N]));
        assert_eq!(profile(function).bytes, [uploaded, SIZE]);
    }
}

#[test]
fn a_download_counts_for_the_function_that_wrote_the_array() {
    with_axpy(|reader, mut x, mut y| {
        let writer = function(grid::kernel());
        let mut x = Mirror::new().attach_mut(&mut x);
        assert!(grid::run(writer, [1, N, N], &mut x));
        assert!(axpy::run(reader, N, 1, &mut x, &mut Mirror::local().attach_mut(&mut y)));
        drop(x);
        assert_eq!((profile(writer).bytes, profile(reader).bytes), ([0, SIZE], [SIZE, 0]));
    });
}

#[test]
fn a_mirror_does_not_pass_for_an_array_of_another_length() {
    with_axpy(|function, x, mut y| {
        let mut held = Mirror::new().attach(&x[..10]);
        assert!(axpy::run(function, 10, 0, &mut held, &mut Mirror::new().attach_mut(&mut y)));
        let mut held = held.detach().attach(&x);
        assert!(axpy::run(function, N, 1, &mut held, &mut Mirror::new().attach_mut(&mut y)));
        assert_eq!(y, x);
    });
}

#[test]
fn a_panic_on_the_host_still_brings_the_results_back() {
    with_axpy(|function, x, mut y| {
        panic_message(|| {
            let mut held = Mirror::new().attach_mut(&mut y);
            let ran = axpy::run(function, N, 1, &mut Mirror::new().attach(&x), &mut held);
            panic!("{ran}");
        });
        assert_eq!(y, x);
    });
}
