//! Index-set splitting: the iterations before one value of the counter, that one, and those after it.
//!
//! ```text
//! for i in 0..n { a[i] <- a[i] / a[k] }    =>    for i in 0..k { .. }; i = k { .. }; for i in k + 1..n { .. }
//! ```
//!
//! They keep their order, so any point is legal. It is one where a store crosses a fixed load, or one that
//! the loop compares its counter with, and each part knows the outcome of that comparison.

use crate::analysis::dependence::distance;
use crate::ir::prelude::*;
use crate::passes::canonical::specialise::beside;
use crate::passes::planner::{Planner, trips};
use std::collections::BTreeSet;

/// Each is tried by itself, and its parts may be split again.
const MOST_POINTS: usize = 2;

pub(super) fn at_crossing(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let crossing = distance::crossings(nest, nest.outermost().0).into_iter().next()?;
    around(planner, nest, &crossing.at, [nest, nest], true)
}

pub(super) fn at_comparison(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let each = nest.outermost().0;
    let points = nest.needed(&each.body).into_iter().filter_map(|value| match *nest.op(value) {
        Op::Compare(_, counter, point) | Op::Compare(_, point, counter)
            if counter == each.index =>
        {
            Some(point)
        }
        _ => None,
    });
    // A check leaves nothing to choose between.
    let limits: BTreeSet<_> = each.body.checks().flat_map(|it| nest.op(it.0).operands()).collect();
    let mut points: BTreeSet<_> = points.filter(|point| !limits.contains(point)).collect();
    points.retain(|&point| nest.is_uniform(point) && nest.is_speculable(point));
    points.into_iter().take(MOST_POINTS).find_map(|point| {
        let [before, after] = [false, true].map(|is_after| beside(nest, point, is_after));
        let (at, may_precede) = (Polynomial::atom(point), point != each.range.start);
        planner.attempt(|planner| around(planner, nest, &at, [&before, &after], may_precede))
    })
}

fn around(
    planner: &mut Planner,
    nest: &Nest,
    point: &Polynomial,
    [before, after]: [&Nest; 2],
    may_precede: bool,
) -> Option<()> {
    let each = nest.outermost().0;
    let may_precede = may_precede && *point != nest.polynomial(each.range.start);
    planner.rewrites.push(if may_precede { Rewrite::Split } else { Rewrite::FirstApart });
    let [zero, first, next, count] =
        planner.sizes(nest, ["zero", "first", "next", "iterations"], |ir| {
            let (count, end) = (trips(ir, nest), ir.polynomial(point, nest.ty(each.index)));
            let [first, next] = [false, true].map(|inclusive| {
                let passed = ir.trips(Range { end, inclusive, ..each.range });
                ir.binary(Min, passed, count)
            });
            [ir.size(0), first, next, count]
        });
    if may_precede {
        // From a constant start, the part would seem always to reach a constant point.
        planner.plan(&planner.between(before, Some(zero), first))?;
    }
    planner.serial(nest, [first, next], Place::Target)?;
    planner.plan(&planner.between(after, Some(next), count))
}
