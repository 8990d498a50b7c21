//! How many iterations pass a comparison of induction variables, before the first fails it.
//!
//! Each side moves by a fixed step, and the two move towards each other. The guards rule out a step of
//! zero, and a side that wraps before the test fails.

use super::iteration::{Iteration, State, along, evaluated, is_negative};
use crate::ir::prelude::*;
use std::collections::{BTreeMap, HashMap};

/// The unknowns that move by fixed steps, each with its first value and its step.
pub struct Moves(pub BTreeMap<Value, (Value, Polynomial)>);

pub struct Count {
    /// It has an index for each iteration that passes.
    pub range: Range,
    /// The sums and differences that are known not to overflow in those iterations.
    pub steps: Vec<(Binary, Value, Value)>,
}

/// One side of a comparison.
struct Side {
    value: Value,
    start: Value,
    step: Polynomial,
    /// It moves by that step as long as it stays within these.
    limits: [i128; 2],
}

impl Moves {
    pub fn of(ir: &Copier, iteration: &Iteration, entry: &State) -> Self {
        let all = iteration.starts.iter().filter_map(|(variable, &own)| {
            let step = iteration.step(&ir.nest, own, *iteration.ends.get(variable)?)?;
            Some((own, (*entry.get(variable)?, step)))
        });
        Self(all.collect())
    }

    /// Computes what an unknown is after so many iterations.
    pub fn after(&self, ir: &mut Copier, unknown: Value, trips: Value) -> Option<Value> {
        let (start, step) = self.0.get(&unknown)?;
        along(ir, *start, step, trips)
    }

    fn side(&self, ir: &mut Copier, iteration: &Iteration, value: Value) -> Option<Side> {
        let ty = ir.ty(value);
        let moving = match *ir.nest.op(value) {
            Op::Cast(narrow)
                if ir.ty(narrow).bits() < ty.bits()
                    && !iteration.is_invariant(&ir.nest, narrow) =>
            {
                narrow
            }
            _ => value,
        };
        let whole = iteration.polynomial(&ir.nest, moving)?;
        let mut step = Polynomial::constant(0);
        for (unknowns, factor) in whole.coefficients(|atom| !iteration.is_invariant(&ir.nest, atom))
        {
            match &*unknowns {
                [] => {}
                [only] => step = step.plus(&factor.times(&self.0.get(only)?.1)?)?,
                _ => return None,
            }
        }
        // Unknowns that cancel have no first value.
        let is_known = |part| self.0.contains_key(&part) || !ir.nest.op(part).is_unknown();
        let mut parts = ir.nest.parts(value);
        require(parts.all(|part| is_known(part) || iteration.is_invariant(&ir.nest, part)))?;
        let own = ir.ty(moving);
        let is_small = |step: i128| step.abs() <= own.unsigned().greatest() / 2;
        require(step.as_constant().map_or(moving == value, is_small))?;

        let mut starts: HashMap<_, _> = self.0.iter().map(|(&own, moves)| (own, moves.0)).collect();
        let start = ir.substitute(value, &mut starts);
        let limits = [own.least().max(ty.least()), own.greatest().min(ty.greatest())];
        ir.guard(LessEqual, limits[0], start);
        ir.guard(LessEqual, start, limits[1]);
        Some(Side { value, start, step, limits })
    }
}

/// The iterations before the first in which `condition` is `truth`. It computes the count here, after its
/// guards.
pub fn count(
    ir: &mut Copier,
    iteration: &Iteration,
    moves: &Moves,
    (condition, truth): (Value, bool),
) -> Option<Count> {
    let (op, a, b) = match *ir.nest.op(condition) {
        Op::Compare(op, a, b) => (op, a, b),
        // As in `while let Some(i) = n.checked_sub(1)`.
        Op::Overflows(Sub, a, b) if !ir.ty(a).is_signed() => (Less, a, b),
        _ => return None,
    };
    // What holds until then. `Equal` stands for "not equal".
    let (stays, low, high) = match (op, truth) {
        (Equal, false) => return None,
        (Less, true) => (LessEqual, b, a),
        (LessEqual, true) => (Less, b, a),
        _ => (op, a, b),
    };
    let steps = moves.0.iter().filter(|(own, _)| ir.nest.depends_on(condition, **own));
    let divided: Vec<_> = steps.flat_map(|(_, (_, step))| step.atoms()).collect();
    divided.into_iter().chain([condition]).for_each(|value| iteration.guard_divisors(ir, value));
    let (mut low, mut high) = (moves.side(ir, iteration, low)?, moves.side(ir, iteration, high)?);
    if stays == Equal && is_negative(&low.step.minus(&high.step)?) {
        std::mem::swap(&mut low, &mut high);
    }
    let (ty, steps) = (ir.ty(a), [low.step.as_constant(), high.step.as_constant()]);
    let is_whole = [&low, &high].iter().all(|side| side.limits == [ty.least(), ty.greatest()]);
    let in_order = ir.compare(LessEqual, low.start, high.start);

    let trips = match (stays, steps) {
        (_, [Some(0), Some(0)]) => return None,
        // As in `while i < n { ..; i = i.wrapping_sub(1) }`, which ends when it wraps.
        (Less, [Some(-1), Some(0)]) if is_whole && !ty.is_signed() => {
            let trips = ir.select((stays, low.start, high.start), (Add, low.start, 1), 0);
            ir.cast(trips, Scalar::Usize)
        }
        // A narrow counter may be meant to go round.
        (Equal, [Some(1), Some(0)] | [Some(0), Some(-1)])
            if is_whole && ty.bits() < 64 && ir.nest.integer(in_order) != Some(1) =>
        {
            ir.distance(low.start, high.start)
        }
        _ => return approach(ir, stays, &low, &high),
    };
    Some(Count { range: Range::until(ir.size(0), trips), steps: Vec::new() })
}

/// For sides that meet without wrapping.
fn approach(ir: &mut Copier, stays: Compare, low: &Side, high: &Side) -> Option<Count> {
    let (ty, inclusive) = (ir.ty(low.start), stays == LessEqual);
    let [rise, fall] = [size(ir, &low.step, ty)?, size(ir, &high.step.scaled(-1)?, ty)?];
    let is_zero = |ir: &Copier, value| ir.nest.integer(value) == Some(0);
    let mut steps = vec![(Add, low.value, rise), (Sub, high.value, fall)];
    steps.retain(|step| !is_zero(ir, step.2));
    // How far the last step may take a side beyond the other's start.
    let overshoot = |ir: &mut Copier, step| match stays {
        Less if !is_zero(ir, step) => ir.binary(Sub, step, 1),
        LessEqual => step,
        _ => ir.small(step, 0),
    };
    let over = overshoot(ir, rise);
    match ir.nest.integer(over) {
        Some(over) => ir.guard(LessEqual, high.start, low.limits[1] - over),
        None => _ = ir.unwrapped(Add, high.start, over),
    }
    if stays == Equal {
        ir.guard(LessEqual, low.start, high.start);
    }
    if ir.nest.integer(rise) == Some(1) && is_zero(ir, fall) {
        let range = Range { start: low.start, end: high.start, inclusive };
        return Some(Count { range, steps });
    }

    let (start, end) = match inclusive {
        false => (low.start, high.start),
        true if is_zero(ir, rise) => (ir.unwrapped(Sub, low.start, 1), high.start),
        true => (low.start, ir.binary(Add, high.start, 1)),
    };
    let end = ir.binary(Max, end, start);
    let [rate, more] = [rise, fall].map(|step| ir.cast(step, Scalar::Usize));
    let (gap, rate) = (ir.distance(start, end), ir.unwrapped(Add, rate, more));
    // The host works out the range before any guard has been tried.
    let rate = ir.binary(Max, rate, 1);
    let [whole, rest] = [Div, Rem].map(|op| ir.binary(op, gap, rate));
    if stays == Equal {
        ir.guard(Equal, rest, 0);
    }
    let trips = ir.binary(Add, whole, (Min, rest, 1));

    let under = overshoot(ir, fall);
    let mut has_room = match ir.nest.integer(under) {
        Some(under) => ir.compare(LessEqual, high.limits[0] + under, low.start),
        None => {
            let wraps = ir.overflows(Sub, low.start, under);
            ir.not(wraps)
        }
    };
    // An unsigned counter often comes down to exactly zero.
    if !ty.is_signed() && !is_zero(ir, fall) {
        let most = (Div, ir.cast(high.start, Scalar::Usize), (Max, more, 1));
        has_room = ir.binary(Or, has_room, (LessEqual, trips, most));
    }
    ir.check(has_room, Fault::Guard);
    Some(Count { range: Range::until(ir.size(0), trips), steps })
}

/// A step that is zero, or else positive.
fn size(ir: &mut Copier, step: &Polynomial, ty: Scalar) -> Option<Value> {
    let size = evaluated(ir, step, ty);
    match step.as_constant() {
        Some(step) => (step >= 0).then_some(size),
        None if is_negative(step) && !ty.is_signed() => None,
        None => {
            ir.guard(Less, 0, size);
            Some(size)
        }
    }
}
