//! One item of a strip: where its state is kept, and its own version of a piece.

use super::edges::Known;
use super::parts::{Cut, Piece, needs};
use crate::ir::prelude::*;
use std::collections::{BTreeMap, HashMap, HashSet};

/// For all arrays of a task together, since the calling thread may have little.
const STACK_BYTES: u32 = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// So many with the widest vectors, and fewer with narrower ones. The last strip overlaps the one before, so
    /// that all are whole and can stay in registers.
    Vectors(u32),
    /// Likewise, but so many on any CPU.
    Scalars(u32),
    /// Up to so many, in memory.
    Row(u32),
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub lanes: Lanes,
    /// The dimension whose loop goes inside that over the strips, and how many of its items run at once.
    pub down: Option<(usize, u32)>,
}

impl Shape {
    pub fn sides(self) -> [u32; 2] {
        let (Lanes::Vectors(lanes) | Lanes::Scalars(lanes) | Lanes::Row(lanes)) = self.lanes;
        [lanes, self.down.map_or(1, |(_, rows)| rows)]
    }
}

/// An item of the block.
#[derive(Clone, Copy)]
pub struct Item {
    pub lane: Value,
    pub row: usize,
}

pub struct Emitter<'c> {
    pub cut: &'c Cut<'c>,
    pub nest: &'c Nest,
    pub offsets: Vec<Value>,
    pub shape: Shape,
    pub task: TaskBody,
    /// Whether an item must not store twice.
    pub is_in_place: bool,
    /// The lanes that each array has for a row, and those in use.
    pub lanes: Value,
    pub count: Value,
    /// The offset of the first lane, and how many lanes the strip before has run already.
    pub first: Value,
    pub overlap: Value,
    /// The offset of each row, and whether it is no repeat of the last.
    pub rows: Vec<(Value, Value)>,
    /// The bytes of the arrays so far that lie on the stack.
    pub on_stack: u32,
    /// The loop over the blocks.
    pub label: Label,
    pub arrays: BTreeMap<Cell, ArrayId>,
    pub kept: BTreeMap<Value, ArrayId>,
    /// In a strip that is clear of its edges, what is known of a value in each row, and what it is in the first lane.
    pub known: BTreeMap<(Value, usize), (Known, Value)>,
}

impl Emitter<'_> {
    pub fn expand(&mut self, ir: &mut Copier) {
        for &cell in &self.cut.expanded {
            let array = match cell {
                Cell::Variable(id) => self.array(ir, self.nest.variables[id].ty, 1, true),
                Cell::Array(id) => {
                    let Storage::Private { length } = self.nest.arrays[id].storage else {
                        continue;
                    };
                    let is_filled = self.cut.items.body.memory.contains_key(&id);
                    self.array(ir, self.nest.arrays[id].element, length, !is_filled)
                }
            };
            self.arrays.insert(cell, array);
        }
    }

    /// With so many elements for each item.
    pub fn array(&mut self, ir: &mut Copier, ty: Scalar, each: u32, is_zeroed: bool) -> ArrayId {
        let length = each * self.shape.sides().iter().product::<u32>();
        let array = ir.private_array("lanes", ty, length);
        match self.on_stack + length * (ty.bits() / 8) {
            bytes @ ..=STACK_BYTES => self.on_stack = bytes,
            _ => _ = self.task.memory.insert(array, TaskMemory::Heap { is_zeroed }),
        }
        array
    }

    /// The rows share a loop, and so their loads, unless they are to run `apart`.
    pub fn for_each_item(
        &self,
        ir: &mut Copier,
        apart: bool,
        mut body: impl FnMut(&mut Copier, Item),
    ) {
        let (zero, rows) = (ir.small(self.count, 0), Vec::from_iter(0..self.rows.len()));
        for rows in rows.chunks(if apart { 1 } else { rows.len() }) {
            ir.each([zero, self.count], |ir, lane| {
                for &row in rows {
                    let item = Item { lane, row };
                    self.counters(ir, item).into_iter().for_each(|(old, own)| ir.set(old, own));
                    body(ir, item);
                }
            });
        }
    }

    /// The item's own versions of those that differ.
    pub fn counters(&self, ir: &mut Copier, item: Item) -> HashMap<Value, Value> {
        let across = (self.offsets[self.cut.across], ir.binary(Add, self.first, item.lane));
        let down = self.cut.rows.map(|d| (self.offsets[d], self.rows[item.row].0));
        [across].into_iter().chain(down).collect()
    }

    /// Where an expanded array has this element of the item's.
    pub fn place(&self, ir: &mut Copier, item: Item, element: Option<Value>) -> Value {
        let mut row = ir.integer(Scalar::U64, item.row as i128);
        if let Some(element) = element {
            let element = ir.cast(element, Scalar::U64);
            let earlier = ir.binary(Mul, element, self.rows.len() as i128);
            row = ir.binary(Add, earlier, row);
        }
        let start = ir.binary(Mul, row, self.lanes);
        let place = ir.binary(Add, start, item.lane);
        ir.cast(place, Scalar::Usize)
    }

    /// Whether no other strip or row stands for the same item.
    pub fn is_new(&self, ir: &mut Copier, item: Item) -> Value {
        let is_beyond = match self.shape.lanes {
            Lanes::Row(_) => ir.value(true),
            _ => ir.compare(LessEqual, self.overlap, item.lane),
        };
        ir.binary(And, is_beyond, self.rows[item.row].1)
    }

    /// The item's variables are scalars again meanwhile, so that branches around them become selects.
    pub fn with_variables(
        &self,
        ir: &mut Copier,
        piece: &Piece,
        item: Item,
        body: impl FnOnce(&mut Copier),
    ) {
        let used = self.nest.variables_in(&piece.statements).into_iter();
        let used: Vec<_> =
            used.filter_map(|id| Some((id, *self.arrays.get(&Cell::Variable(id))?))).collect();
        let (place, assigned) = (self.place(ir, item, None), assigned_in(&piece.statements));
        for &(variable, array) in &used {
            let old = ir.fetch(array, place);
            ir.assign(variable, old);
        }
        body(ir);
        for &(variable, array) in used.iter().filter(|(variable, _)| assigned.contains(variable)) {
            let new = ir.read(variable);
            ir.put(array, place, new);
        }
    }

    /// A `break` from a masked loop clears `is_live`.
    pub fn run(&self, ir: &mut Copier, piece: &Piece, item: Item, is_live: Option<VarId>) {
        let end = piece.exit.map(|_| {
            let at = self.nest.regions[self.cut.items.item().label].at.clone();
            ir.open();
            ir.region(None, at)
        });
        ir.edit(&piece.statements, &mut |ir, statement| {
            let done = &mut HashSet::new();
            needs(self.nest, statement)
                .into_iter()
                .for_each(|value| self.bind(ir, value, item, done));
            match (statement, end) {
                (&(Stmt::Break(to) | Stmt::Continue(to)), Some(end)) if Some(to) == piece.exit => {
                    if let (Stmt::Break(_), Some(is_live)) = (statement, is_live) {
                        let ty = ir.nest.variables[is_live].ty;
                        let zero = ir.integer(ty, 0);
                        ir.assign(is_live, zero);
                    }
                    ir.push(Stmt::Break(end));
                    true
                }
                _ => self.redirect(ir, statement, item) || self.guard(ir, statement, item),
            }
        });
        if let Some(end) = end {
            let block = ir.close();
            ir.push(Stmt::Block(end, block));
        }
    }

    /// Gives the item its own version of a value from an earlier piece.
    fn bind(&self, ir: &mut Copier, value: Value, item: Item, done: &mut HashSet<Value>) {
        if !self.cut.varying.contains(&value) || !done.insert(value) {
            return;
        }
        if let Some(&array) = self.kept.get(&value) {
            let place = self.place(ir, item, None);
            let own = ir.fetch(array, place);
            ir.set(value, own);
        } else if let Some(&(known, first)) = self.known.get(&(value, item.row)) {
            let own = match known {
                Known::Rising => {
                    let lane = ir.cast(item.lane, self.nest.ty(value));
                    ir.binary(Add, first, lane)
                }
                Known::Level => first,
                Known::Truth(truth) => ir.value(truth),
            };
            ir.set(value, own);
        } else if !self.cut.data.contains(&value) && !self.offsets.contains(&value) {
            self.nest.op(value).operands().into_iter().for_each(|it| self.bind(ir, it, item, done));
            ir.copy(&[Stmt::Let(value)]);
        }
    }

    /// Makes an access to a private array that is expanded.
    fn redirect(&self, ir: &mut Copier, statement: &Stmt, item: Item) -> bool {
        let Some((old, _)) = self.nest.access(statement) else { return false };
        let Some(&array) = self.arrays.get(&Cell::Array(old.array)) else { return false };
        let access =
            Access { array, index: self.place(ir, item, Some(ir.get(old.index))), ..old.clone() };
        match *statement {
            Stmt::Let(load) => {
                let own = ir.afresh(Op::Load(access), self.nest.ty(load));
                ir.set(load, own);
            }
            _ => {
                let value = ir.get(statement.uses()[1]);
                ir.store(access, value);
            }
        }
        true
    }

    /// Keeps a repeat of an item from having any effect, where that would show.
    fn guard(&self, ir: &mut Copier, statement: &Stmt, item: Item) -> bool {
        let is_effect = match *statement {
            Stmt::Store(ref to, _) => self.nest.arrays[to.array].storage == Storage::Host,
            Stmt::Assign(to, _) => self.nest.variables[to].home != Home::Private,
            _ => false,
        };
        let is_guarded =
            is_effect && self.is_in_place && !matches!(self.shape.lanes, Lanes::Row(_));
        if is_guarded {
            let is_new = self.is_new(ir, item);
            ir.when(is_new, |ir| ir.copy(statement.as_block()));
        }
        is_guarded
    }
}
