//! Which `usize` and `isize` values the GPU keeps in 32 bits.
//!
//! A narrow value is the low half of the true one. Sums, products and bitwise operations need no
//! more. Wherever the whole value matters, the launch must show that it fits.

use super::guards::{Guards, guarded};
use super::ranges::Ranges;
use super::reach::{Reach, SHORT};
use crate::ir::prelude::*;
use std::collections::HashSet;

/// Whether the low half of the result follows from the low halves of the operands.
fn is_modular(nest: &Nest, op: &Op) -> bool {
    match *op {
        Op::Binary(Shl, _, count) => nest.integer(count).is_some_and(|count| count < 32),
        Op::Cast(a) => !nest.ty(a).is_float(),
        Op::Binary(Add | Sub | Mul | And | Or | Xor, ..)
        | Op::Unary(Unary::Neg | Unary::Not, _)
        | Op::Select(..) => true,
        _ => false,
    }
}

pub fn narrowed(ranges: &Ranges, reach: &Reach) -> Widths {
    let (nest, mut narrow) = (ranges.nest, HashSet::new());
    for (value, definition) in nest.values.iter() {
        let Some(half) = half_of(definition.ty) else { continue };
        let can_be = match definition.op {
            Op::Const(c) => {
                c.integer().is_some_and(|c| (half.least()..=half.greatest()).contains(&c))
            }
            Op::Input(_) => true,
            // `i32::MIN / -1` overflows where the true division does not.
            Op::Binary(Div | Rem, _, b) if half.is_signed() && nest.integer(b) <= Some(0) => false,
            Op::Binary(Div | Rem | Min | Max, a, b) => narrow.contains(&a) && narrow.contains(&b),
            Op::Binary(Shr, a, count) => {
                narrow.contains(&a) && nest.integer(count).is_some_and(|count| count < 32)
            }
            ref op => is_modular(nest, op),
        };
        let is_extension = matches!(definition.op, Op::Cast(a) if half.contains(nest.ty(a)) && !nest.ty(a).is_float());
        let is_enclosed = ranges
            .range_of(value)
            .is_some_and(|range| narrow.contains(&range.start) && narrow.contains(&range.end));
        if is_extension || is_enclosed || can_be && reach.of(value) <= SHORT {
            narrow.insert(value);
        }
    }
    Widths { narrow }
}

/// What must hold for `body` to be right. The `dimensions` get their indices from the launch.
pub fn conditions(
    widths: &Widths,
    body: &[Stmt],
    dimensions: &[Label],
    ranges: &mut Ranges,
) -> Vec<Formula> {
    let nest = ranges.nest;
    let mut demand = Demand { widths, ranges, seen: HashSet::new(), conditions: Vec::new() };
    for (statement, guards) in guarded(nest, body) {
        // An index is in bounds, and no array on the device has 2^31 elements.
        if let Some((access, _)) = nest.access(statement) {
            demand.low_half(access.index, &guards);
        }
        match statement {
            Stmt::Store(_, value) => demand.whole(*value, &guards),
            Stmt::For(found)
                if dimensions.contains(&found.label) && nest.is_uniform(found.range.end) => {}
            _ => statement.uses().into_iter().for_each(|value| demand.whole(value, &guards)),
        }
    }
    demand.conditions
}

/// What must hold for these values to be right, wherever they are computed.
pub fn exact(widths: &Widths, values: &[Value], ranges: &mut Ranges) -> Vec<Formula> {
    let mut demand = Demand { widths, ranges, seen: HashSet::new(), conditions: Vec::new() };
    values.iter().for_each(|&value| demand.whole(value, &Guards::default()));
    demand.conditions
}

struct Demand<'a, 'n> {
    widths: &'a Widths,
    ranges: &'a mut Ranges<'n>,
    seen: HashSet<(Value, Guards)>,
    conditions: Vec<Formula>,
}

impl Demand<'_, '_> {
    fn whole(&mut self, value: Value, guards: &Guards) {
        let nest = self.ranges.nest;
        if self.widths.narrow.contains(&value) && !matches!(nest.op(value), Op::Const(_)) {
            let fits = Node::Fits(self.ranges.of(value, guards), self.widths.ty(nest, value));
            let fits = self.ranges.add(fits);
            self.conditions.push(self.ranges.when(fits, guards));
        }
        self.low_half(value, guards);
    }

    /// As a neighbour's index, which is compared with a length after it has wrapped.
    fn may_be_below_zero(&self, value: Value) -> bool {
        let nest = self.ranges.nest;
        let lowers = |part| match *nest.op(part) {
            Op::Binary(Sub, ..) => true,
            Op::Cast(a) => nest.ty(a).is_signed(),
            _ => false,
        };
        nest.ty(value) == Scalar::Usize
            && self.widths.narrow.contains(&value)
            && nest.values[value].varies_in.is_some()
            && (lowers(value)
                || matches!(*nest.op(value), Op::Binary(Add, a, b) if lowers(a) || lowers(b)))
    }

    /// The low half of a number just below zero compares with a small one as the whole does.
    fn wrapped(&mut self, value: Value, other: Value, guards: &Guards) {
        let sum = Polynomial::wrapping(self.ranges.nest, value);
        let (ranges, mut all) = (&mut *self.ranges, Vec::new());
        let sides = [ranges.polynomial(&sum, guards, &mut all), ranges.of(other, guards)];
        all.extend(sides.map(|side| ranges.add(Node::Fits(side, Scalar::I32))));
        let is_small =
            all.into_iter().reduce(|a, b| ranges.add(Node::Binary(And, a, b, Scalar::Bool)));
        let fits = Node::Fits(ranges.of(value, guards), Scalar::U32);
        let fits = ranges.add(fits);
        let either =
            is_small.map_or(fits, |it| ranges.add(Node::Binary(Or, fits, it, Scalar::Bool)));
        self.conditions.push(ranges.when(either, guards));
        self.low_half(value, guards);
        self.whole(other, guards);
    }

    fn low_half(&mut self, value: Value, guards: &Guards) {
        if !self.seen.insert((value, guards.clone())) {
            return;
        }
        let nest = self.ranges.nest;
        let ty = self.widths.ty(nest, value);
        let takes_halves = is_modular(nest, nest.op(value)) && !ty.is_float() && ty.bits() <= 32;
        // An operand that the result does not depend on may be anything.
        let operands = match *nest.op(value) {
            Op::Load(_) => Vec::new(),
            Op::Select(condition, a, b) => {
                let [then, otherwise] =
                    [true, false].map(|t| self.ranges.arm(guards, condition, t));
                vec![(condition, guards.clone()), (a, then), (b, otherwise)]
            }
            Op::Binary(op @ (And | Or), a, b) if ty == Scalar::Bool => {
                vec![(a, guards.clone()), (b, self.ranges.arm(guards, a, op == And))]
            }
            Op::Compare(_, a, b) | Op::Compare(_, b, a) if self.may_be_below_zero(a) => {
                return self.wrapped(a, b, guards);
            }
            ref op => op.operands().into_iter().map(|operand| (operand, guards.clone())).collect(),
        };
        for (operand, guards) in operands {
            if takes_halves {
                self.low_half(operand, &guards)
            } else {
                self.whole(operand, &guards)
            }
        }
    }
}
