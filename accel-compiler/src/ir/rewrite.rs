//! What was done to a loop, for its verdict.

use super::Operator;
use crate::location::NodeId;
use std::fmt;

/// Variables and arrays are given by the user's names.
#[derive(Clone, Debug, PartialEq)]
pub enum Rewrite {
    /// With the line of the loop that keeps its order.
    Interchange(u32),
    Rows,
    /// With the loops of the function that have become one, which goes by the outer.
    Blocks {
        outer: Option<NodeId>,
        inner: Option<NodeId>,
    },
    Columns,
    Skip,
    Induction(String),
    Extreme(String),
    LastValue(String),
    PrivateArray(String),
    Scratch(String),
    Stream(String),
    Bins(String),
    /// With the number of kernels.
    Spreading(usize),
    Previous(String),
    Peeling(String),
    FirstApart,
    Split,
    Promotion(String),
    AntiDependence(String),
    SilentStores(String),
    Speculation(String),
    Search,
    Recurrence(String),
    Scan(String, Operator),
    Compaction(String),
    Histogram(String, Operator),
    LastWriter(String),
    Buckets(String),
    Confinement(String),
    Owners(String),
    Skewing,
    Sort {
        is_stable: bool,
    },
    /// With what the part that keeps its order computes, if there is one.
    Distribution {
        parts: usize,
        in_order: Vec<String>,
    },
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocks { .. } => f.write_str("the blocks are joined into one loop"),
            Self::Interchange(line) => {
                write!(f, "interchanged: each thread runs the loop of line {line} in order")
            }
            Self::Rows => f.write_str("the counter is split into a row and a column"),
            Self::Columns => f.write_str("the passes over a row are joined, column by column"),
            Self::Skip => f.write_str("the test that skips an inner loop moves into it"),
            Self::Induction(name) => write!(f, "`{name}` is computed from the counters"),
            Self::Extreme(name) => write!(f, "`{name}` is that of the iteration with the best key"),
            Self::LastValue(name) => {
                write!(f, "each iteration has its own `{name}`, and the last value is kept")
            }
            Self::PrivateArray(name) => {
                write!(f, "each iteration has its own `{name}`, and the last runs on the real one")
            }
            Self::Scratch(name) => write!(f, "each iteration has its own copy of `{name}`"),
            Self::Stream(name) => write!(f, "the loops that fill and use `{name}` are joined"),
            Self::Bins(name) => write!(f, "accumulates into copies of `{name}`, which are merged"),
            Self::Spreading(1) => f.write_str("the GPU spreads its inner loops too"),
            Self::Spreading(parts) => {
                write!(f, "the GPU spreads its inner loops too, in {parts} kernels")
            }
            Self::Previous(name) => {
                write!(f, "each iteration works out the `{name}` of the one before")
            }
            Self::Peeling(name) => write!(f, "the iteration that changes `{name}` runs alone"),
            Self::Split => f.write_str("split round one iteration, which runs alone"),
            Self::Promotion(name) => {
                write!(f, "the elements of `{name}` that it updates are kept in variables")
            }
            Self::FirstApart => f.write_str("the first iteration runs alone"),
            Self::AntiDependence(name) => {
                write!(f, "all loads of `{name}` are made before its stores")
            }
            Self::SilentStores(name) => {
                write!(f, "checks that the pivots of `{name}` do not change")
            }
            Self::Speculation(name) => {
                write!(f, "runs in rounds until two agree on `{name}`, or else as written")
            }
            Self::Search => f.write_str("a search finds the first iteration that leaves it"),
            Self::Recurrence(name) => {
                write!(f, "the previous element of `{name}` is carried along")
            }
            Self::Scan(name, operator) => write!(f, "scans `{name}` ({})", operator.name()),
            Self::Compaction(name) => write!(f, "compacts into `{name}`, in order"),
            Self::Histogram(name, operator) => {
                write!(f, "accumulates into the elements of `{name}` ({})", operator.name())
            }
            Self::LastWriter(name) => {
                write!(f, "scatters into `{name}`, where the last writer wins")
            }
            Self::Buckets(name) => {
                write!(f, "works out ahead what each iteration finds in its element of `{name}`")
            }
            Self::Confinement(name) => {
                write!(f, "checks that each iteration stays in its own row of `{name}`")
            }
            Self::Owners(name) => {
                write!(f, "each part of `{name}` has one thread, which makes its updates in order")
            }
            Self::Sort { is_stable: true } => f.write_str("sorts by the digits of its keys"),
            Self::Sort { is_stable: false } => f.write_str(
                "sorts by the digits of its keys, or as written if unlike items have equal keys",
            ),
            Self::Skewing => f.write_str("runs as a wavefront, one diagonal after another"),
            Self::Distribution { parts, in_order } if in_order.is_empty() => {
                write!(f, "split into {parts} loops")
            }
            Self::Distribution { parts, in_order } => {
                write!(
                    f,
                    "split into {parts} loops; `{}` stays in order on the host",
                    in_order.join("`, `")
                )
            }
        }
    }
}
