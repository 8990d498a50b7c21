//! Brings a red-black sweep to the form in which its cells can be proved apart.
//!
//! A loop over a list of neighbours is written out, a choice between two indices becomes one between two rows or
//! columns, and a flat loop over the cells becomes one for each dimension.

use super::{delinearise, recognise};
use crate::analysis::dependence::colours_of;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::HashMap;

/// Those of a cell in a volume, with itself.
const MOST_NEIGHBOURS: i128 = 27;

pub fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let body = &nest.outermost().0.body;
    require(!nest.updated_in(body).is_empty() && cx.may_reshape(nest))?;
    require(body.lets().any(|value| colours_of(nest, value).is_some()) || has_steps(nest))?;
    let listed = written_out(nest);
    let plain = by_subscripts(listed.as_ref().unwrap_or(nest)).or(listed);
    let kernel = plain.clone().and_then(|plain| recognise::kernel(plain, cx).ok());
    kernel.or_else(|| delinearise::kernels(plain.as_ref().unwrap_or(nest), cx).next())
}

/// Whether it takes every other cell, from a start that the host chooses.
fn has_steps(nest: &Nest) -> bool {
    let each = nest.outermost().0;
    each.body.stores().any(|to| {
        nest.polynomial(to.index).terms().any(|(atoms, factor)| {
            factor == 2 && atoms.contains(&each.index) && !nest.is_private(Cell::Array(to.array))
        })
    })
}

/// With no short loop that only reads the arrays which the sweep updates.
fn written_out(nest: &Nest) -> Option<Nest> {
    let updated = nest.updated_in(&nest.body);
    let is_list = |each: &For| {
        nest.constant_trips(each.range, MOST_NEIGHBOURS).is_some()
            && nest.written_in(&each.body).is_empty()
            && !updated.is_disjoint(&nest.arrays_in(&each.body, false))
            && !each.body.jumps()
    };
    require(nest.loops().any(is_list))?;
    let mut plain = Copier::new(nest).edited(nest, &mut |ir, statement| {
        statement.as_for().is_some_and(is_list) && ir.unroll(statement, MOST_NEIGHBOURS)
    });
    let (mut body, known) = (std::mem::take(&mut plain.body), plain.variables.len());
    for array in plain.arrays_in(&body, true) {
        plain.keep_in_variables(array, &mut body);
    }
    plain.body = body;
    let is_entry =
        |it: VarId| number(it) as usize >= known && plain.body.values_of(it).count() == 1;
    Some(forwarded(&plain, &is_entry))
}

/// With the entries of lists and tables in place of their reads. An entry is assigned once, before it is read.
fn forwarded(nest: &Nest, is_entry: &dyn Fn(VarId) -> bool) -> Nest {
    let mut entries = HashMap::new();
    Copier::new(nest).edited(nest, &mut |ir, statement| match *statement {
        Stmt::Assign(variable, value) if is_entry(variable) => {
            entries.insert(variable, ir.get(value));
            false
        }
        Stmt::Let(old) => match nest.op(old) {
            Op::Read(variable) => {
                let known = entries.get(variable).copied().filter(|&value| ir.has(value));
                known.is_some_and(|value| ir.replace(old, value))
            }
            Op::Load(from) if matches!(nest.arrays[from.array].storage, Storage::Table(_)) => {
                let from = ir.copied_access(from);
                let new = ir.load(from);
                ir.replace(old, new)
            }
            _ => false,
        },
        _ => false,
    })
}

/// With `select(c, a, b)` as `common + pitch * select(c, x, y)`, where the arms have other counters in common.
fn by_subscripts(nest: &Nest) -> Option<Nest> {
    require(nest.body.lets().any(|value| factored(nest, value).is_some()))?;
    Some(Copier::new(nest).edited(nest, &mut |ir, statement| {
        let Some(old) = statement.as_let() else { return false };
        let Some((test, parts)) = factored(nest, old) else { return false };
        let [common, pitch, a, b] = parts.map(|part| ir.polynomial(&part, Scalar::Usize));
        let test = ir.get(test);
        let chosen = ir.select(test, a, b);
        ir.replace(old, (Add, common, (Mul, chosen, pitch)))
    }))
}

/// The test, then what is common, the pitch and the two subscripts. They are right modulo 2^64.
fn factored(nest: &Nest, select: Value) -> Option<(Value, [Polynomial; 4])> {
    let Op::Select(test, a, b) = *nest.op(select) else { return None };
    require(nest.ty(select) == Scalar::Usize && nest.is_speculable(select))?;
    let [a, b] = [a, b].map(|arm| Polynomial::wrapping(nest, arm));
    let is_counter = |atom| matches!(nest.op(atom), Op::Index(_));
    let is_tested = |atom| is_counter(atom) && nest.depends_on(test, atom);
    let mut others = a.terms().filter(|&term| {
        term.0.iter().any(|&atom| is_counter(atom))
            && !term.0.iter().any(|&atom| is_tested(atom))
            && b.terms().any(|other| other == term)
    });
    let first = others.next().map(|(atoms, factor)| Polynomial::term(atoms.to_vec(), factor))?;
    let common = others.try_fold(first, |sum, (atoms, factor)| {
        sum.plus(&Polynomial::term(atoms.to_vec(), factor))
    })?;
    let [a, b] = [a.minus(&common)?, b.minus(&common)?];
    let mut steps = [&a, &b].into_iter().flat_map(|arm| arm.coefficients(is_tested));
    let (_, pitch) = steps.find(|(atoms, _)| !atoms.is_empty())?;
    let [[a, of_a], [b, of_b]] = [a.divided(&pitch)?, b.divided(&pitch)?];
    require(of_a == of_b)?;
    Some((test, [common.plus(&of_a)?, pitch, a, b]))
}
