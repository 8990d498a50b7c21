//! An inner loop that the threads of a workgroup share, so that each outer iteration gets a workgroup.
//!
//! The nest still says what is computed, and rayon runs it as it stands.

use super::{ArrayId, Code, For, InputId, Label, Reduction, Scalar, Stmt, Value, VarId};

/// Its loop has under 2^31 iterations and no `break`, and stands directly in the kernel's one dimension.
#[derive(Clone)]
pub struct Segment {
    pub label: Label,
    pub task: Task,
    /// The running variables that rise so little in a round that its terms fit in 32 bits.
    pub counts: Vec<VarId>,
    pub order: Order,
    /// Whether a thread takes only a few iterations a round, which are written out although they are long.
    pub has_short_rounds: bool,
    /// Whether it is a scan that may be launched as one tile, for a chain of workgroups.
    pub may_chain: bool,
    /// How many times the usual iterations a thread takes in one round.
    pub stretch: u32,
}

/// How the threads combine the terms, which decides how floats round.
#[derive(Clone)]
pub enum Order {
    Any,
    /// A running value is `row + (thread + (item + own))`, where each part ends on the total that the part
    /// around it adds next. So it never moves against its terms, and a fold gives a scan's last value.
    ///
    /// Listed are the values that the loop combines with a running variable in order to look at it.
    Nested(Vec<(Value, VarId)>),
    /// One thread combines them all in turn.
    Sequential,
}

#[derive(Clone)]
pub enum Task {
    /// The loop only accumulates into these private variables.
    Fold(Vec<Reduction>),
    /// It accumulates into these, and looks at them too.
    Scan(Vec<Reduction>),
    /// It combines into these accumulators, which have these lengths.
    Bins(Vec<(ArrayId, InputId)>, Room),
}

/// How much workgroup memory the bins get. With more, fewer workgroups run at once.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// Only where all the bins fit.
    Small,
    Large,
    /// For so many bins that only the first, which skewed keys crowd, are worth keeping.
    Token,
}

impl Room {
    pub fn words(self) -> u32 {
        match self {
            Self::Small | Self::Token => 2048,
            // Of 32 KiB, this leaves some for the reductions.
            Self::Large => 7168,
        }
    }
}

impl Segment {
    /// Each running variable takes twice its size of workgroup memory for each thread.
    pub const MOST_RUNNING_BYTES: u32 = 48;

    pub fn new(label: Label, task: Task) -> Self {
        Self {
            label,
            task,
            counts: Vec::new(),
            order: Order::Any,
            has_short_rounds: false,
            may_chain: false,
            stretch: 1,
        }
    }

    /// Whether each iteration's term goes through workgroup memory.
    pub fn shares_terms(&self) -> bool {
        matches!(self.task, Task::Scan(_)) || !matches!(self.order, Order::Any)
    }

    /// The values that stand for the starts of running variables.
    pub fn starts(&self) -> &[(Value, VarId)] {
        if let Order::Nested(starts) = &self.order { starts } else { &[] }
    }

    /// The variables, each with the type in which threads exchange it.
    pub fn exchanged(&self) -> Vec<Reduction> {
        let (Task::Fold(variables) | Task::Scan(variables)) = &self.task else { return Vec::new() };
        let narrowed = |found: &Reduction| Reduction {
            ty: if self.counts.contains(&found.variable) { Scalar::U32 } else { found.ty },
            ..*found
        };
        variables.iter().map(narrowed).collect()
    }

    /// The bytes that one copy of the variables takes on the GPU.
    pub fn bytes(variables: &[Reduction]) -> u32 {
        variables.iter().map(|variable| variable.ty.bits().max(32) / 8).sum()
    }

    /// Whether the loop's body is worth a copy for each iteration of a round.
    pub fn is_light(body: &[Stmt]) -> bool {
        body.walk().len() <= 64 && !body.has_loop()
    }

    /// A histogram's loop. Its threads would otherwise wait for each load in turn.
    pub fn of_bins(each: &For, arrays: Vec<(ArrayId, InputId)>, room: Room) -> Self {
        let is_moderate = each.body.walk().len() <= 256 && !each.body.has_loop();
        let has_short_rounds = is_moderate && !Self::is_light(&each.body);
        Self { has_short_rounds, ..Self::new(each.label, Task::Bins(arrays, room)) }
    }

    /// How many iterations a thread takes in one round.
    pub fn items_per_thread(&self) -> u32 {
        let usual = match &self.task {
            _ if self.shares_terms() => 1 << (64 / Self::bytes(&self.exchanged())).min(8).ilog2(),
            _ if self.has_short_rounds => 4,
            Task::Bins(_, Room::Small) => 16,
            _ => 8,
        };
        self.stretch * usual
    }
}
