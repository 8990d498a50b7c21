//! What a program sees of the runtime: its variables, its profile, its resources and its failures.

#![allow(clippy::needless_range_loop, reason = "the loops are the subject")]

mod blocks;
mod chains;
mod child;
mod environment;
mod faults;
mod interpreter;
mod kernels;
mod limits;
mod residency;
mod resources;
mod results;
mod small;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use accel::Target;
use support::{Counts, Profile, observe};

const BOTH: [Target; 2] = [Target::Gpu, Target::Cpu];

/// Leaves the target to `ACCEL_TARGET`, since a new thread does not inherit that of `observe`.
fn observe_default(run: impl FnOnce() + Send) -> Profile {
    let (outcome, profile) =
        observe(Target::Seq, || std::thread::scope(|scope| scope.spawn(run).join()));
    outcome.unwrap_or_else(|payload| resume_unwind(payload));
    profile
}

/// `expected` is the runs on the GPU, on rayon and as written.
#[track_caller]
fn assert_runs(counts: &Counts, expected: [u64; 3]) {
    assert_eq!([counts.runs.gpu, counts.runs.cpu, counts.runs.seq], expected, "{counts:#?}");
}

#[track_caller]
fn assert_ran(counts: &Counts, target: Target, times: u64) {
    assert_runs(counts, if target == Target::Gpu { [times, 0, 0] } else { [0, times, 0] });
}

#[track_caller]
fn assert_fell_back(counts: &Counts, runs: [u64; 3], reason: &str) {
    assert_runs(counts, runs);
    assert!(counts.fell_back_because(reason), "no {reason:?} in {counts:#?}");
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

fn panic_message(run: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(run)).expect_err("it panics");
    let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}
