//! An iteration that is cut into pieces around its inner loops, so that one thread can run several side
//! by side and load once what they share. Each still makes its trips in order.

use super::{Block, Formula, Nest, Range, Reduction, Value, VarId, Variant};
use std::ops::Deref;

/// An *item* is one run of `begin`, of a `step` for each trip, and of `end`.
#[derive(Clone)]
pub struct Pieces {
    /// Has the values of the pieces.
    pub nest: Nest,
    pub variant: Variant,
    /// For each dimension. The pieces take these, and the counters of the loops, as given.
    pub counters: Vec<Value>,
    /// Outermost first. A *trip* is one run of the innermost's body.
    pub loops: Vec<InnerLoop>,
    /// Stores nothing, so it may run for an item that is then dropped. So may `step`.
    pub begin: Block,
    /// Values of `begin`, with the truth that each has if the item comes to its loops.
    pub conditions: Vec<(Value, bool)>,
    /// What `begin` hands to the first step, and each step to the next.
    pub variables: Vec<VarId>,
    pub values: Vec<Value>,
    /// Takes the panels' values as given. It does nothing on a trip beyond the item's own ranges.
    pub step: Block,
    pub panels: Vec<Panel>,
    /// The whole item once more, with `results` in place of its loops.
    pub end: Block,
    /// The value that stands for each variable as the last step leaves it.
    pub results: Vec<(VarId, Value)>,
    /// Whether all but `end` may run where the loop as written would not. Their indices are then
    /// clamped, and what they compute there is not used.
    pub speculates: bool,
    /// Makes the `conditions` from the counters, if an item for which they hold speculates on nothing.
    pub outline: Option<Block>,
    pub fold: Option<Fold>,
}

/// If the launch is regular, its bounds lie within 2^30 of zero, and a uniform range is not empty.
#[derive(Clone)]
pub struct InnerLoop {
    pub index: Value,
    pub range: Range,
    /// Computes the ends of the range from the counters of the dimensions.
    pub bounds: Block,
}

/// A loop around the others, as over the centres of a search for the nearest. Each of its turns is an
/// item. One thread runs `open`, the `end` of each in order, and `close`.
#[derive(Clone)]
pub struct Fold {
    pub turns: InnerLoop,
    pub open: Block,
    pub close: Block,
    /// Makes the `handed` values from the results, on the thread that made those. `end` takes them instead.
    pub finish: Block,
    pub handed: Vec<Value>,
    /// What `open` hands to the others, beside all variables and private arrays.
    pub values: Vec<Value>,
    /// Its counter in the kernel's own nest.
    pub original: Value,
    /// If a turn can fail a check, true until one has.
    pub is_sound: Option<VarId>,
    pub parts: Option<FoldParts>,
}

/// For a fold whose turns several workgroups may share.
#[derive(Clone)]
pub struct FoldParts {
    /// Stands for that of the pieces.
    pub end: Block,
    /// If the fold keeps an arg-min, `end` sets this on a turn that it takes.
    pub is_taken: Option<VarId>,
    /// The turns, and the trips of each.
    pub lengths: [Formula; 2],
}

/// A value of the step that several items share: a load, what is made from loads, or a condition.
#[derive(Clone)]
pub struct Panel {
    pub value: Value,
    /// Makes it from the counters.
    pub block: Block,
    /// The side of a tile along which it varies, if any: 0 across, 1 down.
    pub side: Option<usize>,
    /// Whether neighbours in memory belong to neighbouring trips.
    pub lies_along_trips: bool,
}

/// Pieces whose items form a table, in which each panel is the same along the rows or down the columns.
#[derive(Clone)]
pub struct Contraction {
    pub pieces: Pieces,
    /// The dimensions that are numbered through as one, across and down, each with its fastest first.
    /// With a fold, its turns lie across. The other dimensions make a batch.
    pub sides: [Vec<usize>; 2],
    /// What the parts combine, if its trips or the turns of its fold may be cut into parts.
    pub accumulators: Vec<Reduction>,
}

impl Deref for Contraction {
    type Target = Pieces;

    fn deref(&self) -> &Pieces {
        &self.pieces
    }
}

impl Pieces {
    pub fn fold_parts(&self) -> Option<&FoldParts> {
        self.fold.as_ref()?.parts.as_ref()
    }

    /// Whether its range differs from one item to the next.
    pub fn is_ragged(&self, inner: &InnerLoop) -> bool {
        !(self.nest.is_uniform(inner.range.start) && self.nest.is_uniform(inner.range.end))
    }
}

impl Contraction {
    /// Whether it has panels along both sides.
    pub fn is_product(&self) -> bool {
        self.panels.iter().any(|panel| panel.side.is_some())
    }

    /// Whether it fits blocks, and all items come to its loop.
    pub fn is_plain(&self) -> bool {
        self.fits_blocks() && !self.speculates
    }

    /// Whether all items inside its outline make all trips of one loop with natural bounds, load only what they
    /// would as written, make no check and add to no total.
    pub fn fits_blocks(&self) -> bool {
        let [InnerLoop { range, .. }] = self.loops[..] else { return false };
        let is_natural =
            !self.nest.ty(range.start).is_signed() || self.nest.integer(range.start) >= Some(0);
        is_natural
            && !range.inclusive
            && (!self.speculates || self.outline.is_some() && self.is_product())
            && !self.variant.can_fault
            && self.fold.is_none()
            && self.nest.shared_in(&self.nest.body).is_empty()
            && (self.counters.len() == 1 || !self.sides[1].is_empty())
    }
}
