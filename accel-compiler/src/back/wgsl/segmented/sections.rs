//! Each section is a function, and `run_segment` calls them in turn.

use super::rounds::Rounds;
use super::segments::{BARRIER, Segments};
use crate::back::Text;
use crate::back::wgsl::scalars::register;
use crate::ir::{
    Cell, Layout, Range, Scalar, Section, SectionTask, Stmt, Storage, Value, WORKGROUP_SIZE,
};

impl Segments<'_> {
    pub fn declare(self, out: &mut Text) {
        let (writer, of) = (self.writer, self.of);
        writer.declare_reductions(out);
        writer
            .offsets(": u32")
            .iter()
            .for_each(|offset| out.line(format!("var<private> {offset};")));
        of.values
            .iter()
            .for_each(|&value| out.line(format!("var<private> {};", writer.parameter(value))));
        for &cell in &of.cells {
            match cell {
                Cell::Variable(id) => {
                    out.line(format!("var<private> {}: {};", self.name(id), self.ty(id)))
                }
                Cell::Array(id) if let Storage::Private { length } = of.nest.arrays[id].storage => {
                    let (space, copies) = match of.scratch.contains(&id) {
                        true => ("workgroup", WORKGROUP_SIZE / of.sharing.least_width),
                        false => ("private", 1),
                    };
                    let (name, words) = (writer.array_name(id), writer.atomic_words(id));
                    let ty = words
                        .map_or(register(of.nest.arrays[id].element).name(), |_| "atomic<u32>");
                    let length = length * words.unwrap_or(1);
                    out.line(format!("var<{space}> {name}: array<{ty}, {}>;", copies * length));
                }
                Cell::Array(_) => {}
            }
        }
        if !of.scratch.is_empty() {
            out.line("var<private> scratch_copy: u32;");
        }
        self.declare_exchanges(out);
        for (number, section) in of.sections.iter().enumerate() {
            match &section.task {
                SectionTask::Alike(block) => {
                    self.function(&format!("alike{number}()"), "", block, out)
                }
                SectionTask::Shared(each) => Rounds::new(self, each, number).declare(out),
                SectionTask::Repeat { counter, range, bounds } => {
                    self.declare_repeat(number, *counter, *range, bounds, out)
                }
                SectionTask::End => {}
            }
        }
        self.run_segment(out);
        if of.sharing.can_widen {
            self.declare_waiting(out);
        }
    }

    /// Also sets the counter. The launch has shown that the range is short and has trips.
    fn declare_repeat(
        self,
        number: usize,
        counter: Value,
        range: Range,
        bounds: &[Stmt],
        out: &mut Text,
    ) {
        let (writer, ty) = (self.writer, self.writer.kept(counter));
        out.line(format!("\nfn has_trip{number}(trip: u32) -> bool {{"));
        writer.block(bounds, None, out);
        let [start, end] = [range.start, range.end].map(|bound| writer.operand(bound, ty));
        let trips = writer.cast(&format!("({end} - {start})"), register(ty), Scalar::U32);
        out.line(format!(
            "{} = {start} + {};\nreturn trip < {trips} + {}u;\n}}",
            writer.value_name(counter),
            writer.cast("trip", Scalar::U32, register(ty)),
            u32::from(range.inclusive)
        ));
    }

    /// Whether this thread's segment comes to the section.
    fn reaches(self, section: &Section) -> String {
        let guard = |&(condition, truth): &(Value, bool)| {
            format!(" & {}{}", if truth { "" } else { "!" }, self.writer.whole(condition))
        };
        self.name(self.of.roles.is_live) + &section.guards.iter().map(guard).collect::<String>()
    }

    fn run_segment(self, out: &mut Text) {
        let (of, order) = (self.of, &self.writer.kernel.schedule.grid.order);
        let stride = match of.sharing.layout {
            Layout::Along => "1u".to_owned(),
            Layout::Across => format!("{WORKGROUP_SIZE}u >> firstTrailingBit(width)"),
        };
        out.line(format!(
            "\nfn run_segment(segment: u32, part: u32, width: u32, lane: u32, may_wait: bool) {{
            let stride = {stride};
            let rank = (lane >> firstTrailingBit(stride)) & (width - 1u);
            let is_real = segment < params.threads;
            let is_whole = params.parts == 1u;
            {} = is_real;
            {} = (rank == 0u) & (part == 0u) & (is_whole | (params.stage == {}u));
            var rest = segment;",
            self.name(of.roles.is_live),
            self.name(of.roles.is_leader),
            of.sharing.stages.unwrap_or(1) - 1,
        ));
        for (position, d) in order.iter().enumerate() {
            out.line(match position + 1 == order.len() {
                true => format!("offset{d} = rest;"),
                false => format!("offset{d} = rest % params.extent{d};\nrest /= params.extent{d};"),
            });
        }
        self.counters(out);
        let [has_failed, is_held] =
            [of.roles.has_failed, of.roles.is_held].map(|role| self.name(role));
        out.line(format!(
            "{has_failed} = false;\n{is_held} = is_whole & (params.span <= {}u * width);",
            of.sharing.items
        ));
        if !of.scratch.is_empty() {
            out.line(format!("scratch_copy = {};", self.own_segment("width")));
        }
        for (row, &ty) in of.kept_rows.iter().enumerate() {
            out.line(format!("var filled{row} = 0u;"));
            (0..of.sharing.items)
                .for_each(|item| out.line(format!("var kept{row}_{item}: {};", register(ty))));
        }
        for (number, section) in of.sections.iter().enumerate() {
            if section.waits {
                out.line(BARRIER);
            }
            match &section.task {
                SectionTask::Alike(_) => {
                    out.line(format!("if {} {{ alike{number}(); }}", self.reaches(section)))
                }
                SectionTask::Shared(each) => {
                    Rounds::new(self, each, number).run(&self.reaches(section), out)
                }
                SectionTask::Repeat { .. } => out.line(format!(
                    "for (var trip{number} = 0u; has_trip{number}(trip{number}); trip{number} += 1u) {{"
                )),
                SectionTask::End => out.line("}"),
            }
        }
        out.line("}");
    }

    /// The body of `run_tile`. A workgroup takes one part of each of a few segments.
    pub fn run(self, out: &mut Text) {
        let own = self.own_segment("params.width");
        out.line(format!(
            "let segments = {WORKGROUP_SIZE}u >> firstTrailingBit(params.width);
            var part = 0u;
            var first = tile * segments;
            if params.parts > 1u {{
            let blocks = (params.threads + segments - 1u) / segments;
            part = tile / blocks;
            first = tile % blocks * segments;
            }}
            if tile >= params.tiles {{ return; }}"
        ));
        let call = format!("run_segment(first + {own}, part, params.width, lane, true);");
        if self.of.sharing.can_widen {
            self.run_and_widen(&call, out)
        } else {
            out.line(call)
        }
        if !self.writer.kernel.reductions().is_empty() {
            // The workgroup's next tile has the same memory.
            out.line("workgroupBarrier();");
        }
    }
}
