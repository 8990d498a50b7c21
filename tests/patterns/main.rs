//! Loops that are parallel only after a rewrite, as written, on rayon and on the GPU.

#![forbid(unsafe_code)]
#![allow(
    clippy::needless_range_loop,
    clippy::explicit_counter_loop,
    reason = "the loops are the subject"
)]

mod atomics;
mod buckets;
mod colours;
mod elements;
mod extremes;
mod flags;
mod floats;
mod histograms;
mod in_place;
mod nests;
mod owners;
mod privates;
mod rounds;
mod rows;
mod scans;
mod scratch;
mod searches;
mod sorts;
mod spellings;
#[path = "../support/mod.rs"]
mod support;
mod tables;

use accel::Target;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use support::{as_written, observe};

/// Around a workgroup, a round and a tile.
const LENGTHS: [usize; 6] = [1, 2, 257, 2049, 4096, 20_011];

/// Seeded values from the whole range of `u32`.
fn noise<T>(length: usize, seed: u64, make: impl Fn(u32) -> T) -> Vec<T> {
    let mix = |z: u64| ((z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32;
    (1..=length as u64)
        .map(|i| make(mix((i + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))))
        .collect()
}

/// What `work` leaves in a copy of `start`, and what it returns.
fn on_copy<T: Clone, R>(start: &[T], work: impl FnOnce(&mut [T]) -> R) -> (Vec<T>, R) {
    let mut copy = start.to_vec();
    let result = work(&mut copy);
    (copy, result)
}

/// Asserts that a kernel gave up on each target, and that the result or the panic is as written.
#[track_caller]
fn falls_back<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) -> Result<R, String> {
    let outcome = || {
        catch_unwind(AssertUnwindSafe(&run)).map_err(|payload| {
            let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
            literal.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap()
        })
    };
    let expected = as_written(outcome);
    for target in [Target::Cpu, Target::Gpu] {
        let (found, profile) = observe(target, outcome);
        assert_eq!(found, expected, "on {target:?}");
        assert!(profile.of(function).runs.seq > 0, "on {target:?}: {profile:?}");
    }
    expected
}

/// For a loop that a rewrite must not take, or may take in part.
#[track_caller]
fn same_wherever_it_runs<R: PartialEq + Debug>(run: impl Fn() -> R) {
    let expected = as_written(&run);
    for target in [Target::Cpu, Target::Gpu, Target::Auto] {
        assert_eq!(observe(target, &run).0, expected, "on {target:?}");
    }
}
