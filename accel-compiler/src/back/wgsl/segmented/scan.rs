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
            "for (var round = 0u; round < span; round += {}u * width) {{\nlet base = first + round + {};",
            self.items().end, self.lead()
        ));
        self.round(scan, out);
        out.line("}");
        self.after_rounds(out);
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
        let (is_live, is_blocked) =
            (segments.name(segments.of.roles.is_live), segments.of.sharing.is_blocked);
        self.places(out);
        for item in self.items() {
            self.for_accumulators(out, |name, found| {
                format!("var own{item}_{name} = {};", writer.identity(found))
            });
        }
        out.line(format!("if has0 & {is_live} {{"));
        self.load(out);
        self.in_groups(out, |items, out| {
            for item in items {
                self.for_accumulators(out, |name, found| {
                    format!("{name} = {};", writer.identity(found))
                });
                self.open_item(item, out);
                out.line(format!("summary{}({});\n}}", self.number, self.arguments(item)));
                self.for_accumulators(out, |name, _| format!("own{item}_{name} = {name};"));
            }
        });
        out.line("}");
        // Neighbouring items are added up in their thread, so that only their total takes part.
        for item in self.items().skip(1).filter(|_| is_blocked) {
            self.for_accumulators(out, |name, found| {
                let [earlier, own] = [item - 1, item].map(|at| format!("own{at}_{name}"));
                format!("{own} = {};", self.with(found, &[&earlier, &own]))
            });
        }
        let stripes =
            if is_blocked { self.items().end - 1..self.items().end } else { self.items() };
        self.scan_threads(stripes.clone(), out);
        for stripe in stripes.clone() {
            self.for_accumulators(out, |name, found| {
                let [carry, total] = [format!("carry_{name}"), format!("total{stripe}_{name}")];
                format!(
                    "let carry{stripe}_{name} = {carry};\n{carry} = {};",
                    self.with(found, &[&carry, &total])
                )
            });
        }
        out.line(format!("if is_applied & has0 & {is_live} {{"));
        self.in_groups(out, |items, out| {
            items.for_each(|item| self.apply(scan, item, item.max(stripes.start), out))
        });
        out.line("}");
    }

    /// Finds each stripe's total and what comes before this thread in it, and adds that to its own terms.
    fn scan_threads(self, stripes: std::ops::Range<u32>, out: &mut Text) {
        let (segments, mut totals) = (self.segments, Vec::new());
        for stripe in stripes.clone() {
            self.for_accumulators(out, |name, found| {
                let (own, identity) =
                    (format!("own{stripe}_{name}"), segments.writer.identity(found));
                format!(
                    "var total{stripe}_{name} = {own};\nvar before{stripe}_{name} = {identity};"
                )
            });
            let names = segments.typed(&self.each.results()).into_iter();
            totals.extend(names.map(|(name, ty)| (format!("total{stripe}_{name}"), ty)));
        }
        let join = |out: &mut Text| {
            for stripe in stripes.clone() {
                self.for_accumulators(out, |name, found| {
                    let [total, before] =
                        ["total", "before"].map(|part| format!("{part}{stripe}_{name}"));
                    let other = format!("other_{total}");
                    let shifted = |own: &str| {
                        format!(
                            "{own} = select({own}, {}, is_upper);\n",
                            self.with(found, &[&other, own])
                        )
                    };
                    let items = if segments.of.sharing.is_blocked {
                        self.items()
                    } else {
                        stripe..stripe + 1
                    };
                    let own: String =
                        items.map(|item| shifted(&format!("own{item}_{name}"))).collect();
                    format!(
                        "{own}{}{total} = {};",
                        shifted(&before),
                        segments.joined(found, &total, "is_upper")
                    )
                });
            }
        };
        segments.butterfly(&totals, false, join, out);
    }

    /// Runs an iteration, whose term is part of that stripe's.
    fn apply(self, scan: &RowScan, item: u32, stripe: u32, out: &mut Text) {
        let (segments, is_blocked) = (self.segments, self.segments.of.sharing.is_blocked);
        let running = |found: &Reduction, within: &str| {
            let name = segments.name(found.variable);
            self.with(
                found,
                &[
                    &format!("origin_{name}"),
                    &format!("carry{stripe}_{name}"),
                    &format!("{within}_{name}"),
                ],
            )
        };
        let earlier = if is_blocked && item > 0 {
            format!("own{}", item - 1)
        } else {
            format!("before{stripe}")
        };
        let all = || self.each.accumulators.iter();
        let starts: String = all()
            .map(|found| {
                format!("{} = {};\n", segments.name(found.variable), running(found, &earlier))
            })
            .collect();
        let ends = scan.ends.iter().filter_map(|end| all().find(|found| found.variable == end.1));
        let ends: String =
            ends.map(|found| format!(", {}", running(found, &format!("own{item}")))).collect();
        self.iterate(item, &starts, &ends, out);
    }
}
