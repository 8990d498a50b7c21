//! A small array from outside that every iteration fills before it reads it.
//!
//! All iterations but the last get one of their own. The last runs on the user's, and so leaves it
//! as the loop would have. In a wavefront each cell gets one, and the last cell copies its own out.

use super::profit;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use std::collections::BTreeSet;

/// Its elements are copied out one by one.
const LONGEST_IN_A_CELL: i128 = 64;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    require(!nest.outermost().0.body.jumps())?;
    let mut private = None;
    for array in nest.written_in(&nest.body) {
        private = privatised(planner, private.as_ref().unwrap_or(nest), array, 1).or(private);
    }
    let private = private?;
    let [last, count] = planner.sizes(nest, ["last", "iterations"], |ir| {
        let count = ir.trips(nest.outermost().0.range);
        [ir.binary(Sub, (Max, count, 1), 1), count]
    });
    planner.plan(&planner.between(&private, None, last))?;
    planner.serial(nest, [last, count], Place::Target)
}

/// For the cells of a sweep with this many axes, none of them empty. Also gives the arrays that only the last cell now touches.
pub(super) fn in_cells(
    planner: &mut Planner,
    nest: &Nest,
    axes: usize,
) -> (Nest, BTreeSet<ArrayId>) {
    let (mut new, mut arrays) = (nest.clone(), nest.written_in(&nest.body));
    arrays.retain(|&array| {
        let found = planner.attempt(|planner| {
            require(planner.cx.captures.is_dense(array) && !planner.cx.captures.is_coded(array))?;
            privatised(planner, &new, array, axes)
        });
        found.map(|found| new = found).is_some()
    });
    (new, arrays)
}

/// For each loop at this depth that touches the array, the loops down to it. Nothing else may touch it.
fn users<'n>(
    nest: &Nest,
    block: &'n [Stmt],
    array: ArrayId,
    depth: usize,
) -> Option<Vec<Vec<&'n For>>> {
    let Some(depth) = depth.checked_sub(1) else { return Some(vec![Vec::new()]) };
    let mut found = Vec::new();
    for statement in block.iter().filter(|it| !nest.accesses_to(array, it.as_block()).is_empty()) {
        let each = statement.as_for().filter(|each| !each.body.jumps())?;
        let inner = users(nest, &each.body, array, depth)?;
        found.extend(inner.into_iter().map(|inner| [vec![each], inner].concat()));
    }
    Some(found)
}

/// The legality test: each iteration at this depth writes all that any touches, and reads nothing before it does.
fn privatised(planner: &mut Planner, nest: &Nest, array: ArrayId, depth: usize) -> Option<Nest> {
    let length = length(nest, array).filter(|&length| depth == 1 || length <= LONGEST_IN_A_CELL)?;
    let last = users(nest, &nest.body, array, depth)?.pop()?;
    let own = planner.private_array(array, length as u32);
    let mut ir = planner.copier(nest);
    ir.arrays.insert(array, own);
    let mut guard = |ir: &mut Copier, statement: &Stmt| {
        if let Some((access, _)) =
            nest.access(statement).filter(|(access, _)| access.array == array)
        {
            let index = ir.get(access.index);
            ir.guard(Less, index, length);
        }
        false
    };
    ir.edit(&nest.body, &mut |ir, statement| {
        let Some(each) =
            statement.as_for().filter(|it| depth > 1 && it.label == last[depth - 1].label)
        else {
            return guard(ir, statement);
        };
        ir.copy_loop(each, |ir| {
            ir.edit(&each.body, &mut guard);
            copy_out(ir, &last, [own, array], length);
        });
        true
    });
    // A load that could be of any element, at the end, asks whether all have been written.
    let any = Op::Load(ir.element(own, nest.outermost().0.index));
    let probe = ir.apart(|ir| _ = ir.afresh(any, nest.arrays[array].element));
    for loops in users(&ir.nest, ir.current_block(), own, depth)? {
        let body = [&loops[depth - 1].body[..], &probe].concat();
        require(!defined::read_early(&ir.nest, &body).contains(&Cell::Array(own)))?;
    }
    let rewrite = if depth > 1 { Rewrite::Scratch } else { Rewrite::PrivateArray };
    planner.rewrites.push(rewrite(nest.arrays[array].name.clone()));
    Some(ir.into_nest())
}

/// Copies the elements in the last trip of all these loops, which has checked that the user's array has them.
fn copy_out(ir: &mut Copier, loops: &[&For], [from, to]: [ArrayId; 2], length: i128) {
    let is_last = loops.iter().fold(ir.value(true), |all, each| {
        let (index, Range { end, inclusive, .. }) = (ir.get(each.index), ir.range(each.range));
        ir.binary(And, all, (Equal, (Add, index, i128::from(!inclusive)), end))
    });
    ir.when(is_last, |ir| {
        // With constant indices, the array can stay in registers.
        for at in 0..length {
            let at = ir.size(at);
            let value = ir.fetch(from, at);
            ir.put(to, at, value);
        }
    });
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
