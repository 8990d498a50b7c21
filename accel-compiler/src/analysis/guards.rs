//! The conditions under which a statement runs.

use crate::ir::{Binary, Compare, Fault, Nest, Op, Relation, Stmt, Unary, Value};
use std::rc::Rc;

/// A long `match` or `else if` chain would cost cubic time. The outermost and innermost are kept.
const MOST_GUARDS: usize = 24;

/// Some conditions with the truth that each must have, outermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guards(Rc<[(Value, bool)]>);

/// `left relation right`, of integers.
#[derive(Clone, Copy, PartialEq)]
pub struct Fact {
    pub left: Value,
    pub relation: Relation,
    pub right: Value,
}

impl Guards {
    /// Conditions that say nothing about integers or inputs are not worth keeping.
    pub fn and(&self, nest: &Nest, condition: Value, truth: bool) -> Self {
        if facts(nest, condition, truth).is_empty() && !nest.is_uniform(condition) {
            return self.clone();
        }
        let mut all = self.0.to_vec();
        if all.len() == MOST_GUARDS {
            all.remove(MOST_GUARDS / 2);
        }
        all.push((condition, truth));
        Self(all.into())
    }

    /// What holds wherever either does.
    pub fn or(&self, other: &Self) -> Self {
        Self(self.0.iter().copied().filter(|guard| other.0.contains(guard)).collect())
    }

    pub fn facts(&self, nest: &Nest) -> impl Iterator<Item = Fact> {
        self.0.iter().flat_map(move |&(value, truth)| facts(nest, value, truth))
    }

    /// Each condition, with the guards before it.
    pub fn each(&self) -> impl Iterator<Item = (Value, bool, Self)> {
        self.0
            .iter()
            .enumerate()
            .map(|(k, &(value, truth))| (value, truth, Self(self.0[..k].into())))
    }
}

/// What follows from a condition having this truth. Each fact comes in both directions.
pub fn facts(nest: &Nest, condition: Value, truth: bool) -> Vec<Fact> {
    use Relation::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    let (left, (relation, reverse), right) = match (nest.op(condition), truth) {
        (&Op::Unary(Unary::Not, inner), _) => return facts(nest, inner, !truth),
        (&Op::Binary(Binary::And, a, b), true) | (&Op::Binary(Binary::Or, a, b), false) => {
            return [a, b].into_iter().flat_map(|part| facts(nest, part, truth)).collect();
        }
        (&Op::Overflows(Binary::Sub, a, b), false) if !nest.ty(a).is_signed() => {
            (a, (GreaterEqual, LessEqual), b)
        }
        (&Op::Compare(op, a, b), _) if nest.ty(a).is_integer() => {
            let relations = match (op, truth) {
                (Compare::Less, true) => (Less, Greater),
                (Compare::Less, false) => (GreaterEqual, LessEqual),
                (Compare::LessEqual, true) => (LessEqual, GreaterEqual),
                (Compare::LessEqual, false) => (Greater, Less),
                (Compare::Equal, true) => (Equal, Equal),
                (Compare::Equal, false) => (NotEqual, NotEqual),
            };
            (a, relations, b)
        }
        _ => return Vec::new(),
    };
    vec![Fact { left, relation, right }, Fact { left: right, relation: reverse, right: left }]
}

/// Every statement of `block` at any depth, in the order written, with its guards.
pub fn guarded<'b>(nest: &Nest, block: &'b [Stmt]) -> Vec<(&'b Stmt, Guards)> {
    let mut all = Vec::new();
    gather(nest, block, Guards::default(), &mut all);
    all
}

fn gather<'b>(
    nest: &Nest,
    block: &'b [Stmt],
    mut guards: Guards,
    all: &mut Vec<(&'b Stmt, Guards)>,
) {
    for statement in block {
        all.push((statement, guards.clone()));
        let Stmt::If { condition, then, otherwise } = statement else {
            statement
                .blocks()
                .into_iter()
                .for_each(|inner| gather(nest, inner, guards.clone(), all));
            continue;
        };
        gather(nest, then, guards.and(nest, *condition, true), all);
        gather(nest, otherwise, guards.and(nest, *condition, false), all);
        if let Some(Stmt::Break(_) | Stmt::Continue(_)) = then.last() {
            guards = guards.and(nest, *condition, false);
        }
    }
}

/// For each statement that [`guarded`] gives, the bounds checks that have passed when it runs.
pub fn checked(nest: &Nest, block: &[Stmt]) -> Vec<Guards> {
    fn gather(nest: &Nest, block: &[Stmt], mut passed: Guards, all: &mut Vec<Guards>) {
        for statement in block {
            all.push(passed.clone());
            statement
                .blocks()
                .into_iter()
                .for_each(|inner| gather(nest, inner, passed.clone(), all));
            if let Stmt::Check(condition, Fault::Bounds) = *statement {
                passed = passed.and(nest, condition, true);
            }
        }
    }
    let mut all = Vec::new();
    gather(nest, block, Guards::default(), &mut all);
    all
}
