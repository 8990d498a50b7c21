//! One kernel: the loops that it spreads over threads, and its code with and without proofs.

use super::subjects::{self, Subject};
use super::{Grid, Verdict, obstacles};
use crate::analysis::dependence::{self, Condition, Dependence};
use crate::analysis::footprint::{self, Footprint};
use crate::analysis::formula::{Formula, Formulas};
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::reductions::{self, Reduction};
use crate::analysis::width::Widths;
use crate::analysis::{coverage, faults};
use crate::front::capture::{Captures, Output, Path};
use crate::front::directives::{Floats, Options};
use crate::front::survey::Loop;
use crate::front::tree::{Obstacle, advice};
use crate::front::{Choice, Lowered};
use crate::ir::{
    ArrayId, Block, For, Home, InputId, Label, Nest, Op, Range, Stmt, Value, statements,
};
use crate::location::{Location, NodeId};
use proc_macro2::Span;
use std::collections::BTreeSet;

/// The runtime's limits.
const MOST_DIMENSIONS: usize = 6;
const MOST_REDUCTIONS: usize = 31;
/// As over the channels of a pixel.
const SHORT_LOOP: i128 = 16;
const LONGEST_REPEATED: usize = 24;

pub struct Kernel {
    pub node: NodeId,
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
    pub footprints: Vec<Footprint>,
    pub overwritten: Vec<(ArrayId, Formula)>,
}

pub struct Variant {
    pub body: Block,
    pub widths: Widths,
    pub can_fault: bool,
    pub kept: BTreeSet<ArrayId>,
}

/// The parallel loops found so far, from the outside in.
struct Levels<'n> {
    loops: Vec<&'n For>,
    required: Vec<Condition>,
    vouched: Option<Span>,
}

impl Kernel {
    pub fn new(
        lowered: Lowered,
        choice: Choice,
        own: &Loop,
        all: &[Loop],
        options: &Options,
    ) -> Result<Self, Obstacle> {
        let Lowered { mut nest, captures } = lowered;
        stays_in(nest.outermost().0, own)?;
        let reductions = find_reductions(&mut nest, own, options)?;
        let (reach, mut ranges) = (Reach::new(&nest), Ranges::new(&nest));
        let mut levels = Levels { loops: Vec::new(), required: Vec::new(), vouched: None };
        levels.add(nest.outermost().0, own, &mut ranges, &reach)?;
        let refused = levels.extend(all, &mut ranges, &reach);
        let Levels { loops, mut required, vouched } = levels;
        yields_to_inner_directive(&nest, &loops, own, all)?;
        let written = nest.arrays_in(&nest.body, true);
        if reductions.is_empty() && !nest.host_arrays().any(|array| written.contains(&array)) {
            return Err(Obstacle::new(
                "it changes nothing outside itself",
                "store or accumulate a result",
                &own.at,
            ));
        }

        let dimensions = loops.iter().map(|&&For { label, index, range, .. }| {
            let [start, end] = [range.start, nest.uniform_limit(range.end).unwrap_or(range.end)]
                .map(|bound| ranges.of(bound, &Guards::default()));
            Dimension { label, index, start, end, inclusive: range.inclusive }
        });
        let dimensions: Vec<_> = dimensions.collect();
        let labels: Vec<_> = dimensions.iter().map(|dimension| dimension.label).collect();
        let has_tally = reductions.iter().any(|reduction| reduction.tally.is_some());
        let (mut body, widths) = (nest.body.clone(), Widths::new(&ranges, &reach));
        let mut assumed = faults::hoist_checks(&mut body, &mut ranges, &reach);
        assumed.extend(widths.conditions(&body, &labels, &mut ranges));
        let proved = Variant::new(&nest, body, widths, has_tally);
        let checked = Variant::new(&nest, nest.body.clone(), Widths::default(), has_tally);
        let checked = (!assumed.is_empty()).then_some(checked);

        let mut seen = BTreeSet::new();
        required.retain(|condition| seen.insert(condition.formula));
        assumed.retain(|&formula| seen.insert(formula));
        let footprints = footprint::footprints(&mut ranges);
        let overwritten = coverage::overwritten(&mut ranges, &footprints);
        let launch =
            Launch { formulas: ranges.formulas, required, assumed, footprints, overwritten };
        let is_inexact = |value: Value| matches!(nest.op(value), Op::Math(function, _) if !function.keeps_bits());
        let gpu_veto = (options.floats == Floats::Exact
            && nest.needed(&nest.body).into_iter().any(is_inexact))
        .then_some("`exact` keeps functions such as `sin` off the GPU");
        let inlined = all
            .iter()
            .filter(|other| other.closures.iter().any(|node| captures.closures.contains(node)));
        Ok(Self {
            node: own.node,
            at: own.at.clone(),
            lines: [own]
                .into_iter()
                .chain(inlined)
                .map(|each| (each.at.line, each.last_line))
                .collect(),
            grid: Grid::new(&nest, &proved.body, &dimensions),
            subjects: subjects_of(&captures, &written),
            written,
            choice,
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
        })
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
            let outputs: Vec<_> =
                outputs.iter().map(|output| (output.vec.clone(), sizes(output))).collect();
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

    /// The inputs that are variables of the user's, and get the totals of reductions.
    pub fn seeds(&self) -> impl Iterator<Item = InputId> {
        self.reductions.iter().filter_map(|reduction| {
            match self.nest.variables[reduction.variable].home {
                Home::Host(seed) => Some(seed),
                _ => None,
            }
        })
    }

    pub fn dimension_of(&self, label: Label) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension.label == label)
    }

    /// The verdict on a loop inside this kernel, which has this position in the plan.
    pub(super) fn verdict_on(&self, position: usize, inner: &Loop) -> Verdict {
        let is_it =
            |dimension: &Dimension| self.nest.regions[dimension.label].node == Some(inner.node);
        if self.dimensions.iter().any(is_it) {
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
    fn new(nest: &Nest, body: Block, widths: Widths, has_tally: bool) -> Self {
        let can_fault = has_tally || faults::can_fault(&body);
        let kept =
            if can_fault { faults::kept_arrays(nest, &body, has_tally) } else { BTreeSet::new() };
        Self { body, widths, can_fault, kept }
    }
}

impl<'n> Levels<'n> {
    fn add(
        &mut self,
        each: &'n For,
        own: &Loop,
        ranges: &mut Ranges,
        reach: &Reach,
    ) -> Result<(), Obstacle> {
        match (dependence::test(each, ranges, reach), own.directives.independent) {
            (_, Some(span)) => self.vouched = Some(span),
            (Dependence::Independent(conditions), _) => self.required.extend(conditions),
            (Dependence::Carried(pair), _) => return Err(obstacles::of_carried(&pair, own)),
            (Dependence::Untested, _) => {
                return Err(Obstacle::new(
                    "it has too many accesses to compare",
                    "split the loop",
                    &own.at,
                ));
            }
            (Dependence::Unknown(pair), _) => return Err(obstacles::of_unknown(&pair, own)),
        }
        self.loops.push(each);
        Ok(())
    }

    /// Adds inner loops for as long as it can, and says why the next could not be added.
    fn extend(
        &mut self,
        all: &[Loop],
        ranges: &mut Ranges<'n>,
        reach: &Reach,
    ) -> Option<(NodeId, Obstacle)> {
        let nest = ranges.nest;
        // A contest breaks ties by the outermost index alone.
        while self.loops.len() < MOST_DIMENSIONS && nest.contest.is_none() {
            let outer = *self.loops.last()?;
            let (Stmt::For(inner), before) = outer.body.split_last()? else { return None };
            // A loop in a helper has no directives and gets no verdict.
            let written =
                all.iter().find(|other| Some(other.node) == nest.regions[inner.label].node);
            let unwritten = Loop::unwritten(nest.regions[inner.label].at.clone());
            let own = written.unwrap_or(&unwritten);
            let added = obstacles::of_form(own)
                .and_then(|()| is_rectangular(nest, outer.label, before, inner, own))
                .and_then(|()| self.add(inner, own, ranges, reach));
            if let Err(obstacle) = added {
                return Some((written?.node, obstacle));
            }
        }
        None
    }
}

/// Whether the launch can give the loop a range. Threads beyond its true end do nothing.
fn is_boxed(nest: &Nest, Range { start, end, .. }: Range) -> bool {
    nest.is_uniform(start) && nest.is_uniform(end)
        || nest.integer(start) == Some(0) && nest.uniform_limit(end).is_some()
}

fn is_short(nest: &Nest, range: Range) -> bool {
    nest.integer(range.start)
        .zip(nest.integer(range.end))
        .is_some_and(|(start, end)| end - start <= SHORT_LOOP)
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

fn stays_in(each: &For, own: &Loop) -> Result<(), Obstacle> {
    if coverage::jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false)) {
        return Ok(());
    }
    Err(Obstacle::new("it can be left early", advice::NO_EXIT, &own.at))
}

fn is_rectangular(
    nest: &Nest,
    outer: Label,
    before: &[Stmt],
    inner: &For,
    own: &Loop,
) -> Result<(), Obstacle> {
    stays_in(inner, own)?;
    let (cause, advice) = if !is_boxed(nest, inner.range) {
        (
            "its range differs from one outer iteration to the next",
            "loop over one range, with an `if` inside",
        )
    } else if !nest.can_repeat(before, Some(outer)) {
        (
            "the statements before it cannot be repeated by each of its iterations",
            "move them to a loop of their own",
        )
    } else if own.directives.parallel.is_none()
        && is_short(nest, inner.range)
        && statements(before).len() > LONGEST_REPEATED
    {
        ("it is too short to be worth repeating the statements before it", "mark it `parallel`")
    } else {
        return Ok(());
    };
    Err(Obstacle::new(cause, advice, &own.at))
}

/// An inner loop that asks to be parallel, and is no dimension, needs the outer one on the host.
fn yields_to_inner_directive(
    nest: &Nest,
    dimensions: &[&For],
    own: &Loop,
    all: &[Loop],
) -> Result<(), Obstacle> {
    let inner =
        nest.loops().filter(|each| dimensions.iter().all(|other| other.label != each.label));
    let nodes: Vec<_> = inner.filter_map(|each| nest.regions[each.label].node).collect();
    match all
        .iter()
        .find(|other| other.directives.parallel.is_some() && nodes.contains(&other.node))
    {
        Some(asking) if own.directives.parallel.is_none() => {
            let cause = format!("the loop on line {} is marked `parallel`", asking.at.line);
            Err(Obstacle::new(cause, "remove that directive", &own.at))
        }
        _ => Ok(()),
    }
}

fn find_reductions(
    nest: &mut Nest,
    own: &Loop,
    options: &Options,
) -> Result<Vec<Reduction>, Obstacle> {
    let found = reductions::find(nest).map_err(|(variable, refusal)| {
        obstacles::of_variable(&nest.variables[variable], refusal)
    })?;
    if let Some(reordered) =
        found.iter().find(|reduction| options.floats == Floats::Exact && reduction.ty.is_float())
    {
        let variable = &nest.variables[reordered.variable];
        let cause = format!("`exact` keeps the order in which `{}` accumulates", variable.name);
        return Err(Obstacle::new(cause, "remove `exact`", &variable.at));
    }
    if found.len() > MOST_REDUCTIONS {
        let cause = format!("it has over {MOST_REDUCTIONS} reductions");
        return Err(Obstacle::new(cause, "split the loop", &own.at));
    }
    Ok(found)
}
