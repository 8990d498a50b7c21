//! The part of an iteration that some of its statements depend on.
//!
//! A slice runs apart from the rest, where some loads and reads would give the wrong value. Those
//! are *unknown*. It keeps the checks that do not depend on them, since they guard its own accesses.

use crate::ir::prelude::*;
use std::collections::HashSet;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    /// For a slice that is only looked at.
    None,
    /// Those that keep the slice in bounds and make it end. Other code makes the rest.
    Guards,
    All,
}

pub struct Slice {
    pub block: Block,
    /// For each statement of the original, in the order of [`statements`].
    pub is_kept: Vec<bool>,
}

/// A block's statements in order, with how they nest.
pub struct Flat<'a> {
    nest: &'a Nest,
    pub all: Vec<&'a Stmt>,
    /// The position after each one's last inner statement.
    ends: Vec<usize>,
}

/// Values, and the private places that they pass through.
#[derive(Default)]
struct Marks {
    values: HashSet<Value>,
    cells: HashSet<Cell>,
}

impl Marks {
    fn count(&self, flags: &[bool]) -> usize {
        self.values.len() + self.cells.len() + flags.iter().filter(|&&flag| flag).count()
    }
}

impl<'a> Flat<'a> {
    pub fn new(nest: &'a Nest, block: &'a [Stmt]) -> Self {
        let all = statements(block);

        let ends =
            all.iter().enumerate().map(|(at, &statement)| at + statement.walk().len()).collect();
        Self { nest, all, ends }
    }

    fn is_loop(&self, at: usize) -> bool {
        matches!(self.all[at], Stmt::For(_) | Stmt::Loop(..))
    }

    /// The outermost loop of the block around a statement.
    pub fn loop_around(&self, at: usize) -> Option<usize> {
        (0..at).find(|&outer| self.is_loop(outer) && at < self.ends[outer])
    }

    /// Whether the first statement can run before the second.
    pub fn may_precede(&self, first: usize, second: usize) -> bool {
        first < second || self.loop_around(second).is_some_and(|outer| first < self.ends[outer])
    }

    /// The reads of shared variables, and the loads that may follow a store to their array.
    pub fn affected(&self) -> HashSet<Value> {
        let follows_store = |array, at| {
            let is_store = |own: usize| self.all[own].as_write().is_some_and(|it| it.0 == array);
            (0..self.all.len()).any(|other| is_store(other) && self.may_precede(other, at))
        };
        let values = self.all.iter().enumerate().filter_map(|(at, statement)| {
            let value = statement.as_let()?;
            let from = self.nest.op(value).cell().filter(|&from| !self.nest.is_private(from))?;
            (matches!(from, Cell::Variable(_)) || follows_store(from, at)).then_some(value)
        });
        values.collect()
    }

    /// The statements that run or not as this one decides.
    fn governed_by(&self, at: usize) -> Range<usize> {
        let Some((to, _)) = self.all[at].as_jump() else { return at + 1..self.ends[at] };
        let target = self.all.iter().position(|statement| {
            matches!(statement, Stmt::For(For { label, .. }) | Stmt::Loop(label, _) | Stmt::Block(label, _) if *label == to)
        });
        // Within a loop, what stands before the jump would have run again.
        let around = (target.map_or(0, |target| target + 1)..at)
            .find(|&outer| self.is_loop(outer) && at < self.ends[outer]);
        match (target, self.all[at]) {
            (Some(target), Stmt::Break(_)) if self.is_loop(target) => target + 1..self.ends[target],
            _ => {
                around.unwrap_or(at) + 1..target.map_or(self.all.len(), |target| self.ends[target])
            }
        }
    }

    /// The values that depend on the unknown ones, and for each statement whether its running does.
    pub fn taint(&self, unknown: &HashSet<Value>) -> (HashSet<Value>, Vec<bool>) {
        let mut marks = Marks { values: unknown.clone(), ..Marks::default() };
        let mut is_governed = vec![false; self.all.len()];
        loop {
            let before = marks.count(&is_governed);
            for (at, &statement) in self.all.iter().enumerate() {
                let any =
                    |values: Vec<Value>| values.iter().any(|value| marks.values.contains(value));
                match *statement {
                    Stmt::Let(value) => {
                        let op = self.nest.op(value);
                        let is_passed_on =
                            op.cell().is_some_and(|from| marks.cells.contains(&from));
                        if is_passed_on || any(op.operands()) {
                            marks.values.insert(value);
                        }
                    }
                    _ if !is_governed[at] && !any(statement.uses()) => {}
                    // Whether a load or a read of anything else is unknown is for the caller to say.
                    _ if let Some((to, _)) = statement.as_write() => {
                        marks.cells.extend(self.nest.is_private(to).then_some(to))
                    }
                    _ => is_governed[self.governed_by(at)].fill(true),
                }
            }
            if marks.count(&is_governed) == before {
                return (marks.values, is_governed);
            }
        }
    }

    /// Adds all that the kept statements need.
    fn close(&self, is_kept: &mut [bool]) {
        let (nest, mut marks) = (self.nest, Marks::default());
        loop {
            let before = marks.count(is_kept);
            for (at, &statement) in self.all.iter().enumerate().rev() {
                // An equal value may be needed elsewhere, so a `Let` alone keeps nothing around it.
                let is_pure = |inner: usize| {
                    self.all[inner].as_let().is_some_and(|it| nest.op(it).cell().is_none())
                };
                is_kept[at] |= match (statement.as_let(), statement.as_write()) {
                    (Some(value), _) => marks.values.contains(&value),
                    (_, Some((to, _))) => nest.is_private(to) && marks.cells.contains(&to),
                    _ => self.governed_by(at).any(|inner| is_kept[inner] && !is_pure(inner)),
                };
                if is_kept[at] {
                    let op = statement.as_let().map(|value| nest.op(value));
                    marks.cells.extend(op.and_then(Op::cell));
                    marks.values.extend(op.map_or(statement.uses(), Op::operands));
                }
            }
            if marks.count(is_kept) == before {
                return;
            }
        }
    }

    /// `None` if a check that must go may guard what stays. The slice has unknown values only if
    /// its roots depend on them.
    pub fn slice(
        &self,
        is_root: &dyn Fn(&Stmt) -> bool,
        unknown: &HashSet<Value>,
        checks: Checks,
    ) -> Option<Slice> {
        let (tainted, is_governed) = self.taint(unknown);
        let mut is_kept = Vec::new();
        for (at, &statement) in self.all.iter().enumerate() {
            is_kept.push(match *statement {
                Stmt::Check(..) if checks == Checks::None || is_governed[at] => false,
                Stmt::Check(condition, fault) if !tainted.contains(&condition) => {
                    checks == Checks::All || fault != Fault::Overflow
                }
                // These guard only what is as unknown as they are.
                Stmt::Check(_, Fault::Overflow | Fault::Division) => false,
                Stmt::Check(condition, Fault::Bounds)
                    if matches!(self.nest.op(condition), Op::Compare(_, index, _) if tainted.contains(index)) => false,
                // In `x[..k][i]`, an unknown `k` is all that keeps a known `i` in bounds.
                Stmt::Check(..) => return None,
                _ => is_root(statement),
            });
        }
        self.close(&mut is_kept);
        // A bound that has wrapped can make a loop all but endless.
        if checks == Checks::Guards && (0..is_kept.len()).any(|at| is_kept[at] && self.is_loop(at))
        {
            return self.slice(is_root, unknown, Checks::All);
        }
        Some(Slice { block: self.kept(0..self.all.len(), &is_kept), is_kept })
    }

    fn kept(&self, mut positions: Range<usize>, is_kept: &[bool]) -> Block {
        let mut block = Block::new();
        while let Some(at) = positions.next() {
            positions.start = self.ends[at];
            if is_kept[at] {
                let (mut statement, mut start) = (self.all[at].clone(), at + 1);
                for inner in statement.blocks_mut() {
                    let end = start + statements(inner).len();
                    (*inner, start) = (self.kept(start..end, is_kept), end);
                }
                block.push(statement);
            }
        }
        block
    }
}

/// The slice for these roots, if it is right without the block's other effects. It may read the
/// variables that are `own`, but no check depends on them.
pub fn ahead(
    nest: &Nest,
    block: &[Stmt],
    is_root: &dyn Fn(&Stmt) -> bool,
    own: &[VarId],
    checks: Checks,
) -> Option<Block> {
    let flat = Flat::new(nest, block);
    let is_own = |value: Value| matches!(nest.op(value), Op::Read(id) if own.contains(id));
    let mut unknown = flat.affected();
    unknown.extend(nest.values.iter().map(|(value, _)| value).filter(|&value| is_own(value)));
    let slice = flat.slice(is_root, &unknown, checks)?;
    let is_right = slice.block.lets().all(|value| !unknown.contains(&value) || is_own(value));
    is_right.then_some(slice.block)
}

/// The part of an iteration that updates the variables, if it needs no other effect of the loop.
pub fn updates_of(nest: &Nest, each: &For, variables: &[VarId]) -> Option<Block> {
    let is_update =
        |statement: &Stmt| matches!(statement, Stmt::Assign(to, _) if variables.contains(to));
    ahead(nest, &each.body, &is_update, variables, Checks::Guards)
}
