//! The conditions under which a statement runs.

use crate::ir::prelude::*;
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

    /// Whether one of them says that `low <= high`.
    pub fn show_at_most(&self, nest: &Nest, low: Value, high: Value) -> bool {
        let mut own = self.facts(nest).filter(|fact| (fact.left, fact.right) == (low, high));
        own.any(|fact| matches!(fact.relation, Relation::Less | Relation::LessEqual))
    }

    /// Each condition, with the guards before it.
    pub fn each(&self) -> impl Iterator<Item = (Value, bool, Self)> {
        let all = self.0.iter().enumerate();
        all.map(|(at, &(value, truth))| (value, truth, Self(self.0[..at].into())))
    }
}

/// What follows from a condition having this truth. Each fact comes in both directions.
pub fn facts(nest: &Nest, condition: Value, truth: bool) -> Vec<Fact> {
    use Relation::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    let (left, (relation, reverse), right) = match (nest.op(condition), truth) {
        (&Op::Unary(Unary::Not, inner), _) => return facts(nest, inner, !truth),
        (&Op::Binary(And, a, b), true) | (&Op::Binary(Or, a, b), false) => {
            return [a, b].into_iter().flat_map(|part| facts(nest, part, truth)).collect();
        }
        (&Op::Overflows(Sub, a, b), false) if !nest.ty(a).is_signed() => {
            (a, (GreaterEqual, LessEqual), b)
        }
        (&Op::Overflows(Sub, a, b), true) if !nest.ty(a).is_signed() => (a, (Less, Greater), b),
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

/// Whether a condition tells nothing about counters or inputs, so that no proof about indices rests on it.
pub fn is_about_data(nest: &Nest, condition: Value) -> bool {
    fn is_data(nest: &Nest, value: Value) -> bool {
        match *nest.op(value) {
            Op::Cast(of) => is_data(nest, of),
            ref op => matches!(op, Op::Load(_) | Op::Const(_)),
        }
    }
    let mut all = [true, false].into_iter().flat_map(|truth| facts(nest, condition, truth));
    !nest.is_arithmetic(condition) && all.all(|fact| is_data(nest, fact.left))
}

/// Every statement of `block` at any depth, in the order written, with its guards.
pub fn guarded<'b>(nest: &Nest, block: &'b [Stmt]) -> Vec<(&'b Stmt, Guards)> {
    let known = |statement: &Stmt, arm: Option<usize>| match (statement, arm) {
        (Stmt::If { condition, .. }, Some(arm)) => Some((*condition, arm == 0)),
        (Stmt::If { condition, then, .. }, None) => {
            then.last()?.as_jump().map(|_| (*condition, false))
        }
        _ => None,
    };
    block.walk().zip(gather(nest, block, Guards::default(), &known)).collect()
}

/// For each statement that [`guarded`] gives, the bounds checks and the guards that have passed when it runs.
pub fn checked(nest: &Nest, block: &[Stmt]) -> Vec<Guards> {
    gather(nest, block, Guards::default(), &|statement, _| match *statement {
        Stmt::Check(condition, Fault::Bounds | Fault::Guard) => Some((condition, true)),
        _ => None,
    })
}

/// What a statement shows to hold in its block of this number, or else after it.
type Shown = dyn Fn(&Stmt, Option<usize>) -> Option<(Value, bool)>;

fn gather(nest: &Nest, block: &[Stmt], mut guards: Guards, shown: &Shown) -> Vec<Guards> {
    let mut all = Vec::new();
    for statement in block {
        all.push(guards.clone());
        let at =
            |arm| shown(statement, arm).map_or(guards.clone(), |it| guards.and(nest, it.0, it.1));
        for (arm, inner) in statement.blocks().into_iter().enumerate() {
            all.extend(gather(nest, inner, at(Some(arm)), shown));
        }
        guards = at(None);
    }
    all
}
