//! Proofs for the pairs of a butterfly or a sorting network, whose indices are not linear.

use super::proof::Proof;
use super::question::{Question, Use};
use crate::analysis::guards::Fact;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;

impl Question<'_> {
    pub(super) fn prove_by_shape(&self, ranges: &mut Ranges) -> Option<Proof> {
        self.partners().or_else(|| self.blocks(ranges))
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
}
