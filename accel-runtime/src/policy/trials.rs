//! One way's measured speed, and when to give it another try.

/// The first runs pay for page faults, cold caches and sleeping threads, so a trial has this many
/// runs, lasts this long, and counts its best.
const RUNS: u32 = 3;
const SECONDS: f32 = 2.5e-3;
/// The share of time spent on trying a slower way again, in case the data has changed.
const RETRY_SHARE: f32 = 0.01;
/// A first trial is easily spoilt, so the first retry has this share, and each later one half as much.
const FIRST_RETRY_SHARE: f32 = 0.16;

#[derive(Clone, Copy, Default)]
pub(super) struct Trial {
    /// In the user's unit, and lower is better. Zero before the first run.
    pub figure: f32,
    runs: u32,
    seconds: f32,
    retries: u8,
    /// The seconds spent other ways since the last run.
    pub rested: f32,
}

impl Trial {
    pub fn is_known(&self) -> bool {
        self.figure > 0.0
    }

    pub fn has_runs(&self) -> bool {
        self.runs >= RUNS
    }

    pub fn is_settled(&self) -> bool {
        self.has_runs() && self.seconds >= SECONDS
    }

    /// Whether it has begun, and is cheap enough to finish whatever it has shown so far.
    pub fn is_under_way(&self) -> bool {
        self.runs > 0 && self.seconds < SECONDS
    }

    /// `run` is the seconds that one run should take.
    pub fn is_due(&self, run: f32) -> bool {
        !self.is_settled() || self.is_stale(run)
    }

    /// Whether it has rested for long enough to be worth a run of so many seconds.
    pub fn is_stale(&self, run: f32) -> bool {
        self.rested * RETRY_SHARE.max(FIRST_RETRY_SHARE / f32::from(self.retries).exp2())
            > SECONDS.max(run)
    }

    pub fn note(&mut self, figure: f32, seconds: f32) {
        if self.is_stale(seconds) {
            (self.runs, self.seconds, self.retries) = (0, 0.0, self.retries.saturating_add(1));
        }
        self.figure = match self.runs {
            0 => figure,
            _ if !self.is_settled() => self.figure.min(figure),
            // One slow run is more likely an interruption than a change.
            _ => self.figure + 0.2 * (figure.min(2.0 * self.figure) - self.figure),
        };
        (self.runs, self.seconds, self.rested) =
            (self.runs.saturating_add(1), self.seconds + seconds, 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_forgives_a_cold_start_and_follows_a_change() {
        let mut trial = Trial::default();
        [9.0, 1.0, 1.2].into_iter().for_each(|figure| trial.note(figure, 1e-3));
        assert!(trial.is_settled() && trial.figure == 1.0 && !trial.is_due(1e-3));
        trial.note(100.0, 1e-3);
        assert!(trial.figure < 1.3);
        (0..50).for_each(|_| trial.note(100.0, 1e-3));
        assert!(trial.figure > 90.0);
        trial.rested = 1.0;
        assert!(trial.is_due(1e-3));
    }
}
