//! A contraction's tile. The workgroup stages a few trips of each panel in its own memory, and each thread
//! keeps the state of a block of items in registers.
//!
//! A thread's items lie a row of threads apart, so that loads and stores coalesce. A panel is kept as
//! vectors of items that belong to one thread. Threads beyond the edge repeat the last real item, and
//! drop it at the end.

use super::pieces::{Advance, fetched, is_live};
use super::scalars::{load_shared, shared};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Contraction, Panel, Scalar, Tiling, number};

const AXES: [&str; 2] = ["x", "y"];
const SIDES: [&str; 2] = ["across", "down"];

pub(super) struct Staged<'a> {
    pub writer: &'a Writer<'a>,
    pub of: &'a Contraction,
    pub tiling: &'a Tiling,
}

impl<'a> Writer<'a> {
    pub(super) fn staged(&'a self, tiling: &'a Tiling) -> Staged<'a> {
        let of = self.kernel.schedule.contraction.as_ref().expect("the mapping was made from it");
        Staged { writer: self, of, tiling }
    }
}

impl Staged<'_> {
    pub(super) fn lanes(&self, side: usize) -> u32 {
        self.tiling.sides[side] / self.tiling.items[side]
    }

    /// The slots that one trip of a panel fills, and how far apart two trips lie.
    fn line(&self, panel: &Panel) -> (u32, u32) {
        let slots = panel.side.map(|side| self.tiling.sides[side] / self.width(panel));
        slots.map_or((1, 1), |slots| (slots, slots + 1))
    }

    fn element(&self, panel: &Panel) -> Scalar {
        shared(self.writer.kept(panel.value))
    }

    /// The items in one vector of a panel. Wider vectors would meet in the memory's banks.
    fn width(&self, panel: &Panel) -> u32 {
        panel.side.map_or(1, |side| self.tiling.items[side].min(128 / self.element(panel).bits()))
    }

    /// Each item's row and column in the thread's block. They go back and forth, so that each has an operand
    /// in common with the last, which a GPU then need not read again.
    pub(super) fn items(&self) -> impl Iterator<Item = (u32, u32)> {
        let [columns, rows] = self.tiling.items;
        let column = move |row: u32, at| if row.is_multiple_of(2) { at } else { columns - 1 - at };
        (0..rows).flat_map(move |row| (0..columns).map(move |at| (row, column(row, at))))
    }

    fn shares_trips(&self) -> bool {
        self.tiling.has_parts && self.of.fold.is_none()
    }

    /// Whether the items of a tile may have different trips to make.
    fn is_uneven(&self) -> bool {
        !self.of.conditions.is_empty() || self.of.loops.iter().any(|inner| self.of.is_ragged(inner))
    }

    pub fn declare(&self, out: &mut Text) {
        let (of, Tiling { items: [columns, rows], depth, .. }) = (self.of, self.tiling);
        self.writer.declare_pieces(of, out);
        of.fold.iter().for_each(|fold| self.declare_fold(fold, out));
        for panel in &of.panels {
            let ty = match (self.width(panel), self.element(panel)) {
                (1, ty) => ty.to_string(),
                (width, ty) => format!("vec{width}<{ty}>"),
            };
            let length = depth * self.line(panel).1;
            out.line(format!(
                "var<workgroup> panel{}: array<{ty}, {length}>;",
                number(panel.value)
            ));
        }
        if self.is_uneven() {
            out.line(format!("var<workgroup> reach: array<atomic<i32>, {}>;", 2 * of.loops.len()));
        }
        let mut private = |name: String, ty| out.line(format!("var<private> {name}: {ty};"));
        ["corner", "size", "thread"].into_iter().for_each(|name| private(name.into(), "vec2<u32>"));
        private("batch".into(), "Place");
        (0..of.loops.len()).for_each(|level| private(format!("trips{level}"), "vec2<i32>"));
        (0..*columns).for_each(|column| private(format!("column{column}"), "Place"));
        (0..*rows).for_each(|row| private(format!("row{row}"), "Place"));
        self.items().for_each(|(row, column)| private(format!("state{row}_{column}"), "State"));
        self.declare_places(out);
        self.declare_trip(out);
        match (self.tiling.has_parts, &of.fold) {
            (true, Some(_)) => self.declare_fold_parts(out),
            (true, None) => self.declare_parts(out),
            (false, _) => {}
        }
    }

    /// Declares the functions that take apart the number of a table in the batch, a column, a row and a trip.
    fn declare_places(&self, out: &mut Text) {
        out.line("\nfn find_batch(number: u32) {\nvar rest = number;");
        let order = &self.writer.kernel.schedule.grid.order;
        for d in order.iter().filter(|d| self.of.sides.iter().all(|side| !side.contains(d))) {
            out.line(format!(
                "batch.offset{d} = rest % params.extent{d};\nrest /= params.extent{d};"
            ));
        }
        out.line("}");
        for (side, (name, axis)) in SIDES.into_iter().zip(AXES).enumerate() {
            out.line(format!(
                "\nfn {name}(at: u32) -> Place {{
                var place = batch;
                var rest = min(corner.{axis} + at, size.{axis} - 1u);"
            ));
            match self.of.sides[side].split_last() {
                Some((last, others)) => {
                    for d in others {
                        out.line(format!(
                            "place.offset{d} = rest % params.extent{d};\nrest /= params.extent{d};"
                        ));
                    }
                    out.line(format!("place.offset{last} = rest;"));
                }
                None if self.of.fold.is_some() => {
                    out.line("place.turn = turns(batch).x + i32(rest);")
                }
                None => {}
            }
            out.line("return place;\n}");
        }
        out.line("\nfn meet(column: Place, row: Place) -> Place {\nvar place = column;");
        self.of.sides[1].iter().for_each(|d| out.line(format!("place.offset{d} = row.offset{d};")));
        out.line("return place;\n}\n\nfn trip_at(number: u32) -> Trip {\nvar trip: Trip;\nvar rest = number;");
        for level in (1..self.of.loops.len()).rev() {
            out.line(format!(
                "let count{level} = u32(max(trips{level}.y - trips{level}.x, 1));
                trip.at{level} = trips{level}.x + i32(rest % count{level});
                rest /= count{level};"
            ));
        }
        out.line("trip.at0 = trips0.x + i32(rest);\nreturn trip;\n}");
    }

    /// Declares `make_trip`, which runs one staged trip for all of the thread's items.
    fn declare_trip(&self, out: &mut Text) {
        out.line("\nfn make_trip(done: u32, staged: u32) {\nlet trip = trip_at(done + staged);");
        let vectors = |panel: &Panel| {
            panel.side.map_or(1, |side| self.tiling.items[side] / self.width(panel))
        };
        for panel in &self.of.panels {
            let (name, pitch) = (number(panel.value), self.line(panel).1);
            for vector in 0..vectors(panel) {
                let slot = panel.side.map_or(String::new(), |side| {
                    format!(" + thread.{} + {}u", AXES[side], vector * self.lanes(side))
                });
                out.line(format!(
                    "let staged{name}_{vector} = panel{name}[staged * {pitch}u{slot}];"
                ));
            }
        }
        let advance = Advance::of(self.of);
        for (row, column) in self.items() {
            let operand = |panel: &Panel| {
                let item = panel.side.map_or(0, |side| [column, row][side]);
                let mut staged = format!("staged{}_{}", number(panel.value), item % vectors(panel));
                if self.width(panel) > 1 {
                    staged += &format!("[{}]", item / vectors(panel));
                }
                format!(", {}", load_shared(&staged, self.writer.kept(panel.value)))
            };
            let operands: String = self.of.panels.iter().map(operand).collect();
            let place = format!("meet(column{column}, row{row})");
            out.line(advance.call(&format!("state{row}_{column}"), [&place, "trip"], &operands));
        }
        out.line("}");
    }

    pub fn run(&self, out: &mut Text) {
        self.find_corner(out);
        out.line(format!("thread = vec2(lane % {0}u, lane / {0}u);", self.lanes(0)));
        for row in 0..self.tiling.items[1] {
            out.line(format!("row{row} = down(thread.y + {}u);", row * self.lanes(1)));
        }
        if let Some(fold) = &self.of.fold {
            return self.run_fold(fold, |out| self.make_trips(out), out);
        }
        self.make_trips(out);
        self.end_items(out);
    }

    fn end_items(&self, out: &mut Text) {
        let &Tiling { items: [columns, rows], has_parts, rolls_end, .. } = self.tiling;
        // The driver cannot tell that these are the first ones again, and so keeps no registers for those.
        for column in 0..columns {
            out.line(format!(
                "let x{column} = thread.x + opaque_zero() + {}u;",
                column * self.lanes(0)
            ));
            out.line(format!("column{column} = across(x{column});"));
        }
        let end_row = |row: u32, out: &mut Text| {
            out.line("if corner.y + y >= size.y { return; }\nlet row = down(y);");
            for column in 0..columns {
                let state = format!("state{row}_{column}");
                let last = match has_parts {
                    true => format!(
                        "hand_on({state}, part, (rest * size.y + corner.y + y) * size.x + corner.x + x{column})"
                    ),
                    false => format!("end({state}, meet(column{column}, row))"),
                };
                out.line(format!("if corner.x + x{column} < size.x {{ {last}; }}"));
            }
        };
        let (first, step) = ("thread.y + opaque_zero()", self.lanes(1));
        if !rolls_end {
            return (0..rows).for_each(|row| {
                out.line(format!("{{\nlet y = {first} + {}u;", row * step));
                end_row(row, out);
                out.line("}");
            });
        }
        out.line(format!("for (var y = {first}; y < {}u; y += {step}u) {{", rows * step));
        end_row(0, out);
        for (row, column) in self.items().skip(columns as usize) {
            out.line(format!("state{}_{column} = state{row}_{column};", row - 1));
        }
        out.line("}");
    }

    /// Leaves the number of its table in `rest`.
    fn find_corner(&self, out: &mut Text) {
        out.line("if tile >= params.tiles { return; }\nvar rest = tile;");
        let sides = self.of.sides.iter().zip(AXES).zip(self.tiling.sides);
        let sides = sides.skip(self.of.fold.iter().count());
        for ((side, axis), _) in sides.clone() {
            let extents: String = side.iter().map(|d| format!(" * params.extent{d}")).collect();
            out.line(format!("size.{axis} = 1u{extents};"));
        }
        if self.shares_trips() {
            out.line("if params.stage == 1u {\ncombine(tile, lane);\nreturn;\n}");
        }
        if self.tiling.has_parts {
            out.line("let part = tile / params.threads;\nrest %= params.threads;");
        }
        for ((_, axis), length) in sides {
            out.line(format!(
                "let tiles_{axis} = (size.{axis} + {}u) / {length}u;
                corner.{axis} = rest % tiles_{axis} * {length}u;
                rest /= tiles_{axis};",
                length - 1
            ));
        }
        out.line("find_batch(rest);");
    }

    /// Begins the thread's items, and has them make all their trips.
    fn make_trips(&self, out: &mut Text) {
        let &Tiling { depth, unrolled, .. } = self.tiling;
        for column in 0..self.tiling.items[0] {
            out.line(format!("column{column} = across(thread.x + {}u);", column * self.lanes(0)));
        }
        for (row, column) in self.items() {
            out.line(format!("state{row}_{column} = begin(meet(column{column}, row{row}));"));
        }
        self.find_trips(out);

        match self.shares_trips() {
            true => self.begin_part(out),
            false => out.line(format!("var done = 0u;\nlet total = {};", self.total())),
        }

        // The next trips are on their way while these are used.
        let stores = self.stage("var ", "done", out);
        let swap = format!("workgroupBarrier();\n{stores}workgroupBarrier();");
        let mut next = Text::default();
        self.stage("", &format!("done + {depth}u"), &mut next);
        let trips = |first: &str| -> String {
            (0..unrolled).map(|at| format!("make_trip(done, {first}{at}u);\n")).collect()
        };
        let (next, mut rounds) = (next.text, String::new());
        let next = if unrolled == depth {
            // A software adapter would take seconds to compile these, and gain nothing.
            out.line(format!(
                "if !is_software {{\nfor (; done + {depth}u <= total; done += {depth}u) {{\n{swap}\n{next}{}}}\n}}",
                trips("")
            ));
            format!("if is_software {{\n{next}}}\n")
        } else {
            rounds = format!(
                "for (; staged + {unrolled}u <= left; staged += {unrolled}u) {{\n{}}}\n",
                trips("staged + ")
            );
            next
        };
        out.line(format!(
            "for (; done < total; done += {depth}u) {{\n{swap}\n{next}let left = min(total - done, {depth}u);
            var staged = 0u;
            {rounds}for (; staged < left; staged += 1u) {{\nmake_trip(done, staged);\n}}\n}}"
        ));
    }

    /// Finds the least ranges that hold the trips of all live items of the tile.
    fn find_trips(&self, out: &mut Text) {
        if self.is_uneven() && !self.writer.kernel.reductions().is_empty() {
            // Some threads may still be reading the ranges of the workgroup's last tile.
            out.line("workgroupBarrier();");
        }
        let loops = self.of.loops.iter().enumerate();
        let is_sought = |level, inner| self.is_uneven() && (level == 0 || self.of.is_ragged(inner));
        let sought = loops.clone().filter(|&(level, inner)| is_sought(level, inner)).map(|it| it.0);
        for (level, inner) in loops.clone() {
            if !is_sought(level, inner) {
                out.line(format!("trips{level} = range{level}(batch);"));
                continue;
            }
            // The first is negated, so that both ends are maxima.
            let (first, none) = (2 * level, format!("vec2(i32({}))", -(1 << 30)));
            out.line(format!(
                "var ends{level} = {none};
                if lane < 2u {{ atomicStore(&reach[{first}u + lane], {none}.x); }}"
            ));
            for (row, column) in self.items() {
                let range = format!("range{level}(meet(column{column}, row{row})) * vec2(-1, 1)");
                out.line(format!(
                    "ends{level} = max(ends{level}, select({none}, {range}, {}));",
                    is_live(self.of, &format!("state{row}_{column}"))
                ));
            }
        }
        if self.is_uneven() {
            out.line("workgroupBarrier();");
            for level in sought.clone() {
                let [first, stop] = [2 * level, 2 * level + 1];
                out.line(format!("atomicMax(&reach[{first}], ends{level}.x);\natomicMax(&reach[{stop}], ends{level}.y);"));
            }
            out.line("workgroupBarrier();");
            for level in sought {
                let [first, stop] = [2 * level, 2 * level + 1];
                out.line(format!(
                    "trips{level}.x = -atomicLoad(&reach[{first}]);
                    trips{level}.y = max(trips{level}.x, atomicLoad(&reach[{stop}]));"
                ));
            }
        }
    }

    /// The number of those trips.
    pub(super) fn total(&self) -> String {
        let count = |level| format!("u32(trips{level}.y - trips{level}.x)");
        (0..self.of.loops.len()).map(count).collect::<Vec<_>>().join(" * ")
    }

    /// Loads this thread's share of the trips from `first` on. Gives the statements that stage it.
    fn stage(&self, keyword: &str, first: &str, out: &mut Text) -> String {
        let (threads, depth, mut stores) =
            (self.writer.mapping.workgroup, self.tiling.depth, String::new());
        for panel in &self.of.panels {
            let (name, (slots, pitch), ty) =
                (number(panel.value), self.line(panel), self.element(panel));
            for share in 0..(slots * depth).div_ceil(threads) {
                let number = format!("(lane + {}u)", share * threads);
                let (trip, slot) = match panel.lies_along_trips {
                    true => (format!("{number} % {depth}u"), format!("{number} / {depth}u")),
                    false => (format!("{number} / {slots}u"), format!("{number} % {slots}u")),
                };
                let at = format!("trip_at(min({first} + {trip}, total - 1u))");
                let part = |part: u32| {
                    let place = panel
                        .side
                        .map(|side| format!("{}({slot} + {}u)", SIDES[side], part * slots));
                    format!("{ty}({})", fetched(panel, place.as_deref().unwrap_or("batch"), &at))
                };
                let parts: Vec<_> = (0..self.width(panel)).map(part).collect();
                let vector =
                    if parts.len() > 1 { format!("vec{}", parts.len()) } else { String::new() };
                out.line(format!("{keyword}next{name}_{share} = {vector}({});", parts.join(", ")));
                let store =
                    format!("panel{name}[({trip}) * {pitch}u + {slot}] = next{name}_{share};");
                stores += &match slots * depth < threads {
                    true => format!("if lane < {}u {{ {store} }}\n", slots * depth),
                    false => store + "\n",
                };
            }
        }
        stores
    }
}
