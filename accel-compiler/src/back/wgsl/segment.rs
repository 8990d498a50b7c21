//! A loop that a workgroup's threads share. They go through it in rounds, a few iterations each.
//!
//! All threads run the statements before the loop alike, and only the first those after the last. No
//! thread may leave before a barrier, so inside the loop a fault or a `continue` ends one iteration.

use super::round::{Round, SIDE, repeated};
use super::scalars::{load_shared, shared, store_shared};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Binary, For, Reduction, Scalar, Segment, Task, VarId, WORKGROUP_SIZE};
use std::collections::BTreeSet;

impl Writer<'_> {
    pub(super) fn declare_segments(&self, out: &mut Text) {
        self.declare_bins(out);
        self.chain().into_iter().for_each(|chain| chain.declare(out));
        let mut declared = BTreeSet::new();
        self.kernel
            .schedule
            .segments
            .iter()
            .for_each(|segment| self.declare_segment(segment, &mut declared, out));
    }

    fn declare_segment(&self, segment: &Segment, declared: &mut BTreeSet<VarId>, out: &mut Text) {
        let items = segment.items_per_thread() * WORKGROUP_SIZE;
        // Unused slots keep threads that stride through an array in different banks.
        for found in segment.exchanged().into_iter().filter(|found| declared.insert(found.variable))
        {
            let (name, ty) = (self.variable_name(found.variable), shared(found.ty));
            out.line(format!(
                "var<workgroup> threads_{name}: array<{ty}, {}>;
                var<workgroup> rows_{name}: array<{ty}, {SIDE}>;",
                WORKGROUP_SIZE + SIDE
            ));
            if segment.starts().iter().any(|start| start.1 == found.variable) {
                out.line(format!("var<workgroup> row_starts_{name}: array<{ty}, {SIDE}>;"));
            }
            if segment.shares_terms() {
                out.line(format!(
                    "var<workgroup> items_{name}: array<{ty}, {}>;",
                    items + items / 32
                ));
            }
        }
    }

    pub(super) fn segment_loop(&self, segment: &Segment, each: &For, out: &mut Text) {
        let ty = self.kept(each.index);
        let (start, end) = (self.operand(each.range.start, ty), self.operand(each.range.end, ty));
        let count = self.cast(
            &self.binary(Binary::Sub, &format!("max({end}, {start})"), &start, ty),
            ty,
            Scalar::U32,
        );
        let chain = self.chain();
        match &chain {
            Some(chain) => chain.open_link(&count, each, out),
            None => out.line(format!("{{\nlet count = {count};")),
        }
        let variables = &segment.exchanged();
        // A count's carry is that of one round, and is added to its `earlier` after each.
        let kept = |name: &str, found: &Reduction| match segment.counts.contains(&found.variable) {
            true => format!("earlier_{name}"),
            false => format!("carry_{name}"),
        };
        self.for_all(variables, out, |name, found| format!("var {} = {name};", kept(name, found)));
        if let Task::Fold(_) = segment.task {
            self.for_all(variables, out, |name, found| {
                format!("{name} = {};", self.identity(found))
            });
        }
        self.open_bins(out);

        let step = segment.items_per_thread() * WORKGROUP_SIZE;
        out.line(if chain.is_some() { "var base = link * link_length;" } else { "var base = 0u;" });
        if Segment::is_light(&each.body) || segment.has_short_rounds {
            out.line(format!("for (; base + {step}u <= count; base += {step}u) {{"));
            Round { writer: self, segment, each, is_full: true }.print(out);
            out.line("}");
        }
        out.line(format!("for (; base < count; base += {step}u) {{"));
        Round { writer: self, segment, each, is_full: false }.print(out);
        out.line("}");

        if let Task::Fold(variables) = &segment.task
            && !variables.is_empty()
            && !segment.shares_terms()
        {
            self.for_all(variables, out, |name, _| format!("var own_{name} = {name};"));
            self.scan_threads(segment, out);
        }
        self.for_all(variables, out, |name, found| format!("{name} = {};", kept(name, found)));
        self.close_bins(out);
        chain.iter().for_each(|chain| chain.close_link(out));
        // The threads' totals must have been read before another loop leaves its own there.
        let is_last =
            self.kernel.schedule.segments.last().is_some_and(|last| last.label == segment.label);
        if !is_last || variables.is_empty() || !self.kernel.reductions().is_empty() {
            out.line("workgroupBarrier();");
        }
        out.line(if is_last { "}\nif lane != 0u { return; }" } else { "}" });
    }

    pub(super) fn identity(&self, found: &Reduction) -> String {
        self.constant(found.operator.identity(found.ty))
    }

    pub(super) fn for_all(
        &self,
        variables: &[Reduction],
        out: &mut Text,
        code: impl Fn(&str, &Reduction) -> String,
    ) {
        variables
            .iter()
            .for_each(|found| out.line(code(&self.variable_name(found.variable), found)));
    }

    /// Makes `own` the carry and all earlier threads' totals, and adds all the totals to the carry.
    pub(super) fn scan_threads(&self, segment: &Segment, out: &mut Text) {
        let variables = &segment.exchanged();
        let own_slot = |name: &str| format!("threads_{name}[lane + lane / {SIDE}u]");
        self.for_all(variables, out, |name, found| {
            store_shared(&own_slot(name), &format!("own_{name}"), found.ty)
        });
        out.line("workgroupBarrier();");
        self.for_all(variables, out, |name, found| {
            let at = |k| format!("threads_{name}[lane * {}u + {k}u]", SIDE + 1);
            let loads =
                repeated(SIDE, |k| format!("let term{k} = {};", load_shared(&at(k), found.ty)));
            let steps = repeated(SIDE, |k| {
                let next = self.combined(found, "row", &format!("term{k}"));
                format!("{}\nrow = {next};", store_shared(&at(k), "row", found.ty))
            });
            let total = store_shared(&format!("rows_{name}[lane]"), "row", found.ty);
            format!(
                "if lane < {SIDE}u {{\n{loads}var row = {};\n{steps}{total}\n}}",
                self.identity(found)
            )
        });
        out.line("workgroupBarrier();");
        self.for_all(variables, out, |name, found| {
            let (own, carry) = (format!("own_{name}"), format!("carry_{name}"));
            let rows = repeated(SIDE, |k| {
                let next = self.combined(
                    found,
                    &carry,
                    &load_shared(&format!("rows_{name}[{k}]"), found.ty),
                );
                format!(
                    "{own} = select({own}, {carry}, lane / {SIDE}u == {k}u);\n{carry} = {next};"
                )
            });
            let row_start = match segment.starts().iter().any(|start| start.1 == found.variable) {
                true => format!(
                    "if lane % {SIDE}u == 0u {{ row_starts_{name}[lane / {SIDE}u] = {own}; }}\n"
                ),
                false => String::new(),
            };
            format!(
                "{rows}{row_start}{own} = {};",
                self.combined(found, &own, &load_shared(&own_slot(name), found.ty))
            )
        });
    }
}
