//! The functions that run a kernel on the host, each over a box of its iteration space.

use super::{ArrayId, InputId, Label, Nest, Reduction, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// A variant with no function runs the other's.
#[derive(Clone, Default)]
pub struct CpuCode {
    pub fast: Option<TaskCode>,
    pub checked: Option<TaskCode>,
    /// For the contraction.
    pub blocking: Option<Blocking>,
    /// Runs in place of `fast` if the launch is wide enough.
    pub strips: Option<Strips>,
}

#[derive(Clone)]
pub struct TaskCode {
    pub body: TaskBody,
    /// It has a copy for this instruction set, and for each narrower one.
    pub vectors: Vectors,
    /// Whether the runtime interprets it, which spares rustc the work. Then it is a variant as it stands.
    pub is_interpreted: bool,
    /// The loops that its meter can stop.
    pub charges: BTreeMap<Label, Charge>,
    /// The loops whose sums have several accumulators.
    pub split_sums: BTreeMap<Label, SplitSums>,
}

/// A variant's nest, whose dimensions run over the box, or one that is told the box by further inputs.
#[derive(Clone, Default)]
pub struct TaskBody {
    pub nest: Nest,
    /// The inputs after the kernel's own. Each is a `u64`.
    pub given: Vec<(InputId, Given)>,
    /// The arrays that are neither indexed as the kernel's nor on the stack.
    pub memory: BTreeMap<ArrayId, TaskMemory>,
    /// The dimension along which it sweeps on each trip of another loop.
    pub lanes: Option<usize>,
    /// The loops around the lanes that the optimiser must not vectorise along their own trips instead.
    pub fenced: BTreeSet<Label>,
    /// For each inner loop that tasks can share, its accumulators, and whether each is retried.
    pub shared: Vec<Vec<(Reduction, bool)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Given {
    /// Of the box, in this dimension.
    Start(usize),
    Extent(usize),
    /// The `f32`s in two of the CPU's vectors.
    Width,
    /// The runtime's `Share` has these.
    Phase,
    Part,
    LogParts,
    /// The elements between neighbours along this axis of a [`TaskMemory::Strided`] array.
    Stride(ArrayId, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskMemory {
    /// A private array, which needs no zeros if it is filled before any of it is read.
    Heap { is_zeroed: bool },
    /// The `u64`s through which the tasks that share a loop pass their accumulators.
    Partials,
    /// A column of the user's, whose index counts elements of memory from its first.
    Strided,
}

/// Code that runs a strip of items side by side, each in the order as written.
#[derive(Clone)]
pub struct Strips {
    /// Its only checks come first, and are the same for any box. If one fails the variant's own code runs.
    pub task: TaskCode,
    pub across: usize,
    /// The dimension whose items share the strip's loads.
    pub down: Option<usize>,
    /// The least extent across, for each kind of vectors.
    pub widths: [u32; 3],
    /// Of the largest block, across and down.
    pub sides: [u32; 2],
    /// Whether it takes some ragged loop to be whole.
    pub needs_regular_launch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vectors {
    Baseline,
    Avx2,
    Avx512,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Charge {
    /// Of one trip.
    pub cost: u32,
    /// Whether the work counts against an allowance, and whether that starts afresh with the loop.
    pub is_limited: bool,
    pub renews: bool,
    /// The trips that are charged for at a time, if not each.
    pub strip: Option<u32>,
}

#[derive(Clone)]
pub struct Blocking {
    /// Those whose state is in registers at once.
    pub rows: u32,
    /// The least extent across that gains, and the widest strip.
    pub narrowest: u32,
    pub side: u32,
    /// The variables that are known never to hold NaN.
    pub numbers: BTreeSet<VarId>,
}

#[derive(Clone)]
pub struct SplitSums {
    pub accumulators: Vec<Reduction>,
    /// If one of these comes out infinite or NaN, the loop runs again in order.
    pub retried: Vec<VarId>,
    /// The other variables that it carries, which then start again too.
    pub restored: Vec<VarId>,
    /// A power of two.
    pub lanes: u32,
    /// Fewer iterations are not worth folding the lanes, and keep their order.
    pub shortest: u32,
}

impl TaskBody {
    /// To go with another nest that is made from this one.
    pub fn without_nest(&self) -> Self {
        let Self { given, memory, shared, .. } = self;
        Self {
            given: given.clone(),
            memory: memory.clone(),
            shared: shared.clone(),
            ..Self::default()
        }
    }
}

impl CpuCode {
    /// The bodies that are no variant as it stands.
    #[cfg(any(test, feature = "__check"))]
    pub fn transformed(&self) -> impl Iterator<Item = &TaskBody> {
        let all = self.fast.iter().chain(self.strips.as_ref().map(|strips| &strips.task));
        all.map(|task| &task.body).filter(|body| !body.given.is_empty())
    }

    /// The sums that any launch may add in another order.
    pub fn split_accumulators(&self) -> impl Iterator<Item = &Reduction> {
        let loops = self.fast.iter().flat_map(|task| task.split_sums.values());
        loops.flat_map(|sums| &sums.accumulators)
    }
}
