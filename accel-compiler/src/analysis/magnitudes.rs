//! Keeps a reordered float sum or product from overflowing or vanishing in one order only.
//!
//! ```text
//! for i { p *= x[i] }    =>    size = octaves(p)
//!                              for i { p *= x[i]; size += octaves(x[i]) }
//!                              check size < limit
//! ```
//!
//! No partial result, in any order, is further from the operator's identity than all the terms together.
//! Terms that are infinite or NaN, and factors that are zero, count for nothing: among others that stay in
//! range, they have the same effect wherever they come.

use crate::ir::prelude::*;
use std::collections::{HashMap, HashSet};

/// What [`bound`] adds to a loop for each update.
pub const STATEMENTS_PER_UPDATE: usize = 6;

/// Whether the order of the updates in `block` could decide if the variable stays in range.
pub fn is_at_risk(nest: &Nest, block: &[Stmt], found: &Reduction) -> bool {
    match found.rounding() {
        Some(Add) => may_cancel(nest, block, found.variable),
        other => other.is_some(),
    }
}

/// Whether the nest's results stand only if they pass a check that [`bound`] has made.
pub fn are_checked(nest: &Nest) -> bool {
    !nest.magnitudes.is_empty()
}

/// Whether running the nest a second time needs a copy of an array from before the first.
pub fn updates_in_place(nest: &Nest) -> bool {
    !nest.updated_in(&nest.body).is_empty()
}

/// Has the nest fault at its end unless no order takes these out of range. Gives the reductions it adds.
pub fn bound(nest: &mut Nest, accumulators: &[Reduction]) -> Vec<Reduction> {
    let mut added = Vec::<Reduction>::new();
    let mut of_sums = HashMap::new();
    for found in accumulators {
        let Some(op) = found.rounding() else { continue };
        let mut new = || {
            let total = declare(nest, found, op);
            added.push(Reduction { variable: total, operator: SUM, ..*found });
            total
        };
        // Sums have so much room that they can share it.
        let total = if op == Add { *of_sums.entry(found.ty).or_insert_with(new) } else { new() };
        let start = nest.block_of(|ir| {
            let start = ir.read(found.variable);
            let size = size(ir, op, start);
            add_to(ir, total, size);
        });
        nest.before.extend(start);

        nest.insert(|ir, statement| {
            if let Stmt::Assign(variable, value) = *statement
                && variable == found.variable
            {
                let size = Update { op, variable, sizes: HashMap::new() }.size(ir, value);
                size.into_iter().for_each(|size| add_to(ir, total, size));
            }
            false
        });
    }
    added
}

const SUM: Operator = Operator::Plain(Add);

/// The variable that adds up the sizes, with its check.
fn declare(nest: &mut Nest, of: &Reduction, op: Binary) -> VarId {
    let mut variable = nest.variables[of.variable].clone();
    (variable.name, variable.home) = ("size".to_owned(), Home::Carried);
    let total = nest.variables.alloc(variable);
    nest.magnitudes.insert(total);
    let check = nest.block_of(|ir| {
        let limit = ir.constant(Const::rounding(of.ty, limit(op, of.ty)));
        let fits = ir.compare(Less, total, limit);
        ir.check(fits, Fault::Reordering);
    });
    nest.after.splice(..0, check);
    total
}

/// The margins cover the roundings, of the result and of the sum of sizes.
pub fn limit(op: Binary, ty: Scalar) -> f64 {
    let (greatest, octaves) =
        if ty == Scalar::F32 { (f32::MAX.into(), 126.0) } else { (f64::MAX, 1022.0) };
    match op {
        Add => greatest / 4.0,
        // A step of a factor's bits is at most 1.45 steps of its logarithm, and its rounding 0.73.
        _ => octaves * 2f64.powi(ty.fraction_bits() as i32) / 2.3,
    }
}

/// How far a term is from the identity: its absolute value, or for a factor the floats between it and 1.
pub fn size(ir: &mut Builder, op: Binary, term: Value) -> Value {
    let ty = ir.ty(term);
    let (size, zero) = (ir.op(Op::Math(Math::Abs, vec![term]), ty), ir.small(term, 0));
    let infinity = ir.constant(Const::rounding(ty, f64::INFINITY));
    let is_finite = ir.compare(Less, size, infinity);
    if op == Add {
        return ir.select(is_finite, size, zero);
    }
    let one = ir.small(term, 1);
    let [bits, one] = [size, one].map(|value| ir.bits(value));
    let steps = ir.cast((Sub, (Max, bits, one), (Min, bits, one)), ty);
    ir.select((And, is_finite, (Less, zero, size)), steps, zero)
}

fn add_to(ir: &mut Builder, total: VarId, size: Value) {
    let new = ir.binary(Add, total, size);
    ir.assign(total, new);
}

struct Update {
    op: Binary,
    variable: VarId,
    sizes: HashMap<Value, Option<Value>>,
}

impl Update {
    /// The sizes of the terms by which `value` differs from the variable, if there are any.
    fn size(&mut self, ir: &mut Builder, value: Value) -> Option<Value> {
        if let Some(&known) = self.sizes.get(&value) {
            return known;
        }
        let found = match *ir.nest.op(value) {
            Op::Binary(_, a, b) => {
                let (rest, term) = if ir.nest.reads(a, self.variable) { (a, b) } else { (b, a) };
                let (rest, term) = (self.size(ir, rest), size(ir, self.op, term));
                Some(rest.map_or(term, |rest| ir.binary(Add, rest, term)))
            }
            Op::Select(condition, a, b) => {
                let zero = ir.small(value, 0);
                let [a, b] = [a, b].map(|side| self.size(ir, side).unwrap_or(zero));
                Some(ir.select(condition, a, b))
            }
            _ => None,
        };
        self.sizes.insert(value, found);
        found
    }
}

/// Whether a sum may have huge terms of both signs. With one sign, it overflows in every order or in none.
fn may_cancel(nest: &Nest, block: &[Stmt], variable: VarId) -> bool {
    let mut parts = Vec::from_iter(nest.parts_of(block.values_of(variable).collect()));
    parts.sort();
    let (mut running, mut positive) = (HashSet::new(), HashSet::new());
    let (mut rises, mut falls) = (false, false);
    for value in parts {
        let op = nest.op(value);
        if *op == Op::Read(variable) || op.operands().iter().any(|side| running.contains(side)) {
            running.insert(value);
            let &Op::Binary(op, a, b) = op else { continue };
            let term = if running.contains(&a) { b } else { a };
            if !is_far_from_overflow(nest, term) {
                rises |= op == Add || !positive.contains(&term);
                falls |= op == Sub || !positive.contains(&term);
            }
        } else if is_never_negative(nest, value, &positive) {
            positive.insert(value);
        }
    }
    rises && falls
}

fn is_far_from_overflow(nest: &Nest, term: Value) -> bool {
    match *nest.op(term) {
        Op::Cast(from) => nest.ty(from) != Scalar::F64,
        Op::Math(function, _) => matches!(function, Math::Sin | Math::Cos | Math::Ln),
        _ => false,
    }
}

fn is_never_negative(nest: &Nest, value: Value, known: &HashSet<Value>) -> bool {
    let holds = |operand: Value| known.contains(&operand);
    match *nest.op(value) {
        _ if !nest.ty(value).is_float() => !nest.ty(value).is_signed(),
        Op::Const(constant) => constant.float() >= Some(0.0),
        Op::Cast(a) => holds(a),
        Op::Binary(Mul, a, b) if a == b => true,
        Op::Binary(Max, a, _) if nest.constant(a).is_some() && holds(a) => true,
        Op::Binary(Max, _, b) if nest.constant(b).is_some() && holds(b) => true,
        Op::Binary(Sub, ..) => false,
        Op::Binary(_, a, b) | Op::Select(_, a, b) => holds(a) && holds(b),
        Op::Math(function, _) => matches!(
            function,
            Math::Abs | Math::Sqrt | Math::Hypot | Math::Exp | Math::Exp2 | Math::Cosh
        ),
        _ => false,
    }
}

/// The private sums that may overflow in one order only, if the loop can run a second time from the old
/// values of the variables that it carries.
pub fn retried(nest: &Nest, each: &For, accumulators: &[Reduction]) -> Vec<VarId> {
    let can_repeat =
        nest.arrays_in(&each.body, true).is_disjoint(&nest.arrays_in(&each.body, false));
    let own =
        accumulators.iter().filter(|it| can_repeat && nest.is_private(Cell::Variable(it.variable)));
    own.filter(|found| is_at_risk(nest, &each.body, found)).map(|it| it.variable).collect()
}
