//! Versions the stages of a program, and finds what must be restored if one of them fails.

use super::{launch, stopping};
use crate::analysis::{faults, magnitudes, slice};
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// `nest` is the whole loop.
pub fn version(program: &mut Program, nest: &Nest) -> Option<()> {
    let is_late = |&array: &ArrayId| {
        [true, false].iter().any(|&is_gpu| may_fail_after_writing(&program.steps, array, is_gpu))
    };
    let (kept, by_last_stage): (BTreeSet<_>, _) =
        faults::kept_arrays(nest, &nest.body, true).into_iter().partition(is_late);
    let may_hang = stopping::may_hang(nest);
    program.kept = kept;
    for stage in stages_mut(&mut program.steps) {
        launch::version(stage);
        stopping::run_ahead(stage, |_| may_hang);
        let (nest, written) = (&stage.nest, &stage.launch.written);
        for variant in [&mut stage.fast].into_iter().chain(&mut stage.checked) {
            // A stage cannot tell whether the loop as written would panic, nor whether an earlier stage
            // has read what it only writes.
            variant.can_fault |= magnitudes::are_checked(nest);
            if variant.can_fault {
                variant.kept =
                    &faults::kept_arrays(nest, &variant.body, true) | &(written & &by_last_stage);
            }
            if let [Segment { label, task: Task::Scan(running), .. }] = &stage.schedule.segments[..]
            {
                let shared = Nest { body: variant.body.clone(), ..nest.clone() };
                let variables: Vec<_> = running.iter().map(|found| found.variable).collect();
                variant.summary =
                    slice::updates_of(&shared, shared.counted_loop(*label), &variables)?;
            }
        }
    }
    Some(())
}

fn may_fail_after_writing(steps: &[Step], array: ArrayId, is_gpu: bool) -> bool {
    let writes = |step: &&Step| matches!(step, Step::Run(stage, _) if stage.writes(array));
    let mut all = steps.iter().flat_map(|step| step.on(is_gpu));
    let is_repeated =
        |step: &Step| matches!(step, Step::While(..)) && step.on(is_gpu).iter().any(writes);
    let may_fail =
        |step: &Step| !matches!(step, Step::Compute(it, _) if !faults::can_fault(&it.body));
    all.clone().any(is_repeated) || all.find(writes).is_some() && all.any(may_fail)
}
