//! Rows that start where data says, as those of a sparse matrix do, are apart if their starts ascend.
//!
//! ```text
//! for i { for e in at[i]..at[i + 1] { v[e] = .. } }
//!     =>    map i { guard at[i] <= at[i + 1] }
//!           map i { for e in at[i]..at[i + 1] { guard e - at[i] < at[i + 1] - at[i]; v[e] = .. } }
//! ```
//!
//! A row ends where the next starts. The guards are all that the proof rests on, and the rest is a guess. The starts
//! have a stage of their own, so that no two threads meet before a fault is found.

use super::strategies::STRATEGIES;
use super::{histogram, recognise};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, staged};
use crate::passes::space::Space;

/// Of a start and of a pitch, so that no row's end wraps.
const MOST: i128 = 1 << 31;

/// The elements of an array from `origin + start * pitch` on.
struct Row {
    array: ArrayId,
    /// A load of the outermost loop's own.
    start: Value,
    pitch: Polynomial,
    origin: Polynomial,
    /// Whether the loop loads the next row's start too.
    has_end: bool,
}

/// For a loop over offsets, whose rows are all but sure to be apart.
pub fn by_offsets(nest: &Nest, cx: &Context) -> Option<Kernel> {
    require(rows(nest, cx)?.iter().all(|row| row.has_end))?;
    staged(nest, cx, STRATEGIES, plan)
}

/// For any starts. Rows that only accumulate may well overlap, and a histogram needs no luck.
pub fn by_starts(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let updated = nest.updated_in(&nest.body);
    let accumulates = rows(nest, cx)?.iter().all(|row| updated.contains(&row.array));
    let combined = accumulates.then(|| staged(nest, cx, STRATEGIES, histogram::plan));
    combined.flatten().or_else(|| staged(nest, cx, STRATEGIES, plan))
}

fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let nest = &recognise::simplified(planner, nest);
    let (each, rows) = (nest.outermost().0, rows(nest, planner.cx)?);
    let lead = &lead(nest, &rows)?;
    let ascent = planner.copier(nest).refilled(nest, each.label, |ir| {
        for (row, [own, next]) in rows.iter().zip(starts(ir, each, lead, &rows).0) {
            let pitch = ir.polynomial(&row.pitch, Scalar::Usize);
            ir.guard(Less, pitch, MOST);
            ir.guard(Less, next, MOST);
            ir.guard(LessEqual, own, next);
        }
    });
    planner.map(ascent)?;

    let guarded = planner.copier(nest).refilled(nest, each.label, |ir| {
        let (starts, has_next) = starts(ir, each, lead, &rows);
        let place = |(row, [own, next]): (&Row, [Value; 2])| {
            let [pitch, origin] =
                [&row.pitch, &row.origin].map(|it| ir.polynomial(it, Scalar::Usize));
            let length = ir.select(has_next, (Mul, (Sub, next, own), pitch), MOST * MOST);
            (row.array, ir.binary(Add, origin, (Mul, own, pitch)), length)
        };
        let places: Vec<_> = rows.iter().zip(starts).map(place).collect();
        ir.edit(&each.body, &mut |ir, statement| {
            if let Some((at, _)) = nest.access(statement)
                && let Some(&(_, first, length)) = places.iter().find(|it| it.0 == at.array)
            {
                let index = ir.get(at.index);
                ir.guard(Less, (Sub, index, first), length);
            }
            false
        });
    });
    let arrays: Vec<_> = rows.iter().map(|row| row.array).collect();
    let space = Space::outermost(&guarded, &arrays, planner.cx)?;
    let mut stage = planner.stage(guarded, space)?;
    let names = arrays.iter().map(|&array| nest.arrays[array].name.clone());
    planner.rewrites.extend(names.clone().map(Rewrite::Confinement));
    stage.remarks.rewrites.extend(names.map(Rewrite::Owners));
    planner.push(Step::Run(stage.into(), Place::Target));
    Some(())
}

/// Each row's start in this iteration and in the next, and whether there is a next. If not, both are the same.
fn starts(ir: &mut Copier, each: &For, lead: &[Stmt], rows: &[Row]) -> (Vec<[Value; 2]>, Value) {
    let (own, range) = (ir.get(each.index), ir.range(each.range));
    let next = ir.binary(Add, own, 1);
    let has_next = ir.compare(Less, if range.inclusive { own } else { next }, range.end);
    let [next, own] = [ir.select(has_next, next, own), own].map(|counter| {
        ir.set(each.index, counter);
        ir.copy(lead);
        let all: Vec<_> = rows.iter().map(|row| ir.get(row.start)).collect();
        Vec::from_iter(all.into_iter().map(|start| ir.cast(start, Scalar::Usize)))
    });
    (own.into_iter().zip(next).map(Into::into).collect(), has_next)
}

/// Whether the value is the same whatever the loop has done so far.
fn is_known(nest: &Nest, value: Value) -> bool {
    let written = nest.arrays_in(&nest.body, true);
    nest.parts(value).all(|part| match nest.op(part).cell() {
        Some(Cell::Array(array)) => !written.contains(&array),
        cell => cell.is_none(),
    })
}

/// The statements that load the starts, with the checks that keep those loads in bounds.
fn lead(nest: &Nest, rows: &[Row]) -> Option<Block> {
    let body = &nest.outermost().0.body;
    let is_start = |statement: &Stmt| rows.iter().any(|row| statement.as_let() == Some(row.start));
    let before = &body[..=body.iter().rposition(is_start)?];
    require(!before.jumps())?;
    let mut lead = Block::new();
    for statement in before {
        match *statement {
            Stmt::Let(value) if is_known(nest, value) => lead.push(statement.clone()),
            Stmt::Check(holds, _) if is_known(nest, holds) => lead.push(statement.clone()),
            Stmt::Check(_, fault) => require(fault == Fault::Overflow)?,
            _ => {}
        }
    }
    Some(lead)
}

fn rows(nest: &Nest, cx: &Context) -> Option<Vec<Row>> {
    let each = nest.outermost().0;
    require(each.body.has_loop() && nest.has_uniform_range() && runs_to_its_end(each))?;
    require(cx.may_reshape(nest) && !cx.writes_coded(nest))?;
    let is_start = |&value: &Value| {
        matches!(nest.op(value), Op::Load(from) if nest.stride(from.index, each.index) > Some(0))
            && nest.ty(value).is_integer()
            && is_known(nest, value)
    };
    let loads: Vec<_> = each.body.iter().filter_map(Stmt::as_let).filter(is_start).collect();
    let written = nest.written_in(&each.body).into_iter().filter(|_| !loads.is_empty());
    Some(Vec::from_iter(written.filter_map(|array| row(nest, array, &loads))))
        .filter(|all| !all.is_empty())
}

fn row(nest: &Nest, array: ArrayId, loads: &[Value]) -> Option<Row> {
    let each = nest.outermost().0;
    let accesses = nest.accesses_to(array, &each.body);
    let anchors = accesses.iter().map(|(at, _)| {
        let index = nest.polynomial(at.index);
        let (atom, start) = index.atoms().find_map(|it| Some((it, anchor(nest, it, loads, 2)?)))?;
        Some((index, atom, start))
    });
    let (index, atom, start) = anchors.collect::<Option<Vec<_>>>()?.into_iter().next()?;
    let mut parts = index.coefficients(|atom| !nest.is_uniform(atom));
    let pitch = parts.remove(&vec![atom])?;
    let origin = parts.remove(&Vec::new()).unwrap_or_default();
    let origin = origin.offset(-origin.constant_term())?;
    require(pitch.atoms().chain(origin.atoms()).all(|atom| nest.is_speculable(atom)))?;

    // A scatter of single elements or of whole rows has no such loop.
    let mut ragged = nest.loops().filter(|it| !nest.is_arithmetic(it.range.end));
    let is_ragged = ragged.any(|it| nest.written_in(&it.body).contains(&array));
    require(is_ragged || nest.variable_read(atom).is_some())?;
    let is_beside = |other: Value, rows: i128| match (nest.op(start), nest.op(other)) {
        (Op::Load(own), Op::Load(other)) if own.array == other.array => {
            let gap = nest.polynomial(other.index).minus(&nest.polynomial(own.index));
            gap.and_then(|it| it.as_constant())
                == nest.stride(own.index, each.index).map(|it| it * rows)
        }
        _ => false,
    };
    let earlier = loads.iter().copied().find(|&other| is_beside(other, -1));
    let has_end = is_ragged && (earlier.is_some() || loads.iter().any(|&it| is_beside(it, 1)));
    Some(Row { array, start: earlier.unwrap_or(start), pitch, origin, has_end })
}

/// The load that this part of an index counts on from.
fn anchor(nest: &Nest, atom: Value, loads: &[Value], depth: u32) -> Option<Value> {
    let sources = match *nest.op(atom) {
        Op::Load(ref own) => {
            let is_same = |other: &Op| matches!(other, Op::Load(it) if (it.array, it.index) == (own.array, own.index));
            return loads.iter().copied().find(|&load| is_same(nest.op(load)));
        }
        Op::Index(label) => vec![nest.counted_loop(label).range.start],
        Op::Read(variable) => nest.body.values_of(variable).collect(),
        _ => return None,
    };
    let depth = depth.checked_sub(1)?;
    let mut sums = sources.into_iter().map(|source| nest.polynomial(source));
    sums.find_map(|sum| sum.atoms().find_map(|atom| anchor(nest, atom, loads, depth)))
}
