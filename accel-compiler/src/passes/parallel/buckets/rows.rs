//! Buckets on rayon. Each tile of iterations has a row of its own, with a cell for each bucket.
//!
//! A first stage finds each tile's travels, and a second goes down the columns and leaves where each tile starts.

use super::movement::{Buckets, Movement, tally};
use super::places::{Claims, Reach};
use super::visits::Visitor;
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, span, span_of};
use std::collections::HashMap;

const MOST_ROWS: i128 = 64;
/// Rows beyond the caches cost more to clear and add up than further threads would gain.
const FEW_ROWS: i128 = 16;
const MOST_CELLS: i128 = 1 << 22;
/// The loop runs twice, so fewer tiles gain nothing.
const FEWEST_ROWS: i128 = 4;
const CELLS_PER_VISIT: i128 = 2;
const SHORTEST_TILE: i128 = span_of(1024);
/// Keeps two rows out of one cache line.
const ROW_GAP: i128 = 64;

#[derive(Clone, Copy)]
pub struct Rows {
    tiles: Tiles,
    pitch: InputId,
    /// A tile's travel or its last link, and later the element as the tile finds it.
    values: ArrayId,
    /// Not zero if the tile visits the bucket, and later where a sum's tile leaves it. For steps these are the values.
    marks: ArrayId,
}

impl Rows {
    pub fn prepare(planner: &mut Planner, buckets: &Buckets) -> Option<Self> {
        let Buckets { ref bare, count, iterations, work, word, .. } = *buckets;
        let [length, tiles, pitch, cells] =
            planner.sizes(bare, ["tile", "tiles", "pitch", "cells"], |ir| {
                let pitch = ir.binary(Add, count, ROW_GAP);
                let most = ir.binary(Min, (Max, (Div, MOST_CELLS, pitch), FEW_ROWS), MOST_ROWS);
                let each = ir.binary(Max, (Div, count, CELLS_PER_VISIT), SHORTEST_TILE);
                let wanted = ir.binary(Max, (Min, (Div, work, each), most), 1);
                let length = ir.quotient_up((Max, iterations, 1), wanted);
                let tiles = ir.quotient_up(iterations, length);
                [length, tiles, pitch, ir.binary(Mul, tiles, pitch)]
            });
        planner.pays_if(bare, |ir| ir.compare(LessEqual, FEWEST_ROWS, tiles));
        let values = planner.scratch("rows", word, cells);
        let marks =
            if buckets.counts_steps() { values } else { planner.scratch("marks", word, cells) };
        let rows = Self { tiles: Tiles { iterations, length, count: tiles }, pitch, values, marks };
        rows.count(planner, buckets)?;
        rows.find_starts(planner, buckets).map(|()| rows)
    }

    /// A loop over the tiles. `body` gets the start of a tile's row, and its ordinals.
    fn each(self, ir: &mut Copier, body: impl FnOnce(&mut Copier, Value, [Value; 2])) {
        let all = [ir.size(0), ir.input(self.tiles.count)];
        ir.each(all, |ir, tile| {
            let ordinals = span(ir, tile, self.tiles.length, self.tiles.iterations);
            let row = ir.binary(Mul, tile, self.pitch);
            body(ir, row, ordinals);
        });
    }

    fn count(self, planner: &mut Planner, buckets: &Buckets) -> Option<()> {
        let each = buckets.bare.outermost().0;
        buckets.survey(planner, |ir, total| {
            self.each(ir, |ir, row, ordinals| {
                let (all, zero) =
                    ([ir.size(0), ir.input(buckets.count)], ir.integer(buckets.word, 0));
                ir.each(all, |ir, key| {
                    let cell = ir.binary(Add, row, key);
                    [self.values, self.marks].into_iter().for_each(|it| ir.put(it, cell, zero));
                });
                let mut counter = Counter { rows: self, buckets, row, total, visited: (row, zero) };
                ir.part_of(each, ordinals, |ir, _| {
                    buckets.visits.copy(ir, &each.body, &mut counter)
                });
            });
        })
    }

    /// Loads the user's element only if the loop does, since an index may lie between rows.
    fn find_starts(self, planner: &mut Planner, buckets: &Buckets) -> Option<()> {
        let mut ir = planner.copier(&buckets.bare);
        let (all, zero) = ([ir.size(0), ir.input(buckets.count)], ir.integer(buckets.word, 0));
        ir.each(all, |ir, key| {
            let column = |ir: &mut Copier, body: &dyn Fn(&mut Copier, Value)| {
                self.each(ir, |ir, row, _| {
                    let cell = ir.binary(Add, row, key);
                    body(ir, cell);
                });
            };
            let [travel, running] =
                ["travel", "running"].map(|name| ir.private(name, buckets.word));
            ir.assign(travel, zero);
            column(ir, &|ir, cell| {
                let mark = ir.fetch(self.marks, cell);
                ir.update(travel, (Or, travel, mark));
            });
            let is_visited = ir.is_nonzero(travel);
            ir.when(is_visited, |ir| {
                let start = ir.fetch(buckets.visits.array, key);
                let Movement::Links { latest } = buckets.movement else {
                    ir.assign(travel, zero);
                    return column(ir, &|ir, cell| self.pass_on(ir, buckets, cell, start, travel));
                };
                let start = buckets.word_of(ir, start);
                ir.assign(running, start);
                column(ir, &|ir, cell| {
                    let [own, mark] = [self.values, self.marks].map(|it| ir.fetch(it, cell));
                    let found = ir.read(running);
                    ir.put(self.values, cell, found);
                    let left = ir.select((Equal, mark, 0), found, own);
                    ir.assign(running, left);
                });
                let last = ir.read(running);
                ir.put(latest, key, last);
            });
            let travel = ir.read(travel);
            ir.put(buckets.travels, key, travel);
        });
        planner.map(ir.into_nest())
    }

    fn pass_on(self, ir: &mut Copier, buckets: &Buckets, cell: Value, start: Value, travel: VarId) {
        let (own, before) = (ir.fetch(self.values, cell), ir.read(travel));
        let after = ir.binary(Add, before, own);
        ir.assign(travel, after);
        let ends = [(self.values, before), (self.marks, after)];
        for &(array, travel) in &ends[..if buckets.counts_steps() { 1 } else { 2 }] {
            let element = buckets.advance(ir, start, travel);
            let element = buckets.word_of(ir, element);
            ir.put(array, cell, element);
        }
    }

    /// The loop as written, with each tile's row in the place of the user's array.
    pub fn replay(self, ir: &mut Copier, buckets: &Buckets, claims: &Claims) {
        let (each, prelude) = buckets.visits.nest.outermost();
        ir.copy(prelude);
        self.each(ir, |ir, row, ordinals| {
            let reaches = HashMap::new();
            let mut replay = Replay { rows: self, buckets, claims, row, cell: row, reaches };
            ir.part_of(each, ordinals, |ir, _| buckets.visits.copy(ir, &each.body, &mut replay));
        });
    }
}

struct Counter<'a> {
    rows: Rows,
    buckets: &'a Buckets<'a>,
    row: Value,
    total: VarId,
    /// The latest visit's cell, and the travel that it found there.
    visited: (Value, Value),
}

impl Visitor for Counter<'_> {
    fn begin(&mut self, ir: &mut Copier, _: usize, key: Value) -> Value {
        let (cell, one) = (ir.binary(Add, self.row, key), ir.integer(self.buckets.word, 1));
        self.visited = (cell, ir.fetch(self.rows.values, cell));
        let counts = self.buckets.counts_steps();
        let mark = if counts { ir.binary(Add, self.visited.1, one) } else { one };
        ir.put(self.rows.marks, cell, mark);
        if counts {
            tally(ir, self.total, one);
        }
        self.buckets.zero(ir)
    }

    fn store(&mut self, ir: &mut Copier, element: Value) {
        let ((cell, found), mut value) = (self.visited, self.buckets.term(ir, element));
        if self.buckets.must_not_wrap {
            tally(ir, self.total, value);
        }
        if let Movement::Sums { .. } = self.buckets.movement {
            value = ir.binary(Add, found, value);
        }
        ir.put(self.rows.values, cell, value);
    }
}

struct Replay<'a> {
    rows: Rows,
    buckets: &'a Buckets<'a>,
    claims: &'a Claims,
    row: Value,
    cell: Value,
    reaches: HashMap<usize, Reach>,
}

impl Visitor for Replay<'_> {
    fn begin(&mut self, ir: &mut Copier, number: usize, key: Value) -> Value {
        let (buckets, one) = (self.buckets, ir.integer(self.buckets.word, 1));
        self.cell = ir.binary(Add, self.row, key);
        let found = ir.fetch(self.rows.values, self.cell);
        let found = buckets.element(ir, found);
        if buckets.must_not_wrap {
            // One thread runs the tile in order, so a visit may reach as far as the tile does.
            let limit = if buckets.counts_steps() {
                buckets.advance(ir, found, one)
            } else {
                let limit = ir.fetch(self.rows.marks, self.cell);
                buckets.element(ir, limit)
            };
            self.reaches.insert(number, (key, buckets.ascending(found, limit)));
        }
        found
    }

    fn store(&mut self, ir: &mut Copier, element: Value) {
        let word = self.buckets.word_of(ir, element);
        ir.put(self.rows.values, self.cell, word);
    }

    fn access(&mut self, ir: &mut Copier, at: &Access) {
        self.claims.check_access(ir, at, &self.reaches);
    }
}
