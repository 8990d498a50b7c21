//! Has the runtime evaluate a launch's formulas.

use crate::ir::{
    Binary, Compare, Formulas, Intervals, Memory, Node, Relation, Role, Scalar, number,
};
use accel_runtime::generated as rt;

pub fn prove(formulas: &Formulas, memory: &Memory) -> Intervals {
    let nodes: Vec<_> = formulas.nodes.values().map(|node| translated(node, memory)).collect();
    let each = formulas.nodes.iter().zip(rt::evaluate(&nodes, &[], None));
    each.map(|((formula, _), interval)| (formula, interval.bounds())).collect()
}

/// The runtime's variant of the same name.
macro_rules! namesake {
    ($value:expr, $ours:ident => $theirs:ident: $($variant:ident)*) => {
        match $value { $($ours::$variant => rt::$theirs::$variant),* }
    };
}

fn translated(node: &Node, memory: &Memory) -> rt::Node {
    let of =
        |ty| namesake!(ty, Scalar => Type: Bool U8 U16 U32 U64 Usize I8 I16 I32 I64 Isize F32 F64);
    let operator =
        |op| namesake!(op, Binary => Binary: Add Sub Mul Div Rem Shl Shr And Or Xor Min Max);
    match *node {
        Node::Exact(value) => rt::Node::Exact(value),
        Node::Any(ty) => rt::Node::Any(of(ty)),
        Node::Input(input, _) => {
            let scalar = memory.scalars[input];
            rt::Node::Exact(scalar.integer().unwrap_or(scalar.bits.into()))
        }
        Node::Hull(a, b) => rt::Node::Hull(number(a), number(b)),
        Node::Block(all) => rt::Node::Block(number(all)),
        Node::Peak(a) => rt::Node::Peak(number(a)),
        Node::Binary(op, a, b, ty) => rt::Node::Binary(operator(op), number(a), number(b), of(ty)),
        Node::Overflows(op, a, b, ty) => {
            rt::Node::Overflows(operator(op), number(a), number(b), of(ty))
        }
        Node::Negated(a, ty) => rt::Node::Negated(number(a), of(ty)),
        Node::Inverted(a, ty) => rt::Node::Inverted(number(a), of(ty)),
        Node::Cast(a, ty) => rt::Node::Cast(number(a), of(ty)),
        Node::Converted(a, from, to) => rt::Node::Converted(number(a), of(from), of(to)),
        Node::Rank(a, ty) => rt::Node::Rank(number(a), of(ty)),
        Node::Fits(a, ty) => rt::Node::Fits(number(a), of(ty)),
        Node::Compare(Compare::Less, a, b) => rt::Node::Less(number(a), number(b)),
        Node::Compare(Compare::LessEqual, a, b) => rt::Node::LessEqual(number(a), number(b)),
        Node::Compare(Compare::Equal, a, b) => rt::Node::Equal(number(a), number(b)),
        Node::Select(condition, a, b) => rt::Node::Select(number(condition), number(a), number(b)),
        Node::Where(a, how, b) => {
            let how = namesake!(how, Relation => Relation: Less LessEqual Greater GreaterEqual Equal NotEqual);
            rt::Node::Where(number(a), how, number(b))
        }
        Node::When(a, b) => rt::Node::When(number(a), number(b)),
        Node::Between(a, b, inclusive) => rt::Node::Between(number(a), number(b), inclusive),
        Node::Disjoint(a, b, ref terms) => {
            let terms = terms.iter().map(|term| {
                let role = namesake!(term.role, Role => Role: Shared Differs Free);
                (number(term.first), number(term.second), number(term.range), role)
            });
            rt::Node::Disjoint(number(a), number(b), Vec::from_iter(terms).leak())
        }
        Node::Covers { indices, base, ref terms } => {
            let terms = terms.iter().map(|&(factor, range)| (number(factor), number(range)));
            rt::Node::Covers(number(indices), number(base), Vec::from_iter(terms).leak())
        }
    }
}
