//! Whether a transformation that is legal is also worth making. No answer here can make a result wrong.

use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::ir::{Access, Binary, Compare, For, Kernel, Nest, Op, Polynomial, Value, statements};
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
    let (reach, mut ranges) = (Reach::new(nest), Ranges::new(nest));
    let is_parallel = |each: &For| {
        let written = nest.written_in(&each.body);
        let stores = written.iter().flat_map(|&array| nest.accesses_to(array, &each.body));
        let indices: Vec<_> =
            stores.filter(|(_, writes)| *writes).map(|(to, _)| to.index).collect();
        let is_step =
            || !indices.iter().any(|&index| nest.depends_on(index, nest.outermost().0.index));
        nest.constant_trips(each.range, LONGEST_PRIVATE).is_none()
            && !indices.is_empty()
            && indices.iter().all(|&index| nest.is_arithmetic(index))
            && cx.as_written(nest, each).map_or_else(is_step, |own| own.directives.seq.is_none())
            && matches!(
                dependence::test(each, &Scope::default(), &mut ranges, &reach),
                Dependence::Independent(_)
            )
    };
    inner_loops(nest).any(is_parallel)
}

/// Whether loads this far ahead are likely to meet the stores. The distance between two rows does not.
pub fn is_shift(nest: &Nest, gaps: &[Polynomial]) -> bool {
    let indices = statements(&nest.body).into_iter().filter_map(|statement| nest.access(statement));
    let products: Vec<_> =
        indices.map(|(at, _)| Polynomial::of(nest, at.index, &mut Vec::new())).collect();
    let is_pitch = |atom| {
        products
            .iter()
            .flat_map(Polynomial::terms)
            .any(|(atoms, _)| atoms.len() > 1 && atoms.contains(&atom))
    };
    gaps.iter().any(|gap| !gap.atoms().any(is_pitch))
}

/// Whether the store keeps the better of its element and something else, or sets a mark.
pub fn is_mostly_silent(nest: &Nest, to: &Access, value: Value) -> bool {
    let is_own = |side: Value| matches!(nest.op(side), Op::Load(from) if from.array == to.array && from.index == to.index);
    let chooses = |op: &Op| match *op {
        Op::Binary(Binary::Min | Binary::Max | Binary::Or, a, b)
        | Op::Compare(Compare::Less | Compare::LessEqual, a, b) => is_own(a) || is_own(b),
        _ => false,
    };
    nest.constant(value).is_some() || nest.values.values().any(|found| chooses(&found.op))
}

/// Whether its iterations are independent for some arguments only.
pub fn may_be_refused(kernel: &Kernel) -> bool {
    kernel.remarks.vouched.is_none()
        && kernel.launch.required.iter().any(|condition| condition.separates)
}
