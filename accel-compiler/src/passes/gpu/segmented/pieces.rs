//! Makes each section a block that a thread can run by itself.

use super::edit::{branch, computing, private, set};
use super::fetches;
use super::loops::Shareable;
use super::predicates::{can_predicate, predicate};
use super::row::Row;
use super::sections::{Cut, Cuts, Piece};
use crate::analysis::faults::can_fault;
use crate::ir::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

pub struct Plan<'a> {
    pub dimensions: &'a [Dimension],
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
        let flags = ["is_live", "is_leader", "is_real", "has_failed", "is_held"]
            .map(|name| private(nest, name, Scalar::Bool));
        let [is_live, is_leader, is_real, has_failed, is_held] = flags;
        let roles = Roles {
            is_live,
            is_leader,
            item: private(nest, "item", Scalar::U32),
            is_real,
            has_failed,
            is_held,
        };
        let (mut values, mut cells) = crossing(nest, &cuts);
        cells.extend(flags.into_iter().chain([roles.item]).map(Cell::Variable));
        let replaced: Vec<_> = (0..cuts.0.len())
            .map(|at| fetches::replaced_rows(nest, &cuts.0[at..], self.kept))
            .collect();
        let (tail, mut sections, mut unsettled) = (cuts.tail(), Vec::new(), BTreeSet::new());
        // A leader that has combined the last loop's results knows that the others are done with it.
        let has_readers = cuts.loops().last().is_some_and(|last| !last.ends_in_exchange());
        for (at, Cut { guards, piece }) in cuts.0.into_iter().enumerate() {
            let mut waits =
                self.exchanges && at > 0 && !matches!(piece, Piece::Repeat(_) | Piece::End);
            let is_alone = at >= tail || matches!(piece, Piece::Alone(_));
            let task = match piece {
                Piece::Alike(block) | Piece::Alone(block) => {
                    // Every thread must have loaded a promoted element before the leader stores it.
                    let loaded = nest.arrays_in(&block, false);
                    let replaces = !nest.written_in(&block).is_disjoint(&unsettled);
                    waits |= replaces && (at < tail || has_readers);
                    unsettled.retain(|_| !waits);
                    unsettled.extend(self.promoted.values().filter(|array| loaded.contains(array)));
                    let block = self.led(nest, block, is_alone, is_leader);
                    SectionTask::Alike(marked(nest, block, is_live))
                }
                Piece::Shared(each) => SectionTask::Shared(
                    self.shared(nest, *each, &replaced[at], &mut cells, roles).into(),
                ),
                Piece::Repeat(each) => {
                    values.insert(each.index);
                    cells.extend(defined::read_early(nest, &each.body));
                    let bounds = computing(nest, vec![each.range.start, each.range.end]);
                    SectionTask::Repeat { counter: each.index, range: each.range, bounds }
                }
                Piece::End => SectionTask::End,
            };
            sections.push(Section { guards, waits, task });
        }
        Pieces { sections, roles, values, cells }
    }

    /// Leaves the effects to the leader, or with `is_alone` all of the block.
    fn led(&self, nest: &mut Nest, mut block: Block, is_alone: bool, is_leader: VarId) -> Block {
        let lead = |nest: &mut Nest, then: Block| branch(nest, is_leader, true, then);
        if is_alone {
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

    /// The `replaced` arrays need not be stored while their rows are held. Adds to the `cells` that pass on.
    fn shared(
        &self,
        nest: &mut Nest,
        each: Shareable,
        replaced: &[ArrayId],
        cells: &mut BTreeSet<Cell>,
        roles: Roles,
    ) -> SharedLoop {
        let lifetime = |load| {
            let row = fetches::row_of(nest, &each, load);
            let is_own =
                self.dimensions.iter().any(|dimension| nest.depends_on(load, dimension.index));
            match self.kept.iter().position(|kept| Some(kept) == row.as_ref()) {
                Some(at) => Lifetime::Kept(KeptRow(at)),
                None if is_own || self.kept.is_empty() || each.scan.is_some() => Lifetime::Round,
                None => Lifetime::Group,
            }
        };
        let fetches = fetches::of(nest, &each.body).into_iter();
        let fetches: Vec<_> = fetches.map(|fetch| (fetch.clone(), lifetime(fetch.load))).collect();
        let Shareable {
            whole, axes, mut body, accumulators, selections, scan, retry, finder, ..
        } = each;
        finder.iter().for_each(|finder| finder.stop_at_checks(nest, &mut body));
        let stores = fetches::keep_stores(nest, &mut body, self.kept);
        let selections =
            selections.iter().map(|found| found.record(nest, &mut body, roles.item)).collect();
        edit_blocks(&mut body, &mut |block| {
            for statement in std::mem::take(block) {
                let is_replaced =
                    matches!(&statement, Stmt::Store(to, _) if replaced.contains(&to.array));
                block.extend(if is_replaced {
                    branch(nest, roles.is_held, false, vec![statement])
                } else {
                    vec![statement]
                });
            }
        });
        let mut found = SharedLoop {
            label: whole.label,
            axes,
            fetches,
            stores,
            body,
            is_predicated: false,
            streamed_items: None,
            accumulators,
            selections,
            scan,
            retry,
            stops_at: finder.map(|finder| finder.first),
        };
        let stored = found.stores.iter().map(|store| store.variable);
        cells.extend(found.results().into_iter().chain(stored).map(Cell::Variable));
        finish_body(nest, &mut found, cells, roles);
        found
    }
}

/// Makes the body and the summary blocks that their `continue`s leave, without the `Let`s of the given values.
fn finish_body(nest: &mut Nest, each: &mut SharedLoop, outer: &BTreeSet<Cell>, roles: Roles) {
    let is_given = |own: &Stmt| each.fetches.iter().any(|(fetch, _)| *own == Stmt::Let(fetch.load));
    let ends = each.scan.iter().flat_map(|scan| &scan.ends);
    drop_where(&mut each.body, |own| {
        is_given(own) || ends.clone().any(|end| *own == Stmt::Let(end.0))
    });
    each.scan.iter_mut().for_each(|scan| drop_where(&mut scan.summary, is_given));
    each.is_predicated = can_predicate(nest, &each.body);
    for body in each.scan.iter_mut().map(|scan| &mut scan.summary).chain([&mut each.body]) {
        let (label, axes) =
            (nest.regions.alloc(nest.regions[each.label].clone()), jumps_out_of(body));
        edit_blocks(body, &mut |block| {
            let continues = block
                .iter_mut()
                .filter(|own| own.as_jump().is_some_and(|jump| axes.contains(&jump)));
            continues.for_each(|own| *own = Stmt::Break(label));
        });
        if !axes.is_empty() {
            *body = vec![Stmt::Block(label, std::mem::take(body))];
        }
        match each.is_predicated {
            true => predicate(nest, body, outer, roles),
            false => *body = marked(nest, std::mem::take(body), roles.is_live),
        }
    }
}

/// The same block, which leaves the variable false unless it runs to its end.
fn marked(nest: &mut Nest, block: Block, is_live: VarId) -> Block {
    if !can_fault(&block) && jumps_out_of(&block).is_empty() {
        return block;
    }
    [vec![set(nest, is_live, false)], block, vec![set(nest, is_live, true)]].concat()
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
