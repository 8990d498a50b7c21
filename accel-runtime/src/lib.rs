//! The runtime of `accel-kernels`. Depend on that crate instead of this one.
//!
//! Generated code describes each loop in a static and calls `launch`, which checks the loop's
//! proofs, picks a target and runs it on the GPU or on rayon, or declines, so that the loop runs
//! as written. Frames keep arrays on the device from one launch to the next.

#![cfg_attr(
    not(feature = "gpu"),
    allow(dead_code, unused_imports, reason = "much is for the GPU alone")
)]

mod array;
mod aside;
mod attention;
mod compare;
mod confirm;
mod cost;
mod cpu;
mod descriptor;
mod device_info;
mod exit;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
#[cfg(feature = "gpu")]
pub mod interop;
mod job;
mod launch;
mod layout;
mod pace;
mod profile;
mod proof;
mod reason;
mod residency;
mod settings;
mod stages;
mod value;
mod watch;

pub use array::Array;
pub use compare::{Comparable, Comparison, Sweep, compare, sweep};
pub use device_info::{DeviceInfo, DeviceKind};
pub use gpu::{devices, select_device};
pub use profile::write_profile;
pub use settings::{Target, with_target};

/// What generated code calls. It changes with the compiler and is not for use by hand.
#[doc(hidden)]
pub mod generated {
    pub use crate::__widest as widest;
    pub use crate::aside::aside;
    pub use crate::attention::{is_offered, is_unwatched};
    pub use crate::confirm::{first_doubt, has_path};
    pub use crate::cost::{LEAST_GUESS, LEAST_WORK};
    pub use crate::cpu::{Meter, Record, Vectors, contract, fold_lanes};
    pub use crate::descriptor::{
        Access, Agreement, ArrayParam, Blocked, Function, FunctionState, Kernel, KernelState,
        Metering, Rank, ScalarParam, Shader, Source, Task, Total, Unit, Variant,
    };
    pub use crate::gpu::{destroy_device, with_shader};
    pub use crate::launch::{Plea, decline, launch};
    pub use crate::layout::{Column, Cursor, Items, Placement, Tail, filled};
    pub use crate::pace::{Pace, Turns, is_woken, launches};
    pub use crate::profile::{profile_json, start_profile};
    pub use crate::proof::{Interval, Launch, Role, Term, covers, disjoint};
    pub use crate::residency::{Call, Concern, Frame, Held, Holds, Span, Touch, after, pause};
    pub use crate::settings::with_random_targets;
    pub use crate::stages::{Program, Stage, Step, resume};
    pub use crate::value::{Type, Value, copy};
    pub use crate::watch::Watch;
    pub use std::hint::cold_path;
    pub use std::vec::Vec;
}

/// Locks state that no panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
