//! Policy and residency against a device that records what it is asked to do. No adapter is used.
//!
//! A kernel remembers its shader and its timings, so each test has functions of its own.

#![allow(clippy::needless_range_loop, reason = "the loops are the subject")]

mod fallbacks;
mod policy;
mod residency;
#[path = "../support/mod.rs"]
mod support;

use accel::__private::mock::{Event, Mock};
use support::{Counts, Profile};

const N: usize = 1000;
const BYTES: usize = 4 * N;

fn ramp(length: usize) -> Vec<u32> {
    (0..length as u32).collect()
}

/// The events since the last look, but for those of start-up and of allocation.
fn traffic(mock: &Mock) -> Vec<Event> {
    let mut events = mock.events();
    events.retain(|event| {
        !matches!(event, Event::Open | Event::Compile | Event::Allocate(_) | Event::Free(_))
    });
    events
}

/// `runs` are those on the GPU, on rayon and as written. Each that missed the GPU has this reason.
#[track_caller]
fn assert_runs(profile: &Profile, function: &str, runs: [u64; 3], reason: &str) {
    let counts @ Counts { runs: found, fallbacks, .. } = &profile.of(function);
    assert_eq!([found.gpu, found.cpu, found.seq], runs, "{counts:#?}");
    let explained = fallbacks.iter().filter(|(own, _)| own.contains(reason));
    assert_eq!(explained.map(|(_, count)| count).sum::<u64>(), runs[1] + runs[2], "{counts:#?}");
}
