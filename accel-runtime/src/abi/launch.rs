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
use crate::memory::layout::Column;
use crate::memory::value::Value;
use crate::observer::{Place, Subject};
use crate::policy::{Hints, floor};
use crate::residency::{DataRegion, Held, Hold, Place as DataPlace};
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
    /// The reason beside the first of the kernel's own guards that failed.
    pub failure: Option<&'static str>,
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

/// What is the same in each launch about one of its columns.
pub struct Binding {
    /// Its position among the kernel's arrays.
    pub array: usize,
    /// Tells apart the columns of one sequence.
    pub key: u64,
    /// Where the data region keeps its mirror. Empty if that lasts for this launch only.
    pub home: &'static [DataPlace],
    /// Whether it is a new `Vec` that goes straight to `DataRegion::put`.
    pub is_fresh: bool,
}

impl LaunchRequest {
    /// Notes why a launch could not be prepared, unless a guard has failed before that.
    #[cold]
    pub fn decline(&self, reason: &'static str) {
        let reason = Reason::Compiler(self.guard_failure().unwrap_or(reason));
        let kernel = &self.function.kernels[self.kernel];
        counters::count_run(self.function, kernel, Place::Seq, Some(reason));
    }

    /// A reason if rustc saw other code than the kernel was made from.
    fn guard_failure(&self) -> Option<&'static str> {
        let failed = self.function.guards.iter().find(|(holds, _)| !holds);
        failed.map(|&(_, reason)| reason).or(self.failure)
    }

    /// Runs a loop as a kernel and leaves its reductions in `scalars`, or returns false. Then the
    /// caller brings its arrays up to date and runs the loop as written.
    ///
    /// Each column has its binding. They are written back in this order.
    ///
    /// # Safety
    /// Given arguments of the types it declares, for which its `proof` requires nothing false, the
    /// kernel's code stays inside its footprints, stores only valid elements, is free of races, and
    /// writes all that it claims to overwrite. The bindings are true, and `region` is told of every
    /// later use of a column that has a home.
    #[inline(never)]
    pub unsafe fn launch(
        &self,
        scalars: &mut [Value],
        (columns, bindings): (&[Column<'_>], &[Binding]),
        region: Option<&DataRegion>,
        watch: Option<&mut Watch>,
    ) -> bool {
        let hold = |(&column, binding): (_, &Binding)| {
            let home = region.zip(Some(binding.home).filter(|home| !home.is_empty()));
            // SAFETY: as the caller vouches, and the holds end with this call.
            unsafe { Hold::new(home, column, binding.key) }
        };
        let mut holds: Vec<_> = columns.iter().zip(bindings).map(hold).collect();
        let mut lent: Vec<_> = holds.iter_mut().zip(bindings).collect();
        lent.sort_unstable_by_key(|(_, binding)| binding.array);
        let mut held: Vec<_> = lent.into_iter().map(|(hold, _)| Held(hold)).collect();
        if !run(self, scalars, &mut held, watch) {
            return false;
        }
        for (hold, binding) in holds.iter_mut().zip(bindings) {
            if let Some(region) = region.filter(|_| binding.is_fresh) {
                // SAFETY: as the caller vouches.
                unsafe { hold.keep_fresh(region) };
            }
        }
        true
    }
}

fn run(
    request: &LaunchRequest,
    scalars: &mut [Value],
    holds: &mut [Held<'_>],
    mut watch: Option<&mut Watch>,
) -> bool {
    let is_vouched = watch.as_ref().is_some_and(|watch| watch.is_vouched);
    let kernel = &request.function.kernels[request.kernel];
    let is_short = request.work < floor::least(kernel)
        || !kernel.is_work_guessed && floor::is_above(kernel, request.work, request.is_alone);
    let small =
        is_short && request.gpu_if != Some(true) && !holds.iter().any(|held| held.0.is_tracked());
    let Some(target) = target_to_try(small) else { return false };
    let job = match request.guard_failure() {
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
    if let (Ok(job), true) = (&job, is_vouched) {
        compare::probe_if_asked(job, holds);
    }
    let run = match (&job, target) {
        (Err(reason), _) => Run::as_written(reason.clone()),
        (Ok(job), _) if settings::is_comparing() => {
            trial = Some(Trial::run(job.clone(), holds, is_vouched));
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
    if let Some(watch) = watch.as_mut().filter(|_| !small && target != Target::Seq) {
        watch.is_refused = run.results.is_none()
            && matches!(run.reason, Some(Reason::Compiler(_) | Reason::StagesUnpaid));
    }
    span.ran(run.place, run.reason.as_ref());
    counters::count_run(request.function, kernel, run.place, run.reason);
    match (start, &job) {
        (Some(start), Ok(job)) if run.results.is_some() => {
            timeline::note_launch(Lane::of(run.place), job, start);
        }
        _ if kernel.is_fused => {}
        _ if start.is_some() || trial.is_some() || lap.is_some() => {
            if let Some(watch) = watch {
                watch.follow(start.map(|_| subject), trial, lap);
            }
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
