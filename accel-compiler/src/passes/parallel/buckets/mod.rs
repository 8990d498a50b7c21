//! A loop that looks at an element which data picks, and moves it on: a cursor, a count or a link for each bucket.
//!
//! ```text
//! for i { out[next[k[i]]] = x[i]; next[k[i]] += 1 }    =>    seen[i] = next[k[i]] + (how many earlier k are equal)
//!                                                            map i { out[seen[i]] = x[i] }
//! ```
//!
//! The keys and the moves need no other effect of the loop, so stages can work out what each [visit](visits) finds.
//! rayon does that with [`rows`] of counts, and the GPU with [`sorted`] keys. A stage over the buckets then gives them their
//! last values, and checks that their [`places`] are apart. The loop's own iterations run last, in any order.

mod keys;
mod movement;
mod places;
mod rows;
mod sorted;
mod visits;

use super::recognise;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use crate::passes::space::Space;
use movement::{Buckets, MOST, Movement};
use places::Claims;
use rows::Rows;
use sorted::Sorted;
use visits::Visits;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let is_picked = |&array: &ArrayId| {
        nest.accesses_to(array, &nest.body).iter().any(|(at, _)| !nest.is_arithmetic(at.index))
    };
    let candidates = Vec::from_iter(nest.updated_in(&nest.body).into_iter().filter(is_picked));
    require(!candidates.is_empty() && nest.has_uniform_range())?;
    let nest = &keys::made_equal(&recognise::simplified(planner, nest));
    planner.reductions(nest, &[])?;
    let mut contended = Vec::from_iter(nest.written_in(&nest.body));
    contended.retain(|&array| Space::for_array(nest, array, planner.cx).is_none());
    let mut arrays = candidates.into_iter().filter(|array| contended.contains(array));
    arrays.find_map(|array| planner.attempt(|planner| by_array(planner, nest, array, &contended)))
}

fn by_array(
    planner: &mut Planner,
    nest: &Nest,
    array: ArrayId,
    contended: &[ArrayId],
) -> Option<()> {
    let visits = Visits::find(nest, array)?;
    let placed = Vec::from_iter(contended.iter().copied().filter(|&other| other != array));
    let buckets = &Buckets::new(planner, visits, &placed)?;
    let claims = &Claims::guess(planner, buckets, &placed)?;
    // The last stage has a loop of its own.
    let space = Space { loops: Vec::new(), ..Space::outermost(nest, contended, planner.cx)? };

    let (mut sorted, mut rows) = (None, None);
    planner.by_target(|planner, is_gpu| {
        match is_gpu {
            true => sorted = Some(Sorted::prepare(planner, buckets)?),
            false => rows = Some(Rows::prepare(planner, buckets)?),
        }
        Some(())
    })?;
    settle(planner, buckets, claims)?;
    let (sorted, rows) = (sorted?, rows?);
    planner.by_target(|planner, is_gpu| {
        let mut ir = planner.copier(nest);
        match is_gpu {
            true => sorted.replay(&mut ir, buckets, claims),
            false => rows.replay(&mut ir, buckets, claims),
        }
        let stage = planner.stage(ir.into_nest(), space.clone())?;
        planner.run(stage, Place::Target);
        Some(())
    })?;
    planner.rewrites.push(Rewrite::Buckets(nest.name(Cell::Array(array))));
    Some(())
}

/// Gives each bucket that has moved its last value, and checks the claims.
fn settle(planner: &mut Planner, buckets: &Buckets, claims: &Claims) -> Option<()> {
    let Buckets { bare, travels, .. } = buckets;
    let (array, order) = (buckets.visits.array, claims.order(planner, bare));
    let mut ir = planner.copier(bare);
    let running = order.variables(&mut ir);
    let all = [ir.size(0), ir.input(buckets.count)];
    ir.each(all, |ir, key| {
        let travel = ir.fetch(*travels, key);
        let has_moved = ir.is_nonzero(travel);
        ir.when(has_moved, |ir| {
            if let Movement::Links { latest } = buckets.movement {
                let last = ir.fetch(latest, key);
                let last = buckets.element(ir, last);
                return ir.put(array, key, last);
            }
            let start = ir.fetch(array, key);
            let end = buckets.advance(ir, start, travel);
            if buckets.must_not_wrap {
                let ends @ [low, high] = buckets.ascending(start, end);
                let (moved, distance) = (buckets.moved(ir, start, travel), ir.distance(low, high));
                ir.guard(LessEqual, low, high);
                ir.guard(Equal, distance, moved);
                ir.guard(Less, moved, MOST);
                claims.check_bucket(ir, &running, key, ends);
            }
            ir.put(array, key, end);
        });
    });
    order.run(planner, ir.into_nest(), &running)
}
