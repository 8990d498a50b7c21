//! Inputs for a model's functions, and checks of their printed results.
//!
//! `Debug` prints floats that differ in any bit differently, but all NaNs alike, as Rust allows.

use crate::support::{as_written, run_on};
use accel::Target;
use std::fmt::Debug;

fn random(seed: usize) -> u64 {
    let z = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 11
}

/// Between -2 and 2, with every bit in use.
pub fn ordinary(seed: usize) -> f64 {
    random(seed) as f64 / (1u64 << 51) as f64 - 2.0
}

/// Stretches of ordinary values, each followed by more and more of those where formulas part ways.
pub fn awkward(seed: usize) -> f64 {
    const EDGES: [f64; 12] =
        [0.0, -0.0, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 9e6, f64::INFINITY, -f64::INFINITY, f64::NAN];
    let pick = random(!seed >> 1) as usize;
    if pick % 4000 + 1000 < seed % 4000 { EDGES[pick / 4000 % EDGES.len()] } else { ordinary(seed) }
}

/// Cases of three operands, each made of `N` numbers.
pub fn cases<V, const N: usize>(
    number: fn(usize) -> f64,
    make: impl Fn([f64; N]) -> V,
) -> Vec<[V; 3]> {
    let operand = |at: usize| make(std::array::from_fn(|lane| number(at * N + lane)));
    (0..800).map(|case| std::array::from_fn(|at| operand(3 * case + at))).collect()
}

pub fn printed<T: Debug>(results: Vec<T>) -> Vec<String> {
    results.iter().map(|result| format!("{result:?}")).collect()
}

/// Asserts the bits as written, on rayon and on the GPU.
#[track_caller]
pub fn exact<I: Debug>(function: &str, run: fn(&[I]) -> Vec<String>, cases: &[I]) {
    close(function, run, cases, 0.0);
}

/// As `exact`, but the GPU's `sin` and its kin may be off by `tolerance`.
#[track_caller]
pub fn close<I: Debug>(function: &str, run: fn(&[I]) -> Vec<String>, cases: &[I], tolerance: f64) {
    let expected = as_written(|| run(cases));
    for (target, tolerance) in [(Target::Cpu, 0.0), (Target::Gpu, tolerance)] {
        let found = run_on(target, &[function], || run(cases));
        assert_eq!(found.len(), expected.len());
        for ((found, expected), case) in found.iter().zip(&expected).zip(cases) {
            if found == expected {
                continue;
            }
            for (at, (a, b)) in words(found).zip(words(expected)).enumerate() {
                let numbers = a.parse::<f64>().ok().zip(b.parse::<f64>().ok());
                let is_close =
                    numbers.is_some_and(|(a, b)| (a - b).abs() < tolerance * (1.0 + b.abs()));
                assert!(
                    a == b || is_close,
                    "`{function}` on {target:?} of {case:?}: word {at} is {a}, not {b}, in {expected}"
                );
            }
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty())
}
