//! Gives a kernel its fast and checked variants, and the launch all that it must find out.

use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{coverage, faults, footprint, magnitudes, width};
use crate::ir::prelude::*;
use std::collections::BTreeSet;

pub fn version(kernel: &mut Kernel) {
    let Kernel { nest, op, dimensions, launch, fast, checked, .. } = kernel;
    let (reach, mut ranges) = (Reach::new(nest), Ranges::resume(nest, dimensions, launch));
    let extent = |dimension: &Dimension| {
        let range = nest.counted_loop(dimension.label).range;
        let limit = nest.uniform_limit(range.end).unwrap_or(range.end);
        let [start, mut end, ends] =
            [range.start, limit, range.end].map(|bound| ranges.of(bound, &Guards::default()));
        // A limit may be far beyond any end, as in `chunks(usize::MAX)`.
        if limit != range.end {
            let peak = ranges.add(Node::Peak(ends));
            end = ranges.add(Node::Binary(Min, end, peak, nest.ty(limit)));
        }
        Extent { start, end, inclusive: range.inclusive }
    };
    launch.extents = dimensions.iter().map(extent).collect();

    let may_be_undone = op.reductions().iter().any(|reduction| reduction.tally.is_some())
        || magnitudes::are_checked(nest) && magnitudes::updates_in_place(nest);
    let (mut body, widths) = (nest.body.clone(), width::narrowed(&ranges, &reach));
    let labels: Vec<_> = dimensions.iter().map(|dimension| dimension.label).collect();
    launch.assumed = faults::hoist_checks(&mut body, &mut ranges, &reach);
    let of_checks = BTreeSet::from_iter(launch.assumed.iter().copied());
    launch.assumed.extend(width::conditions(&widths, &body, &labels, &mut ranges));
    let has_assumptions = !launch.assumed.is_empty();

    let mut seen = BTreeSet::new();
    launch.required.retain(|condition| seen.insert(condition.formula));
    launch.assumed.retain(|&formula| seen.insert(formula));
    launch.vital = match faults::are_decided_at_launch(nest, &body) {
        true => launch.assumed.iter().take_while(|formula| of_checks.contains(formula)).count(),
        false => 0,
    };
    launch.footprints = footprint::footprints(&mut ranges);
    launch.overwritten = coverage::overwritten(&mut ranges, &launch.footprints);
    launch.formulas = ranges.formulas;
    *fast = faults::variant(nest, body, widths, may_be_undone);
    *checked = has_assumptions
        .then(|| faults::variant(nest, nest.body.clone(), Widths::default(), may_be_undone));
}
