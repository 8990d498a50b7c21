//! One kernel for neighbouring loops and calls, so that what they share crosses the memory bus once.
//!
//! ```text
//! launch a; let k = 2.0; f(x)    =>    let k = 2.0; launch a + f; unless that has run { launch a }; unless .. { f(x) }
//! ```
//!
//! Each member keeps its own code too, for launches of the fused kernel that are not wholly proved. So that
//! one never faults, and any panic comes from the members, in their order.

mod import;
mod join;
mod members;
mod merge;
mod recompute;
mod registers;
mod run;
mod widen;

use super::launches::unplaced;
use super::manager::Compiler;
use crate::ir::host::{self, Neighbour, Op, Site, Stmt, Work};
use crate::ir::{Form, Function, Kernel, Loop, Origin, State};
use crate::location::NodeId;
use members::Fusion;
use proc_macro2::Span;
use run::{Mentions, Run};

/// Each fused kernel takes as many members as it can, from the first that is left.
pub fn run(function: &mut Function, compiler: &Compiler) {
    let mut body = std::mem::replace(&mut function.host.body, Stmt::block(Vec::new()));
    let mentions = Mentions::of(&body);
    body.walk(&mut |block| {
        let mut first = 0;
        while block.is_block() && first < block.parts.len() {
            let run = Run::from(&block.parts, first);
            first = match members::fuse(function, compiler, &run, &mentions) {
                Some(Fusion { kernel, members }) => {
                    let (end, moved) = run.up_to(members);
                    install(function, &mut block.parts, kernel, first..end, &moved)
                }
                None => first + 1,
            };
        }
    });
    function.host.body = body;
}

/// Puts the launch before the statements that it stands for, and the `moved` ones before that. Those that free
/// a temporary go last, or with the block. Gives their new end.
fn install(
    function: &mut Function,
    block: &mut Vec<Stmt>,
    mut kernel: Kernel,
    span: std::ops::Range<usize>,
    moved: &[usize],
) -> usize {
    let position = function.kernels.len();
    if let Work::Call(_) = kernel.origin.members[0] {
        kernel.origin = with_a_verdict(function, &kernel.origin).into();
    }
    let is_last = block[span.end..].iter().all(|it| matches!(it.op, Op::Item | Op::Cfg(_)));
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for (at, statement) in span.clone().zip(block.drain(span.clone())) {
        if moved.contains(&at) { &mut early } else { &mut late }.push(statement);
    }
    let frees: Vec<_> =
        late.extract_if(.., |it| matches!(it.neighbour, Some(Neighbour::Frees))).collect();
    late.extend(frees.into_iter().filter(|_| !is_last));
    for (member, &work) in kernel.origin.members.iter().enumerate() {
        let own = late.iter_mut().find_map(|statement| doing(statement, work));
        own.expect("a member is in its statement")
            .replace(|own| Stmt::new(Op::Fused { kernel: position, member }, vec![own]));
    }
    let nest = host::Nest {
        node: kernel.origin.node,
        span: Span::call_site(),
        copying: None,
        runs_once: false,
        has_move: false,
    };
    let launch = Op::Launch(unplaced(nest, position, &kernel, Site::Region));
    early.push(Stmt::new(launch, vec![Stmt::block(Vec::new()); 4]));
    let end = span.start + early.len() + late.len();
    block.splice(span.start..span.start, early.into_iter().chain(late));
    function.kernels.push(kernel);
    end
}

fn doing(statement: &mut Stmt, work: Work) -> Option<&mut Stmt> {
    if statement.work() == Some(work) {
        return Some(statement);
    }
    statement.parts.iter_mut().find_map(|part| doing(part, work))
}

/// A kernel that starts with a call belongs to no loop, so it gets an entry of its own among them.
fn with_a_verdict(function: &mut Function, origin: &Origin) -> Origin {
    let position = function.loops.len();
    let node = NodeId(u32::MAX - position as u32);
    function.loops.push(Loop { node, form: Form::Calls, ..Loop::unwritten(origin.at.clone()) });
    function.states.push(State::Launched);
    Origin { position, node, ..origin.clone() }
}
