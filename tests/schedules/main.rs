//! Every schedule of a kernel against the loop as written.

#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "indexed loops are the subject"
)]

mod contractions;
mod control;
mod convolutions;
mod filters;
mod folds;
mod fusion;
mod grids;
mod passes;
mod products;
mod rows;
mod segments;
mod spellings;
mod strips;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use std::fmt::Debug;

use accel::__private::with_shader;
use accel::Target;
use support::{as_written, observe, run_on};

/// Small whole numbers, whose sums are exact in any order.
fn whole<T: From<u8>>(length: usize, seed: usize) -> Vec<T> {
    (0..length)
        .map(|i| T::from(((i + seed).wrapping_mul(2_654_435_761) >> 13) as u8 % 23))
        .collect()
}

/// Numbers whose sums round.
fn fractions(length: usize, seed: usize) -> Vec<f32> {
    whole::<f32>(length, seed).into_iter().map(|x| (x - 11.0) / 7.0).collect()
}

/// The result under each of the function's shaders in turn. One of them must be `expected`.
#[track_caller]
fn under_each_shader<R>(function: &str, expected: &str, run: impl Fn() -> R) -> Vec<R> {
    let (mut results, mut seen) = (Vec::new(), Vec::new());
    for number in 0.. {
        let (result, profile) = observe(Target::Gpu, || with_shader(number, &run));
        let counts = profile.of(function);
        assert!(counts.runs.gpu > 0 && counts.fallbacks.is_empty(), "{counts:#?}");
        let names: Vec<_> = counts.schedules.into_keys().collect();
        if seen.first() == Some(&names) {
            break;
        }
        results.push(result);
        seen.push(names);
    }
    assert!(seen.iter().flatten().any(|name| name.contains(expected)), "no {expected} in {seen:?}");
    results
}

#[track_caller]
fn same_everywhere<R: PartialEq + Debug>(function: &str, schedule: &str, run: impl Fn() -> R) {
    let expected = as_written(&run);
    assert!(run_on(Target::Cpu, &[function], &run) == expected, "rayon differs");
    for (number, result) in under_each_shader(function, schedule, run).into_iter().enumerate() {
        assert!(result == expected, "shader {number} differs");
    }
}

/// What `fill` makes of an array of this length.
fn filled<T: From<u8>>(length: usize, fill: impl FnOnce(&mut [T])) -> Vec<T> {
    let mut all = whole(length, 99);
    fill(&mut all);
    all
}
