//! An inner loop that builds on the element before carries it in a variable, which may then be a scan.
//!
//! ```text
//! for x in 1..w { a[x] += a[x - 1] }    =>    v = a[0]; for x in 1..w { v += a[x]; a[x] = v }
//! ```

use super::edit::{computing, define, like, private};
use crate::analysis::dependence::distance::Subscript;
use crate::ir::prelude::*;

/// Gives the statements to put before the loop, which are right if it has trips. Their loads are of
/// elements that it never stores.
pub fn carry(nest: &mut Nest, widths: &mut Widths, each: &mut For) -> Block {
    let mut starts = Block::new();
    for (to, stored, loads) in found(nest, each) {
        let (name, ty) = (nest.name(Cell::Array(to.array)), nest.ty(stored));
        let variable = private(nest, &name, ty);
        let Op::Load(from) = nest.op(loads[0]).clone() else { unreachable!("it is a load") };
        let index = at_start(nest, widths, each, from.index);
        let first = define(nest, Op::Load(Access { index, ..from }), ty);
        starts.extend(computing(nest, vec![index]));
        starts.extend([Stmt::Let(first), Stmt::Assign(variable, first)]);
        loads.iter().for_each(|&load| nest.values[load].op = Op::Read(variable));
        let at =
            each.body.iter().position(|own| matches!(own, Stmt::Store(other, _) if *other == to));
        each.body.insert(at.expect("it was found there"), Stmt::Assign(variable, stored));
    }
    starts
}

/// The legality test: each array's one store, with the loads before it of what it stored one trip earlier.
/// Every trip makes them all, and nothing in the loop guards them.
fn found(nest: &Nest, each: &For) -> Vec<(Access, Value, Vec<Value>)> {
    let subscript = |access: &Access| Subscript::of(nest, access.index, &[each]);
    let recurrence = |(at, statement): (usize, &Stmt)| {
        let Stmt::Store(to, stored) = statement else { return None };
        let own = subscript(to)
            .filter(|_| nest.is_speculable(to.index) && !nest.is_private(Cell::Array(to.array)))?;
        let earlier = Subscript { base: own.base.minus(&own.steps[0])?, steps: own.steps.clone() };
        let is_previous = |&value: &Value| {
            matches!(nest.op(value), Op::Load(from) if from.array == to.array && nest.is_speculable(from.index)
                && subscript(from).as_ref() == Some(&earlier))
        };
        let loads: Vec<_> =
            each.body[..at].iter().filter_map(Stmt::as_let).filter(is_previous).collect();
        let is_alone = nest.body.stores().filter(|other| other.array == to.array).count() == 1;
        (is_alone && own != earlier && !loads.is_empty()).then(|| (to.clone(), *stored, loads))
    };
    let is_plain = !each.body.jumps()
        && each.body.checks().next().is_none()
        && [each.range.start, each.range.end].iter().all(|&bound| nest.is_arithmetic(bound));
    each.body.iter().enumerate().filter(|_| is_plain).filter_map(recurrence).collect()
}

/// The value in the loop's first trip.
fn at_start(nest: &mut Nest, widths: &mut Widths, each: &For, value: Value) -> Value {
    if value == each.index {
        return each.range.start;
    }
    if !nest.depends_on(value, each.index) {
        return value;
    }
    let op = nest.op(value).clone().map(|operand| at_start(nest, widths, each, operand));
    like(nest, widths, value, op)
}
