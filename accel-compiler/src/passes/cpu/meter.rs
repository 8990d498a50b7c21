//! Chooses the long inner loops that count their work, so that a task can be stopped in them.

use crate::analysis::termination::{self, InnerLoop};
use crate::ir::{Charge, For, Kernel, Label, Stmt, Variant, runs_to_its_end, statements};
use std::collections::BTreeMap;

/// The trips that a loop which may vectorise is charged for at a time.
const STRIP: u32 = 4096;

/// Empty unless an iteration may go on for ever while another faults.
pub fn charges(kernel: &Kernel, variant: &Variant) -> BTreeMap<Label, Charge> {
    let (nest, loops) = (&kernel.nest, kernel.loops_of_a_task(variant));
    if !variant.can_fault || loops.iter().all(|each| each.is_bounded) {
        return BTreeMap::new();
    }
    let is_simple = |statement: &Stmt| match statement {
        Stmt::For(inner) => loops.iter().all(|other| other.label != inner.label),
        _ => !matches!(statement, Stmt::Loop(..) | Stmt::Check(..)),
    };
    // A charge in each trip would keep such a loop from vectorising.
    let may_vectorise = |each: &For| {
        !each.range.inclusive
            && nest.ty(each.index).bits() >= 16
            && runs_to_its_end(each)
            && statements(&each.body).into_iter().all(is_simple)
    };
    let all = statements(&variant.body);
    let charge = |each: &InnerLoop| {
        let cost = termination::trip_cost(nest, each.body, &|_| 1);
        let is_limited = variant.runs_ahead && (each.is_erratic || each.is_within_erratic);
        let is_in_strips = all
            .iter()
            .any(|s| matches!(s, Stmt::For(own) if own.label == each.label && may_vectorise(own)));
        let (renews, strip) =
            (is_limited && !each.is_within_erratic, is_in_strips.then_some(STRIP));
        (each.label, Charge { cost, is_limited, renews, strip })
    };
    loops.iter().map(charge).collect()
}
