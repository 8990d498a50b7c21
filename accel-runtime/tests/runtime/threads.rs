//! Calls from many threads, and from inside rayon.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{LazyLock, Mutex};

use accel_runtime::generated::{Function, Kernel, Mirror, Task, Variant};
use accel_runtime::{Target, with_target};
use rayon::prelude::*;

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, spin, sum};
use crate::support::*;

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Every third call is large enough for its copies to use rayon.
fn check_call(function: &'static Function, target: Target, seed: u32) {
    let length = if seed.is_multiple_of(3) { 300_000 } else { 500 };
    let mut y = multiples(length, seed);
    assert!(with_target(target, || axpy::call(function, seed, &multiples(length, 1), &mut y)));
    assert!(y == multiples(length, 2 * seed));
}

#[test]
fn plain_threads_and_a_busy_pool_share_the_runtime() {
    for target in BOTH {
        let function = function(axpy::kernel());
        std::thread::scope(|scope| {
            for first in [100, 200, 300] {
                scope.spawn(move || {
                    (first..first + 8).for_each(|s| check_call(function, target, s))
                });
            }
            (0..24).into_par_iter().for_each(|seed| check_call(function, target, seed));
        });
        assert_ran(function, target, 48);
    }
}

#[test]
fn a_caller_inside_rayon_may_hold_a_lock() {
    for target in BOTH {
        let (function, lock) = (function(axpy::kernel()), Mutex::new(()));
        pool(6).install(|| {
            (0..24).into_par_iter().for_each(|seed| {
                let _guard = lock.lock().unwrap();
                check_call(function, target, seed);
            });
        });
        assert_ran(function, target, 24);
    }
}

#[test]
fn a_float_sum_does_not_depend_on_the_thread_count() {
    let function = function(sum::kernel());
    let bytes: Vec<u8> = (0..100_003).map(|i| (i % 251) as u8).collect();
    let sum = || with_target(Target::Cpu, || sum::call(function, 0, &bytes).unwrap().1.to_bits());
    let sums = [1, 2, 7].map(|threads| pool(threads).install(sum));
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
fn a_loop_inside_a_task_runs_as_written_on_every_thread() {
    static INNER: LazyLock<&Function> = LazyLock::new(|| function(axpy::kernel()));
    let cpu = |_: &Task<'_>, _: &mut [u64]| !axpy::call(*INNER, 1, &[1; 50_000], &mut [1; 50_000]);
    let proved = Variant { cpu, ..spin::kernel().proved };
    let outer = function(Kernel { proved, ..spin::kernel() });
    let run = || launch(outer, &mut [], &mut [Mirror::new().attach_mut(&mut [0u32; 64]).held()]);
    assert!(pool(4).install(|| with_target(Target::Cpu, run)));
    assert_ran(outer, Target::Cpu, 1);
    assert_eq!(profile(*INNER).runs, [0, 0, 0]);
}

/// The future of an annotated function contains them, and must lose no auto trait by that.
#[test]
fn a_hold_may_cross_threads_and_unwind_boundaries() {
    fn with_auto_traits<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>(value: T) -> T {
        value
    }
    let (function, mut y) = (function(axpy::kernel()), [1u32, 2]);
    let mut held = with_auto_traits(with_auto_traits(Mirror::new()).attach_mut(&mut y));
    let run = || axpy::run(function, 2, 10, &mut Mirror::new().attach(&[3u32, 4]), &mut held);
    assert!(with_target(Target::Gpu, run));
    std::thread::scope(|scope| drop(scope.spawn(move || drop(held))));
    assert_eq!(y, [31, 42]);
    assert_ran(function, Target::Gpu, 1);
}

#[test]
fn with_target_nests_survives_a_panic_and_stays_on_its_thread() {
    isolated(&[("ACCEL_TARGET", "seq")], || {
        let function = function(axpy::kernel());
        let call = move || axpy::call(function, 1, &[1], &mut [1]);
        with_target(Target::Cpu, || {
            panic_message(|| with_target(Target::Gpu, || panic!("{}", call())));
            assert!(call());
            assert!(!std::thread::spawn(call).join().unwrap());
        });
        assert!(!call());
        assert_eq!(profile(function).runs, [1, 1, 0]);
    });
}
