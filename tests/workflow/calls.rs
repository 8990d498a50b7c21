//! `accel::compare` and `accel::sweep`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use accel::Target::{Cpu, Gpu, Seq};
use accel::{Comparison, compare, sweep};

use crate::assert_contains;
use crate::child::isolated;
use crate::kernels::{count, ill_conditioned, nearly_distinct, scale, scatter, total};
use crate::support::observe;

fn scaled(mut values: Vec<f32>) -> Vec<f32> {
    let weights = vec![0.5; values.len()];
    scale(&mut values, &weights);
    values
}

/// Takes its turn with the tests that read the profile.
fn in_turn<R>(run: impl FnOnce() -> R) -> R {
    observe(Seq, run).0
}

fn failure(check: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(check)).expect_err("it panics").downcast().unwrap()
}

#[test]
fn agreeing_targets_are_timed_with_their_transfers_apart() {
    let comparison = in_turn(|| compare(|| vec![3.0; 100_000], scaled));
    comparison.assert_agrees().assert_ran_on(Gpu).assert_ran_on(Cpu);
    let table = comparison.to_string();
    let gpu: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    let time = |at: usize| {
        let unit = ["s", "ms", "µs", "ns"].iter().position(|&unit| unit == gpu[at + 1]).unwrap();
        gpu[at].parse::<f64>().unwrap() / 1000f64.powi(unit as i32)
    };
    let (whole, parts) = (comparison.time(Gpu).unwrap().as_secs_f64(), [3, 5, 7].map(time));
    assert!(parts.iter().all(|&part| part > 0.0), "{table}");
    assert!((parts.iter().sum::<f64>() / whole - 1.0).abs() < 0.02, "{table}");
    assert_eq!((gpu[0], &gpu[10..]), ("gpu", &["0", "0"][..]));
}

#[test]
fn a_mismatch_has_its_array_its_index_and_both_values() {
    let run = |values: Vec<f32>| (7u8, vec![Some([1.0, 2.0]), Some([total(&values), 3.0])]);
    let comparison = in_turn(|| compare(ill_conditioned, run));
    let message = failure(|| _ = comparison.assert_agrees());
    assert_contains(&message, "mismatch: `result.1` at index 2 is 0.0 as written, but ");
    assert_contains(&message, " on the GPU");
    assert!(comparison.with_tolerance(1.0).agrees());
}

#[test]
fn a_false_claim_of_independence_is_caught_without_a_race() {
    let check = |function: fn(&mut [u32], &[usize]), places: Vec<usize>| -> Comparison {
        let run = |mut to: Vec<u32>| {
            function(&mut to, &places);
            // So that only the test of the claim can find the fault.
            to.len()
        };
        in_turn(|| compare(|| vec![0; 1000], run))
    };
    let reversed = check(scatter, nearly_distinct());
    assert!(!reversed.agrees());
    let expected = "is false: `to` at index 7 is 900 in order, but 7 backwards";
    assert_contains(&reversed.to_string(), expected);
    let halved = check(count, nearly_distinct()).to_string();
    assert_contains(&halved, "is false: two iterations write `counts` at index 7");
    for function in [scatter, count] {
        check(function, (0..1000).rev().collect()).assert_agrees().assert_ran_on(Gpu);
    }
}

#[test]
fn work_that_is_no_kernel_does_not_pass_for_the_gpus() {
    let comparison = in_turn(|| compare(|| 1u32, |n| n + 1));
    assert_contains(&failure(|| _ = comparison.assert_ran_on(Gpu)), "no kernel was launched");
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_adapter_rayon_is_compared_alone() {
    isolated(&[("VK_DRIVER_FILES", "/nonexistent"), ("VK_ICD_FILENAMES", "/nonexistent")], || {
        let comparison = compare(|| vec![3.0; 100], scaled);
        comparison.assert_agrees().assert_ran_on(Cpu);
        assert_eq!(comparison.time(Gpu), None);
        assert_contains(&comparison.to_string(), "gpu   not run: no adapter was found");
    });
}

#[test]
fn a_sweep_compares_each_size() {
    let sweep = in_turn(|| sweep([64, 0, 8], |n| vec![3.0; n], scaled));
    assert_eq!(sweep.comparisons().map(|(size, _)| size).collect::<Vec<_>>(), [0, 8, 64]);
    sweep.comparisons().skip(1).for_each(|(_, own)| _ = own.assert_agrees().assert_ran_on(Gpu));
    // No adapter makes a round trip in the time of 64 products, and size 0 launches nothing.
    assert_eq!(sweep.break_even(Gpu, Seq), None);
    assert_eq!(sweep.break_even(Cpu, Gpu), Some(8));
    assert_contains(&sweep.to_string(), "gpu beats plain: not at the largest size");
}
