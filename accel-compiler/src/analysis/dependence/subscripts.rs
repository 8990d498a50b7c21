//! Recovers the rows and columns of a flat index, which can then be compared one by one.
//!
//! Where `0 <= column < pitch` on both sides, `row * pitch + column` is equal only if both parts are. That
//! separates the columns of a matrix, its diagonal and its two triangles, however its rows are stored.

use super::facts::Atom;
use super::linear::System;
use super::proof::Proof;
use super::question::Question;
use crate::analysis::ranges::Ranges;
use crate::ir::{Binary, Compare, Node, Polynomial, Scalar};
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
        let (indices, pitches) = (self.uses.map(|found| found.index.clone()), self.pitches());
        (self.is_linear() && !pitches.is_empty()).then_some(())?;
        let (mut system, mut expanded) = (System::new(), self.expanded());
        self.add_facts(&mut system, &mut expanded, ranges)?;

        // Intervals tell the indices at launch, if the counters fill a box and move both indices alike.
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
        let is_hard = indices[0] != indices[1]
            && indices.iter().flat_map(Polynomial::atoms).any(is_slanted)
            || moving(&indices[0]).any(|(atoms, step)| {
                moving(&indices[1]).any(|other| other.0 == atoms && other.1 != step)
            });
        let is_exact = expanded.iter().zip(self.uses).all(|(all, found)| {
            all.iter().all(|step| {
                self.nest.is_uniform(*step) || self.is_tame(*step) || found.expanded.contains(step)
            })
        });
        (is_hard || is_exact).then_some(())?;

        // A row or a column may be made of blocks in turn.
        let (mut subscripts, mut assumed) = (vec![indices], Vec::new());
        for (round, pitch) in
            [0, 1].into_iter().flat_map(|round| pitches.iter().map(move |pitch| (round, pitch)))
        {
            for at in 0..subscripts.len() {
                let [Some(first), Some(second)] =
                    subscripts[at].each_ref().map(|it| it.divided(pitch))
                else {
                    continue;
                };
                let [rows, columns] =
                    [0, 1].map(|part| [first[part].clone(), second[part].clone()]);
                if [&rows, &columns]
                    .iter()
                    .any(|parts| parts.iter().all(|part| part.as_constant() == Some(0)))
                {
                    continue;
                }
                let is_known = (0..2)
                    .all(|side| self.is_column(&system, side, &columns[side], pitch) == Some(true));
                let is_likely = (round, at) == (0, 0)
                    && rows.iter().any(|row| row.as_constant().is_none())
                    && pitch.as_constant().is_none_or(|pitch| pitch >= LEAST_GUESSED_PITCH)
                    && columns
                        .iter()
                        .flat_map(Polynomial::terms)
                        .all(|(atoms, _)| atoms.len() <= 1);
                if is_known || is_likely && (is_hard || conflicts()) {
                    assumed.extend((!is_known).then(|| (columns.clone(), pitch.clone())));
                    subscripts[at] = rows;
                    subscripts.push(columns);
                }
            }
        }
        for [first, second] in &subscripts {
            system.zero.push(self.seen_from(0, first)?.minus(&self.seen_from(1, second)?)?);
        }
        (subscripts.len() > 1 && self.never_meet(&system)?).then_some(())?;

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
        // A guess at the pitch may be wrong where the intervals would do.
        if !proof.separated.is_empty()
            && let Some(other) = self.prove_at_launch(ranges)
        {
            let mut join = |op, a, b| ranges.add(Node::Binary(op, a, b, Scalar::Bool));
            // An empty part of the guess means that an access is never made. One of the others' means no such thing.
            let guessed = proof.separated.into_iter().reduce(|a, b| join(Binary::And, a, b))?;
            proof.separated =
                other.separated.into_iter().map(|case| join(Binary::Or, guessed, case)).collect();
            proof.unwrapped.extend(other.unwrapped);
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
        let (below, mut system) = (below?, system.clone());
        let is_natural = |atoms: &&[Atom]| {
            atoms.len() > 1 && atoms.iter().all(|atom| !self.nest.ty(atom.0).is_signed())
        };
        let products = below.terms().map(|(atoms, _)| atoms).filter(is_natural);
        system.nonnegative.extend(products.map(|atoms| Polynomial::term(atoms.to_vec(), 1)));
        Some(system.rules_out(below) && system.rules_out(beyond?))
    }
}
