//! The way from a loop to a target, and down from one target to the next.

use std::time::Instant;

use super::pace;
use super::watch::Watch;
use crate::device::gpu::{self, Gpu, Streamed};
use crate::exec::cpu;
use crate::kernel::descriptor::Function;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::memory::value::Value;
use crate::policy::{self, Destination, Floor, Lap, Way};
use crate::residency::Held;
use crate::support::attention;
use crate::support::settings::{self, Target};
use crate::tools::compare::{self, Trial};
use crate::tools::profile::timeline::{self, Lane, Subject};
use crate::tools::profile::{self, Place, spans};

/// What is known of a launch before its arguments are prepared.
#[derive(Clone, Copy)]
pub struct LaunchRequest {
    /// The function that has the loop.
    pub function: &'static Function,
    /// The kernel's index there.
    pub kernel: usize,
    /// An estimate of the loop's scalar operations.
    pub work: f32,
    /// The value of `gpu_if`.
    pub gpu_if: Option<bool>,
    /// Whether neither a loop nor an annotated caller can repeat it.
    pub is_alone: bool,
}

impl LaunchRequest {
    /// Whether `launch` might run the loop or count it. If not, its arguments need no preparing.
    #[inline(never)]
    pub fn is_wanted(&self, may_be_tracked: bool) -> bool {
        // An interpreter such as Miri runs code that was only checked, which has no kernels.
        let Some(kernel) = self.function.kernels.get(self.kernel) else { return false };
        attention::refresh();
        let small = !may_be_tracked
            && self.gpu_if != Some(true)
            && Floor::is_above(kernel, self.work, self.is_alone)
            && !Floor::wants_sample(kernel, self.work);
        // The loops of a fused kernel count their own runs.
        !(small && self.function.lets_pass(self.kernel, kernel.is_fused))
            && target_to_try(small).is_some()
    }
}

/// Notes why a launch could not be prepared, and gives no result.
#[cold]
pub fn decline<T>(request: LaunchRequest, reason: &'static str) -> Option<T> {
    profile::count_run(
        request.function,
        &request.function.kernels[request.kernel],
        Place::Seq,
        Some(Reason::Compiler(reason)),
    );
    None
}

/// Runs a loop as a kernel and leaves its reductions in `scalars`, or returns false. Then the
/// caller brings its arrays up to date and runs the loop as written.
///
/// `guard_failure` is a reason if rustc saw other code than the kernel was made from.
///
/// # Safety
/// Given arguments of the types it declares, for which its `prove` requires nothing false, the
/// kernel's code stays inside its footprints, stores only valid elements, is free of races, and
/// writes all that it claims to overwrite.
#[inline(never)]
pub unsafe fn launch(
    request: LaunchRequest,
    guard_failure: Option<&'static str>,
    scalars: &mut [Value],
    holds: &mut [Held<'_>],
    watch: &mut Watch,
) -> bool {
    let kernel = &request.function.kernels[request.kernel];
    let is_short = request.work < Floor::least(kernel)
        || !kernel.is_work_guessed && Floor::is_above(kernel, request.work, request.is_alone);
    let small =
        is_short && request.gpu_if != Some(true) && !holds.iter().any(|held| held.0.is_tracked());
    let Some(target) = target_to_try(small) else { return false };
    let job = match guard_failure {
        Some(reason) => Err(Reason::Compiler(reason)),
        None => Job::prepare(request.function, kernel, request.work, scalars, holds),
    };
    let Some(job) = job.transpose() else { return false };
    // A comparison wants each loop apart, to see what it leaves as written.
    let is_unfit = |job: &Job| !job.launch.assumptions_hold() || settings::is_comparing();
    if kernel.is_fused && job.as_ref().is_ok_and(is_unfit) {
        return false;
    }
    let (span, subject) =
        (spans::launch(request.function, kernel), Subject(request.function, Some(kernel)));
    let (start, mut trial, mut lap) = (timeline::begin_launch(subject), None, None);
    if let (Ok(job), true) = (&job, watch.is_vouched) {
        compare::probe_if_asked(job, holds);
    }
    let run = match (&job, target) {
        (Err(reason), _) => Run::as_written(reason.clone()),
        (Ok(job), _) if settings::is_comparing() => {
            trial = Some(Trial::run(job.clone(), holds, watch.is_vouched));
            Run::as_written(None)
        }
        (_, Target::Seq) => Run::as_written(None),
        (_, Target::Auto) if small => Run::as_written(Reason::LittleWork),
        (Ok(job), Target::Cpu) => on_cpu(job, holds, Threads::All, None),
        (Ok(job), Target::Gpu) => on_gpu(gpu::required(), job, holds),
        (Ok(job), Target::Auto) => on_best(job, holds, request, &mut lap),
    };
    if is_short && target == Target::Auto && run.place != Place::Gpu {
        holds.iter().for_each(|held| held.0.release_if_within(request.work as usize));
    }
    if run.place == Place::Gpu || !Floor::is_above(kernel, request.work, request.is_alone) {
        pace::note_launch(request.work);
    }
    span.ran(run.place, run.reason.as_ref());
    profile::count_run(request.function, kernel, run.place, run.reason);
    match (start, &job) {
        (Some(start), Ok(job)) if run.results.is_some() => {
            timeline::note_launch(Lane::of(run.place), job, start);
        }
        _ if kernel.is_fused => {}
        _ if start.is_some() || trial.is_some() || lap.is_some() => {
            watch.follow(start.map(|_| subject), trial, lap);
        }
        _ => {}
    }
    let Some(results) = run.results else { return false };
    for (value, bits) in scalars.iter_mut().zip(results) {
        value.set_bits(bits);
    }
    true
}

/// `None` if the loop runs as written and no profile wants to know.
#[inline(never)]
fn target_to_try(small: bool) -> Option<Target> {
    let target = settings::target_of_launch();
    let as_written = target == Target::Seq || (target == Target::Auto && small);
    (!as_written || settings::is_profiling() || settings::is_comparing()).then_some(target)
}

/// Where a launch ended up, and why not somewhere better.
struct Run {
    place: Place,
    reason: Option<Reason>,
    results: Option<Vec<u64>>,
}

impl Run {
    fn as_written(reason: impl Into<Option<Reason>>) -> Self {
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
fn on_best(
    job: &Job,
    holds: &mut [Held<'_>],
    request: LaunchRequest,
    lap: &mut Option<Lap>,
) -> Run {
    let choice = policy::choose(job, holds, request);
    let (run, seconds, start) = match choice.destination {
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
        Destination::Gpu(gpu) => {
            let start = Instant::now();
            let (run, seconds) = match choice.is_timed.then(|| gpu.run_timed(job, holds)) {
                Some(Ok((outcome, seconds))) => (Run::of(outcome, Place::Gpu, None), Some(seconds)),
                Some(Err(reason)) => {
                    (after_refusal(gpu, job, holds, reason), Some(start.elapsed().as_secs_f32()))
                }
                None => (on_gpu(gpu, job, holds), None),
            };
            (run, seconds, start)
        }
    };
    if run.results.is_some() {
        choice.lap.note(choice.predicted, seconds);
        if seconds.is_some() && settings::is_profiling() {
            profile::count_choice(
                job.kernel,
                run.place,
                choice.predicted,
                start.elapsed().as_secs_f32(),
            );
        }
    }
    run
}

fn on_gpu(gpu: &'static Gpu, job: &Job, holds: &mut [Held<'_>]) -> Run {
    match gpu.run(job, holds) {
        Ok(outcome) => Run::of(outcome, Place::Gpu, None),
        Err(reason) => after_refusal(gpu, job, holds, reason),
    }
}

fn after_refusal(gpu: &'static Gpu, job: &Job, holds: &mut [Held<'_>], reason: Reason) -> Run {
    let streamed = match reason {
        Reason::ArrayTooLarge(_) | Reason::OutOfMemory if job.kernel.program.is_none() => {
            gpu.stream(job, holds)
        }
        _ => Err(reason),
    };
    match streamed {
        Ok(Streamed::Ended(outcome)) => Run::of(outcome, Place::Gpu, None),
        Ok(Streamed::Stopped(rest, reason)) => on_cpu(&rest, holds, Threads::All, Some(reason)),
        Err(reason) => on_cpu(job, holds, Threads::All, Some(reason)),
    }
}

fn on_cpu(job: &Job, holds: &mut [Held<'_>], threads: Threads, reason: Option<Reason>) -> Run {
    cpu::run(job, holds, threads)
        .map_or_else(Run::as_written, |outcome| Run::of(outcome, Place::Cpu, reason))
}
