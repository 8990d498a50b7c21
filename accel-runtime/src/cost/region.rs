//! Whether an outermost call as a whole would be faster with all its launches on the GPU.

use super::estimates::{Estimates, size_of_job};
use super::{DOWNLOADS, UPLOADS};
use crate::job::Job;
use crate::residency::Touch;

/// What `auto` remembers about one twin.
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

#[derive(Default)]
pub(crate) struct Region {
    /// The first launch, by which the next call is recognised.
    first: Option<(&'static Estimates, i32)>,
    is_favoured: bool,
    /// The seconds that the GPU would have saved, transfers counted.
    balance: f32,
}

impl Region {
    /// Says whether the last call like this one came out in favour of the GPU.
    pub fn note_launch(&mut self, job: &Job, gain: f32) -> bool {
        if self.first.is_none() {
            let (estimates, size) = *self.first.insert((&job.state.estimates, size_of_job(job)));
            self.is_favoured = estimates.favours_gpu(size);
        }
        self.balance += gain;
        self.is_favoured
    }

    pub fn note_read(&mut self, record: &mut Record) {
        if record.would_be_newer > 0 {
            self.balance -= DOWNLOADS.seconds(std::mem::take(&mut record.would_be_newer));
            // On the device it would have cost a download here, which cancels what it has lost.
            record.regret = 0.0;
        }
    }

    pub fn note_touch(&mut self, record: &Record, bytes: usize, touch: Touch) {
        if record.would_be_newer > 0 && touch != Touch::Overwrite {
            self.balance -= DOWNLOADS.seconds(bytes);
        }
        if record.would_be_there && touch != Touch::Read {
            self.balance -= UPLOADS.seconds(bytes);
        }
    }

    pub fn conclude(&self) {
        if let Some((estimates, size)) = self.first {
            estimates.set_favours_gpu(size, self.balance > 0.0);
        }
    }
}
