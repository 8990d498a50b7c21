//! Calls from many threads, and from inside rayon.

use std::panic::RefUnwindSafe;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use accel::{Target, with_target};
use rayon::prelude::*;

use crate::child::isolated;
use crate::kernels::{check_axpy, multiples};
use crate::support::{observe, on_gpu, run_on};
use crate::{BOTH, assert_ran, assert_runs, observe_default, panic_message};

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Every third call is large enough for its copies to use rayon.
fn check_call(target: Target, seed: u32) {
    with_target(target, || check_axpy(if seed.is_multiple_of(3) { 300_000 } else { 500 }, seed));
}

#[test]
fn plain_threads_and_a_busy_pool_share_the_runtime() {
    for target in BOTH {
        let ((), profile) = observe(target, || {
            std::thread::scope(|scope| {
                for first in [100, 200, 300] {
                    scope.spawn(move || (first..first + 8).for_each(|s| check_call(target, s)));
                }
                (0..24).into_par_iter().for_each(|seed| check_call(target, seed));
            });
        });
        assert_ran(&profile.of("axpy"), target, 48);
    }
}

#[test]
fn a_caller_inside_rayon_may_hold_a_lock() {
    for target in BOTH {
        let lock = Mutex::new(());
        let call = |seed| {
            let _guard = lock.lock().unwrap();
            check_call(target, seed);
        };
        let run = || pool(6).install(|| (0..24).into_par_iter().for_each(call));
        assert_ran(&observe(target, run).1.of("axpy"), target, 24);
    }
}

#[test]
fn a_float_sum_does_not_depend_on_the_thread_count() {
    #[accel::kernels(strict)]
    fn total(values: &[f32]) -> f32 {
        let mut sum = 0.0;
        for value in values {
            sum += value;
        }
        sum
    }
    let values: Vec<f32> = (0..100_003).map(|i| (i % 251) as f32 * 0.1).collect();
    let sum = || with_target(Target::Cpu, || total(&values).to_bits());
    let sums = run_on(Target::Cpu, &["total"], || [1, 2, 7].map(|n| pool(n).install(sum)));
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
fn a_loop_inside_a_task_runs_as_written_on_every_thread() {
    #[accel::kernels(strict)]
    fn inner(words: &[u32]) -> u32 {
        let mut bits = 0;
        for word in words {
            bits |= word;
        }
        bits
    }
    #[accel::kernels(strict)]
    fn outer(out: &mut [u32], words: &[u32]) {
        for value in out.iter_mut() {
            *value = inner(words);
        }
    }
    // The variable reaches the pool's threads, as `with_target` would not.
    isolated(&[("ACCEL_TARGET", "cpu")], || {
        let (mut out, words) = ([0; 64], multiples(1 << 16, 1));
        let profile = observe_default(|| pool(4).install(|| outer(&mut out, &words)));
        assert_eq!(out, [0xffff; 64]);
        assert_ran(&profile.of("outer"), Target::Cpu, 1);
        assert_runs(&profile.of("inner"), [0, 0, 0]);
    });
}

#[test]
fn a_future_keeps_its_auto_traits_and_may_finish_on_another_thread() {
    #[accel::kernels(strict)]
    async fn triple_and_wait(words: &mut [u32], wait: impl Future<Output = ()>) {
        for word in words.iter_mut() {
            *word = word.wrapping_mul(3);
        }
        wait.await;
    }
    fn poll(future: &mut (impl Future<Output = ()> + Send + Sync + RefUnwindSafe + Unpin)) -> bool {
        std::pin::Pin::new(future).poll(&mut Context::from_waker(Waker::noop())).is_ready()
    }
    let (mut words, mut answers) = ([1, 2], [Poll::Pending, Poll::Ready(())].into_iter());
    let wait = std::future::poll_fn(move |_| answers.next().unwrap());
    on_gpu("triple_and_wait", || {
        let mut future = Box::pin(triple_and_wait(&mut words, wait));
        assert!(!poll(&mut future));
        assert!(std::thread::scope(|scope| scope.spawn(move || poll(&mut future)).join().unwrap()));
    });
    assert_eq!(words, [3, 6]);
}

#[test]
fn with_target_nests_survives_a_panic_and_stays_on_its_thread() {
    isolated(&[("ACCEL_TARGET", "seq")], || {
        let call = || check_axpy(9, 1);
        let call_and_fail = || {
            call();
            panic!("on purpose");
        };
        let profile = observe_default(|| {
            with_target(Target::Cpu, || {
                assert_eq!(panic_message(|| with_target(Target::Gpu, call_and_fail)), "on purpose");
                call();
                std::thread::spawn(call).join().unwrap();
            });
            call();
        });
        assert_runs(&profile.of("axpy"), [1, 1, 0]);
    });
}
