//! The rayon target.

mod backup;
mod buffer;
mod contraction;
mod copies;
mod interpreter;
mod meter;
mod outline;
mod packed;
mod phases;
mod plan;
mod tasks;
mod vectors;

use backup::Backup;
use plan::Plan;
use tasks::Tasks;

pub use buffer::{Aligned, Buffer};
pub use contraction::{Record, contract};
pub(crate) use copies::run_on_copies;
pub use interpreter::Interpreted;
pub use meter::Meter;
pub use vectors::fold_lanes;

use crate::kernel::descriptor::MAX_REDUCTIONS;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::kernel::split::Piece;
use crate::kernel::stop::Stop;
use crate::memory::executor::Threads;
use crate::memory::layout::Placement;
use crate::residency::Held;
use crate::support::settings::{self, Target, with_target};

/// Runs a kernel that has no stages. On `Err` nothing has been touched.
pub(crate) fn run(job: &Job, holds: &mut [Held<'_>], threads: Threads) -> Result<Outcome, Reason> {
    run_then(job, holds, threads, |totals| job.finish(&totals))
}

/// Runs one of several blocks of a kernel that keeps no arrays. `None` after a fault.
pub(crate) fn totals(
    block: &Job,
    holds: &mut [Held<'_>],
    threads: Threads,
) -> Result<Option<Vec<u64>>, Reason> {
    Ok(match run_then(block, holds, threads, Outcome::Done)? {
        Outcome::Done(totals) => Some(totals),
        Outcome::Fault => None,
    })
}

fn run_then(
    job: &Job,
    holds: &mut [Held<'_>],
    threads: Threads,
    finish: impl FnOnce(Vec<u64>) -> Outcome,
) -> Result<Outcome, Reason> {
    // It is about to panic, or else the loop as written is faster.
    if job.variant.is_interpreted && settings::target() == Target::Auto {
        return Err(Reason::Compiler("an index may be out of bounds, or wrap"));
    }
    let backup_size = job.backup_size()?;
    for array in job.bound() {
        let is_coded = holds[array].0.placement().is_some_and(Placement::is_coded);
        if is_coded || !job.overwrites(array) || job.kept().any(|kept| kept == array) {
            holds[array].0.refresh_host(&job.touched(array));
        }
    }
    job.written().for_each(|array| holds[array].0.invalidate(&job.written_range(array)));
    let backup = Backup::take(job, holds, backup_size);
    let arrays = holds.iter().map(|held| held.0.first()).collect();
    let packed = packed::pack(job, holds);
    let placements = holds
        .iter()
        .zip(&packed)
        .map(|(held, packed)| packed.as_ref().map(|copy| &copy.placement).or(held.0.placement()));
    let tasks = Tasks {
        job,
        plan: Plan::of(job, threads),
        threads,
        arrays,
        placements: placements.collect(),
    };
    let totals = if tasks.plan.parts > 1 { phases::run(&tasks) } else { tasks.run(&[], 1) };
    let outcome = totals.map_or(Outcome::Fault, finish);
    if matches!(outcome, Outcome::Fault) {
        backup.restore(holds);
    }
    Ok(outcome)
}

/// Runs these parts of a job on the calling thread, and drops their totals. False after a fault,
/// which is not undone. The host has all the arrays.
pub(crate) fn run_in_order(
    job: &Job,
    holds: &mut [Held<'_>],
    mut pieces: impl Iterator<Item = Piece>,
) -> bool {
    let arrays: &Vec<_> = &holds.iter().map(|held| held.0.first()).collect();
    let placements: &Vec<_> = &holds.iter().map(|held| held.0.placement()).collect();
    let stop = &Stop::default();
    let run = |piece: Piece| {
        let task = job.task(arrays, placements, &piece, stop);
        // SAFETY: as in `Tasks::run_piece`, and one thread cannot race.
        unsafe { (job.variant.cpu)(&task, &mut [0; MAX_REDUCTIONS][..job.kernel.reductions]) }
    };
    with_target(Target::Seq, || pieces.all(run))
}
