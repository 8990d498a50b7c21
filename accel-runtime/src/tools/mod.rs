//! The profile and the comparisons.

pub(crate) mod compare;
pub(crate) mod profile;
