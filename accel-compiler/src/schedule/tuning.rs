//! Gives a plain kernel its faster forms, and the launch what they rest on.

use super::contraction::{self, Contraction};
use super::kernel::Context;
use super::unrolling::Unrolled;
use super::{Kernel, Mapping, candidates, lanes};
use crate::analysis::formula::{Formula, Node};
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::ir::Compare;

impl Kernel {
    pub(super) fn tuned(mut self, cx: &Context) -> Self {
        self.contraction = Contraction::find(&self).map(Box::new);
        if self.contraction.as_ref().is_some_and(|found| !found.nest.fusible.is_empty()) {
            // So that the usual mapping gives the same bits.
            self.nest.fusible = contraction::fusible(&self);
        }
        self.lanes = lanes::find(&self, cx.all);
        self.unrolled = Unrolled::of(&self).map(Box::new);
        self.alternatives = candidates::alternatives(&self, &cx.own.directives.hints);
        self.unrolled.take_if(|_| !self.alternatives.iter().any(|mapping| mapping.is_unrolled));
        if self.contraction.is_some() || self.alternatives.iter().any(Mapping::needs_regular_launch)
        {
            self.launch.regular = self.loops_run_in_full();
        }
        if let Some(Unrolled { nest, variant }) = self.unrolled.as_deref() {
            let (mut ranges, labels): (_, Vec<_>) =
                (Ranges::new(nest), self.dimensions.iter().map(|d| d.label).collect());
            ranges.formulas = std::mem::take(&mut self.launch.formulas);
            self.launch.regular.extend(variant.widths.conditions(&nest.body, &labels, &mut ranges));
            self.launch.formulas = ranges.formulas;
        }
        if let Some(contraction) = &self.contraction {
            self.launch.regular.extend(contraction.conditions(&mut self.launch.formulas));
        }
        self.launch.regular.sort();
        self.launch.regular.dedup();
        self
    }

    /// That each ragged loop reaches its limit, as it does over chunks that divide their slice.
    fn loops_run_in_full(&mut self) -> Vec<Formula> {
        let (nest, mut ranges) = (&self.nest, Ranges::new(&self.nest));
        ranges.formulas = std::mem::take(&mut self.launch.formulas);
        ranges.first_dimension = self.dimensions[0].index;
        let ragged = nest.loops().filter(|each| !nest.is_uniform(each.range.end));
        let conditions = ragged.filter_map(|each| {
            let bounds = [nest.uniform_limit(each.range.end)?, each.range.end];
            let [limit, end] = bounds.map(|bound| ranges.of(bound, &Guards::default()));
            Some(ranges.add(Node::Compare(Compare::LessEqual, limit, end)))
        });
        let conditions = conditions.collect();
        self.launch.formulas = ranges.formulas;
        conditions
    }
}
