//! Turns each open loop into parallel operations.
//!
//! A nest that is parallel as it stands becomes one `Map` or `Reduce`. Otherwise each module here is one
//! transformation with its legality test. Some give another nest. The others give a [`Program`] of several
//! operations, and may hand a part of the loop back to the planner, which is how they combine. [`strategies`] lists those.

mod anti_dependences;
mod arg_reductions;
mod atomics;
mod buckets;
mod collapse;
mod colours;
mod confine;
pub mod delinearise;
mod dense_blocks;
mod diagonals;
mod distribute;
mod early_proofs;
mod expansion;
pub mod few_owners;
mod histogram;
mod hyperplanes;
mod interchange;
mod latest;
pub mod nested;
mod owners;
mod peel;
mod privatise;
mod privatise_arrays;
mod profit;
mod promote;
mod ragged;
pub mod recognise;
mod recurrence;
mod renaming;
mod scan;
mod scratch;
mod search;
mod sequence;
mod silent_stores;
mod skew;
mod speculation;
mod split;
pub mod spread;
pub mod standby;
mod strategies;
mod wrap_around;

use super::context::Context;
use super::planner::staged;
use crate::diagnostic::Obstacle;
use confine::Guess;
use strategies::{AROUND_PARALLEL_LOOPS, STRATEGIES};

use crate::ir::prelude::*;

pub fn run(function: &mut Function) {
    for position in 0..function.loops.len() {
        let is_planned = function.kernels.iter().any(|it| it.origin.position == position);
        if is_planned || !function.is_open(position) {
            continue;
        }
        let nests = function.nests.iter().filter(|lowered| lowered.origin.position == position);
        let mut instances = nests.map(|lowered| parallelise(lowered, &function.loops));
        match instances.next().expect("an open loop has a nest") {
            Ok(first) => {
                let others: Vec<_> =
                    instances.flatten().filter(|other| is_launched_like(other, &first)).collect();
                function.kernels.extend([first].into_iter().chain(others));
            }
            Err(obstacle) => function.refuse(position, obstacle),
        }
    }
}

fn parallelise(lowered: &Lowered, all: &[Loop]) -> Result<Kernel, Obstacle> {
    let (nest, cx) = (&lowered.nest, &Context::new(&lowered.origin, &lowered.captures, all));
    atomics::may_be_copied(nest, cx)?;
    if nest.is_sequence {
        return sequence::kernel(nest, cx);
    }
    let as_it_stands = || match recognise::kernel(nest.clone(), cx) {
        Ok(kernel) if profit::may_be_refused(&kernel) => {
            Ok(instead_of_check(nest, cx).unwrap_or(kernel))
        }
        Ok(kernel) => Ok(kernel),
        Err(obstacle) => transformed(nest, cx)
            .ok_or_else(|| recognise::obstacle_besides_pushes(nest, cx).unwrap_or(obstacle)),
    };
    let mut kernel = match scratch::allocates(nest) {
        true => scratch::with_vecs(nest, cx)?,
        false => owners::kernel(nest, cx).map_or_else(as_it_stands, Ok)?,
    };
    kernel.remarks.rewrites.splice(..0, lowered.rewrites.iter().cloned());
    Ok(kernel)
}

/// For a nest that is not parallel as it stands.
fn transformed(nest: &Nest, cx: &Context) -> Option<Kernel> {
    // One that reads its own results may be a scan or the like, which needs no luck at launch.
    if nest.written_in(&nest.body).is_disjoint(&nest.arrays_in(&nest.body, false))
        && let Some(kernel) = delinearise::kernels(nest, cx).next()
    {
        return Some(kernel);
    }
    if let Some(kernel) = delinearise::along_an_axis(nest, cx).or_else(|| skew::repeated(nest, cx))
    {
        return Some(kernel);
    }
    require(!profit::is_time_loop(nest, cx))?;
    let (simpler, rewrites) = recognise::with_private_scalars(nest);
    let simplified = |mut kernel: Kernel| {
        kernel.remarks.rewrites.splice(..0, rewrites.iter().cloned());
        kernel
    };
    let plain = (!rewrites.is_empty()).then(|| recognise::kernel(simpler.clone(), cx).ok());
    let plain = plain.flatten().or_else(|| colours::kernel(&simpler, cx));
    let confined = |guess| confine::kernel(&simpler, cx, guess);
    let plain = plain.or_else(|| confined(Guess::Likely)).map(simplified);
    // The rest take stages or luck, and no such kernel is fused.
    if cx.own.is_for_fusion {
        return plain;
    }
    // Short scratch is best kept in a thread's own memory.
    let is_long = scratch::needs_copies(nest);
    let copied = |is_due: bool| is_due.then(|| scratch::kernel(nest, cx)).flatten();
    let plain = plain.or_else(|| hyperplanes::kernel(nest, cx)).or_else(|| copied(is_long));
    let likely = plain.or_else(|| ragged::by_offsets(nest, cx)).or_else(|| in_stages(nest, cx));
    let likely = likely.or_else(|| copied(!is_long));
    let lucky = || {
        let in_rows = [Guess::Displaced, Guess::Grouped].into_iter().find_map(confined);
        in_rows.map(simplified).or_else(|| ragged::by_starts(nest, cx))
    };
    likely.or_else(lucky).or_else(|| diagonals::kernel(nest, cx))
}

fn in_stages(nest: &Nest, cx: &Context) -> Option<Kernel> {
    // The runtime takes an arg-min reduction's winner from one launch.
    require(nest.arg_reductions.is_empty())?;
    collapse::yields_to_inner_directive(nest, &[nest.outermost().0.label], cx.own, cx.all).ok()?;
    if !profit::has_parallel_inner_loop(nest, cx) {
        // Rounds come last, and only for a whole loop, since no other rewrite needs luck with the data.
        return staged(nest, cx, STRATEGIES, |planner, nest| planner.plan(nest))
            .or_else(|| staged(nest, cx, STRATEGIES, speculation::plan));
    }
    let whole = interchange::with_whole_rows(nest);
    let interchanged = whole.clone().and_then(|whole| recognise::kernel(whole, cx).ok());
    let nest = whole.as_ref().unwrap_or(nest);
    interchanged
        .or_else(|| staged(nest, cx, AROUND_PARALLEL_LOOPS, |planner, nest| planner.plan(nest)))
}

/// For a nest that is parallel under a check which its launches would fail.
fn instead_of_check(nest: &Nest, cx: &Context) -> Option<Kernel> {
    if let Some(kernel) = delinearise::along_an_axis(nest, cx) {
        return Some(kernel);
    }
    if let Some((spared, rewrite)) = silent_stores::speculate(nest) {
        let mut kernel = recognise::kernel(spared, cx).ok()?;
        kernel.remarks.rewrites.push(rewrite);
        return Some(kernel);
    }
    require(nest.arg_reductions.is_empty() && !cx.writes_coded(nest))?;
    let is_shift = profit::is_shift(nest, &anti_dependences::gaps(nest));
    let shifted =
        is_shift.then(|| staged(nest, cx, STRATEGIES, anti_dependences::plan_where_needed));
    shifted.flatten().or_else(|| staged(nest, cx, STRATEGIES, split::at_crossing))
}

/// Whether the same host code can launch both.
fn is_launched_like(one: &Kernel, other: &Kernel) -> bool {
    let [a, b] = [one, other].map(|kernel| &*kernel.captures);
    let interface = |kernel: &Kernel| {
        let (nest, captures) = (&kernel.nest, &kernel.captures);
        let names = Vec::from_iter(nest.inputs.values().map(|input| input.name.clone()));
        let arrays = captures.arrays.iter().map(|(id, path)| (path.clone(), kernel.writes(id)));
        let outputs = captures.outputs.iter().map(|own| {
            let sizes = own.sizes().into_iter();
            (own.vec.clone(), Vec::from_iter(sizes.map(|size| nest.expression(size))), own.kept)
        });
        (names, Vec::from_iter(arrays), Vec::from_iter(outputs), Vec::from_iter(kernel.seeds()))
    };
    (&a.scalars, &a.operands) == (&b.scalars, &b.operands)
        && (&a.result, &a.assumptions) == (&b.result, &b.assumptions)
        && interface(one) == interface(other)
}
