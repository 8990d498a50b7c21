//! One kernel for neighbouring maps and reductions, so that what they share crosses the memory bus once.
//!
//! Each loop keeps its own kernel too, for launches of the fused one that are not wholly proved.

use super::context::Context;
use super::parallel::recognise;
use super::version;
use crate::ir::{Fault, Function, Kernel, Origin, Stmt, has_loops_of_its_own, statements};

mod merge;

use std::rc::Rc;

const MOST_LOOPS: usize = 6;
/// With the status buffer, all that the weakest adapter can bind.
const MOST_ARRAYS: usize = 7;

/// Each fused kernel takes as many loops as it can, from the first that is left.
pub fn run(function: &mut Function) {
    let own = |kernel: &Kernel| &function.loops[kernel.origin.position];
    let candidates = function
        .kernels
        .iter()
        .filter(|kernel| own(kernel).directives.is_empty() && can_join(kernel));
    let (candidates, mut found) = (candidates.collect::<Vec<_>>(), Vec::<Kernel>::new());
    for &first in &candidates {
        if found.iter().any(|fused| fused.origin.members.contains(&first.origin.node)) {
            continue;
        }
        let (mut members, mut best) = (vec![first], None);
        while let Some(&next) = candidates
            .iter()
            .find(|next| own(next).follows == members.last().map(|last| last.origin.node))
            && members.len() < MOST_LOOPS
            && members.iter().any(|member| share_an_array(member, next))
        {
            members.push(next);
            let Some(fused) = fuse(function, &members) else { break };
            best = Some(fused);
        }
        found.extend(best);
    }
    function.kernels.extend(found);
}

/// Kernels with inner loops have work enough of their own, and schedules that fusing would spoil.
fn can_join(
    Kernel { origin, captures, nest, dimensions, fast, program, remarks, .. }: &Kernel,
) -> bool {
    let may_panic = |s: &Stmt| matches!(s, Stmt::Check(_, fault) if *fault != Fault::Reordering);
    program.is_none()
        && remarks.rewrites.is_empty()
        && origin.choice.is_empty()
        && !nest.needs_cpu(origin.floats)
        && !has_loops_of_its_own(&fast.body, dimensions)
        && !fast.can_fault
        && !statements(&nest.after).into_iter().any(may_panic)
        && captures.operands.is_empty()
        && captures.closures.is_empty()
}

fn share_an_array(a: &Kernel, b: &Kernel) -> bool {
    a.captures.arrays.values().any(|path| b.captures.arrays.values().any(|other| other == path))
}

fn fuse(function: &Function, members: &[&Kernel]) -> Option<Kernel> {
    let nests = members.iter().map(|member| function.nest_of(member.origin.position));
    let (nest, captures) = merge::merge(&nests.collect::<Option<Vec<_>>>()?)?;
    let origin = Origin {
        members: members.iter().map(|member| member.origin.node).collect(),
        lines: members.iter().flat_map(|member| member.origin.lines.clone()).collect(),
        ..Origin::clone(&members[0].origin)
    };
    let cx = &Context::new(&Rc::new(origin), &Rc::new(captures), &function.loops);
    let kernel = version::of(recognise::kernel(nest, cx).ok()?, cx)?;
    // Inner loops were joined on the same terms as the outermost, so each must be parallel too.
    let levels = kernel.nest.loops().count();
    let is_as_parallel = members.iter().chain([&&kernel]).all(|own| own.dimensions.len() == levels);
    let is_small = kernel.nest.host_arrays().count() <= MOST_ARRAYS;
    (is_as_parallel && is_small && can_join(&kernel)).then_some(Kernel { checked: None, ..kernel })
}
