//! Has a task's long inner loops tell the runtime's `Meter` of their work, so that it can stop them.

use super::cpu::Printer;
use crate::analysis::termination::{self, InnerLoop};
use crate::back::Text;
use crate::ir::{For, Kernel, Label, Stmt, Variant, number, runs_to_its_end, statements};
use std::collections::BTreeMap;

/// The trips that a loop which may vectorise is charged for at a time.
const STRIP: u32 = 4096;

#[derive(Clone, Copy)]
pub struct Charge {
    /// Of one trip.
    cost: u32,
    /// Whether the work counts against an allowance, and whether that starts afresh with the loop.
    is_limited: bool,
    renews: bool,
}

/// Empty unless an iteration may go on for ever while another faults.
pub fn charges(kernel: &Kernel, variant: &Variant) -> BTreeMap<Label, Charge> {
    let loops = kernel.loops_of_a_task(variant);
    if !variant.can_fault || loops.iter().all(|each| each.is_bounded) {
        return BTreeMap::new();
    }
    let charge = |each: &InnerLoop| {
        let cost = termination::trip_cost(&kernel.nest, each.body, &|_| 1);
        let is_limited = variant.runs_ahead && (each.is_erratic || each.is_within_erratic);
        (each.label, Charge { cost, is_limited, renews: is_limited && !each.is_within_erratic })
    };
    loops.iter().map(charge).collect()
}

impl Printer<'_> {
    /// For the place before a loop.
    pub(super) fn renew_allowance(&self, label: Label, out: &mut Text) {
        if self.charges.get(&label).is_some_and(|charge| charge.renews) {
            out.line("__meter.renew();");
        }
    }

    /// `trips` is an `i64`.
    pub(super) fn charge(&self, label: Label, trips: &str, out: &mut Text) {
        if let Some(Charge { cost, is_limited, .. }) = self.charges.get(&label) {
            out.line(format!(
                "if !__meter.spend({trips} * {cost}, {is_limited}) {{ return false; }}"
            ));
        }
    }

    /// Whether the loop is charged, and a charge in each trip would keep it from vectorising.
    pub(super) fn wants_strips(&self, each: &For) -> bool {
        let is_simple = |statement: &Stmt| match statement {
            Stmt::For(inner) => !self.charges.contains_key(&inner.label),
            _ => !matches!(statement, Stmt::Loop(..) | Stmt::Check(..)),
        };
        self.charges.contains_key(&each.label)
            && !each.range.inclusive
            && self.nest.ty(each.index).bits() >= 16
            && runs_to_its_end(each)
            && statements(&each.body).into_iter().all(is_simple)
    }

    pub(super) fn loop_in_strips(&self, each: &For, out: &mut Text) {
        let [index, start, end] =
            [each.index, each.range.start, each.range.end].map(|value| self.operand(value));
        let (ty, label) = (self.nest.ty(each.index), number(each.label));
        out.line(format!(
            "{{\nlet mut __next: {ty} = {start};\nwhile __next < {end} {{
            let __stop = ::core::cmp::Ord::min({ty}::saturating_add(__next, {STRIP}), {end});"
        ));
        self.charge(each.label, "((__stop - __next) as i64)", out);
        out.line(format!("'__l{label}: for {index} in __next..__stop {{"));
        self.block(&each.body, out);
        out.line("}\n__next = __stop;\n}\n}");
    }
}
