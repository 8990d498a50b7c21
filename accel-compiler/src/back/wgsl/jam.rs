//! A thread that runs a block of items through their loops together, a few trips at a time. What several
//! of them want, as in a sliding window, it loads once.

use super::pieces::{Advance, fetched, is_live};
use super::writer::Writer;
use crate::analysis::reuse;
use crate::back::Text;
use crate::ir::{Jam, Pieces, number};

impl Writer<'_> {
    pub(super) fn jammed(&self) -> &Pieces {
        self.kernel.schedule.jammed.as_ref().expect("the mapping was made from it")
    }

    pub(super) fn jammed_tile(&self, jam @ Jam { spans, interleaved, .. }: &Jam, out: &mut Text) {
        out.line(format!("var rest = tile * {}u + lane;", self.mapping.workgroup));
        self.corner(&self.kernel.schedule.grid.order, spans, out);
        let blocked = || (0..spans.len()).filter(|&d| spans[d] > 1 && Some(d) != *interleaved);
        if let Some(d) = *interleaved {
            out.line(format!(
                "base{d} /= {0}u;\nlet apart = (params.extent{d} + {0}u - 1u) / {0}u;",
                spans[d]
            ));
        }
        if blocked().next().is_some() {
            let is_narrow: Vec<_> =
                blocked().map(|d| format!("params.extent{d} < {}u", spans[d])).collect();
            out.line(format!("if {} {{", is_narrow.join(" || ")));
            self.one_by_one(jam, out);
            out.line("return;\n}");
        }
        // The last block moves back inside the edge, and drops the items that the one before it has.
        blocked().for_each(|d| {
            out.line(format!("let shifted{d} = min(base{d}, params.extent{d} - {}u);", spans[d]))
        });

        let items = reuse::items(spans);
        for (item, shifts) in items.iter().enumerate() {
            let (offsets, is_own): (Vec<_>, Vec<_>) = (shifts.iter().enumerate())
                .map(|(d, shift)| match spans[d] {
                    1 => (format!("base{d}"), "true".to_owned()),
                    _ if Some(d) == *interleaved => {
                        let offset = format!("base{d} + {shift}u * apart");
                        (
                            format!("min({offset}, params.extent{d} - 1u)"),
                            format!("{offset} < params.extent{d}"),
                        )
                    }
                    _ => (
                        format!("shifted{d} + {shift}u"),
                        format!("shifted{d} + {shift}u >= base{d}"),
                    ),
                })
                .unzip();
            out.line(format!("let place{item} = Place({});", offsets.join(", ")));
            out.line(format!("let is_own{item} = ({});", is_own.join(") & (")));
        }
        self.run_together(jam, &items, out);
        (0..items.len()).for_each(|item| {
            out.line(format!("if is_own{item} {{ end(state{item}, place{item}); }}"))
        });
    }

    /// For a space that is narrower than a block.
    fn one_by_one(&self, Jam { spans, interleaved, .. }: &Jam, out: &mut Text) {
        for (d, span) in spans.iter().enumerate() {
            let step = if Some(d) == *interleaved { "apart" } else { "1u" };
            out.line(format!(
                "for (var offset{d} = base{d}; offset{d} < min(params.extent{d}, base{d} + {span}u * {step}); offset{d} += {step}) {{"
            ));
        }
        out.line(format!("let place0 = Place({});", self.offsets("").join(", ")));
        let alone = Jam { spans: vec![1; spans.len()], interleaved: None, unrolled: 1 };
        self.run_together(&alone, &reuse::items(&alone.spans), out);
        out.line(format!("end(state0, place0);{}", "\n}".repeat(spans.len())));
    }

    /// Each item counts its trips from its own first, and all go on until the last has had its own.
    fn run_together(&self, jam: &Jam, items: &[Vec<u32>], out: &mut Text) {
        let (of, unrolled) = (self.jammed(), jam.unrolled);
        (0..items.len())
            .for_each(|item| out.line(format!("var state{item} = begin(place{item});")));
        for level in 0..of.loops.len() {
            out.line(format!("var count{level} = 0;"));
            for item in 0..items.len() {
                let range = format!("range{level}_{item}");
                out.line(format!(
                    "let {range} = range{level}(place{item});
                    count{level} = max(count{level}, select(0, {range}.y - {range}.x, {}));",
                    is_live(of, &format!("state{item}"))
                ));
            }
        }
        let last = of.loops.len() - 1;
        for level in 0..last {
            out.line(format!(
                "for (var done{level} = 0; done{level} < count{level}; done{level} += 1) {{"
            ));
        }
        out.line(format!("var done{last} = 0;"));
        for trips in if unrolled > 1 { vec![unrolled, 1] } else { vec![1] } {
            out.line(format!(
                "for (; done{last} + {trips} <= count{last}; done{last} += {trips}) {{"
            ));
            self.make_trips(jam, items, trips, out);
            out.line("}");
        }
        out.line("}\n".repeat(last));
    }

    fn make_trips(&self, jam: &Jam, items: &[Vec<u32>], trips: u32, out: &mut Text) {
        let of = self.jammed();
        let runs: Vec<_> =
            (0..trips).flat_map(|trip| (0..items.len()).map(move |item| (item, trip))).collect();
        for (run, (item, trip)) in runs.iter().enumerate() {
            let at: Vec<_> = (0..of.loops.len())
                .map(|level| format!("range{level}_{item}.x + done{level}"))
                .collect();
            out.line(format!("let trip{run} = Trip({} + {trip});", at.join(", ")));
        }
        let mut operands = vec![String::new(); runs.len()];
        for panel in &of.panels {
            let sources = reuse::in_block(of, panel.value, jam.interleaved, items, &runs);
            for (run, source) in sources.into_iter().enumerate() {
                let name = format!("shared{}_{source}", number(panel.value));
                if source == run {
                    let value =
                        fetched(panel, &format!("place{}", runs[run].0), &format!("trip{run}"));
                    out.line(format!("let {name} = {value};"));
                }
                operands[run] += &format!(", {name}");
            }
        }
        let advance = Advance::of(of);
        for (run, ((item, _), operands)) in runs.iter().zip(operands).enumerate() {
            out.line(advance.call(
                &format!("state{item}"),
                [&format!("place{item}"), &format!("trip{run}")],
                &operands,
            ));
        }
    }
}
