//! Which loops of a nest become the dimensions of its kernel.

use super::interchange;
use crate::analysis::dependence::{Scope, distance};
use crate::analysis::ranges::Ranges;
use crate::analysis::work;

use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;
use crate::location::NodeId;
use crate::passes::context::Context;
use crate::passes::obstacles;
use crate::passes::space::Space;

/// The runtime's limit.
const MOST_DIMENSIONS: usize = 6;
/// In operations. Half as many are too much for a pixel's few channels.
const MOST_REPEATED: f64 = 24.0;

pub fn space(nest: &Nest, cx: &Context) -> Result<Space, Obstacle> {
    let (mut ranges, mut space) = (Ranges::new(nest), Space::default());
    let most = cx.own.directives.hints.collapse.map_or(MOST_DIMENSIONS, |count| count as usize);
    let outermost = space.add(nest.outermost().0, cx.own, &Scope::default(), &mut ranges);
    if outermost.is_ok() {
        space.refused = extend(&mut space, most, cx, &mut ranges);
    }
    interchange::extend(&mut space, most, cx, &mut ranges);
    if space.loops.is_empty() {
        outermost?;
    }
    yields_to_inner_directive(nest, &space.loops, cx.own, cx.all)?;
    Ok(Space { formulas: ranges.formulas, ..space })
}

/// Adds inner loops for as long as it can, and says why the next could not be added.
fn extend(
    space: &mut Space,
    most: usize,
    cx: &Context,
    ranges: &mut Ranges,
) -> Option<(NodeId, Obstacle)> {
    let (nest, collapse) = (ranges.nest, cx.own.directives.hints.collapse);
    // An arg-min reduction breaks ties by the outermost index alone.
    while space.loops.len() < MOST_DIMENSIONS && nest.arg_reductions.is_empty() {
        let outer = nest.counted_loop(*space.loops.last()?);
        let (inner, before) = outer.last_loop()?;
        let own = &cx.own_loop(nest, inner);
        let mut add = || {
            obstacles::of_directives(own)?;
            if space.loops.len() >= most {
                return Err(Obstacle::new("`collapse` leaves it out", "raise the count", &own.at));
            }
            let is_wanted = collapse.is_some() || own.directives.parallel.is_some();
            is_rectangular(nest, (outer.label, before), inner, own, is_wanted)?;
            space.add(inner, own, &Scope::default(), ranges)
        };
        if let Err(obstacle) = add() {
            // A loop in a helper gets no verdict.
            return Some((cx.as_written(nest, inner)?.node, obstacle));
        }
    }
    None
}

/// Whether the launch can give the loop a range. Threads beyond its true end do nothing.
fn is_boxed(nest: &Nest, Range { start, end, .. }: Range) -> bool {
    nest.is_uniform(start) && nest.is_uniform(end)
        || nest.integer(start) == Some(0) && nest.uniform_limit(end).is_some()
}

pub fn stays_in(each: &For, own: &Loop) -> Result<(), Obstacle> {
    if runs_to_its_end(each) {
        return Ok(());
    }
    Err(Obstacle::new("it can be left early", advice::NO_EXIT, &own.at))
}

fn cost(nest: &Nest, block: &[Stmt]) -> f64 {
    block
        .walk()
        .map(|own| own.as_let().map_or(1.0, |value| work::weight(nest.op(value)).max(1.0)))
        .sum()
}

fn is_rectangular(
    nest: &Nest,
    (outer, before): (Label, &[Stmt]),
    inner: &For,
    own: &Loop,
    is_wanted: bool,
) -> Result<(), Obstacle> {
    stays_in(inner, own)?;
    let (cause, advice) = if !is_boxed(nest, inner.range) {
        (
            "its range differs from one outer iteration to the next",
            "loop over one range, with an `if` inside",
        )
    } else if !nest.can_repeat(before, Some(outer)) {
        (
            "the statements before it cannot be repeated by each of its iterations",
            "move them to a loop of their own",
        )
    } else if !is_wanted && !distance::crossings(nest, inner).is_empty() {
        (
            "one of its iterations may write what all the others read",
            "read that element before the loop",
        )
    } else if !is_wanted
        && nest.is_short(inner.range)
        && cost(nest, before)
            > MOST_REPEATED / if nest.constant_trips(inner.range, 4).is_some() { 2.0 } else { 1.0 }
    {
        ("it is too short to be worth repeating the statements before it", "mark it `parallel`")
    } else {
        return Ok(());
    };
    Err(Obstacle::new(cause, advice, &own.at))
}

/// An inner loop that asks to be parallel, and is no dimension, needs the outer one on the host.
pub fn yields_to_inner_directive(
    nest: &Nest,
    dimensions: &[Label],
    own: &Loop,
    all: &[Loop],
) -> Result<(), Obstacle> {
    let inner = nest.loops().filter(|each| !dimensions.contains(&each.label));
    let nodes: Vec<_> = inner.filter_map(|each| nest.regions[each.label].node).collect();
    match all.iter().find(|it| it.directives.parallel.is_some() && nodes.contains(&it.node)) {
        Some(asking) if own.directives.parallel.is_none() => {
            let cause = format!("the loop on line {} is marked `parallel`", asking.at.line);
            Err(Obstacle::new(cause, "remove that directive", &own.at))
        }
        _ => Ok(()),
    }
}
