//! Rust's wrapping integer operations on intervals. Exact operands give the exact result.

use super::Interval;
use crate::memory::value::Type;

impl Interval {
    /// The range of an operation that is monotonic in each operand while the other is fixed.
    #[inline]
    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        self.if_reached(other, || {
            let (a, b) = (operation(self.low, other.low), operation(self.low, other.high));
            let (c, d) = (operation(self.high, other.low), operation(self.high, other.high));
            Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
        })
    }

    /// The range of `+`, before it wraps.
    fn sum(self, other: Self) -> Self {
        self.if_reached(other, || {
            Self::new(self.low.saturating_add(other.low), self.high.saturating_add(other.high))
        })
    }

    fn difference(self, other: Self) -> Self {
        self.if_reached(other, || {
            Self::new(self.low.saturating_sub(other.high), self.high.saturating_sub(other.low))
        })
    }

    /// Applies `exact`, which need only get the low 64 bits right, or else `bound`, whose
    /// saturated ends lie outside every integer type.
    #[inline]
    fn wrapping(
        self,
        other: Self,
        ty: Type,
        exact: impl FnOnce(i128, i128) -> i128,
        bound: impl FnOnce() -> Self,
    ) -> Self {
        self.if_reached(other, || match (self.value(), other.value()) {
            (Some(a), Some(b)) => Self::from_bits(exact(a, b) as u64, ty),
            _ => Some(bound()).filter(|bound| bound.lies_in(ty)).unwrap_or(Self::of(ty)),
        })
    }

    #[inline]
    fn lies_in(self, ty: Type) -> bool {
        !ty.is_float() && self.fits(ty) == Self::TRUE
    }

    /// `+`.
    #[inline]
    pub fn plus(self, other: Self, ty: Type) -> Self {
        self.wrapping(other, ty, i128::wrapping_add, || self.sum(other))
    }

    /// `-`.
    #[inline]
    pub fn minus(self, other: Self, ty: Type) -> Self {
        self.wrapping(other, ty, i128::wrapping_sub, || self.difference(other))
    }

    /// `*`.
    #[inline]
    pub fn times(self, other: Self, ty: Type) -> Self {
        self.wrapping(other, ty, i128::wrapping_mul, || self.corners(other, i128::saturating_mul))
    }

    /// `/`, where the divisor is not zero.
    #[inline]
    pub fn quotient(self, other: Self, ty: Type) -> Self {
        let zero = Self::exact(0);
        if other == zero {
            return self.if_reached(other, || Self::of(ty));
        }
        self.wrapping(other, ty, i128::wrapping_div, || {
            let by = |divisor| self.corners(divisor, i128::saturating_div);
            by(other.if_less(zero)).hull(by(other.if_greater(zero)))
        })
    }

    /// `%`, where the divisor is not zero.
    #[inline]
    pub fn remainder(self, other: Self, ty: Type) -> Self {
        if other == Self::exact(0) {
            return self.if_reached(other, || Self::of(ty));
        }
        self.wrapping(other, ty, i128::wrapping_rem, || {
            if self.low >= 0 && self.high < other.low {
                return self;
            }
            let limit = other.low.saturating_abs().max(other.high.saturating_abs()) - 1;
            Self::new(self.low.clamp(-limit, 0), self.high.clamp(0, limit))
        })
    }

    /// `<<`, where the count is below the width.
    #[inline]
    pub fn shifted_left(self, count: Self, ty: Type) -> Self {
        self.shifted(count, ty, |count| self.times(Self::new(1 << count.low, 1 << count.high), ty))
    }

    /// `>>`, where the count is below the width.
    #[inline]
    pub fn shifted_right(self, count: Self, ty: Type) -> Self {
        self.shifted(count, ty, |count| self.corners(count, |value, by| value >> by).cast(ty))
    }

    #[inline]
    fn shifted(self, count: Self, ty: Type, shift: impl FnOnce(Self) -> Self) -> Self {
        let valid = count.intersection(Self::new(0, i128::from(ty.width()) - 1));
        self.if_reached(count, || if valid.is_empty() { Self::of(ty) } else { shift(valid) })
    }

    /// `&`.
    #[inline]
    pub fn and(self, other: Self, ty: Type) -> Self {
        let bound = || match (self.low >= 0, other.low >= 0) {
            (true, true) => Self::new(0, self.high.min(other.high)),
            (true, false) => Self::new(0, self.high),
            (false, true) => Self::new(0, other.high),
            (false, false) => Self::of(ty),
        };
        self.wrapping(other, ty, |a, b| a & b, bound)
    }

    /// `|`.
    #[inline]
    pub fn or(self, other: Self, ty: Type) -> Self {
        let bound = || self.within_bits_of(other, self.low.max(other.low), ty);
        self.wrapping(other, ty, |a, b| a | b, bound)
    }

    /// `^`.
    #[inline]
    pub fn xor(self, other: Self, ty: Type) -> Self {
        self.wrapping(other, ty, |a, b| a ^ b, || self.within_bits_of(other, 0, ty))
    }

    /// From `low` up to the greatest number that has no higher bit than the operands.
    #[inline]
    fn within_bits_of(self, other: Self, low: i128, ty: Type) -> Self {
        if self.low < 0 || other.low < 0 {
            return Self::of(ty);
        }
        Self::new(low, i128::MAX >> ((self.high | other.high).leading_zeros() - 1))
    }

    /// Unary `-`.
    #[inline]
    pub fn negated(self, ty: Type) -> Self {
        Self::exact(0).minus(self, ty)
    }

    /// `!`.
    #[inline]
    pub fn inverted(self, ty: Type) -> Self {
        Self::from_bits(u64::MAX, ty).minus(self, ty)
    }

    /// `as`.
    #[inline]
    pub fn cast(self, ty: Type) -> Self {
        self.wrapping(self, ty, |value, _| value, || self)
    }

    /// Whether `+` overflows.
    #[inline]
    pub fn plus_overflows(self, other: Self, ty: Type) -> Self {
        self.sum(other).fits(ty).inverted(Type::Bool)
    }

    /// Whether `-` overflows.
    #[inline]
    pub fn minus_overflows(self, other: Self, ty: Type) -> Self {
        self.difference(other).fits(ty).inverted(Type::Bool)
    }

    /// Whether `*` overflows.
    #[inline]
    pub fn times_overflows(self, other: Self, ty: Type) -> Self {
        self.corners(other, i128::saturating_mul).fits(ty).inverted(Type::Bool)
    }
}
