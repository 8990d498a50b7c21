//! The tests of a float's class, and what `fast_math` and `exact` change in a shader.

use super::library::Routine;
use super::writer::Writer;
use crate::ir::{Binary, Compare, Const, Floats, Math, Op, Scalar, Value};

impl Writer<'_> {
    /// The hardware's own way to the value, where `fast_math` or a sum over a loop allows it.
    pub(super) fn fast_definition(&self, value: Value) -> Option<String> {
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let is_fast = self.kernel.origin.floats == Floats::Fast && ty.is_float();
        (is_fast || nest.fusible.contains(&value)).then_some(())?;
        let factors = |product| match *nest.op(product) {
            Op::Binary(Binary::Mul, a, b) => Some((self.whole(a), self.whole(b))),
            _ => None,
        };
        match *nest.op(value) {
            Op::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let sign = if op == Binary::Sub { "-" } else { "" };
                let signed = |term: String| format!("{sign}{term}");
                let left = factors(a).map(|(x, y)| [x, y, signed(self.whole(b))]);
                let [x, y, z] = left.or(factors(b).map(|(x, y)| [signed(x), y, self.whole(a)]))?;
                Some(self.call(Routine::Fused(ty), &[&x, &y, &z]))
            }
            Op::Math(Math::MulAdd, ref operands) if nest.fusible.contains(&value) => {
                let [x, y, z] = [0, 1, 2].map(|at| self.whole(operands[at]));
                Some(self.call(Routine::MulAddLoaded(ty), &[&x, &y, &z]))
            }
            _ if ty != Scalar::F32 => None,
            Op::Binary(Binary::Div, a, b) => Some(match nest.op(b) {
                Op::Math(Math::Sqrt, root) => {
                    format!("{} * inverseSqrt({})", self.whole(a), self.whole(root[0]))
                }
                _ => format!("{} / {}", self.whole(a), self.whole(b)),
            }),
            // A constant would be evaluated by naga, which refuses an infinite result.
            Op::Math(function, ref operands) if nest.constant(operands[0]).is_none() => {
                let name = match function {
                    Math::Ln => "log",
                    Math::Sqrt | Math::Sin | Math::Cos | Math::Exp | Math::Exp2 | Math::Log2 => {
                        function.name()
                    }
                    _ => return None,
                };
                Some(format!("{name}({})", self.whole(operands[0])))
            }
            _ => None,
        }
    }

    /// A comparison that asks whether a float is NaN or infinite, by its bits. A compiler may assume
    /// that no float is.
    pub(super) fn class_test(&self, op: Compare, a: Value, b: Value) -> Option<String> {
        let (nest, ty) = (self.nest, self.nest.ty(a));
        ty.is_float().then_some(())?;
        let call = |routine: fn(Scalar) -> Routine, of| self.call(routine(ty), &[&self.whole(of)]);
        let infinity = Const::rounding(ty, f64::INFINITY);
        let is_size = matches!(nest.op(a), Op::Math(Math::Abs, _));
        match op {
            Compare::Equal if a == b => Some(format!("!{}", call(Routine::IsNan, a))),
            _ if !is_size || nest.constant(b) != Some(infinity) => None,
            Compare::Less => Some(call(Routine::IsFinite, a)),
            Compare::Equal => Some(call(Routine::IsInfinite, a)),
            Compare::LessEqual => None,
        }
    }

    /// Under `exact`, a condition that is true wherever the value may lack one of Rust's bits. The sign of
    /// a NaN, and which zero `min` picks, are the hardware's choice.
    pub(super) fn inexactness(&self, value: Value) -> Option<String> {
        let ty = self.nest.ty(value);
        (self.kernel.origin.floats == Floats::Exact && ty.is_float()).then_some(())?;
        let call = |routine: fn(Scalar) -> Routine, of| self.call(routine(ty), &[&self.whole(of)]);
        match *self.nest.op(value) {
            Op::Binary(Binary::Min | Binary::Max, a, b) => {
                let [size_a, size_b] = [a, b].map(|side| call(Routine::Magnitude, side));
                let [x, y] = [a, b].map(|side| call(Routine::ToBits, side));
                let is_nan = call(Routine::IsNan, value);
                Some(format!("{is_nan} || (({size_a} | {size_b}) == 0 && {x} != {y})"))
            }
            Op::Binary(..) | Op::Cast(_) | Op::Math(..) | Op::Unary(..) => {
                Some(call(Routine::IsNan, value))
            }
            _ => None,
        }
    }
}
