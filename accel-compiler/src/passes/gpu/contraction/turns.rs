//! Whether several workgroups may share the turns of a fold, each starting from what `open` leaves.
//!
//! Sums and the like are then combined. Of an arg-min, each part hands on the last turn that it took, and
//! those turns are run again in order.

use crate::analysis::dependence::distance;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::nested;
use std::collections::BTreeSet;

/// The legality test. The kernel's segments have the proof that the turns may be reordered.
pub fn cut(kernel: &mut Kernel, cx: &Context) -> Option<()> {
    let Schedule { contraction: Some(of), segmented: Some(segmented), .. } = &mut kernel.schedule
    else {
        return None;
    };
    let (nest, fold) = (&of.nest, of.fold.as_ref()?);
    let each = nest.loops().find(|each| each.index == fold.turns.index)?;
    let shared = segmented.loops().find(|it| it.axes[0].0 == fold.original)?;
    // Every part runs `open`, and a turn may be run twice.
    let is_only_stored = |array| {
        !nest.is_private(Cell::Array(array))
            && !nest.arrays_in(&nest.body, false).contains(&array)
            && distance::own_element(nest, each, array).is_some()
    };
    require(
        shared.scan.is_none()
            && shared.selections.len() <= 1
            && nest.written_in(&fold.open).is_empty()
            && [&fold.open, &each.body].iter().all(|block| nest.shared_in(block).is_empty())
            && nest.arrays_in(&each.body, true).into_iter().all(is_only_stored),
    )?;

    let (mut accumulators, mut others) = (Vec::new(), BTreeSet::new());
    for variable in nested::carried(nest, each) {
        // Later variables are the forms' own, and differ from one to the other.
        require((number(variable) as usize) < kernel.nest.variables.len())?;
        match shared.accumulators.iter().any(|found| found.variable == variable) {
            true => accumulators.push(nested::reduction(nest, &each.body, variable, cx)?),
            false => _ = others.insert(variable),
        }
    }
    let followers = shared.selections.iter().flat_map(|found| found.followers.iter().copied());
    // The segments may have accumulators of their own, on which their proof rests.
    require(others == followers.collect() && accumulators.len() == shared.accumulators.len())?;
    accumulators.extend(fold.is_sound.map(|it| Reduction::new(nest, it, Operator::Plain(And))));

    let handed = fold.handed.iter().map(|&value| nest.ty(value).bits().div_ceil(32));
    let winner = if others.is_empty() { 0 } else { 1 + handed.sum::<u32>() };
    let variables = Vec::from_iter(accumulators.iter().map(|found| found.variable));
    require((1..=segmented.words()).contains(&(words(nest, &variables) + winner)))?;

    let mut end = of.end.clone();
    let is_taken = match others.first() {
        Some(&member) => Some(note_taking(&mut of.pieces.nest, &mut end, member)?),
        None => None,
    };
    let lengths = super::lengths(of, &mut kernel.launch.formulas)?;
    of.pieces.fold.as_mut()?.parts = Some(FoldParts { end, is_taken, lengths });
    of.accumulators = accumulators;
    Some(())
}

/// A new variable, which `end` sets where it gives this member of an arg-min a new value.
fn note_taking(nest: &mut Nest, end: &mut Block, member: VarId) -> Option<VarId> {
    let [new] = end.values_of(member).collect::<Vec<_>>()[..] else { return None };
    let condition = match *nest.op(new) {
        Op::Select(condition, _, old) if nest.variable_read(old) == Some(member) => Some(condition),
        _ => require(!nest.reads(new, member)).map(|()| None)?,
    };
    let own =
        Variable { name: "is_taken".into(), ty: Scalar::Bool, ..nest.variables[member].clone() };
    let is_taken = nest.variables.alloc(own);
    let truth = Definition { op: Op::Const(true.into()), ty: Scalar::Bool, varies_in: None };
    let note = Stmt::Assign(is_taken, condition.unwrap_or_else(|| nest.values.alloc(truth)));
    edit_blocks(end, &mut |block| {
        let at = block.iter().position(|it| it.is_assignment_to(member));
        at.into_iter().for_each(|at| block.insert(at, note.clone()));
    });
    Some(is_taken)
}
