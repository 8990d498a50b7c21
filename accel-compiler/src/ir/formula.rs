//! Formulas over intervals, which the runtime evaluates before each launch.
//!
//! An interval holds every value that an expression can have, and is empty where the expression is
//! not reached. A condition *holds* if its interval is `true` or empty.

use super::{Binary, Compare, InputId, Scalar};
use la_arena::{Arena, Idx};
use std::collections::HashMap;

pub type Formula = Idx<Node>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Exact(i128),
    Any(Scalar),
    Input(InputId, Scalar),
    /// The least interval around both.
    Hull(Formula, Formula),
    /// Those values of the outermost counter that are in the block which is being asked about.
    Block(Formula),
    /// The greatest value alone, or 1 if that is more.
    Peak(Formula),
    Binary(Binary, Formula, Formula, Scalar),
    Overflows(Binary, Formula, Formula, Scalar),
    Negated(Formula, Scalar),
    Inverted(Formula, Scalar),
    Cast(Formula, Scalar),
    Fits(Formula, Scalar),
    /// The bits of a float, from a number of the first type. `Binary` takes and gives such bits too.
    Converted(Formula, Scalar, Scalar),
    /// An integer that compares as the float with these bits does.
    Rank(Formula, Scalar),
    Compare(Compare, Formula, Formula),
    Select(Formula, Formula, Formula),
    /// The first, where it stands in this relation to the second.
    Where(Formula, Relation, Formula),
    /// The first, where the second is true.
    When(Formula, Formula),
    /// The values of a range, inclusive or not.
    Between(Formula, Formula, bool),
    /// Whether two indices, given as constant parts and terms, can never be equal.
    Disjoint(Formula, Formula, Vec<Term>),
    /// Whether a base and some pairs of coefficient and range reach all these indices.
    Covers {
        indices: Formula,
        base: Formula,
        terms: Vec<(Formula, Formula)>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

/// A variable with its coefficient in each of two indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub first: Formula,
    pub second: Formula,
    pub range: Formula,
    pub role: Role,
}

/// How a variable's values in two accesses are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Shared,
    Differs,
    Free,
}

/// Nodes in the order of evaluation, each stored once.
#[derive(Clone, Debug, Default)]
pub struct Formulas {
    pub nodes: Arena<Node>,
    known: HashMap<Node, Formula>,
}

impl Formulas {
    pub fn add(&mut self, node: Node) -> Formula {
        *self.known.entry(node).or_insert_with_key(|node| self.nodes.alloc(node.clone()))
    }

    pub fn not(&mut self, condition: Formula) -> Formula {
        self.add(Node::Inverted(condition, Scalar::Bool))
    }
}

impl Node {
    pub fn operands(&self) -> Vec<Formula> {
        match *self {
            Self::Exact(_) | Self::Any(_) | Self::Input(..) => Vec::new(),
            Self::Block(a)
            | Self::Peak(a)
            | Self::Negated(a, _)
            | Self::Inverted(a, _)
            | Self::Cast(a, _)
            | Self::Converted(a, ..)
            | Self::Rank(a, _)
            | Self::Fits(a, _) => {
                vec![a]
            }
            Self::Binary(_, a, b, _)
            | Self::Overflows(_, a, b, _)
            | Self::Compare(_, a, b)
            | Self::Where(a, _, b)
            | Self::When(a, b)
            | Self::Hull(a, b)
            | Self::Between(a, b, _) => vec![a, b],
            Self::Select(a, b, c) => vec![a, b, c],
            Self::Disjoint(a, b, ref terms) => {
                terms.iter().flat_map(|t| [t.first, t.second, t.range]).chain([a, b]).collect()
            }
            Self::Covers { indices, base, ref terms } => {
                terms.iter().flat_map(|&(a, b)| [a, b]).chain([indices, base]).collect()
            }
        }
    }
}
