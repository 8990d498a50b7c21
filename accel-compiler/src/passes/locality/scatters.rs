//! An inner loop that counts into its row's bins gets a nest of its own, if one beside it must keep its order.
//!
//! ```text
//! map i { for e in at[i]..at[i + 1] { n[k[e]] += 1 }; for j { n[i * w + j] += n[i * w + j - 1] } }
//!     =>    map i { for e { .. } }    map i { for j { .. } }
//! ```
//!
//! GPU threads can then share the first. It is legal because the iterations are independent.

use super::products::{outer_loops, split};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::{nested, recognise};
use crate::passes::planner::Planner;

/// The position after the first of two such loops.
pub fn cut(kernel: &Kernel, cx: &Context) -> Option<usize> {
    let (nest, body) = (&kernel.nest, &kernel.nest.outermost().0.body);
    require(kernel.is_one_loop() && kernel.reductions().is_empty())?;
    let loops = body.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_for()?)));
    let long: Vec<_> = loops.filter(|(_, each)| !nest.is_short(each.range)).collect();
    let scatters = |each: &For| {
        !nest.is_arithmetic(each.range.end)
            && each.body.stores().any(|to| !nest.is_arithmetic(to.index))
            && matches!(nested::operation(nest, each, cx), Some(ParOp::Histogram(all)) if all.iter().all(|it| it.1.is_some()))
    };
    let clash = |a, b| scatters(a) && nested::operation(nest, b, cx).is_none();
    let mut pairs = long.windows(2);
    Some(pairs.find(|it| clash(it[0].1, it[1].1) || clash(it[1].1, it[0].1))?[0].0 + 1)
}

/// The caller keeps the conditions of the whole nest's independence.
pub fn plan(planner: &mut Planner, nest: &Nest, at: usize) -> Option<()> {
    for part in split(planner, nest, &outer_loops(nest, 1)?, at)? {
        let stage = recognise::kernel(planner.pared(part), planner.cx).ok()?;
        planner.run(stage, Place::Target);
    }
    planner.rewrites.push(Rewrite::Distribution { parts: 2, in_order: Vec::new() });
    Some(())
}
