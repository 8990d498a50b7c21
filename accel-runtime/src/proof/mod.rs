//! Proofs made at launch, when the scalars and lengths are known.
//!
//! A kernel's `prove` function is straight-line code over [`Interval`]s, which reports what it
//! finds to a [`Launch`].

mod arithmetic;
mod covers;
mod disjoint;
mod interval;

pub use covers::covers;
pub use disjoint::{Role, Term, disjoint};
pub use interval::Interval;

use crate::reason::Reason;

pub(crate) const MAX_DIMENSIONS: usize = 6;

/// The iteration space of one launch, and what has been proved about it.
#[derive(Debug)]
pub struct Launch {
    dimensions: usize,
    starts: [u64; MAX_DIMENSIONS],
    extents: [u64; MAX_DIMENSIONS],
    empty: bool,
    refusal: Option<Reason>,
    assumptions_hold: bool,
    /// A bit for each array. Those past the last bit are simply uploaded.
    overwritten: u128,
}

impl Launch {
    pub(crate) fn new() -> Self {
        Self {
            dimensions: 0,
            starts: [0; MAX_DIMENSIONS],
            extents: [0; MAX_DIMENSIONS],
            empty: false,
            refusal: None,
            assumptions_hold: true,
            overwritten: 0,
        }
    }

    /// Adds the next dimension, outermost first. Inexact bounds refuse the launch.
    #[inline]
    pub fn dimension(&mut self, start: Interval, end: Interval, inclusive: bool) {
        let indices = Interval::index(start, end, inclusive);
        if indices.is_empty() {
            self.empty = true;
            return;
        }
        let exact = start.value().is_some() && end.value().is_some();
        let extent = indices.span().and_then(|span| u64::try_from(span).ok()?.checked_add(1));
        match extent {
            Some(extent) if exact && self.dimensions < MAX_DIMENSIONS => {
                self.starts[self.dimensions] = indices.low as u64;
                self.extents[self.dimensions] = extent;
                self.dimensions += 1;
            }
            _ => self.refuse(Reason::UnknownBounds),
        }
    }

    /// Unless `condition` surely holds, the loop runs as written, for this reason.
    #[inline]
    pub fn require(&mut self, condition: Interval, reason: &'static str) {
        if !condition.holds() {
            self.refuse(Reason::Compiler(reason));
        }
    }

    /// Unless `condition` surely holds, the checked variant runs.
    #[inline]
    pub fn assume(&mut self, condition: Interval) {
        self.assumptions_hold &= condition.holds();
    }

    /// If `condition` is true, the array's old contents are not moved. An empty condition does
    /// not count here, because a write that is never reached overwrites nothing.
    #[inline]
    pub fn overwrites(&mut self, array: usize, condition: Interval) {
        if condition == Interval::TRUE {
            self.overwritten |= bit(array);
        }
    }

    fn refuse(&mut self, reason: Reason) {
        self.refusal.get_or_insert(reason);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.empty
    }

    pub(crate) fn permit(&self) -> Result<(), Reason> {
        match &self.refusal {
            Some(reason) => Err(reason.clone()),
            None if self.dimensions == 0 => Err(Reason::UnknownBounds),
            None => Ok(()),
        }
    }

    pub(crate) fn assumptions_hold(&self) -> bool {
        self.assumptions_hold
    }

    pub(crate) fn is_overwritten(&self, array: usize) -> bool {
        self.overwritten & bit(array) != 0
    }

    pub(crate) fn starts(&self) -> &[u64] {
        &self.starts[..self.dimensions]
    }

    pub(crate) fn extents(&self) -> &[u64] {
        &self.extents[..self.dimensions]
    }
}

#[inline]
fn bit(array: usize) -> u128 {
    if array < u128::BITS as usize { 1 << array } else { 0 }
}
