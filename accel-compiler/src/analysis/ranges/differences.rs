//! The difference of two values that move together, as the ends of `x[i * n + i..i * n + n]` do.
//!
//! Their own intervals overlap, and so say nothing of it. As a polynomial, what they share cancels.

use super::Ranges;
use crate::analysis::guards::Guards;
use crate::ir::prelude::*;

/// Each clamp that is taken apart doubles the formula.
const MOST_CLAMPS: u32 = 3;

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
        let Difference { interval, holds } =
            self.enclose(&a.minus(&b)?, &steps, guards, MOST_CLAMPS)?;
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
        let clamp = sum.terms().find_map(|(atoms, factor)| match *atoms {
            [atom] if clamps > 0 && !nest.is_uniform(atom) && nest.is_arithmetic(atom) => {
                matches!(nest.op(atom), Op::Binary(Min | Max, ..) | Op::Select(..))
                    .then_some((atom, factor))
            }
            _ => None,
        });
        let interval = match clamp {
            None => self.polynomial(sum, guards, &mut conditions),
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

    fn both(&mut self, a: Formula, b: Formula) -> Formula {
        self.add(Node::Binary(And, a, b, Scalar::Bool))
    }
}
