//! The names that loops and rules share. A function's parameters are those that its body uses.

use super::syntax::{Kind, Tree};

pub struct Array {
    /// With a suffix for its layout, which the printed function does not have.
    pub word: &'static str,
    /// Empty for a slice that a rule declares.
    pub ty: &'static str,
    pub length: &'static str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    Written,
    /// It is written, but its last contents do not count.
    Scratch,
    /// It is read in one place and written in another.
    Updated,
}

const fn array(word: &'static str, ty: &'static str, length: &'static str, role: Role) -> Array {
    Array { word, ty, length, role }
}

pub const ARRAYS: &[Array] = &[
    array("a", "&[T]", "n", Role::Read),
    array("b", "&[T]", "n", Role::Read),
    array("keys", "&[usize]", "n", Role::Read),
    array("vector", "&[T]", "w", Role::Read),
    array("grid", "&[T]", "h * w", Role::Read),
    array("grid_rows", "&[Vec<T>]", "h * w", Role::Read),
    array("grid_arrays", "&[[T; 40]]", "h * w", Role::Read),
    array("left", "&[T]", "h * d", Role::Read),
    array("left_rows", "&[Vec<T>]", "h * d", Role::Read),
    array("right", "&[T]", "d * w", Role::Read),
    array("right_rows", "&[Vec<T>]", "d * w", Role::Read),
    array("right_arrays", "&[[T; 40]]", "d * w", Role::Read),
    array("out", "&mut [T]", "n", Role::Written),
    array("rows", "&mut [T]", "h", Role::Written),
    array("picks", "&mut [usize]", "h", Role::Written),
    array("cols", "&mut [T]", "w", Role::Written),
    array("bins", "&mut [T]", "w", Role::Written),
    array("counts", "&mut [u32]", "w", Role::Written),
    array("next", "&mut [T]", "h * w", Role::Written),
    array("next_rows", "&mut [Vec<T>]", "h * w", Role::Written),
    array("next_arrays", "&mut [[T; 40]]", "h * w", Role::Written),
    array("turned", "&mut [T]", "w * h", Role::Written),
    array("u", "&mut Vec<T>", "n", Role::Updated),
    array("v", "&mut Vec<T>", "n", Role::Scratch),
    array("totals", "&mut [T]", "2", Role::Scratch),
    array("row", "", "w", Role::Read),
    array("line", "", "w", Role::Written),
    array("src", "", "n", Role::Updated),
    array("dst", "", "n", Role::Scratch),
];

/// Each with its type, and its value in a run. The number of steps is odd in some and even in others.
pub const SCALARS: &[(&str, &str, &str)] = &[
    ("n", "usize", "150"),
    ("h", "usize", "23"),
    ("w", "usize", "40"),
    ("d", "usize", "19"),
    ("steps", "usize", "2 + seed as usize % 2"),
    ("gain", "T", "3t"),
    ("limit", "T", "4t"),
];

/// The variables of type `T`, but for a number that makes them distinct.
const VALUES: &[&str] = &["T", "gain", "limit", "sum", "total", "least", "most", "value", "stats"];

impl Array {
    pub fn name(&self) -> &'static str {
        self.word.split_once('_').map_or(self.word, |(name, _)| name)
    }
}

pub fn is_literal(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('t')
}

/// Whether it is surely of type `T`.
pub fn is_value(tree: &Tree) -> bool {
    match (tree, tree.parts()) {
        (Tree::Word(word), _) => {
            is_literal(word)
                || VALUES.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
        }
        (_, [array, Tree::Group(Kind::Delimited(proc_macro2::Delimiter::Bracket), _)]) => {
            !matches!(array.word(), Some("keys" | "counts" | "picks"))
        }
        (_, [first, operator, ..]) => {
            matches!(operator.word(), Some("+" | "-" | "*" | "/" | "." | "::")) && is_value(first)
        }
        _ => false,
    }
}
