//! A nest that adds to arrays of different ranks, as to a layer's weights and its biases, becomes one for each rank.
//!
//! ```text
//! for n { for o { b[o] += d[n][o]; for i { w[o][i] += d[n][o] * x[n][i] } } }
//!     =>    for n { for o { b[o] += d[n][o] } }    for n { for o { for i { w[o][i] += .. } } }
//! ```
//!
//! The second can then spread its inner loop too, and is often a contraction.

use super::shapes;
use crate::ir::prelude::*;
use crate::passes::parallel::recognise;
use crate::passes::planner::Planner;
use std::collections::{BTreeMap, BTreeSet};

const MOST_PARTS: usize = 4;

/// The written arrays, by the innermost loop whose counter chooses their elements.
fn groups(nest: &Nest) -> BTreeMap<Label, BTreeSet<ArrayId>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for array in nest.written_in(&nest.body) {
        let stores = nest.body.stores().filter(|to| to.array == array);
        let loops = stores.filter_map(|to| nest.values[to.index].varies_in);
        all.entry(loops.max().unwrap_or(nest.outermost_label())).or_default().insert(array);
    }
    all
}

/// The nest with only these arrays' stores. The legality test is that it then loads none of the others.
///
/// A loop that is left with nothing but checks goes, since another part has it whole.
fn part(nest: &Nest, own: &BTreeSet<ArrayId>) -> Option<Nest> {
    let (others, mut body) = (&nest.written_in(&nest.body) - own, nest.body.clone());
    let served = nest.loops().filter(|each| !nest.written_in(&each.body).is_disjoint(&others));
    let served: Vec<_> = served.map(|each| each.label).collect();
    drop_where(&mut body, |it| matches!(it, Stmt::Store(to, _) if others.contains(&to.array)));
    nest.prune(&mut body);
    drop_where(&mut body, |statement| {
        statement.as_for().is_some_and(|each| {
            served.contains(&each.label)
                && each.body.walk().all(|it| it.as_write().is_none())
                && !statement.jumps()
        })
    });
    nest.prune(&mut body);
    require(nest.arrays_in(&body, false).is_disjoint(&others))?;
    Some(Nest { body, ..nest.clone() })
}

/// Whether a loop that keeps its order stands around updates of several ranks. Other nests have threads
/// enough, and gain from loading once.
pub fn may_split(kernel: &Kernel) -> bool {
    let (nest, last) = (&kernel.nest, &kernel.dimensions[kernel.dimensions.len() - 1]);
    let groups = groups(nest);
    let is_repeated = |&array: &ArrayId| {
        nest.loops().any(|each| {
            let stores = nest.accesses_to(array, &each.body);
            kernel.dimension_of(each.label).is_none()
                && !nest.is_short(each.range)
                && !stores.is_empty()
                && stores.iter().all(|(at, _)| !nest.depends_on(at.index, each.index))
        })
    };
    (2..=MOST_PARTS).contains(&groups.len())
        && kernel.reductions().is_empty()
        && groups.iter().any(|(&label, arrays)| {
            label != last.label
                && nest.is_within(Some(label), last.label)
                && arrays.iter().any(is_repeated)
        })
}

/// Fails unless a part gains a dimension.
pub fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let cx = planner.cx;
    let dimensions = recognise::kernel(nest.clone(), cx).ok()?.dimensions.len();
    let stage = |own| {
        let mut stage = recognise::kernel(planner.pared(part(nest, own)?), cx).ok()?;
        shapes::reshape(&mut stage, cx, shapes::IN_ONE_KERNEL);
        (!shapes::may_cross(&stage)).then_some(stage)
    };
    let stages: Vec<_> = groups(nest).values().map(stage).collect::<Option<_>>()?;
    require(stages.iter().any(|stage| stage.dimensions.len() > dimensions))?;
    let parts = stages.len();
    stages.into_iter().for_each(|stage| planner.run(stage, Place::Target));
    planner.rewrites.push(Rewrite::Distribution { parts, in_order: Vec::new() });
    Some(())
}
