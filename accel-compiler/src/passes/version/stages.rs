//! Versions the stages of a program, and finds what must be restored if one of them fails.

use super::{launch, stopping};
use crate::analysis::{faults, magnitudes, slice};
use crate::ir::prelude::*;
use std::collections::BTreeSet;
use std::ptr;

/// `nest` is the whole loop.
pub fn version(program: &mut Program, nest: &Nest, may_hang: bool) -> Option<()> {
    let (all, users) = (faults::kept_arrays(nest, &nest.body, true), nest.written_in(&nest.body));
    let [on_gpu, on_cpu] = [true, false].map(|is_gpu| {
        let is_late = |array: &ArrayId| may_fail_after_writing(&program.steps, *array, is_gpu);
        BTreeSet::from_iter(all.iter().copied().filter(is_late))
    });
    let by_last_stage = &all - &(&on_gpu & &on_cpu);
    (program.kept, program.kept_on_cpu) = (&on_gpu | &on_cpu, on_cpu);
    let last = last_stages(&program.steps);
    for stage in stages_mut(&mut program.steps) {
        launch::version(stage);
        // With nothing to check here or later, the loop as written goes on to its end too.
        let is_last = runs_to_its_end(nest.outermost().0) && last.contains(&ptr::from_ref(stage));
        let is_sure = is_last && stage.reductions().is_empty();
        stopping::run_ahead(stage, |variant| may_hang && (variant.can_fault || !is_sure));
        let (nest, written) = (&stage.nest, &stage.launch.written);
        for variant in [&mut stage.fast].into_iter().chain(&mut stage.checked) {
            // A stage cannot tell whether the loop as written would panic, nor whether an earlier stage
            // has read what it only writes.
            variant.can_fault |= magnitudes::are_checked(nest);
            if variant.can_fault {
                variant.kept =
                    &faults::kept_arrays(nest, &variant.body, true) | &(written & &by_last_stage);
                // A fault ends the program, and its scratch with it.
                variant.kept.retain(|array| users.contains(array));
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

/// Those that no step follows on their target.
fn last_stages(steps: &[Step]) -> Vec<*const Kernel> {
    match steps.last() {
        Some(Step::Run(stage, _)) => vec![&raw const **stage],
        Some(Step::ByTarget { gpu, cpu }) => [last_stages(gpu), last_stages(cpu)].concat(),
        _ => Vec::new(),
    }
}

/// Whether it has nothing to check, and no loop to give up on.
fn is_sure_on_rayon(stage: &Kernel) -> bool {
    let nest = &stage.nest;
    let is_bounded = |statement: &Stmt| match statement {
        Stmt::For(each) => nest.is_fixed(each.range),
        _ => !statement.is_loop(),
    };
    matches!(stage.op, ParOp::Map)
        && stage.is_one_loop()
        && stage.launch.required.is_empty()
        && !faults::can_fault(&nest.body)
        && nest.body.walk().all(is_bounded)
}

fn may_fail_after_writing(steps: &[Step], array: ArrayId, is_gpu: bool) -> bool {
    let writes = |step: &&Step| matches!(step, Step::Run(stage, _) if stage.writes(array));
    let mut all = steps.iter().flat_map(|step| step.on(is_gpu));
    let may_fail = |step: &Step| match step {
        Step::Compute(it, _) => faults::can_fault(&it.body),
        Step::Run(stage, _) => is_gpu || !is_sure_on_rayon(stage),
        Step::While(..) | Step::ByTarget { .. } => is_gpu,
        _ => true,
    };
    let is_repeated = |step: &Step| {
        let inner = step.on(is_gpu);
        matches!(step, Step::While(..))
            && inner.iter().any(writes)
            && inner.into_iter().any(may_fail)
    };
    all.clone().any(is_repeated) || all.find(writes).is_some() && all.any(may_fail)
}
