//! Spreads the loops inside one that must keep its order, as `j` in `for k { for j { c[j] += .. } }`.
//!
//! No statement moves. Each thread runs all of `k` for its own `j`, which on rayon keeps the order
//! that the user chose for the cache. That is right if two iterations with different `j` never meet,
//! whatever their `k`.

use crate::analysis::dependence::Scope;
use crate::analysis::ranges::Ranges;

use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::obstacles;
use crate::passes::space::Space;

/// Adds dimensions beyond the loop at which `space` stopped.
pub fn extend(space: &mut Space, most: usize, cx: &Context, ranges: &mut Ranges) -> Option<()> {
    let nest = ranges.nest;
    let ordered = match space.loops.last() {
        None => nest.outermost().0,
        Some(&last) => inner_loop(nest, nest.counted_loop(last), None)?,
    };
    // A time loop stays on the host, where each step is a launch of bounded length.
    let is_indexed = |each: &For| nest.needed(&each.body).contains(&each.index);
    require(
        is_indexed(ordered) && nest.arg_reductions.is_empty() && stays_in_columns(nest, ordered),
    )?;

    let (mut fixed, mut in_order, mut outer) = (Vec::new(), vec![ordered.label], ordered);
    while space.loops.len() < most {
        let inner =
            inner_loop(nest, outer, in_order.last().copied().filter(|&last| last == outer.label))?;
        let own = &cx.own_loop(nest, inner);
        obstacles::of_directives(own).ok()?;
        if space.loops.is_empty() {
            let formulas = std::mem::take(&mut ranges.formulas);
            *ranges = Ranges::new(nest);
            (ranges.formulas, ranges.first_dimension) = (formulas, inner.index);
        }
        let scope = Scope { across: Some(ordered.label), fixed: &fixed, ..Scope::default() };
        let can_spread =
            nest.is_fixed(inner.range) && !nest.is_short(inner.range) && !inner.body.jumps();
        if can_spread && space.add(inner, own, &scope, ranges).is_ok() {
            (space.in_order, space.refused) = (in_order.clone(), None);
            fixed.push(inner.index);
        } else {
            require(is_indexed(inner) && inner.last_loop().is_some())?;
            in_order.push(inner.label);
        }
        outer = inner;
    }
    Some(())
}

/// The loop that `outer` ends with, if every thread can run what comes before, which may skip a trip of
/// a loop that keeps its order.
fn inner_loop<'n>(nest: &Nest, outer: &'n For, skipped: Option<Label>) -> Option<&'n For> {
    let (inner, before) = outer.last_loop()?;
    (nest.can_repeat(before, skipped) && runs_to_its_end(inner)).then_some(inner)
}

/// The nest in which the loops over chunks have one range, under a guard that no chunk is cut short.
pub fn with_whole_rows(nest: &Nest) -> Option<Nest> {
    let limit = |each: &For| {
        let is_ragged = nest.is_uniform(each.range.start) && !nest.is_uniform(each.range.end);
        nest.uniform_limit(each.range.end)
            .filter(|_| is_ragged && nest.is_usually_whole(each.range.end))
    };
    require(nest.loops().any(|each| limit(each).is_some()))?;
    fn edit(ir: &mut Copier, statement: &Stmt, limit: &dyn Fn(&For) -> Option<Value>) -> bool {
        let Some((each, end)) = statement.as_for().and_then(|each| Some((each, limit(each)?)))
        else {
            return false;
        };
        let own = ir.get(each.range.end);
        ir.guard(LessEqual, end, own);
        ir.loop_like(each, Range { end, ..each.range }, |ir, index| {
            ir.set(each.index, index);
            ir.edit(&each.body, &mut |ir, inner| edit(ir, inner, limit));
        });
        true
    }
    Some(Copier::new(nest).edited(nest, &mut |ir, statement| edit(ir, statement, &limit)))
}

/// Whether the accesses to each written array differ by whole steps of the loop alone. Any other
/// difference is likely to fail at launch, where the loops inside would have had their turn.
fn stays_in_columns(nest: &Nest, ordered: &For) -> bool {
    nest.written_in(&ordered.body).into_iter().all(|array| {
        let accesses = nest.accesses_to(array, &ordered.body);
        let mut indices = accesses.iter().map(|(access, _)| nest.polynomial(access.index));
        let first = indices.next().expect("it is written");
        let mut coefficients = first.coefficients(|atom| atom == ordered.index);
        let step = coefficients.remove(&vec![ordered.index]).unwrap_or_default();
        indices.all(|index| (-2..=2).any(|steps| step.scaled(steps) == index.minus(&first)))
    })
}
