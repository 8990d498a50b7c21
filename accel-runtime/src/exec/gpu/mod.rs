//! The GPU target.

mod dispatch;
mod run;
mod spot_check;
mod stream;

pub(super) use run::{admit, run, stage, warm_up};
pub(super) use stream::{Streamed, stream};
