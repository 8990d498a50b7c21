//! What generated code calls. It changes with the compiler and is not for use by hand.

mod apart;
mod atomics;
mod function;
mod guards;
mod launch;
mod pace;
mod pointers;
mod refresh;
mod watch;

pub use std::hint::cold_path;
pub use std::vec::Vec;

pub use apart::units;
pub use atomics::Tally;
pub use guards::has_path;
pub use launch::{Binding, LaunchRequest};
pub use pace::{Pace, Turns, is_woken, launches};
pub use pointers::{are_apart, are_known, pointee};
pub use watch::Watch;

pub use crate::__apart as apart;
pub use crate::__widest as widest;
#[cfg(feature = "__test")]
pub use crate::device::mock;
pub use crate::device::{Joining, destroy_device, with_eager_time_loops};
pub use crate::exec::cpu::{Aligned, Buffer, Interpreted, Meter, Record, contract, fold_lanes};
pub use crate::exec::stages::resume;
pub use crate::kernel::descriptor::{
    Access, Accumulator, Agreement, ArrayParam, Blocked, Fold, Function, Kernel, Metering, Program,
    Rank, Report, ScalarParam, Shader, Share, Source, Stage, Stencil, Step, Tap, Task, TaskCode,
    Tiles, Total, Unit, Variant, no_task,
};
pub use crate::kernel::outcomes::Outcomes;
pub use crate::kernel::proof::{
    Binary, Interval, Layout, Need, Node, Nodes, Proof, Relation, Role, Segments, Term, covers,
    disjoint, evaluate, with_shared_segments,
};
pub use crate::kernel::state::{FunctionState, KernelState};
pub use crate::kernel::vectors::{Vectors, with_vectors};
pub use crate::memory::layout::{Column, Cursor, Items, Placement, Tail, filled};
pub use crate::memory::span::Span;
pub use crate::memory::value::{Type, Value, copy};
pub use crate::policy::floor::{LEAST_GUESS, LEAST_WORK};
pub use crate::policy::{Course, with_shader};
pub use crate::residency::{Call, Concern, DataRegion, Touch, after, pause};
pub use crate::support::aside::aside;
pub use crate::support::attention::{is_offered, is_unwatched};
pub use crate::support::settings::with_random_targets;
pub use crate::tools::profile::{profile_json, start_profile};
