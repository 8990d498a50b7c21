//! The workloads of `library`. Each has a module here, a peer in `peers/` and an entry in `ALL`.

mod arg_max;
mod compaction;
mod download;
pub mod histogram;
mod scan;
mod upload;

use anyhow::{Result, ensure};

use crate::data::Expected;
use crate::peer::{Nvcc, Peer};
use crate::timing::{Schedule, Timing};

pub const ALL: &[Workload] = &[
    scan::WORKLOAD,
    compaction::WORKLOAD,
    histogram::WORKLOAD,
    arg_max::WORKLOAD,
    upload::WORKLOAD,
    download::WORKLOAD,
];

pub struct Workload {
    pub name: &'static str,
    pub peer: Peer,
    /// The least ratio of our speed to the peer's.
    pub goal: f64,
    pub run: fn(&Bench, &Peer) -> Comparison,
}

/// The times of both sides. A side whose result is wrong has none.
pub struct Comparison {
    /// The least traffic that one repeat needs.
    pub bytes: usize,
    pub ours: Result<Timing>,
    /// `None` without nvcc.
    pub peer: Option<Result<Timing>>,
}

/// What a workload is given.
pub struct Bench {
    /// Elements in each array.
    pub size: usize,
    pub schedule: Schedule,
    pub nvcc: Option<Nvcc>,
    /// The name of the card that we run on.
    pub device: String,
}

impl Bench {
    fn time_peer(
        &self,
        peer: &Peer,
        schedule: Schedule,
        sizes: &[usize],
        inputs: &[&[f32]],
        expected: &Expected<impl Fn(usize) -> f32 + Sync>,
    ) -> Option<Result<Timing>> {
        Some(self.nvcc.as_ref()?.run(peer, schedule, sizes, inputs).and_then(|run| {
            expected.check(&run.output)?;
            ensure!(
                run.device == self.device,
                "it ran on {}, and accel on {}; set ACCEL_DEVICE or CUDA_VISIBLE_DEVICES",
                run.device,
                self.device
            );
            Ok(run.timing)
        }))
    }
}
