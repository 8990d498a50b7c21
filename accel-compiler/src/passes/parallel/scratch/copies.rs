//! Where the copies of each scratch array lie, and the stages that work on them.
//!
//! Rayon has a copy for each task. The GPU has one for each iteration of a batch, and where a thread walks along
//! its copy, they are interleaved so that neighbouring threads touch neighbouring elements.

use super::inspection::Findings;
use crate::ir::prelude::*;
use crate::passes::parallel::spread::{self, Piece};
use crate::passes::planner::{self, Planner, span, span_of};
use std::collections::BTreeMap;

/// It depends on the sizes alone, since it decides the order of a float sum.
const MOST_TASKS: i128 = span_of(128);
/// Elements between the copies of two tasks, which then share no cache line.
const PADDING: i128 = 64;
/// Keeps the arithmetic on indices from wrapping.
const MOST_ELEMENTS: i128 = 1 << 40;
/// Below this no order of the terms of a float sum leaves the range.
const HEADROOM: f64 = (1u64 << 40) as f64;

#[derive(Clone, Copy)]
pub enum Kind {
    /// Each iteration makes it.
    Made,
    /// It is from outside, and ends as the last iteration leaves it.
    Lent(Findings),
    /// All iterations accumulate into it. With whether overflow panics.
    Bins(Operator, bool),
}

pub struct Scratch {
    pub kind: Kind,
    /// The elements of one copy.
    pub extent: InputId,
    /// The ranges of the loops inside the outermost whose iterations have a copy each.
    pub owners: Vec<Range>,
}

/// The copies of one array.
struct Store<'a> {
    of: &'a Scratch,
    array: ArrayId,
    count: InputId,
    /// The copy that the last iteration has.
    last: InputId,
    /// From one copy to the next, unless they are interleaved.
    pitch: InputId,
    is_interleaved: bool,
}

pub struct Copies<'a> {
    nest: &'a Nest,
    stores: BTreeMap<ArrayId, Store<'a>>,
    trips: InputId,
    /// The iterations of the outermost loop in a batch, or in a task.
    width: InputId,
}

/// Runs the nest on rayon, and its pieces on the GPU.
pub fn plan(
    planner: &mut Planner,
    nest: &Nest,
    pieces: &[Piece],
    arrays: &BTreeMap<ArrayId, Scratch>,
) -> Option<()> {
    let [trips] = planner.sizes(nest, ["iterations"], |ir| [planner::trips(ir, nest)]);
    let mut store = |user: ArrayId, of| {
        let [count, last, pitch] =
            ["copies", "last", "pitch"].map(|name| planner.slot(name, Scalar::Usize));
        let is_interleaved = !matches!(of, &Scratch { kind: Kind::Bins(..), .. })
            && pieces.iter().any(|piece| walks_along(piece, user));
        Store { of, array: planner.declare(&nest.arrays[user]), count, last, pitch, is_interleaved }
    };
    let stores = arrays.iter().map(|(&user, of)| (user, store(user, of))).collect();
    let copies = Copies { nest, stores, trips, width: planner.slot("width", Scalar::Usize) };
    let room = planner.slot("room", Scalar::Usize);
    planner.push(Step::Room(room));
    planner.by_target(|planner, is_gpu| {
        copies.share_out(planner, room, is_gpu);
        Some(())
    })?;
    for store in copies.stores.values() {
        let [length] = planner
            .sizes(nest, ["length"], |ir| [ir.binary(Max, (Mul, store.count, store.pitch), 1)]);
        planner.push(Step::Allocate(store.array, length));
    }
    planner.by_target(|planner, is_gpu| {
        copies.start(planner, is_gpu)?;
        if is_gpu { copies.in_batches(planner, pieces) } else { copies.in_tasks(planner) }
    })?;
    let bins = copies.stores.iter().filter(|it| matches!(it.1.of.kind, Kind::Bins(..)));
    copies.in_one_stage(
        planner,
        bins.map(|(&user, it)| (user, it.of.extent)).collect(),
        Store::merge,
    )
}

/// Whether one thread touches many elements.
fn walks_along(piece: &Piece, array: ArrayId) -> bool {
    let nest = &piece.nest;
    let last = *spread::space(nest, piece.dimensions).loops.last().expect("it has a dimension");
    let is_walk = |index: Value| {
        let mut loops = nest.parts(index).filter_map(|part| nest.values[part].varies_in);
        loops.any(|label| label != last && nest.is_within(Some(label), last))
    };
    nest.accesses(&nest.body).any(|(access, _)| access.array == array && is_walk(access.index))
}

impl<'a> Copies<'a> {
    /// Chooses the width, so that all copies fit in the room if those of one iteration do.
    fn share_out(&self, planner: &mut Planner, room: InputId, is_gpu: bool) {
        planner.update(self.nest, |ir| {
            let (mut slots, mut bytes, mut shares) = (Vec::new(), ir.size(1), Vec::new());
            for (&user, store) in &self.stores {
                let mut share = ir.size(1);
                for &range in &store.of.owners {
                    let trips = ir.trips(range);
                    ir.guard(Less, 0, trips);
                    share = if is_gpu { ir.unwrapped(Mul, share, trips) } else { share };
                }
                let pitch = ir.unwrapped(Add, store.of.extent, if is_gpu { 0 } else { PADDING });
                let elements = ir.unwrapped(Mul, share, (Max, pitch, 1));
                ir.guard(Less, elements, MOST_ELEMENTS);
                let size = i128::from(self.nest.arrays[user].element.bits().div_ceil(8));
                bytes = ir.binary(Add, bytes, (Mul, elements, size));
                slots.push((store.pitch, pitch));
                shares.push((store, share));
            }
            let (trips, fitting) = (ir.binary(Max, self.trips, 1), (Max, (Div, room, bytes), 1));
            let parts = match is_gpu {
                true => ir.quotient_up(trips, fitting),
                false => ir.binary(Min, fitting, MOST_TASKS),
            };
            let width = ir.quotient_up(trips, parts);
            let at_once = if is_gpu { width } else { ir.quotient_up(trips, width) };
            let at_last =
                if is_gpu { ir.binary(Add, (Rem, (Sub, trips, 1), width), 1) } else { at_once };
            for (store, share) in shares {
                slots.push((store.count, ir.binary(Mul, at_once, share)));
                slots.push((store.last, ir.binary(Sub, (Mul, at_last, share), 1)));
            }
            slots.push((self.width, width));
            slots
        })
    }

    fn lent(&self) -> impl Iterator<Item = (&ArrayId, &Store<'a>)> {
        self.stores.iter().filter(|it| matches!(it.1.of.kind, Kind::Lent(_)))
    }

    /// Copies statements, with each access to scratch made at the index that `place` gives it.
    /// `ordinals` are those of the loops around, but for the outermost.
    fn redirect(
        &self,
        ir: &mut Copier,
        (nest, block): (&Nest, &[Stmt]),
        ordinals: &[Value],
        place: &impl Fn(&mut Copier, &Store, &[Value], Value) -> Value,
    ) {
        ir.edit(block, &mut |ir, statement| {
            if let Stmt::For(each) = statement {
                ir.copy_loop(each, |ir| {
                    let ordinals = [ordinals, &[ir.ordinal(each)]].concat();
                    self.redirect(ir, (nest, &each.body), &ordinals, place);
                });
                return true;
            }
            let Some((access, _)) = nest.access(statement) else { return false };
            let Some(store) = self.stores.get(&access.array) else { return false };
            let index = ir.get(access.index);
            let index = place(ir, store, ordinals, index);
            let access = Access { array: store.array, index, site: access.site.clone() };
            match *statement {
                Stmt::Let(old) => {
                    let new = ir.load(access);
                    ir.set(old, new);
                }
                Stmt::Store(_, value) => {
                    let value = ir.get(value);
                    store.guard_range(ir, value);
                    ir.store(access, value);
                }
                _ => unreachable!("nothing else is an access"),
            }
            true
        })
    }

    /// One loop that does the `work` for so many elements of each of these arrays.
    fn in_one_stage(
        &self,
        planner: &mut Planner,
        counts: Vec<(ArrayId, InputId)>,
        work: impl Fn(&Store<'a>, &mut Copier, ArrayId, Value),
    ) -> Option<()> {
        if counts.is_empty() {
            return Some(());
        }
        let [most] = planner.sizes(self.nest, ["most"], |ir| {
            [counts.iter().fold(ir.size(0), |most, it| ir.binary(Max, most, it.1))]
        });
        let mut ir = planner.copier(self.nest);
        let all = [ir.size(0), ir.input(most)];
        ir.each(all, |ir, at| {
            for &(user, count) in &counts {
                ir.when((Less, at, count), |ir| work(&self.stores[&user], ir, user, at));
            }
        });
        planner.map(ir.into_nest())
    }

    /// Wipes the bins. The last copy of a lent array starts as the user's, and so do all if they read from that.
    fn start(&self, planner: &mut Planner, is_gpu: bool) -> Option<()> {
        let started = self.stores.iter().filter(|it| !matches!(it.1.of.kind, Kind::Made));
        let counts: Vec<_> =
            started.map(|it| (*it.0, planner.slot("count", Scalar::Usize))).collect();
        planner.update(self.nest, |ir| {
            let count = |&(user, slot)| {
                let (store, copies) = (&self.stores[&user], self.stores[&user].started(ir));
                (slot, ir.binary(Mul, copies, store.of.extent))
            };
            counts.iter().map(count).collect()
        });
        self.in_one_stage(planner, counts, |store, ir, user, at| {
            let copies = store.started(ir);
            let [copy, index] = [Rem, Div].map(|op| ir.binary(op, at, (Max, copies, 1)));
            let (copy, value) = match store.of.kind {
                Kind::Lent(found) => {
                    (ir.select(found.is_read, copy, store.last), ir.fetch(user, index))
                }
                Kind::Bins(operator, _) => {
                    let identity = operator.identity(ir.nest.arrays[user].element);
                    (copy, ir.constant(identity))
                }
                Kind::Made => unreachable!("it needs no start"),
            };
            let index = store.index(ir, copy, index, is_gpu);
            ir.put(store.array, index, value);
        })
    }

    fn in_tasks(&self, planner: &mut Planner) -> Option<()> {
        let (nest, (each, prelude)) = (self.nest, self.nest.outermost());
        let [tasks] = planner.sizes(nest, ["tasks"], |ir| [ir.quotient_up(self.trips, self.width)]);
        let mut ir = planner.copier(nest);
        ir.copy(prelude);
        let all = [ir.size(0), ir.input(tasks)];
        ir.each(all, |ir, task| {
            let ordinals = span(ir, task, self.width, self.trips);
            ir.part_of(each, ordinals, |ir, _| {
                self.redirect(ir, (nest, &each.body), &[], &|ir, store, _, index| {
                    store.index(ir, task, index, false)
                })
            });
            // A later stage would be one more that could fail after the user's arrays have changed.
            ir.when((Equal, (Add, task, 1), tasks), |ir| {
                for (&user, store) in self.lent() {
                    let all = [ir.size(0), ir.input(store.of.extent)];
                    ir.each(all, |ir, at| store.hand_back(ir, user, at, false));
                }
            });
        });
        planner.map(ir.into_nest())
    }

    fn in_batches(&self, planner: &mut Planner, pieces: &[Piece]) -> Option<()> {
        let nest = self.nest;
        let [first, count] =
            planner.sizes(nest, ["first", "count"], |ir| [ir.size(0), ir.input(self.width)]);
        let goes_on = planner.slot("goes_on", Scalar::Bool);
        planner.update(nest, |ir| vec![(goes_on, ir.value(true))]);
        let batch = planner.apart(|planner| {
            pieces.iter().try_for_each(|piece| self.run_piece(planner, piece, [first, count]))?;
            planner.update(nest, |ir| {
                let next = ir.binary(Add, first, count);
                let left = ir.binary(Min, (Sub, self.trips, next), self.width);
                vec![(first, next), (count, left), (goes_on, ir.is_nonzero(left))]
            });
            Some(())
        })?;
        planner.push(Step::While(goes_on, batch));
        let lent = self.lent().map(|(&user, store)| (user, store.of.extent)).collect();
        self.in_one_stage(planner, lent, |store, ir, user, at| store.hand_back(ir, user, at, true))
    }

    fn run_piece(
        &self,
        planner: &mut Planner,
        piece: &Piece,
        [first, count]: [InputId; 2],
    ) -> Option<()> {
        let (nest, (each, prelude)) = (&piece.nest, piece.nest.outermost());
        let mut ir = planner.copier(nest);
        ir.copy(prelude);
        let range = Range::until(ir.size(0), ir.input(count));
        ir.loop_like(each, range, |ir, own| {
            let steps = ir.cast((Add, first, own), nest.ty(each.index));
            ir.replace(each.index, (Add, ir.get(each.range.start), steps));
            self.redirect(ir, (nest, &each.body), &[], &|ir, store, ordinals, index| {
                let copy =
                    store.of.owners.iter().zip(ordinals).fold(own, |copy, (&range, &ordinal)| {
                        let trips = ir.trips(range);
                        ir.binary(Add, (Mul, copy, trips), ordinal)
                    });
                store.index(ir, copy, index, true)
            })
        });
        let nest = ir.into_nest();
        let space = spread::space(&nest, piece.dimensions);
        planner.stage(nest, space).map(|stage| planner.run(stage, Place::Target))
    }
}

impl Store<'_> {
    fn index(&self, ir: &mut Copier, copy: Value, index: Value, is_gpu: bool) -> Value {
        match is_gpu && self.is_interleaved {
            true => ir.binary(Add, (Mul, index, self.count), copy),
            false => ir.binary(Add, (Mul, copy, self.pitch), index),
        }
    }

    /// How many copies are given a start.
    fn started(&self, ir: &mut Copier) -> Value {
        match self.of.kind {
            Kind::Lent(found) => ir.select(found.is_read, self.count, 1),
            Kind::Bins(..) | Kind::Made => ir.input(self.count),
        }
    }

    fn hand_back(&self, ir: &mut Copier, user: ArrayId, at: Value, is_gpu: bool) {
        let last = ir.input(self.last);
        let index = self.index(ir, last, at, is_gpu);
        let value = ir.fetch(self.array, index);
        ir.put(user, at, value);
    }

    /// If no running total of a copy comes near the end of the range, nor would that of the loop as written.
    fn guard_range(&self, ir: &mut Copier, total: Value) {
        let ty = ir.ty(total);
        if matches!(self.of.kind, Kind::Bins(Operator::Plain(Add), _)) && ty.is_float() {
            let greatest = if ty == Scalar::F32 { f32::MAX.into() } else { f64::MAX };
            let limit = ir.constant(Const::rounding(ty, greatest / HEADROOM));
            let negated = ir.unary(Unary::Neg, total);
            [total, negated].into_iter().for_each(|side| ir.guard(Less, side, limit));
        }
    }

    /// Adds an element of each copy of the bins to the user's, in order.
    fn merge(&self, ir: &mut Copier, user: ArrayId, at: Value) {
        let Kind::Bins(operator, is_checked) = self.of.kind else { unreachable!("only bins are") };
        let start = ir.fetch(user, at);
        self.guard_range(ir, start);
        let total = ir.private("total", ir.ty(start));
        ir.assign(total, start);
        let all = [ir.size(0), ir.input(self.count)];
        ir.each(all, |ir, copy| {
            let index = self.index(ir, copy, at, false);
            let (old, part) = (ir.read(total), ir.fetch(self.array, index));
            let new = if is_checked {
                ir.unwrapped(Add, old, part)
            } else {
                operator.apply(ir, old, part)
            };
            ir.assign(total, new);
        });
        let total = ir.read(total);
        ir.put(user, at, total);
    }
}
