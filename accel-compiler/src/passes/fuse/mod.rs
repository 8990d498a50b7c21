//! One kernel for neighbouring maps and reductions, so that what they share crosses the memory bus once.
//!
//! Each loop keeps its own kernel too, for launches of the fused one that are not wholly proved.

use super::context::Context;
use super::launches::unplaced;
use super::parallel::recognise;
use super::version;
use crate::ir::host::{self, Launch, Op, Site};
use crate::ir::{Fault, Function, Kernel, Origin, Stmt, has_loops_of_its_own, statements};

mod merge;
mod neighbours;

use std::rc::Rc;

const MOST_LOOPS: usize = 6;
/// With the status buffer, all that the weakest adapter can bind.
const MOST_ARRAYS: usize = 7;

/// Each fused kernel takes as many loops as it can, from the first that is left.
pub fn run(function: &mut Function) {
    let mut body = std::mem::replace(&mut function.host.body, host::Stmt::block(Vec::new()));
    body.walk(&mut |block| {
        let mut first = 0;
        while block.is_block() && first < block.parts.len() {
            first = fuse_from(function, &mut block.parts, first).unwrap_or(first) + 1;
        }
    });
    function.host.body = body;
}

/// Puts a fused launch before the loops that start at `first`. Gives the new position of the last.
fn fuse_from(
    function: &mut Function,
    statements: &mut Vec<host::Stmt>,
    first: usize,
) -> Option<usize> {
    let nest = statements[first].launch()?.nest.clone();
    let (mut members, mut best, mut next) = (Vec::<&Kernel>::new(), None, Some(first));
    while let Some(position) = next.filter(|_| members.len() < MOST_LOOPS)
        && let Some(launch) = neighbours::leading(&mut statements[position])
        && let kernel = &function.kernels[launch.kernel]
        && function.loops[kernel.origin.position].directives.is_empty()
        && can_join(kernel)
        && (members.is_empty() || members.iter().any(|member| share_an_array(member, kernel)))
    {
        members.push(kernel);
        if members.len() > 1 {
            let Some(fused) = fuse(function, &members) else { break };
            best = Some((fused, position));
        }
        let run: Vec<_> = members.iter().map(|member| member.origin.node).collect();
        next = neighbours::next(statements, position, &run);
    }
    let ((fused, last), kernel) = (best?, function.kernels.len());
    let first = first + neighbours::gather(&mut statements[first..last]);
    let own = statements[first..=last].iter_mut().filter_map(neighbours::leading);
    own.for_each(|member: &mut Launch| member.fused = Some(kernel));
    let launch = Op::Launch(unplaced(nest, kernel, &fused, Site::Region));
    statements.insert(first, host::Stmt::new(launch, vec![host::Stmt::block(Vec::new()); 4]));
    function.kernels.push(fused);
    Some(last + 1)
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
