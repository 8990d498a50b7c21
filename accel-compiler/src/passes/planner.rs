//! A loop as a sequence of kernels, with the host's arithmetic between them.
//!
//! All steps share one list of scalars and one of arrays. Each begins with the loop's own, and goes
//! on with *slots* and scratch arrays. A variable that outlives an iteration lives in a slot.

use super::context::Context;
use super::space::{Space, reductions_of};
use crate::analysis::rounding;
use crate::analysis::slice::{Checks, Flat};
use crate::ir::prelude::*;
use la_arena::Arena;
use std::collections::BTreeSet;

/// Adds the steps that do what the nest does. If it fails, what it has added is undone.
pub type Plan = fn(&mut Planner, &Nest) -> Option<()>;

/// A plan, with the loops that it is tried on.
pub enum Strategy {
    /// Those that can be left early, which no other takes.
    Exits(Plan),
    /// All others, since it keeps the stores of an iteration together.
    Any(Plan),
    /// Those whose elements can be stored one by one, as the parts of an enum cannot.
    Elements(Plan),
}

/// Strategies may hand parts back this many times over.
const DEEPEST: usize = 4;
/// Keeps the arithmetic on tiles from wrapping, and a tile's length in 32 bits.
const MOST_ITERATIONS: i128 = 1 << 39;

/// Builds a [`Program`].
pub struct Planner<'a> {
    pub cx: &'a Context<'a>,
    pub rewrites: Vec<Rewrite>,
    /// What must keep its order. A part of the loop cannot tell, since the reason may lie in another.
    pub in_order: BTreeSet<Cell>,
    /// What to try on a part, in order.
    strategies: &'static [Strategy],
    depth: usize,
    steps: Vec<Step>,
    scalars: Arena<Input>,
    arrays: Arena<Array>,
}

/// The kernel that stands for a whole loop, whose stages `first` plans.
pub fn staged(
    nest: &Nest,
    cx: &Context,
    strategies: &'static [Strategy],
    first: impl FnOnce(&mut Planner, &Nest) -> Option<()>,
) -> Option<Kernel> {
    let in_order = rounding::in_order(nest, &nest.outermost().0.body);
    let new = Planner::new(cx, nest.inputs.clone(), nest.arrays.clone());
    let (mut planner, mut slots) = (Planner { in_order, strategies, ..new }, Vec::new());
    let mut working = Nest { before: Vec::new(), after: Vec::new(), ..nest.clone() };
    for variable in nest.shared_in(&nest.body) {
        let slot = planner.slot(&nest.variables[variable].name, nest.variables[variable].ty);
        working.variables[variable].home = Home::Host(slot);
        slots.push((variable, slot));
    }
    planner.fill_slots(nest, &slots);
    first(&mut planner, &working)?;
    planner.empty_slots(nest, &slots);

    let mut kernel = Space::default().kernel(nest.clone(), ParOp::Map, cx);
    planner.rewrites.dedup();
    kernel.remarks.rewrites = std::mem::take(&mut planner.rewrites);
    kernel.program = Some(planner.into_program());
    Some(kernel)
}

impl<'a> Planner<'a> {
    pub fn new(cx: &'a Context<'a>, scalars: Arena<Input>, arrays: Arena<Array>) -> Self {
        let (rewrites, in_order, steps) = Default::default();
        Self { cx, rewrites, in_order, strategies: &[], depth: 0, steps, scalars, arrays }
    }

    pub fn into_program(self) -> Program {
        let Self { steps, scalars, arrays, .. } = self;
        Program { steps, scalars, arrays, kept: BTreeSet::new(), kept_on_cpu: BTreeSet::new() }
    }

    fn fill_slots(&mut self, nest: &Nest, slots: &[(VarId, InputId)]) {
        // The host cannot load, but it must make the checks that its own arithmetic rests on.
        let flat = Flat::new(nest, nest.outermost().1);
        let loads = nest.values.iter().filter(|(_, found)| matches!(found.op, Op::Load(_)));
        let checks = flat.slice(&|_| false, &loads.map(|(value, _)| value).collect(), Checks::All);
        self.update(nest, |ir| {
            match checks {
                Some(checks) => ir.copy(&checks.block),
                None => ir.rule_out(true),
            }
            ir.copy(&nest.before);
            slots.iter().map(|&(variable, slot)| (slot, ir.read(variable))).collect()
        });
    }

    fn empty_slots(&mut self, nest: &Nest, slots: &[(VarId, InputId)]) {
        let mut ir = self.copier(nest);
        ir.copy(&nest.before);
        slots.iter().for_each(|&(variable, slot)| ir.update(variable, slot));
        ir.copy(&nest.after);
        let results = ir.into_nest();
        let outputs = results.variables_in(&results.body).into_iter();
        let outputs = outputs.filter(|&variable| results.seed(variable).is_some()).collect();
        self.push(Step::Compute(results.into(), outputs));
    }

    /// Hands a part of the loop back to all strategies, which is how they combine.
    pub fn plan(&mut self, nest: &Nest) -> Option<()> {
        require(self.depth < DEEPEST)?;
        self.depth += 1;
        let (has_exit, is_coded) = (nest.has_exit(), self.cx.writes_coded(nest));
        let mut all = self.strategies.iter().filter_map(|strategy| match strategy {
            Strategy::Exits(plan) => has_exit.then_some(plan),
            Strategy::Any(plan) => (!has_exit).then_some(plan),
            Strategy::Elements(plan) => (!has_exit && !is_coded).then_some(plan),
        });
        let planned = all.find_map(|plan| self.attempt(|planner| plan(planner, nest)));
        self.depth -= 1;
        planned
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

    /// An array that a later step allocates.
    pub fn declare(&mut self, like: &Array) -> ArrayId {
        self.arrays.alloc(Array { storage: Storage::Host, ..like.clone() })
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
        let touched: BTreeSet<_> = nest.accesses(&nest.body).map(|(at, _)| at.array).collect();
        for array in nest.host_arrays().filter(|array| !touched.contains(array)).collect::<Vec<_>>()
        {
            nest.arrays[array].storage = Storage::Unused;
        }
        nest
    }

    /// A stage whose outermost loop is parallel by construction, given what `space` requires.
    pub fn stage(&self, nest: Nest, space: Space) -> Option<Kernel> {
        let reductions = self.reductions(&nest, &[])?;
        Some(space.kernel(self.pared(nest), ParOp::reducing(reductions), self.cx))
    }

    /// Runs such a stage, with nothing to check at its launch.
    pub fn map(&mut self, nest: Nest) -> Option<()> {
        self.stage(nest, Space::default()).map(|stage| self.run(stage, Place::Target))
    }

    /// A map with this many iterations.
    pub fn over(
        &mut self,
        nest: &Nest,
        length: InputId,
        body: impl FnOnce(&mut Copier, Value),
    ) -> Option<()> {
        let mut ir = self.copier(nest);
        let all = [ir.size(0), ir.input(length)];
        ir.each(all, body);
        self.map(ir.into_nest())
    }

    /// Runs a stage that is a scan of these variables by construction.
    pub fn scan(&mut self, nest: &Nest, running: &[(VarId, Binary)]) {
        let running = running.iter().map(|&(id, op)| Reduction::new(nest, id, Operator::Plain(op)));
        let (nest, op) = (self.pared(nest.clone()), ParOp::Scan(running.collect()));
        self.run(Space::default().kernel(nest, op, self.cx), Place::Target);
    }

    /// Gives each element of an array of integers the sum of the terms before it.
    pub fn running_sums(
        &mut self,
        nest: &Nest,
        sums: ArrayId,
        length: InputId,
        term: impl FnOnce(&mut Copier, Value) -> Value,
    ) {
        let ty = self.arrays[sums].element;
        let slot = self.slot("sum", ty);
        self.update(nest, |ir| vec![(slot, ir.integer(ty, 0))]);
        let mut ir = self.copier(nest);
        let (sum, all) = (in_slot(&mut ir, slot), [ir.size(0), ir.input(length)]);
        ir.each(all, |ir, at| {
            let (before, term) = (ir.read(sum), term(ir, at));
            ir.put(sums, at, before);
            ir.update(sum, (Add, before, term));
        });
        self.scan(&ir.into_nest(), &[(sum, Add)]);
    }

    /// The shared variables that are not `skipped`, if all are reductions that may be reordered.
    pub fn reductions(&self, nest: &Nest, skipped: &[VarId]) -> Option<Vec<Reduction>> {
        reductions_of(nest, skipped, self.cx).ok().filter(|found| self.may_reorder(found))
    }

    pub fn may_reorder(&self, accumulators: &[Reduction]) -> bool {
        let mut rounded = accumulators.iter().filter(|found| found.rounding().is_some());
        rounded.all(|found| !self.in_order.contains(&Cell::Variable(found.variable)))
    }

    pub fn run(&mut self, mut stage: Kernel, place: Place) {
        self.rewrites.append(&mut stage.remarks.rewrites);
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

/// The number of iterations of the outermost loop, which is small enough to compute with.
pub fn trips(ir: &mut Copier, nest: &Nest) -> Value {
    let trips = ir.trips(nest.outermost().0.range);
    ir.guard(Less, trips, MOST_ITERATIONS);
    trips
}

/// The ordinals in a tile of this length, of so many in all.
pub fn span(ir: &mut Copier, tile: Value, length: InputId, total: InputId) -> [Value; 2] {
    let start = ir.binary(Mul, tile, length);
    [start, ir.binary(Min, (Add, start, length), total)]
}

/// A number of iterations, which unit tests shrink so that small loops take several.
pub const fn span_of(iterations: i128) -> i128 {
    if cfg!(test) { 3 } else { iterations }
}
