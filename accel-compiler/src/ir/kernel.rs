//! A loop as parallel work: one operation, or a program of several with the host's arithmetic between.

use super::capture::{Captures, Root};
use super::host::Work;
use super::places::{CapturedPlace, places_of};
use super::{
    Array, ArrayId, Choice, Dimension, Floats, Home, Input, InputId, Label, Launch, Mapping, Nest,
    ParOp, Reduction, Rewrite, Schedule, VarId, Variant,
};
use crate::diagnostic::Obstacle;
use crate::location::{Location, NodeId};
use la_arena::Arena;
use proc_macro2::Span;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone)]
pub struct Kernel {
    pub origin: Rc<Origin>,
    pub captures: Rc<Captures>,
    pub nest: Nest,
    pub op: ParOp,
    /// The space of `op`, outermost first.
    pub dimensions: Vec<Dimension>,
    /// The other loops that are parallel, which each thread runs unless the schedule shares them.
    pub nested: BTreeMap<Label, ParOp>,
    pub launch: Launch,
    /// Right if the launch's assumptions hold.
    pub fast: Variant,
    /// Always right. Absent if nothing is assumed.
    pub checked: Option<Variant>,
    pub schedule: Schedule,

    /// If the loop takes several stages, they run instead of this kernel's own code.
    pub program: Option<Program>,
    pub remarks: Remarks,
}

/// What a nest or a kernel was made from.
#[derive(Clone)]
pub struct Origin {
    /// Of its loop, in the function's list.
    pub position: usize,
    pub node: NodeId,
    /// If it is fused, the loops and calls that it runs instead of their own kernels.
    pub members: Vec<Work>,
    pub at: Location,
    /// The start and the last line of its loop, then of those in the named closures that only it calls.
    pub lines: Vec<(Location, u32)>,
    pub choice: Choice,
    pub floats: Floats,
    /// The condition that stands in for the cost model.
    pub gpu_if: Option<syn::Expr>,
}

/// What a kernel's verdict tells the user.
#[derive(Clone, Default)]
pub struct Remarks {
    /// What was done to the loop to make it parallel.
    pub rewrites: Vec<Rewrite>,
    /// The `unsafe(independent)` that it rests on.
    pub vouched: Option<Span>,
    /// The loop that would have been the next dimension, and why it is not.
    pub refused: Option<(NodeId, Obstacle)>,
    /// Whether it is the stage that runs the user's own iterations on a guess.
    pub is_round: bool,
}

impl Kernel {
    pub fn reductions(&self) -> &[Reduction] {
        self.op.reductions()
    }

    pub fn writes(&self, array: ArrayId) -> bool {
        self.launch.written.contains(&array)
    }

    /// Its arguments, by the place that must be borrowed to reach them.
    pub fn places(&self) -> Vec<CapturedPlace> {
        places_of(&self.captures, &self.launch.written)
    }

    /// Whether both are for one loop, with whatever type arguments.
    pub fn is_instance_like(&self, other: &Self) -> bool {
        self.origin.node == other.origin.node && self.origin.members == other.origin.members
    }

    /// Whether it has been given its variants.
    #[cfg(any(test, feature = "__check"))]
    pub fn is_versioned(&self) -> bool {
        !self.fast.body.is_empty()
    }

    pub fn is_fast(&self, variant: &Variant) -> bool {
        std::ptr::eq(variant, &self.fast)
    }

    /// With its inner loops written out if they can be, since a driver may leave them as they are.
    pub fn stencil_form(&self) -> (&Nest, &Variant) {
        let unrolled = self.schedule.unrolled.as_ref().filter(|_| self.schedule.grid.has_loops);
        unrolled.map_or((&self.nest, &self.fast), |form| (&form.nest, &form.variant))
    }

    pub fn usual_mapping(&self, variant: &Variant) -> &Mapping {
        &self.schedule.usual[usize::from(!self.is_fast(variant))]
    }

    /// The inputs that are variables of the user's, which the loop assigns.
    pub fn seeds(&self) -> impl Iterator<Item = InputId> {
        let nest = &self.nest;
        let variables = &nest.variables_in(&nest.body) | &nest.variables_in(&nest.after);
        let seeds =
            variables.into_iter().filter_map(|variable| match nest.variables[variable].home {
                Home::Host(seed) => Some(seed),
                _ => None,
            });
        seeds.filter(|&seed| self.captures.scalars[seed].root != Root::Result)
    }

    /// Whether its only dimension is its outermost loop, so that an empty launch skips nothing.
    pub fn is_one_loop(&self) -> bool {
        matches!(&*self.dimensions, [only] if only.label == self.nest.outermost().0.label)
    }

    /// Whether the loop as written skips whole rows of its work, as for the zeros of a sparse factor.
    pub fn skips_rows(&self) -> bool {
        self.remarks.rewrites.contains(&Rewrite::Skip)
    }

    pub fn dimension_of(&self, label: Label) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.label == label)
    }
}

/// All steps share one list of scalars and one of arrays. Each begins with the loop's own, and goes on
/// with *slots* and scratch arrays. A variable that outlives an iteration lives in a slot.
#[derive(Clone)]
pub struct Program {
    pub steps: Vec<Step>,
    pub scalars: Arena<Input>,
    pub arrays: Arena<Array>,
    /// The arrays to restore if a step fails, beyond what the last stage restores itself.
    pub kept: BTreeSet<ArrayId>,
    /// Those of them that rayon's steps need.
    pub kept_on_cpu: BTreeSet<ArrayId>,
}

#[derive(Clone)]
pub enum Step {
    /// The host runs the nest's body, and these variables go to their slots. A failed check is a fault.
    Compute(Box<Nest>, Vec<VarId>),
    /// Puts an array's length in a slot.
    Measure(ArrayId, InputId),
    /// Puts in a slot how many bytes of scratch the target can spare.
    Room(InputId),
    Inspect(Inspection),
    /// Makes a scratch array of this length, with unspecified contents.
    Allocate(ArrayId, InputId),
    /// Two scratch arrays of one type change places.
    Swap(ArrayId, ArrayId),
    Run(Box<Kernel>, Place),
    While(InputId, Vec<Step>),
    If {
        condition: InputId,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    ByTarget {
        gpu: Vec<Step>,
        cpu: Vec<Step>,
    },
    /// Steps that only find where the tiles of the next one, a scan, start. Where the GPU can chain that
    /// stage's workgroups they are skipped, and all its iterations make one tile.
    UnlessChained(Tiles, Vec<Step>),
    /// Unless this is true, `auto` leaves the target.
    Pays(InputId),
    /// The loop may end long before the work that `auto` reckons with is done.
    MayEndEarly,
    /// The target cannot run the loop.
    Refuse(&'static str),
}

/// Steps on the host that touch none of the user's arrays, so that their outcome can be remembered.
#[derive(Clone)]
pub struct Inspection {
    /// The slots that they depend on.
    pub keys: Vec<InputId>,
    pub results: Vec<InputId>,
    pub steps: Vec<Step>,
    /// Whether sensible programs may well make them fault.
    pub is_doubtful: bool,
}

/// The slots that say how a loop is cut into runs of iterations.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub iterations: InputId,
    pub length: InputId,
    pub count: InputId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Target,
    /// On the calling thread, whatever the target.
    Host,
}

impl Step {
    pub fn blocks(&self) -> Vec<&[Self]> {
        match self {
            Self::While(_, steps) | Self::UnlessChained(_, steps) => vec![steps],
            Self::Inspect(Inspection { steps, .. }) => vec![steps],
            Self::If { then: a, otherwise: b, .. } | Self::ByTarget { gpu: a, cpu: b } => {
                vec![a, b]
            }
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::While(_, steps) | Self::UnlessChained(_, steps) => vec![steps],
            Self::Inspect(Inspection { steps, .. }) => vec![steps],
            Self::If { then: a, otherwise: b, .. } | Self::ByTarget { gpu: a, cpu: b } => {
                vec![a, b]
            }
            _ => Vec::new(),
        }
    }

    /// The step and those inside it that run on this target.
    pub fn on(&self, is_gpu: bool) -> Vec<&Self> {
        let inner = match self {
            Self::ByTarget { gpu, cpu } => vec![&**if is_gpu { gpu } else { cpu }],
            Self::Inspect(_) => Vec::new(),
            _ => self.blocks(),
        };
        [self]
            .into_iter()
            .chain(inner.into_iter().flatten().flat_map(|step| step.on(is_gpu)))
            .collect()
    }
}

/// The stages among these steps at any depth, for either target.
pub fn stages_mut(steps: &mut [Step]) -> Vec<&mut Kernel> {
    let stages = steps.iter_mut().flat_map(|step| match step {
        Step::Run(stage, _) => vec![&mut **stage],
        other => other.blocks_mut().into_iter().flat_map(|inner| stages_mut(inner)).collect(),
    });
    stages.collect()
}

impl Program {
    pub fn on_gpu(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|step| step.on(true))
    }

    /// Whether a stage has this loop of the function as a dimension.
    pub fn spreads(&self, node: NodeId) -> bool {
        self.on_gpu().any(|step| match step {
            Step::Run(stage, _) => {
                stage.dimensions.iter().any(|d| stage.nest.regions[d.label].node == Some(node))
            }
            _ => false,
        })
    }
}
