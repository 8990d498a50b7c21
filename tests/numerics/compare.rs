//! Holds a kernel's results on the GPU against those of the same loop run as written.

use std::any::type_name;

use crate::float::Float;
use crate::support;

/// The contract's bound for the functions that need not be exact.
pub const APPROXIMATE: u64 = 4;
pub const EXACT: u64 = 0;
const MOST_ALONE: usize = 60;

/// An annotated loop, named `evaluate`, that works out an expression for each three operands.
pub struct Kernel<In, Out> {
    pub expression: &'static str,
    pub function: Loop<In, Out>,
}

type Loop<In, Out> = fn(&[In], &[In], &[In], &mut [Out]);

impl<In: Copy, Out: Copy + Default> Kernel<In, Out> {
    fn run(&self, operands: &[[In; 3]]) -> Vec<Out> {
        let column = |index: usize| operands.iter().map(|row| row[index]).collect::<Vec<_>>();
        let mut results = vec![Out::default(); operands.len()];
        (self.function)(&column(0), &column(1), &column(2), &mut results);
        results
    }

    pub fn on_gpu(&self, operands: &[[In; 3]]) -> Vec<Out> {
        support::on_gpu("evaluate", || self.run(operands))
    }

    fn as_written(&self, operands: &[[In; 3]]) -> Vec<Out> {
        support::as_written(|| self.run(operands))
    }
}

pub fn assert_equal<In: Copy + std::fmt::Debug>(kernels: &[Kernel<In, u64>], operands: &[[In; 3]]) {
    for kernel in kernels {
        let results = kernel.on_gpu(operands).into_iter().zip(kernel.as_written(operands));
        for (operands, (got, expected)) in operands.iter().zip(results) {
            assert_eq!(got, expected, "{} at {operands:?}", kernel.expression);
        }
    }
}

impl<T: Float> Kernel<T, T> {
    /// Pairs each row with its result. An adapter that flushes subnormals must run the rows that are
    /// far from them. It may give up on others, and one such row would hide the next, so some run alone.
    fn results(&self, operands: &[[T; 3]]) -> Vec<([T; 3], T)> {
        let (mut far, mut near, mut alone) = (Vec::new(), Vec::new(), Vec::new());
        for (&row, expected) in operands.iter().zip(self.as_written(operands)) {
            let is_given = row.iter().any(|operand| operand.is_subnormal());
            // A huge result may be the reciprocal of a tiny one.
            let exponent = (expected.magnitude() >> T::FRACTION) as i32;
            let is_extreme =
                !(60..2 * T::BIAS - 2).contains(&exponent) && !expected.into().is_nan();
            if is_given || is_extreme { &mut near } else { &mut far }.push(row);
            alone.extend((expected.is_subnormal() && !is_given).then_some(row));
        }
        let alone = alone.chunks(1).step_by(alone.len().div_ceil(MOST_ALONE).max(1));
        let batches: Vec<_> = alone.chain([&near[..]]).filter(|rows| !rows.is_empty()).collect();
        let mut results: Vec<_> = far.iter().copied().zip(self.on_gpu(&far)).collect();
        if !batches.is_empty() {
            let runs = batches.iter().flat_map(|rows| rows.iter().copied().zip(self.run(rows)));
            support::on_gpu_unless_flushed("evaluate", || results.extend(runs));
        }
        results
    }
}

/// Prints the worst distance of each expression from `std`, and asserts that it is in bounds.
pub fn assert_within<T: Float>(bound: u64, kernels: &[Kernel<T, T>], operands: &[[T; 3]]) {
    let mut failures = Vec::new();
    for kernel @ Kernel { expression, .. } in kernels {
        let (operands, got): (Vec<_>, Vec<_>) = kernel.results(operands).into_iter().unzip();
        let expected = kernel.as_written(&operands);
        let distances = (0..operands.len()).map(|row| (got[row].ulps_from(expected[row]), row));
        let (worst, row) = distances.max().expect("there are operands");
        println!("{} {expression}: {worst} ulp", type_name::<T>());
        if worst > bound {
            let (operands, got, expected) = (operands[row], got[row], expected[row]);
            failures.push(format!("{expression} at {operands:?}: {got:?}, not {expected:?}"));
        }
    }
    assert!(failures.is_empty(), "over {bound} ulp off: {failures:#?}");
}
