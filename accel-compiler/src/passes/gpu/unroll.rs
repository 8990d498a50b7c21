//! The form in which a thread's items share the most loads: a box, with inner loops of constant length
//! written out, and with its interior apart from its edges.

use super::{contraction, interior};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::updates::updates;
use crate::analysis::{faults, reuse, width};
use crate::ir::defined::Cell;
use crate::ir::prelude::*;

/// As for a filter of 5 by 5 pixels with three channels.
const LONGEST_UNROLLED: usize = 1600;
const MOST_CHANNELS: u32 = 4;

pub fn of(kernel: &mut Kernel) -> Option<Unrolled> {
    let Kernel { nest, dimensions, schedule: Schedule { grid, .. }, .. } = &*kernel;
    let is_short = grid.unrolled_length.is_some_and(|length| length <= LONGEST_UNROLLED);
    require(
        is_short
            && kernel.reductions().is_empty()
            && !kernel.fast.can_fault
            && dimensions.len() > 1,
    )?;
    let loops: Vec<_> = dimensions.iter().map(|d| nest.counted_loop(d.label)).collect();
    let mut body = contraction::iteration(kernel);
    let is_ragged = loops.iter().any(|each| !nest.is_uniform(each.range.end));
    let may_test = body.lets().any(|value| {
        let is_test = matches!(
            nest.op(value),
            Op::Compare(..) | Op::Overflows(..) | Op::Binary(Min | Max | Rem, ..)
        );
        is_test && nest.values[value].varies_in.is_some() && nest.is_arithmetic(value)
    });
    require(grid.has_loops || is_ragged || may_test)?;

    let mut ir = Copier::new(nest);
    for each in loops.iter().rev() {
        let [start, end] =
            [each.range.start, nest.uniform_limit(each.range.end)?].map(|it| ir.copy_value(it));
        body = vec![Stmt::For(For { body, range: Range { start, end, ..each.range }, ..**each })];
    }
    ir.edit(&body, &mut |ir, statement| write_out(ir, statement, kernel, false));
    let whole = ir.into_nest();
    let split = may_test.then(|| with_interior(&whole, dimensions.len())).flatten();
    let form = split.and_then(|nest| finished(kernel, nest, true));
    form.or_else(|| {
        (kernel.schedule.grid.has_loops || is_ragged).then(|| finished(kernel, whole, false))?
    })
}

/// A hook. `is_nested` says that the statement is in a loop that is being written out.
fn write_out(ir: &mut Copier, statement: &Stmt, kernel: &Kernel, is_nested: bool) -> bool {
    let Stmt::For(each) = statement else { return false };
    if kernel.dimension_of(each.label).is_some() {
        ir.keep_loop(each, &mut |ir, statement| write_out(ir, statement, kernel, false));
        return true;
    }
    let trips = ir.nest.constant_trips(ir.range(each.range), LONGEST_UNROLLED as i128);
    let Some(trips) = trips.filter(|_| !each.body.jumps()) else { return false };
    // Integers add up in any order, and the subtotal of a row is the same for the items above and below.
    let slots = if is_nested { accumulators(&kernel.nest, each) } else { Vec::new() };
    let start = |&(slot, operator): &(Slot, Operator)| {
        let old = slot.get(ir);
        let identity = operator.identity(ir.ty(old));
        let identity = ir.constant(identity);
        slot.set(ir, identity);
        old
    };
    let totals: Vec<_> = slots.iter().map(start).collect();
    for trip in trips {
        let index = ir.integer(kernel.nest.ty(each.index), trip);
        ir.set(each.index, index);
        ir.edit(&each.body, &mut |ir, statement| write_out(ir, statement, kernel, true));
    }
    for ((slot, operator), total) in slots.into_iter().zip(totals) {
        let subtotal = slot.get(ir);
        let total = operator.apply(ir, total, subtotal);
        slot.set(ir, total);
    }
    true
}

#[derive(Clone, Copy)]
enum Slot {
    Variable(VarId),
    Element(ArrayId, u32),
}

impl Slot {
    fn get(self, ir: &mut Copier) -> Value {
        match self {
            Self::Variable(id) => ir.read(id),
            Self::Element(array, at) => {
                let index = ir.size(at.into());
                ir.fetch(array, index)
            }
        }
    }

    fn set(self, ir: &mut Copier, value: Value) {
        match self {
            Self::Variable(id) => ir.assign(id, value),
            Self::Element(array, at) => {
                let index = ir.size(at.into());
                ir.put(array, index, value);
            }
        }
    }
}

/// The integers that a loop only accumulates into, unless it is over a pixel's channels.
fn accumulators(nest: &Nest, each: &For) -> Vec<(Slot, Operator)> {
    let variables = assigned_in(&each.body)
        .into_iter()
        .map(|id| (Cell::Variable(id), vec![Slot::Variable(id)], nest.variables[id].ty));
    let arrays = nest.arrays_in(&each.body, true).into_iter().filter_map(|id| {
        let Storage::Private { length: length @ ..=MOST_CHANNELS } = nest.arrays[id].storage else {
            return None;
        };
        let slots = (0..length).map(|at| Slot::Element(id, at)).collect();
        let is_channel = each.body.stores().any(|to| to.array == id && to.index == each.index);
        (!is_channel).then_some((Cell::Array(id), slots, nest.arrays[id].element))
    });
    let found = variables.chain(arrays).filter(|(.., ty)| ty.is_integer()).filter_map(
        |(cell, slots, _)| {
            let operator = updates(nest, &each.body, cell).ok()?.operator;
            Some(slots.into_iter().map(move |slot| (slot, operator)))
        },
    );
    found.flatten().collect()
}

fn with_interior(nest: &Nest, dimensions: usize) -> Option<Nest> {
    fn edit(ir: &mut Copier, statement: &Stmt, loops: &[&For], is_split: &mut bool) -> bool {
        let Stmt::For(each) = statement else { return false };
        ir.open_loop(each.label);
        match each.label == loops[loops.len() - 1].label {
            true => *is_split = interior::split(ir, loops, &each.body).is_some(),
            false => ir.edit(&each.body, &mut |ir, statement| edit(ir, statement, loops, is_split)),
        }
        let body = ir.close_loop(each.label);
        ir.push(Stmt::For(For { body, ..*each }));
        true
    }
    let (mut ir, loops, mut is_split) =
        (Copier::new(nest), Vec::from_iter(nest.loops().take(dimensions)), false);
    ir.edit(&nest.body, &mut |ir, statement| edit(ir, statement, &loops, &mut is_split));
    is_split.then(|| ir.into_nest())
}

/// With its guards moved to the launch, if they all can be.
fn finished(
    Kernel { dimensions, launch, .. }: &mut Kernel,
    mut nest: Nest,
    is_split: bool,
) -> Option<Unrolled> {
    let (reach, mut ranges, mut body) =
        (Reach::new(&nest), Ranges::resume(&nest, dimensions, launch), nest.body.clone());
    let (widths, labels) =
        (width::narrowed(&ranges, &reach), Vec::from_iter(dimensions.iter().map(|d| d.label)));
    let mut conditions = faults::hoist_checks(&mut body, &mut ranges, &reach);
    conditions.extend(width::conditions(&widths, &body, &labels, &mut ranges));
    launch.formulas = ranges.formulas;
    require(!faults::can_fault(&body))?;
    nest.body = body;

    let (mut body, mut interior) = (nest.body.clone(), None);
    if is_split {
        let last = labels[labels.len() - 1];
        let iteration = &nest.counted_loop(last).body;
        let (Stmt::If { condition, then, otherwise }, test) = iteration.split_last()? else {
            return None;
        };
        let with = |arm: &Block| {
            let mut body = nest.body.clone();
            edit_blocks(&mut body, &mut |block| match block.last_mut() {
                Some(Stmt::For(each)) if each.label == last => each.body = [test, arm].concat(),
                _ => {}
            });
            drop_repeats(&mut [&mut body], &mut Default::default());
            body
        };
        let test = reuse::lets_of(&nest, vec![*condition], &[&nest.body[..], test].concat());
        (body, interior) =
            (with(otherwise), Some(Interior { test, is_inside: *condition, body: with(then) }));
    }
    Some(Unrolled {
        variant: faults::variant(&nest, body, widths, false),
        nest,
        interior,
        conditions,
    })
}
