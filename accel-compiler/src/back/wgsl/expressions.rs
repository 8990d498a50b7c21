//! The IR's values as WGSL expressions.

use super::driver_faults::{Operand, Operation, Side, has_special_constants};
use super::library::Routine;
use super::scalars::{register, wrapped};
use super::writer::Writer;
use crate::ir::{Binary, Compare, Const, Math, Op, Scalar, Unary, Value};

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
            _ => self.value_name(value),
        };
        self.cast(&text, kept, ty)
    }

    /// A value in its own type.
    pub(super) fn whole(&self, value: Value) -> String {
        self.operand(value, self.nest.ty(value))
    }

    /// A division of `f32` that needs fewer steps than the usual one.
    fn short_division(&self, a: Value, b: Value) -> Option<String> {
        let is_one = self.nest.constant(a) == Some(Const::small(Scalar::F32, 1));
        let (routine, first) = match self.nest.op(b) {
            _ if self.nest.ty(b) != Scalar::F32 => return None,
            Op::Math(Math::Sqrt, _) if is_one => (Routine::ReciprocalOfRoot, 1),
            Op::Math(Math::Sqrt, _) => (Routine::DivideByRoot, 0),
            _ if is_one && self.nest.constant(b).is_none() => (Routine::Reciprocal, 1),
            _ => return None,
        };
        let [a, b] = self.operands(Operation::Arithmetic(Binary::Div), [a, b], Scalar::F32);
        Some(self.call(routine, &[&*a, &*b][first..]))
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
            Op::Binary(Binary::Div, a, b) if let Some(quotient) = self.short_division(a, b) => {
                quotient
            }
            Op::Binary(Binary::Sub, a, b) if self.nest.integer(a) == Some(0) => self.negated(b, ty),
            Op::Binary(op, a, b) => {
                let [a, b] = self.operands(Operation::Arithmetic(op), [a, b], ty);
                self.binary(op, &a, &b, ty)
            }
            Op::Compare(op, a, b) if let Some(test) = self.class_test(op, a, b) => test,
            Op::Compare(op, a, b) => self.compare(op, a, b),
            // Which needs no more bits than the operands are kept in.
            Op::Overflows(Binary::Sub, a, b) if !self.nest.ty(a).is_signed() => {
                self.compare(Compare::Less, a, b)
            }
            Op::Overflows(op, a, b) => {
                self.overflows(op, &self.whole(a), &self.whole(b), self.nest.ty(a))
            }
            Op::Cast(a) if ty.is_float() && self.may_be_fixed(a) => {
                let kept = self.kept(a);
                let operand = Operand {
                    may_be_fixed: true,
                    ..Operand::new(Operation::ToFloat, Side::Right, kept)
                };
                self.cast(&self.shielded(self.operand(a, kept), kept, operand), kept, ty)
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

    fn may_be_fixed(&self, value: Value) -> bool {
        self.nest.ty(value).is_integer()
            && self.nest.constant(value).is_none()
            && self.nest.is_arithmetic(value)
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
        let [left, right] = self.operands(Operation::Comparison(op), [a, b], ty);
        format!("({left} {symbol} {right})")
    }

    /// Both operands of an operation in `ty`, as the drivers' faults want them.
    fn operands(&self, of: Operation, [a, b]: [Value; 2], ty: Scalar) -> [String; 2] {
        let is_shift = matches!(of, Operation::Arithmetic(Binary::Shl | Binary::Shr));
        [(Side::Left, a, b, ty), (Side::Right, b, a, if is_shift { Scalar::U32 } else { ty })].map(
            |(side, own, other, own_ty)| {
                let may_be_fixed = has_special_constants(of)
                    && self.nest.constant(other).is_none()
                    && self.may_be_fixed(own)
                    && (ty.bits() == 64 || !self.nest.is_arithmetic(other));
                let [constant, other] = [own, other].map(|value| self.nest.integer(value));
                self.shielded(
                    self.operand(own, own_ty),
                    own_ty,
                    Operand { of, side, ty, constant, other, may_be_fixed },
                )
            },
        )
    }

    /// An operation that only applies a constant mask, if that needs a barrier.
    fn masked(&self, op: Binary, [a, b]: [Value; 2], ty: Scalar) -> Option<String> {
        let (value, mask) = match (op, self.nest.integer(a), self.nest.integer(b)) {
            (Binary::And, Some(mask), _) => (b, mask),
            (Binary::And, _, Some(mask)) => (a, mask),
            (Binary::Rem, _, Some(by)) if !ty.is_signed() && by.count_ones() == 1 => (a, by - 1),
            _ => return None,
        };
        let of = Operation::Arithmetic(Binary::And);
        let operand = Operand { constant: Some(mask), ..Operand::new(of, Side::Right, ty) };
        self.workarounds.needs_barrier(&operand).then(|| {
            let mask = self.shielded(self.constant(Const::wrapping(ty, mask)), ty, operand);
            self.binary(Binary::And, &self.operand(value, ty), &mask, ty)
        })
    }

    fn negated(&self, a: Value, ty: Scalar) -> String {
        let a = self.shielded(
            self.operand(a, ty),
            ty,
            Operand::new(Operation::Negation, Side::Right, ty),
        );
        self.binary(Binary::Sub, "0", &a, ty)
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
