//! Ranges of integers: making, comparing and narrowing them.

use crate::memory::value::Type;

/// The values that an integer expression may have. A `bool` is 0 or 1, and nothing is known about
/// a float. An empty interval belongs to code that is not reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Interval {
    /// No value.
    pub const EMPTY: Self = Self { low: 1, high: 0 };
    pub(super) const TRUE: Self = Self::exact(1);
    pub(super) const UNDECIDED: Self = Self { low: 0, high: 1 };

    #[inline]
    pub(super) const fn new(low: i128, high: i128) -> Self {
        if low <= high { Self { low, high } } else { Self::EMPTY }
    }

    /// One value.
    #[inline]
    pub const fn exact(value: i128) -> Self {
        Self { low: value, high: value }
    }

    /// Every value of a type.
    #[inline]
    pub const fn of(ty: Type) -> Self {
        if ty.is_float() {
            return Self::new(i128::MIN, i128::MAX);
        }
        let count = 1 << ty.width();
        let low = if ty.is_signed() { -count / 2 } else { 0 };
        Self::new(low, low + count - 1)
    }

    /// The value of type `ty` that has these low bits.
    #[inline]
    pub fn from_bits(bits: u64, ty: Type) -> Self {
        match ty.extend(bits) {
            _ if ty.is_float() => Self::of(ty),
            bits if ty.is_signed() => Self::exact((bits as i64).into()),
            bits => Self::exact(bits.into()),
        }
    }

    /// The least and the greatest value, unless there is none.
    #[inline]
    pub fn bounds(self) -> Option<(i128, i128)> {
        (!self.is_empty()).then_some((self.low, self.high))
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.low > self.high
    }

    #[inline]
    pub(super) fn value(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline]
    pub(super) fn span(self) -> Option<i128> {
        self.high.checked_sub(self.low)
    }

    /// Whether a condition is true wherever it is reached.
    #[inline]
    pub(super) fn holds(self) -> bool {
        self.is_empty() || self == Self::TRUE
    }

    #[inline]
    pub(super) fn intersection(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// The least interval around both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    #[inline]
    pub(super) fn if_reached(self, other: Self, result: impl FnOnce() -> Self) -> Self {
        if self.is_empty() || other.is_empty() { Self::EMPTY } else { result() }
    }

    #[inline]
    fn truth(self, other: Self, always: bool, sometimes: bool) -> Self {
        self.if_reached(other, || Self::new(always.into(), sometimes.into()))
    }

    /// The greatest value alone, or 1 if that is more.
    #[inline]
    pub fn peak(self) -> Self {
        Self::exact(self.high.max(1))
    }

    /// `min`.
    #[inline]
    pub fn least(self, other: Self) -> Self {
        self.if_reached(other, || Self::new(self.low.min(other.low), self.high.min(other.high)))
    }

    /// `max`.
    #[inline]
    pub fn greatest(self, other: Self) -> Self {
        self.if_reached(other, || Self::new(self.low.max(other.low), self.high.max(other.high)))
    }

    /// Whether `ty` has the value.
    #[inline]
    pub fn fits(self, ty: Type) -> Self {
        let inside = self.intersection(Self::of(ty));
        self.truth(self, inside == self, !inside.is_empty())
    }

    /// `<`.
    #[inline]
    pub fn less(self, other: Self) -> Self {
        self.truth(other, self.high < other.low, self.low < other.high)
    }

    /// `<=`.
    #[inline]
    pub fn less_equal(self, other: Self) -> Self {
        self.truth(other, self.high <= other.low, self.low <= other.high)
    }

    /// `==`.
    #[inline]
    pub fn equal(self, other: Self) -> Self {
        let always = self.value().is_some() && self == other;
        self.truth(other, always, !self.intersection(other).is_empty())
    }

    /// `if self { then } else { otherwise }`. An empty branch leaves the other one.
    #[inline]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        then.when(self).hull(otherwise.when(self.inverted(Type::Bool)))
    }

    /// `self`, where it is less than `other`.
    #[inline]
    pub fn if_less(self, other: Self) -> Self {
        let Some(high) = other.high.checked_sub(1) else { return Self::EMPTY };
        self.if_reached(other, || self.if_less_equal(Self::exact(high)))
    }

    /// `self`, where it is at most `other`.
    #[inline]
    pub fn if_less_equal(self, other: Self) -> Self {
        self.if_reached(other, || Self::new(self.low, self.high.min(other.high)))
    }

    /// `self`, where it is greater than `other`.
    #[inline]
    pub fn if_greater(self, other: Self) -> Self {
        let Some(low) = other.low.checked_add(1) else { return Self::EMPTY };
        self.if_reached(other, || self.if_greater_equal(Self::exact(low)))
    }

    /// `self`, where it is at least `other`.
    #[inline]
    pub fn if_greater_equal(self, other: Self) -> Self {
        self.if_reached(other, || Self::new(self.low.max(other.low), self.high))
    }

    /// `self`, where it equals `other`.
    #[inline]
    pub fn if_equal(self, other: Self) -> Self {
        self.intersection(other)
    }

    /// `self`, where it differs from `other`.
    #[inline]
    pub fn if_not_equal(self, other: Self) -> Self {
        self.if_less(other).hull(self.if_greater(other))
    }

    /// `self`, or empty if `condition` cannot be true.
    #[inline]
    pub fn when(self, condition: Self) -> Self {
        self.if_reached(condition.intersection(Self::TRUE), || self)
    }

    /// The values of `start..end`, or of `start..=end`.
    #[inline]
    pub fn index(start: Self, end: Self, inclusive: bool) -> Self {
        let onwards = Self::new(i128::MIN, i128::MAX).if_greater_equal(start);
        if inclusive { onwards.if_less_equal(end) } else { onwards.if_less(end) }
    }
}
