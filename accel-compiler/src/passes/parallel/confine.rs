//! Guesses that each iteration stays in its own row of a flat array, and checks that as it runs.
//!
//! ```text
//! for i { .. a[i * k + slot] .. }    =>    for i { .. guard slot < k; a[i * k + slot] .. }
//! ```
//!
//! The guard is all that the proof rests on, so a wrong guess only leaves the loop to run as written.

use super::recognise;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::BTreeMap;

/// A smaller constant is a stride.
const SHORTEST_ROW: i128 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Guess {
    /// Not where data is added to a counter, which may well be a scatter to the rows around.
    Likely,
    /// There too, for a loop that nothing else makes parallel.
    Displaced,
    /// Also where the items of each iteration's own stretch of data hold whole indices, as sorted keys do. The other
    /// indices then show the row.
    Grouped,
}

/// An iteration's row, in atoms that every index has, and so has computed.
struct Row {
    start: Polynomial,
    length: Polynomial,
}

pub fn kernel(nest: &Nest, cx: &Context, guess: Guess) -> Option<Kernel> {
    let body = &nest.outermost().0.body;
    let row = |array| Some((array, row(nest, array, guess)?));
    let rows: BTreeMap<_, _> = nest.written_in(body).into_iter().filter_map(row).collect();
    require(!rows.is_empty())?;
    let guarded = Copier::new(nest).edited(nest, &mut |ir, statement| {
        if let Some((at, _)) = nest.access(statement)
            && let Some(row) = rows.get(&at.array)
            && (guess == Guess::Grouped || !is_linear(nest, &nest.polynomial(at.index)))
        {
            guard(ir, ir.get(at.index), row);
        }
        false
    });
    let mut kernel = recognise::kernel(guarded, cx).ok()?;
    let names = rows.keys().map(|&array| nest.arrays[array].name.clone());
    kernel.remarks.rewrites.extend(names.map(Rewrite::Confinement));
    Some(kernel)
}

fn guard(ir: &mut Copier, index: Value, row: &Row) {
    let ty = ir.ty(index);
    let [start, length] = [&row.start, &row.length].map(|part| ir.polynomial(part, ty));
    let is_start = |ir: &Copier, part| {
        Polynomial::wrapping(&ir.nest, part) == Polynomial::wrapping(&ir.nest, start)
    };
    let offset = match *ir.nest.op(index) {
        Op::Binary(Add, a, b) if is_start(ir, a) => b,
        Op::Binary(Add, a, b) if is_start(ir, b) => a,
        _ => ir.binary(Sub, index, start),
    };
    ir.guard(Less, offset, length);
}

fn is_counter(nest: &Nest, atom: Value) -> bool {
    matches!(nest.op(atom), Op::Index(_))
}

fn is_plain(nest: &Nest, atoms: &[Value]) -> bool {
    let mut moving = atoms.iter().filter(|&&atom| !nest.is_uniform(atom));
    moving.next().is_none_or(|&atom| is_counter(nest, atom)) && moving.next().is_none()
}

fn is_linear(nest: &Nest, index: &Polynomial) -> bool {
    index.terms().all(|(atoms, _)| is_plain(nest, atoms))
}

/// The shortest row that all the array's indices seem to stay in.
fn row(nest: &Nest, array: ArrayId, guess: Guess) -> Option<Row> {
    let (outermost, accesses) = (nest.outermost().0, nest.accesses_to(array, &nest.body));
    let mut indices: Vec<_> = accesses.iter().map(|it| nest.polynomial(it.0.index)).collect();
    require(indices.iter().any(|index| !is_linear(nest, index)))?;
    if guess == Guess::Grouped {
        let is_stretch = |each: &&For| {
            !nest.is_arithmetic(each.range.end) && nest.depends_on(each.range.end, outermost.index)
        };
        let is_item =
            |atom| nest.loops().filter(is_stretch).any(|it| nest.depends_on(atom, it.index));
        indices.retain(|index| !index.atoms().any(is_item));
        require((1..accesses.len()).contains(&indices.len()))?;
    }
    let is_common = |term: &(&[Value], i128)| {
        is_plain(nest, term.0) && indices.iter().all(|index| index.terms().any(|it| it == *term))
    };
    let common: Vec<_> = indices[0].terms().filter(is_common).collect();
    let counters: Vec<_> = nest.loops().map(|each| each.index).collect();
    (0..counters.len()).rev().find_map(|depth| {
        let is_outer = |atom: &Value| counters[..=depth].contains(atom);
        let moving = sum(common.iter().filter(|term| term.0.iter().any(is_outer)))?;
        let mut pitches = moving.coefficients(|atom| is_counter(nest, atom));
        require(pitches.contains_key(&vec![outermost.index]))?;
        let length = pitches.remove(&vec![counters[depth]])?;
        require(length.as_constant().is_none_or(|length| length >= SHORTEST_ROW))?;
        let is_offset =
            |atoms: &[Value]| !atoms.is_empty() && atoms.iter().all(|&it| nest.is_uniform(it));
        let offset = sum(common.iter().filter(|term| is_offset(term.0)))?;
        let fits = |start: &Polynomial| {
            let is_inside = |rest: Polynomial| seems_inside(nest, &rest, &length, guess);
            indices.iter().all(|index| index.minus(start).is_some_and(is_inside))
        };
        let start = [moving.plus(&offset)?, moving].into_iter().find(fits)?;
        Some(Row { start, length })
    })
}

fn sum<'a>(mut terms: impl Iterator<Item = &'a (&'a [Value], i128)>) -> Option<Polynomial> {
    terms.try_fold(Polynomial::default(), |sum, (atoms, factor)| {
        sum.plus(&Polynomial::term(atoms.to_vec(), *factor))
    })
}

/// Whether what is left of an index looks like a place in a row of this length, from its start or its end.
fn seems_inside(nest: &Nest, rest: &Polynomial, length: &Polynomial, guess: Guess) -> bool {
    let moves = |atoms: &[Value]| atoms.iter().any(|&atom| !nest.is_uniform(atom));
    let moving: Vec<_> = rest.terms().filter(|term| moves(term.0)).collect();
    let is_backward = !moving.is_empty() && moving.iter().all(|term| term.1 < 0);
    let from_end = rest.minus(length).filter(|_| is_backward);
    let Some((sizes, least)) = length.terms().next_back() else { return false };
    let spans_rows = |(atoms, factor): (&[Value], i128)| match sizes {
        [] => factor.abs() >= least || atoms.len() > 1,
        _ => factor.abs() >= least && sizes.iter().all(|size| atoms.contains(size)),
    };
    let is_displaced = moving.iter().any(|term| !is_plain(nest, term.0))
        && moving.iter().any(|term| term.0.len() == 1 && is_plain(nest, term.0))
        && moving.iter().all(|term| term.0.len() == 1 && term.1.abs() == 1);
    least > 0
        && !from_end.as_ref().unwrap_or(rest).terms().any(spans_rows)
        && (guess != Guess::Likely || !is_displaced)
}
