//! The runtime, driven as generated code drives it, with kernels written by hand.

mod environment;
mod faults;
mod kernels;
mod limits;
mod residency;
mod resources;
mod results;
mod support;
mod threads;
