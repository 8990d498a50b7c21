//! When each kernel and transfer ran, for the HTML profile.
//!
//! Time is cut into slices, and the events of one kind and subject in a slice share a bar. Slices
//! double whenever there are too many bars, so a run of any length takes the same memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use crate::kernel::job::Job;
use crate::observer::{Place, Subject};
use crate::support::{lock, settings};

const MOST_BARS: usize = 4096;

pub(crate) static TIMELINE: Mutex<Timeline> = Mutex::new(Timeline::new());
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    AsWritten,
    Rayon,
    /// The host's time in a launch on the GPU: starting it, compiling, moving and waiting.
    Launch,
    Upload,
    Kernel,
    Download,
}

impl Lane {
    pub fn of(place: Place) -> Self {
        match place {
            Place::Gpu => Self::Launch,
            Place::Cpu => Self::Rayon,
            Place::Seq => Self::AsWritten,
        }
    }
}

fn address(Subject(function, kernel): Subject) -> usize {
    kernel.map_or(std::ptr::from_ref(function).addr(), |own| std::ptr::from_ref(own).addr())
}

/// One event, or several. Times are seconds from the start of the profile.
#[derive(Clone, Copy)]
pub(crate) struct Bar {
    pub lane: Lane,
    pub subject: Subject,
    pub start: f64,
    pub end: f64,
    pub busy: f64,
    pub count: u64,
    pub bytes: u64,
}

pub(crate) struct Timeline {
    slice: f64,
    bars: BTreeMap<(Lane, usize, u64), Bar>,
}

impl Timeline {
    const fn new() -> Self {
        Self { slice: 1e-7, bars: BTreeMap::new() }
    }

    fn add(&mut self, bar: Bar) {
        self.merge(bar);
        // Once a slice has the whole run, there are only as many bars as the program has kernels.
        if self.bars.len() > MOST_BARS && self.slice < bar.end {
            self.slice *= 2.0;
            std::mem::take(&mut self.bars).into_values().for_each(|bar| self.merge(bar));
        }
    }

    fn merge(&mut self, bar: Bar) {
        let key = (bar.lane, address(bar.subject), (bar.start / self.slice) as u64);
        self.bars.entry(key).and_modify(|own| *own = own.joined(&bar)).or_insert(bar);
    }

    pub fn bars(&self) -> impl Iterator<Item = &Bar> + Clone {
        self.bars.values()
    }

    /// All of a subject's events in a lane, as one.
    pub fn total(&self, lane: Lane, subject: Subject) -> Option<Bar> {
        let own = self.bars.range((lane, address(subject), 0)..=(lane, address(subject), u64::MAX));
        own.map(|(_, bar)| *bar).reduce(|all, bar| all.joined(&bar))
    }
}

impl Bar {
    fn joined(&self, other: &Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            busy: self.busy + other.busy,
            count: self.count + other.count,
            bytes: self.bytes + other.bytes,
            ..*self
        }
    }
}

pub(crate) fn is_on() -> bool {
    settings::keeps_timeline()
}

pub(crate) fn start_clock() {
    LazyLock::force(&EPOCH);
}

pub(crate) fn record(lane: Lane, subject: Subject, time: Range<Instant>, bytes: usize) {
    if is_on() {
        let [start, end] = [time.start, time.end].map(|at| (at - *EPOCH).as_secs_f64());
        let (busy, bytes) = (end - start, bytes as u64);
        lock(&TIMELINE).add(Bar { lane, subject, start, end, busy, count: 1, bytes });
    }
}

/// Records a launch that ends now, with the bytes that it needs from memory and leaves there.
pub(crate) fn note_launch(lane: Lane, job: &Job, start: Instant) {
    let bytes = job.bound().map(|array| {
        let read = if job.overwrites(array) { 0 } else { job.touched(array).len() };
        (read + job.written_range(array).len()) * job.kernel.arrays[array].element.size()
    });
    let subject = Subject(job.function, Some(job.kernel));
    record(lane, subject, start..Instant::now(), bytes.sum());
}

thread_local!(static LAUNCHING: Cell<Option<Subject>> = const { Cell::new(None) });

/// Says whose dispatches this thread queues from now on, stages included.
pub(crate) fn begin_launch(subject: Subject) -> Option<Instant> {
    is_on().then(|| {
        LAUNCHING.set(Some(subject));
        Instant::now()
    })
}

pub(crate) fn launching() -> Option<Subject> {
    LAUNCHING.get()
}

#[test]
fn a_long_run_keeps_few_bars_and_exact_totals() {
    use crate::kernel::descriptor::{Function, Report};
    use crate::kernel::state::FunctionState;
    static FUNCTION: Function = Function {
        name: "f",
        report: Report::NONE,
        guards: &[],
        kernels: &[],
        state: FunctionState::new(),
    };
    let (mut timeline, subject) = (Timeline::new(), Subject(&FUNCTION, None));
    for step in 0..100_000 {
        let (lane, start) = (Lane::Upload, f64::from(step));
        timeline.add(Bar { lane, subject, start, end: start + 0.5, busy: 0.5, count: 1, bytes: 8 });
        assert!(timeline.bars.len() <= MOST_BARS + 32);
    }
    let total = timeline.total(Lane::Upload, subject).unwrap();
    assert_eq!((total.count, total.bytes, total.busy), (100_000, 800_000, 50_000.0));
    assert!(timeline.bars.len() > MOST_BARS / 4);
}
