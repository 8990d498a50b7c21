//! The checks of counters that follow an inner loop come before it, so that the nest is perfect.
//!
//! ```text
//! for y { for x { .. }; check !overflows(y * w + w) }    =>    for y { check !overflows(y * w + w); for x { .. } }
//! ```
//!
//! It is legal if nothing jumps out of the inner loop. The loop as written then fails there, or before.

use crate::ir::prelude::*;
use std::collections::HashSet;

pub fn run(nest: &Nest) -> Option<Nest> {
    let (mut body, mut has_moved) = (nest.body.clone(), false);
    let is_movable = |statement: &Stmt| match *statement {
        Stmt::Let(value) => !nest.op(value).is_unknown(),
        _ => matches!(statement, Stmt::Check(..)),
    };
    edit_blocks(&mut body, &mut |block| {
        for statement in block {
            if let Stmt::For(outer) = statement
                && let Some(last) = outer.body.iter().rposition(|it| !is_movable(it))
                && let [Stmt::For(inner), _, ..] = &outer.body[last..]
                && runs_to_its_end(inner)
            {
                outer.body[last..].rotate_left(1);
                has_moved = true;
            }
        }
    });
    require(has_moved)?;
    drop_repeats(&mut [&mut body], &mut HashSet::new());
    Some(Nest { body, ..nest.clone() })
}
