//! Turns each open loop into parallel operations.
//!
//! A nest that is parallel as it stands becomes one `Map` or `Reduce`. Otherwise each module here is one
//! transformation with its legality test. Some give another nest. The others give a [`Program`] of several
//! operations, and may hand a part of the loop back to the [`Planner`], which is how they combine.

mod anti_dependences;
mod arg_reductions;
mod collapse;
pub mod delinearise;
mod distribute;
mod histogram;
mod interchange;
mod latest;
pub mod nested;
mod peel;
mod privatise;
mod privatise_arrays;
mod profit;
mod promote;
pub mod recognise;
mod recurrence;
mod renaming;
mod scan;
mod search;
mod silent_stores;
mod skew;
mod split;
pub mod standby;
mod wrap_around;

use super::context::Context;
use super::planner::{Strategy, staged};
use crate::diagnostic::Obstacle;
use crate::ir::capture::{Captures, Output};
use crate::ir::{Function, Kernel, Loop, Lowered, Nest, State};

pub fn run(function: &mut Function) {
    for position in 0..function.loops.len() {
        if !matches!(function.states[position], State::Open) {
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
    let mut kernel = match recognise::kernel(nest.clone(), cx) {
        Ok(kernel) if profit::may_be_refused(&kernel) => {
            instead_of_check(nest, cx).unwrap_or(kernel)
        }
        Ok(kernel) => kernel,
        Err(obstacle) => transformed(nest, cx).ok_or(obstacle)?,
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
    (!profit::is_time_loop(nest, cx)).then_some(())?;
    let (simpler, rewrites) = recognise::with_private_scalars(nest);
    if !rewrites.is_empty()
        && let Ok(mut kernel) = recognise::kernel(simpler, cx)
    {
        kernel.remarks.rewrites.splice(..0, rewrites);
        return Some(kernel);
    }
    // The runtime takes an arg-min reduction's winner from one launch.
    (nest.arg_reductions.is_empty() && !profit::has_parallel_inner_loop(nest, cx)).then_some(())?;
    collapse::yields_to_inner_directive(nest, &[nest.outermost().0.label], cx.own, cx.all).ok()?;
    staged(nest, cx, strategies, |planner, nest| planner.plan(nest))
}

/// For a nest that is parallel under a check which its launches would fail.
fn instead_of_check(nest: &Nest, cx: &Context) -> Option<Kernel> {
    if let Some((spared, rewrite)) = silent_stores::speculate(nest) {
        let mut kernel = recognise::kernel(spared, cx).ok()?;
        kernel.remarks.rewrites.push(rewrite);
        return Some(kernel);
    }
    (nest.arg_reductions.is_empty() && !is_coded(nest, cx)).then_some(())?;
    let is_shift = profit::is_shift(nest, &anti_dependences::gaps(nest));
    let shifted =
        is_shift.then(|| staged(nest, cx, strategies, anti_dependences::plan_where_needed));
    shifted.flatten().or_else(|| staged(nest, cx, strategies, split::at_crossing))
}

/// The parts of an enum cannot be stored to one by one.
fn is_coded(nest: &Nest, cx: &Context) -> bool {
    nest.written_in(&nest.body).into_iter().any(|array| cx.captures.is_coded(array))
}

/// What to try on a nest, the cheapest at run time first.
fn strategies(nest: &Nest, cx: &Context) -> &'static [Strategy] {
    match nest.has_exit() {
        true => &[search::plan],
        false if is_coded(nest, cx) => &[recognise::plan, scan::plan, skew::plan],
        false => &[
            recognise::plan,
            peel::plan,
            recurrence::plan,
            privatise_arrays::plan,
            promote::plan,
            distribute::into_plain_loops,
            scan::plan,
            latest::plan,
            anti_dependences::plan,
            renaming::plan,
            skew::plan,
            histogram::plan,
            promote::among_other_stores,
            split::at_crossing,
            split::at_comparison,
            distribute::plan,
        ],
    }
}

/// Whether the same host code can launch both.
fn is_launched_like(one: &Kernel, other: &Kernel) -> bool {
    let interface = |kernel: &Kernel| {
        let Captures { scalars, arrays, operands, outputs, result, assumptions, .. } =
            &*kernel.captures;
        let names: Vec<_> = kernel.nest.inputs.values().map(|input| input.name.clone()).collect();
        let arrays: Vec<_> =
            arrays.iter().map(|(id, path)| (path.clone(), kernel.writes(id))).collect();
        let sizes = |output: &Output| {
            [output.count]
                .into_iter()
                .chain(output.blank.lengths())
                .map(|size| kernel.nest.expression(size))
                .collect::<Vec<_>>()
        };
        let outputs: Vec<_> =
            outputs.iter().map(|output| (output.vec.clone(), sizes(output), output.kept)).collect();
        let seeds: Vec<_> = kernel.seeds().collect();
        (
            names,
            scalars.clone(),
            arrays,
            operands.clone(),
            outputs,
            result.clone(),
            assumptions.clone(),
            seeds,
        )
    };
    interface(one) == interface(other)
}
