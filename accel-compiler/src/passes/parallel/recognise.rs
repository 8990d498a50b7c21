//! A nest whose iterations are independent, but for reductions, is one `Map` or `Reduce`.

use super::{arg_reductions, collapse, privatise, wrap_around};
use crate::analysis::dependence::Scope;
use crate::analysis::ranges::Ranges;
use crate::analysis::reductions;
use crate::diagnostic::Obstacle;
use crate::ir::capture::Root;
use crate::ir::prelude::*;
use crate::passes::canonical::closed_forms;
use crate::passes::context::Context;
use crate::passes::planner::Planner;
use crate::passes::space::{Space, reductions_of};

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

/// What keeps a loop in order, apart from where its pushes go, which a scan could work out.
pub(super) fn obstacle_besides_pushes(nest: &Nest, cx: &Context) -> Option<Obstacle> {
    require(cx.captures.outputs.iter().any(|output| output.kept.is_some()))?;
    let outputs = cx.captures.arrays.iter().filter(|it| matches!(it.1.root, Root::Output(_)));
    let ignored = Vec::from_iter(outputs.map(|it| it.0));
    let pushes = nest.accesses(&nest.body).filter(|it| ignored.contains(&it.0.array));
    let parts = nest.parts_of(pushes.map(|it| it.0.index).collect()).into_iter();
    let cursors = parts.filter_map(|part| match *nest.op(part) {
        Op::Read(cursor) => Some(cursor),
        _ => None,
    });
    reductions_of(nest, &Vec::from_iter(cursors), cx).err().or_else(|| {
        let scope = Scope { ignored: &ignored, ..Scope::default() };
        Space::default().add(nest.outermost().0, cx.own, &scope, &mut Ranges::new(nest)).err()
    })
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
