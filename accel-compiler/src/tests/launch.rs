//! Evaluates a kernel's launch formulas as generated code would.

use crate::ir::{Binary, Compare, Formula, InputId, Kernel, Node, Relation, Role, Scalar};
use accel_runtime::generated::{self as rt, Interval};
use la_arena::ArenaMap;

/// `argument` gives a scalar's value, or an array's length, by its name.
pub fn is_permitted(kernel: &Kernel, argument: impl Fn(&str) -> i128) -> bool {
    permits(kernel, |input| argument(kernel.nest.inputs[input].name.trim_end_matches(".len()")))
}

pub fn permits(kernel: &Kernel, argument: impl Fn(InputId) -> i128) -> bool {
    let mut known = ArenaMap::<Formula, Interval>::new();
    for (formula, node) in kernel.launch.formulas.nodes.iter() {
        let interval = match *node {
            Node::Input(input, _) => Interval::exact(argument(input)),
            _ => evaluate(node, &known),
        };
        known.insert(formula, interval);
    }
    let holds = |formula| matches!(known[formula].bounds(), None | Some((1, 1)));
    kernel.launch.required.iter().all(|condition| holds(condition.formula))
}

fn runtime_type(ty: Scalar) -> rt::Type {
    match ty {
        Scalar::Bool => rt::Type::Bool,
        Scalar::U32 => rt::Type::U32,
        Scalar::I32 => rt::Type::I32,
        Scalar::I64 => rt::Type::I64,
        Scalar::U64 => rt::Type::U64,
        Scalar::Usize => rt::Type::Usize,
        _ => unreachable!("the generated nests use no {ty}"),
    }
}

fn evaluate(node: &Node, of: &ArenaMap<Formula, Interval>) -> Interval {
    match *node {
        Node::Exact(value) => Interval::exact(value),
        Node::Any(ty) => Interval::of(runtime_type(ty)),
        Node::Binary(Binary::Add, a, b, ty) => of[a].plus(of[b], runtime_type(ty)),
        Node::Binary(Binary::Sub, a, b, ty) => of[a].minus(of[b], runtime_type(ty)),
        Node::Binary(Binary::Mul, a, b, ty) => of[a].times(of[b], runtime_type(ty)),
        Node::Binary(Binary::And, a, b, ty) => of[a].and(of[b], runtime_type(ty)),
        Node::Overflows(Binary::Add, a, b, ty) => of[a].plus_overflows(of[b], runtime_type(ty)),
        Node::Overflows(Binary::Sub, a, b, ty) => of[a].minus_overflows(of[b], runtime_type(ty)),
        Node::Overflows(Binary::Mul, a, b, ty) => of[a].times_overflows(of[b], runtime_type(ty)),
        Node::Inverted(a, ty) => of[a].inverted(runtime_type(ty)),
        Node::Fits(a, ty) => of[a].fits(runtime_type(ty)),
        Node::Compare(Compare::Less, a, b) => of[a].less(of[b]),
        Node::Where(a, Relation::Less, b) => of[a].if_less(of[b]),
        Node::Where(a, Relation::LessEqual, b) => of[a].if_less_equal(of[b]),
        Node::Where(a, Relation::Greater, b) => of[a].if_greater(of[b]),
        Node::Block(all) => of[all],
        Node::Peak(all) => of[all].peak(),
        Node::Hull(a, b) => of[a].hull(of[b]),
        Node::When(a, b) => of[a].when(of[b]),
        Node::Between(a, b, inclusive) => Interval::index(of[a], of[b], inclusive),
        Node::Disjoint(a, b, ref terms) => {
            let terms = terms.iter().map(|term| {
                let role = match term.role {
                    Role::Shared => rt::Role::Shared,
                    Role::Differs => rt::Role::Differs,
                    Role::Free => rt::Role::Free,
                };
                rt::Term {
                    first: of[term.first],
                    second: of[term.second],
                    range: of[term.range],
                    role,
                }
            });
            rt::disjoint(of[a], of[b], &terms.collect::<Vec<_>>())
        }
        // No permission depends on it.
        Node::Covers { .. } => Interval::of(rt::Type::Bool),
        Node::Binary(Binary::Min, a, b, _) => of[a].least(of[b]),
        Node::Binary(Binary::Max, a, b, _) => of[a].greatest(of[b]),
        Node::Cast(a, ty) => of[a].cast(runtime_type(ty)),
        // A wider interval can only refuse more.
        Node::Binary(.., ty) | Node::Negated(_, ty) => Interval::of(runtime_type(ty)),
        Node::Overflows(..) | Node::Compare(..) => Interval::of(rt::Type::Bool),
        Node::Select(_, a, b) => of[a].hull(of[b]),
        Node::Where(a, ..) => of[a],
        Node::Input(..) => unreachable!("the caller knows these"),
    }
}
