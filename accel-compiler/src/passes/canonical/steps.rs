//! An inner loop that steps from its row's colour gets the same trips in every row, so that the nest is a box.
//!
//! ```text
//! for j in (i % 2..n).step_by(2) { .. }    =>    for k in 0..n.div_ceil(2) { j = i % 2 + k * 2; if j >= n { continue } .. }
//! ```

use crate::analysis::dependence::colours_of;
use crate::ir::prelude::*;

pub fn run(nest: &Nest) -> Option<Nest> {
    require(nest.loops().any(|each| stepped(nest, each).is_some()))?;
    Some(Copier::new(nest).edited(nest, &mut boxed))
}

/// The range that a loop from zero steps through, and its step.
fn stepped(nest: &Nest, each: &For) -> Option<(Range, i128)> {
    let operands = |value, wanted| match *nest.op(value) {
        Op::Binary(op, a, b) if op == wanted => Some((a, b)),
        _ => None,
    };
    let uncast = |value| if let Op::Cast(of) = *nest.op(value) { of } else { value };
    let (whole, rest) = operands(each.range.end, Add)?;
    let ((length, step), (rest, one)) = (operands(whole, Div)?, operands(rest, Min)?);
    require(operands(rest, Rem)? == (length, step) && nest.integer(one) == Some(1))?;
    let (span, last) = operands(length, Add).map_or((length, None), |it| (it.0, Some(it.1)));
    let difference = uncast(uncast(span));
    let (greater, start) = operands(difference, Sub)?;
    let (end, least) = operands(greater, Max)?;
    let has_end = |last| *nest.op(uncast(last)) == Op::Compare(LessEqual, start, end);
    let (ty, step) = (nest.ty(start), nest.integer(step)?);
    require(
        nest.integer(each.range.start) == Some(0)
            && !each.range.inclusive
            && !nest.ty(each.index).is_signed()
            && [span, uncast(span)].iter().all(|&it| nest.ty(it).bits() >= ty.bits())
            && least == start
            && last.is_none_or(has_end)
            && step > 1
            && nest.is_uniform(end)
            && !nest.is_uniform(start)
            && is_by_colour(nest, start),
    )?;
    Some((Range { start, end, inclusive: last.is_some() }, step))
}

/// Whether only a colour makes it differ from row to row, so that few trips are wasted.
fn is_by_colour(nest: &Nest, start: Value) -> bool {
    let is_small = |atom| match *nest.op(atom) {
        Op::Select(_, a, b) => nest.is_uniform(a) && nest.is_uniform(b),
        _ => nest.is_uniform(atom) || colours_of(nest, atom).is_some(),
    };
    nest.is_arithmetic(start) && nest.polynomial(start).atoms().all(is_small)
}

fn boxed(ir: &mut Copier, statement: &Stmt) -> bool {
    let Stmt::For(each) = statement else { return false };
    let Some((range, step)) = stepped(&ir.nest, each) else { return false };
    let Range { start, end, inclusive } = ir.range(range);
    let (ty, counter) = (ir.ty(start), ir.ty(each.index));
    ir.guard(LessEqual, 0, start);
    let length = ir.binary(Max, end, 0);
    ir.unwrapped(Add, start, length);
    let length = ir.cast(length, counter);
    ir.unwrapped(Add, length, i128::from(inclusive));
    let last =
        if inclusive { ir.integer(counter, 1) } else { ir.binary(Min, (Rem, length, step), 1) };
    let trips = ir.binary(Add, (Div, length, step), last);
    ir.loop_like(each, Range { end: trips, ..each.range }, |ir, trip| {
        ir.set(each.index, trip);
        let steps = ir.cast((Mul, trip, step), ty);
        let is_inside =
            ir.compare(if inclusive { LessEqual } else { Less }, (Add, start, steps), end);
        let (is_beyond, label) = (ir.not(is_inside), ir.label(each.label));
        ir.when(is_beyond, |ir| ir.push(Stmt::Continue(label)));
        ir.edit(&each.body, &mut boxed);
    });
    true
}
