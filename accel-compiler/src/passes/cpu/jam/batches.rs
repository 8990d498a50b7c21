//! Writes out a few trips of each light loop, so that a lane whose state is in memory fetches it once for them all.
//!
//! ```text
//! for k in 0..n { B(k) }    =>    for q in 0..n / 4 { B(4 * q); .. B(4 * q + 3) }; for k in n / 4 * 4..n { B(k) }
//! ```

use crate::ir::prelude::*;
use crate::passes::cpu::items::Items;

const TRIPS: i128 = 4;
const LONGEST_BODY: usize = 24;

pub fn unroll(items: &Items) -> Option<Items> {
    let (nest, body) = (items.nest(), &items.item().body);
    // The optimiser cannot tell that the stores of two trips never meet.
    let is_light = |each: &For| {
        let mut all = each.body.walk();
        all.len() <= LONGEST_BODY
            && all.all(|it| !it.is_loop() && !matches!(it, Stmt::Store(..)))
            && !each.body.jumps()
            && !each.range.inclusive
            && !nest.is_short(each.range)
    };
    require(body.walk().filter_map(Stmt::as_for).any(is_light))?;
    Some(items.with_item(Copier::new(nest), |ir, _| {
        ir.edit(body, &mut |ir, statement| {
            let Some(each) = statement.as_for().filter(|each| is_light(each)) else { return false };
            let Range { start, end, .. } = ir.range(each.range);
            let (last, none) = (ir.binary(Max, end, start), ir.size(0));
            let trips = ir.distance(start, last);
            let batches = ir.binary(Div, trips, TRIPS);
            ir.each([none, batches], |ir, batch| {
                for trip in 0..TRIPS {
                    let steps = ir.cast((Add, (Mul, batch, TRIPS), trip), nest.ty(each.index));
                    ir.replace(each.index, (Add, start, steps));
                    ir.copy(&each.body);
                }
            });
            let done = ir.binary(Mul, batches, TRIPS);
            ir.part_of(each, [done, trips], |ir, _| ir.copy(&each.body));
            true
        });
    }))
}
