//! Removes all anti-dependences on an array by loading from a copy of it.
//!
//! ```text
//! for i { for k { s += a[i + k] } a[i] <- s }    =>    old = a; for i { for k { s += old[i + k] } a[i] <- s }
//! ```

use crate::analysis::dependence;
use crate::analysis::dependence::Dependence;
use crate::analysis::dependence::{Direction, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::ir::{
    Array, ArrayId, Binary, Compare, Nest, Place, Rewrite, Scalar, Step, Stmt, statements,
};
use crate::passes::elements::differ;
use crate::passes::planner::Planner;
use crate::passes::space::Space;

/// A copy of an array that is this many times as long as the loop costs more than the loop.
const MOST_ELEMENTS_AN_ITERATION: i128 = 8;

/// The legality test: no load of the array sees a store, given what the launch must then require.
fn only_loads_old_values(nest: &Nest, array: ArrayId) -> Option<Space> {
    let all = statements(&nest.body);
    let accesses = all
        .iter()
        .filter_map(|statement| nest.access(statement))
        .filter(|(at, _)| at.array == array);
    let mut stored = Vec::new();
    for (access, writes) in accesses {
        (writes || stored.iter().all(|&index| differ(nest, index, access.index))).then_some(())?;
        stored.extend(writes.then_some(access.index));
    }
    let is_repeated = |statement: &&Stmt| matches!(statement, Stmt::Loop(_, body) if nest.written_in(body).contains(&array));
    (!all.iter().any(is_repeated)).then_some(())?;

    let ignored: Vec<_> = nest.host_arrays().filter(|&other| other != array).collect();
    let scope = Scope { direction: Direction::Flow, ignored: &ignored, ..Scope::default() };
    let (reach, mut ranges, mut required) = (Reach::new(nest), Ranges::new(nest), Vec::new());
    // The copy is a launch of its own, whose blocks are not the loop's.
    ranges.first_dimension = nest.outermost().0.range.start;
    for each in nest.loops() {
        let Dependence::Independent(conditions) =
            dependence::test(each, &scope, &mut ranges, &reach)
        else {
            return None;
        };
        required.extend(conditions);
    }
    Some(Space { formulas: ranges.formulas, required, ..Space::default() })
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (cx, written) = (planner.cx, nest.written_in(&nest.body));
    let is_wanted = |&array: &ArrayId| {
        let others: Vec<_> = written.iter().copied().filter(|&other| other != array).collect();
        cx.captures.is_dense(array)
            && Space::outermost(nest, &others, cx)
                .is_none_or(|space| space.required.iter().any(|it| it.separates))
    };
    let (array, space) = (&written & &nest.arrays_in(&nest.body, false))
        .into_iter()
        .filter(is_wanted)
        .find_map(|array| Some((array, only_loads_old_values(nest, array)?)))?;
    let (Array { name, element, .. }, length) =
        (&nest.arrays[array], planner.slot("length", Scalar::Usize));
    planner.rewrites.push(Rewrite::AntiDependence(name.clone()));
    planner.push(Step::Measure(array, length));
    planner.pays_if(nest, |ir| {
        let ranges = nest
            .loops()
            .map(|each| each.range)
            .filter(|it| nest.is_uniform(it.start) && nest.is_uniform(it.end));
        let length = ir.input(length);
        let share = ranges.fold(
            ir.with(Binary::Div, length, MOST_ELEMENTS_AN_ITERATION),
            |share, range| {
                let trips = ir.trips(range);
                let trips = ir.with(Binary::Max, trips, 1);
                ir.binary(Binary::Div, share, trips)
            },
        );
        ir.is(share, Compare::Equal, 0)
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

    let mut ir = planner.copier(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let (&Stmt::Let(load), Some((from, _))) = (statement, nest.access(statement)) else {
            return false;
        };
        let index = ir.get(from.index);
        (from.array == array)
            .then(|| {
                let value = ir.fetch(old, index);
                ir.set(load, value);
            })
            .is_some()
    });
    planner.plan(&ir.into_nest())
}
