//! Proofs that two uses never meet: at compile time where possible, and otherwise at launch.

use super::linear::System;
use super::question::{Question, Side};
use crate::analysis::guards::{Fact, Guards};
use crate::analysis::ranges::Ranges;
use crate::ir::{Formula, Node, Polynomial, Relation, Role, Term, Value};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Proof {
    pub unwrapped: Vec<Formula>,
    pub separated: Vec<Formula>,
}

/// An atom as one side sees it, or as both do.
pub type Atom = (Value, Option<Side>);

impl Question<'_> {
    pub(super) fn seen_from(
        &self,
        side: Side,
        polynomial: &Polynomial,
    ) -> Option<Polynomial<Atom>> {
        polynomial
            .substitute(|atom| Some(Polynomial::atom((atom, self.varies(atom).then_some(side)))))
    }

    pub(super) fn unwrapped(
        &self,
        expanded: &[Vec<Value>; 2],
        ranges: &mut Ranges,
    ) -> Vec<Formula> {
        (0..2).flat_map(|side| ranges.unwrapped(&expanded[side], &self.uses[side].guards)).collect()
    }

    pub(super) fn expanded(&self) -> [Vec<Value>; 2] {
        self.uses.map(|found| found.expanded.clone())
    }

    pub(super) fn prove_now(&self, ranges: &mut Ranges) -> Option<Proof> {
        let [first, second] = [0, 1].map(|side| self.seen_from(side, &self.uses[side].index));
        let gap = first?.minus(&second?)?;
        let [earlier, later] = [0, 1].map(|side| Polynomial::atom((self.tested.index, Some(side))));
        let distance = later.minus(&earlier)?;
        let mut expanded = self.expanded();

        // Different counters stay different modulo 2^64, so it does not matter what wraps.
        let mut involved = expanded.iter().flatten().flat_map(|&step| {
            let operand = self.nest.op(step).operands()[0];
            [step, operand]
        });
        let is_zero = |sum: Option<Polynomial<Atom>>| sum.and_then(|s| s.as_constant()) == Some(0);
        if (is_zero(gap.plus(&distance)) || is_zero(gap.minus(&distance)))
            && involved.all(|value| self.nest.ty(value).bits() == 64)
        {
            return Some(Proof::default());
        }

        let mut system = System::new();
        system.zero.push(gap.clone());

        // The bounds bring conditions of their own, so they are used only if they must be.
        if !never_meet(&system, &distance) {
            let atoms = gap.atoms().chain(distance.atoms()).collect();
            self.add_bounds(atoms, &mut system, &mut expanded, ranges)?;
            self.add_facts(&mut system, &expanded);
            never_meet(&system, &distance).then_some(())?;
        }
        Some(Proof { unwrapped: self.unwrapped(&expanded, ranges), separated: Vec::new() })
    }

    pub(super) fn add_bounds(
        &self,
        mut pending: Vec<Atom>,
        system: &mut System<Atom>,
        expanded: &mut [Vec<Value>; 2],
        ranges: &Ranges,
    ) -> Option<()> {
        let mut seen = BTreeSet::new();
        while let Some(atom @ (value, side)) = pending.pop() {
            if !seen.insert(atom) {
                continue;
            }
            let (side, own) = (side.unwrap_or(0), Polynomial::atom(atom));
            if !self.nest.ty(value).is_signed() {
                system.nonnegative.push(own.clone());
            }
            let Some(range) = ranges.range_of(value) else { continue };
            let mut bound = |bound| {
                self.seen_from(side, &Polynomial::of(self.nest, bound, &mut expanded[side]))
            };
            let (start, end) = (bound(range.start)?, bound(range.end)?);
            let last = end.minus(&Polynomial::constant((!range.inclusive).into()))?;
            system.nonnegative.extend([own.minus(&start)?, last.minus(&own)?]);
            pending.extend(start.atoms().chain(end.atoms()));
        }
        Some(())
    }

    /// What the guards and checks before each use say of the atoms that the system has. A fact that could
    /// wrap in a new way is left out, since the launch might fail to rule that out.
    pub(super) fn add_facts(&self, system: &mut System<Atom>, expanded: &[Vec<Value>; 2]) {
        let known: BTreeSet<_> =
            system.zero.iter().chain(&system.nonnegative).flat_map(Polynomial::atoms).collect();
        for (side, found) in self.uses.iter().enumerate() {
            let slack = |Fact { left, relation, right }| {
                let margin = match relation {
                    Relation::Less => 1,
                    Relation::LessEqual | Relation::Equal => 0,
                    _ => return None,
                };
                let mut steps = Vec::new();
                let [left, right] =
                    [left, right].map(|value| Polynomial::of(self.nest, value, &mut steps));
                let slack = self
                    .seen_from(side, &right.minus(&left)?.minus(&Polynomial::constant(margin))?)?;
                let is_exact = steps.iter().all(|step| expanded[side].contains(step));
                (is_exact && slack.atoms().all(|atom| known.contains(&atom))).then_some(slack)
            };
            let facts = found.guards.facts(self.nest).chain(found.checks.facts(self.nest));
            system.nonnegative.extend(facts.filter_map(slack));
        }
    }

    pub(super) fn prove_at_launch(&self, ranges: &mut Ranges) -> Option<Proof> {
        let mut unwrapped = self.unwrapped(&self.expanded(), ranges);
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
                for (side, (first, second)) in
                    sides.filter(|(side, _)| parts[*side].contains_key(atoms))
                {
                    terms.push(Term {
                        first,
                        second,
                        range: range(&self.uses[side].guards),
                        role: Role::Free,
                    });
                }
            }
        }
        if terms.iter().all(|term| term.role != Role::Differs) {
            let range = ranges.of(self.tested.index, &always);
            terms.push(Term { first: zero, second: zero, range, role: Role::Differs });
        }
        let [first, second] = [0, 1].map(|side| ranges.when(bases[side], &self.uses[side].guards));
        let cases = match skipping {
            Some((term, skipped)) => [Relation::Less, Relation::Greater]
                .map(|side| {
                    let range = ranges.add(Node::Where(term.range, side, skipped));
                    terms.iter().copied().chain([Term { range, ..term }]).collect()
                })
                .into(),
            None => vec![terms],
        };
        let separated =
            cases.into_iter().map(|terms| ranges.add(Node::Disjoint(first, second, terms)));
        Some(Proof { unwrapped, separated: separated.collect() })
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

/// Whether the system has no solution in which the distance is not zero.
pub fn never_meet(system: &System<Atom>, distance: &Polynomial<Atom>) -> bool {
    [1, -1].into_iter().all(|sign| {
        let apart = distance.times(&Polynomial::constant(sign));
        let mut ordered = system.clone();
        ordered.nonnegative.extend(apart.and_then(|d| d.minus(&Polynomial::constant(1))));
        ordered.is_unsolvable()
    })
}
