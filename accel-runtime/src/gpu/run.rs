//! One launch on the device, from its uploads to undoing it after a fault.

use super::interface::{self, Phase, StatusHead};
use super::pipeline::Pipeline;
use super::{Engine, Gpu, Lease};
use crate::hold::Held;
use crate::job::{Job, Outcome};
use crate::layout::Placement;
use crate::profile;
use crate::reason::Reason;

/// The old contents of an array that has them only on the device.
struct Backup {
    array: usize,
    contents: Lease,
}

impl Gpu {
    /// After `Err`, the arrays are as they were, so that rayon can take over.
    pub(crate) fn run(&'static self, job: &Job, holds: &mut [Held<'_>]) -> Result<Outcome, Reason> {
        let shader = job.variant.gpu.as_ref().map_err(|&reason| Reason::Compiler(reason))?;
        let canary = self.cuts_loops_short && shader.has_loops;
        self.check_sizes(job, holds)?;
        let phase = Phase::first(job, shader, self.cuts_loops_short)?;
        let pipeline = self.pipeline(job, shader)?;

        let mut backups = Vec::new();
        let outcome = self.with_engine(|engine| {
            self.make_resident(engine, job, holds)?;
            backups = if canary {
                self.back_up(engine, holds, job.written())?
            } else {
                self.back_up(engine, holds, job.kept())?
            };
            self.enqueue(engine, job, holds, pipeline, phase)?;
            if job.variant.can_fault || job.kernel.reductions > 0 || canary {
                self.await_status(engine, job, canary)
            } else {
                engine.queue.submit_if_due(&self.device, job.work)?;
                Ok(job.finish(&[]))
            }
        });

        if matches!(outcome, Ok(Outcome::Done(_))) {
            for array in job.written() {
                if let Some(copy) = &mut *holds[array].0.mirror.copy {
                    copy.written_by = Some(job.function);
                }
            }
        } else {
            undo(job, holds, backups);
        }
        outcome
    }

    fn check_sizes(&self, job: &Job, holds: &[Held<'_>]) -> Result<(), Reason> {
        let is_uneven = |&array: &usize| {
            !holds[array].0.is_resident()
                && holds[array].0.placement().is_some_and(Placement::is_mostly_padding)
        };
        if let Some(array) = job.bound().find(is_uneven) {
            return Err(Reason::MostlyPadding(job.kernel.arrays[array].name));
        }
        let limits = &self.device.limits;
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        match job.bound().find(|&array| interface::binding_size(job.size(array)) > limit) {
            Some(array) => Err(Reason::ArrayTooLarge(job.kernel.arrays[array].name)),
            None => Ok(()),
        }
    }

    fn make_resident(
        &'static self,
        engine: &mut Engine,
        job: &Job,
        holds: &mut [Held<'_>],
    ) -> Result<(), Reason> {
        // All allocations come first, so that running out of memory wastes no upload.
        let missing = job.bound().filter(|&array| !holds[array].0.is_resident());
        let leases: Vec<(usize, Lease)> = missing
            .map(|array| Ok((array, self.lease(engine, interface::binding_size(job.size(array)))?)))
            .collect::<Result<_, Reason>>()?;
        for (index, lease) in leases {
            let array = &mut *holds[index].0;
            if !job.overwrites(index) && array.size() > 0 {
                engine.upload(&self.device, array, &lease.buffer)?;
                profile::count_to_device(job.function, array.size());
            }
            array.set_copy(lease);
        }
        Ok(())
    }

    fn back_up(
        &'static self,
        engine: &mut Engine,
        holds: &[Held<'_>],
        arrays: impl Iterator<Item = usize>,
    ) -> Result<Vec<Backup>, Reason> {
        let backups: Vec<Backup> = arrays
            .filter(|&array| holds[array].0.is_newer_on_device())
            .map(|array| {
                Ok(Backup { array, contents: self.lease(engine, on_device(holds, array).size)? })
            })
            .collect::<Result<_, Reason>>()?;
        if !backups.is_empty() {
            engine.queue.submit(&self.device, |encoder| {
                for Backup { array, contents } in &backups {
                    let current = &on_device(holds, *array).buffer;
                    encoder.copy_buffer_to_buffer(current, 0, &contents.buffer, 0, contents.size);
                }
            })?;
        }
        Ok(backups)
    }

    fn enqueue(
        &self,
        Engine { queue, .. }: &mut Engine,
        job: &Job,
        holds: &[Held<'_>],
        pipeline: &'static Pipeline,
        phase: Phase,
    ) -> Result<(), Reason> {
        let arrays = job.bound().map(|array| on_device(holds, array));
        let bind_group = self.bind_group(pipeline, &queue.params_buffer, arrays);
        queue.dispatch(&self.device, pipeline, bind_group.clone(), &phase)?;
        if job.kernel.reductions > 0 {
            queue.dispatch(&self.device, pipeline, bind_group, &phase.into_second())?;
        }
        Ok(())
    }

    fn await_status(
        &self,
        engine: &mut Engine,
        job: &Job,
        canary: bool,
    ) -> Result<Outcome, Reason> {
        let mut head = StatusHead::CLEAR;
        engine.download(&self.device, &self.status, head.0.len(), &mut |_, bytes| {
            head.0.copy_from_slice(bytes)
        })?;
        if head.is_fault() {
            engine.queue.write(&self.device, &self.status, &StatusHead::CLEAR.0)?;
            // Only a run on rayon can tell the adapter's fault from the program's.
            return if canary { Err(Reason::LoopCutShort) } else { Ok(Outcome::Fault) };
        }
        profile::count_to_host(job.function, size_of::<u64>() * job.kernel.reductions);
        Ok(job.finish(&head.totals(job.kernel.reductions)))
    }
}

fn on_device<'a>(holds: &'a [Held<'_>], array: usize) -> &'a Lease {
    &holds[array].0.mirror.copy.as_ref().expect("bound arrays have been made resident").buffer
}

fn undo(job: &Job, holds: &mut [Held<'_>], backups: Vec<Backup>) {
    for Backup { array, contents } in backups {
        if let Some(copy) = &mut *holds[array].0.mirror.copy {
            copy.buffer = contents;
        }
    }
    // The host has these. One that was to be overwritten may still hold another array's bytes.
    for array in job.written() {
        if !holds[array].0.is_newer_on_device() {
            holds[array].0.mirror.forget_copy();
        }
    }
}
