//! Tests that take source text through several stages.

mod checks;
mod dependence;
mod host;
mod rewrites;
mod snapshots;
mod spellings;
mod tasks;
mod walk_through;

use crate::check::{Overflow, Source};
use crate::ir::Function;

/// The last function of a crate that has this text, verified after each pass.
fn plan(text: &str, overflow: Overflow) -> Function {
    let compiled = Source { text, overflow }.compile(&mut |_, _, _| Ok(()));
    compiled.unwrap_or_else(|failure| panic!("{failure}\nin {text}")).pop().unwrap()
}
