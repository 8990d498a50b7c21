//! A scatter whose rows or blocks each have one thread is a histogram too, for when those are few and long.
//!
//! ```text
//! map i { for j { h[i * k + key[j]] += .. } }    =>    if few { histogram(h) i, j } else { map i { .. } }
//! ```
//!
//! The sizes and the target alone choose, so that float sums repeat their bits.

use super::strategies::STRATEGIES;
use super::{histogram, recognise};
use crate::diagnostic::Obstacle;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, span_of, staged};

/// With fewer owners than these, and as many updates by each, a histogram is faster.
#[derive(Clone, Copy)]
struct Limits {
    owners: i128,
    updates: i128,
}

/// A thread waits for each update before it makes the next.
const BY_THREAD: Limits = Limits { owners: span_of(1 << 14), updates: span_of(256) };
/// A workgroup shares the updates of integers, with atomics.
const BY_WORKGROUP: Limits = Limits { owners: span_of(512), updates: span_of(1 << 14) };
const ON_RAYON: Limits = Limits { owners: span_of(16), updates: span_of(1 << 14) };

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    let (has_blocks, is_in_order) =
        kernel.remarks.rewrites.iter().fold((false, false), |so_far, it| {
            (
                so_far.0 || matches!(it, Rewrite::Owners(_)),
                so_far.1 || matches!(it, Rewrite::Interchange(_)),
            )
        });
    let plan = if has_blocks { plan::<true> } else { plan::<false> };
    if kernel.program.is_none()
        && !is_in_order
        && cx.may_reshape(&kernel.nest)
        && !cx.writes_coded(&kernel.nest)
        && !scatters(kernel, has_blocks).is_empty()
        && let Some(mut either) = staged(&kernel.nest, cx, STRATEGIES, plan)
    {
        either.remarks.rewrites.splice(..0, kernel.remarks.rewrites.drain(..));
        *kernel = either;
    }
    Ok(())
}

/// A store that an owner may make very often, with the loops in which it does.
struct Scatter<'k> {
    to: &'k Access,
    loops: Vec<Range>,
}

fn scatters(kernel: &Kernel, has_blocks: bool) -> Vec<Scatter<'_>> {
    let nest = &kernel.nest;
    let inner = nest.loops().filter(|each| kernel.dimension_of(each.label).is_none());
    let inner: Vec<_> = inner.collect();
    let stores = nest.body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
    let scatters = stores.filter_map(|to| {
        let is_of_block = || inner.iter().all(|each| !nest.depends_on(to.index, each.index));
        require(!nest.is_arithmetic(to.index) || has_blocks && is_of_block())?;
        let around = inner.iter().filter(|each| each.body.stores().any(|it| std::ptr::eq(it, to)));
        let loops: Vec<_> = around.map(|each| each.range).collect();
        let most = BY_THREAD.updates;
        let trips = loops.iter().try_fold(1, |so_far: i128, &range| {
            Some(so_far * nest.constant_trips(range, most)?.count() as i128).filter(|&it| it < most)
        });
        trips.is_none().then_some(Scatter { to, loops })
    });
    scatters.collect()
}

fn plan<const HAS_BLOCKS: bool>(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let mut owned = recognise::kernel(planner.pared(nest.clone()), planner.cx).ok()?;
    require(planner.may_reorder(owned.reductions()) && owned.remarks.rewrites.is_empty())?;
    let scatters = scatters(&owned, HAS_BLOCKS);
    let mut arrays: Vec<_> = scatters.iter().map(|scatter| scatter.to.array).collect();
    arrays.sort();
    arrays.dedup();
    let is_shared = |scatter: &Scatter| {
        let ty = nest.arrays[scatter.to.array].element;
        ty.is_integer()
            && ty.bits() >= 32
            && !nest.is_arithmetic(scatter.to.index)
            && nest.updated_in(&nest.body).contains(&scatter.to.array)
    };
    let on_gpu = if scatters.iter().all(is_shared) { BY_WORKGROUP } else { BY_THREAD };
    let owners: Vec<_> =
        owned.dimensions.iter().map(|it| nest.counted_loop(it.label).range).collect();

    let are_few = planner.slot("few", Scalar::Bool);
    planner.by_target(|planner, is_gpu| {
        let limits = if is_gpu { on_gpu } else { ON_RAYON };
        planner.update(nest, |ir| {
            let [owners, updates] = [&owners, &scatters[0].loops].map(|all| trips(ir, nest, all));
            let holds =
                ir.binary(And, (Less, owners, limits.owners), (LessEqual, limits.updates, updates));
            vec![(are_few, holds)]
        });
        Some(())
    })?;
    let then = planner.apart(|planner| histogram::of_arrays(planner, nest.clone(), &arrays))?;
    owned.remarks.rewrites.push(Rewrite::Owners(nest.arrays[arrays[0]].name.clone()));
    let otherwise = vec![Step::Run(owned.into(), Place::Target)];
    planner.push(Step::If { condition: are_few, then, otherwise });
    Some(())
}

/// The product of the loops' trips, as far as it is small. A loop that the host cannot count is taken for short.
fn trips(ir: &mut Copier, nest: &Nest, loops: &[Range]) -> Value {
    const MOST: i128 = 1 << 20;
    loops.iter().fold(ir.size(1), |product, &range| {
        let end = nest.uniform_limit(range.end).filter(|_| nest.is_uniform(range.start));
        let Some(end) = end else { return product };
        let trips = ir.trips(Range { end, ..range });
        ir.binary(Min, (Mul, product, (Min, trips, MOST)), MOST)
    })
}
