//! Runs each operation of one type over all pairs of its edge values.

use accel::Target;

use super::outcome::Ending;
use super::{Case, Random, Tally, floats, share};

/// Applies the operation at a position to each pair of operands, all held as 64 bits.
type Apply = fn(usize, &[u64], &[u64], &mut [u64]);

/// A failing pair needs launches of its own, so each operation gets only so many.
const FAILING_PAIRS: usize = 16;
const SMALL_LAUNCHES: usize = 300;

/// Operations on one type, compiled twice.
pub struct Operations {
    /// Names its files.
    pub number: u64,
    /// The width of the type.
    pub bits: u32,
    /// Whether the operands are the bits of floats.
    pub is_float: bool,
    /// How many different pairs get to be the first, which an operation may use for all.
    pub turns: usize,
    /// The text of each operation.
    pub texts: &'static [&'static str],
    /// Without the attribute.
    pub plain: Apply,
    /// With it.
    pub annotated: Apply,
}

impl Operations {
    fn edges(&self) -> Vec<u64> {
        match (self.is_float, self.bits) {
            (true, 32) => floats::narrow_edges(),
            (true, _) => floats::wide_edges(),
            (false, _) => self.integer_edges(),
        }
    }

    /// Values around each width's limits, shift counts, and square roots of the limits.
    fn integer_edges(&self) -> Vec<u64> {
        let powers = [0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|bit| 1u64 << bit);
        let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
        let others = [3, 10, 11, 12, 181, 182, 46340, 46341, 3037000499, 3037000500];
        let all = near.chain(others).chain([0x0123_4567_89ab_cdef, 0x8000_0080_0000_0001]);
        let all = all.flat_map(|value| [value, value.wrapping_neg()]);
        let mut edges: Vec<_> = all.map(|value| value & u64::MAX >> (64 - self.bits)).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    fn run(apply: Apply, operation: usize, pairs: &[(u64, u64)]) -> (Ending, Vec<u64>) {
        let ((a, b), mut out): ((Vec<_>, Vec<_>), _) =
            (pairs.iter().copied().unzip(), vec![0; pairs.len()]);
        (Ending::of(|| apply(operation, &a, &b, &mut out)), out)
    }

    fn compare(&self, operation: usize, pairs: &[(u64, u64)]) -> Result<(), String> {
        let (ending, plain) = Self::run(self.plain, operation, pairs);
        for target in [Target::Cpu, Target::Gpu] {
            let found = accel::with_target(target, || Self::run(self.annotated, operation, pairs));
            let at = found.1.iter().zip(&plain).position(|(found, plain)| found != plain);
            let describe = |at: usize, what: String| {
                let (text, pair, first) = (self.texts[operation], pairs[at], pairs[0]);
                format!("`{text}` of {pair:x?}, after {first:x?}, on {target:?}: {what}")
            };
            found.0.expect(&ending).map_err(|what| describe(0, what))?;
            if let Some(at) = at.filter(|_| !ending.unwound) {
                return Err(describe(at, format!("{:#x}, not {:#x}", found.1[at], plain[at])));
            }
        }
        Ok(())
    }

    fn gpu_runs(&self) -> u64 {
        share::kernels(self.number).iter().map(|kernel| kernel.gpu_runs).sum()
    }
}

impl Case for Operations {
    fn number(&self) -> u64 {
        self.number
    }

    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        let edges = self.edges();
        let pairs: Vec<_> =
            edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).collect();
        for (operation, text) in self.texts.iter().enumerate() {
            let fails = |pairs: &[(u64, u64)]| Self::run(self.plain, operation, pairs).0.unwound;
            let (failing, mut valid): (Vec<_>, Vec<_>) = if fails(&pairs) {
                pairs.iter().partition(|&&pair| fails(&[pair]))
            } else {
                (Vec::new(), pairs.clone())
            };
            let before = self.gpu_runs();
            let mut random = Random(self.number ^ operation as u64);
            for _ in 0..self.turns {
                let other = random.below(valid.len());
                valid.swap(0, other);
                self.compare(operation, &valid)?;
            }
            // On an adapter that flushes subnormals, one such pair sends its whole launch to rayon.
            if self.is_float && self.gpu_runs() - before < self.turns as u64 {
                for _ in 0..SMALL_LAUNCHES {
                    self.compare(operation, &[(); 2].map(|()| valid[random.below(valid.len())]))?;
                }
            }
            if self.gpu_runs() == before {
                return Err(format!("`{text}` did not run on the GPU"));
            }
            tally.count(Tally::OPERATIONS, true);
            if self.is_float {
                let results = Self::run(self.plain, operation, &valid).1;
                let promised = results.iter().filter(|&&bits| bits != floats::EXCEPTED).count();
                tally.add(Tally::PROMISED, promised as u64, results.len() as u64);
                continue;
            }
            // Dividing by zero would crowd out the one pair that overflows.
            let overflow = (1 << (self.bits - 1), u64::MAX >> (64 - self.bits));
            let spread = failing.iter().step_by(failing.len() / FAILING_PAIRS + 1);
            for &pair in spread.chain([&overflow]) {
                self.compare(operation, &[pair])?;
            }
        }
        Ok(())
    }
}
