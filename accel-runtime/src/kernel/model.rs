//! How long a launch takes under each shader that has a rating, from its sizes alone.
//!
//! A time is counted in iterations of the usual shader, on a GPU that is full.

use super::descriptor::{Rank, Shader, Unit};
use super::proof::{Launch, test_seed};

/// The threads that keep a large GPU busy. The fewer items each has, the more it waits for its loads.
const THREADS_OF_LARGE_BLOCKS: f32 = 28672.0;
const THREADS_OF_SMALL_BLOCKS: f32 = 65536.0;
const THREADS_OF_ONE_ITEM: f32 = 131072.0;
const LARGE_BLOCK: u32 = 64;
/// The workgroups that a contraction is cut into, if it is cut along its trips or turns.
const WORKGROUPS: u64 = 780;
const SHORTEST_PART: u64 = 128;
/// One thread combines those of a row.
const MOST_PARTS_OF_A_FOLD: u64 = 256;
const MOST_COMBINERS: u32 = 16;
/// In trips of one iteration: to store a partial result and load it again, and to launch once more.
const COST_OF_A_PARTIAL: f32 = 8.0;
const COST_OF_A_STAGE: f32 = 2e7;

fn iterations(extents: &[u64]) -> f32 {
    extents.iter().map(|&extent| extent as f32).product()
}

pub(crate) fn usual_time(extents: &[u64]) -> f32 {
    iterations(extents).max(THREADS_OF_ONE_ITEM)
}

/// With each box in so many parts. An empty place in a box takes as long as a full one.
pub(crate) fn time(shader: &Shader, extents: &[u64], parts: u64) -> Option<f32> {
    let Rank::Rated(tenths) = shader.rank else { return None };
    let (units, area) = (shader.units(extents) as f32, shader.spans.iter().product::<u32>());
    let is_large = area >= LARGE_BLOCK * shader.workgroup_size;
    let busy = if is_large { THREADS_OF_LARGE_BLOCKS } else { THREADS_OF_SMALL_BLOCKS };
    let threads = units * parts as f32 * shader.workgroup_size as f32;
    Some(units * area as f32 * 10.0 / tenths as f32 * (busy / threads).max(1.0))
}

/// The threads that combine the parts of one item. Each holds as many registers as a tile's does, so that
/// few run at once.
pub(crate) fn combiners(extents: &[u64], parts: u32) -> u32 {
    let room = (THREADS_OF_SMALL_BLOCKS / iterations(extents)) as u32;
    1 << room.min(parts / 4).clamp(1, MOST_COMBINERS).ilog2()
}

/// How a launch's inner loops are run.
pub(crate) enum Cut {
    /// In order.
    None,
    /// By several threads for each iteration.
    Segments,
    /// By the shader at this position, with so many workgroups for each box.
    Parts { position: usize, parts: u32 },
}

/// For loops of this length. `may_share` says that segments would be faster than the usual shader.
pub(crate) fn fastest_cut(
    shaders: &[Shader],
    launch: &Launch,
    length: u64,
    may_share: bool,
) -> Cut {
    let extents = launch.extents();
    let cut = |(position, shader): (usize, &Shader)| {
        let wanted = WORKGROUPS / shader.units(extents);
        // With the trips of an iteration, and how many times as many the parts have room for.
        let (parts, trips, room) = match shader.unit {
            Unit::Part => (wanted.min(length / SHORTEST_PART), length as f32, 1.0),
            Unit::Turns(width) => {
                let [turns, trips] = launch.fold.filter(|&[turns, _]| turns > 0)?;
                let rounds = turns.div_ceil(width.into());
                let each = rounds.div_ceil(wanted.clamp(1, MOST_PARTS_OF_A_FOLD));
                let parts = rounds.div_ceil(each);
                let room = (parts * each * u64::from(width)) as f32 / turns as f32;
                (parts, turns as f32 * trips as f32, room)
            }
            _ => return Some((time(shader, extents, 1)?, Cut::None)),
        };
        (parts > 1).then_some(())?;
        let overhead = iterations(extents) * parts as f32 * COST_OF_A_PARTIAL + COST_OF_A_STAGE;
        let time = time(shader, extents, parts)? * room + overhead / trips;
        Some((time, Cut::Parts { position, parts: parts as u32 }))
    };
    let plain = match may_share {
        true => (iterations(extents) + COST_OF_A_STAGE / length as f32, Cut::Segments),
        false => (usual_time(extents), Cut::None),
    };
    let all = shaders.iter().enumerate().filter_map(cut);
    let best = || all.fold(plain, |best, next| if next.0 < best.0 { next } else { best }).1;
    seeded_cut(shaders).unwrap_or_else(best)
}

/// For tests, whose folds are too short to be cut otherwise.
fn seeded_cut(shaders: &[Shader]) -> Option<Cut> {
    let seed = test_seed()? as usize;
    let all = (0..shaders.len()).filter(|&at| matches!(shaders[at].unit, Unit::Turns(_)));
    let position = all.clone().nth(seed % (all.count() + 1))?;
    Some(Cut::Parts { position, parts: [2, 3, 5][seed / 4 % 3] })
}
