//! A long inner reduction under few outer iterations gets a workgroup for each of those.
//!
//! The kernel stays as it is for rayon, and for launches with rows enough to fill the GPU.

use crate::analysis::coverage::jumps_out_of;
use crate::analysis::defined::{self, Cell};
use crate::analysis::reductions::Reduction;
use crate::analysis::updates::updates;
use crate::front::directives::Floats;
use crate::ir::{Compare, Copier, For, Nest, Stmt, statements};
use crate::schedule::kernel::Context;
use crate::schedule::levels;
use crate::schedule::{Kernel, Task, Team, obstacles};

/// A team counts in 32 bits.
const LONGEST: i128 = 1 << 31;
/// Shorter rows would leave most of a workgroup idle.
const SHORTEST: i128 = 1024;

/// The same nest, with the same arguments, as a kernel for few rows.
pub(in crate::schedule) fn by_rows(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let (inner, _) = shared_loop(nest, cx)?;
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if matches!(statement, Stmt::For(each) if each.label == inner.label) {
            let (trips, limit) = (ir.trips(inner.range), ir.size(LONGEST));
            ir.doubt_unless(Compare::Less, trips, limit);
        }
        false
    });
    let mut kernel = Kernel::plain(ir.into_nest(), cx).ok().filter(Kernel::is_one_loop)?;
    let (inner, variables) = shared_loop(&kernel.nest, cx)?;
    (kernel.grid.items_per_thread, kernel.team) =
        (1, Some(Team::new(inner.label, Task::Fold(variables))));
    Some(kernel)
}

/// The legality test: the one inner loop changes nothing but private variables that it accumulates
/// into, and all threads can run what comes before it.
fn shared_loop<'n>(nest: &'n Nest, cx: &Context) -> Option<(&'n For, Vec<Reduction>)> {
    let body = &nest.outermost().0.body;
    let mut loops = body.iter().enumerate().filter_map(|(at, statement)| match statement {
        Stmt::For(each) if !levels::is_short(nest, each.range) => Some((at, each)),
        _ => None,
    });
    let (at, inner) = loops.next().filter(|_| loops.next().is_none())?;
    let (range, before, after) = (inner.range, &body[..at], &body[at + 1..]);
    let is_long = nest
        .integer(range.start)
        .zip(nest.integer(range.end))
        .is_none_or(|(start, end)| end - start >= SHORTEST);
    let is_counted = nest.is_uniform(range.start)
        && nest.is_uniform(range.end)
        && !range.inclusive
        && nest.ty(inner.index).bits() >= 32;
    let is_free =
        levels::as_written(nest, inner, cx.all).is_none_or(|own| obstacles::of_form(own).is_ok());
    let stays = jumps_out_of(&inner.body).iter().all(|&jump| jump == (inner.label, false));
    let is_pure = nest.arrays_in(&inner.body, true).is_empty()
        && nest.shared_in(&inner.body).is_empty()
        && nest.written_in(before).is_empty();
    (is_long && is_counted && is_free && stays && is_pure).then_some(())?;

    let (early, later) = (defined::read_early(nest, &inner.body), nest.variables_in(after));
    let is_assigned = |variable| {
        statements(&inner.body).iter().any(|s| matches!(s, Stmt::Assign(to, _) if *to == variable))
    };
    let carried = nest.variables_in(&inner.body).into_iter().filter(|&variable| {
        is_assigned(variable)
            && (early.contains(&Cell::Variable(variable)) || later.contains(&variable))
    });
    let variables = carried.map(|variable| {
        let (found, ty) = (
            updates(nest, &inner.body, Cell::Variable(variable)).ok()?,
            nest.variables[variable].ty,
        );
        let may_reorder = found.checks.is_empty()
            && found.wiping.is_empty()
            && !(ty.is_float() && cx.options.floats == Floats::Exact);
        may_reorder.then_some(Reduction { variable, ty, operator: found.operator, tally: None })
    });
    let variables: Vec<_> = variables.collect::<Option<_>>()?;
    (!variables.is_empty() && Team::bytes(&variables) <= Team::MOST_RUNNING_BYTES)
        .then_some((inner, variables))
}
