//! Runs a contraction in blocks that fit the caches, with the state of a few rows of items in vector
//! registers. Each item makes its trips in order, so the bits are those of the loop as written.

use std::ops::Range;
use std::sync::atomic::{Ordering, compiler_fence};

/// The most items across and down whose state is kept at once.
const BLOCK_SIDE: u64 = 256;
/// The trips that are packed at once. A strip of a panel then fits the first cache.
const DEPTH: usize = 256;

/// Scalars as nested pairs, `(a, (b, ()))`, of which several can be kept field by field.
pub trait Record: Copy + Default {
    /// An array for each field.
    type Strip<const N: usize>: Copy;

    /// Of zeros.
    fn strip<const N: usize>() -> Self::Strip<N>;
    /// One of a strip.
    fn get<const N: usize>(strip: &Self::Strip<N>, at: usize) -> Self;
    /// Puts it in a strip.
    fn set<const N: usize>(self, strip: &mut Self::Strip<N>, at: usize);
}

impl Record for () {
    type Strip<const N: usize> = ();

    #[inline(always)]
    fn strip<const N: usize>() {}
    #[inline(always)]
    fn get<const N: usize>((): &(), _: usize) {}
    #[inline(always)]
    fn set<const N: usize>(self, (): &mut (), _: usize) {}
}

impl<T: Copy + Default, Rest: Record> Record for (T, Rest) {
    type Strip<const N: usize> = ([T; N], Rest::Strip<N>);

    #[inline(always)]
    fn strip<const N: usize>() -> Self::Strip<N> {
        ([T::default(); N], Rest::strip())
    }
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

/// Offsets across and down, and the trip.
type Place = [u64; 3];

/// Runs `begin`, a `step` for each trip, and `end`, for each item of a box with these extents. The three
/// closures between load what an item shares with its column, with its row, and with all.
///
/// Places beyond the edge repeat the last real item, and get no `end`.
#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "each closure needs a type of its own")]
pub fn contract<
    const COLUMNS: usize,
    const ROWS: usize,
    S: Record,
    A: Record,
    D: Record,
    C: Record,
>(
    [width, height]: [u64; 2],
    trips: Range<u64>,
    begin: impl Fn(Place) -> S,
    across: impl Fn(Place) -> A,
    down: impl Fn(Place) -> D,
    common: impl Fn(Place) -> C,
    step: impl Fn(Place, S, (A, D, C)) -> S,
    end: impl Fn(Place, S),
) {
    let strips = |extent: u64, side: usize| extent.min(BLOCK_SIDE).div_ceil(side as u64) as usize;
    let depth = (trips.end - trips.start).min(DEPTH as u64) as usize;
    let mut states =
        vec![[S::strip::<COLUMNS>(); ROWS]; strips(width, COLUMNS) * strips(height, ROWS)];
    let mut columns = vec![A::strip::<COLUMNS>(); strips(width, COLUMNS) * depth];
    let mut rows = vec![D::strip::<ROWS>(); strips(height, ROWS) * depth];
    let mut shared = vec![C::default(); depth];
    let corners = |extent: u64| (0..extent).step_by(BLOCK_SIDE as usize);
    for (top, left) in corners(height).flat_map(|top| corners(width).map(move |left| (top, left))) {
        let (wide, high) = (strips(width - left, COLUMNS), strips(height - top, ROWS));
        let x = |strip: usize, at: usize| left + (strip * COLUMNS + at) as u64;
        let y = |strip: usize, at: usize| top + (strip * ROWS + at) as u64;
        let place = |x: u64, y: u64, trip: u64| [x.min(width - 1), y.min(height - 1), trip];
        let states = &mut states[..wide * high];
        for (tile, state) in states.iter_mut().enumerate() {
            for (row, state) in state.iter_mut().enumerate() {
                for column in 0..COLUMNS {
                    begin(place(x(tile / high, column), y(tile % high, row), 0)).set(state, column);
                }
            }
        }
        for first in trips.clone().step_by(DEPTH) {
            let count = (trips.end - first).min(DEPTH as u64) as usize;
            pack(
                &mut columns,
                [wide, count],
                width - left,
                #[inline(always)]
                |at, k| across([left + at, top, first + k]),
            );
            pack(
                &mut rows,
                [high, count],
                height - top,
                #[inline(always)]
                |at, k| down([left, top + at, first + k]),
            );
            for (k, shared) in shared[..count].iter_mut().enumerate() {
                *shared = common([left, top, first + k as u64]);
            }
            for (tile, state) in states.iter_mut().enumerate() {
                let (i, j, mut kept) = (tile % high, tile / high, *state);
                let (columns, rows) = (&columns[j * count..][..count], &rows[i * count..][..count]);
                for (k, ((columns, rows), &shared)) in
                    columns.iter().zip(rows).zip(&shared).enumerate()
                {
                    // No instruction, but it keeps the optimiser from vectorising along the trips, which
                    // it would for a minimum or an integer sum, at a tenth of the speed.
                    compiler_fence(Ordering::SeqCst);
                    // Written out, so that the optimiser sees each row as vectors of its own.
                    macro_rules! rows {
                        ($($row:literal)*) => {$(if let Some(kept) = kept.get_mut($row) {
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
                *state = kept;
            }
        }
        for (tile, state) in states.iter().enumerate() {
            for (row, state) in state.iter().enumerate() {
                for column in 0..COLUMNS {
                    let (x, y) = (x(tile / high, column), y(tile % high, row));
                    if x < width && y < height {
                        end([x, y, 0], S::get(state, column));
                    }
                }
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
    for (group, strips) in strips.chunks_exact_mut(trips).take(count).enumerate() {
        let first = (group * N) as u64;
        for (trip, strip) in strips.iter_mut().enumerate() {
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
