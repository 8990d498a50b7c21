//! What generated code calls. It changes with the compiler and is not for use by hand.

pub(crate) mod guards;
pub(crate) mod launch;
pub(crate) mod pace;
pub(crate) mod watch;

pub use std::hint::cold_path;
pub use std::vec::Vec;

pub use guards::{first_guard_failure, has_path};
pub use launch::{LaunchRequest, decline, launch};
pub use pace::{Pace, Turns, is_woken, launches};
pub use watch::Watch;

pub use crate::__widest as widest;
pub use crate::device::gpu::{destroy_device, with_shader};
pub use crate::exec::cpu::{Record, Vectors, contract, fold_lanes};
pub use crate::exec::stages::{Program, Stage, Step, resume};
pub use crate::kernel::descriptor::{
    Access, Agreement, ArrayParam, Blocked, Function, FunctionState, Kernel, KernelState, Metering,
    Rank, ScalarParam, Shader, Source, Task, Total, Unit, Variant,
};
pub use crate::kernel::meter::Meter;
pub use crate::kernel::proof::{Interval, Launch, Role, Term, covers, disjoint};
pub use crate::memory::layout::{Column, Cursor, Items, Placement, Tail, filled};
pub use crate::memory::value::{Type, Value, copy};
pub use crate::policy::{LEAST_GUESS, LEAST_WORK};
pub use crate::residency::{Call, Concern, DataRegion, Held, Holds, Span, Touch, after, pause};
pub use crate::support::aside::aside;
pub use crate::support::attention::{is_offered, is_unwatched};
pub use crate::support::settings::with_random_targets;
pub use crate::tools::profile::{profile_json, start_profile};
