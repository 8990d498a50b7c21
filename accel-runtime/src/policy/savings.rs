//! Puts gains aside until they pay for a cost that comes once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Forgone gains put aside towards a cost that is paid once, in nanoseconds.
#[derive(Default)]
pub(super) struct Savings(AtomicU64);

impl Savings {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Takes what is still missing of `cost` from `gain`, and says whether that was enough.
    pub fn save(&self, gain: &mut f32, cost: f32) -> bool {
        let missing = (cost - self.0.load(Relaxed) as f32 * 1e-9).max(0.0);
        let (enough, taken) = (*gain >= missing, gain.min(missing));
        self.0.fetch_add((taken * 1e9).ceil() as u64, Relaxed);
        *gain -= taken;
        enough
    }
}
