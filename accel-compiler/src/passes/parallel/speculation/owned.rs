//! An array of which each iteration stores to one element of its own, such as `a[v]`.
//!
//! The guess is each such element's last value. Its place tells whether its owner comes before a load.

use super::own::Own;
use super::scratch::{Pair, from_word, to_word, word_for};
use super::views::View;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use std::collections::HashMap;

pub struct Owned {
    pub own: Own,
    /// The least index that has an owner.
    least: InputId,
    next: ArrayId,
    /// Absent if only their owners load the elements.
    guess: Option<ArrayId>,
    views: Vec<View>,
}

/// An iteration's own element.
pub struct Element<'a> {
    pub of: &'a Owned,
    /// Its index, and the first iteration's.
    at: Value,
    first: Value,
    old: Value,
    pub current: VarId,
}

impl Owned {
    pub fn new(
        planner: &mut Planner,
        nest: &Nest,
        own: Own,
        views: Vec<View>,
        iterations: InputId,
    ) -> Self {
        let length = planner.slot("length", Scalar::Usize);
        planner.push(Step::Measure(own.array, length));
        // Every iteration loads its element, also one that would not have touched it.
        let [least] = planner.sizes(nest, ["least"], |ir| {
            let first = own.first(ir, nest.outermost().0);
            let least = match own.rises {
                true => first,
                false => ir.binary(Sub, (Add, first, 1), iterations),
            };
            ir.guard(LessEqual, least, length);
            ir.guard(LessEqual, iterations, (Sub, length, least));
            [least]
        });
        let Array { name, element, .. } = &nest.arrays[own.array];
        if views.is_empty() {
            let next = planner.scratch(&format!("next_{name}"), word_for(*element), length);
            return Self { own, least, next, guess: None, views };
        }
        let Pair { guess, next } = Pair::new(planner, name, word_for(*element), length);
        Self { own, least, next, guess: Some(guess), views }
    }

    pub fn pair(&self) -> Option<Pair> {
        Some(Pair { guess: self.guess?, next: self.next })
    }

    pub fn begin(&self, ir: &mut Copier, each: &For, first: Value) -> Element<'_> {
        let (at, ordinal) = (ir.copy_value(self.own.index), ir.ordinal(each));
        // The stride holds only where nothing wraps.
        let expected = ir.binary(if self.own.rises { Add } else { Sub }, first, ordinal);
        if at != expected {
            ir.guard(Equal, at, expected);
        }
        let old = ir.fetch(self.own.array, at);
        let current = ir.private("own", ir.ty(old));
        ir.assign(current, old);
        Element { of: self, at, first, old, current }
    }

    pub fn commit(&self, ir: &mut Copier, number: Value) {
        let (array, at) = (self.own.array, ir.binary(Add, self.least, number));
        let (old, word) = (ir.fetch(array, at), ir.fetch(self.next, at));
        let old_word = to_word(ir, old);
        let has_changed = ir.not((Equal, old_word, word));
        ir.when(has_changed, |ir| {
            let new = from_word(ir, word, ir.ty(old));
            ir.put(array, at, new);
        });
    }
}

impl Element<'_> {
    /// What a load of the old nest sees.
    pub fn load(
        &self,
        ir: &mut Copier,
        from: &Access,
        has_guess: InputId,
        may_follow_store: bool,
    ) -> Value {
        let Some(guess) = self.of.guess.filter(|_| from.index != self.of.own.index) else {
            return ir.read(self.current);
        };
        let (from, ty) = (ir.copied_access(from), ir.ty(self.old));
        let (at, seen) = (from.index, ir.private("seen", ty));
        let is_earlier = match self.of.own.rises {
            true => ir.binary(And, (LessEqual, self.first, at), (Less, at, self.at)),
            false => ir.binary(And, (Less, self.at, at), (LessEqual, at, self.first)),
        };
        let condition = ir.binary(And, has_guess, is_earlier);
        let then = ir.apart(|ir| {
            let word = ir.fetch(guess, at);
            let value = from_word(ir, word, ty);
            ir.assign(seen, value);
        });
        let otherwise = ir.apart(|ir| {
            let value = ir.load(from);
            ir.assign(seen, value);
        });
        ir.push(Stmt::If { condition, then, otherwise });
        match may_follow_store {
            true => ir.select((Equal, at, self.at), self.current, seen),
            false => ir.read(seen),
        }
    }

    /// What later iterations have taken it to be.
    fn guessed(&self, ir: &mut Copier, has_guess: InputId) -> Option<(ArrayId, Value)> {
        let (guess, guessed) = (self.of.guess?, ir.private("guessed", ir.ty(self.old)));
        ir.assign(guessed, self.old);
        ir.when(has_guess, |ir| {
            let word = ir.fetch(guess, self.at);
            let value = from_word(ir, word, ir.ty(self.old));
            ir.assign(guessed, value);
        });
        Some((self.of.own.array, ir.read(guessed)))
    }
}

/// Ends an iteration of a round.
pub fn end(ir: &mut Copier, elements: &[Element], has_guess: InputId, differs: VarId) {
    let guessed: HashMap<_, _> =
        elements.iter().filter_map(|it| it.guessed(ir, has_guess)).collect();
    for &Element { of, at, current, .. } in elements {
        let last = ir.read(current);
        of.views.iter().for_each(|view| view.notice(ir, [at, last], &guessed, differs));
        let word = to_word(ir, last);
        ir.put(of.next, at, word);
    }
}
