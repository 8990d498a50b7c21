//! Keeps a kernel from hanging where the loop as written would have panicked or left.
//!
//! On rayon, the earliest task that has not ended always has a thread. So the first fault is found, and it
//! is enough that the other threads notice. That fails for a kernel that *runs ahead*, which finds the
//! fault or the exit only after later iterations have ended. It gives up on a very long inner loop instead.

use crate::analysis::faults;
use crate::analysis::termination::{InnerLoop, inner_loops};
use crate::ir::prelude::*;

/// For a kernel whose own checks may come later than they are written.
pub fn note_reordering(kernel: &mut Kernel) {
    let reorders = |rewrite: &Rewrite| {
        matches!(rewrite, Rewrite::Interchange(_) | Rewrite::Columns | Rewrite::Owners(_))
    };
    let has_tally = kernel.reductions().iter().any(|reduction| reduction.tally.is_some());
    if has_tally || kernel.remarks.rewrites.iter().any(reorders) {
        run_ahead(kernel, |variant| variant.can_fault);
    }
}

/// Lets the variants that it `applies` to give up, if they have a loop that needs it.
pub fn run_ahead(kernel: &mut Kernel, applies: impl Fn(&Variant) -> bool) {
    let needs_it = |variant: &Variant| {
        applies(variant) && kernel.loops_of_a_task(variant).iter().any(|each| each.is_erratic)
    };
    let needs = [needs_it(&kernel.fast), kernel.checked.as_ref().is_some_and(needs_it)];
    let variants = [&mut kernel.fast].into_iter().chain(&mut kernel.checked);
    for (variant, _) in variants.zip(needs).filter(|&(_, needs_it)| needs_it) {
        (variant.runs_ahead, variant.can_fault) = (true, true);
        variant.kept = faults::kept_arrays(&kernel.nest, &variant.body, true);
    }
}

/// Whether one of the nest's iterations may never end, while an earlier one panics or leaves.
pub(super) fn may_hang(nest: &Nest) -> bool {
    let each = nest.outermost().0;
    let may_stop = faults::can_fault(&each.body) || !runs_to_its_end(each);
    let may_go_on = |inner: &InnerLoop| !inner.is_bounded && !checks_its_counter(nest, inner);
    may_stop && inner_loops(nest, &each.body, &|_| false).iter().any(may_go_on)
}

/// Whether its only long loops are at most three of fixed lengths, each at the end of the last. A wavefront over those
/// comes to every cell in time.
pub(super) fn is_grid(nest: &Nest) -> bool {
    let axes = std::iter::successors(Some(nest.outermost().0), |each| Some(each.last_loop()?.0));
    let axes: Vec<_> = axes.take(3).map(|each| each.label).collect();
    let is_fit = |each: &For| {
        nest.is_short(each.range) || nest.is_fixed(each.range) && axes.contains(&each.label)
    };
    nest.body.walk().all(|it| !it.is_loop() || it.as_for().is_some_and(is_fit))
}

/// Whether each trip holds the counter against a length, as a loop down a column does.
fn checks_its_counter(nest: &Nest, inner: &InnerLoop) -> bool {
    let is_counter = |value| *nest.op(value) == Op::Index(inner.label);
    // The trips before a triangle's edge are no more than the iterations around them.
    let is_edge = |statement: &Stmt| {
        matches!(*statement, Stmt::If { condition, .. }
            if matches!(*nest.op(condition), Op::Compare(Less, index, edge)
                if is_counter(index) && nest.stride(edge, nest.outermost().0.index) == Some(1)))
    };
    inner.body.iter().take_while(|it| !it.jumps() || is_edge(it)).any(|statement| {
        let Stmt::Check(holds, Fault::Bounds) = *statement else { return false };
        let Op::Compare(Less, index, length) = *nest.op(holds) else { return false };
        is_counter(index) && nest.is_uniform(length)
    })
}
