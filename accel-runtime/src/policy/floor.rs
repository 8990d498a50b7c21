//! The work below which a kernel's loop runs as written, with no more thought.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use crate::kernel::descriptor::Kernel;

/// A loop that takes fewer seconds as written gains nothing anywhere.
const SHORT_LOOP: f32 = 4e-6;
/// Nor does one that takes fewer than this, if it is launched alone and its kernel is no faster.
pub(super) const SHORT_CALL: f32 = 60e-6;

/// Whatever has been measured, fewer operations are short.
pub const LEAST_WORK: f32 = 12_000.0;
/// The same where they are a guess, since the length of some loop depends on data.
pub const LEAST_GUESS: f32 = 500.0;

pub(crate) fn is_above(kernel: &Kernel, work: f32, is_alone: bool) -> bool {
    let learnt = kernel.state.floors[usize::from(is_alone)].load(Relaxed);
    work < least(kernel) || work < f32::from_bits(learnt)
}

pub(crate) fn least(kernel: &Kernel) -> f32 {
    if kernel.is_work_guessed { LEAST_GUESS } else { LEAST_WORK }
}

/// Where the work depends on data, a short loop is timed now and then, so that a change is noticed.
pub(crate) fn wants_sample(kernel: &Kernel, work: f32) -> bool {
    thread_local!(static UNSAMPLED: Cell<u32> = const { Cell::new(0) });
    if !kernel.is_work_guessed || work < LEAST_GUESS {
        return false;
    }
    if let Some(rest) = UNSAMPLED.get().checked_sub(1) {
        UNSAMPLED.set(rest);
        return false;
    }
    // The gaps grow, and differ, so that no loop of a cycle is always missed.
    let count = kernel.state.samples.fetch_add(1, Relaxed);
    UNSAMPLED.set(63 + count.min(2048) + count % 7);
    true
}

/// The loop took these seconds for this work. `is_best` if nothing was faster.
pub(super) fn learn(kernel: &Kernel, work: f32, seconds: f32, is_best: bool) {
    let (work_a_second, hopeless) =
        (work / seconds, (is_best && seconds < SHORT_CALL).then_some(1.01 * work));
    let any = (SHORT_LOOP * work_a_second).to_bits();
    let alone = kernel.state.floors[1].load(Relaxed).min((SHORT_CALL * work_a_second).to_bits());
    kernel.state.floors[0].store(any, Relaxed);
    // The bits of positive floats sort as the floats do.
    kernel.state.floors[1].store(any.max(alone).max(hopeless.unwrap_or(0.0).to_bits()), Relaxed);
}
