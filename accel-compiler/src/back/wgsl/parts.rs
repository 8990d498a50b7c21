//! A contraction with few items and many trips, which several workgroups share.
//!
//! In stage 0 each makes a part of a tile's trips, from the operators' identities. In stage 1 a few threads
//! combine each item's partial results, and one of them runs its `end`.

use super::contraction::Staged;
use super::library::Routine;
use super::pieces::{Advance, fetched, is_live};
use super::scalars::{load_shared, shared, store_shared};
use crate::back::Text;
use crate::ir::{Binary, Reduction};

/// The threads for an item in stage 1, as the runtime has it.
const COMBINERS: u32 = 8;

impl Staged<'_> {
    /// Each accumulator with its name, and with the position of its first word among an item's.
    fn accumulators(&self) -> impl Iterator<Item = (&Reduction, String, u32)> {
        self.of.accumulators.iter().scan(0, |words, found| {
            let first = std::mem::replace(words, *words + found.ty.bits().div_ceil(32));
            Some((found, self.writer.variable_name(found.variable), first))
        })
    }

    fn identity(&self, found: &Reduction) -> String {
        self.writer.constant(found.operator.identity(found.ty))
    }

    pub(super) fn declare_parts(&self, out: &mut Text) {
        let (writer, threads) = (self.writer, self.writer.mapping.workgroup);
        let extents: Vec<_> =
            (0..self.of.counters.len()).map(|d| format!("params.extent{d}")).collect();
        let words: u32 = self.accumulators().map(|(found, ..)| found.ty.bits().div_ceil(32)).sum();
        out.line(format!(
            "\nfn items() -> u32 {{\nreturn {};\n}}
            fn slot(part: u32, word: u32, item: u32) -> u32 {{\nreturn (part * {words}u + word) * items() + item;\n}}
            fn hand_on(state: State, part: u32, item: u32) {{",
            extents.join(" * ")
        ));
        for (found, name, word) in self.accumulators() {
            out.line(format!(
                "let words_{name} = {};",
                writer.packed(&format!("state.{name}"), found.ty)
            ));
            for half in 0..found.ty.bits().div_ceil(32) {
                out.line(format!(
                    "partials[slot(part, {}u, item)] = words_{name}[{half}];",
                    word + half
                ));
            }
        }
        out.line("}");
        for (found, name, _) in self.accumulators() {
            out.line(format!(
                "var<workgroup> combined_{name}: array<{}, {threads}>;",
                shared(found.ty)
            ));
        }
        self.declare_combine(out);
    }

    fn declare_combine(&self, out: &mut Text) {
        let (writer, each) = (self.writer, self.writer.mapping.workgroup / COMBINERS);
        out.line(format!(
            "\nfn combine(tile: u32, lane: u32) {{\nlet item = tile * {each}u + lane % {each}u;"
        ));
        for (found, name, _) in self.accumulators() {
            out.line(format!("var {name} = {};", self.identity(found)));
        }
        out.line(format!(
            "for (var part = lane / {each}u; part < params.parts && item < items(); part += {COMBINERS}u) {{"
        ));
        for (found, name, word) in self.accumulators() {
            let [low, high] =
                [word, word + 1].map(|word| format!("partials[slot(part, {word}u, item)]"));
            out.line(format!(
                "{name} = {};",
                writer.combined(found, &name, &writer.unpacked(&low, &high, found.ty))
            ));
        }
        out.line("}");
        for (found, name, _) in self.accumulators() {
            out.line(store_shared(&format!("combined_{name}[lane]"), &name, found.ty));
        }
        out.line(format!(
            "workgroupBarrier();
            if lane >= {each}u || item >= items() {{ return; }}
            find_batch(item / size.x / size.y);
            let place = meet(across(item % size.x), down(item / size.x % size.y));
            var state = begin(place);"
        ));
        let mut are_finite = Vec::new();
        for (found, name, _) in self.accumulators() {
            let own = format!("state.{name}");
            for combiner in 0..COMBINERS {
                let other =
                    load_shared(&format!("combined_{name}[lane + {}u]", combiner * each), found.ty);
                out.line(format!("{own} = {};", writer.combined(found, &own, &other)));
            }
            if found.rounding() == Some(Binary::Add) {
                are_finite.push(writer.call(Routine::IsFinite(found.ty), &[&own]));
            }
        }
        if !are_finite.is_empty() {
            // The sum may have left its range in this order only.
            out.line(format!(
                "if {} && !({}) {{\nstate = begin(place);",
                is_live(self.of, "state"),
                are_finite.join(" && ")
            ));
            (0..self.of.loops.len())
                .for_each(|level| out.line(format!("trips{level} = range{level}(batch);")));
            let fetch = |panel| format!(", {}", fetched(panel, "place", "trip_at(done)"));
            out.line(format!(
                "for (var done = 0u; done < {}; done += 1u) {{
                {}\n}}\n}}",
                self.total(),
                Advance::of(self.of).call(
                    "state",
                    ["place", "trip_at(done)"],
                    &self.of.panels.iter().map(fetch).collect::<String>()
                )
            ));
        }
        out.line("end(state, place);\n}");
    }

    /// Defines `done` and `total` as the first trip of the workgroup's part, and the one after its last.
    pub(super) fn begin_part(&self, out: &mut Text) {
        for (row, column) in self.items() {
            for (found, name, _) in self.accumulators() {
                out.line(format!("state{row}_{column}.{name} = {};", self.identity(found)));
            }
        }
        let depth = self.tiling.depth;
        out.line(format!(
            "let trips = {};
            let span = (trips + params.parts * {depth}u - 1u) / (params.parts * {depth}u) * {depth}u;
            var done = min(part * span, trips);
            let total = min(done + span, trips);",
            self.total()
        ));
    }
}
