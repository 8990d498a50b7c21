//! Which private variables and arrays may be read before the same iteration has written them.

use super::{ArrayId, For, Nest, Op, Stmt, Storage, VarId, jumps_out_of};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Variable(VarId),
    Array(ArrayId),
}

/// A variable, or one element of an array.
type Written = BTreeSet<(Cell, i128)>;

pub fn read_early(nest: &Nest, block: &[Stmt]) -> BTreeSet<Cell> {
    let mut early = BTreeSet::new();
    walk(nest, block, &mut Written::new(), &mut early);
    early
}

fn walk(nest: &Nest, block: &[Stmt], written: &mut Written, early: &mut BTreeSet<Cell>) {
    for statement in block {
        match *statement {
            Stmt::Let(value) => {
                let (cell, elements) = match *nest.op(value) {
                    Op::Read(variable) => (Cell::Variable(variable), 0..1),
                    Op::Load(ref access)
                        if let Storage::Private { length } = nest.arrays[access.array].storage =>
                    {
                        (
                            Cell::Array(access.array),
                            nest.integer(access.index).map_or(0..length.into(), |at| at..at + 1),
                        )
                    }
                    _ => continue,
                };
                early.extend(
                    elements.into_iter().any(|at| !written.contains(&(cell, at))).then_some(cell),
                );
            }
            Stmt::Assign(variable, _) => drop(written.insert((Cell::Variable(variable), 0))),
            Stmt::Store(ref access, _) => {
                written.extend(nest.integer(access.index).map(|at| (Cell::Array(access.array), at)))
            }
            _ => {
                let arms = statement.blocks().into_iter().map(|inner| {
                    let mut inside = written.clone();
                    walk(nest, inner, &mut inside, early);
                    inside
                });
                match (statement, &*arms.collect::<Vec<_>>()) {
                    (Stmt::If { .. }, [then, otherwise]) => *written = then & otherwise,
                    (Stmt::For(each), _) => written.extend(filled(nest, each)),
                    _ => {}
                }
            }
        }
    }
}

/// The elements that a loop over a constant range surely writes at its counter.
fn filled(nest: &Nest, each: &For) -> Vec<(Cell, i128)> {
    let bounds = nest.integer(each.range.start).zip(nest.integer(each.range.end));
    let Some((start, end)) = bounds.filter(|_| jumps_out_of(&each.body).is_empty()) else {
        return Vec::new();
    };
    let arrays = each.body.iter().filter_map(|statement| match statement {
        Stmt::Store(access, _)
            if access.index == each.index
                && let Storage::Private { length } = nest.arrays[access.array].storage =>
        {
            Some((access.array, (end + i128::from(each.range.inclusive)).min(length.into())))
        }
        _ => None,
    });
    arrays.flat_map(|(array, end)| (start..end).map(move |at| (Cell::Array(array), at))).collect()
}
