//! After every pass, each form of a loop must do what the loop did when it was lowered.
//!
//! A form may give up, by a fault or a refusal, as long as the loop as written then still does the same.

use super::arguments::{Arguments, Contents};
use super::formulas::prove;
use super::source::{Failure, Source};
use crate::ir::capture::{Captures, Path, Root, Step as Projection};
use crate::ir::host::Work;
use crate::ir::{
    Const, Definition, Fault, Floats, Function, Kernel, Lowered, Machine, Memory, Nest, Op, Origin,
    ParOp, Rewrite, Scalar, State, Stmt, Stop, edit_blocks,
};
use std::collections::{BTreeMap, HashSet};

/// The statements that a loop may take as it was lowered. Its other forms get more.
const FUEL: usize = 20_000;
const MORE_FUEL: usize = 20 * FUEL;

/// How much has been compared.
#[derive(Default)]
pub struct Coverage {
    /// For each pass that changed a loop, how many runs gave an answer, and how many there were.
    pub passes: BTreeMap<&'static str, (u64, u64)>,
    /// What had been done to the kernel, for each answer of one that has its variants.
    pub(crate) rewrites: Vec<Rewrite>,
}

/// Runs each form of each loop on so many sets of arguments, which follow from the seed.
pub fn interpret(source: Source, seed: u64, trials: u64) -> Result<Coverage, Failure> {
    let (mut functions, mut coverage) = (BTreeMap::new(), Coverage::default());
    source.compile(&mut |position, pass, function| {
        let checker = functions.entry(position).or_insert_with(|| Checker::new(seed, trials));
        checker.observe(pass, function, &mut coverage)
    })?;
    Ok(coverage)
}

/// Follows one function through the passes.
pub(crate) struct Checker {
    seed: u64,
    trials: u64,
    subjects: Vec<Subject>,
}

/// A loop with one choice of type arguments, or the members of a fused kernel.
struct Subject {
    origin: Origin,
    /// As they were lowered.
    members: Vec<Lowered>,
    trials: Vec<Trial>,
    /// The forms that have been run, so that a pass which leaves one alone costs little.
    seen: HashSet<String>,
}

struct Trial {
    arguments: Arguments,
    expected: Result<Contents, Stop>,
}

#[derive(Clone, Copy)]
enum Form<'a> {
    Nest(&'a Lowered),
    Kernel(&'a Kernel, Machine),
}

impl Checker {
    pub fn new(seed: u64, trials: u64) -> Self {
        Self { seed, trials, subjects: Vec::new() }
    }

    pub fn observe(
        &mut self,
        pass: &'static str,
        function: &Function,
        coverage: &mut Coverage,
    ) -> Result<(), String> {
        let has_kernel =
            |position| function.kernels.iter().any(|it| it.origin.position == position);
        for lowered @ Lowered { origin, .. } in &function.nests {
            if self.subject(origin).is_none() {
                self.add(origin, vec![lowered.clone()])?;
            }
            if matches!(function.states[origin.position], State::Open)
                && !has_kernel(origin.position)
            {
                self.compare(origin, &[Form::Nest(lowered)], pass, coverage)?;
            }
        }
        for kernel in &function.kernels {
            if self.subject(&kernel.origin).is_none() {
                let Some(members) = self.members_of(kernel) else { continue };
                self.add(&kernel.origin, members)?;
            }
            let on = |kernel, is_gpu| Form::Kernel(kernel, Machine { is_gpu, prove });
            // Only stages and variants tell the targets apart.
            let targets = 1 + usize::from(kernel.is_versioned() || kernel.program.is_some());
            let forms = [on(kernel, true), on(kernel, false)];
            self.compare(&kernel.origin, &forms[..targets], pass, coverage)?;
            for other in unrolled(kernel).iter().chain(&segmented(kernel)) {
                let form = Form::Kernel(other, Machine { is_gpu: true, prove });
                self.compare(&kernel.origin, &[form], pass, coverage)?;
            }
        }
        Ok(())
    }

    /// Nothing if one is a call, or gives a value to the host code between them, which is not interpreted.
    fn members_of(&self, fused: &Kernel) -> Option<Vec<Lowered>> {
        let member = |&work: &Work| {
            self.subjects
                .iter()
                .find(|it| Work::Loop(it.origin.node) == work)?
                .members
                .first()
                .cloned()
        };
        let all: Vec<_> = fused.origin.members.iter().map(member).collect::<Option<_>>()?;
        all.iter().rev().skip(1).all(|own| own.captures.result.is_none()).then_some(all)
    }

    fn subject(&mut self, origin: &Origin) -> Option<&mut Subject> {
        self.subjects.iter_mut().find(|Subject { origin: own, .. }| {
            (own.position, &own.members, &own.choice)
                == (origin.position, &origin.members, &origin.choice)
        })
    }

    fn add(&mut self, origin: &Origin, members: Vec<Lowered>) -> Result<(), String> {
        let mut trials = Vec::new();
        for trial in 0..self.trials {
            let mut arguments =
                Arguments::new(self.seed.wrapping_mul(self.trials).wrapping_add(trial));
            let expected = match in_turn(&members, &mut arguments, Contents::new()) {
                Some(Err(Stop::Undefined(what))) => {
                    return Err(format!("{}: {what}, given {}", origin.at, arguments.summary()));
                }
                Some(Ok(contents)) => Ok(contents),
                // The iteration that faults may be one that the user's own loop takes over.
                Some(Err(_)) if members[0].nest.resume.is_some() => continue,
                Some(Err(Stop::Fault(Fault::Guard, ..) | Stop::OutOfFuel)) | None => continue,
                Some(Err(fault)) => Err(fault),
            };
            trials.push(Trial { arguments, expected });
        }
        let seen = members.iter().map(|member| member.nest.to_string()).collect();
        self.subjects.push(Subject { origin: origin.clone(), members, trials, seen });
        Ok(())
    }

    /// The forms differ only in their target.
    fn compare(
        &mut self,
        origin: &Origin,
        forms: &[Form],
        pass: &'static str,
        coverage: &mut Coverage,
    ) -> Result<(), String> {
        let subject = self.subject(origin).expect("it has been added");
        let is_new = subject.seen.insert(match forms[0] {
            Form::Nest(lowered) => lowered.nest.to_string(),
            Form::Kernel(kernel, _) => {
                let is_transformed = kernel.schedule.cpu.transformed().next().is_some();
                format!("{} {is_transformed} {kernel:#}", kernel.is_versioned())
            }
        });
        for &form in forms.iter().filter(|_| is_new) {
            for trial in subject.trials.iter_mut().filter(|trial| form.can_face(trial)) {
                let has_answer = trial.judge(&subject.members, form).map_err(|problem| {
                    format!("{}: {problem}, given {}", origin.at, trial.arguments.summary())
                })?;
                let counts = coverage.passes.entry(pass).or_default();
                *counts = (counts.0 + u64::from(has_answer), counts.1 + 1);
                if let Form::Kernel(kernel, _) = form
                    && (has_answer && kernel.is_versioned())
                {
                    coverage.rewrites.extend(kernel.remarks.rewrites.iter().cloned());
                }
            }
        }
        Ok(())
    }
}

/// The kernel as a regular launch may run it.
fn unrolled(kernel: &Kernel) -> Option<Kernel> {
    let unrolled = kernel.schedule.unrolled.as_deref()?;
    let (nest, fast) = (unrolled.nest.clone(), unrolled.variant.clone());
    let mut kernel =
        Kernel { nest, fast, checked: None, nested: BTreeMap::new(), ..kernel.clone() };
    kernel.launch.assumed.append(&mut kernel.launch.regular);
    Some(kernel)
}

/// The kernel in the form that its segments are cut from, with its atomic updates written out.
fn segmented(kernel: &Kernel) -> Option<Kernel> {
    let form = kernel.schedule.segmented.as_deref()?;
    let (mut nest, mut fast) = (form.nest.clone(), form.variant.clone());
    edit_blocks(&mut fast.body, &mut |block| {
        for mut statement in std::mem::take(block) {
            if let Stmt::Store(to, term) = &mut statement
                && let Some(&op) = form.atomics.terms.get(term)
            {
                let like =
                    Definition { ty: nest.arrays[to.array].element, ..nest.values[*term].clone() };
                let mut define = |op| {
                    let value = nest.values.alloc(Definition { op, ..like.clone() });
                    block.push(Stmt::Let(value));
                    value
                };
                let (old, own) = (define(Op::Load(to.clone())), define(Op::Cast(*term)));
                *term = define(Op::Binary(op, old, own));
            }
            block.push(statement);
        }
    });
    let mut kernel =
        Kernel { nest, fast, checked: None, nested: BTreeMap::new(), ..kernel.clone() };
    kernel.launch.assumed.extend(&form.sharing.conditions);
    Some(kernel)
}

/// Runs loops as they are written.
fn in_turn(
    members: &[Lowered],
    arguments: &mut Arguments,
    mut contents: Contents,
) -> Option<Result<Contents, Stop>> {
    for Lowered { nest, captures, .. } in members {
        let run = |memory: &mut Memory| {
            memory.fuel = FUEL;
            memory.run_in_order(nest)
        };
        if let Err(stop) = arguments.run((nest, captures), &mut contents, run)? {
            return Some(Err(stop));
        }
    }
    Some(Ok(contents))
}

impl<'a> Form<'a> {
    fn parts(self) -> (&'a Nest, &'a Captures) {
        match self {
            Self::Nest(lowered) => (&lowered.nest, &lowered.captures),
            Self::Kernel(kernel, _) => (&kernel.nest, &kernel.captures),
        }
    }

    /// A kernel gets its guards against overflow and NaN in a reduction only with its variants.
    fn can_face(self, trial: &Trial) -> bool {
        let is_edge = trial.arguments.is_wild
            || matches!(trial.expected, Err(Stop::Fault(Fault::Overflow, ..)));
        !is_edge || !matches!(self, Self::Kernel(kernel, _) if !kernel.is_versioned())
    }

    /// Whether the contract lets its floats differ by roundings.
    fn may_round(self) -> bool {
        let Self::Kernel(kernel, _) = self else { return false };
        let mut operations = [&kernel.op].into_iter().chain(kernel.nested.values());
        let has_floats = |op: &ParOp| op.reductions().iter().any(|found| found.ty.is_float());
        kernel.origin.floats != Floats::Exact
            && (kernel.program.is_some() || operations.any(has_floats))
    }

    /// A fused kernel drops the arrays that only its members use.
    fn keeps(self, path: &Path) -> bool {
        !matches!(self, Self::Kernel(kernel, _) if !kernel.origin.members.is_empty())
            || !path.steps.iter().any(Projection::is_sequence)
            || self.parts().1.arrays.values().any(|own| own == path)
    }
}

impl Trial {
    /// Whether the form gave an answer, or else what it did wrong.
    fn judge(&mut self, members: &[Lowered], form: Form) -> Result<bool, String> {
        let mut found = Contents::new();
        let outcome = self.arguments.run(form.parts(), &mut found, |memory| {
            memory.fuel = MORE_FUEL;
            match form {
                Form::Nest(lowered) => memory.run_in_order(&lowered.nest),
                Form::Kernel(kernel, machine) => machine.run(kernel, memory),
            }
        });
        let (found, excuse) = match outcome {
            Some(Ok(())) => (Ok(found), ""),
            Some(Err(Stop::Undefined(what))) => return Err(what),
            Some(Err(Stop::OutOfFuel)) | None => return Ok(false),
            Some(Err(_)) if matches!(form, Form::Nest(_)) => return Ok(false),
            Some(Err(_)) => match in_turn(members, &mut self.arguments, found) {
                Some(again) => (again, "it gives up, and in the second run "),
                None => return Ok(false),
            },
        };
        let may_round = form.may_round() && excuse.is_empty();
        let problem = match (&self.expected, &found) {
            (Ok(expected), Ok(found)) => {
                let is_same = |a, b| is_same(a, b, may_round);
                // A `while` goes on from its counters, whichever iteration that is.
                let nest = &members[0].nest;
                let goes_on =
                    nest.resume.is_some() && matches!(nest.body.last(), Some(Stmt::Loop(..)));
                let matters =
                    |path: &Path| form.keeps(path) && !(goes_on && path.root == Root::Result);
                self.arguments.difference([expected, found], matters, is_same)
            }
            (Err(expected), Err(found)) if expected == found => None,
            (Err(expected), Ok(_)) => Some(format!("it misses {expected:?}")),
            (expected, Err(found)) => {
                Some(format!("it ends in {found:?}, and not {:?}", expected.as_ref().map(|_| ())))
            }
        };
        problem.map_or(Ok(excuse.is_empty()), |problem| Err(format!("{excuse}{problem}")))
    }
}

fn is_same(a: Const, b: Const, may_round: bool) -> bool {
    let Some((x, y)) = a.float().zip(b.float()).filter(|_| a != b) else { return a == b };
    let tolerance = if a.ty == Scalar::F32 { 1e-4 } else { 1e-12 };
    let is_near = x == y || (x - y).abs() <= tolerance * x.abs().min(y.abs()).max(1.0);
    x.is_nan() && y.is_nan() || may_round && is_near
}
