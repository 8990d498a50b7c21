//! Gives host code plain copies, since even a test that finds nothing to do stops the optimiser.
//!
//! ```text
//! region { loop { launch; to host a; .. } }    =>    if SMALL { AS WRITTEN } else {
//!                                                        region { versioned { loop { launch; to host a; .. }; invalidate a; loop { .. } } }
//!                                                    }
//! ```

mod calls;
mod contents;
mod loops;

use crate::ir::Function;
use crate::ir::host::{Op, Site, Stmt};

/// In words. A longer loop does not notice the code around it.
const LONGEST_PLAIN_RUN: usize = 64;
/// Beyond so many, each launch is a closure of its own, and the copies would cost more than they gain.
const MOST_PLAIN_RUNS: usize = 12;

pub fn run(function: &mut Function) {
    plain_runs(function);
    let small_call = calls::version(function);
    let Function { host, kernels, .. } = function;
    if let Op::Region(_) = host.body.op {
        loops::version(&mut host.body, kernels);
        follow_loops(&mut host.body);
    }
    if let Some(mut versioned) = small_call {
        host.body.replace(|region| {
            versioned.parts.insert(0, region);
            versioned
        });
    }
}

/// Plain copies are left alone, and so are the loops that run where a launch has declined.
fn follow_loops(statement: &mut Stmt) {
    let watched = match &mut statement.op {
        Op::VersionedLoop { .. } => &mut statement.parts[..1],
        Op::Launch(_) => &mut [],
        _ => &mut statement.parts[..],
    };
    watched.iter_mut().for_each(follow_loops);
    if let Op::Loop(own) = &mut statement.op {
        own.is_followed = !own.is_flat;
    }
}

/// With no data region, no plain copy of a host loop can spare a small loop the rest of its launch.
fn plain_runs(Function { host, kernels, .. }: &mut Function) {
    let are_few = contents::launches(&host.body, kernels).len() <= MOST_PLAIN_RUNS;
    host.body.walk(&mut |statement| {
        if let Op::Launch(launch) = &mut statement.op {
            let terms = launch.nest.copying.as_ref().filter(|terms| terms.are_met(kernels));
            launch.has_plain_run = are_few
                && launch.site == Site::Detached
                && kernels[launch.kernel].origin.gpu_if.is_none()
                && terms.is_some_and(|terms| terms.length <= LONGEST_PLAIN_RUN);
        }
    });
}
