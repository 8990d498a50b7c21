//! Keeps the positive half of an array, in order. The host waits for the count each time.

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;
use crate::timing::{Schedule, Stopwatch};

pub const WORKLOAD: Workload = Workload {
    name: "compaction",
    peer: Peer {
        name: "CUB `DeviceSelect::If`",
        source: include_str!("../../peers/compaction.cu"),
        libraries: &[],
    },
    goal: 0.55,
    run,
};

/// Returns the laps and the count.
#[accel::kernels]
#[expect(clippy::needless_range_loop, reason = "this is how people write it")]
fn compact(x: &[f32], out: &mut [f32], schedule: Schedule) -> (Vec<f64>, usize) {
    let (mut stopwatch, mut kept) = (Stopwatch::start(), 0);
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            kept = 0;
            for i in 0..x.len() {
                if x[i] > 0.0 {
                    out[kept] = x[i];
                    kept += 1;
                }
            }
        }
        stopwatch.lap(kept as f32);
    }
    (stopwatch.laps, kept)
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule);
    let x = data::random(1, n);
    let positive: Vec<_> = x.iter().copied().filter(|&x| x > 0.0).collect();
    let expected = Expected { length: positive.len(), tolerance: 0.0, element: |i| positive[i] };
    let ours = || {
        let mut out = vec![0.0; n];
        let ((laps, kept), activity) =
            profile::observe(Target::Gpu, || compact(&x, &mut out, schedule))?;
        expected.check(&out[..kept])?;
        activity.expect_runs(Target::Gpu, schedule.rounds * schedule.repeats)?;
        activity.expect_moved(2 * n, n, 1)?;
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: (n + positive.len()) * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&x], &expected),
    }
}
