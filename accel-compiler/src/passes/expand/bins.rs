//! How the updates of one array are kept in scratch until they are merged.
//!
//! A GPU has atomics only for 32-bit integers, and runs them in any order. Each encoding for it is
//! exact in integers, so the result has the same bits on every run.

use super::fixed_point::{self, Scale};
use crate::analysis::updates::{CheckedTerm, Updates};
use crate::ir::prelude::*;
use crate::passes::planner::Planner;

enum Encoding {
    /// The terms combined, in their own type on rayon and as unsigned words on the GPU.
    Direct(Operator, ArrayId),
    /// On rayon, the last value and whether there is one.
    Latest { value: ArrayId, is_set: ArrayId },
    /// One more than the ordinal of the last writer, which then stores to the array itself.
    Owner(ArrayId),
    /// The greatest of keys that order the terms. If they are wide, a first pass finds the high word.
    Ordered { operator: Operator, high: Option<ArrayId>, low: ArrayId },
    /// A float sum in fixed point, with its limbs.
    Fixed(Scale, ArrayId),
}

pub struct Bins<'a> {
    pub array: ArrayId,
    pub length: InputId,
    ty: Scalar,
    checks: &'a [CheckedTerm],
    encoding: Encoding,
    /// For a checked sum, the sizes of each bin's terms added up.
    sizes: Option<ArrayId>,
    /// On rayon, the distance between the tiles' rows.
    pitch: Option<InputId>,
    /// Each scratch array with the operator whose identity it starts as.
    cleared: Vec<(ArrayId, Operator)>,
}

const SUM: Operator = Operator::Plain(Add);
const MAXIMUM: Operator = Operator::Plain(Max);

impl<'a> Bins<'a> {
    /// An owner's number must fit in a word.
    pub const MOST_ITERATIONS: i128 = u32::MAX as i128;

    /// `rows` is their pitch and whole length on rayon. `None` if the GPU has no encoding.
    pub(super) fn new(
        planner: &mut Planner,
        Array { name, element: ty, .. }: &Array,
        (array, length): (ArrayId, InputId),
        updates: Option<&'a Updates>,
        rows: Option<[InputId; 2]>,
        scale: Option<Scale>,
    ) -> Option<Self> {
        let (ty, mut cleared) = (*ty, Vec::new());
        let cells = rows.map(|rows| rows[1]).or(scale.map(|scale| scale.cells)).unwrap_or(length);
        let mut scratch = |element, operator| {
            let scratch = planner.scratch(name, element, cells);
            cleared.push((scratch, operator));
            scratch
        };
        let (operator, checks) =
            (updates.map(|found| found.operator), updates.map_or(&[][..], |found| &found.checks));
        let is_wide = ty.bits() == 64;
        let encoding = match operator {
            None if rows.is_some() => {
                let either = Operator::Plain(Or);
                Encoding::Latest {
                    value: scratch(ty, if ty.is_float() { SUM } else { either }),
                    is_set: scratch(Scalar::Bool, either),
                }
            }
            None => Encoding::Owner(scratch(Scalar::U32, MAXIMUM)),
            Some(operator) if rows.is_some() => Encoding::Direct(operator, scratch(ty, operator)),
            Some(
                operator @ (Operator::Plain(Min | Max) | Operator::Least | Operator::Greatest),
            ) => Encoding::Ordered {
                operator,
                high: is_wide.then(|| scratch(Scalar::U32, MAXIMUM)),
                low: scratch(Scalar::U32, MAXIMUM),
            },
            Some(_) if let Some(scale) = scale => Encoding::Fixed(scale, scratch(Scalar::U64, SUM)),
            Some(Operator::Plain(Mul)) if is_wide => return None,
            Some(operator) => Encoding::Direct(
                operator,
                scratch(if is_wide { Scalar::U64 } else { Scalar::U32 }, operator),
            ),
        };
        let sizes = (!checks.is_empty()).then(|| scratch(Scalar::U64, SUM));
        Some(Self {
            array,
            length,
            ty,
            checks,
            encoding,
            sizes,
            pitch: rows.map(|rows| rows[0]),
            cleared,
        })
    }

    pub fn operator(&self) -> Option<Operator> {
        match self.encoding {
            Encoding::Direct(operator, _) | Encoding::Ordered { operator, .. } => Some(operator),
            Encoding::Fixed(..) => Some(SUM),
            Encoding::Latest { .. } | Encoding::Owner(_) => None,
        }
    }

    /// The length of its scratch arrays on the GPU.
    pub fn cells(&self) -> InputId {
        if let Encoding::Fixed(scale, _) = self.encoding { scale.cells } else { self.length }
    }

    /// The array of maxima that a first pass fills.
    pub fn first_pass(&self) -> Option<ArrayId> {
        match self.encoding {
            Encoding::Owner(array) => Some(array),
            Encoding::Ordered { high, .. } => high,
            Encoding::Direct(..) | Encoding::Latest { .. } | Encoding::Fixed(..) => None,
        }
    }

    /// What the main pass combines into on the GPU.
    pub fn accumulators(&self) -> impl Iterator<Item = (ArrayId, Binary)> {
        self.cleared.iter().filter_map(|&(array, operator)| match operator {
            Operator::Plain(op) if Some(array) != self.first_pass() => Some((array, op)),
            _ => None,
        })
    }

    pub fn needs_merging(&self) -> bool {
        !matches!(self.encoding, Encoding::Owner(_))
    }

    pub fn clear(&self, ir: &mut Copier, cell: Value) {
        for &(array, operator) in &self.cleared {
            let identity = identity(ir, array, operator);
            ir.put(array, cell, identity);
        }
    }

    /// On rayon, clears the tile's row.
    pub fn clear_row(&self, ir: &mut Copier, tile: Value) {
        if self.pitch.is_some() {
            let all = [ir.size(0), ir.input(self.length)];
            ir.each(all, |ir, bin| {
                let cell = self.cell(ir, tile, bin);
                self.clear(ir, cell);
            });
        }
    }

    fn cell(&self, ir: &mut Copier, tile: Value, bin: Value) -> Value {
        let Some(pitch) = self.pitch else { return bin };
        let pitch = ir.input(pitch);
        let row = ir.binary(Mul, tile, pitch);
        ir.binary(Add, row, bin)
    }

    fn combine(
        &self,
        ir: &mut Copier,
        array: ArrayId,
        operator: Operator,
        cell: Value,
        term: Value,
    ) {
        let element = ir.nest.arrays[array].element;
        let mut value = ir.cast(term, element);
        if self.pitch.is_some() {
            let old = ir.fetch(array, cell);
            value = operator.apply(ir, old, value);
        }
        ir.put(array, cell, value);
    }

    /// The first pass's part of an update.
    pub fn survey(&self, ir: &mut Copier, bin: Value, term: Value, ordinal: Value) {
        let word = match self.encoding {
            Encoding::Owner(_) => owner(ir, ordinal),
            Encoding::Ordered { operator, high: Some(_), .. } => {
                let key = key(ir, operator, term);
                high_word(ir, key)
            }
            _ => return,
        };
        self.first_pass().into_iter().for_each(|array| ir.put(array, bin, word));
    }

    /// The main pass's part.
    pub fn add(&self, ir: &mut Copier, tile: Value, bin: Value, term: Value, ordinal: Value) {
        let cell = self.cell(ir, tile, bin);
        let if_equal = |ir: &mut Copier, array, word, then: &dyn Fn(&mut Copier)| {
            let greatest = ir.fetch(array, bin);
            let is_it = ir.compare(Equal, greatest, word);
            ir.when(is_it, then);
        };
        match self.encoding {
            Encoding::Direct(operator, array) => {
                if self.ty.is_float() && operator == SUM {
                    fixed_point::guard_size(ir, term);
                }
                self.combine(ir, array, operator, cell, term);
            }
            Encoding::Latest { value, is_set } => {
                let yes = ir.integer(Scalar::Bool, 1);
                ir.put(value, cell, term);
                ir.put(is_set, cell, yes);
            }
            Encoding::Owner(owners) => {
                let own = owner(ir, ordinal);
                if_equal(ir, owners, own, &|ir| ir.put(self.array, bin, term));
            }
            Encoding::Ordered { operator, high, low } => {
                let key = key(ir, operator, term);
                let offer = |ir: &mut Copier| self.combine(ir, low, MAXIMUM, bin, key);
                match high {
                    Some(high) => {
                        let own = high_word(ir, key);
                        if_equal(ir, high, own, &offer);
                    }
                    None => offer(ir),
                }
            }
            Encoding::Fixed(scale, limbs) => scale.add(ir, limbs, bin, term),
        }
    }

    /// Adds to a bin's sum of sizes.
    pub fn tally(&self, ir: &mut Copier, tile: Value, bin: Value, size: Value) {
        let cell = self.cell(ir, tile, bin);
        self.sizes.into_iter().for_each(|sizes| self.combine(ir, sizes, SUM, cell, size));
    }

    /// Touches the user's element only if the loop has, since an index may lie between rows.
    pub fn merge(&self, ir: &mut Copier, bin: Value, rows: Option<InputId>) {
        let each_row = |ir: &mut Copier, body: &dyn Fn(&mut Copier, Value)| match rows {
            Some(rows) => {
                let all = [ir.size(0), ir.input(rows)];
                ir.each(all, |ir, row| {
                    let cell = self.cell(ir, row, bin);
                    body(ir, cell);
                });
            }
            None => body(ir, bin),
        };
        if let Some(sizes) = self.sizes {
            let (total, zero) = (ir.private("sizes", Scalar::U64), ir.integer(Scalar::U64, 0));
            ir.assign(total, zero);
            each_row(ir, &|ir, cell| {
                let (old, size) = (ir.read(total), ir.fetch(sizes, cell));
                let new = ir.binary(Add, old, size);
                ir.assign(total, new);
            });
            let total = ir.read(total);
            let is_touched = ir.is_nonzero(total);
            ir.when(is_touched, |ir| self.check_room(ir, bin, total));
        }
        each_row(ir, &|ir, cell| self.merge_cell(ir, bin, cell));
    }

    /// No order of the terms overflows if all of them, taken the same way, do not.
    fn check_room(&self, ir: &mut Copier, bin: Value, sizes: Value) {
        let (ty, old) = (self.ty, ir.fetch(self.array, bin));
        let [least, greatest] = [ty.least(), ty.greatest()].map(|limit| ir.integer(ty, limit));
        for (op, high, low) in [(Add, greatest, old), (Sub, old, least)] {
            if ty.is_signed() || self.checks.iter().any(|check| check.op == op) {
                let room = ir.binary(Sub, high, low);
                let room = ir.cast(room, ty.unsigned());
                let room = ir.cast(room, Scalar::U64);
                ir.guard(LessEqual, sizes, room);
            }
        }
    }

    fn merge_cell(&self, ir: &mut Copier, bin: Value, cell: Value) {
        let (is_touched, total) = match self.encoding {
            Encoding::Direct(operator, array) => {
                let (total, identity) = (ir.fetch(array, cell), identity(ir, array, operator));
                let [a, b] = [total, identity].map(|value| ir.bits(value));
                let is_same = ir.compare(Equal, a, b);
                let total = if self.ty == Scalar::Bool && ir.ty(total) != Scalar::Bool {
                    let bit = ir.binary(And, total, 1);
                    ir.is_nonzero(bit)
                } else {
                    ir.cast(total, self.ty)
                };
                (ir.not(is_same), total)
            }
            Encoding::Latest { value, is_set } => (ir.fetch(is_set, cell), ir.fetch(value, cell)),
            Encoding::Ordered { operator, high, low } => {
                let mut key = ir.fetch(low, cell);
                if let Some(high) = high {
                    let [high, low] =
                        [ir.fetch(high, cell), key].map(|word| ir.cast(word, Scalar::U64));
                    let high = ir.binary(Shl, high, 32);
                    key = ir.binary(Or, high, low);
                }
                (ir.is_nonzero(key), with_key(ir, operator, key, self.ty))
            }
            Encoding::Fixed(scale, limbs) => scale.total(ir, limbs, bin),
            Encoding::Owner(_) => unreachable!("the owner has stored"),
        };
        ir.when(is_touched, |ir| {
            let new = self.operator().map_or(total, |operator| {
                let old = ir.fetch(self.array, bin);
                operator.apply(ir, old, total)
            });
            ir.put(self.array, bin, new);
        });
    }
}

fn identity(ir: &mut Copier, array: ArrayId, operator: Operator) -> Value {
    let identity = operator.identity(ir.nest.arrays[array].element);
    ir.constant(identity)
}

fn owner(ir: &mut Copier, ordinal: Value) -> Value {
    let ordinal = ir.cast(ordinal, Scalar::U32);
    ir.binary(Add, ordinal, 1)
}

fn high_word(ir: &mut Copier, key: Value) -> Value {
    let high = ir.binary(Shr, key, 32);
    ir.cast(high, Scalar::U32)
}

fn wants_least(operator: Operator) -> bool {
    matches!(operator, Operator::Least | Operator::Plain(Min))
}

/// An unsigned number that is greater for a better term, and 0 for one that changes nothing.
fn key(ir: &mut Copier, operator: Operator, term: Value) -> Value {
    let ty = ir.ty(term);
    let bits = ir.bits(term);
    let bits = ir.cast(bits, ty.unsigned());
    let sign = 1 << (ty.bits() - 1);
    let mut key = if ty.is_float() || ty.is_signed() { ir.binary(Xor, bits, sign) } else { bits };
    if ty.is_float() {
        let (is_positive, reversed) = (ir.compare(Less, bits, sign), ir.not(bits));
        key = ir.select(is_positive, key, reversed);
    }
    if wants_least(operator) {
        key = ir.not(key);
    }
    if ty.is_float() {
        let (is_number, zero) = (ir.compare(Equal, term, term), ir.small(key, 0));
        key = ir.select(is_number, key, zero);
    }
    key
}

/// Undoes [`key`].
fn with_key(ir: &mut Copier, operator: Operator, key: Value, ty: Scalar) -> Value {
    let (key, sign) = (ir.cast(key, ty.unsigned()), 1 << (ty.bits() - 1));
    let key = if wants_least(operator) { ir.not(key) } else { key };
    let mut bits = if ty.is_float() || ty.is_signed() { ir.binary(Xor, key, sign) } else { key };
    if ty.is_float() {
        let (is_negative, reversed) = (ir.compare(Less, key, sign), ir.not(key));
        bits = ir.select(is_negative, reversed, bits);
    }
    if ty == Scalar::Bool { ir.is_nonzero(bits) } else { ir.with_bits(bits, ty) }
}
