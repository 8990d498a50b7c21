//! Schedules a map with parallel loops inside as a segmented reduction or scan.
//!
//! ```text
//! map y { s = 0; reduce x { s += a[y * w + x] } map x { b[y * w + x] = a[y * w + x] / s } }
//! ```
//!
//! Several threads share each `y`. All run the statements between the loops, and each takes some trips of the
//! loops. That fills the GPU where the rows are few, and coalesces the accesses along a row.

mod accumulators;
mod atomics;
mod carried;
mod control;
mod edit;
mod fetches;
mod layout;
mod length;
mod loops;
mod masks;
mod normal;
mod passes;
mod pieces;
mod predicates;
mod recurrence;
mod row;
mod searches;
mod sections;
mod selection;

use super::{grid, threads};
use crate::analysis::ranges::Ranges;
use crate::analysis::rounding;
use crate::ir::{
    ArrayId, Code, Hints, Kernel, Layout, Need, Nest, Scalar, Segmented, Sharing, Storage, Variant,
    WORKGROUP_SIZE, register_bytes, words,
};
use crate::passes::context::Context;
use length::is_long;
use loops::{Judge, Shareable};
use normal::Normal;
use sections::{Cuts, Piece};

const MOST_LOOPS: usize = 8;
/// For the scratch arrays of all of a workgroup's segments.
const SCRATCH_BYTES: u32 = 16 << 10;

pub fn find(kernel: &mut Kernel, cx: &Context) -> Option<Segmented> {
    (kernel.schedule.grid.has_loops && cx.own.directives.hints == Hints::default()).then_some(())?;
    let mut form = Normal::of(kernel)?;
    form.segment.iter().any(|statement| is_long(&form.nest, statement)).then_some(())?;
    of_form(kernel, form.clone(), cx).or_else(|| {
        control::simplify(&mut form, cx)?;
        of_form(kernel, form, cx)
    })
}

fn of_form(kernel: &mut Kernel, mut form: Normal, cx: &Context) -> Option<Segmented> {
    accumulators::simplify(&mut form, cx);
    let whole = [form.head(), form.segment.clone()].concat();

    let nest = &form.nest;
    let ranges = Ranges::resume(nest, &kernel.dimensions, &mut kernel.launch.clone());
    let (mut judge, mut cuts) =
        (Judge { kernel, cx, ranges, conditions: Vec::new(), form: &form }, Cuts(Vec::new()));
    cuts.add(&mut judge, &whole, &[])?;
    form.nonempty.iter().for_each(|&range| judge.require_trips(range));
    cuts.spread_raggedness()?;
    let (loops, scratch) = (cuts.loops(), cuts.scratch(nest));
    ((1..=MOST_LOOPS).contains(&loops.len()) && may_reorder(nest, &loops)).then_some(())?;
    let is_common =
        |&id: &ArrayId| nest.arrays[id].storage == Storage::Host || scratch.contains(&id);
    form.atomics.arrays.iter().all(is_common).then_some(())?;

    let mut shared = nest.written_in(&nest.body);
    shared.extend(&scratch);
    shared.retain(|&array| {
        form.promoted.values().all(|&own| own != array)
            && cuts.is_exchanged(nest, array, &form.seeds)
    });
    // The leader's stores would not reach the other threads in time.
    let is_raced = cuts.0[..cuts.tail()].iter().any(|cut| {
        matches!(cut.piece, Piece::Alike(_))
            && shared.iter().any(|array| {
                [true, false]
                    .iter()
                    .all(|&writes| nest.arrays_in(cut.block(), writes).contains(array))
            })
    });
    (!is_raced).then_some(())?;

    let is_ragged = loops.iter().any(|each| each.is_ragged);
    let coalescing =
        if scratch.is_empty() { layout::of(kernel, nest, &loops) } else { Some(Layout::Along) };
    let layout = coalescing.unwrap_or(Layout::Along);
    let can_split = shared.is_empty()
        && scratch.is_empty()
        && !cuts.0.iter().any(|cut| matches!(cut.piece, Piece::Repeat(_) | Piece::Alone(_)))
        && (!is_ragged || loops.len() == 1)
        && !cuts.0.iter().any(|cut| matches!(cut.piece, Piece::Shared(_)) && cut.accumulates(nest));
    let mut before_loops = cuts.0.iter().take_while(|cut| !matches!(cut.piece, Piece::Shared(_)));
    let mut sharing = Sharing {
        layout,
        need: match coalescing {
            _ if kernel.schedule.contraction.is_some() => Need::VeryFewSegments,
            // These pay for barriers, or for a second pass.
            _ if !form.repeats.is_empty() || form.finders.iter().any(|it| it.has_rest) => {
                Need::FewSegments
            }
            Some(Layout::Along) => Need::Always,
            _ if form.is_interchanged || is_ragged => Need::Always,
            _ => Need::FewSegments,
        },
        conditions: std::mem::take(&mut judge.conditions),
        lengths: loops.iter().map(|each| each.lengths.clone()).collect(),
        is_ragged,
        gathers_rows: layout::gathers_rows(nest, &loops),
        items: 1,
        is_blocked: layout == Layout::Across
            && loops.iter().any(|each| each.scan.is_some())
            && loops.iter().all(|each| each.axes.len() == 1),
        least_width: least_width(nest, &scratch)?,
        least_length: least_length(nest, &cuts),
        stages: can_split.then(|| stages(nest, &cuts)),
        can_widen: is_ragged
            && form.repeats.is_empty()
            && before_loops.all(|cut| !cut.is_led(nest)),
    };
    let kept = fetches::kept_rows(nest, &loops, &|array| shared.contains(&array));
    let formulas = judge.ranges.formulas;

    let Normal { mut nest, promoted, widths, atomics, .. } = form;
    let mut variant = Variant { body: nest.body.clone(), widths, ..kernel.fast.clone() };
    variant.thread = threads::of(kernel, &nest, &variant);
    // A byte's neighbours may have been loaded ahead.
    variant.thread.neighbours.clear();
    let plan = pieces::Plan {
        dimensions: &kernel.dimensions,
        kept: &kept,
        scratch: &scratch,
        promoted: &promoted,
        exchanges: !shared.is_empty(),
    };
    let pieces::Pieces { sections, roles, values, cells } = plan.finish(&mut nest, cuts);
    let kept_rows = kept.iter().map(|row| nest.arrays[row.array].element).collect();
    let mut found = Segmented {
        nest,
        variant,
        promoted,
        sections,
        roles,
        values,
        cells,
        scratch,
        kept_rows,
        atomics,
        sharing: sharing.clone(),
    };
    let loops: Vec<_> = found.loops().collect();
    loops
        .iter()
        .all(|each| words(&found.nest, &each.results()) <= layout::MOST_EXCHANGED_WORDS)
        .then_some(())?;
    sharing.items = layout::items(&found.nest, &loops, &sharing);
    layout::stream(&mut found.sections, &sharing, !kept.is_empty());
    (found.sharing, kernel.launch.formulas) = (sharing, formulas);
    Some(found)
}

/// A running float sum must end on the bits of another sum of its terms, and so is reordered only alone.
fn may_reorder(nest: &Nest, loops: &[&Shareable]) -> bool {
    let sums = |each: &&Shareable| {
        each.accumulators
            .iter()
            .filter(|sum| sum.rounding().is_some())
            .map(|sum| sum.variable)
            .collect()
    };
    let (all, pinned): (Vec<Vec<_>>, _) =
        (loops.iter().map(sums).collect(), rounding::across_inner_loops(nest));
    let runs =
        loops.iter().any(|each| each.scan.as_ref().is_some_and(|scan| !scan.ends.is_empty()));
    all.iter().flatten().all(|sum| !pinned.contains(sum))
        && (!runs || all.iter().filter(|sums| !sums.is_empty()).count() == 1)
}

/// The fewest threads for a segment with which a workgroup has room for the scratch arrays.
fn least_width(nest: &Nest, scratch: &[ArrayId]) -> Option<u32> {
    let bytes = scratch.iter().map(|&array| {
        match (&nest.arrays[array].storage, nest.arrays[array].element) {
            (&Storage::Private { length }, ty) if ty != Scalar::Bool => {
                length.checked_mul(register_bytes(ty))
            }
            _ => None,
        }
    });
    let segments = (SCRATCH_BYTES / bytes.sum::<Option<u32>>()?.max(1)).checked_ilog2()?;
    Some((WORKGROUP_SIZE >> segments).max(1))
}

fn least_length(nest: &Nest, cuts: &Cuts) -> u32 {
    const UNKNOWN_LENGTH: usize = 256;
    let length = |block| grid::unrolled_length(nest, block, &[]).unwrap_or(UNKNOWN_LENGTH);
    let alike = cuts.0.iter().filter(|cut| !matches!(cut.piece, Piece::Shared(_)));
    let repeated: usize =
        alike.filter(|cut| cut.block().has_loop()).map(|cut| length(cut.block())).sum();
    let shared: usize = cuts.loops().iter().map(|each| length(&each.body)).sum();
    (8 * repeated / shared.max(1)) as u32
}

fn stages(nest: &Nest, cuts: &Cuts) -> u32 {
    let loops = cuts.loops();
    let combining = loops.iter().filter(|each| each.combines()).count() as u32;
    let is_led = cuts.0.iter().any(|cut| cut.is_led(nest));
    match loops.last().is_some_and(|last| last.ends_in_exchange()) {
        true => 2 * combining,
        // The leader must not store what another part has yet to load.
        false => 2 * combining + 1 + u32::from(is_led),
    }
}
