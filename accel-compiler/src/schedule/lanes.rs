//! Inner loops on rayon whose float sums get several accumulators, so that they vectorise.
//!
//! The iterations keep their order. Only the accumulator that each adds to rotates.

use super::{Kernel, levels};
use crate::analysis::coverage::jumps_out_of;
use crate::analysis::defined::{self, Cell};
use crate::analysis::reductions::Reduction;
use crate::analysis::updates::updates;
use crate::analysis::{magnitudes, rounding};
use crate::front::directives::Floats;
use crate::front::survey::Loop;
use crate::ir::{Binary, For, Home, Label, Nest, Op, Stmt, VarId, statements};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_BODY: usize = 80;

pub struct Lanes {
    pub accumulators: Vec<Reduction>,
    /// If one of these comes out infinite or NaN, the loop runs again in order.
    pub retried: Vec<VarId>,
}

/// The accumulators of each such loop of the proved variant.
pub fn find(kernel: &Kernel, all: &[Loop]) -> BTreeMap<Label, Lanes> {
    let nest = &kernel.nest;
    // A contraction vectorises across its iterations, and must give the same bits where it cannot.
    if kernel.floats == Floats::Exact || kernel.contraction.is_some() || !nest.contests.is_empty() {
        return BTreeMap::new();
    }
    let pinned = LazyCell::new(|| rounding::across_inner_loops(nest));
    let laned = |statement: &Stmt| {
        let Stmt::For(each) = statement else { return None };
        let is_free =
            levels::as_written(nest, each, all).is_none_or(|own| own.directives.seq.is_none());
        let is_counted = kernel.dimension_of(each.label).is_some() || !each.range.inclusive;
        (is_free
            && is_counted
            && !levels::is_short(nest, each.range)
            && can_vectorise(kernel, each))
        .then_some(())?;
        let accumulators = accumulators(nest, each, &pinned);
        let retried = retried(nest, each, &accumulators);
        (!accumulators.is_empty()).then_some((each.label, Lanes { accumulators, retried }))
    };
    statements(&kernel.proved.body).into_iter().filter_map(laned).collect()
}

/// The private sums that may overflow in one order only, if the loop can run a second time from the
/// accumulators' old values.
pub(super) fn retried(nest: &Nest, each: &For, accumulators: &[Reduction]) -> Vec<VarId> {
    let is_accumulator = |variable| accumulators.iter().any(|found| found.variable == variable);
    let can_repeat = carried(nest, each).into_iter().all(is_accumulator)
        && nest.arrays_in(&each.body, true).is_disjoint(&nest.arrays_in(&each.body, false));
    let at_risk = accumulators.iter().filter(|found| {
        can_repeat
            && nest.variables[found.variable].home == Home::Private
            && magnitudes::is_at_risk(nest, &each.body, found)
    });
    at_risk.map(|found| found.variable).collect()
}

fn can_vectorise(kernel: &Kernel, each: &For) -> bool {
    let (nest, all) = (&kernel.nest, statements(&each.body));
    let is_simple = |statement: &&Stmt| match statement {
        Stmt::For(_) | Stmt::Loop(..) | Stmt::Check(..) => false,
        Stmt::Let(value) if let Op::Math(function, _) = nest.op(*value) => function.keeps_bits(),
        _ => nest.access(statement).is_none_or(|(access, _)| {
            nest.is_arithmetic(access.index) && nest.stride(access.index, each.index).is_some()
        }),
    };
    all.len() <= LONGEST_BODY + magnitudes::STATEMENTS_PER_UPDATE * kernel.reductions.len()
        && all.iter().all(is_simple)
        && jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false))
}

/// The variables that one iteration leaves to the next.
fn carried(nest: &Nest, each: &For) -> BTreeSet<VarId> {
    let early = defined::read_early(nest, &each.body);
    let assigned = statements(&each.body).into_iter().filter_map(|statement| match *statement {
        Stmt::Assign(to, _) if early.contains(&Cell::Variable(to)) => Some(to),
        _ => None,
    });
    assigned.collect()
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
    carried(nest, each).into_iter().filter_map(accumulator).collect()
}
