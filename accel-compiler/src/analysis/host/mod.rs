//! What can be known about host code.

pub mod effects;
mod flow;
pub mod liveness;
mod numbering;
pub mod residency;
#[cfg(any(test, feature = "__check"))]
pub mod verify;
