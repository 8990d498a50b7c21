//! Recovers the rows and columns of a flat index, which can then be compared one by one.
//!
//! Where `0 <= column < pitch` on both sides, `row * pitch + column` is equal only if both parts are. That
//! separates the columns of a matrix, its diagonal and its two triangles, however its rows are stored.

use super::facts::Atom;
use super::linear::System;
use super::proof::Proof;
use super::question::{Question, Side};
use crate::analysis::guards::Fact;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A smaller constant is a stride, which a counter of unknown range will go beyond.
pub const LEAST_GUESSED_PITCH: i128 = 16;

impl Question<'_> {
    /// `conflicts` says whether the pair meets if its counters have no limit.
    pub(super) fn prove_by_subscripts(
        &self,
        ranges: &mut Ranges,
        conflicts: &dyn Fn() -> bool,
    ) -> Option<Proof> {
        require(self.is_linear())?;
        let indices = self.uses.map(|found| found.index.clone());
        let pitches = self.pitches(&indices);
        require(!pitches.is_empty())?;
        let (mut system, mut expanded) = (System::new(), self.expanded());
        self.add_facts(&mut system, &mut expanded, ranges)?;

        // Intervals tell the indices at launch, if the counters fill a box and move both indices alike.
        let [first, second] =
            indices.each_ref().map(|it| it.coefficients(|atom| self.varies(atom)));
        let is_unlike = |(atoms, step): (&Vec<_>, _)| {
            !atoms.is_empty() && second.get(atoms).is_some_and(|other| other != step)
        };
        let is_slanted = |atom| {
            ranges.range_of(atom).is_some_and(|it| self.varies(it.start) || self.varies(it.end))
        };
        let is_hard = indices[0] != indices[1]
            && indices.iter().flat_map(Polynomial::atoms).any(is_slanted)
            || first.iter().any(is_unlike);
        let is_safe = |step: Value| self.nest.is_uniform(step) || self.is_tame(step);
        let mut sides = expanded.iter().zip(self.uses);
        let is_exact =
            sides.all(|(all, own)| all.iter().all(|it| is_safe(*it) || own.expanded.contains(it)));
        require(is_hard || is_exact || self.scope.direction.is_about_cells())?;

        // A row or a column may be made of blocks in turn.
        let (mut subscripts, mut assumed) = (vec![indices], Vec::new());
        for (turn, pitch) in pitches.iter().chain(&pitches).enumerate() {
            for at in 0..subscripts.len() {
                let parts = subscripts[at].each_ref().map(|index| index.divided(pitch));
                let [Some(first), Some(second)] = parts else { continue };
                let [rows, columns] =
                    [0, 1].map(|part| [first[part].clone(), second[part].clone()]);
                if [&rows, &columns].contains(&&Default::default()) {
                    continue;
                }
                let is_known = (0..2)
                    .all(|side| self.is_column(&system, side, &columns[side], pitch) == Some(true));
                let is_likely = turn < pitches.len()
                    && at == 0
                    && rows.iter().any(|row| row.as_constant().is_none())
                    && pitch.as_constant().is_none_or(|pitch| pitch >= LEAST_GUESSED_PITCH)
                    && columns.iter().flat_map(Polynomial::terms).all(|it| it.0.len() <= 1);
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
        require(subscripts.len() > 1 && self.never_meet(&system)?)?;

        let mut proof = self.resting_on(&expanded, ranges);
        for (columns, pitch) in assumed {
            for (side, column) in columns.iter().enumerate() {
                let bound = self.counter_above(&system, side, column);
                self.assume_column(
                    side,
                    bound.as_ref().unwrap_or(column),
                    &pitch,
                    ranges,
                    &mut proof,
                );
            }
        }
        self.or_at_launch(proof, ranges)
    }

    /// What multiplies a part of either index, the finest first.
    pub(super) fn pitches(&self, indices: &[Polynomial; 2]) -> Vec<Polynomial> {
        let terms = || indices.iter().flat_map(Polynomial::terms);
        let factors = terms().filter(|term| !term.0.is_empty()).map(|term| term.1.abs());
        let factors: BTreeSet<_> = factors.filter(|&factor| factor > 1).collect();
        let products: Vec<_> = terms().map(|term| term.0).filter(|atoms| atoms.len() > 1).collect();
        let mut lengths = products.concat();
        lengths.retain(|&atom| self.nest.is_uniform(atom));
        // The length of a row is a factor of a plane's too.
        let count = |atom| products.iter().filter(|atoms| atoms.contains(&atom)).count();
        lengths.sort_by_key(|&atom| (Reverse(count(atom)), atom));
        lengths.dedup();
        let lengths = lengths.into_iter().take(3).map(Polynomial::atom);
        factors.into_iter().take(2).map(Polynomial::constant).chain(lengths).collect()
    }

    /// Whether the system keeps this part within `0..pitch`.
    pub(super) fn is_column(
        &self,
        system: &System<Atom>,
        side: usize,
        part: &Polynomial,
        pitch: &Polynomial,
    ) -> Option<bool> {
        let [below, beyond] = [Polynomial::constant(-1).minus(part)?, part.minus(pitch)?]
            .map(|excess| self.seen_from(side, &excess));
        let (below, mut system) = (below?, Cow::Borrowed(system));
        let is_natural = |atoms: &&[Atom]| {
            atoms.len() > 1 && atoms.iter().all(|atom| !self.nest.ty(atom.0).is_signed())
        };
        let products = below.terms().map(|(atoms, _)| atoms).filter(is_natural);
        products.for_each(|it| system.to_mut().nonnegative.push(Polynomial::term(it.to_vec(), 1)));
        Some(system.rules_out(below) && system.rules_out(beyond?))
    }

    /// The counter of a table's columns, if this sum of counters lies between zero and that. Its interval says more.
    fn counter_above(
        &self,
        system: &System<Atom>,
        side: Side,
        sum: &Polynomial,
    ) -> Option<Polynomial> {
        require(sum.atoms().filter(|&atom| self.varies(atom)).count() > 1)?;
        let counter = self.column().or(self.scope.fixed.last().copied())?;
        let counter = Polynomial::atom(counter);
        self.is_column(system, side, sum, &counter.offset(1)?)?.then_some(counter)
    }

    /// Has the launch show that this part of an index lies within `0..pitch`.
    pub(super) fn assume_column(
        &self,
        side: Side,
        column: &Polynomial,
        pitch: &Polynomial,
        ranges: &mut Ranges,
        proof: &mut Proof,
    ) {
        let guards = &self.uses[side].guards;
        let column = self.around_a_bound(side, column).unwrap_or_else(|| column.clone());
        let [zero, column, pitch] = [&Polynomial::constant(0), &column, pitch]
            .map(|part| ranges.polynomial(part, guards, &mut proof.unwrapped));
        let inside = [(LessEqual, zero, column), (Less, column, pitch)];
        proof.separated.extend(inside.map(|(op, a, b)| ranges.add(Node::Compare(op, a, b))));
    }

    /// The column as a constant and a sum that a branch bounds, whose terms' intervals would say less.
    fn around_a_bound(&self, side: Side, column: &Polynomial) -> Option<Polynomial> {
        let found = self.uses[side];
        let is_bound = |it: &Fact| matches!(it.relation, Relation::Less | Relation::LessEqual);
        require(column.atoms().count() > 1)?;
        found.guards.facts(self.nest).filter(is_bound).find_map(|Fact { left: sum, .. }| {
            let gap = column.minus(&self.exactly(sum, &found.expanded)?)?.as_constant()?;
            Polynomial::atom(sum).offset(gap)
        })
    }
}
