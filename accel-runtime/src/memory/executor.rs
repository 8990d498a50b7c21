//! Shares numbered tasks between the calling thread and whichever rayon threads are free.
//!
//! `rayon::scope` would not do. It waits for jobs that have not started, and runs unrelated jobs
//! meanwhile, so a caller that holds a lock (ours, or one in a program that never asked for rayon)
//! could wait for threads that wait for the lock, or try to take it twice. Here the caller can do
//! every task itself, and waits only for tasks that another thread is in the middle of.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use crate::support::lock;

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    /// The caller alone. Rayon is not started.
    One,
    All,
}

type Body<'a> = dyn Fn(usize) -> bool + Sync + 'a;

/// Starts tasks until one returns false, and says whether none did.
///
/// Each thread goes through a stretch of its own before it helps with others, since neighbouring tasks
/// often read the same memory, as the planes of a stencil do.
pub(crate) fn run(tasks: usize, threads: Threads, body: &Body<'_>) -> bool {
    if threads == Threads::One || tasks <= 1 {
        return (0..tasks).all(body);
    }
    let helpers = rayon::current_num_threads().min(tasks) - 1;
    let round = Arc::new(Round {
        // SAFETY: only the lifetime changes. `Round::work` says why the pointer is live when used.
        body: unsafe { std::mem::transmute::<*const Body<'_>, *const Body<'static>>(body) },
        stretches: (0..=helpers).map(|seat| Stretch::new(seat, helpers + 1, tasks)).collect(),
        seats: AtomicUsize::new(1),
        unfinished: AtomicUsize::new(tasks),
        stopped: AtomicBool::new(false),
        sleeper: Mutex::new(()),
        finished: Condvar::new(),
    });
    BOARD.try_with(Arc::clone).unwrap_or_default().post(&round, helpers);
    round.work(0);
    round.wait();
    !round.stopped.load(Relaxed)
}

/// Consecutive tasks, on a cache line of their own.
#[repr(align(64))]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

impl Stretch {
    fn new(seat: usize, seats: usize, tasks: usize) -> Self {
        Self { next: AtomicUsize::new(seat * tasks / seats), end: (seat + 1) * tasks / seats }
    }

    fn take(&self) -> Option<usize> {
        let has_more = self.next.load(Relaxed) < self.end;
        has_more.then(|| self.next.fetch_add(1, Relaxed)).filter(|&task| task < self.end)
    }
}

struct Round {
    body: *const Body<'static>,
    stretches: Vec<Stretch>,
    /// How many threads have joined.
    seats: AtomicUsize,
    unfinished: AtomicUsize,
    stopped: AtomicBool,
    sleeper: Mutex<()>,
    finished: Condvar,
}

// SAFETY: `body` stands for a shared reference to a `Sync` closure.
unsafe impl Send for Round {}
// SAFETY: as for `Send`.
unsafe impl Sync for Round {}

impl Round {
    fn work(&self, seat: usize) {
        let (before, own) = self.stretches.split_at(seat % self.stretches.len());
        for task in own.iter().chain(before).flat_map(|each| std::iter::from_fn(|| each.take())) {
            // SAFETY: this task is unfinished, and `run` neither returns nor unwinds until none is.
            let body = AssertUnwindSafe(|| unsafe { (*self.body)(task) });
            if !self.stopped.load(Relaxed) && !catch_unwind(body).unwrap_or(false) {
                self.stopped.store(true, Relaxed);
            }
            if self.unfinished.fetch_sub(1, AcqRel) == 1 {
                let _sleeper = lock(&self.sleeper);
                self.finished.notify_one();
            }
        }
    }

    fn wait(&self) {
        let running = || self.unfinished.load(Acquire) > 0;
        let start = Instant::now();
        while running() && start.elapsed() < SPIN {
            std::hint::spin_loop();
        }
        if running() {
            drop(self.finished.wait_while(lock(&self.sleeper), |()| running()));
        }
    }
}

thread_local! {
    static BOARD: Arc<Board> = Arc::default();
}

/// Where one thread's helpers find its latest round. A helper that starts late serves a later
/// round, so jobs do not pile up in a pool that is too busy to start them.
#[derive(Default)]
struct Board {
    round: RwLock<Option<Arc<Round>>>,
    unstarted: AtomicUsize,
}

impl Board {
    fn post(self: Arc<Self>, round: &Arc<Round>, helpers: usize) {
        *self.round.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(round));
        for _ in self.unstarted.fetch_max(helpers, SeqCst)..helpers {
            let board = Arc::clone(&self);
            rayon::spawn(move || board.help());
        }
    }

    fn help(&self) {
        self.unstarted.fetch_sub(1, SeqCst);
        let round = self.round.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(round) = round {
            round.work(round.seats.fetch_add(1, Relaxed));
        }
    }
}
