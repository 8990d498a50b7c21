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
mod workgroup;

use accel::__private::{Joining, with_eager_time_loops};
use accel::Target;
use support::{as_written, observe};

fn noise(length: usize, seed: u32) -> Vec<u32> {
    (0..length as u32)
        .map(|i| (i + seed * 7919).wrapping_mul(0x9e37_79b9).rotate_left(13))
        .collect()
}

/// Any operand in another's place changes it.
fn mix(a: u32, b: u32) -> u32 {
    a.wrapping_mul(31).wrapping_add(b) ^ (b >> 3)
}

/// Both arrays after `run`, which start out different so that no cell passes for the other's.
fn pair(length: usize, run: impl Fn(&mut Vec<u32>, &mut Vec<u32>)) -> [Vec<u32>; 2] {
    let (mut u, mut v) = (noise(length, 1), noise(length, 2));
    run(&mut u, &mut v);
    [u, v]
}

/// Asserts that the GPU runs all of the function's loops and gets the answer as written. Gives the share of
/// those runs that the profile lists under `schedule`.
#[track_caller]
fn share<R: PartialEq>(function: &str, schedule: &str, run: impl Fn() -> R) -> f32 {
    let expected = as_written(&run);
    let joining = if schedule == tiling::TILED { Joining::InTiles } else { Joining::AnyWay };
    let (found, profile) = observe(Target::Gpu, || with_eager_time_loops(joining, &run));
    let counts = profile.of(function);
    assert!(counts.runs.gpu > 0 && counts.fallbacks.is_empty(), "{counts:#?}");
    assert!(found == expected, "`{function}` differs: {counts:#?}");
    counts.schedules.get(schedule).copied().unwrap_or(0) as f32 / counts.runs.gpu as f32
}
