//! Comparisons of floats that follow from the arguments alone, as of the limits of a `clamp`.
//!
//! They only stand in for checks. No index rests on them, since `fast_math` lets a GPU round otherwise.

use super::Ranges;
use crate::analysis::guards::Guards;
use crate::ir::prelude::*;

/// A longer expression is no limit.
const MOST_PARTS: usize = 32;

pub fn compares_arguments(nest: &Nest, condition: Value) -> bool {
    match *nest.op(condition) {
        Op::Unary(Unary::Not, inner) => compares_arguments(nest, inner),
        Op::Binary(And | Or, a, b) => compares_arguments(nest, a) && compares_arguments(nest, b),
        Op::Compare(_, a, b) if nest.ty(a).is_float() => {
            nest.values[condition].varies_in.is_none()
                && nest.parts(condition).count() <= MOST_PARTS
                && is_known(nest, a)
                && is_known(nest, b)
        }
        _ => false,
    }
}

fn is_known(nest: &Nest, value: Value) -> bool {
    match *nest.op(value) {
        _ if !nest.ty(value).is_float() => nest.is_uniform(value),
        Op::Const(_) | Op::Input(_) => true,
        Op::Cast(a) | Op::Unary(Unary::Neg, a) => is_known(nest, a),
        Op::Binary(Add | Sub | Mul | Div, a, b) => is_known(nest, a) && is_known(nest, b),
        _ => false,
    }
}

impl Ranges<'_> {
    /// For a condition that [`compares_arguments`], or a part of one. A float is given by its bits.
    pub fn of_floats(&mut self, value: Value) -> Formula {
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let node = match *nest.op(value) {
            Op::Compare(op, a, b) => {
                let [a, b] = [a, b].map(|side| Node::Rank(self.of_floats(side), nest.ty(side)));
                Node::Compare(op, self.add(a), self.add(b))
            }
            Op::Unary(Unary::Not, a) => Node::Inverted(self.of_floats(a), ty),
            Op::Const(constant) => Node::Exact(constant.bits.into()),
            Op::Input(input) => {
                Node::Input(input, if ty == Scalar::F32 { Scalar::U32 } else { Scalar::U64 })
            }
            Op::Cast(a) if nest.ty(a).is_float() => {
                Node::Converted(self.of_floats(a), nest.ty(a), ty)
            }
            Op::Cast(a) => Node::Converted(self.of(a, &Guards::default()), nest.ty(a), ty),
            Op::Unary(_, a) => {
                let factor = self.add(Node::Exact(Const::small(ty, -1).bits.into()));
                Node::Binary(Mul, self.of_floats(a), factor, ty)
            }
            Op::Binary(op, a, b) => Node::Binary(op, self.of_floats(a), self.of_floats(b), ty),
            _ => Node::Any(ty),
        };
        self.add(node)
    }
}
