//! Gives a parallel nest the shape that the fast schedules look for, however it was spelled.
//!
//! Each new nest is tested for dependences afresh, and is taken only if it gains what it was made for.

mod cells;
mod columns;
mod diagonal;
mod flat;

use super::Kernel;
use super::contraction::Contraction;
use super::kernel::Context;
use super::patterns::Rewrite;
use crate::ir::Nest;

/// A kernel, with the nest that it was made from.
type Made = (Nest, Kernel);

/// `plain` is the kernel of the nest as it stands, if it has one.
pub fn reshaped(nest: &Nest, plain: Option<&Kernel>, cx: &Context) -> Option<Made> {
    // A directive speaks of the loops as they are written.
    let is_directed =
        |node| cx.all.iter().any(|own| own.node == node && !own.directives.is_empty());
    let is_free = !nest.loops().filter_map(|each| nest.regions[each.label].node).any(is_directed)
        && cx.own.directives.is_empty()
        && nest.contests.is_empty()
        && nest.resume.is_none();
    is_free.then_some(())?;
    let mut best = in_rows(nest, plain, cx);
    for step in [in_columns, in_variables, with_shared_loads] {
        let (nest, kernel) =
            best.as_ref().map(|made| (&made.0, &made.1)).or(Some(nest).zip(plain))?;
        if let Some(mut next) = step(nest, kernel, cx) {
            let earlier = kernel.rewrites.iter().filter(|&rewrite| *rewrite == Rewrite::Rows);
            next.1.rewrites.splice(..0, earlier.cloned());
            best = Some(next);
        }
    }
    best
}

/// Unless it has checks to make in each iteration, which `before` left to the launch.
fn made(nest: Nest, before: Option<&Kernel>, cx: &Context) -> Option<Made> {
    let kernel = Kernel::plain(nest.clone(), cx).ok()?;
    let is_slower = kernel.proved.can_fault && before.is_some_and(|old| !old.proved.can_fault);
    (!is_slower).then_some((nest, kernel))
}

fn in_rows(nest: &Nest, plain: Option<&Kernel>, cx: &Context) -> Option<Made> {
    // One that reads its own results may be a pattern, which needs no luck at launch.
    let only_stores =
        || nest.written_in(&nest.body).is_disjoint(&nest.arrays_in(&nest.body, false));
    (plain.is_some() || only_stores()).then_some(())?;
    let spread = |nest, levels| {
        let (nest, mut kernel) = made(nest, plain, cx)?;
        let is_spread =
            nest.loops().take(levels).all(|each| kernel.dimension_of(each.label).is_some());
        kernel.rewrites.push(Rewrite::Rows);
        (is_spread && kernel.dimensions.len() > plain.map_or(0, |old| old.dimensions.len()))
            .then_some((nest, kernel))
    };
    let rows = flat::split(nest)?;
    flat::split(&rows).and_then(|planes| spread(planes, 3)).or_else(|| spread(rows, 2))
}

/// Only for a contraction. Anything else would walk down columns on rayon.
fn in_columns(nest: &Nest, plain: &Kernel, cx: &Context) -> Option<Made> {
    let (nest, mut kernel) = made(columns::join(nest, plain.dimensions.last()?.label)?, None, cx)?;
    kernel.rewrites.push(Rewrite::Columns);
    let column = nest.loops().nth(plain.dimensions.len())?.label;
    (kernel.dimension_of(column).is_some() && Contraction::find(&kernel).is_some())
        .then_some((nest, kernel))
}

/// A contraction does this for itself.
fn in_variables(nest: &Nest, plain: &Kernel, cx: &Context) -> Option<Made> {
    let promoted = cells::promote(nest, plain.dimensions.last()?.label, cx.captures)?;
    Contraction::find(plain).is_none().then_some(())?;
    let (nest, kernel) = made(promoted, Some(plain), cx)?;
    (kernel.dimensions.len() == plain.dimensions.len()).then_some((nest, kernel))
}

fn with_shared_loads(nest: &Nest, _: &Kernel, cx: &Context) -> Option<Made> {
    made(diagonal::load_ahead(nest)?, None, cx).filter(|made| Contraction::find(&made.1).is_some())
}
