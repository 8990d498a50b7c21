//! Tests a claim of `unsafe(independent)` on one thread, where a race cannot pass by luck.
//!
//! Running backwards swaps every pair of iterations. Updates that commute survive that, so the
//! iterations are also halved by each bit of their number, which parts every pair at least once.

use super::difference::{Difference, Values};
use super::snapshot::Snapshot;
use crate::exec::cpu;
use crate::kernel::job::Job;
use crate::kernel::split::Split;
use crate::residency::Held;
use crate::tools::records::stopwatch;

/// For `accel::compare`, which leaves launches to run as usual.
pub(crate) fn probe_if_asked(job: &Job, holds: &mut [Held<'_>]) {
    if stopwatch::takes_probe(job.kernel) {
        let conflict = conflict(job, &Snapshot::take(job, holds), holds);
        let place = super::table::place(job.function, job.kernel);
        stopwatch::note_conflict(conflict.map(|words| format!("{place}: {words}")));
    }
}

/// What shows that the claim is false. The arrays end as they were.
pub(super) fn conflict(job: &Job, snapshot: &Snapshot, holds: &mut [Held<'_>]) -> Option<String> {
    // Stages do not rest on the claim.
    job.kernel.program.is_none().then_some(())?;
    let split = Split::new(job.launch.starts(), job.launch.extents(), u64::MAX);
    let count = split.tasks();
    let mut run = |order: &mut dyn Iterator<Item = usize>| {
        let completed = cpu::run_in_order(job, holds, order.map(|index| split.task(index)));
        Some(snapshot.undo(holds)).filter(|_| completed)
    };
    let forwards = run(&mut (0..count))?;
    let evidence = match run(&mut (0..count).rev()) {
        None => Some("it would panic backwards, but not in order".to_owned()),
        Some(backwards) => disorder(snapshot, &forwards, &backwards),
    };
    let evidence = evidence.or_else(|| {
        (0..count.next_power_of_two().ilog2()).find_map(|bit| {
            let mut half = |side| run(&mut (0..count).filter(|index| (index >> bit) & 1 == side));
            overlap(snapshot, &half(0)?, &half(1)?)
        })
    });
    evidence.map(|evidence| format!("`unsafe(independent)` is false: {evidence}"))
}

fn disorder(snapshot: &Snapshot, forwards: &[Values], backwards: &[Values]) -> Option<String> {
    let pairs = snapshot.parts.iter().zip(forwards.iter().zip(backwards));
    let mut mismatches =
        pairs.filter_map(|(part, (a, b))| Difference::between(part.name(), a, b, 0.0).mismatch);
    Some(mismatches.next()?.describe("in order", "backwards"))
}

fn overlap(snapshot: &Snapshot, one: &[Values], other: &[Values]) -> Option<String> {
    snapshot.parts.iter().enumerate().find_map(|(position, part)| {
        let [before, one, other] = [&*snapshot.before, one, other].map(|all| &all[position]);
        let changes = |own: &Values, index| own.get(index) != before.get(index);
        let index = (0..before.len()).find(|&i| changes(one, i) && changes(other, i))?;
        Some(format!("two iterations write `{}` at index {}", part.name, part.range.start + index))
    })
}
