//! An inner loop over a window or a block counts from zero, so that the nest is a box.
//!
//! ```text
//! for j in first..min(first + n, len) { .. j .. }    =>    for k in 0..min(n, len - first) { .. first + k .. }
//! ```

use crate::ir::prelude::*;

pub fn run(nest: &Nest) -> Option<Nest> {
    require(nest.loops().any(|each| window(nest, each.range).is_some()))?;
    Some(Copier::new(nest).edited(nest, &mut from_zero))
}

/// The indices from `first` on, `length` of them unless they reach `limit` before.
struct Window {
    first: Value,
    length: Polynomial,
    limit: Option<Value>,
    /// Whether it is written with `limit - first`, and so is right only if that does not wrap.
    needs_room: bool,
}

/// The legality test, but for the guards that nothing wraps.
fn window(nest: &Nest, Range { start, end, inclusive }: Range) -> Option<Window> {
    let ty = nest.ty(start);
    if !inclusive
        && !ty.is_signed()
        && let Some(block) = by_length(nest, start, end)
    {
        return Some(block);
    }
    let (first, end) = match *nest.op(end) {
        // A loop over a slice of the window has counted from zero already.
        Op::Binary(Sub, end, first)
            if nest.integer(start) == Some(0) && matches!(nest.op(end), Op::Binary(Min, ..)) =>
        {
            (first, end)
        }
        _ => (start, end),
    };
    require(!nest.is_uniform(first) && nest.is_arithmetic(first))?;
    let window = |end, limit| {
        let [from, to] = [first, end].map(|bound| Polynomial::in_bits(nest, bound, ty.bits()));
        let length = to?.minus(&from?)?;
        let is_fixed = length.atoms().all(|atom| nest.is_uniform(atom) && nest.ty(atom) == ty);
        require(is_fixed && length.as_constant().is_none_or(|length| length >= 0))?;
        Some(Window { first, length, limit, needs_room: first != start })
    };
    match *nest.op(end) {
        Op::Binary(Min, a, b) if !inclusive && !ty.is_signed() => {
            window(a, Some(b)).or_else(|| window(b, Some(a)))
        }
        _ => window(end, None),
    }
}

/// For `first..first + min(length, limit - first)`.
fn by_length(nest: &Nest, first: Value, end: Value) -> Option<Window> {
    let Op::Binary(Add, a, b) = *nest.op(end) else { return None };
    require((a == first || b == first) && !nest.is_uniform(first) && nest.is_arithmetic(first))?;
    let Op::Binary(Min, a, b) = *nest.op(if a == first { b } else { a }) else { return None };
    let (length, room) = if nest.is_uniform(a) { (a, b) } else { (b, a) };
    let Op::Binary(Sub, limit, from) = *nest.op(room) else { return None };
    require(from == first && nest.is_uniform(length) && nest.is_uniform(limit))?;
    Some(Window { first, length: Polynomial::atom(length), limit: Some(limit), needs_room: true })
}

fn from_zero(ir: &mut Copier, statement: &Stmt) -> bool {
    let Stmt::For(each) = statement else { return false };
    let Some(Window { first, length, limit, needs_room }) = window(&ir.nest, each.range) else {
        return false;
    };
    let ([start, first], ty) =
        ([each.range.start, first].map(|old| ir.get(old)), ir.ty(each.index));
    let mut end = ir.polynomial(&length, ty);
    if !ty.is_signed() && length.terms().any(|(_, factor)| factor < 0) {
        // A length that wrapped would make an empty range a huge one.
        let is_natural = ir.compare(LessEqual, end, (ty.greatest() / 2).min(i32::MAX.into()));
        ir.check(is_natural, Fault::Guard);
        end = ir.select(is_natural, end, 0);
    }
    ir.unwrapped(Add, first, end);
    if let Some(limit) = limit.map(|limit| ir.get(limit)) {
        if needs_room {
            ir.guard(LessEqual, first, limit);
        }
        end = ir.binary(Min, end, (Sub, (Max, limit, first), first));
    }
    let range = Range { start: ir.integer(ty, 0), end, ..each.range };
    ir.loop_like(each, range, |ir, offset| {
        ir.replace(each.index, (Add, start, offset));
        ir.edit(&each.body, &mut from_zero);
    });
    true
}
