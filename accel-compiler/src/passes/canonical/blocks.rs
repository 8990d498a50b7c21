//! A loop that has been cut into blocks of a fixed size becomes one loop again.
//!
//! ```text
//! for b in 0..blocks {                            for i in 0..min(blocks * 64, n) {
//!     for i in b * 64..min(b * 64 + 64, n) {  =>      out[i] <- 0
//!         out[i] <- 0                             }
//! ```
//!
//! It is legal if all that an iteration does follows from its position in the whole, so that the first block
//! can simply run on. It is done only where the last block may be short: a full box is a grid, and a size that
//! only the launch knows may well be the width of one.

use crate::diagnostic::Obstacle;
use crate::ir::prelude::*;
use crate::passes::context::Context;

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    while let Some((nest, rewrite)) =
        joined(&lowered.nest).filter(|_| cx.may_reshape(&lowered.nest))
    {
        lowered.nest = nest;
        lowered.rewrites.push(rewrite);
    }
    Ok(())
}

fn joined(nest: &Nest) -> Option<(Nest, Rewrite)> {
    let found = nest.loops().find_map(|each| Blocks::of(nest, each))?;
    let new = Copier::new(nest).edited(nest, &mut |ir, statement| {
        let is_it = matches!(statement, Stmt::For(each) if each.label == found.outer.label);
        is_it.then(|| found.join(ir)).is_some()
    });
    let [outer, inner] = [found.outer, found.inner].map(|each| nest.regions[each.label].node);
    Some((new, Rewrite::Blocks { outer, inner }))
}

struct Blocks<'n> {
    nest: &'n Nest,
    outer: &'n For,
    inner: &'n For,
    count: Value,
    size: i128,
    /// A block's length is the least of some differences. This one is `size`.
    full: [Value; 2],
    /// These are between a fixed bound and the block's start.
    limits: Vec<[Value; 2]>,
    /// Or else a test that skips the iterations whose position has reached a bound.
    test: Option<Test<'n>>,
    /// The conditions of the checks that guards before the loop replace.
    hoisted: Vec<Value>,
}

struct Test<'n> {
    statement: &'n Stmt,
    bound: Value,
    position: Value,
    /// What runs where it passes, beside the statements that follow.
    arm: &'n [Stmt],
}

/// The bounds whose minimum it is, each with what is subtracted from it.
fn bounds(nest: &Nest, value: Value, lower: Value) -> Vec<[Value; 2]> {
    match *nest.op(value) {
        Op::Binary(Min, a, b) => [bounds(nest, a, lower), bounds(nest, b, lower)].concat(),
        Op::Binary(Sub, a, b) if nest.integer(lower) == Some(0) && !nest.is_uniform(b) => {
            bounds(nest, a, b)
        }
        // A guard will see to it that no block starts beyond a bound.
        Op::Binary(Max, a, b) if a == lower || b == lower => {
            bounds(nest, if a == lower { b } else { a }, lower)
        }
        _ => vec![[value, lower]],
    }
}

/// Where a loop ends, if it does not count to its last index or has that as `end - 1`.
fn end_of(nest: &Nest, each: &For) -> Option<Value> {
    match *nest.op(each.range.end) {
        _ if nest.ty(each.index) != Scalar::Usize => None,
        _ if !each.range.inclusive => Some(each.range.end),
        Op::Binary(Sub, end, one) if nest.integer(one) == Some(1) => Some(end),
        _ => None,
    }
}

/// The `if` that all of an iteration is under.
fn test_of<'n>(nest: &Nest, each: &'n For) -> Option<Test<'n>> {
    let is_setup = |it: &Stmt| match *it {
        Stmt::Let(value) => nest.is_arithmetic(value),
        _ => matches!(it, Stmt::Check(_, Fault::Overflow)),
    };
    let at = each.body.iter().position(|statement| !is_setup(statement))?;
    let statement @ Stmt::If { condition, then, otherwise } = &each.body[at] else { return None };
    let skips = matches!(then[..], [Stmt::Continue(label)] if label == each.label);
    let (position, bound) = match (nest.op(*condition), skips) {
        (&Op::Compare(Less, a, b), false) if at + 1 == each.body.len() => (a, b),
        (&Op::Compare(LessEqual, b, a), true) => (a, b),
        (&Op::Unary(Unary::Not, passes), true)
            if let Op::Compare(Less, a, b) = *nest.op(passes) =>
        {
            (a, b)
        }
        _ => return None,
    };
    let arm = if skips { &[][..] } else { then };
    otherwise.is_empty().then_some(Test { statement, bound, position, arm })
}

impl<'n> Blocks<'n> {
    /// The legality test, but for the guards.
    fn of(nest: &'n Nest, outer: &'n For) -> Option<Self> {
        let (inner, before) = outer.last_loop()?;
        let leaves_block = |jump: &_| [(inner.label, true), (outer.label, false)].contains(jump);
        let count = end_of(nest, outer).filter(|_| nest.integer(outer.range.start) == Some(0))?;
        require(!jumps_out_of(&inner.body).iter().any(leaves_block))?;

        let length = |&[upper, lower]: &[Value; 2]| nest.gap(upper, lower)?.as_constant();
        let all = bounds(nest, end_of(nest, inner)?, inner.range.start);
        let (full, limits): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| length(it).is_some());
        let full = *full.first().filter(|&first| full.iter().all(|other| other == first))?;
        let size = length(&full).filter(|&size| (2..1 << 32).contains(&size))?;
        let mut found =
            Self { nest, outer, inner, count, size, full, limits, test: None, hoisted: Vec::new() };
        let is_bound = |value| found.is_outside(value) && found.rises(value);
        let is_limit = |&[upper, lower]: &[Value; 2]| {
            is_bound(upper) && found.rises(lower) && nest.stride(lower, outer.index) == Some(size)
        };
        let test = test_of(nest, inner).filter(|&Test { bound, position, .. }| {
            is_bound(bound)
                && found.rises(position)
                && found.follows_position(position)
                && nest.stride(position, inner.index) == Some(1)
        });
        let is_ragged = !found.limits.is_empty() || test.is_some();
        let is_rising = full.iter().chain([&inner.range.start]).all(|&bound| found.rises(bound));
        require(is_ragged && is_rising && found.limits.iter().all(is_limit))?;
        found.test = test;

        for statement in before {
            match *statement {
                Stmt::Let(value) if nest.is_arithmetic(value) => {}
                Stmt::Check(condition, _) if found.is_worst_at_an_end(condition) => {
                    found.hoisted.push(condition)
                }
                _ => return None,
            }
        }
        let (mut used, mut is_tested) = (Vec::new(), found.test.is_none());
        for statement in statements(&inner.body) {
            is_tested |=
                found.test.as_ref().is_some_and(|test| std::ptr::eq(test.statement, statement));
            match *statement {
                // The iterations that fail the test make the checks before it too.
                Stmt::Check(condition, Fault::Overflow)
                    if found.is_worst_at_an_end(condition)
                        && !(is_tested && found.follow_position(vec![condition])) =>
                {
                    found.hoisted.push(condition)
                }
                Stmt::Check(..) if !is_tested => return None,
                _ => used.extend(statement.uses()),
            }
        }
        found.follow_position(used).then_some(found)
    }

    fn is_outside(&self, value: Value) -> bool {
        !self.nest.is_within(self.nest.values[value].varies_in, self.outer.label)
    }

    fn is_polynomial(&self, value: Value) -> bool {
        matches!(self.nest.op(value), Op::Binary(Add | Sub | Mul, ..))
            && self.nest.ty(value) == Scalar::Usize
    }

    /// Whether they stay the same if one is added to the block's number, and a block taken from the place in it.
    fn follow_position(&self, mut values: Vec<Value>) -> bool {
        let parts = self.nest.parts_of(values.clone()).into_iter();
        let others = parts.filter(|&part| !self.is_polynomial(part));
        values.extend(others.flat_map(|part| self.nest.op(part).operands()));
        values.into_iter().all(|value| self.follows_position(value))
    }

    /// The same for one value, given that its parts which are no polynomials do.
    fn follows_position(&self, value: Value) -> bool {
        let (nest, block, place) = (self.nest, self.outer.index, self.inner.index);
        let is_same = || {
            let old = nest.polynomial(value);
            let back = nest.stride(self.inner.range.start, block)? - self.size;
            let step = |atom| {
                Polynomial::constant(i128::from(atom == block) + back * i128::from(atom == place))
            };
            let new = old.substitute(|atom| Polynomial::atom(atom).plus(&step(atom)))?;
            Some(new == old && (value == place || old != Polynomial::atom(value)))
        };
        !self.is_polynomial(value) && value != block && value != place || is_same() == Some(true)
    }

    /// Whether it never falls as the counters rise, and can be computed before the loops.
    fn rises(&self, value: Value) -> bool {
        match *self.nest.op(value) {
            _ if self.nest.ty(value) != Scalar::Usize => false,
            _ if self.nest.is_uniform(value) => true,
            Op::Index(_) => {
                self.is_outside(value) || [self.outer.index, self.inner.index].contains(&value)
            }
            Op::Binary(Add | Mul | Min, a, b) => self.rises(a) && self.rises(b),
            _ => false,
        }
    }

    /// Whether the condition holds throughout if it does in the first block and in the last.
    fn is_worst_at_an_end(&self, condition: Value) -> bool {
        let nest = self.nest;
        let is_linear = |value| nest.stride(value, self.outer.index).is_some();
        let is_below = |low, high| {
            let is_concave = || bounds(nest, high, high).iter().all(|bound| is_linear(bound[0]));
            [low, high].iter().all(|&it| self.rises(it) && !nest.depends_on(it, self.inner.index))
                && (self.is_outside(high) || is_linear(low) && is_concave())
        };
        match *nest.op(condition) {
            Op::Compare(Less | LessEqual, low, high) => is_below(low, high),
            Op::Unary(Unary::Not, wraps) => match *nest.op(wraps) {
                Op::Overflows(Sub, high, low) => is_below(low, high),
                Op::Overflows(_, a, b) => self.rises(a) && self.rises(b),
                _ => false,
            },
            _ => false,
        }
    }

    /// Computes a value that rises, or a condition on such, for these counters. Guards see that no sum wraps.
    fn at(&self, ir: &mut Copier, value: Value, counters: [Value; 2]) -> Value {
        if self.nest.is_uniform(value) {
            let value = ir.get(value);
            ir.recompute(value);
            return value;
        }
        match self.nest.op(value).clone().map(|operand| self.at(ir, operand, counters)) {
            Op::Index(label) if label == self.outer.label => counters[0],
            Op::Index(label) if label == self.inner.label => counters[1],
            Op::Index(_) => ir.get(value),
            Op::Binary(op @ (Add | Mul), a, b) => ir.unwrapped(op, a, b),
            op => ir.op(op, self.nest.ty(value)),
        }
    }

    /// The range of the one loop, with the guards that it rests on.
    fn range(&self, ir: &mut Copier) -> Range {
        let Self { outer, inner, .. } = *self;
        let (zero, size, count) = (ir.size(0), ir.size(self.size), ir.get(self.count));
        let is_empty = ir.compare(Equal, count, 0);
        let guard = |ir: &mut Copier, holds| {
            let is_right = ir.binary(Or, holds, is_empty);
            ir.check(is_right, Fault::Guard);
        };
        if outer.range.inclusive {
            ir.guard(Less, zero, count);
        }
        let last = ir.binary(Sub, (Max, count, 1), 1);
        let [start, last_start] =
            [zero, last].map(|block| self.at(ir, inner.range.start, [block, zero]));
        let (first, beyond) = ([zero, start], [last, ir.unwrapped(Add, last_start, size)]);
        self.full.into_iter().for_each(|bound| _ = self.at(ir, bound, beyond));
        for (&condition, counters) in self.hoisted.iter().flat_map(|it| [(it, first), (it, beyond)])
        {
            let holds = self.at(ir, condition, counters);
            guard(ir, holds);
        }

        let mut trips = ir.unwrapped(Mul, count, size);
        let tested = self.test.iter().map(|test| [test.bound, test.position]);
        for (at, [upper, lower]) in self.limits.iter().copied().chain(tested).enumerate() {
            let [upper, least, most] = [(upper, first), (lower, first), (lower, beyond)]
                .map(|(it, counters)| self.at(ir, it, counters));
            if at < self.limits.len() {
                // `end - 1` must not wrap.
                let op = if inner.range.inclusive { Less } else { LessEqual };
                let is_within = ir.compare(op, most, upper);
                guard(ir, is_within);
            }
            trips = ir.binary(Min, trips, (Sub, (Max, upper, least), least));
        }
        Range { start, end: ir.unwrapped(Add, start, trips), inclusive: false }
    }

    fn join(&self, ir: &mut Copier) {
        let (outer, inner, range) = (self.outer, self.inner, self.range(ir));
        ir.loop_like(outer, range, |ir, index| {
            ir.replace(outer.index, 0);
            ir.set(inner.index, index);
            self.copy(ir, &outer.body[..outer.body.len() - 1]);
            self.copy(ir, &inner.body);
        });
    }

    fn copy(&self, ir: &mut Copier, block: &[Stmt]) {
        ir.edit(block, &mut |ir, statement| {
            match (statement, &self.test) {
                (Stmt::Check(condition, _), _) => return self.hoisted.contains(condition),
                (_, Some(test)) if std::ptr::eq(test.statement, statement) => {
                    self.copy(ir, test.arm)
                }
                (&Stmt::Continue(label), _) if label == self.inner.label => {
                    let next = Stmt::Continue(ir.label(self.outer.label));
                    ir.push(next);
                }
                _ => return false,
            }
            true
        });
    }
}
