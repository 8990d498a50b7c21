//! A stable sort of keys in scratch, as stages.
//!
//! Each pass orders them by one digit, from the least. A thread counts the digits of a short tile, a scan of all the counts
//! gives each tile's place for each digit, and the thread moves its keys there in order.

use super::planner::{Planner, span, span_of};
use crate::ir::prelude::*;

/// With few digits and short tiles, neighbouring threads store to the same cache lines at the same time.
const DIGIT_BITS: i128 = span_of(5);
const DIGITS: i128 = 1 << DIGIT_BITS;
const TILE: i128 = span_of(64);
/// rayon has about this many tiles.
const TILES_ON_RAYON: i128 = 256;

/// `total` keys of `u32`, each with the position that it had. `total` is below 2^31.
#[derive(Clone, Copy)]
pub struct Sorter {
    keys: ArrayId,
    pub order: ArrayId,
    total: InputId,
    /// Of a tile.
    length: InputId,
    tiles: InputId,
    cells: InputId,
    spare: [ArrayId; 2],
    counts: ArrayId,
    places: ArrayId,
    own: ArrayId,
    /// Whether `order` has been written. Until then each key is where it was.
    pub has_moved: InputId,
}

impl Sorter {
    pub fn new(planner: &mut Planner, nest: &Nest, keys: ArrayId, total: InputId) -> Option<Self> {
        let (length, has_moved) =
            (planner.slot("tile", Scalar::Usize), planner.slot("has_moved", Scalar::Bool));
        planner.by_target(|planner, is_gpu| {
            planner.update(nest, |ir| {
                let own = if is_gpu {
                    ir.size(TILE)
                } else {
                    ir.binary(Max, (Div, total, TILES_ON_RAYON), TILE)
                };
                vec![(length, own), (has_moved, ir.value(false))]
            });
            Some(())
        })?;
        let [tiles, cells] = planner.sizes(nest, ["tiles", "cells"], |ir| {
            let tiles = ir.quotient_up(total, length);
            [tiles, ir.binary(Mul, tiles, DIGITS)]
        });
        let [order, spare @ ..] =
            ["order", "keys", "order"].map(|name| planner.scratch(name, Scalar::U32, total));
        let [counts, places] =
            ["counts", "places"].map(|name| planner.scratch(name, Scalar::U32, cells));
        let own = planner.private_array(counts, DIGITS as u32);
        Some(Self {
            keys,
            order,
            total,
            length,
            tiles,
            cells,
            spare,
            counts,
            places,
            own,
            has_moved,
        })
    }

    /// The position that the key which is now `at` had.
    pub fn origin(&self, ir: &mut Copier, at: Value) -> Value {
        let (first, later) = (ir.cast(at, Scalar::U32), ir.fetch(self.order, at));
        ir.select(self.has_moved, later, first)
    }

    /// Orders the keys, which differ only in the bits of a slot of `u32`. That ends as zero. There is at least one pass.
    pub fn sort(&self, planner: &mut Planner, nest: &Nest, bits: InputId) -> Option<()> {
        let (shift, goes_on) =
            (planner.slot("shift", Scalar::U32), planner.slot("goes_on", Scalar::Bool));
        planner.update(nest, |ir| {
            let is_first = ir.not(self.has_moved);
            let differs = ir.is_nonzero(bits);
            vec![(goes_on, ir.binary(Or, is_first, differs))]
        });
        let pass = planner.apart(|planner| {
            planner.update(nest, |ir| {
                let bits = ir.input(bits);
                let zeros = ir.unary(Unary::TrailingZeros, bits);
                vec![(shift, ir.binary(And, zeros, 31))]
            });
            self.pass(planner, nest, shift)?;
            planner.update(nest, |ir| {
                let digit = ir.integer(Scalar::U32, DIGITS - 1);
                let done = ir.binary(And, bits, (Shl, digit, (And, shift, 31)));
                let left = ir.binary(Xor, bits, done);
                vec![(bits, left), (goes_on, ir.is_nonzero(left)), (self.has_moved, ir.value(true))]
            });
            Some(())
        })?;
        planner.push(Step::While(goes_on, pass));
        Some(())
    }

    fn pass(&self, planner: &mut Planner, nest: &Nest, shift: InputId) -> Option<()> {
        let Self { keys, order, total, length, tiles, cells, counts, places, own, .. } = *self;
        let [new_keys, new_order] = self.spare;
        // `body` gets each digit, and its cell for this tile.
        let digits = |ir: &mut Copier, tile: Value, body: &dyn Fn(&mut Copier, Value, Value)| {
            let all = [0, DIGITS].map(|bound| ir.size(bound));
            ir.each(all, |ir, digit| {
                let cell = ir.binary(Add, (Mul, digit, tiles), tile);
                body(ir, digit, cell);
            });
        };
        // `body` gets each position, its key, and the tile's count for that digit so far.
        let items = |ir: &mut Copier, tile: Value, body: &dyn Fn(&mut Copier, [Value; 3])| {
            let positions = span(ir, tile, length, total);
            ir.each(positions, |ir, at| {
                let key = ir.fetch(keys, at);
                let digit = ir.cast((And, (Shr, key, (And, shift, 31)), DIGITS - 1), Scalar::Usize);
                let count = ir.fetch(own, digit);
                let next = ir.binary(Add, count, 1);
                ir.put(own, digit, next);
                body(ir, [at, key, count]);
            });
        };
        planner.over(nest, tiles, |ir, tile| {
            let zero = ir.integer(Scalar::U32, 0);
            digits(ir, tile, &|ir, digit, _| ir.put(own, digit, zero));
            items(ir, tile, &|_, _| {});
            digits(ir, tile, &|ir, digit, cell| {
                let count = ir.fetch(own, digit);
                ir.put(counts, cell, count);
            });
        })?;
        planner.running_sums(nest, places, cells, |ir, cell| ir.fetch(counts, cell));
        planner.over(nest, tiles, |ir, tile| {
            digits(ir, tile, &|ir, digit, cell| {
                let place = ir.fetch(places, cell);
                ir.put(own, digit, place);
            });
            items(ir, tile, &|ir, [at, key, place]| {
                let (place, origin) = (ir.cast(place, Scalar::Usize), self.origin(ir, at));
                ir.put(new_keys, place, key);
                ir.put(new_order, place, origin);
            });
        })?;
        planner.push(Step::Swap(keys, new_keys));
        planner.push(Step::Swap(order, new_order));
        Some(())
    }
}

/// Sorts keys that are below `bound`, and gives the position that each had.
pub fn sort(
    planner: &mut Planner,
    nest: &Nest,
    keys: ArrayId,
    total: InputId,
    bound: InputId,
) -> Option<ArrayId> {
    let (sorter, bits) =
        (Sorter::new(planner, nest, keys, total)?, planner.slot("bits", Scalar::U32));
    planner.update(nest, |ir| {
        let greatest = ir.cast((Sub, (Max, bound, 2), 1), Scalar::U32);
        let (all, zeros) = (ir.integer(Scalar::U32, -1), ir.unary(Unary::LeadingZeros, greatest));
        vec![(bits, ir.binary(Shr, all, (And, zeros, 31)))]
    });
    sorter.sort(planner, nest, bits).map(|()| sorter.order)
}
