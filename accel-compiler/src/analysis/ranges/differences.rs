//! The difference of two values that move together, as the ends of `x[i * n + i..i * n + n]` do.
//!
//! Their own intervals overlap, and so say nothing of it. As a polynomial, what they share cancels.

use super::Ranges;
use crate::analysis::guards::Guards;
use crate::ir::prelude::*;

/// Each clamp or counter that is taken apart doubles the formula.
const MOST_CLAMPS: u32 = 4;

/// An interval, which is right where the condition holds.
pub struct Difference {
    pub interval: Formula,
    pub holds: Formula,
}

impl Ranges<'_> {
    /// `a - b`, under a condition that also shows it not to be negative.
    pub(super) fn excess(&mut self, a: Value, b: Value, guards: &Guards) -> Option<Difference> {
        let nest = self.nest;
        let is_shared = |part| nest.op(part).is_unknown() && nest.depends_on(a, part);
        require(nest.ty(a) == Scalar::Usize && nest.parts(b).any(is_shared))?;
        let mut steps = Vec::new();
        let [a, b] = [a, b].map(|side| Polynomial::of(nest, side, &mut steps));
        self.natural(&a.minus(&b)?, &steps, guards)
    }

    /// The same for any polynomial.
    pub(super) fn natural(
        &mut self,
        sum: &Polynomial,
        steps: &[Value],
        guards: &Guards,
    ) -> Option<Difference> {
        let Difference { interval, holds } = self.enclose(sum, steps, guards, MOST_CLAMPS)?;
        let zero = self.add(Node::Exact(0));
        let is_natural = self.add(Node::Compare(LessEqual, zero, interval));
        Some(Difference { interval, holds: self.both(holds, is_natural) })
    }

    /// `end - start`, which may be negative.
    pub fn span(&mut self, start: Value, end: Value) -> Option<Difference> {
        let (nest, mut steps) = (self.nest, Vec::new());
        let [start, end] = [start, end].map(|side| Polynomial::of(nest, side, &mut steps));
        self.enclose(&end.minus(&start)?, &steps, &Guards::default(), MOST_CLAMPS)
    }

    /// `steps` are the operations that must not wrap for the polynomial to be right.
    fn enclose(
        &mut self,
        sum: &Polynomial,
        steps: &[Value],
        guards: &Guards,
        clamps: u32,
    ) -> Option<Difference> {
        let (nest, mut conditions) = (self.nest, self.unwrapped(steps, guards));
        // The newest first, since it may be made from the others.
        let clamp = sum.terms().rev().find_map(|(atoms, factor)| match *atoms {
            [atom] if clamps > 0 && !nest.is_uniform(atom) && nest.is_arithmetic(atom) => {
                matches!(nest.op(atom), Op::Binary(Min | Max, ..) | Op::Select(..))
                    .then_some((atom, factor))
            }
            _ => None,
        });
        let interval = match clamp {
            None => {
                let plain = self.polynomial(sum, guards, &mut conditions);
                self.between_ends(sum, guards, clamps).map_or(plain, |found| {
                    let tighter = self.add(Node::Where(plain, Relation::Equal, found.interval));
                    self.add(Node::Select(found.holds, tighter, plain))
                })
            }
            Some((atom, factor)) => {
                let rest = sum.minus(&Polynomial::term(vec![atom], factor))?;
                let found = self.by_cases(atom, factor, &rest, guards, clamps - 1)?;
                conditions.push(found.holds);
                found.interval
            }
        };
        let always = self.add(Node::Exact(1));
        let holds = conditions.into_iter().fold(always, |all, next| self.both(all, next));
        Some(Difference { interval, holds })
    }

    /// `rest + factor * clamp`
    fn by_cases(
        &mut self,
        clamp: Value,
        factor: i128,
        rest: &Polynomial,
        guards: &Guards,
        clamps: u32,
    ) -> Option<Difference> {
        let nest = self.nest;
        let case = |ranges: &mut Self, value, guards: &Guards| {
            let mut steps = Vec::new();
            let sum = Polynomial::of(nest, value, &mut steps).scaled(factor)?.plus(rest)?;
            ranges.enclose(&sum, &steps, guards, clamps)
        };
        match *nest.op(clamp) {
            Op::Binary(op, a, b) => {
                let (a, b) = (case(self, a, guards)?, case(self, b, guards)?);
                let op = if (op == Min) == (factor > 0) { Min } else { Max };
                let interval = self.add(Node::Binary(op, a.interval, b.interval, Scalar::I64));
                Some(Difference { interval, holds: self.both(a.holds, b.holds) })
            }
            Op::Select(test, a, b) => {
                let [then, otherwise] = [true, false].map(|truth| self.arm(guards, test, truth));
                let (a, b) = (case(self, a, &then)?, case(self, b, &otherwise)?);
                let test = self.of(test, guards);
                let interval = self.add(Node::Select(test, a.interval, b.interval));
                Some(Difference { interval, holds: self.add(Node::Select(test, a.holds, b.holds)) })
            }
            _ => None,
        }
    }

    /// For a sum with a counter whose range follows its other terms. It lies between what that counter's
    /// first value and its last give.
    fn between_ends(
        &mut self,
        sum: &Polynomial,
        guards: &Guards,
        clamps: u32,
    ) -> Option<Difference> {
        let (nest, clamps) = (self.nest, clamps.checked_sub(1)?);
        let (range, factor, rest) = sum.terms().rev().find_map(|(atoms, factor)| {
            let (&[counter], range) = (atoms, self.range_of(*atoms.first()?)?) else { return None };
            let rest = sum.minus(&Polynomial::term(vec![counter], factor))?;
            let [others, bounds] = [rest.atoms().collect(), vec![range.start, range.end]]
                .map(|all| nest.parts_of(all));
            let is_tied = !others.contains(&counter)
                && bounds.iter().all(|part| nest.op(part).cell().is_none())
                && (&bounds & &others).iter().any(|part| nest.op(part).is_unknown());
            is_tied.then_some((range, factor, rest))
        })?;
        let mut at = |bound, offset| {
            let mut steps = Vec::new();
            let counter = Polynomial::of(nest, bound, &mut steps).offset(offset)?;
            self.enclose(&counter.scaled(factor)?.plus(&rest)?, &steps, guards, clamps)
        };
        let (first, last) = (at(range.start, 0)?, at(range.end, i128::from(range.inclusive) - 1)?);
        let interval = self.add(Node::Hull(first.interval, last.interval));
        Some(Difference { interval, holds: self.both(first.holds, last.holds) })
    }

    fn both(&mut self, a: Formula, b: Formula) -> Formula {
        self.add(Node::Binary(And, a, b, Scalar::Bool))
    }
}
