//! Sums whose terms move together, as in `row + x - t` for a `t` that stops at `x`, or `j + reach - x` over a window.
//!
//! The terms that are no products are judged as one, and the products are added to that.

use super::{Ranges, terms};
use crate::analysis::guards::Guards;
use crate::ir::prelude::*;

impl Ranges<'_> {
    /// Narrows `plain`, which is what the sum's operands give.
    pub(super) fn correlated(
        &mut self,
        sum: Value,
        plain: Formula,
        guards: &Guards,
    ) -> Option<Formula> {
        let (nest, ty) = (self.nest, self.nest.ty(sum));
        let moves = |value: Value| nest.values[value].varies_in.is_some();
        require(
            ty == Scalar::Usize && matches!(nest.op(sum), Op::Binary(Add | Sub, ..)) && moves(sum),
        )?;
        let is_product =
            |it: &(Binary, Value)| matches!(nest.op(it.1), Op::Binary(Mul, ..)) && moves(it.1);
        let (products, mut own): (Vec<_>, Vec<_>) = terms(nest, sum)?
            .into_iter()
            .partition(|it| is_product(it) || !nest.is_arithmetic(it.1));
        own.retain(|it| nest.integer(it.1) != Some(0));
        let follows = |counter: Value, other: Value| {
            let bounds = self.range_of(counter).map(|range| vec![range.start, range.end]);
            let is_common = |part| nest.op(part).is_unknown() && nest.depends_on(other, part);
            nest.parts_of(bounds.unwrap_or_default()).into_iter().any(is_common)
        };
        let is_tied = |&(_, a): &(Binary, Value)| {
            own.iter().any(|&(_, b)| a != b && nest.parts(a).any(|part| follows(part, b)))
        };
        let (part, holds) = match own[..] {
            [(Add, a), (Sub, b)] | [(Sub, b), (Add, a)] if self.cannot_borrow(a, b, guards) => {
                let node = self.binary(Sub, a, b, guards);
                (self.add(node), None)
            }
            _ if own.iter().any(is_tied) => {
                let (mut steps, mut all) = (Vec::new(), Polynomial::default());
                for &(op, term) in &own {
                    let term = Polynomial::of(nest, term, &mut steps);
                    all = if op == Add { all.plus(&term) } else { all.minus(&term) }?;
                }
                let found = self.natural(&all, &steps, guards)?;
                (found.interval, Some(found.holds))
            }
            _ => return None,
        };
        let whole = products.into_iter().fold(part, |so_far, (op, term)| {
            let node = Node::Binary(op, so_far, self.of(term, guards), ty);
            self.add(node)
        });
        let tighter = self.add(Node::Where(plain, Relation::Equal, whole));
        Some(holds.map_or(tighter, |holds| self.add(Node::Select(holds, tighter, plain))))
    }
}
