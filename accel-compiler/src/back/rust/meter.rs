//! Has a task's long inner loops tell the runtime's `Meter` of their work, so that it can stop them.

use super::cpu::Printer;
use crate::back::Text;
use crate::ir::{Charge, For, Label, number};

impl Printer<'_> {
    pub(super) fn charge_of(&self, label: Label) -> Option<&Charge> {
        self.task?.charges.get(&label)
    }

    /// For the place before a loop.
    pub(super) fn renew_allowance(&self, label: Label, out: &mut Text) {
        if self.charge_of(label).is_some_and(|charge| charge.renews) {
            out.line("__meter.renew();");
        }
    }

    /// `trips` is an `i64`.
    pub(super) fn charge(&self, label: Label, trips: &str, out: &mut Text) {
        if let Some(Charge { cost, is_limited, .. }) = self.charge_of(label) {
            out.line(format!(
                "if !__meter.spend({trips} * {cost}, {is_limited}) {{ return false; }}"
            ));
        }
    }

    pub(super) fn loop_in_strips(&self, each: &For, strip: u32, out: &mut Text) {
        let [index, start, end] =
            [each.index, each.range.start, each.range.end].map(|value| self.operand(value));
        let (ty, label) = (self.nest.ty(each.index), number(each.label));
        out.line(format!(
            "{{\nlet mut __next: {ty} = {start};\nwhile __next < {end} {{
            let __stop = ::core::cmp::Ord::min({ty}::saturating_add(__next, {strip}), {end});"
        ));
        self.charge(each.label, "((__stop - __next) as i64)", out);
        out.line(format!("'__l{label}: for {index} in __next..__stop {{"));
        self.block(&each.body, out);
        out.line("}\n__next = __stop;\n}\n}");
    }
}
