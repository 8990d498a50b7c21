//! Recovers the rows and columns of a flat index, which can then be compared one by one.
//!
//! Where `0 <= column < pitch` on both sides, `row * pitch + column` is equal only if both parts are. That
//! separates the columns of a matrix, its diagonal and its two triangles, however its rows are stored.

use super::linear::System;
use super::proof::{Atom, Proof, never_meet};
use super::question::Question;
use crate::analysis::ranges::Ranges;
use crate::ir::{Compare, Node, Polynomial};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A smaller constant is a stride, which a counter of unknown range will go beyond.
const LEAST_GUESSED_PITCH: i128 = 16;

impl Question<'_> {
    /// `conflicts` says whether the pair meets if its counters have no limit.
    pub(super) fn prove_by_subscripts(
        &self,
        ranges: &mut Ranges,
        conflicts: &dyn Fn() -> bool,
    ) -> Option<Proof> {
        let mut rest = self.uses.map(|found| found.index.clone());
        let (pitches, own) = (self.pitches(), Polynomial::atom(self.tested.index));
        (self.is_linear() && !pitches.is_empty()).then_some(())?;
        let distance = self.seen_from(1, &own)?.minus(&self.seen_from(0, &own)?)?;
        let mut atoms: Vec<_> = distance.atoms().collect();
        for (side, index) in rest.iter().enumerate() {
            atoms.extend(self.seen_from(side, index)?.atoms());
        }
        let (mut system, mut expanded) = (System::new(), self.expanded());
        self.add_bounds(atoms, &mut system, &mut expanded, ranges)?;
        self.add_facts(&mut system, &expanded);

        // Intervals tell the rest at launch, if the counters fill a box and move both indices alike.
        let moving = |index: &Polynomial| {
            index
                .coefficients(|atom| self.varies(atom))
                .into_iter()
                .filter(|part| !part.0.is_empty())
        };
        let is_slanted = |atom| {
            ranges
                .range_of(atom)
                .is_some_and(|range| self.varies(range.start) || self.varies(range.end))
        };
        let is_hard = rest[0] != rest[1] && rest.iter().flat_map(Polynomial::atoms).any(is_slanted)
            || moving(&rest[0]).any(|(atoms, step)| {
                moving(&rest[1]).any(|other| other.0 == atoms && other.1 != step)
            });
        let is_exact = (0..2).all(|side| {
            expanded[side][self.uses[side].expanded.len()..]
                .iter()
                .all(|&step| self.nest.is_uniform(step))
        });
        (is_hard || is_exact).then_some(())?;

        let mut assumed = Vec::new();
        for pitch in pitches {
            let [Some(first), Some(second)] = rest.each_ref().map(|index| index.divided(&pitch))
            else {
                continue;
            };
            let ([first_row, first_column], [second_row, second_column]) = (first, second);
            let columns = [first_column, second_column];
            let is_known = (0..2)
                .all(|side| self.is_column(&system, side, &columns[side], &pitch) == Some(true));
            let is_likely = pitch.as_constant().is_none_or(|pitch| pitch >= LEAST_GUESSED_PITCH)
                && columns.iter().flat_map(Polynomial::terms).all(|(atoms, _)| atoms.len() <= 1);
            if is_known || is_likely && (is_hard || conflicts()) {
                system.zero.push(self.gap(&columns)?);
                assumed.extend((!is_known).then_some((columns, pitch)));
                rest = [first_row, second_row];
            }
        }
        (!system.zero.is_empty()).then_some(())?;
        system.zero.push(self.gap(&rest)?);
        never_meet(&system, &distance).then_some(())?;

        let mut proof =
            Proof { unwrapped: self.unwrapped(&expanded, ranges), separated: Vec::new() };
        for (columns, pitch) in assumed {
            for (column, found) in columns.iter().zip(self.uses) {
                let [zero, column, pitch] = [&Polynomial::constant(0), column, &pitch]
                    .map(|part| ranges.polynomial(part, &found.guards, &mut proof.unwrapped));
                let inside = [
                    Node::Compare(Compare::LessEqual, zero, column),
                    Node::Compare(Compare::Less, column, pitch),
                ];
                proof.separated.extend(inside.map(|condition| ranges.add(condition)));
            }
        }
        Some(proof)
    }

    /// What multiplies a part of either index, the finest first.
    fn pitches(&self) -> Vec<Polynomial> {
        let terms = || self.uses.iter().flat_map(|found| found.index.terms());
        let factors: BTreeSet<_> = terms()
            .filter(|(atoms, _)| !atoms.is_empty())
            .map(|(_, factor)| factor.abs())
            .filter(|&factor| factor > 1)
            .collect();
        let products: Vec<_> =
            terms().map(|(atoms, _)| atoms).filter(|atoms| atoms.len() > 1).collect();
        let mut lengths: Vec<_> =
            products.concat().into_iter().filter(|&atom| self.nest.is_uniform(atom)).collect();
        // The length of a row is a factor of a plane's too.
        lengths.sort_by_key(|atom| {
            (Reverse(products.iter().filter(|atoms| atoms.contains(atom)).count()), *atom)
        });
        lengths.dedup();
        factors
            .into_iter()
            .take(2)
            .map(Polynomial::constant)
            .chain(lengths.into_iter().take(3).map(Polynomial::atom))
            .collect()
    }

    fn gap(&self, [first, second]: &[Polynomial; 2]) -> Option<Polynomial<Atom>> {
        self.seen_from(0, first)?.minus(&self.seen_from(1, second)?)
    }

    /// Whether the system keeps this part within `0..pitch`.
    fn is_column(
        &self,
        system: &System<Atom>,
        side: usize,
        part: &Polynomial,
        pitch: &Polynomial,
    ) -> Option<bool> {
        let [below, beyond] = [Polynomial::constant(-1).minus(part)?, part.minus(pitch)?]
            .map(|excess| self.seen_from(side, &excess));
        Some([below?, beyond?].into_iter().all(|excess| {
            let mut outside = system.clone();
            outside.nonnegative.push(excess);
            outside.is_unsolvable()
        }))
    }
}
