//! Runs a job on its target, or else on the next one down: the GPU, then rayon, then as written.

use std::time::Instant;

use super::gpu::{self, Streamed};
use super::head_start::{self, Reached};
use super::stages::{self, Site};
use crate::device::{self, Gpu};
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::observer::{self, Place};
use crate::policy::{self, Destination, HeadStart, Hints, Lap, Launches, Way, setbacks};
use crate::residency::Held;

/// Where a launch ended up, and why not somewhere better.
pub(crate) struct Run {
    pub place: Place,
    pub reason: Option<Reason>,
    pub results: Option<Vec<u64>>,
}

impl Run {
    pub fn as_written(reason: impl Into<Option<Reason>>) -> Self {
        Self { place: Place::Seq, reason: reason.into(), results: None }
    }

    fn of(outcome: Outcome, place: Place, reason: Option<Reason>) -> Self {
        match outcome {
            Outcome::Done(results) => Self { place, reason, results: Some(results) },
            Outcome::Fault => Self::as_written(Reason::Fault),
        }
    }
}

/// If it chooses the loop as written, `lap` is for timing that.
pub(crate) fn on_best(
    job: &Job,
    holds: &mut [Held<'_>],
    hints: Hints,
    lap: &mut Option<Lap>,
) -> Run {
    if setbacks::rests(job) {
        return Run::as_written(Reason::RoundsFailed);
    }
    if let Some(program) = job.kernel.program.filter(|_| device::may_be_used())
        && Launches::recall(job).is_none()
    {
        stages::rehearse(job, program, holds).remember(job);
    }
    let choice = policy::choose(job, holds, hints);
    let (run, seconds, start) = match choice.destination.clone() {
        Destination::AsWritten(reason) => {
            *lap = Some(choice.lap);
            return Run::as_written(reason);
        }
        Destination::Cpu(way, reason) => {
            // A download is no part of the kernel's time.
            for (array, Held(held)) in holds.iter_mut().enumerate() {
                if !job.overwrites(array) {
                    held.refresh_host(&job.touched(array));
                }
            }
            let (start, threads) =
                (Instant::now(), if way == Way::OneThread { Threads::One } else { Threads::All });
            let run = on_cpu(job, holds, threads, Some(reason));
            (run, Some(start.elapsed().as_secs_f32()), start)
        }
        Destination::HeadStart(predicted) => {
            let start = Instant::now();
            let (run, seconds) = with_head_start(job, holds, predicted);
            (run, seconds, start)
        }
        Destination::Gpu(gpu) => {
            let start = Instant::now();
            let (run, seconds) = match choice.is_timed.then(|| run_timed(gpu, job, holds)) {
                Some(Ok((outcome, seconds))) => (Run::of(outcome, Place::Gpu, None), Some(seconds)),
                Some(Err(reason)) => {
                    (after_refusal(gpu, job, holds, reason), Some(start.elapsed().as_secs_f32()))
                }
                None => (on_gpu(gpu, job, holds), None),
            };
            (run, seconds, start)
        }
    };
    if run.results.is_some() || run.reason == Some(Reason::Fault) {
        setbacks::note(job, run.results.is_none());
    }
    if run.results.is_some() {
        choice.note(seconds);
        if seconds.is_some() {
            let measured = start.elapsed().as_secs_f32();
            observer::get().timed_choice(job.kernel, run.place, choice.predicted, measured);
        }
    }
    run
}

/// Also gives the seconds that the CPU would take for all of it.
fn with_head_start(job: &Job, holds: &mut [Held<'_>], predicted: HeadStart) -> (Run, Option<f32>) {
    let (reached, seconds) = match head_start::run(job, holds, predicted) {
        Ok(found) => found,
        Err(reason) => return (Run::as_written(reason), None),
    };
    let run = match reached {
        Reached::End(outcome) => Run::of(outcome, Place::Cpu, Some(policy::why_not_started())),
        Reached::Relay(rest) => match device::hardware() {
            Ok(gpu) => on_gpu(gpu, &rest, holds),
            Err(reason) => on_cpu(&rest, holds, Threads::All, Some(reason)),
        },
    };
    (run, Some(seconds))
}

pub(crate) fn on_gpu(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Run {
    match stages::run(job, holds, Site::Gpu(gpu)) {
        Ok(outcome) => Run::of(outcome, Place::Gpu, None),
        Err(reason) => after_refusal(gpu, job, holds, reason),
    }
}

fn after_refusal(gpu: Gpu, job: &Job, holds: &mut [Held<'_>], reason: Reason) -> Run {
    let streamed = match reason {
        Reason::ArrayTooLarge(_) | Reason::OutOfMemory if job.kernel.program.is_none() => {
            gpu::stream(gpu, job, holds)
        }
        _ => Err(reason),
    };
    match streamed {
        Ok(Streamed::Ended(outcome)) => Run::of(outcome, Place::Gpu, None),
        Ok(Streamed::Stopped(rest, reason)) => on_cpu(&rest, holds, Threads::All, Some(reason)),
        Err(reason) => on_cpu(job, holds, Threads::All, Some(reason)),
    }
}

pub(crate) fn on_cpu(
    job: &Job,
    holds: &mut [Held<'_>],
    threads: Threads,
    reason: Option<Reason>,
) -> Run {
    stages::run(job, holds, Site::Cpu(threads))
        .map_or_else(Run::as_written, |outcome| Run::of(outcome, Place::Cpu, reason))
}

/// Runs the job, and gives the seconds that its kernel took, which costs some waiting.
fn run_timed(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Result<(Outcome, f32), Reason> {
    let is_awaited = gpu::warm_up(gpu, job, holds)?.is_awaited(job);
    let wait = || gpu.with_queue(|queue| queue.round_trip());
    wait()?;
    let start = Instant::now();
    let outcome = stages::run(job, holds, Site::Gpu(gpu))?;
    // The run has counted, so a failure from here on is the next one's.
    _ = (!is_awaited).then(wait);
    let busy = start.elapsed();
    _ = (!is_awaited).then(wait);
    Ok((outcome, busy.saturating_sub(start.elapsed() - busy).as_secs_f32()))
}
