//! Proofs for the pairs of a butterfly or a sorting network and the rows of a packed triangle, whose indices are not linear.

use super::proof::Proof;
use super::question::{Question, Use};
use crate::analysis::guards::Fact;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;

impl Question<'_> {
    pub(super) fn prove_by_shape(&self, ranges: &mut Ranges) -> Option<Proof> {
        self.partners().or_else(|| self.blocks(ranges)).or_else(|| self.packed_rows(ranges))
    }

    /// `i` and `i ^ mask`, touched only by the lower of the two, or only by the higher.
    fn partners(&self) -> Option<Proof> {
        let [first, second] = self.uses.map(|found| self.leads(found));
        first.iter().any(|rule| second.contains(rule)).then(Proof::default)
    }

    /// The rules by which the use's iteration leads the pair that its index belongs to.
    fn leads(&self, found: &Use) -> Vec<(Value, Relation)> {
        let (nest, own, index) = (self.nest, self.tested.index, found.access.index);
        let mask_of = |value: Value, wanted: &[Binary]| match *nest.op(value) {
            Op::Binary(op, a, b) if wanted.contains(&op) && (a == own || b == own) => {
                Some(if a == own { b } else { a }).filter(|&mask| !self.varies(mask))
            }
            _ => None,
        };
        let rule = |Fact { left, relation, right }| {
            let (mask, partners): (_, &[_]) = match relation {
                Relation::Less | Relation::Greater if left == own => {
                    (mask_of(right, &[Xor])?, &[Xor])
                }
                Relation::Equal if nest.integer(right) == Some(0) => {
                    (mask_of(left, &[And])?, &[Xor, Or, Add])
                }
                _ => return None,
            };
            (index == own || mask_of(index, partners) == Some(mask)).then_some((mask, relation))
        };
        found.guards.facts(nest).filter_map(rule).collect()
    }

    /// `(i / h * c + k) * h + i % h` with constants `0 <= k < c`, from which `i` can be read back.
    fn blocks(&self, ranges: &mut Ranges) -> Option<Proof> {
        let (nest, own) = (self.nest, self.tested.index);
        let atom = |wanted: Binary| {
            self.uses[0].index.atoms().find_map(|atom| match *nest.op(atom) {
                Op::Binary(op, a, by) if op == wanted && a == own && !self.varies(by) => {
                    Some((atom, by))
                }
                _ => None,
            })
        };
        let ((quotient, by), (remainder, other)) = (atom(Div)?, atom(Rem)?);
        require(by == other && !nest.ty(own).is_signed())?;
        let mut expanded = self.expanded();
        let half = Polynomial::of(nest, by, &mut expanded[0]);
        let index = |c: i128, k: i128| {
            let block = Polynomial::term(vec![quotient], c).offset(k)?;
            block.times(&half)?.plus(&Polynomial::atom(remainder))
        };
        let fits = |c| {
            self.uses.iter().all(|found| (0..c).any(|k| index(c, k).as_ref() == Some(&found.index)))
        };
        (1..=8).any(fits).then(|| self.resting_on(&expanded, ranges))
    }

    /// Rows that each end before the next begins, as those of `i * (i + 1) / 2 + j` do.
    ///
    /// Their lengths are linear in the counter, so no row between two that have elements is empty.
    fn packed_rows(&self, ranges: &mut Ranges) -> Option<Proof> {
        require(!self.is_linear() && self.scope.across.is_none())?;
        let (own, mut expanded, mut starts) = (self.tested.index, self.expanded(), Vec::new());
        for (found, steps) in self.uses.iter().zip(&mut expanded) {
            let is_inner =
                |&atom: &Value| atom != own && self.is_counter(atom) && self.varies(atom);
            let column = found.index.atoms().find(is_inner)?;
            let Range { start, end, inclusive } = ranges.range_of(column)?;
            let [start, end] = [start, end].map(|bound| Polynomial::of(self.nest, bound, steps));
            let length = end.minus(&start)?.offset(inclusive.into())?;
            let first = found.index.minus(&Polynomial::atom(column))?.plus(&start)?;
            let gap = self.growth(&first, steps)?.minus(&length)?;
            require(
                gap.as_constant()? >= 0 && self.growth(&length, steps)?.as_constant().is_some(),
            )?;
            starts.push(first);
        }
        (starts[0] == starts[1]).then(|| self.resting_on(&expanded, ranges))
    }

    /// What the next iteration adds to a polynomial in the tested counter, and in quotients of such.
    fn growth(&self, of: &Polynomial, steps: &mut Vec<Value>) -> Option<Polynomial> {
        let next = of.substitute(|atom| {
            let (dividend, by) = match *self.nest.op(atom) {
                _ if atom == self.tested.index => return Polynomial::atom(atom).offset(1),
                _ if !self.varies(atom) => return Some(Polynomial::atom(atom)),
                Op::Binary(Div, a, by) => (a, self.nest.integer(by)?),
                Op::Binary(Shr, a, by) if self.nest.integer(by) == Some(1) => (a, 2),
                _ => return None,
            };
            require(by > 0 && !self.nest.ty(atom).is_signed())?;
            let growth = self.growth(&Polynomial::of(self.nest, dividend, steps), steps)?;
            let [whole, rest] = growth.divided(&Polynomial::constant(by))?;
            require(rest.as_constant() == Some(0))?;
            whole.plus(&Polynomial::atom(atom))
        });
        next?.minus(of)
    }
}
