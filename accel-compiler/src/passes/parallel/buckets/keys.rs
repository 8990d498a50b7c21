//! Gives a loop's accesses to one element the same index, so that they can make one visit.

use crate::ir::prelude::*;
use std::collections::HashMap;

/// The nest with one value for a key, however often it is loaded or passed through a variable. Each check
/// has one condition, so that a slice can keep those that it can tell.
pub fn made_equal(nest: &Nest) -> Nest {
    let nest = &with_early_loads(nest);
    let (mut held, mut loaded) = (HashMap::new(), Vec::new());
    find_held(nest, &nest.body, HashMap::new(), &mut held);
    let written = nest.arrays_in(&nest.body, true);
    Copier::new(nest).edited(nest, &mut |ir, statement| match *statement {
        Stmt::Let(read) if let Some(&value) = held.get(&read) => ir.replace(read, ir.get(value)),
        Stmt::Let(load)
            if let Op::Load(from) = nest.op(load)
                && !written.contains(&from.array) =>
        {
            let element = (from.array, ir.get(from.index));
            match loaded.iter().find(|&&(other, value)| other == element && ir.has(value)) {
                Some(&(_, value)) => ir.set(load, value),
                None => {
                    ir.copy(statement.as_block());
                    loaded.push((element, ir.get(load)));
                }
            }
            true
        }
        Stmt::Check(condition, fault) => {
            let mut pending = vec![ir.get(condition)];
            while let Some(condition) = pending.pop() {
                match *ir.nest.op(condition) {
                    Op::Binary(And, a, b) => pending.extend([b, a]),
                    _ => ir.check(condition, fault),
                }
            }
            true
        }
        _ => false,
    })
}

/// Notes the value of each read of a private variable that one assignment surely gives.
fn find_held(
    nest: &Nest,
    block: &[Stmt],
    mut known: HashMap<VarId, Value>,
    held: &mut HashMap<Value, Value>,
) {
    for statement in block {
        match *statement {
            Stmt::Let(read) => {
                held.extend(nest.variable_read(read).and_then(|id| Some((read, *known.get(&id)?))))
            }
            Stmt::Assign(to, value) if nest.is_private(Cell::Variable(to)) => {
                known.insert(to, value);
            }
            _ => {
                known.retain(|&variable, _| !statement.assigns(variable));
                statement.blocks().iter().for_each(|it| find_held(nest, it, known.clone(), held));
            }
        }
    }
}

/// Where a branch or a loop only looks at an array, and an element is loaded next, that load and its checks come first.
fn with_early_loads(nest: &Nest) -> Nest {
    let (mut body, written) = (nest.body.clone(), nest.written_in(&nest.body));
    let stored = nest.arrays_in(&nest.body, true);
    let is_movable = |statement: &Stmt| match *statement {
        Stmt::Let(value) => match nest.op(value).cell() {
            Some(Cell::Array(array)) => !stored.contains(&array),
            cell => cell.is_none(),
        },
        _ => matches!(statement, Stmt::Check(..)),
    };
    edit_blocks(&mut body, &mut |block| {
        for at in (0..block.len()).rev() {
            let (own, after) = block[at..].split_at(1);
            if let Some(length) = after.iter().position(|it| !is_movable(it))
                && let Some((from, false)) = nest.access(&after[length])
                && written.contains(&from.array)
                && own[0].as_let().is_none()
                && !own.jumps()
                && let accesses @ [_, ..] = &nest.accesses_to(from.array, own)[..]
                && accesses.iter().all(|(_, writes)| !writes)
            {
                block[at..at + length + 2].rotate_left(1);
            }
        }
    });
    Nest { body, ..nest.clone() }
}
