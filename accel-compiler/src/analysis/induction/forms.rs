//! Solves the recurrences of a loop's variables.
//!
//! | Next value | In iteration `k` |
//! |---|---|
//! | `x + s` | `x0 + k * s` |
//! | `x + y`, where `y` moves by `s` | `x0 + k * y0 + s * k * (k - 1) / 2` |
//! | `(x + s) % n`, `(x + s) & mask` | `(x0 + k * s) % n`, `(x0 + k * s) & mask` |
//! | `if x + 1 == n { 0 } else { x + 1 }`, with any test and step | `(x0 + k) % n` |
//! | any of these, where another variable wraps | the same, with that one's laps for `k` |
//! | `-x`, `!x`, `c - x`, `x ^ c`, an exchange | one of two values, by the parity of `k` |

use super::iteration::{Iteration, State, along, evaluated, is_negative};
use super::trips::{self, Moves};
use crate::ir::prelude::*;
use std::collections::{BTreeMap, HashMap};

pub struct Inductions {
    ordinal: Value,
    /// The number of iterations, unless one leaves the loop.
    pub trips: Value,
    pub forms: BTreeMap<VarId, ClosedForm>,
}

pub struct ClosedForm {
    /// In terms of the ordinal.
    value: Value,
    /// What must hold before the loop, in the order in which it is safe to compute.
    pub guards: Vec<Value>,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// It costs no more than the variable did: a line, or one of two values.
    Simple,
    /// It has a remainder, a quotient or a mask.
    Wrapping,
    Triangular,
}

/// A condition, with the truth that it has where a variable wraps.
type Test = (Value, bool);

/// How often a variable has wrapped, if it is stepped `ticks` times and wraps where the test holds.
struct Laps {
    of: VarId,
    test: Test,
    ticks: Value,
    count: Value,
}

/// The work on one variable.
struct Solver<'a> {
    ir: &'a mut Copier,
    iteration: &'a Iteration,
    entry: &'a State,
    all: &'a Inductions,
    laps: &'a mut Vec<Laps>,
    variable: VarId,
    /// Its unknown.
    own: Value,
    start: Value,
    shape: Shape,
}

impl Inductions {
    pub fn of(ir: &mut Copier, iteration: &Iteration, entry: &State, trips: Value) -> Self {
        let mut found = Self { ordinal: iteration.ordinal, trips, forms: BTreeMap::new() };
        let mut laps = Vec::new();
        loop {
            let known = found.forms.len();
            for (&variable, &own) in &iteration.starts {
                if let Some((&start, &next)) =
                    entry.get(&variable).zip(iteration.ends.get(&variable))
                    && !found.forms.contains_key(&variable)
                {
                    let (all, laps, shape) = (&found, &mut laps, Shape::Simple);
                    let solver =
                        Solver { ir, iteration, entry, all, laps, variable, own, start, shape };
                    found.forms.extend(solver.solve(next).map(|form| (variable, form)));
                }
            }
            if found.forms.len() == known {
                return found;
            }
        }
    }

    /// Computes the variable as it is when the iteration with this ordinal begins.
    pub fn at(&self, ir: &mut Copier, variable: VarId, ordinal: Value) -> Value {
        let ordinal = ir.materialise(ordinal);
        ir.substitute(self.forms[&variable].value, &mut HashMap::from([(self.ordinal, ordinal)]))
    }

    pub fn last_values(&self, ir: &mut Copier) -> State {
        self.forms.keys().map(|&variable| (variable, self.at(ir, variable, self.trips))).collect()
    }
}

impl Solver<'_> {
    fn solve(mut self, next: Value) -> Option<ClosedForm> {
        self.ir.open();
        self.iteration.guard_divisors(self.ir, next);
        let value = self.form(next, self.iteration.ordinal);
        let guards: Vec<_> = self.ir.close().checks().map(|check| check.0).collect();
        let can_hold = guards.iter().all(|&guard| self.ir.nest.constant(guard).is_none());
        Some(ClosedForm { value: value.filter(|_| can_hold)?, guards, shape: self.shape })
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.iteration.is_invariant(&self.ir.nest, value)
    }

    fn step_to(&self, next: Value) -> Option<Polynomial> {
        self.iteration.step(&self.ir.nest, self.own, next)
    }

    /// Another variable's closed form, whose guards become this one's too.
    fn resting_on(&mut self, other: VarId) -> Option<Value> {
        let form = self.all.forms.get(&other)?;
        form.guards.iter().for_each(|&guard| self.ir.check(guard, Fault::Guard));
        Some(form.value)
    }

    /// The variable after it has become `next` so many times.
    fn form(&mut self, next: Value, ticks: Value) -> Option<Value> {
        if let Some(step) = self.step_to(next) {
            return along(self.ir, self.start, &step, ticks);
        }
        if let Some(other) = self.toggled(next) {
            return Some(self.ir.select((Equal, (And, ticks, 1), 0), self.start, other));
        }
        require(self.ir.ty(next).is_integer())?;
        self.shape = Shape::Wrapping;
        match *self.ir.nest.op(next) {
            Op::Binary(Rem, moved, period) => {
                let (value, laps) = self.remainder(moved, period, ticks)?;
                let zero = self.ir.small(next, 0);
                if self.step_to(moved)?.as_constant() == Some(1) {
                    for (a, b) in [(next, zero), (zero, next)] {
                        let test = (self.ir.compare(Equal, a, b), true);
                        self.laps.push(Laps { of: self.variable, test, ticks, count: laps });
                    }
                }
                Some(value)
            }
            Op::Binary(And, a, b) => self.masked(a, b, ticks).or_else(|| self.masked(b, a, ticks)),
            Op::Select(condition, a, b) => {
                let (condition, a, b) = match *self.ir.nest.op(condition) {
                    Op::Unary(Unary::Not, opposite) => (opposite, b, a),
                    _ => (condition, a, b),
                };
                [(true, a, b), (false, b, a)].into_iter().find_map(|(truth, rare, usual)| {
                    let test = (condition, truth);
                    self.carry(test, rare, usual, ticks)
                        .or_else(|| self.reset(test, rare, usual, ticks))
                })
            }
            _ => self.triangular(next, ticks),
        }
    }

    /// The other of two values that it takes in turn.
    fn toggled(&mut self, next: Value) -> Option<Value> {
        let (nest, own, iteration) = (&self.ir.nest, self.own, self.iteration);
        let mut partners = iteration.starts.iter().filter(|&(_, &start)| start == next);
        if let Some((partner, _)) = partners.find(|(id, _)| iteration.ends.get(id) == Some(&own)) {
            return self.entry.get(partner).copied();
        }
        let is_minus_one = |value| nest.constant(value).and_then(|it| it.float()) == Some(-1.0);
        let undoes_itself = match *nest.op(next) {
            Op::Unary(Unary::Neg | Unary::Not, a) => a == own,
            Op::Binary(Xor, a, b) => {
                a == own && self.is_invariant(b) || b == own && self.is_invariant(a)
            }
            Op::Binary(Mul, a, b) if nest.ty(next).is_float() => {
                a == own && is_minus_one(b) || b == own && is_minus_one(a)
            }
            _ => {
                let sum = iteration.polynomial(nest, next)?.plus(&Polynomial::atom(own))?;
                let is_fixed = sum.atoms().all(|atom| self.is_invariant(atom));
                let is_known = |it| it == own || !nest.op(it).is_unknown() || self.is_invariant(it);
                is_fixed && nest.parts(next).all(is_known)
            }
        };
        undoes_itself.then(|| self.ir.substitute(next, &mut HashMap::from([(own, self.start)])))
    }

    /// `moved % period`, and how often it has wrapped if its step is at most the period.
    fn remainder(&mut self, moved: Value, period: Value, ticks: Value) -> Option<(Value, Value)> {
        let step = self.step_to(moved).filter(|step| !is_negative(step))?;
        require(self.is_invariant(period))?;
        let (ir, start) = (&mut *self.ir, self.start);
        let ty = ir.ty(start);
        let step = evaluated(ir, &step, ty);
        ir.guard(LessEqual, 0, start);
        ir.guard(LessEqual, 0, step);
        ir.guard(Less, start, period);
        if ir.nest.integer(step) != Some(1) {
            ir.unwrapped(Add, (Sub, period, 1), step);
        }
        let [start, step, period] = [start, step, period].map(|it| ir.cast(it, Scalar::Usize));
        let [place, laps] = self.round(start, step, period, ticks);
        Some((self.ir.cast(place, ty), laps))
    }

    /// The remainder and the quotient of `start + ticks * step`, all in `usize`.
    fn round(&mut self, start: Value, step: Value, period: Value, ticks: Value) -> [Value; 2] {
        let furthest = self.ir.unwrapped(Mul, self.all.trips, step);
        self.ir.unwrapped(Add, start, furthest);
        let total = self.ir.binary(Add, start, (Mul, ticks, step));
        [Rem, Div].map(|op| self.ir.binary(op, total, period))
    }

    fn masked(&mut self, moved: Value, mask: Value, ticks: Value) -> Option<Value> {
        let step = self.step_to(moved).filter(|_| self.is_invariant(mask))?;
        let (ir, start) = (&mut *self.ir, self.start);
        ir.guard(Equal, (And, (Add, mask, 1), mask), 0);
        if ir.nest.integer(start) != Some(0) {
            ir.guard(Equal, (And, start, mask), start);
        }
        let total = along(ir, start, &step, ticks)?;
        Some(ir.binary(And, total, mask))
    }

    /// It becomes `rare` where the test says that another variable wraps.
    fn carry(&mut self, test: Test, rare: Value, usual: Value, ticks: Value) -> Option<Value> {
        let is_it = |laps: &&Laps| (laps.test, laps.ticks) == (test, ticks);
        let mut all = self.laps.iter().filter(is_it);
        let &Laps { of, count, .. } = all.rfind(|laps| self.all.forms.contains_key(&laps.of))?;
        self.resting_on(of)?;
        if usual == self.own {
            return self.form(rare, count);
        }
        let (usual, rare) = (self.step_to(usual)?, self.step_to(rare)?);
        let plain = along(self.ir, self.start, &usual, ticks)?;
        along(self.ir, plain, &rare.minus(&usual)?, count)
    }

    /// It becomes `moved` until the test holds, and then `back`.
    fn reset(&mut self, test: Test, back: Value, moved: Value, ticks: Value) -> Option<Value> {
        let step = self.step_to(moved).filter(|step| step.as_constant() != Some(0))?;
        let (value, count) = match self.is_invariant(back) {
            true => self.restart(test, back, &step, ticks)?,
            false => self.subtraction(test, back, moved, ticks)?,
        };
        self.laps.push(Laps { of: self.variable, test, ticks, count });
        Some(value)
    }

    /// As in `if at >= n { at -= n }`.
    fn subtraction(
        &mut self,
        (condition, truth): (Value, bool),
        back: Value,
        moved: Value,
        ticks: Value,
    ) -> Option<(Value, Value)> {
        let Op::Binary(Sub, from, period) = *self.ir.nest.op(back) else { return None };
        let reaches = match truth {
            true => Op::Compare(LessEqual, period, moved),
            false => Op::Compare(Less, moved, period),
        };
        require(from == moved && *self.ir.nest.op(condition) == reaches)?;
        let found = self.remainder(moved, period, ticks)?;
        let step = evaluated(self.ir, &self.step_to(moved)?, self.ir.ty(moved));
        self.ir.guard(LessEqual, step, period);
        Some(found)
    }

    /// As in `if at == n { at = 0 }`. It must start at one of the values that it takes from `base` on.
    fn restart(
        &mut self,
        test: Test,
        base: Value,
        step: &Polynomial,
        ticks: Value,
    ) -> Option<(Value, Value)> {
        let (ir, start) = (&mut *self.ir, self.start);
        let moves = Moves([(self.own, (base, step.clone()))].into());
        let passes = trips::count(ir, self.iteration, &moves, test)?.range;
        let (passes, zero, one) = (ir.trips(passes), ir.size(0), ir.size(1));
        let period = ir.binary(Add, passes, 1);
        ir.guard(Less, 0, period);

        let (size, way) = match is_negative(step) {
            true => (step.scaled(-1)?, ir.distance(start, base)),
            false => (step.clone(), ir.distance(base, start)),
        };
        let size = evaluated(ir, &size, Scalar::Usize);
        let offset = if start == base { zero } else { ir.binary(Div, way, (Max, size, 1)) };
        let there = along(ir, base, step, offset)?;
        ir.guard(Equal, there, start);
        ir.guard(Less, offset, period);
        let [place, laps] = self.round(offset, one, period, ticks);
        Some((along(self.ir, base, step, place)?, laps))
    }

    /// Its step moves by a fixed step itself.
    fn triangular(&mut self, next: Value, ticks: Value) -> Option<Value> {
        let iteration = self.iteration;
        require(ticks == iteration.ordinal)?;
        let step = iteration.polynomial(&self.ir.nest, next)?.minus(&Polynomial::atom(self.own))?;
        let step =
            step.substitute(|atom| match iteration.starts.iter().find(|it| *it.1 == atom) {
                Some((&other, _)) => {
                    let form = self.resting_on(other)?;
                    iteration.polynomial(&self.ir.nest, form)
                }
                None => Some(Polynomial::atom(atom)),
            })?;
        let mut parts = step.coefficients(|atom| !self.is_invariant(atom));
        let first = parts.remove(&Vec::new()).unwrap_or_default();
        let growth = parts.remove(&vec![ticks]).filter(|_| parts.is_empty())?;

        self.shape = Shape::Triangular;
        // `k * (k - 1) / 2`, from its odd factor and half of its even one.
        let odd = (Add, (Mul, (Div, (Sub, (Max, ticks, 1), 1), 2), 2), 1);
        let pairs = self.ir.binary(Mul, (Div, ticks, 2), odd);
        let linear = along(self.ir, self.start, &first, ticks)?;
        along(self.ir, linear, &growth, pairs)
    }
}
