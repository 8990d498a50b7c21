//! Keeps a loop whose rounds do not agree from paying for them at every launch.

use std::sync::Mutex;

use crate::kernel::job::Job;
use crate::support::lock;

/// Data changes, so even a loop that has always failed is tried now and then.
const LONGEST_REST: u32 = 1023;

#[derive(Default)]
struct Setbacks {
    /// The launches that were left out after the last failure, and those that are still to be.
    rest: u32,
    left: u32,
}

impl Setbacks {
    fn rests(&mut self) -> bool {
        self.left.checked_sub(1).map(|left| self.left = left).is_some()
    }

    fn note(&mut self, has_failed: bool) {
        self.rest = if has_failed { (2 * self.rest + 1).min(LONGEST_REST) } else { self.rest / 4 };
        self.left = if has_failed { self.rest } else { 0 };
    }
}

fn of(job: &Job) -> Option<&'static Mutex<Setbacks>> {
    job.kernel.program.filter(|program| program.speculates).map(|_| job.kernel.state.setbacks.get())
}

/// Whether this launch is to be left out.
pub(crate) fn rests(job: &Job) -> bool {
    of(job).is_some_and(|setbacks| lock(setbacks).rests())
}

pub(crate) fn note(job: &Job, has_failed: bool) {
    of(job).into_iter().for_each(|setbacks| lock(setbacks).note(has_failed));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 10,000 launches are tried, if those with these numbers fail.
    fn tried(fails: impl Fn(u32) -> bool) -> usize {
        let mut setbacks = Setbacks::default();
        (0..10_000)
            .filter(|&n| (!setbacks.rests()).then(|| setbacks.note(fails(n))).is_some())
            .count()
    }

    #[test]
    fn only_a_loop_that_keeps_failing_is_left_out_for_long() {
        assert!(tried(|_| true) < 20);
        assert!(tried(|n| n < 100) > 9800);
        assert!(tried(|n| n % 10 == 0) >= 9000);
    }
}
