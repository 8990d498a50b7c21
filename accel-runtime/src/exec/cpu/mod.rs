//! The rayon target.

mod backup;
mod contraction;
mod copies;
mod meter;
mod packed;
mod vectors;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use backup::Backup;

pub use contraction::{Record, contract};
pub(crate) use copies::run_on_copies;
pub use meter::Meter;
pub use vectors::{Vectors, fold_lanes};

use crate::kernel::descriptor::{Blocked, MAX_REDUCTIONS, Task};
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::kernel::split::{Piece, Split};
use crate::kernel::stop::Stop;
use crate::memory::executor::{self, Threads};
use crate::memory::layout::Placement;
use crate::residency::Held;

/// Enough to even out iterations of unequal cost.
const TASKS_PER_THREAD: u64 = 8;
/// Threads idle while the last task ends, so a long loop gets more tasks, of this many operations.
const WORK_OF_A_TASK: f32 = 5e5;
const MOST_TASKS_PER_THREAD: u64 = 64;
/// Fixed, so that a float sum has the same bits on any number of threads.
const TASKS_OF_A_REDUCTION: u64 = 256;
/// A task that may have to stop for another's fault looks for one after about this many operations.
const WORK_OF_A_SLICE: f32 = 1e9;

struct Pointers(Vec<*mut u8>);

// SAFETY: only the kernel's code follows them, and the caller of `launch` vouched that its tasks
// do not race.
unsafe impl Sync for Pointers {}

/// Runs a kernel that has no stages. On `Err` nothing has been touched.
pub(crate) fn run(job: &Job, holds: &mut [Held<'_>], threads: Threads) -> Result<Outcome, Reason> {
    let backup_size = job.backup_size()?;
    for array in job.bound() {
        let is_coded = holds[array].0.placement().is_some_and(Placement::is_coded);
        if is_coded || !job.overwrites(array) || job.kept().any(|kept| kept == array) {
            holds[array].0.refresh_host(&job.touched(array));
        }
    }
    job.written().for_each(|array| holds[array].0.invalidate(&job.written_range(array)));
    let backup = Backup::take(job, holds, backup_size);
    let pointers = Pointers(holds.iter().map(|held| held.0.first()).collect());
    let packed = packed::pack(job, holds);
    let placements = holds
        .iter()
        .zip(&packed)
        .map(|(held, packed)| packed.as_ref().map(|copy| &copy.placement).or(held.0.placement()));
    let placements: Vec<_> = placements.collect();
    let outcome =
        run_tasks(job, &pointers, &placements, threads).map_or(Outcome::Fault, |t| job.finish(&t));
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
    let (scalars, lengths, stop) = (&job.scalars, &job.lengths, &Stop::default());
    let run = |piece: Piece| {
        let (starts, extents) = (piece.starts(), piece.extents());
        let task = Task { scalars, lengths, arrays, placements, starts, extents, stop };
        // SAFETY: as in `run_tasks`, and one thread cannot race.
        unsafe { (job.variant.cpu)(&task, &mut [0; MAX_REDUCTIONS][..job.kernel.reductions]) }
    };
    crate::support::settings::with_target(crate::support::settings::Target::Seq, || pieces.all(run))
}

/// The reductions' totals, or `None` after a fault.
fn run_tasks(
    job: &Job,
    pointers: &Pointers,
    placements: &[Option<&Placement>],
    threads: Threads,
) -> Option<Vec<u64>> {
    let reductions = job.kernel.reductions;
    let blocked = job.variant.blocked.filter(|blocked| gains_from_blocks(job, blocked));
    // Tiles would change the order of a sum.
    let crossing = job.kernel.crossing.filter(|_| reductions == 0 && blocked.is_none());
    let for_each_thread = |tasks: u64| tasks * rayon::current_num_threads() as u64;
    let wanted = match threads {
        _ if reductions > 0 => TASKS_OF_A_REDUCTION,
        Threads::One => 1,
        // Larger tasks pack each element less often, and have whole tiles.
        Threads::All if blocked.is_some() => for_each_thread(TASKS_PER_THREAD / 2),
        Threads::All if crossing.is_some() => for_each_thread(TASKS_PER_THREAD),
        Threads::All => ((job.work / WORK_OF_A_TASK) as u64)
            .clamp(for_each_thread(TASKS_PER_THREAD), for_each_thread(MOST_TASKS_PER_THREAD)),
    };
    let (starts, extents) = (job.launch.starts(), job.launch.extents());
    let (split, code) = match blocked {
        Some(blocked) => (Split::in_blocks(starts, extents, wanted, &blocked), blocked.task),
        None => (Split::new(starts, extents, wanted), job.variant.cpu),
    };
    let partials: Vec<AtomicU64> = (0..split.tasks() * reductions).map(|_| 0.into()).collect();
    let slices = match job.variant.can_fault {
        true => (job.work / split.tasks() as f32 / WORK_OF_A_SLICE) as u64,
        false => 0,
    };
    let stop = &Stop::default();

    let completed = executor::run(split.tasks(), threads, &|index| {
        let Pointers(arrays) = pointers;
        let (scalars, lengths) = (&job.scalars, &job.lengths);
        let partial = &mut [0; MAX_REDUCTIONS][..reductions];
        let run = |piece: Piece, partial: &mut [u64]| {
            let (starts, extents) = (piece.starts(), piece.extents());
            let task = Task { scalars, lengths, arrays, placements, starts, extents, stop };
            // SAFETY: a `Job` has the checked arguments and proofs that the caller of `launch` vouched
            // for, the holds keep the arrays borrowed, and no two pieces share an iteration.
            unsafe { code(&task, partial) }
        };
        let whole = split.task(index);
        let body = || match crossing {
            Some(crossing) => whole.tiles(crossing).all(|tile| run(tile, partial)),
            None if slices < 2 => run(whole, partial),
            None => {
                let split = Split::new(whole.starts(), whole.extents(), slices);
                let next = &mut [0; MAX_REDUCTIONS][..reductions];
                run(split.task(0), partial)
                    && (1..split.tasks()).all(|slice| {
                        let goes_on = !stop.is_due() && run(split.task(slice), next);
                        job.kernel.combine(partial, next);
                        goes_on
                    })
            }
        };
        // Or a loop in a function that it calls would follow the target of whichever thread has it.
        let completed =
            crate::support::settings::with_target(crate::support::settings::Target::Seq, body);
        if !completed {
            stop.raise();
        }
        for (slot, &bits) in partials[index * reductions..].iter().zip(&*partial) {
            slot.store(bits, Relaxed);
        }
        completed
    });
    if !completed {
        return None;
    }

    let mut partials: Vec<u64> = partials.into_iter().map(AtomicU64::into_inner).collect();
    let (totals, rest) = partials.split_at_mut(reductions);
    for next in rest.chunks(reductions.max(1)) {
        job.kernel.combine(totals, next);
    }
    partials.truncate(reductions);
    Some(partials)
}

fn gains_from_blocks(job: &Job, blocked: &Blocked) -> bool {
    let extents = job.launch.extents();
    job.launch.is_regular
        && extents[blocked.across] >= 12
        && blocked.down.is_none_or(|down| extents[down] >= 3)
}
