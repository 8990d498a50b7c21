//! Times one workload, and checks each result against the reference.

use std::time::Instant;

use accel::{Target, with_target};
use anyhow::{Context, Result};

use super::case::{Buffer, Case, Size, Workload};
use super::clock::{Clock, ROUNDS};
use super::peers::{Ceiling, Peer, Peers};
use crate::profile;

/// Seconds a run on the GPU.
pub struct OnGpu {
    pub sizes: Vec<usize>,
    pub bytes: f64,
    pub operations: f64,
    pub resident: f64,
    pub end_to_end: f64,
    pub least: Option<f64>,
    pub straightforward: Option<f64>,
    pub rival: Option<f64>,
    pub openacc: Option<f64>,
}

/// Seconds a run with the data on the host.
pub struct OnHost {
    pub sizes: Vec<usize>,
    pub plain: f64,
    pub by_hand: f64,
    pub cpu: f64,
    pub gpu: f64,
    pub auto: f64,
}

fn seconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// A case, and its right output.
struct Trial<'w> {
    workload: &'w Workload,
    case: Case,
    expected: Box<dyn Buffer>,
}

impl<'w> Trial<'w> {
    fn new(workload: &'w Workload, size: Size) -> Self {
        let mut case = (workload.case)(size);
        // By hand, the large products take many seconds. Their blocked form gives the same bits, as the
        // smaller size shows, and the peers check it too.
        match workload.on_cpu {
            (share, 2.0..) if size.scale > share => {
                with_target(Target::Cpu, || (workload.ours)(&mut case, &mut Clock::once()))
            }
            _ => (workload.by_hand)(&mut case),
        }
        Self { workload, expected: case.output.0.duplicate(), case }
    }

    /// Gives what `time` gives, if the output is right and a forced target ran every kernel.
    fn checked(&mut self, target: Target, time: impl FnOnce(&mut Self) -> f64) -> Result<f64> {
        self.case.output.0.zero();
        let (seconds, activity) = profile::observe(target, || time(self))?;
        if matches!(target, Target::Gpu | Target::Cpu) {
            activity.expect_only(target)?;
        }
        let verdict = self.case.output.0.check(&*self.expected, self.workload.tolerance);
        verdict.map(|()| seconds).with_context(|| format!("on {target:?}"))
    }

    fn resident(&mut self, warm_up: f64) -> f64 {
        let mut clock = Clock::after(warm_up);
        (self.workload.ours)(&mut self.case, &mut clock);
        median(clock.rounds)
    }

    /// A whole call, with its transfers.
    fn once(&mut self) -> f64 {
        seconds(|| (self.workload.ours)(&mut self.case, &mut Clock::once()))
    }

    fn end_to_end(&mut self, runs: usize) -> f64 {
        median((0..runs).map(|_| self.once()).collect())
    }
}

pub fn on_gpu(
    workload: &Workload,
    size: Size,
    warm_up: f64,
    peers: &mut Peers,
    ceiling: Option<Ceiling>,
) -> Result<OnGpu> {
    let mut trial = Trial::new(workload, size);
    let mut resident = 0.0;
    let end_to_end = trial.checked(Target::Gpu, |trial| {
        resident = trial.resident(warm_up);
        trial.end_to_end(3)
    })?;
    let (case, digest) = (&trial.case, trial.expected.digest());
    let mut time =
        |peer: Peer| peers.time(peer, workload, case, &digest).transpose().context(peer.name());
    let [straightforward, openacc] = match workload.is_fast_math() {
        true => [None; 2],
        false => [time(Peer::Straightforward)?, time(Peer::OpenAcc)?],
    };
    let rival = match workload.rival {
        Some((Peer::Straightforward, _)) => straightforward,
        Some((peer, _)) => time(peer)?,
        None => None,
    };
    let (sizes, least) = (case.sizes.clone(), ceiling.map(|ceiling| ceiling.seconds(case)));
    let Case { bytes, operations, .. } = *case;
    Ok(OnGpu {
        sizes,
        bytes,
        operations,
        resident,
        end_to_end,
        least,
        straightforward,
        rival,
        openacc,
    })
}

/// The resident seconds for each unit of work, over those at a tenth of the work.
pub fn growth(workload: &Workload, size: Size, full: &OnGpu) -> Result<f64> {
    let mut trial = Trial::new(workload, Size { scale: size.scale / 10.0, ..size });
    let seconds = trial.checked(Target::Gpu, |trial| trial.resident(0.02))?;
    Ok(full.resident / full.operations / (seconds / trial.case.operations))
}

pub fn on_host(workload: &Workload, size: Size) -> Result<OnHost> {
    let mut trial = Trial::new(workload, Size { scale: size.scale * workload.on_cpu.0, ..size });
    let plain = trial.checked(Target::Seq, |trial| match trial.end_to_end(1) {
        long @ 0.1.. => long,
        _ => trial.end_to_end(3),
    })?;
    // The two take turns, since a shared machine's speed drifts.
    let mut by_hand = Vec::new();
    let cpu = trial.checked(Target::Cpu, |trial| {
        let turn = |_| {
            by_hand.push(seconds(|| (workload.by_hand)(&mut trial.case)));
            trial.once()
        };
        let median = median((0..2 * ROUNDS + 1).map(turn).collect());
        trial.case.output.0.zero();
        trial.once();
        median
    })?;
    let gpu = trial.checked(Target::Gpu, |trial| trial.end_to_end(5))?;
    let auto = trial.checked(Target::Auto, |trial| {
        trial.end_to_end(10);
        trial.end_to_end(ROUNDS)
    })?;
    Ok(OnHost { sizes: trial.case.sizes, plain, by_hand: median(by_hand), cpu, gpu, auto })
}
