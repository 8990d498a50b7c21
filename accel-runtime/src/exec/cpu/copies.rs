//! Runs a job on the calling thread, and leaves the user's arrays as they are.

use std::time::{Duration, Instant};

use crate::kernel::descriptor::MAX_REDUCTIONS;
use crate::kernel::job::Job;
use crate::kernel::split::Split;
use crate::kernel::stop::Stop;
use crate::residency::Held;
use crate::support::settings::{Target, with_target};

/// The clock is read between them.
const SLICES: u64 = 64;

/// Gives the totals, unless it faults or runs out of time. A copy holds a whole array packed. Each array
/// that is written has one, and so has each that is newer on the device.
pub(crate) fn run_on_copies(
    job: &Job,
    holds: &[Held<'_>],
    copies: &mut [Option<Vec<u64>>],
    patience: Duration,
) -> Option<Vec<u64>> {
    assert!(job.written().all(|array| copies[array].is_some()), "accel: bug: a copy is missing");
    let (mut arrays, mut placements) = (Vec::new(), Vec::new());
    for (Held(held), copy) in holds.iter().zip(copies) {
        let (host, copy) = (held.host(), copy.as_mut().map(|words| words.as_mut_ptr().cast()));
        arrays.push(copy.unwrap_or(held.first()));
        placements.push(copy.map(|first| host.placement.of_copy(first, host.element.size())));
    }
    let placements =
        placements.iter().zip(holds).map(|(own, held)| own.as_ref().or(held.0.placement()));
    let (arrays, placements) = (&arrays, &placements.collect::<Vec<_>>());
    let stop = &Stop::at(Instant::now() + patience);
    let split = Split::new(job.launch.starts(), job.launch.extents(), SLICES);
    let mut totals = None;
    for piece in (0..split.tasks()).map(|index| split.task(index)) {
        let task = job.task(arrays, placements, &piece, stop);
        let partial = &mut [0; MAX_REDUCTIONS][..job.kernel.reductions];
        // SAFETY: as in `Tasks::run_piece`. Each copy has its array's length and shape, and one thread cannot race.
        let run = || unsafe { (job.variant.cpu)(&task, partial) };
        (!stop.is_due() && with_target(Target::Seq, run)).then_some(())?;
        job.combine(&mut totals, partial.to_vec());
    }
    totals
}
