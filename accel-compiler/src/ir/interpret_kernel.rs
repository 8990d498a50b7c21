//! Runs a kernel as the runtime would, with its threads in an order far from the loop's.
//!
//! It takes a kernel at any point of the list of passes. Until one has its variants, nothing says which
//! arrays a fault spoils, so all are restored.

use super::interpret::{Memory, Stop, Thread, Variables, combine, garbage, scrambled, whole};
use super::interpret_task::Tasks;
use super::{
    ArrayId, Condition, Const, Formula, Formulas, Kernel, Label, Nest, Operator, ParOp, Program,
    Reduction, Scalar, Step, Stmt,
};
use la_arena::ArenaMap;
use std::cmp::Ordering;
use std::collections::BTreeSet;

/// The least and greatest value of each formula, unless it has none.
pub type Intervals = ArenaMap<Formula, Option<(i128, i128)>>;

#[derive(Clone, Copy)]
pub struct Machine {
    pub is_gpu: bool,
    /// Stands in for the runtime's interval arithmetic.
    pub prove: fn(&Formulas, &Memory) -> Intervals,
}

type Point = Vec<(Label, i128)>;

impl Machine {
    /// If it gives up, the memory is as the loop as written would then find it.
    pub fn run(self, kernel: &Kernel, memory: &mut Memory) -> Result<(), Stop> {
        let Some(program) = &kernel.program else { return self.launch(kernel, memory, false) };
        let intervals = (self.prove)(&kernel.launch.formulas, memory);
        points(kernel, &intervals, memory)?.first().ok_or(Stop::Refused)?;
        let holds = |own: &Condition| matches!(intervals[own.formula], None | Some((1, 1)));
        kernel.launch.required.iter().all(holds).then_some(()).ok_or(Stop::Refused)?;
        let kept = if self.is_gpu { &program.kept } else { &program.kept_on_cpu };
        attempt(memory, kernel.is_versioned().then_some(kept), |memory| {
            for (slot, input) in program.scalars.iter() {
                memory.scalars.entry(slot).or_insert(Const::small(input.ty, 0));
            }
            self.steps(program, &program.steps, memory)
        })
    }

    fn steps(self, program: &Program, steps: &[Step], memory: &mut Memory) -> Result<(), Stop> {
        for step in steps {
            match *step {
                Step::Compute(ref nest, ref outputs) => {
                    let mut host = Thread::new(nest, memory);
                    host.block(&nest.body)?;
                    host.write_back(|variable| outputs.contains(&variable));
                }
                Step::Measure(array, slot) => {
                    let length = memory.arrays[array].len() as i128;
                    memory.scalars.insert(slot, Const::wrapping(Scalar::Usize, length));
                }
                // So little that small loops take several batches.
                Step::Room(slot) => {
                    _ = memory.scalars.insert(slot, Const::small(Scalar::Usize, 99))
                }
                Step::Inspect(ref own) => self.steps(program, &own.steps, memory)?,
                Step::Allocate(array, length) => {
                    let length = memory.scalars[length].bits as usize;
                    memory.fuel = memory.fuel.checked_sub(length).ok_or(Stop::OutOfFuel)?;
                    memory
                        .arrays
                        .insert(array, vec![garbage(program.arrays[array].element); length]);
                }
                Step::Swap(a, b) => {
                    let first = std::mem::take(&mut memory.arrays[a]);
                    memory.arrays[a] = std::mem::replace(&mut memory.arrays[b], first);
                }
                Step::Run(ref stage, _) => self.launch(stage, memory, stage.is_one_loop())?,
                Step::While(condition, ref steps) => {
                    while memory.scalars[condition].bits == 1 {
                        self.steps(program, steps, memory)?;
                    }
                }
                Step::If { condition, ref then, ref otherwise } => {
                    let is_true = memory.scalars[condition].bits == 1;
                    self.steps(program, if is_true { then } else { otherwise }, memory)?;
                }
                Step::ByTarget { ref gpu, ref cpu } => {
                    self.steps(program, if self.is_gpu { gpu } else { cpu }, memory)?;
                }
                // The GPU may go either way.
                Step::UnlessChained(tiles, _)
                    if self.is_gpu && memory.scalars[tiles.iterations].bits % 2 == 1 =>
                {
                    memory.scalars.insert(tiles.length, memory.scalars[tiles.iterations]);
                    memory.scalars.insert(tiles.count, Const::small(Scalar::Usize, 1));
                }
                Step::UnlessChained(_, ref steps) => self.steps(program, steps, memory)?,
                Step::Pays(_) | Step::MayEndEarly => {}
                Step::Refuse(_) => return Err(Stop::Refused),
            }
        }
        Ok(())
    }

    fn launch(self, kernel: &Kernel, memory: &mut Memory, may_be_empty: bool) -> Result<(), Stop> {
        let (nest, launch) = (&kernel.nest, &kernel.launch);
        let intervals = (self.prove)(&launch.formulas, memory);
        let holds = |formula: Formula| matches!(intervals[formula], None | Some((1, 1)));
        let points = points(kernel, &intervals, memory)?;
        if points.is_empty() || !launch.required.iter().all(|condition| holds(condition.formula)) {
            return if points.is_empty() && may_be_empty { Ok(()) } else { Err(Stop::Refused) };
        }
        let variant = match launch.assumed.iter().all(|&formula| holds(formula)) {
            true => kernel.is_versioned().then_some(&kernel.fast),
            false => Some(kernel.checked.as_ref().ok_or(Stop::Refused)?),
        };
        let corners = points[0].iter().zip(&points[points.len() - 1]);
        let tasks = Tasks {
            kernel,
            sides: corners.map(|(first, last)| (first.1, last.1 - first.1 + 1)).collect(),
            is_regular: launch.regular.iter().all(|&formula| holds(formula)),
            fold: |found, a, b| combined(found, a, b, |_| true),
        };
        attempt(memory, variant.map(|variant| &variant.kept), |memory| {
            let mut thread = Thread::new(nest, memory);
            thread.widths =
                variant.filter(|it| self.is_gpu && kernel.is_fast(it)).map(|it| &it.widths);
            let nested = kernel.nested.iter();
            let unordered = nested.filter(|(_, op)| matches!(op, ParOp::Map | ParOp::Reduce(_)));
            thread.unordered = unordered.map(|(&label, _)| label).collect();
            let body = variant.map_or(&nest.body, |variant| &variant.body);
            match &kernel.op {
                ParOp::Map | ParOp::Reduce(_) => {
                    let is_on_rayon = !self.is_gpu && variant.is_some_and(|it| kernel.is_fast(it));
                    let totals =
                        is_on_rayon.then(|| tasks.run(thread.memory)).transpose()?.flatten();
                    reduce(kernel, &mut thread, body, &points, totals)?
                }
                op => replay(nest, op, &mut thread, body, &points)?,
            }
            thread.block(&nest.after)?;
            thread.write_back(|_| true);
            Ok(())
        })
    }
}

/// If `work` fails, takes back the scalars and the arrays that are `kept`, or else all.
fn attempt(
    memory: &mut Memory,
    kept: Option<&BTreeSet<ArrayId>>,
    work: impl FnOnce(&mut Memory) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let Memory { scalars, arrays, .. } = memory.clone();
    work(memory).inspect_err(|_| {
        memory.scalars = scalars;
        let is_kept = |(array, _): &(ArrayId, _)| kept.is_none_or(|kept| kept.contains(array));
        memory.arrays.extend(arrays.into_iter().filter(is_kept));
    })
}

/// The indices of each thread, in the loops' order.
fn points(kernel: &Kernel, intervals: &Intervals, memory: &Memory) -> Result<Vec<Point>, Stop> {
    let (nest, mut points) = (&kernel.nest, vec![Point::new()]);
    for (position, dimension) in kernel.dimensions.iter().enumerate() {
        let range = nest.counted_loop(dimension.label).range;
        let bounds = match kernel.launch.extents.get(position) {
            Some(extent) => [extent.start, extent.end]
                .map(|bound| intervals[bound].filter(|it| it.0 == it.1).map(|it| it.0)),
            None => [range.start, range.end]
                .map(|bound| memory.uniform(nest, nest.uniform_limit(bound)?).map(whole)),
        };
        let [Some(start), Some(end)] = bounds else { return Err(Stop::Refused) };
        let indices = start..end + i128::from(range.inclusive);
        if (indices.end - start) * points.len() as i128 > memory.fuel as i128 {
            return Err(Stop::OutOfFuel);
        }
        let extended = points.iter().flat_map(|point| {
            indices.clone().map(|index| [&point[..], &[(dimension.label, index)]].concat())
        });
        points = extended.collect();
    }
    Ok(points)
}

/// Runs each point from its own variables, which it leaves as they end. A fault stops only its own thread.
fn scatter(
    thread: &mut Thread,
    body: &[Stmt],
    points: &[Point],
    variables: &mut [Variables],
) -> Result<(), Stop> {
    let mut outcome = Ok(());
    for at in scrambled(points.len()) {
        (thread.point, thread.variables) = (points[at].clone(), std::mem::take(&mut variables[at]));
        thread.private.clear();
        match thread.block(body) {
            fault @ Err(Stop::Fault(..)) => outcome = fault,
            other => other?,
        }
        variables[at] = std::mem::take(&mut thread.variables);
    }
    (thread.point, thread.widths) = (Vec::new(), None);
    outcome
}

/// Each thread starts from the identities, and the host folds their totals into its own variables.
fn reduce(
    kernel: &Kernel,
    thread: &mut Thread,
    body: &[Stmt],
    points: &[Point],
    of_tasks: Option<Variables>,
) -> Result<(), Stop> {
    let (nest, all) = (&kernel.nest, kernel.reductions());
    let identities = all.iter().map(|found| (found.variable, found.operator.identity(found.ty)));
    let mut partials = vec![Variables::from_iter(identities); points.len()];
    match of_tasks {
        Some(totals) => partials = vec![totals],
        None => scatter(thread, body, points, &mut partials)?,
    }
    let totals = partials.into_iter().reduce(|old, new| {
        let wins = |number: usize| {
            let found = &nest.arg_reductions[number];
            let better = if found.wants_greatest { Ordering::Greater } else { Ordering::Less };
            let order = order(new[&found.key], old[&found.key]);
            let is_better =
                order == Some(better) || found.wants_last && order == Some(Ordering::Equal);
            new[&found.position].bits != 0 && (old[&found.position].bits == 0 || is_better)
        };
        let each =
            |found: &Reduction| combined(found, old[&found.variable], new[&found.variable], wins);
        all.iter().map(|found| (found.variable, each(found))).collect()
    });
    let totals = totals.expect("a launch has a point");

    thread.block(&nest.before)?;
    for (size, tally) in all.iter().filter_map(|it| Some((totals[&it.variable], it.tally?))) {
        let (start, ty) = (whole(thread.read(tally.of)), nest.variables[tally.of].ty);
        if tally.rises && start + whole(size) > ty.greatest()
            || tally.falls && start - whole(size) < ty.least()
            || whole(size) == size.ty.greatest()
        {
            return Err(Stop::Refused);
        }
    }
    for found in all {
        let total = combined(found, thread.read(found.variable), totals[&found.variable], |_| true);
        thread.variables.insert(found.variable, total);
    }
    Ok(())
}

/// A `Scan` or a `Histogram`. A run in order tells each thread its variables, and which writer is the last.
fn replay(
    nest: &Nest,
    op: &ParOp,
    thread: &mut Thread,
    body: &[Stmt],
    points: &[Point],
) -> Result<(), Stop> {
    let (given, mut starts) = (thread.memory.arrays.clone(), Vec::new());
    thread.block(&nest.before)?;
    for point in points {
        starts.push(thread.variables.clone());
        thread.point.clone_from(point);
        thread.block(body)?;
    }
    let (ends, in_order) =
        (thread.variables.clone(), std::mem::replace(&mut thread.memory.arrays, given));
    scatter(thread, body, points, &mut starts)?;
    thread.variables = ends;
    let is_at_a_cursor = |array, running: &[Reduction]| {
        let mut indices = nest.accesses_to(array, body).into_iter().map(|(access, _)| access.index);
        indices.any(|index| running.iter().any(|found| nest.reads(index, found.variable)))
    };
    let last_writer_wins = |&(array, _): &(ArrayId, _)| match op {
        ParOp::Histogram(targets) => targets.contains(&(array, None)),
        ParOp::Scan(running) => is_at_a_cursor(array, running),
        ParOp::Map | ParOp::Reduce(_) => false,
    };
    thread.memory.arrays.extend(in_order.into_iter().filter(last_writer_wins));
    Ok(())
}

fn order(a: Const, b: Const) -> Option<Ordering> {
    a.integer().map_or_else(|| a.float().partial_cmp(&b.float()), |a| Some(a.cmp(&whole(b))))
}

fn combined(found: &Reduction, a: Const, b: Const, wins: impl Fn(usize) -> bool) -> Const {
    let takes_second = match found.operator {
        Operator::Plain(op) => return combine(op, a, b),
        Operator::Saturating => {
            return Const::wrapping(a.ty, (whole(a) + whole(b)).min(a.ty.greatest()));
        }
        Operator::Least => order(b, a) == Some(Ordering::Less),
        Operator::Greatest => order(b, a) == Some(Ordering::Greater),
        Operator::Arg(number) => wins(number),
    };
    if takes_second { b } else { a }
}
