//! `a[i] = f(a[i - 1])` carries a variable, which may then turn out to be a scan.

use super::scan;
use crate::analysis::dependence::distance::{self, Lag};
use crate::analysis::slice::{self, Checks};
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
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
    let previous = in_slot(&mut ir, slot);
    let carrying = ir.refilled(nest, each.label, |ir| {
        let old = ir.read(previous);
        ir.edit(&each.body, &mut |ir, statement| match *statement {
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

/// The legality test: the loads of what the array's one store wrote in the iteration before.
fn previous_elements(nest: &Nest, array: ArrayId) -> Option<Vec<Value>> {
    let each = nest.outermost().0;
    require(each.body.stores().filter(|to| to.array == array).count() == 1 && !each.body.jumps())?;
    let mut stores = each.body.iter().filter_map(|statement| nest.access(statement));
    let (to, _) = stores.find(|&(to, writes)| writes && to.array == array)?;
    let follows =
        |from: &Access| distance::lag(nest, each, to.index, from.index) == Lag::Exactly(1);
    let mut loads: Vec<_> = each.body.iter().filter_map(Stmt::as_let).collect();
    loads.retain(
        |&it| matches!(nest.op(it), Op::Load(from) if from.array == array && follows(from)),
    );
    Some(loads).filter(|loads| !loads.is_empty())
}
