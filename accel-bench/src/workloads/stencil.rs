//! A 5-point stencil on a square grid: a nest with a flattened index.

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected, ROUNDING};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "stencil",
    peer: Peer {
        name: "CUDA, one item a thread",
        source: include_str!("../../peers/stencil.cu"),
        libraries: &[],
    },
    goal: 1.0,
    run,
};

#[accel::kernels]
fn stencil(out: &mut [f32], u: &[f32], w: usize, h: usize, schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for y in 1..h - 1 {
                for x in 1..w - 1 {
                    let i = y * w + x;
                    out[i] = 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]);
                }
            }
        }
        let mut fence = 0.0;
        for x in 1..3 {
            fence += out[w + x];
        }
        stopwatch.lap(fence);
    }
    stopwatch.laps
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (w, schedule) = (bench.size.isqrt(), bench.schedule);
    let h = bench.size / w;
    let u = data::random(1, w * h);
    let element = |i: usize| {
        let is_inner = (1..w - 1).contains(&(i % w)) && (1..h - 1).contains(&(i / w));
        if is_inner { 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - w] + u[i + w]) } else { 0.0 }
    };
    let expected = Expected { length: w * h, tolerance: ROUNDING, element };
    let ours = || {
        let mut out = vec![0.0; w * h];
        let (laps, activity) =
            profile::observe(Target::Gpu, || stencil(&mut out, &u, w, h, schedule))?;
        expected.check(&out)?;
        activity.expect_runs(Target::Gpu, schedule.rounds * (schedule.repeats + 1))?;
        // `out` goes up as well, because the loop leaves its edges as they are.
        activity.expect_moved(2 * w * h, w * h)?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: 2 * w * h * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[w, h], &[&u], &expected),
    }
}
