//! Inner loops on rayon whose float sums get several accumulators, so that they vectorise.
//!
//! The iterations keep their order. Only the accumulator that each adds to rotates.

use crate::analysis::updates::updates;
use crate::analysis::{magnitudes, reductions, rounding};
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, For, Home, Kernel, Label, Nest, Op, Reduction, SplitSums, Stmt, VarId, jumps_out_of,
    number, statements,
};
use crate::passes::context::Context;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_BODY: usize = 80;
/// The same on every CPU, so that the bits are too.
const LANES: u32 = 32;

/// The accumulators of each such loop of a nest that stands for the fast variant.
pub fn find(kernel: &Kernel, nest: &Nest, cx: &Context) -> BTreeMap<Label, SplitSums> {
    // A contraction vectorises across its iterations, and must give the same bits where it cannot.
    if cx.keeps_sums(&kernel.nest)
        || kernel.schedule.contraction.as_ref().is_some_and(|found| found.fits_blocks())
        || !nest.arg_reductions.is_empty()
    {
        return BTreeMap::new();
    }
    let pinned = LazyCell::new(|| rounding::across_inner_loops(nest));
    let laned = |statement: &Stmt| {
        let Stmt::For(each) = statement else { return None };
        let is_free = cx.is_free(nest, each);
        let is_counted = kernel.dimension_of(each.label).is_some() || !each.range.inclusive;
        (is_free && is_counted && !nest.is_short(each.range) && can_vectorise(kernel, nest, each))
            .then_some(())?;
        let mut accumulators = accumulators(nest, each, &pinned);
        // The spot check follows only the kernel's own variables.
        accumulators
            .retain(|found| (number(found.variable) as usize) < kernel.nest.variables.len());
        let retried = magnitudes::retried(nest, each, &accumulators);
        let mut restored = Vec::from_iter(reductions::carried(nest, each));
        restored
            .retain(|&id| !retried.is_empty() && accumulators.iter().all(|sum| sum.variable != id));
        (!accumulators.is_empty()).then_some((
            each.label,
            SplitSums { accumulators, retried, restored, lanes: LANES, shortest: 4 * LANES },
        ))
    };
    statements(&nest.body).into_iter().filter_map(laned).collect()
}

fn can_vectorise(kernel: &Kernel, nest: &Nest, each: &For) -> bool {
    let all = statements(&each.body);
    let is_simple = |statement: &&Stmt| match statement {
        Stmt::For(_) | Stmt::Loop(..) | Stmt::Check(..) => false,
        Stmt::Let(value) if let Op::Math(function, _) = nest.op(*value) => function.keeps_bits(),
        _ => nest.access(statement).is_none_or(|(access, _)| {
            nest.is_arithmetic(access.index) && nest.stride(access.index, each.index).is_some()
        }),
    };
    all.len() <= LONGEST_BODY + magnitudes::STATEMENTS_PER_UPDATE * kernel.reductions().len()
        && all.iter().all(is_simple)
        && jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false))
}

fn accumulators(nest: &Nest, each: &For, pinned: &BTreeSet<VarId>) -> Vec<Reduction> {
    let in_order = rounding::in_order(nest, &each.body);
    let accumulator = |variable| {
        let (cell, own) = (Cell::Variable(variable), &nest.variables[variable]);
        let updates = updates(nest, &each.body, cell).ok()?;
        let found = Reduction { variable, ty: own.ty, operator: updates.operator, tally: None };
        let may_reorder = match found.rounding() {
            // Only the kernel's own products are checked to stay in range.
            Some(Binary::Mul) if own.home == Home::Private => false,
            Some(_) => !in_order.contains(&cell) && !pinned.contains(&variable),
            None => own.ty.is_float() && updates.wiping.is_empty(),
        };
        may_reorder.then_some(found)
    };
    reductions::carried(nest, each).into_iter().filter_map(accumulator).collect()
}
