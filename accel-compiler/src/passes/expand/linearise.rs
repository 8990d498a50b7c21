//! Makes one loop of a histogram's nest, so that neighbouring GPU threads take neighbouring updates.
//!
//! ```text
//! for i { n[k[i]] += 1; for j in 0..w { s[k[i] * w + j] += x[i * w + j] } }
//!     =>    for t { i = t / w; j = t % w; if j == 0 { n[k[i]] += 1 } s[k[i] * w + j] += x[i * w + j] }
//! ```
//!
//! A triangle becomes the box around it, whose other half is skipped.

use crate::analysis::dependence::distance;
use crate::analysis::reductions;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// A GPU divides 64 bits very slowly.
pub const MOST_ITERATIONS: i128 = u32::MAX as i128;

pub struct Joined {
    pub nest: Nest,
    /// Whether it has a box for a triangle.
    pub is_boxed: bool,
}

/// As many levels as can be joined. The iterations keep their order.
pub fn joined(nest: &Nest, targets: &[ArrayId], cx: &Context) -> Joined {
    let mut all = Joined { nest: nest.clone(), is_boxed: false };
    while let Some(Joined { nest, is_boxed }) = join(&all.nest, targets, cx) {
        all = Joined { nest, is_boxed: is_boxed || all.is_boxed };
    }
    all
}

/// Whether it is or holds a loop that may run for long.
pub fn has_long_loop(nest: &Nest, block: &[Stmt]) -> bool {
    block.walk().any(|it| it.is_loop() && !it.as_for().is_some_and(|it| nest.is_short(it.range)))
}

/// Whether one end is the same in every row, and the other moves evenly with the row.
fn is_triangle(nest: &Nest, outer: &For, Range { start, end, .. }: Range) -> bool {
    let moves_evenly = |bound: Value| {
        let is_known = |part| !nest.op(part).is_unknown() || part == outer.index;
        nest.is_speculable(bound)
            && nest.parts(bound).all(|part| is_known(part) && nest.ty(part).is_integer())
            && nest.stride(bound, outer.index).is_some_and(|stride| stride != 0)
            && nest.polynomial(bound).atoms().all(|it| it == outer.index || nest.is_uniform(it))
    };
    nest.is_uniform(start) && moves_evenly(end) || nest.is_uniform(end) && moves_evenly(start)
}

/// The range that holds those of the first row and the last. Each row checks that it holds its own.
fn box_around(ir: &mut Copier, outer: &For, rows: Value, inner: Range) -> Range {
    let ty = ir.ty(outer.index);
    let steps = ir.cast((Sub, (Max, rows, 1), 1), ty);
    let ends = [outer.range.start, ir.binary(Add, outer.range.start, steps)];
    let [start, end] = [(Min, inner.start), (Max, inner.end)].map(|(op, bound)| {
        let [first, last] = ends.map(|row| ir.substitute(bound, &mut [(outer.index, row)].into()));
        ir.binary(op, first, last)
    });
    Range { start, end, ..inner }
}

fn join(nest: &Nest, targets: &[ArrayId], cx: &Context) -> Option<Joined> {
    let (outer, prelude) = nest.outermost();
    let at = outer.body.iter().position(|statement| has_long_loop(nest, statement.as_block()))?;
    let (before, [Stmt::For(inner), after @ ..]) = outer.body.split_at(at) else { return None };
    let limit = nest.uniform_limit(inner.range.end);
    let row = limit.map(|end| Range { end, ..inner.range }).filter(|it| nest.is_uniform(it.start));
    require(row.map_or_else(|| is_triangle(nest, outer, inner.range), |it| !nest.is_short(it)))?;
    let (around, is_ragged) = ([before, after].concat(), row != Some(inner.range));
    let is_own = |&array: &ArrayId| {
        targets.contains(&array)
            || nest.is_private(Cell::Array(array))
                && (nest.accesses_to(array, &around).is_empty()
                    || !nest.arrays_in(&outer.body[at..], true).contains(&array))
            || !nest.arrays_in(&outer.body, false).contains(&array)
                && (nest.accesses_to(array, &inner.body).is_empty()
                    || nest.accesses_to(array, &around).is_empty()
                        && distance::own_element(nest, inner, array).is_some())
    };
    let is_private = |&variable: &VarId| nest.is_private(Cell::Variable(variable));
    let carried = &reductions::carried(nest, inner)
        | &(&assigned_in(&inner.body) & &nest.variables_in(after));
    require(
        cx.is_free(nest, inner)
            && nest.arg_reductions.is_empty()
            && runs_to_its_end(inner)
            && (after.is_empty() || !is_ragged && !inner.body.jumps() && !after.has_loop())
            && !carried.iter().any(is_private)
            && nest.arrays_in(&outer.body, true).iter().all(is_own),
    )?;

    let mut ir = Copier::new(nest);
    ir.copy(prelude);
    let (rows, is_boxed) = (ir.trips(outer.range), row.is_none());
    let row = row.unwrap_or_else(|| box_around(&mut ir, outer, rows, inner.range));
    let width = ir.trips(row);
    // Empty rows must still come to their guard.
    let count = ir.unwrapped(Mul, rows, (Max, width, 1));
    ir.guard(Less, 0, width);
    ir.guard(LessEqual, count, MOST_ITERATIONS);
    let zero = ir.size(0);
    ir.loop_like(outer, Range::until(zero, count), |ir, number| {
        let [number, width] = [number, width].map(|it| ir.cast(it, Scalar::U32));
        let width = ir.binary(Max, width, 1);
        let ordinals = [Div, Rem].map(|op| ir.binary(op, number, width));
        let starts = [(outer.index, outer.range.start), (inner.index, row.start)];
        for ((index, start), ordinal) in starts.into_iter().zip(ordinals) {
            let steps = ir.cast(ordinal, nest.ty(index));
            ir.replace(index, (Add, start, steps));
        }
        let is_first = ir.compare(Equal, ordinals[1], 0);
        once(ir, nest, before, is_first);
        let label = ir.label(outer.label);
        let (index, own) = (ir.get(inner.index), ir.range(inner.range));
        if is_boxed {
            ir.guard(LessEqual, row.start, own.start);
            ir.guard(LessEqual, own.end, row.end);
        }
        if !nest.is_uniform(inner.range.start) {
            ir.when((Less, index, own.start), |ir| ir.push(Stmt::Continue(label)));
        }
        if !nest.is_uniform(inner.range.end) {
            let is_beyond = (if own.inclusive { Less } else { LessEqual }, own.end, index);
            ir.when(is_beyond, |ir| ir.push(Stmt::Continue(label)));
        }
        ir.edit(&inner.body, &mut |ir, statement| {
            (*statement == Stmt::Continue(inner.label))
                .then(|| ir.push(Stmt::Continue(label)))
                .is_some()
        });
        ir.when((Equal, (Add, ordinals[1], 1), width), |ir| ir.copy(after));
    });
    Some(Joined { nest: ir.into_nest(), is_boxed })
}

/// Copies statements that each of a row's iterations runs, but whose effects only one makes.
fn once(ir: &mut Copier, nest: &Nest, block: &[Stmt], is_first: Value) {
    ir.edit(block, &mut |ir, statement| {
        let is_effect = matches!(statement, Stmt::Check(_, Fault::Overflow))
            || statement.as_write().is_some_and(|(cell, _)| !nest.is_private(cell));
        is_effect.then(|| ir.when(is_first, |ir| ir.copy(statement.as_block()))).is_some()
    });
}
