//! Prints a tiling as a shader.
//!
//! `main` hands an iteration its neighbours and takes its results in private variables, which are named by
//! field and offset. Coordinates are `u32`s that wrap, so one before the grid is far beyond it.

use std::collections::BTreeSet;

use super::affine::{AXES, Affine, Point, Region};
use super::cycle::Cycle;
use super::dataflow::{Spot, Stage};
use super::geometry::{Field, Step, by_trip};
use super::placement::{Reading, field_of};
use super::shader::{Capacity, Elements, JoinedShader, Method, Role, Word, word};
use super::tiling::{Tiling, UNROLLED};

/// `None` unless the cycle is a time loop over a stencil, and two launches or more fit.
pub(crate) fn tiled(cycle: &Cycle, capacity: Capacity) -> Option<JoinedShader> {
    let tiling = &Tiling::of(cycle.clone(), capacity)?;
    let mut printer = Printer { tiling, text: String::new(), words: Vec::new() };
    printer.declarations();
    (0..tiling.geometry.steps.len()).for_each(|step| printer.step(step));
    printer.main();
    let Printer { text, words, .. } = printer;
    let fields: String = (0..words.len()).map(|word| format!("word{word}: u32, ")).collect();
    Some(JoinedShader {
        wgsl: format!("struct Params {{ zero: u32, is_last: u32, {fields}}}\n{text}"),
        method: Method::Tiles,
        workgroup_size: tiling.threads() as u32,
        workgroups: tiling.workgroups() as u32,
        launches: tiling.flow.launches,
        roles: tiling.geometry.fields.iter().map(|field| field.role).collect(),
        params_size: 4 * (2 + words.len() as u64).next_multiple_of(4),
        words,
    })
}

struct Printer<'a> {
    tiling: &'a Tiling,
    text: String,
    words: Vec<Word>,
}

fn label(numbers: &[i64]) -> String {
    let part = |&at: &i64| if at < 0 { format!("_m{}", -at) } else { format!("_{at}") };
    numbers.iter().map(part).collect()
}

fn register(version: usize, spot: Spot, age: i64) -> String {
    format!("version{version}{}_age{age}", label(&spot))
}

fn neighbour(field: usize, at: Point) -> String {
    format!("field{field}{}", label(&at))
}

/// At the coordinates in `here`.
fn affine(Affine { constant, factors }: Affine) -> String {
    let terms = (0..AXES).filter(|&axis| factors[axis] as u32 != 0);
    let terms: String = terms.map(|a| format!("here[{a}] * {} + ", word(factors[a]))).collect();
    terms + &word(constant)
}

/// Whether `here`, which lies in `known` if that is given, lies in `region`.
fn is_inside(region: &Region, known: Option<&Region>) -> String {
    let side = |it: &Region, axis: usize| (it.low[axis], it.high[axis]);
    let axes = (0..AXES).filter(|&a| known.is_none_or(|known| side(known, a) != side(region, a)));
    all(axes.map(|a| format!("(here[{a}] - {} < {})", word(region.low[a]), word(region.extent(a)))))
}

fn all(conditions: impl Iterator<Item = String>) -> String {
    conditions.reduce(|a, b| format!("{a} & {b}")).unwrap_or_else(|| "true".to_owned())
}

impl Field {
    fn ty(&self) -> String {
        Elements(self.element).ty()
    }

    fn position(&self) -> String {
        affine(Affine { constant: 0, factors: [self.pitches[0], self.pitches[1], 1] })
    }
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    fn declarations(&mut self) {
        let Tiling { cycle, geometry, flow, .. } = self.tiling;
        self.line(cycle.preamble());
        self.line("var<private> here: vec3<u32>;");
        let mut bindings = (1..).map(|binding| format!("@group(0) @binding({binding})"));
        for (number, field) in geometry.fields.iter().enumerate() {
            let (ty, elements) = (field.ty(), Elements(field.element));
            let buffers: &[_] = match field.role {
                Role::Remote | Role::Constant => &[("buffer", false)],
                Role::Carried => &[("buffer", false), ("next", true)],
                Role::Transient | Role::Resident => &[("buffer", true)],
            };
            for (&(name, is_written), binding) in buffers.iter().zip(&mut bindings) {
                let access = if is_written { "read_write" } else { "read" };
                let stored = elements.stored(is_written);
                self.line(format!(
                    "{binding} var<storage, {access}> {name}{number}: array<{stored}>;"
                ));
            }
            let load = elements.load(&format!("buffer{number}"), field.role == Role::Transient);
            self.line(format!("fn load{number}(position: u32) -> {ty} {{ return {load}; }}"));
        }
        let reads = flow.stages.iter().flat_map(|stage| &stage.reads);
        let reads = reads.map(|&(version, at)| (flow.versions[version].field, at));
        let own = (0..geometry.fields.len()).map(|field| (field, [0; AXES]));
        for (field, at) in reads.chain(own).collect::<BTreeSet<_>>() {
            self.line(format!(
                "var<private> {}: {};",
                neighbour(field, at),
                geometry.fields[field].ty()
            ));
        }
        for (number, version) in flow.versions.iter().enumerate() {
            let length = self.tiling.threads() + 2 * self.tiling.padding(number);
            let ty = geometry.fields[version.field].ty();
            for spot in flow.sent(number) {
                self.line(format!(
                    "var<workgroup> sent{number}{}: array<{ty}, {length}>;",
                    label(&spot)
                ));
            }
        }
    }

    /// A sweep's iteration, and the functions that it calls.
    fn step(&mut self, number: usize) {
        let Tiling { cycle, geometry, .. } = self.tiling;
        let step = &geometry.steps[number];
        let sweep = &cycle.sweeps[step.sweep];
        self.line(sweep.stencil.wgsl.replace('#', &format!("step{number}_")));
        for (load, (tap, &(field, ref readings))) in
            sweep.stencil.loads.iter().zip(&step.loads).enumerate()
        {
            let ty = geometry.fields[field].ty();
            let value = match readings {
                None => format!("load{field}(position)"),
                Some(all) if all.iter().all(Reading::is_own) => neighbour(field, [0; AXES]),
                Some(all) => {
                    let (name, sides) = (format!("step{number}_tap{load}"), trip_counts(all));
                    let count: u32 = sides.iter().product();
                    self.line(format!("var<private> {name}: array<{ty}, {count}>;"));
                    // A padded batch of trips goes beyond the last.
                    let entry =
                        sides.iter().enumerate().fold("0u".to_owned(), |outer, (depth, side)| {
                            format!("({outer}) * {side}u + min(trip{depth}, {}u)", side - 1)
                        });
                    format!("{name}[{entry}]")
                }
            };
            let trips: String = (0..tap.loops).map(|depth| format!(", trip{depth}: u32")).collect();
            self.line(format!(
                "fn step{number}_load{load}(position: u32{trips}) -> {ty} {{ return {value}; }}"
            ));
        }
        for (store, tap) in sweep.stencil.stores.iter().enumerate() {
            let field = field_of(sweep, tap);
            let (ty, own) = (geometry.fields[field].ty(), neighbour(field, [0; AXES]));
            let body = if step.stores >> store & 1 == 1 {
                format!("{own} = value;")
            } else {
                String::new()
            };
            self.line(format!(
                "fn step{number}_store{store}(position: u32, value: {ty}) {{ {body} }}"
            ));
        }
    }

    fn main(&mut self) {
        let tiling @ Tiling { geometry, flow, lanes, useful, .. } = self.tiling;
        let ([planes, rows, columns], depth) = (tiling.tiles(), tiling.depth());
        let corner = |axis: usize| word(geometry.grid.low[axis] - flow.margins(axis)[0]);
        self.line(format!(
            "@compute @workgroup_size({}) fn main(@builtin(workgroup_id) id: vec3<u32>, \
            @builtin(local_invocation_index) lane: u32) {{
            let place = vec2(lane / {}u % {}u * {}u, lane % {1}u * {}u);
            let first = id.x / {}u * {depth}u;
            let depth = min({depth}u, {planes}u - first);
            let row = id.x / {columns}u % {rows}u * {}u + place.x + {};
            let column = id.x % {columns}u * {}u + place.y + {};",
            tiling.threads(),
            lanes[1],
            lanes[0],
            flow.items[0],
            flow.items[1],
            rows * columns,
            useful[0],
            corner(1),
            useful[1],
            corner(2),
        ));
        let versions = || flow.versions.iter().enumerate();
        for (number, version) in versions() {
            for (spot, first, last) in flow.lines(number) {
                let ty = geometry.fields[version.field].ty();
                (first..=last).for_each(|age| {
                    self.line(format!("var {}: {ty};", register(number, spot, age)))
                });
            }
        }
        flow.stages.iter().enumerate().for_each(|(number, stage)| self.parameters(number, stage));
        let run_up = tiling.rounds() - depth;
        self.line(format!("for (var turn = 0u; turn < depth + {run_up}u; turn += {UNROLLED}u) {{"));
        for round in 0..UNROLLED {
            self.line(format!("{{ let plane = turn + {};", word(round - flow.margins(0)[0])));
            self.round();
            self.line("}");
        }
        self.line("}\n}");
    }

    fn round(&mut self) {
        let Tiling { geometry, flow, .. } = self.tiling;
        (0..geometry.fields.len()).for_each(|field| self.load(field));
        (0..flow.versions.len()).for_each(|version| self.receive(version));
        self.line("workgroupBarrier();");
        self.stages();
        flow.results.iter().for_each(|&version| self.store(version));
        (0..flow.versions.len()).for_each(|version| self.pass_on(version));
        self.line("workgroupBarrier();");
    }

    /// The cells of a version that other threads sent in the last round.
    fn receive(&mut self, version: usize) {
        let tiling @ Tiling { flow, .. } = self.tiling;
        for (spot, age, _) in flow.lines(version).filter(|line| !flow.is_own(line.0)) {
            let (from, at) =
                (label(&flow.owner(spot).1), tiling.padding(version) + tiling.lane_of(spot));
            self.line(format!(
                "{} = sent{version}{from}[lane + {at}u];",
                register(version, spot, age)
            ));
        }
    }

    /// Sends what other threads need of a version in the next round, and makes all of it a round older.
    fn pass_on(&mut self, version: usize) {
        let tiling @ Tiling { flow, .. } = self.tiling;
        if let Some(arrival) = flow.versions[version].arrival {
            for spot in flow.sent(version) {
                let (at, value) = (tiling.padding(version), register(version, spot, arrival - 1));
                self.line(format!("sent{version}{}[lane + {at}u] = {value};", label(&spot)));
            }
        }
        for (spot, first, last) in flow.lines(version) {
            for age in (first..last).rev() {
                self.line(format!(
                    "{} = {};",
                    register(version, spot, age + 1),
                    register(version, spot, age)
                ));
            }
        }
    }

    /// The coordinates of one of a thread's cells in the plane with this lag, before any wrap.
    fn coordinates(&self, lag: i64, [row, column]: Spot) -> [String; AXES] {
        let Tiling { geometry, useful, .. } = self.tiling;
        let plane = format!("(first + plane - {})", word(lag));
        match geometry.rank {
            1 => {
                ["0u".into(), "0u".into(), format!("column + {column}u + {plane} * {}u", useful[1])]
            }
            rank => [
                format!("{plane} + {}", word(geometry.grid.low[0])),
                if rank == 2 { "0u".into() } else { format!("row + {row}u") },
                format!("column + {column}u"),
            ],
        }
    }

    fn move_to(&mut self, lag: i64, spot: Spot, may_wrap: bool) {
        let Tiling { geometry, useful, .. } = self.tiling;
        let mut coordinates = self.coordinates(lag, spot);
        for axis in (0..AXES).filter(|&axis| may_wrap && geometry.wraps[axis]) {
            // Whole turns of the torus, which lift every coordinate above zero.
            let below = (self.tiling.rounds() - self.tiling.depth() + 1) * (useful[1] + 1)
                + self.tiling.flow.margins(axis)[0];
            let (low, extent) = (geometry.grid.low[axis], geometry.grid.extent(axis));
            let lift = word((below / extent + 1) * extent - low);
            coordinates[axis] = format!("({} + {lift}) % {extent}u + {low}u", coordinates[axis]);
        }
        self.line(format!("here = vec3({});", coordinates.join(", ")));
    }

    fn load(&mut self, number: usize) {
        let Tiling { geometry, flow, .. } = self.tiling;
        let field = &geometry.fields[number];
        let overwritten = field.written.first().filter(|_| field.role == Role::Transient);
        let is_needed =
            overwritten.map_or("true".into(), |it| format!("!({})", is_inside(it, None)));
        // A cell beyond the buffer is in no result.
        let load = format!("load{number}(min({}, {}u))", field.position(), field.length - 1);
        for spot in flow.spots().filter(|_| !flow.versions[number].ages.is_empty()) {
            self.move_to(0, spot, true);
            self.line(format!("if {is_needed} {{ {} = {load}; }}", register(number, spot, 0)));
        }
    }

    fn parameters(&mut self, number: usize, stage: &Stage) {
        let sweep = &self.tiling.cycle.sweeps[self.tiling.geometry.steps[stage.step].sweep];
        let params = sweep.params(&mut |argument, shift| {
            self.words.push((stage.launch, argument, shift));
            format!("params.word{}", self.words.len() - 1)
        });
        self.line(format!("let params{number} = step{}_Params({params});", stage.step));
    }

    /// Most threads need none of the tests for edges, and have a copy of the stages without them.
    fn stages(&mut self) {
        let Tiling { geometry, flow, .. } = self.tiling;
        let all = |printer: &mut Self, is_near_an_edge: bool| {
            for (number, stage) in flow.stages.iter().enumerate() {
                printer.stage(number, stage, is_near_an_edge);
            }
        };
        let Some(interior) = geometry.interior() else { return all(self, true) };
        let lags = || flow.stages.iter().map(|stage| stage.lag);
        let corners = [(lags().max(), [0, 0]), (lags().min(), flow.items.map(|items| items - 1))];
        for (corner, (lag, spot)) in corners.into_iter().enumerate() {
            let coordinates = self.coordinates(lag.unwrap_or(0), spot).join(", ");
            self.line(format!(
                "here = vec3({coordinates}); let is_clear{corner} = {};",
                is_inside(&interior, None)
            ));
        }
        self.line("if is_clear0 & is_clear1 {");
        all(self, false);
        self.line("} else {");
        all(self, true);
        self.line("}");
    }

    fn stage(&mut self, position: usize, stage: &Stage, is_near_an_edge: bool) {
        let Tiling { geometry, flow, .. } = self.tiling;
        let step = &geometry.steps[stage.step];
        let runs = if is_near_an_edge {
            is_inside(&step.region, None)
        } else {
            (!geometry.is_at_an_edge(step)).to_string()
        };
        let offsets: String = step.offsets.iter().map(|&it| format!(", {}", affine(it))).collect();
        for spot @ [row, column] in flow.spots() {
            self.move_to(stage.lag, spot, is_near_an_edge);
            for &(number, at) in &stage.reads {
                let version = &flow.versions[number];
                let from = register(
                    number,
                    [row + at[1], column + at[2]],
                    stage.lag - at[0] - version.lag,
                );
                self.line(format!("{} = {from};", neighbour(version.field, at)));
            }
            self.line(taps(stage.step, step, is_near_an_edge));
            self.line(format!(
                "if {runs} {{ step{}_iteration(params{position}{offsets}); }}",
                stage.step
            ));
            for &number in &stage.writes {
                let own = neighbour(flow.versions[number].field, [0; AXES]);
                self.line(format!("{} = {own};", register(number, spot, 0)));
            }
        }
    }

    fn store(&mut self, number: usize) {
        let Tiling { geometry, flow, useful, .. } = self.tiling;
        let version = &flow.versions[number];
        let (field, mut region) = (&geometry.fields[version.field], geometry.grid);
        let written: Vec<_> =
            field.written.iter().map(|it| format!("({})", is_inside(it, None))).collect();
        let (buffer, is_wanted) = match field.role {
            Role::Transient => {
                ("buffer", format!("(params.is_last != 0u) & ({})", written.join(" | ")))
            }
            _ => ("next", "true".to_owned()),
        };
        // The field may be narrower than the grid.
        let [plane, row] = field.pitches.map(|pitch| pitch as i64);
        region.high = [region.high[0], region.high[1].min(plane / row), region.high[2].min(row)];
        for spot in flow.spots() {
            let is_useful = all((0..2).map(|side| {
                let shift = word(spot[side] - flow.margins(side + 1)[0]);
                format!("(place[{side}] + {shift} < {}u)", useful[side])
            }));
            let store = Elements(field.element)
                .store(&format!("{buffer}{}", version.field), &register(number, spot, 0));
            self.line(format!(
                "here = vec3({});
                {{ let position = {};
                if {is_wanted} & {is_useful} & (plane - {}u < depth) & {} & (position < {}u) {{ {store} }} }}",
                self.coordinates(version.lag, spot).join(", "),
                field.position(),
                version.lag,
                is_inside(&region, None),
                field.length,
            ));
        }
    }
}

/// For each loop around a load.
fn trip_counts(readings: &[Reading]) -> Vec<u32> {
    let most = |depth: usize| readings.iter().map(|it| it.trips[depth] + 1).max().unwrap_or(1);
    (0..readings[0].trips.len()).map(most).collect()
}

/// Gives a step's loads their neighbours. Those at edges are chosen by `here`.
fn taps(number: usize, step: &Step, is_near_an_edge: bool) -> String {
    let mut text = String::new();
    for (load, (field, readings)) in step.loads.iter().enumerate() {
        let Some(readings) = readings.as_ref().filter(|all| !all.iter().all(Reading::is_own))
        else {
            continue;
        };
        let sides = trip_counts(readings);
        for (usual, unusual) in by_trip(readings) {
            let entry =
                sides.iter().zip(&usual.trips).fold(0, |outer, (side, trip)| outer * side + trip);
            let value = unusual.filter(|_| is_near_an_edge).fold(
                neighbour(*field, usual.neighbour),
                |value, it| {
                    let is_there = is_inside(&it.region, Some(&step.region));
                    format!("select({value}, {}, {is_there})", neighbour(*field, it.neighbour))
                },
            );
            text += &format!("step{number}_tap{load}[{entry}] = {value};\n");
        }
    }
    text
}
