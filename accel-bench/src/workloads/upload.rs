//! An upload: the whole call of a function that reads an array and returns a number.

use std::time::Instant;

use accel::Target;
use anyhow::ensure;

use super::{Bench, Comparison, Workload};
use crate::data::{self, Expected};
use crate::peer::Peer;
use crate::profile;

pub const WORKLOAD: Workload = Workload {
    name: "upload",
    peer: Peer {
        name: "`cudaMemcpy`, pageable",
        source: include_str!("../../peers/upload.cu"),
        libraries: &[],
    },
    goal: 2.0,
    run,
};

#[accel::kernels]
fn checksum(values: &[f32]) -> u32 {
    let mut checksum = 0;
    for (i, &value) in values.iter().enumerate() {
        checksum ^= fingerprint(i, value);
    }
    checksum
}

/// Depends on the index, so that a misplaced chunk shows.
fn fingerprint(index: usize, value: f32) -> u32 {
    value.to_bits().wrapping_mul(index as u32 | 1)
}

fn run(bench: &Bench, peer: &Peer) -> Comparison {
    let (n, schedule) = (bench.size, bench.schedule.without_repeats());
    // Taking turns keeps a reused device buffer from holding the right contents already.
    let inputs = [data::random(1, n), data::random(2, n)];
    let checksums = inputs.each_ref().map(|input| {
        input.iter().enumerate().fold(0, |checksum, (i, &value)| checksum ^ fingerprint(i, value))
    });
    let ours = || {
        let mut laps = Vec::new();
        for (input, expected) in inputs.iter().zip(checksums).cycle().take(schedule.rounds) {
            let (found, activity) = profile::observe(Target::Gpu, || {
                let start = Instant::now();
                let found = checksum(input);
                laps.push(start.elapsed().as_secs_f64());
                found
            })?;
            ensure!(found == expected, "the checksum is {found:#x}, not {expected:#x}");
            activity.expect_runs(Target::Gpu, 1)?;
            activity.expect_moved(n, 0, 1)?;
        }
        Ok(schedule.summarise(&laps))
    };
    let expected = Expected { length: n, tolerance: 0.0, element: |i| inputs[0][i] };
    Comparison {
        bytes: n * size_of::<f32>(),
        ours: ours(),
        peer: bench.time_peer(peer, schedule, &[n], &[&inputs[0]], &expected),
    }
}
