//! Removes all anti-dependences on an array by loading from a copy of it.
//!
//! ```text
//! for i { for k { s += a[i + k] } a[i] <- s }    =>    old = a; for i { for k { s += old[i + k] } a[i] <- s }
//! ```

use crate::analysis::dependence::{self, Dependence, Direction, Scope};
use crate::analysis::ranges::Ranges;

use crate::ir::prelude::*;
use crate::passes::elements::differ;
use crate::passes::planner::Planner;
use crate::passes::space::Space;

/// A copy of an array that is this many times as long as the loop costs more than the loop.
const MOST_ELEMENTS_AN_ITERATION: i128 = 8;

/// The legality test: no load of the array sees a store, given what the launch must then require.
fn only_loads_old_values(nest: &Nest, array: ArrayId) -> Option<Space> {
    let mut stored = Vec::new();
    for (access, writes) in nest.accesses_to(array, &nest.body) {
        require(writes || stored.iter().all(|&index| differ(nest, index, access.index)))?;
        stored.extend(writes.then_some(access.index));
    }
    let is_repeated =
        |it: &Stmt| matches!(it, Stmt::Loop(_, body) if nest.written_in(body).contains(&array));
    require(!nest.body.walk().any(is_repeated))?;

    let ignored: Vec<_> = nest.host_arrays().filter(|&other| other != array).collect();
    let scope = Scope { direction: Direction::Flow, ignored: &ignored, ..Scope::default() };
    let (mut ranges, mut required) = (Ranges::new(nest), Vec::new());
    // The copy is a launch of its own, whose blocks are not the loop's.
    ranges.first_dimension = nest.outermost().0.range.start;
    for each in nest.loops() {
        let found = dependence::test(each, &scope, &mut ranges);
        let Dependence::Independent(conditions) = found else { return None };
        required.extend(conditions);
    }
    Some(Space { formulas: ranges.formulas, required, ..Space::default() })
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (cx, updated) = (planner.cx, nest.updated_in(&nest.body));
    let may_fail = |space: Space| space.required.iter().any(|condition| condition.separates);
    let is_wanted = |&array: &ArrayId| {
        cx.captures.is_dense(array) && Space::for_array(nest, array, cx).is_none_or(may_fail)
    };
    let mut wanted = updated.into_iter().filter(is_wanted);
    let (array, space) =
        wanted.find_map(|array| Some((array, only_loads_old_values(nest, array)?)))?;
    let (Array { name, element, .. }, length) =
        (&nest.arrays[array], planner.slot("length", Scalar::Usize));
    planner.rewrites.push(Rewrite::AntiDependence(name.clone()));
    planner.push(Step::Measure(array, length));
    planner.pays_if(nest, |ir| {
        let mut share = ir.binary(Div, length, MOST_ELEMENTS_AN_ITERATION);
        for each in nest.loops().filter(|each| nest.is_fixed(each.range)) {
            let trips = ir.trips(each.range);
            share = ir.binary(Div, share, (Max, trips, 1));
        }
        ir.compare(Equal, share, 0)
    });
    let old = planner.scratch("old", *element, length);
    let mut ir = planner.copier(nest);
    let all = [ir.size(0), ir.input(length)];
    ir.each(all, |ir, index| {
        let value = ir.fetch(array, index);
        ir.put(old, index, value);
    });
    let copy = planner.stage(ir.into_nest(), space)?;
    planner.run(copy, Place::Target);

    planner.plan(&planner.copier(nest).edited(nest, &mut |ir, statement| match *statement {
        Stmt::Let(load)
            if let Op::Load(from) = nest.op(load)
                && from.array == array =>
        {
            let value = ir.fetch(old, ir.get(from.index));
            ir.replace(load, value)
        }
        _ => false,
    }))
}
