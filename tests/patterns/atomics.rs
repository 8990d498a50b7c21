//! What loops that were written for threads count with: atomics, and a `Vec` for each task.

use crate::support::{as_written, observe, run_on, same_on_all_targets};
use crate::{falls_back, noise};
use accel::Target;
use rayon::prelude::*;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize, Ordering};

#[test]
fn sums_keep_what_other_threads_add() {
    #[accel::kernels(strict)]
    fn count(keys: &[usize], bins: &[AtomicU32], odd: &AtomicI32) {
        for &key in keys {
            bins[key].fetch_add(2, Relaxed);
        }
        keys.par_iter().filter(|&key| key % 2 == 1).for_each(|_| {
            odd.fetch_sub(1, Relaxed);
        });
    }
    let (keys, bins) =
        (noise(5003, 1, |v| v as usize % 9), |n| Vec::from_iter((0..n).map(AtomicU32::new)));
    let run = |n| {
        let (bins, odd, is_over) = (bins(n), AtomicI32::new(5), AtomicBool::new(false));
        let added = std::thread::scope(|scope| {
            let other = scope.spawn(|| {
                let turns = (0..100_000).take_while(|_| !is_over.load(Relaxed));
                turns.inspect(|_| _ = bins[3].fetch_add(1, Relaxed)).count()
            });
            count(&keys, &bins, &odd);
            is_over.store(true, Relaxed);
            other.join().unwrap()
        });
        bins[3].fetch_sub(added as u32, Relaxed);
        format!("{bins:?} {odd:?}")
    };
    same_on_all_targets(&["count"], || run(9));
    falls_back("count", || run(8)).unwrap_err();
}

#[test]
fn a_function_s_own_atomics_are_cursors() {
    #[accel::kernels]
    fn place(keys: &[usize], counts: [AtomicU32; 9]) -> (Vec<usize>, Vec<u32>, usize) {
        let (next, mut out) = (AtomicUsize::new(2), vec![0; keys.len() + 2]);
        for &key in keys.iter().filter(|&&key| key > 3) {
            out[next.fetch_add(1, SeqCst)] = key;
        }
        let ranks = keys.iter().map(|&key| counts[key].fetch_add(1, Relaxed)).collect();
        (out, ranks, next.into_inner())
    }
    let keys = noise(5003, 2, |v| v as usize % 9);
    same_on_all_targets(&["place"], || place(&keys, [7; 9].map(AtomicU32::new)));
}

#[test]
fn atomics_that_another_thread_could_watch_stay_as_written() {
    #[accel::kernels]
    fn watched(out: &mut [u32], shared: &AtomicU32, order: Ordering) -> u32 {
        let own = AtomicU32::new(0);
        let alias = &own;
        out.iter_mut().for_each(|it| *it = shared.fetch_add(1, Relaxed));
        out.iter().for_each(|it| _ = shared.fetch_add(*it, SeqCst));
        out.iter().for_each(|it| _ = shared.fetch_add(*it, order));
        for it in out.iter_mut() {
            alias.fetch_add(1, Relaxed);
            *it ^= own.load(Relaxed);
        }
        std::thread::scope(|_| out.iter_mut().for_each(|it| *it += own.fetch_add(1, Relaxed)));
        shared.load(Relaxed)
    }
    let run = || {
        let mut out = vec![0; 3000];
        (watched(&mut out, &AtomicU32::new(1), SeqCst), out)
    };
    let (found, profile) = observe(Target::Gpu, run);
    assert_eq!((found, profile.of("watched").runs.gpu), (as_written(run), 0));
}

#[test]
fn a_fold_into_vecs_is_merged_as_its_reduce_says() {
    #[accel::kernels(strict)]
    fn tally(keys: &[usize], bins: usize) -> (Vec<u32>, Vec<u32>) {
        let empty = || (vec![0u32; bins], vec![0u32; bins]);
        let parts = keys.par_iter().fold(empty, |(mut counts, mut bits), &key| {
            counts[key % 9] += 1;
            bits[key % 9] |= key as u32;
            (counts, bits)
        });
        parts.reduce(empty, |mut left, right| {
            // The last bin is left out.
            for bin in 0..bins - 1 {
                left.0[bin] += right.0[bin];
            }
            (left.0, left.1.iter().zip(&right.1).map(|(a, b)| a | b).collect())
        })
    }
    let keys = noise(5003, 3, |v| v as usize % 5000);
    let expected = as_written(|| tally(&keys, 9));
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(run_on(target, &["tally"], || tally(&keys, 9)), expected);
    }
}
