//! A scan in one pass, by Merrill and Garland's decoupled look-back.
//!
//! A workgroup draws a ticket, which names a link of the loop. It folds the link and posts the total, adds up
//! what earlier links have posted, and posts its *prefix*, where the next starts. Then it scans the link, which
//! is still in the cache. Tickets are drawn in order, so it waits only for workgroups that have started.
//!
//! Totals are added to the nearest prefix from left to right. Whichever that is, the result is the same.
//!
//! WGSL's atomics order nothing, so each word of a record says in its high half what the low half is.
//! Stage 0 clears the records and the count of tickets.

use super::round::{Round, repeated};
use super::scalars::{load_shared, register, shared, store_shared};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Chain, For, Reduction, Scalar, Segment, Shape, Task, WORKGROUP_SIZE};

/// The words before the records, as the runtime has it. They give the tickets a cache line of their own.
const HEAD: u32 = 16;
const TOTAL: u32 = 1;
const PREFIX: u32 = 2;
/// The earlier links that are read at once, a thread each. With 128 an H200 took a fifth longer.
const WINDOW: u32 = 64;
/// The totals whose loads are in flight together.
const BATCH: u32 = 8;

pub(super) struct Chained<'a> {
    writer: &'a Writer<'a>,
    segment: &'a Segment,
    running: &'a [Reduction],
    shape: Chain,
}

impl Writer<'_> {
    pub(super) fn chain(&self) -> Option<Chained<'_>> {
        let Shape::Chain(shape) = self.mapping.shape else { return None };
        let segment = self.kernel.schedule.segments.first()?;
        let Task::Scan(running) = &segment.task else { return None };
        Some(Chained { writer: self, segment, running, shape })
    }
}

impl Chained<'_> {
    fn each(&self, out: &mut Text, code: impl Fn(&str, &Reduction) -> String) {
        self.writer.for_all(self.running, out, code);
    }

    fn list(&self, code: impl Fn(&str, &Reduction) -> String) -> String {
        let each = |found: &Reduction| code(&self.writer.variable_name(found.variable), found);
        self.running.iter().map(each).collect::<Vec<_>>().join(", ")
    }

    fn parameters(&self, prefix: &str) -> String {
        self.list(|name, found| format!("{prefix}_{name}: {}", register(found.ty)))
    }

    /// The position of a variable's first word in a record.
    fn word_of(&self, found: &Reduction) -> u32 {
        let earlier = self.running.iter().take_while(|other| other.variable != found.variable);
        earlier.map(|other| other.ty.bits().div_ceil(32)).sum()
    }

    pub fn declare(&self, out: &mut Text) {
        self.writer.note_type(Scalar::U64);
        let Chain { length, words, .. } = self.shape;
        out.line(format!(
            "const link_length = {length}u;
            const record_words = {words}u;
            const window = {WINDOW}u;
            var<private> link: u32;
            var<workgroup> ticket: u32;
            var<workgroup> nearest: atomic<u32>;",
        ));
        self.each(out, |name, found| {
            let ty = shared(found.ty);
            format!(
                "var<workgroup> window_{name}: array<{ty}, window + {BATCH}u>;
                var<workgroup> start_{name}: {ty};
                var<workgroup> end_{name}: {ty};"
            )
        });
        out.line(
            "\nfn peek(at: u32) -> u64 {
            // A software driver may take an atomic load for a plain one, and move it out of its loop.
            if is_software { return atomicOr(&partials[at], 0lu); }
            return atomicLoad(&partials[at]);
            }

            fn poke(at: u32, word: u64) {\n_ = atomicExchange(&partials[at], word);\n}",
        );
        self.declare_post(out);
        self.declare_read_window(out);
        self.declare_look_back(out);
    }

    fn declare_post(&self, out: &mut Text) {
        out.line(format!("\nfn post(kind: u32, {}) {{", self.parameters("value")));
        self.each(out, |name, found| {
            let stores = repeated(found.ty.bits().div_ceil(32), |half| {
                format!(
                    "poke({}u + link * record_words, (u64(kind) << 32u) | u64(words_{name}[{half}]));",
                    HEAD + self.word_of(found) + half,
                )
            });
            let words = self.writer.packed(&format!("value_{name}"), found.ty);
            format!("let words_{name} = {words};\n{}", stores.trim_end())
        });
        out.line("}");
    }

    /// The loop's start stands for the prefix of links before the first. The window's first thread waits for
    /// a prefix, so that there is one.
    fn declare_read_window(&self, out: &mut Text) {
        let words = Segment::bytes(self.running) / 4;
        out.line(format!("\nfn read_window(lane: u32, {}) {{", self.parameters("first")));
        self.each(out, |name, _| format!("var value_{name} = first_{name};"));
        let loads = repeated(words, |word| {
            format!(
                "let word{word} = peek({}u + (link + lane - window) * record_words);",
                HEAD + word
            )
        });
        let is_whole: String =
            (1..words).map(|word| format!(" & (u32(word{word} >> 32u) == kind)")).collect();
        out.line(format!(
            "var kind = {PREFIX}u;
            if link + lane >= window {{
            loop {{
            {loads}kind = u32(word0 >> 32u);"
        ));
        self.each(out, |name, found| {
            let [low, high] = [0, 1].map(|half| format!("u32(word{})", self.word_of(found) + half));
            format!("value_{name} = {};", self.writer.unpacked(&low, &high, found.ty))
        });
        out.line(format!(
            "if (kind >= select({TOTAL}u, {PREFIX}u, lane == 0u)){is_whole} {{ break; }}\n}}\n}}"
        ));
        self.each(out, |name, found| {
            let store = |at: &str, value: &str| {
                store_shared(&format!("window_{name}[{at}]"), value, found.ty)
            };
            format!(
                "{}\nif lane < {BATCH}u {{ {} }}",
                store("lane", &format!("value_{name}")),
                store("window + lane", &self.writer.identity(found))
            )
        });
        out.line(format!("if kind == {PREFIX}u {{ atomicMax(&nearest, lane); }}\n}}"));
    }

    fn declare_look_back(&self, out: &mut Text) {
        let named = |prefix: &str| self.list(|name, _| format!("{prefix}_{name}"));
        let window = |name: &str, at: &str, found: &Reduction| {
            load_shared(&format!("window_{name}[{at}]"), found.ty)
        };
        out.line(format!(
            "\nfn look_back(lane: u32, {}, {}) {{
            if lane == 0u {{ post({TOTAL}u, {}); }}
            if lane < window {{ read_window(lane, {}); }}
            workgroupBarrier();
            if lane == 0u {{
            let known = atomicLoad(&nearest);",
            self.parameters("first"),
            self.parameters("total"),
            named("total"),
            named("first"),
        ));
        self.each(out, |name, found| format!("var sum_{name} = {};", window(name, "known", found)));
        out.line(format!("for (var at = known + 1u; at < window; at += {BATCH}u) {{"));
        self.each(out, |name, found| {
            let sum = format!("sum_{name}");
            let loads = repeated(BATCH, |k| {
                format!("let term{k} = {};", window(name, &format!("at + {k}u"), found))
            });
            let steps = repeated(BATCH, |k| {
                format!("{sum} = {};", self.writer.combined(found, &sum, &format!("term{k}")))
            });
            format!("{{\n{loads}{steps}}}")
        });
        out.line("}");
        self.each(out, |name, found| {
            let end = self.writer.combined(found, &format!("sum_{name}"), &format!("total_{name}"));
            format!("let prefix_{name} = {end};")
        });
        out.line(format!("post({PREFIX}u, {});", named("prefix")));
        for (to, from) in [("start", "sum"), ("end", "prefix")] {
            self.each(out, |name, found| {
                store_shared(&format!("{to}_{name}"), &format!("{from}_{name}"), found.ty)
            });
        }
        out.line("}\nworkgroupBarrier();\n}");
    }

    /// The body of `run_tile`.
    pub fn run(&self, out: &mut Text) {
        out.line(format!(
            "if params.stage == 0u {{
            let words = {HEAD}u + params.parts * record_words;
            for (var at = tile * {WORKGROUP_SIZE}u + lane; at < words; at += params.tiles * {WORKGROUP_SIZE}u) {{
            atomicStore(&partials[at], 0lu);
            }}
            return;
            }}
            loop {{
            if lane == 0u {{
            ticket = u32(atomicAdd(&partials[0], 1lu));
            atomicStore(&nearest, 0u);
            }}
            link = workgroupUniformLoad(&ticket);
            if link >= params.parts {{ break; }}
            iteration(0u, lane);"
        ));
        out.line("}");
    }

    /// Opens a scope in which `count` is the link's end, and gives the variables their starts there.
    pub fn open_link(&self, count: &str, each: &For, out: &mut Text) {
        out.line(format!("{{\nlet count = min({count}, (link + 1u) * link_length);"));
        self.each(out, |name, _| format!("let first_{name} = {name};"));
        out.line("{");
        self.fold(each, out);
        let totals = self.list(|name, found| match self.segment.counts.contains(&found.variable) {
            true => self.writer.cast(&format!("carry_{name}"), Scalar::U32, found.ty),
            false => format!("carry_{name}"),
        });
        let firsts = self.list(|name, _| format!("first_{name}"));
        out.line(format!("look_back(lane, {firsts}, {totals});\n}}"));
        self.each(out, |name, found| {
            format!("{name} = {};", load_shared(&format!("start_{name}"), found.ty))
        });
    }

    /// Leaves the link's totals in `carry`. Only the last link has a short round, and nobody needs its totals.
    fn fold(&self, each: &For, out: &mut Text) {
        let writer = self.writer;
        let (task, stretch) = (Task::Fold(self.running.to_vec()), self.shape.stretch);
        let segment = &Segment { task, stretch, ..self.segment.clone() };
        let each = &For { body: writer.variant.summary.clone(), ..each.clone() };
        let (exchanged, step) = (&segment.exchanged(), segment.items_per_thread() * WORKGROUP_SIZE);
        writer.for_all(exchanged, out, |name, found| {
            format!("var carry_{name} = {};", writer.identity(found))
        });
        self.each(out, |name, found| format!("{name} = {};", writer.identity(found)));
        out.line(format!(
            "for (var base = link * link_length; base + {step}u <= count; base += {step}u) {{"
        ));
        Round { writer, segment, each, is_full: true }.print(out);
        out.line("}");
        for (whole, Reduction { ty, .. }) in self.running.iter().zip(exchanged) {
            let name = writer.variable_name(whole.variable);
            out.line(format!("var own_{name} = {};", writer.cast(&name, whole.ty, *ty)));
        }
        writer.scan_threads(segment, out);
    }

    /// Only the last link goes on after the loop. A driver that rewrites floats may have counted otherwise
    /// in the fold. Where floats decide the terms the stage has a check of that, and so can fault.
    pub fn close_link(&self, out: &mut Text) {
        out.line("if link + 1u < params.parts {");
        for found in
            self.running.iter().filter(|it| self.writer.variant.can_fault && !it.ty.is_float())
        {
            let name = self.writer.variable_name(found.variable);
            let end = load_shared(&format!("end_{name}"), found.ty);
            out.line(format!("if {name} != {end} {{ status[0] = 1u; }}"));
        }
        out.line("return;\n}");
    }
}
