//! Runs statements in order. It is the semantics of the module above, as code.

use super::fold::evaluate;
use super::{
    Access, ArrayId, Binary, Const, Fault, For, Home, InputId, Label, Math, Nest, Op, Scalar, Sort,
    Stmt, Storage, Value, VarId, Widths,
};
use la_arena::ArenaMap;
use std::collections::{BTreeMap, BTreeSet};

/// A nest's arguments.
#[derive(Clone, Default)]
pub struct Memory {
    pub scalars: ArenaMap<InputId, Const>,
    pub arrays: ArenaMap<ArrayId, Vec<Const>>,
    /// How many more statements may run.
    pub fuel: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// With the check's condition and that one's operands, which a panic's message may show.
    Fault(Fault, Value, Vec<Const>),
    /// A launch's conditions do not hold.
    Refused,
    /// The IR promises that this never happens.
    Undefined(String),
    OutOfFuel,
    Break(Label),
    Continue(Label),
}

pub(super) type Variables = BTreeMap<VarId, Const>;

pub(super) struct Thread<'a> {
    nest: &'a Nest,
    pub memory: &'a mut Memory,
    /// The one index that it takes of each dimension.
    pub point: Vec<(Label, i128)>,
    /// The loops that it takes in a [`scrambled`] order.
    pub unordered: BTreeSet<Label>,
    /// Set on a GPU, which keeps only the low halves of these values and of all indices.
    pub widths: Option<&'a Widths>,
    pub variables: Variables,
    pub private: BTreeMap<ArrayId, Vec<Const>>,
    values: ArenaMap<Value, Const>,
}

pub(super) fn whole(constant: Const) -> i128 {
    constant.integer().expect("it is an integer")
}

/// What memory holds before it is written.
pub(super) fn garbage(ty: Scalar) -> Const {
    Const::small(ty, 77)
}

/// The odd positions backwards, and then the even ones forwards.
pub(super) fn scrambled(count: usize) -> impl Iterator<Item = usize> {
    (1..count).step_by(2).rev().chain((0..count).step_by(2))
}

impl Memory {
    pub fn run_in_order(&mut self, nest: &Nest) -> Result<(), Stop> {
        // The host's arithmetic rests on the checks that come before the loop.
        Thread::new(nest, self).block(&nest.body[..nest.body.len() - 1])?;
        let mut thread = Thread::new(nest, self);
        if let Some(sort) = &nest.sort {
            return thread.sort(sort);
        }
        [&nest.before, &nest.body, &nest.after].into_iter().try_for_each(|it| thread.block(it))?;
        thread.write_back(|_| true);
        Ok(())
    }

    /// A value that follows from the inputs alone. Nothing if a divisor is zero.
    pub fn uniform(&self, nest: &Nest, value: Value) -> Option<Const> {
        let operands = nest.op(value).operands().into_iter().map(|part| self.uniform(nest, part));
        match *nest.op(value) {
            Op::Const(constant) => Some(constant),
            Op::Input(input) => Some(self.scalars[input]),
            ref op => apply(op, nest.ty(value), &operands.collect::<Option<Vec<_>>>()?),
        }
    }
}

impl<'a> Thread<'a> {
    pub fn new(nest: &'a Nest, memory: &'a mut Memory) -> Self {
        let (point, unordered, variables, private, values) = Default::default();
        Self { nest, memory, point, unordered, widths: None, variables, private, values }
    }

    fn get(&self, value: Value) -> Const {
        let exact = match *self.nest.op(value) {
            Op::Const(constant) => return constant,
            Op::Input(input) => self.memory.scalars[input],
            _ => self.values[value],
        };
        match self.widths.map(|widths| widths.ty(self.nest, value)) {
            Some(half) if half != exact.ty => {
                Const::wrapping(exact.ty, whole(Const::wrapping(half, whole(exact))))
            }
            _ => exact,
        }
    }

    pub fn read(&self, variable: VarId) -> Const {
        let own = &self.nest.variables[variable];
        self.variables.get(&variable).copied().unwrap_or_else(|| match own.home {
            Home::Host(slot) => self.memory.scalars[slot],
            Home::Carried => Const::small(own.ty, 0),
            Home::Private => garbage(own.ty),
        })
    }

    /// Gives the host the last values of those of its variables that are wanted.
    pub fn write_back(self, is_wanted: impl Fn(VarId) -> bool) {
        for (variable, value) in self.variables {
            if let Some(slot) = self.nest.seed(variable).filter(|_| is_wanted(variable)) {
                self.memory.scalars.insert(slot, value);
            }
        }
    }

    fn element(&mut self, access: &Access) -> Result<&mut Const, Stop> {
        let (index, array) = (self.get(access.index).bits, &self.nest.arrays[access.array]);
        let index = if self.widths.is_some() { index as u32 as usize } else { index as usize };
        let elements = match &array.storage {
            &Storage::Private { length } => {
                let fresh = || vec![garbage(array.element); length as usize];
                Some(self.private.entry(access.array).or_insert_with(fresh))
            }
            Storage::Heap { .. } if index > self.memory.fuel => return Err(Stop::OutOfFuel),
            Storage::Heap { .. } => {
                let elements = self.private.entry(access.array).or_default();
                elements.resize(elements.len().max(index + 1), garbage(array.element));
                Some(elements)
            }
            Storage::Table(table) => {
                Some(self.private.entry(access.array).or_insert_with(|| table.clone()))
            }
            Storage::Host | Storage::Unused => self.memory.arrays.get_mut(access.array),
        };
        let missing = || Stop::Undefined(format!("`{}` has no element {index}", array.name));
        elements.and_then(|elements| elements.get_mut(index)).ok_or_else(missing)
    }

    fn operands(&self, value: Value) -> Vec<Const> {
        self.nest.op(value).operands().into_iter().map(|operand| self.get(operand)).collect()
    }

    fn compute(&mut self, value: Value) -> Result<Const, Stop> {
        match self.nest.op(value) {
            Op::Read(variable) => Ok(self.read(*variable)),
            Op::Load(access) => self.element(access).copied(),
            op => apply(op, self.nest.ty(value), &self.operands(value))
                .ok_or_else(|| Stop::Undefined(format!("{op:?} of {:?}", self.operands(value)))),
        }
    }

    pub fn block(&mut self, block: &[Stmt]) -> Result<(), Stop> {
        self.memory.fuel = self.memory.fuel.checked_sub(block.len() + 1).ok_or(Stop::OutOfFuel)?;
        for statement in block {
            match *statement {
                Stmt::Let(value) => {
                    let result = self.compute(value)?;
                    self.values.insert(value, result);
                }
                Stmt::Assign(to, value) => _ = self.variables.insert(to, self.get(value)),
                Stmt::Store(ref to, value) => {
                    let (value, op) = (self.get(value), self.nest.accumulators.get(&to.array));
                    let element = self.element(to)?;
                    *element = op.map_or(value, |&op| combine(op, *element, value));
                }
                Stmt::Check(condition, fault) if self.get(condition).bits == 0 => {
                    return Err(Stop::Fault(fault, condition, self.operands(condition)));
                }
                Stmt::Check(..) => {}
                Stmt::If { condition, ref then, ref otherwise } => {
                    self.block(if self.get(condition).bits == 1 { then } else { otherwise })?;
                }
                Stmt::For(ref each) => self.counted_loop(each)?,
                Stmt::Loop(label, ref body) => {
                    let mut ordinal = 0;
                    while self.undoable(label, body, ordinal)? {
                        ordinal += 1;
                    }
                }
                Stmt::Block(label, ref body) => _ = self.iteration(label, body)?,
                Stmt::Break(label) => return Err(Stop::Break(label)),
                Stmt::Continue(label) => return Err(Stop::Continue(label)),
            }
        }
        Ok(())
    }

    fn sort(&mut self, sort: &Sort) -> Result<(), Stop> {
        let ((each, prelude), mut places, mut items) = (self.nest.outermost(), vec![], vec![]);
        self.block(prelude)?;
        for at in 0..whole(self.get(each.range.end)) {
            self.values.insert(each.index, Const::wrapping(Scalar::Usize, at));
            self.block(&each.body)?;
            let mut item = Vec::new();
            for statement in &each.body {
                if let Stmt::Store(to, value) = statement
                    && self.nest.arrays[to.array].storage == Storage::Host
                {
                    places.push((to.array, self.get(to.index).bits as usize));
                    item.push(self.get(*value));
                }
            }
            items.push((Vec::from_iter(sort.keys.iter().map(|&key| self.read(key).bits)), item));
        }
        items.sort_by(|a, b| a.0.cmp(&b.0));
        if !sort.is_stable && items.windows(2).any(|it| it[0].0 == it[1].0 && it[0].1 != it[1].1) {
            return Err(Stop::Fault(Fault::Guard, each.index, Vec::new()));
        }
        for ((array, at), value) in places.into_iter().zip(items.into_iter().flat_map(|it| it.1)) {
            self.memory.arrays[array][at] = value;
        }
        Ok(())
    }

    /// Whether the loop goes on.
    fn iteration(&mut self, label: Label, body: &[Stmt]) -> Result<bool, Stop> {
        match self.block(body) {
            Err(Stop::Break(to)) if to == label => Ok(false),
            Err(Stop::Continue(to)) if to == label => Ok(true),
            other => other.map(|()| true),
        }
    }

    fn counted_loop(&mut self, &For { label, index, range, ref body }: &For) -> Result<(), Stop> {
        let end = whole(self.get(range.end)) + i128::from(range.inclusive);
        let (start, end) = match self.point.iter().find(|own| own.0 == label) {
            Some(&(_, own)) if self.nest.is_uniform(range.end) => (own, own + 1),
            Some(&(_, own)) => (own, end.min(own + 1)),
            None => (whole(self.get(range.start)), end),
        };
        let trips = (end - start).clamp(0, usize::MAX as i128) as usize;
        let ordinals: &mut dyn Iterator<Item = usize> =
            if self.unordered.contains(&label) { &mut scrambled(trips) } else { &mut (0..trips) };
        for ordinal in ordinals {
            self.values
                .insert(index, Const::wrapping(self.nest.ty(index), start + ordinal as i128));
            if !self.undoable(label, body, ordinal)? {
                break;
            }
        }
        Ok(())
    }

    /// An iteration that is left to the user's own loop if it leaves, and the nest says so.
    fn undoable(&mut self, label: Label, body: &[Stmt], ordinal: usize) -> Result<bool, Stop> {
        let is_whole = self.point.is_empty() && self.nest.regions[label].parent.is_none();
        let resume = self.nest.resume.filter(|_| is_whole);
        let undo = resume.map(|slot| (slot, self.memory.arrays.clone(), self.variables.clone()));
        let goes_on = self.iteration(label, body)?;
        if let Some((slot, arrays, variables)) = undo.filter(|_| !goes_on) {
            (self.memory.arrays, self.variables) = (arrays, variables);
            self.memory.scalars.insert(slot, Const::wrapping(Scalar::Usize, ordinal as i128 + 1));
        }
        Ok(goes_on)
    }
}

/// For an operator of a reduction.
pub(super) fn combine(op: Binary, a: Const, b: Const) -> Const {
    let unused = Value::from_raw(0.into());
    apply(&Op::Binary(op, unused, unused), a.ty, &[a, b]).expect("it is no division or shift")
}

/// Nothing if an operand is out of the operation's range.
fn apply(op: &Op, ty: Scalar, operands: &[Const]) -> Option<Const> {
    match (op, operands) {
        (Op::Select(..), &[condition, a, b]) => Some(if condition.bits == 1 { a } else { b }),
        (Op::Binary(Binary::Shl | Binary::Shr, ..), [_, by]) if by.bits >= ty.bits().into() => None,
        (&Op::Binary(op @ (Binary::Min | Binary::Max), ..), [a, b]) if ty.is_float() => {
            let choose = if op == Binary::Min { f64::min } else { f64::max };
            Some(Const::rounding(ty, choose(a.float()?, b.float()?)))
        }
        (&Op::Math(function, _), _) => Some(math(function, ty, operands)),
        _ => evaluate(op, ty, operands),
    }
}

fn math(function: Math, ty: Scalar, operands: &[Const]) -> Const {
    macro_rules! call {
        ($T:ty: $($variant:ident $method:ident $($argument:literal)*,)*) => {{
            let at = |at: usize| operands[at].float().expect("it is a float") as $T;
            Const::from(match function {
                Math::Powi => at(0).powi(whole(operands[1]) as i32),
                $(Math::$variant => at(0).$method($(at($argument)),*),)*
            })
        }};
        ($($all:tt)*) => { if ty == Scalar::F32 { call!(f32: $($all)*) } else { call!(f64: $($all)*) } };
    }
    call! {
        Abs abs, Signum signum, Copysign copysign 1, Floor floor, Ceil ceil, Trunc trunc, Round round,
        RoundTiesEven round_ties_even, Sqrt sqrt, Cbrt cbrt, Hypot hypot 1, MulAdd mul_add 1 2, Powf powf 1,
        Exp exp, Exp2 exp2, ExpM1 exp_m1, Ln ln, Log2 log2, Log10 log10, Ln1p ln_1p, Sin sin, Cos cos,
        Tan tan, Asin asin, Acos acos, Atan atan, Atan2 atan2 1, Sinh sinh, Cosh cosh, Tanh tanh,
        Asinh asinh, Acosh acosh, Atanh atanh,
    }
}
