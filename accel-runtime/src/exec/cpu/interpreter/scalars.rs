//! Rust's operations on the bits of scalars. None of them panics.

use crate::kernel::proof::Binary;
use crate::kernel::words::{Words, misprint, named};
use crate::memory::value::Type;
use std::cmp::Ordering;

/// The integer that these bits stand for.
pub(super) fn integer(bits: u64, ty: Type) -> i128 {
    if ty.is_signed() { (bits as i64).into() } else { bits.into() }
}

fn float(bits: u64, ty: Type) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Evaluates an expression in which these bits are floats of this type.
macro_rules! as_floats {
    ($ty:expr, [$($name:ident),*] => $result:expr) => {
        if $ty == Type::F32 {
            $(let $name = f32::from_bits($name as u32);)*
            u64::from($result.to_bits())
        } else {
            $(let $name = f64::from_bits($name);)*
            $result.to_bits()
        }
    };
}

#[derive(Clone, Copy)]
pub(super) enum Unary {
    Neg,
    Not,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
}

impl Unary {
    pub fn read(words: &mut Words) -> Self {
        named!(words, Self: Neg Not CountOnes LeadingZeros TrailingZeros ReverseBits)
    }

    pub fn apply(self, a: u64, ty: Type) -> u64 {
        let (width, at_the_top) = (ty.width(), a << (64 - ty.width()));
        match self {
            Self::Neg if ty.is_float() => as_floats!(ty, [a] => -a),
            Self::Neg => ty.extend(a.wrapping_neg()),
            Self::Not => ty.extend(!a),
            Self::CountOnes => at_the_top.count_ones().into(),
            Self::LeadingZeros => at_the_top.leading_zeros().min(width).into(),
            Self::TrailingZeros => a.trailing_zeros().min(width).into(),
            Self::ReverseBits => ty.extend(at_the_top.reverse_bits()),
        }
    }
}

pub(super) fn binary(op: Binary, a: u64, b: u64, ty: Type) -> u64 {
    if ty.is_float() {
        return as_floats!(ty, [a, b] => match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Rem => a % b,
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            _ => misprint(),
        });
    }
    ty.extend(exactly(op, integer(a, ty), integer(b, ty), ty) as u64)
}

/// Right in its low bits, and outside the type if the true result is.
fn exactly(op: Binary, a: i128, b: i128, ty: Type) -> i128 {
    let count = b as u32 & (ty.width() - 1);
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b).unwrap_or(0),
        Binary::Rem => a.checked_rem(b).unwrap_or(0),
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    }
}

pub(super) fn overflows(op: Binary, a: u64, b: u64, ty: Type) -> bool {
    let result = exactly(op, integer(a, ty), integer(b, ty), ty);
    result != integer(ty.extend(result as u64), ty)
}

pub(super) fn order(a: u64, b: u64, ty: Type) -> Option<Ordering> {
    match ty.is_float() {
        true => float(a, ty).partial_cmp(&float(b, ty)),
        false => Some(integer(a, ty).cmp(&integer(b, ty))),
    }
}

pub(super) fn cast(a: u64, from: Type, to: Type) -> u64 {
    match (from.is_float(), to) {
        (true, Type::F32) => (float(a, from) as f32).to_bits().into(),
        (true, Type::F64) => float(a, from).to_bits(),
        (true, _) => {
            let least = if to.is_signed() { -1 << (to.width() - 1) } else { 0 };
            (float(a, from) as i128).clamp(least, least + (1 << to.width()) - 1) as u64
        }
        (false, Type::F32) => (integer(a, from) as f32).to_bits().into(),
        (false, Type::F64) => (integer(a, from) as f64).to_bits(),
        (false, _) => to.extend(a),
    }
}

/// A method of floats, on the bits of three operands. It ignores those that it does not take.
#[derive(Clone, Copy)]
pub(super) struct Math(pub fn([u64; 3], Type) -> u64);

impl Math {
    pub fn read(words: &mut Words) -> Self {
        macro_rules! methods {
            ($($unary:ident)*; $($binary:ident)*) => {
                match words.next() {
                    $(Some(stringify!($unary)) => Self(|[a, ..], ty| as_floats!(ty, [a] => a.$unary())),)*
                    $(Some(stringify!($binary)) => Self(|[a, b, _], ty| as_floats!(ty, [a, b] => a.$binary(b))),)*
                    Some("powi") => Self(|[a, b, _], ty| as_floats!(ty, [a] => a.powi(b as i32))),
                    Some("mul_add") => Self(|[a, b, c], ty| as_floats!(ty, [a, b, c] => a.mul_add(b, c))),
                    _ => misprint(),
                }
            };
        }
        methods! {
            abs signum floor ceil trunc round round_ties_even sqrt cbrt exp exp2 exp_m1 ln log2 log10 ln_1p
            sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh;
            copysign hypot powf atan2
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every operation against Rust's own, on the values at the edges of each type.
    #[test]
    fn integers_behave_as_in_rust() {
        macro_rules! check {
            ($($rust:ident $ty:ident),*) => {$(
                let (ty, top) = (Type::$ty, $rust::MAX);
                let edges = [0, 1, 2, 7, top / 2 + 1, top - 1, top, $rust::MIN, !0, !4];
                for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                    let (x, y) = (a as u64, b as u64);
                    let wrapping = [
                        (Binary::Add, a.overflowing_add(b)),
                        (Binary::Sub, a.overflowing_sub(b)),
                        (Binary::Mul, a.overflowing_mul(b)),
                    ];
                    for (op, (result, wraps)) in wrapping {
                        assert_eq!((binary(op, x, y, ty), overflows(op, x, y, ty)), (result as u64, wraps));
                    }
                    let others = [
                        (Binary::Div, if b == 0 { 0 } else { a.wrapping_div(b) }),
                        (Binary::Rem, if b == 0 { 0 } else { a.wrapping_rem(b) }),
                        (Binary::Shl, a.wrapping_shl(b as u32)),
                        (Binary::Shr, a.wrapping_shr(b as u32)),
                        (Binary::Xor, a ^ b),
                        (Binary::Min, a.min(b)),
                    ];
                    for (op, result) in others {
                        assert_eq!(binary(op, x, y, ty), result as u64, "{a} and {b} of {ty}");
                    }
                    let unary = [
                        (Unary::Neg, a.wrapping_neg() as u64),
                        (Unary::Not, !a as u64),
                        (Unary::CountOnes, a.count_ones().into()),
                        (Unary::LeadingZeros, a.leading_zeros().into()),
                        (Unary::TrailingZeros, a.trailing_zeros().into()),
                        (Unary::ReverseBits, a.reverse_bits() as u64),
                    ];
                    unary.into_iter().for_each(|(op, result)| assert_eq!(op.apply(x, ty), result));
                    assert_eq!(order(x, y, ty), Some(a.cmp(&b)));
                    assert_eq!(cast(x, ty, Type::F32), (a as f32).to_bits().into());
                    assert_eq!(cast(x, ty, Type::I16), a as i16 as u64);
                }
                for real in [f32::NAN, -1e30, -1.5, 200.7, 3e9, f32::INFINITY] {
                    assert_eq!(cast(real.to_bits().into(), Type::F32, ty), real as $rust as u64);
                }
            )*};
        }
        check!(u8 U8, i8 I8, u32 U32, i32 I32, usize Usize, i64 I64);
    }
}
