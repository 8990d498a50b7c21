//! How a kernel's iterations are dealt out to threads, tiles and vectors.

use super::defined::Cell;
use super::{
    Block, Contraction, CpuCode, Formula, Mapping, Nest, Pieces, Segment, Segmented, Stencil,
    Value, Variant,
};
use std::collections::BTreeMap;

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
    pub cpu: CpuCode,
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

/// The runtime's type of this name says what each asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Bits,
    Digits,
    Sum,
    None,
}
