//! Scalar promotion: an element that all iterations update is kept in a variable.
//!
//! ```text
//! for i { out[0] <- out[0] + x[i] }    =>    s = out[0]; for i { s <- s + x[i] }; out[0] <- s
//! ```
//!
//! The variable may then be a reduction, a scan or whatever else a variable can be.

use crate::analysis::rounding;
use crate::ir::prelude::*;
use crate::passes::elements::{Variables, redirect};
use crate::passes::planner::{Planner, in_slot};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// Each may become a reduction.
const MOST_ELEMENTS: usize = 16;

/// For the arrays of which it stores to fixed elements only.
pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    promote(planner, nest, |nest, access, writes| {
        if writes { nest.is_uniform(access.index) } else { nest.is_arithmetic(access.index) }
    })
}

/// For all arrays, in the hope that their other accesses miss those elements.
pub(super) fn among_other_stores(planner: &mut Planner, nest: &Nest) -> Option<()> {
    promote(planner, nest, |_, _, _| true)
}

/// With the loops over a few elements written out, as over the axes of a bounding box.
fn unrolled(nest: &Nest) -> Cow<'_, Nest> {
    let mut picking = BTreeSet::new();
    for array in nest.written_in(&nest.body) {
        let accesses = nest.accesses_to(array, &nest.body).into_iter();
        let few: Vec<_> =
            accesses.filter_map(|(at, writes)| Some((writes, pickers(nest, at.index)?))).collect();
        if few.iter().any(|&(writes, _)| writes) {
            picking.extend(few.into_iter().flat_map(|(_, loops)| loops));
        }
    }
    if picking.is_empty() {
        return Cow::Borrowed(nest);
    }
    Cow::Owned(Copier::new(nest).edited(nest, &mut |ir, statement| {
        ir.unroll_where(statement, MOST_ELEMENTS as i128, &|each| picking.contains(&each.label))
    }))
}

/// The inner loops whose counters give an index, if it takes few values and the same in each iteration.
fn pickers(nest: &Nest, index: Value) -> Option<BTreeSet<Label>> {
    require(nest.is_arithmetic(index))?;
    let (mut loops, mut elements, mut pending) = (BTreeSet::new(), 1, vec![index]);
    while let Some(value) = pending.pop() {
        for part in nest.parts(value) {
            let &Op::Index(label) = nest.op(part) else { continue };
            require(label != nest.outermost().0.label)?;
            if loops.insert(label) {
                let range = nest.counted_loop(label).range;
                if nest.is_fixed(range) {
                    elements *= nest.constant_trips(range, MOST_ELEMENTS as i128)?.count();
                    require(elements <= MOST_ELEMENTS)?;
                }
                pending.extend([range.start, range.end]);
            }
        }
    }
    Some(loops)
}

/// It is legal under the guards that the elements exist, and that no other access reaches them.
fn promote(
    planner: &mut Planner,
    nest: &Nest,
    admits: fn(&Nest, &Access, bool) -> bool,
) -> Option<()> {
    let (nest, mut slots, mut lengths) = (&*unrolled(nest), Vec::new(), BTreeMap::new());
    for array in nest.written_in(&nest.body) {
        let accesses = nest.accesses_to(array, &nest.body);
        let stored = accesses.iter().filter(|(_, writes)| *writes).map(|(to, _)| to.index);
        let indices: BTreeSet<_> =
            stored.filter(|&index| nest.is_uniform(index) && nest.is_speculable(index)).collect();
        let is_free =
            planner.cx.captures.is_dense(array) && !planner.in_order.contains(&Cell::Array(array));
        let is_admitted = accesses.iter().all(|&(access, writes)| admits(nest, access, writes));
        if indices.is_empty() || !is_free || !is_admitted {
            continue;
        }
        let (Array { name, element, .. }, length) =
            (&nest.arrays[array], planner.slot("length", Scalar::Usize));
        slots.extend(indices.into_iter().map(|at| ((array, at), planner.slot(name, *element))));
        planner.rewrites.push(Rewrite::Promotion(name.clone()));
        planner.push(Step::Measure(array, length));
        lengths.insert(array, length);
    }
    require((1..=MOST_ELEMENTS).contains(&slots.len()))?;
    let once = planner.sizes(nest, ["start", "end"], |ir| {
        for &((array, index), _) in &slots {
            let (index, length) = (ir.copy_value(index), ir.input(lengths[&array]));
            ir.guard(Less, index, length);
        }
        [ir.size(0), ir.size(1)]
    });
    let with_variables = |planner: &Planner| {
        let mut ir = planner.copier(nest);
        let variables: Variables =
            slots.iter().map(|&(element, slot)| (element, in_slot(&mut ir, slot))).collect();
        (ir, variables)
    };
    let exchange = |planner: &mut Planner, is_store: bool| {
        let (mut ir, variables) = with_variables(planner);
        let bounds = [ir.size(0), ir.size(1)];
        ir.each(bounds, |ir, _| {
            for (&(array, index), &variable) in &variables {
                let index = ir.copy_value(index);
                let value = if is_store { ir.read(variable) } else { ir.fetch(array, index) };
                if is_store { ir.put(array, index, value) } else { ir.assign(variable, value) }
            }
        });
        planner.serial(&ir.into_nest(), once, Place::Target)
    };
    exchange(planner, false)?;

    let (mut ir, variables) = with_variables(planner);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Some((access, _)) = nest.access(statement) else { return false };
        for &(_, index) in
            variables.keys().filter(|it| it.0 == access.array && it.1 != access.index)
        {
            let (own, other) = (ir.get(access.index), ir.copy_value(index));
            ir.rule_out((Equal, own, other));
        }
        redirect(ir, statement, &variables)
    });
    let promoted = ir.into_nest();
    let in_order = rounding::in_order(&promoted, &promoted.outermost().0.body);
    require(in_order.is_subset(&planner.in_order))?;
    planner.plan(&promoted)?;
    exchange(planner, true)
}
