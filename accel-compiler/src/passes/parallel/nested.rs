//! Finds which loops inside a kernel's dimensions are parallel operations too.
//!
//! ```text
//! map y { s = 0; for x { s += a[y * w + x] } }    =>    map y { s = 0; reduce(s: sum) x { .. } }
//! ```
//!
//! Nothing here needs a check at launch. A schedule may share such a loop out, or leave it to one thread.

use super::histogram;
use crate::analysis::dependence::distance;
use crate::analysis::updates::updates;
use crate::analysis::{rounding, slice};
use crate::diagnostic::Obstacle;
use crate::ir::defined::{self, Cell};
use crate::ir::{
    Binary, Code, For, Home, Kernel, Nest, Op, Operator, ParOp, Reduction, Stmt, VarId,
    runs_to_its_end, statements,
};
use crate::passes::context::Context;
use std::cell::LazyCell;
use std::collections::BTreeSet;

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    let nest = &kernel.nest;
    let pinned = LazyCell::new(|| rounding::across_inner_loops(nest));
    let inner = nest
        .loops()
        .filter(|each| kernel.program.is_none() && kernel.dimension_of(each.label).is_none());
    let operation = |each: &For| {
        let op = operation(nest, each, cx)?;
        let (ParOp::Reduce(all) | ParOp::Scan(all)) = &op else { return Some((each.label, op)) };
        let is_pinned =
            |found: &Reduction| found.rounding().is_some() && pinned.contains(&found.variable);
        (!all.iter().any(is_pinned)).then_some((each.label, op))
    };
    kernel.nested = inner.filter_map(operation).collect();
    Ok(())
}

pub fn operation(nest: &Nest, each: &For, cx: &Context) -> Option<ParOp> {
    (cx.is_free(nest, each) && runs_to_its_end(each)).then_some(())?;
    let mut contended = nest.arrays_in(&each.body, true);
    contended.retain(|&array| distance::own_element(nest, each, array).is_none());
    let carried = carried(nest, each);
    if !contended.is_empty() {
        let target = |array| Some((array, histogram::operator_of(nest, each, array, cx)?));
        let targets = contended.into_iter().map(target).collect::<Option<_>>();
        return targets.filter(|_| carried.is_empty()).map(ParOp::Histogram);
    }
    let all_in = |block: &[Stmt]| {
        carried.iter().map(|&id| reduction(nest, block, id, cx)).collect::<Option<Vec<_>>>()
    };
    all_in(&each.body).map(ParOp::reducing).or_else(|| {
        let running = all_in(&slice::updates_of(nest, each, &carried)?)?;
        rounding::in_order(nest, &each.body).is_empty().then_some(ParOp::Scan(running))
    })
}

/// The variables whose values pass from one iteration to the next, or to what follows the loop.
pub fn carried(nest: &Nest, each: &For) -> Vec<VarId> {
    let all = statements(&nest.body);
    let at =
        all.iter().position(|other| matches!(other, Stmt::For(other) if other.label == each.label));
    let (before, after) = all.split_at(at.expect("it is in the nest") + 1);
    let bodies = before.iter().filter_map(|statement| match statement {
        Stmt::For(For { label, body, .. }) | Stmt::Loop(label, body) => {
            nest.is_within(Some(each.label), *label).then_some(body)
        }
        _ => None,
    });
    let early: BTreeSet<_> = bodies.flat_map(|body| defined::read_early(nest, body)).collect();
    let is_read_later = |variable| {
        let mut later = after[statements(&each.body).len()..].iter();
        later.any(|statement| matches!(statement, Stmt::Let(value) if *nest.op(*value) == Op::Read(variable)))
    };
    let is_carried = |&variable: &VarId| {
        each.body.iter().any(|statement| statement.assigns(variable))
            && (nest.variables[variable].home != Home::Private
                || early.contains(&Cell::Variable(variable))
                    && !nest.branch_values.contains(&variable)
                || is_read_later(variable))
    };
    nest.variables_in(&each.body).into_iter().filter(is_carried).collect()
}

pub fn reduction(nest: &Nest, block: &[Stmt], variable: VarId, cx: &Context) -> Option<Reduction> {
    reduction_of_numbers(nest, block, variable, cx, false)
}

/// With `has_no_nans`, also a minimum or a maximum that a NaN would start afresh.
pub fn reduction_of_numbers(
    nest: &Nest,
    block: &[Stmt],
    variable: VarId,
    cx: &Context,
    has_no_nans: bool,
) -> Option<Reduction> {
    let (found, own) =
        (updates(nest, block, Cell::Variable(variable)).ok()?, &nest.variables[variable]);
    // Only the kernel's own reductions are guarded against overflow and NaN.
    let is_safe = own.home != Home::Private
        || found.checks.is_empty()
            && (has_no_nans || found.wiping.is_empty())
            && !(own.ty.is_float() && found.operator == Operator::Plain(Binary::Mul));
    let is_kept =
        cx.is_exact() || nest.keeps_sums && found.operator == Operator::Plain(Binary::Add);
    (is_safe && !(own.ty.is_float() && is_kept)).then_some(Reduction {
        variable,
        ty: own.ty,
        operator: found.operator,
        tally: None,
    })
}
