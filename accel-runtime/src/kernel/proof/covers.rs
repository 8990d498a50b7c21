//! Whether an index reaches every element of a range.

use super::Interval;

/// True if `base + Σ coefficient * x`, with each `x` taking every value of its range, takes every
/// one of `indices`. Otherwise undecided, also for empty operands: a loop that never runs
/// covers nothing.
pub fn covers(indices: Interval, base: Interval, terms: &[(Interval, Interval)]) -> Interval {
    let covered = indices
        .bounds()
        .zip(first_run(base, terms))
        .is_some_and(|((low, high), run)| run.low <= low && run.high >= high);
    if covered { Interval::TRUE } else { Interval::UNDECIDED }
}

/// Consecutive values that the index takes, from its least.
fn first_run(base: Interval, terms: &[(Interval, Interval)]) -> Option<Interval> {
    let mut least = base.value()?;
    let mut strides = Vec::with_capacity(terms.len());
    for &(coefficient, range) in terms {
        let (coefficient, (low, high)) = (coefficient.value()?, range.bounds()?);
        let extreme = if coefficient < 0 { high } else { low };
        least = least.checked_add(coefficient.checked_mul(extreme)?)?;
        strides.push((coefficient.checked_abs()?, range.span()?));
    }
    strides.sort_unstable();
    let mut reach: i128 = 0;
    for (stride, steps) in strides {
        if stride - 1 <= reach {
            reach = reach.checked_add(stride.checked_mul(steps)?)?;
        }
    }
    Some(Interval::new(least, least.checked_add(reach)?))
}
