//! A `Scan` as three stages.
//!
//! The first stage reduces each tile, the second scans those totals, and the third runs the loop as
//! written from each tile's true start. The first two wrap, and the third makes every check, so
//! overflow is found exactly where it would have been. No stage waits for another workgroup.
//!
//! A float sum that started from a tile's start would end a rounding away from the next tile's, and so
//! might fall there. It starts from zero instead, and the start is added wherever the loop looks at it.
//! The first stage adds in the same order, and the second strictly in turn, so that each tile ends on the
//! very bits that the next starts from. Products are treated alike.
//!
//! With one tile the third stage needs no other. A GPU whose workgroups may wait for each other can run it so,
//! as a [`Chain`](crate::ir::Chain), and reads the input only once.

use super::partition;
use crate::analysis::cursors::{self, Cursor};
use crate::analysis::{magnitudes, slice};
use crate::ir::{
    ArrayId, Binary, Block, Compare, Copier, Kernel, Nest, Op, Operator, Order, Reduction, Segment,
    Step, Stmt, Task, Tiles, Value, VarId, statements,
};
use crate::passes::planner::Planner;
use crate::passes::serial::privatise;
use crate::passes::serial::{hand_back, start_of};
use crate::passes::space::Space;
use std::collections::HashMap;

/// It depends on nothing else, so that float sums repeat their bits.
const MOST_TILES: i128 = 4096;

struct Scan<'n> {
    nest: &'n Nest,
    running: Vec<Reduction>,
    /// For each variable, a tile's total, and later its start.
    totals: Vec<ArrayId>,
    tiles: Tiles,
    /// Whether float arithmetic decides the terms.
    rests_on_floats: bool,
    may_chain: bool,
}

pub fn expand(planner: &mut Planner, stage: &Kernel, running: &[Reduction]) -> Option<()> {
    let (nest, variables): (_, Vec<_>) =
        (&stage.nest, running.iter().map(|found| found.variable).collect());
    let (summary, cursors) =
        (slice::updates_of(nest, nest.outermost().0, &variables)?, cursors::find(nest, &variables));
    let tiles = planner.tiles(nest, |ir, _| ir.size(MOST_TILES));
    let totals =
        running.iter().map(|found| planner.scratch("totals", found.ty, tiles.count)).collect();
    let is_rounded = |value| {
        nest.ty(value).is_float() && matches!(nest.op(value), Op::Binary(..) | Op::Math(..))
    };
    let rests_on_floats = nest.needed(&summary).into_iter().any(is_rounded);
    let may_chain = may_chain(nest, running, &planner.reductions(nest, &variables)?);
    let scan = Scan { nest, running: running.to_vec(), totals, tiles, rests_on_floats, may_chain };
    let find_starts = |planner: &mut Planner| {
        scan.reduce_tiles(planner, summary)?;
        scan.scan_totals(planner, &cursors)
    };
    if !may_chain {
        find_starts(planner)?;
        return scan.apply(planner, Space::of(stage), &cursors);
    }
    partition::check_afterwards(planner, &scan.bare(Vec::new()), &cursors, |planner| {
        let steps = planner.apart(find_starts)?;
        planner.push(Step::UnlessChained(tiles, steps));
        scan.apply(planner, Space::of(stage), &cursors)
    })
}

/// A chain deals its links out as workgroups come free, so no other reduction may depend on its order. A
/// running float sum would gain nothing: its fold must keep the scan's order, and costs as much as a read.
fn may_chain(nest: &Nest, running: &[Reduction], others: &[Reduction]) -> bool {
    let has_order =
        |found: &Reduction| found.ty.is_float() || matches!(found.operator, Operator::Arg(_));
    Segment::is_light(&nest.outermost().0.body)
        && !others.iter().any(has_order)
        && running.iter().all(|found| found.rounding().is_none())
}

impl Scan<'_> {
    /// A copier in which the variables are private, and those private ones.
    fn copier(&self, planner: &Planner, nest: &Nest) -> (Copier, Vec<Reduction>) {
        let mut ir = planner.copier(nest);
        let own = self
            .running
            .iter()
            .map(|found| Reduction { variable: privatise(&mut ir, found.variable), ..*found })
            .collect();
        (ir, own)
    }

    /// For the stages that are not the loop itself.
    fn bare(&self, body: Block) -> Nest {
        Nest { after: Vec::new(), arg_reductions: Vec::new(), ..self.nest.with_iteration(body) }
    }

    fn rounds(&self) -> bool {
        self.running.iter().any(|found| found.rounding().is_some())
    }

    /// With a check that the floats stay in range, if it is this stage's to make. That is the last, which
    /// the host waits for anyway, unless it overwrites what a second run would need.
    fn bounded(&self, mut nest: Nest, is_last: bool) -> Nest {
        if is_last != magnitudes::updates_in_place(self.nest) {
            let mut at_risk = self.running.clone();
            at_risk.retain(|found| magnitudes::is_at_risk(&nest, &nest.body, found));
            magnitudes::bound(&mut nest, &at_risk);
        }
        nest
    }

    fn reduce_tiles(&self, planner: &mut Planner, summary: Block) -> Option<()> {
        let nest = &self.bounded(self.bare(summary), false);
        let ((mut ir, own), each, mut label) =
            (self.copier(planner, nest), nest.outermost().0, None);
        self.tiles.each(&mut ir, nest, |ir, tile, ordinals| {
            for found in &own {
                let identity = ir.constant(found.operator.identity(found.ty));
                ir.assign(found.variable, identity);
            }
            label = Some(ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body)));
            for (found, &totals) in own.iter().zip(&self.totals) {
                let total = ir.read(found.variable);
                ir.put(totals, tile, total);
            }
        });
        let order = if self.rounds() { Order::Nested(Vec::new()) } else { Order::Any };
        let segment = Segment { order, ..Segment::new(label?, Task::Fold(own)) };
        planner.run_segment(ir.into_nest(), Space::default(), segment)
    }

    fn scan_totals(&self, planner: &mut Planner, cursors: &[Cursor]) -> Option<()> {
        let ((mut ir, own), mut label) = (self.copier(planner, &self.bare(Vec::new())), None);
        let once = [0, 1].map(|bound| ir.size(bound));
        ir.each(once, |ir, _| {
            for (found, own) in self.running.iter().zip(&own) {
                let start = start_of(ir, found.variable);
                ir.assign(own.variable, start);
            }
            let all = [ir.size(0), ir.input(self.tiles.count)];
            label = Some(ir.each(all, |ir, tile| {
                for (found, &totals) in own.iter().zip(&self.totals) {
                    let (start, total) = (ir.read(found.variable), ir.fetch(totals, tile));
                    let end = found.operator.apply(ir, start, total);
                    ir.put(totals, tile, start);
                    ir.assign(found.variable, end);
                }
            }));
            partition::check_apart(ir, cursors, |ir, variable| {
                let own = ir.variables[&variable];
                [start_of(ir, variable), ir.read(own)]
            });
        });
        let order = if self.rounds() { Order::Sequential } else { Order::Any };
        let segment = Segment { order, ..Segment::new(label?, Task::Scan(own)) };
        planner.run_segment(ir.into_nest(), Space::default(), segment)
    }

    /// A driver that rewrites floats may have counted otherwise in the first stage.
    fn check_end(&self, ir: &mut Copier, tile: Value, own: &[Reduction]) {
        let next = ir.binary(Binary::Add, tile, 1);
        for (found, &totals) in
            own.iter().zip(&self.totals).filter(|(found, _)| !found.ty.is_float())
        {
            let (end, start) = (ir.read(found.variable), ir.fetch(totals, next));
            ir.guard(Compare::Equal, end, start);
        }
    }

    fn apply(&self, planner: &mut Planner, space: Space, cursors: &[Cursor]) -> Option<()> {
        let nest = &self.bounded(self.nest.clone(), true);
        let ((mut ir, own), each) = (self.copier(planner, nest), nest.outermost().0);
        let (mut label, mut relative) = (None, Vec::new());
        self.tiles.each(&mut ir, nest, |ir, tile, ordinals| {
            for ((found, own), &totals) in self.running.iter().zip(&own).zip(&self.totals) {
                let mut start = ir.fetch(totals, tile);
                if self.may_chain {
                    let first = start_of(ir, found.variable);
                    start = ir.select((Compare::Equal, tile, 0), first, start);
                }
                if found.rounding().is_some() {
                    relative.push(Relative::new(nest, *found, own.variable, start));
                    start = ir.constant(found.operator.identity(found.ty));
                }
                ir.assign(own.variable, start);
            }
            label = Some(ir.part_of(each, ordinals, |ir, _| {
                ir.edit(&each.body, &mut |ir, statement| {
                    relative.iter_mut().any(|sum| sum.copy(ir, statement))
                });
            }));
            let total = ir.input(self.tiles.iterations);
            if self.rests_on_floats {
                let has_next = ir.compare(Compare::Less, ordinals[1], total);
                ir.when(has_next, |ir| self.check_end(ir, tile, &own));
            }
            let is_last = ir.compare(Compare::Equal, ordinals[1], total);
            ir.when(is_last, |ir| {
                relative.iter().for_each(|sum| sum.settle(ir));
                self.running.iter().for_each(|found| hand_back(ir, found.variable))
            });
        });
        let mut segment =
            Segment { may_chain: self.may_chain, ..Segment::new(label?, Task::Scan(own)) };
        if self.rounds() {
            segment.order =
                Order::Nested(relative.iter().map(|sum| (sum.start, sum.own)).collect());
        } else if Segment::is_light(&each.body) {
            // A light body has few steps, and a cursor's are short.
            let counts = cursors.iter().filter(|cursor| cursor.rises);
            segment.counts = counts.map(|cursor| ir.variables[&cursor.variable]).collect();
        }
        planner.run_segment(ir.into_nest(), space, segment)
    }
}

/// A float sum or product that is kept relative to its tile's start.
struct Relative {
    of: Reduction,
    own: VarId,
    start: Value,
    /// The old values that are the variable with some terms, each with its relative copy once that is made.
    running: HashMap<Value, Option<Value>>,
}

impl Relative {
    fn new(nest: &Nest, of: Reduction, own: VarId, start: Value) -> Self {
        let roots = statements(&nest.body).into_iter().filter_map(|statement| match *statement {
            Stmt::Assign(to, value) if to == of.variable => Some(value),
            Stmt::Let(value) if *nest.op(value) == Op::Read(of.variable) => Some(value),
            _ => None,
        });
        let parts = nest.parts_of(roots.collect()).into_iter();
        let running = parts.filter(|&part| nest.reads(part, of.variable)).map(|part| (part, None));
        Self { of, own, start, running: running.collect() }
    }

    /// A hook that copies the statements which update the variable.
    fn copy(&mut self, ir: &mut Copier, statement: &Stmt) -> bool {
        let relative =
            |ir: &Copier, old| self.running.get(&old).copied().flatten().unwrap_or(ir.get(old));
        match *statement {
            Stmt::Let(old) if self.running.contains_key(&old) => {
                let new = match *ir.nest.op(old) {
                    Op::Binary(op, a, b) => {
                        let (a, b) = (relative(ir, a), relative(ir, b));
                        ir.binary(op, a, b)
                    }
                    Op::Select(condition, a, b) => {
                        let [condition, a, b] = [condition, a, b].map(|old| relative(ir, old));
                        ir.select(condition, a, b)
                    }
                    _ => ir.afresh(Op::Read(self.own), self.of.ty),
                };
                self.running.insert(old, Some(new));
                let whole = self.of.operator.apply(ir, self.start, new);
                ir.set(old, whole);
            }
            Stmt::Assign(to, value) if to == self.of.variable => {
                let value = relative(ir, value);
                ir.assign(self.own, value);
            }
            _ => return false,
        }
        true
    }

    /// Gives the variable its whole value, after the loop.
    fn settle(&self, ir: &mut Copier) {
        let relative = ir.read(self.own);
        let whole = self.of.operator.apply(ir, self.start, relative);
        ir.assign(self.own, whole);
    }
}
