//! A flag that changes only once, such as `is_first`, or the tag of an `Option` that holds the best so far.
//!
//! The iteration that changes it runs alone. Those before and after it are two loops in which the flag
//! is a constant, and so no obstacle.

use super::search;
use crate::analysis::reductions;
use crate::ir::prelude::*;
use crate::passes::canonical::specialise::assuming;
use crate::passes::planner::Planner;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let flags = reductions::others(nest).into_iter();
    let flags = flags.filter(|&variable| nest.variables[variable].ty == Scalar::Bool);
    let mut guesses = flags.flat_map(|flag| [(flag, true), (flag, false)]);
    guesses.find_map(|(flag, last)| planner.attempt(|planner| around(planner, nest, flag, last)))
}

/// `last` is what the flag ends as.
fn around(planner: &mut Planner, nest: &Nest, flag: VarId, last: bool) -> Option<()> {
    let (each, slot) = (nest.outermost().0, nest.seed(flag)?);
    let (before, mut after) = (assuming(nest, flag, !last), assuming(nest, flag, last));
    // The legality test.
    require(after.body.values_of(flag).all(|new| after.integer(new) == Some(last.into())))?;
    drop_where(&mut after.body, |statement| statement.is_assignment_to(flag));
    planner.rewrites.push(Rewrite::Peeling(nest.variables[flag].name.clone()));

    let [count, first] =
        planner.sizes(nest, ["iterations", "first"], |ir| [ir.trips(each.range), ir.size(0)]);
    let body = &before.outermost().0.body;
    let is_last = |new| before.integer(new) == Some(last.into());
    let changes = |it: &Stmt| it.is_assignment_to(flag) && it.values_of(flag).all(is_last);
    if body.jumps() || !body.iter().any(changes) {
        let waiting =
            planner.apart(|planner| until_change(planner, before, flag, !last, [count, first]))?;
        let (then, otherwise) = if last { (Vec::new(), waiting) } else { (waiting, Vec::new()) };
        planner.push(Step::If { condition: slot, then, otherwise });
    }
    let next = planner.alone(nest, first, count)?;
    planner.update(nest, |ir| {
        // An iteration may change it back before it ends.
        let is_right = ir.binary(Or, (Equal, next, count), (Equal, slot, last));
        ir.check(is_right, Fault::Guard);
        Vec::new()
    });
    planner.plan(&planner.between(&after, Some(next), count))
}

/// Runs the iterations that leave the flag as `old`, and sets `first` to the ordinal of the next.
fn until_change(
    planner: &mut Planner,
    before: Nest,
    flag: VarId,
    old: bool,
    [count, first]: [InputId; 2],
) -> Option<()> {
    let (number, label) = (planner.slot("number", Scalar::Usize), before.outermost().0.label);
    let mut ir = planner.copier(&before);
    ir.edit(&before.body, &mut |ir, statement| match *statement {
        Stmt::Assign(to, value) if to == flag => {
            let (value, exit) = (ir.get(value), Stmt::Break(ir.label(label)));
            let changes = if old { ir.not(value) } else { value };
            match *ir.nest.op(changes) {
                Op::Const(truth) if truth.bits == 0 => {}
                Op::Const(_) => ir.push(exit),
                _ => ir.when(changes, |ir| ir.push(exit)),
            }
            true
        }
        _ => false,
    });
    let leaving = Nest { resume: Some(number), ..ir.into_nest() };
    require(leaving.has_exit())?;
    search::plan(planner, &leaving)?;
    planner.update(&before, |ir| {
        vec![(first, ir.select((Equal, number, 0), count, (Sub, number, 1)))]
    });
    Some(())
}
