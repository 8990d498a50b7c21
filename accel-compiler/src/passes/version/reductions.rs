//! Makes a kernel notice where reordering its reductions could change the outcome.
//!
//! An overflow-checked sum gets a tally of its terms' sizes, a float sum or product the bound that
//! `magnitudes` gives, and a comparison that would take a NaN a guard.

use crate::analysis::magnitudes;
use crate::analysis::reductions;
use crate::analysis::updates::{CheckedTerm, Updates, updates};
use crate::diagnostic::Obstacle;
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, Block, Builder, Compare, Fault, Home, Kernel, Nest, Operator, ParOp, Reduction, Stmt,
    Tally, Value, VarId, edit_blocks, stages_mut,
};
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
            && !(is_in_place && found.rounding() == Some(Binary::Add))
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
    let mut body = std::mem::take(&mut nest.body);
    let mut ir = Builder::new(std::mem::take(nest));
    edit_blocks(&mut body, &mut |block| {
        let guard = |statement: Stmt| {
            open_apart(&mut ir);
            if let Stmt::Let(value) = statement
                && let Some(&(_, term)) = wiping.iter().find(|known| known.0 == value)
            {
                let is_number = ir.compare(Compare::Equal, term, term);
                ir.check(is_number, Fault::Guard);
            }
            ir.push(statement);
            ir.close()
        };
        *block = std::mem::take(block).into_iter().flat_map(guard).collect();
    });
    *nest = ir.finish();
    nest.body = body;
    nest.find_variation();
}

fn tally(nest: &mut Nest, of: VarId, checks: &[CheckedTerm]) -> Reduction {
    let mut body = std::mem::take(&mut nest.body);
    let (ty, at) = (nest.variables[of].ty, nest.variables[of].at.clone());
    let mut ir = Builder::new(std::mem::take(nest));
    let variable = ir.variable("tally", ty.unsigned(), at);
    edit_blocks(&mut body, &mut |block| {
        let replace = |statement: Stmt| match statement {
            Stmt::Check(condition, Fault::Overflow)
                if let Some(check) = checks.iter().find(|check| check.condition == condition) =>
            {
                add_size(&mut ir, variable, check.term)
            }
            other => vec![other],
        };
        *block = std::mem::take(block).into_iter().flat_map(replace).collect();
    });
    *nest = ir.finish();
    // From here on it is a reduction like any other, whose total the host wants.
    nest.variables[variable].home = Home::Carried;
    nest.prune(&mut body);
    nest.body = body;
    nest.find_variation();
    let has = |op| ty.is_signed() || checks.iter().any(|check| check.op == op);
    let tally = Some(Tally { of, rises: has(Binary::Add), falls: has(Binary::Sub) });
    Reduction { variable, ty: ty.unsigned(), operator: Operator::Saturating, tally }
}

/// Opens a block that shares no value with an earlier one, since both may end up in one scope.
fn open_apart(ir: &mut Builder) {
    *ir = Builder::new(std::mem::take(&mut ir.nest));
    ir.open();
}

fn add_size(ir: &mut Builder, tally: VarId, term: Value) -> Block {
    open_apart(ir);
    let (size, old) = (reductions::size_of(ir, term), ir.read(tally));
    let room = ir.not(old);
    let step = ir.binary(Binary::Min, size, room);
    let new = ir.binary(Binary::Add, old, step);
    ir.assign(tally, new);
    ir.close()
}
