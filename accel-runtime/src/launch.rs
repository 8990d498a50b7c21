//! The way from a loop to a target, and down from one target to the next.

use crate::cost::{self, Choice, SMALL_WORK};
use crate::cpu::{self, Threads};
use crate::descriptor::Function;
use crate::gpu::{self, Gpu};
use crate::hold::Held;
use crate::job::{Job, Outcome};
use crate::profile::{self, Place};
use crate::reason::Reason;
use crate::settings::{self, Target};
use crate::value::Value;

/// Whether `launch` might run the loop or count it. If not, its arguments need no preparing.
#[inline(always)]
pub fn is_wanted(work: f32, is_tracked: bool) -> bool {
    let small = work < SMALL_WORK && !is_tracked;
    (!small || settings::launches_are_watched()) && target_to_try(small).is_some()
}

/// Notes why a launch could not be prepared, and gives no result.
#[cold]
pub fn decline<T>(function: &'static Function, kernel: usize, reason: &'static str) -> Option<T> {
    profile::count_run(
        function,
        &function.kernels[kernel],
        Place::Seq,
        Some(Reason::Compiler(reason)),
    );
    None
}

/// Runs a loop as a kernel and leaves its reductions in `scalars`, or returns false. Then the
/// caller releases the holds and runs the loop as written.
///
/// `work` estimates the loop's scalar operations. `confirmed` gives a reason if rustc saw other
/// code than the kernel was made from.
///
/// # Safety
/// Given arguments of the types it declares, for which its `prove` requires nothing false, the
/// kernel's code stays inside its arrays, writes only those it declares written, stores only
/// valid elements, is free of races, and writes all of each array that it claims to overwrite.
#[inline(always)]
pub unsafe fn launch(
    function: &'static Function,
    kernel: usize,
    work: f32,
    confirmed: impl FnOnce() -> Option<&'static str>,
    scalars: &mut [Value],
    holds: &mut [Held<'_>],
) -> bool {
    let small = work < SMALL_WORK && !holds.iter().any(|held| held.0.is_tracked());
    if small && !settings::launches_are_watched() {
        return false;
    }
    let Some(target) = target_to_try(small) else { return false };
    let request = Request { function, kernel, work, target, small, unconfirmed: confirmed() };
    request.run(scalars, holds)
}

/// `None` if the loop runs as written and no profile wants to know.
#[inline(never)]
fn target_to_try(small: bool) -> Option<Target> {
    let target = settings::target();
    let as_written = target == Target::Seq || (target == Target::Auto && small);
    (!as_written || settings::is_profiling()).then_some(target)
}

struct Request {
    function: &'static Function,
    kernel: usize,
    work: f32,
    target: Target,
    small: bool,
    unconfirmed: Option<&'static str>,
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
}

impl Request {
    #[inline(never)]
    fn run(self, scalars: &mut [Value], holds: &mut [Held<'_>]) -> bool {
        let kernel = &self.function.kernels[self.kernel];
        let job = match self.unconfirmed {
            Some(reason) => Err(Reason::Compiler(reason)),
            None => Job::prepare(self.function, kernel, self.work, scalars, holds),
        };
        let run = match job {
            Ok(Some(job)) => self.place(&job, holds),
            Ok(None) => return false,
            Err(reason) => {
                // If the loop was misread, it may write what the kernel only reads.
                if self.unconfirmed.is_some() || matches!(reason, Reason::WrongType { .. }) {
                    holds.iter_mut().for_each(|held| held.0.leave_device());
                }
                Run::as_written(reason)
            }
        };
        profile::count_run(self.function, kernel, run.place, run.reason);
        let Some(results) = run.results else { return false };
        for (value, bits) in scalars.iter_mut().zip(results) {
            value.set_bits(bits);
        }
        true
    }

    fn place(&self, job: &Job, holds: &mut [Held<'_>]) -> Run {
        match self.target {
            Target::Seq => Run::as_written(None),
            Target::Cpu => on_cpu(job, holds, Threads::All, None),
            Target::Gpu => on_gpu(gpu::required(), job, holds),
            Target::Auto if self.small => Run::as_written(Reason::LittleWork),
            Target::Auto => match cost::choose(job, holds) {
                Choice::AsWritten(reason) => Run::as_written(reason),
                Choice::Cpu(threads, reason) => on_cpu(job, holds, threads, Some(reason)),
                Choice::Gpu(gpu) => on_gpu(gpu, job, holds),
            },
        }
    }
}

fn on_gpu(gpu: &'static Gpu, job: &Job, holds: &mut [Held<'_>]) -> Run {
    match gpu.run(job, holds) {
        Ok(Outcome::Done(results)) => {
            Run { place: Place::Gpu, reason: None, results: Some(results) }
        }
        Ok(Outcome::Fault) => Run::as_written(Reason::Fault),
        Err(reason) => on_cpu(job, holds, Threads::All, Some(reason)),
    }
}

fn on_cpu(job: &Job, holds: &mut [Held<'_>], threads: Threads, reason: Option<Reason>) -> Run {
    match cpu::run(job, holds, threads) {
        Ok(Outcome::Done(results)) => Run { place: Place::Cpu, reason, results: Some(results) },
        Ok(Outcome::Fault) => Run::as_written(Reason::Fault),
        Err(reason) => Run::as_written(reason),
    }
}
