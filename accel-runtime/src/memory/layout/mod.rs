//! Where the scalars of a kernel's array lie in the user's data.
//!
//! A kernel sees flat arrays of scalars. Each is a *column* of the user's data: a slice itself, one
//! field of its structs, the cells of a `Vec<Vec<_>>` or of a strided view. The device gets a column
//! packed, and rayon works on it in place. Nothing is asked of the user's types, since addresses
//! are observed.

mod cursor;
mod items;
mod located;
mod placement;
mod scalars;
mod tail;

pub use cursor::Cursor;
pub use items::{Column, Items};
pub use placement::Placement;
pub(crate) use scalars::Scalars;
pub(crate) use tail::zeros;
pub use tail::{Tail, filled};
