//! Whether an outermost call as a whole is faster on the GPU.
//!
//! Each call adds up what it would take either way. The next call that begins alike follows that if
//! the gap is wide. Otherwise calls try both ways, and the clock decides.

use std::time::Instant;

use super::estimates::{Estimates, size_of_job};
use super::trials::Trial;
use super::{DOWNLOADS, UPLOADS};
use crate::kernel::job::Job;
use crate::residency::Touch;

/// Predictions that differ by less than this factor are put to the test.
pub(super) const CLOSE_RATIO: f32 = 3.0;
/// A host that seems slower by less than this is still tried once, after a while.
const SECOND_LOOK: f32 = 10.0;

/// What `auto` remembers about one mirror.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    /// The seconds lost by leaving the array where it is.
    pub regret: f32,
    /// Whether the device would have it, had all launches run there.
    pub would_be_there: bool,
    /// And how many bytes would be newer there.
    pub would_be_newer: usize,
}

impl Record {
    pub fn is_telling(&self) -> bool {
        self.regret != 0.0
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Leaning {
    Host,
    Gpu,
}

#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The last call's predictions, by `Leaning`, and its work.
    predicted: [f32; 2],
    work: f32,
    /// The seconds for an operation, by `Leaning`.
    trials: [Trial; 2],
}

impl History {
    fn leaning(&self) -> Option<Leaning> {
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

#[derive(Default)]
pub(crate) struct RegionCost {
    /// The first launch, by which the next call is recognised, and its time.
    first: Option<(&'static Estimates, i32, Instant)>,
    /// With the work of the call that it comes from.
    leaning: Option<(Leaning, f32)>,
    on_host: f32,
    /// With transfers.
    on_gpu: f32,
    work: f32,
    has_used_gpu: bool,
    /// Whether start-up or timing has made this call slower than the next will be.
    is_disturbed: bool,
}

impl RegionCost {
    /// A call that turns out much longer than the last is not kept on the host.
    pub(super) fn note_launch(&mut self, job: &Job, on_host: f32, on_gpu: f32) -> Option<Leaning> {
        if self.first.is_none() {
            let (estimates, size, _) =
                *self.first.insert((&job.state.estimates, size_of_job(job), Instant::now()));
            self.leaning =
                estimates.with_history(size, |history| Some((history.leaning()?, history.work)));
        }
        (self.on_host, self.on_gpu, self.work) =
            (self.on_host + on_host, self.on_gpu + on_gpu, self.work + job.work);
        self.leaning
            .filter(|&(leaning, work)| leaning == Leaning::Gpu || self.work < 2.0 * work)
            .map(|known| known.0)
    }

    pub(super) fn note_decision(&mut self, uses_gpu: bool, is_disturbed: bool) {
        self.has_used_gpu |= uses_gpu;
        self.is_disturbed |= is_disturbed;
    }

    pub fn note_read(&mut self, record: &mut Record) {
        if record.would_be_newer > 0 {
            self.on_gpu += DOWNLOADS.seconds(std::mem::take(&mut record.would_be_newer));
            // On the device it would have cost a download here, which cancels what it has lost.
            record.regret = 0.0;
        }
    }

    pub fn note_touch(&mut self, record: &Record, bytes: usize, touch: Touch) {
        if record.would_be_newer > 0 && touch != Touch::Overwrite {
            self.on_gpu += DOWNLOADS.seconds(bytes);
        }
        if record.would_be_there && touch != Touch::Read {
            self.on_gpu += UPLOADS.seconds(bytes);
        }
    }

    pub fn conclude(&self) {
        let Some((estimates, size, start)) = self.first else { return };
        let (seconds, leaning) = (start.elapsed().as_secs_f32(), self.leaning.map(|known| known.0));
        estimates.with_history(size, |history| {
            (history.predicted, history.work) = ([self.on_host, self.on_gpu], self.work);
            // A call that leaned to the GPU and found no use for it has tried that all the same.
            let side = usize::from(self.has_used_gpu || leaning == Some(Leaning::Gpu));
            // Likewise the host has had its turn, even if an array kept the call on the device.
            let other = &mut history.trials[1 - side].rested;
            *other =
                if side == 1 && leaning == Some(Leaning::Host) { 0.0 } else { *other + seconds };
            if !self.is_disturbed && leaning.is_some() {
                history.trials[side].note(seconds / self.work, seconds);
            }
        });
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
