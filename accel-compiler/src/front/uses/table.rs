//! What is known of each token that names a variable, and of each step that the data region can follow.

use crate::ir::capture::BindingId;
use crate::ir::host::{Op, Roots, Use};
use crate::location::Position;
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct Uses {
    pub roots: Roots,
    pub tokens: HashMap<Position, Use>,
    /// What a token needs on the host besides, even where a step follows its own use.
    pub extras: HashMap<Position, Vec<Use>>,
    pub steps: HashMap<Position, Step>,
    /// The variables that are shared references.
    pub shared: BTreeSet<BindingId>,
    /// Each `unsafe` whose code reaches arrays only by naming them.
    pub ordinary: BTreeSet<Position>,
}

/// A call or an assignment that the data region can follow, so that the uses it covers move nothing.
pub struct Step {
    pub op: Op,
    pub covers: Vec<Position>,
}
