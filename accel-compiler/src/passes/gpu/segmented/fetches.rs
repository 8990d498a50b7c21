//! The loads that a thread makes for all of a round's iterations at once, and the rows that it keeps for
//! a later loop.

use super::edit::private;
use super::loops::Shareable;
use super::row::Row;
use super::sections::{Cut, Piece};
use crate::analysis::faults::can_fault;
use crate::ir::prelude::*;
use crate::passes::gpu::threads::is_harmless;
use std::collections::{BTreeSet, HashSet};

const MOST_FETCHES: usize = 16;
const MOST_KEPT_ROWS: usize = 3;

/// The loads that no branch guards, each with the checks before it.
pub fn of(nest: &Nest, body: &[Stmt]) -> Vec<Fetch> {
    let (assigned, mut written) = (assigned_in(body), BTreeSet::new());
    let (mut late, mut early, mut found) = (HashSet::new(), Block::new(), Vec::new());
    for statement in body {
        let alone = std::slice::from_ref(statement);
        match *statement {
            Stmt::Let(value) => {
                let op = nest.op(value);
                let is_late = match op {
                    Op::Read(variable) => assigned.contains(variable),
                    Op::Load(from) => written.contains(&from.array),
                    _ => false,
                };
                if is_late
                    || !is_harmless(nest, value)
                    || op.operands().iter().any(|it| late.contains(it))
                {
                    late.insert(value);
                    continue;
                }
                early.push(Stmt::Let(value));
                if let Op::Load(from) = op {
                    let checks = early.iter().flat_map(Stmt::uses);
                    let needed = nest.parts_of(checks.chain([value]).collect());
                    let mut block = early.clone();
                    block.retain(|own| !matches!(own, Stmt::Let(part) if !needed.contains(part)));
                    found.push(Fetch { load: value, array: from.array, index: from.index, block });
                }
            }
            Stmt::Check(holds, _) if !late.contains(&holds) => early.push(statement.clone()),
            _ if can_fault(alone) || !jumps_out_of(alone).is_empty() => break,
            _ => written.extend(nest.arrays_in(alone, true)),
        }
    }
    found.truncate(MOST_FETCHES);
    found
}

pub fn row_of(nest: &Nest, each: &Shareable, load: Value) -> Option<Row> {
    let Op::Load(from) = nest.op(load) else { return None };
    Row::of(nest, each, from)
}

/// The rows that one loop loads after another has touched them, and that nothing else changes.
pub fn kept_rows(
    nest: &Nest,
    loops: &[&Shareable],
    is_exchanged: &dyn Fn(ArrayId) -> bool,
) -> Vec<Row> {
    let (mut touched, mut kept) = (Vec::new(), Vec::new());
    let again = loops.iter().filter(|each| each.repeat.is_some());
    for each in loops.iter().chain(again).filter(|each| !each.is_ragged) {
        let loaded =
            of(nest, &each.body).into_iter().filter_map(|fetch| row_of(nest, each, fetch.load));
        let loaded: Vec<_> = loaded.collect();
        for row in &loaded {
            let is_steady = !nest.written_in(&nest.body).contains(&row.array)
                || !is_exchanged(row.array) && row.is_alone(nest, loops);
            if is_steady && touched.contains(row) && !kept.contains(row) {
                kept.push(row.clone());
            }
        }
        let stored = statements(&each.body).into_iter().filter_map(|own| match own {
            Stmt::Store(to, _) => Row::of(nest, each, to),
            _ => None,
        });
        touched.extend(loaded.into_iter().chain(stored));
    }
    kept.truncate(MOST_KEPT_ROWS);
    kept
}

/// The arrays of the kept rows that the first cut fills, and a later one surely stores again. Until then
/// nothing loads them but into their registers.
pub fn replaced_rows(nest: &Nest, cuts: &[Cut], kept: &[Row]) -> Vec<ArrayId> {
    let [Cut { guards, piece: Piece::Shared(first) }, later @ ..] = cuts else { return Vec::new() };
    let is_replaced = |&array: &ArrayId| {
        for cut in later {
            let Piece::Shared(each) = &cut.piece else {
                if cut.block().jumps() || !matches!(cut.piece, Piece::Alike(_)) {
                    return false;
                }
                continue;
            };
            if each.axes[0].1 != first.axes[0].1 || !only_fetches(nest, each, array) {
                return false;
            }
            if guards.starts_with(&cut.guards) && surely_stores(&each.body, array) {
                return true;
            }
        }
        false
    };
    let arrays = kept.iter().map(|row| row.array);
    arrays
        .filter(|&array| surely_stores(&first.body, array) && only_fetches(nest, first, array))
        .filter(is_replaced)
        .collect()
}

/// Whether the loop takes the array's elements from their registers alone.
fn only_fetches(nest: &Nest, each: &Shareable, array: ArrayId) -> bool {
    let fetches = of(nest, &each.body);
    let is_fetched = |load| {
        let (own, others): (Vec<_>, Vec<_>) = fetches.iter().partition(|fetch| fetch.load == load);
        !own.is_empty() && others.iter().all(|fetch| !fetch.block.contains(&Stmt::Let(load)))
    };
    let mut loads =
        each.body.lets().filter(|&value| nest.op(value).cell() == Some(Cell::Array(array)));
    loads.all(|load| each.retry.is_none() && is_fetched(load))
}

fn surely_stores(body: &[Stmt], array: ArrayId) -> bool {
    body.iter()
        .take_while(|own| !own.jumps())
        .any(|own| matches!(own, Stmt::Store(to, _) if to.array == array))
}

/// Has each store to a kept row assign a variable too.
pub fn keep_stores(nest: &mut Nest, body: &mut Block, kept: &[Row]) -> Vec<KeptStore> {
    let written = nest.arrays_in(body, true);
    let rows = kept.iter().enumerate().filter(|(_, row)| written.contains(&row.array));
    let keep = |(at, &Row { array, .. }): (usize, &Row)| {
        let is_sure = surely_stores(body, array);
        let variable = private(nest, "kept", nest.arrays[array].element);
        edit_blocks(body, &mut |block| {
            for statement in std::mem::take(block) {
                if let Stmt::Store(ref to, value) = statement
                    && to.array == array
                {
                    block.push(Stmt::Assign(variable, value));
                }
                block.push(statement);
            }
        });
        KeptStore { row: KeptRow(at), variable, is_sure }
    };
    rows.map(keep).collect()
}
