//! A shared loop that accumulates or selects. Its threads' results meet in a butterfly, and its parts' in
//! the next stage.

use super::rounds::Rounds;
use super::segments::BARRIER;
use crate::back::Text;
use crate::back::wgsl::library::Routine;
use crate::ir::{Reduction, Retry};

impl Rounds<'_> {
    pub(super) fn for_accumulators(
        self,
        out: &mut Text,
        line: impl Fn(&str, &Reduction) -> String,
    ) {
        self.segments.writer.for_all(&self.each.accumulators, out, line);
    }

    pub(super) fn is_last_stage(self, stage: u32) -> bool {
        self.segments.of.sharing.stages == Some(stage + 1)
    }

    pub(super) fn fold(self, out: &mut Text) {
        let Self { segments, each, stage, first_word, .. } = self;
        let (writer, names) = (segments.writer, &segments.typed(&each.results()));
        self.for_accumulators(out, |name, found| {
            format!("let start_{name} = {name};\n{name} = {};", writer.identity(found))
        });
        each.selections
            .iter()
            .for_each(|found| out.line(format!("{} = 0u;", segments.name(found.position))));
        out.line(format!("if is_whole | (params.stage == {stage}u) {{"));
        self.all_rounds(out);
        out.line(format!(
            "}} else if is_real & (params.stage == {}u) {{\nfor (var other = rank; other < params.parts; other += width) {{",
            stage + 1
        ));
        segments.receive(names, first_word, "other", out);
        self.join("false", out);
        out.line(format!("}}\n}}\nif is_whole | (params.stage <= {}u) {{", stage + 1));
        segments.butterfly(names, true, |out| self.join("is_upper", out), out);
        out.line(format!(
            "if !is_whole & (params.stage == {stage}u) {{\nif is_real & (rank == 0u) {{\n{}}}\nreturn;\n}}",
            segments.publish(names, first_word, "part")
        ));
        self.for_accumulators(out, |name, found| {
            format!("{name} = {};", writer.combined(found, &format!("start_{name}"), name))
        });
        each.retry.iter().for_each(|retry| self.retry(retry, out));
        if !self.is_last_stage(stage + 1) {
            out.line(format!(
                "if !is_whole {{\nif is_real & (rank == 0u) {{\n{}}}\nreturn;\n}}\n}} else if is_real {{",
                segments.publish(names, first_word, "params.parts")
            ));
            self.take_total(out);
        }
        out.line("}");
    }

    pub(super) fn take_total(self, out: &mut Text) {
        let names = self.segments.typed(&self.each.results());
        self.segments.receive(&names, self.first_word, "params.parts", out);
        names.iter().for_each(|(name, _)| out.line(format!("{name} = other_{name};")));
    }

    /// Takes in each `other_NAME`, which comes first if `is_earlier`.
    fn join(self, is_earlier: &str, out: &mut Text) {
        let segments = self.segments;
        self.for_accumulators(out, |name, found| {
            format!("{name} = {};", segments.joined(found, name, is_earlier))
        });
        for found in &self.each.selections {
            let [key, position] = [found.key, found.position].map(|id| segments.name(id));
            let [better, later] = [found.wants_greatest, found.wants_last]
                .map(|is_more| if is_more { '>' } else { '<' });
            out.line(format!(
                "let wins_{key} = (other_{key} {better} {key}) | ((other_{key} == {key}) & (other_{position} {later} {position}));
                if (other_{position} != 0u) & (({position} == 0u) | wins_{key}) {{"
            ));
            for &id in [found.key, found.position].iter().chain(&found.followers) {
                out.line(format!("{0} = other_{0};", segments.name(id)));
            }
            out.line("}");
        }
    }

    fn retry(self, Retry { sums, waits, .. }: &Retry, out: &mut Text) {
        let (segments, barrier) = (self.segments, if *waits { BARRIER } else { "" });
        let is_finite = sums.iter().map(|&id| {
            segments
                .writer
                .call(Routine::IsFinite(segments.of.nest.variables[id].ty), &[&segments.name(id)])
        });
        let is_live = segments.name(segments.of.roles.is_live);
        out.line(format!(
            "{barrier}\nif (count > 0u) & {is_live} & !({}) {{",
            is_finite.collect::<Vec<_>>().join(" & ")
        ));
        self.for_accumulators(out, |name, _| format!("{name} = start_{name};"));
        out.line(format!("in_order{}();\n}}\n{barrier}", self.number));
    }
}
