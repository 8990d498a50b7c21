//! Chooses where a launch runs, and with which shader.

mod autotune;
mod choice;
mod estimates;
pub(crate) mod floor;
mod history;
mod region;
mod savings;
pub(crate) mod setbacks;
mod transfers;
mod trials;

pub use autotune::with_shader;
pub(crate) use autotune::{entrant, likeliest_shader, note_trial};
pub(crate) use choice::{Destination, Hints, choose};
pub(crate) use estimates::{Lap, Way};
