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
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let mut nest = recognise::simplified(planner, nest);
    // Only these, so that it ends: each round adds a variable.
    for variable in reductions::others(&nest) {
        if wrap_around::source(&nest, variable).is_none() {
            continue;
        }
        let [slot] = planner.sizes(&nest, ["latest"], |ir| [ir.size(0)]);
        let mut ir = planner.copier(&nest);
        let latest = in_slot(&mut ir, slot);
        let (new, rewrite) = wrap_around::worked_out(ir, &nest, variable, Some(latest))?;
        planner.rewrites.push(rewrite);
        if planner.attempt(|planner| scan::plan(planner, &new)).is_some() {
            return Some(());
        }
        nest = recognise::simplified(planner, &new);
    }
    None
}
