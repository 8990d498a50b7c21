//! A float sum that a host loop decides by, or measures, keeps its order in the loops inside that too.
//!
//! ```text
//! for row in rows { for x in row { total += x } if total > goal { break } }
//! ```

use crate::analysis::rounding;
use crate::diagnostic::Obstacle;
use crate::ir::capture::Path;
use crate::ir::prelude::*;

/// Refuses a loop that adds to what one around it depends on so.
pub fn admit(lowered: &Lowered, function: &Function) -> Result<(), Obstacle> {
    let is_watched = |path: &Path| {
        let watches = |outer: &Lowered| {
            let mut watched = rounding::across_inner_loops(&outer.nest).into_iter();
            watched.any(|variable| path_of(outer, variable) == Some(path))
        };
        function.outwards(lowered.origin.position).skip(1).any(|outer| {
            let mut nests = function.nests.iter().filter(|other| other.origin.position == outer);
            function.nest_of(outer).is_none() && only_steps_clocks(lowered) || nests.any(watches)
        })
    };
    let nest = &lowered.nest;
    let is_held = |&id: &VarId| {
        nest.variables[id].ty.is_float()
            && nest.body.assigns(id)
            && path_of(lowered, id).is_some_and(is_watched)
    };
    nest.shared_in(&nest.body).into_iter().find(is_held).map_or(Ok(()), |variable| {
        let name = &nest.variables[variable].name;
        let cause = format!("a loop around it may depend on how `{name}` is rounded");
        let advice = "add up in a variable of its own, and add that";
        Err(Obstacle::new(cause, advice, &lowered.origin.at))
    })
}

fn path_of(lowered: &Lowered, variable: VarId) -> Option<&Path> {
    Some(&lowered.captures.scalars[lowered.nest.seed(variable)?])
}

/// Whether all that it does is `t += dt`. A loop around it that has no IR most likely tests `t`.
fn only_steps_clocks(Lowered { nest, .. }: &Lowered) -> bool {
    nest.outermost().0.body.walk().all(|statement| match *statement {
        Stmt::Let(value) => {
            let op = nest.op(value);
            !matches!(op, Op::Load(_))
                && op.operands().iter().all(|&operand| nest.ty(operand).is_float())
        }
        Stmt::Assign(_, value) => {
            nest.ty(value).is_float() && matches!(nest.op(value), Op::Binary(Add | Sub, ..))
        }
        _ => false,
    })
}
