//! Runs the IR: a nest in order, or a kernel with its threads in an order far from that.

use super::launch::permits;
use crate::ir::{
    ArrayId, Binary, Compare, Const, Home, InputId, Kernel, Label, Nest, Op, Operator, Reduction,
    Scalar, Step, Stmt, Storage, Value, VarId, evaluate,
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub scalars: BTreeMap<InputId, Const>,
    pub arrays: BTreeMap<ArrayId, Vec<Const>>,
}

enum Stop {
    Fault(Value),
    Break(Label),
    Continue(Label),
}

/// An access out of bounds panics, since the IR promises that there is none.
struct Thread<'a> {
    nest: &'a Nest,
    memory: &'a mut Memory,
    /// The one index that it takes of each dimension.
    indices: HashMap<Label, i128>,
    values: HashMap<Value, Const>,
    variables: HashMap<VarId, Const>,
    private: HashMap<ArrayId, Vec<Const>>,
}

fn whole(constant: Const) -> i128 {
    constant.integer().expect("it is an integer")
}

fn garbage(ty: Scalar) -> Const {
    Const::small(ty, 77)
}

/// The value that stands for any operand, where only the operation counts.
fn any() -> Value {
    Value::from_raw(0.into())
}

fn binary(op: Binary, a: Const, b: Const) -> Const {
    evaluate(&Op::Binary(op, any(), any()), a.ty, &[a, b]).expect("it is no division")
}

fn holds(op: Compare, a: Const, b: Const) -> bool {
    evaluate(&Op::Compare(op, any(), any()), Scalar::Bool, &[a, b]) == Some(true.into())
}

impl<'a> Thread<'a> {
    fn new(nest: &'a Nest, memory: &'a mut Memory) -> Self {
        let (indices, values, variables, private) = Default::default();
        Self { nest, memory, indices, values, variables, private }
    }

    fn get(&self, value: Value) -> Const {
        match *self.nest.op(value) {
            Op::Const(constant) => constant,
            Op::Input(input) => self.memory.scalars[&input],
            _ => self.values[&value],
        }
    }

    fn read(&self, variable: VarId) -> Const {
        self.variables.get(&variable).copied().unwrap_or_else(|| {
            match self.nest.variables[variable].home {
                Home::Host(slot) => self.memory.scalars[&slot],
                _ => Const::small(self.nest.variables[variable].ty, 0),
            }
        })
    }

    fn element(&mut self, array: ArrayId, index: Value) -> &mut Const {
        let (index, found) = (whole(self.get(index)) as usize, &self.nest.arrays[array]);
        let elements = match &found.storage {
            &Storage::Private { length } => self
                .private
                .entry(array)
                .or_insert_with(|| vec![garbage(found.element); length as usize]),
            Storage::Table(table) => self.private.entry(array).or_insert_with(|| table.clone()),
            _ => self.memory.arrays.get_mut(&array).expect("it has been made"),
        };
        &mut elements[index]
    }

    fn compute(&mut self, value: Value) -> Const {
        match *self.nest.op(value) {
            Op::Read(variable) => self.read(variable),
            Op::Load(ref from) => *self.element(from.array, from.index),
            Op::Select(condition, a, b) => {
                self.get(if whole(self.get(condition)) == 1 { a } else { b })
            }
            ref op => {
                let operands: Vec<_> =
                    op.operands().into_iter().map(|operand| self.get(operand)).collect();
                evaluate(op, self.nest.ty(value), &operands).expect("a divisor has been checked")
            }
        }
    }

    /// Whether the loop goes on.
    fn iteration(&mut self, label: Label, body: &[Stmt]) -> Result<bool, Stop> {
        match self.block(body) {
            Err(Stop::Break(to)) if to == label => Ok(false),
            Err(Stop::Continue(to)) if to == label => Ok(true),
            other => other.map(|()| true),
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), Stop> {
        for statement in block {
            match *statement {
                Stmt::Let(value) => {
                    let result = self.compute(value);
                    self.values.insert(value, result);
                }
                Stmt::Assign(variable, value) => {
                    _ = self.variables.insert(variable, self.get(value))
                }
                Stmt::Store(ref to, value) => {
                    let (value, op) =
                        (self.get(value), self.nest.accumulators.get(&to.array).copied());
                    let element = self.element(to.array, to.index);
                    *element = op.map_or(value, |op| binary(op, *element, value));
                }
                Stmt::Check(condition, _) if whole(self.get(condition)) == 0 => {
                    return Err(Stop::Fault(condition));
                }
                Stmt::Check(..) => {}
                Stmt::If { condition, ref then, ref otherwise } => {
                    self.block(if whole(self.get(condition)) == 1 { then } else { otherwise })?;
                }
                Stmt::For(ref each) => {
                    let end = whole(self.get(each.range.end)) + i128::from(each.range.inclusive);
                    let own = self.indices.get(&each.label).map(|&index| index..end.min(index + 1));
                    for index in own.unwrap_or(whole(self.get(each.range.start))..end) {
                        self.values
                            .insert(each.index, Const::wrapping(self.nest.ty(each.index), index));
                        if !self.iteration(each.label, &each.body)? {
                            break;
                        }
                    }
                }
                Stmt::Loop(label, ref body) => while self.iteration(label, body)? {},
                Stmt::Block(label, ref body) => _ = self.iteration(label, body)?,
                Stmt::Break(label) => return Err(Stop::Break(label)),
                Stmt::Continue(label) => return Err(Stop::Continue(label)),
            }
        }
        Ok(())
    }

    fn uniform(&mut self, value: Value) -> i128 {
        let operands = self.nest.op(value).operands();
        if !operands.is_empty() {
            operands.into_iter().for_each(|operand| _ = self.uniform(operand));
            let result = self.compute(value);
            self.values.insert(value, result);
        }
        whole(self.get(value))
    }

    fn write_back(self, is_wanted: impl Fn(VarId) -> bool) {
        for (variable, value) in
            self.variables.into_iter().filter(|&(variable, _)| is_wanted(variable))
        {
            if let Home::Host(slot) = self.nest.variables[variable].home {
                self.memory.scalars.insert(slot, value);
            }
        }
    }
}

impl Memory {
    /// The memory afterwards, or the condition of the check that fails.
    pub fn after_run_in_order(mut self, nest: &Nest) -> Result<Self, Value> {
        let mut thread = Thread::new(nest, &mut self);
        if let Err(Stop::Fault(check)) =
            thread.block(&[&*nest.before, &nest.body, &nest.after].concat())
        {
            return Err(check);
        }
        thread.write_back(|_| true);
        Ok(self)
    }

    /// Does `work`, and if that fails takes back only what the runtime would.
    fn attempt(
        &mut self,
        kept: &BTreeSet<ArrayId>,
        work: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let mut given = self.clone();
        work(self).or_else(|| {
            for (array, contents) in
                given.arrays.iter_mut().filter(|(array, _)| !kept.contains(array))
            {
                contents.clone_from(&self.arrays[array]);
            }
            *self = given;
            None
        })
    }

    /// Here and below, `None` is a fault or a refusal.
    pub fn run(&mut self, kernel: &Kernel, is_gpu: bool) -> Option<()> {
        let points = self.points(kernel).filter(|points| !points.is_empty())?;
        let Some(program) = &kernel.program else { return self.launch(kernel, points) };
        let given = self.clone();
        self.attempt(&program.kept, |memory| {
            for (slot, input) in program.scalars.iter() {
                memory.scalars.entry(slot).or_insert(Const::small(input.ty, 0));
            }
            memory.steps(&program.steps, &|array| program.arrays[array].element, is_gpu)
        })?;
        self.scalars.retain(|slot, _| given.scalars.contains_key(slot));
        self.arrays.retain(|array, _| given.arrays.contains_key(array));
        Some(())
    }

    fn steps(
        &mut self,
        steps: &[Step],
        element: &dyn Fn(ArrayId) -> Scalar,
        is_gpu: bool,
    ) -> Option<()> {
        for step in steps {
            match *step {
                Step::Compute(ref nest, ref outputs) => {
                    let mut thread = Thread::new(nest, self);
                    thread.block(&nest.body).ok()?;
                    thread.write_back(|variable| outputs.contains(&variable));
                }
                Step::Measure(array, slot) => {
                    self.scalars.insert(
                        slot,
                        Const::wrapping(Scalar::Usize, self.arrays[&array].len() as i128),
                    );
                }
                Step::Allocate(array, length) => {
                    self.arrays.insert(
                        array,
                        vec![garbage(element(array)); whole(self.scalars[&length]) as usize],
                    );
                }
                Step::Run(ref stage, _) => match self.points(stage)? {
                    points if points.is_empty() => stage.is_one_loop().then_some(())?,
                    points => self.launch(stage, points)?,
                },
                Step::While(slot, ref steps) => {
                    while whole(self.scalars[&slot]) == 1 {
                        self.steps(steps, element, is_gpu)?;
                    }
                }
                Step::If { condition, ref then, ref otherwise } => {
                    self.steps(
                        if whole(self.scalars[&condition]) == 1 { then } else { otherwise },
                        element,
                        is_gpu,
                    )?;
                }
                Step::ByTarget { ref gpu, ref cpu } => {
                    self.steps(if is_gpu { gpu } else { cpu }, element, is_gpu)?
                }
                Step::Pays(_) | Step::MayEndEarly => {}
                Step::Refuse(_) => return None,
            }
        }
        Some(())
    }

    fn points(&mut self, kernel: &Kernel) -> Option<Vec<HashMap<Label, i128>>> {
        let (nest, mut points) = (&kernel.nest, vec![HashMap::new()]);
        for dimension in &kernel.dimensions {
            let (range, mut host) =
                (nest.counted_loop(dimension.label).range, Thread::new(nest, self));
            let indices = host.uniform(range.start)
                ..host.uniform(nest.uniform_limit(range.end)?) + i128::from(range.inclusive);
            let extend = |point: HashMap<_, _>| {
                indices.clone().map(move |index| {
                    point.clone().into_iter().chain([(dimension.label, index)]).collect()
                })
            };
            points = points.into_iter().flat_map(extend).collect();
        }
        Some(points)
    }

    fn launch(&mut self, kernel: &Kernel, points: Vec<HashMap<Label, i128>>) -> Option<()> {
        let variant = kernel.checked.as_ref().unwrap_or(&kernel.fast);
        self.attempt(&variant.kept, |memory| memory.threads(kernel, points))
    }

    /// The odd threads run backwards, and then the even ones forwards. A fault stops only its own.
    fn threads(&mut self, kernel: &Kernel, points: Vec<HashMap<Label, i128>>) -> Option<()> {
        permits(kernel, |input| whole(self.scalars[&input])).then_some(())?;
        let (nest, all) = (&kernel.nest, 0..points.len());
        let identities = kernel
            .reductions()
            .iter()
            .map(|found| (found.variable, found.operator.identity(found.ty)));
        let mut partials = vec![HashMap::from_iter(identities); points.len()];
        let mut is_sound = true;
        for at in all.clone().skip(1).step_by(2).rev().chain(all.step_by(2)) {
            let mut thread = Thread {
                indices: points[at].clone(),
                variables: partials[at].clone(),
                ..Thread::new(nest, self)
            };
            is_sound &= thread.block(&nest.body).is_ok();
            partials[at] = thread.variables;
        }
        is_sound.then_some(())?;
        let totals = partials.into_iter().reduce(|totals, next| {
            let wins = |number: usize| {
                let arg_reduction = &nest.arg_reductions[number];
                let [old, new] = [&totals, &next].map(|side| {
                    (side[&arg_reduction.key], whole(side[&arg_reduction.position]) != 0)
                });
                let (low, high) =
                    if arg_reduction.wants_greatest { (old.0, new.0) } else { (new.0, old.0) };
                new.1
                    && (!old.1
                        || holds(
                            if arg_reduction.wants_last {
                                Compare::LessEqual
                            } else {
                                Compare::Less
                            },
                            low,
                            high,
                        ))
            };
            let each = kernel.reductions().iter().map(|found| {
                (
                    found.variable,
                    combined(found, totals[&found.variable], next[&found.variable], wins),
                )
            });
            each.collect()
        })?;

        let mut host = Thread::new(nest, self);
        host.block(&nest.before).ok()?;
        for (size, tally) in kernel
            .reductions()
            .iter()
            .filter_map(|found| Some((totals[&found.variable], found.tally?)))
        {
            let (start, ty) = (whole(host.read(tally.of)), nest.variables[tally.of].ty);
            let may_overflow = tally.rises && start + whole(size) > ty.greatest()
                || tally.falls && start - whole(size) < ty.least();
            (!may_overflow && whole(size) != size.ty.greatest()).then_some(())?;
        }
        for found in kernel.reductions() {
            let total =
                combined(found, host.read(found.variable), totals[&found.variable], |_| true);
            host.variables.insert(found.variable, total);
        }
        host.block(&nest.after).ok()?;
        host.write_back(|_| true);
        Some(())
    }
}

fn combined(found: &Reduction, a: Const, b: Const, wins: impl Fn(usize) -> bool) -> Const {
    let takes_second = match found.operator {
        Operator::Plain(op) => return binary(op, a, b),
        Operator::Saturating => {
            return Const::wrapping(a.ty, (whole(a) + whole(b)).min(a.ty.greatest()));
        }
        Operator::Least => holds(Compare::Less, b, a),
        Operator::Greatest => holds(Compare::Less, a, b),
        Operator::Arg(number) => wins(number),
    };
    if takes_second { b } else { a }
}
