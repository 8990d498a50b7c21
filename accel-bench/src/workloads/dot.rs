//! A dot product: a reduction whose result the host waits for each time.

use accel::Target;
use rayon::prelude::*;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "dot",
    peer: Peer {
        name: "cuBLAS",
        source: include_str!("../../peers/dot.cu"),
        libraries: &["cublas"],
    },
    goal: 0.8,
    run,
};

/// Returns the laps and every sum.
#[accel::kernels]
fn dot(x: &[f32], y: &[f32], schedule: Schedule) -> (Vec<f64>, Vec<f32>) {
    let mut sums = Vec::new();
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            let mut sum = 0.0;
            for i in 0..x.len() {
                sum += x[i] * y[i];
            }
            sums.push(sum);
        }
        stopwatch.lap(sums[sums.len() - 1]);
    }
    (stopwatch.laps, sums)
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    let (x, y) = (data::random(1, n), data::random(2, n));
    let products = || x.par_iter().zip(&y).map(|(&x, &y)| f64::from(x) * f64::from(y));
    let sum = products().sum::<f64>() as f32;
    // The signs are random, so rounding errors grow as this norm does. A bound from the sum of
    // magnitudes would hide the loss of whole workgroups.
    let norm = products().map(|product| product * product).sum::<f64>().sqrt() as f32;
    let expected = Expected { length: 1, tolerance: 1e-4 * norm, element: |_| sum };
    let ours = || {
        let ((laps, sums), activity) = profile::observe(Target::Gpu, || dot(&x, &y, schedule))?;
        activity.expect_runs(Target::Gpu, schedule.rounds * schedule.repeats)?;
        activity.expect_moved(2 * n, 0)?;
        sums.chunks(1).try_for_each(|sum| expected.check(sum))?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: 2 * n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&x, &y], &expected),
    }
}
