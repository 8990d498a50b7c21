//! An iteration with long inner loops gets a workgroup, whose threads share those loops. That fills the
//! GPU where the rows are few, and coalesces the accesses along a row.
//!
//! The kernel stays as it is for rayon, and for launches with short rows.

use crate::analysis::dependence::distance;
use crate::analysis::magnitudes;
use crate::analysis::termination::inner_loops;
use crate::ir::{
    ArrayId, Compare, Copier, For, Hints, Kernel, Nest, ParOp, Range, Schedule, Segment, Stmt,
    Storage, Task, statements,
};
use crate::passes::context::Context;
use crate::passes::space::Space;
use crate::passes::version::launch;
use std::collections::BTreeSet;

/// A segment counts in 32 bits.
const LONGEST: i128 = 1 << 31;
/// Shorter rows would leave most of a workgroup idle.
const SHORTEST: i128 = 256;
const MOST_LOOPS: usize = 6;

/// The same nest, with the same arguments, as a kernel for long rows.
pub fn kernel(plain: &Kernel, cx: &Context) -> Option<Kernel> {
    let nest = &plain.nest;
    (plain.program.is_none() && plain.is_one_loop() && cx.own.directives.hints == Hints::default())
        .then_some(())?;
    let mut segments = segments(plain)?;
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Stmt::For(each) = statement
            && let Some(end) = nest.uniform_limit(each.range.end)
            && segments.iter().any(|segment| segment.label == each.label)
        {
            let (trips, limit) = (ir.trips(Range { end, ..each.range }), ir.size(LONGEST));
            ir.guard(Compare::Less, trips, limit);
        }
        false
    });
    let coalesces = segments.iter().any(|segment| coalesces(nest, segment));
    segments.iter_mut().for_each(|segment| segment.label = ir.label(segment.label));
    let nested = plain.nested.iter().map(|(&label, op)| (ir.label(label), op.clone())).collect();
    let mut kernel = Space::of(plain).kernel(ir.into_nest(), plain.op.clone(), cx);
    launch::version(&mut kernel);
    (kernel.nested, kernel.remarks) = (nested, plain.remarks.clone());
    kernel.schedule = Schedule { segments, coalesces, ..Schedule::default() };
    Some(kernel)
}

/// Whether the loop goes along rows that lie far apart.
fn coalesces(nest: &Nest, segment: &Segment) -> bool {
    let (outer, inner) = (nest.outermost().0, nest.counted_loop(segment.label));
    statements(&inner.body).into_iter().filter_map(|s| nest.access(s)).any(|(access, _)| {
        let is_near =
            |counter| nest.stride(access.index, counter).map(i128::abs).filter(|&s| s <= 4);
        is_near(inner.index) > Some(0) && is_near(outer.index).is_none()
    })
}

/// The legality test. All threads can run what stands before and between the loops, since it stores
/// nothing. The loops accumulate into private variables, and an element that they write stays with one
/// thread throughout.
fn segments(Kernel { nest, nested, .. }: &Kernel) -> Option<Vec<Segment>> {
    let body = &nest.outermost().0.body;
    let loops = body.iter().enumerate().filter_map(|(at, statement)| match statement {
        Stmt::For(each) if !nest.is_short(each.range) => Some((at, each)),
        _ => None,
    });
    let loops: Vec<_> = loops.collect();
    let &(last, _) = loops.last().filter(|_| loops.len() <= MOST_LOOPS)?;
    let written: BTreeSet<_> =
        loops.iter().flat_map(|(_, each)| nest.arrays_in(&each.body, true)).collect();
    let is_apart = |(at, statement): (usize, &Stmt)| {
        let alone = std::slice::from_ref(statement);
        // Threads could not all give up on such a loop at once.
        let may_be_long =
            || inner_loops(nest, alone, &|_| false).iter().any(|each| !each.is_bounded);
        loops.iter().any(|&(own, _)| own == at)
            || (at > last || nest.written_in(alone).is_empty() && !may_be_long())
                && written.iter().all(|&array| nest.accesses_to(array, alone).is_empty())
    };
    let all: Vec<_> = loops.iter().map(|&(_, each)| each).collect();
    (body.iter().enumerate().all(is_apart)
        && written.iter().all(|&array| stays_with_its_thread(nest, array, &all)))
    .then_some(())?;
    let segment = |&(_, each): &(usize, &For)| {
        let op = nested.get(&each.label).filter(|op| matches!(op, ParOp::Map | ParOp::Reduce(_)));
        let sums = op.filter(|_| can_share(nest, each))?.reductions().to_vec();
        let retried = magnitudes::retried(nest, each, &sums);
        Some(Segment { retried, ..Segment::new(each.label, Task::Fold(sums)) })
    };
    let segments: Vec<_> = loops.iter().map(segment).collect::<Option<_>>()?;
    let variables: Vec<_> = segments.iter().flat_map(Segment::exchanged).collect();
    let is_worth_it = !variables.is_empty() || !written.is_empty();
    (is_worth_it && Segment::bytes(&variables) <= Segment::MOST_RUNNING_BYTES).then_some(segments)
}

/// Whether every access in these loops is to one place that moves with the number of the trip.
fn stays_with_its_thread(nest: &Nest, array: ArrayId, loops: &[&For]) -> bool {
    let users = loops.iter().filter(|each| !nest.accesses_to(array, &each.body).is_empty());
    let places: Vec<_> = users
        .map(|each| Some((distance::own_element(nest, each, array)?, each.range.start)))
        .collect();
    nest.arrays[array].storage == Storage::Host
        && places.iter().all(|place| place.is_some() && *place == places[0])
}

fn can_share(nest: &Nest, inner: &For) -> bool {
    let (range, Some(limit)) = (inner.range, nest.uniform_limit(inner.range.end)) else {
        return false;
    };
    let is_long = nest.constant_trips(Range { end: limit, ..range }, SHORTEST - 1).is_none();
    let is_counted =
        nest.is_uniform(range.start) && !range.inclusive && nest.ty(inner.index).bits() >= 32;
    is_long && is_counted && nest.shared_in(&inner.body).is_empty()
}
