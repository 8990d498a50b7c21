//! What a launch finds out about its arguments, and the versions of the code that it chooses between.

use super::{ArrayId, Block, Formula, Formulas, Nest, Scalar, Site, ThreadCode, Value};
use std::collections::{BTreeSet, HashSet};

/// What the runtime evaluates before each launch.
#[derive(Clone, Default)]
pub struct Launch {
    pub formulas: Formulas,
    /// One for each dimension.
    pub extents: Vec<Extent>,
    /// Without these the loop runs as written.
    pub required: Vec<Condition>,
    /// The positions of the loops inside that get their own turn, for when it is refused.
    pub standby: Vec<usize>,
    /// Without these the checked variant runs.
    pub assumed: Vec<Formula>,
    /// How many of those, from the first, fail only if the loop will panic.
    pub vital: usize,
    /// With these the launch is *regular*: no loop is ragged, and tiles may load ahead.
    pub regular: Vec<Formula>,
    /// Without these a contraction's windows are too short for its tiles' ratings to hold.
    pub wide: Vec<Formula>,
    pub written: BTreeSet<ArrayId>,
    pub footprints: Vec<Footprint>,
    /// Where the formula holds, all of the array's footprint is written and none read.
    pub overwritten: Vec<(ArrayId, Formula)>,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub start: Formula,
    pub end: Formula,
    pub inclusive: bool,
}

/// A write, and an access to the same array in another iteration.
#[derive(Clone, Debug)]
pub struct Pair {
    pub write: Site,
    pub other: Site,
    pub other_writes: bool,
}

/// What the launch must find for a pair not to conflict.
#[derive(Clone, Debug)]
pub struct Condition {
    pub formula: Formula,
    pub pair: Pair,
    /// Otherwise it says only that the arithmetic of the indices does not wrap.
    pub separates: bool,
}

#[derive(Clone)]
pub struct Footprint {
    pub array: ArrayId,
    /// The indices that are read or written.
    pub touched: Formula,
    pub written: Option<Formula>,
}

#[derive(Clone, Default)]
pub struct Variant {
    pub body: Block,
    pub widths: Widths,
    pub can_fault: bool,
    /// The arrays to restore after a fault.
    pub kept: BTreeSet<ArrayId>,
    /// Whether it gives up on a very long inner loop, which the loop as written may never reach.
    pub runs_ahead: bool,
    /// Under a segment that scans, the part of the shared loop that updates the running variables.
    pub summary: Block,
    pub thread: ThreadCode,
}

/// The `usize` and `isize` values that the GPU keeps in 32 bits.
#[derive(Clone, Debug, Default)]
pub struct Widths {
    pub narrow: HashSet<Value>,
}

/// The 32-bit type that stands in for a pointer-sized one.
pub fn half_of(ty: Scalar) -> Option<Scalar> {
    match ty {
        Scalar::Usize => Some(Scalar::U32),
        Scalar::Isize => Some(Scalar::I32),
        _ => None,
    }
}

impl Widths {
    /// The type that the value is kept in.
    pub fn ty(&self, nest: &Nest, value: Value) -> Scalar {
        half_of(nest.ty(value)).filter(|_| self.narrow.contains(&value)).unwrap_or(nest.ty(value))
    }
}

impl Pair {
    pub fn meeting(&self, verb: &str) -> String {
        let Pair { write, other, other_writes } = self;
        let action = if *other_writes { "writes" } else { "reads" };
        if *other_writes && write == other {
            return format!("two iterations {verb} the same `{}` ({})", write.text, write.at);
        }
        let (write, other) = (
            format!("`{}` ({})", write.text, write.at),
            format!("`{}` ({})", other.text, other.at),
        );
        format!("one iteration {verb} {write}, which another {action} as {other}")
    }
}

impl Condition {
    /// Why a launch is refused if the condition does not hold.
    pub fn failure(&self) -> String {
        let Pair { write, other, .. } = &self.pair;
        match self.separates {
            true => self.pair.meeting("may write"),
            false if write.text == other.text => {
                format!("the index of `{}` may overflow", write.text)
            }
            false => format!("the index of `{}` or `{}` may overflow", write.text, other.text),
        }
    }
}
