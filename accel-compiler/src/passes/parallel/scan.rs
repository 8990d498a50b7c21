//! Variables that a loop accumulates into and also looks at make a `Scan`: running sums, maxima and cursors.
//!
//! It is legal if their updates need no other effect of the loop, and if all else is independent.

use super::recognise;
use crate::analysis::updates::updates;
use crate::analysis::{cursors, reductions, slice};
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use crate::passes::space::Space;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let nest = &recognise::simplified(planner, nest);
    let (each, mut variables) = (nest.outermost().0, reductions::others(nest));
    variables.extend(totals_of(nest, &variables));
    let summary = slice::updates_of(nest, each, &variables).filter(|_| !variables.is_empty())?;
    let running = variables.iter().map(|&variable| {
        let found = updates(nest, &summary, Cell::Variable(variable)).ok()?;
        let may_round = !nest.variables[variable].ty.is_float() || !planner.cx.keeps_sums(nest);
        (found.wiping.is_empty() && may_round)
            .then(|| Reduction::new(nest, variable, found.operator))
    });
    let running: Vec<_> = running.collect::<Option<_>>()?;
    require(Segment::bytes(&running) <= Segment::MOST_RUNNING_BYTES)?;
    require(planner.may_reorder(&running))?;
    planner.reductions(nest, &variables)?;
    let cursors = cursors::find(nest, &variables);
    for cursor in cursors.iter().filter(|cursor| nest.variables[cursor.variable].ty.bits() < 64) {
        keep_from_coming_round(planner, nest, cursor.variable)?;
    }
    let mut compacted: Vec<_> = cursors.iter().map(|cursor| cursor.array).collect();
    compacted.dedup();
    let space = Space::outermost(nest, &compacted, planner.cx)?;

    let scanned = running.iter().filter(|own| cursors.iter().all(|it| it.variable != own.variable));
    let scans =
        scanned.map(|it| Rewrite::Scan(nest.name(Cell::Variable(it.variable)), it.operator));
    let compactions = compacted.iter().map(|&it| Rewrite::Compaction(nest.name(Cell::Array(it))));
    planner.rewrites.extend(scans.chain(compactions));
    let stage = space.kernel(planner.pared(nest.clone()), ParOp::Scan(running), planner.cx);
    planner.run(stage, Place::Target);
    Some(())
}

fn keep_from_coming_round(planner: &mut Planner, nest: &Nest, cursor: VarId) -> Option<()> {
    let mut is_bounded = None;
    planner.update(nest, |ir| {
        is_bounded = ir.aside(|ir| cursors::travel(ir, nest, &nest.body, cursor)).map(|travel| {
            ir.recompute(travel);
            ir.guard(Less, travel, Scalar::I32.greatest());
        });
        Vec::new()
    });
    is_bounded
}

/// The other float sums that have the terms of a running one, and so must end where it does.
fn totals_of(nest: &Nest, running: &[VarId]) -> Vec<VarId> {
    let terms = |variable| -> Vec<_> {
        let term = |value| match *nest.op(value) {
            Op::Binary(Add, a, b) if nest.ty(a).is_float() => {
                Some(if nest.reads(a, variable) { b } else { a })
            }
            _ => None,
        };
        nest.body.values_of(variable).filter_map(term).collect()
    };
    let known: Vec<_> = running.iter().map(|&id| terms(id)).filter(|all| !all.is_empty()).collect();
    let others = nest.shared_in(&nest.body).into_iter().filter(|id| !running.contains(id));
    others.filter(|&id| known.contains(&terms(id))).collect()
}
