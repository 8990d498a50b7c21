//! A small array from outside that every iteration fills before it reads it.
//!
//! All iterations but the last get one of their own. The last runs on the user's, and so leaves it
//! as the loop would have.

use super::profit;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    require(!nest.outermost().0.body.jumps())?;
    let mut private = None;
    for array in nest.written_in(&nest.body) {
        private = privatised(planner, private.as_ref().unwrap_or(nest), array).or(private);
    }
    let private = private?;
    let [last, count] = planner.sizes(nest, ["last", "iterations"], |ir| {
        let count = ir.trips(nest.outermost().0.range);
        [ir.binary(Sub, (Max, count, 1), 1), count]
    });
    planner.plan(&planner.between(&private, None, last))?;
    planner.serial(nest, [last, count], Place::Target)
}

/// The legality test: each iteration writes all that any touches, and reads nothing before it does.
fn privatised(planner: &mut Planner, nest: &Nest, array: ArrayId) -> Option<Nest> {
    let length = length(nest, array)?;
    let own = planner.private_array(array, length as u32);
    let mut ir = planner.copier(nest);
    ir.arrays.insert(array, own);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Some((access, _)) =
            nest.access(statement).filter(|(access, _)| access.array == array)
        {
            let index = ir.get(access.index);
            ir.guard(Less, index, length);
        }
        false
    });
    // A load that could be of any element, at the end, asks whether all have been written.
    let any = Op::Load(ir.element(own, nest.outermost().0.index));
    let probe = ir.apart(|ir| _ = ir.afresh(any, nest.arrays[array].element));
    let body = [ir.current_block().last()?.blocks()[0].clone(), probe].concat();
    require(!defined::read_early(&ir.nest, &body).contains(&Cell::Array(own)))?;
    planner.rewrites.push(Rewrite::PrivateArray(nest.arrays[array].name.clone()));
    Some(ir.into_nest())
}

/// How far the stores with plain indices fill it, if a thread has room for that.
pub(super) fn length(nest: &Nest, array: ArrayId) -> Option<i128> {
    let ends =
        nest.body.stores().filter(|to| to.array == array).filter_map(|to| end_of(nest, to.index));
    ends.max().filter(|length| (1..=profit::LONGEST_PRIVATE).contains(length))
}

/// One more than the greatest value of a constant, or of a counter with a constant range.
fn end_of(nest: &Nest, index: Value) -> Option<i128> {
    let Op::Index(label) = *nest.op(index) else { return Some(nest.integer(index)? + 1) };
    let range = nest.counted_loop(label).range;
    Some(nest.integer(range.end)? + i128::from(range.inclusive))
}
