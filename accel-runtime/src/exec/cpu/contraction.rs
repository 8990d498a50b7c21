//! Runs a contraction in blocks that fit the caches, with the state of a few rows of items in vector
//! registers. Each item makes its trips in order, so the bits are those of the loop as written.
//!
//! Each user's crate compiles this for each contraction and instruction set, so it keeps to plain loops.

use std::ops::Range;
use std::sync::atomic::{Ordering, compiler_fence};

use super::buffer::Buffer;
use super::outline::Outline;

/// The most items across and down whose state is kept at once.
const BLOCK_SIDE: u64 = 256;
/// The trips that are packed at once. A strip of a panel then fits the first cache.
const DEPTH: usize = 256;

/// Scalars as nested pairs, `(a, (b, ()))`, of which several can be kept field by field.
pub trait Record: Copy {
    /// An array for each field.
    type Strip<const N: usize>: Copy;

    /// One of a strip.
    fn get<const N: usize>(strip: &Self::Strip<N>, at: usize) -> Self;
    /// Puts it in a strip.
    fn set<const N: usize>(self, strip: &mut Self::Strip<N>, at: usize);
}

impl Record for () {
    type Strip<const N: usize> = ();

    #[inline(always)]
    fn get<const N: usize>((): &(), _: usize) {}
    #[inline(always)]
    fn set<const N: usize>(self, (): &mut (), _: usize) {}
}

impl<T: Copy, Rest: Record> Record for (T, Rest) {
    type Strip<const N: usize> = ([T; N], Rest::Strip<N>);

    #[inline(always)]
    fn get<const N: usize>(strip: &Self::Strip<N>, at: usize) -> Self {
        (strip.0[at], Rest::get(&strip.1, at))
    }
    #[inline(always)]
    fn set<const N: usize>(self, strip: &mut Self::Strip<N>, at: usize) {
        strip.0[at] = self.0;
        self.1.set(&mut strip.1, at);
    }
}

/// The first item of each block.
fn corners(width: u64, height: u64) -> Vec<[u64; 2]> {
    let along = |extent: u64| (0..extent).step_by(BLOCK_SIDE as usize);
    along(height).flat_map(|top| along(width).map(move |left| [left, top])).collect()
}

/// Offsets across and down, and the trip.
type Place = [u64; 3];

/// Runs `begin`, a `step` for each trip, and `end`, for each item of a box with these extents. The three
/// closures between load what an item shares with its column, with its row, and with all.
///
/// Places beyond the edge repeat the last real item, and get no `end`. With an outline, an item that is not
/// inside gets only its `end`, with any state.
///
/// # Safety
/// The records are made of scalars.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "each type of iterator would be compiled anew")]
#[expect(clippy::too_many_arguments, reason = "each closure needs a type of its own")]
pub unsafe fn contract<
    const COLUMNS: usize,
    const ROWS: usize,
    const HAS_OUTLINE: bool,
    S: Record,
    A: Record,
    D: Record,
    C: Record,
>(
    [width, height]: [u64; 2],
    trips: Range<u64>,
    is_inside: impl Fn(Place) -> bool,
    begin: impl Fn(Place) -> S,
    across: impl Fn(Place) -> A,
    down: impl Fn(Place) -> D,
    common: impl Fn(Place) -> C,
    step: impl Fn(Place, S, (A, D, C)) -> S,
    end: impl Fn(Place, S),
) {
    let strips = |extent: u64, side: usize| extent.min(BLOCK_SIDE).div_ceil(side as u64) as usize;
    let depth = (trips.end - trips.start).min(DEPTH as u64) as usize;
    let (wide, high) = (strips(width, COLUMNS), strips(height, ROWS));
    let mut states = Buffer::new(size_of::<[S::Strip<COLUMNS>; ROWS]>() * wide * high, true);
    let mut columns = Buffer::new(size_of::<A::Strip<COLUMNS>>() * wide * depth, true);
    let mut rows = Buffer::new(size_of::<D::Strip<ROWS>>() * high * depth, true);
    let mut shared = Buffer::new(size_of::<C>() * depth, true);
    let mut outline = Outline::default();
    for &[left, top] in &corners(width, height) {
        let (wide, high) = (strips(width - left, COLUMNS), strips(height - top, ROWS));
        let x = |strip: usize, at: usize| left + (strip * COLUMNS + at) as u64;
        let y = |strip: usize, at: usize| top + (strip * ROWS + at) as u64;
        let place = |x: u64, y: u64, trip: u64| [x.min(width - 1), y.min(height - 1), trip];
        // SAFETY: as the caller vouches, and no block is larger than the first.
        let states = unsafe { states.items::<[S::Strip<COLUMNS>; ROWS]>(wide * high) };
        if HAS_OUTLINE {
            let sides = [width - left, height - top].map(|side| side.min(BLOCK_SIDE));
            outline.trace(
                sides,
                #[inline(always)]
                |x, y| is_inside([left + x, top + y, 0]),
            );
        }
        let (outline, is_idle) = (&outline, HAS_OUTLINE && outline.is_empty());
        // One loop over the rows of all tiles, or the optimiser would write out each row of a tile.
        let lines = states.len() * ROWS;
        for line in 0..if is_idle { 0 } else { lines } {
            let (tile, row) = (line / ROWS, line % ROWS);
            let (state, [i, j]) = (&mut states[tile][row], [tile % high, tile / high]);
            for column in 0..COLUMNS {
                let mut at = place(x(j, column), y(i, row), 0);
                if HAS_OUTLINE {
                    let [x, y] = outline.item([at[0] - left, at[1] - top]);
                    at = [left + x, top + y, 0];
                }
                begin(at).set(state, column);
            }
        }
        let mut first = trips.start;
        while first < trips.end && !is_idle {
            let count = (trips.end - first).min(DEPTH as u64) as usize;
            // SAFETY: likewise.
            let (columns, rows, shared) = unsafe {
                (
                    columns.items::<A::Strip<COLUMNS>>(wide * count),
                    rows.items::<D::Strip<ROWS>>(high * count),
                    shared.items::<C>(count),
                )
            };
            pack(
                columns,
                [wide, count],
                width - left,
                #[inline(always)]
                |at, k| {
                    across([
                        left + if HAS_OUTLINE { outline.line(0, at) } else { at },
                        top,
                        first + k,
                    ])
                },
            );
            pack(
                rows,
                [high, count],
                height - top,
                #[inline(always)]
                |at, k| {
                    down([
                        left,
                        top + if HAS_OUTLINE { outline.line(1, at) } else { at },
                        first + k,
                    ])
                },
            );
            for k in 0..count {
                shared[k] = common([left, top, first + k as u64]);
            }
            for tile in 0..states.len() {
                let (i, j, mut kept) = (tile % high, tile / high, states[tile]);
                if HAS_OUTLINE && !outline.meets([j * COLUMNS, i * ROWS], [COLUMNS, ROWS]) {
                    continue;
                }
                let (columns, rows) = (&columns[j * count..][..count], &rows[i * count..][..count]);
                for k in 0..count {
                    let (columns, rows, shared) = (&columns[k], &rows[k], shared[k]);
                    // No instruction, but it keeps the optimiser from vectorising along the trips, which
                    // it would for a minimum or an integer sum, at a tenth of the speed.
                    compiler_fence(Ordering::SeqCst);
                    // Written out, so that the optimiser sees each row as vectors of its own.
                    macro_rules! rows {
                        ($($row:literal)*) => {$(if const { $row < ROWS } {
                            let kept = &mut kept[$row % ROWS];
                            for column in 0..COLUMNS {
                                let loaded = (A::get(columns, column), D::get(rows, $row), shared);
                                let at = place(x(j, column), y(i, $row), first + k as u64);
                                step(at, S::get(kept, column), loaded).set(kept, column);
                            }
                        })*};
                    }
                    const { assert!(ROWS <= 4) };
                    rows!(0 1 2 3);
                }
                states[tile] = kept;
            }
            first += count as u64;
        }
        for line in 0..lines {
            let (tile, row) = (line / ROWS, line % ROWS);
            let (state, x, y) = (&states[tile][row], x(tile / high, 0), y(tile % high, row));
            for column in 0..if y < height { (width - x).min(COLUMNS as u64) } else { 0 } {
                end([x + column, y, 0], S::get(state, column as usize));
            }
        }
    }
}

/// Fills a run of `trips` strips for each of `count` groups of items. `load` gets an item below `limit`,
/// and a trip.
#[inline(always)]
fn pack<const N: usize, R: Record>(
    strips: &mut [R::Strip<N>],
    [count, trips]: [usize; 2],
    limit: u64,
    load: impl Fn(u64, u64) -> R,
) {
    for group in 0..count {
        let first = (group * N) as u64;
        for trip in 0..trips {
            let strip = &mut strips[group * trips + trip];
            // Without the clamp, neighbours in memory are copied as vectors.
            if first + N as u64 <= limit {
                for at in 0..N {
                    load(first + at as u64, trip as u64).set(strip, at);
                }
            } else {
                for at in 0..N {
                    load((first + at as u64).min(limit - 1), trip as u64).set(strip, at);
                }
            }
        }
    }
}
