//! Variables that a loop accumulates into and also looks at: running sums, maxima and cursors.
//!
//! The first stage reduces each tile, the second scans those totals, and the third runs the loop as
//! written from each tile's true start. The first two wrap, and the third makes every check, so
//! overflow is found exactly where it would have been. No stage waits for another workgroup.

use super::Rewrite;
use super::cursors::{self, Cursor};
use super::program::Planner;
use super::serial::{hand_back, privatise, start_of};
use super::tiles::Tiles;
use crate::analysis::defined::Cell;
use crate::analysis::reductions::{self, Operator, Reduction};
use crate::analysis::slice::{self, Checks};
use crate::analysis::updates::{Updates, updates};
use crate::front::directives::Floats;
use crate::ir::{ArrayId, Binary, Block, Compare, Copier, For, Nest, Op, Stmt, Value, VarId};
use crate::schedule::levels::Levels;
use crate::schedule::{Task, Team};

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
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let nest = &planner.simplified(nest);
    let (each, variables) = (nest.outermost().0, reductions::others(nest));
    let summary = summary(nest, each, &variables).filter(|_| !variables.is_empty())?;
    let running = variables.iter().map(|&variable| {
        let found = updates(nest, &summary, Cell::Variable(variable)).ok()?;
        let ty = nest.variables[variable].ty;
        let may_round = !ty.is_float()
            || planner.cx.options.floats != Floats::Exact && !steers(nest, variable, &found);
        (found.wiping.is_empty() && may_round).then_some(Reduction {
            variable,
            ty,
            operator: found.operator,
            tally: None,
        })
    });
    let running: Vec<_> = running.collect::<Option<_>>()?;
    (Team::bytes(&running) <= Team::MOST_RUNNING_BYTES).then_some(())?;
    let cursors = cursors::find(nest, &variables);
    let mut compacted: Vec<_> = cursors.iter().map(|cursor| cursor.array).collect();
    compacted.dedup();
    let levels = Levels::outermost(nest, &compacted, planner.cx)?;

    for found in running
        .iter()
        .filter(|found| cursors.iter().all(|cursor| cursor.variable != found.variable))
    {
        planner
            .rewrites
            .push(Rewrite::Scan(nest.variables[found.variable].name.clone(), found.operator));
    }
    planner.rewrites.extend(
        compacted.iter().map(|&array| Rewrite::Compaction(nest.arrays[array].name.clone())),
    );
    let tiles = planner.tiles(nest, |ir, _| ir.size(MOST_TILES));
    let totals =
        running.iter().map(|found| planner.scratch("totals", found.ty, tiles.count)).collect();
    let is_rounded = |value| {
        nest.ty(value).is_float() && matches!(nest.op(value), Op::Binary(..) | Op::Math(..))
    };
    let rests_on_floats = nest.needed(&summary).into_iter().any(is_rounded);
    let scan = Scan { nest, running, totals, tiles, rests_on_floats };
    scan.reduce_tiles(planner, summary)?;
    scan.scan_totals(planner, &cursors)?;
    scan.apply(planner, levels, &cursors)
}

/// The part of an iteration that updates the variables, if it needs no other effect of the loop.
pub fn summary(nest: &Nest, each: &For, variables: &[VarId]) -> Option<Block> {
    let is_update =
        |statement: &Stmt| matches!(statement, Stmt::Assign(to, _) if variables.contains(to));
    slice::ahead(nest, &each.body, &is_update, variables, Checks::Guards)
}

/// Whether a float sum or product, whose rounding will change, is compared or made an integer.
fn steers(nest: &Nest, variable: VarId, found: &Updates) -> bool {
    let rounds = matches!(found.operator, Operator::Plain(Binary::Add | Binary::Mul));
    let depends = |value| {
        nest.parts_of(vec![value]).into_iter().any(|part| *nest.op(part) == Op::Read(variable))
    };
    rounds
        && nest
            .needed(&nest.body)
            .into_iter()
            .any(|value| !nest.ty(value).is_float() && depends(value))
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
        Nest { after: Vec::new(), contests: Vec::new(), ..self.nest.with_iteration(body) }
    }

    fn reduce_tiles(&self, planner: &mut Planner, summary: Block) -> Option<()> {
        let nest = &self.bare(summary);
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
        planner.run_team(ir.into_nest(), Levels::default(), Team::new(label?, Task::Fold(own)))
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
            cursors::check_apart(ir, cursors);
        });
        planner.run_team(ir.into_nest(), Levels::default(), Team::new(label?, Task::Scan(own)))
    }

    /// A driver that rewrites floats may have counted otherwise in the first stage.
    fn check_end(&self, ir: &mut Copier, tile: Value, own: &[Reduction]) {
        let next = ir.with(Binary::Add, tile, 1);
        for (found, &totals) in
            own.iter().zip(&self.totals).filter(|(found, _)| !found.ty.is_float())
        {
            let (end, start) = (ir.read(found.variable), ir.fetch(totals, next));
            ir.doubt_unless(Compare::Equal, end, start);
        }
    }

    fn apply(&self, planner: &mut Planner, levels: Levels, cursors: &[Cursor]) -> Option<()> {
        let ((mut ir, own), each, mut label) =
            (self.copier(planner, self.nest), self.nest.outermost().0, None);
        self.tiles.each(&mut ir, self.nest, |ir, tile, ordinals| {
            for (found, &totals) in own.iter().zip(&self.totals) {
                let start = ir.fetch(totals, tile);
                ir.assign(found.variable, start);
            }
            label = Some(ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body)));
            let total = ir.input(self.tiles.iterations);
            if self.rests_on_floats {
                let has_next = ir.compare(Compare::Less, ordinals[1], total);
                ir.when(has_next, |ir| self.check_end(ir, tile, &own));
            }
            let is_last = ir.compare(Compare::Equal, ordinals[1], total);
            ir.when(is_last, |ir| {
                self.running.iter().for_each(|found| hand_back(ir, found.variable))
            });
        });
        // A light body has few steps, and a cursor's are short.
        let counts = cursors.iter().filter(|cursor| cursor.rises && Team::is_light(&each.body));
        let counts = counts.map(|cursor| ir.variables[&cursor.variable]).collect();
        planner.run_team(
            ir.into_nest(),
            levels,
            Team { label: label?, task: Task::Scan(own), counts },
        )
    }
}
