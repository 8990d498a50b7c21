//! Annotated functions on adapters that are weak, wrong or failing. Each case has its own process,
//! in which `ACCEL_TEST` makes the adapter so.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, reason = "the loops are the subject")]

mod child;
mod faults;
mod flaws;
mod floor;
mod specialised;
mod spot_checks;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod watchdog;
mod workload;

use std::fmt::Debug;

use support::{Counts, Runs, as_written, observe};

/// Asserts that the `Gpu` target gives the result as written, and tells how it came about.
#[track_caller]
fn right_answer<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) -> Counts {
    let (found, profile) = observe(accel::Target::Gpu, &run);
    assert!(found == as_written(run), "`{function}` is wrong: {profile:#?}");
    profile.of(function)
}

#[track_caller]
fn assert_on_gpu(counts: Counts) {
    assert_eq!(counts.runs, Runs { gpu: 1, cpu: 0, seq: 0 }, "{counts:#?}");
}

#[track_caller]
fn assert_on_rayon(counts: Counts, reason: &str) {
    assert_eq!(counts.runs, Runs { gpu: 0, cpu: 1, seq: 0 }, "{counts:#?}");
    assert!(counts.fell_back_because(reason), "{counts:#?}");
}
