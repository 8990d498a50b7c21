//! A small array from outside that every iteration fills before it reads it.
//!
//! All iterations but the last get one of their own. The last runs on the user's, and so leaves it
//! as the loop would have.

use super::profit;
use crate::ir::defined::{self, Cell};
use crate::ir::{ArrayId, Binary, Compare, Nest, Op, Place, Rewrite, Stmt, Value, jumps_out_of};
use crate::passes::planner::Planner;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    jumps_out_of(&nest.outermost().0.body).is_empty().then_some(())?;
    let mut private = None;
    for array in nest.written_in(&nest.body) {
        private = privatised(planner, private.as_ref().unwrap_or(nest), array).or(private);
    }
    let private = private?;
    let [last, count] = planner.sizes(nest, ["last", "iterations"], |ir| {
        let count = ir.trips(nest.outermost().0.range);
        let some = ir.with(Binary::Max, count, 1);
        [ir.with(Binary::Sub, some, 1), count]
    });
    let earlier = planner.between(&private, None, last);
    planner.plan(&earlier)?;
    planner.serial(nest, [last, count], Place::Target)
}

/// The legality test: each iteration writes all that any touches, and reads nothing before it does.
fn privatised(planner: &mut Planner, nest: &Nest, array: ArrayId) -> Option<Nest> {
    let accesses = nest.accesses_to(array, &nest.body);
    let ends =
        accesses.iter().filter(|(_, writes)| *writes).filter_map(|(to, _)| end_of(nest, to.index));
    let length = ends.max().filter(|length| (1..=profit::LONGEST_PRIVATE).contains(length))?;

    let own = planner.private_array(array, length as u32);
    let mut ir = planner.copier(nest);
    ir.arrays.insert(array, own);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Some((access, _)) =
            nest.access(statement).filter(|(access, _)| access.array == array)
        {
            let (index, length) = (ir.get(access.index), ir.size(length));
            ir.guard(Compare::Less, index, length);
        }
        false
    });
    // A load that could be of any element, at the end, asks whether all have been written.
    let mut probe = Nest::clone(&ir.nest);
    let access = ir.element(own, nest.outermost().0.index);
    let any = probe.values.alloc(crate::ir::Definition {
        op: Op::Load(access),
        ty: nest.arrays[array].element,
        varies_in: None,
    });
    let body = [ir.current_block().last()?.blocks()[0].clone(), vec![Stmt::Let(any)]].concat();
    if defined::read_early(&probe, &body).contains(&Cell::Array(own)) {
        return None;
    }
    planner.rewrites.push(Rewrite::PrivateArray(nest.arrays[array].name.clone()));
    Some(ir.into_nest())
}

/// One more than the greatest value of a constant, or of a counter with a constant range.
fn end_of(nest: &Nest, index: Value) -> Option<i128> {
    let Op::Index(label) = *nest.op(index) else { return Some(nest.integer(index)? + 1) };
    let range = nest.counted_loop(label).range;
    Some(nest.integer(range.end)? + i128::from(range.inclusive))
}
