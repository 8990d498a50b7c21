//! Fuzzers that compare `#[accel::kernels]` with plain Rust. docs/testing.md gives the commands.

mod batch;
pub mod constants;
pub mod differential;
pub mod expressions;
mod generate;
pub mod harness;
pub mod integers;
pub mod names;
pub mod passes;
pub mod rewordings;
mod shrink;
pub mod sizes;
mod toolchain;
mod tree;
mod ty;
pub mod wild;

pub use batch::{Finding, Report, Stage};
pub use generate::Family;
pub use toolchain::Toolchain;

/// As generated text has it. The plain copy leaves it out.
const ATTRIBUTE: &str = "#[accel::kernels]";

/// What integer overflow does in a batch. Debug assertions follow it, as in cargo's profiles.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Overflow {
    /// It panics
    Checked,
    /// It wraps
    Wrapping,
}

impl Overflow {
    const BOTH: [Self; 2] = [Self::Checked, Self::Wrapping];
}
