//! Floats that follow from a launch's arguments. One that is known is the interval of its bits alone.

use super::Interval;
use crate::memory::value::Type;

fn number(bits: Interval, ty: Type) -> Option<f64> {
    let bits = bits.value()? as u64;
    Some(if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
}

fn rounded(number: Option<f64>, ty: Type) -> Interval {
    match number {
        None => Interval::of(ty),
        Some(number) if ty == Type::F32 => Interval::exact((number as f32).to_bits().into()),
        Some(number) => Interval::exact(number.to_bits().into()),
    }
}

/// For `+`, `-`, `*` and `/`, which in `f32` come out the same by way of `f64`.
pub(super) fn binary(op: fn(f64, f64) -> f64, a: Interval, b: Interval, ty: Type) -> Interval {
    rounded(number(a, ty).zip(number(b, ty)).map(|(a, b)| op(a, b)), ty)
}

pub(super) fn converted(a: Interval, from: Type, to: Type) -> Interval {
    let whole = |value: i128| if to == Type::F32 { (value as f32).into() } else { value as f64 };
    rounded(if from.is_float() { number(a, from) } else { a.value().map(whole) }, to)
}

/// No comparison with that of a NaN is decided.
pub(super) fn rank(bits: Interval, ty: Type) -> Interval {
    let known = number(bits, ty).filter(|number| !number.is_nan()).map(|number| {
        let size = i128::from(number.abs().to_bits());
        if number < 0.0 { -size } else { size }
    });
    known.map_or(Interval::of(Type::I64), Interval::exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comparison_holds_exactly_where_that_of_the_floats_does() {
        let all =
            [f32::NEG_INFINITY, -2.5, -0.0, 0.0, 1e-45, 0.1, f32::MAX, f32::INFINITY, f32::NAN];
        let bits = |x: f32| Interval::exact(x.to_bits().into());
        for (a, b, c) in all.iter().flat_map(|&a| all.map(|b| all.map(|c| (a, b, c)))).flatten() {
            let sum = rank(binary(|a, b| a + b, bits(a), bits(b), Type::F32), Type::F32);
            let limit = rank(bits(c), Type::F32);
            assert_eq!(sum.less_equal(limit).holds(), a + b <= c, "{a} + {b} <= {c}");
            assert_eq!(limit.less(sum).holds(), c < a + b, "{c} < {a} + {b}");
        }
    }
}
