//! An annotated function on its way through the passes.

use super::capture::Captures;
use super::host::Host;
use super::{Kernel, Label, Loop, Nest, Origin, Rewrite, Stmt};
use crate::diagnostic::Obstacle;
use crate::location::NodeId;
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Clone)]
pub struct Function {
    pub host: Host,
    /// Each before those inside it.
    pub loops: Vec<Loop>,
    /// One for each loop.
    pub states: Vec<State>,
    /// Of each loop that has been lowered, a nest for each choice of type arguments.
    pub nests: Vec<Lowered>,
    /// Of a loop's kernels for different type arguments, the first speaks for all. Fused ones come last.
    pub kernels: Vec<Kernel>,
}

#[derive(Clone)]
pub enum State {
    /// It has not had its turn, and never will if a kernel takes it in and wants no standby.
    Waiting,
    /// The passes are at work on it.
    Open,
    Launched,
    Refused(Obstacle),
}

/// A loop that runs in order, with what ties it to the function.
#[derive(Clone)]
pub struct Lowered {
    pub origin: Rc<Origin>,
    pub captures: Rc<Captures>,
    pub nest: Nest,
    /// What the passes have done to it that its verdict should tell.
    pub rewrites: Vec<Rewrite>,
}

/// What a loop became. A number is a kernel's position in the function.
pub enum Verdict {
    Kernel(usize),
    /// An inner loop whose iterations are spread over the kernel's threads too.
    Dimension(usize),
    /// An inner loop that each thread runs, with the reason unless it is that of an outer loop.
    InThread(usize, Option<Obstacle>),
    /// It runs as written, but for the kernels inside it.
    Host(Obstacle),
    AsWritten(Obstacle),
}

impl Function {
    pub fn new(host: Host, loops: Vec<Loop>) -> Self {
        let states = vec![State::Waiting; loops.len()];
        Self { host, loops, states, nests: Vec::new(), kernels: Vec::new() }
    }

    /// The kernels of one loop, each with its position, from the one for the first choice of type arguments.
    pub fn instances<'a>(&'a self, like: &Kernel) -> Vec<(usize, &'a Kernel)> {
        self.kernels.iter().enumerate().filter(|(_, own)| own.is_instance_like(like)).collect()
    }

    pub fn is_open(&self, position: usize) -> bool {
        matches!(self.states[position], State::Open)
    }

    /// The loop and those around it.
    pub fn outwards(&self, position: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(position), |&inner| self.loops[inner].parent)
    }

    /// For the first choice of type arguments.
    pub fn nest_of(&self, position: usize) -> Option<&Lowered> {
        self.nests.iter().find(|lowered| lowered.origin.position == position)
    }

    /// The kernel that runs a loop: the outermost of its own, those of the loops around it, and one
    /// that inlines its closure.
    pub fn kernel_around(&self, position: usize) -> Option<usize> {
        let kernels = self.outwards(position).filter_map(|outer| {
            let closures = &self.loops[outer].closures;
            self.kernels.iter().position(|kernel| {
                kernel.origin.position == outer
                    || closures.iter().any(|node| kernel.captures.closures.contains(node))
            })
        });
        kernels.last()
    }

    /// Whether the loop has its turn although the one around it has a kernel.
    pub fn is_standby(&self, position: usize) -> bool {
        self.kernels.iter().any(|kernel| kernel.launch.standby.contains(&position))
    }

    /// The loop runs as written, and those inside it get their turn.
    pub fn refuse(&mut self, position: usize, obstacle: Obstacle) {
        self.kernels.retain(|kernel| kernel.origin.position != position);
        self.states[position] = State::Refused(obstacle);
    }

    /// One for each loop, once the passes are over.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let around = self.kernels.iter().flat_map(|kernel| self.outwards(kernel.origin.position));
        let hosts: BTreeSet<_> = around.collect();
        let verdict = |(position, state): (usize, &State)| {
            let kernel =
                || self.kernel_around(position).expect("a loop is refused or has a kernel");
            match state {
                _ if self.is_standby(position) => {
                    self.verdict_within(kernel(), self.loops[position].node)
                }
                State::Refused(why) if hosts.contains(&position) => Verdict::Host(why.clone()),
                State::Refused(why) => Verdict::AsWritten(why.clone()),
                State::Waiting => self.verdict_within(kernel(), self.loops[position].node),
                State::Open | State::Launched => Verdict::Kernel(kernel()),
            }
        };
        self.states.iter().enumerate().map(verdict).collect()
    }

    fn verdict_within(&self, position: usize, node: NodeId) -> Verdict {
        let Kernel { nest, dimensions, program, remarks, .. } = &self.kernels[position];
        let node = remarks.rewrites.iter().fold(node, |node, rewrite| match *rewrite {
            Rewrite::Blocks { outer: Some(outer), inner } if inner == Some(node) => outer,
            _ => node,
        });
        let is_it = |label: Label| nest.regions[label].node == Some(node);
        let is_row =
            matches!(nest.outermost().0.body.last(), Some(Stmt::For(row)) if is_it(row.label));
        if dimensions.iter().any(|dimension| is_it(dimension.label))
            || is_row && remarks.rewrites.contains(&Rewrite::Skewing)
            || program.as_ref().is_some_and(|program| program.spreads(node))
        {
            return Verdict::Dimension(position);
        }
        let refusal = remarks.refused.as_ref().filter(|(refused, _)| *refused == node);
        Verdict::InThread(position, refusal.map(|(_, obstacle)| obstacle.clone()))
    }
}
