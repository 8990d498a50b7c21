//! Arrays whose elements several iterations accumulate into or overwrite make a `Histogram`.

use super::recognise;
use crate::analysis::updates::updates;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::Planner;
use crate::passes::space::Space;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (nest, cx) = (recognise::simplified(planner, nest), planner.cx);
    let mut arrays = Vec::from_iter(nest.written_in(&nest.body));
    arrays.retain(|&array| Space::for_array(&nest, array, cx).is_none());
    of_arrays(planner, nest, &arrays)
}

/// The other arrays that it writes must be free of conflicts.
pub(super) fn of_arrays(planner: &mut Planner, nest: Nest, arrays: &[ArrayId]) -> Option<()> {
    let cx = planner.cx;
    planner.reductions(&nest, &[])?;
    let target =
        |&array: &ArrayId| Some((array, operator_of(&nest, nest.outermost().0, array, cx)?));
    let targets =
        arrays.iter().map(target).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?;
    let space = Space::outermost(&nest, arrays, cx)?;
    planner.rewrites.extend(targets.iter().map(|&(array, operator)| {
        let name = nest.arrays[array].name.clone();
        operator.map_or(Rewrite::LastWriter(name.clone()), |operator| {
            Rewrite::Histogram(name, operator)
        })
    }));
    planner.run(space.kernel(planner.pared(nest), ParOp::Histogram(targets), cx), Place::Target);
    Some(())
}

/// The legality test: the loop only accumulates into the array with this operator, or only stores to it.
pub(super) fn operator_of(
    nest: &Nest,
    each: &For,
    array: ArrayId,
    cx: &Context,
) -> Option<Option<Operator>> {
    // A part of a float product may overflow or vanish where the whole does not.
    let keeps_order = |operator| {
        nest.arrays[array].element.is_float()
            && (cx.keeps_sums(nest) || operator == Operator::Plain(Mul))
    };
    match updates(nest, &each.body, Cell::Array(array)) {
        Ok(found) if found.wiping.is_empty() && !keeps_order(found.operator) => {
            Some(Some(found.operator))
        }
        _ => nest.accesses_to(array, &each.body).iter().all(|(_, writes)| *writes).then_some(None),
    }
}
