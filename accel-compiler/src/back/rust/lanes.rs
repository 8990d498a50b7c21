//! A loop whose float sums rotate through several accumulators.

use super::cpu::{Printer, variable};
use super::scalars::constant;
use super::totals::combined;
use crate::back::Text;
use crate::ir::{For, Reduction, SplitSums, number};

impl Printer<'_> {
    pub(super) fn laned_loop(&self, each: &For, split: &SplitSums, out: &mut Text) {
        let SplitSums { accumulators: sums, retried, restored, lanes, shortest } = split;
        let ((start, count), label) = (self.start_and_count(each), number(each.label));
        let for_all = |out: &mut Text, code: &dyn Fn(String, &Reduction) -> String| {
            sums.iter().for_each(|sum| out.line(code(variable(sum.variable), sum)));
        };
        out.line(format!(
            "{{\nlet (__count, mut __done): (u64, u64) = ({count}, 0);\nif __count >= {shortest} {{"
        ));
        for_all(out, &|name, sum| {
            format!(
                "let mut {name}_lanes = [{}; {lanes}];",
                constant(sum.operator.identity(sum.ty))
            )
        });
        let restored: Vec<_> = restored.iter().map(|&id| variable(id)).collect();
        restored.iter().for_each(|name| out.line(format!("let {name}_start = {name};")));
        out.line(format!("while __count - __done >= {lanes} {{\nfor __lane in 0..{lanes}usize {{"));
        for_all(out, &|name, _| format!("let mut {name} = {name}_lanes[__lane];"));
        // A loop of one trip, so that `continue` has something to leave.
        out.line(self.counter(each.index, &start, "__done + __lane as u64"));
        out.line(format!("'__l{label}: for _ in 0..1 {{"));
        self.block(&each.body, out);
        out.line("}");
        for_all(out, &|name, _| format!("{name}_lanes[__lane] = {name};"));
        out.line(format!("}}\n__done += {lanes};"));
        self.charge(each.label, &lanes.to_string(), out);
        out.line("}");
        for_all(out, &|name, sum| {
            format!(
                "let __total = __rt::fold_lanes({name}_lanes, |__a, __b| {});\nlet {name}_total = {};",
                combined(sum, "__a", "__b"),
                combined(sum, &name, "__total")
            )
        });
        let is_finite = retried.iter().map(|&id| format!("{}_total.is_finite()", variable(id)));
        let is_finite = is_finite.reduce(|all, next| format!("{all} && {next}"));
        let undo: String = restored.iter().map(|name| format!(" {name} = {name}_start;")).collect();
        is_finite
            .iter()
            .for_each(|test| out.line(format!("if !({test}) {{ __done = 0;{undo} }} else")));
        out.line("{");
        for_all(out, &|name, _| format!("{name} = {name}_total;"));
        out.line("}");
        out.line(format!("}}\n'__l{label}: for __offset in __done..__count {{"));
        out.line(self.counter(each.index, &start, "__offset"));
        self.block(&each.body, out);
        out.line("}\n}");
    }
}
