//! The ways to deal a kernel's iterations out to GPU threads. All of them give the same bits, but for
//! the order of a sum under a hint, in segments or in parts, and that of a total over several items at once.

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
    /// Whether it updates 64-bit accumulators in one atomic operation, which not every adapter has.
    pub uses_wide_atomics: bool,
    /// The constant tables that a workgroup copies into its own memory.
    pub near_tables: Vec<ArrayId>,
    /// Whether it runs the kernel's unrolled form.
    pub is_unrolled: bool,
    /// If blocks in that form's interior run its own body, the loads that they make ahead.
    pub interior: Option<Vec<Fetch>>,
}

/// When the runtime takes a mapping.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// Whenever it can.
    Hinted,
    /// Until it has measured, if the launch has this many workgroups. The first that does is taken.
    Likely(u32),
    /// Until it has measured, if it promises the shortest time. When its tiles are full and fill the GPU, it
    /// has this many tenths of the usual mapping's speed.
    Rated(u32),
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
    /// Many workgroups share a scan's only tile, a run of rounds each.
    Chain(Chain),
    /// Runs the kernel's [`Segmented`](super::Segmented) form, whose sums have another order.
    Segmented,
    /// The `turned` loads are made with the threads lying down the tile, and change hands in workgroup
    /// memory.
    Tile {
        tile: Tile,
        turned: Vec<Fetch>,
    },
    Contraction(Tiling),
    Jam(Jam),
}

/// Each workgroup is a *link*, which finds its start in the records that earlier ones post.
#[derive(Clone, Copy)]
pub struct Chain {
    /// The iterations in a link, which are whole rounds.
    pub length: u32,
    /// The [`stretch`](super::Segment::stretch) of the rounds that fold a link.
    pub stretch: u32,
    /// The 64-bit words from one record to the next. It needs one for each 32 bits of the running variables.
    pub words: u32,
}

/// The items that a thread runs through their loops together.
#[derive(Clone)]
pub struct Jam {
    /// The indices of each dimension. They are neighbours, but in the `interleaved` one.
    pub spans: Vec<u32>,
    /// Here neighbouring threads have neighbouring items, so that their accesses coalesce.
    pub interleaved: Option<usize>,
    /// The trips that are written out in one round of the innermost loop.
    pub unrolled: u32,
}

/// The part of a contraction's table that a workgroup takes at a time.
#[derive(Clone)]
pub struct Tiling {
    /// Those of the contraction's sides.
    pub dimensions: [Vec<usize>; 2],
    /// Across and down, as powers of two.
    pub sides: [u32; 2],
    /// Whether several workgroups share its trips, or the turns of its fold, which gives its sums another order.
    pub has_parts: bool,
    /// What a thread takes, across and down.
    pub items: [u32; 2],
    /// Whether a thread ends its rows of items in a loop, which keeps the code short.
    pub rolls_end: bool,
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
            Shape::Contraction(Tiling { sides, items, .. }) => {
                sides[0] * sides[1] / (items[0] * items[1])
            }
            _ => WORKGROUP_SIZE,
        };
        Self {
            workgroup,
            shape,
            rank,
            uses_subgroups: false,
            uses_wide_atomics: false,
            near_tables: Vec::new(),
            is_unrolled: false,
            interior: None,
        }
    }

    /// The indices of each dimension that one thread takes, or else one workgroup.
    pub fn spans(&self, dimensions: usize) -> Vec<u32> {
        match &self.shape {
            Shape::Flat { spans, lanes: None, .. } | Shape::Jam(Jam { spans, .. }) => spans.clone(),
            Shape::Flat { spans, lanes: Some(lanes), .. } => {
                spans.iter().zip(lanes).map(|(a, b)| a * b).collect()
            }
            Shape::Segments | Shape::Chain(_) | Shape::Segmented => vec![1; dimensions],
            Shape::Contraction(Tiling { dimensions: joined, sides, .. }) => {
                let side_of = |d| joined.iter().position(|side| side.first() == Some(&d));
                (0..dimensions).map(|d| side_of(d).map_or(1, |side| sides[side])).collect()
            }
            Shape::Tile { tile, .. } => (0..dimensions)
                .map(|d| tile.side_of(d).map_or(1, |side| tile.sides[side]))
                .collect(),
        }
    }

    /// For each dimension, the one whose span it shares. They are numbered through as one.
    pub fn joins(&self, dimensions: usize) -> Vec<usize> {
        let sides =
            if let Shape::Contraction(tiling) = &self.shape { &tiling.dimensions[..] } else { &[] };
        (0..dimensions)
            .map(|d| sides.iter().find(|side| side.contains(&d)).map_or(d, |side| side[0]))
            .collect()
    }

    /// Whether it runs in stages, which hand on partial results.
    pub fn has_parts(&self) -> bool {
        matches!(
            self.shape,
            Shape::Chain(_) | Shape::Segmented | Shape::Contraction(Tiling { has_parts: true, .. })
        )
    }

    pub fn needs_regular_launch(&self) -> bool {
        match &self.shape {
            Shape::Contraction(_) | Shape::Jam(_) => true,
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
        let list = |all: &[u32]| all.iter().map(u32::to_string).collect::<Vec<_>>().join(" x ");
        match &self.shape {
            Shape::Flat { spans, lanes, .. } => {
                let lanes = lanes.as_ref().map(|lanes| format!(", {} threads", list(lanes)));
                write!(f, "{} a thread{}", list(spans), lanes.unwrap_or_default())
            }
            Shape::Segments => write!(f, "a workgroup a tile"),
            Shape::Chain(_) => write!(f, "a chain of workgroups"),
            Shape::Segmented => write!(f, "segmented"),
            Shape::Tile { tile, turned } if turned.is_empty() => {
                write!(f, "tiles of {}", sides(tile))
            }
            Shape::Tile { tile, .. } => write!(f, "transposed tiles of {}", sides(tile)),
            Shape::Contraction(Tiling {
                dimensions: [across, down],
                sides: [x, y],
                has_parts,
                ..
            }) => {
                let sides = match (across.first(), down.first()) {
                    (_, None) => vec![*x],
                    (Some(across), Some(down)) if across < down => vec![*x, *y],
                    _ => vec![*y, *x],
                };
                write!(
                    f,
                    "staged tiles of {}{}",
                    list(&sides),
                    if *has_parts { ", in parts" } else { "" }
                )
            }
            Shape::Jam(Jam { spans, interleaved, .. }) => {
                let how = if interleaved.is_some() { ", interleaved" } else { "" };
                write!(f, "{} a thread, jammed{how}", list(spans))
            }
        }?;
        if self.workgroup != WORKGROUP_SIZE {
            write!(f, ", {} threads", self.workgroup)?;
        }
        f.write_str(if self.is_unrolled { ", unrolled" } else { "" })?;
        f.write_str(if self.interior.is_some() { ", edges apart" } else { "" })?;
        f.write_str(if self.uses_subgroups { ", subgroups" } else { "" })?;
        f.write_str(if self.uses_wide_atomics { ", 64-bit atomics" } else { "" })?;
        f.write_str(if self.near_tables.is_empty() { "" } else { ", tables in workgroup memory" })
    }
}

pub fn register_bytes(ty: Scalar) -> u32 {
    ty.bits().max(32) / 8
}
