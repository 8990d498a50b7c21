//! The host code of a function, as a tree of [`Stmt`]s.
//!
//! # Semantics
//!
//! * A statement is the user's syntax with a hole for each of its parts. Without its [`Op`] it is what
//!   the user wrote, so a pass may always make one opaque again.
//! * Arrays belong to [`Place`]s below [`AllocationRoot`]s. An array may have a *mirror* on the device,
//!   and parts of the mirror may be *newer* than the host's memory. The *data region* keeps the mirrors.
//! * Each [`Use`] says what the user's tokens do to some places. If it is *followed*, the statement's
//!   operation tells the data region of it. Otherwise the places must be current on the host for a
//!   read, and have no mirror for a write. Transfers see to that.
//! * The parts of a block run in order. Those of an opaque statement may run in any order, or not at all.

mod neighbour;
#[cfg(any(test, feature = "__check"))]
mod print;
mod roots;
mod signature;
mod statement;
mod syntax;

pub use neighbour::*;
pub use roots::*;
pub use signature::*;
pub use statement::*;
pub use syntax::*;

#[derive(Clone)]
pub struct Host {
    pub signature: Signature,
    /// A block, perhaps inside a region, perhaps versioned.
    pub body: Stmt,
    /// Whether they have been placed. Until then, a use may lack what it needs.
    pub has_transfers: bool,
    pub roots: Roots,
    /// The name of each variable.
    pub names: Vec<syn::Ident>,
}
