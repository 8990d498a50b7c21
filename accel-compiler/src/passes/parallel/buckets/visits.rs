//! The stretches of an iteration in which it deals with one element of an array, and no other.

use crate::analysis::slice::{Checks, Flat};
use crate::ir::prelude::*;
use std::collections::HashSet;

/// With more, a slot for each would be mostly empty.
const MOST_VISITS: usize = 8;

pub struct Visit<'n> {
    /// The load that it begins with.
    pub load: Value,
    pub key: Value,
    /// From that load to its last access.
    pub statements: &'n [Stmt],
    /// From that load to the end of the block, where what it found is in scope.
    pub scope: &'n [Stmt],
    /// Whether it is made once in each iteration.
    pub is_sure: bool,
    pub is_repeated: bool,
}

pub struct Visits<'n> {
    pub nest: &'n Nest,
    pub array: ArrayId,
    /// In the order written.
    pub all: Vec<Visit<'n>>,
}

/// What a stage does in the place of a visit's accesses.
pub trait Visitor {
    /// Gives the element that the visit with this number finds.
    fn begin(&mut self, ir: &mut Copier, number: usize, key: Value) -> Value;

    /// The latest visit leaves this in its element, unless it stores again.
    fn store(&mut self, _: &mut Copier, _element: Value) {}

    /// Comes before each access to another array.
    fn access(&mut self, _: &mut Copier, _: &Access) {}
}

impl<'n> Visits<'n> {
    /// `None` if a store does not follow a load of its element.
    pub fn find(nest: &'n Nest, array: ArrayId) -> Option<Self> {
        let (each, prelude) = nest.outermost();
        require(nest.accesses_to(array, prelude).is_empty())?;
        let mut visits = Self { nest, array, all: Vec::new() };
        visits.gather(&each.body, true, false)?;
        (visits.all.len() <= MOST_VISITS).then_some(visits)
    }

    fn gather(
        &mut self,
        mut scope: &'n [Stmt],
        mut is_sure: bool,
        is_repeated: bool,
    ) -> Option<()> {
        let (nest, array) = (self.nest, self.array);
        let accesses = |statement: &'n Stmt| nest.accesses_to(array, statement.as_block());
        while let Some(first) = scope.first() {
            let mut length = 1;
            if let Some((from, _)) = nest.access(first).filter(|it| it.0.array == array) {
                let (load, key) = (first.as_let()?, from.index);
                let is_own = |it: &&'n Stmt| accesses(it).iter().all(|(at, _)| at.index == key);
                let own = &scope[..scope.iter().take_while(is_own).count()];
                length += own.iter().rposition(|it| !accesses(it).is_empty())?;
                let statements = &scope[..length];
                self.all.push(Visit { load, key, statements, scope, is_sure, is_repeated });
            } else {
                for inner in first.blocks() {
                    self.gather(inner, false, is_repeated || first.is_loop())?;
                }
            }
            is_sure &= !scope[..length].jumps();
            scope = &scope[length..];
        }
        Some(())
    }

    pub fn is_load(&self, value: Value) -> bool {
        self.nest.op(value).cell() == Some(Cell::Array(self.array))
    }

    /// What the visit stores.
    pub fn stored(&self, visit: &Visit) -> Vec<Value> {
        let writes = visit.statements.walk().filter_map(Stmt::as_write);
        writes.filter(|it| it.0 == Cell::Array(self.array)).map(|it| it.1).collect()
    }

    /// The values that a stage ahead of the loop cannot tell: all that it reads of these arrays, and more.
    pub fn unknown(&self, placed: &[ArrayId]) -> HashSet<Value> {
        let body = &self.nest.outermost().0.body;
        let is_placed =
            |value| matches!(self.nest.op(value), Op::Load(from) if placed.contains(&from.array));
        let loads = body.lets().filter(|&value| self.is_load(value) || is_placed(value));
        Flat::new(self.nest, body).affected().into_iter().chain(loads).collect()
    }

    /// The part of an iteration that begins the visits, and perhaps ends them, if it needs no other effect of the loop.
    pub fn ahead(&self, unknown: &HashSet<Value>, has_stores: bool) -> Option<Block> {
        let (nest, mut body) = (self.nest, self.nest.outermost().0.body.clone());
        let is_root = |statement: &Stmt| match *statement {
            Stmt::Let(value) => self.all.iter().any(|visit| visit.load == value),
            Stmt::Store(ref to, _) => has_stores && to.array == self.array,
            _ => false,
        };
        let flat = Flat::new(nest, &nest.outermost().0.body);
        let (tainted, is_governed) = flat.taint(unknown);
        let mut roots = flat.all.iter().zip(is_governed).filter(|it| is_root(it.0));
        require(roots.all(|(_, is_governed)| !is_governed))?;
        require(self.all.iter().all(|visit| !tainted.contains(&visit.key)))?;

        // No access rests on an assertion, and the loop itself makes it later.
        drop_where(
            &mut body,
            |it| matches!(it, Stmt::Check(holds, Fault::Assertion) if tainted.contains(holds)),
        );
        let slice = Flat::new(nest, &body).slice(&is_root, unknown, Checks::Guards)?.block;
        let is_right = slice.lets().all(|value| !unknown.contains(&value) || self.is_load(value));
        is_right.then_some(slice)
    }

    /// Copies an iteration or a part of one, in which a variable stands for the element that is visited.
    pub fn copy(&self, ir: &mut Copier, body: &[Stmt], visitor: &mut dyn Visitor) {
        let Array { name, element, .. } = &self.nest.arrays[self.array];
        let own = ir.private(name, *element);
        ir.edit(body, &mut |ir, statement| {
            let Some((at, _)) = self.nest.access(statement) else { return false };
            match *statement {
                _ if at.array != self.array => {
                    visitor.access(ir, at);
                    return false;
                }
                Stmt::Let(load) => {
                    if let Some(number) = self.all.iter().position(|visit| visit.load == load) {
                        let found = visitor.begin(ir, number, ir.get(at.index));
                        ir.assign(own, found);
                    }
                    ir.replace(load, own);
                }
                _ => {
                    let value = ir.get(statement.uses()[1]);
                    ir.assign(own, value);
                    visitor.store(ir, value);
                }
            }
            true
        });
    }
}
