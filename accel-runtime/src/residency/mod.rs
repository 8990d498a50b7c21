//! Keeps arrays on the device from one launch to the next, and across calls.
//!
//! A [`Twin`] is a column's copy on the device, and knows which side has each range. Twins are kept
//! by the [`Frame`] of the outermost annotated call under the variables that own their memory, or by
//! an [`crate::Array`]. Generated code tells the frame before host code uses such a variable.

mod calls;
mod concerns;
mod frame;
mod hold;
mod store;
mod stretches;
mod twin;
mod vecs;

pub use calls::{Call, after, pause};
pub use concerns::Concern;
pub use frame::{Frame, Place, Span, Touch};
pub(crate) use hold::{Array, Borrow};
pub use hold::{Held, Holds};
pub(crate) use store::Keeper;
pub(crate) use stretches::Stretches;
pub(crate) use twin::{Twin, report_loss, unless_unwinding};

/// The key of a column that is a plain slice of scalars. Columns are written back in the order of
/// their keys, which puts an enum's tag before its fields.
pub(crate) const PLAIN_KEY: u64 = u64::MAX;
