//! A histogram of `u32` keys that are spread evenly over the bins.

use accel::Target;
use rayon::prelude::*;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "histogram",
    peer: Peer {
        name: "CUB `HistogramEven`",
        source: include_str!("../../peers/histogram.cu"),
        libraries: &[],
    },
    goal: 0.7,
    run: |bench, peer| with_bins(bench, peer, 256),
};

#[accel::kernels]
fn count(keys: &[u32], bins: &mut [u32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for bin in bins.iter_mut() {
                *bin = 0;
            }
            for &key in keys {
                bins[key as usize] += 1;
            }
        }
        stopwatch.lap(bins[0] as f32);
    }
    stopwatch.laps
}

pub fn with_bins(bench: &Bench, peer: &Peer, length: usize) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    let key = |i| ((f64::from(data::noise(1, i)) + 1.0) / 2.0 * length as f64) as u32;
    let keys: Vec<_> = (0..n).into_par_iter().map(key).collect();
    let mut counts = vec![0u32; length];
    keys.iter().for_each(|&key| counts[key as usize] += 1);
    let expected = Expected { length, tolerance: 0.0, element: |bin| counts[bin] as f32 };
    let ours = || {
        let mut bins = vec![0; length];
        let (laps, activity) = profile::observe(Target::Gpu, || count(&keys, &mut bins, schedule))?;
        anyhow::ensure!(bins == counts, "a count is wrong");
        activity.expect_runs(Target::Gpu, 2 * schedule.rounds * schedule.repeats)?;
        Ok(schedule.summarise(&laps))
    };
    let ours = ours();
    let bits: Vec<_> = keys.into_iter().map(f32::from_bits).collect();
    Comparison {
        bytes: n * size_of::<u32>(),
        ours,
        peer: bench.time_peer(peer, schedule, &[n, length], &[&bits], &expected),
    }
}
