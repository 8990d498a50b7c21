//! Buckets on the GPU. Each visit gets a number in the loop's order, and a stable sort brings those of a bucket together.
//!
//! What a visit finds then follows from its neighbours in that order, and goes back to the place of its number.

use super::movement::{Buckets, MOST, Movement, tally};
use super::places::{Claims, Reach};
use super::visits::Visitor;
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};
use crate::passes::radix;
use std::collections::HashMap;

/// Going over this many buckets costs about as much as one visit.
const BUCKETS_PER_VISIT: i128 = 16;

#[derive(Clone, Copy)]
pub struct Sorted {
    /// Where inner loops make visits, the number of each iteration's first. Otherwise each has a number for each that it may make.
    firsts: Option<ArrayId>,
    /// By number, unless all visits take the same step.
    terms: Option<ArrayId>,
    found: ArrayId,
}

impl Sorted {
    pub fn prepare(planner: &mut Planner, buckets: &Buckets) -> Option<Self> {
        let Buckets { ref bare, ref visits, count, word, work, .. } = *buckets;
        planner.pays_if(bare, |ir| ir.compare(LessEqual, count, (Mul, work, BUCKETS_PER_VISIT)));
        let is_repeated = visits.all.iter().any(|visit| visit.is_repeated);
        let (firsts, total) = match is_repeated.then(|| number(planner, buckets)) {
            Some((firsts, total)) => (Some(firsts), total),
            None => (None, work),
        };
        // A visit that is not made gets the key after the last.
        let has_gaps = !is_repeated && visits.all.iter().any(|visit| !visit.is_sure);
        let [bound] = planner.sizes(bare, ["keys"], |ir| {
            ir.guard(Less, total, MOST);
            [ir.binary(Add, count, i128::from(has_gaps))]
        });
        let keys = planner.scratch("keys", Scalar::U32, total);
        let terms = (!buckets.counts_steps()).then(|| planner.scratch("terms", word, total));
        let sorted = Self { firsts, terms, found: planner.scratch("found", word, total) };
        buckets.survey(planner, |ir, total| {
            let each = bare.outermost().0;
            ir.copy_loop(each, |ir| {
                let mut numbers = Numbers::new(ir, sorted, buckets, each);
                for visit in (0..visits.all.len()).filter(|&it| has_gaps && !visits.all[it].is_sure)
                {
                    let (number, none) = (numbers.next(ir, visit), ir.cast(count, Scalar::U32));
                    ir.put(keys, number, none);
                }
                visits.copy(ir, &each.body, &mut Survey { buckets, numbers, keys, terms, total });
            });
        })?;
        planner.over(bare, count, |ir, key| {
            let zero = ir.integer(word, 0);
            ir.put(buckets.travels, key, zero);
        })?;
        let order = radix::sort(planner, bare, keys, total, bound)?;
        Runs { buckets, sorted, keys, order, total }.hand_out(planner).map(|()| sorted)
    }

    /// The loop as written, where each visit loads what it finds from scratch.
    pub fn replay(self, ir: &mut Copier, buckets: &Buckets, claims: &Claims) {
        let (each, prelude) = buckets.visits.nest.outermost();
        ir.copy(prelude);
        ir.copy_loop(each, |ir| {
            let (numbers, reaches) = (Numbers::new(ir, self, buckets, each), HashMap::new());
            let mut replay = Replay { sorted: self, buckets, claims, numbers, reaches };
            buckets.visits.copy(ir, &each.body, &mut replay);
        });
    }
}

/// Scans how many visits each iteration makes. Gives the number of each one's first, and how many there are.
fn number(planner: &mut Planner, buckets: &Buckets) -> (ArrayId, InputId) {
    struct Counter<'a>(&'a Buckets<'a>, VarId);
    impl Visitor for Counter<'_> {
        fn begin(&mut self, ir: &mut Copier, _: usize, _: Value) -> Value {
            ir.update(self.1, (Add, self.1, 1));
            self.0.zero(ir)
        }
    }
    let (bare, each) = (&buckets.bare, buckets.bare.outermost().0);
    let firsts = planner.scratch("firsts", Scalar::U32, buckets.iterations);
    let [total] = planner.sizes(bare, ["visits"], |ir| [ir.size(0)]);
    let mut ir = planner.copier(bare);
    let [running, own] = [in_slot(&mut ir, total), ir.private("visits", Scalar::Usize)];
    let nest = ir.refilled(bare, each.label, |ir| {
        ir.update(own, 0);
        // A `continue` must still come to the sum.
        let label = ir.region_like(each.label);
        let mut body =
            ir.apart(|ir| buckets.visits.copy(ir, &each.body, &mut Counter(buckets, own)));
        edit_blocks(&mut body, &mut |block| {
            let jumps = block.iter_mut().filter(|it| **it == Stmt::Continue(label));
            jumps.for_each(|jump| *jump = Stmt::Break(label));
        });
        ir.enclose(label, body);
        let (ordinal, first) = (ir.ordinal(each), ir.cast(running, Scalar::U32));
        ir.put(firsts, ordinal, first);
        let made = ir.afresh(Op::Read(own), Scalar::Usize);
        ir.update(running, (Add, running, made));
    });
    planner.scan(&nest, &[(running, Add)]);
    (firsts, total)
}

/// Numbers the visits of one iteration.
struct Numbers {
    first: Value,
    counter: Option<VarId>,
    latest: Value,
}

impl Numbers {
    fn new(ir: &mut Copier, sorted: Sorted, buckets: &Buckets, each: &For) -> Self {
        let ordinal = ir.ordinal(each);
        let first = ir.binary(Mul, ordinal, buckets.visits.all.len() as i128);
        let counter = sorted.firsts.map(|firsts| {
            let (counter, first) = (ir.private("visit", Scalar::U32), ir.fetch(firsts, ordinal));
            ir.assign(counter, first);
            counter
        });
        Self { first, counter, latest: first }
    }

    fn next(&mut self, ir: &mut Copier, visit: usize) -> Value {
        self.latest = match self.counter {
            Some(counter) => ir.cast(counter, Scalar::Usize),
            None => ir.binary(Add, self.first, visit as i128),
        };
        self.counter.into_iter().for_each(|counter| ir.update(counter, (Add, counter, 1)));
        self.latest
    }
}

struct Survey<'a> {
    buckets: &'a Buckets<'a>,
    numbers: Numbers,
    keys: ArrayId,
    terms: Option<ArrayId>,
    total: VarId,
}

impl Visitor for Survey<'_> {
    fn begin(&mut self, ir: &mut Copier, visit: usize, key: Value) -> Value {
        let (number, key) = (self.numbers.next(ir, visit), ir.cast(key, Scalar::U32));
        ir.put(self.keys, number, key);
        if let (Some(terms), Movement::Sums { .. }) = (self.terms, self.buckets.movement) {
            let none = ir.integer(self.buckets.word, 0);
            ir.put(terms, number, none);
        }
        self.buckets.zero(ir)
    }

    fn store(&mut self, ir: &mut Copier, element: Value) {
        let term = self.buckets.term(ir, element);
        if self.buckets.must_not_wrap {
            tally(ir, self.total, term);
        }
        self.terms.into_iter().for_each(|terms| ir.put(terms, self.numbers.latest, term));
    }
}

/// The sorted visits, in which those of a bucket make a run.
struct Runs<'a> {
    buckets: &'a Buckets<'a>,
    sorted: Sorted,
    keys: ArrayId,
    /// The number of the visit at each position.
    order: ArrayId,
    total: InputId,
}

impl Runs<'_> {
    /// A stage over the visits that are made. `body` gets a position and its key.
    fn each(
        &self,
        planner: &mut Planner,
        body: impl FnOnce(&mut Copier, Value, Value),
    ) -> Option<()> {
        planner.over(&self.buckets.bare, self.total, |ir, at| {
            let key = index_in(ir, self.keys, at);
            ir.when((Less, key, self.buckets.count), |ir| body(ir, at, key));
        })
    }

    /// The position before or after, and whether the run ends on this side of it.
    fn beside(&self, ir: &mut Copier, at: Value, key: Value, side: Binary) -> (Value, Value) {
        let other = match side {
            Sub => ir.binary(Sub, (Max, at, 1), 1),
            _ => ir.binary(Min, (Add, at, 1), (Sub, self.total, 1)),
        };
        let other_key = index_in(ir, self.keys, other);
        let differs = ir.not((Equal, other_key, key));
        (other, ir.binary(Or, (Equal, other, at), differs))
    }

    fn term(&self, ir: &mut Copier, at: Value) -> Value {
        let number = index_in(ir, self.order, at);
        match self.sorted.terms {
            Some(terms) => ir.fetch(terms, number),
            None => ir.integer(self.buckets.word, 1),
        }
    }

    /// Gives each visit what it finds, and each bucket its travel.
    fn hand_out(&self, planner: &mut Planner) -> Option<()> {
        let Buckets { ref visits, word, count, movement, travels, .. } = *self.buckets;
        let (buckets, found) = (self.buckets, self.sorted.found);
        if let Movement::Links { latest } = movement {
            return self.each(planner, |ir, at, key| {
                let (before, is_first) = self.beside(ir, at, key, Sub);
                let (start, earlier) = (ir.fetch(visits.array, key), self.term(ir, before));
                let start = buckets.word_of(ir, start);
                let (number, seen) =
                    (index_in(ir, self.order, at), ir.select(is_first, start, earlier));
                ir.put(found, number, seen);
                let (_, is_last) = self.beside(ir, at, key, Add);
                ir.when(is_last, |ir| {
                    let (own, one) = (self.term(ir, at), ir.integer(word, 1));
                    ir.put(latest, key, own);
                    ir.put(travels, key, one);
                });
            });
        }
        let sums = self.sorted.terms.map(|_| self.add_up(planner));
        let sum_before = |ir: &mut Copier, at| match sums {
            Some(sums) => ir.fetch(sums, at),
            None => ir.cast(at, word),
        };
        let origins = planner.scratch("origins", word, count);
        self.each(planner, |ir, at, key| {
            let (_, is_first) = self.beside(ir, at, key, Sub);
            ir.when(is_first, |ir| {
                let origin = sum_before(ir, at);
                ir.put(origins, key, origin);
            });
        })?;
        self.each(planner, |ir, at, key| {
            let (sum, origin) = (sum_before(ir, at), ir.fetch(origins, key));
            let (start, travel) = (ir.fetch(visits.array, key), ir.binary(Sub, sum, origin));
            let seen = buckets.advance(ir, start, travel);
            let (number, seen) = (index_in(ir, self.order, at), buckets.word_of(ir, seen));
            ir.put(found, number, seen);
            let (_, is_last) = self.beside(ir, at, key, Add);
            ir.when(is_last, |ir| {
                let own = self.term(ir, at);
                let whole = ir.binary(Add, travel, own);
                ir.put(travels, key, whole);
            });
        })
    }

    /// For each position, the sum of the terms before it.
    fn add_up(&self, planner: &mut Planner) -> ArrayId {
        let sums = planner.scratch("sums", self.buckets.word, self.total);
        planner.running_sums(&self.buckets.bare, sums, self.total, |ir, at| self.term(ir, at));
        sums
    }
}

fn index_in(ir: &mut Copier, array: ArrayId, at: Value) -> Value {
    let word = ir.fetch(array, at);
    ir.cast(word, Scalar::Usize)
}

struct Replay<'a> {
    sorted: Sorted,
    buckets: &'a Buckets<'a>,
    claims: &'a Claims,
    numbers: Numbers,
    reaches: HashMap<usize, Reach>,
}

impl Visitor for Replay<'_> {
    fn begin(&mut self, ir: &mut Copier, visit: usize, key: Value) -> Value {
        let (buckets, number) = (self.buckets, self.numbers.next(ir, visit));
        let found = ir.fetch(self.sorted.found, number);
        let found = buckets.element(ir, found);
        if buckets.must_not_wrap {
            let one = ir.integer(buckets.word, 1);
            let travel = self.sorted.terms.map_or(one, |terms| ir.fetch(terms, number));
            let left = buckets.advance(ir, found, travel);
            self.reaches.insert(visit, (key, buckets.ascending(found, left)));
        }
        found
    }

    fn access(&mut self, ir: &mut Copier, at: &Access) {
        self.claims.check_access(ir, at, &self.reaches);
    }
}
