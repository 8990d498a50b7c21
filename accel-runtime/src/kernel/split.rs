//! Cuts an iteration space into boxes, numbered in the order of the loop as written.

use super::descriptor::Blocked;
use super::proof::MAX_DIMENSIONS;

/// Along the dimension that an access walks, and along the last.
const TILE: [u64; 2] = [256, 32];

pub(crate) struct Split<'a> {
    starts: &'a [u64],
    extents: &'a [u64],
    parts: [u64; MAX_DIMENSIONS],
    /// Cuts fall on multiples of these, and none leaves less than one.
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
    pub fn new(starts: &'a [u64], extents: &'a [u64], wanted: u64) -> Self {
        Self::with_grain(starts, extents, wanted, None)
    }

    /// Likewise, with a grain for one dimension.
    pub fn with_grain(
        starts: &'a [u64],
        extents: &'a [u64],
        mut wanted: u64,
        grain: Option<(usize, u64)>,
    ) -> Self {
        let (mut parts, mut grains) = ([1; MAX_DIMENSIONS], [1; MAX_DIMENSIONS]);
        grain.into_iter().for_each(|(dimension, grain)| grains[dimension] = grain);
        for ((parts, &extent), grain) in parts.iter_mut().zip(extents).zip(grains) {
            *parts = (extent / grain).min(wanted).max(1);
            wanted = wanted.div_ceil(*parts);
        }
        Self { starts, extents, parts, grains }
    }

    /// Keeps the tasks of blocked code about square, and whole blocks wide.
    pub fn in_blocks(
        starts: &'a [u64],
        extents: &'a [u64],
        wanted: u64,
        blocked: &Blocked,
    ) -> Self {
        let (mut parts, mut grains) = ([1; MAX_DIMENSIONS], [1; MAX_DIMENSIONS]);
        let sides = [Some(blocked.across), blocked.down];
        for (side, grain) in sides.into_iter().flatten().zip(blocked.sides) {
            grains[side] = grain;
        }
        while parts.iter().product::<u64>() < wanted {
            // Other dimensions share nothing, so they are cut first.
            let longest = (0..extents.len())
                .filter(|&d| parts[d] < extents[d] / grains[d])
                .max_by_key(|&d| (!sides.contains(&Some(d)), extents[d] / parts[d]));
            let Some(longest) = longest else { break };
            parts[longest] = (2 * parts[longest]).min(extents[longest] / grains[longest]);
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
            let (each, longer) = (extent / grain / parts, extent / grain % parts);
            let offset = (part * each + part.min(longer)) * grain;
            piece.starts[dimension] = self.starts[dimension].wrapping_add(offset);
            piece.extents[dimension] = match part + 1 == parts {
                true => extent - offset,
                false => (each + u64::from(part < longer)) * grain,
            };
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

    pub fn items(&self) -> usize {
        self.extents().iter().product::<u64>() as usize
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
    fn no_task_is_narrower_than_its_grain() {
        for (extent, wanted) in (1..70).flat_map(|extent| [1, 3, 100].map(|n| (extent, n))) {
            let (starts, extents) = ([0, 4], [2, extent]);
            let split = Split::with_grain(&starts, &extents, wanted, Some((1, 16)));
            let pieces: Vec<_> = (0..split.tasks()).map(|index| split.task(index)).collect();
            assert!(pieces.iter().all(|piece| piece.extents()[1] >= extent.min(16)));
            assert_eq!(pieces.iter().map(Piece::items).sum::<usize>(), 2 * extent as usize);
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
