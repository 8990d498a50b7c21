//! A loop as a sequence of kernels, with the host's arithmetic between them.
//!
//! All steps share one list of scalars and one of arrays. Each begins with the loop's own, and goes
//! on with *slots* and scratch arrays. A variable that outlives an iteration lives in a slot.

use super::Rewrite;
use crate::analysis::defined::Cell;
use crate::analysis::reductions::Reduction;
use crate::analysis::slice::{Checks, Flat};
use crate::analysis::{faults, magnitudes, rounding};
use crate::ir::{
    Array, ArrayId, Copier, Home, Input, InputId, Nest, Op, Scalar, Stmt, Storage, Value, VarId,
    statements,
};
use crate::location::NodeId;
use crate::schedule::kernel::{Context, find_reductions};
use crate::schedule::levels::Levels;
use crate::schedule::{Kernel, stopping};
use la_arena::Arena;
use std::collections::BTreeSet;

pub struct Program {
    pub steps: Vec<Step>,
    pub scalars: Arena<Input>,
    pub arrays: Arena<Array>,
    /// The arrays to restore if a step fails, beyond what the last stage restores itself.
    pub kept: BTreeSet<ArrayId>,
}

pub enum Step {
    /// The host runs the nest's body, and these variables go to their slots. A failed check is a fault.
    Compute(Box<Nest>, Vec<VarId>),
    /// Puts an array's length in a slot.
    Measure(ArrayId, InputId),
    /// Makes a scratch array of this length, with unspecified contents.
    Allocate(ArrayId, InputId),
    Run(Box<Kernel>, Place),
    While(InputId, Vec<Step>),
    If {
        condition: InputId,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    ByTarget {
        gpu: Vec<Step>,
        cpu: Vec<Step>,
    },
    /// Unless this is true, `auto` leaves the target.
    Pays(InputId),
    /// The loop may end long before the work that `auto` reckons with is done.
    MayEndEarly,
    /// The target cannot run the loop.
    Refuse(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Target,
    /// On the calling thread, whatever the target.
    Host,
}

impl Step {
    /// The step and those inside it that run on this target.
    pub fn on(&self, is_gpu: bool) -> Vec<&Self> {
        let inner: [&[Self]; 2] = match self {
            Self::While(_, steps) => [steps, &[]],
            Self::If { then, otherwise, .. } => [then, otherwise],
            Self::ByTarget { gpu, cpu } => [if is_gpu { gpu } else { cpu }, &[]],
            _ => [&[], &[]],
        };
        [self]
            .into_iter()
            .chain(inner.into_iter().flatten().flat_map(|step| step.on(is_gpu)))
            .collect()
    }
}

impl Program {
    pub fn on_gpu(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|step| step.on(true))
    }

    /// Whether a stage has this loop of the function as a dimension.
    pub fn spreads(&self, node: NodeId) -> bool {
        self.on_gpu().any(|step| match step {
            Step::Run(stage, _) => {
                stage.dimensions.iter().any(|d| stage.nest.regions[d.label].node == Some(node))
            }
            _ => false,
        })
    }
}

fn may_fail_after_writing(steps: &[Step], array: ArrayId, is_gpu: bool) -> bool {
    let writes = |step: &&Step| matches!(step, Step::Run(stage, _) if stage.writes(array));
    let mut all = steps.iter().flat_map(|step| step.on(is_gpu));
    let is_repeated =
        |step: &Step| matches!(step, Step::While(..)) && step.on(is_gpu).iter().any(writes);
    all.clone().any(is_repeated)
        || all.find(writes).is_some()
            && all.any(
                |step| !matches!(step, Step::Compute(nest, _) if !faults::can_fault(&nest.body)),
            )
}

/// A stage may only write an array that an earlier one has read, and cannot tell that by itself.
fn keep_in_stages(steps: &mut [Step], arrays: &BTreeSet<ArrayId>) {
    for step in steps {
        match step {
            Step::Run(stage, _) => {
                let own: Vec<_> = arrays.iter().filter(|&&array| stage.writes(array)).collect();
                let variants = [&mut stage.proved].into_iter().chain(&mut stage.checked);
                for variant in variants.filter(|variant| variant.can_fault) {
                    variant.kept.extend(own.iter().copied());
                }
            }
            Step::While(_, steps) => keep_in_stages(steps, arrays),
            Step::If { then: first, otherwise: second, .. }
            | Step::ByTarget { gpu: first, cpu: second } => {
                keep_in_stages(first, arrays);
                keep_in_stages(second, arrays);
            }
            _ => {}
        }
    }
}

/// Builds a [`Program`].
pub(super) struct Planner<'a> {
    pub cx: &'a Context<'a>,
    pub rewrites: Vec<Rewrite>,
    pub depth: usize,
    /// What must keep its order. A part of the loop cannot tell, since the reason may lie in another.
    pub in_order: BTreeSet<Cell>,
    steps: Vec<Step>,
    scalars: Arena<Input>,
    arrays: Arena<Array>,
    /// The loop's shared variables, each with its slot.
    slots: Vec<(VarId, InputId)>,
    /// Whether a stage may wait for ever in an iteration that the loop would not reach.
    may_hang: bool,
}

impl<'a> Planner<'a> {
    /// Also gives the nest to plan, whose shared variables are in slots.
    pub fn start(nest: &Nest, cx: &'a Context<'a>) -> (Self, Nest) {
        let (scalars, arrays) = (nest.inputs.clone(), nest.arrays.clone());
        let mut planner = Self {
            cx,
            rewrites: Vec::new(),
            depth: 0,
            in_order: rounding::in_order(nest, &nest.outermost().0.body),
            steps: Vec::new(),
            scalars,
            arrays,
            slots: Vec::new(),
            may_hang: stopping::may_hang(nest),
        };
        let mut working = Nest { before: Vec::new(), after: Vec::new(), ..nest.clone() };
        for variable in nest.shared_in(&nest.body) {
            let slot = planner.slot(&nest.variables[variable].name, nest.variables[variable].ty);
            working.variables[variable].home = Home::Host(slot);
            planner.slots.push((variable, slot));
        }

        // The host cannot load, but it must make the checks that its own arithmetic rests on.
        let flat = Flat::new(nest, nest.outermost().1);
        let loads = nest.values.iter().filter(|(_, found)| matches!(found.op, Op::Load(_)));
        let checks = flat.slice(&|_| false, &loads.map(|(value, _)| value).collect(), Checks::All);
        let slots = planner.slots.clone();
        planner.update(nest, |ir| {
            match checks {
                Some(checks) => ir.copy(&checks.block),
                None => {
                    let never = ir.integer(Scalar::Bool, 0);
                    ir.check(never, crate::ir::Fault::Doubt);
                }
            }
            ir.copy(&nest.before);
            slots.iter().map(|&(variable, slot)| (slot, ir.read(variable))).collect()
        });
        (planner, working)
    }

    /// Gives the program to the kernel that stands for the whole loop.
    pub fn finish(mut self, kernel: &mut Kernel) {
        let (nest, mut ir) = (&kernel.nest, self.copier(&kernel.nest));
        ir.copy(&nest.before);
        for &(variable, slot) in &self.slots {
            let value = ir.input(slot);
            ir.assign(variable, value);
        }
        ir.copy(&nest.after);
        let results = ir.into_nest();
        let mut outputs = results.variables_in(&results.body);
        outputs.retain(|&variable| matches!(results.variables[variable].home, Home::Host(_)));
        self.steps.push(Step::Compute(results.into(), outputs.into_iter().collect()));

        let (kept, by_last_stage) =
            faults::kept_arrays(nest, &nest.body, true).into_iter().partition(|&array| {
                [true, false]
                    .into_iter()
                    .any(|is_gpu| may_fail_after_writing(&self.steps, array, is_gpu))
            });
        keep_in_stages(&mut self.steps, &by_last_stage);
        kernel.launch.assumed.clear();
        kernel.checked = None;
        self.rewrites.dedup();
        kernel.rewrites = self.rewrites;
        kernel.program =
            Some(Program { steps: self.steps, scalars: self.scalars, arrays: self.arrays, kept });
    }

    /// Undoes what `work` has added, if it fails.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before =
            (self.steps.len(), self.rewrites.len(), self.scalars.clone(), self.arrays.clone());
        let result = work(self);
        if result.is_none() {
            self.steps.truncate(before.0);
            self.rewrites.truncate(before.1);
            (self.scalars, self.arrays) = (before.2, before.3);
        }
        result
    }

    /// Whether `work` succeeds. Nothing that it adds stays.
    pub fn probe(&mut self, work: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let mut succeeds = false;
        self.attempt(|planner| {
            succeeds = work(planner).is_some();
            None::<()>
        });
        succeeds
    }

    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// The steps that `work` adds, for a step that holds others.
    pub fn apart(&mut self, work: impl FnOnce(&mut Self) -> Option<()>) -> Option<Vec<Step>> {
        let known = self.steps.len();
        work(self).map(|()| self.steps.split_off(known))
    }

    /// `work` is told whether it plans for the GPU.
    pub fn by_target(&mut self, mut work: impl FnMut(&mut Self, bool) -> Option<()>) -> Option<()> {
        let (gpu, cpu) =
            (self.apart(|this| work(this, true))?, self.apart(|this| work(this, false))?);
        self.push(Step::ByTarget { gpu, cpu });
        Some(())
    }

    pub fn slot(&mut self, name: &str, ty: Scalar) -> InputId {
        self.scalars.alloc(Input { name: name.to_owned(), ty })
    }

    pub fn scratch(&mut self, name: &str, element: Scalar, length: InputId) -> ArrayId {
        let array =
            self.arrays.alloc(Array { name: name.to_owned(), element, storage: Storage::Host });
        self.push(Step::Allocate(array, length));
        array
    }

    pub fn private_array(&mut self, like: ArrayId, length: u32) -> ArrayId {
        self.arrays
            .alloc(Array { storage: Storage::Private { length }, ..self.arrays[like].clone() })
    }

    /// It knows the slots and arrays that have been made so far.
    pub fn copier(&self, nest: &Nest) -> Copier {
        let mut ir = Copier::new(nest);
        (ir.nest.inputs, ir.nest.arrays) = (self.scalars.clone(), self.arrays.clone());
        ir
    }

    /// Has the host compute values from the slots and from `nest`'s uniform values, into slots.
    pub fn update(&mut self, nest: &Nest, work: impl FnOnce(&mut Copier) -> Vec<(InputId, Value)>) {
        let mut ir = self.copier(nest);
        let values = work(&mut ir);
        let outputs = values.into_iter().map(|(slot, value)| {
            let variable = in_slot(&mut ir, slot);
            ir.assign(variable, value);
            variable
        });
        let outputs = outputs.collect();
        self.push(Step::Compute(ir.into_nest().into(), outputs));
    }

    /// The same, into new slots of `usize`.
    pub fn sizes<const N: usize>(
        &mut self,
        nest: &Nest,
        names: [&str; N],
        work: impl FnOnce(&mut Copier) -> [Value; N],
    ) -> [InputId; N] {
        let slots = names.map(|name| self.slot(name, Scalar::Usize));
        self.update(nest, |ir| slots.into_iter().zip(work(ir)).collect());
        slots
    }

    /// Tells `auto` whether the steps that follow are worth their overhead.
    pub fn pays_if(&mut self, nest: &Nest, work: impl FnOnce(&mut Copier) -> Value) {
        let slot = self.slot("pays", Scalar::Bool);
        self.update(nest, |ir| vec![(slot, work(ir))]);
        self.push(Step::Pays(slot));
    }

    /// With only the arrays that it touches, since a stage binds all that it has.
    pub fn pared(&self, mut nest: Nest) -> Nest {
        (nest.inputs, nest.arrays) = (self.scalars.clone(), self.arrays.clone());
        let touched: BTreeSet<_> = statements(&nest.body)
            .into_iter()
            .filter_map(|s| Some(nest.access(s)?.0.array))
            .collect();
        for array in nest.host_arrays().filter(|array| !touched.contains(array)).collect::<Vec<_>>()
        {
            nest.arrays[array].storage = Storage::Unused;
        }
        nest
    }

    /// A stage whose outermost loop is parallel by construction, given what `levels` requires.
    pub fn stage(&self, nest: Nest, levels: Levels) -> Option<Kernel> {
        let mut nest = self.pared(nest);
        let reductions = find_reductions(&mut nest, self.cx.own, self.cx.options).ok()?;
        let levels = Levels { loops: vec![nest.outermost().0.label], ..levels };
        self.may_reorder(&reductions).then(|| Kernel::assemble(nest, reductions, levels, self.cx))
    }

    pub fn may_reorder(&self, accumulators: &[Reduction]) -> bool {
        let mut rounded = accumulators.iter().filter(|found| found.rounding().is_some());
        rounded.all(|found| !self.in_order.contains(&Cell::Variable(found.variable)))
    }

    pub fn run(&mut self, mut stage: Kernel, place: Place) {
        stage.run_ahead(|_| self.may_hang);
        // A stage cannot tell whether the loop as written would panic.
        let nest = &stage.nest;
        for variant in [&mut stage.proved].into_iter().chain(&mut stage.checked) {
            variant.can_fault |= magnitudes::are_checked(nest);
            if variant.can_fault {
                variant.kept = faults::kept_arrays(nest, &variant.body, true);
            }
        }
        self.rewrites.append(&mut stage.rewrites);
        self.push(Step::Run(stage.into(), place));
    }
}

/// A variable that starts as the slot's value, and ends in it.
pub(super) fn in_slot(ir: &mut Copier, slot: InputId) -> VarId {
    let Input { name, ty } = ir.nest.inputs[slot].clone();
    let variable = ir.private(&name, ty);
    ir.nest.variables[variable].home = Home::Host(slot);
    variable
}

/// The value that a shared variable has before the nest, if it is the host's.
pub(super) fn seed(nest: &Nest, variable: VarId) -> Option<InputId> {
    match nest.variables[variable].home {
        Home::Host(slot) => Some(slot),
        _ => None,
    }
}

pub(super) fn assigns(statement: &Stmt, variable: VarId) -> bool {
    let all = statements(std::slice::from_ref(statement));
    all.into_iter().any(|inner| matches!(inner, Stmt::Assign(to, _) if *to == variable))
}
