//! How long a launch takes each way, from its sizes alone.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::device::{self, DeviceKind};
use crate::kernel::job::Job;
use crate::support::{cores, lock};

// Operations a second, for a middling desktop.
const CORE_RATE: f32 = 4e9;
const GPU_LANE_RATE: f32 = 3e8;
const DISCRETE_LANES: f32 = 16384.0;
const INTEGRATED_LANES: f32 = 1024.0;

// Seconds.
pub(super) const WAKE_THREADS: f32 = 15e-6;
pub(super) const BATCHED_LAUNCH: f32 = 6e-6;
const AWAITED_LAUNCH: f32 = 50e-6;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Way {
    OneThread,
    AllThreads,
    Gpu,
    AsWritten,
}

/// Equal for launches whose work differs by less than a factor of 1.4.
pub(super) fn size_of_work(work: f32) -> i32 {
    (2.0 * work.max(1.0).log2()) as i32
}

pub(super) fn size_of_job(job: &Job) -> i32 {
    size_of_work(job.work)
}

/// A fixed part, and one that grows with the work.
pub(super) fn prior(job: &Job, way: Way) -> (f32, f32) {
    match way {
        Way::OneThread | Way::AsWritten => (0.0, job.work / CORE_RATE),
        Way::AllThreads => {
            (WAKE_THREADS, job.work / CORE_RATE / (cores() as f32).min(job.iterations()))
        }
        Way::Gpu => match Launches::recall(job).filter(|all| !all.is_empty()) {
            Some(all) => (all.fixed, all.growing * job.work / all.work),
            None => of_one_shader(job),
        },
    }
}

fn of_one_shader(job: &Job) -> (f32, f32) {
    let is_discrete = device::if_open().is_none_or(|gpu| gpu.info().kind == DeviceKind::Discrete);
    let lanes = if is_discrete { DISCRETE_LANES } else { INTEGRATED_LANES };
    let is_awaited = job.variant.can_fault || job.kernel.reductions > 0;
    (
        if is_awaited { AWAITED_LAUNCH } else { BATCHED_LAUNCH },
        job.work / (GPU_LANE_RATE * lanes.min(job.gpu_threads())),
    )
}

/// What a program of about one size does on the GPU. Its stages may have far more threads than it has iterations.
pub(crate) struct Launches {
    /// Of the program.
    work: f32,
    fixed: f32,
    growing: f32,
    /// False if its own steps would leave the GPU.
    pub pays: bool,
    /// One for each shader that it needs, the program itself first.
    pub(super) jobs: Vec<Job>,
    /// Set once all of those are compiled.
    pub(super) is_ready: AtomicBool,
}

type Remembered = Mutex<Vec<Arc<Launches>>>;

impl Launches {
    pub fn of(program: &Job) -> Self {
        let (work, jobs) = (program.work.max(1.0), vec![program.clone()]);
        Self { work, fixed: 0.0, growing: 0.0, pays: true, jobs, is_ready: false.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.fixed == 0.0
    }

    pub fn add(&mut self, stage: Job, is_on_host: bool, times: f32) {
        let (fixed, growing) = match is_on_host {
            true => (AWAITED_LAUNCH, prior(&stage, Way::OneThread).1),
            false => of_one_shader(&stage),
        };
        (self.fixed, self.growing) = (self.fixed + times * fixed, self.growing + times * growing);
        let is_alike = |it: &Job| {
            std::ptr::eq(it.state, stage.state) && it.sharing.is_some() == stage.sharing.is_some()
        };
        if !is_on_host && !self.jobs.iter().any(is_alike) {
            self.jobs.push(stage);
        }
    }

    pub fn recall(job: &Job) -> Option<Arc<Self>> {
        job.kernel.program?;
        let all = lock(job.state.launches.get::<Remembered>());
        all.iter().find(|it| size_of_work(it.work) == size_of_job(job)).cloned()
    }

    pub fn remember(self, job: &Job) {
        lock(job.state.launches.get::<Remembered>()).push(Arc::new(self));
    }
}
