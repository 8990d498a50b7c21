//! How long a kernel takes each way: a prior, times what runs of about that size have shown.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use super::Savings;
use crate::descriptor::Kernel;
use crate::gpu::{self, DeviceKind};
use crate::job::Job;
use crate::lock;

// Operations a second, for a middling desktop.
const CORE_RATE: f32 = 4e9;
const GPU_LANE_RATE: f32 = 3e8;
const DISCRETE_LANES: f32 = 16384.0;
const INTEGRATED_LANES: f32 = 1024.0;

// Seconds.
const WAKE_THREADS: f32 = 15e-6;
const BATCHED_LAUNCH: f32 = 4e-6;
const AWAITED_LAUNCH: f32 = 50e-6;
/// A loop that takes less gains nothing anywhere.
const SHORT_LOOP: f32 = 6e-6;

/// The first runs pay for page faults and cold caches, so the least of this many counts.
const FIRST_SAMPLES: u32 = 3;
/// A way that has not been timed yet is taken to be this much faster, so that it gets a try.
const HOPE: f32 = 0.6;
/// The share of time spent on trying a slower way again, in case the data has changed.
const RETRY_SHARE: f32 = 0.01;
const GPU_TIMING_PERIOD: u32 = 512;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Way {
    OneThread,
    AllThreads,
    Gpu,
}

/// The work below which a kernel's loop runs as written, with no more thought.
pub(crate) struct Floor(AtomicU32);

impl Floor {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    #[inline]
    pub fn of(kernel: &Kernel) -> f32 {
        match kernel.state.floor.0.load(Relaxed) {
            0 if kernel.is_work_guessed => 2000.0,
            0 => 12_000.0,
            bits => f32::from_bits(bits),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Measured {
    /// Of the time to its prior.
    ratio: f32,
    samples: u32,
    /// The seconds spent other ways since.
    rested: f32,
}

/// Launches whose work differs by less than a factor of 1.4.
#[derive(Clone, Copy, Default)]
struct Class {
    size: i32,
    ways: [Measured; 3],
    gpu_runs: u32,
    /// Whether the last region that began with such a launch would have gained from the GPU.
    favours_gpu: bool,
}

pub(crate) struct Estimates {
    classes: Mutex<Vec<Class>>,
    /// Towards compiling the shader.
    pub(super) savings: Savings,
}

/// What is expected of one launch.
pub(super) struct Outlook {
    seconds: [f32; 3],
    own: Class,
}

pub(super) fn size_of_job(job: &Job) -> i32 {
    (2.0 * job.work.max(1.0).log2()) as i32
}

/// A fixed part, and one that grows with the work.
fn prior(job: &Job, way: Way) -> (f32, f32) {
    // Asking rayon would start its pool.
    static CORES: LazyLock<f32> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1.0, |n| n.get() as f32));
    match way {
        Way::OneThread => (0.0, job.work / CORE_RATE),
        Way::AllThreads => (WAKE_THREADS, job.work / CORE_RATE / CORES.min(job.iterations())),
        Way::Gpu => {
            let is_discrete =
                gpu::if_open().is_none_or(|gpu| gpu.info.kind == DeviceKind::Discrete);
            let lanes = if is_discrete { DISCRETE_LANES } else { INTEGRATED_LANES };
            let is_awaited = job.variant.can_fault || job.kernel.reductions > 0;
            (
                if is_awaited { AWAITED_LAUNCH } else { BATCHED_LAUNCH },
                job.work / (GPU_LANE_RATE * lanes.min(job.iterations())),
            )
        }
    }
}

impl Estimates {
    pub const fn new() -> Self {
        Self { classes: Mutex::new(Vec::new()), savings: Savings::new() }
    }

    fn with_class<R>(&self, size: i32, work: impl FnOnce(&mut Class) -> R) -> R {
        let mut classes = lock(&self.classes);
        let position =
            classes.binary_search_by_key(&size, |class| class.size).unwrap_or_else(|position| {
                classes.insert(position, Class { size, ..Class::default() });
                position
            });
        work(&mut classes[position])
    }

    pub(super) fn outlook(&self, job: &Job) -> Outlook {
        let (size, classes) = (size_of_job(job), lock(&self.classes));
        let nearest = |way: Way| {
            classes
                .iter()
                .filter(|class| class.ways[way as usize].samples > 0)
                .min_by_key(|class| class.size.abs_diff(size))
        };
        // What one thread has shown says how good the count of operations is.
        let on_host = [Way::OneThread, Way::AllThreads]
            .into_iter()
            .find_map(|way| Some(nearest(way)?.ways[way as usize].ratio));
        let seconds = [Way::OneThread, Way::AllThreads, Way::Gpu].map(|way| {
            let (fixed, growing) = prior(job, way);
            match nearest(way).filter(|class| class.size.abs_diff(size) <= 2) {
                Some(class) => (fixed + growing) * class.ways[way as usize].ratio,
                None => {
                    fixed
                        + growing
                            * on_host
                                .filter(|_| way != Way::Gpu || job.kernel.is_work_guessed)
                                .unwrap_or(1.0)
                }
            }
        });
        Outlook {
            seconds,
            own: classes.iter().find(|class| class.size == size).copied().unwrap_or_default(),
        }
    }

    /// `measured` is absent for a run on the GPU that was not waited for.
    pub fn note(&self, job: &Job, way: Way, predicted: f32, measured: Option<f32>) {
        let (fixed, growing) = prior(job, way);
        self.with_class(size_of_job(job), |class| {
            class.ways.iter_mut().for_each(|other| other.rested += measured.unwrap_or(predicted));
            class.gpu_runs += u32::from(way == Way::Gpu);
            let own = &mut class.ways[way as usize];
            own.rested = 0.0;
            let Some(seconds) = measured else { return };
            let ratio = seconds.max(if way == Way::Gpu { BATCHED_LAUNCH } else { 0.0 })
                / (fixed + growing).max(1e-9);
            own.ratio = match own.samples {
                0 => ratio,
                1..FIRST_SAMPLES => own.ratio.min(ratio),
                // One slow run is more likely an interruption than a change.
                _ if ratio > own.ratio => {
                    own.ratio + 0.15 * (ratio.min(3.0 * own.ratio) - own.ratio)
                }
                _ => 0.5 * (own.ratio + ratio),
            };
            own.samples = own.samples.saturating_add(1);
            if way == Way::OneThread && own.samples >= FIRST_SAMPLES {
                // Where the work depends on data, a later call may have much more.
                let margin = if job.kernel.is_work_guessed { 0.5 } else { 1.0 };
                job.kernel.state.floor.0.store(
                    (margin * SHORT_LOOP * CORE_RATE / own.ratio.max(0.01)).to_bits(),
                    Relaxed,
                );
            }
        });
    }

    pub(super) fn favours_gpu(&self, size: i32) -> bool {
        self.with_class(size, |class| class.favours_gpu)
    }

    pub(super) fn set_favours_gpu(&self, size: i32, truth: bool) {
        self.with_class(size, |class| class.favours_gpu = truth);
    }
}

impl Outlook {
    pub fn seconds(&self, way: Way) -> f32 {
        self.seconds[way as usize]
    }

    pub fn is_settled(&self, way: Way) -> bool {
        self.own.ways[way as usize].samples >= FIRST_SAMPLES
    }

    pub fn hopeful(&self, way: Way) -> f32 {
        let is_due = self.own.ways[way as usize].rested * RETRY_SHARE > self.seconds(way);
        self.seconds(way)
            * if self.is_settled(way) && !(is_due && way != Way::Gpu) { 1.0 } else { HOPE }
    }

    pub fn best_on_host(&self) -> Way {
        // Threads are started only for a loop that has been seen to take long, or surely will.
        let is_short = self.seconds(Way::OneThread)
            < if self.is_settled(Way::OneThread) { WAKE_THREADS / 2.0 } else { 4.0 * WAKE_THREADS };
        if is_short || self.hopeful(Way::OneThread) <= self.hopeful(Way::AllThreads) {
            Way::OneThread
        } else {
            Way::AllThreads
        }
    }

    pub fn wants_timing(&self) -> bool {
        !self.is_settled(Way::Gpu) || self.own.gpu_runs.is_multiple_of(GPU_TIMING_PERIOD)
    }
}
