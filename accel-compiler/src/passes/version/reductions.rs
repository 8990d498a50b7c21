//! Makes a kernel notice where reordering its reductions could change the outcome.
//!
//! An overflow-checked sum gets a tally of its terms' sizes, a float sum or product the bound that
//! `magnitudes` gives, and a comparison that would take a NaN a guard.

use crate::analysis::magnitudes;
use crate::analysis::reductions;
use crate::analysis::updates::{CheckedTerm, Updates, updates};
use crate::diagnostic::Obstacle;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// The runtime's limit.
const MOST_REDUCTIONS: usize = 31;

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    if let Some(program) = &mut kernel.program {
        return stages_mut(&mut program.steps).into_iter().try_for_each(|stage| run(stage, cx));
    }
    let (nest, mut all) = (&mut kernel.nest, Vec::new());
    for &found in kernel.op.reductions() {
        all.push(found);
        if !matches!(found.operator, Operator::Arg(_))
            && let Ok(Updates { checks, wiping, .. }) =
                updates(nest, &nest.body, Cell::Variable(found.variable))
        {
            if !wiping.is_empty() {
                guard_against_nan(nest, &wiping);
            }
            all.extend((!checks.is_empty()).then(|| tally(nest, found.variable, &checks)));
        }
    }
    // The copy that a second run would need costs too much for a sum, which is all but never at risk.
    let is_in_place = magnitudes::updates_in_place(nest);
    let mut at_risk = all.clone();
    at_risk.retain(|found| {
        magnitudes::is_at_risk(nest, &nest.body, found)
            && !(is_in_place && found.rounding() == Some(Add))
    });
    all.extend(magnitudes::bound(nest, &at_risk));
    if all.len() > MOST_REDUCTIONS {
        let cause = format!("it has over {MOST_REDUCTIONS} reductions");
        return Err(Obstacle::new(cause, "split the loop", &cx.own.at));
    }
    kernel.op = ParOp::reducing(all);
    Ok(())
}

/// Leaves it to the loop as written if the term of one of these comparisons is NaN.
fn guard_against_nan(nest: &mut Nest, wiping: &[(Value, Value)]) {
    nest.insert(|ir, statement| {
        let own = wiping.iter().filter(|known| statement.as_let() == Some(known.0));
        own.take(1).for_each(|&(_, term)| ir.guard(Equal, term, term));
        false
    });
}

fn tally(nest: &mut Nest, of: VarId, checks: &[CheckedTerm]) -> Reduction {
    let Variable { ty, at, .. } = nest.variables[of].clone();
    // It is a reduction like any other, whose total the host wants.
    let tally = Variable { name: "tally".to_owned(), ty: ty.unsigned(), home: Home::Carried, at };
    let variable = nest.variables.alloc(tally);
    nest.insert(|ir, statement| {
        let is_it = |it: &&CheckedTerm| *statement == Stmt::Check(it.condition, Fault::Overflow);
        let Some(check) = checks.iter().find(is_it) else { return false };
        let (size, room) = (reductions::size_of(ir, check.term), ir.not(variable));
        let new = ir.binary(Add, variable, (Min, size, room));
        ir.assign(variable, new);
        true
    });
    let mut body = std::mem::take(&mut nest.body);
    nest.prune(&mut body);
    nest.body = body;
    let has = |op| ty.is_signed() || checks.iter().any(|check| check.op == op);
    let tally = Some(Tally { of, rises: has(Add), falls: has(Sub) });
    Reduction { variable, ty: ty.unsigned(), operator: Operator::Saturating, tally }
}
