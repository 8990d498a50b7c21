//! A `Histogram` as stages.
//!
//! The loop collects its updates in scratch, and a last stage merges them into the array. On rayon
//! each tile has a row of its own. On the GPU all share one, which [`bins`](super::bins) encodes so
//! that integer atomics can update it in any order.

use super::bins::{Bins, Update};
use super::tiles::Tiles;
use crate::analysis::reductions;
use crate::analysis::slice::{self, Checks};
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{
    ArrayId, Binary, Compare, Copier, Fault, InputId, Kernel, Label, Nest, Op, Operator, Room,
    Scalar, Segment, Step, Stmt, Task, Value,
};
use crate::passes::planner::{self, Planner, in_slot};
use crate::passes::space::Space;

/// Enough to fill a large GPU once. Each adds its workgroup's bins to the shared ones.
const MOST_WORKGROUPS: i128 = 1024;
/// It depends on nothing else, so that float sums repeat their bits.
const MOST_ROWS: i128 = 64;
/// Keeps two rows out of one cache line.
const ROW_GAP: i128 = 64;
/// Clearing and merging this many bins costs the GPU about as much as one update.
const BINS_PER_UPDATE: i128 = 16;

pub fn expand(
    planner: &mut Planner,
    stage: &Kernel,
    targets: &[(ArrayId, Option<Operator>)],
) -> Option<()> {
    let (nest, space) = (&stage.nest, Space::of(stage));
    let (mut arrays, mut kinds, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
    for &(array, operator) in targets {
        let length = planner.slot("bins", Scalar::Usize);
        planner.push(Step::Measure(array, length));
        arrays.push(array);
        lengths.push(length);
        kinds.push(match operator {
            Some(_) => Update::Accumulate(
                updates(nest, &nest.outermost().0.body, Cell::Array(array)).ok()?,
            ),
            None => Update::Overwrite,
        });
    }
    let plan_for = |planner: &mut Planner, is_gpu: bool| {
        let tiles = tiles_for(planner, nest, &lengths, is_gpu);
        let bins = arrays.iter().zip(&kinds).zip(&lengths).map(|((&array, update), &length)| {
            let rows = (!is_gpu).then(|| rows_of(planner, nest, length, tiles));
            Bins::new(planner, nest, array, update, length, rows)
        });
        Scatter { nest, bins: bins.collect::<Option<_>>()?, tiles, is_gpu }.plan(planner, &space)
    };
    planner.by_target(|planner, is_gpu| {
        let planned = planner.attempt(|planner| plan_for(planner, is_gpu));
        planned.or_else(|| {
            is_gpu.then(|| {
                planner.push(Step::Refuse("the GPU has no atomic update that gives this answer"))
            })
        })
    })
}

fn tiles_for(planner: &mut Planner, nest: &Nest, lengths: &[InputId], is_gpu: bool) -> Tiles {
    let widest = |ir: &mut Copier| widest(ir, lengths.iter().copied());
    let tiles = planner.tiles(nest, |ir, iterations| {
        if is_gpu {
            return ir.size(MOST_WORKGROUPS);
        }
        // The rows together are no longer than the loop, or there is only one.
        let widest = widest(ir);
        let rows = ir.binary(Binary::Div, iterations, widest);
        let rows = ir.with(Binary::Min, rows, MOST_ROWS);
        ir.with(Binary::Max, rows, 1)
    });
    planner.pays_if(nest, |ir| {
        let (widest, iterations) = (widest(ir), ir.input(tiles.iterations));
        let worth = if is_gpu {
            ir.with(Binary::Mul, iterations, BINS_PER_UPDATE)
        } else {
            ir.with(Binary::Div, iterations, 4)
        };
        ir.compare(Compare::LessEqual, widest, worth)
    });
    tiles
}

/// The distance between rows, and the length of all.
fn rows_of(planner: &mut Planner, nest: &Nest, length: InputId, tiles: Tiles) -> [InputId; 2] {
    planner.sizes(nest, ["pitch", "cells"], |ir| {
        let (length, count) = (ir.input(length), ir.input(tiles.count));
        let pitch = ir.with(Binary::Add, length, ROW_GAP);
        [pitch, ir.binary(Binary::Mul, pitch, count)]
    })
}

struct Scatter<'a> {
    nest: &'a Nest,
    bins: Vec<Bins<'a>>,
    tiles: Tiles,
    is_gpu: bool,
}

impl Scatter<'_> {
    fn plan(&self, planner: &mut Planner, space: &Space) -> Option<()> {
        let bare = &Nest { after: Vec::new(), arg_reductions: Vec::new(), ..self.nest.clone() };
        if self.is_gpu {
            self.bins.iter().try_for_each(|bins| {
                over_bins(planner, bare, bins, |ir, bin| bins.clear(ir, bin))
            })?;
        }
        if self.bins.iter().any(|bins| bins.first_pass().is_some()) {
            self.first_pass(planner, bare)?;
        }
        self.main_pass(planner, space.clone())?;
        let rows = if self.is_gpu { None } else { Some(self.tiles.count) };
        let mut merged = self.bins.iter().filter(|bins| bins.needs_merging());
        merged.try_for_each(|bins| {
            over_bins(planner, bare, bins, |ir, bin| bins.merge(ir, bin, rows))
        })
    }

    fn bins_of(&self, array: ArrayId) -> Option<&Bins<'_>> {
        self.bins.iter().find(|bins| bins.array == array)
    }

    /// Copies the loop's body. Each bin seems to hold the identity, so what is stored is the term.
    fn copy_body(&self, ir: &mut Copier, mut update: impl FnMut(&mut Copier, &Bins, Event)) {
        let nest = self.nest;
        ir.edit(&nest.outermost().0.body, &mut |ir, statement| {
            match *statement {
                Stmt::Let(value)
                    if let Op::Load(from) = nest.op(value)
                        && let Some(bins) = self.bins_of(from.array) =>
                {
                    let identity = bins
                        .operator()
                        .map(|operator| ir.constant(operator.identity(nest.ty(value))));
                    ir.set(value, identity.expect("an array that is overwritten is not loaded"));
                }
                Stmt::Store(ref to, value) if let Some(bins) = self.bins_of(to.array) => {
                    let event = Event::Term { index: ir.get(to.index), value: ir.get(value) };
                    update(ir, bins, event);
                }
                Stmt::Check(condition, Fault::Overflow)
                    if let Some((bins, check)) =
                        self.bins.iter().find_map(|bins| Some((bins, bins.check(condition)?))) =>
                {
                    let (index, term) =
                        (ir.get(check.index.expect("it is of an element")), ir.get(check.term));
                    let size = reductions::size_of(ir, term);
                    let size = ir.cast(size, Scalar::U64);
                    update(ir, bins, Event::Size { index, size });
                }
                _ => return false,
            }
            true
        });
    }

    /// Finds what the encodings must know of all of a bin's terms before they can take one.
    fn first_pass(&self, planner: &mut Planner, bare: &Nest) -> Option<()> {
        let ((each, prelude), mut ir) = (bare.outermost(), planner.copier(bare));
        let arrays: Vec<_> =
            self.bins.iter().filter_map(|bins| Some((bins.first_pass()?, bins.length))).collect();
        ir.nest.accumulators.extend(arrays.iter().map(|&(array, _)| (array, Binary::Max)));
        ir.copy(prelude);
        ir.loop_like(each, each.range, |ir, index| {
            ir.set(each.index, index);
            let ordinal = ir.ordinal(each);
            self.copy_body(ir, |ir, bins, event| {
                if let Event::Term { index, value } = event {
                    bins.survey(ir, index, value, ordinal);
                }
            });
        });
        let whole = ir.into_nest();
        let is_root = |statement: &Stmt| matches!(statement, Stmt::Store(to, _) if whole.accumulators.contains_key(&to.array));
        let nest = &whole.with_iteration(slice::ahead(
            &whole,
            &whole.outermost().0.body,
            &is_root,
            &[],
            Checks::Guards,
        )?);

        let (each, mut ir, mut label) = (nest.outermost().0, planner.copier(nest), None);
        self.tiles.each(&mut ir, nest, |ir, _, ordinals| {
            label = Some(ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body)));
        });
        self.run_pass(planner, ir.into_nest(), label?, Space::default(), arrays)
    }

    fn main_pass(&self, planner: &mut Planner, space: Space) -> Option<()> {
        let [guard] = planner.sizes(self.nest, ["tally"], |ir| {
            let (count, limit) = (planner::trips(ir, self.nest), ir.size(Bins::MOST_ITERATIONS));
            ir.guard(Compare::Less, count, limit);
            [ir.size(0)]
        });
        let (each, mut ir, mut label) = (self.nest.outermost().0, planner.copier(self.nest), None);
        let shared = self
            .bins
            .iter()
            .filter(|_| self.is_gpu)
            .flat_map(|bins| bins.accumulators().map(|found| (found, bins.length)));
        let shared: Vec<_> = shared.collect();
        ir.nest.accumulators.extend(shared.iter().map(|&(found, _)| found));
        let guard = in_slot(&mut ir, guard);
        self.tiles.each(&mut ir, self.nest, |ir, tile, ordinals| {
            self.bins.iter().for_each(|bins| bins.clear_row(ir, tile));
            label = Some(ir.part_of(each, ordinals, |ir, ordinal| {
                self.copy_body(ir, |ir, bins, event| {
                    let load = match event {
                        Event::Term { index, value } => bins.add(ir, tile, index, value, ordinal),
                        Event::Size { index, size } => Some(bins.tally(ir, tile, index, size)),
                    };
                    // No bin's 64-bit sum wraps if the sum over all bins does not.
                    if let Some(load) = load {
                        let (old, load) = (ir.read(guard), ir.cast(load, Scalar::Usize));
                        let wraps = ir.overflows(Binary::Add, old, load);
                        let fits = ir.not(wraps);
                        ir.check(fits, Fault::Overflow);
                        let new = Operator::Plain(Binary::Add).apply(ir, old, load);
                        ir.assign(guard, new);
                    }
                });
            }));
        });
        let arrays = shared.into_iter().map(|((array, _), length)| (array, length)).collect();
        self.run_pass(planner, ir.into_nest(), label?, space, arrays)
    }

    /// With as little workgroup memory as holds the accumulators, which have these lengths.
    fn run_pass(
        &self,
        planner: &mut Planner,
        nest: Nest,
        label: Label,
        space: Space,
        arrays: Vec<(ArrayId, InputId)>,
    ) -> Option<()> {
        let run = |planner: &mut Planner, room| {
            planner.run_segment(
                nest.clone(),
                space.clone(),
                Segment::new(label, Task::Bins(arrays.clone(), room)),
            )
        };
        if arrays.is_empty() {
            return run(planner, Room::Small);
        }
        let words: u32 =
            arrays.iter().map(|&(array, _)| nest.arrays[array].element.bits() / 32).sum();
        let (fits, lengths) =
            (planner.slot("fits", Scalar::Bool), arrays.iter().map(|&(_, length)| length));
        planner.update(&nest, |ir| {
            let widest = widest(ir, lengths);
            vec![(fits, ir.is(widest, Compare::LessEqual, (Room::Small.words() / words).into()))]
        });
        let (then, otherwise) = (
            planner.apart(|this| run(this, Room::Small))?,
            planner.apart(|this| run(this, Room::Large))?,
        );
        planner.push(Step::If { condition: fits, then, otherwise });
        Some(())
    }
}

fn widest(ir: &mut Copier, lengths: impl Iterator<Item = InputId>) -> Value {
    let one = ir.size(1);
    lengths.fold(one, |widest, length| {
        let length = ir.input(length);
        ir.binary(Binary::Max, widest, length)
    })
}

enum Event {
    Term {
        index: Value,
        value: Value,
    },
    /// The size of a term whose addition is checked for overflow.
    Size {
        index: Value,
        size: Value,
    },
}

/// A stage with an iteration for each bin.
fn over_bins(
    planner: &mut Planner,
    nest: &Nest,
    bins: &Bins,
    body: impl FnOnce(&mut Copier, Value),
) -> Option<()> {
    let mut ir = planner.copier(nest);
    let all = [ir.size(0), ir.input(bins.length)];
    ir.each(all, body);
    planner.map(ir.into_nest())
}
