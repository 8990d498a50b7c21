//! Which inner loops run several trips at a time.

use crate::analysis::dependence::distance::Subscript;
use crate::analysis::reuse;
use crate::ir::prelude::*;
use crate::passes::parallel::nested;

const LONGEST_BODY: usize = 40;

/// Whether the value may be computed after a check before it has failed.
pub fn is_harmless(nest: &Nest, value: Value) -> bool {
    match *nest.op(value) {
        Op::Binary(Binary::Div | Binary::Rem, _, by) => {
            nest.ty(by).is_float() || nest.integer(by) > Some(0)
        }
        Op::Load(ref from) => nest.arrays[from.array].storage == Storage::Host,
        _ => true,
    }
}

/// For a loop with no branches.
pub fn of(kernel: &Kernel, nest: &Nest, each: &For) -> Option<Batch> {
    // Where data sets the length, neighbouring threads would all wait for each other's last few trips.
    // The guards of `exact` would object to what the padding computes.
    let is_padded = [each.range.start, each.range.end].iter().any(|&end| !nest.is_arithmetic(end))
        && kernel.origin.floats != Floats::Exact;
    let may_store = !is_padded && each.body.checks().next().is_none();
    let is_plain = |statement: &Stmt| match *statement {
        Stmt::Store(ref to, _) => may_store && nest.arrays[to.array].storage == Storage::Host,
        Stmt::Let(value) => is_harmless(nest, value),
        _ => matches!(statement, Stmt::Assign(..) | Stmt::Check(..)),
    };
    let can_batch = statements(&each.body).len() <= LONGEST_BODY
        && kernel.schedule.segments.is_empty()
        && kernel.dimension_of(each.label).is_none()
        && !each.range.inclusive
        && nest.constant_trips(each.range, 16).is_none()
        && each.body.iter().all(is_plain)
        && !nest.arrays_in(&each.body, false).is_empty();
    // A loop that stores is most likely a recurrence, with few threads and so few loads in flight.
    let has_stores = each.body.stores().next().is_some();
    can_batch.then_some(())?;
    let early = reuse::early_loads(nest, &each.body).into_iter().filter(|_| has_stores);
    let ahead: Vec<_> = early.filter_map(|load| early_load(nest, each, load)).collect();
    let is_recurrence = !nested::carried(nest, each).is_empty()
        || ahead.iter().any(|it| matches!(it.source, Source::LastTrip(_)));
    let loads = ahead.iter().filter(|it| !matches!(it.source, Source::LastTrip(_))).count();
    let trips = match loads {
        1 if is_recurrence => vec![32, 4],
        2 | 3 if is_recurrence => vec![16, 4],
        _ => vec![if is_padded || has_stores { 8 } else { 4 }],
    };
    Some(Batch { trips, ahead, is_padded })
}

/// For a load that comes before the trip's own store to its array, if it has one.
fn early_load(nest: &Nest, each: &For, load: Value) -> Option<EarlyLoad> {
    let (fetch, written) = (reuse::fetch(nest, load, &each.body), nest.arrays_in(&each.body, true));
    let is_written =
        |part| matches!(nest.op(part), Op::Load(from) if written.contains(&from.array));
    let is_own = |part| each.body.contains(&Stmt::Let(part));
    require(!nest.parts(fetch.index).any(|part| is_written(part) && is_own(part)))?;
    let stores = each.body.iter().filter_map(|statement| match *statement {
        Stmt::Store(ref to, value) if to.array == fetch.array => Some((to.index, value)),
        _ => None,
    });
    let source = match Vec::from_iter(stores)[..] {
        [] => Source::Memory,
        [(index, value)] => {
            let [from, to] = [fetch.index, index].map(|it| Subscript::of(nest, it, &[each]));
            let (from, to) = from.zip(to).filter(|(from, to)| from.steps == to.steps)?;
            let (gap, step) = (from.base.minus(&to.base)?, &to.steps[0]);
            match gap.as_constant() {
                _ if gap.plus(step)?.as_constant() == Some(0) => Source::LastTrip(value),
                Some(0) => Source::MemoryIfItMoves,
                _ if gap == *step => Source::MemoryIfItMoves,
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(EarlyLoad { fetch, source })
}
