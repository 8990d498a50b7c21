//! Which iterations a thread runs, under a flat mapping and in a tile.

use super::scalars::{load_shared, shared, store_shared};
use super::writer::Writer;
use crate::analysis::reuse;
use crate::back::Text;
use crate::ir::{Fetch, Shape, Tile, number};

impl Writer<'_> {
    pub(super) fn flat_tile(
        &self,
        spans: &[u32],
        lanes: Option<&[u32]>,
        ahead: &[Fetch],
        out: &mut Text,
    ) {
        let threads = self.mapping.workgroup;
        if let [items] = *spans {
            // A thread's items lie a workgroup apart, so that each access is coalesced.
            out.line(format!("let base0 = tile * {}u + lane;", items * threads));
            return self.items(spans, threads, ahead, out);
        }
        let order = &self.kernel.schedule.grid.order;
        out.line(if lanes.is_some() {
            "var rest = tile;".to_owned()
        } else {
            format!("var rest = tile * {threads}u + lane;")
        });
        self.corner(order, &self.mapping.spans(order.len()), out);
        let mut below = 1;
        for (d, lanes) in
            order.iter().filter_map(|&d| Some((d, lanes?[d]))).filter(|&(_, lanes)| lanes > 1)
        {
            out.line(format!("base{d} += lane / {below}u % {lanes}u * {}u;", spans[d]));
            if below == 1 {
                // Turning the row round puts whole cache lines under neighbouring threads.
                out.line(format!(
                    "let shift = params.start{d} % 32u;
                    base{d} += select(0u, (params.extent{d} + {0}u) & ~{0}u, base{d} < shift) - shift;",
                    lanes - 1
                ));
            }
            out.line(format!("if base{d} >= params.extent{d} {{ return; }}"));
            below *= lanes;
        }
        self.items(spans, 1, ahead, out);
    }

    /// Turns `rest`, the number of a box, into its first offsets. `order` starts with the fastest.
    pub(super) fn corner(&self, order: &[usize], spans: &[u32], out: &mut Text) {
        out.line("if rest >= params.threads { return; }");
        for (position, &d) in order.iter().enumerate() {
            let (count, scale) = match spans[d] {
                1 => (format!("params.extent{d}"), String::new()),
                span => (
                    format!("((params.extent{d} + {}u) / {span}u)", span - 1),
                    format!(" * {span}u"),
                ),
            };
            out.line(match position + 1 == order.len() {
                true => format!("var base{d} = rest{scale};"),
                false => format!("var base{d} = rest % {count}{scale};\nrest /= {count};"),
            });
        }
    }

    fn items(&self, spans: &[u32], step: u32, ahead: &[Fetch], out: &mut Text) {
        let mut items = reuse::items(spans);
        items.iter_mut().flatten().for_each(|shift| *shift *= step);
        let offsets =
            |shifts: &[u32]| -> Vec<String> {
                let each = shifts.iter().enumerate();
                each.map(|(d, shift)| {
                    if *shift == 0 { format!("base{d}") } else { format!("base{d} + {shift}u") }
                })
                .collect()
            };
        let last = offsets(&items[items.len() - 1]).into_iter().enumerate();
        let last = last.filter(|&(d, _)| spans[d] > 1 || spans.len() == 1);
        let fits: Vec<_> = last.map(|(d, offset)| format!("{offset} < params.extent{d}")).collect();
        let run = |function: &str, ahead: &[Fetch], out: &mut Text| {
            let sources = reuse::sources(self.nest, ahead, &self.kernel.dimensions, &items);
            let name = |(item, fetch): (usize, usize)| {
                format!("loaded{}_{item}", number(ahead[fetch].load))
            };
            for (item, shifts) in items.iter().enumerate() {
                for (at, fetch) in
                    ahead.iter().enumerate().filter(|&(at, _)| sources[item][at] == (item, at))
                {
                    out.line(format!(
                        "let {} = {};",
                        name((item, at)),
                        fetched(fetch, &offsets(shifts))
                    ));
                }
            }
            for (shifts, sources) in items.iter().zip(&sources) {
                let arguments =
                    offsets(shifts).into_iter().chain(sources.iter().copied().map(name));
                out.line(format!("{function}({});", arguments.collect::<Vec<_>>().join(", ")));
            }
        };

        out.line(if fits.is_empty() {
            "{".to_owned()
        } else {
            format!("if {} {{", fits.join(" && "))
        });
        if let Some(ahead) = &self.mapping.interior {
            // Threads that run in step must all go the same way, or each would wait for both.
            let d = self.kernel.schedule.grid.order[0];
            let [mut first, mut last] =
                [&items[0], &items[items.len() - 1]].map(|shifts| offsets(shifts));
            (first[d], last[d]) = ("left".to_owned(), "right".to_owned());
            out.line(format!(
                "let left = base{d} - lane % 32u;
                let right = left + 31u;
                if (left <= base{d}) & (right < params.extent{d}) & is_inside({}) & is_inside({}) {{",
                first.join(", "),
                last.join(", ")
            ));
            run("inner_iteration", ahead, out);
            out.line("return;\n}");
        }
        run("iteration", ahead, out);
        if items.len() > 1 {
            out.line("} else {");
            let mut offsets = offsets(&items[0]);
            let blocked = || spans.iter().enumerate().filter(|&(_, &span)| span > 1);
            for (d, span) in blocked() {
                offsets[d] = format!("offset{d}");
                out.line(format!(
                    "for (var offset{d} = base{d}; offset{d} < min(params.extent{d}, base{d} + {}u); offset{d} += {step}u) {{",
                    span * step
                ));
            }
            out.line(call(offsets.clone(), ahead.iter().map(|fetch| fetched(fetch, &offsets))));
            blocked().for_each(|_| out.line("}"));
        }
        out.line("}");
    }

    /// Finds the first offsets of a workgroup's tile.
    fn tile_corner(&self, tile: Tile, out: &mut Text) {
        let mut order = self.kernel.schedule.grid.order.clone();
        order.sort_by_key(|&d| tile.side_of(d).unwrap_or(2));
        out.line("var rest = tile;");
        self.corner(&order, &self.mapping.spans(order.len()), out);
    }

    /// The offsets of a place in the tile. With `is_clamped`, those of the nearest real iteration.
    fn in_tile(&self, tile: Tile, place: [&str; 2], is_clamped: bool) -> Vec<String> {
        let offset = |d: usize| match tile.side_of(d) {
            Some(side) if is_clamped => {
                format!("min(base{d} + {}, params.extent{d} - 1u)", place[side])
            }
            Some(side) => format!("base{d} + {}", place[side]),
            None => format!("base{d}"),
        };
        (0..self.kernel.dimensions.len()).map(offset).collect()
    }

    /// Whether a place in the tile is a real iteration.
    fn is_inside(&self, tile: Tile, place: [&str; 2]) -> String {
        let sides = [Some(tile.across), tile.down].into_iter().flatten().zip(place);
        let sides = sides.map(|(d, place)| format!("base{d} + {place} < params.extent{d}"));
        sides.collect::<Vec<_>>().join(" && ")
    }

    pub(super) fn declare_turned(&self, out: &mut Text) {
        let Shape::Tile { tile, turned } = &self.mapping.shape else { return };
        // A spare element in each line keeps a column's in different banks.
        for Fetch { load, .. } in turned {
            let (ty, length) = (shared(self.kept(*load)), tile.area() + tile.sides[0]);
            out.line(format!("var<workgroup> turned{}: array<{ty}, {length}>;", number(*load)));
        }
    }

    pub(super) fn box_tile(&self, tile: Tile, turned: &[Fetch], out: &mut Text) {
        let ([width, height], threads) = (tile.sides, self.mapping.workgroup);
        let slots = || {
            (0..tile.area() / threads).map(|item| (item, format!("(lane + {}u)", item * threads)))
        };
        let cell = |fetch: &Fetch, [x, y]: [&str; 2]| {
            format!("turned{}[{x} * {}u + {y}]", number(fetch.load), height + 1)
        };
        self.tile_corner(tile, out);
        let mut stores = String::new();
        for ((item, slot), fetch) in
            slots().flat_map(|slot| turned.iter().map(move |fetch| (slot.clone(), fetch)))
        {
            let (x, y) = (format!("{slot} / {height}u"), format!("{slot} % {height}u"));
            let name = format!("loaded{}_{item}", number(fetch.load));
            out.line(format!(
                "let {name} = {};",
                fetched(fetch, &self.in_tile(tile, [&x, &y], true))
            ));
            stores += &(store_shared(&cell(fetch, [&x, &y]), &name, self.kept(fetch.load)) + "\n");
        }
        if !turned.is_empty() {
            // A reduction's workgroup may still be reading its last tile.
            let first =
                if self.kernel.reductions().is_empty() { "" } else { "workgroupBarrier();\n" };
            out.line(format!("{first}{stores}workgroupBarrier();"));
        }
        let run = |slot: &str| {
            let (x, y) = (format!("{slot} % {width}u"), format!("{slot} / {width}u"));
            let call = call(
                self.in_tile(tile, [&x, &y], false),
                turned
                    .iter()
                    .map(|fetch| load_shared(&cell(fetch, [&x, &y]), self.kept(fetch.load))),
            );
            format!("if {} {{ {call} }}", self.is_inside(tile, [&x, &y]))
        };
        match self.kernel.schedule.grid.is_light {
            true => slots().for_each(|(_, slot)| out.line(run(&slot))),
            false => out.line(format!(
                "for (var slot = lane; slot < {}u; slot += {threads}u) {{\n{}\n}}",
                tile.area(),
                run("slot")
            )),
        }
    }
}

fn fetched(fetch: &Fetch, arguments: &[String]) -> String {
    format!("fetch{}({})", number(fetch.load), arguments.join(", "))
}

fn call(mut offsets: Vec<String>, loaded: impl Iterator<Item = String>) -> String {
    offsets.extend(loaded);
    format!("iteration({});", offsets.join(", "))
}
