//! Keeps in variables the elements that an iteration of a contraction works on: `c[i * n + j]`, or those
//! of a small local array. The user's are loaded before the loops and stored after them.

use super::chain::position_of;
use super::normal::Form;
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

/// The statements around the loop that run whenever it does, and the loop's position among them.
fn stretch<'n>(block: &'n [Stmt], root: &For) -> Option<(&'n [Stmt], usize)> {
    let at = position_of(root.label, block)?;
    if !matches!(&block[at], Stmt::For(each) if each.label == root.label) {
        return block[at].blocks().into_iter().find_map(|inner| stretch(inner, root));
    }
    let jumps = |statement: &Stmt| !jumps_out_of(std::slice::from_ref(statement)).is_empty();
    let start = block[..at].iter().rposition(jumps).map_or(0, |last| last + 1);
    let length = block[start..].iter().position(jumps).unwrap_or(block.len() - start);
    Some((&block[start..start + length], at - start))
}

/// The form with nothing stored in its chain of loops.
pub fn promote(form: Form, captures: &Captures) -> Option<Form> {
    let (nest, [.., chain]) = (&form.nest, form.loops());
    let (whole, at) = stretch(&nest.body, chain[0])?;
    let is_users = |array: &ArrayId| nest.arrays[*array].storage == Storage::Host;
    let [loaded, stored] = [false, true].map(|writes| nest.arrays_in(&chain[0].body, writes));
    let forwarded = &nest.written_in(&whole[..at]) & &nest.arrays_in(&whole[..=at], false);
    let mut local = &loaded | &stored;
    local.retain(|&array| matches!(nest.arrays[array].storage, Storage::Private { .. }));
    let users: Vec<_> = (&stored | &forwarded).into_iter().filter(is_users).collect();
    if users.is_empty() && local.is_empty() {
        return Some(form);
    }
    (!users.iter().any(|&array| captures.is_coded(array))).then_some(())?;

    let all_in = |block: &[Stmt], arrays: &[ArrayId]| {
        let all = arrays.iter().map(|&array| elements(nest, block, &chain, array));
        Some(all.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect::<Vec<_>>())
    };
    let local = all_in(&nest.body, &Vec::from_iter(local))?;
    // What follows the loops may store to other elements, as to a mirror image.
    let (stretch, users) =
        [whole, &whole[..=at]].into_iter().find_map(|it| Some((it, all_in(it, &users)?)))?;

    let mut ir = Copier::new(nest);
    let mut variable = |Element { access: Access { array, index, .. }, .. }: &Element| {
        let of = &nest.arrays[*array];
        ((*array, *index), ir.private(&of.name, of.element))
    };
    let everywhere: Variables = local.iter().map(&mut variable).collect();
    let variables: Variables = users.iter().map(variable).chain(everywhere.clone()).collect();
    let variable_of = |found: &Element| variables[&(found.access.array, found.access.index)];
    ir.edit(&nest.body, &mut |ir, statement| {
        if !std::ptr::eq(statement, &stretch[0]) {
            return stretch.as_ptr_range().contains(&std::ptr::from_ref(statement))
                || redirect(ir, statement, &everywhere);
        }
        for found in &users {
            ir.copy_value(found.access.index);
            if found.is_loaded {
                let access = ir.copied_access(&found.access);
                let old = ir.load(access);
                ir.assign(variable_of(found), old);
            }
        }
        ir.edit(stretch, &mut |ir, statement| redirect(ir, statement, &variables));
        for found in users.iter().filter(|found| found.is_stored) {
            let (access, new) = (ir.copied_access(&found.access), ir.read(variable_of(found)));
            ir.store(access, new);
        }
        true
    });
    Some(Form { nest: ir.into_nest(), ..form })
}

/// The legality test: the elements are the same on every trip and surely distinct, and the kernel's
/// proofs cover loading and storing them unconditionally.
fn elements(nest: &Nest, body: &[Stmt], chain: &[&For], array: ArrayId) -> Option<Vec<Element>> {
    let is_private = nest.arrays[array].storage != Storage::Host;
    let sure: Vec<_> = chain[chain.len() - 1]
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
        let is_surely_stored = || {
            sure.iter()
                .any(|other| matches!(other, Stmt::Store(..)) && touches(other, access.index))
        };
        (is_private
            || !writes
            || is_surely_stored()
            || guards.each().all(|(condition, ..)| is_about_data(condition)))
        .then_some(())?;
        if let Some(known) = found.iter_mut().find(|known| known.access.index == access.index) {
            known.is_stored |= writes;
            continue;
        }
        let is_safe = match is_private {
            true => nest.integer(access.index).is_some(),
            false => {
                nest.is_speculable(access.index)
                    && chain.iter().all(|each| !nest.depends_on(access.index, each.index))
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
