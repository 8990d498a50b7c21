//! The checks of counters that follow an inner loop come before it, so that the nest is perfect.
//!
//! ```text
//! for y { for x { .. }; check !overflows(y * w + w) }    =>    for y { check !overflows(y * w + w); for x { .. } }
//! ```
//!
//! It is legal if nothing jumps out of the inner loop. The loop as written then fails there, or before.

use crate::diagnostic::Obstacle;
use crate::ir::{Copier, For, Lowered, Nest, Stmt, runs_to_its_end};
use crate::passes::context::Context;

pub fn run(lowered: &mut Lowered, _: &Context) -> Result<(), Obstacle> {
    let nest = &lowered.nest;
    if nest.loops().any(|each| last_loop(nest, each).is_some()) {
        let mut ir = Copier::new(nest);
        ir.edit(&nest.body, &mut |ir, statement| reorder(ir, nest, statement));
        lowered.nest = ir.into_nest();
    }
    Ok(())
}

/// The position of an inner loop that only such checks follow.
fn last_loop(nest: &Nest, each: &For) -> Option<usize> {
    let at = each.body.iter().rposition(|statement| match *statement {
        Stmt::Let(value) | Stmt::Check(value, _) => !nest.is_arithmetic(value),
        _ => true,
    })?;
    let is_free = matches!(&each.body[at], Stmt::For(inner) if runs_to_its_end(inner));
    (is_free && at + 1 < each.body.len()).then_some(at)
}

fn reorder(ir: &mut Copier, nest: &Nest, statement: &Stmt) -> bool {
    let Stmt::For(each) = statement else { return false };
    let Some(at) = last_loop(nest, each) else { return false };
    ir.loop_like(each, ir.range(each.range), |ir, index| {
        ir.set(each.index, index);
        for part in [&each.body[..at], &each.body[at + 1..], &each.body[at..=at]] {
            ir.edit(part, &mut |ir, statement| reorder(ir, nest, statement));
        }
    });
    true
}
