//! What a path may stand for.

use super::ids::{ItemId, ScopeId};
use crate::ir::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Types,
    Values,
    Macros,
    /// Derives and attributes, which no `macro_rules!` hides.
    Derives,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Module(ScopeId),
    Item(ItemId),
    /// An enum's, by its position.
    Variant(ItemId, usize),
    /// A path below `std`, `core` or `alloc`. A primitive type is the module of its name.
    Std(Vec<String>),
    /// A path into another crate, from the crate's name on.
    Foreign(Vec<String>),
    /// Something that a macro, or source we could not read, may define.
    Unknown,
}

/// Names that source we cannot read is not suspected of hiding. A launch confirms its types anyway.
pub fn is_fixed(name: &str) -> bool {
    Scalar::from_name(name).is_some() || matches!(name, "std" | "core" | "alloc")
}
