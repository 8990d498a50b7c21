//! The entry point: and how reductions come together.

use super::scalars::{register, wrapped};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Operator, Reduction, Shape};

/// Where the status buffer has the totals, and the partial results of the workgroups.
pub(super) const TOTALS: usize = 2;
const PARTIALS: usize = 64;
/// A lone workgroup has the totals at once.
pub(super) const HAS_PARTIALS: &str = "params.phase == 0u && params.groups > 1u";
/// What these would compute is dropped, but might underflow and so send the launch to rayon.
const IDLE_LANES: &str = "if lane >= half { return own; }\n";

impl Writer<'_> {
    pub(super) fn entry_point(&self, out: &mut Text, has_loops: bool) {
        let threads = self.mapping.workgroup;
        out.line("\nfn run_tile(tile: u32, lane: u32) {");
        match &self.mapping.shape {
            Shape::Flat { spans, lanes, ahead } => {
                self.flat_tile(spans, lanes.as_deref(), ahead, out)
            }
            Shape::Segments => out.line("if tile < params.extent0 { iteration(tile, lane); }"),
            Shape::Chain(_) => self.chain().into_iter().for_each(|chain| chain.run(out)),
            Shape::Segmented => self.segments().into_iter().for_each(|segments| segments.run(out)),
            Shape::Tile { tile, turned } => self.box_tile(*tile, turned, out),
            Shape::Contraction(tiling) => self.staged(tiling).run(out),
            Shape::Jam(jam) => self.jammed_tile(jam, out),
        }
        out.line("}");
        self.declare_turned(out);
        if self.mapping.uses_subgroups {
            out.line("var<private> subgroup_width: u32;");
        }
        let reductions = &self.kernel.reductions();
        if !reductions.is_empty() {
            out.line(format!("\nvar<workgroup> lanes: array<vec2<u32>, {threads}>;"));
            self.declare_exchange(out);
        }
        self.lone_reductions().for_each(|(r, reduction)| self.reducer(r, reduction, out));
        let arg_reductions = 0..self.nest.arg_reductions.len();
        if !arg_reductions.is_empty() {
            out.line(format!("var<workgroup> keys: array<vec2<u32>, {threads}>;"));
        }
        arg_reductions.clone().for_each(|number| self.declare_arg_reduction(number, out));
        out.line(format!(
            "\n@compute @workgroup_size({threads})
            fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>, "
        ));
        match self.mapping.uses_subgroups {
            // Nothing ties a thread's index to its subgroup, so the lanes are numbered anew.
            true => out.line(format!(
                "@builtin(local_invocation_index) index: u32, @builtin(num_subgroups) count: u32, \
                @builtin(subgroup_size) size: u32, @builtin(subgroup_id) subgroup: u32, \
                @builtin(subgroup_invocation_id) member: u32) {{
                subgroup_width = select(0u, size, count * size == {threads}u);
                let lane = select(subgroup * size + member, index, subgroup_width == 0u);"
            )),
            false => out.line("@builtin(local_invocation_index) lane: u32) {"),
        }
        out.line("let group = id.y * grid.x + id.x;");
        self.fill_near_tables(out);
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
        arg_reductions
            .for_each(|number| out.line(format!("publish_arg_reduction{number}(group, lane);")));
        for (r, reduction) in self.lone_reductions() {
            out.line(format!(
                "publish{r}({}, group, lane);",
                self.variable_name(reduction.variable)
            ));
        }
        out.line(if reductions.is_empty() { "}" } else { "deliver(lane);\n}" });
    }

    fn lone_reductions(&self) -> impl Iterator<Item = (usize, &Reduction)> {
        self.kernel
            .reductions()
            .iter()
            .enumerate()
            .filter(|(_, reduction)| !matches!(reduction.operator, Operator::Arg(_)))
    }

    /// Declares `exchange`, which gives each lane below `half` the words of the lane `half` above.
    fn declare_exchange(&self, out: &mut Text) {
        let shuffle = match self.mapping.uses_subgroups {
            true => "if half < subgroup_width { return subgroupShuffleDown(words, half); }\n",
            false => "",
        };
        out.line(format!(
            "fn exchange(words: vec2<u32>, lane: u32, half: u32) -> vec2<u32> {{
            {shuffle}if lane >= half && lane < 2u * half {{ lanes[lane] = words; }}
            workgroupBarrier();
            if lane >= half {{ return words; }}
            return lanes[lane + half];
            }}"
        ));
    }

    pub(super) fn partial_slot(&self, r: usize, group: &str) -> String {
        format!("{}u + {}u * {group}", PARTIALS + 2 * r, 2 * self.kernel.reductions().len())
    }

    fn accumulate(&self, out: &mut Text) {
        let reductions =
            self.kernel.reductions().iter().map(|r| (self.variable_name(r.variable), r));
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
            for (var other = lane; other < params.groups; other += {}u) {{", self.mapping.workgroup
        ));
        for (r, (name, reduction)) in reductions.enumerate() {
            out.line(format!("let slot{r} = {};", self.partial_slot(r, "other")));
            let partial = self.unpacked(
                &format!("status[slot{r}]"),
                &format!("status[slot{r} + 1u]"),
                reduction.ty,
            );
            out.line(match reduction.operator {
                Operator::Arg(_) => format!("let other_{name} = {partial};"),
                _ => format!("{name} = combine{r}({name}, {partial});"),
            });
        }
        (0..self.nest.arg_reductions.len()).for_each(|number| self.join_arg_reduction(number, out));
        out.line("}\n}");
    }

    pub(super) fn combined(&self, reduction: &Reduction, a: &str, b: &str) -> String {
        match reduction.operator {
            Operator::Plain(op) => self.binary(op, a, b, reduction.ty),
            Operator::Least => format!("select({a}, {b}, {b} < {a})"),
            Operator::Greatest => format!("select({a}, {b}, {b} > {a})"),
            Operator::Arg(_) => unreachable!("a arg_reduction is folded as a whole"),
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
            let other = exchange({}, lane, half);
            {}return combine{r}(own, {});
            }}

            fn publish{r}(own: {register}, group: u32, lane: u32) {{
            var total = own;
            workgroupBarrier();",
            self.packed("own", ty),
            if ty.is_float() { IDLE_LANES } else { "" },
            self.unpacked("other.x", "other.y", ty),
        ));
        for level in (0..self.mapping.workgroup.ilog2()).rev() {
            out.line(format!("total = fold{r}(total, lane, {}u);", 1 << level));
        }
        out.line(format!(
            "if lane == 0u {{
            let slot = select({}u, {}, {HAS_PARTIALS});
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
