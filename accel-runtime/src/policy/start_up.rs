//! When the device is opened and shaders are compiled. The CPU works meanwhile, and a process that ends must wait.

use std::cmp::Reverse;
use std::slice::from_ref;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::autotune;
use super::estimates::{Estimates, real_work};
use super::priors::Launches;
use super::savings::Savings;
use crate::device::{self, Gpu};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::support::{background, cores};

/// The others are left to the program.
const MOST_COMPILERS: usize = 8;
/// A shader of so many bytes takes the usual time to compile, and an empty one this share of that.
const USUAL_LENGTH: f32 = 4500.0;
const LEAST_SHARE: f32 = 0.4;

fn compilers(shaders: usize) -> usize {
    shaders.min(cores() / 2).clamp(1, MOST_COMPILERS)
}

/// The jobs with the stages of those that have any, the longest shader first.
fn with_stages(jobs: &[Job]) -> Vec<Job> {
    let own =
        |job: &Job| Launches::recall(job).map_or_else(|| vec![job.clone()], |it| it.jobs.clone());
    let mut all: Vec<_> = jobs.iter().flat_map(own).collect();
    all.sort_by_key(|job| Reverse(length(job)));
    all
}

fn length(job: &Job) -> usize {
    job.shader(0).map_or(0, |shader| shader.wgsl.len())
}

/// Whether the job can run without compiling anything, or why it never will.
pub(super) fn is_ready(open: Option<Gpu>, job: &Job) -> Result<bool, Reason> {
    let Some(all) = Launches::recall(job).filter(|all| !all.is_ready.load(Relaxed)) else {
        return autotune::is_ready(open, job);
    };
    // A stage that cannot run gives its reason when it is reached.
    let is_ready = autotune::is_ready(open, job)?
        && all.jobs.iter().all(|stage| autotune::is_ready(open, stage).unwrap_or(true));
    all.is_ready.store(is_ready, Relaxed);
    Ok(is_ready)
}

/// The seconds until these jobs can run.
pub(super) fn seconds(jobs: &[Job]) -> f32 {
    device::start_up().open + compiling(jobs)
}

fn compiling(jobs: &[Job]) -> f32 {
    let share = |job: &Job| LEAST_SHARE + (1.0 - LEAST_SHARE) * length(job) as f32 / USUAL_LENGTH;
    let mut shares = Vec::new();
    for job in jobs {
        match Launches::recall(job) {
            Some(all) => shares.extend(all.jobs.iter().map(share)),
            None => shares.push(share(job)),
        }
    }
    let spread = shares.iter().sum::<f32>() / compilers(shares.len()) as f32;
    device::start_up().compile * shares.into_iter().fold(spread, f32::max)
}

/// Whether work that takes these seconds each way outlasts the wait, and then gains as much again. The wait
/// varies by that much between machines.
pub(super) fn pays(wait: f32, on_host: f32, on_gpu: f32) -> bool {
    on_gpu < on_host && (on_host - wait) * (1.0 - on_gpu / on_host) > wait
}

/// Puts a forgone gain aside for a job that is not ready. `Ok` if the launch should wait for it.
/// A gain that rests on no measurement is too often wrong to save.
pub(super) fn offer(job: &Job, gain: f32, is_measured: bool) -> Result<(), Reason> {
    const MARGIN: f32 = 1.5;
    static FOR_OPENING: Savings = Savings::new();
    let (open, compile, mut rest) = (device::start_up().open, compiling(from_ref(job)), gain);
    if gain > MARGIN * (open + compile) {
        return Ok(());
    }
    if !((open == 0.0 || is_measured && FOR_OPENING.save(&mut rest, open))
        && Estimates::of(job).savings.save(&mut rest, compile))
    {
        return Err(Reason::StartUpUnpaid);
    }
    prepare(from_ref(job));
    Err(Reason::Preparing)
}

/// Starts on what the jobs need. False if something else is being prepared.
pub(super) fn prepare(jobs: &[Job]) -> bool {
    if background::is_busy() {
        return false;
    }
    let (open, jobs) = (device::hardware_later(), with_stages(jobs));
    background::start(move || {
        let (Some(gpu), next) = (open(), AtomicUsize::new(0)) else { return };
        let compile = || {
            let all = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Relaxed)));
            for job in all.take_while(|_| !background::is_awaited()) {
                drop(autotune::likeliest_shader(gpu, job));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..compilers(jobs.len()) {
                drop(std::thread::Builder::new().spawn_scoped(scope, compile));
            }
            compile();
        });
    })
}

/// Who takes the rest of a launch that has begun on the CPU.
pub(crate) enum Relay {
    Cpu,
    /// The CPU, while the device gets ready.
    CpuForNow,
    Gpu,
}

/// The seconds that were predicted for such a launch.
#[derive(Clone, Copy)]
pub(crate) struct HeadStart {
    pub(super) on_host: f32,
    pub(super) on_gpu: f32,
    pub(super) transfers: f32,
}

impl HeadStart {
    /// `rest` is this share of a launch that would take the CPU `whole` seconds.
    pub fn relay(&self, rest: &Job, share: f32, whole: f32) -> Relay {
        /// A wait of this share is not worth another block.
        const NEGLIGIBLE: f32 = 0.01;
        let on_gpu = share * (self.on_gpu * real_work(whole / self.on_host) + self.transfers);
        let (on_host, open) = (share * whole, device::hardware_if_known().transpose());
        let wait = seconds(from_ref(rest));
        match open.and_then(|open| autotune::is_ready(open, rest)) {
            Ok(true) if on_gpu < on_host => Relay::Gpu,
            Ok(false) if pays(wait / NEGLIGIBLE, on_host, on_gpu) => Relay::Gpu,
            Ok(false) if background::is_busy() => Relay::CpuForNow,
            Ok(false) if pays(wait, on_host, on_gpu) => {
                prepare(from_ref(rest));
                Relay::CpuForNow
            }
            _ => Relay::Cpu,
        }
    }
}

/// Why the CPU has run all of such a launch.
pub(crate) fn why_not_started() -> Reason {
    match device::hardware_if_known() {
        Some(Err(reason)) => reason,
        _ if background::is_busy() => Reason::Preparing,
        _ => Reason::StartUpUnpaid,
    }
}

#[cfg(test)]
mod tests {
    use super::pays;

    #[test]
    fn start_up_pays_for_work_that_outlasts_it_and_is_much_faster_there() {
        assert!(pays(0.4, 1.0, 0.05) && pays(0.4, 10.0, 8.0));
        assert!(!pays(0.4, 0.6, 0.0) && !pays(0.4, 1.0, 0.5) && !pays(0.4, 0.1, 5.0));
    }
}
