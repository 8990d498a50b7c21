//! Which loops of a nest become the dimensions of its kernel.

use super::kernel::Context;
use super::{interchange, obstacles};
use crate::analysis::coverage;
use crate::analysis::dependence::{self, Condition, Dependence, Scope};
use crate::analysis::formula::Formulas;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::front::survey::Loop;
use crate::front::tree::{Obstacle, advice};
use crate::ir::{ArrayId, For, Label, Nest, Range, Stmt, statements};
use crate::location::NodeId;
use proc_macro2::Span;

/// The runtime's limit.
const MOST_DIMENSIONS: usize = 6;
/// As over the channels of a pixel.
const SHORT_LOOP: i128 = 16;
const LONGEST_REPEATED: usize = 24;

/// The parallel loops, from the outside in, and what their being so rests on.
#[derive(Clone, Default)]
pub struct Levels {
    pub loops: Vec<Label>,
    /// The loops around or between them, which each thread runs in full.
    pub in_order: Vec<Label>,
    pub formulas: Formulas,
    pub required: Vec<Condition>,
    /// The `unsafe(independent)` that was taken on trust.
    pub vouched: Option<Span>,
    /// The loop that would have been next, and why it is not.
    pub refused: Option<(NodeId, Obstacle)>,
}

impl Levels {
    pub fn find(nest: &Nest, cx: &Context) -> Result<Self, Obstacle> {
        let (reach, mut ranges, mut levels) =
            (Reach::new(nest), Ranges::new(nest), Self::default());
        let outermost =
            levels.add(nest.outermost().0, cx.own, &Scope::default(), &mut ranges, &reach);
        if outermost.is_ok() {
            levels.refused = levels.extend(cx, &mut ranges, &reach);
        }
        interchange::extend(&mut levels, cx, &mut ranges, &reach);
        if levels.loops.is_empty() {
            outermost?;
        }
        yields_to_inner_directive(nest, &levels.loops, cx.own, cx.all)?;
        Ok(Self { formulas: ranges.formulas, ..levels })
    }

    /// The outermost loop alone, as far as the arrays that are not `ignored` go.
    pub fn outermost(nest: &Nest, ignored: &[ArrayId], cx: &Context) -> Option<Self> {
        let (reach, mut ranges, mut levels) =
            (Reach::new(nest), Ranges::new(nest), Self::default());
        let scope = Scope { ignored, ..Scope::default() };
        // A claim of independence is about the loop as written, and not about a rewrite of it.
        let own = Loop::unwritten(cx.own.at.clone());
        levels.add(nest.outermost().0, &own, &scope, &mut ranges, &reach).ok()?;
        Some(Self { formulas: ranges.formulas, ..levels })
    }

    pub fn add(
        &mut self,
        each: &For,
        own: &Loop,
        scope: &Scope,
        ranges: &mut Ranges,
        reach: &Reach,
    ) -> Result<(), Obstacle> {
        match (dependence::test(each, scope, ranges, reach), own.directives.independent) {
            (_, Some(span)) if scope.across.is_none() => self.vouched = Some(span),
            (Dependence::Independent(conditions), _) => self.required.extend(conditions),
            (Dependence::Carried(pair), _) => return Err(obstacles::of_carried(&pair, own)),
            (Dependence::Untested, _) => {
                return Err(Obstacle::new(
                    "it has too many accesses to compare",
                    "split the loop",
                    &own.at,
                ));
            }
            (Dependence::Unknown(pair), _) => return Err(obstacles::of_unknown(&pair, own)),
        }
        self.loops.push(each.label);
        Ok(())
    }

    /// Adds inner loops for as long as it can, and says why the next could not be added.
    fn extend(
        &mut self,
        cx: &Context,
        ranges: &mut Ranges,
        reach: &Reach,
    ) -> Option<(NodeId, Obstacle)> {
        let (nest, all, collapse) = (ranges.nest, cx.all, cx.own.directives.hints.collapse);
        // A contest breaks ties by the outermost index alone.
        while self.loops.len() < MOST_DIMENSIONS && nest.contests.is_empty() {
            let outer = nest.counted_loop(*self.loops.last()?);
            let (Stmt::For(inner), before) = outer.body.split_last()? else { return None };
            // A loop in a helper has no directives and gets no verdict.
            let written = as_written(nest, inner, all);
            let unwritten = Loop::unwritten(nest.regions[inner.label].at.clone());
            let own = written.unwrap_or(&unwritten);
            let added = obstacles::of_directives(own)
                .and_then(|()| match self.loops.len() < most_dimensions(cx) {
                    true => Ok(()),
                    false => {
                        Err(Obstacle::new("`collapse` leaves it out", "raise the count", &own.at))
                    }
                })
                .and_then(|()| {
                    let is_wanted = collapse.is_some() || own.directives.parallel.is_some();
                    is_rectangular(nest, (outer.label, before), inner, own, is_wanted)
                })
                .and_then(|()| self.add(inner, own, &Scope::default(), ranges, reach));
            if let Err(obstacle) = added {
                return Some((written?.node, obstacle));
            }
        }
        None
    }
}

/// The loop of the annotated function that `each` was made from.
pub fn as_written<'l>(nest: &Nest, each: &For, all: &'l [Loop]) -> Option<&'l Loop> {
    all.iter().find(|other| Some(other.node) == nest.regions[each.label].node)
}

/// Whether the launch can give the loop a range. Threads beyond its true end do nothing.
fn is_boxed(nest: &Nest, Range { start, end, .. }: Range) -> bool {
    nest.is_uniform(start) && nest.is_uniform(end)
        || nest.integer(start) == Some(0) && nest.uniform_limit(end).is_some()
}

pub fn is_short(nest: &Nest, range: Range) -> bool {
    nest.integer(range.start)
        .zip(nest.integer(range.end))
        .is_some_and(|(start, end)| end - start <= SHORT_LOOP)
}

pub fn stays_in(each: &For, own: &Loop) -> Result<(), Obstacle> {
    if coverage::jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false)) {
        return Ok(());
    }
    Err(Obstacle::new("it can be left early", advice::NO_EXIT, &own.at))
}

pub fn most_dimensions(cx: &Context) -> usize {
    cx.own.directives.hints.collapse.map_or(MOST_DIMENSIONS, |count| count as usize)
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
    } else if !is_wanted
        && is_short(nest, inner.range)
        && statements(before).len() > LONGEST_REPEATED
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
    match all
        .iter()
        .find(|other| other.directives.parallel.is_some() && nodes.contains(&other.node))
    {
        Some(asking) if own.directives.parallel.is_none() => {
            let cause = format!("the loop on line {} is marked `parallel`", asking.at.line);
            Err(Obstacle::new(cause, "remove that directive", &own.at))
        }
        _ => Ok(()),
    }
}
