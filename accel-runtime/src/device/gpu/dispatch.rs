//! Runs a job on buffers that are ready, in pieces that no watchdog will end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::interface::{INDEX_LIMIT, Phase, StatusHead};
use super::pipeline::Pipeline;
use super::{Engine, Gpu, Lease, variants};
use crate::kernel::descriptor::{Metering, Shader};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::kernel::split::Split;
use crate::tools::profile;

/// Consumer GPUs are this much slower in `f64`.
const F64_FACTOR: f32 = 8.0;
/// For loops whose length depends on data, until they have been timed.
const GUESS_FACTOR: f32 = 256.0;
const PIECE_SECONDS: f32 = 0.1;
/// Fewer iterations would leave a GPU partly idle, and take no less time.
const SMALLEST_PIECE: f32 = 32768.0;
/// How many times as many pieces a launch gets after one that exceeded its budget.
const REFINEMENT: f32 = 16.0;

/// An array's buffer, and what is added to its indices.
#[derive(Clone)]
pub(super) struct Binding {
    pub buffer: Arc<Lease>,
    pub offset: u32,
}

/// A job's shader, ready to run.
#[derive(Clone, Copy)]
pub(super) struct Program {
    /// Among the shaders of its variant.
    pub number: usize,
    pub shader: &'static Shader,
    pub pipeline: &'static Pipeline,
    /// Whether the shader may say that the adapter got it wrong.
    pub has_canary: bool,
    /// Whether its threads give up once they exceed a budget.
    pub is_metered: bool,
    /// How often the pieces have been cut smaller, to raise that budget.
    pub refinements: u32,
    /// Whether it runs for a spot check, of which the profile knows nothing.
    pub is_sample: bool,
}

impl Program {
    /// Whether a run may have to be undone so that rayon can take over.
    pub fn may_be_refused(self) -> bool {
        self.has_canary
            || self.is_metered
            || self.shader.guards_bits
            || self.pipeline.watches_flushes
    }

    pub fn is_awaited(self, job: &Job) -> bool {
        job.variant.can_fault || job.kernel.reductions > 0 || self.may_be_refused()
    }
}

impl Gpu {
    pub(super) fn program(&self, job: &Job) -> Result<Program, Reason> {
        variants::shader(job, 0)?;
        let mut numbers = job.state.shaders.preferred(job).take_while(|&number| number != 0);
        let better = numbers.find_map(|number| self.numbered_program(job, number).ok());
        better.map_or_else(|| self.numbered_program(job, 0), Ok)
    }

    pub(super) fn numbered_program(&self, job: &Job, number: usize) -> Result<Program, Reason> {
        let shader = variants::shader(job, number)?;
        if shader.guards_bits && self.float_controls.is_none() {
            return Err(Reason::ExactUnpromised);
        }
        let (slot, is_metered) = (job.state.shaders.slot(job, number), self.is_metered(shader));
        self.recall(shader, &slot.verdict)?;
        let pipeline = self.pipeline(job, shader, slot)?;
        // The stages of a program answer for themselves.
        let is_foreseen = !is_metered && job.kernel.program.is_none();
        if is_foreseen && !self.limits.allows_thread(job.work / variants::threads(job, shader)) {
            return Err(Reason::LongIteration);
        }
        Ok(Program {
            number,
            shader,
            pipeline,
            has_canary: self.cuts_loops_short && shader.has_loops,
            is_metered,
            refinements: slot.refinements.load(Relaxed),
            is_sample: false,
        })
    }

    pub(super) fn is_metered(&self, shader: &Shader) -> bool {
        match shader.metering {
            Metering::Never => false,
            Metering::UnderWatchdog => self.limits.has_watchdog,
            Metering::Always => true,
        }
    }

    /// The same in smaller pieces, if its threads would then have a larger budget.
    pub(super) fn refined(&self, job: &Job, program: Program) -> Option<Program> {
        let pieces = self.pieces(job, program) as f32;
        let threads = variants::threads(job, program.shader) / pieces;
        (self.limits.can_raise_budget(threads) && pieces < job.iterations()).then_some(())?;
        let refinements = program.refinements + 1;
        if job.kernel.reductions == 0 {
            job.state.shaders.slot(job, program.number).refinements.store(refinements, Relaxed);
        }
        Some(Program { refinements, ..program })
    }

    /// A reduction's pieces follow from its own arguments alone, since they decide the order of a sum.
    fn pieces(&self, job: &Job, program: Program) -> u64 {
        let slot = job.state.shaders.slot(job, program.number);
        let work = job.work * if program.shader.needs_f64 { F64_FACTOR } else { 1.0 };
        let assumed = work / self.limits.piece;
        let by_time = match f32::from_bits(slot.slowest_rate.load(Relaxed)) {
            rate if rate > 0.0 && job.kernel.reductions == 0 => job.work * rate / PIECE_SECONDS,
            _ if !job.kernel.is_work_guessed => assumed,
            _ => assumed * GUESS_FACTOR,
        };
        let iterations = job.iterations();
        let pieces = by_time
            .min(iterations / SMALLEST_PIECE)
            .max(iterations / (INDEX_LIMIT as f32 * 0.6))
            .max(if program.is_metered { 0.0 } else { self.limits.fewest_pieces(work) });
        (pieces.ceil().max(1.0) * REFINEMENT.powi(program.refinements as i32)) as u64
    }

    /// Gives the totals, or `None` after a fault. `meanwhile` is called once, while the device works.
    pub(super) fn dispatch(
        &self,
        engine: &mut Engine,
        job: &Job,
        program: Program,
        bindings: &[Binding],
        meanwhile: impl FnOnce(&mut Engine) -> Result<(), Reason>,
    ) -> Result<Option<Vec<u64>>, Reason> {
        let slot = job.state.shaders.slot(job, program.number);
        slot.runs.fetch_add((!program.is_sample).into(), Relaxed);
        let split =
            Split::new(job.launch.starts(), job.launch.extents(), self.pieces(job, program));
        let (pieces, offsets): (_, Vec<_>) =
            (split.tasks(), bindings.iter().map(|binding| binding.offset).collect());
        let bind_group = self.bind_group(
            program.pipeline,
            &engine.queue.params_buffer,
            bindings.iter().map(|binding| &*binding.buffer),
        );
        let budget = self.limits.budget(variants::threads(job, program.shader) / pieces as f32);
        let is_timed = pieces > 1 && job.kernel.reductions == 0 && !program.is_sample;
        let (mut totals, mut slowest, mut meanwhile) = (None::<Vec<u64>>, 0f32, Some(meanwhile));
        for index in 0..pieces {
            let phase = Phase::first(
                job,
                &split.task(index),
                &offsets,
                program.shader,
                self.cuts_loops_short,
                budget,
            )?;
            let start = is_timed.then(Instant::now);
            engine.queue.dispatch(&self.device, program, bind_group.clone(), &phase)?;
            if job.kernel.reductions > 0 {
                engine.queue.dispatch(
                    &self.device,
                    program,
                    bind_group.clone(),
                    &phase.into_second(),
                )?;
            }
            let is_awaited = program.is_awaited(job) || is_timed;
            if !is_awaited {
                engine.queue.submit_if_due(&self.device, job.work)?;
            }
            // Whatever that gives, a flag must not stay up for the next launch.
            let other_work =
                meanwhile.take_if(|_| index + 1 == pieces).map_or(Ok(()), |work| work(engine));
            let head = if is_awaited { self.await_status(engine)? } else { StatusHead::CLEAR };
            other_work?;
            if head.is_over_budget() {
                return Err(Reason::LongIteration);
            }
            if let Some(reason) = head.inexactness() {
                return Err(reason);
            }
            if head.is_fault() {
                // Only a run on rayon can tell the adapter's fault from the program's.
                return if program.has_canary { Err(Reason::LoopCutShort) } else { Ok(None) };
            }
            slowest = slowest.max(start.map_or(0.0, |start| start.elapsed().as_secs_f32()));
            if !program.is_sample {
                profile::count_to_host(job.function, size_of::<u64>() * job.kernel.reductions);
            }
            job.combine(&mut totals, head.totals(job.kernel.reductions));
        }
        if is_timed {
            slot.slowest_rate.store((slowest * pieces as f32 / job.work).to_bits(), Relaxed);
        }
        Ok(totals)
    }

    /// Dispatches the job on an idle device, and tells its tuning how long that took.
    pub(super) fn trial(
        &self,
        engine: &mut Engine,
        job: &Job,
        program: Program,
        bindings: &[Binding],
    ) -> Result<Option<Vec<u64>>, Reason> {
        engine.round_trip(&self.device, &self.status)?;
        let start = Instant::now();
        let totals = self.dispatch(engine, job, program, bindings, |_| Ok(()))?;
        if !program.is_awaited(job) {
            engine.round_trip(&self.device, &self.status)?;
        }
        job.state.shaders.note_trial(job, program.number, start.elapsed().as_secs_f32());
        Ok(totals)
    }

    fn await_status(&self, engine: &mut Engine) -> Result<StatusHead, Reason> {
        let mut head = StatusHead::CLEAR;
        engine.download(&self.device, &self.status, 0..head.0.len(), &mut |_, bytes| {
            head.0.copy_from_slice(bytes)
        })?;
        if head.is_fault() || head.inexactness().is_some() {
            engine.queue.write(&self.device, &self.status, 0, &StatusHead::CLEAR.0)?;
        }
        Ok(head)
    }
}
