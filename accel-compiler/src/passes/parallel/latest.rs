//! A variable that only some iterations assign is a [wrap-around](super::wrap_around) variable too, once a scan
//! has found the latest of them.
//!
//! ```text
//! for i in 0..n {                         for i in 0..n {
//!     y[i] <- last                  =>        y[i] <- if latest == 0 { last0 } else { x[latest - 1] }
//!     if c { last <- x[i] }                   if c { latest <- max(latest, i + 1) }
//! }                                       }
//! ```

use super::{recognise, scan, wrap_around};
use crate::analysis::reductions;
use crate::ir::Nest;
use crate::passes::planner::{Planner, in_slot};

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let nest = &recognise::simplified(planner, nest);
    let variable =
        reductions::others(nest).into_iter().find(|&id| wrap_around::source(nest, id).is_some())?;
    let [slot] = planner.sizes(nest, ["latest"], |ir| [ir.size(0)]);
    let mut ir = planner.copier(nest);
    let latest = in_slot(&mut ir, slot);
    let (new, rewrite) = wrap_around::worked_out(ir, nest, variable, Some(latest))?;
    planner.rewrites.push(rewrite);
    planner.attempt(|planner| scan::plan(planner, &new)).or_else(|| plan(planner, &new))
}
