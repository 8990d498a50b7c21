//! A fixed slice of each fuzzer.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use accel_fuzz::differential::Options;
use accel_fuzz::harness::Tally;
use accel_fuzz::sizes::{self, Shape};
use accel_fuzz::wild::Dependencies;
use accel_fuzz::{Family, Toolchain, constants, expressions, integers, names, passes, rewordings};

/// The tests take turns, since each keeps the cores busy and the harness has a time limit.
fn toolchain() -> (MutexGuard<'static, ()>, Toolchain) {
    static TURN: Mutex<()> = Mutex::new(());
    (TURN.lock().unwrap_or_else(PoisonError::into_inner), Toolchain::of_this_test().unwrap())
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

fn generated(family: Family, usual: u16) {
    let count = setting("ACCEL_FUZZ_CASES", usual.into());
    let (_turn, toolchain) = toolchain();
    let options = Options {
        seed: setting("ACCEL_FUZZ_SEED", 0),
        count: count as usize,
        batch: usual / 2,
        family: Some(family),
        overflow: None,
        build_into: None,
    };
    let report = options.run(&toolchain).unwrap();
    assert!(report.findings.is_empty(), "{report}");
    let (on_gpu, all) = report.tally.of(Tally::LOOPS);
    assert!(all >= count && 2 * on_gpu > all, "too few loops ran on the GPU:\n{report}");
}

#[test]
fn generated_loops_match_plain_rust() {
    generated(Family::Loops, 80);
}

#[test]
fn threads_that_share_a_row_match_plain_rust() {
    generated(Family::Rows, 16);
}

#[test]
fn host_code_sees_no_stale_data() {
    generated(Family::Residency, 100);
}

#[test]
fn each_pass_keeps_the_meaning_of_generated_loops() {
    let (seed, count) = (setting("ACCEL_FUZZ_SEED", 0), setting("ACCEL_FUZZ_CASES", 12));
    let report = passes::Options { files: Vec::new(), seed, count, overflow: None }.run().unwrap();
    assert!(report.failures.is_empty(), "{report}");
    let answers: u64 = report.passes.values().map(|counts| counts.0).sum();
    assert!(answers > 10 * count, "too few runs gave an answer:\n{report}");
}

#[test]
fn reworded_loops_keep_their_parallel_structure() {
    let (seed, count) = (setting("ACCEL_FUZZ_SEED", 0), setting("ACCEL_FUZZ_CASES", 100));
    let report = rewordings::Options { seed, count, arguments: 1 }.compare_structures();
    let (same, all) = report.share();
    assert!(
        report.passes.failures.is_empty() && all == count && 100 * same >= 90 * all,
        "{report}"
    );
}

#[test]
fn reworded_loops_give_the_same_answers() {
    let (_turn, toolchain) = toolchain();
    let (seed, count) = (setting("ACCEL_FUZZ_SEED", 0), setting("ACCEL_FUZZ_CASES", 6));
    let report =
        rewordings::Options { seed, count, arguments: 0 }.compare_answers(&toolchain).unwrap();
    let (on_gpu, all) = report.tally.of(Tally::LOOPS);
    assert!(report.findings.is_empty() && all == count && 2 * on_gpu > all, "{report}");
}

#[test]
fn integer_operations_match_plain_rust() {
    let (_turn, toolchain) = toolchain();
    let report = integers::run(&toolchain, None).unwrap();
    assert!(report.findings.is_empty(), "{report}");
    assert!(report.tally.of(Tally::OPERATIONS).0 > 2000, "{report}");
}

#[test]
fn operators_with_a_constant_match_plain_rust() {
    let (_turn, toolchain) = toolchain();
    let report = constants::Options { step: 149, build_into: None }.run(&toolchain).unwrap();
    assert!(report.findings.is_empty(), "{report}");
    assert!(report.tally.of(Tally::OPERATIONS).0 > 300, "{report}");
}

#[test]
fn generated_expressions_match_plain_rust() {
    let ((_turn, toolchain), count) = (toolchain(), 64);
    for floats in [false, true] {
        let options = expressions::Options { seed: 0, count, floats, build_into: None };
        let report = options.run(&toolchain).unwrap();
        assert!(report.findings.is_empty(), "{report}");
        assert_eq!(report.tally.of(Tally::OPERATIONS).0, count as u64);
        let (promised, all) = report.tally.of(Tally::PROMISED);
        assert_eq!(4 * promised > 3 * all, floats, "{report}");
    }
}

#[test]
fn names_mean_what_they_do_to_rustc() {
    let (_turn, toolchain) = toolchain();
    let (seed, count) = (setting("ACCEL_FUZZ_SEED", 0), setting("ACCEL_FUZZ_CASES", 40));
    let report = names::Options { seed, count }.run(&toolchain).unwrap();
    println!("{report}");
    assert!(report.findings.is_empty());
    let (kernels, all) = report.tally.of(Tally::CRATES);
    assert!(all >= count && 3 * kernels > all, "too few crates got a kernel");
}

#[test]
fn long_functions_get_kernels_up_to_the_limits_and_verdicts_beyond() {
    let (_turn, toolchain) = toolchain();
    let cases = [
        (Shape::Arms, 100, "kernel, 1-D", 1),
        // The first two are fused.
        (Shape::Loops, 15, "kernel, 1-D", 14),
        (Shape::Arms, 410, "`match` arms nest over 400 deep", 0),
        (Shape::Branches, 1000, "the function's syntax nests over 400 deep", 0),
        (Shape::Helper, 410, "the syntax of `helper` nests over 400 deep", 0),
        (Shape::Terms, 410, "the function's syntax nests over 400 deep", 0),
        (Shape::Steps, 1010, "a chain of over 2000 operations", 0),
        (Shape::Loops, 405, "the function has over 400 loops", 0),
    ];
    let outcomes = sizes::run(&toolchain, &cases.map(|case| (case.0, case.1))).unwrap();
    assert_eq!(outcomes.len(), cases.len());
    for ((shape, _, verdict, runs), (report, on_gpu)) in cases.into_iter().zip(outcomes) {
        assert!(report.contains(verdict) && on_gpu == runs, "{shape:?}, {on_gpu} runs: {report}");
    }
}

#[test]
fn real_crates_still_build() {
    let ((_turn, toolchain), dependencies) = (toolchain(), Dependencies::find().unwrap());
    for name in ["adler2", "fdeflate"] {
        let verdict = dependencies.check(&toolchain, name, Duration::from_secs(300)).unwrap();
        assert!(verdict.problems.is_empty(), "{name}: {verdict:#?}");
        assert!(verdict.kernels + verdict.as_written > 0, "the macro saw no loop in {name}");
    }
}
