//! One launch on arrays that fit the device, from its uploads to undoing it after a fault.

use std::sync::Arc;

use super::dispatch::{Binding, Program};
use super::{Gpu, Lease, interface};
use crate::exec::stages;
use crate::kernel::descriptor::Access;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::layout::Placement;
use crate::residency::{Held, Hold};
use crate::support::settings;
use crate::tools::profile::{timeline, uploads};

impl Gpu {
    /// After `Err`, the arrays are as they were, so that rayon can take over.
    pub(crate) fn run(&'static self, job: &Job, holds: &mut [Held<'_>]) -> Result<Outcome, Reason> {
        let rows = self.by_rows(job);
        let jobs @ [job, _] = [rows.as_ref().unwrap_or(job), job];
        let program = self.program(job)?;
        if let Some(program) = job.kernel.program {
            return stages::run(job, program, holds, stages::Site::Gpu(self));
        }
        let (mut program, is_trial) = self.entrant(job, program).unwrap_or((program, false));
        let mut outcome = self.attempt(jobs, holds, program, is_trial);
        while matches!(outcome, Err(Reason::LongIteration))
            && let Some(refined) = self.refined(job, program)
        {
            (outcome, program) = (self.attempt(jobs, holds, refined, false), refined);
        }
        outcome
    }

    fn by_rows(&self, job: &Job) -> Option<Job> {
        job.by_rows().filter(|rows| self.program(rows).is_ok())
    }

    /// The second job is the first as rayon would run it.
    fn attempt(
        &'static self,
        jobs @ [job, _]: [&Job; 2],
        holds: &mut [Held<'_>],
        program: Program,
        is_trial: bool,
    ) -> Result<Outcome, Reason> {
        let mut bindings = self.stage(job, holds)?;
        self.spot_check(jobs, program, holds, |array| bindings.get(array))?;
        // One buffer cannot be bound both for reading and for writing, as two halves of a slice may be.
        for array in job.bound().filter(|&array| job.access(array) == Access::Read) {
            if job
                .written()
                .any(|other| Arc::ptr_eq(&bindings[other].buffer, &bindings[array].buffer))
            {
                bindings[array].buffer = whole_copy(&bindings[array].buffer)?;
            }
        }
        let mut backups = Vec::new();
        let may_be_spoilt = |array| program.may_be_refused() && !job.overwrites(array);
        let is_kept = |array| job.kept().any(|kept| kept == array);
        for array in job.written().filter(|&array| may_be_spoilt(array) || is_kept(array)) {
            let (mirror, written) = holds[array].0.mirror(&job.written_range(array));
            if mirror.newer.count(&written) > 0 {
                backups.push((array, whole_copy(&bindings[array].buffer)?));
            }
        }
        let totals = self.with_engine(|engine| match is_trial {
            true => self.trial(engine, job, program, &bindings),
            false => self.dispatch(engine, job, program, &bindings, |_| Ok(())),
        });
        let outcome =
            totals.map(|totals| totals.map_or(Outcome::Fault, |totals| job.finish(&totals)));
        for array in job.written() {
            let (mut mirror, written) = holds[array].0.mirror(&job.written_range(array));
            if let Ok(Outcome::Done(_)) = outcome {
                mirror.note_written(written, job.function);
                continue;
            }
            // The host has the rest.
            mirror.newer.gaps(&written).iter().for_each(|gap| mirror.invalidate(gap));
            if let Some((_, backup)) = backups.iter().find(|backup| backup.0 == array) {
                mirror.buffer = Some(Arc::clone(backup));
            }
        }
        outcome
    }

    /// The shader that `run` starts with.
    pub(super) fn first_program(&self, job: &Job) -> Result<Program, Reason> {
        self.program(self.by_rows(job).as_ref().unwrap_or(job))
    }

    /// Moves the arrays for all of a program's stages at once.
    pub(crate) fn fetch(&'static self, job: &Job, holds: &mut [Held<'_>]) -> Result<(), Reason> {
        self.stage(job, holds).map(drop)
    }

    /// Gives the device what the job needs of each array.
    pub(super) fn stage(
        &'static self,
        job: &Job,
        holds: &mut [Held<'_>],
    ) -> Result<Vec<Binding>, Reason> {
        job.bound().try_for_each(|array| self.check_size(job, array, holds[array].0))?;
        let wanted = job
            .bound()
            .filter(|&array| !holds[array].0.is_resident())
            .map(|array| job.size(array) as u64);
        if wanted.sum::<u64>() > self.room() {
            return Err(Reason::OutOfMemory);
        }
        // All allocations come first, so that running out of memory wastes no upload.
        job.bound()
            .try_for_each(|array| holds[array].0.mirror(&(0..0)).0.allocate(self).map(drop))?;
        job.bound().map(|array| self.bind(job, array, holds[array].0)).collect()
    }

    pub(super) fn check_size(
        &self,
        job: &Job,
        position: usize,
        array: &Hold,
    ) -> Result<(), Reason> {
        let name = job.kernel.arrays[position].name;
        if array.is_resident() {
            Ok(())
        } else if array.placement().is_some_and(Placement::is_mostly_padding) {
            Err(Reason::MostlyPadding(name))
        } else if interface::binding_size(array.size()) > self.largest_binding() {
            Err(Reason::ArrayTooLarge(name))
        } else {
            Ok(())
        }
    }

    pub(super) fn bind(
        &'static self,
        job: &Job,
        position: usize,
        array: &mut Hold,
    ) -> Result<Binding, Reason> {
        let touched = job.touched(position);
        if timeline::is_on() && !job.overwrites(position) && !settings::get().compare {
            uploads::note(job, position, array, &touched);
        }
        let (mut mirror, range) = array.mirror(&touched);
        let buffer = mirror.allocate(self)?;
        if !job.overwrites(position) {
            mirror.upload(&range, job.function)?;
        }
        Ok(Binding { buffer, offset: (range.start - touched.start) as u32 })
    }

    /// Runs the job, and gives the seconds that its kernel took, which costs some waiting.
    pub(crate) fn run_timed(
        &'static self,
        job: &Job,
        holds: &mut [Held<'_>],
    ) -> Result<(Outcome, f32), Reason> {
        let (rows, program) = (self.by_rows(job), self.first_program(job)?);
        let is_awaited = program.is_awaited(job);
        let wait = || self.with_engine(|engine| engine.round_trip(&self.device, &self.status));
        let (jobs, bindings) = ([rows.as_ref().unwrap_or(job), job], self.stage(job, holds)?);
        self.spot_check(jobs, program, holds, |array| bindings.get(array))?;
        drop(bindings);
        wait()?;
        let start = std::time::Instant::now();
        let outcome = self.run(job, holds)?;
        // The run has counted, so a failure from here on is the next one's.
        _ = (!is_awaited).then(wait);
        let busy = start.elapsed();
        _ = (!is_awaited).then(wait);
        Ok((outcome, busy.saturating_sub(start.elapsed() - busy).as_secs_f32()))
    }
}

pub(crate) fn whole_copy(buffer: &Lease) -> Result<Arc<Lease>, Reason> {
    buffer.copy_of(0..buffer.size as usize).map(Arc::new)
}
