//! Counters that cost a small call next to nothing, on any number of threads.
//!
//! Each thread adds to a table of its own, with no locked instruction. A reader sums the tables.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::support::lock;

/// Further tallies are shared between threads.
const SLOTS: usize = 2048;
const UNNUMBERED: usize = usize::MAX;

type Table = [AtomicU64; SLOTS];

struct Tables {
    all: Vec<&'static Table>,
    /// Those of threads that have ended. They keep their counts.
    free: Vec<&'static Table>,
    slots: usize,
}

static TABLES: Mutex<Tables> = Mutex::new(Tables { all: Vec::new(), free: Vec::new(), slots: 0 });

/// Gives up the thread's table when the thread ends.
struct Lease;

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&TABLES).free.extend(TABLE.take());
    }
}

thread_local! {
    static TABLE: Cell<Option<&'static Table>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

pub(crate) struct Tally {
    slot: AtomicUsize,
    shared: AtomicU64,
}

impl Tally {
    pub const fn new() -> Self {
        Self { slot: AtomicUsize::new(UNNUMBERED), shared: AtomicU64::new(0) }
    }

    /// Adds one, unless that takes more than a store. Then `add` must follow.
    #[inline(always)]
    pub fn try_add(&self) -> bool {
        let count = TABLE.get().and_then(|table| table.get(self.slot.load(Relaxed)));
        count.inspect(|count| count.store(count.load(Relaxed) + 1, Relaxed)).is_some()
    }

    #[cold]
    pub fn add(&self) {
        self.shared.fetch_add(1, Relaxed);
        self.prepare();
    }

    /// Lets `try_add` succeed on this thread, if there is room.
    pub fn prepare(&self) {
        let lacks_table = TABLE.get().is_none() && LEASE.try_with(|_| ()).is_ok();
        if !lacks_table && self.slot.load(Relaxed) != UNNUMBERED {
            return;
        }
        let mut tables = lock(&TABLES);
        if self.slot.load(Relaxed) == UNNUMBERED {
            self.slot.store(tables.slots, Relaxed);
            tables.slots += 1;
        }
        if lacks_table {
            let table = tables.free.pop().unwrap_or_else(|| {
                let new = Box::leak(Box::new([const { AtomicU64::new(0) }; SLOTS]));
                tables.all.push(new);
                new
            });
            TABLE.set(Some(table));
        }
    }

    pub fn total(&self) -> u64 {
        let (tables, slot) = (lock(&TABLES), self.slot.load(Relaxed));
        let counts = tables.all.iter().filter_map(|table| table.get(slot));
        counts.chain([&self.shared]).map(|count| count.load(Relaxed)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_count_is_lost_between_threads_or_beyond_the_table() {
        let tallies: Vec<_> = (0..SLOTS + 2).map(|_| Tally::new()).collect();
        let count = || {
            for tally in tallies.iter().cycle().take(5 * tallies.len()) {
                if !tally.try_add() {
                    tally.add();
                }
            }
        };
        for _ in 0..2 {
            std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(count))));
        }
        assert!(tallies.iter().all(|tally| tally.total() == 30));
    }
}
