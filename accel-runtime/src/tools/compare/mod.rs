//! Runs the same work as written, on rayon and on the GPU, and compares the results and the times.
//!
//! `launches` does so for each kernel under `ACCEL_COMPARE`, and `calls` for the user's closures.

mod calls;
mod comparable;
mod difference;
mod heat;
mod independence;
mod launches;
mod ledger;
mod snapshot;
mod sweep;
mod table;

pub use calls::{Comparison, compare};
pub use comparable::Comparable;
pub(crate) use heat::Heat;
pub(crate) use independence::probe_if_asked;
pub use launches::Trial;
pub(crate) use ledger::{entry_of, print_at_exit};
pub use sweep::{Sweep, sweep};
