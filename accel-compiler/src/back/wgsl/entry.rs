//! The entry point: which iterations a thread runs, and how reductions come together.

use super::Writer;
use super::scalars::{register, wrapped};
use crate::analysis::reductions::{Operator, Reduction};
use crate::back::Text;
use crate::ir::number;
use crate::schedule::WORKGROUP_SIZE;

/// Where the status buffer has the totals, and the partial results of the workgroups.
pub(super) const TOTALS: usize = 2;
const PARTIALS: usize = 64;

impl Writer<'_> {
    pub(super) fn entry_point(&self, out: &mut Text, has_loops: bool) {
        out.line("\nfn run_tile(tile: u32, lane: u32) {");
        match self.kernel.dimensions.len() {
            _ if self.kernel.team.is_some() => {
                out.line("if tile < params.extent0 { iteration(tile, lane); }")
            }
            1 => self.line_tile(out),
            _ => self.box_tile(out),
        }
        out.line("}");
        let reductions = &self.kernel.reductions;
        if !reductions.is_empty() {
            out.line(format!("\nvar<workgroup> lanes: array<vec2<u32>, {WORKGROUP_SIZE}>;"));
        }
        self.lone_reductions().for_each(|(r, reduction)| self.reducer(r, reduction, out));
        let contests = 0..self.nest.contests.len();
        if !contests.is_empty() {
            out.line(format!("var<workgroup> keys: array<vec2<u32>, {WORKGROUP_SIZE}>;"));
        }
        contests.clone().for_each(|number| self.declare_contest(number, out));
        out.line(format!(
            "\n@compute @workgroup_size({WORKGROUP_SIZE})
            fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>, \
            @builtin(local_invocation_index) lane: u32) {{
            let group = id.y * grid.x + id.x;"
        ));
        if reductions.is_empty() {
            out.line("run_tile(group, lane);")
        } else {
            self.accumulate(out)
        }
        if has_loops {
            // An adapter that has cut a loop short cuts this one short too.
            out.line(
                "var trips = params.zero;
                while trips < params.canary { trips += 1u; }
                if trips != params.canary { status[0] = 1u; }",
            );
        }
        contests.for_each(|number| out.line(format!("publish_contest{number}(group, lane);")));
        for (r, reduction) in self.lone_reductions() {
            out.line(format!(
                "publish{r}({}, group, lane);",
                self.variable_name(reduction.variable)
            ));
        }
        out.line("}");
    }

    fn lone_reductions(&self) -> impl Iterator<Item = (usize, &Reduction)> {
        self.kernel
            .reductions
            .iter()
            .enumerate()
            .filter(|(_, reduction)| !matches!(reduction.operator, Operator::Contest(_)))
    }

    /// A thread's items lie a workgroup apart, so that each access is coalesced.
    fn line_tile(&self, out: &mut Text) {
        let items = self.kernel.grid.items_per_thread;
        out.line(format!("let offset0 = tile * {}u + lane;", items * WORKGROUP_SIZE));
        self.items(0, WORKGROUP_SIZE, out);
    }

    fn box_tile(&self, out: &mut Text) {
        let grid = &self.kernel.grid;
        out.line(format!(
            "var rest = tile * {WORKGROUP_SIZE}u + lane;\nif rest >= params.threads {{ return; }}"
        ));
        for (position, &d) in grid.order.iter().enumerate() {
            let (count, scale) = match grid.items_per_thread {
                items @ 2.. if d == grid.blocked => (
                    format!("((params.extent{d} + {}u) / {items}u)", items - 1),
                    format!(" * {items}u"),
                ),
                _ => (format!("params.extent{d}"), String::new()),
            };
            if position + 1 == grid.order.len() {
                out.line(format!("let offset{d} = rest{scale};"));
            } else {
                out.line(format!("let offset{d} = rest % {count}{scale};\nrest /= {count};"));
            }
        }
        self.items(grid.blocked, 1, out);
    }

    fn items(&self, blocked: usize, step: u32, out: &mut Text) {
        let offset = |item: u32| match item {
            0 => format!("offset{blocked}"),
            _ => format!("offset{blocked} + {}u", item * step),
        };
        let call = |item: u32| {
            let offsets = (0..self.kernel.dimensions.len())
                .map(|d| if d == blocked { offset(item) } else { format!("offset{d}") });
            let loaded =
                self.fetched().into_iter().map(|load| format!("loaded{}_{item}", number(load)));
            format!("iteration({});", offsets.chain(loaded).collect::<Vec<_>>().join(", "))
        };
        let fetch = |item: u32, offset: &str, out: &mut Text| {
            for load in self.fetched().into_iter().map(number) {
                out.line(format!("let loaded{load}_{item} = fetch{load}({offset});"));
            }
        };
        // With no branch between the items, the driver can issue all their loads at once.
        let last = self.kernel.grid.items_per_thread - 1;
        out.line(format!("if {} < params.extent{blocked} {{", offset(last)));
        (0..=last).for_each(|item| fetch(item, &offset(item), out));
        (0..=last).for_each(|item| out.line(call(item)));
        if last > 0 {
            out.line(format!(
                "}} else {{\nfor (var offset = offset{blocked}; offset < params.extent{blocked}; offset += {step}u) {{"
            ));
            fetch(0, "offset", out);
            out.line(call(0).replace(&offset(0), "offset"));
            out.line("}");
        }
        out.line("}");
    }

    pub(super) fn partial_slot(&self, r: usize, group: &str) -> String {
        format!("{}u + {}u * {group}", PARTIALS + 2 * r, 2 * self.kernel.reductions.len())
    }

    fn accumulate(&self, out: &mut Text) {
        let reductions = self.kernel.reductions.iter().map(|r| (self.variable_name(r.variable), r));
        for (name, reduction) in reductions.clone() {
            out.line(format!(
                "{name} = {};",
                self.constant(reduction.operator.identity(reduction.ty))
            ));
        }
        out.line(format!(
            "if params.phase == 0u {{
            for (var tile = group; tile < params.tiles; tile += params.groups) {{ run_tile(tile, lane); }}
            }} else {{
            for (var other = lane; other < params.groups; other += {WORKGROUP_SIZE}u) {{"
        ));
        for (r, (name, reduction)) in reductions.enumerate() {
            out.line(format!("let slot{r} = {};", self.partial_slot(r, "other")));
            let partial = self.unpacked(
                &format!("status[slot{r}]"),
                &format!("status[slot{r} + 1u]"),
                reduction.ty,
            );
            out.line(match reduction.operator {
                Operator::Contest(_) => format!("let other_{name} = {partial};"),
                _ => format!("{name} = combine{r}({name}, {partial});"),
            });
        }
        (0..self.nest.contests.len()).for_each(|number| self.join_contest(number, out));
        out.line("}\n}");
    }

    pub(super) fn combined(&self, reduction: &Reduction, a: &str, b: &str) -> String {
        match reduction.operator {
            Operator::Plain(op) => self.binary(op, a, b, reduction.ty),
            Operator::Least => format!("select({a}, {b}, {b} < {a})"),
            Operator::Greatest => format!("select({a}, {b}, {b} > {a})"),
            Operator::Contest(_) => unreachable!("a contest is folded as a whole"),
            Operator::Saturating => {
                format!("{a} + min({b}, {})", wrapped(&format!("(~{a})"), reduction.ty))
            }
        }
    }

    /// Declares `combine`, and `publish`, which folds a workgroup's values in a fixed tree.
    fn reducer(&self, r: usize, reduction: &Reduction, out: &mut Text) {
        let (ty, register) = (reduction.ty, register(reduction.ty));
        let combined = self.combined(reduction, "a", "b");
        out.line(format!(
            "\nfn combine{r}(a: {register}, b: {register}) -> {register} {{\nreturn {combined};\n}}

            fn fold{r}(own: {register}, lane: u32, half: u32) -> {register} {{
            if lane >= half && lane < 2u * half {{ lanes[lane] = {}; }}
            workgroupBarrier();
            if lane >= half {{ return own; }}
            return combine{r}(own, {});
            }}

            fn publish{r}(own: {register}, group: u32, lane: u32) {{
            var total = own;
            workgroupBarrier();",
            self.packed("own", ty),
            self.unpacked("lanes[lane + half].x", "lanes[lane + half].y", ty),
        ));
        for level in (0..WORKGROUP_SIZE.ilog2()).rev() {
            out.line(format!("total = fold{r}(total, lane, {}u);", 1 << level));
        }
        out.line(format!(
            "if lane == 0u {{
            let slot = select({}u, {}, params.phase == 0u);
            let words = {};
            status[slot] = words.x;
            status[slot + 1u] = words.y;
            }}
            }}",
            TOTALS + 2 * r,
            self.partial_slot(r, "group"),
            self.packed("total", ty),
        ));
    }
}
