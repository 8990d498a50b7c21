//! The ways to deal a kernel's iterations out to GPU threads. All of them give the same bits, but for
//! the order of a reduction under a hint.

use super::ahead::{self, Fetch};
use super::contraction::Contraction;
use super::{Kernel, Variant};
use crate::front::directives::Hints;
use crate::ir::{ArrayId, Op, Scalar, Storage};
use std::fmt;

pub const WORKGROUP_SIZE: u32 = 256;
/// Enough loads in flight to fill the memory bus.
const ITEMS_OF_A_LIGHT_BODY: u32 = 4;
/// Each takes a register until its last item has run.
const MOST_LOADS_AHEAD: usize = 96;
/// With more, copies of the body only slow the driver's compiler.
const MOST_ITEMS: u32 = 64;
/// Where a thread of a contraction has few items, this many steps share a loop's overhead.
const UNROLLED_STEPS: u32 = 8;
/// The runtime's limit.
const MOST_ALTERNATIVES: usize = 11;
/// In bytes. Every adapter but the weakest has this much for a workgroup.
const WORKGROUP_MEMORY: u32 = 32 << 10;
const LARGEST_NEAR_TABLES: u32 = 4 << 10;

#[derive(Clone)]
pub struct Mapping {
    pub workgroup: u32,
    pub shape: Shape,
    pub rank: Rank,
    /// Whether the last levels of a reduction's tree pass through subgroups.
    pub uses_subgroups: bool,
    /// The constant tables that a workgroup copies into its own memory.
    pub near_tables: Vec<ArrayId>,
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
    Teams,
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
        Self { workgroup, shape, rank, uses_subgroups: false, near_tables: Vec::new() }
    }

    /// The one that suits any launch and any adapter.
    pub fn usual(kernel: &Kernel, variant: &Variant) -> Self {
        let (order, mut spans) = (&kernel.grid.order, vec![1; kernel.dimensions.len()]);
        if kernel.grid.is_light {
            // Rows that one thread takes share their neighbours in a stencil.
            spans[*order.get(1).unwrap_or(&order[0])] = ITEMS_OF_A_LIGHT_BODY;
        }
        let shape =
            if kernel.teams.is_empty() { flat(kernel, variant, spans, None) } else { Shape::Teams };
        Self::new(shape, Rank::Likely(0))
    }

    /// The indices of each dimension that one thread takes, or else one workgroup.
    pub fn spans(&self, dimensions: usize) -> Vec<u32> {
        match &self.shape {
            Shape::Flat { spans, lanes: None, .. } => spans.clone(),
            Shape::Flat { spans, lanes: Some(lanes), .. } => {
                spans.iter().zip(lanes).map(|(a, b)| a * b).collect()
            }
            Shape::Teams => vec![1; dimensions],
            Shape::Tile { tile, .. } | Shape::Contraction { tile, .. } => (0..dimensions)
                .map(|d| tile.side_of(d).map_or(1, |side| tile.sides[side]))
                .collect(),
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

fn flat(kernel: &Kernel, variant: &Variant, spans: Vec<u32>, lanes: Option<Vec<u32>>) -> Shape {
    let (nest, dimensions) = (&kernel.nest, &kernel.dimensions);
    // A thread beyond the end of a ragged loop must load nothing.
    let is_even = dimensions.iter().all(|d| nest.is_uniform(nest.counted_loop(d.label).range.end));
    let mut ahead = Vec::new();
    if is_even && spans.iter().any(|&span| span > 1) {
        ahead = ahead::fetches(nest, &variant.body, dimensions);
    }
    if distinct_loads(kernel, &ahead, &spans) > MOST_LOADS_AHEAD {
        ahead.clear();
    }
    Shape::Flat { spans, lanes, ahead }
}

fn distinct_loads(kernel: &Kernel, fetches: &[Fetch], spans: &[u32]) -> usize {
    let sources = ahead::sources(&kernel.nest, fetches, &kernel.dimensions, &ahead::items(spans));
    sources.into_iter().flatten().collect::<std::collections::BTreeSet<_>>().len()
}

/// The other mappings of the proved variant, the likeliest first.
pub fn alternatives(kernel: &Kernel, hints: &Hints) -> Vec<Mapping> {
    if hints.workgroup.is_some() || !hints.tile.is_empty() {
        return vec![hinted(kernel, hints)];
    }
    let usual = Mapping::usual(kernel, &kernel.proved);
    let mut all = match &kernel.contraction {
        Some(contraction) => contractions(contraction),
        // Other shapes would add up in another order.
        None if !kernel.reductions.is_empty() => {
            vec![Mapping { uses_subgroups: true, ..usual.clone() }]
        }
        None => [transposes(kernel), stencils(kernel, &usual)].concat(),
    };
    let near_tables = near_tables(kernel);
    if !near_tables.is_empty() && kernel.contraction.is_none() {
        all.push(Mapping { near_tables, rank: Rank::Possible, ..usual });
    }
    all.truncate(MOST_ALTERNATIVES);
    all
}

fn contractions(contraction: &Contraction) -> Vec<Mapping> {
    let tiled = |sides: [u32; 2], items, rank| {
        Some(Mapping::new(contraction_shape(contraction, sides, items)?, rank))
    };
    let all = match (contraction.is_product(), contraction.down) {
        (true, _) => {
            let large = contraction.most_items();
            let sides = large.map(|items| 16 * items);
            let written_out = |mut mapping: Mapping| {
                if let Shape::Contraction { staging, .. } = &mut mapping.shape {
                    staging.unrolled = staging.depth;
                }
                mapping
            };
            vec![
                tiled(sides, large, Rank::Likely(128)).filter(|_| large != [4, 4]),
                tiled([64, 64], [4, 4], Rank::Likely(1)),
                // A driver takes about a second over this one.
                tiled(sides, large, Rank::Possible).map(written_out),
            ]
        }
        (false, Some(_)) => vec![tiled([32, 32], [2, 2], Rank::Likely(128))],
        (false, None) => vec![
            tiled([256, 1], [2, 1], Rank::Likely(2048)),
            tiled([128, 1], [1, 1], Rank::Likely(1)),
            tiled([512, 1], [4, 1], Rank::Possible),
        ],
    };
    all.into_iter().flatten().collect()
}

/// As deep as workgroup memory allows.
fn contraction_shape(contraction: &Contraction, sides: [u32; 2], items: [u32; 2]) -> Option<Shape> {
    let tile = Tile { across: contraction.across, down: contraction.down, sides };
    let deepest = if contraction.is_product() { 16 } else { 128 };
    let depth =
        (WORKGROUP_MEMORY / contraction.bytes_a_trip(sides)).min(deepest).checked_ilog2()?;
    let unrolled = (UNROLLED_STEPS / (items[0] * items[1])).clamp(1, 1 << depth);
    Some(Shape::Contraction { tile, staging: Staging { items, depth: 1 << depth, unrolled } })
}

/// The loads that would coalesce if the threads lay along `down`, and do not as they lie.
fn turned_loads(kernel: &Kernel, across: usize, down: usize) -> Vec<Fetch> {
    let (nest, dimensions) = (&kernel.nest, &kernel.dimensions);
    let is_near = |fetch: &Fetch, d: usize| {
        nest.stride(fetch.index, dimensions[d].index).map(|stride| stride.abs()).filter(|&s| s <= 4)
    };
    let mut all = ahead::fetches(nest, &kernel.proved.body, dimensions);
    all.retain(|fetch| {
        let is_fixed = matches!(nest.op(fetch.load), Op::Load(from) if !kernel.writes(from.array));
        is_fixed && is_near(fetch, across).is_none() && is_near(fetch, down) > Some(0)
    });
    if kernel.grid.is_light { all } else { Vec::new() }
}

/// The tile, turning as many loads as fit in workgroup memory.
fn tile_shape(kernel: &Kernel, tile: Tile) -> Shape {
    let mut turned =
        tile.down.map_or_else(Vec::new, |down| turned_loads(kernel, tile.across, down));
    let mut bytes = 0;
    turned.retain(|fetch| {
        bytes += (tile.area() + tile.sides[0]) * register_bytes(kernel.nest.ty(fetch.load));
        bytes <= WORKGROUP_MEMORY
    });
    Shape::Tile { tile, turned }
}

pub fn register_bytes(ty: Scalar) -> u32 {
    ty.bits().max(32) / 8
}

fn transposes(kernel: &Kernel) -> Vec<Mapping> {
    let (&across, others) = kernel.grid.order.split_first().expect("a kernel has a dimension");
    let Some(&down) = others.iter().find(|&&down| !turned_loads(kernel, across, down).is_empty())
    else {
        return Vec::new();
    };
    let count = turned_loads(kernel, across, down).len();
    let tiled = |(sides, rank)| {
        Mapping::new(tile_shape(kernel, Tile { across, down: Some(down), sides }), rank)
    };
    let all = [([64, 32], Rank::Likely(1024)), ([32, 32], Rank::Likely(1))].map(tiled);
    all.into_iter().filter(|mapping| mapping.fetches().len() == count).collect()
}

/// Blocks in three dimensions, where planes share loads as rows do. Neighbouring threads then share
/// more through the first cache.
fn stencils(kernel: &Kernel, usual: &Mapping) -> Vec<Mapping> {
    let in_order = |sides: [u32; 3]| {
        let mut spans = vec![1; kernel.dimensions.len()];
        kernel.grid.order.iter().zip(sides).for_each(|(&d, side)| spans[d] = side);
        spans
    };
    let loads = |sides| distinct_loads(kernel, usual.fetches(), &in_order(sides));
    if kernel.dimensions.len() < 3
        || usual.fetches().is_empty()
        || loads([1, 1, 2]) + 2 > 2 * loads([1, 1, 1])
    {
        return Vec::new();
    }
    let blocks = [
        ([1, 2, 2], None, Rank::Likely(1024)),
        ([1, 1, 4], Some([64, 4, 1]), Rank::Possible),
        ([1, 2, 4], Some([64, 4, 1]), Rank::Possible),
        ([1, 2, 2], Some([64, 2, 2]), Rank::Possible),
        ([1, 1, 8], Some([64, 4, 1]), Rank::Possible),
        ([1, 2, 2], Some([128, 2, 1]), Rank::Possible),
        ([1, 1, 4], Some([128, 2, 1]), Rank::Possible),
        ([1, 4, 1], Some([64, 1, 4]), Rank::Possible),
        ([1, 1, 4], Some([32, 8, 1]), Rank::Possible),
        ([1, 2, 3], None, Rank::Possible),
        ([1, 1, 4], None, Rank::Possible),
    ];
    let mappings = blocks.map(|(spans, lanes, rank)| {
        Mapping::new(flat(kernel, &kernel.proved, in_order(spans), lanes.map(in_order)), rank)
    });
    mappings.into_iter().filter(|mapping| !mapping.fetches().is_empty()).collect()
}

/// The tables that are looked up by data, where neighbouring threads want different entries.
fn near_tables(kernel: &Kernel) -> Vec<ArrayId> {
    let (nest, body, mut bytes) = (&kernel.nest, &kernel.proved.body, 0);
    let is_wanted = |&array: &ArrayId| {
        let Storage::Table(table) = &nest.arrays[array].storage else { return false };
        let accesses = nest.accesses_to(array, body);
        if table.len() < 16 || accesses.iter().all(|(access, _)| nest.is_arithmetic(access.index)) {
            return false;
        }
        bytes += table.len() as u32 * register_bytes(nest.arrays[array].element);
        bytes <= LARGEST_NEAR_TABLES
    };
    nest.arrays_in(body, false).into_iter().filter(is_wanted).collect()
}

fn hinted(kernel: &Kernel, hints: &Hints) -> Mapping {
    let workgroup = hints.workgroup.unwrap_or(WORKGROUP_SIZE).next_power_of_two();
    let usual = Mapping { workgroup, rank: Rank::Hinted, ..Mapping::usual(kernel, &kernel.proved) };
    let last = kernel.dimensions.len() - 1;
    let side = |d: usize| {
        let at = (hints.tile.len() + d).checked_sub(last + 1)?;
        Some(hints.tile[at].next_power_of_two())
    };
    if let Some(contraction) = &kernel.contraction {
        let least = if contraction.is_product() { 4 } else { 1 };
        let wanted = |d: Option<usize>, usual: u32| {
            d.map_or(1, |d| side(d).unwrap_or(usual).clamp(least, 1024))
        };
        let across = if contraction.down.is_some() { 64 } else { workgroup };
        let sides = [wanted(Some(contraction.across), across), wanted(contraction.down, 64)];
        let mut items = sides.map(|side| least.min(side));
        while sides[0] / items[0] * sides[1] / items[1] > workgroup {
            items[usize::from(sides[1] / items[1] > sides[0] / items[0])] *= 2;
        }
        if let Some(shape) = contraction_shape(contraction, sides, items)
            && items[0] * items[1] <= MOST_ITEMS
        {
            return Mapping::new(shape, Rank::Hinted);
        }
    }
    let mut tiled = kernel.grid.order.iter().copied().filter(|&d| side(d).is_some());
    let Some(across) = tiled.next() else { return usual };
    let down = tiled.next();
    let mut sides = [Some(across), down].map(|d| d.and_then(side).unwrap_or(1));
    while sides[0] * sides[1] > MOST_ITEMS * workgroup {
        sides[usize::from(sides[1] > sides[0])] /= 2;
    }
    let tile = Tile { across, down, sides };
    Mapping { shape: tile_shape(kernel, tile), workgroup: workgroup.min(tile.area()), ..usual }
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
            Shape::Teams => write!(f, "a workgroup a row"),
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
        f.write_str(if self.uses_subgroups { ", subgroups" } else { "" })?;
        f.write_str(if self.near_tables.is_empty() { "" } else { ", tables in workgroup memory" })
    }
}
