//! The nodes of a table. Generated code has them as text, which rustc reads far faster than thousands of constructors.

use super::Role;
use crate::memory::value::Type;
use std::ops::Deref;
use std::str::{FromStr, SplitAsciiWhitespace};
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
    /// Each node is the name of its variant and then its fields, as words. A list starts with its length.
    pub const fn new(text: &'static str) -> Self {
        Self { text, decoded: OnceLock::new() }
    }
}

impl Deref for Nodes {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        self.decoded.get_or_init(|| {
            let mut words = Words(self.text.split_ascii_whitespace());
            std::iter::from_fn(|| words.node()).collect()
        })
    }
}

const MISPRINT: &str = "accel: bug: a proof is misprinted";

struct Words(SplitAsciiWhitespace<'static>);

/// The variant that the next word names.
macro_rules! named {
    ($words:expr, $of:ident: $($variant:ident)*) => {
        match $words.0.next() {
            $(Some(stringify!($variant)) => $of::$variant,)*
            _ => unreachable!("{MISPRINT}"),
        }
    };
}

impl Words {
    fn literal<T: FromStr>(&mut self) -> T {
        self.0.next().and_then(|word| word.parse().ok()).expect(MISPRINT)
    }

    fn at(&mut self) -> Formula {
        self.literal()
    }

    fn ty(&mut self) -> Type {
        named!(self, Type: Bool U8 U16 U32 U64 Usize I8 I16 I32 I64 Isize F32 F64)
    }

    fn operator(&mut self) -> Binary {
        named!(self, Binary: Add Sub Mul Div Rem Shl Shr And Or Xor Min Max)
    }

    fn relation(&mut self) -> Relation {
        named!(self, Relation: Less LessEqual Greater GreaterEqual Equal NotEqual)
    }

    /// It lasts as long as the static that it belongs to.
    fn list<T>(&mut self, item: fn(&mut Self) -> T) -> &'static [T] {
        Vec::from_iter((0..self.at()).map(|_| item(self))).leak()
    }

    fn node(&mut self) -> Option<Node> {
        Some(match self.0.next()? {
            "Empty" => Node::Empty,
            "Exact" => Node::Exact(self.literal()),
            "Any" => Node::Any(self.ty()),
            "Input" => Node::Input(self.literal(), self.ty()),
            "Hull" => Node::Hull(self.at(), self.at()),
            "Block" => Node::Block(self.at()),
            "Peak" => Node::Peak(self.at()),
            "Binary" => Node::Binary(self.operator(), self.at(), self.at(), self.ty()),
            "Overflows" => Node::Overflows(self.operator(), self.at(), self.at(), self.ty()),
            "Negated" => Node::Negated(self.at(), self.ty()),
            "Inverted" => Node::Inverted(self.at(), self.ty()),
            "Cast" => Node::Cast(self.at(), self.ty()),
            "Fits" => Node::Fits(self.at(), self.ty()),
            "Converted" => Node::Converted(self.at(), self.ty(), self.ty()),
            "Rank" => Node::Rank(self.at(), self.ty()),
            "Less" => Node::Less(self.at(), self.at()),
            "LessEqual" => Node::LessEqual(self.at(), self.at()),
            "Equal" => Node::Equal(self.at(), self.at()),
            "Select" => Node::Select(self.at(), self.at(), self.at()),
            "Where" => Node::Where(self.at(), self.relation(), self.at()),
            "When" => Node::When(self.at(), self.at()),
            "Between" => Node::Between(self.at(), self.at(), self.literal()),
            "Disjoint" => Node::Disjoint(
                self.at(),
                self.at(),
                self.list(|it| (it.at(), it.at(), it.at(), named!(it, Role: Shared Differs Free))),
            ),
            "Covers" => Node::Covers(self.at(), self.at(), self.list(|it| (it.at(), it.at()))),
            _ => unreachable!("{MISPRINT}"),
        })
    }
}
