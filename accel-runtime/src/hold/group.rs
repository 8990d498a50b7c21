//! The holds of all columns of one variable or field, which share its borrow.

use crate::hold::{Borrow, Held, Hold, Mirror};
use crate::layout::Column;
use crate::value::Value;

/// The mirrors of `N` columns.
pub struct Mirrors<const N: usize>([Mirror; N]);

/// The holds of `N` columns, with `M` facts such as lengths, which the borrow keeps true.
pub struct Holds<'a, const N: usize, const M: usize> {
    holds: [Hold<'a>; N],
    borrow: Borrow,
    facts: [Value; M],
}

impl<const N: usize> Mirrors<N> {
    /// `is_local` says that the data dies with its holds.
    #[inline]
    pub fn new(is_local: bool) -> Self {
        Self(std::array::from_fn(|_| if is_local { Mirror::local() } else { Mirror::new() }))
    }

    /// Holds that borrow nothing.
    #[inline]
    pub fn idle<'a, const M: usize>(self) -> Holds<'a, N, M> {
        Holds { holds: self.0.map(Mirror::idle), borrow: Borrow::Idle, facts: [Value::NONE; M] }
    }

    /// `is_unique` says that the columns come from a mutable borrow.
    pub fn attach<'a, const M: usize>(
        self,
        is_unique: bool,
        columns: [Column<'a>; N],
        facts: [Value; M],
    ) -> Holds<'a, N, M> {
        let mut columns = columns.into_iter();
        let holds =
            self.0.map(|mirror| mirror.attach_column(columns.next().expect("as many as mirrors")));
        Holds { holds, borrow: if is_unique { Borrow::Unique } else { Borrow::Shared }, facts }
    }

    /// Follows a swap of the two variables.
    #[inline]
    pub fn exchange(&mut self, other: &mut Self) {
        self.0.iter_mut().zip(&mut other.0).for_each(|(a, b)| Mirror::exchange(a, b));
    }
}

impl<const N: usize, const M: usize> Holds<'_, N, M> {
    /// Whether they borrow nothing.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.borrow == Borrow::Idle
    }

    /// Whether kernels may write through them.
    #[inline]
    pub fn is_unique(&self) -> bool {
        self.borrow == Borrow::Unique
    }

    /// Whether running a loop as written would lose something.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.holds.iter().any(Hold::is_tracked)
    }

    /// As they were attached.
    #[inline]
    pub fn facts(&self) -> [Value; M] {
        self.facts
    }

    /// Lends them to a launch.
    #[inline]
    pub fn held(&mut self) -> [Held<'_>; N] {
        self.holds.each_mut().map(Hold::held)
    }

    /// See [`Hold::detach`].
    #[inline]
    pub fn detach(self) -> Mirrors<N> {
        Mirrors(self.holds.map(Hold::detach))
    }

    /// See [`Hold::release`]. An enum's tag comes before its fields, and so is written first.
    #[inline]
    pub fn release(self) -> Mirrors<N> {
        Mirrors(self.holds.map(Hold::release))
    }

    /// See [`Hold::lend`].
    #[inline]
    pub fn lend(self) -> Mirrors<N> {
        Mirrors(self.holds.map(Hold::lend))
    }
}
