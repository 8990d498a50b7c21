//! A kernel's stencil, as the table that the runtime interprets.

use super::proof;
use super::tables::{array_position, list};
use crate::back::wgsl::Iteration;
use crate::ir::{Kernel, Stencil, Tap};

/// An expression of the runtime's `Option<&Stencil>`.
pub fn describe(kernel: &Kernel, iteration: Option<&Iteration>) -> String {
    let Some((stencil, Iteration { wgsl, library })) =
        kernel.schedule.stencil.as_ref().zip(iteration)
    else {
        return "::core::option::Option::None".to_owned();
    };
    let Stencil { loads, stores, .. } = &**stencil;
    let formulas = loads.iter().chain(stores).flat_map(|tap| [tap.index, tap.reach]);
    let (nodes, positions) = proof::table(&stencil.formulas, formulas.collect());
    let describe = |tap: &Tap| {
        format!(
            "__rt::Tap {{ array: {}, index: {}, reach: {}, loops: {}, feeds: {} }}",
            array_position(&kernel.nest, tap.array),
            positions[tap.index],
            positions[tap.reach],
            tap.loops.len(),
            tap.feeds
        )
    };
    let [loads, stores] = [loads, stores].map(|taps| list(taps.iter().map(describe)));
    format!(
        "::core::option::Option::Some(&__rt::Stencil {{ wgsl: {wgsl:?}, library: &{library:?}, \
        nodes: {nodes}, loads: {loads}, stores: {stores}, needs_regular_launch: {} }})",
        !kernel.is_fast(kernel.stencil_form().1)
    )
}
