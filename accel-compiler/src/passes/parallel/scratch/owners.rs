//! Which arrays look like scratch, and for which loop. The inspection has the last word, so this is all profit.

use super::pattern::{self, Item, Touch};
use crate::analysis::dependence::distance::{Lag, lag};
use crate::ir::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// How likely it is that each iteration fills what it reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    Doubtful,
    Likely,
}

/// The loops that hold all accesses to the array, each directly inside the last and run in full.
pub fn around(nest: &Nest, array: ArrayId) -> Vec<&For> {
    let inner = |outer: &&For| -> Option<&For> {
        let outer = nest.counted_loop(outer.label);
        let touches = |it: &&Stmt| nest.accesses(it.as_block()).any(|it| it.0.array == array);
        let [Stmt::For(only)] = Vec::from_iter(outer.body.iter().filter(touches))[..] else {
            return None;
        };
        require(nest.is_fixed(only.range) && !nest.is_short(only.range))?;
        (!outer.body.jumps() && runs_to_its_end(only)).then_some(only)
    };
    std::iter::successors(Some(nest.outermost().0), inner).collect()
}

/// For each array from outside that looks like scratch, the deepest such loops for whose iterations it does.
pub fn of_lent<'n>(
    nest: &'n Nest,
    arrays: &BTreeSet<ArrayId>,
) -> BTreeMap<ArrayId, (Vec<&'n For>, Prospect)> {
    let starts_with_store = |&array: &ArrayId| {
        let all = nest.accesses_to(array, &nest.body);
        let Some(first) = all.iter().position(|it| it.1) else { return false };
        let stored = all[first].0.index;
        // As in `for j { p[j] = p[j - 1] + .. }`, where `p[0]` never changes.
        let trails = |(from, _): &(&Access, bool)| {
            let each = nest.values[stored].varies_in;
            let each = nest.loops().find(|it| Some(it.label) == each);
            each.is_some_and(|each| {
                matches!(lag(nest, each, stored, from.index), Lag::Exactly(1..))
            })
        };
        !nest.depends_on(stored, nest.outermost().0.index) && all[..first].iter().all(trails)
    };
    let arrays: BTreeSet<_> = arrays.iter().copied().filter(starts_with_store).collect();
    let mut patterns = BTreeMap::new();
    let mut judge = |array| {
        let mut loops = around(nest, array);
        loop {
            let owner = *loops.last()?;
            if !owner.body.jumps() {
                let items = patterns
                    .entry(owner.label)
                    .or_insert_with(|| pattern::of(nest, owner, &arrays));
                if let Some(prospect) = prospect(nest, items, array) {
                    return Some((array, (loops, prospect)));
                }
            }
            loops.pop();
        }
    };
    arrays.iter().filter_map(|&array| judge(array)).collect()
}

/// Compares the number of long loops that each load goes through with that of the stores before it.
fn prospect(nest: &Nest, items: &[Item], array: ArrayId) -> Option<Prospect> {
    let touches = pattern::flattened(items).into_iter().filter_map(|item| match *item {
        Item::Touch(touch, access) if access.array == array => Some((touch, access.index)),
        _ => None,
    });
    // The loads before the first store trail it.
    let mut touches: Vec<_> = touches.collect();
    let first = nest.accesses_to(array, &nest.body).iter().position(|it| it.1)?;
    touches.drain(..first.min(touches.len()));
    let long = nest.loops().filter(|each| !nest.is_short(each.range)).map(|each| each.index);
    let long: BTreeSet<_> = long.collect();
    let rank = |index| nest.parts(index).filter(|part| long.contains(part)).count();
    let (mut filled, mut prospect, mut seen) = (None, Prospect::Likely, BTreeSet::new());
    for (at, &(touch, index)) in touches.iter().enumerate().filter(|it| seen.insert(*it.1)) {
        if touch == Touch::Store {
            filled = filled.max(Some(rank(index)));
            continue;
        }
        let filled = filled?;
        let mut before = touches[..at].iter().filter(|it| it.0 == Touch::Store);
        if touch == Touch::Stray {
            require(before.any(|it| !nest.is_uniform(it.1)) || touches[1].0 == Touch::Store)?;
        } else if rank(index) > filled {
            let varies_in = |index: Value| nest.values[index].varies_in;
            let later = touches[at..].iter().filter(|it| it.0 == Touch::Store).map(|it| it.1);
            let later: Vec<_> = later.filter(|&it| varies_in(it) == varies_in(index)).collect();
            // As in `p[0] = 0; for j { p[j] = p[j - 1] + .. }`.
            let is_recurrence = !later.is_empty() && !later.contains(&index) && rank(index) == 1;
            // Several loops may go over one line, as butterflies do.
            require(is_recurrence || filled > 0)?;
            prospect = Prospect::Doubtful;
        }
    }
    Some(prospect)
}
