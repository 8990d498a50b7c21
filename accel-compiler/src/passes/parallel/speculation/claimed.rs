//! An array whose elements data picks for the stores, such as `a[next[e]]`.
//!
//! The guess is when each element is first stored, and with what. So a round is confirmed only if all stores to one
//! element have the same value. Each word of the next guess is an atomic maximum, which any order gives alike.
//!
//! Of a *sum*, as in `a[up[v]] += a[v]`, only the times are guessed. They must show that `a[v]` is loaded before any update of it.

use super::clock::{Moment, Scale};
use super::conditions::is_invariant;
use super::marks::{self, Gate};
use super::scratch::{Pair, from_word, to_word, word_for};
use crate::ir::prelude::*;
use crate::passes::planner::Planner;

/// Going over this many elements costs the GPU little more than a stage does,
const CHEAP_LENGTH: i128 = 1 << 22;
/// and this many as much as one store.
const ELEMENTS_A_STORE: i128 = 16;
/// A guess at the trips of an inner loop.
const STORES_A_ROW: i128 = 16;

pub struct Claimed {
    pub array: ArrayId,
    pub length: InputId,
    times: Pair,
    /// The second words of the times, where they have them and a load asks.
    steps: Option<Pair>,
    stored: Stored,
}

enum Stored {
    Mark(Value, Option<Vec<Gate>>),
    /// From the low word up, and complemented. Of rival values the least is often the first writer's.
    Words(Vec<Pair>),
    /// With a copy of the old values, for the stages that make the updates.
    Sum(ArrayId),
}

/// The value of all stores to the array, if it is the same throughout the loop.
pub fn invariant(nest: &Nest, array: ArrayId) -> Option<Value> {
    let writes = nest.body.walk().filter_map(Stmt::as_write);
    let mut values = writes.filter(|it| it.0 == Cell::Array(array)).map(|it| it.1);
    let value = values.next().filter(|&first| values.all(|other| other == first))?;
    is_invariant(nest, value).then_some(value)
}

/// Whether a load is of an element that the loop stores to by the same index.
pub fn is_update(nest: &Nest, from: &Access) -> bool {
    nest.body.stores().any(|to| (to.array, to.index) == (from.array, from.index))
}

impl Claimed {
    pub fn new(
        planner: &mut Planner,
        nest: &Nest,
        array: ArrayId,
        scale: Scale,
        is_sum: bool,
    ) -> Self {
        let length = planner.slot("length", Scalar::Usize);
        planner.push(Step::Measure(array, length));
        planner.pays_if(nest, |ir| {
            let each = ELEMENTS_A_STORE * if scale.is_nested { STORES_A_ROW } else { 1 };
            ir.compare(LessEqual, length, (Max, (Mul, scale.iterations, each), CHEAP_LENGTH))
        });
        let Array { name, element, .. } = &nest.arrays[array];
        let mut pair = |name: &str| Pair::new(planner, name, Scalar::U32, length);
        let is_loaded = nest.arrays_in(&nest.body, false).contains(&array);
        let (times, steps) = (pair("times"), (scale.is_nested && is_loaded).then(|| pair("steps")));
        let stored = match invariant(nest, array) {
            _ if is_sum => Stored::Sum(planner.scratch("old", *element, length)),
            Some(value) => Stored::Mark(value, marks::gates(nest, array)),
            None => {
                Stored::Words((0..word_for(*element).bits() / 32).map(|_| pair(name)).collect())
            }
        };
        Self { array, length, times, steps, stored }
    }

    pub fn pairs(&self) -> Vec<Pair> {
        let words = if let Stored::Words(words) = &self.stored { &words[..] } else { &[] };
        [self.times].into_iter().chain(self.steps).chain(words.iter().copied()).collect()
    }

    pub fn saved(&self) -> Option<ArrayId> {
        if let Stored::Sum(saved) = self.stored { Some(saved) } else { None }
    }

    pub fn save(&self, ir: &mut Copier, at: Value) {
        let old = ir.fetch(self.array, at);
        self.saved().into_iter().for_each(|saved| ir.put(saved, at, old));
    }

    pub fn clear(&self, ir: &mut Copier, at: Value) {
        let never = ir.integer(Scalar::U32, 0);
        self.pairs().into_iter().for_each(|pair| ir.put(pair.next, at, never));
    }

    /// What the element is stored with, by one side of the pairs.
    fn value(&self, ir: &mut Copier, at: Value, side: fn(Pair) -> ArrayId) -> Value {
        let (ty, words) = match &self.stored {
            &Stored::Mark(value, _) => return ir.copy_value(value),
            Stored::Sum(_) => unreachable!("no value of a sum is guessed"),
            Stored::Words(words) => (ir.nest.arrays[self.array].element, words),
        };
        let mut whole = ir.integer(word_for(ty), 0);
        for (&pair, shift) in words.iter().zip([0, 32]) {
            let word = ir.fetch(side(pair), at);
            let word = ir.not(word);
            let word = ir.cast(word, word_for(ty));
            whole = ir.binary(Or, whole, (Shl, word, shift));
        }
        from_word(ir, whole, ty)
    }

    /// What a load of the old nest sees.
    pub fn load(&self, ir: &mut Copier, from: &Access, now: Moment, has_guess: InputId) -> Value {
        let from = ir.copied_access(from);
        let (at, old) = (from.index, ir.load(from));
        let (seen, mut may_change) = (ir.private("seen", ir.ty(old)), ir.input(has_guess));
        ir.assign(seen, old);
        if let Stored::Mark(value, _) = self.stored {
            let [new, old] = [ir.copy_value(value), old].map(|value| to_word(ir, value));
            let is_other = ir.not((Equal, new, old));
            may_change = ir.binary(And, may_change, is_other);
        }
        let see_store = |ir: &mut Copier| {
            if self.saved().is_some() {
                return ir.rule_out(true);
            }
            let value = self.value(ir, at, |pair| pair.guess);
            ir.assign(seen, value);
        };
        ir.when(may_change, |ir| {
            let first = ir.fetch(self.times.guess, at);
            ir.when((Less, now.time, first), see_store);
            if let Some((steps, (is_late, step))) = self.steps.zip(now.late) {
                ir.when((And, is_late, (Equal, now.time, first)), |ir| {
                    let first = ir.fetch(steps.guess, at);
                    ir.when((Less, step, first), see_store);
                });
            }
        });
        ir.read(seen)
    }

    /// What stands for a store in a round.
    pub fn store(
        &self,
        ir: &mut Copier,
        [at, value]: [Value; 2],
        now: Moment,
        has_guess: InputId,
        differs: VarId,
    ) {
        ir.put(self.times.next, at, now.time);
        let mut is_unforeseen = ir.not(has_guess);
        if let Some((steps, (is_late, step))) = self.steps.zip(now.late) {
            ir.when((And, has_guess, is_late), |ir| {
                let first = ir.fetch(self.times.guess, at);
                ir.when((Equal, now.time, first), |ir| ir.put(steps.next, at, step));
            });
        }
        if let Stored::Mark(_, Some(gates)) = &self.stored {
            let old = if gates.is_empty() { value } else { ir.fetch(self.array, at) };
            let may_matter = marks::may_matter(ir, gates, old, value);
            is_unforeseen = ir.binary(And, is_unforeseen, may_matter);
        }
        if let Stored::Words(words) = &self.stored {
            let (whole, mut is_other) = (to_word(ir, value), ir.value(false));
            for (pair, shift) in words.iter().zip([0, 32]) {
                let word = ir.cast((Shr, whole, shift), Scalar::U32);
                let (word, guessed) = (ir.not(word), ir.fetch(pair.guess, at));
                ir.put(pair.next, at, word);
                let is_wrong = ir.not((Equal, word, guessed));
                is_other = ir.binary(Or, is_other, is_wrong);
            }
            // A second value for one element is unlikely to go away in further rounds.
            ir.when((And, has_guess, is_other), |ir| {
                let first = ir.fetch(self.times.guess, at);
                ir.guard(LessEqual, first, now.time);
            });
            is_unforeseen = ir.binary(Or, is_unforeseen, is_other);
        }
        ir.update(differs, (Or, differs, is_unforeseen));
    }

    /// The stores have compared the values themselves.
    pub fn compare(&self, ir: &mut Copier, at: Value, differs: VarId) {
        for Pair { guess, next } in [self.times].into_iter().chain(self.steps) {
            let [guess, next] = [guess, next].map(|array| ir.fetch(array, at));
            let is_other = ir.not((Equal, guess, next));
            ir.update(differs, (Or, differs, is_other));
        }
    }

    pub fn commit(&self, ir: &mut Copier, at: Value) {
        let first = ir.fetch(self.times.next, at);
        let is_stored = ir.is_nonzero(first);
        ir.when(is_stored, |ir| {
            let value = self.value(ir, at, |pair| pair.next);
            ir.put(self.array, at, value);
        });
    }
}
