//! Takes checks out of a program's stages. One that cannot fault needs no second variant, and nothing saved for an undo.

use crate::analysis::faults::is_exact;
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use std::collections::HashSet;

/// Drops the checks that intervals decide exactly, and gives them as conditions for the whole loop's launch.
pub fn leave_to_launch(nest: &mut Nest, formulas: &mut Formulas) -> Vec<Condition> {
    let (mut body, mut ranges, mut found) = (nest.body.clone(), Ranges::new(nest), Vec::new());
    ranges.formulas = std::mem::take(formulas);
    // The whole loop is never cut into blocks.
    ranges.first_dimension = nest.outermost().0.range.start;
    strip(&mut body, &mut ranges, &mut found);
    *formulas = ranges.formulas;
    nest.prune(&mut body);
    nest.body = body;
    found
}

/// Only from statements that run whenever their loops do.
fn strip(block: &mut Block, ranges: &mut Ranges, found: &mut Vec<Condition>) {
    let (nest, mut is_sure) = (ranges.nest, true);
    let Some((access, _)) = nest.accesses(block).next() else { return };
    let pair = Pair { write: access.site.clone(), other: access.site.clone(), other_writes: true };
    block.retain_mut(|statement| {
        is_sure &= !statement.jumps();
        match statement {
            Stmt::For(each) if is_sure && nest.is_fixed(each.range) && runs_to_its_end(each) => {
                strip(&mut each.body, ranges, found)
            }
            &mut Stmt::Check(holds, Fault::Bounds | Fault::Overflow)
                if is_sure && is_exact(nest, holds, &mut HashSet::new()) =>
            {
                let formula = ranges.of(holds, &Guards::default());
                found.push(Condition { formula, pair: pair.clone(), separates: false });
                return false;
            }
            _ => {}
        }
        true
    });
}

/// Has one thread make the checks on data that are the same in all iterations, and gives the nest without them.
pub fn check_once(planner: &mut Planner, nest: &Nest) -> Option<Nest> {
    let written = nest.arrays_in(&nest.body, true);
    let (mut steady, mut once, mut body) = (HashSet::new(), Block::new(), nest.body.clone());
    let mut block = &mut body;
    loop {
        // No check may stay behind that a later load or division rests on.
        let mut is_sure = true;
        block.retain(|statement| {
            let is_steady = |value: &Value| {
                steady.contains(value) || matches!(nest.op(*value), Op::Const(_) | Op::Input(_))
            };
            is_sure &= !statement.jumps();
            let is_taken = is_sure
                && match *statement {
                    Stmt::Let(value) => match nest.op(value) {
                        Op::Read(_) | Op::Math(..) => false,
                        Op::Load(from) if written.contains(&from.array) => false,
                        op => op.operands().iter().all(is_steady),
                    },
                    Stmt::Check(holds, _) => is_steady(&holds),
                    _ => false,
                };
            once.extend(is_taken.then(|| statement.clone()));
            steady.extend(statement.as_let().filter(|_| is_taken));
            !(is_taken && matches!(*statement, Stmt::Check(holds, _) if !nest.is_arithmetic(holds)))
        });
        let mut loops = block.iter_mut().filter(|it| it.is_loop());
        match (loops.next(), loops.next()) {
            (Some(Stmt::For(only)), None) if is_sure => block = &mut only.body,
            _ => break,
        }
    }
    if once.checks().all(|(holds, _)| nest.is_arithmetic(holds)) {
        return Some(nest.clone());
    }
    let mut ir = planner.copier(nest);
    let bounds = [ir.size(0), ir.size(1)];
    ir.each(bounds, |ir, _| {
        ir.copy(&once);
        ir.make_guards();
    });
    planner.map(ir.into_nest())?;
    nest.prune(&mut body);
    Some(Nest { body, ..nest.clone() })
}
