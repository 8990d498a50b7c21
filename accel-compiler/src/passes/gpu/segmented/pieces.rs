//! Makes each section a block that a thread can run by itself.

use super::fetches::{self, Row};
use super::loops::Shareable;
use super::normal::{define, private, read};
use super::sections::{Cut, Cuts, Piece};
use crate::analysis::faults::can_fault;
use crate::ir::defined::Cell;
use crate::ir::{
    ArrayId, Block, Home, KeptRow, Label, Nest, Op, Roles, Scalar, Section, SectionTask,
    SharedLoop, Stmt, Storage, Value, VarId, breaks_to, edit_blocks, jumps_out_of, statements,
};
use std::collections::{BTreeMap, BTreeSet};

pub struct Plan<'a> {
    pub kept: &'a [Row],
    pub scratch: &'a [ArrayId],
    pub promoted: &'a BTreeMap<VarId, ArrayId>,
    /// Whether elements pass from one thread to another.
    pub exchanges: bool,
}

pub struct Pieces {
    pub sections: Vec<Section>,
    pub roles: Roles,
    pub values: BTreeSet<Value>,
    pub cells: BTreeSet<Cell>,
}

impl Plan<'_> {
    pub fn finish(&self, nest: &mut Nest, cuts: Cuts) -> Pieces {
        let [is_live, is_leader] =
            ["is_live", "is_leader"].map(|name| private(nest, name, Scalar::Bool));
        let roles = Roles { is_live, is_leader, item: private(nest, "item", Scalar::U32) };
        let (values, mut cells) = crossing(nest, &cuts);
        cells.extend([is_live, is_leader, roles.item].map(Cell::Variable));
        let (tail, mut sections, mut unsettled) = (cuts.tail(), Vec::new(), BTreeSet::new());
        // A leader that has combined the last loop's results knows that the others are done with it.
        let has_readers = cuts.loops().last().is_some_and(|last| !last.ends_in_exchange());
        for (at, Cut { guards, piece }) in cuts.0.into_iter().enumerate() {
            let mut waits = self.exchanges && at > 0;
            let task = match piece {
                Piece::Alike(block) => {
                    // Every thread must have loaded a promoted element before the leader stores it.
                    let loaded = nest.arrays_in(&block, false);
                    let replaces = !nest.written_in(&block).is_disjoint(&unsettled);
                    waits |= replaces && (at < tail || has_readers);
                    unsettled.retain(|_| !waits);
                    unsettled.extend(self.promoted.values().filter(|array| loaded.contains(array)));
                    let block = self.led(nest, block, at >= tail, is_leader);
                    SectionTask::Alike(marked(nest, block, is_live))
                }
                Piece::Shared(each) => {
                    let each = self.shared(nest, *each, roles);
                    let stores = each.stores.iter().map(|store| store.variable);
                    cells.extend(each.results().into_iter().chain(stores).map(Cell::Variable));
                    SectionTask::Shared(each.into())
                }
            };
            sections.push(Section { guards, waits, task });
        }
        Pieces { sections, roles, values, cells }
    }

    /// Leaves the effects to the leader, or with `is_tail` all of the block.
    fn led(&self, nest: &mut Nest, mut block: Block, is_tail: bool, is_leader: VarId) -> Block {
        let lead = |nest: &mut Nest, then: Block| {
            let condition = read(nest, is_leader);
            vec![Stmt::Let(condition), Stmt::If { condition, then, otherwise: Block::new() }]
        };
        if is_tail {
            return lead(nest, block);
        }
        edit_blocks(&mut block, &mut |inner| {
            for statement in std::mem::take(inner) {
                let is_effect = match &statement {
                    Stmt::Store(to, _) => {
                        nest.arrays[to.array].storage == Storage::Host
                            || self.scratch.contains(&to.array)
                    }
                    Stmt::Assign(to, _) => nest.variables[*to].home != Home::Private,
                    _ => false,
                };
                inner.extend(if is_effect { lead(nest, vec![statement]) } else { vec![statement] });
            }
        });
        block
    }

    fn shared(&self, nest: &mut Nest, each: Shareable, roles: Roles) -> SharedLoop {
        let mut fetches = Vec::new();
        for fetch in fetches::of(nest, &each.body) {
            let row = fetches::row_of(nest, &each, fetch.load);
            let row = self.kept.iter().position(|kept| Some(kept) == row.as_ref()).map(KeptRow);
            fetches.push((fetch, row));
        }
        let Shareable { whole, axes, mut body, accumulators, selection, mut scan, retry, .. } =
            each;
        let stores = fetches::keep_stores(nest, &mut body, self.kept);
        let selections = selection.map(|found| found.record(nest, &mut body, roles.item));
        let mut given: Vec<_> = fetches.iter().map(|(fetch, _)| fetch.load).collect();
        let label = whole.label;
        if let Some(scan) = &mut scan {
            scan.summary = iteration(nest, std::mem::take(&mut scan.summary), label, &given, roles);
            given.extend(scan.ends.iter().map(|end| end.0));
        }
        let body = iteration(nest, body, label, &given, roles);
        SharedLoop {
            label,
            axes,
            fetches,
            stores,
            body,
            accumulators,
            selections: selections.into_iter().collect(),
            scan,
            retry,
        }
    }
}

/// The body of a loop as a block that its `continue`s leave, without the `Let`s of the given values.
fn iteration(
    nest: &mut Nest,
    mut body: Block,
    like: Label,
    given: &[Value],
    roles: Roles,
) -> Block {
    let (label, axes) = (nest.regions.alloc(nest.regions[like].clone()), jumps_out_of(&body));
    edit_blocks(&mut body, &mut |block| {
        block.retain(|statement| !matches!(statement, Stmt::Let(value) if given.contains(value)));
        for statement in block {
            if matches!(*statement, Stmt::Continue(to) if axes.contains(&(to, false))) {
                *statement = Stmt::Break(label);
            }
        }
    });
    if breaks_to(label, &body) {
        body = vec![Stmt::Block(label, body)];
    }
    marked(nest, body, roles.is_live)
}

/// The same block, which leaves the variable false unless it runs to its end.
fn marked(nest: &mut Nest, block: Block, is_live: VarId) -> Block {
    if !can_fault(&block) && jumps_out_of(&block).is_empty() {
        return block;
    }
    let [no, yes] = [false, true]
        .map(|truth| Stmt::Assign(is_live, define(nest, Op::Const(truth.into()), Scalar::Bool)));
    [vec![no], block, vec![yes]].concat()
}

/// The values, variables and local arrays that a thread keeps from one section to the next.
fn crossing(nest: &Nest, cuts: &Cuts) -> (BTreeSet<Value>, BTreeSet<Cell>) {
    let (mut made, mut values) = (BTreeSet::new(), BTreeSet::new());
    let (mut seen, mut cells) = (BTreeSet::new(), BTreeSet::new());
    for cut in &cuts.0 {
        let (block, mut own) = (cut.block(), BTreeSet::new());
        let mut used: Vec<_> = cut.guards.iter().map(|guard| guard.0).collect();
        if let Piece::Shared(each) = &cut.piece {
            let whole = [Stmt::For(each.whole.clone())];
            used.extend(statements(&whole).into_iter().flat_map(Stmt::uses));
            used.extend(each.axes.iter().flat_map(|(_, range)| [range.start, range.end]));
        }
        for statement in statements(block) {
            used.extend(statement.uses());
            if let Stmt::Let(value) = *statement {
                used.extend(nest.op(value).operands());
                own.insert(value);
            }
        }
        values.extend(used.into_iter().filter(|value| made.contains(value)));
        if let Piece::Alike(_) = cut.piece {
            made.extend(own);
        }
        let variables = nest
            .variables_in(block)
            .into_iter()
            .filter(|&id| nest.variables[id].home == Home::Private);
        let arrays = (&nest.arrays_in(block, true) | &nest.arrays_in(block, false)).into_iter();
        let arrays =
            arrays.filter(|&id| matches!(nest.arrays[id].storage, Storage::Private { .. }));
        cells.extend(
            variables
                .map(Cell::Variable)
                .chain(arrays.map(Cell::Array))
                .filter(|&cell| !seen.insert(cell)),
        );
    }
    (values, cells)
}
