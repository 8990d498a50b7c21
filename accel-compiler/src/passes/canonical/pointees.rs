//! How far the memory behind a raw pointer is known to reach: to the last element that the loop surely uses.
//!
//! `add` stays within one allocation, so all before that element is there too. The kernel guards each
//! access by that length, and one beyond it leaves the loop to run as written.

use crate::diagnostic::{Obstacle, advice};
use crate::ir::capture::{Captures, Extent, Path, Step};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::BTreeSet;
use std::rc::Rc;

/// Longer expressions would cost build time.
const DEEPEST: usize = 12;

/// A check of an index that each iteration of the loops around it comes to.
struct Bound<'n> {
    index: Value,
    length: Value,
    fault: Fault,
    loops: Vec<&'n For>,
}

/// Evaluates values with the first `early` loops at their first iteration, and the others at their last.
struct Corner<'n> {
    nest: &'n Nest,
    captures: &'n Captures,
    loops: &'n [&'n For],
    early: usize,
}

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    let (nest, unmeasured) = (&lowered.nest, Step::Pointee(Extent::Number(0).into()));
    let first = |captures: &Captures| {
        let position = |path: &Path| path.steps.iter().position(|step| *step == unmeasured);
        captures.arrays.iter().find_map(|(id, path)| Some((id, path.first(position(path)? + 1))))
    };
    while let Some((array, pointer)) = first(&lowered.captures) {
        let Some(length) = length(nest, &lowered.captures, &pointer) else {
            let name = nest.arrays[array].name.split("[..]").next().unwrap_or_default();
            let cause =
                format!("accel cannot tell how much of the memory behind `{name}` is the loop's");
            return Err(Obstacle::new(cause, advice::SLICE, &cx.own.at));
        };
        let (captures, step) = (Rc::make_mut(&mut lowered.captures), Step::Pointee(length.into()));
        let paths = captures.arrays.values_mut().chain(captures.scalars.values_mut());
        for path in paths.filter(|path| path.below(&pointer).is_some()) {
            path.steps[pointer.steps.len() - 1] = step.clone();
        }
    }
    Ok(())
}

/// It is zero or less if the loop may not get that far.
fn length(nest: &Nest, captures: &Captures, pointer: &Path) -> Option<Extent> {
    let is_own = |length: Value| matches!(*nest.op(length), Op::Input(id) if captures.scalars[id].below(pointer).is_some());
    let may_stop = |it: &Stmt| {
        matches!(
            it,
            Stmt::Break(_) | Stmt::Loop(..) | Stmt::Check(_, Fault::Assertion | Fault::Argument)
        )
    };
    let (written, mut is_written) = (nest.written_in(&nest.body), false);
    for (array, route) in
        captures.arrays.iter().filter_map(|(id, it)| Some((id, it.below(pointer)?)))
    {
        let [_, Step::Each, fields @ ..] = route else { return None };
        fields.iter().all(|step| matches!(step, Step::Field(_))).then_some(())?;
        is_written |= written.contains(&array);
    }
    (!nest.body.walk().any(may_stop)).then_some(())?;
    let mut bounds = Vec::new();
    gather(nest, &nest.body, &mut Vec::new(), &mut bounds);
    let ends = |bound: &Bound, value| {
        let corner = |early| Corner { nest, captures, loops: &bound.loops, early };
        let end = |corner: Corner| {
            Some(binary(
                Mul,
                corner.is_reached()?,
                binary(Add, corner.of(value, 0)?, Extent::Number(1)),
            ))
        };
        Some(binary(Max, end(corner(0))?, end(corner(bound.loops.len()))?))
    };
    let own = bounds.iter().filter(|bound| is_own(bound.length));
    let mut length =
        own.clone().filter_map(|it| ends(it, it.index)).reduce(|a, b| binary(Max, a, b))?;
    // A slice that is too short would stop the loop early.
    for bound in bounds.iter().filter(|it| it.fault == Fault::Bounds) {
        let limit = Corner { nest, captures, loops: &[], early: 0 }.of(bound.length, 0);
        if let Some((end, limit)) = ends(bound, bound.index).zip(limit) {
            length = binary(
                Mul,
                length,
                is_positive(binary(Sub, binary(Add, limit, Extent::Number(1)), end)),
            );
        }
    }
    // The counts of the loops rest on these.
    let is_length = |it| matches!(*nest.op(it), Op::Input(id) if captures.scalars[id].steps.last() == Some(&Step::Length));
    for (holds, _) in nest.body.checks().filter(|it| it.1 == Fault::Guard) {
        if !comparison(nest, holds).is_some_and(|(_, limit)| is_length(limit)) {
            let start = Corner { nest, captures, loops: &[], early: 0 };
            length = binary(Mul, length, start.truth(holds)?);
        }
    }
    // Other threads may own what lies between the elements, and a kernel writes back whole ranges.
    if is_written {
        let indices = nest.body.checks().filter_map(|(holds, _)| comparison(nest, holds));
        let indices: BTreeSet<_> =
            indices.filter(|&(_, length)| is_own(length)).map(|it| it.0).collect();
        let only = own.clone().next().filter(|_| indices.len() == 1)?;
        length = binary(Mul, length, is_dense(nest, captures, only)?);
    }
    Some(length)
}

/// One if each loop steps over just what the loops inside it cover, and otherwise zero.
fn is_dense(
    nest: &Nest,
    captures: &Captures,
    Bound { index, loops, .. }: &Bound,
) -> Option<Extent> {
    let is_fixed =
        |each: &&For| nest.is_uniform(each.range.start) && nest.is_uniform(each.range.end);
    (loops.iter().all(is_fixed) && is_linear(nest, *index)).then_some(())?;
    let corner = |early| Corner { nest, captures, loops, early };
    let (mut count, mut dense) = (Extent::Number(1), Extent::Number(1));
    for (level, each) in loops.iter().enumerate().rev() {
        count = binary(Mul, count, corner(0).trips(each)?);
        let [first, last] = [loops.len(), level].map(|early| corner(early).of(*index, 0));
        let span =
            binary(Max, binary(Sub, first.clone()?, last.clone()?), binary(Sub, last?, first?));
        let gaps = binary(Sub, binary(Add, span, Extent::Number(1)), count.clone());
        dense = binary(Mul, dense, binary(Sub, Extent::Number(1), is_positive(gaps)));
    }
    Some(dense)
}

fn is_linear(nest: &Nest, value: Value) -> bool {
    match *nest.op(value) {
        _ if nest.is_uniform(value) => true,
        Op::Index(_) => true,
        Op::Cast(inner) => is_linear(nest, inner),
        Op::Binary(Add | Sub, a, b) => is_linear(nest, a) && is_linear(nest, b),
        Op::Binary(Mul, a, b) => {
            [(a, b), (b, a)].iter().any(|it| nest.is_uniform(it.0) && is_linear(nest, it.1))
        }
        _ => false,
    }
}

fn comparison(nest: &Nest, holds: Value) -> Option<(Value, Value)> {
    if let Op::Compare(Less, index, length) = *nest.op(holds) {
        Some((index, length))
    } else {
        None
    }
}

fn gather<'n>(
    nest: &Nest,
    block: &'n [Stmt],
    loops: &mut Vec<&'n For>,
    bounds: &mut Vec<Bound<'n>>,
) {
    for statement in block {
        match statement {
            &Stmt::Check(holds, fault) if let Some((index, length)) = comparison(nest, holds) => {
                bounds.push(Bound { index, length, fault, loops: loops.clone() });
            }
            Stmt::For(each) => {
                loops.push(each);
                gather(nest, &each.body, loops, bounds);
                loops.pop();
            }
            _ => {}
        }
        if statement.jumps() {
            return;
        }
    }
}

impl Corner<'_> {
    fn of(&self, value: Value, depth: usize) -> Option<Extent> {
        let (ty, inner) = (self.nest.ty(value), |part| self.of(part, depth + 1));
        (ty.is_integer() && depth < DEEPEST).then_some(())?;
        let whole = match *self.nest.op(value) {
            Op::Const(constant) => return constant.integer()?.try_into().ok().map(Extent::Number),
            Op::Input(id) => {
                let path = &self.captures.scalars[id];
                let is_at_hand =
                    path.steps.iter().all(|step| step.is_direct() || *step == Step::Length);
                (is_at_hand && !path.follows_raw_pointer()).then(|| Extent::Given(path.clone()))?
            }
            Op::Index(label) => {
                let level = self.loops.iter().position(|each| each.label == label)?;
                let range = self.loops[level].range;
                match level < self.early {
                    true => inner(range.start)?,
                    false => {
                        binary(Sub, inner(range.end)?, Extent::Number((!range.inclusive).into()))
                    }
                }
            }
            Op::Cast(from) => inner(from)?,
            Op::Binary(op @ (Add | Sub | Mul), a, b) => binary(op, inner(a)?, inner(b)?),
            Op::Binary(op @ (Min | Max), a, b) => {
                ordered(binary(op, ordered(inner(a)?, ty), ordered(inner(b)?, ty)), ty)
            }
            _ => return None,
        };
        Some(wrapped(whole, ty))
    }

    /// One if the condition holds, and otherwise zero.
    fn truth(&self, condition: Value) -> Option<Extent> {
        let not = |truth| binary(Sub, Extent::Number(1), truth);
        let less = |a: Extent, b, ty| {
            let a = ordered(a, ty);
            differ(binary(Max, a.clone(), ordered(b, ty)), a)
        };
        let sides = |a, b| Some((self.of(a, 0)?, self.of(b, 0)?, self.nest.ty(a)));
        match *self.nest.op(condition) {
            Op::Unary(Unary::Not, opposite) => self.truth(opposite).map(not),
            Op::Binary(op @ (And | Or), a, b) => Some(binary(op, self.truth(a)?, self.truth(b)?)),
            Op::Compare(op, a, b) => sides(a, b).map(|(a, b, ty)| match op {
                Less => less(a, b, ty),
                LessEqual => not(less(b, a, ty)),
                Equal => not(differ(a, b)),
            }),
            Op::Overflows(op, a, b) => {
                let (a, b, ty) = sides(a, b)?;
                let whole = binary(op, a.clone(), b);
                match ty.bits() {
                    64 => (op == Add && !ty.is_signed()).then(|| less(whole, a, ty)),
                    _ => Some(differ(wrapped(whole.clone(), ty), whole)),
                }
            }
            _ => None,
        }
    }

    fn trips(&self, each: &For) -> Option<Extent> {
        let [start, end] = [each.range.start, each.range.end].map(|it| self.of(it, 0));
        Some(binary(Add, binary(Sub, end?, start?), Extent::Number(each.range.inclusive.into())))
    }

    /// One if no loop is empty here, and otherwise zero.
    fn is_reached(&self) -> Option<Extent> {
        let mut all = self.loops.iter().map(|each| self.trips(each).map(is_positive));
        all.try_fold(Extent::Number(1), |all, one| Some(binary(Mul, all, one?)))
    }
}

/// An extent is an `i64`.
fn wrapped(value: Extent, ty: Scalar) -> Extent {
    let spare = || Extent::Number((64 - ty.bits()).into());
    match ty.bits() {
        64 => value,
        _ if ty.is_signed() => binary(Shr, binary(Shl, value, spare()), spare()),
        bits => binary(And, value, Extent::Number((1 << bits) - 1)),
    }
}

/// Gives unsigned integers of 64 bits the order of an `i64`, or takes that back.
fn ordered(value: Extent, ty: Scalar) -> Extent {
    let is_ordered = ty.is_signed() || ty.bits() < 64;
    if is_ordered { value } else { binary(Xor, value, Extent::Number(i64::MIN)) }
}

/// One if they do, and otherwise zero.
fn differ(a: Extent, b: Extent) -> Extent {
    let bits = binary(Xor, a, b);
    let sign = binary(Or, bits.clone(), binary(Sub, Extent::Number(0), bits));
    binary(And, binary(Shr, sign, Extent::Number(63)), Extent::Number(1))
}

fn is_positive(value: Extent) -> Extent {
    binary(Min, binary(Max, value, Extent::Number(0)), Extent::Number(1))
}

fn binary(operator: Binary, a: Extent, b: Extent) -> Extent {
    Extent::Binary(operator, a.into(), b.into())
}
