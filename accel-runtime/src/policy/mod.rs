//! Chooses where a launch runs, and with which shader.

mod autotune;
mod choice;
mod course;
mod estimates;
pub(crate) mod floor;
mod history;
mod priors;
mod region;
mod savings;
pub(crate) mod setbacks;
mod start_up;
mod transfers;
mod trials;

pub use autotune::with_shader;
pub(crate) use autotune::{entrant, likeliest_shader, note_trial};
pub(crate) use choice::{BLOCKS, Destination, Hints, choose};
pub use course::Course;
pub(crate) use estimates::Lap;
pub(crate) use priors::{Launches, Way};
pub(crate) use start_up::{HeadStart, Relay, why_not_started};
