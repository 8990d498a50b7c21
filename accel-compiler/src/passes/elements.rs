//! What it takes to keep elements of arrays in variables.

use crate::ir::prelude::*;
use std::collections::BTreeMap;

/// By array and index.
pub type Variables = BTreeMap<(ArrayId, Value), VarId>;

/// A hook that reads or assigns the variable in place of its element.
pub fn redirect(ir: &mut Copier, statement: &Stmt, variables: &Variables) -> bool {
    let found = ir.nest.access(statement).and_then(|(at, _)| variables.get(&(at.array, at.index)));
    match (found.copied(), statement) {
        (Some(variable), &Stmt::Let(old)) => {
            let ty = ir.ty(old);
            let new = ir.afresh(Op::Read(variable), ty);
            ir.set(old, new);
        }
        (Some(variable), &Stmt::Store(_, value)) => ir.update(variable, ir.get(value)),
        _ => return false,
    }
    true
}

/// Whether two indices are surely not the same.
pub fn differ(nest: &Nest, a: Value, b: Value) -> bool {
    let gap = nest.gap(a, b).and_then(|gap| gap.as_constant());
    gap.is_some_and(|gap| (1..1 << 20).contains(&gap.abs()))
}
