//! The range of each array that a launch may touch, so that no more than that moves.

use super::guards::guarded;
use super::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Each costs every launch a few operations, and beyond this many the whole array moves.
const MOST_INDICES: usize = 40;

pub fn footprints(ranges: &mut Ranges) -> Vec<Footprint> {
    let nest = ranges.nest;
    let all = guarded(nest, &nest.body);
    let mut hull = |array: ArrayId, only_writes: bool| {
        let own = all.iter().filter_map(|(statement, guards)| {
            let (access, writes) = nest.access(statement)?;
            (access.array == array && (writes || !only_writes)).then_some((access.index, guards))
        });
        if own.clone().map(|(index, _)| index).collect::<BTreeSet<_>>().len() > MOST_INDICES {
            return Some(ranges.add(Node::Any(Scalar::Usize)));
        }
        let indices: BTreeSet<_> = own.map(|(index, guards)| ranges.of(index, guards)).collect();
        indices.into_iter().reduce(|a, b| ranges.add(Node::Hull(a, b)))
    };
    let footprint =
        |array| Some(Footprint { array, touched: hull(array, false)?, written: hull(array, true) });
    nest.host_arrays().filter_map(footprint).collect()
}
