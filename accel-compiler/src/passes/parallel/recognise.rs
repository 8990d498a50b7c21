//! A nest whose iterations are independent, but for reductions, is one `Map` or `Reduce`.

use super::{arg_reductions, collapse, privatise, wrap_around};
use crate::analysis::reductions;
use crate::diagnostic::Obstacle;
use crate::ir::prelude::*;
use crate::passes::canonical::closed_forms;
use crate::passes::context::Context;
use crate::passes::planner::Planner;
use crate::passes::space::reductions_of;

/// For a nest that is parallel as it stands.
pub fn kernel(nest: Nest, cx: &Context) -> Result<Kernel, Obstacle> {
    collapse::stays_in(nest.outermost().0, cx.own)?;
    let (reductions, space) = (reductions_of(&nest, &[], cx)?, collapse::space(&nest, cx)?);
    if reductions.is_empty() && nest.written_in(&nest.body).is_empty() {
        let (cause, advice) = ("it changes nothing outside itself", "store or accumulate a result");
        return Err(Obstacle::new(cause, advice, &cx.own.at));
    }
    Ok(space.kernel(nest, ParOp::reducing(reductions), cx))
}

/// Deals with each carried scalar that needs no second stage.
pub fn with_private_scalars(nest: &Nest) -> (Nest, Vec<Rewrite>) {
    let (mut nest, mut rewrites) = (nest.clone(), Vec::new());
    if !nest.has_exit() {
        // A stage need not begin where the loop does, so nothing is known of its variables' starts.
        closed_forms::substitute(&mut nest, &mut rewrites, &Default::default());
    }
    for rewrite in [arg_reductions::enter, privatise::privatise, wrap_around::privatise] {
        reductions::rewrite_others(&mut nest, &mut rewrites, rewrite);
    }
    (nest, rewrites)
}

/// The same for a stage.
pub(super) fn simplified(planner: &mut Planner, nest: &Nest) -> Nest {
    let (nest, rewrites) = with_private_scalars(&planner.copier(nest).nest);
    planner.rewrites.extend(rewrites);
    nest
}

/// One operation.
pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let nest = simplified(planner, nest);
    let kernel = kernel(planner.pared(nest), planner.cx).ok()?;
    planner.may_reorder(kernel.reductions()).then(|| planner.run(kernel, Place::Target))
}
