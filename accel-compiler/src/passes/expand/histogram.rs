//! A `Histogram` as stages.
//!
//! The loop collects its updates in scratch, and a last stage merges them into the array. On rayon
//! each tile has a row of its own. On the GPU all share one, which [`bins`](super::bins) encodes so
//! that integer atomics can update it in any order.

use super::bins::Bins;
use super::terms::{Event, Terms};
use super::{fixed_point, linearise, tiles};
use crate::ir::prelude::*;
use crate::passes::planner::{self, Planner, in_slot};
use crate::passes::space::Space;

/// Enough to fill a large GPU once. Each adds its workgroup's bins to the shared ones.
const MOST_WORKGROUPS: i128 = 1024;
/// Where each iteration has a long loop, a tile may be one subgroup's, so that few iterations reach every core.
const LONG_UNIT: i128 = planner::span_of(32);
/// With more bins than so many workgroups keep, their memory is better left to the cache.
const MOST_WINDOWS: i128 = planner::span_of(16);
/// It depends on nothing else, so that float sums repeat their bits.
const MOST_ROWS: i128 = 64;
/// Rows beyond the caches cost more to clear and merge than further threads would gain.
const FEW_ROWS: i128 = 16;
const MOST_CELLS: i128 = 1 << 22;
/// Keeps two rows out of one cache line.
const ROW_GAP: i128 = 64;
/// Clearing and merging this many bins costs the GPU about as much as one update.
const BINS_PER_UPDATE: i128 = 16;

pub fn expand(
    planner: &mut Planner,
    stage: &Kernel,
    targets: &[(ArrayId, Option<Operator>)],
) -> Option<()> {
    let (space, arrays): (_, Vec<_>) =
        (Space::of(stage), targets.iter().map(|target| target.0).collect());
    let measure = |&array: &ArrayId| {
        let length = planner.slot("bins", Scalar::Usize);
        planner.push(Step::Measure(array, length));
        length
    };
    let lengths: Vec<_> = arrays.iter().map(measure).collect();
    let plan_for = |planner: &mut Planner, is_gpu: bool| {
        let (cx, mut scales) = (planner.cx, Vec::new());
        let joined = is_gpu.then(|| linearise::joined(&stage.nest, targets, cx));
        let own = Terms::new(&stage.nest, targets, cx)?;
        let terms = joined.as_ref().and_then(|nest| Terms::new(nest, targets, cx));
        let (terms, nest) = (terms.as_ref().unwrap_or(&own), &stage.nest);
        let tiles = tiles_for(planner, terms.nest, &lengths, is_gpu);
        let sums = targets.iter().zip(&lengths).filter(|&(&(array, operator), _)| {
            is_gpu
                && operator == Some(Operator::Plain(Add))
                && nest.arrays[array].element.is_float()
        });
        let sums: Vec<_> = sums.map(|(target, &length)| (target.0, length)).collect();
        if !sums.is_empty() {
            scales = fixed_point::scales(planner, &own, &sums)?;
        }
        let bins = terms.targets.iter().zip(&lengths).map(|((array, updates), &length)| {
            let rows = (!is_gpu).then(|| rows_of(planner, nest, length, tiles));
            let scale = sums.iter().position(|sum| sum.0 == *array).map(|at| scales[at]);
            Bins::new(
                planner,
                &nest.arrays[*array],
                (*array, length),
                updates.as_ref(),
                rows,
                scale,
            )
        });
        Scatter { terms, bins: bins.collect::<Option<_>>()?, tiles, is_gpu }.plan(planner, &space)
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
    let is_long = linearise::has_long_loop(nest, &nest.outermost().0.body);
    let unit = if is_long { LONG_UNIT } else { tiles::unit(nest) };
    let tiles = planner.tiles_of(nest, unit, |ir, iterations| {
        if is_gpu {
            return ir.size(MOST_WORKGROUPS);
        }
        // The rows together are no longer than the loop, or there is only one.
        let widest = widest(ir);
        let most = ir.binary(Min, (Max, (Div, MOST_CELLS, widest), FEW_ROWS), MOST_ROWS);
        ir.binary(Max, (Min, (Div, iterations, widest), most), 1)
    });
    planner.pays_if(nest, |ir| {
        let (widest, iterations) = (widest(ir), ir.input(tiles.iterations));
        let worth = if is_gpu {
            ir.binary(Mul, iterations, BINS_PER_UPDATE)
        } else {
            ir.binary(Div, iterations, 4)
        };
        ir.compare(LessEqual, widest, worth)
    });
    tiles
}

/// The distance between rows, and the length of all.
fn rows_of(planner: &mut Planner, nest: &Nest, length: InputId, tiles: Tiles) -> [InputId; 2] {
    planner.sizes(nest, ["pitch", "cells"], |ir| {
        let (length, count) = (ir.input(length), ir.input(tiles.count));
        let pitch = ir.binary(Add, length, ROW_GAP);
        [pitch, ir.binary(Mul, pitch, count)]
    })
}

struct Scatter<'a> {
    terms: &'a Terms<'a>,
    bins: Vec<Bins<'a>>,
    tiles: Tiles,
    is_gpu: bool,
}

impl Scatter<'_> {
    fn plan(&self, planner: &mut Planner, space: &Space) -> Option<()> {
        let bare = &self.terms.bare();
        if self.is_gpu {
            self.clear(planner, bare)?;
        }
        if self.bins.iter().any(|bins| bins.first_pass().is_some()) {
            self.first_pass(planner, bare)?;
        }
        self.main_pass(planner, space.clone())?;
        let rows = if self.is_gpu { None } else { Some(self.tiles.count) };
        let mut merged = self.bins.iter().filter(|bins| bins.needs_merging());
        merged.try_for_each(|bins| {
            planner.over(bare, bins.length, |ir, bin| bins.merge(ir, bin, rows))
        })
    }

    /// One stage for all the arrays.
    fn clear(&self, planner: &mut Planner, bare: &Nest) -> Option<()> {
        if let [only] = &self.bins[..] {
            return planner.over(bare, only.cells(), |ir, cell| only.clear(ir, cell));
        }
        let [most] =
            planner.sizes(bare, ["cells"], |ir| [widest(ir, self.bins.iter().map(Bins::cells))]);
        planner.over(bare, most, |ir, cell| {
            for bins in &self.bins {
                ir.when((Less, cell, bins.cells()), |ir| bins.clear(ir, cell));
            }
        })
    }

    fn bins_of(&self, array: ArrayId) -> &Bins<'_> {
        self.bins.iter().find(|bins| bins.array == array).expect("each target has bins")
    }

    /// Finds what the encodings must know of all of a bin's terms before they can take one.
    fn first_pass(&self, planner: &mut Planner, bare: &Nest) -> Option<()> {
        let mut ir = planner.copier(bare);
        let arrays: Vec<_> =
            self.bins.iter().filter_map(|bins| Some((bins.first_pass()?, bins.length))).collect();
        ir.nest.accumulators.extend(arrays.iter().map(|&(array, _)| (array, Max)));
        let is_root = |statement: &Stmt| matches!(statement, Stmt::Store(to, _) if arrays.iter().any(|own| own.0 == to.array));
        let nest = &self.terms.survey(ir, &is_root, &[], |ir, array, event, ordinal| {
            if let Event::Term { index, value } = event {
                self.bins_of(array).survey(ir, index, value, ordinal);
            }
        })?;
        let (each, mut ir, mut label) = (nest.outermost().0, planner.copier(nest), None);
        self.tiles.each(&mut ir, nest, |ir, _, ordinals| {
            label = Some(ir.part_of(each, ordinals, |ir, _| ir.copy(&each.body)));
        });
        self.run_pass(planner, ir.into_nest(), label?, Space::default(), arrays)
    }

    fn main_pass(&self, planner: &mut Planner, space: Space) -> Option<()> {
        let [guard] = planner.sizes(self.terms.nest, ["tally"], |ir| {
            let (count, limit) =
                (planner::trips(ir, self.terms.nest), ir.size(Bins::MOST_ITERATIONS));
            ir.guard(Less, count, limit);
            [ir.size(0)]
        });
        let (each, mut ir, mut label) =
            (self.terms.nest.outermost().0, planner.copier(self.terms.nest), None);
        let shared = self
            .bins
            .iter()
            .filter(|_| self.is_gpu)
            .flat_map(|bins| bins.accumulators().map(|found| (found, bins.cells())));
        let shared: Vec<_> = shared.collect();
        ir.nest.accumulators.extend(shared.iter().map(|&(found, _)| found));
        let guard = in_slot(&mut ir, guard);
        self.tiles.each(&mut ir, self.terms.nest, |ir, tile, ordinals| {
            self.bins.iter().for_each(|bins| bins.clear_row(ir, tile));
            label = Some(ir.part_of(each, ordinals, |ir, ordinal| {
                self.terms.copy_body(ir, |ir, array, event| match event {
                    Event::Term { index, value } => {
                        self.bins_of(array).add(ir, tile, index, value, ordinal)
                    }
                    Event::Size { index, size } => {
                        self.bins_of(array).tally(ir, tile, index, size);
                        // No bin's 64-bit sum wraps if the sum over all bins does not.
                        let (old, size) = (ir.read(guard), ir.cast(size, Scalar::Usize));
                        let wraps = ir.overflows(Add, old, size);
                        let fits = ir.not(wraps);
                        ir.check(fits, Fault::Overflow);
                        ir.update(guard, (Add, old, size));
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
                Segment::of_bins(nest.counted_loop(label), arrays.clone(), room),
            )
        };
        if arrays.is_empty() {
            return run(planner, Room::Small);
        }
        let words: u32 =
            arrays.iter().map(|&(array, _)| nest.arrays[array].element.bits() / 32).sum();
        let [fits, is_kept] = ["fits", "is_kept"].map(|name| planner.slot(name, Scalar::Bool));
        planner.update(&nest, |ir| {
            let widest = widest(ir, arrays.iter().map(|&(_, length)| length));
            let [small, large] =
                [Room::Small, Room::Large].map(|it| i128::from(it.words() / words));
            let limits = [(fits, small), (is_kept, large * MOST_WINDOWS)];
            limits.map(|(slot, most)| (slot, ir.compare(LessEqual, widest, most))).into()
        });
        let [small, large, token] =
            [Room::Small, Room::Large, Room::Token].map(|it| planner.apart(|this| run(this, it)));
        let otherwise = vec![Step::If { condition: is_kept, then: large?, otherwise: token? }];
        planner.push(Step::If { condition: fits, then: small?, otherwise });
        Some(())
    }
}

fn widest(ir: &mut Copier, lengths: impl Iterator<Item = InputId>) -> Value {
    let one = ir.size(1);
    lengths.fold(one, |widest, length| {
        let length = ir.input(length);
        ir.binary(Max, widest, length)
    })
}
