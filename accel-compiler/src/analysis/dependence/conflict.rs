//! Tells a conflict that is always there from one that depends on the arguments.
//!
//! Either answer is safe. The first makes the loop a host loop, so that the loops inside it can be
//! kernels; the second leaves it to a check at launch.

use super::linear::System;
use super::question::{Question, Side};
use crate::ir::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Atom {
    /// Could have any value, so a conflict must hold for each of its coefficients apart.
    Symbol(Value),
    /// How far a counter is from the end of its range that it is measured from.
    Steps(Value, Side),
}

impl Question<'_> {
    pub(super) fn always_conflicts(&self) -> bool {
        let has_fixed_length = self.last_step(self.tested.range).is_some();
        let anchors = [[false, false], [true, false], [false, true]];
        let mut anchors = anchors.into_iter().take(if has_fixed_length { 1 } else { 3 });
        anchors.any(|from_end| self.conflicts(from_end) == Some(true))
    }

    /// `from_end` says for each side whether the tested counter is measured from its last value.
    fn conflicts(&self, from_end: [bool; 2]) -> Option<bool> {
        let mut system = System::new();
        let mut apart = |of: [&Polynomial; 2]| {
            let [a, b] =
                [0, 1].map(|side| self.in_steps(of[side], side, from_end[side], &mut system));
            a?.minus(&b?)
        };
        let gap = apart(self.uses.map(|found| &found.index))?;
        let distance = apart([&Polynomial::atom(self.tested.index); 2])?;
        system.zero.extend(gap.coefficients(|atom| matches!(atom, Atom::Symbol(_))).into_values());

        if from_end[0] != from_end[1] {
            return Some(!system.is_unsolvable());
        }
        let may_follow = |sign| distance.scaled(sign)?.offset(-1).map(|it| !system.rules_out(it));
        Some([1, -1].into_iter().any(|sign| may_follow(sign) != Some(false)))
    }

    fn first_and_last(&self, range: Range) -> Option<[Polynomial; 2]> {
        let [start, end] = [range.start, range.end].map(|bound| self.nest.polynomial(bound));
        Some([start, end.minus(&Polynomial::constant((!range.inclusive).into()))?])
    }

    fn last_step(&self, range: Range) -> Option<i128> {
        let [first, last] = self.first_and_last(range)?;
        last.minus(&first)?.as_constant()
    }

    fn in_steps(
        &self,
        polynomial: &Polynomial,
        side: Side,
        from_end: bool,
        system: &mut System<Atom>,
    ) -> Option<Polynomial<Atom>> {
        polynomial.substitute(|atom| {
            let (&Op::Index(label), true) = (self.nest.op(atom), self.varies(atom)) else {
                return Some(Polynomial::atom(Atom::Symbol(atom)));
            };
            let (range, is_tested) =
                (self.nest.counted_loop(label).range, atom == self.tested.index);
            let steps = Polynomial::atom(Atom::Steps(atom, side));
            system.nonnegative.push(steps.clone());
            // An inner loop of unknown length may be as short as the stride needs it to be.
            if let Some(last) = self.last_step(range).or((!is_tested).then_some(1)) {
                system.nonnegative.push(Polynomial::constant(last).minus(&steps)?);
            }
            let [first, last] = self.first_and_last(range)?;
            if is_tested && from_end {
                self.in_steps(&last, side, from_end, system)?.minus(&steps)
            } else {
                self.in_steps(&first, side, from_end, system)?.plus(&steps)
            }
        })
    }
}
