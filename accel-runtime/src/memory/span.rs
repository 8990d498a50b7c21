//! Where a borrowed sequence lies, and how it is borrowed.

use std::ops::{Bound, Range, RangeBounds};

use super::value::{Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Borrow {
    Shared,
    Unique,
}

/// Where the items of a slice lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub(crate) start: usize,
    pub(crate) item: usize,
    pub(crate) count: usize,
}

impl Span {
    /// All of `items`.
    #[inline]
    pub fn of<T>(items: &[T]) -> Self {
        Self { start: items.as_ptr().addr(), item: size_of::<T>(), count: items.len() }
    }

    /// The item at `index`, or none. All of them, if the index was wrongly taken for a `usize`.
    #[inline]
    pub fn at<I>(self, index: &I) -> Self {
        if Type::of::<I>() != Type::of::<usize>() {
            return self;
        }
        let index = Value::of(index).bits() as usize;
        self.part(&(index..=index))
    }

    /// Those of `range` that are there.
    #[inline]
    pub fn part(self, range: &impl RangeBounds<usize>) -> Self {
        let first = if let Bound::Included(&first) = range.start_bound() {
            first.min(self.count)
        } else {
            0
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.count,
        };
        Self {
            start: self.start + first * self.item,
            item: self.item,
            count: end.clamp(first, self.count) - first,
        }
    }

    pub(crate) fn addresses(self) -> Range<usize> {
        self.start..self.start.saturating_add(self.item * self.count)
    }
}
