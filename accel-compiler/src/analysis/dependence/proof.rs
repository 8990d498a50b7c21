//! Proofs that two uses never meet: at compile time where possible, and otherwise at launch.

use super::facts::Atom;
use super::linear::System;
use super::question::{Direction, Question, Side};
use crate::analysis::guards::{Fact, Guards};
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Proof {
    pub unwrapped: Vec<Formula>,
    pub separated: Vec<Formula>,
}

impl Proof {
    pub fn conditions(self, pair: &Pair) -> impl Iterator<Item = Condition> {
        let all = [(self.separated, true), (self.unwrapped, false)].into_iter();
        all.flat_map(move |(formulas, separates)| {
            formulas.into_iter().map(move |formula| Condition {
                formula,
                pair: pair.clone(),
                separates,
            })
        })
    }
}

impl Question<'_> {
    /// The proof that rests only on these operations of each side not wrapping.
    pub(super) fn resting_on(&self, expanded: &[Vec<Value>; 2], ranges: &mut Ranges) -> Proof {
        let of_side = |side: usize| ranges.unwrapped(&expanded[side], &self.uses[side].guards);
        Proof { unwrapped: (0..2).flat_map(of_side).collect(), separated: Vec::new() }
    }

    pub(super) fn expanded(&self) -> [Vec<Value>; 2] {
        self.uses.map(|found| found.expanded.clone())
    }

    pub(super) fn prove_now(&self, ranges: &mut Ranges) -> Option<Proof> {
        let [first, second] = [0, 1].map(|side| self.seen_from(side, &self.uses[side].index));
        let gap = first?.minus(&second?)?;
        let distance = self.distance()?;
        let mut expanded = self.expanded();

        // Different counters stay different modulo 2^64, so it does not matter what wraps.
        let mut involved =
            expanded.iter().flatten().flat_map(|&it| [it, self.nest.op(it).operands()[0]]);
        let is_zero = |sum: Option<Polynomial<Atom>>| sum.and_then(|s| s.as_constant()) == Some(0);
        if (is_zero(gap.plus(&distance)) || is_zero(gap.minus(&distance)))
            && involved.all(|value| self.nest.ty(value).bits() == 64)
        {
            return Some(Proof::default());
        }

        let mut system = System::new();
        system.zero.push(gap.clone());

        // The bounds bring conditions of their own, so they are used only if they must be.
        if !self.never_meet(&system)? {
            self.add_facts(&mut system, &mut expanded, ranges)?;
            require(self.never_meet(&system)?)?;
        }
        Some(self.resting_on(&expanded, ranges))
    }

    pub(super) fn prove_at_launch(&self, ranges: &mut Ranges) -> Option<Proof> {
        let mut unwrapped = self.resting_on(&self.expanded(), ranges).unwrapped;
        let (always, zero) = (Guards::default(), ranges.add(Node::Exact(0)));
        let parts = self.uses.map(|found| found.index.coefficients(|a| !self.nest.is_uniform(a)));
        let (mut bases, mut terms, mut skipping) = ([zero; 2], Vec::new(), None);
        for atoms in parts.iter().flat_map(|part| part.keys()).collect::<BTreeSet<_>>() {
            let [first, second] = [0, 1].map(|side| match parts[side].get(atoms) {
                Some(coefficient) => ranges.polynomial(coefficient, &always, &mut unwrapped),
                None => zero,
            });
            let product = Polynomial::term(atoms.clone(), 1);
            let mut range = |guards| ranges.polynomial(&product, guards, &mut unwrapped);
            if atoms.is_empty() {
                bases = [first, second];
            } else if **atoms == [self.tested.index]
                && !parts[1].contains_key(atoms)
                && let Some(skipped) = self.skipped()
            {
                let term = Term { first, second, range: range(&always), role: Role::Free };
                skipping = Some((term, ranges.of(skipped, &always)));
            } else if **atoms == [self.tested.index] {
                terms.push(Term { first, second, range: range(&always), role: Role::Differs });
            } else if !atoms.iter().any(|&atom| self.varies(atom)) {
                terms.push(Term { first, second, range: range(&always), role: Role::Shared });
            } else {
                // A counter that only one side has may belong to a loop that never runs.
                let sides = [(first, zero), (zero, second)].into_iter().enumerate();
                for (side, (first, second)) in sides.filter(|it| parts[it.0].contains_key(atoms)) {
                    let mut range =
                        ranges.polynomial(&product, &self.uses[side].guards, &mut unwrapped);
                    for length in self.lengths(side, atoms) {
                        let length = ranges.of(length, &always);
                        range = ranges.add(Node::Where(range, Relation::Less, length));
                    }
                    terms.push(Term { first, second, range, role: Role::Free });
                }
            }
        }
        if terms.iter().all(|term| term.role != Role::Differs) {
            let range = ranges.of(self.tested.index, &always);
            terms.push(Term { first: zero, second: zero, range, role: Role::Differs });
        }
        let [first, second] = [0, 1].map(|side| ranges.when(bases[side], &self.uses[side].guards));
        let Some((term, skipped)) = skipping else {
            return Some(Proof {
                unwrapped,
                separated: vec![ranges.add(Node::Disjoint(first, second, terms))],
            });
        };
        let separated = [Relation::Less, Relation::Greater].into_iter().map(|side| {
            let range = ranges.add(Node::Where(term.range, side, skipped));
            let terms = [&terms[..], &[Term { range, ..term }]].concat();
            ranges.add(Node::Disjoint(first, second, terms))
        });
        Some(Proof { unwrapped, separated: separated.collect() })
    }

    /// Lets the launch fall back on intervals where a guess at the pitch is wrong.
    pub(super) fn or_at_launch(&self, mut proof: Proof, ranges: &mut Ranges) -> Option<Proof> {
        if !proof.separated.is_empty()
            && self.scope.direction != Direction::Within
            && let Some(other) = self.prove_at_launch(ranges)
        {
            let mut join = |op, a, b| ranges.add(Node::Binary(op, a, b, Scalar::Bool));
            // An empty part of the guess means that an access is never made. One of the others' means no such thing.
            let guessed = proof.separated.into_iter().reduce(|a, b| join(And, a, b))?;
            proof.separated =
                other.separated.into_iter().map(|case| join(Or, guessed, case)).collect();
            proof.unwrapped.extend(other.unwrapped);
        }
        Some(proof)
    }

    /// What data that picks an element of a row has been checked against.
    fn lengths(&self, side: Side, atoms: &[Value]) -> Vec<Value> {
        let nest = self.nest;
        let is_data = |index: Value| match *nest.op(index) {
            Op::Cast(data) => {
                atoms == [data]
                    && nest.ty(index).contains(nest.ty(data))
                    && !nest.is_arithmetic(data)
            }
            _ => false,
        };
        let is_data = |index| atoms == [index] && !self.is_counter(index) || is_data(index);
        let facts = self.uses[side].checks.facts(nest);
        facts
            .filter(|it| it.relation == Relation::Less && is_data(it.left))
            .map(|it| it.right)
            .collect()
    }

    /// The value of the tested counter for which a guard leaves out the write, as for a pivot's row.
    fn skipped(&self) -> Option<Value> {
        let is_skip = |fact: &Fact| {
            (fact.left, fact.relation) == (self.tested.index, Relation::NotEqual)
                && self.nest.is_uniform(fact.right)
        };
        self.uses[0].guards.facts(self.nest).find(is_skip).map(|fact| fact.right)
    }
}
