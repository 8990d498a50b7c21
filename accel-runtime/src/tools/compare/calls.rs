//! [`compare`]: whole calls, on fresh inputs.

use std::fmt;
use std::time::{Duration, Instant};

use super::comparable::{Column, Comparable, columns};
use super::difference::{Difference, Name, default_tolerance};
use super::table::{self, Row, Times};
use crate::device;
use crate::kernel::reason::Reason;
use crate::support::settings::{Target, with_target};
use crate::tools::records::stopwatch::{self, Readings};

/// In the order of the table's rows.
const TARGETS: [Target; 3] = [Target::Seq, Target::Cpu, Target::Gpu];
/// A call is repeated for its best time until either is reached.
const MOST_RUNS: usize = 7;
const ENOUGH_TIME: Duration = Duration::from_millis(100);

/// Calls `run` as written, on rayon and on the GPU, and compares what it returns and its times.
///
/// Each call gets a fresh input from `setup`, which is not timed and must give the same each time.
/// Rayon and the GPU get one untimed call first, which also tests any `unsafe(independent)`. As with
/// [`with_target`], only the calling thread's loops are steered. The GPU may be a software adapter,
/// and is left out if there is none.
///
/// ```
/// # use accel_runtime as accel;
/// # fn scale(values: &mut [f32], by: f32) { values.iter_mut().for_each(|v| *v *= by) }
/// let comparison = accel::compare(
///     || vec![1.5; 1000],
///     |mut values| {
///         scale(&mut values, 2.0);
///         values
///     },
/// );
/// println!("{comparison}");
/// comparison.assert_agrees();
/// ```
pub fn compare<I, O: Comparable>(
    mut setup: impl FnMut() -> I,
    mut run: impl FnMut(I) -> O,
) -> Comparison {
    let mut call = |target, probes| {
        let input = with_target(Target::Seq, &mut setup);
        let ((result, time), readings) = stopwatch::read(probes, || {
            let start = Instant::now();
            let result = with_target(target, || std::hint::black_box(run(input)));
            // An `Array` may have left work on the device.
            device::if_open().filter(|_| target == Target::Gpu).inspect(|gpu| gpu.settle());
            (result, start.elapsed())
        });
        Run { result: columns(&result), times: Times::of(time, &readings), readings }
    };
    let mut conflict = None;
    let runs = TARGETS.map(|target| {
        (target == Target::Gpu).then(device::any).transpose()?;
        if target != Target::Seq {
            conflict = conflict.take().or(call(target, target == Target::Cpu).readings.conflict);
        }
        let (start, mut best) = (Instant::now(), call(target, false));
        for _ in (1..MOST_RUNS).take_while(|_| start.elapsed() < ENOUGH_TIME) {
            best = std::cmp::min_by_key(best, call(target, false), |run| run.times.total);
        }
        Ok(best)
    });
    Comparison { runs, conflict, tolerance: None }
}

struct Run {
    result: Vec<Column>,
    times: Times,
    readings: Readings,
}

/// What [`compare`] found. It displays as a table.
#[must_use = "print it, or call `assert_agrees`"]
pub struct Comparison {
    runs: [Result<Run, Reason>; 3],
    conflict: Option<String>,
    tolerance: Option<f64>,
}

impl Comparison {
    /// Lets floats differ by this fraction, in place of 1e-4 for `f32` and 1e-10 for `f64`.
    ///
    /// It is a fraction of the value, or of the median size in its array if that is larger.
    pub fn with_tolerance(self, relative: f64) -> Self {
        Self { tolerance: Some(relative), ..self }
    }

    /// Whether integers are equal, floats are within the tolerance, and no `unsafe(independent)`
    /// was found to be false.
    #[must_use]
    pub fn agrees(&self) -> bool {
        table::faults(&self.rows(), self.conflict.as_deref()).is_empty()
    }

    /// # Panics
    /// With the table, unless it [`agrees`](Self::agrees).
    #[track_caller]
    pub fn assert_agrees(&self) -> &Self {
        assert!(self.agrees(), "the targets disagree\n{self}");
        self
    }

    /// # Panics
    /// With the table, unless some kernel ran on `target`, which is `Gpu` or `Cpu`, and none fell back.
    #[track_caller]
    pub fn assert_ran_on(&self, target: Target) -> &Self {
        assert!(self.ran_on(target), "the kernels did not all run on {target:?}\n{self}");
        self
    }

    /// The best time of a call, with its transfers. `None` for `Auto`, and for `Gpu` with no adapter.
    #[must_use]
    pub fn time(&self, target: Target) -> Option<Duration> {
        self.run(target).map(|run| run.times.total)
    }

    fn run(&self, target: Target) -> Option<&Run> {
        self.runs[TARGETS.iter().position(|&other| other == target)?].as_ref().ok()
    }

    pub(super) fn ran_on(&self, target: Target) -> bool {
        self.run(target).is_some_and(|run| target != Target::Seq && run.shortfall().is_none())
    }

    fn rows(&self) -> Vec<Row> {
        let plain = self.run(Target::Seq).map_or(&[][..], |run| &run.result);
        let row = |(run, target): (&Result<Run, Reason>, Target)| {
            let run = match run {
                Ok(run) => run,
                Err(reason) => return Row::refused(reason),
            };
            let mut all = Difference::default();
            for (Column { name, is_repeated, values }, found) in plain.iter().zip(&run.result) {
                let text = name.trim_end_matches("[..]");
                let tolerance = self.tolerance.unwrap_or(default_tolerance(values.ty));
                let name = Name { text, first: is_repeated.then_some(0) };
                all.join(Difference::between(name, values, &found.values, tolerance));
            }
            let refusal = run.shortfall().filter(|_| target != Target::Seq);
            Row { refusal, ..Row::ran(run.times, all) }
        };
        self.runs.iter().zip(TARGETS).map(row).collect()
    }
}

impl Run {
    fn shortfall(&self) -> Option<String> {
        let none = || (self.readings.launches == 0).then(|| "no kernel was launched".to_owned());
        self.readings.fallback.as_ref().map(Reason::to_string).or_else(none)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = table::render(&self.rows(), self.conflict.as_deref());
        write!(f, "accel compare ({})\n{}", table::device(), rows.trim_end())
    }
}

impl fmt::Debug for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
