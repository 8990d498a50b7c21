//! The IR's values as WGSL expressions.

use super::Writer;
use super::library::Routine;
use super::scalars::{register, wrapped};
use crate::ir::{Binary, Compare, Const, Op, Scalar, Unary, Value, number};

impl Writer<'_> {
    /// The type that a value is kept in, which for a narrow one is not its own.
    pub(super) fn kept(&self, value: Value) -> Scalar {
        self.variant.widths.ty(self.nest, value)
    }

    /// A value, converted to `ty`.
    pub(super) fn operand(&self, value: Value, ty: Scalar) -> String {
        let kept = self.kept(value);
        let text = match *self.nest.op(value) {
            Op::Const(constant) => match constant.integer() {
                Some(integer) if !ty.is_float() => {
                    return self.constant(Const::wrapping(ty, integer));
                }
                _ => self.constant(constant),
            },
            Op::Input(input) => {
                let field = format!("params.{}", self.input_name(input));
                self.unpacked(&field, &format!("{field}_high"), kept)
            }
            _ => format!("v{}", number(value)),
        };
        self.cast(&text, kept, ty)
    }

    /// A value in its own type.
    pub(super) fn whole(&self, value: Value) -> String {
        self.operand(value, self.nest.ty(value))
    }

    pub(super) fn definition(&self, value: Value) -> String {
        let ty = self.kept(value);
        let same = |operand| self.operand(operand, ty);
        match *self.nest.op(value) {
            Op::Const(_) | Op::Input(_) | Op::Index(_) => self.whole(value),
            Op::Read(variable) => self.variable_name(variable),
            Op::Load(ref access) => self.load(value, access),
            Op::Unary(op, a) => self.unary(op, a, ty),
            Op::Binary(op, a, b) if let Some(masked) = self.masked(op, [a, b], ty) => masked,
            Op::Binary(op @ Binary::Shl, a, count) => {
                self.binary(op, &same(a), &self.left_count(count, ty), ty)
            }
            Op::Binary(op @ Binary::Shr, a, count) => {
                self.binary(op, &self.dividend(op, [a, count], ty), &self.whole(count), ty)
            }
            Op::Binary(op @ Binary::Mul, a, b) => {
                self.binary(op, &self.factor(a, ty), &self.factor(b, ty), ty)
            }
            Op::Binary(Binary::Div, a, b)
                if self.nest.constant(a) == Some(Const::small(Scalar::F32, 1))
                    && self.nest.constant(b).is_none() =>
            {
                self.call(Routine::Reciprocal, &[&same(b)])
            }
            Op::Binary(op @ Binary::Div, a, b) => {
                self.binary(op, &self.dividend(op, [a, b], ty), &same(b), ty)
            }
            Op::Binary(Binary::Sub, a, b) if self.nest.integer(a) == Some(0) => self.negated(b, ty),
            Op::Binary(op, a, b) => self.binary(op, &same(a), &same(b), ty),
            Op::Compare(op, a, b) if let Some(test) = self.class_test(op, a, b) => test,
            Op::Compare(op, a, b) => self.compare(op, a, b),
            // Which needs no more bits than the operands are kept in.
            Op::Overflows(Binary::Sub, a, b) if !self.nest.ty(a).is_signed() => {
                self.compare(Compare::Less, a, b)
            }
            Op::Overflows(op, a, b) => {
                self.overflows(op, &self.whole(a), &self.whole(b), self.nest.ty(a))
            }
            Op::Cast(a) => same(a),
            Op::Bitcast(a) if ty.is_float() => self.call(Routine::FromBits(ty), &[&self.whole(a)]),
            Op::Bitcast(a) => self.call(Routine::ToBits(self.nest.ty(a)), &[&self.whole(a)]),
            Op::Select(condition, a, b) => {
                format!("select({}, {}, {})", same(b), same(a), self.whole(condition))
            }
            Op::Math(function, ref operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|&operand| self.whole(operand)).collect();
                let operands: Vec<_> = operands.iter().map(String::as_str).collect();
                self.call(Routine::Math(function, ty), &operands)
            }
        }
    }

    fn compare(&self, op: Compare, a: Value, b: Value) -> String {
        let ty = match self.nest.ty(a) {
            Scalar::Bool => Scalar::U32,
            _ if self.kept(a) == self.kept(b) => self.kept(a),
            own => own,
        };
        let symbol = match op {
            Compare::Less => "<",
            Compare::LessEqual => "<=",
            Compare::Equal => "==",
        };
        let [mut left, mut right] = [a, b].map(|side| self.operand(side, ty));
        if op != Compare::Equal {
            let side = if self.nest.constant(a).is_some() { &mut right } else { &mut left };
            *side = self.veiled_extreme(side, ty);
        }
        format!("({left} {symbol} {right})")
    }

    /// Hidden, since a driver that sees an absolute value may forget that it can be negative.
    fn negated(&self, a: Value, ty: Scalar) -> String {
        self.binary(Binary::Sub, "0", &self.veiled(&self.operand(a, ty), ty), ty)
    }

    fn unary(&self, op: Unary, a: Value, ty: Scalar) -> String {
        let unsigned = self.nest.ty(a).unsigned();
        let spare = register(unsigned).bits() - unsigned.bits();
        let on_bits = |routine: fn(Scalar) -> Routine| {
            self.call(
                routine(register(unsigned)),
                &[&self.cast(&self.whole(a), self.nest.ty(a), unsigned)],
            )
        };
        match op {
            Unary::Neg if ty.is_float() => format!("-{}", self.whole(a)),
            Unary::Neg => self.negated(a, ty),
            Unary::Not if ty == Scalar::Bool => format!("!{}", self.whole(a)),
            Unary::Not => wrapped(&format!("(~{})", self.operand(a, ty)), ty),
            Unary::CountOnes => on_bits(Routine::CountOnes),
            Unary::LeadingZeros => format!("{} - {spare}u", on_bits(Routine::LeadingZeros)),
            Unary::TrailingZeros => {
                format!("min({}, {}u)", on_bits(Routine::TrailingZeros), unsigned.bits())
            }
            Unary::ReverseBits => {
                self.cast(&format!("({} >> {spare}u)", on_bits(Routine::ReverseBits)), unsigned, ty)
            }
        }
    }
}
