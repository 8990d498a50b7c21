//! What the tools have seen, for the profile and the comparisons to show.

pub(crate) mod counters;
pub(crate) mod recorder;
pub(crate) mod spans;
pub(crate) mod stopwatch;
pub(crate) mod timeline;
pub(crate) mod uploads;
