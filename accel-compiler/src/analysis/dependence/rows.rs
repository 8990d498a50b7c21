//! Proofs for a row that is indexed by anything at all, but whose check keeps the index inside.
//!
//! After `slot < k`, `a[i * k + slot]` is `i * k` and a number below `k`, however `slot` was worked out.

use super::confinement::Row;
use super::linear::System;
use super::proof::Proof;
use super::question::{Question, Use};
use super::subscripts::LEAST_GUESSED_PITCH;
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;

impl Question<'_> {
    /// Both uses stay in one row, which ends before that of the next iteration begins.
    pub(super) fn prove_by_own_row(&self, ranges: &mut Ranges) -> Option<Proof> {
        let (row, side, pitch, steps) = (0..2).find_map(|side| {
            let mut rows = self.uses[side].rows(self.nest).iter();
            rows.find_map(|row| self.room_for(row).map(|(pitch, steps)| (row, side, pitch, steps)))
        })?;
        let same = self.uses[1 - side].rows(self.nest).iter().filter(|it| it.start == row.start);
        let mut proof = match same.filter_map(|other| self.room_for(other)).next() {
            Some((_, steps)) => Proof {
                unwrapped: ranges.unwrapped(&steps, &Guards::default()),
                separated: Vec::new(),
            },
            None => self.stays_in(self.uses[1 - side], row, &pitch, ranges)?,
        };
        proof.unwrapped.extend(ranges.unwrapped(&steps, &Guards::default()));
        let moved = pitch.times(&Polynomial::atom(self.tested.index))?;
        stays_small(&moved, ranges, &mut proof.unwrapped);
        Some(proof)
    }

    /// Each use stays in a row that the loop does not move, and those are whole rows apart.
    pub(super) fn prove_by_other_row(&self, ranges: &mut Ranges) -> Option<Proof> {
        let [first, second] = self.uses.map(|found| {
            let rows = found.rows(self.nest).iter();
            rows.filter(|row| !row.start.atoms().any(|atom| self.varies(atom)))
        });
        let gap = first.flat_map(|a| second.clone().map(move |b| (a, b))).find_map(|(a, b)| {
            let gap = a.start.minus(&b.start)?;
            let is_rows =
                matches!(Vec::from_iter(gap.terms())[..], [(atoms, _)] if atoms == [a.limit]);
            (is_rows && a.limit == b.limit).then_some(gap)
        })?;
        let mut proof = Proof::default();
        stays_small(&gap, ranges, &mut proof.unwrapped);
        Some(proof)
    }

    /// Whether its loops and branches keep a use in the row, as those of an iterator do with no check.
    fn stays_in(
        &self,
        found: &Use,
        row: &Row,
        pitch: &Polynomial,
        ranges: &mut Ranges,
    ) -> Option<Proof> {
        require(self.is_linear_in_counters(&found.index))?;
        let alone = Question { uses: [found; 2], ..*self };
        let (mut system, mut expanded) = (System::new(), alone.expanded());
        alone.add_facts(&mut system, &mut expanded, ranges)?;
        require(alone.is_column(&system, 0, &found.index.minus(&row.start)?, pitch)?)?;
        Some(alone.resting_on(&expanded, ranges))
    }

    /// How far the row's start moves in an iteration, if the row is no longer. That rests on these operations
    /// not wrapping.
    fn room_for(&self, row: &Row) -> Option<(Polynomial, Vec<Value>)> {
        let pitch = self.pitch(row)?;
        let mut moving = row.start.atoms().filter(|&atom| self.varies(atom));
        require(moving.all(|atom| atom == self.tested.index))?;
        let mut steps = Vec::new();
        let limit = Polynomial::of(self.nest, row.limit, &mut steps);
        let fits =
            |size: &Polynomial| size.minus(&limit).and_then(|it| it.as_constant()) >= Some(0);
        [pitch.scaled(-1)?, pitch].into_iter().find(fits).map(|size| (size, steps))
    }

    fn pitch(&self, row: &Row) -> Option<Polynomial> {
        let mut parts = row.start.coefficients(|atom| atom == self.tested.index);
        let pitch = parts.remove(&vec![self.tested.index])?;
        let is_uniform = pitch.atoms().all(|atom| self.nest.is_uniform(atom));
        (is_uniform && parts.keys().all(Vec::is_empty)).then_some(pitch)
    }

    /// Leaves it to the launch to compare the rows, for indices that are not linear themselves.
    pub(super) fn prove_by_rows(
        &self,
        ranges: &mut Ranges,
        is_bounded: &dyn Fn(&Use) -> bool,
    ) -> Option<Proof> {
        let rows = self
            .uses
            .map(|found| found.rows(self.nest).iter().find(|row| self.is_likely_apart(row)));
        let is_known = |side: usize| rows[side].is_some() || is_bounded(self.uses[side]);
        require(rows.iter().any(Option::is_some) && (0..2).all(is_known))?;
        let with = |index: &dyn Fn(&Row) -> Option<Polynomial>| {
            let [first, second] = [0, 1].map(|side| match rows[side] {
                Some(row) => Some(self.uses[side].indexed_by(index(row)?)),
                None => Some(self.uses[side].clone()),
            });
            Some([first?, second?])
        };
        let starts = with(&|row| Some(row.start.clone()))?;
        require(!Question { uses: starts.each_ref(), ..*self }.always_conflicts())?;
        let uses = with(&|row| row.start.plus(&Polynomial::atom(row.offset)))?;
        let mut proof = Question { uses: uses.each_ref(), ..*self }.prove_at_launch(ranges)?;
        for Row { start, limit, .. } in rows.into_iter().flatten() {
            stays_small(start, ranges, &mut proof.unwrapped);
            stays_small(&Polynomial::atom(*limit), ranges, &mut proof.unwrapped);
        }
        Some(proof)
    }

    fn is_likely_apart(&self, row: &Row) -> bool {
        let is_wide = |pitch: Polynomial| {
            let least = self.nest.integer(row.limit).unwrap_or(LEAST_GUESSED_PITCH);
            pitch.as_constant().is_none_or(|pitch| pitch.abs() >= least)
        };
        let is_plain = |atom| self.is_counter(atom) || self.nest.is_uniform(atom);
        self.varies(row.offset)
            && row.start.atoms().all(is_plain)
            && self.is_linear_in_counters(&row.start)
            && self.pitch(row).is_some_and(is_wide)
    }
}

/// Adds the conditions for it to be below 2^61. Two sums of such that are equal modulo 2^64 are equal.
fn stays_small(part: &Polynomial, ranges: &mut Ranges, all: &mut Vec<Formula>) {
    let part = ranges.polynomial(part, &Guards::default(), all);
    let four = ranges.add(Node::Exact(4));
    let overflows = ranges.add(Node::Overflows(Mul, part, four, Scalar::I64));
    all.push(ranges.formulas.not(overflows));
}
