//! The interval of each integer value, as a formula over the launch's arguments.

mod differences;
mod floats;
mod sums;

pub use floats::compares_arguments;

use super::guards::{Fact, Guards, facts};
use crate::ir::prelude::*;
use std::collections::{HashMap, HashSet};

/// Each arm of a select that is looked at under its condition costs a pass over its operands.
const MOST_SELECT_GUARDS: usize = 200;

pub struct Ranges<'n> {
    pub nest: &'n Nest,
    pub formulas: Formulas,
    /// The counter of the first dimension, along which a launch may be cut.
    pub first_dimension: Value,
    loops: HashMap<Label, Range>,
    known: HashMap<(Value, Guards), Formula>,
    select_guards: HashSet<Guards>,
}

impl<'n> Ranges<'n> {
    pub fn new(nest: &'n Nest) -> Self {
        let (formulas, known, select_guards) = Default::default();
        let loops = nest.loops().map(|found| (found.label, found.range)).collect();
        let first_dimension = nest.outermost().0.index;
        Self { nest, formulas, first_dimension, loops, known, select_guards }
    }

    /// Takes a launch's formulas, to add to them.
    pub fn resume(nest: &'n Nest, dimensions: &[Dimension], launch: &mut Launch) -> Self {
        let formulas = std::mem::take(&mut launch.formulas);
        Self { formulas, first_dimension: dimensions[0].index, ..Self::new(nest) }
    }

    pub fn add(&mut self, node: Node) -> Formula {
        self.formulas.add(node)
    }

    /// The range that an index counts over.
    pub fn range_of(&self, value: Value) -> Option<Range> {
        let Op::Index(label) = self.nest.op(value) else { return None };
        self.loops.get(label).copied()
    }

    /// The guards of one arm of a select.
    pub fn arm(&mut self, guards: &Guards, condition: Value, truth: bool) -> Guards {
        let narrower = guards.and(self.nest, condition, truth);
        if self.select_guards.len() < MOST_SELECT_GUARDS {
            self.select_guards.insert(narrower.clone());
        }
        if self.select_guards.contains(&narrower) { narrower } else { guards.clone() }
    }

    pub fn of(&mut self, value: Value, guards: &Guards) -> Formula {
        let key = (value, guards.clone());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let mut formula = self.unguarded(value, guards);
        formula = self.correlated(value, formula, guards).unwrap_or(formula);
        for (condition, truth, before) in guards.each() {
            for fact in facts(self.nest, condition, truth) {
                if fact.left == value && self.nest.constant(value).is_none() {
                    let bound = self.of(fact.right, &before);
                    formula = self.add(Node::Where(formula, fact.relation, bound));
                } else if let Some(shifted) = self.through_offset(value, formula, fact, &before) {
                    formula = self.add(Node::Where(formula, Relation::Equal, shifted));
                }
            }
        }
        if let Some(regrouped) = self.around_a_fact(value, guards) {
            formula = self.add(Node::Where(formula, Relation::Equal, regrouped));
        }
        self.known.insert(key, formula);
        formula
    }

    /// What a fact such as `x + 1 < n` says of `x`, which is `known` so far. It is right even if the sum wraps.
    fn through_offset(
        &mut self,
        x: Value,
        known: Formula,
        fact: Fact,
        guards: &Guards,
    ) -> Option<Formula> {
        let (nest, ty) = (self.nest, self.nest.ty(x));
        let (op, offset) = match *nest.op(fact.left) {
            Op::Binary(op @ (Add | Sub), a, b) if a == x => (op, b),
            Op::Binary(Add, a, b) if b == x => (Add, a),
            _ => return None,
        };
        require(nest.values[x].varies_in.is_some() && nest.is_uniform(offset))?;
        let [offset, bound] = [offset, fact.right].map(|value| self.of(value, guards));
        let sum = self.add(Node::Binary(op, known, offset, ty));
        let sum = self.add(Node::Where(sum, fact.relation, bound));
        Some(self.add(Node::Binary(if op == Add { Sub } else { Add }, sum, offset, ty)))
    }

    /// A sum such as `first + y + dy - 1` as that of its other terms and `y + dy - 1`, if a guard bounds that.
    fn around_a_fact(&mut self, sum: Value, guards: &Guards) -> Option<Formula> {
        let nest = self.nest;
        let is_sum = |value| {
            matches!(nest.op(value), Op::Binary(Add | Sub, ..)) && nest.ty(value).is_integer()
        };
        require(is_sum(sum))?;
        let splits = guards.facts(nest).filter(|fact| is_sum(fact.left)).filter_map(|fact| {
            let mut rest = terms(nest, sum)?;
            for term in terms(nest, fact.left)? {
                rest.remove(rest.iter().position(|&other| other == term)?);
            }
            (!rest.is_empty()).then_some((fact.left, rest))
        });
        let (known, rest) = splits.min_by_key(|(_, rest)| rest.len())?;
        let known = self.of(known, guards);
        Some(rest.into_iter().fold(known, |so_far, (op, term)| {
            let node = Node::Binary(op, so_far, self.of(term, guards), nest.ty(sum));
            self.add(node)
        }))
    }

    fn unguarded(&mut self, value: Value, guards: &Guards) -> Formula {
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let is_float = |value| nest.ty(value).is_float();
        let node = match *nest.op(value) {
            _ if ty.is_float() => Node::Any(ty),
            Op::Const(constant) => constant.integer().map_or(Node::Any(ty), Node::Exact),
            Op::Input(input) => Node::Input(input, ty),
            Op::Index(_) if let Some(Range { start, end, inclusive }) = self.range_of(value) => {
                let all = Node::Between(self.of(start, guards), self.of(end, guards), inclusive);
                if value == self.first_dimension { Node::Block(self.add(all)) } else { all }
            }
            Op::Load(ref access) => self.elements(access.array),
            Op::Unary(Unary::Neg, a) => Node::Negated(self.of(a, guards), ty),
            Op::Unary(Unary::Not, a) => Node::Inverted(self.of(a, guards), ty),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, a) => {
                self.between(0, nest.ty(a).bits().into())
            }
            Op::Overflows(Sub, a, b) if self.cannot_borrow(a, b, guards) => Node::Exact(0),
            Op::Overflows(op, a, b) => {
                Node::Overflows(op, self.of(a, guards), self.of(b, guards), nest.ty(a))
            }
            Op::Binary(op, a, b) => self.binary(op, a, b, guards),
            Op::Compare(LessEqual, a, b) if let Some(excess) = self.excess(b, a, guards) => {
                let plain = Node::Compare(LessEqual, self.of(a, guards), self.of(b, guards));
                Node::Binary(Or, self.add(plain), excess.holds, Scalar::Bool)
            }
            Op::Compare(op, a, b) if !is_float(a) => {
                Node::Compare(op, self.of(a, guards), self.of(b, guards))
            }
            Op::Cast(a) if !is_float(a) => Node::Cast(self.of(a, guards), ty),
            Op::Select(condition, a, b) => {
                let [then, otherwise] =
                    [true, false].map(|truth| self.arm(guards, condition, truth));
                Node::Select(self.of(condition, guards), self.of(a, &then), self.of(b, &otherwise))
            }
            _ => Node::Any(ty),
        };
        self.add(node)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value, guards: &Guards) -> Node {
        let (left, right) = (self.of(a, guards), self.of(b, guards));
        let plain = Node::Binary(op, left, right, self.nest.ty(a));
        if op == Sub && self.cannot_borrow(a, b, guards) {
            let within = Node::Where(self.add(plain), Relation::LessEqual, left);
            // As where a counter has gone down from `a`.
            let stops_short = self.range_of(b).is_some_and(|it| it.end == a && !it.inclusive);
            return match stops_short {
                true => Node::Where(self.add(within), Relation::Greater, self.add(Node::Exact(0))),
                false => within,
            };
        }
        if let Some(excess) = (op == Sub).then(|| self.excess(a, b, guards)).flatten() {
            let plain = self.add(plain);
            let tighter = self.add(Node::Where(plain, Relation::Equal, excess.interval));
            return Node::Select(excess.holds, tighter, plain);
        }
        if op == Max && *self.nest.op(b) == Op::Unary(Unary::Neg, a) {
            let (plain, zero) = (self.add(plain), self.add(Node::Exact(0)));
            let wraps = self.add(Node::Overflows(Sub, zero, left, self.nest.ty(a)));
            return Node::Select(
                wraps,
                plain,
                self.add(Node::Where(plain, Relation::GreaterEqual, zero)),
            );
        }
        if let Some(tighter) = (op == Add).then(|| self.quotient_up(a, b, guards)).flatten() {
            return tighter;
        }
        match self.block_of(b).filter(|&(first, _)| op == Add && first == a) {
            Some((_, limit)) => {
                Node::Where(self.add(plain), Relation::Less, self.of(limit, guards))
            }
            None => plain,
        }
    }

    /// `x / n + min(x % n, 1)`, as of a `step_by`, in a form whose terms both rise with `x`.
    fn quotient_up(&mut self, quotient: Value, rest: Value, guards: &Guards) -> Option<Node> {
        let (nest, ty) = (self.nest, self.nest.ty(quotient));
        let (&Op::Binary(Div, x, n), &Op::Binary(Min, rest, most)) =
            (nest.op(quotient), nest.op(rest))
        else {
            return None;
        };
        let is_it = *nest.op(rest) == Op::Binary(Rem, x, n) && nest.integer(most) == Some(1);
        require(is_it && !ty.is_signed() && !nest.is_uniform(x))?;
        let [x, n, one] = [x, n, most].map(|value| self.of(value, guards));
        let mut apply = |op, a, b| self.add(Node::Binary(op, a, b, ty));
        let (raised, any) = (apply(Max, x, one), apply(Min, x, one));
        let before = apply(Sub, raised, one);
        Some(Node::Binary(Add, apply(Div, before, n), any, ty))
    }

    /// A first index and a limit, if the counter's range stops short so that `first + counter < limit`.
    pub fn block_of(&self, counter: Value) -> Option<(Value, Value)> {
        let (nest, range) = (self.nest, self.range_of(counter)?);
        let Op::Binary(Min, _, room) = *nest.op(range.end) else { return None };
        let Op::Binary(Sub, end, first) = *nest.op(room) else { return None };
        let Op::Binary(Max, limit, least) = *nest.op(end) else { return None };
        (least == first && !range.inclusive && !nest.ty(first).is_signed())
            .then_some((first, limit))
    }

    /// Whether `b <= a` for unsigned values. Intervals alone cannot see that where they overlap.
    fn cannot_borrow(&self, a: Value, b: Value, guards: &Guards) -> bool {
        let is_bound = |bound: Value, limit: Value, op: Binary| {
            bound == limit
                || matches!(*self.nest.op(bound), Op::Binary(o, x, y) if o == op && (x == limit || y == limit))
        };
        // As `t` does in `0..taps.min(a + 1)`.
        let ends_after = |range: Range| {
            let is_next = |end| matches!(*self.nest.op(end), Op::Binary(Add, x, one) if x == a && self.nest.integer(one) == Some(1));
            let is_least = matches!(*self.nest.op(range.end), Op::Binary(Min, x, y) if is_next(x) || is_next(y));
            !range.inclusive && (is_next(range.end) || is_least)
        };
        !self.nest.ty(a).is_signed()
            && (guards.show_at_most(self.nest, b, a)
                || is_bound(a, b, Max)
                || self.range_of(b).is_some_and(ends_after)
                || self.range_of(b).is_some_and(|range| is_bound(range.end, a, Min))
                || self.range_of(a).is_some_and(|range| is_bound(range.start, b, Max)))
    }

    fn between(&mut self, least: i128, greatest: i128) -> Node {
        Node::Between(self.add(Node::Exact(least)), self.add(Node::Exact(greatest)), true)
    }

    fn elements(&mut self, array: ArrayId) -> Node {
        let array = &self.nest.arrays[array];
        if let Storage::Table(table) = &array.storage
            && let entries = table.iter().filter_map(|entry| entry.integer())
            && let Some((least, greatest)) = entries.clone().min().zip(entries.max())
        {
            return self.between(least, greatest);
        }
        Node::Any(array.element)
    }

    /// `formula`, or empty if the launch's arguments rule out one of the guards.
    pub fn when(&mut self, mut formula: Formula, guards: &Guards) -> Formula {
        for (condition, truth, before) in guards.each() {
            if self.nest.is_uniform(condition) {
                let condition = self.of(condition, &before);
                let condition = if truth { condition } else { self.formulas.not(condition) };
                formula = self.add(Node::When(formula, condition));
            }
        }
        formula
    }

    /// The conditions under which the operations that [`Polynomial::of`] expanded do not wrap.
    pub fn unwrapped(&mut self, expanded: &[Value], guards: &Guards) -> Vec<Formula> {
        let conditions = expanded.iter().filter_map(|&value| {
            let ty = self.nest.ty(value);
            let (op, a, b) = match *self.nest.op(value) {
                Op::Cast(a) if ty.contains(self.nest.ty(a)) => return None,
                Op::Cast(a) => {
                    let fits = Node::Fits(self.of(a, guards), ty);
                    let fits = self.add(fits);
                    return Some(self.when(fits, guards));
                }
                Op::Binary(Sub, a, b) if self.cannot_borrow(a, b, guards) => return None,
                Op::Binary(Shl, a, count) => {
                    let factor = self.add(Node::Exact(1 << self.nest.integer(count)?));
                    (Mul, self.of(a, guards), factor)
                }
                Op::Binary(op, a, b) => (op, self.of(a, guards), self.of(b, guards)),
                Op::Unary(_, a) => (Sub, self.add(Node::Exact(0)), self.of(a, guards)),
                _ => unreachable!("only these are expanded"),
            };
            let overflows = self.add(Node::Overflows(op, a, b, ty));
            let fits = self.formulas.not(overflows);
            Some(self.when(fits, guards))
        });
        conditions.collect()
    }

    /// A polynomial's value, which is right if what is added to `conditions` holds.
    pub fn polynomial(
        &mut self,
        polynomial: &Polynomial,
        guards: &Guards,
        conditions: &mut Vec<Formula>,
    ) -> Formula {
        let mut apply = |ranges: &mut Self, op, a, b| {
            let overflows = ranges.add(Node::Overflows(op, a, b, Scalar::I64));
            conditions.push(ranges.formulas.not(overflows));
            ranges.add(Node::Binary(op, a, b, Scalar::I64))
        };
        let mut sum = None;
        for (atoms, factor) in polynomial.terms() {
            let mut factors: Vec<_> = atoms.iter().map(|&atom| self.of(atom, guards)).collect();
            if factor != 1 || atoms.is_empty() {
                factors.push(self.add(Node::Exact(factor)));
            }
            let term = factors.into_iter().reduce(|a, b| apply(self, Mul, a, b));
            sum = sum.into_iter().chain(term).reduce(|a, b| apply(self, Add, a, b));
        }
        sum.unwrap_or_else(|| self.add(Node::Exact(0)))
    }
}

/// What a sum adds and subtracts, if that is little enough to be an index.
fn terms(nest: &Nest, sum: Value) -> Option<Vec<(Binary, Value)>> {
    const MOST_TERMS: usize = 12;
    let (mut pending, mut found) = (vec![(Add, sum)], Vec::new());
    while let Some((sign, value)) = pending.pop() {
        match *nest.op(value) {
            Op::Binary(op @ (Add | Sub), a, b) => {
                pending.extend([(sign, a), (if op == sign { Add } else { Sub }, b)])
            }
            _ => found.push((sign, value)),
        }
        require(pending.len() + found.len() <= MOST_TERMS)?;
    }
    Some(found)
}
