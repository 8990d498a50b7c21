//! Runs the boxes of a launch on the executor, and folds their totals in order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::Plan;
use crate::kernel::descriptor::{MAX_REDUCTIONS, Share, Task};
use crate::kernel::job::Job;
use crate::kernel::split::{Piece, Split};
use crate::kernel::stop::Stop;
use crate::memory::executor::{self, Threads};
use crate::memory::layout::Placement;
use crate::support::settings::{Target, with_target};

/// A task that may have to stop for another's fault looks for one after about this many operations.
const WORK_OF_A_SLICE: f32 = 1e9;

/// A launch, ready to be run by many threads.
pub(super) struct Tasks<'a> {
    pub job: &'a Job,
    pub plan: Plan<'a>,
    pub threads: Threads,
    pub arrays: Vec<*mut u8>,
    pub placements: Vec<Option<&'a Placement>>,
}

// SAFETY: only the kernel's code follows the pointers, and the caller of `launch` vouched that its tasks
// do not race.
unsafe impl Sync for Tasks<'_> {}

impl Tasks<'_> {
    /// Runs so many parts of each box, which has a share if there are phases. Gives the reductions' totals, or
    /// `None` after a fault.
    pub fn run(&self, shares: &[Share], parts: u64) -> Option<Vec<u64>> {
        let (kernel, boxes) = (self.job.kernel, self.plan.split.tasks());
        let (reductions, tasks) = (kernel.reductions, boxes * parts as usize);
        let partials: Vec<AtomicU64> = (0..tasks * reductions).map(|_| 0.into()).collect();
        let stop = &Stop::default();
        let body = |index: usize| {
            let (part, own) = ((index / boxes) as u64, index % boxes);
            let share = shares.get(own).map_or(Share::WHOLE, |&share| Share { part, ..share });
            let partial = &mut [0; MAX_REDUCTIONS][..reductions];
            // Or a loop in a function that it calls would follow the target of whichever thread has it.
            let completed = with_target(Target::Seq, || {
                self.run_box(self.plan.split.task(own), share, stop, partial)
            });
            if !completed {
                stop.raise();
            }
            for (slot, &bits) in partials[index * reductions..].iter().zip(&*partial) {
                slot.store(bits, Relaxed);
            }
            completed
        };
        executor::run(tasks, self.threads, &body).then_some(())?;

        let mut partials: Vec<u64> = partials.into_iter().map(AtomicU64::into_inner).collect();
        let (totals, rest) = partials.split_at_mut(reductions);
        for next in rest.chunks(reductions.max(1)) {
            kernel.combine(totals, next);
        }
        partials.truncate(reductions);
        Some(partials)
    }

    fn run_box(&self, whole: Piece, share: Share, stop: &Stop, partial: &mut [u64]) -> bool {
        let Self { job, plan, .. } = self;
        let run = |piece: Piece, partial: &mut [u64]| self.run_piece(piece, share, stop, partial);
        // A shared launch has no check to fail, and its partial results go by the box.
        let slices = match job.variant.can_fault && plan.parts == 1 && plan.blocked.is_none() {
            true => (job.work / plan.split.tasks() as f32 / WORK_OF_A_SLICE) as u64,
            false => 0,
        };
        match plan.crossing {
            Some(crossing) => whole.tiles(crossing).all(|tile| run(tile, partial)),
            None if slices < 2 => run(whole, partial),
            None => {
                let split = Split::new(whole.starts(), whole.extents(), slices);
                let next = &mut [0; MAX_REDUCTIONS][..partial.len()];
                run(split.task(0), partial)
                    && (1..split.tasks()).all(|slice| {
                        let goes_on = !stop.is_due() && run(split.task(slice), next);
                        job.kernel.combine(partial, next);
                        goes_on
                    })
            }
        }
    }

    fn run_piece(&self, piece: Piece, share: Share, stop: &Stop, partial: &mut [u64]) -> bool {
        let task = self.job.task(&self.arrays, &self.placements, &piece, stop);
        let task = Task { share, vectors: self.plan.vectors, ..task };
        // SAFETY: a `Job` has the checked arguments and proofs that the caller of `launch` vouched for,
        // the holds keep the arrays borrowed, and no two tasks share an iteration. The plan gives blocked
        // code a launch that it is right for, in boxes as wide as its strips. A share has room for all of its box.
        unsafe {
            self.plan.blocked.is_some_and(|blocked| blocked(&task, partial))
                || (self.job.variant.cpu)(&task, partial)
        }
    }
}
