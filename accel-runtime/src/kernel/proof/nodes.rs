//! The nodes of a table. Generated code has them as text.

use super::Role;
use crate::kernel::words::{Words, misprint, named};
use crate::memory::value::Type;
use std::ops::Deref;
use std::sync::OnceLock;

/// The position of a node.
pub type Formula = u32;

/// One step of interval arithmetic. A type is that of the operation.
#[derive(Clone, Copy)]
pub enum Node {
    /// No value.
    Empty,
    /// One value.
    Exact(i128),
    /// Every value.
    Any(Type),
    /// The scalar at this position.
    Input(u32, Type),
    /// The least interval around both.
    Hull(Formula, Formula),
    /// Those values of the outermost counter that lie in the block.
    Block(Formula),
    /// The greatest value alone, or 1 if that is more.
    Peak(Formula),
    /// It wraps. Floats are given by their bits.
    Binary(Binary, Formula, Formula, Type),
    /// Whether it would.
    Overflows(Binary, Formula, Formula, Type),
    /// Unary `-`.
    Negated(Formula, Type),
    /// `!`.
    Inverted(Formula, Type),
    /// `as`.
    Cast(Formula, Type),
    /// Whether the type has the value.
    Fits(Formula, Type),
    /// The bits of a float of the second type, from a number of the first.
    Converted(Formula, Type, Type),
    /// An integer that compares as the float with these bits does.
    Rank(Formula, Type),
    /// `<`.
    Less(Formula, Formula),
    /// `<=`.
    LessEqual(Formula, Formula),
    /// `==`.
    Equal(Formula, Formula),
    /// The second if the first is true, and otherwise the third.
    Select(Formula, Formula, Formula),
    /// The first, where it stands in this relation to the second.
    Where(Formula, Relation, Formula),
    /// The first, where the second is true.
    When(Formula, Formula),
    /// The values of a range, inclusive or not.
    Between(Formula, Formula, bool),
    /// The operands of [`disjoint`](super::disjoint), with the fields of each [`Term`](super::Term) in order.
    Disjoint(Formula, Formula, &'static [(Formula, Formula, Formula, Role)]),
    /// The operands of [`covers`](super::covers).
    Covers(Formula, Formula, &'static [(Formula, Formula)]),
}

/// An operator of integers.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is Rust's operator of that name")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// A comparison that a guard has made.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is Rust's comparison of that name")]
pub enum Relation {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

/// Nodes that are decoded at their first use.
pub struct Nodes {
    text: &'static str,
    decoded: OnceLock<Vec<Node>>,
}

impl Nodes {
    /// The compiler's `back/rust/proof` prints the text.
    pub const fn new(text: &'static str) -> Self {
        Self { text, decoded: OnceLock::new() }
    }
}

impl Deref for Nodes {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        self.decoded.get_or_init(|| {
            let mut words = Words::of(self.text);
            std::iter::from_fn(|| Node::read(&mut words)).collect()
        })
    }
}

impl Binary {
    pub(crate) fn read(words: &mut Words) -> Self {
        named!(words, Self: Add Sub Mul Div Rem Shl Shr And Or Xor Min Max)
    }
}

impl Node {
    fn read(words: &mut Words) -> Option<Self> {
        Some(match words.next()? {
            "Empty" => Self::Empty,
            "Exact" => Self::Exact(words.literal()),
            "Any" => Self::Any(words.ty()),
            "Input" => Self::Input(words.literal(), words.ty()),
            "Hull" => Self::Hull(words.at(), words.at()),
            "Block" => Self::Block(words.at()),
            "Peak" => Self::Peak(words.at()),
            "Binary" => Self::Binary(Binary::read(words), words.at(), words.at(), words.ty()),
            "Overflows" => Self::Overflows(Binary::read(words), words.at(), words.at(), words.ty()),
            "Negated" => Self::Negated(words.at(), words.ty()),
            "Inverted" => Self::Inverted(words.at(), words.ty()),
            "Cast" => Self::Cast(words.at(), words.ty()),
            "Fits" => Self::Fits(words.at(), words.ty()),
            "Converted" => Self::Converted(words.at(), words.ty(), words.ty()),
            "Rank" => Self::Rank(words.at(), words.ty()),
            "Less" => Self::Less(words.at(), words.at()),
            "LessEqual" => Self::LessEqual(words.at(), words.at()),
            "Equal" => Self::Equal(words.at(), words.at()),
            "Select" => Self::Select(words.at(), words.at(), words.at()),
            "Where" => Self::Where(
                words.at(),
                named!(words, Relation: Less LessEqual Greater GreaterEqual Equal NotEqual),
                words.at(),
            ),
            "When" => Self::When(words.at(), words.at()),
            "Between" => Self::Between(words.at(), words.at(), words.literal()),
            "Disjoint" => Self::Disjoint(
                words.at(),
                words.at(),
                words.list(|it| (it.at(), it.at(), it.at(), named!(it, Role: Shared Differs Free))),
            ),
            "Covers" => Self::Covers(words.at(), words.at(), words.list(|it| (it.at(), it.at()))),
            _ => misprint(),
        })
    }
}
