//! The order in which an iteration touches its scratch, as far as that is the same in all iterations.
//!
//! A value is *known* if it follows from the launch's arguments and the counters inside the iteration. A
//! statement is *sure* if known values alone decide how often it runs.

use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Load,
    Store,
    /// A load or a store whose index is not known.
    Stray,
}

/// The known part of an iteration.
pub enum Item<'n> {
    /// Arithmetic, a check or a jump.
    Plain(&'n Stmt),
    /// A store that may not be made counts as a load and a store, so that an earlier one is needed.
    Touch(Touch, &'n Access),
    /// With the items of each of its blocks.
    Nested(&'n Stmt, Vec<Vec<Item<'n>>>),
}

/// The items at any depth, in the order written.
pub fn flattened<'a, 'n>(items: &'a [Item<'n>]) -> Vec<&'a Item<'n>> {
    let with_inner = |item: &'a Item<'n>| {
        let blocks = if let Item::Nested(_, blocks) = item { &**blocks } else { &[] };
        [item].into_iter().chain(blocks.iter().flat_map(|block| flattened(block)))
    };
    items.iter().flat_map(with_inner).collect()
}

/// For the body of `owner`, which nothing leaves early.
pub fn of<'n>(nest: &'n Nest, owner: &'n For, arrays: &BTreeSet<ArrayId>) -> Vec<Item<'n>> {
    let early = defined::read_early(nest, &owner.body);
    let mut variables = assigned_in(&owner.body);
    variables
        .retain(|&it| nest.is_private(Cell::Variable(it)) && !early.contains(&Cell::Variable(it)));
    let (inside, known, unsure) = (owner.body.lets().collect(), HashSet::new(), HashSet::new());
    let mut walk = Walk { nest, arrays, inside, known, variables, unsure };
    loop {
        let before = (walk.variables.len(), walk.unsure.len());
        let items = walk.block(&owner.body, true, &[]);
        if before == (walk.variables.len(), walk.unsure.len()) {
            return items;
        }
    }
}

struct Walk<'a, 'n> {
    nest: &'n Nest,
    arrays: &'a BTreeSet<ArrayId>,
    inside: HashSet<Value>,
    /// Of the values that are computed inside, and the counters.
    known: HashSet<Value>,
    /// Those that only sure statements assign, and only known values.
    variables: BTreeSet<VarId>,
    /// The regions that a jump leaves which is not sure.
    unsure: HashSet<Label>,
}

impl<'n> Walk<'_, 'n> {
    fn is_known(&self, value: Value) -> bool {
        self.known.contains(&value) || !self.inside.contains(&value) && self.nest.is_uniform(value)
    }

    fn note(&mut self, value: Value, is_known: bool) {
        _ = if is_known { self.known.insert(value) } else { self.known.remove(&value) };
    }

    /// The `settled` stores are dealt with after the block.
    fn block(&mut self, block: &'n [Stmt], is_sure: bool, settled: &[&Access]) -> Vec<Item<'n>> {
        let (nest, mut items) = (self.nest, Vec::new());
        for statement in block {
            if let Some((access, writes)) = nest.access(statement)
                && self.arrays.contains(&access.array)
                && !(writes && settled.iter().any(|it| is_same(it, access)))
            {
                let touches: &[_] = match (self.is_known(access.index), writes, is_sure) {
                    (false, ..) => &[Touch::Stray],
                    (true, false, _) => &[Touch::Load],
                    (true, true, true) => &[Touch::Store],
                    (true, true, false) => &[Touch::Load, Touch::Store],
                };
                items.extend(touches.iter().map(|&touch| Item::Touch(touch, access)));
            }
            match *statement {
                Stmt::Let(value) => {
                    self.note(value, self.can_compute(value, is_sure));
                    items.extend(self.is_known(value).then_some(Item::Plain(statement)));
                }
                Stmt::Assign(to, value) if !is_sure || !self.is_known(value) => {
                    self.variables.remove(&to);
                }
                Stmt::Assign(to, _) if !self.variables.contains(&to) => {}
                Stmt::Check(holds, _) if !is_sure || !self.is_known(holds) => {}
                Stmt::Break(label) | Stmt::Continue(label) if !is_sure => {
                    self.unsure.insert(label);
                }
                Stmt::Assign(..) | Stmt::Check(..) | Stmt::Break(_) | Stmt::Continue(_) => {
                    items.push(Item::Plain(statement))
                }
                Stmt::Store(..) => {}
                _ => items.extend(self.nested(statement, is_sure)),
            }
        }
        items
    }

    /// The host has other bits for some float functions, and makes no check that is not sure.
    fn can_compute(&self, value: Value, is_sure: bool) -> bool {
        let (nest, op) = (self.nest, self.nest.op(value));
        let is_possible = match *op {
            Op::Read(variable) => self.variables.contains(&variable),
            Op::Load(ref from) => {
                is_sure && matches!(nest.arrays[from.array].storage, Storage::Table(_))
            }
            Op::Binary(Div | Rem, _, by) => is_sure || nest.integer(by) > Some(0),
            Op::Binary(Shl | Shr, _, by) => is_sure || nest.constant(by).is_some(),
            _ => true,
        };
        is_possible
            && !nest.ty(value).is_float()
            && op.operands().iter().all(|&it| self.is_known(it))
    }

    fn nested(&mut self, statement: &'n Stmt, is_sure: bool) -> Vec<Item<'n>> {
        let is_steered = statement.uses().iter().all(|&value| self.is_known(value));
        let is_kept = match statement {
            Stmt::For(For { label, .. }) | Stmt::Loop(label, _) | Stmt::Block(label, _) => {
                is_sure && is_steered && !self.unsure.contains(label)
            }
            _ => is_steered,
        };
        statement.as_for().into_iter().for_each(|each| self.note(each.index, is_kept));
        let settled = match statement {
            Stmt::If { then, otherwise, .. } if is_sure && !is_kept && !statement.jumps() => {
                self.in_both(then, otherwise)
            }
            _ => Vec::new(),
        };
        let blocks = statement.blocks().into_iter();
        let blocks: Vec<_> =
            blocks.map(|it| self.block(it, is_sure && is_kept, &settled)).collect();
        if !is_kept {
            let last = settled.into_iter().map(|to| {
                Item::Touch(if self.is_known(to.index) { Touch::Store } else { Touch::Stray }, to)
            });
            return blocks.into_iter().flatten().chain(last).collect();
        }
        let matters = |item: &Item| !matches!(item, Item::Plain(Stmt::Let(_) | Stmt::Check(..)));
        let is_needed = matches!(statement, Stmt::Loop(..)) || blocks.iter().flatten().any(matters);
        Vec::from_iter(is_needed.then_some(Item::Nested(statement, blocks)))
    }

    /// The stores that either arm makes, to elements that no load in the branch chooses.
    fn in_both(&self, then: &'n [Stmt], otherwise: &'n [Stmt]) -> Vec<&'n Access> {
        let stores = |arm: &'n [Stmt]| {
            arm.iter().filter_map(|it| if let Stmt::Store(to, _) = it { Some(to) } else { None })
        };
        let is_shared = |to: &&Access| {
            self.arrays.contains(&to.array) && stores(otherwise).any(|other| is_same(to, other))
        };
        stores(then).filter(is_shared).collect()
    }
}

fn is_same(a: &Access, b: &Access) -> bool {
    (a.array, a.index) == (b.array, b.index)
}
