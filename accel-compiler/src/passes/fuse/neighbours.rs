//! Launches that run one directly after another, and so may become one.

use crate::ir::host::{Launch, Op, Site, Stmt};
use crate::location::NodeId;

/// The launch that a statement starts with.
pub fn leading(statement: &mut Stmt) -> Option<&mut Launch> {
    match statement {
        Stmt { op: Op::Launch(launch), .. } => {
            (launch.nest.is_first && launch.site == Site::Region).then_some(launch)
        }
        Stmt { op: Op::Block, .. } => None,
        Stmt { parts, .. } => leading(parts.first_mut()?),
    }
}

/// The position of the statement after this one, if this is all launch and only literals lie between.
/// Those must be free to go above the loops of `run`.
pub fn next(statements: &[Stmt], position: usize, run: &[NodeId]) -> Option<usize> {
    statements[position].launch()?;
    let is_passed = |statement: &Stmt| matches!(&statement.op, Op::Literal(hidden) if !hidden.iter().any(|node| run.contains(node)));
    (position + 1..statements.len()).find(|&later| !is_passed(&statements[later]))
}

/// Moves the literals among these statements above the others. Gives how many there are.
pub fn gather(statements: &mut [Stmt]) -> usize {
    let is_literal = |statement: &Stmt| matches!(statement.op, Op::Literal(_));
    statements.sort_by_key(|statement| !is_literal(statement));
    statements.partition_point(is_literal)
}
