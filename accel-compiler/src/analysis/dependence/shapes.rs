//! Proofs for indices that are not linear, or not independent over a whole rectangle: the pairs of
//! a butterfly or a sorting network, and the two triangles of a matrix.

use super::linear::System;
use super::proof::{Proof, never_meet};
use super::{Question, Use};
use crate::analysis::guards::{Fact, Guards, facts};
use crate::analysis::ranges::Ranges;
use crate::ir::{Binary, Compare, Node, Op, Polynomial, Relation, Value};

impl Question<'_> {
    pub(super) fn prove_by_shape(&self, ranges: &mut Ranges) -> Option<Proof> {
        self.partners().or_else(|| self.blocks(ranges)).or_else(|| self.triangles(ranges))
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
                    (mask_of(right, &[Binary::Xor])?, &[Binary::Xor])
                }
                Relation::Equal if nest.integer(right) == Some(0) => {
                    (mask_of(left, &[Binary::And])?, &[Binary::Xor, Binary::Or, Binary::Add])
                }
                _ => return None,
            };
            (index == own || mask_of(index, partners) == Some(mask)).then_some((mask, relation))
        };
        found
            .guards
            .each()
            .flat_map(|(condition, truth, _)| facts(nest, condition, truth))
            .filter_map(rule)
            .collect()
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
        let ((quotient, by), (remainder, other)) = (atom(Binary::Div)?, atom(Binary::Rem)?);
        (by == other && !nest.ty(own).is_signed()).then_some(())?;
        let mut expanded = self.expanded();
        let half = Polynomial::of(nest, by, &mut expanded[0]);
        let index = |c: i128, k: i128| {
            let block = Polynomial::term(vec![quotient], c).plus(&Polynomial::constant(k))?;
            block.times(&half)?.plus(&Polynomial::atom(remainder))
        };
        let fits = |c| {
            self.uses.iter().all(|found| (0..c).any(|k| index(c, k).as_ref() == Some(&found.index)))
        };
        (1..=8)
            .any(fits)
            .then(|| Proof { unwrapped: self.unwrapped(&expanded, ranges), separated: Vec::new() })
    }

    /// `i * n + j` and `j * n + i` where the range of `j` follows `i`. Within a row of `n`, equal
    /// indices have equal rows and equal columns, which the bounds may rule out.
    fn triangles(&self, ranges: &mut Ranges) -> Option<Proof> {
        let nest = self.nest;
        let is_slanted = |atom| {
            ranges
                .range_of(atom)
                .is_some_and(|range| self.varies(range.start) || self.varies(range.end))
        };
        let is_worth = self.is_linear()
            && self.uses[0].index != self.uses[1].index
            && self.uses[0].index.atoms().any(is_slanted);
        let pitch =
            self.uses[0].index.atoms().find(|&atom| nest.is_uniform(atom)).filter(|_| is_worth)?;

        let (mut unwrapped, mut sides) = (Vec::new(), Vec::new());
        let width = ranges.of(pitch, &Guards::default());
        for (side, found) in self.uses.iter().enumerate() {
            let mut parts = found.index.coefficients(|atom| atom == pitch);
            let (row, column) = (parts.remove(&vec![pitch])?, parts.remove(&Vec::new())?);
            parts.is_empty().then_some(())?;
            let (columns, zero) = (
                ranges.polynomial(&column, &found.guards, &mut unwrapped),
                ranges.add(Node::Exact(0)),
            );
            let inside = [
                Node::Compare(Compare::LessEqual, zero, columns),
                Node::Compare(Compare::Less, columns, width),
            ];
            unwrapped.extend(inside.map(|condition| ranges.add(condition)));
            sides.push([self.seen_from(side, &row)?, self.seen_from(side, &column)?]);
        }
        let (mut system, mut expanded) = (System::new(), self.expanded());
        system.zero = vec![sides[0][0].minus(&sides[1][0])?, sides[0][1].minus(&sides[1][1])?];
        let [earlier, later] = [0, 1].map(|side| Polynomial::atom((self.tested.index, Some(side))));
        let distance = later.minus(&earlier)?;
        let atoms = system.zero.iter().chain([&distance]).flat_map(Polynomial::atoms).collect();
        self.add_bounds(atoms, &mut system, &mut expanded, ranges)?;
        unwrapped.extend(self.unwrapped(&expanded, ranges));
        never_meet(&system, &distance).then_some(Proof { unwrapped, separated: Vec::new() })
    }
}
