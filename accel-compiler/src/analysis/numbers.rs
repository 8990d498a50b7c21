//! Float variables that never hold NaN. A CPU finds their minimum with anything in one instruction, not three.

use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Those that these blocks set only to constants, and to minima and maxima that take in their own value.
pub fn never_nan(nest: &Nest, blocks: &[&[Stmt]]) -> BTreeSet<VarId> {
    let (mut assigned, mut doubted) = (BTreeSet::new(), BTreeSet::new());
    for (variable, value) in blocks.iter().flat_map(|block| block.assignments()) {
        assigned.insert(variable);
        if nest.variables[variable].home != Home::Private || !is_number(nest, value, variable) {
            doubted.insert(variable);
        }
    }
    &assigned - &doubted
}

fn is_number(nest: &Nest, value: Value, given: VarId) -> bool {
    match *nest.op(value) {
        Op::Const(constant) => constant.float().is_some_and(|float| !float.is_nan()),
        Op::Binary(Min | Max, a, b) => {
            nest.ty(value).is_float()
                && [a, b].iter().any(|&side| *nest.op(side) == Op::Read(given))
        }
        Op::Read(variable) => variable == given,
        _ => false,
    }
}
