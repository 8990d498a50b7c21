//! A loop that counts from 0 over a range whose start moves, as a slice's iterator does, counts from that start.
//!
//! ```text
//! for t in 0..end - i { .. b[(i + t) * n + j] .. }    =>    for k in i..end { .. b[k * n + j] .. }
//! ```
//!
//! Iterations with different starts then load the same elements on the same trip.

use crate::ir::prelude::*;

/// Which loops are meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Moving {
    Start,
    /// As of a window that an edge cuts short.
    BothEnds,
}

/// The start and the end that its length was made from.
fn ends(nest: &Nest, each: &For, moving: Moving) -> Option<[Value; 2]> {
    let Range { start: zero, end: length, inclusive } = each.range;
    let Op::Binary(Sub, end, start) = *nest.op(length) else { return None };
    let moves = nest.is_arithmetic(length) && !nest.is_uniform(start);
    let is_plain = nest.integer(zero) == Some(0) && !inclusive && nest.ty(start) == Scalar::Usize;
    let is_meant = match moving {
        Moving::Start => !each.body.has_loop(),
        Moving::BothEnds => {
            let is_clamp = |part| matches!(nest.op(part), Op::Binary(Min, ..) | Op::Select(..));
            !nest.is_uniform(end)
                && nest.parts(length).any(|part| is_clamp(part) && !nest.is_uniform(part))
        }
    };
    (moves && is_plain && is_meant).then_some([start, end])
}

pub fn restore(nest: &Nest, moving: Moving) -> Option<Nest> {
    let (each, [start, end]) =
        nest.loops().find_map(|each| Some((each, ends(nest, each, moving)?)))?;
    let steps = Polynomial::modular(nest, start)?;
    // A range that may be empty has had its end raised to its start.
    let written = match *nest.op(end) {
        Op::Binary(Max, a, b) | Op::Binary(Max, b, a) if b == start => Some(a),
        _ => None,
    };
    Some(Copier::new(nest).edited(nest, &mut |ir, statement| {
        if statement.as_for().is_none_or(|own| own.label != each.label) {
            return false;
        }
        let range = Range::until(ir.get(start), ir.get(written.unwrap_or(end)));
        if written.is_none() {
            ir.guard(LessEqual, range.start, range.end);
        }
        ir.loop_like(each, range, |ir, index| {
            ir.replace(each.index, (Sub, index, range.start));
            ir.edit(&each.body, &mut |ir, statement| {
                let new = statement
                    .as_let()
                    .and_then(|old| Some((old, shifted(nest, old, each, &steps)?)));
                new.is_some_and(|(old, (rest, factor))| {
                    let [rest, factor] = [rest, factor].map(|it| ir.polynomial(&it, Scalar::Usize));
                    ir.replace(old, (Add, rest, (Mul, index, factor)))
                })
            });
        });
        true
    }))
}

/// A value as `rest + (start + counter) * factor` modulo 2^64, if nothing is taken away in `rest`.
fn shifted(
    nest: &Nest,
    value: Value,
    each: &For,
    start: &Polynomial,
) -> Option<(Polynomial, Polynomial)> {
    require(nest.ty(value) == Scalar::Usize && nest.is_speculable(value))?;
    let whole = Polynomial::modular(nest, value)?;
    let mut parts = whole.coefficients(|atom| nest.depends_on(atom, each.index));
    let (factor, old) =
        (parts.remove(&vec![each.index])?, parts.remove(&vec![]).unwrap_or_default());
    let rest = old.minus(&start.times(&factor)?)?;
    (parts.is_empty() && rest != old && rest.terms().all(|term| term.1 > 0))
        .then_some((rest, factor))
}
