//! Loops that are not parallel as they stand.
//!
//! Each module here is one rewrite with its legality test. Some give another nest, and so a plain
//! kernel. The others give a [`Program`] of several stages, and may hand a part of the loop back to
//! the [`Planner`], which is how they combine.

mod bins;
mod cursors;
mod early_loads;
mod extremes;
mod fission;
mod floats;
mod induction;
mod last_values;
mod latch;
mod pivots;
mod previous;
mod program;
mod recurrence;
mod rewrite;
mod rows;
mod scan;
mod scatter;
mod scratch;
mod search;
mod serial;
mod tiles;
mod wavefront;

pub use program::{Place, Program, Step};
pub use rewrite::Rewrite;
pub(super) use rows::by_rows;

use super::Kernel;
use super::kernel::Context;
use super::levels::{self, Levels};
use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::reductions;
use crate::ir::{For, Nest, Op, Stmt, statements};
use program::Planner;

/// A number of iterations, which unit tests shrink so that small loops take several.
const fn span_of(iterations: i128) -> i128 {
    if cfg!(test) { 3 } else { iterations }
}

type Pass = fn(&mut Planner, &Nest) -> Option<()>;

/// Rewrites may hand parts back this many times over.
const DEEPEST: usize = 4;

/// A kernel for a nest that [`Kernel::plain`] has refused.
pub(super) fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    if is_time_loop(nest) {
        return None;
    }
    let (simpler, rewrites) = simplified(nest);
    if !rewrites.is_empty()
        && let Ok(mut kernel) = Kernel::plain(simpler.clone(), cx)
    {
        kernel.rewrites.splice(..0, rewrites);
        return Some(kernel);
    }

    // The runtime takes a contest's winner from one launch.
    (nest.contests.is_empty() && !has_parallel_inner_loop(nest, cx)).then_some(())?;
    levels::yields_to_inner_directive(nest, &[nest.outermost().0.label], cx.own, cx.all).ok()?;
    staged(nest, cx, |planner, nest| planner.plan(nest))
}

/// A kernel for a nest that [`Kernel::plain`] would take, with a check that its launches would fail.
pub(super) fn instead_of_check(nest: &Nest, cx: &Context) -> Option<Kernel> {
    if let Some((spared, rewrite)) = pivots::spare(nest) {
        let mut kernel = Kernel::plain(spared, cx).ok()?;
        kernel.rewrites.push(rewrite);
        return Some(kernel);
    }
    // Going forwards, the loads may well lie beyond all the stores. People go backwards where they do not.
    early_loads::find(nest).filter(|shift| shift.is_backward && nest.contests.is_empty())?;
    staged(nest, cx, early_loads::plan)
}

fn staged(nest: &Nest, cx: &Context, plan: Pass) -> Option<Kernel> {
    let (mut planner, working) = Planner::start(nest, cx);
    plan(&mut planner, &working)?;
    let levels = Levels { loops: vec![nest.outermost().0.label], ..Levels::default() };
    let mut kernel = Kernel::assemble(nest.clone(), Vec::new(), levels, cx);
    planner.finish(&mut kernel);
    Some(kernel)
}

/// Applies the rewrites that need no second stage.
fn simplified(nest: &Nest) -> (Nest, Vec<Rewrite>) {
    let passes =
        [induction::substitute, extremes::enter, last_values::privatise, previous::privatise];
    let (mut nest, mut rewrites) = (nest.clone(), Vec::new());
    if !search::has_exit(&nest) {
        for pass in passes {
            while let Some((next, rewrite)) =
                reductions::others(&nest).into_iter().find_map(|variable| pass(&nest, variable))
            {
                nest = next;
                rewrites.push(rewrite);
            }
        }
    }
    (nest, rewrites)
}

impl Planner<'_> {
    /// Adds the steps that do what `nest` does, or adds nothing.
    fn plan(&mut self, nest: &Nest) -> Option<()> {
        let passes: &[Pass] = match search::has_exit(nest) {
            true => &[search::plan],
            false if !self.has_plain_columns(nest) => {
                &[|planner, nest| planner.plain(nest), scan::plan, wavefront::plan]
            }
            false => &[
                |planner, nest| planner.plain(nest),
                latch::plan,
                recurrence::plan,
                scratch::plan,
                fission::into_plain_loops,
                scan::plan,
                wavefront::plan,
                early_loads::plan,
                scatter::plan,
                latch::plan_first_apart,
                fission::plan,
            ],
        };
        (self.depth < DEEPEST).then_some(())?;
        self.depth += 1;
        let planned = passes.iter().find_map(|pass| self.attempt(|planner| pass(planner, nest)));
        self.depth -= 1;
        planned
    }

    /// One kernel, with no rewrite that needs a second.
    fn plain(&mut self, nest: &Nest) -> Option<()> {
        let nest = self.simplified(nest);
        let kernel = Kernel::plain(self.pared(nest), self.cx).ok()?;
        self.may_reorder(&kernel.reductions).then(|| self.run(kernel, Place::Target))
    }

    /// Whether each written column can be stored to by itself.
    fn has_plain_columns(&self, nest: &Nest) -> bool {
        !nest.written_in(&nest.body).into_iter().any(|array| self.cx.captures.is_coded(array))
    }

    fn simplified(&mut self, nest: &Nest) -> Nest {
        let (nest, rewrites) = simplified(&self.copier(nest).nest);
        self.rewrites.extend(rewrites);
        nest
    }
}

/// The loops of the annotated function inside the outermost, but for short ones.
fn long_inner_loops(nest: &Nest) -> impl Iterator<Item = &For> {
    let is_long = |each: &&For| {
        nest.regions[each.label].node.is_some() && !levels::is_short(nest, each.range)
    };
    nest.loops().skip_while(|each| each.label != nest.outermost().0.label).skip(1).filter(is_long)
}

/// Whether the outermost loop only repeats those inside it, or has too few iterations to share out.
fn is_time_loop(nest: &Nest) -> bool {
    let outermost = nest.outermost().0;
    let varies = nest.needed(&outermost.body).contains(&outermost.index) || {
        let ends_in_loop = matches!(outermost.body.last(), Some(Stmt::For(_)));
        let is_cursor = |variable| induction::substitute(nest, variable).is_some();
        ends_in_loop && reductions::others(nest).into_iter().any(is_cursor)
    };
    (!varies || levels::is_short(nest, outermost.range)) && long_inner_loops(nest).next().is_some()
}

/// Whether an inner loop fills an array in parallel, which stages around it would only slow down.
fn has_parallel_inner_loop(nest: &Nest, cx: &Context) -> bool {
    let (reach, mut ranges) = (Reach::new(nest), Ranges::new(nest));
    let is_parallel = |each: &For| {
        let (written, all) = (nest.written_in(&each.body), statements(&each.body));
        let follows_data = all.iter().any(|statement| match statement {
            Stmt::Store(to, _) if written.contains(&to.array) => {
                let parts = nest.parts_of(vec![to.index]);
                parts.iter().any(|&part| matches!(nest.op(part), Op::Read(_) | Op::Load(_)))
            }
            _ => false,
        });
        let bounds = nest.integer(each.range.start).zip(nest.integer(each.range.end));
        bounds.is_none_or(|(start, end)| end - start > scratch::LONGEST)
            && !written.is_empty()
            && !follows_data
            && levels::as_written(nest, each, cx.all)
                .is_some_and(|own| own.directives.seq.is_none())
            && matches!(
                dependence::test(each, &Scope::default(), &mut ranges, &reach),
                Dependence::Independent(_)
            )
    };
    long_inner_loops(nest).any(is_parallel)
}
