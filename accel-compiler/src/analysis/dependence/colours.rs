//! Proofs for the cells of one colour in a red-black sweep, whose neighbours wrap round or are clamped.
//!
//! The index is split into subscripts, and [`Cases`] makes each linear. Where the neighbours wrap round, the
//! launch checks that the number of colours divides the side.

use super::cases::{Cases, MOST_COLOURS, colours_of};
use super::facts::Atom;
use super::linear::System;
use super::proof::Proof;
use super::question::Question;
use super::subscripts::LEAST_GUESSED_PITCH;
use crate::analysis::guards::Fact;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Three dimensions, and the fields of a cell.
const MOST_SPLITS: usize = 3;

/// One part of both indices.
type Subscripts = [Polynomial; 2];

impl Question<'_> {
    pub(super) fn prove_by_colours(&self, ranges: &mut Ranges) -> Option<Proof> {
        let periods = self.periods();
        let mut atoms = self.uses.iter().flat_map(|found| found.index.atoms());
        require(
            !periods.is_empty()
                && self.scope.across.is_none()
                && atoms.all(|atom| !self.varies(atom) || self.nest.is_arithmetic(atom)),
        )?;
        let (rows, columns) = self.guess_subscripts();
        let mut periods = [1].into_iter().chain(periods);
        periods.find_map(|period| self.prove_with_period(period, &rows, &columns, ranges))
    }

    /// The numbers of colours that the write's branches or its steps suggest.
    fn periods(&self) -> BTreeSet<i128> {
        let write = self.uses[0];
        let tested = write.guards.facts(self.nest).filter_map(|it| colours_of(self.nest, it.left));
        if self.is_linear() {
            // The facts about linear indices know of low bits already.
            return tested.filter(|count| count.count_ones() > 1).collect();
        }
        let counted = write.index.terms().filter(|it| it.0.iter().any(|&it| self.is_counter(it)));
        let steps = counted.map(|term| term.1.abs());
        tested.chain(steps.filter(|step| (2..=MOST_COLOURS).contains(step))).collect()
    }

    /// The coarsest subscripts, and the others with their pitches.
    fn guess_subscripts(&self) -> (Subscripts, Vec<(Subscripts, Polynomial)>) {
        let (mut rows, mut all) = (self.uses.map(|found| found.index.clone()), Vec::new());
        for _ in 0..MOST_SPLITS {
            let split = self.pitches(&rows).into_iter().find_map(|pitch| {
                let [first, second] = [rows[0].divided(&pitch)?, rows[1].divided(&pitch)?];
                let [rows, columns] = [0, 1].map(|at| [first[at].clone(), second[at].clone()]);
                let is_field = columns[0] == columns[1] && columns[0].as_constant().is_some();
                let is_likely = pitch.as_constant().is_none_or(|it| it >= LEAST_GUESSED_PITCH)
                    && columns.iter().flat_map(Polynomial::terms).all(|it| it.0.len() <= 1);
                let moves = rows.iter().any(|row| row.as_constant().is_none());
                // A field that both have says nothing, and the rest is equal whatever the pitch.
                let is_field = is_field && pitch.as_constant().is_some();
                (moves && (is_field || is_likely))
                    .then(|| (rows, (!is_field).then_some((columns, pitch))))
            });
            let Some((coarser, columns)) = split else { break };
            rows = coarser;
            all.extend(columns);
        }
        (rows, all)
    }

    fn prove_with_period(
        &self,
        period: i128,
        rows: &Subscripts,
        columns: &[(Subscripts, Polynomial)],
        ranges: &mut Ranges,
    ) -> Option<Proof> {
        let (mut cases, mut equal) = (Cases::new(self, ranges, period), Vec::new());
        for [first, second] in columns.iter().map(|it| &it.0).chain([rows]) {
            equal.push(cases.seen(0, first)?.minus(&cases.seen(1, second)?)?);
        }
        for (side, found) in self.uses.iter().enumerate() {
            for Fact { left, relation, right } in found.guards.facts(self.nest) {
                if relation == Relation::Equal && colours_of(self.nest, left).is_some() {
                    let [left, right] =
                        [left, right].map(|it| cases.value(side, it, &found.guards));
                    cases.system.zero.push(left?.minus(&right?)?);
                }
            }
        }
        let Cases { atoms, mut system, choices, unwrapped, divisible, .. } = cases;
        require(period == 1 || !divisible.is_empty())?;
        let mut expanded = self.expanded();
        self.add_facts_about(atoms, &mut system, &mut expanded, ranges)?;
        let meeting = System { zero: equal, nonnegative: Vec::new() }.and(&system);
        require(self.never_meet_in_any(&meeting, &choices))?;

        let mut proof = self.resting_on(&expanded, ranges);
        proof.unwrapped.extend(unwrapped);
        proof.separated = divisible;
        for (columns, pitch) in columns {
            for (side, column) in columns.iter().enumerate() {
                if self.is_column(&system, side, column, pitch) != Some(true) {
                    self.assume_column(side, column, pitch, ranges, &mut proof);
                }
            }
        }
        Some(proof)
    }

    fn never_meet_in_any(&self, system: &System<Atom>, choices: &[[System<Atom>; 2]]) -> bool {
        self.never_meet(system) == Some(true)
            || choices.split_first().is_some_and(|(cases, rest)| {
                cases.iter().all(|case| self.never_meet_in_any(&system.clone().and(case), rest))
            })
    }
}
