//! Runs a job on a target.

pub(crate) mod cpu;
pub(crate) mod stages;
