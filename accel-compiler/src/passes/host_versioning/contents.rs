//! What host code holds, apart from the loops of its kernels.

use crate::ir::Kernel;
use crate::ir::host::{Launch, Op, Phase, Stmt};

fn host_parts(statement: &Stmt) -> &[Stmt] {
    match statement.op {
        Op::Launch(_) => std::slice::from_ref(statement.phase(Phase::Operands)),
        _ => &statement.parts,
    }
}

/// Each before its parts.
pub fn host_code(statement: &Stmt) -> impl Iterator<Item = &Stmt> {
    let mut pending = vec![statement];
    std::iter::from_fn(move || {
        pending.pop().inspect(|it| pending.extend(host_parts(it).iter().rev()))
    })
}

/// One for each loop that has a kernel.
pub fn launches<'s>(statement: &'s Stmt, kernels: &[Kernel]) -> Vec<&'s Launch> {
    let all = host_code(statement).filter_map(Stmt::launch);
    all.filter(|launch| kernels[launch.kernel].origin.members.is_empty()).collect()
}

/// How deep its host loops nest.
pub fn levels(statement: &Stmt) -> usize {
    let inner = host_parts(statement).iter().map(levels).max().unwrap_or_default();
    inner + usize::from(matches!(statement.op, Op::Loop(_)))
}

/// Leaves no word to the data region, and no fused kernel.
pub fn without_region(mut code: Stmt, kernels: &[Kernel]) -> Stmt {
    let is_fused = |launch: &Launch| !kernels[launch.kernel].origin.members.is_empty();
    code.walk(&mut |statement| {
        if let Op::Fused { .. } = statement.op {
            statement.unwrap();
        }
        statement.parts.retain(|part| !part.launch().is_some_and(is_fused));
    });
    code.strip(|_| false);
    code
}
