//! Finds the thread whose item has the best key, and publishes all its variables.

use super::entry::{HAS_PARTIALS, TOTALS};
use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Operator, Reduction, Scalar};

impl Writer<'_> {
    fn members(&self, number: usize) -> impl Iterator<Item = (usize, &Reduction)> {
        self.kernel
            .reductions()
            .iter()
            .enumerate()
            .filter(move |(_, reduction)| reduction.operator == Operator::Arg(number))
    }

    pub(super) fn declare_arg_reduction(&self, number: usize, out: &mut Text) {
        let arg_reduction = &self.nest.arg_reductions[number];
        let ty = self.nest.variables[arg_reduction.key].ty;
        let [key, position] = [arg_reduction.key, arg_reduction.position]
            .map(|variable| self.variable_name(variable));
        let [better, later] = [arg_reduction.wants_greatest, arg_reduction.wants_last]
            .map(|is_more| if is_more { '>' } else { '<' });
        let unpacked =
            |array: &str, ty| self.unpacked(&format!("{array}.x"), &format!("{array}.y"), ty);
        out.line(format!(
            "\nstruct Entry{number} {{ key: {}, position: u64 }}

            fn beats{number}(b: Entry{number}, a: Entry{number}) -> bool {{
            let wins = b.key {better} a.key || (b.key == a.key && b.position {later} a.position);
            return b.position != 0 && (a.position == 0 || wins);
            }}

            fn fold_arg_reduction{number}(own: Entry{number}, lane: u32, half: u32) -> Entry{number} {{
            if lane >= half && lane < 2u * half {{ keys[lane] = {}; lanes[lane] = {}; }}
            workgroupBarrier();
            if lane >= half {{ return own; }}
            let other = Entry{number}({}, {});
            if beats{number}(other, own) {{ return other; }}
            return own;
            }}

            fn publish_arg_reduction{number}(group: u32, lane: u32) {{
            var best = Entry{number}({key}, {position});
            workgroupBarrier();",
            register(ty),
            self.packed("own.key", ty),
            self.packed("own.position", Scalar::Usize),
            unpacked("keys[lane + half]", ty),
            unpacked("lanes[lane + half]", Scalar::Usize),
        ));
        for level in (0..self.mapping.workgroup.ilog2()).rev() {
            out.line(format!("best = fold_arg_reduction{number}(best, lane, {}u);", 1 << level));
        }
        out.line(format!(
            "if lane == 0u {{ lanes[0] = {}; }}
            workgroupBarrier();
            let winner = {};
            if {position} == winner && (winner != 0 || lane == 0u) {{",
            self.packed("best.position", Scalar::Usize),
            unpacked("lanes[0]", Scalar::Usize),
        ));
        for (r, member) in self.members(number) {
            out.line(format!(
                "let slot{r} = select({}u, {}, {HAS_PARTIALS});
                let words{r} = {};
                status[slot{r}] = words{r}.x;
                status[slot{r} + 1u] = words{r}.y;",
                TOTALS + 2 * r,
                self.partial_slot(r, "group"),
                self.packed(&self.variable_name(member.variable), member.ty),
            ));
        }
        out.line("}\n}");
    }

    /// Takes another workgroup's variables, which have been unpacked, if its item is better.
    pub(super) fn join_arg_reduction(&self, number: usize, out: &mut Text) {
        let arg_reduction = &self.nest.arg_reductions[number];
        let [key, position] = [arg_reduction.key, arg_reduction.position]
            .map(|variable| self.variable_name(variable));
        out.line(format!(
            "if beats{number}(Entry{number}(other_{key}, other_{position}), Entry{number}({key}, {position})) {{"
        ));
        for name in self.members(number).map(|(_, member)| self.variable_name(member.variable)) {
            out.line(format!("{name} = other_{name};"));
        }
        out.line("}");
    }
}
