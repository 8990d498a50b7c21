//! How a kernel's iterations are dealt out to threads, tiles and vectors.

use super::defined::Cell;
use super::{
    Block, Fetch, Label, Mapping, Nest, Range, Reduction, Segment, Segmented, Stencil, Value,
    VarId, Variant,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Schedule {
    pub grid: Grid,
    /// The mapping that suits any launch and any adapter, for each variant with the fast one first.
    pub usual: Vec<Mapping>,
    /// For the fast variant, beside the usual mapping.
    pub alternatives: Vec<Mapping>,
    /// The loop over a stage's tile, which a workgroup's threads share.
    pub segments: Vec<Segment>,
    pub segmented: Option<Box<Segmented>>,
    pub contraction: Option<Box<Contraction>>,
    pub unrolled: Option<Box<Unrolled>>,
    pub stencil: Option<Box<Stencil>>,
    /// Why it must stay off the GPU.
    pub gpu_veto: Option<&'static str>,
    /// How closely the GPU must match rayon in each array and in each reduction.
    pub agreements: BTreeMap<Cell, Agreement>,
    /// On rayon, the loops of the fast variant whose sums have several accumulators.
    pub split_sums: BTreeMap<Label, SplitSums>,
    pub cpu: CpuCode,
}

/// The functions that run a kernel on the host. A variant with none runs the other's.
#[derive(Clone, Default)]
pub struct CpuCode {
    pub fast: Option<TaskCode>,
    pub checked: Option<TaskCode>,
    /// For the contraction.
    pub blocking: Option<Blocking>,
}

#[derive(Clone)]
pub struct TaskCode {
    /// It has a copy for this instruction set, and for each narrower one.
    pub vectors: Vectors,
    /// The loops that its meter can stop.
    pub charges: BTreeMap<Label, Charge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vectors {
    Baseline,
    Avx2,
    Avx512,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Charge {
    /// Of one trip.
    pub cost: u32,
    /// Whether the work counts against an allowance, and whether that starts afresh with the loop.
    pub is_limited: bool,
    pub renews: bool,
    /// The trips that are charged for at a time, if not each.
    pub strip: Option<u32>,
}

#[derive(Clone)]
pub struct Blocking {
    /// Those whose state is in registers at once.
    pub rows: u32,
    /// The variables that are known never to hold NaN.
    pub numbers: BTreeSet<VarId>,
}

/// What the choice of mappings starts from.
#[derive(Clone, Default)]
pub struct Grid {
    /// The dimensions, starting with the one along which neighbouring threads lie.
    pub order: Vec<usize>,
    /// Whether the body is worth a copy for each of several items.
    pub is_light: bool,
    /// The number of statements with the inner loops written out, if they can be.
    pub unrolled_length: Option<usize>,
    /// Whether a thread runs loops of its own.
    pub has_loops: bool,
    /// A dimension along which some access walks through memory, while it leaps along the last one.
    pub crossing: Option<usize>,
}

/// An iteration, cut into three pieces around the inner loop whose loads its neighbours share.
#[derive(Clone)]
pub struct Contraction {
    /// Has the values of the pieces.
    pub nest: Nest,
    pub variant: Variant,
    /// For each dimension. The pieces take these, and `trip`, as given.
    pub counters: Vec<Value>,
    pub across: usize,
    pub down: Option<usize>,
    pub trip: Value,
    /// Not empty, and within `0..2^31`, if the launch is regular.
    pub trips: Range,
    /// Computes the ends of `trips`.
    pub bounds: Block,
    /// Stores nothing, so it may run for an item that is then dropped. So may `step`.
    pub begin: Block,
    /// Takes the panels' loads as given.
    pub step: Block,
    pub end: Block,
    pub panels: Vec<Panel>,
    /// What `begin` hands to the other pieces, and one step to the next.
    pub variables: Vec<VarId>,
    pub values: Vec<Value>,
}

/// A load of the inner loop that several items share.
#[derive(Clone)]
pub struct Panel {
    pub fetch: Fetch,
    /// The side of the tile along which it varies, if any: 0 across, 1 down.
    pub side: Option<usize>,
    /// Whether neighbours in memory belong to neighbouring trips.
    pub lies_along_trips: bool,
}

/// The fast variant with no inner loops, so that a thread's items can share the loads in them. Its
/// dimensions are the kernel's.
#[derive(Clone)]
pub struct Unrolled {
    pub nest: Nest,
    pub variant: Variant,
}

#[derive(Clone)]
pub struct SplitSums {
    pub accumulators: Vec<Reduction>,
    /// If one of these comes out infinite or NaN, the loop runs again in order.
    pub retried: Vec<VarId>,
    /// A power of two.
    pub lanes: u32,
    /// Fewer iterations are not worth folding the lanes, and keep their order.
    pub shortest: u32,
}

/// The runtime's type of this name says what each asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Bits,
    Digits,
    Sum,
    None,
}

impl Contraction {
    /// Whether it has panels along both sides.
    pub fn is_product(&self) -> bool {
        self.panels.iter().any(|panel| panel.side.is_some())
    }
}
