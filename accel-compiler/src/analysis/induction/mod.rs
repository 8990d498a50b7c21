//! Induction variables: those whose value follows from the number of the iteration.
//!
//! `iteration` runs a loop's body once on unknowns, which gives each variable's next value as an expression
//! of the present ones. `forms` solves these recurrences, and `trips` the loop's exit tests.
//!
//! All expressions are values of the nest that a [`Copier`] is building, which must stand just before the
//! loop. [`Copier::substitute`] computes one where it is wanted.

mod forms;
mod iteration;
mod trips;

pub use forms::{ClosedForm, Inductions, Shape};
pub use iteration::{Iteration, State};
pub use trips::{Count, Moves, count};

use crate::ir::prelude::*;

/// The variables of a counted loop that have closed forms. `entry` has their values before it.
pub fn of_counted(ir: &mut Copier, nest: &Nest, each: &For, entry: &State) -> Inductions {
    within(ir, nest, each, entry, None)
}

/// One iteration of a loop that has no counter.
pub fn of_open(
    ir: &mut Copier,
    nest: &Nest,
    label: Label,
    body: &[Stmt],
    entry: &State,
) -> Iteration {
    Iteration::of(ir, nest, (label, body), None, entry, &|ir, inner, entry| {
        within(ir, nest, inner, entry, None).last_values(ir)
    })
}

fn within(
    ir: &mut Copier,
    nest: &Nest,
    each: &For,
    entry: &State,
    around: Option<&For>,
) -> Inductions {
    let trips =
        ir.aside(|ir| match around.filter(|outer| is_never_reversed(ir, nest, each, outer)) {
            Some(_) => ir.distance(ir.get(each.range.start), ir.get(each.range.end)),
            None => ir.trips(ir.range(each.range)),
        });
    let counter = Some((each.index, ir.get(each.range.start)));
    let iteration =
        Iteration::of(ir, nest, (each.label, &each.body), counter, entry, &|ir, inner, entry| {
            within(ir, nest, inner, entry, Some(each)).last_values(ir)
        });
    Inductions::of(ir, &iteration, entry, trips)
}

/// Whether the inner loop goes over a part of the outer one's range, as in a triangle.
fn is_never_reversed(ir: &Copier, nest: &Nest, inner: &For, outer: &For) -> bool {
    let is_at_counter = |bound: Value| match *nest.op(bound) {
        Op::Binary(Add, a, b) => a == outer.index && nest.integer(b) == Some(1),
        _ => bound == outer.index,
    };
    let (Range { start, end, inclusive }, whole) = (inner.range, outer.range);
    let is_same = |a, b| ir.get(a) == ir.get(b);
    !inclusive
        && !whole.inclusive
        && (is_same(start, whole.start) && is_at_counter(end)
            || is_same(end, whole.end) && is_at_counter(start))
}
