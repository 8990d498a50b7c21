//! Which way a segment's threads lie, and how many iterations each takes at a time.

use super::loops::Shareable;
use crate::ir::prelude::*;

/// A longer body has work enough of its own, and copies of it only slow the driver's compiler.
const LONGEST_LIGHT_BODY: usize = 128;
/// The registers that a round's loads may take.
const LOADED_WORDS: u32 = 32;
const MOST_ITEMS: u32 = 16;
/// What a thread may hand to another at a time, through workgroup memory.
pub const MOST_EXCHANGED_WORDS: u32 = 12;

/// The layout under which most accesses coalesce, if any does.
pub fn of(kernel: &Kernel, nest: &Nest, loops: &[&Shareable]) -> Option<Layout> {
    let fastest = kernel.dimensions[kernel.schedule.grid.order[0]].index;
    let is_near =
        |stride: Option<i128>| stride.is_some_and(|stride| (1..=4).contains(&stride.abs()));
    let (mut along, mut across) = (0, 0);
    for each in loops {
        let (counter, range) = each.axes[each.axes.len() - 1];
        for (access, _) in statements(&each.body).into_iter().filter_map(|own| nest.access(own)) {
            let moves = each.axes.iter().any(|axis| nest.depends_on(access.index, axis.0));
            let step = nest.stride(access.index, counter);
            // From a segment's first iteration to that of its neighbour.
            let pitch = |dimension: Value| {
                let start = nest.stride(range.start, dimension)?;
                Some(
                    nest.stride(access.index, dimension)?
                        + if start == 0 { 0 } else { start * step? },
                )
            };
            if moves && nest.arrays[access.array].storage == Storage::Host {
                across += i32::from(is_near(pitch(fastest)));
                along += i32::from(
                    is_near(step) && !is_near(pitch(fastest)) && pitch(fastest) != Some(0),
                );
            }
        }
    }
    match (along, across) {
        (0, 0) => None,
        _ => Some(if along >= across { Layout::Along } else { Layout::Across }),
    }
}

/// Whether a loop goes along a row that data has picked, so that neighbouring segments lie far apart.
pub fn gathers_rows(nest: &Nest, loops: &[&Shareable]) -> bool {
    loops.iter().filter(|each| !each.is_ragged).any(|each| {
        let (counter, _) = each.axes[each.axes.len() - 1];
        nest.accesses(&each.body).any(|(at, _)| {
            nest.stride(at.index, counter) == Some(1) && !nest.is_arithmetic(at.index)
        })
    })
}

pub fn items(nest: &Nest, loops: &[&SharedLoop], sharing: &Sharing) -> u32 {
    let most = |each: &&SharedLoop| {
        if each.body.walk().len() > LONGEST_LIGHT_BODY || each.body.has_loop() {
            return 1;
        }
        let moves =
            |fetch: &Fetch| each.axes.iter().any(|axis| nest.depends_on(fetch.index, axis.0));
        let early = each
            .fetches
            .iter()
            .filter(|(fetch, lifetime)| moves(fetch) && *lifetime != Lifetime::Group);
        let loaded: u32 = early.map(|(fetch, _)| register_bytes(nest.ty(fetch.load)) / 4).sum();
        let scanned = each.scan.as_ref().map(|_| words(nest, &each.results()));
        let room = if sharing.is_blocked { LOADED_WORDS / 2 } else { MOST_EXCHANGED_WORDS };
        (LOADED_WORDS / loaded.max(1)).min(scanned.map_or(MOST_ITEMS, |words| room / words))
    };
    let usual = if sharing.is_ragged { MOST_ITEMS / 2 } else { MOST_ITEMS };
    1 << loops.iter().map(most).fold(usual, u32::min).max(1).ilog2()
}

/// Gives two copies of a half round to each long loop that is free to choose its rounds.
pub fn stream(sections: &mut [Section], sharing: &Sharing, keeps_rows: bool) {
    let may_stream = !keeps_rows && !sharing.is_ragged && !sharing.is_blocked && sharing.items >= 4;
    for section in sections {
        if let SectionTask::Shared(each) = &mut section.task {
            let items = sharing.items.min(MOST_ITEMS / 2);
            each.streamed_items = (may_stream && each.scan.is_none()).then_some(items);
        }
    }
}
