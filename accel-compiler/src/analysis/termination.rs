//! Which inner loops may run for very long.
//!
//! A kernel starts iterations that the loop as written would never reach, because an earlier one panics
//! or leaves. Such an iteration need not end, so the loops in it must be able to stop.

use crate::ir::prelude::*;

/// A loop with no more trips counts as part of the statements around it.
const SHORT: i128 = 64;
/// One with no more ends soon, whatever it does.
const MODERATE: i128 = 4096;
/// Keeps sums and products of costs from overflowing.
const MOST_COST: u32 = 1 << 24;

/// A loop inside an iteration, other than a short one.
pub struct InnerLoop<'a> {
    pub label: Label,
    pub body: &'a [Stmt],
    /// Whether its trips are few, or no more than an array's elements.
    pub is_bounded: bool,
    /// Whether the host can tell its trips before a launch.
    pub is_foreseen: bool,
    /// Whether one iteration's may be endless although the first iteration's is not.
    pub is_erratic: bool,
    /// Whether it lies inside such a loop.
    pub is_within_erratic: bool,
}

fn trips_at_most(nest: &Nest, each: &For, most: i128) -> Option<u32> {
    nest.constant_trips(each.range, most).map(|trips| (trips.end - trips.start).max(0) as u32)
}

/// Whether the estimate of a launch's work can follow this bound.
fn is_estimated(nest: &Nest, bound: Value) -> bool {
    let is_followed = |part| match nest.op(part) {
        Op::Binary(Or | Xor, ..) | Op::Unary(..) => !nest.ty(part).is_integer(),
        _ => true,
    };
    nest.is_uniform(bound)
        && nest.parts(bound).all(|part| !nest.ty(part).is_float() && is_followed(part))
}

/// Whether each trip uses another element of some array, or else faults or leaves.
fn walks_an_array(nest: &Nest, each: &For) -> bool {
    let may_skip = |s: &Stmt| jumps_out_of(s.as_block()).contains(&(each.label, false));
    let sure = each.body.iter().take_while(|statement| !may_skip(statement));
    sure.filter_map(|statement| nest.access(statement))
        .any(|(access, _)| nest.stride(access.index, each.index).is_some_and(|stride| stride != 0))
}

/// Outermost first. It looks inside the `shared` loops, whose trips are dealt out to threads.
pub fn inner_loops<'a>(
    nest: &Nest,
    block: &'a [Stmt],
    shared: &dyn Fn(Label) -> bool,
) -> Vec<InnerLoop<'a>> {
    let mut search = Search { nest, shared, found: Vec::new() };
    search.block(block, false);
    search.found
}

struct Search<'s, 'a> {
    nest: &'s Nest,
    shared: &'s dyn Fn(Label) -> bool,
    found: Vec<InnerLoop<'a>>,
}

impl<'a> Search<'_, 'a> {
    /// `may_be_skipped` says whether some iterations may not come here.
    fn block(&mut self, block: &'a [Stmt], mut may_be_skipped: bool) {
        for statement in block {
            let first = self.found.len();
            for inner in statement.blocks() {
                self.block(inner, may_be_skipped || matches!(statement, Stmt::If { .. }));
            }
            if let Some(own) = self.judge(statement, may_be_skipped, self.found.len() == first) {
                self.found[first..]
                    .iter_mut()
                    .for_each(|it| it.is_within_erratic |= own.is_erratic);
                self.found.insert(first, own);
            }
            may_be_skipped = may_be_skipped || statement.jumps();
        }
    }

    fn judge(
        &self,
        statement: &'a Stmt,
        may_be_skipped: bool,
        is_innermost: bool,
    ) -> Option<InnerLoop<'a>> {
        let nest = self.nest;
        let (label, body, is_bounded, is_foreseen, is_erratic) = match statement {
            Stmt::Loop(label, body) => (*label, body, false, false, true),
            Stmt::For(each)
                if !(self.shared)(each.label) && trips_at_most(nest, each, SHORT).is_none() =>
            {
                let (bounds, is_whole) =
                    ([each.range.start, each.range.end], runs_to_its_end(each));
                let is_moderate = trips_at_most(nest, each, MODERATE).is_some();
                let is_foreseen =
                    is_moderate || is_whole && bounds.iter().all(|&b| is_estimated(nest, b));
                let is_bounded =
                    is_moderate || (is_foreseen || is_innermost) && walks_an_array(nest, each);
                // Such a loop around others may be a stage's, over many of the user's iterations.
                let is_tile =
                    !is_innermost && is_whole && bounds.iter().all(|&b| nest.is_arithmetic(b));
                let is_erratic = !is_bounded && !is_tile && (may_be_skipped || !is_foreseen);
                (each.label, &each.body, is_bounded, is_foreseen, is_erratic)
            }
            _ => return None,
        };
        let is_within_erratic = false;
        Some(InnerLoop { label, body, is_bounded, is_foreseen, is_erratic, is_within_erratic })
    }
}

/// The most operations in one trip of a loop with this body, but for the inner loops that are not short.
pub fn trip_cost(nest: &Nest, body: &[Stmt], weight: &dyn Fn(&Op) -> u32) -> u32 {
    let of = |block| trip_cost(nest, block, weight);
    let cost = |statement| match statement {
        &Stmt::Let(value) => weight(nest.op(value)),
        Stmt::If { then, otherwise, .. } => of(then).max(of(otherwise)),
        Stmt::Block(_, body) => of(body),
        Stmt::For(each) => {
            trips_at_most(nest, each, SHORT).map_or(1, |trips| trips * of(&each.body))
        }
        _ => 0,
    };
    body.iter().fold(1, |sum, statement| (sum + cost(statement)).min(MOST_COST))
}

impl Kernel {
    /// The inner loops that one GPU thread runs by itself. `body` is that of a variant.
    pub fn loops_of_a_thread<'a>(&self, nest: &Nest, body: &'a [Stmt]) -> Vec<InnerLoop<'a>> {
        let is_segment =
            |label| self.schedule.segments.iter().any(|segment| segment.label == label);
        let is_shared = |label| is_segment(label) || self.dimension_of(label).is_some();
        let (Some(Stmt::For(dimension)), false) = (body.last(), self.schedule.segments.is_empty())
        else {
            return inner_loops(nest, body, &is_shared);
        };
        // Before and between the segments' loops, all threads of a workgroup must do the same.
        let is_segment_loop = |s: &Stmt| matches!(s, Stmt::For(each) if is_segment(each.label));
        let last = dimension.body.iter().rposition(is_segment_loop).unwrap_or(0);
        let own =
            dimension.body.iter().enumerate().filter(|&(at, s)| at > last || is_segment_loop(s));
        own.flat_map(|(_, s)| inner_loops(nest, s.as_block(), &is_shared)).collect()
    }

    /// The inner loops of a task on rayon.
    pub fn loops_of_a_task<'a>(&self, variant: &'a Variant) -> Vec<InnerLoop<'a>> {
        inner_loops(&self.nest, &variant.body, &|label| self.dimension_of(label).is_some())
    }
}
