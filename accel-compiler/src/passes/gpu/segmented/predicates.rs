//! Makes a shared loop's body safe to run where the loop has ended or failed, by guarding its effects alone.
//!
//! ```text
//! check c; s += x; y[j] = s    =>    has_failed |= is_real & !c; if is_real { s += x } if is_real & !has_failed { y[j] = s }
//! ```
//!
//! A driver makes selections of those branches, and can then interleave a round's iterations.

use super::edit::{branch, define, read};
use crate::ir::prelude::*;
use crate::passes::gpu::threads::is_harmless;
use std::collections::BTreeSet;

/// The legality test, for a body without its fetches: nothing in it rests on a check.
pub fn can_predicate(nest: &Nest, body: &[Stmt]) -> bool {
    let is_safe = |value| is_harmless(nest, value) && !matches!(nest.op(value), Op::Load(_));
    !body.has_loop() && (body.checks().next().is_none() || body.lets().all(is_safe))
}

/// `outer` are the private cells that outlive an iteration.
pub fn predicate(nest: &mut Nest, body: &mut Block, outer: &BTreeSet<Cell>, roles: Roles) {
    let can_fail = body.checks().next().is_some();
    edit_blocks(body, &mut |block| {
        for statement in std::mem::take(block) {
            let is_effect = statement
                .as_write()
                .is_some_and(|(cell, _)| !nest.is_private(cell) || outer.contains(&cell));
            if let Stmt::Check(holds, _) = statement {
                let [is_real, old] = [roles.is_real, roles.has_failed].map(|role| read(nest, role));
                let fails = define(nest, Op::Unary(Unary::Not, holds), Scalar::Bool);
                let counts = define(nest, Op::Binary(And, is_real, fails), Scalar::Bool);
                let new = define(nest, Op::Binary(Or, old, counts), Scalar::Bool);
                block.extend([is_real, old, fails, counts, new].map(Stmt::Let));
                block.push(Stmt::Assign(roles.has_failed, new));
            } else if is_effect {
                let is_risky = can_fail && matches!(statement, Stmt::Store(..));
                let effect = if is_risky {
                    branch(nest, roles.has_failed, false, vec![statement])
                } else {
                    vec![statement]
                };
                block.extend(branch(nest, roles.is_real, true, effect));
            } else {
                block.push(statement);
            }
        }
    });
}
