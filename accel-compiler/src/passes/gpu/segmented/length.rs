//! Which loops are long enough for threads to share.

use crate::ir::prelude::*;

/// A thread runs a loop of no more trips by itself.
const LONGEST_UNSHARED: i128 = 16;

/// Whether the statement is, or has, a loop that is worth sharing.
pub fn is_long(nest: &Nest, statement: &Stmt) -> bool {
    statements(std::slice::from_ref(statement)).into_iter().any(|inner| match inner {
        Stmt::For(each) => {
            let end = nest.uniform_limit(each.range.end).unwrap_or(each.range.end);
            nest.constant_trips(Range { end, ..each.range }, LONGEST_UNSHARED).is_none()
        }
        _ => false,
    })
}
