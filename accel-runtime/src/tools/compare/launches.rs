//! One launch under `ACCEL_COMPARE`.
//!
//! The kernel runs on rayon and on the GPU, and is undone after each. Then the user's own loop runs,
//! and generated code shows us what it left.

use std::any::TypeId;
use std::time::Instant;

use super::difference::{Difference, Name, Values, default_tolerance};
use super::snapshot::{Part, Snapshot};
use super::table::{Row, Times};
use super::{Heat, independence, ledger};
use crate::device;
use crate::exec::{self, Site};
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::memory::value::{Type, Value};
use crate::observer::Place;
use crate::residency::Held;
use crate::support::settings::{Target, with_target};
use crate::tools::records::timeline::{self, Lane};
use crate::tools::records::{counters, stopwatch};

/// What rayon and the GPU made of a launch, waiting for the results of the loop as written.
pub struct Trial {
    job: Job,
    parts: Vec<Part>,
    /// Rayon's, then the GPU's.
    runs: [Result<Run, Reason>; 2],
    conflict: Option<String>,
    /// For each part and each scalar, what the loop as written left, if we were shown.
    plain_arrays: Vec<Option<Values>>,
    plain_scalars: Vec<Option<u64>>,
    /// For each part, how many new elements the first target counted, which may be more than it had room for.
    counted: Vec<Option<usize>>,
}

struct Run {
    arrays: Vec<Values>,
    scalars: Vec<u64>,
    times: Times,
}

impl Trial {
    pub(crate) fn run(job: Job, holds: &mut [Held<'_>], is_vouched: bool) -> Self {
        let (snapshot, number) = (Snapshot::take(&job, holds), ledger::launches(job.kernel) + 1);
        let conflict = (is_vouched && number.is_power_of_two())
            .then(|| independence::conflict(&job, &snapshot, holds));
        let runs = [Place::Cpu, Place::Gpu].map(|place| {
            // Threads, the device and shaders are set up once, and are no part of a kernel's time.
            if number == 1 {
                drop(run_on(place, &job, &snapshot, holds));
            }
            let run = run_on(place, &job, &snapshot, holds);
            run.inspect(|_| counters::count_run(job.function, job.kernel, place, None))
        });
        Self {
            plain_arrays: vec![None; snapshot.parts.len()],
            plain_scalars: vec![None; job.scalars.len()],
            counted: vec![None; snapshot.parts.len()],
            parts: snapshot.parts,
            conflict: conflict.flatten(),
            job,
            runs,
        }
    }

    /// Shows a variable that the loop accumulates into, or its value.
    pub fn scalar(&mut self, slot: usize, value: Value) {
        if value.ty() == Some(self.job.kernel.scalars[slot].ty) {
            self.plain_scalars[slot] = Some(value.bits());
        }
    }

    /// Shows the arrays that were there before the loop, given the positions of the others.
    ///
    /// # Safety
    /// The loop has not freed them, and nothing is writing them.
    pub unsafe fn arrays(&mut self, made: &[usize]) {
        for (part, plain) in self.parts.iter().zip(&mut self.plain_arrays) {
            // SAFETY: as the caller vouches. Their addresses were exposed, as for a mirror.
            *plain = (!made.contains(&part.array)).then(|| unsafe { part.read() });
        }
    }

    /// Shows a `Vec` that the loop has made or added to. Only one of scalars can be read.
    #[inline]
    pub fn output<V>(&mut self, array: usize, vec: &V) {
        fn bytes<V, T: 'static>(vec: &V) -> Option<&[u8]> {
            (typeid::of::<V>() == TypeId::of::<Vec<T>>()).then(|| {
                // SAFETY: it has that type, and scalars have no padding.
                unsafe {
                    let items = &**std::ptr::from_ref(vec).cast::<Vec<T>>();
                    std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items))
                }
            })
        }
        macro_rules! first_of {
            ($($ty:ty),*) => { None$(.or(bytes::<V, $ty>(vec)))* };
        }
        let found = first_of!(f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool);
        found.into_iter().for_each(|bytes| self.new_items(array, bytes));
    }

    /// They are the last of `bytes`, and as many as the first target added.
    fn new_items(&mut self, array: usize, bytes: &[u8]) {
        let Some(position) = self.parts.iter().position(|part| part.array == array) else { return };
        let Some(run) = self.runs.iter().flatten().next() else { return };
        let Values { ty, bytes: made } = &run.arrays[position];
        let added =
            self.counted[position].map_or(made.len(), |count| count.saturating_mul(ty.size()));
        let bytes =
            bytes[bytes.len().saturating_sub(added)..].iter().copied().take(made.len()).collect();
        self.plain_arrays[position] = Some(Values { ty: *ty, bytes });
    }

    /// Drops the blanks of new arrays, each given with the scalar that says how far it was filled.
    pub(crate) fn trim(&mut self, counts: &[(usize, usize)]) {
        for run in self.runs.iter_mut().flatten() {
            for ((part, values), counted) in
                self.parts.iter().zip(&mut run.arrays).zip(&mut self.counted)
            {
                for &(_, slot) in counts.iter().filter(|(array, _)| *array == part.array) {
                    values.truncate(run.scalars[slot] as usize);
                    counted.get_or_insert(run.scalars[slot] as usize);
                }
            }
        }
    }

    /// Enters the launch in the ledger. What we were not shown is compared with rayon's.
    pub(crate) fn conclude(mut self, plain: Times) {
        let rows = self.runs.each_ref().map(|run| match run {
            Ok(run) => Row::ran(run.times, self.difference(run)),
            Err(reason) => Row::refused(reason),
        });
        let is_partial = self.plain_arrays.iter().any(Option::is_none);
        let rows = [Row::ran(plain, Difference::default())].into_iter().chain(rows).collect();
        let conflict = self.conflict.take();
        ledger::enter(&self.job, rows, conflict, is_partial, || self.heat());
    }

    fn expected(&self, position: usize) -> Option<&Values> {
        let on_rayon = || Some(&self.runs[0].as_ref().ok()?.arrays[position]);
        self.plain_arrays[position].as_ref().or_else(on_rayon)
    }

    fn difference(&self, run: &Run) -> Difference {
        let mut all = Difference::default();
        for (position, (part, found)) in self.parts.iter().zip(&run.arrays).enumerate() {
            let (expected, tolerance) = (self.expected(position), default_tolerance(found.ty));
            all.join(Difference::between(part.name(), expected.unwrap_or(found), found, tolerance));
        }
        for (slot, (param, &found)) in self.job.kernel.scalars.iter().zip(&run.scalars).enumerate()
        {
            let on_rayon = self.runs[0].as_ref().map_or(found, |run| run.scalars[slot]);
            let expected = self.plain_scalars[slot].unwrap_or(on_rayon);
            let [expected, found] = [expected, found].map(|bits| Values::one(param.ty, bits));
            // A sum in order may lose this much.
            let epsilon = if param.ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
            let rounding = (f64::from(self.job.iterations()) * epsilon / 2.0).min(0.5);
            let name = Name { text: param.name, first: None };
            let tolerance = default_tolerance(param.ty).max(rounding);
            all.join(Difference::between(name, &expected, &found, tolerance));
        }
        all
    }

    /// Of each array, against the GPU's unless only rayon's differs.
    fn heat(&self) -> Vec<Heat> {
        let heat = |(position, part): (usize, &Part)| {
            let expected = self.expected(position)?;
            let runs = [(1, "the GPU"), (0, "rayon")].into_iter();
            let mut runs = runs.filter_map(|(at, target)| {
                Some((&self.runs[at].as_ref().ok()?.arrays[position], target))
            });
            let (found, target) = runs.clone().find(|run| run.0 != expected).or(runs.next())?;
            Heat::new(part, self.row_length(part.array), expected, found, target)
        };
        self.parts.iter().enumerate().filter_map(heat).collect()
    }

    /// How far the outermost loop moves through an array in one iteration.
    fn row_length(&self, array: usize) -> usize {
        let start = |row| self.job.block(row, 1).written_range(array).start;
        if self.job.launch.extents()[0] < 2 { 0 } else { start(1).abs_diff(start(0)) }
    }
}

fn run_on(
    place: Place,
    job: &Job,
    snapshot: &Snapshot,
    holds: &mut [Held<'_>],
) -> Result<Run, Reason> {
    let gpu = (place == Place::Gpu).then(device::any).transpose()?;
    let start = Instant::now();
    let (outcome, readings) = stopwatch::read(false, || {
        let outcome = match gpu {
            Some(gpu) => with_target(Target::Gpu, || exec::run(job, holds, Site::Gpu(gpu))),
            None => with_target(Target::Cpu, || exec::run(job, holds, Site::Cpu(Threads::All))),
        };
        snapshot.fetch(holds);
        outcome
    });
    let times = Times::of(start.elapsed(), &readings);
    timeline::note_launch(Lane::of(place), job, start);
    let arrays = snapshot.undo(holds);
    // The next run moves everything again.
    job.bound().for_each(|array| holds[array].0.invalidate(&job.touched(array)));
    match outcome? {
        Outcome::Done(scalars) => Ok(Run { arrays, scalars, times }),
        Outcome::Fault => Err(Reason::Fault),
    }
}
