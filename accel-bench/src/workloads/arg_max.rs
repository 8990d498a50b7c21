//! The position of the first greatest element. The host waits for it each time.

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "arg-max",
    peer: Peer {
        name: "CUB `ArgMax`",
        source: include_str!("../../peers/arg_max.cu"),
        libraries: &[],
    },
    goal: 0.8,
    run,
};

/// Returns the laps and the position.
#[accel::kernels]
#[expect(clippy::needless_range_loop, reason = "this is how people write it")]
fn arg_max(x: &[f32], schedule: Schedule) -> (Vec<f64>, usize) {
    let (mut stopwatch, mut at) = (Stopwatch::start(), 0);
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            let mut best = f32::NEG_INFINITY;
            for i in 0..x.len() {
                if x[i] > best {
                    best = x[i];
                    at = i;
                }
            }
        }
        stopwatch.lap(at as f32);
    }
    (stopwatch.laps, at)
}

/// An `f32` cannot hold a large position whole.
fn halves(at: usize) -> [f32; 2] {
    [(at >> 16) as f32, (at & 0xffff) as f32]
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    let x = data::random(1, n);
    let first = (0..n).fold(0, |at, i| if x[i] > x[at] { i } else { at });
    let expected = Expected { length: 2, tolerance: 0.0, element: |i| halves(first)[i] };
    let ours = || {
        let ((laps, at), activity) = profile::observe(Target::Gpu, || arg_max(&x, schedule))?;
        expected.check(&halves(at))?;
        activity.expect_runs(Target::Gpu, schedule.rounds * schedule.repeats)?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&x], &expected),
    }
}
