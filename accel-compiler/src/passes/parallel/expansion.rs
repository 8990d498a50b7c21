//! Scalar expansion: an inner loop that keeps the outer one in order gets a nest of its own, and what it needs
//! from the rest of an iteration reaches it through scratch.
//!
//! ```text
//! for i { e = dot(x[i], w) - y[i]; for j { g[j] += e * x[i][j] } }
//!     =>    for i { s[i] = dot(x[i], w) - y[i] }    for i { for j { g[j] += s[i] * x[i][j] } }
//! ```
//!
//! The second nest can then be interchanged.

use crate::analysis::{reductions, slice};
use crate::ir::prelude::*;
use crate::passes::planner::{self, Planner};
use crate::passes::space::Space;
use std::collections::BTreeSet;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (outer, prelude) = nest.outermost();
    let is_contended = |statement: &Stmt| {
        let mut written = nest.written_in(statement.as_block()).into_iter();
        statement.as_for().is_some()
            && written.any(|array| Space::for_array(nest, array, planner.cx).is_none())
    };
    let at = outer.body.iter().position(is_contended)?;
    let (before, [own, after @ ..]) = outer.body.split_at(at) else { return None };
    let rest = [before, after].concat();
    require(are_apart(nest, &rest, own.as_block(), after) && !before.jumps() && !own.jumps())?;

    // Arithmetic is done again, behind the same checks.
    let made: BTreeSet<_> = before.iter().filter_map(Stmt::as_let).collect();
    let used = own
        .walk()
        .flat_map(|inner| inner.as_let().map_or_else(|| inner.uses(), |it| nest.op(it).operands()));
    let (repeated, passed): (BTreeSet<_>, BTreeSet<_>) =
        used.filter(|value| made.contains(value)).partition(|&value| nest.is_arithmetic(value));
    let variables =
        &nest.variables_in(own.as_block()) & &(&assigned_in(before) | &assigned_in(prelude));
    require(
        rest.has_loop() || !nest.shared_in(&rest).is_empty() || !nest.written_in(&rest).is_empty(),
    )?;

    let [count] = planner.sizes(nest, ["iterations"], |ir| [planner::trips(ir, nest)]);
    let types = passed
        .iter()
        .map(|&value| nest.ty(value))
        .chain(variables.iter().map(|&id| nest.variables[id].ty));
    let scratch: Vec<_> = types.map(|ty| planner.scratch("passed", ty, count)).collect();
    let first = planner.copier(nest).refilled(nest, outer.label, |ir| {
        ir.copy(before);
        let mut values: Vec<_> = passed.iter().map(|&value| ir.get(value)).collect();
        values.extend(variables.iter().map(|&id| ir.read(id)));
        let ordinal = ir.ordinal(outer);
        scratch.iter().zip(values).for_each(|(&array, value)| ir.put(array, ordinal, value));
        ir.copy(after);
    });
    let second = planner.copier(nest).refilled(nest, outer.label, |ir| {
        let needed = nest.parts_of(repeated.iter().copied().collect());
        for statement in before {
            match *statement {
                Stmt::Check(holds, _) if nest.is_arithmetic(holds) => ir.copy(statement.as_block()),
                Stmt::Let(value) if needed.contains(&value) || nest.is_arithmetic(value) => {
                    ir.copy(statement.as_block())
                }
                _ => {}
            }
        }
        let ordinal = ir.ordinal(outer);
        let loaded: Vec<_> = scratch.iter().map(|&array| ir.fetch(array, ordinal)).collect();
        passed.iter().zip(&loaded).for_each(|(&old, &new)| ir.set(old, new));
        variables
            .iter()
            .zip(&loaded[passed.len()..])
            .for_each(|(&id, &value)| ir.assign(id, value));
        ir.copy(own.as_block());
    });
    planner.plan(&first).and_then(|()| planner.plan(&second))?;
    planner.rewrites.push(Rewrite::Distribution { parts: 2, in_order: Vec::new() });
    Some(())
}

/// The legality test: the loop hands nothing back, and neither touches an array that the other writes. But the
/// loop may read the iteration's own element of one, if nothing changes that later.
fn are_apart(nest: &Nest, rest: &[Stmt], own: &[Stmt], after: &[Stmt]) -> bool {
    let (counter, changed_later) = (nest.outermost().0.index, nest.arrays_in(after, true));
    let is_counter = |index: Value| {
        index == counter || *nest.op(index) == Op::Cast(counter) && nest.ty(counter).bits() <= 64
    };
    let is_passed = |array: ArrayId| {
        let mut all = nest.accesses(&nest.body).filter(|it| it.0.array == array);
        !nest.is_private(Cell::Array(array))
            && !changed_later.contains(&array)
            && all.all(|it| is_counter(it.0.index))
    };
    let is_unused = |array, block| nest.accesses_to(array, block).is_empty();
    nest.arrays_in(rest, true).into_iter().all(|array| is_unused(array, own) || is_passed(array))
        && nest.arrays_in(own, true).into_iter().all(|array| is_unused(array, rest))
        && assigned_in(own).is_disjoint(&nest.variables_in(rest))
        && nest.shared_in(own).is_disjoint(&nest.shared_in(rest))
}

/// The same for the running values of an inner loop, each of which gets a whole table:
///
/// ```text
/// for y { r = 0; for x { r += a[y][x]; s[y + 1][x] = s[y][x] + r } }
///     =>    for y { r = 0; for x { r += a[y][x]; t[y][x] = r } }    for y { for x { s[y + 1][x] = s[y][x] + t[y][x] } }
/// ```
pub(super) fn running_values(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let outer = nest.outermost().0;
    let (inner, before) = outer.last_loop()?;
    let variables = Vec::from_iter(reductions::carried(nest, inner));
    let is_new = |statement: &&Stmt| variables.iter().any(|&id| statement.is_assignment_to(id));
    let news: Vec<_> = inner.body.iter().filter(is_new).flat_map(Stmt::uses).collect();
    let summary = slice::updates_of(nest, inner, &variables)?;
    let ahead = [before, &summary].concat();
    require(
        !variables.is_empty()
            && inner.body.walk().filter(is_new).count() == news.len()
            && news.iter().all(|&new| inner.body.contains(&Stmt::Let(new)))
            && nest.is_fixed(inner.range)
            && !outer.body.jumps()
            && !inner.body.jumps()
            && nest.shared_in(&ahead).is_empty()
            && nest.arrays_in(before, true).is_empty()
            && nest.arrays_in(&ahead, false).is_disjoint(&nest.arrays_in(&nest.body, true)),
    )?;

    let [cells] = planner.sizes(nest, ["cells"], |ir| {
        let [rows, width] = [outer.range, inner.range].map(|range| ir.trips(range));
        [ir.unwrapped(Mul, rows, width)]
    });
    let tables: Vec<_> =
        news.iter().map(|&new| planner.scratch("running", nest.ty(new), cells)).collect();
    let with_rows = |planner: &Planner, row: &dyn Fn(&mut Copier, Value)| {
        planner.copier(nest).refilled(nest, outer.label, |ir| {
            ir.copy(before);
            let width = ir.trips(inner.range);
            ir.copy_loop(inner, |ir| {
                let [y, x] = [outer, inner].map(|each| ir.ordinal(each));
                let cell = ir.binary(Add, (Mul, y, width), x);
                row(ir, cell);
            });
        })
    };
    let first = with_rows(planner, &|ir, cell| {
        ir.copy(&summary);
        for (&table, &new) in tables.iter().zip(&news) {
            let new = ir.get(new);
            ir.put(table, cell, new);
        }
    });
    let second = with_rows(planner, &|ir, cell| {
        ir.edit(&inner.body, &mut |ir, statement| {
            let at = news.iter().position(|&new| *statement == Stmt::Let(new));
            at.is_some_and(|at| {
                let loaded = ir.fetch(tables[at], cell);
                ir.replace(news[at], loaded)
            })
        });
    });
    planner.plan(&first).and_then(|()| planner.plan(&second))?;
    planner.rewrites.push(Rewrite::Distribution { parts: 2, in_order: Vec::new() });
    Some(())
}
