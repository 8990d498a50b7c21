//! The runtime of `accel-kernels`. Depend on that crate instead of this one.
//!
//! Generated code describes each loop in a static and calls `launch`, which checks the loop's
//! proofs, picks a target and runs it on the GPU or on rayon, or declines, so that the loop runs
//! as written. Data regions keep arrays on the device from one launch to the next.
//!
//! The layers, from the top. Each imports only from those below it.
//!
//! | Layer | Job |
//! |---|---|
//! | `abi`, `interop` | What generated code calls, and what an application with its own device does |
//! | `tools` | The profile and the comparisons |
//! | `exec` | Runs a job on a target, and steps down to the next |
//! | `policy` | Chooses the target and the shader |
//! | `residency` | Device mirrors, and the data regions and `Array`s that keep them |
//! | `device` | The `Device` trait, with wgpu and a mock behind it |
//! | `observer` | How the layers above it tell `tools` what they do |
//! | `time_tiling` | Joins the launches of a time loop in one shader |
//! | `kernel` | Descriptors, proofs and jobs |
//! | `memory` | The user's data on the host |
//! | `support` | Settings and small helpers |
//!
//! Generated code fills in the descriptors, but every layer down to `device` reads them. So they
//! lie in `kernel`, and `abi` re-exports them.

#![cfg_attr(
    not(feature = "gpu"),
    allow(dead_code, unused_imports, reason = "much is for the GPU alone")
)]

#[doc(hidden)]
pub mod abi;
mod device;
mod exec;
#[cfg(feature = "gpu")]
pub mod interop;
mod kernel;
mod memory;
mod observer;
mod policy;
mod residency;
mod support;
mod time_tiling;
mod tools;

#[doc(hidden)]
pub use abi as generated;
pub use device::{DeviceInfo, DeviceKind, devices, select_device};

pub use residency::array::Array;
pub use support::settings::{Target, with_target};
pub use tools::compare::{Comparable, Comparison, Sweep, compare, sweep};
pub use tools::profile::write_profile;
