//! What is known of each shader on the device: its pipeline, its spot check and its speed.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::cache::{Entry, Kind};
use super::interface::{Gpu, Pipeline, Properties};
use super::switch::{self, Fault};
use crate::kernel::descriptor::{Metering, Shader, Variant};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::kernel::state::VariantState;
use crate::support::lock;

#[derive(Default)]
pub(crate) struct ShaderState {
    pipeline: OnceLock<Result<Pipeline, Reason>>,
    /// Held while it is compiled, so that other threads wait for the outcome.
    compiling: Mutex<()>,
    /// Whether it agreed with rayon's code on a sample.
    agrees: OnceLock<bool>,
    /// Set once the cache has been asked for that.
    recalled: OnceLock<()>,
    /// The samples that have been tried. Held during a check, so that other threads wait for its outcome.
    pub samples: Mutex<usize>,
    /// The bits of the most seconds for an operation that a piece took, or zero.
    pub slowest_rate: AtomicU32,
    pub runs: AtomicU64,
    /// The `refinements` that its launches have needed.
    pub refinements: AtomicU32,
}

fn states<'a>(variant: &Variant, state: &'a VariantState) -> &'a [ShaderState] {
    let new = || (0..=variant.alternatives.len()).map(|_| ShaderState::default()).collect();
    state.shaders.get_or_init::<Vec<_>>(new)
}

/// How often the variant's shader with this number has run.
pub(crate) fn runs(variant: &Variant, state: &VariantState, number: usize) -> u64 {
    states(variant, state)[number].runs.load(Relaxed)
}

impl ShaderState {
    pub fn of(job: &Job, number: usize) -> &'static Self {
        &states(job.variant, job.state)[number]
    }

    /// Whether the shader can run, once that is known.
    pub fn readiness(&self) -> Option<Result<(), Reason>> {
        let compiled =
            self.pipeline.get().map(|known| known.as_ref().map(drop).map_err(Reason::clone));
        self.permit().err().map(Err).or(compiled)
    }

    /// Refuses a shader that has failed its spot check.
    pub fn permit(&self) -> Result<(), Reason> {
        if self.agrees.get() == Some(&false) { Err(Reason::Miscompiled) } else { Ok(()) }
    }

    pub fn is_spot_checked(&self) -> bool {
        self.agrees.get().is_some()
    }

    /// Compiles once. A failure is remembered too.
    fn pipeline(
        &self,
        compile: impl FnOnce() -> Result<Pipeline, Reason>,
    ) -> Result<&Pipeline, Reason> {
        let _compiling = self.pipeline.get().is_none().then(|| lock(&self.compiling));
        let known = match self.pipeline.get() {
            Some(known) => known,
            None => match compile() {
                Err(Reason::OutOfMemory) => return Err(Reason::OutOfMemory),
                compiled => self.pipeline.get_or_init(|| compiled),
            },
        };
        known.as_ref().map_err(Reason::clone)
    }
}

/// A job's shader, ready to run.
#[derive(Clone, Copy)]
pub(crate) struct ReadyShader {
    /// Among the shaders of its variant.
    pub number: usize,
    pub shader: &'static Shader,
    pub state: &'static ShaderState,
    pub pipeline: &'static Pipeline,
    /// Whether its threads give up once they exceed a budget.
    pub is_metered: bool,
    /// How often the pieces have been cut smaller, to raise that budget.
    pub refinements: u32,
    /// Whether it runs for a spot check, of which the profile knows nothing.
    pub is_sample: bool,
    /// Whether it is timed against other shaders.
    pub is_trial: bool,
}

impl ReadyShader {
    /// Not to be called with the queue locked.
    pub fn new(gpu: Gpu, job: &Job, number: usize) -> Result<Self, Reason> {
        let (shader, state) = (job.shader(number)?, ShaderState::of(job, number));
        let Properties { limits, keeps_float_bits, .. } = gpu.properties();
        if shader.guards_bits && !keeps_float_bits {
            return Err(Reason::ExactUnpromised);
        }
        let is_metered = match shader.metering {
            Metering::Never => false,
            Metering::UnderWatchdog => limits.has_watchdog,
            Metering::Always => true,
        };
        // It may have failed its spot check in an earlier process.
        state.recalled.get_or_init(|| {
            let entry = verdict_entry(gpu, shader, is_metered);
            if let Some(&[known]) = entry.and_then(|entry| entry.read()).as_deref() {
                _ = state.agrees.set(known == 1);
            }
        });
        state.permit()?;
        let pipeline = state.pipeline(|| gpu.compile(job, shader, is_metered))?;
        // The stages of a program answer for themselves.
        let is_foreseen = !is_metered && job.kernel.program.is_none();
        if is_foreseen && !limits.allows_thread(job.work / job.threads(shader)) {
            return Err(Reason::LongIteration);
        }
        let refinements = state.refinements.load(Relaxed);
        Ok(Self {
            number,
            shader,
            state,
            pipeline,
            is_metered,
            refinements,
            is_sample: false,
            is_trial: false,
        })
    }

    /// Whether a run may have to be undone so that rayon can take over.
    pub fn may_be_refused(self) -> bool {
        let Pipeline { has_canary, watches_flushes, .. } = *self.pipeline;
        has_canary || watches_flushes || self.is_metered || self.shader.guards_bits
    }

    pub fn is_awaited(self, job: &Job) -> bool {
        job.variant.can_fault || job.kernel.reductions > 0 || self.may_be_refused()
    }

    /// Keeps the outcome of its spot check, for this process and later ones.
    pub fn note_spot_check(self, gpu: Gpu, agrees: bool) {
        _ = self.state.agrees.set(agrees);
        let entry = verdict_entry(gpu, self.shader, self.is_metered);
        entry.iter().for_each(|entry| entry.write(&[agrees.into()]));
    }
}

fn verdict_entry(gpu: Gpu, shader: &Shader, is_metered: bool) -> Option<Entry> {
    let is_spoilt = switch::get().injects(Fault::Miscompile);
    let form = (is_metered, gpu.properties().keeps_float_bits, is_spoilt);
    gpu.cache_entry(Kind::Verdict, (shader.wgsl, form))
}
