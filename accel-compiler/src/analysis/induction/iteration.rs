//! One iteration of a loop, run on unknowns.

use crate::ir::prelude::*;
use std::collections::BTreeMap;

/// Beyond this many operations an expression is no counter's.
const MOST_STEPS: usize = 200;

/// What variables hold.
pub type State = BTreeMap<VarId, Value>;

/// Gives what an inner loop leaves in those variables whose last values are known.
pub type LastValues<'a> = dyn Fn(&mut Copier, &For, &State) -> State + 'a;

pub struct Iteration {
    /// The reads and loads from this number on are the iteration's own.
    first: u32,
    /// The unknown number of the iteration, from 0.
    pub ordinal: Value,
    /// The unknown that each variable which the loop assigns begins the iteration with.
    pub starts: State,
    /// What they begin the next one with.
    pub ends: State,
    /// The state at each statement of the body that every iteration comes to, unless it leaves the loop.
    pub reached: Vec<State>,
}

struct Walk<'a> {
    ir: &'a mut Copier,
    nest: &'a Nest,
    last_values: &'a LastValues<'a>,
    /// Each jump that has not arrived yet.
    jumps: Vec<(Jump, State)>,
}

impl Iteration {
    /// `counter` is the loop's index, with its first value. Afterwards [`Copier::get`] gives the expression
    /// for each value of the body.
    pub fn of(
        ir: &mut Copier,
        nest: &Nest,
        (label, body): (Label, &[Stmt]),
        counter: Option<(Value, Value)>,
        entry: &State,
        last_values: &LastValues,
    ) -> Self {
        let first = ir.nest.values.len() as u32;
        ir.aside(|ir| {
            let ordinal = ir.afresh(Op::Index(label), Scalar::Usize);
            if let Some((index, start)) = counter {
                let steps = ir.cast(ordinal, nest.ty(index));
                ir.replace(index, (Add, start, steps));
            }
            let mut walk = Walk { ir, nest, last_values, jumps: Vec::new() };
            let starts: State =
                assigned_in(body).into_iter().map(|id| (id, walk.any(id))).collect();
            let mut state =
                Some(entry.clone().into_iter().chain(starts.clone()).collect::<State>());
            let mut reached = Vec::new();
            for statement in body {
                let is_sure = walk.jumps.iter().all(|(jump, _)| *jump != (label, false));
                reached.extend(state.clone().filter(|_| is_sure));
                state = state.and_then(|state| walk.statement(statement, state));
            }
            let ends = walk.arrive((label, false), state).unwrap_or_default();
            Self { first, ordinal, starts, ends, reached }
        })
    }

    pub fn is_invariant(&self, nest: &Nest, value: Value) -> bool {
        let mut parts = nest.parts(value);
        parts.all(|part| number(part) < self.first || !nest.op(part).is_unknown())
    }

    /// An integer over invariants and unknowns. It is right in all of the integer's bits, whatever wraps.
    pub fn polynomial(&self, nest: &Nest, value: Value) -> Option<Polynomial> {
        require(nest.ty(value).is_integer())?;
        self.expand(nest, value, &mut 0)
    }

    fn expand(&self, nest: &Nest, value: Value, steps: &mut usize) -> Option<Polynomial> {
        *steps += 1;
        require(*steps < MOST_STEPS)?;
        let (bits, mut part) = (nest.ty(value).bits(), |part| self.expand(nest, part, steps));
        match *nest.op(value) {
            // Adding the greatest unsigned integer is a step down.
            Op::Const(Const { bits: all, .. }) => {
                Some(Polynomial::constant(((all << (64 - bits)) as i64 >> (64 - bits)).into()))
            }
            _ if self.is_invariant(nest, value) => Some(Polynomial::atom(value)),
            Op::Binary(Add, a, b) => part(a)?.plus(&part(b)?),
            Op::Binary(Sub, a, b) => part(a)?.minus(&part(b)?),
            Op::Binary(Mul, a, b) => part(a)?.times(&part(b)?),
            Op::Binary(Shl, a, b) if let Some(count) = nest.integer(b) => {
                part(a)?.scaled(1 << (count & 63))
            }
            Op::Unary(Unary::Neg, a) => part(a)?.scaled(-1),
            Op::Cast(a) if nest.ty(a).is_integer() && nest.ty(a).bits() >= bits => part(a),
            _ => Some(Polynomial::atom(value)),
        }
    }

    /// `to - from`, if it is the same in every iteration.
    pub fn step(&self, nest: &Nest, from: Value, to: Value) -> Option<Polynomial> {
        let step = self.polynomial(nest, to)?.minus(&self.polynomial(nest, from)?)?;
        let is_fixed = step.atoms().all(|atom| self.is_invariant(nest, atom));
        is_fixed.then_some(step)
    }

    /// Makes it safe to compute the invariant parts of `value` before the checks in the loop.
    pub fn guard_divisors(&self, ir: &mut Copier, value: Value) {
        let mut parts: Vec<_> = ir.nest.parts(value).collect();
        parts.sort();
        for part in parts {
            if let Op::Binary(Div | Rem, _, by) = *ir.nest.op(part)
                && ir.ty(by).is_integer()
                && !ir.has(part)
                && self.is_invariant(&ir.nest, part)
            {
                let by = ir.materialise(by);
                ir.guard(Less, 0, by);
            }
        }
    }
}

/// Whether it is written as a step down.
pub fn is_negative(step: &Polynomial) -> bool {
    step.terms().next().is_some() && step.terms().all(|(_, factor)| factor < 0)
}

/// Computes a polynomial over invariants.
pub fn evaluated(ir: &mut Copier, polynomial: &Polynomial, ty: Scalar) -> Value {
    let computed = polynomial.substitute(|atom| Some(Polynomial::atom(ir.materialise(atom))));
    ir.sum_of(&computed.expect("it gains no term"), ty)
}

/// Where so many steps lead from `start`.
pub fn along(ir: &mut Copier, start: Value, step: &Polynomial, times: Value) -> Option<Value> {
    let (op, size) = match is_negative(step) {
        true => (Sub, step.scaled(-1)?),
        false => (Add, step.clone()),
    };
    let ty = ir.ty(start);
    let (times, size) = (ir.cast(times, ty), evaluated(ir, &size, ty));
    Some(ir.binary(op, start, (Mul, times, size)))
}

/// However their sums are written.
fn are_equal(nest: &Nest, a: Value, b: Value) -> bool {
    let ty = nest.ty(a);
    let gap = || {
        let [a, b] = [a, b].map(|value| Polynomial::in_bits(nest, value, ty.bits()));
        a?.minus(&b?)?.as_constant()
    };
    a == b || ty.is_integer() && gap().is_some_and(|gap| Const::wrapping(ty, gap).bits == 0)
}

impl Walk<'_> {
    /// A new unknown.
    fn any(&mut self, variable: VarId) -> Value {
        self.ir.afresh(Op::Read(variable), self.nest.variables[variable].ty)
    }

    /// Here and below, `None` is a place that is not reached.
    fn block(&mut self, block: &[Stmt], state: State) -> Option<State> {
        block.iter().try_fold(state, |state, statement| self.statement(statement, state))
    }

    fn statement(&mut self, statement: &Stmt, mut state: State) -> Option<State> {
        match *statement {
            Stmt::Let(value) if let Op::Read(variable) = *self.nest.op(value) => {
                let held = state.get(&variable).copied().unwrap_or_else(|| self.any(variable));
                self.ir.set(value, held);
            }
            Stmt::Let(_) => self.ir.copy(statement.as_block()),
            Stmt::Assign(variable, value) => _ = state.insert(variable, self.ir.get(value)),
            Stmt::Store(..) | Stmt::Check(..) => {}
            Stmt::If { condition, ref then, ref otherwise } => {
                let condition = self.ir.get(condition);
                return match (self.block(then, state.clone()), self.block(otherwise, state)) {
                    (Some(a), Some(b)) => {
                        let either = |(id, a)| match are_equal(&self.ir.nest, a, b[&id]) {
                            true => (id, a),
                            false => (id, self.ir.select(condition, a, b[&id])),
                        };
                        Some(a.into_iter().map(either).collect())
                    }
                    (a, b) => a.or(b),
                };
            }
            Stmt::Block(label, ref body) => {
                let end = self.block(body, state);
                return self.arrive((label, true), end);
            }
            Stmt::Break(_) | Stmt::Continue(_) => {
                self.jumps.push((statement.as_jump()?, state));
                return None;
            }
            Stmt::For(_) | Stmt::Loop(..) => self.inner_loop(statement, &mut state),
        }
        Some(state)
    }

    fn inner_loop(&mut self, statement: &Stmt, state: &mut State) {
        let alone = statement.as_block();
        let last = match statement {
            Stmt::For(each) if runs_to_its_end(each) => (self.last_values)(self.ir, each, state),
            _ => State::new(),
        };
        for variable in assigned_in(alone) {
            let held = last.get(&variable).copied().unwrap_or_else(|| self.any(variable));
            state.insert(variable, held);
        }
        self.jumps.extend(jumps_out_of(alone).into_iter().map(|jump| (jump, state.clone())));
    }

    /// Joins the jumps to a place with the state that falls through to it.
    fn arrive(&mut self, place: Jump, fallen: Option<State>) -> Option<State> {
        let all: Vec<_> = self.jumps.extract_if(.., |(jump, _)| *jump == place).collect();
        all.into_iter().map(|(_, state)| state).chain(fallen).reduce(|mut a, b| {
            for (&id, held) in &mut a {
                if !are_equal(&self.ir.nest, *held, b[&id]) {
                    *held = self.any(id);
                }
            }
            a
        })
    }
}
