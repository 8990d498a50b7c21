//! Gives each kernel its GPU schedules, and the launch what they rest on.

mod agreement;
mod contraction;
mod grid;
mod interior;
mod jams;
mod mappings;
mod segmented;
mod stencil;
mod threads;
mod tilings;
mod unroll;

use super::context::Context;
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;

use crate::ir::{
    Compare, Contraction, Dimension, For, Formula, Hints, Kernel, Launch, Mapping, Nest, Node,
    Rewrite, Shape, number, stages_mut,
};

pub fn run(kernel: &mut Kernel, cx: &Context) {
    // Other stages are of accel's own making, or must work out a value twice with the same roundings.
    let is_distributed = cx.own.directives.hints == Hints::default()
        && kernel.remarks.rewrites.iter().all(|done| {
            matches!(done, Rewrite::Interchange(_) | Rewrite::Blocks { .. } | Rewrite::Induction(_))
                || matches!(done, Rewrite::Columns | Rewrite::Skip | Rewrite::Confinement(_))
                || matches!(done, Rewrite::Distribution { in_order, .. } if in_order.is_empty())
        });
    for stage in kernel.program.iter_mut().flat_map(|program| stages_mut(&mut program.steps)) {
        let is_round = stage.remarks.is_round && cx.own.directives.hints == Hints::default();
        let is_whole = stage
            .remarks
            .rewrites
            .iter()
            .any(|it| matches!(it, Rewrite::Owners(_) | Rewrite::Skewing));
        schedule(stage, (is_distributed || is_round || is_whole).then_some(cx));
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
    kernel.schedule.alternatives.extend(mappings::with_wide_atomics(kernel));
    kernel.schedule.alternatives.extend(mappings::chain(kernel));
    kernel.schedule.segmented = cx.and_then(|cx| segmented::find(kernel, cx)).map(Box::new);
    let segmented = kernel.schedule.segmented.iter().flat_map(|_| mappings::segmented());
    kernel.schedule.alternatives.extend(segmented);
    if let Some(cx) = cx.filter(|cx| cx.may_reshape(&kernel.nest)) {
        contraction::turns::cut(kernel, cx);
        kernel.schedule.alternatives.extend(tilings::in_parts(kernel).into_iter().flatten());
    }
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

pub fn as_contraction(mut kernel: Kernel) -> Option<Contraction> {
    kernel.schedule.grid = grid::of(&kernel);
    contraction::find(&kernel, &|_| true)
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
    let found = contraction::find(kernel, &|each| cx.is_free(&kernel.nest, each));
    kernel.schedule.contraction =
        found.filter(|of| !tilings::has_strided_windows(of)).map(Box::new);
    if let Some(found) = &kernel.schedule.contraction {
        // So that the other mappings give the same bits.
        let count = kernel.nest.values.len() as u32;
        kernel.nest.fusible =
            found.nest.fusible.iter().copied().filter(|&it| number(it) < count).collect();
    }
    kernel.schedule.unrolled = unroll::of(kernel).map(Box::new);
    if kernel.schedule.contraction.as_deref().is_none_or(tilings::has_windows) {
        kernel.schedule.jammed = contraction::jammed(kernel).map(Box::new);
    }
    kernel.schedule.alternatives = mappings::alternatives(kernel, &cx.own.directives.hints);
    let whole = kernel.nest.loops().filter(|each| contraction::reaches_its_limit(kernel, each));
    let whole: Vec<_> = whole.map(|each| each.label).collect();

    let Kernel { nest, dimensions, launch, schedule, .. } = kernel;
    schedule.unrolled.take_if(|_| !schedule.alternatives.iter().any(|mapping| mapping.is_unrolled));
    schedule
        .jammed
        .take_if(|_| !schedule.alternatives.iter().any(|it| matches!(it.shape, Shape::Jam(_))));
    if schedule.contraction.is_some()
        || schedule.alternatives.iter().any(Mapping::needs_regular_launch)
    {
        launch.regular =
            loops_run_in_full(nest, dimensions, launch, |each| whole.contains(&each.label));
    }
    launch.regular.extend(schedule.unrolled.iter().flat_map(|form| &form.conditions));
    for pieces in
        schedule.contraction.iter().map(|found| &found.pieces).chain(schedule.jammed.as_deref())
    {
        launch.regular.extend(contraction::conditions(pieces, &mut launch.formulas));
    }
    if let Some(found) = &schedule.contraction {
        launch.wide = contraction::wide_windows(found, &mut launch.formulas);
    }
    launch.regular.sort();
    launch.regular.dedup();
}

/// That each of the chosen ragged loops reaches its limit, as it does over chunks that divide their slice.
pub fn loops_run_in_full(
    nest: &Nest,
    dimensions: &[Dimension],
    launch: &mut Launch,
    is_chosen: impl Fn(&For) -> bool,
) -> Vec<Formula> {
    let mut ranges = Ranges::resume(nest, dimensions, launch);
    let ragged = nest.loops().filter(|each| !nest.is_uniform(each.range.end) && is_chosen(each));
    let conditions = ragged.filter_map(|each| {
        let bounds = [nest.uniform_limit(each.range.end)?, each.range.end];
        let [limit, end] = bounds.map(|bound| ranges.of(bound, &Guards::default()));
        Some(ranges.add(Node::Compare(Compare::LessEqual, limit, end)))
    });
    let conditions = conditions.collect();
    launch.formulas = ranges.formulas;
    conditions
}
