//! The typed, structured form of an annotated function.
//!
//! A [`Function`] has its [`host`] code, and lists its loops. A loop is lowered to a [`Nest`] with every call inlined, which the
//! passes turn into a [`Kernel`]: a [`ParOp`] over that nest, with its launch guards and its schedule.
//!
//! # Semantics
//!
//! * A [`Value`] is a scalar that never changes. Equal pure operations are one value, so comparing
//!   ids compares expressions. [`Stmt::Let`] says where a value is computed; it can be used until
//!   the end of that block. Constants and inputs need no `Let`.
//! * Operations never fail. Integer arithmetic wraps, casts are Rust's `as`, and float operations
//!   are Rust's. Division and shifts come after the statements that keep their operands in range.
//! * Whatever panics in Rust is a [`Stmt::Check`]. A failed check is a *fault*: the nest stops, and
//!   the user's own loop runs instead and raises the panic.
//! * Memory is a set of flat [`Array`]s of scalars. Two arrays never overlap unless both are only
//!   read. Every access comes after the checks that keep it in bounds.
//! * Statements run in order. A [`ParOp`] says in which other orders its iterations may run.

mod arithmetic;

mod build;
pub mod capture;
mod constant;
mod contraction;
mod copy;
pub mod defined;
mod fold;
mod formula;
mod function;
pub mod host;
mod id_set;
mod insert;
#[cfg(any(test, feature = "__check"))]
mod interpret;
#[cfg(any(test, feature = "__check"))]
mod interpret_kernel;
#[cfg(any(test, feature = "__check"))]
mod interpret_task;
mod kernel;
mod launch;
mod mapping;
mod math;
mod nest;
mod numbering;
mod parallel;
pub mod places;
mod polynomial;
#[cfg(any(test, feature = "__check"))]
mod print;
#[cfg(any(test, feature = "__check"))]
mod print_kernel;
mod prune;
mod query;
mod rewrite;
mod scalar;
mod scalarise;
mod schedule;
mod segment;
mod segmented;
mod source;
mod stencil;
mod task;
mod thread;

#[cfg(any(test, feature = "__check"))]
mod verify;
mod walk;

pub use arithmetic::Operand;
pub use build::Builder;
pub use constant::Const;
pub use contraction::*;
pub use copy::{Copier, Import};
pub use fold::evaluate;
pub use formula::*;
pub use function::*;
pub use id_set::{IdSet, number};
#[cfg(any(test, feature = "__check"))]
pub use interpret::{Memory, Stop};
#[cfg(any(test, feature = "__check"))]
pub use interpret_kernel::{Intervals, Machine};
pub use kernel::*;
pub use launch::*;
pub use mapping::*;
pub use math::Math;
pub use nest::*;
pub use parallel::*;
pub use polynomial::Polynomial;
pub use rewrite::Rewrite;
pub use scalar::Scalar;
pub use schedule::*;
pub use segment::*;
pub use segmented::*;
pub use source::*;
pub use stencil::*;
pub use task::*;
pub use thread::*;

pub use walk::*;

/// What an analysis or a pass speaks in: all of the IR, and the operators by their own names.
pub mod prelude {
    pub use super::{Binary::*, Compare::*, *};

    /// For a condition that a function which gives an `Option` cannot go on without.
    pub fn require(condition: bool) -> Option<()> {
        condition.then_some(())
    }
}
