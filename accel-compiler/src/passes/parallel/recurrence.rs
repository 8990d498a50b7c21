//! `a[i] = f(a[i - 1])` carries a variable, which may then turn out to be a scan.

use super::scan;
use crate::analysis::dependence::distance::{self, Lag};
use crate::analysis::slice::{self, Checks};
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let joined =
        nest.updated_in(&nest.body).into_iter().find_map(|array| with_one_store(nest, array));
    let nest = joined.as_ref().unwrap_or(nest);
    let (each, mut written) = (nest.outermost().0, nest.written_in(&nest.body).into_iter());
    let (array, loads) =
        written.find_map(|array| Some((array, previous_elements(nest, array)?)))?;
    require(!planner.in_order.contains(&Cell::Array(array)))?;
    let name = &nest.arrays[array].name;
    let slot = planner.slot(name, nest.arrays[array].element);
    planner.rewrites.push(Rewrite::Recurrence(name.clone()));

    // The first iteration finds its predecessor's element in memory.
    let is_first_load = |statement: &Stmt| statement.as_let() == Some(loads[0]);
    let mut body = slice::ahead(nest, &each.body, &is_first_load, &[], Checks::Guards)?;
    let mut ir = planner.copier(nest);
    body.push(Stmt::Assign(in_slot(&mut ir, slot), loads[0]));
    let fetch = ir.nest.with_iteration(body);
    let first = planner.sizes(nest, ["start", "end"], |ir| {
        let count = ir.trips(each.range);
        [ir.size(0), ir.binary(Min, count, 1)]
    });
    planner.serial(&fetch, first, Place::Target)?;

    let mut ir = planner.copier(nest);
    let (previous, narrow) =
        (in_slot(&mut ir, slot), narrow_steps(nest, array).unwrap_or_default());
    let carrying = ir.refilled(nest, each.label, |ir| {
        let is_outside = |step: &&Value| nest.outermost().1.contains(&Stmt::Let(**step));
        narrow.iter().filter(is_outside).for_each(|&step| guard_exact(ir, nest, step));
        let old = ir.read(previous);
        ir.edit(&each.body, &mut |ir, statement| match *statement {
            Stmt::Let(step) if narrow.contains(&step) => {
                ir.copy(statement.as_block());
                guard_exact(ir, nest, step);
                true
            }
            Stmt::Let(value) if loads.contains(&value) => ir.replace(value, old),
            Stmt::Store(ref to, value) if to.array == array => {
                ir.update(previous, ir.get(value));
                false
            }
            _ => false,
        });
    });

    planner.attempt(|planner| scan::plan(planner, &carrying)).or_else(|| plan(planner, &carrying))
}

/// For an element that is built up in several statements, as in `a[i] = a[i - 1]; a[i] += x`. Only the last stores it.
fn with_one_store(nest: &Nest, array: ArrayId) -> Option<Nest> {
    let each = nest.outermost().0;
    let all = nest.accesses_to(array, &each.body);
    let own = all.iter().find(|it| it.1)?.0.index;
    let mut left = all.iter().filter(|it| it.1).count();
    let outer = each.body.iter().filter_map(|it| nest.access(it)).filter(|it| it.0.array == array);
    let is_known = |&(at, writes): &(&Access, bool)| {
        at.index == own || !writes && distance::lag(nest, each, own, at.index) == Lag::Exactly(1)
    };
    require(
        left > 1 && outer.count() == all.len() && all.iter().all(is_known) && !each.body.jumps(),
    )?;
    let mut held = None;
    Some(Copier::new(nest).edited(nest, &mut |ir, statement| {
        let is_own =
            nest.access(statement).is_some_and(|(at, _)| (at.array, at.index) == (array, own));
        match *statement {
            Stmt::Let(load) if is_own && let Some(value) = held => ir.replace(load, value),
            Stmt::Store(_, value) if is_own => {
                (held, left) = (Some(ir.get(value)), left - 1);
                left > 0
            }
            _ => false,
        }
    }))
}

/// The legality test: the loads of what the array's one store wrote in the iteration before.
fn previous_elements(nest: &Nest, array: ArrayId) -> Option<Vec<Value>> {
    let each = nest.outermost().0;
    require(each.body.stores().filter(|to| to.array == array).count() == 1 && !each.body.jumps())?;
    let mut stores = each.body.iter().filter_map(|statement| nest.access(statement));
    let (to, _) = stores.find(|&(to, writes)| writes && to.array == array)?;
    let follows = |from: &Access| match narrow_steps(nest, array) {
        Some(steps) if !steps.is_empty() => {
            let stride =
                nest.stride(to.index, each.index).filter(|it| (1..1 << 20).contains(&it.abs()));
            let [stored, loaded] = [to, from].map(|at| nest.polynomial(at.index));
            stride.is_some()
                && stored.atoms().all(|atom| atom == each.index || nest.is_uniform(atom))
                && stored.minus(&loaded).and_then(|gap| gap.as_constant()) == stride
        }
        _ => distance::lag(nest, each, to.index, from.index) == Lag::Exactly(1),
    };
    let mut loads: Vec<_> = each.body.iter().filter_map(Stmt::as_let).collect();
    loads.retain(
        |&it| matches!(nest.op(it), Op::Load(from) if from.array == array && follows(from)),
    );
    Some(loads).filter(|loads| !loads.is_empty())
}

/// The operations in the array's indices that start from or end in fewer than 64 bits, if a guard can show that none wraps.
fn narrow_steps(nest: &Nest, array: ArrayId) -> Option<Vec<Value>> {
    let mut steps = Vec::new();
    for (at, _) in nest.accesses_to(array, &nest.outermost().0.body) {
        Polynomial::of(nest, at.index, &mut steps);
    }
    steps
        .retain(|&step| nest.ty(step).bits().min(nest.ty(nest.op(step).operands()[0]).bits()) < 64);
    let can_guard =
        |&step: &Value| matches!(nest.op(step), Op::Binary(Add | Sub | Mul, ..) | Op::Cast(_));
    steps.iter().all(can_guard).then_some(steps)
}

fn guard_exact(ir: &mut Copier, nest: &Nest, step: Value) {
    match *nest.op(step) {
        Op::Binary(op, a, b) => {
            let (a, b) = (ir.get(a), ir.get(b));
            ir.unwrapped(op, a, b);
        }
        Op::Cast(a) if nest.ty(step).bits() < 64 => {
            let [before, after] = [a, step].map(|old| ir.get(old));
            let [before, after] = [before, after].map(|value| ir.cast(value, Scalar::I64));
            ir.guard(Equal, before, after);
        }
        _ => {}
    }
}
