//! How much is timed, and how the times become one figure.

use std::hint::black_box;
use std::time::Instant;

/// Rounds that are left out: they take in the upload, compilation and the card's waking up.
const WARM_UP_ROUNDS: usize = 2;

/// Both sides run `rounds` rounds, each of which repeats the work and then waits for it.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub rounds: usize,
    pub repeats: usize,
}

impl Schedule {
    pub fn new(samples: usize, repeats: usize) -> Self {
        Self { rounds: WARM_UP_ROUNDS + samples, repeats }
    }

    /// For work that is long enough to time on its own.
    pub fn without_repeats(self) -> Self {
        Self { repeats: 1, ..self }
    }

    /// The time of one repeat, given the seconds of every round.
    pub fn summarise(self, rounds: &[f64]) -> Timing {
        let mut samples = rounds[WARM_UP_ROUNDS..].to_vec();
        samples.sort_by(f64::total_cmp);
        let last = samples.len() - 1;
        let median = samples[last / 2].midpoint(samples[last.div_ceil(2)]);
        Timing {
            seconds: median / self.repeats as f64,
            spread: (samples[last] - samples[0]) / median,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The median.
    pub seconds: f64,
    /// From the fastest sample to the slowest, as a part of the median.
    pub spread: f64,
}

/// Times rounds from inside an annotated function, where the arrays stay on the device.
pub struct Stopwatch {
    last: Instant,
    pub laps: Vec<f64>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: Vec::new() }
    }

    /// Launches are asynchronous, so a lap takes a value that the last of them computed.
    pub fn lap(&mut self, result: f32) {
        black_box(result);
        let now = Instant::now();
        self.laps.push((now - self.last).as_secs_f64());
        self.last = now;
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule;

    #[test]
    fn the_median_is_of_one_repeat_and_leaves_out_the_warm_up() {
        let odd = Schedule::new(3, 10).summarise(&[900.0, 800.0, 50.0, 10.0, 20.0]);
        assert_eq!((odd.seconds, odd.spread), (2.0, 2.0));
        assert_eq!(Schedule::new(2, 1).summarise(&[900.0, 800.0, 3.0, 1.0]).seconds, 2.0);
    }
}
