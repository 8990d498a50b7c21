//! When a loop that marks elements with one value is confirmed by its first round.
//!
//! ```text
//! if level[v] == d { for u { if level[u] < 0 { level[u] <- d + 1; changed = true } } }
//! ```
//!
//! That round sees no marks. It is right if a load that saw the mark would do nothing that depends on it, and what it
//! does instead is done already: it marks that element again, and raises the flags that go with every mark.

use super::conditions::{Conditions, Path, paths};
use crate::analysis::slice::Flat;
use crate::ir::prelude::*;

/// The conditions on one load under which a statement that depends on it runs.
#[derive(PartialEq)]
pub struct Gate {
    load: Value,
    conditions: Conditions,
    /// Whether the statement changes nothing once that element is marked.
    is_repeat: bool,
}

/// Under `if level[v] == d`, a store of `level[v] + 1` is the mark `d + 1`.
pub fn with_known_values(nest: &Nest) -> Nest {
    let all = paths(nest, &nest.body, Path::default());
    Copier::new(nest).edited(nest, &mut |ir, statement| {
        let Stmt::Store(ref to, value) = *statement else { return false };
        let path = all.iter().find(|it| std::ptr::eq(it.0, statement));
        let known = path.map(|it| it.1.about(nest, &|_| false));
        let known = known.filter(|it| it.loads_in(nest, value, &|_| false).is_some());
        let stored = known.map(|it| (ir.copied_access(to), it.evaluate(ir, value, &[].into())));
        stored.map(|(to, value)| ir.store(to, value)).is_some()
    })
}

/// For all loads of the array. `None` if some statement has no gate.
pub fn gates(nest: &Nest, array: ArrayId) -> Option<Vec<Gate>> {
    let body = &nest.outermost().0.body;
    let (flat, all, mut gates) =
        (Flat::new(nest, body), paths(nest, body, Path::default()), vec![]);
    for load in body.lets() {
        let from = match nest.op(load) {
            Op::Load(from) if from.array == array => from,
            _ => continue,
        };
        let (tainted, is_governed) = flat.taint(&[load].into());
        for ((statement, path), is_governed) in all.iter().zip(is_governed) {
            let is_repeat = match **statement {
                _ if !is_governed && !statement.uses().iter().any(|it| tainted.contains(it)) => {
                    continue;
                }
                // What it skips has gates on the same load, as later trips of the loop would not.
                Stmt::Continue(label) if nest.values[load].varies_in == Some(label) => continue,
                Stmt::Break(_) | Stmt::Continue(_) => false,
                Stmt::Check(..) => true,
                Stmt::Store(ref to, _) => (to.array, to.index) == (array, from.index),
                Stmt::Assign(flag, value) => goes_with_every_mark(nest, array, flag, value),
                _ => continue,
            };
            let gate = Gate { load, conditions: path.about(nest, &|it| it == load), is_repeat };
            require(!gate.conditions.loads.is_empty())?;
            gates.extend((!gates.contains(&gate)).then_some(gate));
        }
    }
    Some(gates)
}

fn goes_with_every_mark(nest: &Nest, array: ArrayId, flag: VarId, value: Value) -> bool {
    let body = &nest.outermost().0.body;
    let marks = |it: &Stmt| matches!(it, Stmt::Store(to, _) if to.array == array);
    let mut blocks = body.walk().flat_map(Stmt::blocks).chain([body]);
    nest.constant(value).is_some()
        && body.values_of(flag).all(|other| other == value)
        && body.lets().all(|other| nest.variable_read(other) != Some(flag))
        && blocks.all(|block| {
            !block.iter().any(marks) || !block.jumps() && block.contains(&Stmt::Assign(flag, value))
        })
}

/// Whether it could matter to some load that an element has gone from `old` to the mark.
pub fn may_matter(ir: &mut Copier, gates: &[Gate], old: Value, mark: Value) -> Value {
    gates.iter().fold(ir.value(false), |any, gate| {
        let seen = [mark].into_iter().chain((!gate.is_repeat).then_some(old));
        seen.fold(any, |any, seen| {
            let is_open = gate.conditions.hold(ir, &[(gate.load, seen)].into());
            ir.binary(Or, any, is_open)
        })
    })
}
