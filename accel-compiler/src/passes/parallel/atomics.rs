//! Whether a kernel may work on a copy of atomics, whose changes the host adds to them afterwards.

use crate::analysis::updates::updates;
use crate::diagnostic::Obstacle;
use crate::ir::capture::Step;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// Sums commute with whatever other threads do meanwhile. Anything else needs all the atomics to itself, since a
/// reference may lead to one that the loop also reaches by its variable.
pub(super) fn may_be_copied(nest: &Nest, cx: &Context) -> Result<(), Obstacle> {
    let mut steps = cx.captures.arrays.values().flat_map(|path| &path.steps);
    if !steps.any(|step| matches!(step, Step::Atomics { is_shared: true, .. })) {
        return Ok(());
    }
    let is_sum = |array| {
        let found = updates(nest, &nest.body, Cell::Array(array));
        found.is_ok_and(|found| found.operator == Operator::Plain(Add))
    };
    match cx.captures.arrays.iter().find(|&(array, path)| path.is_atomic() && !is_sum(array)) {
        Some((array, _)) => Err(Obstacle::new(
            format!(
                "it does more than add to `{}`, and other threads may use its atomics meanwhile",
                nest.arrays[array].name
            ),
            "make them local variables, with the loop outside any closure",
            &cx.own.at,
        )),
        None => Ok(()),
    }
}
