//! One kernel: the loops that it spreads over threads, and its code with and without proofs.

use super::contraction::Contraction;
use super::levels::{self, Levels};
use super::patterns::{self, Program, Rewrite};
use super::reshaping::reshaped;
use super::subjects::{self, Subject};
use super::unrolling::Unrolled;
use super::{Grid, Lanes, Mapping, Team, Verdict, obstacles};
use crate::analysis::dependence::Condition;
use crate::analysis::footprint::{self, Footprint};
use crate::analysis::formula::{Formula, Formulas, Node};
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::reductions::{self, Operator, Reduction};
use crate::analysis::width::Widths;
use crate::analysis::{coverage, faults, magnitudes};
use crate::front::capture::{Captures, Output, Path, Root};
use crate::front::directives::{Floats, Options};
use crate::front::survey::Loop;
use crate::front::tree::Obstacle;
use crate::front::{Choice, Lowered};
use crate::ir::{ArrayId, Binary, Block, For, Home, InputId, Label, Nest, Op, Stmt, Value};
use crate::location::{Location, NodeId};
use proc_macro2::Span;
use std::collections::{BTreeMap, BTreeSet};

/// The runtime's limit.
const MOST_REDUCTIONS: usize = 31;

pub struct Kernel {
    pub node: NodeId,
    /// If it is fused, the loops that it runs instead of their own kernels.
    pub members: Vec<NodeId>,
    pub at: Location,
    /// The first and last of its loop, then of those in the named closures that only it calls.
    pub lines: Vec<(u32, u32)>,
    pub nest: Nest,
    pub captures: Captures,
    pub subjects: Vec<Subject>,
    pub choice: Choice,
    /// Outermost first.
    pub dimensions: Vec<Dimension>,
    pub reductions: Vec<Reduction>,
    pub launch: Launch,
    /// Right if the launch's assumptions hold.
    pub proved: Variant,
    /// Always right. Absent if nothing is assumed.
    pub checked: Option<Variant>,
    pub grid: Grid,
    /// Why it must stay off the GPU.
    pub gpu_veto: Option<&'static str>,
    pub floats: Floats,
    /// The condition that stands in for the cost model.
    pub gpu_if: Option<syn::Expr>,
    /// The `unsafe(independent)` that it rests on.
    pub vouched: Option<Span>,
    /// What was done to the loop to make it parallel.
    pub rewrites: Vec<Rewrite>,
    /// If the loop takes several stages, they run instead of this kernel's own code.
    pub program: Option<Program>,
    /// What the GPU runs instead if the iterations are few and long.
    pub by_rows: Option<Box<Kernel>>,
    /// The inner loops that a workgroup's threads share.
    pub teams: Vec<Team>,
    /// Whether they do so to coalesce their accesses, and not only because the rows are few.
    pub teams_coalesce: bool,
    pub contraction: Option<Box<Contraction>>,
    pub unrolled: Option<Box<Unrolled>>,
    /// For the proved variant, beside the usual mapping.
    pub alternatives: Vec<Mapping>,
    /// On rayon, the loops of the proved variant in which these have several accumulators.
    pub lanes: BTreeMap<Label, Lanes>,
    written: BTreeSet<ArrayId>,
    /// The loop that would have been the next dimension, and why it is not.
    refused: Option<(NodeId, Obstacle)>,
}

#[derive(Clone, Copy)]
pub struct Dimension {
    pub label: Label,
    pub index: Value,
    pub start: Formula,
    pub end: Formula,
    pub inclusive: bool,
}

/// What the runtime evaluates before each launch.
pub struct Launch {
    pub formulas: Formulas,
    /// Without these the loop runs as written.
    pub required: Vec<Condition>,
    /// Without these the checked variant runs.
    pub assumed: Vec<Formula>,
    /// With these the launch is *regular*: no loop is ragged, and tiles may load ahead.
    pub regular: Vec<Formula>,
    pub footprints: Vec<Footprint>,
    pub overwritten: Vec<(ArrayId, Formula)>,
}

pub struct Variant {
    pub body: Block,
    pub widths: Widths,
    pub can_fault: bool,
    pub kept: BTreeSet<ArrayId>,
    /// Whether it gives up on a very long inner loop, for the reason that `stopping` gives.
    pub runs_ahead: bool,
    /// Under a team that scans, the part of the shared loop that updates the running variables.
    pub summary: Block,
}

/// What all the kernels that are made from one loop have in common.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub captures: &'a Captures,
    pub choice: &'a Choice,
    pub own: &'a Loop,
    pub all: &'a [Loop],
    pub options: &'a Options,
}

impl Kernel {
    pub fn new(
        lowered: Lowered,
        choice: Choice,
        own: &Loop,
        all: &[Loop],
        options: &Options,
    ) -> Result<Self, Obstacle> {
        let Lowered { nest, captures } = lowered;
        let cx = Context { captures: &captures, choice: &choice, own, all, options };
        let mut kernel = match Self::plain(nest.clone(), &cx) {
            Ok(kernel)
                if kernel.vouched.is_none()
                    && kernel.launch.required.iter().any(|condition| condition.separates)
                    && let Some(surer) = patterns::instead_of_check(&nest, &cx) =>
            {
                surer
            }
            ref plain if let Some((nest, kernel)) = reshaped(&nest, plain.as_ref().ok(), &cx) => {
                kernel.with_rows(&nest, &cx)
            }
            Ok(kernel) => kernel.with_rows(&nest, &cx),
            Err(obstacle) => patterns::kernel(&nest, &cx).ok_or(obstacle)?,
        };
        kernel.note_reordering();
        Ok(if kernel.program.is_none() { kernel.tuned(&cx) } else { kernel })
    }

    fn with_rows(self, nest: &Nest, cx: &Context) -> Self {
        let by_rows = self.is_one_loop().then(|| patterns::by_rows(nest, cx)).flatten();
        Self { by_rows: by_rows.map(Box::new), ..self }
    }

    /// For a nest that is parallel as it stands.
    pub(super) fn plain(mut nest: Nest, cx: &Context) -> Result<Self, Obstacle> {
        levels::stays_in(nest.outermost().0, cx.own)?;
        let reductions = find_reductions(&mut nest, cx.own, cx.options)?;
        let levels = Levels::find(&nest, cx)?;
        if reductions.is_empty() && nest.written_in(&nest.body).is_empty() {
            return Err(Obstacle::new(
                "it changes nothing outside itself",
                "store or accumulate a result",
                &cx.own.at,
            ));
        }
        Ok(Self::assemble(nest, reductions, levels, cx))
    }

    pub(super) fn assemble(
        nest: Nest,
        reductions: Vec<Reduction>,
        levels: Levels,
        cx: &Context,
    ) -> Self {
        let Levels { loops, in_order, formulas, mut required, vouched, refused } = levels;
        let (Context { own, all, options, .. }, captures) = (*cx, cx.captures.clone());
        let (reach, mut ranges) = (Reach::new(&nest), Ranges::new(&nest));
        (ranges.formulas, ranges.first_dimension) = (formulas, nest.counted_loop(loops[0]).index);
        let written = nest.arrays_in(&nest.body, true);
        let interchanges =
            in_order.iter().map(|&label| Rewrite::Interchange(nest.regions[label].at.line));

        let dimensions = loops.iter().map(|&label| {
            let For { index, range, .. } = *nest.counted_loop(label);
            let limit = nest.uniform_limit(range.end).unwrap_or(range.end);
            let [start, mut end, ends] =
                [range.start, limit, range.end].map(|bound| ranges.of(bound, &Guards::default()));
            // A limit may be far beyond any end, as in `chunks(usize::MAX)`.
            if limit != range.end {
                let peak = ranges.add(Node::Peak(ends));
                end = ranges.add(Node::Binary(Binary::Min, end, peak, nest.ty(limit)));
            }
            Dimension { label, index, start, end, inclusive: range.inclusive }
        });
        let dimensions: Vec<_> = dimensions.collect();

        let may_be_undone = reductions.iter().any(|reduction| reduction.tally.is_some())
            || magnitudes::are_checked(&nest) && magnitudes::updates_in_place(&nest);
        let (mut body, widths) = (nest.body.clone(), Widths::new(&ranges, &reach));
        let mut assumed = faults::hoist_checks(&mut body, &mut ranges, &reach);
        assumed.extend(widths.conditions(&body, &loops, &mut ranges));
        let proved = Variant::new(&nest, body, widths, may_be_undone);
        let checked = Variant::new(&nest, nest.body.clone(), Widths::default(), may_be_undone);
        let checked = (!assumed.is_empty()).then_some(checked);

        let mut seen = BTreeSet::new();
        required.retain(|condition| seen.insert(condition.formula));
        assumed.retain(|&formula| seen.insert(formula));
        let footprints = footprint::footprints(&mut ranges);
        let overwritten = coverage::overwritten(&mut ranges, &footprints);
        let launch = Launch {
            formulas: ranges.formulas,
            required,
            assumed,
            regular: Vec::new(),
            footprints,
            overwritten,
        };
        let is_inexact = |value: Value| matches!(nest.op(value), Op::Math(function, _) if !function.keeps_bits());
        let gpu_veto = (options.floats == Floats::Exact
            && nest.needed(&nest.body).into_iter().any(is_inexact))
        .then_some("`exact` keeps functions such as `sin` off the GPU");
        let inlined = all
            .iter()
            .filter(|other| other.closures.iter().any(|node| captures.closures.contains(node)));
        Self {
            node: own.node,
            members: Vec::new(),
            at: own.at.clone(),
            lines: [own]
                .into_iter()
                .chain(inlined)
                .map(|each| (each.at.line, each.last_line))
                .collect(),
            grid: Grid::new(&nest, &proved.body, &dimensions),
            subjects: subjects_of(&captures, &written),
            written,
            choice: cx.choice.clone(),
            rewrites: interchanges.collect(),
            program: None,
            by_rows: None,
            teams: Vec::new(),
            teams_coalesce: false,
            contraction: None,
            unrolled: None,
            alternatives: Vec::new(),
            lanes: BTreeMap::new(),
            nest,
            captures,
            dimensions,
            reductions,
            launch,
            proved,
            checked,
            gpu_veto,
            floats: options.floats,
            gpu_if: own.directives.gpu_if.clone(),
            vouched,
            refused,
        }
    }

    /// Whether both are for one loop, with whatever type arguments.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.node == other.node && self.members == other.members
    }

    pub fn is_proved(&self, variant: &Variant) -> bool {
        std::ptr::eq(variant, &self.proved)
    }

    pub fn writes(&self, array: ArrayId) -> bool {
        self.written.contains(&array)
    }

    /// Whether the same host code can launch both.
    pub(super) fn is_launched_like(&self, other: &Self) -> bool {
        let interface = |kernel: &Self| {
            let Captures { scalars, arrays, operands, outputs, result, beliefs, .. } =
                &kernel.captures;
            let names: Vec<_> =
                kernel.nest.inputs.values().map(|input| input.name.clone()).collect();
            let arrays: Vec<_> =
                arrays.iter().map(|(id, path)| (path.clone(), kernel.writes(id))).collect();
            let sizes = |output: &Output| {
                [output.count]
                    .into_iter()
                    .chain(output.blank.lengths())
                    .map(|size| kernel.nest.expression(size))
                    .collect::<Vec<_>>()
            };
            let outputs: Vec<_> = outputs
                .iter()
                .map(|output| (output.vec.clone(), sizes(output), output.kept))
                .collect();
            let seeds: Vec<_> = kernel.seeds().collect();
            (
                names,
                scalars.clone(),
                arrays,
                operands.clone(),
                outputs,
                result.clone(),
                beliefs.clone(),
                seeds,
            )
        };
        interface(self) == interface(other)
    }

    /// The inputs that are variables of the user's, which the loop assigns.
    pub fn seeds(&self) -> impl Iterator<Item = InputId> {
        let nest = &self.nest;
        let variables = &nest.variables_in(&nest.body) | &nest.variables_in(&nest.after);
        let seeds =
            variables.into_iter().filter_map(|variable| match nest.variables[variable].home {
                Home::Host(seed) => Some(seed),
                _ => None,
            });
        seeds.filter(|&seed| self.captures.scalars[seed].root != Root::Result)
    }

    /// Whether its only dimension is its outermost loop, so that an empty launch skips nothing.
    pub fn is_one_loop(&self) -> bool {
        matches!(&*self.dimensions, [only] if only.label == self.nest.outermost().0.label)
    }

    pub fn dimension_of(&self, label: Label) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.label == label)
    }

    /// The verdict on a loop inside this kernel, which has this position in the plan.
    pub(super) fn verdict_on(&self, position: usize, inner: &Loop) -> Verdict {
        let is_it =
            |dimension: &Dimension| self.nest.regions[dimension.label].node == Some(inner.node);
        let is_row = matches!(self.nest.outermost().0.body.last(), Some(Stmt::For(row)) if self.nest.regions[row.label].node == Some(inner.node));
        if self.dimensions.iter().any(is_it)
            || is_row && self.rewrites.contains(&Rewrite::Wavefront)
            || self.program.as_ref().is_some_and(|program| program.spreads(inner.node))
        {
            return Verdict::Dimension(position);
        }
        let refusal = self.refused.as_ref().filter(|(node, _)| *node == inner.node);
        Verdict::InThread(position, refusal.map(|(_, obstacle)| obstacle.clone()))
    }

    pub fn refusal_at_launch(condition: &Condition) -> String {
        obstacles::of_launch(condition)
    }
}

impl Variant {
    /// `may_be_undone` says that the totals may call for a second run, with no panic in sight.
    pub(super) fn new(nest: &Nest, body: Block, widths: Widths, may_be_undone: bool) -> Self {
        let can_fault = may_be_undone || faults::can_fault(&body);
        let kept = if can_fault {
            faults::kept_arrays(nest, &body, may_be_undone)
        } else {
            BTreeSet::new()
        };
        Self { body, widths, can_fault, kept, runs_ahead: false, summary: Block::new() }
    }
}

fn subjects_of(captures: &Captures, written: &BTreeSet<ArrayId>) -> Vec<Subject> {
    let mut all = Vec::new();
    for (array, (place, route)) in captures.arrays.iter().map(|(array, path)| (array, path.split()))
    {
        subjects::find_or_add(&mut all, place).add_column(route, written.contains(&array));
    }
    for (place, route) in
        captures.scalars.values().map(Path::split).filter(|(_, route)| !route.is_empty())
    {
        subjects::find_or_add(&mut all, place).add_fact(route);
    }
    all
}

pub(super) fn find_reductions(
    nest: &mut Nest,
    own: &Loop,
    options: &Options,
) -> Result<Vec<Reduction>, Obstacle> {
    let mut found = reductions::find(nest).map_err(|(variable, refusal)| {
        obstacles::of_variable(&nest.variables[variable], refusal)
    })?;
    if let Some(reordered) = found.iter().find(|reduction| {
        options.floats == Floats::Exact
            && reduction.ty.is_float()
            && !matches!(reduction.operator, Operator::Contest(_))
    }) {
        let variable = &nest.variables[reordered.variable];
        let cause = format!("`exact` keeps the order in which `{}` accumulates", variable.name);
        return Err(Obstacle::new(cause, "remove `exact`", &variable.at));
    }
    // The copy that a second run would need costs too much for a sum, which is all but never at risk.
    let is_in_place = magnitudes::updates_in_place(nest);
    let at_risk = found.iter().copied().filter(|found| {
        magnitudes::is_at_risk(nest, &nest.body, found)
            && !(is_in_place && found.rounding() == Some(Binary::Add))
    });
    let at_risk: Vec<_> = at_risk.collect();
    found.extend(magnitudes::bound(nest, &at_risk));
    if found.len() > MOST_REDUCTIONS {
        let cause = format!("it has over {MOST_REDUCTIONS} reductions");
        return Err(Obstacle::new(cause, "split the loop", &own.at));
    }
    Ok(found)
}
