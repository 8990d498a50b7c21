//! Checks that the cursors of one array, as those of a partition, have not met.

use crate::analysis::cursors::Cursor;
use crate::ir::{Binary, Compare, Copier, Fault, Nest, Value, VarId};
use crate::passes::planner::Planner;
use crate::passes::serial::start_of;
use std::collections::BTreeMap;

/// `ends` gives a cursor's first and last value.
pub fn check_apart(
    ir: &mut Copier,
    cursors: &[Cursor],
    ends: impl Fn(&mut Copier, VarId) -> [Value; 2],
) {
    for pair in pairs(cursors) {
        let [[a, b], [c, d]] = pair.map(|cursor| {
            let ends = ends(ir, cursor.variable);
            places(ir, cursor, ends)
        });
        let apart = [(b, a), (d, c), (b, c), (d, a)]
            .map(|(end, start)| ir.compare(Compare::LessEqual, end, start));
        let any =
            apart.into_iter().reduce(|a, b| ir.binary(Binary::Or, a, b)).expect("there are four");
        ir.check(any, Fault::Guard);
    }
}

/// Has the host check after the steps of `work`. A chain finds the cursors' ends only as it stores.
pub fn check_afterwards(
    planner: &mut Planner,
    nest: &Nest,
    cursors: &[Cursor],
    work: impl FnOnce(&mut Planner) -> Option<()>,
) -> Option<()> {
    let mut firsts = BTreeMap::new();
    for &Cursor { variable, .. } in pairs(cursors).flatten() {
        firsts
            .entry(variable)
            .or_insert_with(|| planner.slot("first", nest.variables[variable].ty));
    }
    if firsts.is_empty() {
        return work(planner);
    }
    planner.update(nest, |ir| firsts.iter().map(|(&id, &slot)| (slot, start_of(ir, id))).collect());
    work(planner)?;
    planner.update(nest, |ir| {
        check_apart(ir, cursors, |ir, id| [ir.input(firsts[&id]), start_of(ir, id)]);
        Vec::new()
    });
    Some(())
}

fn pairs(cursors: &[Cursor]) -> impl Iterator<Item = [&Cursor; 2]> {
    cursors.iter().enumerate().flat_map(|(at, first)| {
        let others = cursors[..at].iter().filter(|other| other.array == first.array);
        others.map(move |second| [first, second])
    })
}

/// The range that a cursor has stored in.
fn places(ir: &mut Copier, cursor: &Cursor, [start, end]: [Value; 2]) -> [Value; 2] {
    let shift =
        cursor.shift.as_constant().expect("an array with several cursors has constant shifts");
    let [low, high] = (if cursor.rises { [start, end] } else { [end, start] })
        .map(|at| ir.binary(Binary::Add, at, shift));
    ir.guard(Compare::LessEqual, low, high);
    [low, high]
}
