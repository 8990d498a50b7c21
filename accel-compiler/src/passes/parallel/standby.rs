//! Gives the loops directly inside a kernel their own turn, where its launch may well be refused.
//!
//! ```text
//! if hop >= n { map f, i { out[f * hop + i] += .. } } else { for f { map i { out[f * hop + i] += .. } } }
//! ```
//!
//! Each such *standby* kernel costs build time, and leaving one out costs only speed. So this is all profit.

use super::profit::LONGEST_PRIVATE;
use crate::analysis::dependence;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::host::Op;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

pub fn run(function: &mut Function) {
    for position in 0..function.loops.len() {
        let first = function.kernels.iter().position(|kernel| kernel.origin.position == position);
        let Some(first) = first.filter(|_| function.is_open(position)) else {
            continue;
        };
        if function.is_standby(position) && function.kernels[first].program.is_some() {
            let at = &function.loops[position].at;
            function.refuse(position, Obstacle::new("it would take stages", advice::SIMPLIFY, at));
        } else {
            function.kernels[first].launch.standby =
                inner_loops(function, &function.kernels[first]);
        }
    }
}

fn inner_loops(function: &Function, kernel: &Kernel) -> Vec<usize> {
    let (nest, own) = (&kernel.nest, &function.loops[kernel.origin.position]);
    let has_checks = kernel.launch.required.iter().any(|condition| condition.separates);
    let may_not_pay = kernel.program.iter().flat_map(|program| &program.steps).any(|step| {
        let mut all = [true, false].into_iter().flat_map(|is_gpu| step.on(is_gpu));
        all.any(|step| match step {
            Step::Inspect(own) => own.is_doubtful,
            _ => matches!(step, Step::Pays(_) | Step::Refuse(_)),
        })
    });
    // The loop will stand twice, and be run from its start.
    let may_copy =
        |op: &Op| matches!(op, Op::Nest(it) if it.node == own.node && it.copying.is_some());
    if !(has_checks || may_not_pay)
        || own.form == Form::Chain
        || nest.resume.is_some()
        || kernel.remarks.rewrites.iter().any(|it| matches!(it, Rewrite::Owners(_)))
        || !function.host.body.all().any(|statement| may_copy(&statement.op))
    {
        return Vec::new();
    }
    let wanted = nest.loops().filter_map(|each| {
        let node = nest.regions[each.label].node?;
        let position = function.loops.iter().position(|inner| inner.node == node)?;
        let is_inside = function.loops[position].parent == Some(kernel.origin.position);
        let may_fail = || kernel.launch.required.iter().any(|it| may_well_fail(it, kernel, each));
        let is_wanted = || {
            (may_not_pay || may_fail()) && is_long(nest, each)
                || has_checks && reads_other_row(kernel, each)
        };
        (is_inside && is_wanted() && dependence::may_be_independent(nest, each)).then_some(position)
    });
    wanted.collect()
}

/// Whether a sensible program could fail it. None overlaps its own stores, or runs over the end of a row.
fn may_well_fail(condition: &Condition, kernel: &Kernel, inner: &For) -> bool {
    let (nest, pair) = (&kernel.nest, &condition.pair);
    let polynomial = |value| nest.polynomial(value);
    let access = |site: &Site| nest.accesses(&nest.body).map(|it| it.0).find(|it| it.site == *site);
    let is_plausible = |(write, read): (&Access, &Access)| {
        let path = kernel.captures.arrays.get(write.array);
        let is_in_rows = path.is_some_and(|path| path.steps.contains(&capture::Step::Rows));
        let [write, read] = [write, read].map(|access| polynomial(access.index));
        let outer = nest.outermost().0.index;
        let pitch = write.terms().map(|(atoms, _)| atoms).filter(|atoms| atoms.contains(&outer));
        let pitch: BTreeSet<Value> = pitch.flatten().copied().collect();
        let width: BTreeSet<Value> = polynomial(inner.range.end).atoms().collect();
        let is_far = matches!(kernel.launch.formulas.nodes[condition.formula], Node::Disjoint(..))
            && write.minus(&read).is_none_or(|gap| gap.as_constant().is_none());
        is_far || !is_in_rows && (width.is_empty() || !width.is_subset(&pitch))
    };
    // Sides that the colours do not divide would stop the inner loop too.
    let is_of_sides =
        matches!(kernel.launch.formulas.nodes[condition.formula], Node::Compare(Equal, ..));
    condition.separates
        && !is_of_sides
        && !pair.other_writes
        && access(&pair.write).zip(access(&pair.other)).is_some_and(is_plausible)
}

/// Whether it stores to one row of a table of `Vec`s and loads a neighbouring one, as from one level of a grid to the next.
fn reads_other_row(kernel: &Kernel, inner: &For) -> bool {
    let (nest, outer) = (&kernel.nest, kernel.nest.outermost().0.index);
    let is_near = |to: &Access, from: &Access| {
        let gap = nest.polynomial(to.index).minus(&nest.polynomial(from.index));
        let is_pitch = |atoms: &[Value]| kernel.captures.pitches.iter().any(|it| atoms == [it.1]);
        gap.is_some_and(|gap| {
            gap.terms().any(|it| is_pitch(it.0)) && gap.atoms().all(|it| it != outer)
        })
    };
    inner.body.stores().any(|to| {
        nest.accesses_to(to.array, &inner.body).into_iter().any(|(from, _)| is_near(to, from))
    })
}

/// A range that follows data is taken for short.
fn is_long(nest: &Nest, each: &For) -> bool {
    let (bounds, outer) = ([each.range.start, each.range.end], nest.outermost().0.index);
    let [start, end] = bounds.map(|bound| nest.polynomial(bound));
    let is_long = |length: Polynomial| match length.as_constant() {
        Some(length) => length > LONGEST_PRIVATE,
        None => length.atoms().all(|atom| atom == outer || nest.is_uniform(atom)),
    };
    end.minus(&start).is_some_and(is_long)
}
