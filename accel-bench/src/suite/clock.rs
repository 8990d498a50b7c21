//! Repeats a workload from inside its annotated function, where the arrays stay on the device.

use std::time::Instant;

pub const ROUNDS: usize = 7;
const ROUND_SECONDS: f64 = 0.02;

pub struct Clock {
    /// The runs that are left of this round, of so many.
    left: usize,
    repeats: usize,
    /// The seconds that the warm-up has still to take. With none, there is one run and no timing.
    warm_up: Option<f64>,
    start: Instant,
    /// Whether the round that uploads and compiles is over.
    has_started: bool,
    /// Seconds a run, for each round that counts.
    pub rounds: Vec<f64>,
}

/// Returns once all launches before it have run.
#[accel::kernels]
fn fence(length: u32) -> u32 {
    (0..length).fold(0, |bits, i| bits | i)
}

impl Clock {
    pub fn once() -> Self {
        Self { warm_up: None, ..Self::after(0.0) }
    }

    pub fn after(warm_up: f64) -> Self {
        Self {
            left: 1,
            repeats: 1,
            warm_up: Some(warm_up),
            start: Instant::now(),
            has_started: false,
            rounds: Vec::new(),
        }
    }

    /// Whether to run again.
    pub fn tick(&mut self) -> bool {
        if self.left == 0 {
            let Some(warm_up) = &mut self.warm_up else { return false };
            std::hint::black_box(fence(2));
            let seconds = self.start.elapsed().as_secs_f64();
            let each = seconds / self.repeats as f64;
            match std::mem::replace(&mut self.has_started, true) {
                false => {}
                true if *warm_up >= 0.0 => {
                    *warm_up -= seconds;
                    self.repeats = (ROUND_SECONDS / each).ceil() as usize;
                }
                true => self.rounds.push(each),
            }
            (self.left, self.start) = (self.repeats, Instant::now());
        }
        self.left -= 1;
        self.rounds.len() < ROUNDS
    }
}
