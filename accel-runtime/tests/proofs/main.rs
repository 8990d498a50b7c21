//! The launch-time proofs against brute force.

mod dependence;
mod intervals;

use accel_runtime::generated::Interval;
use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn range(low: i128, high: i128) -> Interval {
    Interval::index(Interval::exact(low), Interval::exact(high), true)
}
