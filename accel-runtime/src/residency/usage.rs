//! What the host's uses of arrays would have cost, had every launch run on the GPU. `auto` decides by it.

use std::any::Any;

use super::places::Touch;
use crate::device::{DOWNLOADS, UPLOADS};

/// What `auto` remembers about one mirror.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The seconds lost by leaving the array where it is.
    pub regret: f32,
    /// Whether the device would have it, had all launches run there.
    pub would_be_there: bool,
    /// And how many bytes would be newer there.
    pub would_be_newer: usize,
}

impl Usage {
    pub fn is_telling(&self) -> bool {
        self.regret != 0.0
    }
}

/// What `auto` expects of one data region as a whole.
pub(crate) trait Forecast: Any + Send {
    /// At the region's end, with the seconds of the transfers that its host code would have caused.
    fn conclude(&self, host_transfers: f32);
}

/// Of one data region.
#[derive(Default)]
pub(crate) struct Account {
    host_transfers: f32,
    /// What they were at the last `take_news`.
    told: f32,
    forecast: Option<Box<dyn Forecast>>,
}

impl Account {
    pub fn forecast<T: Forecast + Default>(&mut self) -> &mut T {
        let forecast: &mut dyn Any =
            &mut **self.forecast.get_or_insert_with(|| Box::new(T::default()));
        forecast.downcast_mut().expect("accel: bug: a region has two kinds of forecast")
    }

    /// The seconds of the transfers that host code would have caused since the last call.
    pub fn take_news(&mut self) -> f32 {
        self.host_transfers - std::mem::replace(&mut self.told, self.host_transfers)
    }

    pub(super) fn note_read(&mut self, usage: &mut Usage) {
        if usage.would_be_newer > 0 {
            self.host_transfers += DOWNLOADS.seconds(std::mem::take(&mut usage.would_be_newer));
            // On the device it would have cost a download here, which cancels what it has lost.
            usage.regret = 0.0;
        }
    }

    pub(super) fn note_touch(&mut self, usage: &Usage, bytes: usize, touch: Touch) {
        if usage.would_be_newer > 0 && touch != Touch::Overwrite {
            self.host_transfers += DOWNLOADS.seconds(bytes);
        }
        if usage.would_be_there && touch != Touch::Read {
            self.host_transfers += UPLOADS.seconds(bytes);
        }
    }

    pub(super) fn conclude(&self) {
        self.forecast.iter().for_each(|forecast| forecast.conclude(self.host_transfers));
    }
}
