//! A loop over part of a new `Vec` goes over all of it, so that it can join the loop that fills it.
//!
//! ```text
//! for i in 0..n { t[i] <- 0 }          =>    for i in 0..n { t[i] <- 0 }
//! for i in 1..n - 1 { t[i] <- A }            guard n - 1 <= n; for i in 0..n { if 1 <= i & i < n - 1 { t[i] <- A } }
//! ```

use super::join::{Level, levels};
use crate::analysis::dependence::distance::Subscript;
use crate::ir::capture::{Captures, Root};
use crate::ir::prelude::*;

/// The body of `nest` does the filling. Gives it with more values, and the wider form of `body`.
pub fn over_output(
    nest: &Nest,
    captures: &Captures,
    body: &[Stmt],
    count: usize,
) -> Option<(Nest, Block)> {
    let (all, filled) = (levels(body, count)?, nest.written_in(&nest.body));
    let loops: Vec<_> = all.iter().map(|level| level.each).collect();
    let (store, output) =
        body.stores().find_map(|to| match captures.arrays.get(to.array)?.root {
            Root::Output(output) if filled.contains(&to.array) => Some((to, output)),
            _ => None,
        })?;
    let is_plain = |Level { before, each }: &Level| {
        let Range { start, end, inclusive } = each.range;
        let is_fixed = nest.is_uniform(start) && nest.is_uniform(end) && !inclusive;
        is_fixed && nest.ty(each.index) == Scalar::Usize && nest.can_repeat(before, None)
    };
    let subscript = Subscript::of(nest, store.index, &loops)?;
    require(all.iter().all(is_plain) && subscript.stride() == Some(1))?;
    require(subscript.base.as_constant() == Some(0))?;

    let mut ir = Copier::new(nest);
    let wide = ir.on_the_host(|ir| {
        ir.copy(all[0].before);
        let ends = extents(ir, &all, &subscript, captures.outputs[output].count);
        ends.inspect(|ends| level(ir, &all, ends, 0));
    });
    wide.last()?.as_for()?;
    Some((std::mem::take(&mut ir.nest), wide))
}

/// Those of the box whose cells are the `Vec`'s elements. `None` unless the loops surely leave some out.
fn extents(
    ir: &mut Copier,
    all: &[Level],
    subscript: &Subscript,
    length: Value,
) -> Option<Vec<Value>> {
    let (mut span, mut is_narrow, mut extents) = (ir.nest.polynomial(length), false, Vec::new());
    for (Level { each, .. }, step) in all.iter().zip(&subscript.steps) {
        let [start, end] = [each.range.start, each.range.end];
        // It is computed above the loops, where a division might not be.
        require(
            [start, end]
                .iter()
                .all(|&it| ir.nest.is_speculable(it) || std::ptr::eq(*each, all[0].each)),
        )?;
        require(
            span.atoms()
                .chain(step.atoms())
                .all(|it| ir.nest.is_uniform(it) && ir.nest.is_speculable(it)),
        )?;
        let exact =
            span.divided(step).filter(|it| it[1].as_constant() == Some(0)).map(|[it, _]| it);
        let margin =
            exact.as_ref().and_then(|it| it.minus(&ir.nest.polynomial(end))?.as_constant());
        is_narrow |=
            ir.nest.integer(start).is_some_and(|it| it > 0) || margin.is_some_and(|it| it > 0);
        let extent = match exact {
            Some(exact) => ir.polynomial(&exact, Scalar::Usize),
            None => {
                let [span, step] = [&span, step].map(|it| ir.polynomial(it, Scalar::Usize));
                let zero = ir.size(0);
                ir.guard(Less, zero, step);
                ir.binary(Div, span, step)
            }
        };
        let end = ir.copy_value(end);
        ir.guard(LessEqual, end, extent);
        extents.push(extent);
        span = step.clone();
    }
    is_narrow.then_some(extents)
}

fn level(ir: &mut Copier, all: &[Level], ends: &[Value], at: usize) {
    let Some(Level { each, .. }) = all.get(at) else {
        let tests = all.iter().map(|Level { each, .. }| {
            let [start, end] = [each.range.start, each.range.end].map(|it| ir.copy_value(it));
            let index = ir.get(each.index);
            [ir.compare(LessEqual, start, index), ir.compare(Less, index, end)]
        });
        let tests: Vec<_> = tests.flatten().collect();
        let is_inside = tests.into_iter().reduce(|a, b| ir.binary(And, a, b));
        return ir.when(is_inside.expect("there is a loop"), |ir| {
            all[1..].iter().for_each(|level| ir.copy(level.before));
            ir.copy(&all[at - 1].each.body);
        });
    };
    let range = Range { start: ir.size(0), end: ends[at], inclusive: false };
    ir.loop_like(each, range, |ir, index| {
        ir.set(each.index, index);
        level(ir, all, ends, at + 1);
    });
}
