//! Enters what the lower layers report in the records.

use std::ops::Range;
use std::time::Instant;

use super::timeline::{self, Lane};
use super::{counters, spans, stopwatch, uploads};
use crate::device;
use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::job::Job;
use crate::memory::layout::Scalars;
use crate::observer::{Direction, Observer, Place, Subject};
use crate::support::settings;

/// Smaller uploads ride along with the next batch, and waiting for one would only slow it down.
const LEAST_AWAITED_UPLOAD: usize = 256 << 10;

pub(crate) struct Recorder;

impl Observer for Recorder {
    /// A transfer that is to be timed waits for the kernels before it and for its own end.
    fn around_transfer(
        &self,
        function: &'static Function,
        direction: Direction,
        bytes: usize,
        transfer: &mut dyn FnMut(),
    ) {
        let _span = spans::transfer(direction, function, bytes);
        if !timeline::is_on() && !stopwatch::is_running() {
            return transfer();
        }
        let is_upload = direction == Direction::ToDevice;
        let gpu = device::if_open().filter(|_| !is_upload || bytes > LEAST_AWAITED_UPLOAD);
        gpu.inspect(|gpu| gpu.settle());
        let start = Instant::now();
        transfer();
        gpu.filter(|_| is_upload).inspect(|gpu| gpu.settle());
        let end = Instant::now();
        let lane = if is_upload { Lane::Upload } else { Lane::Download };
        timeline::record(lane, Subject(function, None), start..end, bytes);
        stopwatch::update(|readings| match direction {
            Direction::ToDevice => readings.upload += end - start,
            Direction::ToHost => readings.download += end - start,
        });
    }

    fn moved(&self, function: &'static Function, direction: Direction, bytes: usize) {
        counters::count_bytes(function, direction, bytes);
    }

    unsafe fn before_whole_upload(&self, job: &Job, array: usize, host: &Scalars) {
        // A comparison moves everything for each launch, on purpose.
        if !settings::get().compare {
            // SAFETY: as the caller vouches.
            unsafe { uploads::note(job, array, host) };
        }
    }

    fn timed_choice(&self, kernel: &Kernel, place: Place, predicted: f32, measured: f32) {
        if settings::is_profiling() {
            counters::count_choice(kernel, place, predicted, measured);
        }
    }

    fn launching(&self) -> Option<Subject> {
        timeline::launching()
    }

    fn timed_dispatch(&self, subject: Subject, time: Range<Instant>) {
        timeline::record(Lane::Kernel, subject, time, 0);
    }
}
