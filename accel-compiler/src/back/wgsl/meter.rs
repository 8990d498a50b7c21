//! Has a thread count its work, and give up once that exceeds the launch's budget.
//!
//! Nothing else stops a GPU thread: it may be waiting for ever in an iteration after one that panics, or be
//! about to outlast a watchdog. One that gives up leaves each loop at once and goes on with wrong values,
//! which keeps it in step with its workgroup. The runtime then undoes the launch.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{For, Label, Metering, Scalar, Stmt, runs_to_its_end};

/// Between two looks at the flags.
const WORK_BETWEEN_LOOKS: u32 = 1 << 16;
/// More than any budget, and little enough to add to one.
const MOST_CHARGED: u32 = 1 << 31;
/// What the runtime's `interface` says that the second flag is set to.
const OVER_BUDGET: u32 = 3;

impl Writer<'_> {
    /// The shader's text leaves `is_metered` for the runtime to define.
    pub(super) fn declare_meter(&self, out: &mut Text) {
        if self.meter.metering == Metering::Never {
            return;
        }
        out.line(format!(
            "\nvar<private> spent: u32 = 0u;
            var<private> next_look: u32 = {WORK_BETWEEN_LOOKS}u;

            fn can_spend(work: u32) -> bool {{
            spent += work;
            if is_metered && spent > next_look {{
            if spent > params.budget && (status[0] | status[1]) == 0u {{ status[1] = {OVER_BUDGET}u; }}
            if (status[0] | status[1]) != 0u {{
            spent = next_look;
            return false;
            }}
            next_look = spent + {WORK_BETWEEN_LOOKS}u;
            }}
            return true;
            }}"
        ));
    }

    /// For the top of a loop's body.
    pub(super) fn charge_trip(&self, label: Label, out: &mut Text) {
        self.charge_trips(label, 1, out);
    }

    pub(super) fn charge_trips(&self, label: Label, trips: u32, out: &mut Text) {
        if let Some(cost) = self.meter.costs.get(&label).map(|cost| cost * trips) {
            out.line(format!("if !can_spend({cost}u) {{ break; }}"));
        }
    }

    /// The body of a `loop` or a block.
    pub(super) fn charged_body(&self, label: Label, body: &[Stmt], out: &mut Text) {
        let Some(&repeats) = self.meter.repeats.get(&label) else {
            self.charge_trip(label, out);
            return self.block(body, Some(label), out);
        };
        self.charge_trips(label, repeats, out);
        for _ in 0..repeats {
            out.line("{");
            self.block(body, Some(label), out);
            out.line("}");
        }
    }

    /// The loop, charged for all its trips at once if nothing but a fault ends it early.
    pub(super) fn charged_loop(&self, each: &For, out: &mut Text) {
        let cost = self.meter.costs.get(&each.label);
        let Some(cost) = cost.filter(|_| runs_to_its_end(each)) else {
            return self.counted_loop(each, out);
        };
        let (ty, wide) = (self.kept(each.index), register(self.kept(each.index)).unsigned());
        let [start, end] = [each.range.start, each.range.end].map(|bound| self.operand(bound, ty));
        let [first, last] =
            ["first_trip", "last_trip"].map(|name| self.cast(name, register(ty), wide));
        let trips = format!("min({last} - {first}, {})", MOST_CHARGED / cost);
        out.line(format!(
            "{{\nlet first_trip = {start};\nlet last_trip = {end};
            if can_spend(select(0u, {}, first_trip < last_trip) * {cost}u) {{",
            self.cast(&trips, wide, Scalar::U32)
        ));
        self.counted_loop(each, out);
        out.line("}\n}");
    }

    /// The body of a loop that [`Self::charged_loop`] prints.
    pub(super) fn counted_body(&self, each: &For, out: &mut Text) {
        if !runs_to_its_end(each) {
            self.charge_trip(each.label, out);
        }
        self.block(&each.body, Some(each.label), out);
    }
}
