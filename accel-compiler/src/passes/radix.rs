//! A stable sort of keys in scratch, as stages for the GPU.
//!
//! Each pass orders them by one digit, from the least. A thread counts the digits of a short tile, a scan of all the counts
//! gives each tile's place for each digit, and the thread moves its keys there in order.

use super::planner::{Planner, span, span_of};
use crate::ir::prelude::*;

/// With few digits and short tiles, neighbouring threads store to the same cache lines at the same time.
const DIGIT_BITS: i128 = span_of(5);
const DIGITS: i128 = 1 << DIGIT_BITS;
const TILE: i128 = span_of(64);

/// Sorts `total` keys of `u32` that are below `bound`, and gives the position that each had. `total` is below 2^31.
pub fn sort(
    planner: &mut Planner,
    nest: &Nest,
    keys: ArrayId,
    total: InputId,
    bound: InputId,
) -> Option<ArrayId> {
    let [length, tiles, cells] = planner.sizes(nest, ["tile", "tiles", "cells"], |ir| {
        let tiles = ir.quotient_up(total, TILE);
        [ir.size(TILE), tiles, ir.binary(Mul, tiles, DIGITS)]
    });
    let [order, new_keys, new_order] =
        ["order", "keys", "order"].map(|name| planner.scratch(name, Scalar::U32, total));
    let [counts, places] =
        ["counts", "places"].map(|name| planner.scratch(name, Scalar::U32, cells));
    let own = planner.private_array(counts, DIGITS as u32);
    let (shift, goes_on) =
        (planner.slot("shift", Scalar::U32), planner.slot("goes_on", Scalar::Bool));
    planner.update(nest, |ir| vec![(shift, ir.integer(Scalar::U32, 0)), (goes_on, ir.value(true))]);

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
    let pass = planner.apart(|planner| {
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
                let (place, first) = (ir.cast(place, Scalar::Usize), ir.cast(at, Scalar::U32));
                let later = ir.fetch(order, at);
                let origin = ir.select((Equal, shift, 0), first, later);
                ir.put(new_keys, place, key);
                ir.put(new_order, place, origin);
            });
        })?;
        planner.push(Step::Swap(keys, new_keys));
        planner.push(Step::Swap(order, new_order));
        planner.update(nest, |ir| {
            let next = ir.binary(Add, shift, DIGIT_BITS);
            let one = ir.size(1);
            vec![(shift, next), (goes_on, ir.compare(Less, (Shl, one, next), bound))]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, pass));
    Some(order)
}
