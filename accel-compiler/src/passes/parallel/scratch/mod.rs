//! Array privatisation: a loop that is parallel but for scratch that its iterations reuse, or make.
//!
//! ```text
//! for x { for y { line[y] <- f[y][x] } .. }    =>    map x { for y { lines[y][x] <- f[y][x] } .. };  line <- lines[..][last]
//! ```
//!
//! `owners` guesses which arrays are scratch, and the `inspection` proves it at launch from the `pattern` of one
//! iteration. `prefixes` takes those whose length follows the counter, and `streams` those that need no copy.
//! `copies` makes the stages.

mod copies;
mod inspection;
mod owners;
mod pattern;
mod prefixes;
mod streams;

use super::spread::{Piece, Spreader};
use super::{collapse, dense_blocks, early_proofs, privatise_arrays, profit};
use crate::analysis::updates::updates;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{self, Planner, staged};
use crate::passes::space::reductions_of;
use copies::{Kind, Scratch};
use inspection::Findings;
use owners::Prospect;
use pattern::{Item, Touch};
use prefixes::Prefix;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ptr;

/// With fewer iterations, the loops inside are better off with kernels of their own.
const FEWEST_ITERATIONS: i128 = 8;
/// One thread merges all copies of a bin, and each iteration has a copy of all bins.
const MOST_BINS: i128 = 1 << 16;

/// The arrays that an iteration makes, with their lengths.
fn vecs(nest: &Nest) -> Vec<(ArrayId, Value)> {
    let length = |array: ArrayId| match nest.arrays[array].storage {
        Storage::Heap { length } => Some((array, length)),
        _ => None,
    };
    nest.arrays_in(&nest.body, true).into_iter().filter_map(length).collect()
}

/// Whether it has a `Vec` that only this module can find room for.
pub fn allocates(nest: &Nest) -> bool {
    let mut all = nest.accesses(&nest.body).map(|it| &nest.arrays[it.0.array].storage);
    all.any(|storage| matches!(storage, Storage::Heap { .. }))
}

pub fn with_vecs(nest: &Nest, cx: &Context) -> Result<Kernel, Obstacle> {
    let found = (!profit::is_time_loop(nest, cx)).then(|| kernel(nest, cx)).flatten();
    found.ok_or_else(|| {
        let other = super::recognise::kernel(nest.clone(), cx).err();
        other.unwrap_or(Obstacle::new("it allocates in an iteration", advice::NO_HEAP, &cx.own.at))
    })
}

/// Whether it reuses an array that a thread has no room for, or that an inner loop's iterations reuse too.
pub fn needs_copies(nest: &Nest) -> bool {
    let own = nest.outermost().0.index;
    let is_reused = |to: &&Access| !nest.depends_on(to.index, own);
    let reused: BTreeSet<_> = nest.body.stores().filter(is_reused).map(|to| to.array).collect();
    (&reused & &nest.updated_in(&nest.body)).into_iter().any(|array| {
        privatise_arrays::length(nest, array).is_none() || owners::around(nest, array).len() > 1
    })
}

pub fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let each = nest.outermost().0;
    require(runs_to_its_end(each) && nest.arg_reductions.is_empty() && nest.resume.is_none())?;
    require(!cx.writes_coded(nest) && reductions_of(nest, &[], cx).is_ok())?;
    collapse::yields_to_inner_directive(nest, &[each.label], cx.own, cx.all).ok()?;
    let loaded = nest.arrays_in(&nest.body, false);
    let is_used =
        |(lent, prefixes): Lent| lent.keys().chain(prefixes.keys()).any(|it| loaded.contains(it));
    require(allocates(nest) || is_used(lent(nest, cx)))?;
    let mut conditions = None;
    let mut kernel = staged(nest, cx, &[], |planner, nest| {
        conditions = Some(plan(planner, &dense_blocks::in_values(nest, cx))?);
        Some(())
    })?;
    (kernel.launch.formulas, kernel.launch.required) = conditions?;
    Some(kernel)
}

/// The scratch from outside that needs an inspection, and the rest.
type Lent<'n> = (BTreeMap<ArrayId, (Vec<&'n For>, Prospect)>, BTreeMap<ArrayId, Prefix<'n>>);

fn lent<'n>(nest: &'n Nest, cx: &Context) -> Lent<'n> {
    let mut arrays = nest.written_in(&nest.body);
    arrays.retain(|&array| cx.captures.is_dense(array) && !nest.accumulators.contains_key(&array));
    let prefixes = prefixes::of_lent(nest, &arrays);
    arrays.retain(|array| !prefixes.contains_key(array));
    (owners::of_lent(nest, &arrays), prefixes)
}

/// Gives what the launch must show.
fn plan(planner: &mut Planner, nest: &Nest) -> Option<(Formulas, Vec<Condition>)> {
    let cx = planner.cx;
    let joined = streams::joined(nest, &nest.written_in(&nest.body));
    let (nest, stream) = joined.as_ref().map_or((nest, None), |it| (&it.0, Some(it.1)));
    planner.rewrites.extend(stream.map(|it| Rewrite::Stream(nest.arrays[it].name.clone())));
    let ((mut lent, prefixes), made) = (lent(nest, cx), vecs(nest));
    lent.retain(|&array, _| Some(array) != stream);
    require(stream.is_some() || !made.is_empty() || !lent.is_empty() || !prefixes.is_empty())?;
    let mut loops: BTreeMap<_, _> = lent.iter().map(|(&array, it)| (array, it.0.clone())).collect();
    loops.extend(prefixes.iter().map(|(&array, it)| (array, it.loops.clone())));
    loops.extend(made.iter().map(|&(array, _)| (array, owners::around(nest, array))));
    let bins = bins(planner, nest, &loops);
    loops.extend(bins.keys().map(|&array| (array, vec![nest.outermost().0])));

    let own = nest.outermost().0;
    if nest.integer(own.range.end).is_none() && profit::has_parallel_inner_loop(nest, cx) {
        planner.pays_if(nest, |ir| {
            let trips = planner::trips(ir, nest);
            ir.compare(LessEqual, FEWEST_ITERATIONS, trips)
        });
    }
    let (inspected, findings) = inspect(planner, nest, &lent, &prefixes)?;
    let mut inspected = early_proofs::check_once(planner, &inspected)?;
    made.iter().for_each(|&(array, _)| inspected.arrays[array].storage = Storage::Host);
    let depths = loops.iter().map(|(&array, loops)| (array, loops.len()));
    let depths = depths.chain(stream.map(|array| (array, 1))).collect();
    let mut spreader = Spreader::new(cx, &depths, Formulas::default());
    let mut whole = Piece { nest: inspected, dimensions: 1, required: Vec::new() };
    whole.required = spreader.test(&whole)?;
    let mut pieces = spreader.pieces(whole.clone());
    let required = spreader.conditions(pieces.iter_mut().chain([&mut whole]));

    let mut arrays = BTreeMap::new();
    for (&array, loops) in &loops {
        let name = nest.arrays[array].name.clone();
        let (kind, extent) = if let Some(&found) = findings.get(&array) {
            (Kind::Lent(found), found.extent)
        } else if let Some(&(_, length)) = made.iter().find(|it| it.0 == array) {
            let [length] = planner.sizes(nest, ["length"], |ir| {
                ir.recompute(length);
                [length]
            });
            (Kind::Made, length)
        } else {
            let length = planner.slot("length", Scalar::Usize);
            planner.push(Step::Measure(array, length));
            planner.pays_if(nest, |ir| ir.compare(LessEqual, length, MOST_BINS));
            (bins[&array], length)
        };
        let rewrite = if bins.contains_key(&array) { Rewrite::Bins } else { Rewrite::Scratch };
        planner.rewrites.push(rewrite(name));
        let owners = loops[1..].iter().map(|each| each.range).collect();
        arrays.insert(array, Scratch { kind, extent, owners });
    }
    if pieces.iter().any(|piece| piece.dimensions > 1) {
        planner.rewrites.push(Rewrite::Spreading(pieces.len()));
    }
    copies::plan(planner, &whole.nest, &pieces, &arrays)?;
    Some((spreader.formulas, required))
}

/// The other arrays that it only accumulates into, at indices that do not follow the counter.
fn bins(
    planner: &Planner,
    nest: &Nest,
    taken: &BTreeMap<ArrayId, Vec<&For>>,
) -> BTreeMap<ArrayId, Kind> {
    let (cx, each) = (planner.cx, nest.outermost().0);
    let kind = |array: ArrayId| {
        let ty = nest.arrays[array].element;
        let follows =
            |to: &Access| nest.polynomial(to.index).atoms().any(|atom| atom == each.index);
        require(!taken.contains_key(&array) && cx.captures.is_dense(array))?;
        require(!each.body.stores().any(|to| to.array == array && follows(to)))?;
        let operator = super::histogram::operator_of(nest, each, array, cx)??;
        require(!ty.is_float() || !planner.in_order.contains(&Cell::Array(array)))?;
        // Only an unsigned sum overflows in all orders if it does in one.
        let checks = updates(nest, &each.body, Cell::Array(array)).ok()?.checks;
        require(checks.iter().all(|check| check.op == Add && !ty.is_signed()))?;
        Some((array, Kind::Bins(operator, !checks.is_empty())))
    };
    nest.written_in(&nest.body).into_iter().filter_map(kind).collect()
}

/// Adds the inspection. The nest that it gives guards its stray accesses, and makes no hard check again.
fn inspect(
    planner: &mut Planner,
    nest: &Nest,
    lent: &BTreeMap<ArrayId, (Vec<&For>, Prospect)>,
    prefixes: &BTreeMap<ArrayId, Prefix>,
) -> Option<(Nest, BTreeMap<ArrayId, Findings>)> {
    let mut owned = BTreeMap::<_, BTreeSet<_>>::new();
    for (&array, (loops, _)) in lent {
        owned.entry(loops[loops.len() - 1].label).or_default().insert(array);
    }
    let patterns =
        owned.iter().map(|(&owner, own)| pattern::of(nest, nest.counted_loop(owner), own));
    let patterns: Vec<_> = patterns.collect();
    let is_doubtful = lent.values().any(|it| it.1 == Prospect::Doubtful);
    let mut findings = match lent.is_empty() {
        true => BTreeMap::new(),
        false => inspection::plan(
            planner,
            nest,
            &patterns,
            &lent.keys().copied().collect(),
            is_doubtful,
        )?,
    };
    findings.extend(prefixes.iter().map(|(&array, it)| (array, it.measure(planner, nest, array))));

    let (mut strays, mut passed) = (HashMap::new(), HashSet::new());
    for item in patterns.iter().flat_map(|items| pattern::flattened(items)) {
        match *item {
            Item::Touch(Touch::Stray, at) => {
                strays.insert((at.array, at.index), findings[&at.array].filled);
            }
            Item::Plain(check @ &Stmt::Check(holds, _)) if is_hard(nest, holds) => {
                passed.insert(ptr::from_ref(check));
            }
            _ => {}
        }
    }
    let inspected = planner.copier(nest).edited(nest, &mut |ir, statement| {
        if let Some((at, _)) = nest.access(statement)
            && let Some(&filled) = strays.get(&(at.array, at.index))
        {
            let index = ir.get(at.index);
            ir.guard(Less, index, filled);
        }
        for (&array, prefix) in prefixes {
            prefix.guard(ir, nest, statement, (array, findings[&array]));
        }
        passed.contains(&ptr::from_ref(statement))
    });
    Some((inspected, findings))
}

/// Whether intervals are unlikely to prove it. Other checks cost nothing, and tell the analyses something.
fn is_hard(nest: &Nest, condition: Value) -> bool {
    let varies = |value: Value| nest.values[value].varies_in.is_some();
    nest.parts(condition).any(|part| match *nest.op(part) {
        Op::Binary(Shl | Shr, _, by) => varies(by),
        Op::Binary(Mul, a, b) => varies(a) && varies(b),
        Op::Read(_) => true,
        _ => false,
    })
}
