//! Variables that pass from one trip to the next without being accumulators as they stand.

use super::edit::{define, duplicate, like, private, read};
use crate::analysis::updates::updates;
use crate::ir::prelude::*;
use crate::passes::parallel::nested;
use std::collections::HashMap;

/// The elements of a local array that a segment's threads would combine.
const LONGEST_ARRAY: u32 = 12;
const LONGEST_UNROLLED: usize = 512;

/// ```text
/// for j { for d in 0..2 { f[d] += x[j][d] } }    =>    for j { f0 += x[j][0]; f1 += x[j][1] }
/// ```
pub fn scalarise(nest: &mut Nest, widths: &mut Widths, segment: &mut Block) {
    let small = nest.arrays_in(segment, true).into_iter().filter(|&array| {
        matches!(nest.arrays[array].storage, Storage::Private { length: ..=LONGEST_ARRAY })
    });
    let small: Vec<_> = small.collect();
    let mut unrolled = segment.clone();
    edit_blocks(&mut unrolled, &mut |block| {
        for statement in std::mem::take(block) {
            let trips = |each: &For| {
                let picks = |(at, _): (&Access, _)| {
                    small.contains(&at.array) && nest.depends_on(at.index, each.index)
                };
                require(nest.accesses(&each.body).any(picks) && !each.body.jumps())?;
                let trips = nest.constant_trips(each.range, LONGEST_ARRAY.into())?;
                (trips.clone().count() * each.body.walk().len() <= LONGEST_UNROLLED)
                    .then_some(trips)
            };
            let Some((each, trips)) = statement.as_for().and_then(|it| Some((it, trips(it)?)))
            else {
                block.push(statement);
                continue;
            };
            for trip in trips {
                let counter = Op::Const(Const::wrapping(nest.ty(each.index), trip));
                let counter = like(nest, widths, each.index, counter);
                let values = HashMap::from([(each.index, counter)]);
                block.extend(duplicate(nest, widths, &each.body, &[], values));
            }
        }
    });
    if small.into_iter().filter(|&array| nest.keep_in_variables(array, &mut unrolled)).count() > 0 {
        *segment = unrolled;
    }
}

/// A variable that holds what the trip before has loaded is loaded again.
///
/// ```text
/// for j { s += x[j] - p; p = x[j] }    =>    q = p; for j { s += x[j] - select(j > 0, x[j - (j > 0)], q); p = x[j] }
/// ```
///
/// Gives the statements to put before the loop.
pub fn reload(nest: &mut Nest, widths: &mut Widths, each: &mut For) -> Block {
    let mut starts = Block::new();
    for variable in nested::carried(nest, nest.counted_loop(each.label)) {
        let Some((at, source)) = source(nest, each, variable) else { continue };
        let saved = private(nest, "start", nest.variables[variable].ty);
        let [old, start] = [variable, saved].map(|id| read(nest, id));
        starts.extend([Stmt::Let(old), Stmt::Assign(saved, old), Stmt::Let(start)]);
        let is_later = define(nest, Op::Compare(Less, each.range.start, each.index), Scalar::Bool);
        let back = like(nest, widths, each.index, Op::Cast(is_later));
        let counter = like(nest, widths, each.index, Op::Binary(Sub, each.index, back));
        let again = duplicate(nest, widths, &source, &[], HashMap::from([(each.index, counter)]));
        let [again @ .., Stmt::Assign(_, earlier)] = &again[..] else { unreachable!("it ends so") };
        let own = private(nest, "earlier", nest.ty(start));
        let value = define(nest, Op::Select(is_later, *earlier, start), nest.ty(start));
        for old in each.body[..at].lets() {
            if nest.variable_read(old) == Some(variable) {
                nest.values[old].op = Op::Read(own);
            }
        }
        let first = [is_later, back, counter].map(Stmt::Let);
        each.body
            .splice(..0, [&first, again, &[Stmt::Let(value), Stmt::Assign(own, value)]].concat());
    }
    starts
}

/// The legality test: every trip makes the variable's one assignment, from what no trip changes and no check
/// of the loop guards. Gives its position, and a block that ends with it.
fn source(nest: &Nest, each: &For, variable: VarId) -> Option<(usize, Block)> {
    let at = each.body.iter().position(|own| own.is_assignment_to(variable))?;
    let [new] = each.body.values_of(variable).collect::<Vec<_>>()[..] else { return None };
    let (parts, before) = (nest.parts_of(vec![new]), &each.body[..at]);
    let mut block = before.to_vec();
    block.retain(|own| own.as_let().is_some_and(|value| parts.contains(&value)));
    let written = nest.arrays_in(&nest.body, true);
    let is_steady = |value| match nest.op(value) {
        Op::Load(from) => !written.contains(&from.array),
        op => op.cell().is_none(),
    };
    require(
        nest.is_private(Cell::Variable(variable))
            && before.lets().any(|value| nest.variable_read(value) == Some(variable))
            && block.lets().all(is_steady)
            && !before.jumps()
            && before.checks().next().is_none(),
    )?;
    block.push(Stmt::Assign(variable, new));
    Some((at, block))
}

/// `m = if m > x { m } else { x }` is a maximum until it meets a NaN. So this adds those up, in a variable
/// that has the loop run again in order.
pub fn note_nans(nest: &mut Nest, each: &mut For) -> Option<VarId> {
    let carried = nested::carried(nest, nest.counted_loop(each.label)).into_iter();
    let own = carried.map(Cell::Variable).filter(|&cell| nest.is_private(cell));
    let found = own.filter_map(|cell| updates(nest, &each.body, cell).ok());
    let wiping: HashMap<_, _> = found.flat_map(|it| it.wiping).collect();
    require(!wiping.is_empty())?;
    let nans = private(nest, "nans", Scalar::F32);
    edit_blocks(&mut each.body, &mut |block| {
        for statement in std::mem::take(block) {
            if let Some(&term) = statement.as_let().and_then(|test| wiping.get(&test)) {
                let [zero, nan] = [0.0, f64::NAN].map(|it| {
                    define(nest, Op::Const(Const::rounding(Scalar::F32, it)), Scalar::F32)
                });
                let is_number = define(nest, Op::Compare(Equal, term, term), Scalar::Bool);
                let noted = define(nest, Op::Select(is_number, zero, nan), Scalar::F32);
                let old = read(nest, nans);
                let new = define(nest, Op::Binary(Add, old, noted), Scalar::F32);
                block.extend([is_number, noted, old, new].map(Stmt::Let));
                block.push(Stmt::Assign(nans, new));
            }
            block.push(statement);
        }
    });
    Some(nans)
}
