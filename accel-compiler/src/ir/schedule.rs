//! How a kernel's iterations are dealt out to threads, tiles and vectors.

use super::defined::Cell;
use super::{
    Block, Contraction, Formula, Label, Mapping, Nest, Pieces, Reduction, Segment, Segmented,
    Stencil, Value, VarId, Variant,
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
    /// For unroll-and-jam.
    pub jammed: Option<Box<Pieces>>,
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

/// The fast variant with no inner loops, so that a thread's items can share the loads in them. Its
/// dimensions are the kernel's.
#[derive(Clone)]
pub struct Unrolled {
    pub nest: Nest,
    pub variant: Variant,
    pub interior: Option<Interior>,
    /// What a regular launch has shown.
    pub conditions: Vec<Formula>,
}

/// A box of iterations that are far enough from the edges to need no clamps, wraps or tests.
#[derive(Clone)]
pub struct Interior {
    /// Computes `is_inside` from the counters.
    pub test: Block,
    pub is_inside: Value,
    /// Stands for the variant's there.
    pub body: Block,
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
