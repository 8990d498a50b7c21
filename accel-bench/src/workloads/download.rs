//! A download: the whole call of a function that overwrites an array.

use std::time::Instant;

use accel::Target;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected, noise};
use crate::peer::Peer;
use crate::profile;

pub const WORKLOAD: Workload = Workload {
    name: "download",
    peer: Peer {
        name: "`cudaMemcpy`, pageable",
        source: include_str!("../../peers/download.cu"),
        libraries: &[],
    },
    goal: 2.0,
    run,
};

#[accel::kernels]
fn fill(values: &mut [f32], seed: u32) {
    for (i, value) in values.iter_mut().enumerate() {
        *value = noise(seed, i);
    }
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule.without_repeats());
    let expected = |seed| Expected { length: n, tolerance: 0.0, element: move |i| noise(seed, i) };
    let ours = || {
        let mut values = vec![0.0; n];
        let mut laps = Vec::new();
        for seed in (1..).take(schedule.rounds) {
            let (lap, activity) = profile::observe(Target::Gpu, || {
                let start = Instant::now();
                fill(&mut values, seed);
                start.elapsed().as_secs_f64()
            })?;
            expected(seed).check(&values)?;
            activity.expect_runs(Target::Gpu, 1)?;
            activity.expect_moved(0, n, 0)?;
            laps.push(lap);
        }
        Ok(schedule.summarise(&laps))
    };
    Comparison {
        bytes: n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&data::random(1, n)], &expected(1)),
    }
}
