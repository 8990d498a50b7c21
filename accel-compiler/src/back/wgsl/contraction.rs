//! A contraction's tile. The workgroup stages a few trips of each panel in its own memory, and each thread
//! keeps the state of a block of items in registers.
//!
//! A thread's items lie a row of threads apart, so that loads and stores coalesce. A panel is kept as
//! vectors of items that belong to one thread. Threads beyond the edge repeat the last real item, and
//! drop it at the end.

use super::scalars::register;
use super::tiles::fetched;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Block, Contraction, Panel, Scalar, Staging, Tile, number};

pub(super) struct Staged<'a> {
    writer: &'a Writer<'a>,
    of: &'a Contraction,
    tile: Tile,
    items: [u32; 2],
    depth: u32,
    unrolled: u32,
}

impl<'a> Writer<'a> {
    pub(super) fn staged(&'a self, tile: Tile, staging: Staging) -> Staged<'a> {
        let of = self.kernel.schedule.contraction.as_ref().expect("the mapping was made from it");
        let Staging { items, depth, unrolled } = staging;
        Staged { writer: self, of, tile, items, depth, unrolled }
    }
}

impl Staged<'_> {
    fn lanes(&self, side: usize) -> u32 {
        self.tile.sides[side] / self.items[side]
    }

    /// The slots that one trip of a panel fills, and how far apart two trips lie.
    fn line(&self, panel: &Panel) -> (u32, u32) {
        let slots = panel.side.map(|side| self.tile.sides[side] / self.width(panel));
        slots.map_or((1, 1), |slots| (slots, slots + 1))
    }

    /// The items in one vector of a panel. Wider vectors would meet in the memory's banks.
    fn width(&self, panel: &Panel) -> u32 {
        128 / register(self.writer.kept(panel.fetch.load)).bits()
    }

    /// The state, the panels, and a function for each piece.
    pub fn declare(&self, out: &mut Text) {
        let (writer, of) = (self.writer, self.of);
        let variables =
            of.variables.iter().map(|&id| (writer.variable_name(id), of.nest.variables[id].ty));
        let values = of.values.iter().map(|&value| (writer.value_name(value), writer.kept(value)));
        let fields: Vec<_> = variables.chain(values).collect();
        let list = |field: &dyn Fn(&str, Scalar) -> String| {
            fields.iter().map(|(name, ty)| field(name, register(*ty))).collect::<Vec<_>>()
        };
        out.line(format!(
            "struct State {{ {} }}",
            list(&|name, ty| format!("{name}: {ty}")).join(", ")
        ));
        for panel in &of.panels {
            let (load, ty) = (number(panel.fetch.load), register(writer.kept(panel.fetch.load)));
            let ty = if panel.side.is_some() {
                format!("vec{}<{ty}>", self.width(panel))
            } else {
                ty.to_string()
            };
            out.line(format!(
                "var<workgroup> panel{load}: array<{ty}, {}>;",
                self.depth * self.line(panel).1
            ));
            writer.declare_fetch(&panel.fetch, &of.counters, Some(of.trip), out);
        }
        let result = format!("return State({});", list(&|name, _| name.to_owned()).join(", "));
        let taken = list(&|name, _| format!("var {name} = state.{name};")).join("\n");
        let offsets = writer.offsets(": u32").join(", ");
        let loads = of.panels.iter().map(|panel| panel.fetch.load);
        let loads: Vec<_> =
            [of.trip].into_iter().chain(loads).map(|value| writer.parameter(value)).collect();
        let fresh = of.variables.iter().map(|&id| {
            format!("var {}: {};\n", writer.variable_name(id), register(of.nest.variables[id].ty))
        });
        let mut piece = |head: String, first: &str, block: &Block, last: &str| {
            out.line(format!("fn {head} {{\n{first}"));
            of.counters
                .iter()
                .enumerate()
                .for_each(|(d, &counter)| writer.counter(d, counter, out));
            writer.function_body(block, &of.variables, out);
            out.line(format!("{last}\n}}"));
        };
        piece(format!("begin({offsets}) -> State"), &fresh.collect::<String>(), &of.begin, &result);
        piece(
            format!("advance(state: State, {offsets}, {}) -> State", loads.join(", ")),
            &taken,
            &of.step,
            &result,
        );
        piece(format!("end(state: State, {offsets})"), &taken, &of.end, "");
    }

    /// Each item's column and row in the thread's block, and its place in the tile.
    fn each_item(&self, mut visit: impl FnMut([u32; 2], [&str; 2])) {
        for (row, column) in
            (0..self.items[1]).flat_map(|row| (0..self.items[0]).map(move |c| (row, c)))
        {
            visit([column, row], [&format!("x{column}"), &format!("y{row}")]);
        }
    }

    pub fn run(&self, out: &mut Text) {
        let (writer, of, depth) = (self.writer, self.of, self.depth);
        writer.tile_corner(self.tile, out);
        out.line(format!("let x = lane % {0}u;\nlet y = lane / {0}u;", self.lanes(0)));
        for (side, name) in ["x", "y"].into_iter().enumerate() {
            for item in 0..self.items[side] {
                out.line(format!("let {name}{item} = {name} + {}u;", item * self.lanes(side)));
            }
        }
        self.each_item(|[column, row], place| {
            let offsets = writer.in_tile(self.tile, place, true).join(", ");
            out.line(format!("var state{row}_{column} = begin({offsets});"));
        });
        writer.block(&of.bounds, None, out);
        let [start, stop] =
            [of.trips.start, of.trips.end].map(|bound| writer.operand(bound, Scalar::U32));
        out.line(format!("let stop = {stop};\nvar first = {start};"));
        // The next trips are on their way while these are used.
        let staged = self.stage("var ", "first", out);
        out.line(format!("for (; first < stop; first += {depth}u) {{\nworkgroupBarrier();\n{staged}workgroupBarrier();"));
        self.stage("", &format!("first + {depth}u"), out);
        let unrolled = self.unrolled;
        out.line(format!("if first + {depth}u <= stop {{\nfor (var round = 0u; round < {depth}u; round += {unrolled}u) {{"));
        for step in 0..unrolled {
            out.line(format!("{{\nlet trip = round + {step}u;"));
            self.step(out);
            out.line("}");
        }
        out.line("}\n} else {\nfor (var trip = 0u; trip < stop - first; trip += 1u) {");
        self.step(out);
        out.line("}\n}");
        out.line("}");
        self.each_item(|[column, row], place| {
            let offsets = writer.in_tile(self.tile, place, false).join(", ");
            out.line(format!(
                "if {} {{ end(state{row}_{column}, {offsets}); }}",
                writer.is_inside(self.tile, place)
            ));
        });
    }

    fn trip(&self, number: &str) -> String {
        self.writer.cast(number, Scalar::U32, self.writer.kept(self.of.trip))
    }

    /// Loads this thread's share of the trips from `first` on. Gives the statements that stage it.
    fn stage(&self, keyword: &str, first: &str, out: &mut Text) -> String {
        let (threads, depth, mut stores) =
            (self.writer.mapping.workgroup, self.depth, String::new());
        for panel in &self.of.panels {
            let (load, (slots, pitch)) = (number(panel.fetch.load), self.line(panel));
            for share in 0..(slots * depth).div_ceil(threads) {
                let number = format!("(lane + {}u)", share * threads);
                let (trip, slot) = match panel.lies_along_trips {
                    true => (format!("{number} % {depth}u"), format!("{number} / {depth}u")),
                    false => (format!("{number} / {slots}u"), format!("{number} % {slots}u")),
                };
                let element = |part: u32| {
                    let (own, mut place) = (format!("{slot} + {}u", part * slots), ["0u"; 2]);
                    panel.side.iter().for_each(|&side| place[side] = &own);
                    let mut arguments = self.writer.in_tile(self.tile, place, true);
                    arguments.push(self.trip(&format!("min({first} + {trip}, stop - 1u)")));
                    fetched(&panel.fetch, &arguments)
                };
                let value = match panel.side {
                    Some(_) => {
                        let parts: Vec<_> = (0..self.width(panel)).map(element).collect();
                        format!("vec{}({})", parts.len(), parts.join(", "))
                    }
                    None => element(0),
                };
                out.line(format!("{keyword}next{load}_{share} = {value};"));
                let store =
                    format!("panel{load}[({trip}) * {pitch}u + {slot}] = next{load}_{share};");
                stores += &match slots * depth < threads {
                    true => format!("if lane < {}u {{ {store} }}\n", slots * depth),
                    false => store + "\n",
                };
            }
        }
        stores
    }

    /// One staged trip, for all of the thread's items.
    fn step(&self, out: &mut Text) {
        let vectors =
            |panel: &Panel| panel.side.map_or(1, |side| self.items[side] / self.width(panel));
        for panel in &self.of.panels {
            let (load, pitch) = (number(panel.fetch.load), self.line(panel).1);
            for vector in 0..vectors(panel) {
                let slot = panel
                    .side
                    .map_or("0u".to_owned(), |side| format!("{}{vector}", ["x", "y"][side]));
                out.line(format!(
                    "let staged{load}_{vector} = panel{load}[trip * {pitch}u + {slot}];"
                ));
            }
        }
        let trip = self.trip("(first + trip)");
        self.each_item(|item @ [column, row], place| {
            let operand = |panel: &Panel| match (number(panel.fetch.load), panel.side) {
                (load, Some(side)) => {
                    format!(
                        "staged{load}_{}[{}]",
                        item[side] % vectors(panel),
                        item[side] / vectors(panel)
                    )
                }
                (load, None) => format!("staged{load}_0"),
            };
            let operands: Vec<_> = self.of.panels.iter().map(operand).collect();
            out.line(format!(
                "state{row}_{column} = advance(state{row}_{column}, {}, {trip}, {});",
                self.writer.in_tile(self.tile, place, true).join(", "),
                operands.join(", ")
            ));
        });
    }
}
