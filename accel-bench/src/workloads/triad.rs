//! STREAM's triad: a map over three arrays.

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected, ROUNDING};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "triad",
    peer: Peer {
        name: "CUDA, `float4`",
        source: include_str!("../../peers/triad.cu"),
        libraries: &[],
    },
    goal: 0.85,
    run,
};

const SCALE: f32 = 3.0;

#[accel::kernels]
fn triad(a: &mut [f32], b: &[f32], c: &[f32], scale: f32, schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for i in 0..a.len() {
                a[i] = b[i] + scale * c[i];
            }
        }
        let mut fence = 0.0;
        for i in 0..2 {
            fence += a[i] * a[i + 1];
        }
        stopwatch.lap(fence);
    }
    stopwatch.laps
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    let (b, c) = (data::random(1, n), data::random(2, n));
    let expected = Expected { length: n, tolerance: ROUNDING, element: |i| b[i] + SCALE * c[i] };
    let ours = || {
        let mut a = vec![0.0; n];
        let (laps, activity) =
            profile::observe(Target::Gpu, || triad(&mut a, &b, &c, SCALE, schedule))?;
        expected.check(&a)?;
        activity.expect_runs(Target::Gpu, schedule.rounds * (schedule.repeats + 1))?;
        activity.expect_moved(2 * n, n)?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: 3 * n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&b, &c], &expected),
    }
}
