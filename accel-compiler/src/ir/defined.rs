//! Which private variables and arrays may be read before the same iteration has written them.

pub use super::Cell;
use super::{Code, For, Nest, Op, Stmt, Storage};
use std::collections::BTreeSet;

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
                    Op::Load(ref from)
                        if let Storage::Private { length } = nest.arrays[from.array].storage =>
                    {
                        let at = nest.integer(from.index);
                        (Cell::Array(from.array), at.map_or(0..length.into(), |at| at..at + 1))
                    }
                    _ => continue,
                };
                let is_early = elements.into_iter().any(|at| !written.contains(&(cell, at)));
                early.extend(is_early.then_some(cell));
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
    let trips = nest.constant_trips(each.range, i128::MAX).filter(|_| !each.body.jumps());
    let (trips, mut found) = (trips.unwrap_or_default(), Vec::new());
    for statement in &each.body {
        if let Stmt::Store(to, _) = statement
            && to.index == each.index
            && let Storage::Private { length } = nest.arrays[to.array].storage
        {
            found.extend(
                (trips.start..trips.end.min(length.into())).map(|at| (Cell::Array(to.array), at)),
            );
        }
    }
    found
}
