//! What the turns of a host loop say about the turns that it has left.
//!
//! Launches add to the thread's ledger what they would take each way. Between turns, each loop projects what has
//! been added. So all of a time step's shaders are compiled together, and its arrays move together, as soon as
//! the rest of the loop pays for that.

use std::cell::{Cell, RefCell};
use std::ops::{AddAssign, Sub};

use super::priors::size_of_job;
use super::start_up;
use crate::kernel::job::Job;
use crate::support::background;

/// A loop looks again after so many seconds on the host, or when its turns have doubled.
const WINDOW: f64 = 0.05;
const MOST_UNREADY: usize = 512;

/// Seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Costs {
    pub on_host: f64,
    pub on_gpu: f64,
    /// What running everything on the GPU would move.
    pub transfers: f64,
}

impl AddAssign for Costs {
    fn add_assign(&mut self, other: Self) {
        self.on_host += other.on_host;
        self.on_gpu += other.on_gpu;
        self.transfers += other.transfers;
    }
}

impl Sub for Costs {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            on_host: self.on_host - earlier.on_host,
            on_gpu: self.on_gpu - earlier.on_gpu,
            transfers: self.transfers - earlier.transfers,
        }
    }
}

#[derive(Default)]
struct Ledger {
    costs: Costs,
    /// The launches so far whose shaders are not compiled.
    unready: Vec<Job>,
    /// What the GPU would save in the rest of each loop that has looked, outermost first, with that loop's depth.
    prospects: Vec<(u32, f32)>,
    /// Whether the background thread may still be at work on `unready` ones.
    is_preparing: bool,
}

thread_local! {
    static LEDGER: RefCell<Ledger> = RefCell::default();
    /// The loops that are under way.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// Changes with the ledger.
    static ENTRIES: Cell<u32> = const { Cell::new(0) };
}

/// Does nothing outside a loop, or while the thread ends.
fn with_ledger<R: Default>(work: impl FnOnce(&mut Ledger) -> R) -> R {
    let open = |ledger: &RefCell<Ledger>| work(&mut ledger.borrow_mut());
    (DEPTH.get() > 0).then(|| LEDGER.try_with(open).ok()).flatten().unwrap_or_default()
}

pub(super) fn note(costs: Costs) {
    ENTRIES.set(ENTRIES.get().wrapping_add(1));
    with_ledger(|ledger| ledger.costs += costs);
}

pub(super) fn note_unready(job: &Job) {
    let is_alike =
        |it: &Job| std::ptr::eq(it.state, job.state) && size_of_job(it) == size_of_job(job);
    with_ledger(|Ledger { unready, .. }| {
        if unready.len() < MOST_UNREADY && !unready.iter().any(is_alike) {
            unready.push(job.clone());
        }
    });
}

/// The seconds that the GPU would save in the rest of the loops around this launch.
pub(super) fn prospect() -> f32 {
    with_ledger(|ledger| {
        ledger.is_preparing &= background::is_busy();
        let all = ledger.prospects.iter().filter(|_| !ledger.is_preparing);
        all.map(|it| it.1).fold(0.0, f32::max)
    })
}

/// One run of a host loop that launches kernels.
pub struct Course {
    /// The turns that have begun, and all of them if that is known.
    begun: usize,
    length: Option<usize>,
    /// `ENTRIES` at its start, and at the last turn that saw a change.
    entries: [u32; 2],
    /// The turns that had ended at its last look, and the ledger then.
    mark: (usize, Costs),
}

impl Course {
    /// Before the loop.
    #[expect(clippy::new_without_default, reason = "it changes the thread's state")]
    pub fn new() -> Self {
        DEPTH.set(DEPTH.get() + 1);
        let mark = (0, with_ledger(|ledger| ledger.costs));
        Self { begun: 0, length: None, entries: [ENTRIES.get(); 2], mark }
    }

    /// Passes on a range that the loop will run to its end.
    #[inline]
    pub fn over<I: Iterator>(&mut self, range: I) -> I {
        self.length = Some(range.size_hint().0);
        range
    }

    /// Catches up with the turns that a plain copy of such a loop has made.
    #[inline]
    pub fn resume(&mut self, range: &impl Iterator) {
        self.begun = self.length.map_or(self.begun, |all| all.saturating_sub(range.size_hint().0));
    }

    /// At the start of each turn.
    #[inline(always)]
    pub fn turn(&mut self) {
        if ENTRIES.get() != self.entries[1] {
            self.look();
        }
        self.begun = self.begun.wrapping_add(1);
    }

    #[cold]
    fn look(&mut self) {
        self.entries[1] = ENTRIES.get();
        with_ledger(|ledger| {
            let Some(Projection { on_host, at_best, at_worst }) = self.project(ledger.costs) else {
                return;
            };
            if !ledger.unready.is_empty()
                && start_up::pays(start_up::seconds(&ledger.unready), on_host, at_best)
                && start_up::prepare(&ledger.unready)
            {
                (ledger.unready, ledger.is_preparing) = (Vec::new(), true);
            }
            ledger.prospects.retain(|&(depth, _)| depth < DEPTH.get());
            ledger.prospects.push((DEPTH.get(), on_host - at_worst));
        });
    }

    /// `None` if too little has happened since the last. A loop of unknown length is taken to be half over.
    fn project(&mut self, now: Costs) -> Option<Projection> {
        let ((before, then), ended) = (self.mark, self.begun);
        let Costs { on_host, on_gpu, transfers } = now - then;
        (ended > before && (ended - before >= before || on_host >= WINDOW)).then_some(())?;
        self.mark = (ended, now);
        let left = self.length.map_or(ended, |all| all.saturating_sub(ended));
        let times = left as f64 / (ended - before) as f64;
        // The first turn's transfers may be all that the loop needs.
        let fewest = if before == 0 { transfers } else { transfers * times };
        Some(Projection {
            on_host: (on_host * times) as f32,
            at_best: (on_gpu * times + fewest) as f32,
            at_worst: ((on_gpu + transfers) * times) as f32,
        })
    }
}

/// The seconds for the rest of a loop on the host, and on the GPU with its transfers.
#[derive(Debug, PartialEq)]
struct Projection {
    on_host: f32,
    at_best: f32,
    at_worst: f32,
}

impl Drop for Course {
    fn drop(&mut self) {
        if ENTRIES.get() != self.entries[0] {
            with_ledger(|ledger| match DEPTH.get() {
                1 => *ledger = Ledger::default(),
                own => ledger.prospects.retain(|&(depth, _)| depth < own),
            });
        }
        // In an `async fn` it may end on another thread than it began on.
        DEPTH.set(DEPTH.get().saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The prospect in each turn, if the turn with each number would move so much.
    fn prospects(mut course: Course, turns: usize, transfers: impl Fn(usize) -> f64) -> Vec<f32> {
        let turn = |number| {
            course.turn();
            note(Costs { on_host: 2.0, on_gpu: 1.0, transfers: transfers(number) });
            prospect()
        };
        (0..turns).map(turn).collect()
    }

    fn of_length(length: usize) -> Course {
        let mut course = Course::new();
        course.over(0..length);
        course
    }

    #[test]
    fn a_counted_loop_knows_its_gain_once_a_turn_has_moved_nothing() {
        let first = |number| if number == 0 { 30.0 } else { 0.0 };
        assert_eq!(prospects(of_length(100), 4, first), [0.0, 0.0, 98.0, 97.0]);
        assert_eq!(prospects(of_length(100), 4, |_| 1.5), [0.0; 4]);
        assert_eq!(prospects(Course::new(), 4, |_| 0.0), [0.0, 1.0, 2.0, 3.0]);
        assert_eq!(prospect(), 0.0);
    }

    #[test]
    fn a_short_loop_shares_the_prospect_of_the_long_one_around_it() {
        let mut outer = of_length(11);
        let mut step = || {
            outer.turn();
            prospects(of_length(3), 3, |_| 0.0)
        };
        assert_eq!([step(), step()], [[0.0, 2.0, 1.0], [30.0; 3]]);
    }

    #[test]
    fn start_up_need_not_wait_to_see_whether_the_first_transfers_recur() {
        let mut course = of_length(11);
        course.resume(&(1..11));
        let found = course.project(Costs { on_host: 2.0, on_gpu: 1.0, transfers: 3.0 });
        assert_eq!(found, Some(Projection { on_host: 20.0, at_best: 13.0, at_worst: 40.0 }));
    }
}
