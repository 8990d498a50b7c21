//! A loop that counts into its segment's own bins updates them atomically, so that threads can share it.
//!
//! ```text
//! for j { n[k[j]] = n[k[j]] + 1 }    =>    for j { n[k[j]] += 1 }
//! ```

use super::edit::define;
use crate::analysis::updates::updates;
use crate::ir::prelude::*;

pub fn combine(nest: &mut Nest, each: &mut For, atomics: &mut Atomics) {
    for array in nest.arrays_in(&each.body, true) {
        if !can_combine(nest, &each.body, array) {
            continue;
        }
        atomics.arrays.insert(array);
        let bits = if nest.arrays[array].element.bits() == 64 { Scalar::U64 } else { Scalar::U32 };
        edit_blocks(&mut each.body, &mut |block| {
            for mut statement in std::mem::take(block) {
                if let Stmt::Store(to, stored) = &mut statement
                    && to.array == array
                    && let Some((op, term)) = update(nest, array, *stored)
                {
                    *stored = define(nest, Op::Cast(term), bits);
                    block.push(Stmt::Let(*stored));
                    if op == Sub {
                        let zero = define(nest, Op::Const(Const::small(bits, 0)), bits);
                        *stored = define(nest, Op::Binary(Sub, zero, *stored), bits);
                        block.push(Stmt::Let(*stored));
                    }
                    atomics.terms.insert(*stored, if op == Sub { Add } else { op });
                }
                block.push(statement);
            }
        });
    }
}

/// The legality test: data picks the elements, and each update is one that words take in any order.
fn can_combine(nest: &Nest, body: &[Stmt], array: ArrayId) -> bool {
    let ty = nest.arrays[array].element;
    let mut stored = body.walk().filter_map(Stmt::as_write).filter(|it| it.0 == Cell::Array(array));
    ty.is_integer()
        && ty.bits() >= 32
        && nest.accesses_to(array, body).iter().any(|(at, _)| !nest.is_arithmetic(at.index))
        && updates(nest, body, Cell::Array(array)).is_ok_and(|found| found.checks.is_empty())
        && stored.all(|(_, value)| match update(nest, array, value) {
            Some((Min | Max, _)) => ty == Scalar::U32,
            other => matches!(other, Some((Add | Sub | And | Or | Xor, _))),
        })
}

/// The operator and the term that turn an element into this value.
fn update(nest: &Nest, array: ArrayId, stored: Value) -> Option<(Binary, Value)> {
    let Op::Binary(op, a, b) = *nest.op(stored) else { return None };
    let is_old = |side| nest.op(side).cell() == Some(Cell::Array(array));
    [(a, b), (b, a)].into_iter().find(|&(old, _)| is_old(old)).map(|(_, term)| (op, term))
}
