//! What rises by one from lane to lane, or stays level, except near an edge: indices that are clamped, mirrored
//! or wrapped, the tests that keep them inside, and the bounds of a window.
//!
//! Tests of the first and the last lane show whether a strip is clear of the edge. If so every lane's value follows
//! from the first's, and loads are whole vectors. Each test rests on the operands' having passed theirs.

use crate::ir::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Clone, Default)]
pub struct Edges {
    pub tests: BTreeSet<Test>,
    /// What holds in a strip that passes them.
    pub known: BTreeMap<Value, Known>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    /// It is greater in the last lane by the lanes between, without wrapping.
    Rises(Value),
    /// Likewise less.
    Falls(Value),
    /// It is the same in both.
    Level(Value),
    /// The second is not between the first's values in the two lanes.
    Misses(Value, Value),
    /// In the first lane.
    Is(Value, bool),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    /// The first lane's value plus the lane's number.
    Rising,
    /// The first lane's value.
    Level,
    Truth(bool),
}

pub struct Search<'s> {
    pub nest: &'s Nest,
    /// The counter across the lanes.
    pub counter: Value,
    /// The values of which nothing can be known.
    pub data: &'s HashSet<Value>,
    /// What tests further out have shown.
    pub given: &'s Edges,
}

type Tests = BTreeSet<Test>;

impl Test {
    /// `ends` gives a value in the first lane and in the last, which is `span` further on.
    pub fn passes(
        self,
        ir: &mut Copier,
        span: Value,
        ends: &mut dyn FnMut(&mut Copier, Value) -> [Value; 2],
    ) -> Value {
        let (Self::Rises(value)
        | Self::Falls(value)
        | Self::Level(value)
        | Self::Misses(value, _)
        | Self::Is(value, _)) = self;
        let ([first, last], ty) = (ends(ir, value), ir.ty(value));
        match self {
            Self::Rises(_) | Self::Falls(_) => {
                let (low, high) =
                    if self == Self::Rises(value) { (first, last) } else { (last, first) };
                let span = ir.cast(span, ty);
                ir.binary(And, (LessEqual, low, high), (Equal, (Sub, high, low), span))
            }
            Self::Level(_) => ir.compare(Equal, first, last),
            Self::Misses(_, other) => {
                let [other, _] = ends(ir, other);
                ir.binary(Or, (Less, other, first), (Less, last, other))
            }
            Self::Is(_, true) => first,
            Self::Is(_, false) => ir.not(first),
        }
    }
}

impl Search<'_> {
    /// For a whole item: the bounds and branches that would keep the lanes from going through a loop together.
    pub fn around_loops(&self, item: &For) -> Edges {
        let (nest, mut found) = (self.nest, Edges::default());
        let inner: Vec<_> =
            nest.loops().filter(|it| it.label > item.label).map(|it| it.index).collect();
        let is_early = |value| {
            self.moves(value)
                && nest.is_speculable(value)
                && !inner.iter().any(|&it| nest.depends_on(value, it))
        };
        for statement in statements(&item.body) {
            if statement.has_loop() || statement.jumps() {
                for value in statement.uses().into_iter().filter(|&it| is_early(it)) {
                    self.add(&mut found, value, Known::Level, |tests| self.is_level(value, tests));
                }
            }
        }
        // Such as the start of a window, which its loads count from.
        let rising = found.tests.iter().filter_map(|test| match *test {
            Test::Rises(value) => Some((value, Known::Rising)),
            _ => None,
        });
        let rising: Vec<_> = rising.filter(|&(value, _)| value != self.counter).collect();
        found.known.extend(rising);
        found
    }

    /// For a piece with no loop: its indices, and the branches around its accesses.
    pub fn around_accesses(&self, piece: &[Stmt]) -> Edges {
        let (nest, mut found, mut is_sure) = (self.nest, Edges::default(), true);
        let accesses = |block: &[Stmt]| block.walk().any(|it| nest.access(it).is_some());
        if piece.has_loop() {
            return found;
        }
        for outer in piece {
            let alone = outer.as_block();
            // The tests come before the branches that a value lies in.
            let is_early =
                |value| is_sure && outer.blocks().is_empty() || nest.is_speculable(value);
            for statement in statements(alone) {
                if let Some((access, _)) =
                    nest.access(statement).filter(|(at, _)| is_early(at.index))
                {
                    self.gather(access.index, &mut found);
                } else if let &Stmt::If { condition, ref then, ref otherwise } = statement
                    && (accesses(then) != accesses(otherwise) || then.jumps())
                    && self.moves(condition)
                    && is_early(condition)
                {
                    let truth = accesses(then) && !accesses(otherwise);
                    self.add(&mut found, condition, Known::Truth(truth), |tests| {
                        tests.insert(Test::Is(condition, truth));
                        self.is_level(condition, tests)
                    });
                }
            }
            is_sure &= !alone.jumps();
        }
        found
    }

    fn add(
        &self,
        found: &mut Edges,
        value: Value,
        known: Known,
        prove: impl FnOnce(&mut Tests) -> Option<()>,
    ) {
        let mut tests = Tests::new();
        if !self.data.contains(&value) && prove(&mut tests).is_some() {
            found.tests.append(&mut tests);
            found.known.entry(value).or_insert(known);
        }
    }

    pub fn moves(&self, value: Value) -> bool {
        match self.given.known.get(&value) {
            Some(&known) => known == Known::Rising,
            None => self.data.contains(&value) || self.nest.depends_on(value, self.counter),
        }
    }

    /// Takes the largest parts of an index that it can.
    fn gather(&self, value: Value, found: &mut Edges) {
        if self.data.contains(&value) || !self.moves(value) {
            return;
        }
        let mut tests = Tests::new();
        match (self.follows(value, &mut tests), self.nest.op(value)) {
            (Some(()), _) if !tests.is_empty() => {
                found.known.insert(value, Known::Rising);
                found.tests.append(&mut tests);
            }
            (None, &Op::Binary(Add | Sub | Mul, a, b)) => {
                [a, b].into_iter().for_each(|operand| self.gather(operand, found))
            }
            (None, &Op::Cast(a)) => self.gather(a, found),
            _ => {}
        }
    }

    /// The one of two operands that moves, and the other.
    fn moving(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        (self.moves(a) != self.moves(b)).then(|| if self.moves(a) { (a, b) } else { (b, a) })
    }

    /// Adds the tests under which the value rises by one a lane, but for wrapping in its own type.
    fn follows(&self, value: Value, tests: &mut Tests) -> Option<()> {
        let nest = self.nest;
        match *nest.op(value) {
            _ if value == self.counter || self.given.known.get(&value) == Some(&Known::Rising) => {
                return Some(());
            }
            Op::Binary(Add, a, b) => return self.follows(self.moving(a, b)?.0, tests),
            Op::Binary(Sub, a, b) if !self.moves(b) => return self.follows(a, tests),
            Op::Cast(a) if nest.ty(a).is_integer() && nest.ty(value).is_integer() => {
                let is_wider = nest.ty(value).bits() > nest.ty(a).bits();
                return if is_wider { self.rises(a, tests) } else { self.follows(a, tests) };
            }
            Op::Binary(Min | Max, a, b) => self.all_rise(a, b, tests)?,
            Op::Binary(Rem, a, b) if !self.moves(b) && !nest.ty(a).is_signed() => {
                self.rises(a, tests)?
            }
            Op::Select(condition, a, b) => {
                self.is_level(condition, tests)?;
                // An arm that falls cannot pass the test below.
                let rising = |arm| match *nest.op(arm) {
                    Op::Unary(Unary::Neg, inner) => inner,
                    Op::Binary(Sub, from, inner) if !self.moves(from) => inner,
                    _ => arm,
                };
                let mut arms = [a, b].into_iter().filter(|&arm| self.moves(arm));
                arms.try_for_each(|arm| self.follows(rising(arm), tests))?;
            }
            _ => return None,
        }
        self.test_rise(value, tests)
    }

    /// Like [`Self::follows`], for a value that falls.
    fn descends(&self, value: Value, tests: &mut Tests) -> Option<()> {
        match *self.nest.op(value) {
            Op::Binary(Sub, a, b) if !self.moves(a) => self.follows(b, tests),
            Op::Binary(Add | Sub, a, b) if !self.moves(b) => self.descends(a, tests),
            _ => None,
        }
    }

    /// A narrower type could wrap all the way round within a strip.
    fn test_rise(&self, value: Value, tests: &mut Tests) -> Option<()> {
        tests.insert(Test::Rises(value));
        (self.nest.ty(value).is_integer() && self.nest.ty(value).bits() >= 16).then_some(())
    }

    fn rises(&self, value: Value, tests: &mut Tests) -> Option<()> {
        self.test_rise(value, tests).and_then(|()| self.follows(value, tests))
    }

    /// Those of the two that move.
    fn all_rise(&self, a: Value, b: Value, tests: &mut Tests) -> Option<()> {
        [a, b].into_iter().filter(|&it| self.moves(it)).try_for_each(|it| self.rises(it, tests))
    }

    /// Adds the tests under which the value is the same in every lane.
    fn is_level(&self, value: Value, tests: &mut Tests) -> Option<()> {
        let nest = self.nest;
        let mut own = Tests::new();
        let mut with = |prove: &dyn Fn(&mut Tests) -> Option<()>| {
            own.clear();
            prove(&mut own).map(|()| tests.append(&mut own))
        };
        // These change in one direction only, or not at all if both sides rise.
        let monotonic = |a, b, tests: &mut Tests| {
            tests.insert(Test::Level(value));
            let is_wide = |&(moving, _): &(Value, Value)| {
                nest.ty(moving).is_integer() && nest.ty(moving).bits() >= 16
            };
            match self.moving(a, b).filter(is_wide) {
                Some((moving, _)) if self.descends(moving, tests).is_some() => {
                    tests.insert(Test::Falls(moving));
                    Some(())
                }
                _ => self.all_rise(a, b, tests),
            }
        };
        let of_its_own = match *nest.op(value) {
            _ if !self.moves(value) => return Some(()),
            _ if self.data.contains(&value) || value == self.counter => return None,
            Op::Binary(Sub, a, b) => {
                with(&|tests| self.follows(a, tests).and(self.follows(b, tests)))
            }
            Op::Compare(Equal, a, b) => with(&|tests| {
                let (moving, other) = self.moving(a, b)?;
                tests.insert(Test::Misses(moving, other));
                self.rises(moving, tests)
            }),
            Op::Compare(_, a, b) => with(&|tests| monotonic(a, b, tests)),
            Op::Binary(Min | Max, a, b) | Op::Overflows(Add | Sub, a, b)
                if self.moving(a, b).is_some() =>
            {
                with(&|tests| monotonic(a, b, tests))
            }
            _ => None,
        };
        of_its_own.or_else(|| {
            nest.op(value).operands().into_iter().try_for_each(|it| self.is_level(it, tests))
        })
    }
}
