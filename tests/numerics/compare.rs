//! Holds a kernel's results on the GPU against those of the same loop run as written.

use std::any::type_name;

use crate::float::Float;
use crate::support;

/// The contract's bound for the functions that need not be exact.
pub const APPROXIMATE: u64 = 4;
pub const EXACT: u64 = 0;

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

/// Prints the worst distance of each expression from `std`, and asserts that it is in bounds.
pub fn assert_within<T: Float>(bound: u64, kernels: &[Kernel<T, T>], operands: &[[T; 3]]) {
    let mut failures = Vec::new();
    for kernel @ Kernel { expression, .. } in kernels {
        let (got, expected) = (kernel.on_gpu(operands), kernel.as_written(operands));
        let distance = |row: usize| {
            let plain = distance_with_flushing(got[row], expected[row]);
            if plain == 0 || !operands[row].iter().any(|operand| operand.is_subnormal()) {
                return plain;
            }
            let others = kernel.as_written(&flushings(operands[row])).into_iter();
            others.map(|other| distance_with_flushing(got[row], other)).fold(plain, u64::min)
        };
        let distances = (0..operands.len()).map(|row| (distance(row), row));
        let (worst, row) = distances.max().expect("there are operands");
        println!("{} {expression}: {worst} ulp", type_name::<T>());
        if worst > bound {
            let (operands, got, expected) = (operands[row], got[row], expected[row]);
            failures.push(format!("{expression} at {operands:?}: {got:?}, not {expected:?}"));
        }
    }
    assert!(failures.is_empty(), "over {bound} ulp off: {failures:#?}");
}

/// A GPU may give zero for a result that is subnormal before rounding.
fn distance_with_flushing<T: Float>(got: T, expected: T) -> u64 {
    let is_tiny = (1..=1 << T::FRACTION).contains(&expected.magnitude());
    let flushed = is_tiny && got.bits() == expected.bits() ^ expected.magnitude();
    if flushed { 0 } else { got.ulps_from(expected) }
}

/// The operands with each choice of them flushed.
fn flushings<T: Float>(operands: [T; 3]) -> [[T; 3]; 8] {
    std::array::from_fn(|choice| {
        std::array::from_fn(
            |i| if choice >> i & 1 == 1 { operands[i].flushed() } else { operands[i] },
        )
    })
}
