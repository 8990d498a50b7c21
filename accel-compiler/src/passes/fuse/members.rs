//! Which members of a run are fused, and whether their kernel is better than their own.

use super::merge::Merged;
use super::run::{Entry, Mentions, Run};
use crate::ir::capture::{BindingId, Captures, Path, Root, Shape};
use crate::ir::host::Work;
use crate::ir::prelude::*;
use crate::passes::gpu;
use crate::passes::manager::Compiler;
use std::rc::Rc;

/// With the status buffer, all that the weakest adapter can bind.
const MOST_ARRAYS: usize = 7;

pub struct Fusion {
    pub kernel: Kernel,
    pub members: usize,
}

/// One loop of a member, in canonical form, with the kernel that it has by itself.
type Part = (Lowered, Kernel);

/// For the longest start of the run that makes a kernel.
pub fn fuse(
    function: &Function,
    compiler: &Compiler,
    run: &Run,
    mentions: &Mentions,
) -> Option<Fusion> {
    require(run.entries.len() > 1)?;
    let (mut parts, mut candidates) = (Vec::<Part>::new(), Vec::<(Merged, usize)>::new());
    for (number, entry) in run.entries.iter().enumerate() {
        let Some(own) = parts_of(function, compiler, entry) else { break };
        let is_own =
            |variable| run.has_to_itself(number + 1, variable, mentions, &function.host.roots);
        let is_steady = || parts.iter().chain(&own).all(|part| is_steady(&part.0, &is_own));
        // What the members leave in an older one may be read in a later turn, if they then run apart.
        let is_dead = |root: &Root, is_exact: bool| matches!(*root, Root::Variable(it) if is_own(it) && (run.is_fresh(it) || is_exact || is_steady()));
        let merged = as_one(&own).and_then(|own| match candidates.last() {
            Some((earlier, _)) => earlier.then(&own, &is_dead)?.ended(entry.lead),
            None => own.ended(entry.lead),
        });
        parts.extend(own);
        let Some(merged) = merged.filter(|_| may_share(&parts)) else { break };
        candidates.push((merged, parts.len()));
    }
    candidates.into_iter().enumerate().skip(1).rev().find_map(|(last, (merged, count))| {
        let kernel = kernel(function, compiler, merged, &run.entries[..=last], &parts[..count])?;
        Some(Fusion { kernel, members: last + 1 })
    })
}

/// The loops of one member. Each waits for the first that shares an array with it, as `vec![0.0; n]` does for the
/// loop that overwrites it.
fn as_one(parts: &[Part]) -> Option<Merged> {
    let (mut waiting, value) = (Vec::<Merged>::new(), &parts.last()?.0.captures.result);
    for (at, (lowered, kernel)) in parts.iter().enumerate() {
        let mut merged = Merged::of(lowered, levels(kernel))?;
        let later = || parts[at + 1..].iter().flat_map(|it| it.0.captures.arrays.values());
        let is_dead = |root: &Root, _| {
            matches!(*root, Root::Output(it) if *value != Some(Shape::Output(it)))
                && later().all(|path| path.root != *root)
        };
        let is_linked = |it: &mut Merged| {
            let mut paths = it.captures.arrays.values();
            at + 1 == parts.len()
                || paths.any(|path| lowered.captures.arrays.values().any(|it| it == path))
        };
        for earlier in Vec::from_iter(waiting.extract_if(.., is_linked)).iter().rev() {
            merged = earlier.and(&merged, &is_dead)?;
        }
        waiting.push(merged);
    }
    waiting.pop()?.without_temporaries()
}

fn parts_of(function: &Function, compiler: &Compiler, entry: &Entry) -> Option<Vec<Part>> {
    let parts: Vec<_> = match entry.lead.work {
        Work::Call(at) => (compiler.lower_call)(at)?
            .into_iter()
            .map(|own| compiler.compile(function, own).filter(|it| can_join(&it.1)))
            .collect::<Option<_>>()?,
        Work::Loop(_) => {
            let kernel =
                Some(&function.kernels[entry.work.launch()?.kernel]).filter(|it| can_join(it))?;
            let position = kernel.origin.position;
            let mut inside = (position..function.loops.len())
                .filter(|&it| function.outwards(it).any(|it| it == position));
            require(inside.all(|inner| function.loops[inner].directives.is_empty()))?;
            vec![(function.nest_of(position)?.clone(), kernel.clone())]
        }
    };
    Some(parts)
}

/// Whether it is one map or reduction over its outer loops, which cannot fault once it has been launched.
fn can_join(kernel: &Kernel) -> bool {
    let Kernel { origin, captures, nest, .. } = kernel;
    let keeps_its_loops =
        |it: &Rewrite| matches!(it, Rewrite::Induction(_) | Rewrite::Blocks { .. } | Rewrite::Rows);
    kernel.program.is_none()
        && kernel.remarks.rewrites.iter().all(keeps_its_loops)
        && origin.choice.is_empty()
        && !nest.needs_cpu(origin.floats)
        && !kernel.fast.can_fault
        && nest.after.checks().all(|(_, fault)| fault == Fault::Reordering)
        && !captures.follows_raw_pointer()
        && !captures.has_atomics()
        && captures.operands.is_empty()
        && captures.closures.is_empty()
}

/// How many loops of its canonical form are known to be dimensions.
fn levels(kernel: &Kernel) -> usize {
    if kernel.remarks.rewrites.contains(&Rewrite::Rows) { 1 } else { kernel.dimensions.len() }
}

fn is_heavy(kernel: &Kernel) -> bool {
    let is_long =
        |each: &For| kernel.dimension_of(each.label).is_none() && !kernel.nest.is_short(each.range);
    kernel.nest.body.walk().any(|it| it.as_for().map_or(it.is_loop(), is_long))
}

/// Long inner loops have schedules of their own, which only a plain map leaves as they are.
fn may_share(parts: &[Part]) -> bool {
    let (heavy, light): (Vec<_>, Vec<_>) = parts.iter().partition(|part| is_heavy(&part.1));
    heavy.is_empty() || heavy.len() == 1 && light.iter().all(|part| part.1.reductions().is_empty())
}

/// Whether its ranges, branches and indices are the same in every turn of the host loops around it.
fn is_steady(Lowered { nest, captures, .. }: &Lowered, is_own: &dyn Fn(BindingId) -> bool) -> bool {
    let steering = nest.body.walk().filter(|it| !it.blocks().is_empty()).flat_map(Stmt::uses);
    let steering = steering.chain(nest.accesses(&nest.body).map(|it| it.0.index));
    nest.parts_of(steering.collect()).into_iter().all(|part| match *nest.op(part) {
        Op::Input(input) => captures
            .forecasts
            .get(input)
            .is_some_and(|it| it.steady.iter().all(|path| path.variable().is_some_and(is_own))),
        _ => true,
    })
}

fn kernel(
    function: &Function,
    compiler: &Compiler,
    merged: Merged,
    entries: &[Entry],
    parts: &[Part],
) -> Option<Kernel> {
    let Merged { nest, captures, .. } = &merged;
    // The launch comes before all of the members' statements.
    let paths =
        || captures.scalars.values().chain(captures.arrays.values()).filter_map(Path::variable);
    let mut assigned =
        nest.variables.iter().filter_map(|(id, _)| captures.scalars[nest.seed(id)?].variable());
    require(paths().all(|variable| {
        entries
            .iter()
            .all(|it| !it.lead.declares.contains(&variable) && !it.declared.contains(&variable))
    }))?;
    require(assigned.all(|variable| entries.iter().all(|it| !it.reads.contains(&variable))))?;
    require(merged.is_worth_a_kernel() && nest.host_arrays().count() <= MOST_ARRAYS)?;
    let mut lines = Vec::new();
    for own in parts.iter().flat_map(|part| &part.0.origin.lines) {
        lines.extend((!lines.contains(own)).then(|| own.clone()));
    }
    let result = Some(Shape::Tuple(merged.values.clone()));
    let members = entries.iter().map(|entry| entry.lead.work).collect();
    let origin = Rc::new(Origin { members, lines, ..Origin::clone(&parts[0].0.origin) });
    let lowered = Lowered {
        origin,
        captures: Captures { result, ..captures.clone() }.into(),
        nest: nest.clone(),
        rewrites: Vec::new(),
    };
    let (_, mut kernel) = compiler.compile(function, lowered)?;
    let is_product =
        |kernel: &Kernel| is_heavy(kernel) && gpu::as_contraction(kernel.clone()).is_some();
    let is_spread =
        |part: &Part| part.1.dimensions.len() <= kernel.dimensions.len() || merged.is_recomputed();
    require(can_join(&kernel) && levels(&kernel) >= merged.levels && parts.iter().all(is_spread))?;
    require(!parts.iter().any(|part| is_product(&part.1)) || is_product(&kernel))?;
    merged.prove_what_is_gone(&mut kernel)?;
    kernel.launch.standby.clear();
    Some(Kernel { checked: None, ..kernel })
}
