//! Keeps in variables the elements that an iteration of a contraction works on: `c[i * n + j]`, or those
//! of a small local array. The user's are loaded before the loops and stored after them.
//!
//! Where a test of the counters stands before each access, the launch's proofs may rest on it. The load is
//! then speculative, and a flag says whether any trip has stored.

use super::chain::position_of;
use super::normal::Form;
use crate::analysis::guards::{Guards, guarded, is_about_data};
use crate::ir::capture::Captures;
use crate::ir::{Access, ArrayId, Cell, Code, Copier, For, Nest, Op, Scalar, Stmt, Storage, Value};
use crate::passes::elements::Variables;
use crate::passes::elements::{differ, redirect};
use std::collections::BTreeSet;

struct Element {
    access: Access,
    /// Whether its old value may be seen.
    is_loaded: bool,
    is_stored: bool,
    /// Whether the proofs cover it only on the trips that touch it.
    is_unsure: bool,
}

/// The statements around the loop that run whenever it does, and the loop's position among them.
fn stretch<'n>(block: &'n [Stmt], root: &For) -> Option<(&'n [Stmt], usize)> {
    let at = position_of(root.label, block)?;
    if !matches!(&block[at], Stmt::For(each) if each.label == root.label) {
        return block[at].blocks().into_iter().find_map(|inner| stretch(inner, root));
    }
    let jumps = |statement: &Stmt| statement.jumps() || statement.checks().next().is_some();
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
    let unsure = || users.iter().filter(|found| found.is_unsure);
    let flag = |found: &Element| {
        ((found.access.array, found.access.index), ir.private("is_stored", Scalar::Bool))
    };
    let flags: Variables = unsure().filter(|found| found.is_stored).map(flag).collect();
    let flag_of = |at: &Access| flags.get(&(at.array, at.index)).copied();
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
        flags.values().for_each(|&flag| ir.update(flag, false));
        ir.edit(stretch, &mut |ir, statement| {
            if let Stmt::Store(to, _) = statement {
                flag_of(to).into_iter().for_each(|flag| ir.update(flag, true));
            }
            redirect(ir, statement, &variables)
        });
        for found in users.iter().filter(|found| found.is_stored) {
            let store = |ir: &mut Copier| {
                let (access, new) = (ir.copied_access(&found.access), ir.read(variable_of(found)));
                ir.store(access, new);
            };
            match flag_of(&found.access) {
                Some(flag) => ir.when(flag, store),
                None => store(ir),
            }
        }
        true
    });
    let unsure: BTreeSet<_> = unsure().map(variable_of).collect();
    Some(Form { nest: ir.into_nest(), speculates: !unsure.is_empty(), unsure, ..form })
}

/// The legality test: the elements are the same on every trip and surely distinct. Either the kernel's proofs
/// cover loading and storing them unconditionally, or only the trips touch the array.
fn elements(nest: &Nest, body: &[Stmt], chain: &[&For], array: ArrayId) -> Option<Vec<Element>> {
    let (is_private, step) = (nest.is_private(Cell::Array(array)), &chain[chain.len() - 1].body);
    let sure: Vec<_> = step.iter().take_while(|it| !it.jumps()).chain(body).collect();
    let is_sure = |statement: &Stmt| sure.iter().any(|&other| std::ptr::eq(other, statement));
    let is_in_step = |statement: &Stmt| step.walk().any(|other| std::ptr::eq(other, statement));
    let all = guarded(nest, body).into_iter().filter_map(|(statement, guards)| {
        let (access, writes) = nest.access(statement).filter(|(at, _)| at.array == array)?;
        Some((statement, guards, access, writes))
    });
    let all: Vec<_> = all.collect();
    let is_free = |guards: &Guards| guards.each().all(|it| is_about_data(nest, it.0));
    // A comparison with the element tells the dependence test nothing about the counters.
    let compares_it = |condition| {
        let is_own = |side: &Value| nest.op(*side).cell() == Some(Cell::Array(array));
        matches!(nest.op(condition), Op::Compare(..))
            && nest.op(condition).operands().iter().any(is_own)
    };

    let mut found: Vec<Element> = Vec::new();
    for &(first, _, access, writes) in &all {
        if found.iter().any(|known| known.access.index == access.index) {
            continue;
        }
        let own = || all.iter().filter(|it| it.2.index == access.index);
        let stores = || own().filter(|it| it.3);
        let may_load =
            own().any(|(it, guards, ..)| is_sure(it) || is_in_step(it) && is_free(guards));
        let is_harmless = |condition| is_about_data(nest, condition) || compares_it(condition);
        let may_store = stores().any(|it| is_sure(it.0))
            || stores().all(|it| it.1.each().all(|guard| is_harmless(guard.0)));
        let is_unsure = !(is_private || may_load && may_store);
        let is_fixed = match is_private {
            true => nest.integer(access.index).is_some(),
            false => {
                nest.is_speculable(access.index)
                    && chain.iter().all(|each| !nest.depends_on(access.index, each.index))
            }
        };
        let is_apart = found.iter().all(|other| differ(nest, other.access.index, access.index));
        (is_fixed && is_apart && (!is_unsure || all.iter().all(|it| is_in_step(it.0))))
            .then_some(())?;
        found.push(Element {
            access: access.clone(),
            is_loaded: !(writes && is_sure(first)),
            is_stored: stores().next().is_some(),
            is_unsure,
        });
    }
    Some(found)
}
