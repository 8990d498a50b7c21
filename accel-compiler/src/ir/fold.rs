//! Constant folding, and the identities that keep generated code short.

use super::{Binary, Compare, Const, Math, Nest, Op, Scalar, Unary, Value};

pub enum Folded {
    Const(Const),
    Same(Value),
}

pub fn fold(nest: &Nest, op: &Op, ty: Scalar) -> Option<Folded> {
    let constants: Option<Vec<Const>> = op.operands().iter().map(|&v| nest.constant(v)).collect();
    match constants.and_then(|constants| evaluate(op, ty, &constants)) {
        Some(constant) => Some(Folded::Const(constant)),
        None => simplify(nest, op, ty),
    }
}

pub fn evaluate(op: &Op, ty: Scalar, operands: &[Const]) -> Option<Const> {
    match (op, operands) {
        (&Op::Unary(op, _), &[a]) => unary(op, a),
        (&Op::Binary(op, ..), &[a, b]) if ty.is_float() => {
            // One rounding through `f64` is exact for these: it has over twice the digits.
            float_binary(op, a.float()?, b.float()?).map(|value| Const::rounding(ty, value))
        }
        (&Op::Binary(op, ..), &[a, b]) => {
            integer_binary(op, a.integer()?, b.integer()?).map(|value| Const::wrapping(ty, value))
        }
        (&Op::Compare(op, ..), &[a, b]) => Some(Const::from(match a.integer() {
            Some(a) => compare(op, a, b.integer()?),
            None => compare(op, a.float()?, b.float()?),
        })),
        (&Op::Overflows(op, ..), &[a, b]) => {
            // A product that wraps `i128` is negative, and so outside `u64` as it should be.
            let exact = integer_binary(op, a.integer()?, b.integer()?)?;
            Some(Const::from(exact < a.ty.least() || exact > a.ty.greatest()))
        }
        (Op::Cast(_), &[a]) => cast(a, ty),
        (Op::Bitcast(_), &[a]) => Some(Const { ty, bits: a.bits }),
        (Op::Math(Math::Sqrt, _), &[a]) => Some(Const::rounding(ty, a.float()?.sqrt())),
        _ => None,
    }
}

fn unary(op: Unary, a: Const) -> Option<Const> {
    let (ty, width) = (a.ty, a.ty.bits());
    if ty.is_float() {
        return Some(Const { ty, bits: a.bits ^ (1 << (width - 1)) });
    }
    let top_aligned = a.bits << (64 - width);
    let count = |count: u32| Const::wrapping(Scalar::U32, count.min(width).into());
    Some(match op {
        Unary::Neg => Const::wrapping(ty, -a.integer()?),
        Unary::Not => Const::wrapping(ty, !a.integer()?),
        Unary::CountOnes => count(top_aligned.count_ones()),
        Unary::LeadingZeros => count(top_aligned.leading_zeros()),
        Unary::TrailingZeros => count(a.bits.trailing_zeros()),
        Unary::ReverseBits => Const::wrapping(ty, top_aligned.reverse_bits().into()),
    })
}

fn integer_binary(op: Binary, a: i128, b: i128) -> Option<i128> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b)?,
        Binary::Rem => a.checked_rem(b)?,
        Binary::Shl => a << (b & 63),
        Binary::Shr => a >> (b & 63),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    })
}

fn float_binary(op: Binary, a: f64, b: f64) -> Option<f64> {
    match op {
        Binary::Add => Some(a + b),
        Binary::Sub => Some(a - b),
        Binary::Mul => Some(a * b),
        Binary::Div => Some(a / b),
        Binary::Rem => Some(a % b),
        _ => None,
    }
}

fn compare<T: PartialOrd>(op: Compare, a: T, b: T) -> bool {
    match op {
        Compare::Less => a < b,
        Compare::LessEqual => a <= b,
        Compare::Equal => a == b,
    }
}

fn cast(a: Const, to: Scalar) -> Option<Const> {
    Some(match (a.integer(), to) {
        (Some(a), Scalar::F32) => Const::from(a as f32),
        (Some(a), Scalar::F64) => Const::from(a as f64),
        (Some(a), _) => Const::wrapping(to, a),
        (None, _) if to.is_float() => Const::rounding(to, a.float()?),
        (None, _) => Const::wrapping(to, (a.float()? as i128).clamp(to.least(), to.greatest())),
    })
}

fn simplify(nest: &Nest, op: &Op, ty: Scalar) -> Option<Folded> {
    let truth = |value: bool| Some(Folded::Const(value.into()));
    match *op {
        Op::Cast(a) if nest.ty(a) == ty => Some(Folded::Same(a)),
        Op::Cast(a) if ty.is_integer() => uncast(nest, a, ty).map(Folded::Same),
        Op::Unary(Unary::Not, a) => match *nest.op(a) {
            Op::Unary(Unary::Not, inner) => Some(Folded::Same(inner)),
            _ => None,
        },
        Op::Select(_, a, b) if a == b => Some(Folded::Same(a)),
        Op::Select(condition, a, b)
            if ty == Scalar::Bool && (nest.integer(a), nest.integer(b)) == (Some(1), Some(0)) =>
        {
            Some(Folded::Same(condition))
        }
        Op::Select(condition, a, b) => {
            Some(Folded::Same(if nest.integer(condition)? == 1 { a } else { b }))
        }
        Op::Compare(op, a, b) if !nest.ty(a).is_float() => match op {
            _ if a == b => truth(op != Compare::Less),
            Compare::Equal if nest.constant(b) == Some(true.into()) => Some(Folded::Same(a)),
            Compare::Less if nest.integer(b) == Some(nest.ty(b).least()) => truth(false),
            Compare::LessEqual if nest.integer(a) == Some(nest.ty(a).least()) => truth(true),
            Compare::LessEqual if nest.integer(b) == Some(nest.ty(b).greatest()) => truth(true),
            _ => None,
        },
        Op::Overflows(op, a, b) => match (op, nest.integer(a), nest.integer(b)) {
            (_, _, Some(0)) | (Binary::Add, Some(0), _) => truth(false),
            (Binary::Mul, _, Some(1)) | (Binary::Mul, Some(0 | 1), _) => truth(false),
            _ => None,
        },
        Op::Binary(Binary::Rem, _, by) if nest.integer(by) == Some(1) => {
            Some(Folded::Const(Const::small(ty, 0)))
        }
        Op::Binary(op, a, b) if !ty.is_float() => simplify_integer(nest, op, a, b),
        _ => None,
    }
}

/// The integer of type `ty` that `value` was cast from, if no cast on the way has lost a bit of it.
fn uncast(nest: &Nest, value: Value, ty: Scalar) -> Option<Value> {
    let own = nest.ty(value);
    match *nest.op(value) {
        _ if own == ty => Some(value),
        Op::Cast(from) if own.is_integer() && own.bits() >= ty.bits() => uncast(nest, from, ty),
        _ => None,
    }
}

fn simplify_integer(nest: &Nest, op: Binary, a: Value, b: Value) -> Option<Folded> {
    use Binary::{Add, And, Div, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
    let is_bool = nest.ty(a) == Scalar::Bool;
    let kept = match (op, nest.integer(a), nest.integer(b)) {
        (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => a,
        (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) => b,
        (Mul | And, Some(0), _) => a,
        (Mul | And, _, Some(0)) => b,
        (And, _, Some(1)) | (Or, Some(1), _) if is_bool => a,
        (And, Some(1), _) | (Or, _, Some(1)) if is_bool => b,
        (Min | Max | And | Or, ..) if a == b => a,
        (Max, _, Some(least)) if least == nest.ty(a).least() => a,
        // A counter that is worked out from its distance to its start.
        (Add, ..) => match (nest.op(a), nest.op(b)) {
            (_, &Op::Binary(Sub, x, y)) if y == a => x,
            (&Op::Binary(Sub, x, y), _) if y == b => x,
            _ => return None,
        },
        // The length of `x[start..start + n]`.
        (Sub, ..) => match *nest.op(a) {
            Op::Binary(Add, x, y) if x == b => y,
            Op::Binary(Add, x, y) if y == b => x,
            _ => return None,
        },
        _ => return None,
    };
    Some(Folded::Same(kept))
}
