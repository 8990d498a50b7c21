//! Hides from a driver's optimiser the patterns that NVIDIA's 580 recognises and then gets wrong.

use super::Writer;
use super::library::Routine;
use super::scalars::register;
use crate::ir::{Binary, Const, Nest, Op, Scalar, Unary, Value};

/// Whether the driver may find an integer that is the negative of another. No index is.
pub(super) fn may_negate(nest: &Nest) -> bool {
    let is_negative = |side: Value| {
        nest.integer(side).is_some_and(|k| k < 0 || k >> (nest.ty(side).bits() - 1) == 1)
    };
    let mut signable = nest.values.values().filter(|v| v.ty.is_integer() && v.ty != Scalar::Usize);
    signable.any(|value| match value.op {
        Op::Unary(Unary::Neg | Unary::Not, _) => true,
        Op::Binary(Binary::Sub, _, b) => nest.constant(b).is_none(),
        Op::Binary(Binary::Mul | Binary::Div | Binary::Xor, a, b) => {
            is_negative(a) || is_negative(b)
        }
        _ => false,
    })
}

impl Writer<'_> {
    pub(super) fn veiled(&self, text: &str, ty: Scalar) -> String {
        self.call(Routine::Veil(register(ty)), &[text])
    }

    /// Saturating arithmetic of 64 bits is miscompiled, and every spelling of it compares something.
    pub(super) fn veiled_if_wide(&self, text: &str, ty: Scalar) -> String {
        if ty.is_integer() && ty.bits() == 64 { self.veiled(text, ty) } else { text.to_owned() }
    }

    /// For a minimum, a maximum or one side of an ordered comparison. Where two of them merge into one
    /// of three operands, a negation among those is lost.
    pub(super) fn veiled_extreme(&self, text: &str, ty: Scalar) -> String {
        match self.may_negate && ty.is_integer() {
            true => self.veiled(text, ty),
            false => self.veiled_if_wide(text, ty),
        }
    }

    /// A swap of two bytes gives garbage, and every spelling of it moves a byte up by 8. Shifts of a
    /// widened integer are added up and made a product of 32-bit factors, among which 2^31 is negative.
    pub(super) fn left_count(&self, count: Value, ty: Scalar) -> String {
        let may_be_factor = |count| ty.bits() == 64 && count < 32;
        match self.nest.integer(count).is_none_or(|count| count == 8 || may_be_factor(count)) {
            true => self.veiled(&self.whole(count), Scalar::U32),
            false => self.whole(count),
        }
    }

    /// 256 moves a byte likewise. A wide factor must not be seen to be a single bit, as for `masked`.
    pub(super) fn factor(&self, factor: Value, ty: Scalar) -> String {
        let text = self.operand(factor, ty);
        match self.nest.integer(factor) {
            Some(256) => self.veiled(&text, ty),
            Some(_) => text,
            None => self.veiled_if_wide(&text, ty),
        }
    }

    /// What is shifted or divided by `by`. Half of a sum is taken for an average of narrower integers.
    pub(super) fn dividend(&self, op: Binary, [a, by]: [Value; 2], ty: Scalar) -> String {
        let halving = if op == Binary::Shr { 1 } else { 2 };
        match self.nest.integer(by) == Some(halving) {
            true => self.veiled(&self.operand(a, ty), ty),
            false => self.operand(a, ty),
        }
    }

    /// An operation that only applies a constant mask, if the driver could make that into the low bit of
    /// a wide integer, which it gets wrong.
    pub(super) fn masked(&self, op: Binary, [a, b]: [Value; 2], ty: Scalar) -> Option<String> {
        let (value, mask) = match (op, self.nest.integer(a), self.nest.integer(b)) {
            (Binary::And, Some(mask), _) => (b, mask),
            (Binary::And, _, Some(mask)) => (a, mask),
            (Binary::Rem, _, Some(by)) if !ty.is_signed() && by.count_ones() == 1 => (a, by - 1),
            _ => return None,
        };
        (ty.is_integer() && (ty.bits() == 64 || mask == 1)).then(|| {
            let mask = self.veiled(&self.constant(Const::wrapping(ty, mask)), ty);
            self.binary(Binary::And, &self.operand(value, ty), &mask, ty)
        })
    }
}
