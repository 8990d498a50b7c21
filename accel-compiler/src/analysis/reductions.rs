//! Finds the variables that a nest only accumulates into.
//!
//! Each thread runs the body unchanged on a copy that starts at the operator's identity. That is
//! right if every assignment combines the variable's current value with something that does not
//! depend on it, and nothing else looks at it.

use super::updates::{Refusal, updates};
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// The shared variables that are not `skipped` as reductions, or one that is none.
pub fn find(nest: &Nest, skipped: &[VarId]) -> Result<Vec<Reduction>, (VarId, Refusal)> {
    let reduction = |variable| match arg_reduction_of(nest, variable) {
        Some(number) => Ok(Reduction::new(nest, variable, Operator::Arg(number))),
        None => match updates(nest, &nest.body, Cell::Variable(variable)) {
            Ok(found) => Ok(Reduction::new(nest, variable, found.operator)),
            Err(why) => Err((variable, why)),
        },
    };
    nest.shared_in(&nest.body)
        .into_iter()
        .filter(|id| !skipped.contains(id))
        .map(reduction)
        .collect()
}

fn arg_reduction_of(nest: &Nest, variable: VarId) -> Option<usize> {
    let mut all = nest.arg_reductions.iter();
    all.position(|it| [it.key, it.position].contains(&variable) || it.followers.contains(&variable))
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
    let size = ir.binary(Max, term, negated);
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
    &read_on_entry(nest, &each.body) & &assigned_in(&each.body)
}

/// The variables that an iteration may read before it has assigned them.
pub fn read_on_entry(nest: &Nest, body: &[Stmt]) -> BTreeSet<VarId> {
    let variable = |cell| if let Cell::Variable(id) = cell { Some(id) } else { None };
    defined::read_early(nest, body).into_iter().filter_map(variable).collect()
}
