//! Gives a function a plain copy of its body, for calls that nobody watches and whose loops are small.

use super::contents::{host_code, launches, levels, without_region};
use crate::ir::capture::{Path, Step};
use crate::ir::host::{Access, Op, Phase, Roots, Site, SmallCall, Stmt, Use, meet};
use crate::ir::{self, Function, InputId, Kernel};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A call with more kernels is long enough to pay for its data region.
const MOST_KERNELS: usize = 8;
/// In words. The optimiser would inline such a function, but for our test at its start.
const LONGEST_INLINED: usize = 32;

/// The versioned call, but for its first part.
pub fn version(Function { host, kernels, .. }: &Function) -> Option<Stmt> {
    let (Op::Region(Some(terms)), [body]) = (&host.body.op, &host.body.parts[..]) else {
        return None;
    };
    let all = launches(body, kernels);
    // A loop of calls has a plain copy of its own, which it leaves as soon as one launches.
    let repeats_calls =
        |it: &Stmt| matches!(it.op, Op::Loop(_)) && host_code(it).any(Stmt::passes_arrays);
    (terms.are_met(kernels) && all.len() <= MOST_KERNELS && !host_code(body).any(repeats_calls))
        .then_some(())?;

    let mut plain = body.clone();
    plain.parts.retain(|statement| !statement.is_hoistable_item());
    let mut so_far = SoFar { roots: &host.roots, kernels, writes: Vec::new(), has_items: false };
    let mut tested = Vec::new();
    for statement in &plain.parts {
        so_far.add(statement);
        for launch in launches(statement, kernels).into_iter().filter(|it| it.site == Site::Region)
        {
            so_far.foresees_size(&kernels[launch.kernel]).then(|| tested.push(launch.kernel))?;
        }
    }
    let is_outlined = host.signature.outline.is_some() && (all.is_empty() || levels(body) == 0);
    let call = SmallCall {
        is_inlined: is_outlined && tested.len() == all.len() && terms.length <= LONGEST_INLINED,
        kernels: tested,
        has_calls: host_code(body).any(Stmt::passes_arrays),
        is_regular: all.iter().all(|launch| launch.nest.runs_once)
            && body.all().all(|statement| statement.refused().is_none()),
        is_outlined,
    };
    let mut plain = without_region(plain, kernels);
    plain.walk(&mut |statement| {
        if statement.launch().is_some_and(|launch| launch.site == Site::Region) {
            statement.replace(as_written);
        }
    });
    Some(Stmt::new(Op::VersionedCall(call), vec![plain]))
}

/// The loop of a launch, with its operands back in its header.
fn as_written(Stmt { op, mut parts, .. }: Stmt) -> Stmt {
    let Op::Launch(launch) = op else { unreachable!("it is a launch") };
    let mut last = |phase: Phase| parts[phase as usize].parts.pop().expect("it ends with its code");
    let mut values: BTreeMap<_, _> =
        launch.operands.into_iter().zip(last(Phase::Operands).parts).collect();
    let mut written = last(Phase::Declined);
    written.walk(&mut |statement| {
        if let Op::Operand(node, _) = statement.op
            && let Some(value) = values.remove(&node)
        {
            *statement = value;
        }
    });
    written
}

/// The host code from the start of the function to the end of some statement.
struct SoFar<'f> {
    roots: &'f Roots,
    kernels: &'f [Kernel],
    writes: Vec<Use>,
    has_items: bool,
}

impl SoFar<'_> {
    fn add(&mut self, statement: &Stmt) {
        for inner in host_code(statement).filter(|inner| inner.launch().is_none()) {
            self.writes
                .extend(inner.uses.iter().filter(|own| own.access == Access::Write).cloned());
            self.has_items |= matches!(inner.op, Op::Item);
        }
    }

    /// Whether the function's start can tell if the kernel will be small.
    fn foresees_size(&self, kernel: &Kernel) -> bool {
        let is_foreseen = |input| {
            kernel.captures.forecasts.get(input).is_some_and(|forecast| {
                let may_be_hidden = forecast.names_constant && self.has_items;
                !may_be_hidden && !forecast.steady.iter().any(|path| self.may_change(path))
            })
        };
        kernel.origin.gpu_if.is_none()
            && !kernel.places().iter().any(|own| own.is_in_array())
            && inputs_of_bounds(&kernel.nest).into_iter().all(is_foreseen)
    }

    /// Whether the number or the length at this path may differ from what it was declared with.
    fn may_change(&self, path: &Path) -> bool {
        let (places, is_of_items) =
            (self.roots.of_path(path), path.steps.last() == Some(&Step::Each));
        let by_host = |own: &Use| {
            let is_told_apart = !own.places.is_empty() && !places.is_empty();
            (own.items.is_none() || is_of_items)
                && if is_told_apart {
                    meet(&own.places, &places)
                } else {
                    path.variable() == Some(own.variable)
                }
        };
        let by_kernel = |kernel: &Kernel| {
            let vecs = kernel.captures.outputs.iter().filter_map(|output| output.vec.as_ref());
            let seeds = kernel.seeds().map(|seed| &kernel.captures.scalars[seed]);
            let mut written = kernel.places().into_iter().filter(|own| own.is_written());
            vecs.chain(seeds).any(|assigned| path.below(assigned).is_some())
                || is_of_items && written.any(|own| meet(&self.roots.of_path(&own.place), &places))
        };
        self.writes.iter().any(by_host) || self.kernels.iter().any(by_kernel)
    }
}

/// The integers from outside that the ranges of its loops are computed from, but for the indices of loads.
fn inputs_of_bounds(nest: &ir::Nest) -> BTreeSet<InputId> {
    let mut pending: Vec<_> =
        nest.loops().flat_map(|each| [each.range.start, each.range.end]).collect();
    let (mut inputs, mut seen) = (BTreeSet::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        match *nest.op(value) {
            _ if nest.ty(value) == ir::Scalar::Bool || !seen.insert(value) => {}
            ir::Op::Input(input) => inputs.extend(nest.ty(value).is_integer().then_some(input)),
            ir::Op::Load(_) => {}
            ref op => pending.extend(op.operands()),
        }
    }
    inputs
}
