//! The work below which a kernel's loop runs as written, with no more thought.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::descriptor::Kernel;

/// A loop that takes fewer seconds as written gains nothing anywhere.
const SHORT_LOOP: f32 = 4e-6;
/// Nor does one that takes fewer than this, if it is launched alone and its kernel is no faster.
pub(super) const SHORT_CALL: f32 = 60e-6;

pub(crate) struct Floor {
    /// As bits, or zero: for any launch, and for the only one of a call.
    work: [AtomicU32; 2],
    calls: AtomicU32,
}

impl Floor {
    pub const fn new() -> Self {
        Self { work: [const { AtomicU32::new(0) }; 2], calls: AtomicU32::new(0) }
    }

    /// Whatever has been measured, less than this is short.
    #[inline]
    pub fn least(kernel: &Kernel) -> f32 {
        if kernel.is_work_guessed { 500.0 } else { 12_000.0 }
    }

    /// Where the work depends on data, it says no now and then, so that a change is noticed.
    #[inline]
    pub fn is_above(kernel: &Kernel, work: f32, is_alone: bool) -> bool {
        let Self { work: floors, calls } = &kernel.state.floor;
        let is_sampled = || {
            calls.store(calls.load(Relaxed).wrapping_add(1), Relaxed);
            calls.load(Relaxed).is_multiple_of(64)
        };
        work < Self::least(kernel)
            || work < f32::from_bits(floors[usize::from(is_alone)].load(Relaxed))
                && !(kernel.is_work_guessed && is_sampled())
    }

    /// The loop took these seconds for this work. `is_best` if nothing was faster.
    pub(super) fn learn(&self, work: f32, seconds: f32, is_best: bool) {
        let (work_a_second, hopeless) =
            (work / seconds, (is_best && seconds < SHORT_CALL).then_some(1.01 * work));
        let any = (SHORT_LOOP * work_a_second).to_bits();
        let alone = self.work[1].load(Relaxed).min((SHORT_CALL * work_a_second).to_bits());
        self.work[0].store(any, Relaxed);
        // The bits of positive floats sort as the floats do.
        self.work[1].store(any.max(alone).max(hopeless.unwrap_or(0.0).to_bits()), Relaxed);
    }
}
