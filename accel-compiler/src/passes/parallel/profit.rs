//! Whether a transformation that is legal is also worth making. No answer here can make a result wrong.

use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::ir::{For, Kernel, Nest, Op, Stmt, statements};
use crate::passes::context::Context;

/// Each GPU thread has its own copy of an array that is made private.
pub const LONGEST_PRIVATE: i128 = 1024;

/// The loops of the annotated function inside the outermost, but for short ones.
pub fn long_inner_loops(nest: &Nest) -> impl Iterator<Item = &For> {
    let is_long =
        |each: &&For| nest.regions[each.label].node.is_some() && !nest.is_short(each.range);
    nest.loops().skip_while(|each| each.label != nest.outermost().0.label).skip(1).filter(is_long)
}

/// Whether the outermost loop only repeats those inside it, or has too few iterations to share out.
pub fn is_time_loop(nest: &Nest) -> bool {
    let outermost = nest.outermost().0;
    let varies = nest.needed(&outermost.body).contains(&outermost.index);
    (!varies || nest.is_short(outermost.range)) && long_inner_loops(nest).next().is_some()
}

/// Whether an inner loop fills an array in parallel, which stages around it would only slow down.
pub fn has_parallel_inner_loop(nest: &Nest, cx: &Context) -> bool {
    let (reach, mut ranges) = (Reach::new(nest), Ranges::new(nest));
    let is_parallel = |each: &For| {
        let (written, all) = (nest.written_in(&each.body), statements(&each.body));
        let follows_data = all.iter().any(|statement| match statement {
            Stmt::Store(to, _) if written.contains(&to.array) => {
                let parts = nest.parts_of(vec![to.index]);
                parts.iter().any(|&part| matches!(nest.op(part), Op::Read(_) | Op::Load(_)))
            }
            _ => false,
        });
        let bounds = nest.integer(each.range.start).zip(nest.integer(each.range.end));
        bounds.is_none_or(|(start, end)| end - start > LONGEST_PRIVATE)
            && !written.is_empty()
            && !follows_data
            && cx.as_written(nest, each).is_some_and(|own| own.directives.seq.is_none())
            && matches!(
                dependence::test(each, &Scope::default(), &mut ranges, &reach),
                Dependence::Independent(_)
            )
    };
    long_inner_loops(nest).any(is_parallel)
}

/// Whether its iterations are independent for some arguments only.
pub fn may_be_refused(kernel: &Kernel) -> bool {
    kernel.remarks.vouched.is_none()
        && kernel.launch.required.iter().any(|condition| condition.separates)
}
