//! Which inner loops run several trips at a time.

use crate::ir::{
    Batch, Binary, Code, Floats, For, Kernel, Nest, Op, Stmt, Storage, Value, statements,
};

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
    let is_long = is_padded || each.body.stores().next().is_some();
    can_batch.then_some(Batch { trips: if is_long { 8 } else { 4 }, is_padded })
}
