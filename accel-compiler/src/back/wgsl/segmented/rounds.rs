//! A shared loop. In each round a thread takes a few iterations, and makes their loads first.

use super::segments::Segments;
use crate::back::Text;
use crate::back::wgsl::scalars::register;
use crate::ir::{
    Binary, Code, Fetch, KeptRow, Lifetime, Range, Scalar, SharedLoop, Value, number, words,
};

/// A launch with short segments skips a round's iterations in groups of this many.
const GROUP: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Rounds<'a> {
    pub segments: Segments<'a>,
    pub each: &'a SharedLoop,
    /// Of its section.
    pub number: usize,
    /// The stage in which every part runs it, or for a scan its summary.
    pub stage: u32,
    /// Where its results start among those of all loops.
    pub first_word: u32,
    pub is_first: bool,
    /// Whether every thread has all its iterations in the rounds that are being printed.
    is_full: bool,
}

impl<'a> Rounds<'a> {
    pub fn new(segments: Segments<'a>, each: &'a SharedLoop, number: usize) -> Self {
        let earlier = segments.of.loops().take_while(|other| other.label != each.label);
        let earlier: Vec<_> =
            earlier.map(|other| words(&segments.of.nest, &other.results())).collect();
        let stage = 2 * earlier.iter().filter(|&&words| words > 0).count() as u32;
        Self {
            segments,
            each,
            number,
            stage,
            first_word: earlier.iter().sum(),
            is_first: earlier.is_empty(),
            is_full: false,
        }
    }

    pub fn items(self) -> std::ops::Range<u32> {
        0..self.each.streamed_items.unwrap_or(self.segments.of.sharing.items)
    }

    /// The type of an iteration's offsets along the axes.
    fn place(self) -> String {
        match self.each.axes.len() {
            1 => "u32".to_owned(),
            axes => format!("vec{axes}<u32>"),
        }
    }

    pub fn declare(self, out: &mut Text) {
        let (Self { segments, each, number: n, .. }, writer) = (self, self.segments.writer);
        let counter = |(axis, &(counter, range)): (usize, &(Value, Range))| {
            let (ty, offset) = (
                writer.kept(counter),
                if each.axes.len() == 1 { "at".to_owned() } else { format!("at[{axis}]") },
            );
            let (start, offset) =
                (writer.operand(range.start, ty), writer.cast(&offset, Scalar::U32, register(ty)));
            format!("let {} = {start} + {offset};\n", writer.value_name(counter))
        };
        let (counters, place): (String, _) =
            (each.axes.iter().enumerate().map(counter).collect(), self.place());
        for (Fetch { load, block, .. }, _) in &each.fetches {
            let head = format!(
                "fetch{}(at: {place}, is_wanted: bool) -> {}",
                number(*load),
                register(writer.kept(*load))
            );
            segments.open_function(&head, &counters, out);
            // Many short segments would each load a cache line for their padding.
            writer.speculative_block(
                block,
                segments.of.sharing.is_ragged.then_some("is_wanted"),
                out,
            );
            out.line(format!("return {};\n}}", writer.value_name(*load)));
        }
        let mut parameters = format!("at: {place}");
        parameters.extend(
            each.fetches.iter().map(|(fetch, _)| format!(", {}", writer.parameter(fetch.load))),
        );
        if let Some(scan) = &each.scan {
            segments.function(&format!("summary{n}({parameters})"), &counters, &scan.summary, out);
            parameters.extend(scan.ends.iter().map(|end| format!(", {}", writer.parameter(end.0))));
        }
        segments.function(&format!("iteration{n}({parameters})"), &counters, &each.body, out);
        if let Some(retry) = &each.retry {
            segments.function(&format!("in_order{n}()"), "", &retry.block, out);
        }
        if each.axes.len() > 1 {
            self.declare_mixed_radix(out);
        }
    }

    /// Only a thread's first iteration takes divisions. The others follow by adding with carries.
    fn declare_mixed_radix(self, out: &mut Text) {
        let (n, place, inner) = (self.number, self.place(), (1..self.each.axes.len()).rev());
        out.line(format!("\nfn digits{n}(number: u32, trips: {place}) -> {place} {{\nvar at = {place}();\nvar rest = number;"));
        inner.clone().for_each(|axis| {
            out.line(format!("at[{axis}] = rest % trips[{axis}];\nrest /= trips[{axis}];"))
        });
        out.line(format!(
            "at[0] = rest;\nreturn at;\n}}\n\nfn advance{n}(old: {place}, by: {place}, trips: {place}) -> {place} {{\nvar at = old + by;"
        ));
        for axis in inner {
            out.line(format!(
                "at[{}] += u32(at[{axis}] >= trips[{axis}]);\nat[{axis}] -= select(0u, trips[{axis}], at[{axis}] >= trips[{axis}]);",
                axis - 1
            ));
        }
        out.line("return at;\n}");
    }

    /// Under 2^31. The launch knows that of a loop that is not ragged, and a ragged one fails sooner.
    fn trips(self, &(counter, Range { start, end, inclusive }): &(Value, Range)) -> String {
        let writer = self.segments.writer;
        let (ty, wide) = (writer.kept(counter), register(writer.kept(counter)).unsigned());
        let [start, end] = [start, end].map(|bound| writer.operand(bound, ty));
        let [low, high] = [&start, &end].map(|bound| writer.cast(bound, register(ty), wide));
        let mut span = format!("({high} - {low})");
        if self.segments.of.sharing.is_ragged {
            span = writer.binary(Binary::Min, &span, "0x7f000000", wide);
        }
        let span = writer.cast(&span, wide, Scalar::U32);
        format!("select(0u, {span} + {}u, {start} <= {end})", u32::from(inclusive))
    }

    /// Finds this part's iterations, `first..last`, and runs the loop. `reaches` says if the segment does.
    pub fn run(self, reaches: &str, out: &mut Text) {
        let (Self { segments, each, .. }, sharing) = (self, &self.segments.of.sharing);
        let trips: Vec<_> = each.axes.iter().map(|axis| self.trips(axis)).collect();
        let count = match &trips[..] {
            [only] => only.clone(),
            _ => (0..trips.len())
                .map(|axis| format!("trips[{axis}]"))
                .collect::<Vec<_>>()
                .join(" * "),
        };
        out.line("{");
        if trips.len() > 1 {
            out.line(format!(
                "let trips = max({0}({1}), {0}(0u, {2}));",
                self.place(),
                trips.join(", "),
                vec!["1u"; trips.len() - 1].join(", ")
            ));
        }
        out.line(format!("var count = select(0u, {count}, {reaches});"));
        if sharing.can_widen && self.is_first {
            segments.wait_if_long(out);
        }
        let span = if sharing.is_ragged {
            "select((count + params.parts - 1u) / params.parts, count, is_whole)"
        } else {
            "params.span"
        };
        out.line(format!("let span = {span};\nlet first = min(part * span, count);\nlet last = min(first + span, count);"));
        match &each.scan {
            Some(scan) => self.scan(scan, out),
            None if each.results().is_empty() => {
                out.line(format!("if is_whole | (params.stage == {}u) {{", self.stage));
                self.all_rounds(out);
                out.line("}");
            }
            None => self.fold(out),
        }
        out.line("}");
    }

    /// For a loop with no barrier inside.
    pub fn all_rounds(self, out: &mut Text) {
        self.start_places(out);
        out.line(format!("var base = first + {};", self.lead()));
        if self.each.streamed_items.is_some() {
            let is_inside = format!("base + {}u * width <= last + rank", self.items().end);
            Self { is_full: true, ..self }.rounds(&is_inside, out);
        }
        self.rounds("base < last", out);
        self.after_rounds(out);
    }

    fn rounds(self, condition: &str, out: &mut Text) {
        let (segments, roles) = (self.segments, self.segments.of.roles);
        let goes_on = self.each.stops_at.map_or(String::new(), |first| {
            format!(" & ({} == {}u)", segments.name(first), u32::MAX)
        });
        out.line(format!(
            "for (; ({condition}){goes_on} & {} & !{}; base += {}u * width) {{",
            segments.name(roles.is_live),
            segments.name(roles.has_failed),
            self.items().end
        ));
        if segments.of.sharing.is_ragged {
            segments.writer.charge_trips(self.each.label, self.items().end, out);
        }
        self.places(out);
        self.load(out);
        self.in_groups(out, |items, out| {
            let late = self.each.fetches.iter().filter(|fetch| fetch.1 == Lifetime::Group);
            late.for_each(|fetch| Self::fetch(fetch, "let ", items.clone(), out));
            items.for_each(|item| self.iterate(item, "", "", out));
        });
        out.line("}");
    }

    /// How far a thread's first iteration lies into a round.
    pub fn lead(self) -> String {
        if self.segments.of.sharing.is_blocked {
            format!("rank * {}u", self.items().end)
        } else {
            "rank".to_owned()
        }
    }

    /// How far an item lies from the thread's first.
    fn offset(self, item: u32) -> String {
        format!("{item}u{}", if self.segments.of.sharing.is_blocked { "" } else { " * width" })
    }

    pub fn start_places(self, out: &mut Text) {
        if self.each.axes.len() > 1 {
            out.line(format!(
                "var next = digits{0}(first + rank, trips);\nlet by = digits{0}(width, trips);",
                self.number
            ));
        }
    }

    pub fn in_groups(self, out: &mut Text, each: impl Fn(std::ops::Range<u32>, &mut Text)) {
        for first in self.items().step_by(GROUP as usize) {
            // A branch would keep a gather's dependent loads from overlapping.
            out.line(if first == 0 || self.is_full || self.segments.of.sharing.is_ragged {
                "{".to_owned()
            } else {
                format!("if span > {} {{", self.offset(first))
            });
            each(first..self.items().end.min(first + GROUP), out);
            out.line("}");
        }
    }

    fn loaded((Fetch { load, .. }, lifetime): &(Fetch, Lifetime), item: u32) -> String {
        match lifetime {
            Lifetime::Kept(KeptRow(row)) => format!("kept{row}_{item}"),
            _ => format!("loaded{}_{item}", number(*load)),
        }
    }

    fn fetch(
        fetch: &(Fetch, Lifetime),
        keyword: &str,
        items: std::ops::Range<u32>,
        out: &mut Text,
    ) {
        let load = number(fetch.0.load);
        items.for_each(|item| {
            out.line(format!(
                "{keyword}{} = fetch{load}(at{item}, has{item});",
                Self::loaded(fetch, item)
            ))
        });
    }

    /// Declares the places of the round at `base`, and its loads. One past the end repeats a real one.
    pub fn places(self, out: &mut Text) {
        for item in self.items() {
            let number = format!("base + {}", self.offset(item));
            let has = if self.is_full { "true".to_owned() } else { format!("{number} < last") };
            out.line(format!("let has{item} = {has};"));
            out.line(match (self.each.axes.len(), item) {
                (1, _) if self.is_full => format!("let at{item} = {number};"),
                (1, _) => format!("let at{item} = min({number}, last - 1u);"),
                (_, 0) => "let at0 = next;".to_owned(),
                _ => format!("let at{item} = select(at0, next, has{item});"),
            });
            if self.each.axes.len() > 1 {
                out.line(format!("next = advance{}(next, by, trips);", self.number));
            }
        }
        for fetch in self.each.fetches.iter().filter(|fetch| fetch.1 == Lifetime::Round) {
            let ty = register(self.segments.writer.kept(fetch.0.load));
            self.items()
                .for_each(|item| out.line(format!("var {}: {ty};", Self::loaded(fetch, item))));
        }
    }

    /// For a thread that has an iteration in the round.
    pub fn load(self, out: &mut Text) {
        let fetches = || self.each.fetches.iter();
        self.in_groups(out, |items, out| {
            fetches()
                .filter(|fetch| fetch.1 == Lifetime::Round)
                .for_each(|fetch| Self::fetch(fetch, "", items.clone(), out));
        });
        for fetch in fetches() {
            if let Lifetime::Kept(KeptRow(row)) = fetch.1 {
                out.line(format!("if last > filled{row} {{"));
                self.in_groups(out, |items, out| Self::fetch(fetch, "", items, out));
                out.line("}");
            }
        }
    }

    /// Opens a block that has an effect only for a real iteration.
    pub fn open_item(self, item: u32, out: &mut Text) {
        let (segments, roles) = (self.segments, self.segments.of.roles);
        out.line(match self.each.is_predicated {
            true => format!("{{\n{} = has{item};", segments.name(roles.is_real)),
            false => format!("if has{item} & {} {{", segments.name(roles.is_live)),
        });
    }

    /// The arguments that an iteration and its summary share.
    pub fn arguments(self, item: u32) -> String {
        let loaded =
            self.each.fetches.iter().map(|fetch| format!(", {}", Self::loaded(fetch, item)));
        format!("at{item}{}", loaded.collect::<String>())
    }

    /// Runs an iteration if it is real, after `before` and with `more` arguments.
    pub fn iterate(self, item: u32, before: &str, more: &str, out: &mut Text) {
        let (segments, roles) = (self.segments, self.segments.of.roles);
        let kept = || {
            self.each
                .stores
                .iter()
                .map(|store| (segments.name(store.variable), format!("kept{}_{item}", store.row.0)))
        };
        self.open_item(item, out);
        out.line(before);
        if !self.each.selections.is_empty() {
            out.line(format!("{} = base + {} + 1u;", segments.name(roles.item), self.offset(item)));
        }
        kept().for_each(|(variable, own)| out.line(format!("{variable} = {own};")));
        out.line(format!("iteration{}({}{more});", self.number, self.arguments(item)));
        kept().for_each(|(variable, own)| out.line(format!("{own} = {variable};")));
        out.line("}");
    }

    /// Reports a failed check, and notes which rows are in registers.
    pub fn after_rounds(self, out: &mut Text) {
        let roles = self.segments.of.roles;
        let [is_live, has_failed, is_held] =
            [roles.is_live, roles.has_failed, roles.is_held].map(|role| self.segments.name(role));
        if self.each.body.assigns(roles.has_failed) {
            out.line(format!("if {has_failed} {{\nstatus[0] = 1u;\n{is_live} = false;\n}}"));
        }
        let loaded = self.each.fetches.iter().filter_map(|fetch| match fetch.1 {
            Lifetime::Kept(row) => Some(row),
            _ => None,
        });
        let stored = self.each.stores.iter().filter(|store| store.is_sure).map(|store| store.row);
        for KeptRow(row) in loaded.chain(stored) {
            out.line(format!("filled{row} = select(0u, max(filled{row}, last), {is_held});"));
        }
    }
}
