//! Segmented reductions and scans. An iteration of the kernel is a *segment*, whose inner loops several
//! threads share.
//!
//! Each launch says how many threads a segment gets in a workgroup, its *width*, and over how many
//! workgroups it is spread, its *parts*. Both follow from the sizes alone, since they decide the order of a sum.

use super::defined::Cell;
use super::{
    ArgReduction, ArrayId, Binary, Block, Fetch, Formula, Label, Nest, Range, Reduction, Scalar,
    Value, VarId, Variant,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Segmented {
    /// The kernel with its dimensions outermost. It has the values of the sections.
    pub nest: Nest,
    pub variant: Variant,
    /// The elements that have become variables there.
    pub promoted: BTreeMap<VarId, ArrayId>,
    pub sections: Vec<Section>,
    pub roles: Roles,
    /// What passes from one section to another, in each thread.
    pub values: BTreeSet<Value>,
    pub cells: BTreeSet<Cell>,
    /// The local arrays that a segment's threads fill together, in workgroup memory.
    pub scratch: Vec<ArrayId>,
    /// The type of each row that stays in registers from one loop to the next.
    pub kept_rows: Vec<Scalar>,
    pub atomics: Atomics,
    pub sharing: Sharing,
}

/// Bins that several threads update at once.
#[derive(Clone, Default)]
pub struct Atomics {
    pub arrays: BTreeSet<ArrayId>,
    /// A store of one of these combines it with the element.
    pub terms: BTreeMap<Value, Binary>,
}

/// The variables through which the sections and the code around them speak.
#[derive(Clone, Copy)]
pub struct Roles {
    /// False once the segment has ended or failed a check. Its threads must still come to each barrier.
    pub is_live: VarId,
    /// True in the one thread that makes a segment's effects outside the shared loops.
    pub is_leader: VarId,
    /// The number of the present iteration of a shared loop, from 1.
    pub item: VarId,
    /// False for an iteration that only fills up a round.
    pub is_real: VarId,
    /// Whether such a loop has failed a check.
    pub has_failed: VarId,
    /// Whether one round covers the segment, so that its rows stay in registers.
    pub is_held: VarId,
}

#[derive(Clone)]
pub struct Section {
    /// The branches that it stands in, each with the truth that it needs.
    pub guards: Vec<(Value, bool)>,
    /// Whether a barrier comes before it.
    pub waits: bool,
    pub task: SectionTask,
}

#[derive(Clone)]
pub enum SectionTask {
    /// Every thread runs these.
    Alike(Block),
    Shared(Box<SharedLoop>),
    /// All threads of a workgroup run the sections up to its `End` for each counter, live or not.
    Repeat {
        counter: Value,
        range: Range,
        /// Computes the range from the inputs.
        bounds: Block,
    },
    End,
}

/// Nested loops, whose iterations are numbered through and dealt out in turn.
#[derive(Clone)]
pub struct SharedLoop {
    pub label: Label,
    /// Each loop's counter and range, outermost first.
    pub axes: Vec<(Value, Range)>,
    /// The loads that are made for all of a round's iterations first. Their blocks may have checks.
    pub fetches: Vec<(Fetch, Lifetime)>,
    pub stores: Vec<KeptStore>,
    /// One iteration, which takes the counters, the fetches and a scan's ends as given.
    pub body: Block,
    /// Whether the body may run past the loop's end, and after a failed check, with no effect. A round then
    /// needs no branches.
    pub is_predicated: bool,
    /// Set if no row stays in registers. A round then has so many iterations for each thread, and
    /// those that are full get a copy with no tests.
    pub streamed_items: Option<u32>,
    pub accumulators: Vec<Reduction>,
    /// Their positions are `u32`, and their followers start as the loop finds them.
    pub selections: Vec<ArgReduction>,
    /// Set if the loop looks at its accumulators.
    pub scan: Option<RowScan>,
    pub retry: Option<Retry>,
    /// A minimum of ordinals, which a thread's later rounds cannot lower.
    pub stops_at: Option<VarId>,
}

/// How long a loaded element takes a register.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// All segments load it, so it is near and need not be asked for early.
    Group,
    Round,
    Kept(KeptRow),
}

/// A position in [`Segmented::kept_rows`].
#[derive(Clone, Copy, PartialEq)]
pub struct KeptRow(pub usize);

/// A store to a kept row, which also assigns this variable.
#[derive(Clone, Copy)]
pub struct KeptStore {
    pub row: KeptRow,
    pub variable: VarId,
    /// Whether every iteration makes it.
    pub is_sure: bool,
}

/// A running value is `origin + (carry + (half + .. + own))`, where each sum ends on the total that the one
/// around it adds next. So it never moves against its terms, and it ends on the loop's total.
#[derive(Clone)]
pub struct RowScan {
    /// The part of the body that updates the accumulators.
    pub summary: Block,
    /// The value that an iteration gives each float sum, which it must not round again.
    pub ends: Vec<(Value, VarId)>,
}

/// The loop in order and without its effects, for when one of these sums comes out infinite or NaN.
#[derive(Clone)]
pub struct Retry {
    pub sums: Vec<VarId>,
    pub block: Block,
    /// Whether it loads what other threads store, and so needs a barrier on each side.
    pub waits: bool,
}

/// What the runtime chooses a launch's width and parts from. Its type of this name has the details.
#[derive(Clone)]
pub struct Sharing {
    pub layout: Layout,
    pub need: Need,
    pub conditions: Vec<Formula>,
    /// For each loop, the ends of each axis.
    pub lengths: Vec<Vec<[Formula; 2]>>,
    /// Whether data sets the lengths. Those above are then of all segments together.
    pub is_ragged: bool,
    pub gathers_rows: bool,
    /// The iterations that a thread takes in one round.
    pub items: u32,
    /// Whether those are neighbours. Otherwise they lie a width apart.
    pub is_blocked: bool,
    pub least_width: u32,
    /// In a shorter segment, the short loops that every thread repeats outweigh the shared ones.
    pub least_length: u32,
    /// The dispatches that a segment in several parts takes, if it may have several. An even one runs
    /// every part up to the end of the next loop with accumulators, and an odd one combines their results.
    pub stages: Option<u32>,
    /// Whether a ragged segment may be started again with more threads, once its length is known.
    pub can_widen: bool,
}

/// What neighbouring threads take, so that their accesses coalesce.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Neighbouring iterations of one segment, as along a row.
    Along,
    /// Neighbouring segments, as across columns.
    Across,
}

/// When the kernel's other mappings are slower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Always,
    FewSegments,
    /// They have tiles that share loads.
    VeryFewSegments,
}

impl Segmented {
    pub fn loops(&self) -> impl Iterator<Item = &SharedLoop> {
        self.sections.iter().filter_map(|section| match &section.task {
            SectionTask::Shared(each) => Some(&**each),
            _ => None,
        })
    }

    /// The words that one part of a segment hands on.
    pub fn words(&self) -> u32 {
        self.loops().map(|each| words(&self.nest, &each.results())).sum()
    }
}

impl SharedLoop {
    /// The variables that its threads combine.
    pub fn results(&self) -> Vec<VarId> {
        let selected = self.selections.iter().flat_map(|found| {
            [found.key, found.position].into_iter().chain(found.followers.iter().copied())
        });
        self.accumulators.iter().map(|found| found.variable).chain(selected).collect()
    }
}

pub fn words(nest: &Nest, variables: &[VarId]) -> u32 {
    variables.iter().map(|&id| nest.variables[id].ty.bits().div_ceil(32)).sum()
}
