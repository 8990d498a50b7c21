//! Gives a [`Sort`] its stages, before any pass that would take its loop for one that changes nothing.
//!
//! ```text
//! for i { key <- k(v[i]); v[i] <- v[i] }    =>    map i { words[i] <- k(v[i]); old[i] <- v[i] }
//!                                                 order = the stable order of words
//!                                                 map i { v[i] <- old[order[i]] }
//! ```
//!
//! A key of several words is sorted by each in turn, from the least. Bits in which no two keys differ cost no pass.

use super::context::Context;
use super::planner::{Planner, in_slot, staged};
use super::radix::Sorter;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;
use std::collections::HashMap;

/// Each has a scratch array.
const MOST_PARTS: usize = 16;
/// The host sorts fewer items in less time than the launches take.
const FEWEST_ITEMS: i128 = 1 << 15;
const MOST_WORDS: i128 = 1 << 31;

pub fn run(function: &mut Function) {
    for lowered in function.nests.clone().into_iter().filter(|it| it.nest.sort.is_some()) {
        let Lowered { origin, captures, mut nest, .. } = lowered;
        let Some(sort) = nest.sort.take().filter(|_| function.is_open(origin.position)) else {
            continue;
        };
        let cx = &Context::new(&origin, &captures, &function.loops);
        match staged(&nest, cx, &[], |planner, nest| plan(planner, nest, &sort)) {
            Some(kernel) => function.kernels.push(kernel),
            None => {
                let cause = format!("an item has an enum in it, or over {MOST_PARTS} numbers");
                let obstacle = Obstacle::new(cause, advice::SORT_INDICES, &origin.at);
                function.refuse(origin.position, obstacle);
            }
        }
    }
}

struct Stages<'a> {
    nest: &'a Nest,
    sort: &'a Sort,
    total: InputId,
    /// Word by word, from the one that counts most.
    words: ArrayId,
    /// Where each part of an item lies, and the scratch that it is saved in.
    parts: Vec<(&'a Access, ArrayId)>,
}

fn plan(planner: &mut Planner, nest: &Nest, sort: &Sort) -> Option<()> {
    let each = nest.outermost().0;
    let stores = each.body.iter().filter_map(|statement| match statement {
        Stmt::Store(to, _) if nest.arrays[to.array].storage == Storage::Host => Some(to),
        _ => None,
    });
    let stores = Vec::from_iter(stores);
    require((1..=MOST_PARTS).contains(&stores.len()) && !planner.cx.writes_coded(nest))?;
    require(stores.iter().all(|to| nest.is_arithmetic(to.index)))?;

    let [total, room] = planner.sizes(nest, ["items", "words"], |ir| {
        let total = ir.trips(each.range);
        ir.guard(Less, total, MOST_WORDS / sort.keys.len() as i128);
        [total, ir.binary(Mul, total, sort.keys.len() as i128)]
    });
    planner.pays_if(nest, |ir| ir.compare(LessEqual, FEWEST_ITEMS, total));
    let words = planner.scratch("words", Scalar::U32, room);
    let saved = |to: &Access| planner.scratch("old", nest.arrays[to.array].element, total);
    let parts = stores.iter().copied().zip(stores.iter().copied().map(saved)).collect();
    let stages = Stages { nest, sort, total, words, parts };
    stages.save(planner)?;
    let order = stages.order(planner)?;
    if !sort.is_stable {
        stages.check_ties(planner, order)?;
    }
    planner.rewrites.push(Rewrite::Sort { is_stable: sort.is_stable });
    stages.place(planner, order)
}

fn index_in(ir: &mut Copier, order: ArrayId, at: Value) -> Value {
    let position = ir.fetch(order, at);
    ir.cast(position, Scalar::Usize)
}

impl Stages<'_> {
    fn word(&self, ir: &mut Copier, word: impl Operand, item: impl Operand) -> Access {
        let at = ir.binary(Add, (Mul, word, self.total), item);
        ir.element(self.words, at)
    }

    fn save(&self, planner: &mut Planner) -> Option<()> {
        let (nest, index) = (self.nest, self.nest.outermost().0.index);
        let saving = planner.copier(nest).edited(nest, &mut |ir, statement| {
            let (to, value) = match statement {
                Stmt::Assign(to, value)
                    if let Some(word) = self.sort.keys.iter().position(|key| key == to) =>
                {
                    (self.word(ir, word as i128, ir.get(index)), value)
                }
                Stmt::Store(to, value)
                    if let Some(&(_, old)) = self.parts.iter().find(|part| part.0 == to) =>
                {
                    (ir.element(old, ir.get(index)), value)
                }
                _ => return false,
            };
            let value = ir.get(*value);
            ir.store(to, value);
            true
        });
        planner.map(saving)
    }

    /// For each place, the item that goes there.
    fn order(&self, planner: &mut Planner) -> Option<ArrayId> {
        let Self { nest, total, .. } = *self;
        let keys = planner.scratch("keys", Scalar::U32, total);
        let sorter = Sorter::new(planner, nest, keys, total)?;
        let [word] = planner.sizes(nest, ["word"], |ir| [ir.size(self.sort.keys.len() as i128)]);
        let (bits, goes_on) =
            (planner.slot("bits", Scalar::U32), planner.slot("goes_on", Scalar::Bool));
        planner.update(nest, |ir| vec![(goes_on, ir.is_nonzero(total))]);
        let turn = planner.apart(|planner| {
            planner.update(nest, |ir| {
                let next = ir.binary(Sub, word, 1);
                vec![
                    (word, next),
                    (goes_on, ir.is_nonzero(next)),
                    (bits, ir.integer(Scalar::U32, 0)),
                ]
            });
            let mut ir = planner.copier(nest);
            let (differing, all) = (in_slot(&mut ir, bits), [ir.size(0), ir.input(total)]);
            ir.each(all, |ir, at| {
                let origin = sorter.origin(ir, at);
                let item = ir.cast(origin, Scalar::Usize);
                let [own, first] = [self.word(ir, word, item), self.word(ir, word, 0)];
                let (own, first) = (ir.load(own), ir.load(first));
                ir.put(keys, at, own);
                ir.update(differing, (Or, differing, (Xor, own, first)));
            });
            planner.map(ir.into_nest())?;
            sorter.sort(planner, nest, bits)
        })?;
        planner.push(Step::While(goes_on, turn));
        Some(sorter.order)
    }

    /// An unstable sort has only one answer if items with equal keys are identical.
    fn check_ties(&self, planner: &mut Planner, order: ArrayId) -> Option<()> {
        planner.over(self.nest, self.total, |ir, at| {
            let before = ir.binary(Sub, (Max, at, 1), 1);
            let pair = [before, at].map(|at| index_in(ir, order, at));
            let are_equal = |ir: &mut Copier, all, elements: [Access; 2]| {
                let [a, b] = elements.map(|element| {
                    let value = ir.load(element);
                    ir.bits(value)
                });
                ir.binary(And, all, (Equal, a, b))
            };
            let yes = ir.value(true);
            let is_tie = (0..self.sort.keys.len() as i128).fold(yes, |all, word| {
                let elements = pair.map(|item| self.word(ir, word, item));
                are_equal(ir, all, elements)
            });
            ir.when(is_tie, |ir| {
                let is_same = self.parts.iter().fold(yes, |all, &(_, old)| {
                    let elements = pair.map(|item| ir.element(old, item));
                    are_equal(ir, all, elements)
                });
                ir.check(is_same, Fault::Guard);
            });
        })
    }

    fn place(&self, planner: &mut Planner, order: ArrayId) -> Option<()> {
        let ((each, prelude), mut ir) = (self.nest.outermost(), planner.copier(self.nest));
        ir.copy(prelude);
        ir.copy_loop(each, |ir| {
            let at = ir.get(each.index);
            let (item, mut replaced) = (index_in(ir, order, at), HashMap::from([(each.index, at)]));
            for &(to, old) in &self.parts {
                let (index, value) = (ir.substitute(to.index, &mut replaced), ir.fetch(old, item));
                ir.store(Access { index, ..to.clone() }, value);
            }
        });
        planner.map(ir.into_nest())
    }
}
