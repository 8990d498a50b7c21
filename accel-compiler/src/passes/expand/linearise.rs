//! Makes one loop of a histogram's nest, so that neighbouring GPU threads take neighbouring updates.
//!
//! ```text
//! for i { n[k[i]] += 1; for j in 0..w { s[k[i] * w + j] += x[i * w + j] } }
//!     =>    for t { i = t / w; j = t % w; if j == 0 { n[k[i]] += 1 } s[k[i] * w + j] += x[i * w + j] }
//! ```

use crate::analysis::dependence::distance;
use crate::analysis::reductions;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// As many levels as can be joined. The iterations keep their order.
pub fn joined(nest: &Nest, targets: &[ArrayId], cx: &Context) -> Nest {
    std::iter::successors(Some(nest.clone()), |nest| join(nest, targets, cx))
        .last()
        .expect("it has a first")
}

fn join(nest: &Nest, targets: &[ArrayId], cx: &Context) -> Option<Nest> {
    let (outer, prelude) = nest.outermost();
    let at = outer.body.iter().position(|statement| statement.has_loop())?;
    let (before, [Stmt::For(inner), after @ ..]) = outer.body.split_at(at) else { return None };
    let row = Range { end: nest.uniform_limit(inner.range.end)?, ..inner.range };
    let (around, is_ragged) = ([before, after].concat(), row.end != inner.range.end);
    let is_own = |&array: &ArrayId| {
        targets.contains(&array)
            || !nest.arrays_in(&outer.body, false).contains(&array)
                && (nest.accesses_to(array, &inner.body).is_empty()
                    || nest.accesses_to(array, &around).is_empty()
                        && distance::own_element(nest, inner, array).is_some())
    };
    let is_private = |&variable: &VarId| nest.is_private(Cell::Variable(variable));
    let carried = &reductions::carried(nest, inner)
        | &(&assigned_in(&inner.body) & &nest.variables_in(after));
    require(
        nest.is_uniform(row.start)
            && !nest.is_short(row)
            && !row.inclusive
            && cx.is_free(nest, inner)
            && nest.arg_reductions.is_empty()
            && runs_to_its_end(inner)
            && (after.is_empty() || !is_ragged && !inner.body.jumps() && !after.has_loop())
            && !carried.iter().any(is_private)
            && nest.arrays_in(&outer.body, true).iter().all(is_own),
    )?;

    let mut ir = Copier::new(nest);
    ir.copy(prelude);
    let [rows, width] = [outer.range, row].map(|range| ir.trips(range));
    // Empty rows must still come to their guard.
    let count = ir.unwrapped(Mul, rows, (Max, width, 1));
    ir.guard(Less, 0, width);
    ir.guard(LessEqual, count, i128::from(u32::MAX));
    let zero = ir.size(0);
    ir.loop_like(outer, Range::until(zero, count), |ir, number| {
        // A GPU divides 64 bits very slowly.
        let [number, width] = [number, width].map(|it| ir.cast(it, Scalar::U32));
        let width = ir.binary(Max, width, 1);
        let ordinals = [Div, Rem].map(|op| ir.binary(op, number, width));
        for (each, ordinal) in [outer, inner].into_iter().zip(ordinals) {
            let steps = ir.cast(ordinal, nest.ty(each.index));
            ir.replace(each.index, (Add, each.range.start, steps));
        }
        let is_first = ir.compare(Equal, ordinals[1], 0);
        once(ir, nest, before, is_first);
        let label = ir.label(outer.label);
        if is_ragged {
            let (index, end) = (ir.get(inner.index), ir.get(inner.range.end));
            ir.when((LessEqual, end, index), |ir| ir.push(Stmt::Continue(label)));
        }
        ir.edit(&inner.body, &mut |ir, statement| {
            (*statement == Stmt::Continue(inner.label))
                .then(|| ir.push(Stmt::Continue(label)))
                .is_some()
        });
        ir.when((Equal, (Add, ordinals[1], 1), width), |ir| ir.copy(after));
    });
    Some(ir.into_nest())
}

/// Copies statements that each of a row's iterations runs, but whose effects only one makes.
fn once(ir: &mut Copier, nest: &Nest, block: &[Stmt], is_first: Value) {
    ir.edit(block, &mut |ir, statement| {
        let is_effect = matches!(statement, Stmt::Check(_, Fault::Overflow))
            || statement.as_write().is_some_and(|(cell, _)| !nest.is_private(cell));
        is_effect.then(|| ir.when(is_first, |ir| ir.copy(statement.as_block()))).is_some()
    });
}
