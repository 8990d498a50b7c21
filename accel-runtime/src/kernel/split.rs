//! Cuts an iteration space into boxes, numbered in the order of the loop as written.

use super::descriptor::Blocked;
use super::proof::MAX_DIMENSIONS;

/// The widest strip of a contraction.
const STRIP: u64 = 32;
/// Along the dimension that an access walks, and along the last.
const TILE: [u64; 2] = [256, 32];

pub(crate) struct Split<'a> {
    starts: &'a [u64],
    extents: &'a [u64],
    parts: [u64; MAX_DIMENSIONS],
    /// Cuts fall on multiples of these.
    grains: [u64; MAX_DIMENSIONS],
}

#[derive(Clone, Copy)]
pub(crate) struct Piece {
    dimensions: usize,
    starts: [u64; MAX_DIMENSIONS],
    extents: [u64; MAX_DIMENSIONS],
}

impl<'a> Split<'a> {
    /// Cuts an inner dimension only once the outer ones are down to single indices.
    pub fn new(starts: &'a [u64], extents: &'a [u64], mut wanted: u64) -> Self {
        let mut parts = [1; MAX_DIMENSIONS];
        for (parts, &extent) in parts.iter_mut().zip(extents) {
            *parts = extent.min(wanted);
            wanted = wanted.div_ceil(*parts);
        }
        Self { starts, extents, parts, grains: [1; MAX_DIMENSIONS] }
    }

    /// Keeps a contraction's tasks about square, and whole strips wide.
    pub fn in_blocks(
        starts: &'a [u64],
        extents: &'a [u64],
        wanted: u64,
        blocked: &Blocked,
    ) -> Self {
        let (mut parts, mut grains) = ([1; MAX_DIMENSIONS], [1; MAX_DIMENSIONS]);
        let sides = [Some(blocked.across), blocked.down];
        sides.into_iter().flatten().for_each(|side| grains[side] = STRIP);
        while parts.iter().product::<u64>() < wanted {
            // Other dimensions share nothing, so they are cut first.
            let longest = (0..extents.len())
                .filter(|&d| 2 * parts[d] <= extents[d].div_ceil(grains[d]))
                .max_by_key(|&d| (grains[d] == 1, extents[d] / parts[d]));
            let Some(longest) = longest else { break };
            parts[longest] *= 2;
        }
        Self { starts, extents, parts, grains }
    }

    pub fn tasks(&self) -> usize {
        self.parts.iter().product::<u64>() as usize
    }

    pub fn task(&self, index: usize) -> Piece {
        let dimensions = self.extents.len();
        let mut piece =
            Piece { dimensions, starts: [0; MAX_DIMENSIONS], extents: [0; MAX_DIMENSIONS] };
        let mut rest = index as u64;
        for dimension in (0..dimensions).rev() {
            let (parts, extent) = (self.parts[dimension], self.extents[dimension]);
            let part = rest % parts;
            rest /= parts;
            let grain = self.grains[dimension];
            let (each, longer) = (extent.div_ceil(grain) / parts, extent.div_ceil(grain) % parts);
            let offset = (part * each + part.min(longer)) * grain;
            piece.starts[dimension] = self.starts[dimension].wrapping_add(offset);
            piece.extents[dimension] =
                ((each + u64::from(part < longer)) * grain).min(extent - offset);
        }
        piece
    }
}

impl Piece {
    pub fn starts(&self) -> &[u64] {
        &self.starts[..self.dimensions]
    }

    pub fn extents(&self) -> &[u64] {
        &self.extents[..self.dimensions]
    }

    /// The same iterations, in tiles of this dimension and the last whose cache lines stay loaded.
    pub fn tiles(self, crossing: usize) -> impl Iterator<Item = Self> {
        let [high, wide] = TILE;
        // Short rows are tiles already.
        let high = if self.extents[self.dimensions - 1] > wide { high } else { u64::MAX };
        self.slices(crossing, high).flat_map(move |band| band.slices(self.dimensions - 1, wide))
    }

    fn slices(self, dimension: usize, length: u64) -> impl Iterator<Item = Self> {
        (0..self.extents[dimension]).step_by(length.try_into().unwrap_or(usize::MAX)).map(
            move |offset| {
                let mut slice = self;
                slice.starts[dimension] = self.starts[dimension].wrapping_add(offset);
                slice.extents[dimension] = length.min(self.extents[dimension] - offset);
                slice
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(starts: &[u64], extents: &[u64]) -> Vec<Vec<u64>> {
        starts.iter().zip(extents).fold(vec![vec![]], |outer, (start, &extent)| {
            let row = |point: Vec<u64>| {
                (0..extent).map(move |i| [&point[..], &[start.wrapping_add(i)]].concat())
            };
            outer.into_iter().flat_map(row).collect()
        })
    }

    #[test]
    fn tiles_visit_every_iteration_once() {
        let starts = [5, 0, 7];
        for (extents, count) in [([300, 2, 70], 6), ([256, 1, 33], 2), ([600, 3, 32], 1)] {
            let tiles: Vec<_> = Split::new(&starts, &extents, 1).task(0).tiles(0).collect();
            let mut visited: Vec<_> =
                tiles.iter().flat_map(|tile| points(tile.starts(), tile.extents())).collect();
            visited.sort();
            assert_eq!((tiles.len(), visited), (count, points(&starts, &extents)));
        }
    }

    #[test]
    fn tasks_visit_every_iteration_once_and_in_order() {
        let starts = [-2i64 as u64, 5, 0];
        for extents in [[1, 1, 1], [7, 3, 2], [2, 1, 19], [1, 30, 4], [3, 3, 3]] {
            for wanted in 1..50 {
                let split = Split::new(&starts, &extents, wanted);
                let pieces = (0..split.tasks()).map(|index| split.task(index));
                let visited: Vec<_> =
                    pieces.flat_map(|p| points(p.starts(), p.extents())).collect();
                assert_eq!(visited, points(&starts, &extents));
                assert!(split.tasks() >= visited.len().min(wanted as usize));
            }
        }
    }
}
