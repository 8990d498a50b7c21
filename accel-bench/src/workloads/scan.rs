//! An inclusive prefix sum.

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "scan",
    peer: Peer {
        name: "CUB `InclusiveSum`",
        source: include_str!("../../peers/scan.cu"),
        libraries: &[],
    },
    goal: 0.55,
    run,
};

#[accel::kernels]
fn scan(x: &[f32], y: &mut [f32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        let mut sum = 0.0;
        for _ in 0..schedule.repeats {
            sum = 0.0;
            for i in 0..x.len() {
                sum += x[i];
                y[i] = sum;
            }
        }
        stopwatch.lap(sum);
    }
    stopwatch.laps
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    // Whole numbers around zero keep every partial sum exact.
    let x: Vec<_> = data::random(1, n).into_iter().map(|x| (4.0 * x).round()).collect();
    let mut sums = x.clone();
    (1..n).for_each(|i| sums[i] += sums[i - 1]);
    let expected = Expected { length: n, tolerance: 0.0, element: |i| sums[i] };
    let ours = || {
        let mut y = vec![0.0; n];
        let (laps, activity) = profile::observe(Target::Gpu, || scan(&x, &mut y, schedule))?;
        expected.check(&y)?;
        activity.expect_runs(Target::Gpu, schedule.rounds * schedule.repeats)?;
        // The sum, and the sizes of its terms.
        activity.expect_moved(n, n, 2)?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: 2 * n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&x], &expected),
    }
}
