//! The loops that a parallel operation is over, with the test of their iterations' independence.

use super::context::Context;
use super::obstacles;
use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;

use crate::analysis::reductions;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;
use crate::location::NodeId;
use proc_macro2::Span;
use std::rc::Rc;

/// The parallel loops, from the outside in, and what their being so rests on.
#[derive(Clone, Default)]
pub struct Space {
    pub loops: Vec<Label>,
    /// The loops around or between them, which each thread runs in full.
    pub in_order: Vec<Label>,
    pub formulas: Formulas,
    pub required: Vec<Condition>,
    /// The `unsafe(independent)` that was taken on trust.
    pub vouched: Option<Span>,
    /// The loop that would have been next, and why it is not.
    pub refused: Option<(NodeId, Obstacle)>,
}

impl Space {
    /// The outermost loop alone, as far as the arrays that are not `ignored` go.
    pub fn outermost(nest: &Nest, ignored: &[ArrayId], cx: &Context) -> Option<Self> {
        let (mut ranges, mut space) = (Ranges::new(nest), Self::default());
        let scope = Scope { ignored, ..Scope::default() };
        // A claim of independence is about the loop as written, and not about a rewrite of it.
        let own = Loop::unwritten(cx.own.at.clone());
        space.add(nest.outermost().0, &own, &scope, &mut ranges).ok()?;
        Some(Self { formulas: ranges.formulas, ..space })
    }

    pub fn add(
        &mut self,
        each: &For,
        own: &Loop,
        scope: &Scope,
        ranges: &mut Ranges,
    ) -> Result<(), Obstacle> {
        match (dependence::test(each, scope, ranges), own.directives.independent) {
            (_, Some(span)) if scope.across.is_none() => self.vouched = Some(span),
            (Dependence::Independent(conditions), _) => self.required.extend(conditions),
            (Dependence::Carried(pair), _) => return Err(obstacles::of_carried(&pair, own)),
            (Dependence::Untested, _) => {
                let cause = "it has too many accesses to compare";
                return Err(Obstacle::new(cause, "split the loop", &own.at));
            }
            (Dependence::Unknown(pair), _) => return Err(obstacles::of_unknown(&pair, own)),
        }
        self.loops.push(each.label);
        Ok(())
    }

    /// The same, for this array alone.
    pub fn for_array(nest: &Nest, array: ArrayId, cx: &Context) -> Option<Self> {
        let others: Vec<_> = nest.host_arrays().filter(|&other| other != array).collect();
        Self::outermost(nest, &others, cx)
    }

    /// What an operation over one loop rests on, for a stage that takes over its accesses.
    pub fn of(kernel: &Kernel) -> Self {
        let Launch { formulas, required, .. } = kernel.launch.clone();
        Self { formulas, required, ..Self::default() }
    }

    /// With no loop of its own, it is over the nest's outermost.
    pub fn kernel(self, nest: Nest, op: ParOp, cx: &Context) -> Kernel {
        let Self { mut loops, in_order, formulas, required, vouched, refused } = self;
        loops.extend(loops.is_empty().then(|| nest.outermost().0.label));
        let dimension = |label| Dimension { label, index: nest.counted_loop(label).index };
        let rewrites = in_order.iter().map(|&it| Rewrite::Interchange(nest.regions[it].at.line));
        let written = nest.arrays_in(&nest.body, true);
        Kernel {
            origin: Rc::clone(&cx.origin),
            captures: Rc::clone(&cx.captures),
            op,
            dimensions: loops.into_iter().map(dimension).collect(),
            nested: Default::default(),
            launch: Launch { formulas, required, written, ..Launch::default() },
            fast: Variant::default(),
            checked: None,
            schedule: Schedule::default(),

            program: None,
            remarks: Remarks { rewrites: rewrites.collect(), vouched, refused, is_round: false },
            nest,
        }
    }
}

/// The reductions beside the `skipped` variables, if they may be reordered.
pub fn reductions_of(
    nest: &Nest,
    skipped: &[VarId],
    cx: &Context,
) -> Result<Vec<Reduction>, Obstacle> {
    let found = reductions::find(nest, skipped).map_err(|(variable, refusal)| {
        obstacles::of_variable(&nest.variables[variable], refusal)
    })?;
    let is_held = |found: &&Reduction| {
        cx.is_exact() && found.ty.is_float() && !matches!(found.operator, Operator::Arg(_))
    };
    let Some(held) = found.iter().find(is_held) else { return Ok(found) };
    let variable = &nest.variables[held.variable];
    let cause = format!("`exact` keeps the order in which `{}` accumulates", variable.name);
    Err(Obstacle::new(cause, advice::NO_EXACT, &variable.at))
}
