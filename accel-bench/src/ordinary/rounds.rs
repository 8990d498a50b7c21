//! Times a kernel whose arrays stay on the device.

use std::time::Instant;

use super::case::Case;

const ROUNDS: usize = 5;
const ROUND_SECONDS: f64 = 0.015;
/// Beside a first run this long, the upload and the compiler hardly count, so it is the only run.
const LONG_FIRST_RUN: f64 = 10.0;

pub struct Measurement {
    /// For one run.
    pub seconds: f64,
    /// After the first run, since some kernels go on from their own output.
    pub checksum: f64,
}

/// `warm_up` is in seconds.
pub fn measure(case: &mut dyn Case, warm_up: f64) -> Measurement {
    let first = round(case, 1);
    let checksum = case.checksum();
    let seconds = if first > LONG_FIRST_RUN { first } else { steady_seconds(case, warm_up) };
    Measurement { seconds, checksum }
}

fn steady_seconds(case: &mut dyn Case, warm_up: f64) -> f64 {
    let repeats = |each: f64| (ROUND_SECONDS / each).ceil() as usize;
    let start = Instant::now();
    let mut each = round(case, 1);
    while start.elapsed().as_secs_f64() < warm_up {
        each = round(case, repeats(each));
    }
    let count = if each > ROUNDS as f64 * ROUND_SECONDS { 1 } else { ROUNDS };
    let mut rounds: Vec<f64> = (0..count).map(|_| round(case, repeats(each))).collect();
    rounds.sort_by(f64::total_cmp);
    rounds[count / 2]
}

/// The seconds for each of `repeats` runs, with one wait at their end.
fn round(case: &mut dyn Case, repeats: usize) -> f64 {
    let start = Instant::now();
    (0..repeats).for_each(|_| case.run());
    case.wait();
    start.elapsed().as_secs_f64() / repeats as f64
}
