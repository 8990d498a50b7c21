//! What fusion must know of the statements of a block.

use crate::ir::capture::BindingId;
use crate::location::{NodeId, Position};

#[derive(Clone)]
pub enum Neighbour {
    /// A `let` that has no effect and cannot fail. It may go above so many of the leads before it, unless they
    /// assign what it reads. It may also stay, unless a later lead reads what it declares.
    Movable {
        over: usize,
        reads: Vec<BindingId>,
        declares: Vec<BindingId>,
    },
    Leads(Lead),
    /// Empties a variable that nothing names again. It looks at nothing, and may be put off.
    Frees,
}

/// A statement that starts with a loop, or with a call of an annotated function.
#[derive(Clone)]
pub struct Lead {
    pub work: Work,
    /// What the rest of the statement reads, if it has no effect and cannot fail.
    pub rest: Option<Vec<BindingId>>,
    pub declares: Vec<BindingId>,
    /// Whether that is one variable, which holds the value as it is.
    pub names_value: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Loop(NodeId),
    Call(Position),
}
