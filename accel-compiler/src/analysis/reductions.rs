//! Finds the variables that a nest only accumulates into.
//!
//! Each thread runs the body unchanged on a copy that starts at the operator's identity. That is
//! right if every assignment combines the variable's current value with something that does not
//! depend on it, and nothing else looks at it.

use super::updates::{Refusal, updates};
use crate::ir::defined::{self, Cell};
use crate::ir::{
    Binary, Builder, For, Nest, Operator, Reduction, Rewrite, Stmt, Unary, Value, VarId, statements,
};
use std::collections::BTreeSet;

/// The shared variables that are not `skipped` as reductions, or one that is none.
pub fn find(nest: &Nest, skipped: &[VarId]) -> Result<Vec<Reduction>, (VarId, Refusal)> {
    let reduction = |variable| {
        let operator = match arg_reduction_of(nest, variable) {
            Some(number) => Operator::Arg(number),
            None => {
                updates(nest, &nest.body, Cell::Variable(variable))
                    .map_err(|why| (variable, why))?
                    .operator
            }
        };
        Ok(Reduction { variable, ty: nest.variables[variable].ty, operator, tally: None })
    };
    nest.shared_in(&nest.body)
        .into_iter()
        .filter(|id| !skipped.contains(id))
        .map(reduction)
        .collect()
}

fn arg_reduction_of(nest: &Nest, variable: VarId) -> Option<usize> {
    nest.arg_reductions.iter().position(|arg_reduction| {
        [arg_reduction.key, arg_reduction.position].contains(&variable)
            || arg_reduction.followers.contains(&variable)
    })
}

/// The shared variables that `find` would refuse.
pub fn others(nest: &Nest) -> Vec<VarId> {
    let is_other = |&variable: &VarId| {
        arg_reduction_of(nest, variable).is_none()
            && updates(nest, &nest.body, Cell::Variable(variable)).is_err()
    };
    nest.shared_in(&nest.body).into_iter().filter(is_other).collect()
}

/// An integer's absolute value, unsigned.
pub fn size_of(ir: &mut Builder, term: Value) -> Value {
    let negated = if ir.ty(term).is_signed() { ir.unary(Unary::Neg, term) } else { term };
    let size = ir.binary(Binary::Max, term, negated);
    ir.cast(size, ir.ty(term).unsigned())
}

/// Applies a rewrite to the [`others`] for as long as it takes one, unless the loop can be left early.
pub fn rewrite_others(
    nest: &mut Nest,
    rewrites: &mut Vec<Rewrite>,
    rewrite: fn(&Nest, VarId) -> Option<(Nest, Rewrite)>,
) {
    while !nest.has_exit()
        && let Some((next, done)) = others(nest).into_iter().find_map(|id| rewrite(nest, id))
    {
        *nest = next;
        rewrites.push(done);
    }
}

/// The variables that one iteration leaves to the next.
pub fn carried(nest: &Nest, each: &For) -> BTreeSet<VarId> {
    let early = defined::read_early(nest, &each.body);
    let assigned = statements(&each.body).into_iter().filter_map(|statement| match *statement {
        Stmt::Assign(to, _) if early.contains(&Cell::Variable(to)) => Some(to),
        _ => None,
    });
    assigned.collect()
}
