//! Shares numbered tasks between the calling thread and whichever rayon threads are free.
//!
//! `rayon::scope` would not do. It waits for jobs that have not started, and runs unrelated jobs
//! meanwhile, so a caller that holds a lock (ours, or one in a program that never asked for rayon)
//! could wait for threads that wait for the lock, or try to take it twice. Here the caller can do
//! every task itself, and waits only for tasks that another thread is in the middle of.
//!
//! While rounds follow each other closely, as in a time loop, helpers stay in their seats between them.
//! None then has to be woken, and each finds its part of the data in its own cache.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::support::lock;

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(100);
/// A helper then goes back to its pool, where the program's own work may be waiting for that thread.
const LONGEST_STAY: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    /// The caller alone. Rayon is not started.
    One,
    All,
}

type Body<'a> = dyn Fn(usize) -> bool + Sync + 'a;

thread_local! {
    /// With the end of its latest round. A round takes it out, so that no other can use it meanwhile.
    static BOARD: Cell<Option<(Arc<Board>, Instant)>> = const { Cell::new(None) };
}

/// Starts tasks until one returns false, and says whether none did.
///
/// Each thread goes through a stretch of its own before it helps with others, since neighbouring tasks
/// often read the same memory, as the planes of a stencil do.
pub(crate) fn run(tasks: usize, threads: Threads, mut body: &Body<'_>) -> bool {
    if threads == Threads::One || tasks <= 1 || tasks > Seat::MOST_TASKS {
        return (0..tasks).all(body);
    }
    let seats = rayon::current_num_threads();
    let kept = BOARD.try_with(Cell::take).ok().flatten();
    let (board, is_hurried) = match kept.filter(|(board, _)| board.seats.len() == seats) {
        Some((board, end)) => (board, end.elapsed() < SPIN / 2),
        None => (Arc::new(Board::new(seats)), false),
    };
    let Round { body: posted, stopped, is_hurried: hurried } = &board.round;
    posted.store((&raw mut body).cast(), Relaxed);
    stopped.store(false, Relaxed);
    hurried.store(is_hurried, Relaxed);
    board.unfinished.store(tasks, Relaxed);
    let used = seats.min(tasks);
    for seat in 0..used {
        let is_attended = board.seats[seat].fill(seat * tasks / used, (seat + 1) * tasks / used);
        if seat > 0 && !is_attended {
            let board = Arc::clone(&board);
            rayon::spawn(move || board.help(seat));
        }
    }
    board.work(0);
    board.wait();
    let is_complete = !stopped.load(Relaxed);
    _ = BOARD.try_with(|kept| kept.set(Some((board, Instant::now()))));
    is_complete
}

/// Consecutive tasks that nobody has started, and whether a helper is on its way to them or at work.
/// So jobs do not pile up in a pool that is too busy to start them.
#[repr(align(128))]
struct Seat(AtomicU64);

impl Seat {
    /// The first task is in the low half of the word, and the end above it.
    const MOST_TASKS: usize = i32::MAX as usize;
    const ATTENDED: u64 = 1 << 63;

    fn tasks(word: u64) -> std::ops::Range<usize> {
        word as u32 as usize..(word >> 32) as usize & Self::MOST_TASKS
    }

    fn is_empty(&self) -> bool {
        Self::tasks(self.0.load(Relaxed)).is_empty()
    }

    /// Says whether it was attended, and counts it so from now on.
    fn fill(&self, first: usize, end: usize) -> bool {
        self.0.swap(Self::ATTENDED | (end as u64) << 32 | first as u64, AcqRel) & Self::ATTENDED
            != 0
    }

    /// Others take from the far end, which leaves the owner's way through memory whole.
    fn take(&self, is_owner: bool) -> Option<usize> {
        let without = |word: u64| match (Self::tasks(word).is_empty(), is_owner) {
            (true, _) => None,
            (false, true) => Some(word + 1),
            (false, false) => Some(word - (1 << 32)),
        };
        let tasks = Self::tasks(self.0.fetch_update(Acquire, Relaxed, without).ok()?);
        Some(if is_owner { tasks.start } else { tasks.end - 1 })
    }

    /// Fails if it has tasks again.
    fn leave(&self) -> bool {
        let left = |word| Self::tasks(word).is_empty().then_some(0);
        self.0.fetch_update(Relaxed, Relaxed, left).is_ok()
    }
}

/// Where one thread's helpers find its latest round.
struct Board {
    /// The first is the caller's.
    seats: Vec<Seat>,
    round: Round,
    unfinished: AtomicUsize,
    is_asleep: Mutex<bool>,
    finished: Condvar,
}

/// What every task reads, apart from the cache lines that change.
#[derive(Default)]
#[repr(align(128))]
struct Round {
    /// Points to a `&Body`.
    body: AtomicPtr<()>,
    stopped: AtomicBool,
    /// Whether it came soon after the one before, so that another is likely.
    is_hurried: AtomicBool,
}

impl Board {
    fn new(seats: usize) -> Self {
        Self {
            seats: (0..seats).map(|_| Seat(AtomicU64::new(0))).collect(),
            round: Round::default(),
            unfinished: AtomicUsize::new(0),
            is_asleep: Mutex::new(false),
            finished: Condvar::new(),
        }
    }

    fn help(&self, seat: usize) {
        let (arrival, own) = (Instant::now(), &self.seats[seat]);
        loop {
            self.work(seat);
            if self.round.is_hurried.load(Relaxed) && arrival.elapsed() < LONGEST_STAY {
                spin_while(|| own.is_empty());
            }
            if own.leave() {
                return;
            }
        }
    }

    fn work(&self, seat: usize) {
        for other in (seat..self.seats.len()).chain(0..seat) {
            let mut done = 0;
            while let Some(task) = self.seats[other].take(other == seat) {
                let Round { body, stopped, .. } = &self.round;
                // SAFETY: `run` posts a `Sync` body before it fills a seat, and neither returns nor
                // unwinds until this task has been counted below. So the body is this task's, and live.
                let body = unsafe { *body.load(Relaxed).cast::<&Body<'_>>() };
                let body = AssertUnwindSafe(|| body(task));
                if !stopped.load(Relaxed) && !catch_unwind(body).unwrap_or(false) {
                    stopped.store(true, Relaxed);
                }
                done += 1;
            }
            if done > 0 && self.unfinished.fetch_sub(done, AcqRel) == done && *lock(&self.is_asleep)
            {
                self.finished.notify_one();
            }
        }
    }

    fn wait(&self) {
        let is_running = || self.unfinished.load(Acquire) > 0;
        spin_while(is_running);
        if is_running() {
            let mut is_asleep = lock(&self.is_asleep);
            *is_asleep = true;
            let woken = self.finished.wait_while(is_asleep, |_| is_running());
            *woken.unwrap_or_else(PoisonError::into_inner) = false;
        }
    }
}

fn spin_while(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while condition() && start.elapsed() < SPIN {
        std::hint::spin_loop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_in_quick_succession_run_each_task_once() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| {
            for round in 0..500 {
                let runs: Vec<_> = (0..round % 23).map(|_| AtomicUsize::new(0)).collect();
                let body = |task: usize| runs[task].fetch_add(1, Relaxed) == 0;
                assert!(run(runs.len(), Threads::All, &body));
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
                assert!(round % 50 != 0 || !run(9, Threads::All, &|task| task != 7));
            }
        });
    }
}
