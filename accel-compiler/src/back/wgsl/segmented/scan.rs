//! A shared loop that looks at its accumulators. Each round finds its iterations' own terms, scans them in a
//! butterfly, and runs the iterations.
//!
//! In several parts, one stage finds their totals, the next adds those up in turn, and a third runs the loop.

use super::rounds::Rounds;
use crate::back::Text;
use crate::ir::{Reduction, RowScan};

/// The parts whose totals are loaded at a time.
const PARTS_AHEAD: u32 = 16;

impl Rounds<'_> {
    fn with(self, found: &Reduction, parts: &[&str]) -> String {
        let (last, outer) = parts.split_last().expect("there is a term");
        outer.iter().rfold((*last).to_owned(), |inner, part| {
            self.segments.writer.combined(found, part, &inner)
        })
    }

    pub(super) fn scan(self, scan: &RowScan, out: &mut Text) {
        let Self { segments, each, stage, first_word, .. } = self;
        let names = &segments.typed(&each.results());
        let named = |prefix: &str| {
            names.iter().map(|(name, ty)| (format!("{prefix}{name}"), *ty)).collect::<Vec<_>>()
        };
        out.line(format!(
            "if !is_whole & (params.stage == {}u) {{\nif is_real & (rank == 0u) {{",
            stage + 1
        ));
        self.add_up_parts(out);
        out.line(format!("{}}}\nreturn;\n}}", segments.publish(names, first_word, "params.parts")));

        self.for_accumulators(out, |name, found| {
            format!(
                "var origin_{name} = {name};\nvar carry_{name} = {};",
                segments.writer.identity(found)
            )
        });
        out.line(format!("let is_applied = is_whole | (params.stage == {}u);\nif is_applied & !is_whole & is_real {{", stage + 2));
        segments.receive(names, first_word, "part", out);
        self.for_accumulators(out, |name, _| format!("origin_{name} = other_{name};"));
        out.line(format!("}}\nif is_applied | (params.stage == {stage}u) {{"));
        self.start_places(out);
        out.line(format!(
            "for (var round = 0u; round < span; round += {}u * width) {{\nlet base = first + round + rank;",
            self.items().end
        ));
        self.round(scan, out);
        out.line("}");
        self.note_filled(out);
        out.line(format!(
            "}}\nif !is_whole & (params.stage == {stage}u) {{\nif is_real & (rank == 0u) {{\n{}}}\nreturn;\n}}",
            segments.publish(&named("carry_"), first_word, "part")
        ));
        self.for_accumulators(out, |name, found| {
            format!(
                "{name} = {};",
                self.with(found, &[&format!("origin_{name}"), &format!("carry_{name}")])
            )
        });
        out.line("if !is_whole & is_real {");
        self.take_total(out);
        out.line("}");
    }

    /// Replaces each part's total by its origin, on one thread.
    fn add_up_parts(self, out: &mut Text) {
        let (segments, names) = (self.segments, &self.segments.typed(&self.each.results()));
        out.line(format!("for (var other = 0u; other < params.parts; other += {PARTS_AHEAD}u) {{"));
        for ahead in 0..PARTS_AHEAD {
            let own: Vec<_> =
                names.iter().map(|(name, ty)| (format!("{ahead}_{name}"), *ty)).collect();
            segments.receive(
                &own,
                self.first_word,
                &format!("min(other + {ahead}u, params.parts - 1u)"),
                out,
            );
        }
        for ahead in 0..PARTS_AHEAD {
            let part = format!("other + {ahead}u");
            out.line(format!(
                "if {part} < params.parts {{\n{}",
                segments.publish(names, self.first_word, &part)
            ));
            self.for_accumulators(out, |name, found| {
                format!("{name} = {};", self.with(found, &[name, &format!("other_{ahead}_{name}")]))
            });
            out.line("}");
        }
        out.line("}");
    }

    fn round(self, scan: &RowScan, out: &mut Text) {
        let (segments, writer) = (self.segments, self.segments.writer);
        let (is_live, mut totals) = (segments.name(segments.of.roles.is_live), Vec::new());
        self.load(out);
        for item in self.items() {
            self.for_accumulators(out, |name, found| {
                format!("{name} = {};", writer.identity(found))
            });
            out.line(format!(
                "if has{item} & {is_live} {{ summary{}({}); }}",
                self.number,
                self.arguments(item)
            ));
            self.for_accumulators(out, |name, found| {
                let identity = writer.identity(found);
                format!("var total{item}_{name} = {name};\nvar to{item}_{name} = {name};\nvar before{item}_{name} = {identity};")
            });
            totals.extend(
                self.each.accumulators.iter().map(|found| {
                    (format!("total{item}_{}", segments.name(found.variable)), found.ty)
                }),
            );
        }
        segments.open_butterfly(&totals, out);
        for item in self.items() {
            self.for_accumulators(out, |name, found| {
                let [total, to, before] =
                    ["total", "to", "before"].map(|part| format!("{part}{item}_{name}"));
                let other = format!("other_{total}");
                let shifted = |own: &str| {
                    format!(
                        "{own} = select({own}, {}, is_upper);\n",
                        self.with(found, &[&other, own])
                    )
                };
                let [low, high] = [[&total, &other], [&other, &total]]
                    .map(|[a, b]| format!("select({a}, {b}, is_upper)"));
                format!(
                    "{}{}{total} = {};",
                    shifted(&to),
                    shifted(&before),
                    self.with(found, &[&low, &high])
                )
            });
        }
        out.line("}");
        for item in self.items() {
            let running = |found: &Reduction, part: &str| {
                let name = segments.name(found.variable);
                self.with(
                    found,
                    &[
                        &format!("origin_{name}"),
                        &format!("carry_{name}"),
                        &format!("{part}{item}_{name}"),
                    ],
                )
            };
            let all = || self.each.accumulators.iter();
            let starts: String = all()
                .map(|found| {
                    format!("{} = {};\n", segments.name(found.variable), running(found, "before"))
                })
                .collect();
            let ends =
                scan.ends.iter().filter_map(|end| all().find(|found| found.variable == end.1));
            let ends: String = ends.map(|found| format!(", {}", running(found, "to"))).collect();
            out.line("if is_applied {");
            self.iterate(item, &starts, &ends, out);
            out.line("}");
            self.for_accumulators(out, |name, found| {
                format!(
                    "carry_{name} = {};",
                    self.with(found, &[&format!("carry_{name}"), &format!("total{item}_{name}")])
                )
            });
        }
    }
}
