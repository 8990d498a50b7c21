//! The `auto` target: what a launch would take each way, against what it would have to move.
//!
//! Times start as priors and are corrected by measurement. Whether arrays should move depends on
//! the launches still to come. The last call of the same region tells, and otherwise it is the
//! ski-rental problem: an array notes the time lost by staying, until that equals the price of moving.

use super::course::{self, Costs};
use super::estimates::{Estimates, Lap, Outlook};
use super::history::{CLOSE_RATIO, Leaning};
use super::priors::{Launches, Way};
use super::region::RegionCost;
use super::start_up;
use super::start_up::HeadStart;
use super::transfers::{Stake, decide, detour};
use crate::device::{self, Gpu};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::residency::Held;
use crate::support::{cores, lock};

/// The parts of a launch that has a head start on the CPU.
pub(crate) const BLOCKS: u64 = 32;
/// Bytes a second.
const HOST_COPY_RATE: f32 = 2e10;

/// What the user and the compiler say of a launch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints {
    /// The value of `gpu_if`.
    pub gpu_if: Option<bool>,
    /// Whether neither a loop nor an annotated caller can repeat it.
    pub is_alone: bool,
}

pub(crate) struct Choice {
    pub destination: Destination,
    /// Seconds for the run, and for the uploads before it.
    pub predicted: f32,
    /// Whether it is worth waiting for the GPU in order to time it.
    pub is_timed: bool,
    pub lap: Lap,
    /// What the loops around it have been told that it takes on the host.
    on_host: f32,
}

impl Choice {
    /// `measured` is absent for a run on the GPU that was not waited for.
    pub fn note(&self, measured: Option<f32>) {
        if let Some(seconds) = measured.filter(|_| !matches!(self.destination, Destination::Gpu(_)))
        {
            course::note(Costs { on_host: (seconds - self.on_host).into(), ..Costs::default() });
        }
        self.lap.note(self.predicted, measured);
    }
}

#[derive(Clone)]
pub(crate) enum Destination {
    AsWritten(Reason),
    Cpu(Way, Reason),
    Gpu(Gpu),
    /// Rayon, until the device is open.
    HeadStart(HeadStart),
}

pub(crate) fn choose(job: &Job, holds: &mut [Held<'_>], hints: Hints) -> Choice {
    let outlook = Estimates::of(job).outlook(job);
    let way = outlook.take_on_host();
    let on_cpu = outlook.seconds(way);
    // Measured times include the backup, which the loop as written does without.
    let backup = job.backup_size().map_or(f32::INFINITY, |size| size as f32 / HOST_COPY_RATE);
    let as_written =
        (outlook.seconds(Way::OneThread) - backup).max(outlook.seconds(Way::OneThread) / 2.0);
    let is_written_faster = backup.is_infinite()
        || as_written * 1.1 < on_cpu && way == Way::OneThread && outlook.is_settled(way);
    let on_host = if is_written_faster { as_written } else { on_cpu };
    course::note(Costs { on_host: on_host.into(), ..Costs::default() });
    let gpu = match hints.gpu_if {
        Some(true) => device::hardware().map(|gpu| Offload::Now(gpu, 0.0)),
        Some(false) => {
            note_host_only(job, on_host);
            Err(Reason::Unwanted)
        }
        None => consider_gpu(job, holds, on_host, &outlook),
    };
    let (destination, predicted) = match gpu {
        Ok(Offload::Now(gpu, uploads)) => {
            (Destination::Gpu(gpu), uploads + outlook.seconds(Way::Gpu))
        }
        Ok(Offload::AfterHeadStart(own)) => (Destination::HeadStart(own), on_cpu),
        Err(_) if backup.is_infinite() => {
            (Destination::AsWritten(Reason::BackupTooLarge), as_written)
        }
        Err(_) if is_written_faster => (Destination::AsWritten(Reason::BackupTooSlow), as_written),
        Err(reason)
            if outlook.favours_written() && forgoes_nothing(job, holds, hints, &outlook) =>
        {
            (Destination::AsWritten(reason), outlook.seconds(Way::AsWritten))
        }
        Err(reason) => (Destination::Cpu(way, reason), on_cpu),
    };
    let way = match destination {
        Destination::AsWritten(_) => Way::AsWritten,
        Destination::Cpu(way, _) => way,
        Destination::Gpu(_) => Way::Gpu,
        Destination::HeadStart(_) => Way::AllThreads,
    };
    Choice {
        destination,
        predicted,
        is_timed: outlook.wants_timing() && outlook.can_time(job),
        lap: outlook.lap(job, way),
        on_host,
    }
}

/// A loop as written brings its arrays back, and ends their saving towards a move to the GPU.
fn forgoes_nothing(job: &Job, holds: &[Held<'_>], hints: Hints, outlook: &Outlook) -> bool {
    let is_last_use =
        |held: &Held| hints.is_alone && (!held.0.is_kept() || held.0.region().is_some());
    let gpu_may_gain = outlook.seconds(Way::Gpu) < outlook.seconds(outlook.best_on_host())
        && !matches!(device::hardware_if_known(), Some(Err(_)));
    !job.kernel.is_fused
        && holds.iter().all(|held| is_last_use(held) || !gpu_may_gain && !held.0.is_tracked())
}

enum Offload {
    /// With the seconds of the uploads.
    Now(Gpu, f32),
    AfterHeadStart(HeadStart),
}

fn consider_gpu(
    job: &Job,
    holds: &mut [Held<'_>],
    on_host: f32,
    outlook: &Outlook,
) -> Result<Offload, Reason> {
    let open = job.shader(0).and_then(|_| device::hardware_if_known().transpose());
    let readiness = open.and_then(|open| match Launches::recall(job) {
        Some(all) if !all.pays => Err(Reason::StagesUnpaid),
        _ => start_up::is_ready(open, job),
    });
    let is_ready = readiness.inspect_err(|_| note_host_only(job, on_host))?;
    let on_gpu = outlook.seconds(Way::Gpu);
    let mut stakes: Vec<Stake> =
        job.bound().map(|array| Stake::of(job, array, holds[array].0)).collect();
    let region = holds.iter().find_map(|held| held.0.region()).cloned();
    let transfers: f32 = stakes.iter().map(|stake| stake.in_region).sum();
    let (leaning, of_host_code) = region.as_ref().map_or((None, 0.0), |table| {
        let account = &mut lock(table).account;
        let leaning =
            account.forecast::<RegionCost>().note_launch(job, on_host, on_gpu + transfers);
        (leaning, account.take_news())
    });
    course::note(Costs {
        on_host: 0.0,
        on_gpu: on_gpu.min(on_host + detour(job)).into(),
        transfers: (transfers + of_host_code).into(),
    });
    if !is_ready {
        course::note_unready(job);
    }
    let moving: f32 = stakes.iter().map(|stake| stake.to_gpu.round_trip).sum();
    let is_foreseen = is_ready && leaning.is_none() && course::prospect() > 2.0 * moving;
    let on_gpu = match leaning {
        Some(Leaning::Host) if !holds.iter().any(|held| held.0.is_resident()) => {
            return Err(if on_gpu < on_host {
                Reason::TransfersUnpaid
            } else {
                Reason::CpuIsFaster
            });
        }
        // `Array`s come back once they have paid for it, and the host gets its trial.
        None if region.is_none() && on_host < CLOSE_RATIO * on_gpu && outlook.is_host_due() => {
            on_gpu.max(2.0 * on_host)
        }
        Some(Leaning::Gpu) if on_gpu < CLOSE_RATIO * on_host => on_gpu.min(0.9 * on_host),
        _ => on_gpu,
    };
    let (is_favoured, mut needs_head_start) =
        (leaning == Some(Leaning::Gpu) || is_foreseen && region.is_some(), false);
    let decision = decide(on_host, on_gpu, &mut stakes, is_favoured, |gain| {
        needs_head_start = !is_ready && is_worth_a_head_start(job, gain);
        match is_ready {
            true => Ok(()),
            false if needs_head_start => Err(Reason::Preparing),
            false => start_up::offer(job, gain, outlook.is_measured()),
        }
    });
    job.bound()
        .zip(&stakes)
        .for_each(|(array, stake)| holds[array].0.mirror(&(0..0)).0.usage.regret = stake.regret);
    if let Some(table) = region {
        let is_starting = matches!(decision, Err(Reason::StartUpUnpaid | Reason::Preparing));
        lock(&table).account.forecast::<RegionCost>().note_decision(
            decision.is_ok(),
            is_starting || decision.is_ok() && outlook.wants_timing(),
        );
    }
    if needs_head_start {
        return Ok(Offload::AfterHeadStart(HeadStart { on_host, on_gpu, transfers: moving }));
    }
    let uploads = stakes.iter().map(|stake| stake.to_gpu.now).sum();
    decision.and_then(|()| device::hardware()).map(|gpu| Offload::Now(gpu, uploads))
}

/// A launch that has no shader stays on the host, wherever the others run.
fn note_host_only(job: &Job, on_host: f32) {
    course::note(Costs { on_host: 0.0, on_gpu: on_host.into(), transfers: detour(job).into() });
}

/// A block must fill the cores, and need no undoing when a later one fails.
fn is_worth_a_head_start(job: &Job, gain: f32) -> bool {
    device::hardware_if_known().is_none()
        && gain > start_up::seconds(std::slice::from_ref(job))
        && job.kernel.program.is_none()
        && job.kept().next().is_none()
        && job.launch.extents()[0] >= BLOCKS
        && job.iterations() >= (BLOCKS as usize * 4 * cores()) as f32
}
