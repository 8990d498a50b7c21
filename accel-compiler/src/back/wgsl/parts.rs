//! A contraction with few items and many trips, which several workgroups share.
//!
//! In stage 0 each makes a part of a tile's trips, from the operators' identities. In stage 1 `width` threads
//! combine each item's partial results, and one of them runs its `end`.
//!
//! With a fold it is the turns that they share. Stage 1 has a workgroup for each tile, with a thread for
//! each row, which combines the parts in order and runs `close`.

use super::contraction::Staged;
use super::library::Routine;
use super::pieces::{Advance, fetched, is_live};
use super::scalars::{load_shared, shared, store_shared};
use crate::back::Text;
use crate::ir::{Binary, Fold, FoldParts, Reduction, Scalar};

/// Those whose loads a thread makes together.
const PARTS_IN_FLIGHT: usize = 4;

/// What a part hands on, by name, with the position of its first word among an item's.
struct Partial {
    name: String,
    ty: Scalar,
    word: u32,
}

impl Staged<'_> {
    /// The accumulators. For an arg-min, the number of the last turn that was taken and its results follow.
    fn partials(&self) -> Vec<Partial> {
        let (writer, of) = (self.writer, self.of);
        let mut all: Vec<_> =
            of.accumulators.iter().map(|it| (writer.variable_name(it.variable), it.ty)).collect();
        if let Some(Fold { handed, parts: Some(FoldParts { is_taken: Some(_), .. }), .. }) =
            &of.fold
        {
            all.push(("winner".into(), Scalar::U32));
            all.extend(
                handed
                    .iter()
                    .map(|&it| (format!("won.{}", writer.value_name(it)), writer.kept(it))),
            );
        }
        let placed = all.into_iter().scan(0, |words, (name, ty)| {
            let word = std::mem::replace(words, *words + ty.bits().div_ceil(32));
            Some(Partial { name, ty, word })
        });
        placed.collect()
    }

    fn accumulators(&self) -> impl Iterator<Item = (&Reduction, Partial)> {
        self.of.accumulators.iter().zip(self.partials())
    }

    fn identity(&self, found: &Reduction) -> String {
        self.writer.constant(found.operator.identity(found.ty))
    }

    /// As `part` has handed it on for `item`.
    fn loaded(&self, &Partial { ty, word, .. }: &Partial) -> String {
        let [low, high] =
            [word, word + 1].map(|word| format!("partials[slot(part, {word}u, item)]"));
        self.writer.unpacked(&low, &high, ty)
    }

    /// Whether the float sums, if there are any, are in range. One may have left it in this order only.
    fn are_finite(&self, prefix: &str) -> Option<String> {
        let sums = self.accumulators().filter(|(found, _)| found.rounding() == Some(Binary::Add));
        let tests = sums.map(|(_, Partial { name, ty, .. })| {
            self.writer.call(Routine::IsFinite(ty), &[&format!("{prefix}{name}")])
        });
        tests.reduce(|a, b| format!("{a} && {b}"))
    }

    fn declare_hand_on(&self, out: &mut Text) {
        let (state, prefix) =
            if self.of.fold.is_some() { ("", "") } else { ("state: State, ", "state.") };
        let extents: Vec<_> =
            (0..self.of.counters.len()).map(|d| format!("params.extent{d}")).collect();
        let words: u32 = self.partials().iter().map(|it| it.ty.bits().div_ceil(32)).sum();
        out.line(format!(
            "\nfn items() -> u32 {{\nreturn {};\n}}
            fn slot(part: u32, word: u32, item: u32) -> u32 {{\nreturn (part * {words}u + word) * items() + item;\n}}
            fn hand_on({state}part: u32, item: u32) {{",
            extents.join(" * ")
        ));
        for Partial { name, ty, word } in self.partials() {
            let packed = self.writer.packed(&format!("{prefix}{name}"), ty);
            let words = format!("words_{}", name.replace('.', "_"));
            out.line(format!("let {words} = {packed};"));
            for half in 0..ty.bits().div_ceil(32) {
                out.line(format!(
                    "partials[slot(part, {}u, item)] = {words}[{half}];",
                    word + half
                ));
            }
        }
        out.line("}");
    }

    pub(super) fn declare_parts(&self, out: &mut Text) {
        self.declare_hand_on(out);
        let threads = self.writer.mapping.workgroup;
        for Partial { name, ty, .. } in self.partials() {
            out.line(format!("var<workgroup> combined_{name}: array<{}, {threads}>;", shared(ty)));
        }
        self.declare_combine(out);
    }

    fn declare_combine(&self, out: &mut Text) {
        let (writer, threads) = (self.writer, self.writer.mapping.workgroup);
        out.line(format!(
            "\nfn combine(tile: u32, lane: u32) {{
            let each = {threads}u / params.width;
            let item = tile * each + lane % each;"
        ));
        for (found, Partial { name, .. }) in self.accumulators() {
            out.line(format!("var {name} = {};", self.identity(found)));
        }
        let take_part: String = self
            .accumulators()
            .map(|(found, own)| {
                format!(
                    "{} = {};\n",
                    own.name,
                    writer.combined(found, &own.name, &self.loaded(&own))
                )
            })
            .chain(["part += params.width;\n".to_owned()])
            .collect();
        out.line(format!(
            "var part = select(params.parts, lane / each, item < items());
            while part + {}u * params.width < params.parts {{\n{}}}
            while part < params.parts {{\n{take_part}}}",
            PARTS_IN_FLIGHT - 1,
            take_part.repeat(PARTS_IN_FLIGHT)
        ));
        for (found, Partial { name, .. }) in self.accumulators() {
            out.line(store_shared(&format!("combined_{name}[lane]"), &name, found.ty));
        }
        out.line(
            "workgroupBarrier();
            if lane >= each || item >= items() {{ return; }}
            find_batch(item / size.x / size.y);
            let place = meet(across(item % size.x), down(item / size.x % size.y));
            var state = begin(place);
            for (var other = lane; other < each * params.width; other += each) {",
        );
        for (found, Partial { name, .. }) in self.accumulators() {
            let own = format!("state.{name}");
            let other = load_shared(&format!("combined_{name}[other]"), found.ty);
            out.line(format!("{own} = {};", writer.combined(found, &own, &other)));
        }
        out.line("}");
        if let Some(are_finite) = self.are_finite("state.") {
            out.line(format!(
                "if {} && !({are_finite}) {{\nstate = begin(place);",
                is_live(self.of, "state"),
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
            for (found, Partial { name, .. }) in self.accumulators() {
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

    /// Declares `take_part`, which folds in what one part has handed on.
    pub(super) fn declare_fold_parts(&self, out: &mut Text) {
        let all = self.partials();
        let of_winner = &all[self.of.accumulators.len()..];
        if !of_winner.is_empty() {
            out.line("var<private> winner: u32;\nvar<private> won: Handed;");
        }
        if self.are_finite("").is_some() {
            out.line("var<workgroup> retries: atomic<u32>;");
        }
        self.declare_hand_on(out);
        out.line("\nfn take_part(part: u32, item: u32, own: Place) {");
        for (found, own) in self.accumulators() {
            let next = self.writer.combined(found, &own.name, &self.loaded(&own));
            out.line(format!("let next_{} = {next};", own.name));
        }
        of_winner.iter().for_each(|it| out.line(format!("{} = {};", it.name, self.loaded(it))));
        if !of_winner.is_empty() {
            out.line("if winner != 0u { end(won, meet(across(winner - 1u), own)); }");
        }
        // That turn's terms are among those of its part.
        self.accumulators().for_each(|(_, it)| out.line(format!("{0} = next_{0};", it.name)));
        out.line("}");
    }

    /// Has the workgroup run the turns from `corner.x` to `stop`, for the rows whose thread `folds`.
    pub(super) fn begin_fold_part(&self, parts: &FoldParts, out: &mut Text) {
        let width = self.tiling.sides[0];
        out.line(format!(
            "let item = rest * size.y + corner.y + lane;
            var stop = 0u;
            var folds = has_row;
            if params.stage == 0u {{
            let span = ((size.x + {}u) / {width}u + params.parts - 1u) / params.parts * {width}u;
            corner.x = min(part * span, size.x);
            stop = min(corner.x + span, size.x);",
            width - 1
        ));
        for (found, Partial { name, .. }) in self.accumulators() {
            out.line(format!("{name} = {};", self.identity(found)));
        }
        if let Some(is_taken) = parts.is_taken {
            out.line(format!("winner = 0u;\n{} = false;", self.writer.variable_name(is_taken)));
        }
        out.line(
            "} else if has_row {
            for (var other = 0u; other < params.parts; other += 1u) { take_part(other, item, own); }
            }",
        );
        let Some(are_finite) = self.are_finite("") else { return };
        // Rows whose sums are out of range start again, and the workgroup runs all turns for them.
        out.line(format!(
            "workgroupBarrier();
            if lane == 0u {{ atomicStore(&retries, 0u); }}
            workgroupBarrier();
            if params.stage == 1u {{
            folds = has_row && !({are_finite});
            if folds {{\nopen(own);\natomicStore(&retries, 1u);\n}}
            }}
            workgroupBarrier();
            if atomicLoad(&retries) != 0u {{ stop = size.x; }}"
        ));
    }
}
