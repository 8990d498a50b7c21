//! Whether an outermost call as a whole is faster on the GPU.
//!
//! Each call adds up what it would take either way. The next call that begins alike follows that if
//! the gap is wide. Otherwise calls try both ways, and the clock decides.

use std::time::Instant;

use super::estimates::Estimates;
use super::history::Leaning;
use super::priors::size_of_job;
use crate::kernel::job::Job;
use crate::residency::Forecast;

#[derive(Default)]
pub(super) struct RegionCost {
    /// The first launch, by which the next call is recognised, and its time.
    first: Option<(&'static Estimates, i32, Instant)>,
    /// With the work of the call that it comes from.
    leaning: Option<(Leaning, f32)>,
    on_host: f32,
    /// With the launches' transfers.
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
                *self.first.insert((Estimates::of(job), size_of_job(job), Instant::now()));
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
}

impl Forecast for RegionCost {
    fn conclude(&self, host_transfers: f32) {
        let Some((estimates, size, start)) = self.first else { return };
        let (seconds, leaning) = (start.elapsed().as_secs_f32(), self.leaning.map(|known| known.0));
        estimates.with_history(size, |history| {
            (history.predicted, history.work) =
                ([self.on_host, self.on_gpu + host_transfers], self.work);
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
