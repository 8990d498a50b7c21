//! The `auto` target: what a launch would take each way, against what it would have to move.
//!
//! Times start as priors and are corrected by measurement. Whether arrays should move depends on
//! the launches still to come. The last call of the same region tells, and otherwise it is the
//! ski-rental problem: an array notes the time lost by staying, until that equals the price of moving.

use super::autotune;
use super::estimates::{Estimates, Lap, Outlook, Way};
use super::history::{CLOSE_RATIO, Leaning};
use super::region::RegionCost;
use super::savings::Savings;
use super::transfers::{Stake, decide};
use crate::device::{self, Gpu};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::residency::Held;
use crate::support::{background, lock};

// Seconds.
const COMPILE_SHADER: f32 = 0.03;
const OPEN_DEVICE: f32 = 0.4;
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
}

pub(crate) enum Destination {
    AsWritten(Reason),
    Cpu(Way, Reason),
    Gpu(Gpu),
}

pub(crate) fn choose(job: &Job, holds: &mut [Held<'_>], hints: Hints) -> Choice {
    let outlook = Estimates::of(job).outlook(job);
    let way = outlook.best_on_host();
    let on_cpu = outlook.seconds(way);
    // Measured times include the backup, which the loop as written does without.
    let backup = job.backup_size().map_or(f32::INFINITY, |size| size as f32 / HOST_COPY_RATE);
    let as_written =
        (outlook.seconds(Way::OneThread) - backup).max(outlook.seconds(Way::OneThread) / 2.0);
    let is_written_faster = backup.is_infinite()
        || as_written * 1.1 < on_cpu && way == Way::OneThread && outlook.is_settled(way);
    let on_host = if is_written_faster { as_written } else { on_cpu };
    let gpu = match hints.gpu_if {
        Some(true) => device::hardware().map(|gpu| (gpu, 0.0)),
        Some(false) => Err(Reason::Unwanted),
        None => consider_gpu(job, holds, on_host, &outlook),
    };
    let (destination, predicted) = match gpu {
        Ok((gpu, uploads)) => (Destination::Gpu(gpu), uploads + outlook.seconds(Way::Gpu)),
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
    };
    Choice { destination, predicted, is_timed: outlook.wants_timing(), lap: outlook.lap(job, way) }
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

/// With the seconds of the uploads.
fn consider_gpu(
    job: &Job,
    holds: &mut [Held<'_>],
    on_host: f32,
    outlook: &Outlook,
) -> Result<(Gpu, f32), Reason> {
    static FOR_OPENING: Savings = Savings::new();
    job.variant.gpu.map_err(Reason::Compiler)?;
    let open = device::hardware_if_known().transpose()?;
    let is_ready = autotune::is_ready(open, job)?;
    let on_gpu = outlook.seconds(Way::Gpu);
    let mut stakes: Vec<Stake> =
        job.bound().map(|array| Stake::of(job, array, holds[array].0)).collect();
    let region = holds.iter().find_map(|held| held.0.region()).cloned();
    let transfers: f32 = stakes.iter().map(|stake| stake.in_region).sum();
    let leaning = region.as_ref().and_then(|table| {
        lock(table).account.forecast::<RegionCost>().note_launch(job, on_host, on_gpu + transfers)
    });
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
    let is_favoured = leaning == Some(Leaning::Gpu);
    let decision = decide(on_host, on_gpu, &mut stakes, is_favoured, |gain| {
        if is_ready {
            return Ok(());
        }
        let mut rest = gain;
        if !((open.is_some() || FOR_OPENING.save(&mut rest, OPEN_DEVICE))
            && Estimates::of(job).savings.save(&mut rest, COMPILE_SHADER))
        {
            return Err(Reason::StartUpUnpaid);
        }
        // One launch that gains more than it waits does not leave that to the background.
        let wait = COMPILE_SHADER + if open.is_some() { 0.0 } else { OPEN_DEVICE };
        if gain > 2.0 * wait {
            return Ok(());
        }
        prepare(job);
        Err(Reason::Preparing)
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
    decision
        .and_then(|()| device::hardware())
        .map(|gpu| (gpu, stakes.iter().map(|stake| stake.to_gpu.now).sum()))
}

/// Starts on what the job needs, while the CPU goes on working, unless something else is being prepared.
fn prepare(job: &Job) {
    let (job, open) = (job.clone(), device::hardware_later());
    background::start(move || {
        let Some(gpu) = open() else { return };
        drop(autotune::likeliest_shader(gpu, &job));
    });
}
