//! One kernel for neighbouring maps and reductions, so that what they share crosses the memory bus once.
//!
//! Each loop keeps its own kernel too, for launches of the fused one that are not wholly proved.

use super::kernel::Context;
use super::{Kernel, Verdict};
use crate::front::directives::Options;
use crate::front::survey::Loop;
use crate::front::{Function, Lowered};
use crate::ir::{Fault, Stmt, statements};

const MOST_LOOPS: usize = 6;
/// With the status buffer, all that the weakest adapter can bind.
const MOST_ARRAYS: usize = 7;

/// The fused kernels. Each takes as many loops as it can, from the first that is left.
pub fn kernels(
    function: &Function,
    loops: &[Loop],
    (kernels, verdicts): (&[Kernel], &[Verdict]),
    options: &Options,
) -> Vec<Kernel> {
    let candidates = loops.iter().zip(verdicts).filter_map(|(own, verdict)| match *verdict {
        Verdict::Kernel(k) if own.directives.is_empty() && can_join(&kernels[k]) => {
            Some((own, &kernels[k]))
        }
        _ => None,
    });
    let (candidates, mut found) = (candidates.collect::<Vec<_>>(), Vec::<Kernel>::new());
    for &first in &candidates {
        if found.iter().any(|fused| fused.members.contains(&first.0.node)) {
            continue;
        }
        let (mut members, mut best) = (vec![first], None);
        while let Some(&next) =
            candidates.iter().find(|(own, _)| own.follows == members.last().map(|last| last.0.node))
            && members.len() < MOST_LOOPS
            && members.iter().any(|(_, kernel)| share_an_array(kernel, next.1))
        {
            members.push(next);
            let Some(fused) = fuse(function, &members, loops, options) else { break };
            best = Some(fused);
        }
        found.extend(best);
    }
    found
}

/// Kernels with inner loops have work enough of their own, and schedules that fusing would spoil.
fn can_join(kernel: &Kernel) -> bool {
    let captures = &kernel.captures;
    let may_panic = |s: &Stmt| matches!(s, Stmt::Check(_, fault) if *fault != Fault::Reordering);
    kernel.program.is_none()
        && kernel.rewrites.is_empty()
        && kernel.choice.is_empty()
        && kernel.gpu_veto.is_none()
        && !kernel.grid.has_loops
        && !kernel.proved.can_fault
        && !statements(&kernel.nest.after).into_iter().any(may_panic)
        && captures.operands.is_empty()
        && captures.closures.is_empty()
}

fn share_an_array(a: &Kernel, b: &Kernel) -> bool {
    a.captures.arrays.values().any(|path| b.captures.arrays.values().any(|other| other == path))
}

fn fuse(
    function: &Function,
    members: &[(&Loop, &Kernel)],
    all: &[Loop],
    options: &Options,
) -> Option<Kernel> {
    let loops: Vec<_> = members.iter().map(|&(own, _)| own).collect();
    let Lowered { nest, captures } = function.lower_fused(&loops)?;
    let cx = Context { captures: &captures, choice: &Vec::new(), own: loops[0], all, options };
    let mut kernel = Kernel::plain(nest, &cx).ok()?;
    // Inner loops were joined on the same terms as the outermost, so each must be parallel too.
    let levels =
        statements(&kernel.nest.body).into_iter().filter(|s| matches!(s, Stmt::For(_))).count();
    let is_as_parallel = members.iter().all(|(_, own)| own.dimensions.len() == levels);
    (is_as_parallel && kernel.dimensions.len() == levels && can_join(&kernel)).then_some(())?;
    (kernel.nest.host_arrays().count() <= MOST_ARRAYS).then_some(())?;
    kernel.lines = members.iter().flat_map(|(_, own)| own.lines.clone()).collect();
    (kernel.members, kernel.checked) = (loops.iter().map(|own| own.node).collect(), None);
    Some(kernel.tuned(&cx))
}
