//! Plans the loops of a nest that only holds them together, one after another.
//!
//! ```text
//! for _ in 0..1 { for k { bins[k] <- 0 } for i { bins[x[i]] += 1 } }    =>    map k { .. } histogram i { .. }
//! ```

use super::scratch;
use super::strategies::STRATEGIES;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, staged};

pub(super) fn kernel(nest: &Nest, cx: &Context) -> Result<Kernel, Obstacle> {
    let cause = "the loops that make, fold and merge its `Vec`s are not all parallel";
    staged(nest, cx, STRATEGIES, plan)
        .ok_or_else(|| Obstacle::new(cause, advice::PLAIN_LOOP, &cx.own.at))
}

/// The legality test is that nothing but the elements of arrays passes from one to the next.
fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (whole, prelude) = nest.outermost();
    require(!scratch::allocates(nest) && !whole.body.jumps())?;
    let mut before = prelude.to_vec();
    for statement in &whole.body {
        match *statement {
            Stmt::Let(value) | Stmt::Check(value, _) if nest.is_arithmetic(value) => {
                before.push(statement.clone())
            }
            Stmt::For(_) => {
                let mut ir = planner.copier(nest);
                let zero = ir.size(0);
                ir.set(whole.index, zero);
                ir.copy(&before);
                ir.copy(statement.as_block());
                let part = Nest { is_sequence: false, ..ir.into_nest() };
                require(
                    matches!(part.body.last(), Some(Stmt::For(_))) && part.has_uniform_range(),
                )?;
                planner.plan(&part)?;
            }
            _ => return None,
        }
    }
    require(whole.body.last().is_some_and(Stmt::is_loop))
}
