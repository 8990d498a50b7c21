//! Time loops whose launches are joined, or made ahead of the host, against the loops as written.

#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "indexed loops are the subject"
)]

mod run_ahead;
#[path = "../support/mod.rs"]
mod support;
mod tiling;

use accel::__private::with_eager_time_loops;
use accel::Target;
use support::{as_written, observe};

fn noise(length: usize, seed: u32) -> Vec<u32> {
    (0..length as u32)
        .map(|i| (i + seed * 7919).wrapping_mul(0x9e37_79b9).rotate_left(13))
        .collect()
}

/// Asserts that the GPU runs all of the function's loops and gets the answer as written. Gives the share of
/// those runs that the profile lists under `schedule`.
#[track_caller]
fn share<R: PartialEq>(function: &str, schedule: &str, run: impl Fn() -> R) -> f32 {
    let expected = as_written(&run);
    let (found, profile) = observe(Target::Gpu, || with_eager_time_loops(&run));
    let counts = profile.of(function);
    assert!(counts.runs.gpu > 0 && counts.fallbacks.is_empty(), "{counts:#?}");
    assert!(found == expected, "`{function}` differs: {counts:#?}");
    counts.schedules.get(schedule).copied().unwrap_or(0) as f32 / counts.runs.gpu as f32
}
