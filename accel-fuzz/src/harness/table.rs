//! Runs many expressions of one operand in one launch.

use accel::Target;

use super::{Case, Random, Tally, share};

/// Gives each operand a row, with the value of each expression.
type Apply = fn(&[u64], &mut [u64]);

/// Expressions of `x`, compiled twice.
pub struct Table {
    /// Names its files.
    pub number: u64,
    /// The type of `x`.
    pub operand: &'static str,
    /// The text of each expression.
    pub texts: &'static [&'static str],
    /// Without the attribute.
    pub plain: Apply,
    /// With it.
    pub annotated: Apply,
}

impl Table {
    /// The values around each power of two and its negative, and random ones of each size.
    fn operands(&self) -> Vec<u64> {
        let mut random = Random(self.number);
        let near = |bit: u32| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, random.bits() >> bit];
        (0..64).flat_map(near).flat_map(|value| [value, value.wrapping_neg()]).collect()
    }
}

impl Case for Table {
    fn number(&self) -> u64 {
        self.number
    }

    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        let (operands, width) = (self.operands(), self.texts.len());
        let run = |apply: Apply| {
            let mut out = vec![0; operands.len() * width];
            apply(&operands, &mut out);
            out
        };
        let plain = run(self.plain);
        for target in [Target::Cpu, Target::Gpu] {
            let found = accel::with_target(target, || run(self.annotated));
            let difference = |(column, text)| {
                let at = (column..plain.len()).step_by(width).find(|&at| found[at] != plain[at])?;
                let (x, ty) = (operands[at / width], self.operand);
                Some(format!("`{text}` of {x:#x} as {ty}: {:#x}, not {:#x}", found[at], plain[at]))
            };
            let all: Vec<_> = self.texts.iter().enumerate().filter_map(difference).collect();
            if !all.is_empty() {
                return Err(format!("on {target:?}: {}", all.join("; ")));
            }
        }
        let kernels = share::kernels(self.number);
        share::no_failure(&kernels)?;
        if kernels.iter().all(|kernel| kernel.gpu_runs == 0) {
            return Err("it did not run on the GPU".to_owned());
        }
        tally.add(Tally::OPERATIONS, width as u64, width as u64);
        Ok(())
    }
}
