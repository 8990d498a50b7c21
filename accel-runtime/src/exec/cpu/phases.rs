//! Runs a launch of a few long items with its inner loops shared between threads.
//!
//! Each such loop is one phase, in which a task runs a part of that loop for the items of its box, and leaves
//! their accumulators. Later phases skip the loop, and take the fold of the parts. The last one shares nothing.

use super::tasks::Tasks;
use crate::kernel::descriptor::{Accumulator, Fold, Share};
use crate::memory::value::Type;

/// The reductions' totals, or `None` after a fault.
pub(super) fn run(tasks: &Tasks<'_>) -> Option<Vec<u64>> {
    let (loops, split, parts) = (tasks.job.variant.shared, &tasks.plan.split, tasks.plan.parts);
    let slots: usize = loops.iter().map(|accumulators| accumulators.len()).sum();
    let items: Vec<_> = (0..split.tasks()).map(|index| split.task(index).items()).collect();
    // For each box, by part, then slot, then item.
    let mut partials: Vec<_> =
        items.iter().map(|items| vec![0; parts as usize * slots * items]).collect();
    let run_phase = |phase: usize, parts: u64, partials: &mut [Vec<u64>]| {
        let (phase, log_parts) = (phase as u64, parts.ilog2().into());
        let of_box = |words: &mut Vec<u64>| Share {
            phase,
            part: 0,
            log_parts,
            partials: words.as_mut_ptr(),
        };
        tasks.run(&partials.iter_mut().map(of_box).collect::<Vec<_>>(), parts)
    };
    let mut first_slot = 0;
    for (phase, accumulators) in (1..).zip(loops) {
        run_phase(phase, parts, &mut partials)?;
        let mut is_sound = true;
        for (words, &items) in partials.iter_mut().zip(&items) {
            let (first, others) = words.split_at_mut(slots * items);
            for (slot, accumulator) in (first_slot..).zip(*accumulators) {
                let totals = &mut first[slot * items..][..items];
                for part in others.chunks(slots * items) {
                    accumulator.fold(totals, &part[slot * items..][..items]);
                }
                is_sound &= !accumulator.is_retried || accumulator.are_finite(totals);
            }
        }
        if !is_sound {
            run_phase(phase, 1, &mut partials)?;
        }
        first_slot += accumulators.len();
    }
    run_phase(loops.len() + 1, 1, &mut partials)
}

impl Accumulator {
    /// An integer is extended to its word as its type says, and a float is its bits.
    fn fold(&self, totals: &mut [u64], next: &[u64]) {
        fn each(totals: &mut [u64], next: &[u64], combine: impl Fn(u64, u64) -> u64) {
            totals.iter_mut().zip(next).for_each(|(total, &next)| *total = combine(*total, next));
        }
        macro_rules! floats {
            ($ty:ident) => {
                each(totals, next, |a, b| {
                    let (a, b) = ($ty::from_bits(a as _), $ty::from_bits(b as _));
                    let total = match self.fold {
                        Fold::Min => a.min(b),
                        Fold::Max => a.max(b),
                        Fold::Least if b < a => b,
                        Fold::Greatest if b > a => b,
                        Fold::Least | Fold::Greatest => a,
                        _ => a + b,
                    };
                    total.to_bits().into()
                })
            };
        }
        let is_signed =
            matches!(self.ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Isize);
        let rank = |word: &u64| word ^ u64::from(is_signed) << 63;
        match self.ty {
            Type::F32 => floats!(f32),
            Type::F64 => floats!(f64),
            _ => each(totals, next, |a, b| match self.fold {
                Fold::Add => a.wrapping_add(b),
                Fold::Mul => a.wrapping_mul(b),
                Fold::And => a & b,
                Fold::Or => a | b,
                Fold::Xor => a ^ b,
                Fold::Min | Fold::Least => std::cmp::min_by_key(a, b, rank),
                Fold::Max | Fold::Greatest => std::cmp::max_by_key(a, b, rank),
            }),
        }
    }

    fn are_finite(&self, words: &[u64]) -> bool {
        words.iter().all(|&word| match self.ty {
            Type::F32 => f32::from_bits(word as u32).is_finite(),
            _ => f64::from_bits(word).is_finite(),
        })
    }
}
