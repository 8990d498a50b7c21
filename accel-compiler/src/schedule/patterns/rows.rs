//! An iteration with long inner loops gets a workgroup, whose threads share those loops. That fills the
//! GPU where the rows are few, and coalesces the accesses along a row.
//!
//! The kernel stays as it is for rayon, and for launches with short rows.

use crate::analysis::coverage::jumps_out_of;
use crate::analysis::defined::{self, Cell};
use crate::analysis::reductions::{Operator, Reduction};
use crate::analysis::termination::inner_loops;
use crate::analysis::updates::updates;
use crate::front::directives::{Floats, Hints};
use crate::ir::{
    ArrayId, Binary, Compare, Copier, For, Nest, Polynomial, Stmt, Storage, statements,
};
use crate::schedule::kernel::Context;
use crate::schedule::{Kernel, Task, Team, obstacles};
use crate::schedule::{lanes, levels};
use std::collections::BTreeSet;

/// A team counts in 32 bits.
const LONGEST: i128 = 1 << 31;
/// Shorter rows would leave most of a workgroup idle.
const SHORTEST: i128 = 256;
const MOST_LOOPS: usize = 6;

/// The same nest, with the same arguments, as a kernel for long rows.
pub(in crate::schedule) fn by_rows(nest: &Nest, cx: &Context) -> Option<Kernel> {
    (cx.own.directives.hints == Hints::default()).then_some(())?;
    let teams = teams(nest, cx)?;
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Stmt::For(each) = statement
            && let Some(end) = nest.uniform_limit(each.range.end)
            && teams.iter().any(|team| team.label == each.label)
        {
            let (trips, limit) =
                (ir.trips(crate::ir::Range { end, ..each.range }), ir.size(LONGEST));
            ir.doubt_unless(Compare::Less, trips, limit);
        }
        false
    });
    let mut kernel = Kernel::plain(ir.into_nest(), cx).ok().filter(Kernel::is_one_loop)?;
    kernel.teams = self::teams(&kernel.nest, cx)?;
    kernel.teams_coalesce = kernel.teams.iter().any(|team| coalesces(&kernel.nest, team));
    Some(kernel)
}

/// Whether the loop goes along rows that lie far apart.
fn coalesces(nest: &Nest, team: &Team) -> bool {
    let (outer, inner) = (nest.outermost().0, nest.counted_loop(team.label));
    statements(&inner.body).into_iter().filter_map(|s| nest.access(s)).any(|(access, _)| {
        let is_near =
            |counter| nest.stride(access.index, counter).map(i128::abs).filter(|&s| s <= 4);
        is_near(inner.index) > Some(0) && is_near(outer.index).is_none()
    })
}

/// The legality test. All threads can run what stands before and between the loops, since it stores
/// nothing. The loops accumulate into private variables, and an element that they write stays with one
/// thread throughout.
fn teams(nest: &Nest, cx: &Context) -> Option<Vec<Team>> {
    let body = &nest.outermost().0.body;
    let loops = body.iter().enumerate().filter_map(|(at, statement)| match statement {
        Stmt::For(each) if !levels::is_short(nest, each.range) => Some((at, each)),
        _ => None,
    });
    let loops: Vec<_> = loops.collect();
    let &(last, _) = loops.last().filter(|_| loops.len() <= MOST_LOOPS)?;
    let written: BTreeSet<_> =
        loops.iter().flat_map(|(_, each)| nest.arrays_in(&each.body, true)).collect();
    let is_apart = |(at, statement): (usize, &Stmt)| {
        let alone = std::slice::from_ref(statement);
        // Threads could not all give up on such a loop at once.
        let may_be_long =
            || inner_loops(nest, alone, &|_| false).iter().any(|each| !each.is_bounded);
        loops.iter().any(|&(own, _)| own == at)
            || (at > last || nest.written_in(alone).is_empty() && !may_be_long())
                && written.iter().all(|&array| nest.accesses_to(array, alone).is_empty())
    };
    let all: Vec<_> = loops.iter().map(|&(_, each)| each).collect();
    (body.iter().enumerate().all(is_apart)
        && written.iter().all(|&array| stays_with_its_thread(nest, array, &all)))
    .then_some(())?;
    let team = |&(at, each): &(usize, &For)| {
        let sums = accumulators(nest, each, &body[at + 1..], cx)?;
        let retried = lanes::retried(nest, each, &sums);
        Some(Team { retried, ..Team::new(each.label, Task::Fold(sums)) })
    };
    let teams: Vec<_> = loops.iter().map(team).collect::<Option<_>>()?;
    let variables: Vec<_> = teams.iter().flat_map(Team::exchanged).collect();
    let is_worth_it = !variables.is_empty() || !written.is_empty();
    (is_worth_it && Team::bytes(&variables) <= Team::MOST_RUNNING_BYTES).then_some(teams)
}

/// Whether every access in these loops is to one place that moves with the number of the trip.
fn stays_with_its_thread(nest: &Nest, array: ArrayId, loops: &[&For]) -> bool {
    let places = loops.iter().flat_map(|&each| {
        nest.accesses_to(array, &each.body).into_iter().map(move |(access, _)| {
            let stride = nest
                .stride(access.index, each.index)
                .filter(|s| (1..1 << 20).contains(&s.abs()))?;
            let moving = Polynomial::term(vec![each.index], stride);
            let base = Polynomial::modular(nest, access.index)?.minus(&moving)?;
            let is_fixed =
                base.atoms().all(|atom| !nest.is_within(nest.values[atom].varies_in, each.label));
            is_fixed.then_some((base, stride, each.range.start))
        })
    });
    let places: Vec<_> = places.collect();
    nest.arrays[array].storage == Storage::Host
        && places.iter().all(|place| place.is_some() && *place == places[0])
}

/// The variables that the loop carries, if it only accumulates into them and may be shared.
fn accumulators(nest: &Nest, inner: &For, after: &[Stmt], cx: &Context) -> Option<Vec<Reduction>> {
    let (range, limit) = (inner.range, nest.uniform_limit(inner.range.end)?);
    let is_long = nest
        .integer(range.start)
        .zip(nest.integer(limit))
        .is_none_or(|(start, end)| end - start >= SHORTEST);
    let is_counted =
        nest.is_uniform(range.start) && !range.inclusive && nest.ty(inner.index).bits() >= 32;
    let is_free = levels::as_written(nest, inner, cx.all)
        .is_none_or(|own| obstacles::of_directives(own).is_ok());
    let stays = jumps_out_of(&inner.body).iter().all(|&jump| jump == (inner.label, false));
    (is_long && is_counted && is_free && stays && nest.shared_in(&inner.body).is_empty())
        .then_some(())?;

    let (early, later) = (defined::read_early(nest, &inner.body), nest.variables_in(after));
    let is_assigned = |variable| {
        statements(&inner.body).iter().any(|s| matches!(s, Stmt::Assign(to, _) if *to == variable))
    };
    let carried = nest.variables_in(&inner.body).into_iter().filter(|&variable| {
        is_assigned(variable)
            && (early.contains(&Cell::Variable(variable)) || later.contains(&variable))
    });
    let variables = carried.map(|variable| {
        let found = updates(nest, &inner.body, Cell::Variable(variable)).ok()?;
        let ty = nest.variables[variable].ty;
        let may_reorder = found.checks.is_empty()
            && found.wiping.is_empty()
            // A part of a float product may overflow or vanish where the whole does not.
            && !(ty.is_float() && found.operator == Operator::Plain(Binary::Mul))
            && !(ty.is_float() && cx.options.floats == Floats::Exact);
        may_reorder.then_some(Reduction { variable, ty, operator: found.operator, tally: None })
    });
    variables.collect()
}
