//! The tiles that a contraction gets.

use super::contraction::state_words;
use crate::analysis::work;
use crate::ir::{
    Binary, Code, Contraction, Kernel, Mapping, Math, Op, Panel, Pieces, Range, Rank, Shape, Stmt,
    Tiling, register_bytes, statements, words,
};

/// In bytes. With more, a GPU has room for too few workgroups to hide their barriers.
const PANELS_OF_A_PRODUCT: u32 = 26 << 10;
/// Every adapter but the weakest has this much for a workgroup.
const WORKGROUP_MEMORY: u32 = 32 << 10;
/// In operations. A heavier step hides its loads in a small block too.
const LIGHT_STEP: f64 = 12.0;
/// The operations that share a loop's overhead. A loop around fewer also keeps a driver from loading
/// one trip during the last.
const UNROLLED_WORK: f64 = 6144.0;
/// More would not fit the cache of instructions, and run only once.
const UNROLLED_END: f64 = 1024.0;
/// Where nothing is gained but that overhead, this many steps share it.
const UNROLLED_STEPS: u32 = 8;

/// Sides, a thread's items, and tenths of the speed of a thread for each iteration.
type Candidate = ([u32; 2], [u32; 2], u32);

const LARGE: [Candidate; 2] = [([64, 128], [8, 8], 70), ([128, 64], [8, 8], 68)];
const LARGE_OF_TWO_WORDS: [Candidate; 1] = [([128, 64], [8, 4], 56)];
const SMALL: [Candidate; 4] = [
    ([64, 64], [4, 4], 52),
    ([128, 16], [4, 4], 42),
    ([16, 128], [4, 4], 35),
    ([32, 32], [2, 2], 28),
];
/// The sides of those that may also have their trips cut into parts.
const IN_PARTS: [[u32; 2]; 3] = [[64, 128], [64, 64], [32, 32]];
/// As written, neighbouring threads of a fold load from rows that lie far apart.
const FOLDS: [Candidate; 4] = [
    ([32, 128], [4, 8], 200),
    ([64, 32], [4, 4], 160),
    ([256, 16], [4, 4], 130),
    ([128, 4], [2, 2], 50),
];
const FOLDS_IN_PARTS: [[u32; 2]; 3] = [[32, 128], [64, 32], [128, 4]];

pub fn work_of(of: &Pieces, piece: &[Stmt]) -> f64 {
    let weight =
        |s: &Stmt| if let Stmt::Let(value) = s { work::weight(of.nest.op(*value)) } else { 1.0 };
    statements(piece).into_iter().map(weight).sum()
}

/// Whether both ends of a loop move with the item, so that a tile's items may have few trips in common.
pub fn has_windows(of: &Contraction) -> bool {
    windows(of).next().is_some()
}

fn windows(of: &Pieces) -> impl Iterator<Item = Range> {
    let all = of.loops.iter().map(|inner| inner.range);
    all.filter(|range| !of.nest.is_uniform(range.start) && !of.nest.is_uniform(range.end))
}

/// Whether one moves by several trips from item to item, as in pooling. Then they may have none in common.
pub fn has_strided_windows(of: &Pieces) -> bool {
    let scales = |part| {
        matches!(of.nest.op(part), Op::Binary(Binary::Mul | Binary::Shl, ..))
            && !of.nest.is_uniform(part)
    };
    windows(of).any(|range| of.nest.parts(range.start).any(scales))
}

pub fn all(of: &Contraction) -> Vec<Mapping> {
    let tiled = |sides, items, rank| Some(Mapping::new(shape(of, sides, items)?, rank));
    if !of.is_product() {
        let all = match of.sides[1].is_empty() {
            true => vec![
                tiled([256, 1], [2, 1], Rank::Likely(4096)),
                tiled([128, 1], [1, 1], Rank::Likely(1)),
            ],
            false => vec![tiled([32, 32], [2, 2], Rank::Likely(128))],
        };
        return all.into_iter().flatten().collect();
    }
    let is_light = work_of(of, &of.step) <= LIGHT_STEP;
    let candidates = match state_words(of) {
        _ if of.fold.is_some() => FOLDS.to_vec(),
        1 if is_light => [&LARGE[..], &SMALL].concat(),
        2 if is_light => [&LARGE_OF_TWO_WORDS[..], &SMALL].concat(),
        _ => SMALL.to_vec(),
    };
    candidates
        .into_iter()
        .filter_map(|(sides, items, speed)| tiled(sides, items, Rank::Rated(speed)))
        .collect()
}

/// Those whose trips or turns several workgroups share.
pub fn in_parts(kernel: &Kernel) -> Option<Vec<Mapping>> {
    let of = kernel.schedule.contraction.as_ref()?;
    let chosen = match of.fold {
        Some(_) => of.fold_parts().map(|_| FOLDS_IN_PARTS),
        None => may_share_trips(kernel, of).then_some(IN_PARTS),
    }?;
    let cut = |mapping: &Mapping| {
        let Shape::Contraction(tiling) = &mapping.shape else { return None };
        let shape = Shape::Contraction(Tiling { has_parts: true, ..tiling.clone() });
        chosen.contains(&tiling.sides).then(|| Mapping::new(shape, mapping.rank))
    };
    Some(kernel.schedule.alternatives.iter().filter_map(cut).collect())
}

/// The kernel's segments have the proof.
fn may_share_trips(kernel: &Kernel, of: &Contraction) -> bool {
    let Some(segmented) = &kernel.schedule.segmented else { return false };
    let [shared] = segmented.loops().collect::<Vec<_>>()[..] else { return false };
    let variables: Vec<_> = of.accumulators.iter().map(|found| found.variable).collect();
    of.is_product()
        && kernel.reductions().is_empty()
        && shared.scan.is_none()
        && shared.accumulators.len() == variables.len()
        && (1..=segmented.words()).contains(&words(&of.nest, &variables))
}

fn calls_routines(of: &Pieces) -> bool {
    of.step.lets().any(|value| match of.nest.op(value) {
        Op::Math(Math::MulAdd, _) => false,
        op => of.nest.ty(value).is_float() && work::weight(op) > 1.0,
    })
}

/// As deep as workgroup memory allows.
pub fn shape(of: &Contraction, sides: [u32; 2], items: [u32; 2]) -> Option<Shape> {
    let bytes = |panel: &Panel| {
        register_bytes(of.nest.ty(panel.value)) * panel.side.map_or(1, |side| sides[side] + 4)
    };
    let (memory, deepest) = match of.is_product() {
        true => (PANELS_OF_A_PRODUCT, if items[0] * items[1] < 16 { 32 } else { 16 }),
        false => (WORKGROUP_MEMORY, 128),
    };
    let depth =
        1 << (memory / of.panels.iter().map(bytes).sum::<u32>()).min(deepest).checked_ilog2()?;
    let unrolled = match of.is_product() {
        // Each copy of a routine brings its rare paths, which take a driver seconds to compile.
        true if calls_routines(of) => 1,
        true => (UNROLLED_WORK / work_of(of, &of.step)) as u32,
        false => UNROLLED_STEPS,
    };
    let unrolled = 1 << (unrolled / (items[0] * items[1])).clamp(1, depth).ilog2();
    let has_rows = of.fold.is_none() || sides[1] <= sides[0] / items[0] * (sides[1] / items[1]);
    has_rows.then(|| {
        Shape::Contraction(Tiling {
            dimensions: of.sides.clone(),
            sides,
            has_parts: false,
            rolls_end: work_of(of, &of.end) * f64::from(items[0] * items[1]) > UNROLLED_END,
            items,
            depth,
            unrolled,
        })
    })
}
