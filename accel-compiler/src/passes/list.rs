//! The passes, in the order in which they run.

use super::manager::{Hooks, Lower, LowerCall, Observe, Pass};
use super::{
    canonical, cpu, expand, float_order, fuse, gpu, host_versioning, launches, locality, parallel,
    sort, transfers, version,
};
use crate::ir::Function;

/// From a loop to its kernel.
const LOOP_PASSES: &[Pass] = &[
    Pass::Function("sorts", sort::run),
    Pass::Nests("flags", canonical::flags::run),
    Pass::Nests("counted loops", canonical::counted_loops::run),
    Pass::Nests("outputs", canonical::outputs::run),
    Pass::Rewrite("branches", canonical::branches::run),
    Pass::Nests("blocks", canonical::blocks::run),
    Pass::Nests("closed forms", canonical::closed_forms::run),
    Pass::Nests("pointees", canonical::pointees::run),
    Pass::Rewrite("early checks", canonical::early_checks::run),
    Pass::Rewrite("bounds", canonical::bounds::run),
    Pass::Rewrite("steps", canonical::steps::run),
    Pass::Rewrite("exits", canonical::exits::run),
    Pass::Function("float order", float_order::run),
    Pass::Function("parallelise", parallel::run),
    Pass::Kernels("locality", locality::run),
    Pass::Kernels("few owners", parallel::few_owners::run),
    Pass::Kernels("nested operations", parallel::nested::run),
    Pass::Kernels("expand", expand::run),
    Pass::Kernels("guard reductions", version::reductions::run),
    Pass::Kernels("version", version::run),
    Pass::Function("standby kernels", parallel::standby::run),
];

const PASSES: &[Pass] = &[
    Pass::OutsideIn(LOOP_PASSES),
    Pass::Function("launches", launches::run),
    Pass::Merging("fuse", fuse::run, LOOP_PASSES),
    Pass::Function("transfers", transfers::run),
    Pass::Function("host versioning", host_versioning::run),
    Pass::Schedules("gpu", gpu::run),
    Pass::Schedules("cpu", cpu::run),
    Pass::Schedules("spot checks", gpu::set_agreements),
];

/// `observe` is shown the function after each pass, with that pass's name.
pub fn run<'h>(
    function: &mut Function,
    lower: &Lower<'h>,
    lower_call: &LowerCall<'h>,
    observe: &mut Observe<'h>,
) {
    Hooks { lower, lower_call, observe }.run(PASSES, function);
}
