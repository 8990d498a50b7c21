//! `a[i] = f(a[i - 1])` carries a variable, which may then turn out to be a scan.

use super::scan;
use crate::analysis::dependence::distance;
use crate::analysis::dependence::distance::Lag;
use crate::analysis::slice::{self, Checks};
use crate::ir::defined::Cell;
use crate::ir::{ArrayId, Binary, Nest, Op, Place, Rewrite, Stmt, Value, jumps_out_of};
use crate::passes::planner::{Planner, in_slot};

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (each, prelude) = nest.outermost();
    let found = nest
        .written_in(&nest.body)
        .into_iter()
        .map(|array| (array, previous_elements(nest, array)));
    let (array, loads) = found.filter_map(|(array, loads)| Some((array, loads?))).next()?;
    (!planner.in_order.contains(&Cell::Array(array))).then_some(())?;
    let name = &nest.arrays[array].name;
    let slot = planner.slot(name, nest.arrays[array].element);
    planner.rewrites.push(Rewrite::Recurrence(name.clone()));

    // The first iteration finds its predecessor's element in memory.
    let is_first_load =
        |statement: &Stmt| matches!(*statement, Stmt::Let(value) if value == loads[0]);
    let mut body = slice::ahead(nest, &each.body, &is_first_load, &[], Checks::Guards)?;
    let mut ir = planner.copier(nest);
    body.push(Stmt::Assign(in_slot(&mut ir, slot), loads[0]));
    let fetch = ir.nest.with_iteration(body);
    let first = planner.sizes(nest, ["start", "end"], |ir| {
        let count = ir.trips(each.range);
        [ir.size(0), ir.with(Binary::Min, count, 1)]
    });
    planner.serial(&fetch, first, Place::Target)?;

    let mut ir = planner.copier(nest);
    let previous = in_slot(&mut ir, slot);
    ir.copy(prelude);
    ir.loop_like(each, each.range, |ir, index| {
        ir.set(each.index, index);
        let old = ir.read(previous);
        ir.edit(&each.body, &mut |ir, statement| match *statement {
            Stmt::Let(value) if loads.contains(&value) => {
                ir.set(value, old);
                true
            }
            Stmt::Store(ref to, value) if to.array == array => {
                let value = ir.get(value);
                ir.assign(previous, value);
                false
            }
            _ => false,
        });
    });
    let carrying = ir.into_nest();
    planner.attempt(|planner| scan::plan(planner, &carrying)).or_else(|| plan(planner, &carrying))
}

/// The legality test: the loads of what the array's one store wrote in the iteration before.
fn previous_elements(nest: &Nest, array: ArrayId) -> Option<Vec<Value>> {
    let each = nest.outermost().0;
    let stores =
        nest.accesses_to(array, &each.body).into_iter().filter(|(_, writes)| *writes).count();
    (stores == 1 && jumps_out_of(&each.body).is_empty()).then_some(())?;
    let stored = each.body.iter().find_map(|statement| match statement {
        Stmt::Store(to, _) if to.array == array => Some(to.index),
        _ => None,
    })?;
    let loads = each.body.iter().filter_map(|statement| match *statement {
        Stmt::Let(value)
            if let Op::Load(from) = nest.op(value)
                && from.array == array =>
        {
            (distance::lag(nest, each, stored, from.index) == Lag::Exactly(1)).then_some(value)
        }
        _ => None,
    });
    Some(loads.collect::<Vec<_>>()).filter(|loads| !loads.is_empty())
}
