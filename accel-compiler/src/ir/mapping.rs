//! The ways to deal a kernel's iterations out to GPU threads. All of them give the same bits, but for
//! the order of a sum under a hint or in segments.

use super::{ArrayId, Block, Scalar, Value};
use std::fmt;

pub const WORKGROUP_SIZE: u32 = 256;

#[derive(Clone)]
pub struct Mapping {
    pub workgroup: u32,
    pub shape: Shape,
    pub rank: Rank,
    /// Whether the last levels of a reduction's tree pass through subgroups.
    pub uses_subgroups: bool,
    /// The constant tables that a workgroup copies into its own memory.
    pub near_tables: Vec<ArrayId>,
    /// Whether it runs the kernel's unrolled form.
    pub is_unrolled: bool,
}

/// When the runtime takes a mapping.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// Whenever it can.
    Hinted,
    /// Until it has measured, if the launch has this many workgroups. The first that does is taken.
    Likely(u32),
    /// Once it has found it fastest.
    Possible,
}

#[derive(Clone)]
pub enum Shape {
    /// A thread takes `spans` indices of each dimension. A workgroup has `lanes` threads in each, or with
    /// none given, threads are numbered through the whole space.
    Flat {
        spans: Vec<u32>,
        lanes: Option<Vec<u32>>,
        ahead: Vec<Fetch>,
    },
    /// A workgroup takes one index, and shares the loops inside.
    Segments,
    /// Runs the kernel's [`Segmented`](super::Segmented) form, whose sums have another order.
    Segmented,
    /// The `turned` loads are made with the threads lying down the tile, and change hands in workgroup
    /// memory.
    Tile {
        tile: Tile,
        turned: Vec<Fetch>,
    },
    Contraction {
        tile: Tile,
        staging: Staging,
    },
}

#[derive(Clone, Copy)]
pub struct Staging {
    /// What a thread takes, across and down.
    pub items: [u32; 2],
    /// The trips whose panels are staged at a time.
    pub depth: u32,
    /// The trips that are written out in one round of the innermost loop.
    pub unrolled: u32,
}

/// A load, and the statements that make it from the counters.
#[derive(Clone)]
pub struct Fetch {
    pub load: Value,
    pub array: ArrayId,
    pub index: Value,
    pub block: Block,
}

/// The box that a workgroup takes. Neighbouring threads lie across it.
#[derive(Clone, Copy, PartialEq)]
pub struct Tile {
    pub across: usize,
    pub down: Option<usize>,
    /// Across and down, as powers of two.
    pub sides: [u32; 2],
}

impl Mapping {
    pub fn new(shape: Shape, rank: Rank) -> Self {
        let workgroup = match &shape {
            Shape::Contraction { tile, staging: Staging { items, .. } } => {
                tile.area() / (items[0] * items[1])
            }
            _ => WORKGROUP_SIZE,
        };
        Self {
            workgroup,
            shape,
            rank,
            uses_subgroups: false,
            near_tables: Vec::new(),
            is_unrolled: false,
        }
    }

    /// The indices of each dimension that one thread takes, or else one workgroup.
    pub fn spans(&self, dimensions: usize) -> Vec<u32> {
        match &self.shape {
            Shape::Flat { spans, lanes: None, .. } => spans.clone(),
            Shape::Flat { spans, lanes: Some(lanes), .. } => {
                spans.iter().zip(lanes).map(|(a, b)| a * b).collect()
            }
            Shape::Segments | Shape::Segmented => vec![1; dimensions],
            Shape::Tile { tile, .. } | Shape::Contraction { tile, .. } => (0..dimensions)
                .map(|d| tile.side_of(d).map_or(1, |side| tile.sides[side]))
                .collect(),
        }
    }

    pub fn needs_regular_launch(&self) -> bool {
        match &self.shape {
            Shape::Contraction { .. } => true,
            Shape::Tile { turned, .. } => !turned.is_empty(),
            _ => self.is_unrolled,
        }
    }

    /// The loads that are made outside the iteration.
    pub fn fetches(&self) -> &[Fetch] {
        match &self.shape {
            Shape::Flat { ahead: all, .. } | Shape::Tile { turned: all, .. } => all,
            _ => &[],
        }
    }
}

impl Tile {
    pub fn area(self) -> u32 {
        self.sides[0] * self.sides[1]
    }

    /// 0 for the dimension across, and 1 for the one down.
    pub fn side_of(self, dimension: usize) -> Option<usize> {
        [Some(self.across), self.down].iter().position(|&other| other == Some(dimension))
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides = |tile: &Tile| match tile.down {
            Some(down) if down < tile.across => format!("{} x {}", tile.sides[1], tile.sides[0]),
            Some(_) => format!("{} x {}", tile.sides[0], tile.sides[1]),
            None => tile.sides[0].to_string(),
        };
        match &self.shape {
            Shape::Flat { spans, lanes, .. } => {
                let list =
                    |all: &[u32]| all.iter().map(u32::to_string).collect::<Vec<_>>().join(" x ");
                let lanes = lanes.as_ref().map(|lanes| format!(", {} threads", list(lanes)));
                write!(f, "{} a thread{}", list(spans), lanes.unwrap_or_default())
            }
            Shape::Segments => write!(f, "a workgroup a tile"),
            Shape::Segmented => write!(f, "segmented"),
            Shape::Tile { tile, turned } if turned.is_empty() => {
                write!(f, "tiles of {}", sides(tile))
            }
            Shape::Tile { tile, .. } => write!(f, "transposed tiles of {}", sides(tile)),
            Shape::Contraction { tile, staging } => {
                let how = if staging.unrolled == staging.depth { ", unrolled" } else { "" };
                write!(f, "staged tiles of {}{how}", sides(tile))
            }
        }?;
        if self.workgroup != WORKGROUP_SIZE {
            write!(f, ", {} threads", self.workgroup)?;
        }
        f.write_str(if self.is_unrolled { ", unrolled" } else { "" })?;
        f.write_str(if self.uses_subgroups { ", subgroups" } else { "" })?;
        f.write_str(if self.near_tables.is_empty() { "" } else { ", tables in workgroup memory" })
    }
}

pub fn register_bytes(ty: Scalar) -> u32 {
    ty.bits().max(32) / 8
}
