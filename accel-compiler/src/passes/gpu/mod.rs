//! Gives each kernel its GPU schedules, and the launch what they rest on.

mod agreement;
mod contraction;
mod grid;
mod mappings;
mod segmented;
mod stencil;
mod threads;
mod unroll;

use super::context::Context;
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::width;
use crate::ir::{
    Compare, Dimension, Formula, Hints, Kernel, Launch, Mapping, Nest, Node, Rewrite, Unrolled,
    stages_mut,
};

pub fn run(kernel: &mut Kernel, cx: &Context) {
    // Other stages are of accel's own making, or must work out a value twice with the same roundings.
    let is_distributed = cx.own.directives.hints == Hints::default()
        && kernel.remarks.rewrites.iter().all(|done| {
            matches!(done, Rewrite::Interchange(_) | Rewrite::Blocks { .. } | Rewrite::Induction(_))
                || matches!(done, Rewrite::Distribution { in_order, .. } if in_order.is_empty())
        });
    for stage in kernel.program.iter_mut().flat_map(|program| stages_mut(&mut program.steps)) {
        schedule(stage, is_distributed.then_some(cx));
    }
    match kernel.program {
        Some(_) => usual(kernel),
        None => schedule(kernel, Some(cx)),
    }
}

/// With no context, it gets only the usual mappings.
fn schedule(kernel: &mut Kernel, cx: Option<&Context>) {
    usual(kernel);
    cx.iter().for_each(|cx| tune(kernel, cx));
    threads::plan(kernel);
    kernel.schedule.segmented = cx.and_then(|cx| segmented::find(kernel, cx)).map(Box::new);
    let segmented = kernel.schedule.segmented.iter().flat_map(|_| mappings::segmented());
    kernel.schedule.alternatives.extend(segmented);
    kernel.schedule.stencil = cx.and_then(|_| stencil::of(kernel)).map(Box::new);
}

/// After the rayon schedule, whose sums may have another order.
pub fn set_agreements(kernel: &mut Kernel, _: &Context) {
    let stages = kernel.program.iter_mut().flat_map(|program| stages_mut(&mut program.steps));
    for inner in stages {
        inner.schedule.agreements = agreement::of(inner);
    }
    kernel.schedule.agreements = agreement::of(kernel);
}

pub fn is_contraction(mut kernel: Kernel) -> bool {
    kernel.schedule.grid = grid::of(&kernel);
    contraction::find(&kernel).is_some()
}

/// The mappings that suit any launch and any adapter.
fn usual(kernel: &mut Kernel) {
    let is_vetoed = kernel.nest.needs_cpu(kernel.origin.floats);
    kernel.schedule.gpu_veto =
        is_vetoed.then_some("`exact` keeps functions such as `sin` off the GPU");
    kernel.schedule.grid = grid::of(kernel);
    let variants = [&kernel.fast].into_iter().chain(&kernel.checked);
    kernel.schedule.usual = variants.map(|variant| mappings::usual(kernel, variant)).collect();
}

fn tune(kernel: &mut Kernel, cx: &Context) {
    kernel.schedule.contraction = contraction::find(kernel).map(Box::new);
    if kernel.schedule.contraction.as_ref().is_some_and(|found| !found.nest.fusible.is_empty()) {
        // So that the usual mapping gives the same bits.
        kernel.nest.fusible = contraction::fusible(kernel);
    }
    kernel.schedule.unrolled = unroll::of(kernel).map(Box::new);
    kernel.schedule.alternatives = mappings::alternatives(kernel, &cx.own.directives.hints);

    let Kernel { nest, dimensions, launch, schedule, .. } = kernel;
    schedule.unrolled.take_if(|_| !schedule.alternatives.iter().any(|mapping| mapping.is_unrolled));
    if schedule.contraction.is_some()
        || schedule.alternatives.iter().any(Mapping::needs_regular_launch)
    {
        launch.regular = loops_run_in_full(nest, dimensions, launch);
    }
    if let Some(Unrolled { nest, variant }) = schedule.unrolled.as_deref() {
        let mut ranges = Ranges::resume(nest, dimensions, launch);
        let labels: Vec<_> = dimensions.iter().map(|dimension| dimension.label).collect();
        launch.regular.extend(width::conditions(&variant.widths, &nest.body, &labels, &mut ranges));
        launch.formulas = ranges.formulas;
    }
    if let Some(found) = &schedule.contraction {
        launch.regular.extend(contraction::conditions(found, &mut launch.formulas));
    }
    launch.regular.sort();
    launch.regular.dedup();
}

/// That each ragged loop reaches its limit, as it does over chunks that divide their slice.
fn loops_run_in_full(nest: &Nest, dimensions: &[Dimension], launch: &mut Launch) -> Vec<Formula> {
    let mut ranges = Ranges::resume(nest, dimensions, launch);
    let ragged = nest.loops().filter(|each| !nest.is_uniform(each.range.end));
    let conditions = ragged.filter_map(|each| {
        let bounds = [nest.uniform_limit(each.range.end)?, each.range.end];
        let [limit, end] = bounds.map(|bound| ranges.of(bound, &Guards::default()));
        Some(ranges.add(Node::Compare(Compare::LessEqual, limit, end)))
    });
    let conditions = conditions.collect();
    launch.formulas = ranges.formulas;
    conditions
}
