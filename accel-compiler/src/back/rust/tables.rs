//! What the runtime's tables are written with.

use crate::ir::{ArrayId, Nest};

/// A reference to an array of these expressions.
pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", Vec::from_iter(items).join(", "))
}

/// The runtime's name for an array.
pub(super) fn array_position(nest: &Nest, array: ArrayId) -> usize {
    nest.host_arrays().position(|other| other == array).expect("the array is the user's")
}
