//! What is known where two accesses are made, as linear constraints: the ranges of their loops, the
//! branches that lead to them and the checks that they have passed.

use super::linear::System;
use super::question::{Direction, Question, Side};
use crate::analysis::guards::Fact;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// An atom as one side sees it, or as both do.
pub type Atom = (Value, Option<Side>);

impl Question<'_> {
    pub(super) fn seen_from(&self, side: Side, of: &Polynomial) -> Option<Polynomial<Atom>> {
        Some(of.renamed(|atom| (atom, self.varies(atom).then_some(side))))
    }

    /// How many iterations after the first access the second is made.
    pub(super) fn distance(&self) -> Option<Polynomial<Atom>> {
        apart(self.tested.index)
    }

    /// Whether the system has no solution with a distance in the direction that is asked about.
    pub(super) fn never_meet(&self, system: &System<Atom>) -> Option<bool> {
        let signs: &[i128] = match self.scope.direction {
            Direction::Any | Direction::Backward => &[1, -1],
            Direction::Flow => &[1],
            Direction::Within => return Some(system.is_unsolvable()),
        };
        let is_out = |&sign: &i128| {
            let later = self.distance()?.scaled(sign)?.offset(-1)?;
            let Some(column) = self.column() else { return Some(system.rules_out(later)) };
            let mut system = system.clone();
            system.nonnegative.push(apart(column)?.scaled(-sign)?.offset(-1)?);
            Some(system.rules_out(later))
        };
        signs.iter().try_fold(true, |all, sign| Some(all && is_out(sign)?))
    }

    /// Adds to `expanded` the operations that must not wrap for the loops' bounds to be right. Any other
    /// fact that could wrap in a new way is left out, since the launch might fail to rule that out.
    pub(super) fn add_facts(
        &self,
        system: &mut System<Atom>,
        expanded: &mut [Vec<Value>; 2],
        ranges: &Ranges,
    ) -> Option<()> {
        self.add_facts_about(BTreeSet::new(), system, expanded, ranges)
    }

    /// The same, for these atoms too.
    pub(super) fn add_facts_about(
        &self,
        atoms: BTreeSet<Atom>,
        system: &mut System<Atom>,
        expanded: &mut [Vec<Value>; 2],
        ranges: &Ranges,
    ) -> Option<()> {
        let mut pending: Vec<_> = self.distance()?.atoms().chain(atoms).collect();
        for (side, found) in self.uses.iter().enumerate() {
            pending.extend(self.seen_from(side, &found.index)?.atoms());
            pending.extend(self.column().map(|column| (column, Some(side))));
        }
        if self.scope.direction == Direction::Within {
            pending.extend(self.scope.fixed.iter().map(|&counter| (counter, None)));
        }
        let mut known = BTreeSet::new();
        while let Some(atom @ (value, side)) = pending.pop() {
            if !known.insert(atom) {
                continue;
            }
            let (side, own) = (side.unwrap_or(0), Polynomial::atom(value));
            let mut slacks =
                Vec::from_iter((!self.nest.ty(value).is_signed()).then(|| own.clone()));
            if let Some(Range { start, end, inclusive }) = ranges.range_of(value) {
                let mut of = |bound| Polynomial::of(self.nest, bound, &mut expanded[side]);
                let (first, beyond) = match *self.nest.op(end) {
                    // The length of a range, which is not empty where the loop over its items makes a trip.
                    Op::Binary(Sub, last, from)
                        if let Op::Binary(Max, to, other) = *self.nest.op(last)
                            && other == from
                            && !inclusive
                            && !self.nest.is_uniform(end)
                            && self.nest.integer(start) == Some(0) =>
                    {
                        (of(start), of(to).minus(&of(from))?)
                    }
                    _ => (of(start), of(end)),
                };
                let next = own.offset((!inclusive).into())?;
                if let Op::Binary(Min, a, b) = *self.nest.op(end) {
                    let slack = |end| self.exactly(end, &expanded[side])?.minus(&next);
                    slacks.extend([a, b].into_iter().filter_map(slack));
                }
                if let Some((first, limit)) = ranges.block_of(value)
                    && let [Some(first), Some(limit)] =
                        [first, limit].map(|it| self.exactly(it, &expanded[side]))
                {
                    slacks.push(limit.minus(&first)?.minus(&next)?);
                }
                slacks.extend([own.minus(&first)?, beyond.minus(&next)?]);
            }
            for slack in slacks {
                let slack = self.seen_from(side, &slack)?;
                pending.extend(slack.atoms().filter(|&other| other != atom));
                system.nonnegative.push(slack);
            }
        }
        for (side, found) in self.uses.iter().enumerate() {
            for fact in found.guards.facts(self.nest).chain(found.checks.facts(self.nest)) {
                system.zero.extend(self.congruence(side, fact));
                let mut steps = Vec::new();
                if let Some(slack) = self.slack(side, fact, &mut steps)
                    && slack.atoms().all(|atom| known.contains(&atom))
                    && (self.is_edge(fact) || steps.iter().all(|&step| expanded[side].contains(&step) || self.is_tame(step)))
                    // A counter that differs from an end of its range stops short of it.
                    && (fact.relation != Relation::NotEqual || system.rules_out(Polynomial::constant(-2).minus(&slack)?))
                {
                    system.nonnegative.push(slack);
                    expanded[side].extend(steps);
                }
            }
        }
        Some(())
    }

    /// Whether it says where a row of a table begins or ends, as a loop's bound would.
    fn is_edge(&self, fact: Fact) -> bool {
        let is_column = |value| match self.scope.direction {
            Direction::Within => {
                self.scope.fixed.len() > 1 && self.scope.fixed.last() == Some(&value)
            }
            _ => self.column() == Some(value),
        };
        [fact.left, fact.right].into_iter().any(is_column)
            && [fact.left, fact.right].into_iter().all(|it| self.nest.is_arithmetic(it))
    }

    /// A value's polynomial, if it rests on no operation but those.
    pub(super) fn exactly(&self, value: Value, unwrapped: &[Value]) -> Option<Polynomial> {
        let mut steps = Vec::new();
        let found = Polynomial::of(self.nest, value, &mut steps);
        steps.iter().all(|step| unwrapped.contains(step)).then_some(found)
    }

    /// Whether the launch can be expected to show that this operation does not wrap.
    pub(super) fn is_tame(&self, step: Value) -> bool {
        let Op::Binary(op @ (Add | Sub), a, b) = *self.nest.op(step) else {
            return false;
        };
        let is_input = matches!(self.nest.op(a), Op::Input(_));
        matches!(self.nest.integer(b), Some(0..=64))
            && (is_input || op == Add && self.is_counter(a))
    }

    /// What the fact shows not to be negative, if none of the `steps` wraps. `!=` is taken as `<`.
    fn slack(&self, side: Side, fact: Fact, steps: &mut Vec<Value>) -> Option<Polynomial<Atom>> {
        let margin = match fact.relation {
            Relation::Less | Relation::NotEqual => 1,
            Relation::LessEqual | Relation::Equal => 0,
            _ => return None,
        };
        let [left, right] = [fact.left, fact.right].map(|it| Polynomial::of(self.nest, it, steps));
        self.seen_from(side, &right.minus(&left)?.offset(-margin)?)
    }

    /// What is zero if the low bits of a sum are fixed, as in a red-black sweep. Nothing that wraps changes them.
    fn congruence(&self, side: Side, fact: Fact) -> Option<Polynomial<Atom>> {
        let Fact { left, relation, right } = fact;
        let (sum, modulus) = match *self.nest.op(left) {
            Op::Binary(Rem, sum, by) => (sum, self.nest.integer(by)?),
            Op::Binary(And, sum, mask) => (sum, self.nest.integer(mask)? + 1),
            _ => return None,
        };
        let is_odd_one_out = relation == Relation::NotEqual
            && modulus == 2
            && !self.nest.ty(left).is_signed()
            && matches!(self.nest.integer(right), Some(0 | 1));
        require(relation == Relation::Equal || is_odd_one_out)?;
        require(matches!(modulus, 2 | 4 | 8 | 16) && self.varies(left))?;
        let [sum, rest] = [sum, right].map(|value| match modulus {
            2 => parity(self.nest, value),
            _ => Polynomial::in_bits(self.nest, value, 8),
        });
        let gap = sum?.minus(&rest?)?.offset(is_odd_one_out.into())?;
        // The remainder's atom, as neither side sees it, stands for the quotient.
        self.seen_from(side, &gap)?.minus(&Polynomial::term(vec![(left, Some(side + 2))], modulus))
    }
}

/// A counter at the second access, less that at the first.
fn apart(counter: Value) -> Option<Polynomial<Atom>> {
    let [first, second] = [0, 1].map(|side| Polynomial::atom((counter, Some(side))));
    second.minus(&first)
}

/// Equal to `value` in its lowest bit, where an exclusive or is a sum.
pub fn parity(nest: &Nest, value: Value) -> Option<Polynomial> {
    Polynomial::in_bits(nest, value, 8)?.substitute(|atom| match *nest.op(atom) {
        // Only a short formula is taken apart, as each level may double the work.
        _ if nest.parts(atom).nth(16).is_some() => Some(Polynomial::atom(atom)),
        Op::Binary(Xor, a, b) => parity(nest, a)?.plus(&parity(nest, b)?),
        Op::Binary(And, a, mask) if nest.integer(mask) == Some(1) => parity(nest, a),
        Op::Binary(Rem, a, by) if nest.integer(by) == Some(2) => parity(nest, a),
        _ => Some(Polynomial::atom(atom)),
    })
}
