//! Takes source text through the passes with no rustc, and checks the IR after each.
//!
//! It is built only for this crate's tests and for `accel-fuzz`.

mod agreement;
mod arguments;
pub(crate) mod formulas;
mod source;
mod structure;

#[cfg(test)]
pub(crate) use agreement::Checker;
pub use agreement::{Coverage, interpret};
pub use source::{Failure, Overflow, Source};
pub use structure::{Structure, structure};
