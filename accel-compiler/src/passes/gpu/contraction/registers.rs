//! Keeps in variables the elements that an iteration of a contraction works on: `c[i * n + j]`, or those
//! of a small local array. The user's are loaded at the start and stored at the end.

use super::normal;
use crate::analysis::guards::guarded;
use crate::ir::capture::Captures;
use crate::ir::{
    Access, ArrayId, Copier, For, Nest, Op, Stmt, Storage, Value, jumps_out_of, statements,
};
use crate::passes::elements::Variables;
use crate::passes::elements::{differ, redirect};

struct Element {
    access: Access,
    /// Whether its old value may be seen.
    is_loaded: bool,
    is_stored: bool,
}

/// The nest with nothing stored before the end of its inner loop.
pub fn promote(nest: &Nest, dimensions: usize, captures: &Captures) -> Option<Nest> {
    let (_, body) = normal::iteration(nest, dimensions);
    let at = body.iter().position(|statement| matches!(statement, Stmt::For(_)))?;
    let Stmt::For(inner) = &body[at] else { return None };
    let touched = &nest.arrays_in(&body[..=at], true) | &nest.arrays_in(&body[..=at], false);
    let arrays = &touched & &nest.arrays_in(body, true);
    (!arrays.iter().any(|&array| captures.is_coded(array))).then_some(())?;
    let all = arrays.into_iter().map(|array| elements(nest, body, inner, array));
    let all: Vec<_> = all.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();

    let innermost = nest.loops().nth(dimensions - 1)?.label;
    let mut ir = Copier::new(nest);
    let variable = |element: &Element| {
        let (Access { array, index, .. }, of) =
            (element.access.clone(), &nest.arrays[element.access.array]);
        ((array, index), ir.private(&of.name, of.element))
    };
    let variables: Variables = all.iter().map(variable).collect();
    let users =
        || all.iter().filter(|found| nest.arrays[found.access.array].storage == Storage::Host);
    let variable_of = |found: &Element| variables[&(found.access.array, found.access.index)];
    ir.edit(&nest.body, &mut |ir, statement| {
        let Stmt::For(each) = statement else { return false };
        (each.label == innermost)
            .then(|| {
                ir.loop_like(each, each.range, |ir, index| {
                    ir.set(each.index, index);
                    for found in users() {
                        ir.copy_value(found.access.index);
                        if found.is_loaded {
                            let access = ir.copied_access(&found.access);
                            let old = ir.load(access);
                            ir.assign(variable_of(found), old);
                        }
                    }
                    ir.edit(&each.body, &mut |ir, statement| redirect(ir, statement, &variables));
                    for found in users().filter(|found| found.is_stored) {
                        let (access, new) =
                            (ir.copied_access(&found.access), ir.read(variable_of(found)));
                        ir.store(access, new);
                    }
                })
            })
            .is_some()
    });
    Some(ir.into_nest())
}

/// The legality test: the elements are the same on every trip and surely distinct, and the kernel's
/// proofs cover loading and storing them unconditionally.
fn elements(nest: &Nest, body: &[Stmt], inner: &For, array: ArrayId) -> Option<Vec<Element>> {
    let is_private = nest.arrays[array].storage != Storage::Host;
    let sure: Vec<_> = inner
        .body
        .iter()
        .take_while(|s| jumps_out_of(std::slice::from_ref(s)).is_empty())
        .chain(body)
        .collect();
    let is_sure = |statement: &Stmt| sure.iter().any(|&other| std::ptr::eq(other, statement));
    let touches = |statement: &Stmt, index: Value| {
        nest.access(statement)
            .is_some_and(|(access, _)| (access.array, access.index) == (array, index))
    };
    let mut found: Vec<Element> = Vec::new();
    for (statement, guards) in guarded(nest, body) {
        let Some((access, writes)) = nest.access(statement).filter(|(at, _)| at.array == array)
        else {
            continue;
        };
        // A comparison with loaded data tells the dependence test nothing about the counters.
        let is_about_data = |condition| {
            let operands = nest.op(condition).operands();
            matches!(nest.op(condition), Op::Compare(..))
                && operands.iter().any(
                    |&operand| matches!(nest.op(operand), Op::Load(from) if from.array == array),
                )
        };
        (is_private || !writes || guards.each().all(|(condition, ..)| is_about_data(condition)))
            .then_some(())?;
        if let Some(known) = found.iter_mut().find(|known| known.access.index == access.index) {
            known.is_stored |= writes;
            continue;
        }
        let is_safe = match is_private {
            true => nest.integer(access.index).is_some(),
            false => {
                nest.is_speculable(access.index)
                    && !nest.depends_on(access.index, inner.index)
                    && statements(body)
                        .into_iter()
                        .any(|other| touches(other, access.index) && is_sure(other))
            }
        };
        (is_safe && found.iter().all(|other| differ(nest, other.access.index, access.index)))
            .then_some(())?;
        found.push(Element {
            access: access.clone(),
            is_loaded: !(writes && is_sure(statement)),
            is_stored: writes,
        });
    }
    Some(found)
}
