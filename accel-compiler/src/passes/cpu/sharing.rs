//! Lets several tasks share each long inner loop of an item, for launches whose items are few.
//!
//! ```text
//! s = 1; for k in 0..n { s += .. }; out[i] = s
//!     =>    s = if part == 0 { 1 } else { 0 }
//!           for k in its part of 0..n, or none of it after phase 1 { s += .. }
//!           if phase == 1 { partials[part, i] = s; continue }
//!           if phase > 1 { s = partials[0, i] }
//!           out[i] = s
//! ```
//!
//! The runtime folds the parts between the phases. In phase 0 an item runs whole, so no second function is needed.

use super::items::{Items, given};
use crate::analysis::{magnitudes, rounding};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::nested;
use std::collections::BTreeSet;

/// A loop with no more trips is not worth sharing.
const SHORT: i128 = 1024;
/// With more dimensions, the items are seldom few.
const HIGHEST_RANK: usize = 2;
const MOST_LOOPS: usize = 4;

struct Shared<'n> {
    /// In the item.
    position: usize,
    each: &'n For,
    accumulators: Vec<Reduction>,
}

/// The legality test. The loops are parallel, and every task can repeat what stands before and between them.
fn shared_loops<'n>(items: &'n Items, cx: &Context) -> Option<Vec<Shared<'n>>> {
    let (nest, body) = (items.nest(), &items.item().body);
    let is_long = |statement: &Stmt| match statement {
        Stmt::For(each) => nest.constant_trips(each.range, SHORT).is_none(),
        _ => matches!(statement, Stmt::Loop(..)),
    };
    let has_long = |statement: &Stmt| statement.walk().any(is_long);
    let long = body.iter().enumerate().filter(|(_, statement)| has_long(statement));
    let shared = |(position, statement): (usize, &'n Stmt)| {
        let Stmt::For(each) = statement else { return None };
        let is_own = nest.shared_in(&each.body).is_empty()
            && nest.arrays_in(&each.body, true) == nest.written_in(&each.body);
        (is_long(statement) && !each.range.inclusive && is_own).then_some(())?;
        let op = nested::operation(nest, each, cx)?;
        let accumulators = op.reductions().to_vec();
        let can_fold =
            |found: &Reduction| !matches!(found.operator, Operator::Saturating | Operator::Arg(_));
        (matches!(op, ParOp::Map | ParOp::Reduce(_)) && accumulators.iter().all(can_fold))
            .then_some(Shared { position, each, accumulators })
    };
    let loops: Vec<_> = long.map_while(shared).take(MOST_LOOPS).collect();
    let (last, pinned) = (loops.last()?.position, rounding::across_inner_loops(nest));
    let is_pinned =
        |found: &Reduction| found.rounding().is_some() && pinned.contains(&found.variable);
    let in_loops: BTreeSet<_> =
        loops.iter().flat_map(|own| nest.written_in(&own.each.body)).collect();
    let loaded = nest.arrays_in(body, false);
    let can_repeat = |(position, statement): (usize, &Stmt)| {
        let alone = statement.as_block();
        // Its stores can wait for the last phase if nothing looks at them.
        loops.iter().any(|own| own.position == position)
            || nest.written_in(alone).iter().all(|array| !loaded.contains(array))
                && in_loops.iter().all(|&array| nest.accesses_to(array, alone).is_empty())
    };
    let is_legal = body[..last].iter().enumerate().all(can_repeat)
        && !loops.iter().flat_map(|own| &own.accumulators).any(is_pinned);
    is_legal.then_some(loops)
}

pub fn share(items: &Items, cx: &Context) -> Option<Items> {
    (items.rank <= HIGHEST_RANK).then_some(())?;
    let (nest, item, loops) = (items.nest(), items.item(), shared_loops(items, cx)?);
    let slots: usize = loops.iter().map(|own| own.accumulators.len()).sum();
    Some(items.with_item(Copier::new(nest), |ir, task| {
        let [phase, part, log_parts] =
            [Given::Phase, Given::Part, Given::LogParts].map(|it| given(ir, &mut task.given, it));
        let (name, storage) = ("partials".to_owned(), Storage::Host);
        let partials = ir.nest.arrays.alloc(Array { name, element: Scalar::U64, storage });
        task.memory.insert(partials, TaskMemory::Partials);
        let (mut number, mut count) = (ir.small(phase, 0), ir.small(phase, 1));
        for (d, offset) in items.offsets().into_iter().enumerate() {
            let (extent, offset) = (given(ir, &mut task.given, Given::Extent(d)), ir.get(offset));
            (number, count) =
                (ir.binary(Add, (Mul, number, extent), offset), ir.binary(Mul, count, extent));
        }
        let own_slots = ir.binary(Mul, part, slots as i128);
        let phases = Phases { phase, part, log_parts, partials, own_slots, number, count };
        let (mut done, mut slot) = (0, 0);
        for (number, own) in (1..).zip(&loops) {
            phases.repeat(ir, &item.body[done..own.position], loops.len(), nest);
            phases.share(ir, own, number, slot, ir.label(item.label));
            (done, slot) = (own.position + 1, slot + own.accumulators.len() as i128);
            let retried = magnitudes::retried(nest, own.each, &own.accumulators);
            let described = own.accumulators.iter().map(|&it| (it, retried.contains(&it.variable)));
            task.shared.push(described.collect());
        }
        ir.copy(&item.body[done..]);
    }))
}

struct Phases {
    phase: Value,
    part: Value,
    log_parts: Value,
    partials: ArrayId,
    /// The slots of the parts before this one.
    own_slots: Value,
    /// Of the item, and of all in its box.
    number: Value,
    count: Value,
}

impl Phases {
    /// Statements before a shared loop. They store only in a phase that runs to the item's end.
    fn repeat(&self, ir: &mut Copier, block: &[Stmt], loops: usize, nest: &Nest) {
        ir.edit(block, &mut |ir, statement| {
            let is_store = matches!(statement, Stmt::Store(to, _) if nest.arrays[to.array].storage == Storage::Host);
            if is_store {
                let ends = ir.not((Less, (Sub, self.phase, 1), loops as i128));
                ir.when(ends, |ir| ir.copy(statement.as_block()));
            }
            is_store
        });
    }

    fn share(&self, ir: &mut Copier, own: &Shared, phase: i128, first_slot: i128, item: Label) {
        for found in &own.accumulators {
            let identity = ir.constant(found.operator.identity(found.ty));
            let start = ir.select((Equal, self.part, 0), found.variable, identity);
            ir.assign(found.variable, start);
        }
        let range = self.part_of(ir, ir.range(own.each.range), phase);
        ir.loop_like(own.each, range, |ir, index| {
            ir.set(own.each.index, index);
            ir.copy(&own.each.body);
        });
        let is_shared = ir.is_nonzero(self.phase);
        ir.when(is_shared, |ir| {
            let slots = || (first_slot..).zip(&own.accumulators);
            ir.when((Equal, self.phase, phase), |ir| {
                for (slot, found) in slots() {
                    let (at, value) =
                        (self.place(ir, self.own_slots, slot), ir.read(found.variable));
                    let bits = ir.bits(value);
                    let word = ir.cast(bits, Scalar::U64);
                    ir.put(self.partials, at, word);
                }
                ir.push(Stmt::Continue(item));
            });
            for (slot, found) in slots() {
                let none = ir.small(self.part, 0);
                let at = self.place(ir, none, slot);
                let word = ir.fetch(self.partials, at);
                let total = from_word(ir, word, found.ty);
                ir.assign(found.variable, total);
            }
        });
    }

    fn place(&self, ir: &mut Copier, earlier_slots: Value, slot: i128) -> Value {
        ir.cast((Add, (Mul, (Add, earlier_slots, slot), self.count), self.number), Scalar::Usize)
    }

    /// With one part, that is all of the range.
    fn part_of(&self, ir: &mut Copier, Range { start, end, .. }: Range, phase: i128) -> Range {
        let ty = ir.ty(start);
        let trips = ir.cast((Sub, (Max, end, start), start), ty.unsigned());
        let (trips, shift) = (ir.cast(trips, Scalar::U64), ir.cast(self.log_parts, Scalar::U32));
        // The first parts take a trip more, so that nothing here can wrap.
        let each = ir.binary(Shr, trips, shift);
        let spare = ir.binary(Sub, trips, (Shl, each, shift));
        let [start, end] = [self.part, ir.binary(Add, self.part, 1)].map(|part| {
            let before = ir.cast((Add, (Mul, part, each), (Min, part, spare)), ty);
            ir.binary(Add, start, before)
        });
        Range::until(start, ir.select((LessEqual, self.phase, phase), end, start))
    }
}

fn from_word(ir: &mut Copier, word: Value, ty: Scalar) -> Value {
    if ty == Scalar::Bool {
        return ir.is_nonzero(word);
    }
    let bits = ir.cast(word, ty.unsigned());
    ir.with_bits(bits, ty)
}
