//! The sums of a product that the GPU may fuse with their terms.

use super::chain::Chain;
use crate::analysis::rounding;
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{Binary, Code, Floats, For, Kernel, Math, Op, Operator, Stmt, Value, statements};
use std::collections::BTreeSet;

pub fn fusible(
    Kernel { nest, origin, .. }: &Kernel,
    Chain { fold, loops, .. }: &Chain,
    is_free: &dyn Fn(&For) -> bool,
) -> BTreeSet<Value> {
    let (step, mut found) = (&loops[loops.len() - 1].body, BTreeSet::new());
    let mut all = loops[0].body.walk().filter_map(Stmt::as_for).chain([loops[0]]);
    if origin.floats == Floats::Exact || nest.keeps_sums || !all.all(is_free) {
        return found;
    }
    // Another last digit could give an arg-min another winner.
    let compares = |statement: &Stmt| matches!(statement, Stmt::Let(value) if matches!(*nest.op(*value), Op::Compare(_, a, _) if nest.ty(a).is_float()));
    if fold.is_some_and(|fold| statements(&fold.body).into_iter().any(compares)) {
        return found;
    }

    let in_order = rounding::in_order(nest, &loops[0].body);
    let is_product = |value| matches!(nest.op(value), Op::Binary(Binary::Mul, ..));
    for statement in statements(step) {
        let (cell, mut sum) = match *statement {
            Stmt::Assign(to, value) => (Cell::Variable(to), value),
            Stmt::Store(ref to, value) => (Cell::Array(to.array), value),
            _ => continue,
        };
        if let Op::Math(Math::MulAdd, operands) = nest.op(sum)
            && operands[..2].iter().all(|&factor| matches!(nest.op(factor), Op::Load(_)))
        {
            found.insert(sum);
        }
        let adds = !in_order.contains(&cell)
            && updates(nest, step, cell).is_ok_and(|u| u.operator == Operator::Plain(Binary::Add));
        while let Op::Binary(Binary::Add | Binary::Sub, a, b) = *nest.op(sum)
            && adds
            && nest.ty(sum).is_float()
            && is_product(a) != is_product(b)
        {
            found.insert(sum);
            sum = if is_product(a) { b } else { a };
        }
    }
    found
}
