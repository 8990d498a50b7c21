//! An inner loop that the threads of a workgroup share, so that each outer iteration gets a workgroup.
//!
//! The nest still says what is computed, and rayon runs it as it stands.

use crate::analysis::reductions::Reduction;
use crate::ir::{ArrayId, InputId, Label};

/// Its loop counts in `usize`, has no `break`, and stands directly in the kernel's one dimension.
pub struct Team {
    pub label: Label,
    pub task: Task,
}

pub enum Task {
    /// The loop only accumulates into these private variables.
    Fold(Vec<Reduction>),
    /// It accumulates into these, and looks at them too.
    Scan(Vec<Reduction>),
    /// It combines into these accumulators, which have these lengths.
    Bins(Vec<(ArrayId, InputId)>),
}

impl Team {
    /// Each running variable takes twice its size of workgroup memory for each thread.
    pub const MOST_RUNNING_BYTES: u32 = 48;

    /// The bytes that one copy of the variables takes on the GPU.
    pub fn bytes(variables: &[Reduction]) -> u32 {
        variables.iter().map(|variable| variable.ty.bits().max(32) / 8).sum()
    }

    /// How many iterations a thread takes in one round.
    pub fn items_per_thread(&self) -> u32 {
        match &self.task {
            Task::Scan(running) => 1 << (64 / Self::bytes(running)).min(8).ilog2(),
            Task::Fold(_) | Task::Bins(_) => 8,
        }
    }
}
