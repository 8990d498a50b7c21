//! Passes that give one form to the ways in which a loop can be written. Each keeps the order of its effects.

pub mod blocks;
pub mod bounds;
pub mod branches;
pub mod closed_forms;
pub mod counted_loops;
pub mod early_checks;
pub mod exits;
pub mod flags;
mod forward;
pub mod outputs;
pub mod pointees;
pub mod specialise;
pub mod steps;
