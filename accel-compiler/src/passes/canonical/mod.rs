//! Passes that give one form to the ways in which a loop can be written. Each keeps the order of its effects.

pub mod bounds;
pub mod closed_forms;
