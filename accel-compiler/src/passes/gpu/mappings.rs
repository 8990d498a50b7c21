//! Which mappings a kernel gets, from its access patterns.

use super::{jams, tilings};
use crate::analysis::reuse;
use crate::ir::prelude::Code;
use crate::ir::{
    ArrayId, Chain, Fetch, Hints, Kernel, Mapping, Nest, Rank, Room, Scalar, Segment, Shape, Stmt,
    Storage, Task, Tile, Unrolled, Variant, WORKGROUP_SIZE, register_bytes, statements,
};

/// Enough loads in flight to fill the memory bus.
const ITEMS_OF_A_LIGHT_BODY: u32 = 4;
/// The statements from which a thread needs so many registers that small workgroups cost nothing.
const HEAVY_BODY: usize = 800;
/// Each takes a register until its last item has run.
const MOST_LOADS_AHEAD: usize = 128;
/// With more, copies of the body only slow the driver's compiler.
const MOST_ITEMS: u32 = 64;
/// The runtime's limit.
const MOST_ALTERNATIVES: usize = 7;
/// In bytes. Every adapter but the weakest has this much for a workgroup.
const WORKGROUP_MEMORY: u32 = 32 << 10;
const LARGEST_NEAR_TABLES: u32 = 4 << 10;

/// The one that suits any launch and any adapter.
pub fn usual(kernel: &Kernel, variant: &Variant) -> Mapping {
    let (order, mut spans) = (&kernel.schedule.grid.order, vec![1; kernel.dimensions.len()]);
    if kernel.schedule.grid.is_light {
        // Rows that one thread takes share their neighbours in a stencil.
        spans[*order.get(1).unwrap_or(&order[0])] = ITEMS_OF_A_LIGHT_BODY;
    }
    let shape = if kernel.schedule.segments.is_empty() {
        flat(kernel, (&kernel.nest, &variant.body), spans, None)
    } else {
        Shape::Segments
    };
    // Few long iterations then reach more of the GPU's cores. Neighbours that gather should share a cache.
    let gathers =
        || kernel.nest.accesses(&variant.body).any(|(at, _)| !kernel.nest.is_arithmetic(at.index));
    let is_long = kernel.schedule.grid.unrolled_length.is_none();
    let walks =
        || variant.body.walk().any(|it| it.is_loop() && it.as_block().stores().next().is_some());
    let workgroup = match () {
        () if !matches!(shape, Shape::Flat { .. }) || !kernel.reductions().is_empty() => {
            WORKGROUP_SIZE
        }
        // Lines and hyperplanes have a few thousand threads, which queue for their core's loads.
        () if statements(&variant.body).len() > HEAVY_BODY => WORKGROUP_SIZE / 8,
        () if is_long && walks() && kernel.dimensions.len() > 1 => WORKGROUP_SIZE / 4,
        () if is_long && !gathers() => WORKGROUP_SIZE / 2,
        () => WORKGROUP_SIZE,
    };
    Mapping { workgroup, ..Mapping::new(shape, Rank::Likely(0)) }
}

fn flat(kernel: &Kernel, form: (&Nest, &[Stmt]), spans: Vec<u32>, row: Option<u32>) -> Shape {
    let lanes = row.map(|row| in_order(kernel, [row, WORKGROUP_SIZE / row]));
    Shape::Flat { ahead: loads_ahead(kernel, form, &spans), spans, lanes }
}

fn loads_ahead(kernel: &Kernel, (nest, body): (&Nest, &[Stmt]), spans: &[u32]) -> Vec<Fetch> {
    let dimensions = &kernel.dimensions;
    // A thread beyond the end of a ragged loop must load nothing.
    let is_even = dimensions.iter().all(|d| nest.is_uniform(nest.counted_loop(d.label).range.end));
    if !is_even || spans.iter().all(|&span| span == 1) {
        return Vec::new();
    }
    let ahead = reuse::fetches(nest, body, dimensions);
    let most = MOST_LOADS_AHEAD * if are_bytes(nest, &ahead) { 2 } else { 1 };
    let fits =
        ahead.len() <= MOST_LOADS_AHEAD && distinct_loads(kernel, nest, &ahead, spans) <= most;
    if fits { ahead } else { Vec::new() }
}

/// Neighbouring bytes share a register.
fn are_bytes(nest: &Nest, fetches: &[Fetch]) -> bool {
    fetches.iter().all(|fetch| nest.ty(fetch.load).bits() == 8)
}

/// Gives these sides to the fastest dimensions, and 1 to the rest.
fn in_order<const N: usize>(kernel: &Kernel, sides: [u32; N]) -> Vec<u32> {
    let mut spans = vec![1; kernel.dimensions.len()];
    kernel.schedule.grid.order.iter().zip(sides).for_each(|(&d, side)| spans[d] = side);
    spans
}

fn distinct_loads(kernel: &Kernel, nest: &Nest, fetches: &[Fetch], spans: &[u32]) -> usize {
    let sources = reuse::sources(nest, fetches, &kernel.dimensions, &reuse::items(spans));
    sources.into_iter().flatten().collect::<std::collections::BTreeSet<_>>().len()
}

/// The other mappings of the fast variant, the likeliest first.
pub fn alternatives(kernel: &Kernel, hints: &Hints) -> Vec<Mapping> {
    if hints.workgroup.is_some() || !hints.tile.is_empty() {
        return vec![hinted(kernel, hints)];
    }
    let usual = kernel.schedule.usual[0].clone();
    let mut all = match &kernel.schedule.contraction {
        Some(contraction) => tilings::all(contraction),
        // Other shapes would add up in another order, for no gain.
        None if !kernel.reductions().is_empty() => Vec::new(),
        None => [transposes(kernel), stencils(kernel)].concat(),
    };
    if let Some(pieces) = &kernel.schedule.jammed {
        all.extend(jams::all(kernel, pieces));
    }
    if !kernel.reductions().is_empty() {
        all.push(Mapping { uses_subgroups: true, ..usual.clone() });
    }
    let near_tables = near_tables(kernel);
    if !near_tables.is_empty() && kernel.schedule.contraction.is_none() {
        all.push(Mapping { near_tables, rank: Rank::Possible, workgroup: WORKGROUP_SIZE, ..usual });
    }
    all.truncate(MOST_ALTERNATIVES);
    all
}

/// For a histogram with 64-bit bins, of which a workgroup may keep only some.
pub fn with_wide_atomics(kernel: &Kernel) -> Option<Mapping> {
    let Task::Bins(all, Room::Large | Room::Token) = &kernel.schedule.segments.first()?.task else {
        return None;
    };
    let is_wide = all.iter().any(|&(array, _)| kernel.nest.arrays[array].element == Scalar::U64);
    is_wide.then(|| Mapping { uses_wide_atomics: true, ..kernel.schedule.usual[0].clone() })
}

/// For a scan in one pass.
pub fn chain(kernel: &Kernel) -> Option<Mapping> {
    /// The links of all the workgroups that run at once must stay in the cache.
    const LENGTH: u32 = 8192;
    /// Each record has a cache line of its own, since many workgroups poll it.
    const WORDS: u32 = 16;
    const { assert!(Segment::MOST_RUNNING_BYTES / 4 <= WORDS) };

    kernel.schedule.segments.first().filter(|segment| segment.may_chain)?;
    let (nest, summary) = (&kernel.nest, &kernel.fast.summary);
    // Only the fold waits for memory, so it has as many loads in flight as its registers allow.
    let loads = reuse::early_loads(nest, summary).into_iter();
    let bytes: u32 = loads.map(|load| register_bytes(nest.ty(load))).sum();
    let stretch = match (bytes, statements(summary).len()) {
        (..=4, ..=16) => 4,
        (..=8, ..=32) => 2,
        _ => 1,
    };
    let chain = Chain { length: LENGTH, stretch, words: WORDS };
    Some(Mapping::new(Shape::Chain(chain), Rank::Possible))
}

/// The runtime takes the first that can run, and only where the launch's shape calls for it.
pub fn segmented() -> [Mapping; 2] {
    let plain = Mapping::new(Shape::Segmented, Rank::Possible);
    [Mapping { uses_subgroups: true, ..plain.clone() }, plain]
}

/// The loads that would coalesce if the threads lay along `down`, and do not as they lie.
fn turned_loads(kernel: &Kernel, across: usize, down: usize) -> Vec<Fetch> {
    let (nest, dimensions) = (&kernel.nest, &kernel.dimensions);
    let is_near = |fetch: &Fetch, d: usize| {
        nest.stride(fetch.index, dimensions[d].index).map(|stride| stride.abs()).filter(|&s| s <= 4)
    };
    let mut all = reuse::fetches(nest, &kernel.fast.body, dimensions);
    all.retain(|fetch| {
        let is_fixed = !kernel.writes(fetch.array);
        is_fixed && is_near(fetch, across).is_none() && is_near(fetch, down) > Some(0)
    });
    if kernel.schedule.grid.is_light { all } else { Vec::new() }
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

fn transposes(kernel: &Kernel) -> Vec<Mapping> {
    let (&across, others) =
        kernel.schedule.grid.order.split_first().expect("a kernel has a dimension");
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

/// Where rows share loads: blocks of rows and of planes, and workgroups that keep to cache lines.
fn stencils(kernel: &Kernel) -> Vec<Mapping> {
    let unrolled = kernel.schedule.unrolled.as_deref();
    let form @ (nest, body) = match unrolled {
        Some(Unrolled { nest, variant, .. }) => (nest, &variant.body[..]),
        None if kernel.schedule.grid.is_light => (&kernel.nest, &kernel.fast.body[..]),
        None => return Vec::new(),
    };
    let interior = unrolled.and_then(|form| form.interior.as_ref()).map(|it| &it.body[..]);
    let fetches = reuse::fetches(nest, interior.unwrap_or(body), &kernel.dimensions);
    // A load that stays where it is would be shared by any schedule.
    let moving = |d: &usize| {
        let mut all = fetches.clone();
        all.retain(|fetch| nest.depends_on(fetch.index, kernel.dimensions[*d].index));
        all
    };
    let shares = |at: usize, sides: [u32; 3]| {
        let all = kernel
            .schedule
            .grid
            .order
            .get(at)
            .map(moving)
            .filter(|all| all.len() <= MOST_LOADS_AHEAD);
        all.is_some_and(|all| {
            distinct_loads(kernel, nest, &all, &in_order(kernel, sides)) < 2 * all.len()
        })
    };
    let blocks: &[([u32; 3], Option<u32>, Rank)] =
        match (shares(1, [1, 2, 1]), shares(2, [1, 1, 2])) {
            (false, _) if interior.is_some() && kernel.schedule.grid.is_light => {
                &[([1, 4, 1], None, Rank::Likely(256))]
            }
            (false, _) => &[],
            (true, false) if kernel.schedule.grid.has_loops && are_bytes(nest, &fetches) => &[
                ([1, 8, 1], None, Rank::Likely(1024)),
                ([1, 4, 1], None, Rank::Likely(256)),
                ([1, 2, 1], None, Rank::Likely(256)),
            ],
            (true, false) if kernel.schedule.unrolled.is_some() => {
                &[([1, 4, 1], None, Rank::Likely(256)), ([1, 2, 1], None, Rank::Likely(256))]
            }
            (true, false) => &[([1, 4, 1], Some(256), Rank::Possible)],
            (true, true) => &[
                ([1, 2, 2], None, Rank::Likely(1024)),
                ([1, 2, 2], Some(128), Rank::Possible),
                ([1, 2, 4], Some(128), Rank::Possible),
                ([1, 4, 1], Some(256), Rank::Possible),
            ],
        };
    let mappings = blocks.iter().filter_map(|&(sides, row, rank)| {
        let spans = in_order(kernel, sides);
        let interior = interior
            .filter(|_| row.is_none())
            .map(|body| loads_ahead(kernel, (nest, body), &spans));
        let plain = Mapping::new(flat(kernel, form, spans, row), rank);
        let gains = !interior.as_deref().unwrap_or(plain.fetches()).is_empty();
        gains.then(|| Mapping { is_unrolled: unrolled.is_some(), interior, ..plain })
    });
    mappings.collect()
}

/// The tables that are looked up by data, where neighbouring threads want different entries.
fn near_tables(kernel: &Kernel) -> Vec<ArrayId> {
    let (nest, body, mut bytes) = (&kernel.nest, &kernel.fast.body, 0);
    let is_wanted = |&array: &ArrayId| {
        let Storage::Table(table) = &nest.arrays[array].storage else { return false };
        let accesses = nest.accesses_to(array, body);
        if table.len() < 16
            || nest.arrays[array].element == Scalar::Bool
            || accesses.iter().all(|(access, _)| nest.is_arithmetic(access.index))
        {
            return false;
        }
        bytes += table.len() as u32 * register_bytes(nest.arrays[array].element);
        bytes <= LARGEST_NEAR_TABLES
    };
    nest.arrays_in(body, false).into_iter().filter(is_wanted).collect()
}

fn hinted(kernel: &Kernel, hints: &Hints) -> Mapping {
    let workgroup = hints.workgroup.unwrap_or(WORKGROUP_SIZE).next_power_of_two();
    let usual = Mapping { workgroup, rank: Rank::Hinted, ..kernel.schedule.usual[0].clone() };
    let last = kernel.dimensions.len() - 1;
    let side = |d: usize| {
        let at = (hints.tile.len() + d).checked_sub(last + 1)?;
        Some(hints.tile[at].next_power_of_two())
    };
    if let Some(contraction) = kernel.schedule.contraction.as_ref().filter(|it| it.fold.is_none()) {
        let least = if contraction.is_product() { 4 } else { 1 };
        let wanted = |d: Option<usize>, usual: u32| {
            d.map_or(1, |d| side(d).unwrap_or(usual).clamp(least, 1024))
        };
        let [across, down] = contraction.sides.each_ref().map(|side| side.first().copied());
        let sides = [wanted(across, if down.is_some() { 64 } else { workgroup }), wanted(down, 64)];
        let mut items = sides.map(|side| least.min(side));
        while sides[0] / items[0] * sides[1] / items[1] > workgroup {
            items[usize::from(sides[1] / items[1] > sides[0] / items[0])] *= 2;
        }
        if let Some(shape) = tilings::shape(contraction, sides, items)
            && items[0] * items[1] <= MOST_ITEMS
        {
            return Mapping::new(shape, Rank::Hinted);
        }
    }
    let mut tiled = kernel.schedule.grid.order.iter().copied().filter(|&d| side(d).is_some());
    let Some(across) = tiled.next() else { return usual };
    let down = tiled.next();
    let mut sides = [Some(across), down].map(|d| d.and_then(side).unwrap_or(1));
    while sides[0] * sides[1] > MOST_ITEMS * workgroup {
        sides[usize::from(sides[1] > sides[0])] /= 2;
    }
    let tile = Tile { across, down, sides };
    Mapping { shape: tile_shape(kernel, tile), workgroup: workgroup.min(tile.area()), ..usual }
}
