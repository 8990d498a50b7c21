//! Proofs made at launch, when the scalars and lengths are known.
//!
//! A kernel's [`Proof`] is a table of operations on [`Interval`]s. Interpreting it gives a `Launch`.

mod arithmetic;
mod covers;
mod disjoint;
mod floats;
mod interval;
mod nodes;
mod sharing;
mod table;

pub use covers::covers;
pub use disjoint::{Role, Term, disjoint};
pub use interval::Interval;
pub use nodes::{Binary, Node, Nodes, Relation};
pub use sharing::{Layout, Need, Segments, with_shared_segments};
pub(crate) use sharing::{Sharing, test_seed};
pub use table::{Proof, evaluate};

use std::ops::Range;

use super::reason::Reason;

pub(crate) const MAX_DIMENSIONS: usize = 6;

/// The iteration space of one launch, and what has been proved about it.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    dimensions: usize,
    starts: [u64; MAX_DIMENSIONS],
    extents: [u64; MAX_DIMENSIONS],
    empty: bool,
    refusal: Option<Reason>,
    assumptions_hold: bool,
    pub(crate) is_regular: bool,
    /// Whether the ratings of its shaders hold.
    pub(crate) is_rated: bool,
    /// Of the longest inner loop, if several threads may share those.
    pub(crate) segment_length: Option<u64>,
    /// The turns of a fold that workgroups may share, and the trips of each.
    pub(crate) fold: Option<[u64; 2]>,
    /// The bits of the first index, and the length, of the part of the outermost loop that counts.
    block: Option<(u64, u64)>,
    footprints: Vec<Footprint>,
}

/// What a launch does to one array, in elements. It may reach past the array's end.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    pub touched: Range<usize>,
    pub written: Range<usize>,
    /// Whether all of `touched` is written, and none of it read.
    pub is_overwritten: bool,
}

impl Launch {
    fn new(block: Option<(u64, u64)>) -> Self {
        Self {
            dimensions: 0,
            starts: [0; MAX_DIMENSIONS],
            extents: [0; MAX_DIMENSIONS],
            empty: false,
            refusal: None,
            assumptions_hold: true,
            is_regular: true,
            is_rated: true,
            segment_length: None,
            fold: None,
            block,
            footprints: Vec::new(),
        }
    }

    /// Adds the next dimension, outermost first. Inexact bounds refuse the launch.
    fn dimension(&mut self, start: Interval, end: Interval, inclusive: bool) {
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
                if let Some(block) = self.block.filter(|_| self.dimensions == 0) {
                    (self.starts[0], self.extents[0]) = block;
                }
                self.dimensions += 1;
            }
            _ => self.refuse(Reason::UnknownBounds),
        }
    }

    /// Unless `condition` surely holds, the loop runs as written, for this reason.
    fn require(&mut self, condition: Interval, reason: &'static str) {
        if !condition.holds() {
            self.refuse(Reason::Compiler(reason));
        }
    }

    /// Gives the indices that are used of the next array.
    fn touches(&mut self, touched: Interval, written: Interval) {
        let index = |value: i128| value.clamp(0, usize::MAX as i128) as usize;
        let range = |indices: Interval| {
            indices.bounds().map_or(0..0, |(low, high)| index(low)..index(high.saturating_add(1)))
        };
        self.footprints.push(Footprint {
            touched: range(touched),
            written: range(written),
            is_overwritten: false,
        });
    }

    /// Keeps no more than so many indices of each dimension, in the middle. The footprints stay.
    pub(crate) fn narrow(&mut self, sides: &[u64]) {
        for ((start, extent), &side) in self.starts.iter_mut().zip(&mut self.extents).zip(sides) {
            let spare = extent.saturating_sub(side);
            (*start, *extent) = (start.wrapping_add(spare / 2), *extent - spare);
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

    pub(crate) fn footprint(&self, array: usize) -> &Footprint {
        &self.footprints[array]
    }

    pub(crate) fn starts(&self) -> &[u64] {
        &self.starts[..self.dimensions]
    }

    pub(crate) fn extents(&self) -> &[u64] {
        &self.extents[..self.dimensions]
    }
}
