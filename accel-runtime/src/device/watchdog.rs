//! How much work goes into one submission, and into one thread.
//!
//! A GPU that drives a display is reset if a submission takes about 2 s. Work that the host can foresee is
//! cut to fit. For the rest, each thread gets a budget, and a launch that exceeds it is undone.

use super::info::DeviceKind;
use super::switch;

/// Operations in one piece of a launch: a few tenths of a second on a slow adapter of each kind.
const DISCRETE_PIECE: f32 = 2e11;
const OTHER_PIECE: f32 = 2e10;
/// A piece may be this many times as long, so that it has threads enough to fill the GPU.
const STRETCH: f32 = 4.0;
/// Operations in one thread: about half a second.
const WATCHED_THREAD: f32 = (1 << 27) as f32;
/// With no watchdog, this only bounds the wait for a panic that an endless iteration holds up.
const UNWATCHED_THREAD: f32 = (1 << 30) as f32;
/// The threads of one workgroup take turns on one core, so each may be this many times slower.
const CROWDING: f32 = 64.0;

pub(crate) struct Limits {
    pub has_watchdog: bool,
    /// The operations to aim for in one piece.
    pub piece: f32,
    thread: f32,
}

impl Limits {
    pub fn new(kind: DeviceKind, has_watchdog: bool) -> Self {
        if let Some(thread) = switch::get().watchdog {
            return Self { has_watchdog: true, piece: 256.0 * thread, thread };
        }
        Self {
            has_watchdog,
            piece: if kind == DeviceKind::Discrete { DISCRETE_PIECE } else { OTHER_PIECE },
            thread: if has_watchdog { WATCHED_THREAD } else { UNWATCHED_THREAD },
        }
    }

    /// Whether a thread that is known to do this much may run.
    pub fn allows_thread(&self, work: f32) -> bool {
        !self.has_watchdog || work <= self.thread
    }

    /// What each thread may do of a workgroup that runs alone.
    pub fn lone_workgroup(&self) -> f32 {
        self.thread / CROWDING
    }

    /// The fewest pieces for work that is known, however few threads each then has.
    pub fn fewest_pieces(&self, work: f32) -> f32 {
        if self.has_watchdog { work / (STRETCH * self.piece) } else { 0.0 }
    }

    /// What each thread of a piece may do.
    pub fn budget(&self, threads: f32) -> u32 {
        let share = if self.has_watchdog { STRETCH * self.piece / threads } else { f32::INFINITY };
        share.min(self.thread) as u32
    }

    /// Whether smaller pieces would give each thread more.
    pub fn can_raise_budget(&self, threads: f32) -> bool {
        self.budget(threads) < self.thread as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_watchdog_cuts_few_long_iterations_and_shares_out_a_budget() {
        let watched = Limits { has_watchdog: true, piece: OTHER_PIECE, thread: WATCHED_THREAD };
        assert_eq!(watched.fewest_pieces(8000.0 * 1e8).round(), 10.0);
        assert!(watched.allows_thread(1e8) && !watched.allows_thread(1e9));
        assert_eq!([1e2, 1e6].map(|threads| watched.budget(threads)), [1 << 27, 80_000]);
        assert_eq!([1e2, 1e6].map(|threads| watched.can_raise_budget(threads)), [false, true]);

        let free = Limits { has_watchdog: false, thread: UNWATCHED_THREAD, ..watched };
        assert_eq!((free.fewest_pieces(1e15), free.budget(1e9)), (0.0, 1 << 30));
        assert!(free.allows_thread(1e15) && !free.can_raise_budget(1e9));
    }
}
