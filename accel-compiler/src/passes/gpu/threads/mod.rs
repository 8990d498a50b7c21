//! Decides how one thread runs its own loops and loads, in each form of a kernel.

mod batches;
mod gathering;
mod meter;

pub use batches::is_harmless;

use crate::ir::{Kernel, Meter, Nest, Pieces, Stmt, ThreadCode, Variant, statements};

pub fn plan(kernel: &mut Kernel) {
    kernel.fast.thread = of(kernel, &kernel.nest, &kernel.fast);
    if let Some(mut checked) = kernel.checked.take() {
        checked.thread = of(kernel, &kernel.nest, &checked);
        kernel.checked = Some(checked);
    }
    if let Some(mut form) = kernel.schedule.unrolled.take() {
        let both = Variant { body: form.nest.body.clone(), ..Variant::default() };
        form.variant.thread = of(kernel, &form.nest, &both);
        kernel.schedule.unrolled = Some(form);
    }
    if let Some(mut form) = kernel.schedule.contraction.take() {
        form.pieces.variant.thread = of_pieces(kernel, &form);
        kernel.schedule.contraction = Some(form);
    }
    if let Some(mut form) = kernel.schedule.jammed.take() {
        form.variant.thread = of_pieces(kernel, &form);
        kernel.schedule.jammed = Some(form);
    }
}

/// Their loops are foreseen, and need no meter. A byte whose index is clamped has no sure neighbours.
fn of_pieces(kernel: &Kernel, Pieces { nest, variant, speculates, .. }: &Pieces) -> ThreadCode {
    let ThreadCode { batches, neighbours, .. } = of(kernel, nest, variant);
    let neighbours = if *speculates { Default::default() } else { neighbours };
    ThreadCode { batches, neighbours, meter: Meter::default() }
}

pub fn of(kernel: &Kernel, nest: &Nest, Variant { body, can_fault, .. }: &Variant) -> ThreadCode {
    let batches = statements(body).into_iter().filter_map(|statement| match statement {
        Stmt::For(each) => Some((each.label, batches::of(kernel, nest, each)?)),
        _ => None,
    });
    ThreadCode {
        batches: batches.collect(),
        neighbours: gathering::find(kernel, nest, body),
        meter: meter::of(kernel, nest, &kernel.loops_of_a_thread(nest, body), *can_fault),
    }
}
