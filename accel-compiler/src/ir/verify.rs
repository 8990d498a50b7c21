//! The rules that the IR keeps between any two passes.

use super::{
    Access, Binary, Code, For, Function, Home, Kernel, Label, Math, Nest, Op, ParOp, Program,
    Scalar, State, Step, Stmt, Storage, Tiles, Unary, Value, number,
};
use std::collections::HashSet;

/// The first rule that is broken.
type Verified = Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

impl Function {
    pub fn verify(&self) -> Verified {
        ensure!(self.states.len() == self.loops.len(), "not every loop has a state");
        for (position, (own, state)) in self.loops.iter().zip(&self.states).enumerate() {
            let has_kernel = self.kernels.iter().any(|kernel| kernel.origin.position == position);
            let is_right = match state {
                State::Waiting | State::Refused(_) => !has_kernel,
                State::Open => self.nest_of(position).is_some(),
                State::Launched => has_kernel,
            };
            ensure!(is_right, "{}: its state does not fit its nests and kernels", own.at);
            ensure!(own.parent < Some(position), "{}: it comes before its parent", own.at);
        }
        let nests = self.nests.iter().map(|it| (&it.origin, &it.captures, &it.nest, None));
        let kernels = self.kernels.iter().map(|it| (&it.origin, &it.captures, &it.nest, Some(it)));
        for (origin, captures, nest, kernel) in nests.chain(kernels) {
            let verified = kernel.map_or_else(|| nest.verify(&nest.body), Kernel::verify);
            verified.map_err(|problem| format!("{}: {problem}", origin.at))?;
            let is_captured = nest.host_arrays().all(|array| captures.arrays.contains_idx(array))
                && nest.inputs.iter().all(|(input, _)| captures.scalars.contains_idx(input));
            ensure!(is_captured, "{}: the host cannot reach an argument", origin.at);
        }
        Ok(())
    }
}

impl Kernel {
    fn verify(&self) -> Verified {
        let (nest, launch) = (&self.nest, &self.launch);
        ensure!(matches!(nest.body.last(), Some(Stmt::For(_))), "a kernel does not end in a loop");
        let variants = [&self.fast].into_iter().chain(&self.checked).map(|variant| &variant.body);
        [&nest.body].into_iter().chain(variants).try_for_each(|body| nest.verify(body))?;
        if let Some(program) = &self.program {
            return program.steps.iter().try_for_each(|step| program.verify(step));
        }
        self.schedule.cpu.transformed().try_for_each(|own| own.nest.verify(&own.nest.body))?;
        let find = |label| nest.loops().find(|each| each.label == label);
        let mut outer = None;
        for dimension in &self.dimensions {
            let each = find(dimension.label).filter(|each| each.index == dimension.index);
            let Some(&For { label, range, .. }) = each else {
                return Err("a dimension is no loop of the nest".to_owned());
            };
            let parent = nest.regions[label].parent;
            ensure!(outer.is_none_or(|it| nest.is_within(parent, it)), "dimensions do not nest");
            let is_boxed = nest.is_uniform(range.start) && nest.uniform_limit(range.end).is_some();
            ensure!(is_boxed, "the launch cannot know a dimension's range");
            outer = Some(label);
        }
        ensure!(outer.is_some(), "a kernel has no dimension");
        ensure!(
            !self.is_versioned() || launch.extents.len() == self.dimensions.len(),
            "not every dimension has an extent"
        );
        let segments = self.schedule.segments.iter().map(|segment| &segment.label);
        for &label in self.nested.keys().chain(segments) {
            let is_inner = find(label).is_some() && self.dimension_of(label).is_none();
            ensure!(is_inner, "a nested operation is no inner loop");
        }
        let nested = self.nested.iter().map(|(&label, op)| (&nest.counted_loop(label).body, op));
        for (body, op) in [(&nest.body, &self.op)].into_iter().chain(nested) {
            nest.verify_operation(body, op)?;
        }
        if let ParOp::Map | ParOp::Reduce(_) = self.op {
            for variable in nest.shared_in(&nest.body) {
                let is_assigned = nest.body.iter().any(|statement| statement.assigns(variable));
                let is_reduced = self.reductions().iter().any(|found| found.variable == variable);
                let name = &nest.variables[variable].name;
                ensure!(is_reduced || !is_assigned, "threads race for `{name}`");
            }
        }
        let is_known = nest.written_in(&nest.body).is_subset(&launch.written);
        ensure!(is_known, "the launch does not know of an array that is written");
        Ok(())
    }
}

impl Program {
    fn verify(&self, step: &Step) -> Verified {
        let is_shared = |nest: &Nest| {
            nest.inputs.len() <= self.scalars.len()
                && nest.inputs.iter().all(|(id, own)| own.ty == self.scalars[id].ty)
                && nest.host_arrays().all(|id| {
                    (number(id) as usize) < self.arrays.len()
                        && nest.arrays[id].element == self.arrays[id].element
                })
        };
        let is_right = match *step {
            Step::Compute(ref nest, ref outputs) => {
                Walk::new(nest, Side::Host).block(&nest.body)?;
                is_shared(nest) && outputs.iter().all(|&output| nest.seed(output).is_some())
            }
            Step::Run(ref stage, _) => {
                stage.verify().map_err(|problem| format!("in a stage, {problem}"))?;
                is_shared(&stage.nest) && stage.program.is_none()
            }
            Step::Measure(_, slot) | Step::Allocate(_, slot) | Step::Room(slot) => {
                self.scalars[slot].ty == Scalar::Usize
            }
            Step::Swap(a, b) => self.arrays[a].element == self.arrays[b].element,
            Step::While(slot, _) | Step::If { condition: slot, .. } | Step::Pays(slot) => {
                self.scalars[slot].ty == Scalar::Bool
            }
            Step::UnlessChained(Tiles { iterations, length, count }, _) => {
                [iterations, length, count].iter().all(|&it| self.scalars[it].ty == Scalar::Usize)
            }
            Step::Inspect(_) => true,
            Step::ByTarget { .. } | Step::MayEndEarly | Step::Refuse(_) => true,
        };
        ensure!(is_right, "a step does not fit its program's slots and arrays");
        step.blocks().into_iter().flatten().try_for_each(|inner| self.verify(inner))
    }
}

impl Nest {
    /// With `body` for its own.
    fn verify(&self, body: &[Stmt]) -> Verified {
        for variable in self.variables.values() {
            let is_right = match variable.home {
                Home::Host(seed) => self.inputs[seed].ty == variable.ty,
                Home::Carried | Home::Private => true,
            };
            ensure!(is_right, "`{}` has not the type of its input", variable.name);
        }
        Walk::new(self, Side::Kernel).block(body)?;
        Walk::new(self, Side::Host).block(&self.sizes)?;
        let mut host = Walk::new(self, Side::Host);
        self.before.iter().try_for_each(|statement| host.statement(statement))?;
        host.block(&self.after)
    }

    fn verify_operation(&self, body: &[Stmt], op: &ParOp) -> Verified {
        match op {
            ParOp::Map => {}
            ParOp::Reduce(all) | ParOp::Scan(all) => {
                for found in all {
                    let variable = &self.variables[found.variable];
                    let is_own = variable.ty == found.ty
                        && all.iter().filter(|other| other.variable == found.variable).count() == 1;
                    ensure!(is_own, "the reduction of `{}` does not fit it", variable.name);
                }
            }
            ParOp::Histogram(targets) => {
                let written = self.arrays_in(body, true);
                let is_own = targets.iter().all(|(array, _)| written.contains(array));
                ensure!(is_own, "a histogram does not write its array");
            }
        }
        Ok(())
    }

    fn has_right_types(&self, value: Value) -> bool {
        let (op, ty) = (self.op(value), self.ty(value));
        let types: Vec<_> = op.operands().into_iter().map(|operand| self.ty(operand)).collect();
        let are = |expected: &[Scalar]| types == expected;
        match *op {
            Op::Const(constant) => constant.ty == ty,
            Op::Input(input) => self.inputs[input].ty == ty,
            Op::Index(_) => ty.is_integer(),
            Op::Read(variable) => self.variables[variable].ty == ty,
            Op::Load(ref access) => self.arrays[access.array].element == ty,
            Op::Unary(Unary::Neg, _) => are(&[ty]) && ty != Scalar::Bool,
            Op::Unary(Unary::Not | Unary::ReverseBits, _) => are(&[ty]) && !ty.is_float(),
            Op::Unary(..) => types[0].is_integer() && ty == Scalar::U32,
            Op::Binary(Binary::Shl | Binary::Shr, ..) => are(&[ty, Scalar::U32]) && ty.is_integer(),
            Op::Binary(Binary::And | Binary::Or | Binary::Xor, ..) => {
                are(&[ty; 2]) && !ty.is_float()
            }
            Op::Binary(Binary::Min | Binary::Max, ..) => are(&[ty; 2]),
            Op::Binary(..) => are(&[ty; 2]) && ty != Scalar::Bool,
            Op::Compare(..) => types[0] == types[1] && ty == Scalar::Bool,
            Op::Overflows(op, ..) => {
                matches!(op, Binary::Add | Binary::Sub | Binary::Mul)
                    && (types[0] == types[1] && types[0].is_integer() && ty == Scalar::Bool)
            }
            Op::Cast(_) => true,
            Op::Bitcast(_) => types[0].is_float() != ty.is_float() && types[0].bits() == ty.bits(),
            Op::Select(..) => are(&[Scalar::Bool, ty, ty]),
            Op::Math(Math::Powi, _) => are(&[ty, Scalar::I32]) && ty.is_float(),
            Op::Math(function, _) => are(&vec![ty; function.arity()]) && ty.is_float(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Kernel,
    /// It has no access to the user's arrays.
    Host,
}

struct Walk<'a> {
    nest: &'a Nest,
    side: Side,
    in_scope: HashSet<Value>,
    /// The regions around this place, outermost first, each with whether it is a loop.
    open: Vec<(Label, bool)>,
    labels: HashSet<Label>,
}

impl<'a> Walk<'a> {
    fn new(nest: &'a Nest, side: Side) -> Self {
        Self { nest, side, in_scope: HashSet::new(), open: Vec::new(), labels: HashSet::new() }
    }

    fn innermost_loop(&self) -> Option<Label> {
        self.open.iter().rev().find(|region| region.1).map(|region| region.0)
    }

    fn describe(&self, value: Value) -> String {
        format!("value {} ({}, {:?})", number(value), self.nest.ty(value), self.nest.op(value))
    }

    fn used(&self, value: Value, ty: Scalar) -> Verified {
        let is_free = matches!(self.nest.op(value), Op::Const(_) | Op::Input(_));
        let is_known =
            if is_free { self.nest.has_right_types(value) } else { self.in_scope.contains(&value) };
        ensure!(is_known, "{} is used out of its scope", self.describe(value));
        ensure!(self.nest.ty(value) == ty, "{} should be of type {ty}", self.describe(value));
        Ok(())
    }

    fn define(&mut self, value: Value) -> Verified {
        let (nest, op) = (self.nest, self.nest.op(value));
        op.operands().into_iter().try_for_each(|operand| self.used(operand, nest.ty(operand)))?;
        ensure!(nest.has_right_types(value), "{} has the wrong types", self.describe(value));
        ensure!(self.in_scope.insert(value), "{} is defined twice", self.describe(value));
        let varies_in = |value: Value| nest.values[value].varies_in;
        let depth = |label: &Label| self.open.iter().position(|region| region.0 == *label);
        let expected = match op {
            Op::Index(_) | Op::Read(_) | Op::Load(_) => self.innermost_loop(),
            _ => op.operands().into_iter().filter_map(varies_in).max_by_key(depth),
        };
        ensure!(varies_in(value) == expected, "{} varies in another loop", self.describe(value));
        Ok(())
    }

    fn access(&self, access: &Access, writes: bool) -> Verified {
        let array = &self.nest.arrays[access.array];
        let is_allowed = match array.storage {
            Storage::Host => self.side == Side::Kernel,
            Storage::Unused => false,
            Storage::Private { .. } | Storage::Heap { .. } => true,
            Storage::Table(_) => !writes,
        };
        let is_hidden = !writes && self.nest.accumulators.contains_key(&access.array);
        ensure!(is_allowed && !is_hidden, "the storage of `{}` forbids an access", array.name);
        self.used(access.index, Scalar::Usize)
    }

    fn block(&mut self, block: &[Stmt]) -> Verified {
        block.iter().try_for_each(|statement| self.statement(statement))?;
        for statement in block {
            if let Stmt::Let(value) = statement {
                self.in_scope.remove(value);
            }
        }
        Ok(())
    }

    fn region(
        &mut self,
        label: Label,
        is_loop: bool,
        index: Option<Value>,
        body: &[Stmt],
    ) -> Verified {
        ensure!(self.labels.insert(label), "label {} has two regions", number(label));
        let has_parent = !is_loop || self.nest.regions[label].parent == self.innermost_loop();
        ensure!(has_parent, "loop {} lies in another than its parent", number(label));
        self.open.push((label, is_loop));
        index.map_or(Ok(()), |index| self.define(index))?;
        self.block(body)?;
        self.in_scope.retain(|&value| Some(value) != index);
        self.open.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &Stmt) -> Verified {
        let nest = self.nest;
        if let Some((access, writes)) = nest.access(statement) {
            self.access(access, writes)?;
        }
        match *statement {
            Stmt::Let(value) => {
                ensure!(!matches!(nest.op(value), Op::Index(_)), "a counter has a `Let`");
                self.define(value)
            }
            Stmt::Assign(to, value) => self.used(value, nest.variables[to].ty),
            Stmt::Store(ref to, value) => self.used(value, nest.arrays[to.array].element),
            Stmt::Check(condition, _) => self.used(condition, Scalar::Bool),
            Stmt::If { condition, ref then, ref otherwise } => {
                self.used(condition, Scalar::Bool)?;
                self.block(then).and_then(|()| self.block(otherwise))
            }
            Stmt::For(For { label, index, range, ref body }) => {
                ensure!(*nest.op(index) == Op::Index(label), "a loop has another's counter");
                self.used(range.start, nest.ty(index))?;
                self.used(range.end, nest.ty(index))?;
                self.region(label, true, Some(index), body)
            }
            Stmt::Loop(label, ref body) => self.region(label, true, None, body),
            Stmt::Block(label, ref body) => self.region(label, false, None, body),
            Stmt::Break(label) | Stmt::Continue(label) => {
                let is_break = matches!(statement, Stmt::Break(_));
                let is_open = self.open.iter().any(|it| it.0 == label && (it.1 || is_break));
                ensure!(is_open, "a jump to label {} stands outside it", number(label));
                Ok(())
            }
        }
    }
}
