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
        Some(&last) => inner_loop(nest, nest.counted_loop(last))?,
    };
    // A time loop stays on the host, where each step is a launch of bounded length.
    let is_indexed = nest.needed(&ordered.body).contains(&ordered.index);
    require(is_indexed && nest.arg_reductions.is_empty() && stays_in_columns(nest, ordered))?;

    let mut fixed: Vec<Value> = Vec::new();
    let mut outer = ordered;
    while space.loops.len() < most {
        let inner = inner_loop(nest, outer)?;
        let own = &cx.own_loop(nest, inner);
        obstacles::of_directives(own).ok()?;
        require(nest.is_fixed(inner.range) && !nest.is_short(inner.range))?;

        if space.loops.is_empty() {
            let formulas = std::mem::take(&mut ranges.formulas);
            *ranges = Ranges::new(nest);
            (ranges.formulas, ranges.first_dimension) = (formulas, inner.index);
        }
        let scope = Scope { across: Some(ordered.label), fixed: &fixed, ..Scope::default() };
        space.add(inner, own, &scope, ranges).ok()?;
        (space.in_order, space.refused) = (vec![ordered.label], None);
        fixed.push(inner.index);
        outer = inner;
    }
    Some(())
}

/// The loop that `outer` ends with, if every thread can run what comes before and nothing jumps.
fn inner_loop<'n>(nest: &Nest, outer: &'n For) -> Option<&'n For> {
    let (inner, before) = outer.last_loop()?;
    (nest.can_repeat(before, None) && !inner.body.jumps()).then_some(inner)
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
