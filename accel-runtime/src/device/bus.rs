//! How long transfers take: a prior, corrected by those that have been made.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

pub(crate) static UPLOADS: Bus = Bus::new(12e-6);

pub(crate) static DOWNLOADS: Bus = Bus::new(50e-6);

/// Up to this size one thread copies, and the device waits for it.
const SMALL_TRANSFER: usize = 2 << 20;

const SMALL_RATE: f32 = 6e9;

/// One direction of the bus.
pub(crate) struct Bus {
    latency: f32,
    /// The bits of the bytes a second of large transfers.
    rate: AtomicU32,
}

impl Bus {
    const fn new(latency: f32) -> Self {
        Self { latency, rate: AtomicU32::new(2e10f32.to_bits()) }
    }

    pub fn seconds(&self, bytes: usize) -> f32 {
        let small = bytes.min(SMALL_TRANSFER);
        f32::from(bytes > 0) * self.latency
            + small as f32 / SMALL_RATE
            + (bytes - small) as f32 / f32::from_bits(self.rate.load(Relaxed))
    }

    /// A transfer may have waited for a kernel, so a slow one counts for little.
    pub fn note(&self, bytes: usize, took: Duration) {
        let rest = took.as_secs_f32() - self.seconds(SMALL_TRANSFER);
        if bytes >= 8 * SMALL_TRANSFER && rest > 0.0 {
            let (old, new) =
                (f32::from_bits(self.rate.load(Relaxed)), (bytes - SMALL_TRANSFER) as f32 / rest);
            self.rate.store(
                (old + (new.min(2.0 * old) - old) * if new > old { 0.3 } else { 0.1 }).to_bits(),
                Relaxed,
            );
        }
    }
}
