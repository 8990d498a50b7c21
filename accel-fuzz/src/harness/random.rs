//! SplitMix64, so that a seed means the same on every machine and with every version of a crate.

/// A seeded source of choices.
pub struct Random(pub u64);

impl Random {
    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// A number in `0..end`.
    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    /// True that many times in a hundred.
    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// One of `choices`.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// A value near a limit of some integer type, as 64 bits to be truncated.
    pub fn edge(&mut self) -> u64 {
        let power =
            1u64.unbounded_shl(self.pick(&[0, 1, 7, 8, 15, 16, 24, 31, 32, 33, 53, 63, 64]));
        let near = power.wrapping_add(self.pick(&[0, 0, 1, u64::MAX]));
        if self.percent(25) { near.wrapping_neg() } else { near }
    }
}
