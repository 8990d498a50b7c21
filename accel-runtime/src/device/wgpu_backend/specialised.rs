//! Compiles a busy shader again with its sizes as constants.
//!
//! The driver can then divide by multiplying, unroll loops and drop the tests of a round's end. Only integers
//! are fixed, so the bits stay the same. It may also unroll too much, so the copy is timed before it is kept.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::bindings::{self, Phase};
use super::gpu::WgpuDevice;
use super::hashing::{QuickMap, hash};
use super::pipeline::Compiled;
use super::spirv;
use crate::device::interface::Dispatch;
use crate::device::switch;
use crate::support::{background, lock};

/// The seconds that dispatches of one shape run first.
const PATIENCE: f32 = 0.03;
/// A fast GPU's operations a second.
const RATE: f32 = 4e12;
/// In operations. A shorter dispatch cannot be timed from the host.
const LEAST_WORK: f32 = 4e7;
/// The general shader and the copy take turns.
const TRIALS: usize = 8;
/// For one shader.
const MOST_SHAPES: usize = 64;
const MOST_COPIES: usize = 8;

/// For each phase, the parameters that may be fixed and have been the same in all dispatches.
type Steady = Vec<Vec<Option<u32>>>;

/// A pipeline, and the copies that have been made of it.
pub(super) struct Family {
    pub general: Compiled,
    /// Absent unless it may have copies.
    module: Option<Vec<u32>>,
    workgroup_size: u32,
    shapes: Mutex<Shapes>,
}

#[derive(Default)]
struct Shapes {
    all: QuickMap<u64, Shape>,
    copies: usize,
}

/// The dispatches with the same extents and grids.
#[derive(Default)]
struct Shape {
    steady: Steady,
    seconds: f32,
    /// Set once a copy has been asked for. It has a pipeline for each phase.
    copy: Option<Arc<OnceLock<Option<&'static [Compiled]>>>>,
    times: Vec<Duration>,
}

/// What a dispatch is to run.
#[derive(Default)]
pub(super) struct Choice {
    /// One for each phase, or none for the general pipeline.
    pub pipelines: &'static [Compiled],
    /// Set if the dispatch is to be timed.
    pub trial: Option<Trial>,
}

pub(super) struct Trial {
    shape: u64,
}

impl Family {
    pub fn new(
        gpu: &WgpuDevice,
        general: Compiled,
        module: Option<Vec<u32>>,
        threads: u32,
    ) -> Self {
        // Other drivers have not been tried.
        let may_copy = general.has_immediates && switch::get().specialises(gpu.is_trusted());
        let module = module.filter(|_| may_copy);
        Self { general, module, workgroup_size: threads, shapes: Mutex::default() }
    }

    pub fn choose(
        &'static self,
        gpu: &'static WgpuDevice,
        dispatch: &Dispatch<'_>,
        phases: &[Phase],
    ) -> Option<Choice> {
        let (job, is_eager) = (dispatch.job, switch::get().specialises_at_once);
        // The autotuner compares shaders of which only one could have a copy.
        let is_wanted =
            (job.work >= LEAST_WORK || is_eager) && !dispatch.is_sample && !dispatch.is_trial;
        let module = self.module.as_deref().filter(|_| is_wanted)?;

        let Shapes { all, copies } = &mut *lock(&self.shapes);
        if all.len() == MOST_SHAPES {
            all.retain(|_, shape| shape.copy.is_some());
        }
        let key = hash((phases.len(), phases[0].grid, dispatch.piece.extents()));
        let shape = all.entry(key).or_default();
        shape.note(dispatch, phases);
        if shape.copy.is_none() && *copies < MOST_COPIES && (is_eager || shape.seconds > PATIENCE) {
            let slot = Arc::new(OnceLock::new());
            let (own, steady) = (Arc::clone(&slot), shape.steady.clone());
            let compile = move || _ = own.set(self.copy(gpu, module, &steady));
            // The thread may be busy with something else, and asking it costs a lock.
            shape.seconds = 0.9 * PATIENCE;
            if is_eager {
                compile()
            } else {
                background::start(compile).then_some(())?
            }
            (shape.copy, *copies) = (Some(slot), *copies + 1);
        }

        let pipelines = (*shape.copy.as_ref()?.get()?)?;
        let trial = (!is_eager && shape.times.len() < TRIALS).then_some(Trial { shape: key });
        let is_taken =
            if trial.is_some() { shape.times.len() % 2 == 1 } else { is_eager || shape.has_won() };
        job.kernel.state.specialised_runs.fetch_add(is_taken.into(), Relaxed);
        Some(Choice { pipelines: if is_taken { pipelines } else { &[] }, trial })
    }

    pub fn note_trial(&self, Trial { shape }: Trial, time: Duration) {
        lock(&self.shapes).all.entry(shape).and_modify(|shape| shape.times.push(time));
    }

    /// Its pipelines have the same layout, and so take the same bind groups.
    fn copy(
        &self,
        gpu: &WgpuDevice,
        module: &[u32],
        steady: &Steady,
    ) -> Option<&'static [Compiled]> {
        let phase = |values: &Vec<_>| {
            if values.is_empty() {
                return Some(self.general.clone());
            }
            let module = spirv::with_fixed_parameters(module, values);
            let raw = gpu.builder().relink(&self.general, &module, self.workgroup_size)?;
            Some(Compiled { raw, ..self.general.clone() })
        };
        Some(steady.iter().map(phase).collect::<Option<Vec<_>>>()?.leak())
    }
}

impl Shape {
    /// A parameter that differs is never fixed again, and any copy that has it is given up.
    fn note(&mut self, dispatch: &Dispatch<'_>, phases: &[Phase]) {
        if self.steady.len() != phases.len() {
            // A last workgroup that only combines the others' results would gain nothing.
            let sizes = |(at, phase): (usize, &Phase)| match at > 0 && phase.grid == [1, 1] {
                true => Vec::new(),
                false => bindings::sizes(dispatch, &phase.params),
            };
            *self =
                Self { steady: phases.iter().enumerate().map(sizes).collect(), ..Self::default() };
        }
        for (steady, phase) in self.steady.iter_mut().zip(phases) {
            for (known, &word) in steady.iter_mut().zip(&phase.params) {
                if known.take_if(|known| *known != word).is_some() {
                    (self.seconds, self.copy, self.times) = Default::default();
                }
            }
        }
        self.seconds += dispatch.job.work / RATE;
    }

    fn has_won(&self) -> bool {
        let [general, copy] = [0, 1].map(|first| self.times.iter().skip(first).step_by(2).min());
        copy < general
    }
}
