//! A function that uses the device in every way, and what may become of it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::as_written;

/// Long enough to go up through the staging buffers, which the table is not.
const LENGTH: u32 = 66_000;

#[derive(Clone, PartialEq)]
pub struct State {
    pub cells: Vec<u32>,
    spare: Vec<u32>,
    pub table: Vec<u32>,
    weights: Vec<f32>,
    digest: u32,
}

impl State {
    /// No value is zero, and the seed changes all, so a blank or a reused buffer shows.
    pub fn new(seed: u32) -> Self {
        let noise = |i: u32| (i + seed * LENGTH).wrapping_mul(0x9e37_79b9) | 1;
        Self {
            cells: (0..LENGTH).map(noise).collect(),
            spare: vec![seed + 1; LENGTH as usize],
            table: (0..256).map(noise).collect(),
            weights: vec![1.5 + seed as f32; 256],
            digest: 0,
        }
    }

    pub fn advance(&mut self) {
        self.digest = simulate(&mut self.cells, &mut self.spare, &self.table, &mut self.weights);
    }

    pub fn expected(&self) -> Self {
        let mut expected = self.clone();
        as_written(|| expected.advance());
        expected
    }

    /// Advances, and asserts that the answer is right unless a panic says that it was lost.
    pub fn advance_or_lose(&mut self) -> Fate {
        let expected = self.expected();
        let fate = fate(|| self.advance());
        assert!(fate != Fate::Finished || *self == expected, "a wrong answer, and no panic");
        fate
    }
}

#[accel::kernels(strict)]
fn simulate(cells: &mut Vec<u32>, spare: &mut Vec<u32>, table: &[u32], weights: &mut [f32]) -> u32 {
    let mut digest = 0;
    for _ in 0..2 {
        let n = cells.len();
        for i in 1..n - 1 {
            spare[i] = cells[i - 1] / 2 + cells[i + 1] / 2;
        }
        std::mem::swap(cells, spare);
        // It may fault, and so needs a backup of what only the device has.
        for cell in cells.iter_mut() {
            *cell ^= table[(*cell >> 24) as usize];
        }
        for cell in cells.iter() {
            digest ^= *cell;
        }
    }
    for weight in weights.iter_mut() {
        *weight = *weight * 0.5 + 1.0;
    }
    scramble(spare, digest);
    // Keeps the call from being fused with the loop.
    std::hint::black_box(());
    for i in 0..cells.len() {
        cells[i] ^= spare[i];
    }
    digest
}

#[accel::kernels(strict)]
pub fn scramble(values: &mut [u32], key: u32) {
    for value in values.iter_mut() {
        *value = value.wrapping_mul(3) ^ key;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Finished,
    Lost,
    /// The fault struck while the device was being opened, and the `Gpu` target needs one.
    NotOpened,
}

pub const LOSS: &str = "were lost on the GPU: the device failed";

pub fn panic_of(run: impl FnOnce()) -> Option<String> {
    let payload = catch_unwind(AssertUnwindSafe(run)).err()?;
    Some(*payload.downcast().expect("the message is formatted"))
}

/// Allows no panic but those two.
pub fn fate(run: impl FnOnce()) -> Fate {
    let Some(message) = panic_of(run) else { return Fate::Finished };
    if message.starts_with("accel: cannot open") {
        return Fate::NotOpened;
    }
    assert!(message.starts_with("accel: the results of `") && message.contains(LOSS), "{message}");
    Fate::Lost
}
