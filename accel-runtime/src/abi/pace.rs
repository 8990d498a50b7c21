//! When a host loop or a call may leave its data region behind, and run as written.
//!
//! A turn of a loop that tells its data region everything takes some nanoseconds longer. A launch pays for
//! many such turns, and when they are used up the loop goes on in a plain copy, until the next launch.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::refresh::refresh_attention;
use crate::support::aside::aside;
use crate::support::attention::{self, Audience};
use crate::support::settings;

/// What any launch pays for, and what a loop starts with.
const LEAST_TURNS: u32 = 256;
/// A launch pays for one more with this many operations.
const WORK_A_TURN: f32 = 256.0;

thread_local!(static EARNED: Cell<u32> = const { Cell::new(0) });

/// Notes a launch that was not too small to matter.
pub(crate) fn note_launch(work: f32) {
    let turns = ((work / WORK_A_TURN) as u32).clamp(1, 1 << 24);
    EARNED.set(EARNED.get().wrapping_add(turns));
}

/// A number that changes with each such launch on this thread.
#[inline(always)]
pub fn launches() -> u32 {
    EARNED.get()
}

/// Before each turn of a plain copy: whether there has been a launch `since`. No offer is ever open
/// there, and to ask lets the optimiser drop the same question from the functions that it inlines.
#[inline(always)]
pub fn is_woken(since: u32) -> bool {
    attention::is_offered() || launches() != since
}

/// The turns that one loop or function still has. It outlasts calls, since each may make only a few.
pub struct Pace(AtomicU32);

/// One run of the loop, or one call of the function.
pub struct Turns {
    pace: &'static Pace,
    launches: u32,
}

impl Pace {
    /// The state before the first turn.
    #[expect(clippy::new_without_default, reason = "only statics hold one")]
    pub const fn new() -> Self {
        Self(AtomicU32::new(LEAST_TURNS))
    }

    /// Before the first turn.
    #[inline(always)]
    pub fn start(&'static self) -> Turns {
        Turns { pace: self, launches: launches() }
    }

    fn earn(&self, since: u32) {
        self.0.store(launches().wrapping_sub(since).saturating_add(LEAST_TURNS), Relaxed);
    }

    /// Threads that share a loop may lose each other's counts, which only delays the change.
    fn spend(&self, since: u32) -> bool {
        refresh_attention();
        if launches() != since {
            self.earn(since);
        } else if let Some(rest) = self.0.load(Relaxed).checked_sub(1) {
            self.0.store(rest, Relaxed);
        }
        settings::toss() == Some(true) && !attention::is_offered()
    }
}

impl Turns {
    /// Before each turn: whether nothing worth a data region has been launched for long. `has_kernels` if
    /// the loop has some of its own, whose small runs the plain copy does not count.
    #[inline(always)]
    pub fn are_idle(&mut self, has_kernels: bool) -> bool {
        let audience = attention::audience();
        let is_free = audience == Audience::Nobody || audience == Audience::Profile && !has_kernels;
        let is_spent = self.pace.0.load(Relaxed) == 0 && launches() == self.launches;
        if is_spent && audience != Audience::Launch {
            return is_free && !attention::is_offered();
        }
        let (pace, since) = (self.pace, std::mem::replace(&mut self.launches, launches()));
        aside(move || pace.spend(since))
    }
}

impl Drop for Turns {
    #[inline(always)]
    fn drop(&mut self) {
        if launches() != self.launches {
            let (pace, since) = (self.pace, self.launches);
            aside(move || pace.earn(since));
        }
    }
}
