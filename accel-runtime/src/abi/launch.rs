//! The way from a loop to a target, and down from one target to the next.

use super::pace;
use super::refresh::refresh_attention;
use super::watch::Watch;
use crate::device;
use crate::exec::{self, Run};
use crate::kernel::descriptor::Function;
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::memory::value::Value;
use crate::observer::{Place, Subject};
use crate::policy::{Hints, floor};
use crate::residency::Held;
use crate::support::settings::{self, Target};
use crate::tools::compare::{self, Trial};
use crate::tools::records::timeline::{self, Lane};
use crate::tools::records::{counters, spans};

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
        refresh_attention();
        let small = !may_be_tracked
            && self.gpu_if != Some(true)
            && floor::is_above(kernel, self.work, self.is_alone)
            && !floor::wants_sample(kernel, self.work);
        // The loops of a fused kernel count their own runs.
        !(small && self.function.lets_pass(self.kernel, kernel.is_fused))
            && target_to_try(small).is_some()
    }
}

/// Notes why a launch could not be prepared, and gives no result.
#[cold]
pub fn decline<T>(request: LaunchRequest, reason: &'static str) -> Option<T> {
    counters::count_run(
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
    let is_short = request.work < floor::least(kernel)
        || !kernel.is_work_guessed && floor::is_above(kernel, request.work, request.is_alone);
    let small =
        is_short && request.gpu_if != Some(true) && !holds.iter().any(|held| held.0.is_tracked());
    let Some(target) = target_to_try(small) else { return false };
    let job = match guard_failure {
        Some(reason) => Err(Reason::Compiler(reason)),
        None => exec::prepare(request.function, kernel, request.work, scalars, holds),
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
        (Ok(job), Target::Cpu) => exec::on_cpu(job, holds, Threads::All, None),
        (Ok(job), Target::Gpu) => exec::on_gpu(device::required(), job, holds),
        (Ok(job), Target::Auto) => {
            let hints = Hints { gpu_if: request.gpu_if, is_alone: request.is_alone };
            exec::on_best(job, holds, hints, &mut lap)
        }
    };
    if is_short && target == Target::Auto && run.place != Place::Gpu {
        holds.iter().for_each(|held| held.0.release_if_within(request.work as usize));
    }
    if run.place == Place::Gpu || !floor::is_above(kernel, request.work, request.is_alone) {
        pace::note_launch(request.work);
    }
    span.ran(run.place, run.reason.as_ref());
    counters::count_run(request.function, kernel, run.place, run.reason);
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
