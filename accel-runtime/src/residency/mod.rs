//! Keeps arrays on the device from one launch to the next, and across calls.
//!
//! A [`Mirror`] is a column's copy on the device, and knows which side has each range. Mirrors are kept
//! by the [`DataRegion`] of the outermost annotated call under the variables that own their memory, or by
//! an [`crate::Array`]. Generated code tells the data region before host code uses such a variable.

pub(crate) mod array;
mod calls;
mod concerns;
mod data_region;
mod hold;
mod mirror;
mod places;
mod present_table;
mod stretches;
mod usage;
mod vecs;

pub use calls::{after, pause};
pub use concerns::Concern;
pub use data_region::DataRegion;
pub(crate) use hold::{Held, Hold};
pub(crate) use mirror::{Mirror, report_loss, unless_unwinding};
pub use places::{Call, Place, Touch};
pub(crate) use present_table::{PLAIN_KEY, SharedTable};
pub(crate) use stretches::Stretches;
pub(crate) use usage::Forecast;
