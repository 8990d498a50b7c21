//! How long a kernel takes each way: a prior, times what runs of about that size have shown.

use std::sync::Mutex;

use super::floor::{self, SHORT_CALL};
use super::history::History;
use super::priors::{BATCHED_LAUNCH, WAKE_THREADS, Way, prior, size_of_job, size_of_work};
use super::savings::Savings;
use super::trials::Trial;
use crate::kernel::descriptor::Kernel;
use crate::kernel::job::Job;
use crate::support::{cores, lock};

/// The seconds that a launch takes on the host beyond its tasks, and that rayon takes to start a thread.
const LAUNCH: f32 = 1.5e-6;
const NEW_THREAD: f32 = 200e-6;

/// Of a core with vectors and blocking, over `CORE_RATE`.
const MOST_SPEED_UP: f32 = 16.0;
/// A way that has not been timed yet is taken to be this much faster, so that it gets a try.
const HOPE: f32 = 0.6;
/// The operations from which a run says something about larger ones.
const LONG_ENOUGH: u32 = 1 << 14;
const GPU_TIMING_PERIOD: u32 = 512;

/// Launches whose work differs by less than a factor of 1.4.
#[derive(Clone, Copy, Default)]
struct Class {
    size: i32,
    ways: [Trial; 4],
    gpu_runs: u32,
    /// Of the regions that began with such a launch.
    history: History,
}

#[derive(Default)]
pub(super) struct Estimates {
    classes: Mutex<Vec<Class>>,
    /// Towards compiling the shader.
    pub(super) savings: Savings,
}

/// What is expected of one launch.
pub(super) struct Outlook {
    seconds: [f32; 4],
    own: Class,
    is_measured: bool,
}

/// A run that has been chosen, and is still to be timed.
pub(crate) struct Lap {
    kernel: &'static Kernel,
    estimates: &'static Estimates,
    way: Way,
    work: f32,
    prior: f32,
    /// The seconds of the best kernel on the host, if those are known.
    rival: Option<f32>,
}

/// The most of the estimated work that a kernel can do if the host takes this share of its prior. Vectors make
/// up for some, and the rest must be loops that end early.
pub(super) fn real_work(on_host: f32) -> f32 {
    (MOST_SPEED_UP * on_host).min(1.0)
}

impl Estimates {
    pub fn of(job: &Job) -> &'static Self {
        job.state.estimates.get()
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
                .filter(|class| class.ways[way as usize].is_known())
                .min_by_key(|class| class.size.abs_diff(size))
        };
        // What one thread has shown says how good the count of operations is.
        let on_host =
            [Way::OneThread, Way::AllThreads, Way::AsWritten].into_iter().find_map(|way| {
                // The time of a short run is all overhead.
                let is_long = |class: &&Class| {
                    class.size >= size.min(2 * LONG_ENOUGH.ilog2() as i32)
                        || job.kernel.is_work_guessed
                };
                Some(nearest(way).filter(is_long)?.ways[way as usize].figure)
            });
        let seconds = [Way::OneThread, Way::AllThreads, Way::Gpu, Way::AsWritten].map(|way| {
            let (fixed, growing) = prior(job, way);
            match nearest(way).filter(|class| class.size.abs_diff(size) <= 2) {
                Some(class) => (fixed + growing) * class.ways[way as usize].figure,
                None if way == Way::Gpu && !job.kernel.is_work_guessed => {
                    fixed + growing * on_host.map_or(1.0, real_work)
                }
                None => fixed + growing * on_host.unwrap_or(1.0),
            }
        });
        Outlook {
            seconds,
            is_measured: on_host.is_some(),
            own: classes.iter().find(|class| class.size == size).copied().unwrap_or_default(),
        }
    }

    pub(super) fn with_history<R>(&self, size: i32, work: impl FnOnce(&mut History) -> R) -> R {
        self.with_class(size, |class| work(&mut class.history))
    }
}

impl Lap {
    /// `measured` is absent for a run on the GPU that was not waited for.
    pub fn note(&self, predicted: f32, measured: Option<f32>) {
        let Self { kernel, way, work, prior, .. } = *self;
        self.estimates.with_class(size_of_work(work), |class| {
            let others =
                class.ways.iter_mut().enumerate().filter(|(other, _)| *other != way as usize);
            others.for_each(|(_, other)| other.rested += measured.unwrap_or(predicted));
            class.gpu_runs += u32::from(way == Way::Gpu);
            let Some(seconds) = measured else { return };
            let (own, least) = (
                &mut class.ways[way as usize],
                if way == Way::Gpu { BATCHED_LAUNCH } else { 1e-9 },
            );
            own.note(seconds.max(least) / prior, seconds);
            // A fused kernel gives way to its parts, not to one loop that could be timed.
            let sets_floor = way == if kernel.is_fused { Way::OneThread } else { Way::AsWritten };
            if sets_floor && own.has_runs() {
                let usual = own.figure * prior;
                let is_best =
                    way == Way::AsWritten && self.rival.is_some_and(|rival| usual < rival + LAUNCH);
                floor::learn(kernel, work, usual, is_best);
            }
        });
    }
}

impl Outlook {
    pub fn lap(&self, job: &Job, way: Way) -> Lap {
        let ((fixed, growing), best) = (prior(job, way), self.best_on_host());
        let rival = self.is_settled(best).then(|| self.seconds(best));
        let (estimates, prior) = (Estimates::of(job), (fixed + growing).max(1e-9));
        Lap { kernel: job.kernel, estimates, way, work: job.work, prior, rival }
    }

    /// Whether a short loop should run as written. Its kernel may be vectorised, but has a launch to pay for.
    pub fn favours_written(&self) -> bool {
        let (written, best) = (self.own.ways[Way::AsWritten as usize], self.best_on_host());
        let is_short = |way| self.seconds(way) < SHORT_CALL;
        if !written.is_settled() {
            return written.is_under_way() || !written.is_known() && is_short(Way::OneThread);
        }
        is_short(Way::AsWritten)
            && self.is_settled(best)
            && self.hopeful(Way::AsWritten) < self.hopeful(best) + LAUNCH
    }

    pub fn seconds(&self, way: Way) -> f32 {
        self.seconds[way as usize]
    }

    /// Whether the host's times rest on a run of this kernel.
    pub fn is_measured(&self) -> bool {
        self.is_measured
    }

    pub fn is_settled(&self, way: Way) -> bool {
        self.own.ways[way as usize].is_settled()
    }

    fn hopeful(&self, way: Way) -> f32 {
        self.seconds(way)
            * if self.own.ways[way as usize].is_due(self.seconds(way)) { HOPE } else { 1.0 }
    }

    pub fn best_on_host(&self) -> Way {
        let ([one, all, ..], alone) = (self.own.ways, self.seconds(Way::OneThread));
        // Threads are started only for a loop that has been seen to take long, or surely will.
        let is_short = alone < if one.has_runs() { WAKE_THREADS } else { 4.0 * WAKE_THREADS };
        let is_shared = all.is_under_way()
            || !all.is_known()
            || self.hopeful(Way::AllThreads) < self.hopeful(Way::OneThread);
        if is_shared && !is_short { Way::AllThreads } else { Way::OneThread }
    }

    /// Whether the GPU has been timed, and the host's best way is due to be.
    pub fn is_host_due(&self) -> bool {
        let way = self.best_on_host();
        self.own.ways[Way::Gpu as usize].has_runs()
            && self.own.ways[way as usize].is_due(self.seconds(way))
    }

    /// A program's first run has the spot checks of its stages in it.
    pub fn can_time(&self, job: &Job) -> bool {
        job.kernel.program.is_none() || self.own.gpu_runs > 0
    }

    /// The best way, but for a process's first few short loops, which would not repay starting the threads.
    pub fn take_on_host(&self) -> Way {
        static FOR_THREADS: Savings = Savings::new();
        let mut gain = (self.seconds(Way::OneThread) - self.seconds(Way::AllThreads)).max(0.0);
        match self.best_on_host() {
            Way::AllThreads if !FOR_THREADS.save(&mut gain, NEW_THREAD * cores() as f32) => {
                Way::OneThread
            }
            way => way,
        }
    }

    pub fn wants_timing(&self) -> bool {
        !self.own.ways[Way::Gpu as usize].has_runs()
            || self.own.gpu_runs.is_multiple_of(GPU_TIMING_PERIOD)
    }
}
