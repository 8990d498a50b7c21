//! A float sum that a host loop decides by, or measures, keeps its order in the loops inside that too.
//!
//! ```text
//! for row in rows { for x in row { total += x } if total > goal { break } }
//! ```

use crate::analysis::rounding;
use crate::front::Lowered;
use crate::front::capture::Path;
use crate::front::survey::Loop;
use crate::front::tree::Obstacle;
use crate::ir::{Binary, Home, Op, Stmt, VarId, statements};
use crate::location::NodeId;
use std::collections::BTreeMap;

/// For each loop that was lowered, the variables whose roundings it depends on.
#[derive(Default)]
pub struct Watched(BTreeMap<NodeId, Vec<Path>>);

impl Watched {
    /// Refuses a loop that adds to what one around it watches. Outer loops must come first.
    pub fn admit(&mut self, lowered: &Lowered, own: &Loop, all: &[Loop]) -> Result<(), Obstacle> {
        let watched = rounding::across_inner_loops(&lowered.nest);
        let watched = watched.into_iter().filter_map(|variable| path_of(lowered, variable));
        self.0.entry(own.node).or_default().extend(watched.cloned());

        let around = std::iter::successors(own.parent, |&outer| all[outer].parent);
        let is_watched = |path| {
            around.clone().any(|outer| match self.0.get(&all[outer].node) {
                Some(watched) => watched.contains(path),
                None => only_steps_clocks(lowered),
            })
        };
        let found = statements(&lowered.nest.body).into_iter().find_map(|s| match *s {
            Stmt::Assign(to, _) if is_watched(path_of(lowered, to)?) => Some(to),
            _ => None,
        });
        found.map_or(Ok(()), |variable| {
            let name = &lowered.nest.variables[variable].name;
            let cause = format!("a loop around it may depend on how `{name}` is rounded");
            Err(Obstacle::new(cause, "add up in a variable of its own, and add that", &own.at))
        })
    }
}

fn path_of(Lowered { nest, captures }: &Lowered, variable: VarId) -> Option<&Path> {
    match nest.variables[variable].home {
        Home::Host(seed) => Some(&captures.scalars[seed]),
        _ => None,
    }
}

/// Whether all that it does is `t += dt`. A loop around it that has no IR most likely tests `t`.
fn only_steps_clocks(Lowered { nest, .. }: &Lowered) -> bool {
    statements(&nest.outermost().0.body).into_iter().all(|statement| match *statement {
        Stmt::Let(value) => {
            let op = nest.op(value);
            !matches!(op, Op::Load(_))
                && op.operands().iter().all(|&operand| nest.ty(operand).is_float())
        }
        Stmt::Assign(_, value) => {
            nest.ty(value).is_float()
                && matches!(nest.op(value), Op::Binary(Binary::Add | Binary::Sub, ..))
        }
        _ => false,
    })
}
