//! A flag that changes only once, such as `is_first`, or the tag of an `Option` that holds the best so far.
//!
//! The iteration that changes it runs alone. Those before and after it are two loops in which the flag
//! is a constant, and so no obstacle.

use super::search;
use crate::analysis::reductions;
use crate::ir::{
    Binary, Compare, Fault, InputId, Nest, Op, Place, Rewrite, Scalar, Step, Stmt, VarId,
    edit_blocks, jumps_out_of, statements,
};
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
    let (before, mut after) = (nest.assuming(flag, !last), nest.assuming(flag, last));
    // The legality test.
    statements(&after.body)
        .into_iter()
        .all(|statement| gives(&after, statement, flag).is_none_or(|new| new == Some(last)))
        .then_some(())?;
    edit_blocks(&mut after.body, &mut |block| {
        block.retain(|statement| !matches!(*statement, Stmt::Assign(to, _) if to == flag))
    });
    planner.rewrites.push(Rewrite::Peeling(nest.variables[flag].name.clone()));

    let [count, first] =
        planner.sizes(nest, ["iterations", "first"], |ir| [ir.trips(each.range), ir.size(0)]);
    let body = &before.outermost().0.body;
    let is_sure = jumps_out_of(body).is_empty()
        && body.iter().any(|statement| gives(&before, statement, flag) == Some(Some(last)));
    if !is_sure {
        let waiting =
            planner.apart(|planner| until_change(planner, before, flag, !last, [count, first]))?;
        let (then, otherwise) = if last { (Vec::new(), waiting) } else { (waiting, Vec::new()) };
        planner.push(Step::If { condition: slot, then, otherwise });
    }
    let next = alone(planner, nest, first, count)?;
    planner.update(nest, |ir| {
        // An iteration may change it back before it ends.
        let [count, next, flag] = [count, next, slot].map(|slot| ir.input(slot));
        let is_over = ir.compare(Compare::Equal, next, count);
        let has_changed = if last { flag } else { ir.not(flag) };
        let is_right = ir.binary(Binary::Or, is_over, has_changed);
        ir.check(is_right, Fault::Guard);
        Vec::new()
    });
    let rest = planner.between(&after, Some(next), count);
    planner.plan(&rest)
}

/// Runs the iteration with this ordinal, if there is one, and gives the ordinal after it.
fn alone(planner: &mut Planner, nest: &Nest, first: InputId, count: InputId) -> Option<InputId> {
    let [next] = planner.sizes(nest, ["next"], |ir| {
        let [count, first] = [count, first].map(|slot| ir.input(slot));
        let next = ir.with(Binary::Add, first, 1);
        [ir.binary(Binary::Min, next, count)]
    });
    planner.serial(nest, [first, next], Place::Target).map(|()| next)
}

/// What the statement assigns to the flag, which is `Some(None)` if that is no constant.
fn gives(nest: &Nest, statement: &Stmt, flag: VarId) -> Option<Option<bool>> {
    let Stmt::Assign(to, value) = *statement else { return None };
    (to == flag).then(|| nest.integer(value).map(|bit| bit != 0))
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
    leaving.has_exit().then_some(())?;
    search::plan(planner, &leaving)?;
    planner.update(&before, |ir| {
        let [count, number] = [count, number].map(|slot| ir.input(slot));
        let (is_found, ordinal) = (ir.is_nonzero(number), ir.with(Binary::Sub, number, 1));
        vec![(first, ir.select(is_found, ordinal, count))]
    });
    Some(())
}
