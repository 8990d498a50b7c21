//! An inner loop over a window or a block counts from zero, so that the nest is a box.
//!
//! ```text
//! for j in first..min(first + n, len) { .. j .. }    =>    for k in 0..min(n, len - first) { .. first + k .. }
//! ```

use crate::diagnostic::Obstacle;
use crate::ir::{Binary, Copier, Fault, Lowered, Nest, Op, Polynomial, Range, Stmt, Value};
use crate::passes::context::Context;

pub fn run(lowered: &mut Lowered, _: &Context) -> Result<(), Obstacle> {
    let nest = &lowered.nest;
    if nest.loops().any(|each| window(nest, each.range).is_some()) {
        let mut ir = Copier::new(nest);
        ir.edit(&nest.body, &mut from_zero);
        lowered.nest = ir.into_nest();
    }
    Ok(())
}

/// The legality test: the range's start moves, and its end is a fixed length beyond, or else a limit.
fn window(
    nest: &Nest,
    Range { start, end, inclusive }: Range,
) -> Option<(Polynomial, Option<Value>)> {
    let ty = nest.ty(start);
    (!nest.is_uniform(start) && nest.is_arithmetic(start)).then_some(())?;
    let length = |end| {
        let [start, end] = [start, end].map(|bound| Polynomial::in_bits(nest, bound, ty.bits()));
        let length = end?.minus(&start?)?;
        // An unsigned length that wrapped would make an empty range a huge one.
        let is_natural = ty.is_signed() || length.terms().all(|(_, factor)| factor > 0);
        let is_fixed = length.atoms().all(|atom| nest.is_uniform(atom) && nest.ty(atom) == ty);
        (is_natural && is_fixed).then_some(length)
    };
    match *nest.op(end) {
        Op::Binary(Binary::Min, a, b) if !inclusive && !ty.is_signed() => {
            [(a, b), (b, a)].into_iter().find_map(|(end, limit)| Some((length(end)?, Some(limit))))
        }
        _ => Some((length(end)?, None)),
    }
}

fn from_zero(ir: &mut Copier, statement: &Stmt) -> bool {
    let Stmt::For(each) = statement else { return false };
    let Some((length, limit)) = window(&ir.nest, each.range) else { return false };
    let (start, ty) = (ir.get(each.range.start), ir.ty(each.index));
    let mut end = ir.polynomial(&length, ty);
    let wraps = ir.overflows(Binary::Add, start, end);
    let fits = ir.not(wraps);
    ir.check(fits, Fault::Guard);
    if let Some(limit) = limit.map(|limit| ir.get(limit)) {
        let limit = ir.binary(Binary::Max, limit, start);
        let room = ir.binary(Binary::Sub, limit, start);
        end = ir.binary(Binary::Min, end, room);
    }
    let range = Range { start: ir.integer(ty, 0), end, ..each.range };
    ir.loop_like(each, range, |ir, offset| {
        let index = ir.binary(Binary::Add, start, offset);
        ir.set(each.index, index);
        ir.edit(&each.body, &mut from_zero);
    });
    true
}
