//! What a fold makes of one turn's results before it looks at anything else, as the exponential of a
//! distance. All threads can compute that, where only one for each row can fold.

use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// The statements after the loop at the top of a turn that follow from the `results` and the inputs alone.
pub fn own_values(nest: &Nest, after: &[Stmt], results: &[(VarId, Value)]) -> BTreeSet<Value> {
    let is_result = |variable| results.iter().any(|it| it.0 == variable);
    let unchanged =
        after.iter().take_while(|it| !assigned_in(it.as_block()).into_iter().any(is_result));
    let lets: BTreeSet<_> =
        unchanged.take_while(|it| !it.jumps()).filter_map(Stmt::as_let).collect();
    let written = nest.arrays_in(&nest.body, true);
    let is_own = |&value: &Value| {
        let mut has_result = false;
        let is_sure = nest.parts_of(vec![value]).into_iter().all(|part| match *nest.op(part) {
            Op::Read(variable) => {
                has_result = true;
                is_result(variable) && lets.contains(&part)
            }
            Op::Load(ref from) => !written.contains(&from.array),
            _ => true,
        });
        is_sure && has_result
    };
    lets.iter().copied().filter(is_own).collect()
}
