//! The loads of an inner loop that skips `i == j` move ahead of that test, so that all `i` can share them.

use crate::ir::{Binary, Compare, Copier, Fault, Nest, Op, Stmt, Storage, Unary, Value};

/// Whether a true condition means that two counters are equal, or that they differ.
fn means_equal(nest: &Nest, condition: Value) -> Option<bool> {
    let is_counter = |value| matches!(nest.op(value), Op::Index(_));
    match *nest.op(condition) {
        Op::Unary(Unary::Not, inner) => means_equal(nest, inner).map(|equal| !equal),
        Op::Compare(Compare::Equal, a, b) => (is_counter(a) && is_counter(b)).then_some(true),
        _ => None,
    }
}

/// The block's first branch, if it compares counters, with what runs where they differ.
fn skip<'n>(nest: &Nest, block: &'n [Stmt]) -> Option<(&'n Stmt, &'n [Stmt])> {
    let at = block.iter().position(|statement| !statement.blocks().is_empty())?;
    let Stmt::If { condition, then, otherwise } = &block[at] else { return None };
    let rest = match (means_equal(nest, *condition)?, &then[..], &otherwise[..]) {
        (true, [Stmt::Continue(_)], []) => &block[at + 1..],
        (true, _, rest) | (false, rest, _) => rest,
    };
    Some((&block[at], rest))
}

/// The loads that the block starts with, and the checks that keep them in bounds, as guards.
fn early_loads(nest: &Nest, block: &[Stmt]) -> Vec<Stmt> {
    let (written, mut found) = (nest.arrays_in(&nest.body, true), Vec::new());
    let is_harmless = |value| {
        nest.parts_of(vec![value]).into_iter().all(|part| match *nest.op(part) {
            Op::Read(_) | Op::Load(_) => false,
            Op::Binary(Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr, _, by) => {
                nest.integer(by) > Some(0)
            }
            _ => true,
        })
    };
    for statement in block {
        match *statement {
            Stmt::Let(value) if let Op::Load(from) = nest.op(value) => {
                let is_input = nest.arrays[from.array].storage == Storage::Host
                    && !written.contains(&from.array);
                found.extend((is_input && is_harmless(from.index)).then_some(Stmt::Let(value)));
            }
            Stmt::Let(value) if is_harmless(value) => found.push(Stmt::Let(value)),
            Stmt::Check(condition, Fault::Bounds) if is_harmless(condition) => {
                found.push(Stmt::Check(condition, Fault::Guard));
            }
            // An index that wraps is still checked against its bounds.
            Stmt::Check(_, Fault::Overflow) => {}
            Stmt::Let(_) | Stmt::Assign(..) | Stmt::Store(..) => {}
            _ => break,
        }
    }
    found
}

pub fn load_ahead(nest: &Nest) -> Option<Nest> {
    let (branch, rest) = nest.loops().find_map(|each| skip(nest, &each.body))?;
    let early = early_loads(nest, rest);
    (!nest.arrays_in(&early, false).is_empty()).then_some(())?;
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if std::ptr::eq(statement, branch) {
            ir.copy(&early);
        }
        // A load has one `Let`, which has now been copied.
        let is_moved = |value| early.iter().any(|s| matches!(s, Stmt::Let(moved) if *moved == value));
        matches!(*statement, Stmt::Let(value) if nest.access(statement).is_some() && is_moved(value))
    });
    Some(ir.into_nest())
}
