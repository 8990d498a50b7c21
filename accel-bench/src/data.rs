//! Seeded random inputs, and the check of an output.

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

/// A random number in -1..1 that depends on its arguments alone.
pub fn noise(seed: u32, index: usize) -> f32 {
    let mut bits = (index as u32).wrapping_add(seed.wrapping_mul(0x9e37_79b9));
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    ((bits ^ (bits >> 16)) >> 8) as f32 * (1.0 / 8_388_608.0) - 1.0
}

pub fn random(seed: u32, length: usize) -> Vec<f32> {
    (0..length).into_par_iter().map(|index| noise(seed, index)).collect()
}

/// Room for a few roundings of values near 1, since nvcc fuses multiplies and adds.
pub const ROUNDING: f32 = 1e-6;

/// What an output must be, by plain Rust.
pub struct Expected<F> {
    pub length: usize,
    pub tolerance: f32,
    pub element: F,
}

impl<F: Fn(usize) -> f32 + Sync> Expected<F> {
    pub fn check(&self, output: &[f32]) -> Result<()> {
        let length = output.len();
        ensure!(length == self.length, "the result has {length} elements, not {}", self.length);
        let is_right = |i: usize| (output[i] - (self.element)(i)).abs() <= self.tolerance;
        match (0..length).into_par_iter().find_first(|&i| !is_right(i)) {
            Some(i) => bail!("element {i} is {}, not {}", output[i], (self.element)(i)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_missing_and_nan_elements_fail() {
        let expected = Expected { length: 3, tolerance: 0.1, element: |i| i as f32 };
        let error = |output: &[f32]| expected.check(output).unwrap_err().to_string();
        expected.check(&[0.0, 1.05, 2.0]).unwrap();
        assert_eq!(error(&[0.0, 1.5, 9.0]), "element 1 is 1.5, not 1");
        assert_eq!(error(&[0.0, 1.0, f32::NAN]), "element 2 is NaN, not 2");
        assert_eq!(error(&[0.0, 1.0]), "the result has 2 elements, not 3");
    }
}
