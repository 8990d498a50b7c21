//! Runs a job on a target, and steps down to the next.

mod arguments;
pub(crate) mod cpu;
mod gpu;
mod head_start;
pub(crate) mod stages;
mod targets;

pub(crate) use arguments::prepare;
pub(crate) use stages::{Site, run};
pub(crate) use targets::{Run, on_best, on_cpu, on_gpu};
