//! What earlier calls of one data region say about the next.

use super::trials::Trial;

/// Predictions that differ by less than this factor are put to the test.
pub(super) const CLOSE_RATIO: f32 = 3.0;

/// A host that seems slower by less than this is still tried once, after a while.
const SECOND_LOOK: f32 = 10.0;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Leaning {
    Host,
    Gpu,
}

#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The last call's predictions, by `Leaning`, and its work.
    pub predicted: [f32; 2],
    pub work: f32,
    /// The seconds for an operation, by `Leaning`.
    pub trials: [Trial; 2],
}

impl History {
    pub fn leaning(&self) -> Option<Leaning> {
        let ([on_host, on_gpu], [host, gpu]) = (self.predicted, self.trials);
        (self.work > 0.0).then_some(())?;
        let is_gpu = match () {
            // The host's time may rest on one run that was interrupted.
            () if (CLOSE_RATIO..SECOND_LOOK).contains(&(on_host / on_gpu)) && !host.is_known() => {
                !host.is_stale(on_host)
            }
            () if on_gpu > CLOSE_RATIO * on_host || on_host > CLOSE_RATIO * on_gpu => {
                on_gpu < on_host
            }
            () if !host.is_settled() || !gpu.is_settled() => {
                host.is_settled()
                    || gpu.is_under_way()
                    || !host.is_under_way() && !gpu.is_settled() && on_gpu < on_host
            }
            () if host.is_due(on_host) || gpu.is_due(on_gpu) => gpu.is_due(on_gpu),
            () => gpu.figure < host.figure,
        };
        Some(if is_gpu { Leaning::Gpu } else { Leaning::Host })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where calls end up that really take these seconds, whatever was predicted.
    fn steady(predicted: [f32; 2], real: [f32; 2]) -> usize {
        let mut history = History { predicted, work: 1.0, ..History::default() };
        let mut call = || {
            let side = history.leaning().unwrap() as usize;
            history.trials[side].note(real[side], real[side]);
            history.trials[1 - side].rested += real[side];
            side
        };
        (0..1000).map(|_| call()).sum()
    }

    #[test]
    fn the_clock_overrules_a_close_prediction() {
        assert!(steady([1e-3, 2e-3], [1e-3, 5e-4]) > 950);
        assert!(steady([2e-3, 1e-3], [5e-4, 1e-3]) < 50);
        assert_eq!(steady([1e-3, 9e-3], [1e-3, 9e-3]), 0);
    }

    #[test]
    fn a_host_that_seems_slow_gets_one_more_look() {
        assert_eq!(steady([5e-3, 1e-3], [5e-3, 1e-3]), 999);
        assert_eq!(steady([5e-2, 1e-3], [5e-2, 1e-3]), 1000);
    }
}
