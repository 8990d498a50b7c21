//! Whether a transformation that is legal is also worth making. No answer here can make a result wrong.

use crate::analysis::dependence;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// Each GPU thread has its own copy of an array that is made private.
pub const LONGEST_PRIVATE: i128 = 1024;

/// The loops of the annotated function inside the outermost, but for short ones.
pub fn long_inner_loops(nest: &Nest) -> impl Iterator<Item = &For> {
    inner_loops(nest)
        .filter(|each| nest.regions[each.label].node.is_some() && !nest.is_short(each.range))
}

/// Whether the outermost loop only repeats those inside it, or has too few iterations to share out.
pub fn is_time_loop(nest: &Nest, cx: &Context) -> bool {
    let outermost = nest.outermost().0;
    (!nest.needed(&outermost.body).contains(&outermost.index) || nest.is_short(outermost.range))
        && cx.all.iter().any(|other| other.parent == Some(cx.origin.position))
        && inner_loops(nest).any(|each| !nest.is_short(each.range))
}

fn inner_loops(nest: &Nest) -> impl Iterator<Item = &For> {
    nest.loops().skip_while(|each| each.label != nest.outermost().0.label).skip(1)
}

/// Whether an inner loop fills an array in parallel, which stages around it would only slow down. A helper's
/// loop counts only if each iteration has it go over the same elements, as the step of a time loop does.
pub fn has_parallel_inner_loop(nest: &Nest, cx: &Context) -> bool {
    let is_parallel = |each: &For| {
        let stores = each.body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
        let indices: Vec<_> = stores.map(|to| to.index).collect();
        let is_step =
            || !indices.iter().any(|&index| nest.depends_on(index, nest.outermost().0.index));
        nest.constant_trips(each.range, LONGEST_PRIVATE).is_none()
            && !indices.is_empty()
            && indices.iter().all(|&index| nest.is_arithmetic(index))
            && cx.as_written(nest, each).map_or_else(is_step, |own| own.directives.seq.is_none())
            && dependence::may_be_independent(nest, each)
    };
    inner_loops(nest).any(is_parallel)
}

/// Whether loads this far ahead are likely to meet the stores. The distance between two rows does not.
pub fn is_shift(nest: &Nest, gaps: &[Polynomial]) -> bool {
    let indices: Vec<_> = nest.accesses(&nest.body).map(|it| nest.polynomial(it.0.index)).collect();
    let products = || indices.iter().flat_map(Polynomial::terms).filter(|term| term.0.len() > 1);
    let is_pitch = |atom| products().any(|(atoms, _)| atoms.contains(&atom));
    gaps.iter().any(|gap| !gap.atoms().any(is_pitch))
}

/// Whether the store keeps the better of its element and something else, or sets a mark.
pub fn is_mostly_silent(nest: &Nest, to: &Access, value: Value) -> bool {
    let is_own = |side: Value| matches!(nest.op(side), Op::Load(from) if from.array == to.array && from.index == to.index);
    let chooses = |op: &Op| match *op {
        Op::Binary(Min | Max | Or, a, b) | Op::Compare(Less | LessEqual, a, b) => {
            is_own(a) || is_own(b)
        }
        _ => false,
    };
    nest.constant(value).is_some() || nest.values.values().any(|found| chooses(&found.op))
}

/// Whether its iterations are independent for some arguments only.
pub fn may_be_refused(kernel: &Kernel) -> bool {
    kernel.remarks.vouched.is_none()
        && kernel.launch.required.iter().any(|condition| condition.separates)
}
