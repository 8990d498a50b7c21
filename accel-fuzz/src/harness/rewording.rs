//! Runs a loop and a rewording of it, the second in plain Rust and on each target.

use std::fmt::Debug;

use accel::Target;

use super::{Case, Random, Tally, share};

/// Shows what a loop gives for a seed's inputs, and what its rewording gives.
type Run = fn(u64) -> [String; 2];

/// A reworded loop, compiled twice.
pub struct Rewording {
    /// Names its files.
    pub number: u64,
    /// The number of sets of inputs.
    pub runs: u64,
    /// Without the attribute.
    pub plain: Run,
    /// With it.
    pub annotated: Run,
}

/// Within `-9..=9`, so that float sums are exact and ties are common.
pub fn small_numbers(seed: u64, count: usize) -> impl Iterator<Item = i32> {
    let mut random = Random(seed);
    (0..count).map(move |_| random.below(19) as i32 - 9)
}

/// The numbers in it, whatever the layout of their rows and the signs of their zeros.
pub fn flattened(results: &impl Debug) -> String {
    format!("{results:?}").replace(['[', ']'], "").replace("-0.0,", "0.0,").replace("-0.0)", "0.0)")
}

impl Case for Rewording {
    fn number(&self) -> u64 {
        self.number
    }

    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        for seed in (0..self.runs).map(|run| 101 * (self.number + run)) {
            let [expected, reworded] = (self.plain)(seed);
            if reworded != expected {
                return Err(format!(
                    "in plain Rust it gives {reworded:.200}, and not {expected:.200}"
                ));
            }
            for target in [Target::Cpu, Target::Gpu] {
                let [_, found] = accel::with_target(target, || (self.annotated)(seed));
                if found != expected {
                    return Err(format!(
                        "on {target:?} it gives {found:.200}, and not {expected:.200}"
                    ));
                }
            }
        }
        let kernels = share::kernels(self.number);
        tally.count(Tally::LOOPS, kernels.iter().any(|kernel| kernel.gpu_runs > 0));
        share::no_failure(&kernels)
    }
}
