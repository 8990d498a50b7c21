//! Loop versioning: moves to the launch the checks that it can prove, and keeps a variant with all of them.
//!
//! ```text
//! map i in 0..n { check i < a.len(); a[i] <- 0 }    =>    if n <= a.len() { map i in 0..n { a[i] <- 0 } } else { .. }
//! ```

pub mod launch;
pub mod reductions;
mod stages;
mod stopping;

use super::context::Context;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    launch::version(kernel);
    let Some(program) = &mut kernel.program else {
        stopping::note_reordering(kernel);
        return Ok(());
    };
    (kernel.launch.assumed, kernel.checked) = (Vec::new(), None);
    let failure =
        || Obstacle::new("its checks depend on its running values", advice::SIMPLIFY, &cx.own.at);
    let is_wavefront = kernel.remarks.rewrites.contains(&Rewrite::Skewing);
    let may_hang =
        stopping::may_hang(&kernel.nest) && !(is_wavefront && stopping::is_grid(&kernel.nest));
    stages::version(program, &kernel.nest, may_hang).ok_or_else(failure)
}

/// A kernel as it will be after both passes here, for a pass that weighs another form of it.
pub fn of(mut kernel: Kernel, cx: &Context) -> Option<Kernel> {
    reductions::run(&mut kernel, cx).and_then(|()| run(&mut kernel, cx)).ok().map(|()| kernel)
}
