//! Decides which Rust functions a kernel gets for rayon, and what shape their loops have.
//!
//! Each function, and each copy of one for another instruction set, costs the user build time. So a
//! kernel gets only those that can be faster than another.

mod meter;
mod split_sums;
mod vectors;

use super::context::Context;
use crate::analysis::numbers::never_nan;
use crate::ir::{
    Blocking, Contraction, CpuCode, Floats, Kernel, Place, Step, TaskCode, Variant, Vectors,
};

pub fn run(kernel: &mut Kernel, cx: &Context) {
    match &mut kernel.program {
        Some(program) => stages(&mut program.steps, true),
        None => {
            kernel.schedule.split_sums = split_sums::find(kernel, cx);
            kernel.schedule.cpu = tuned(kernel);
        }
    }
}

fn stages(steps: &mut [Step], may_be_on_rayon: bool) {
    for step in steps {
        match step {
            Step::Run(stage, place) if may_be_on_rayon || *place == Place::Host => {
                stage.schedule.cpu = tuned(stage)
            }
            Step::Run(stage, _) => stage.schedule.cpu = for_spot_checks(stage),
            Step::ByTarget { gpu, cpu } => {
                stages(gpu, false);
                stages(cpu, may_be_on_rayon);
            }
            _ => step.blocks_mut().into_iter().for_each(|inner| stages(inner, may_be_on_rayon)),
        }
    }
}

fn task(kernel: &Kernel, variant: &Variant) -> TaskCode {
    TaskCode { vectors: Vectors::Baseline, charges: meter::charges(kernel, variant) }
}

fn tuned(kernel: &Kernel) -> CpuCode {
    let fast =
        TaskCode { vectors: vectors::widest_that_gains(kernel), ..task(kernel, &kernel.fast) };
    // Variants may differ only in the integers that the GPU narrows.
    let checked = kernel.checked.as_ref().map(|variant| (variant, task(kernel, variant)));
    let checked = checked
        .filter(|(variant, own)| variant.body != kernel.fast.body || own.charges != fast.charges);
    CpuCode {
        fast: Some(fast),
        checked: checked.map(|(_, own)| own),
        blocking: kernel
            .schedule
            .contraction
            .as_ref()
            .filter(|found| found.is_plain())
            .map(|found| blocking(found, kernel.origin.floats)),
    }
}

/// Only the check of a shader's first launch runs it, on a sample.
fn for_spot_checks(kernel: &Kernel) -> CpuCode {
    let checked = kernel.checked.as_ref().map(|variant| task(kernel, variant));
    CpuCode { fast: checked.is_none().then(|| task(kernel, &kernel.fast)), checked, blocking: None }
}

fn blocking(of: &Contraction, floats: Floats) -> Blocking {
    let is_wide = of.variables.iter().any(|&id| of.nest.variables[id].ty.bits() == 64);
    let rows = match (of.is_product(), is_wide) {
        (false, _) => 1,
        (true, true) => 2,
        (true, false) => 4,
    };
    // Some CPUs break a tie of zeros otherwise than a comparison does.
    let numbers =
        (floats != Floats::Exact).then(|| never_nan(&of.nest, &[&of.begin, &of.step, &of.end]));
    Blocking { rows, numbers: numbers.unwrap_or_default() }
}
