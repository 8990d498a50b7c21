//! Keeps arrays on the device from one launch to the next, and across calls.
//!
//! A [`Mirror`] is a column's copy on the device, and knows which side has each range. Twins are kept
//! by the [`DataRegion`] of the outermost annotated call under the variables that own their memory, or by
//! an [`crate::Array`]. Generated code tells the data region before host code uses such a variable.

pub(crate) mod array;
mod calls;
mod concerns;
mod data_region;
mod hold;
mod mirror;
mod present_table;
mod stretches;
mod vecs;

pub use calls::{Call, after, pause};
pub use concerns::Concern;
pub use data_region::{DataRegion, Place, Span, Touch};
pub(crate) use hold::{Borrow, Hold};
pub use hold::{Held, Holds};
pub(crate) use mirror::{Mirror, report_loss, unless_unwinding};
pub(crate) use present_table::SharedTable;
pub(crate) use stretches::Stretches;

/// The key of a column that is a plain slice of scalars. Columns are written back in the order of
/// their keys, which puts an enum's tag before its fields.
pub(crate) const PLAIN_KEY: u64 = u64::MAX;
