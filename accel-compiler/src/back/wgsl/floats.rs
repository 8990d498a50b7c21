//! What `fast_math` and `exact` change in a shader.

use super::Writer;
use super::library::Routine;
use crate::front::directives::Floats;
use crate::ir::{Binary, Math, Op, Scalar, Value};

impl Writer<'_> {
    /// The hardware's own way to the value, where `fast_math` or a sum over a loop allows it.
    pub(super) fn fast_definition(&self, value: Value) -> Option<String> {
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let is_fast = self.kernel.floats == Floats::Fast && ty.is_float();
        (is_fast || nest.fusible.contains(&value)).then_some(())?;
        let factors = |product| match *nest.op(product) {
            Op::Binary(Binary::Mul, a, b) => Some((self.whole(a), self.whole(b))),
            _ => None,
        };
        match *nest.op(value) {
            Op::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let sign = if op == Binary::Sub { "-" } else { "" };
                let left =
                    factors(a).map(|(x, y)| format!("fma({x}, {y}, {sign}{})", self.whole(b)));
                left.or(factors(b).map(|(x, y)| format!("fma({sign}{x}, {y}, {})", self.whole(a))))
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

    /// Under `exact`, a condition that is true wherever the value may lack one of Rust's bits.
    ///
    /// Operands that are zero or large enough keep every step clear of subnormals, which a GPU may
    /// flush. The sign of a NaN, and which zero `min` picks, are the hardware's choice.
    pub(super) fn inexactness(&self, value: Value) -> Option<String> {
        (self.kernel.floats == Floats::Exact).then_some(())?;
        let (nest, op) = (self.nest, self.nest.op(value));
        // The share of the negative exponents that is safe.
        let share = match op {
            Op::Math(Math::MulAdd, _) => 0.28,
            Op::Binary(Binary::Mul | Binary::Div, ..) | Op::Math(Math::Sqrt, _) => 0.47,
            Op::Binary(..) | Op::Compare(..) | Op::Cast(_) | Op::Math(..) | Op::Unary(..) => 0.78,
            _ => return None,
        };
        let size =
            |operand| self.call(Routine::Magnitude(nest.ty(operand)), &[&self.whole(operand)]);
        let power = |operand, sign: f64| {
            let (bias, fraction) =
                if nest.ty(operand) == Scalar::F32 { (127.0, 23) } else { (1023.0, 52) };
            let room = if nest.ty(value) == Scalar::F32 { 127.0 } else { bias };
            let bits = ((bias + sign * share * room) as i128) << fraction;
            self.constant(crate::ir::Const::wrapping(nest.ty(operand).unsigned(), bits))
        };
        let floats = op.operands().into_iter().filter(|&operand| nest.ty(operand).is_float());
        let mut doubts: Vec<_> = floats
            .map(|operand| format!("({0} != 0 && {0} < {1})", size(operand), power(operand, -1.0)))
            .collect();
        if nest.ty(value).is_float() {
            doubts.push(format!("!({0} == {0})", self.whole(value)));
            match *op {
                Op::Binary(Binary::Div, _, by) => {
                    doubts.push(format!("{} > {}", size(by), power(by, 1.0)))
                }
                Op::Binary(Binary::Min | Binary::Max, a, b) => {
                    let [x, y] = [a, b]
                        .map(|side| self.call(Routine::ToBits(nest.ty(a)), &[&self.whole(side)]));
                    doubts.push(format!("(({} | {}) == 0 && {x} != {y})", size(a), size(b)));
                }
                _ => {}
            }
        }
        (!doubts.is_empty()).then(|| doubts.join(" || "))
    }
}
