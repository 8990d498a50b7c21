//! A scan in one pass. Its loop is a single tile, which a chain of workgroups shares, a *link* each.

use super::descriptor::{Shader, Tiles, Unit};

/// The words before the links' records, as the compiler has it.
const HEAD: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Chain {
    pub tiles: Tiles,
    /// The iterations in a link.
    pub trips: u64,
    /// In a link's record.
    words: usize,
}

impl Chain {
    /// If the shader is one.
    pub fn of(shader: &Shader, tiles: Tiles) -> Option<Self> {
        let Unit::Link { trips, words } = shader.unit else { return None };
        Some(Self { tiles, trips: trips.into(), words: words as usize })
    }

    pub fn iterations(self, scalars: &[u64]) -> u64 {
        scalars[self.tiles.iterations]
    }

    /// Makes one tile of the loop's first so many iterations.
    pub fn cover(self, scalars: &mut [u64], iterations: u64) {
        let Tiles { iterations: all, length, count } = self.tiles;
        (scalars[all], scalars[length], scalars[count]) = (iterations, iterations, 1);
    }

    pub fn links(self, scalars: &[u64]) -> u32 {
        self.iterations(scalars).div_ceil(self.trips) as u32
    }

    /// Of the buffer in which the links post their records.
    pub fn bytes(self, scalars: &[u64]) -> usize {
        size_of::<u64>() * (HEAD + self.words * self.links(scalars) as usize)
    }
}
