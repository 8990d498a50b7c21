//! A variable that holds something of the iteration before is worked out again by each iteration. It is then
//! written before it is read, and so private.
//!
//! ```text
//! for i in 0..n {                         for i in 0..n {
//!     d[i] <- x[i] - previous       =>        previous <- if i == 0 { previous0 } else { x[i - 1] }
//!     previous <- x[i]                        d[i] <- x[i] - previous
//! }                                       }
//! ```

use super::privatise;
use crate::analysis::slice::{self, Checks};
use crate::ir::prelude::*;

pub fn privatise(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let nest = &always_assigned(nest, variable).unwrap_or_else(|| nest.clone());
    require(surely_assigns(&nest.outermost().0.body, variable))?;
    worked_out(Copier::new(nest), nest, variable, None)
}

/// `latest` is to hold the number, from 1, of the last iteration that has assigned the variable.
pub fn worked_out(
    ir: Copier,
    nest: &Nest,
    variable: VarId,
    latest: Option<VarId>,
) -> Option<(Nest, Rewrite)> {
    let each = nest.outermost().0;
    let (source, slot) = (source(nest, variable)?, nest.seed(variable)?);
    let new = ir.refilled(nest, each.label, |ir| {
        let (index, ordinal) = (ir.get(each.index), ir.ordinal(each));
        ir.update(variable, slot);
        let number = latest.map_or(ordinal, |latest| ir.read(latest));
        let is_later = ir.is_nonzero(number);
        ir.when(is_later, |ir| {
            let steps = ir.cast(number, nest.ty(each.index));
            ir.replace(each.index, (Sub, (Add, each.range.start, steps), 1));
            copy_iteration(ir, each.label, &source);
        });
        ir.set(each.index, index);
        ir.edit(&each.body, &mut |ir, statement| {
            if let Some(latest) = latest.filter(|_| statement.is_assignment_to(variable)) {
                let old = ir.afresh(Op::Read(latest), Scalar::Usize);
                ir.update(latest, (Max, old, (Add, ordinal, 1)));
            }
            false
        });
    });
    let (private, _) = privatise::privatise(&new, variable)?;
    Some((private, Rewrite::Previous(nest.variables[variable].name.clone())))
}

/// The legality test: it is assigned from what no iteration changes. Gives the statements that do that.
pub fn source(nest: &Nest, variable: VarId) -> Option<Block> {
    let is_root = |statement: &Stmt| statement.is_assignment_to(variable);
    let block = slice::ahead(nest, &nest.outermost().0.body, &is_root, &[], Checks::Guards)?;
    let is_stable = nest.arrays_in(&block, false).is_disjoint(&nest.written_in(&nest.body));
    (is_stable && block.assigns(variable)).then_some(block)
}

/// Whether every way through the block, and out of it, assigns the variable.
fn surely_assigns(block: &[Stmt], variable: VarId) -> bool {
    for statement in block {
        match statement {
            Stmt::Assign(to, _) if *to == variable => return true,
            Stmt::If { then, otherwise, .. } if surely_assigns(then, variable) => {
                if surely_assigns(otherwise, variable) {
                    return true;
                }
                if otherwise.jumps() {
                    return false;
                }
            }
            Stmt::Block(_, body) if surely_assigns(body, variable) => return true,
            _ if statement.jumps() => return false,
            _ => {}
        }
    }
    false
}

/// Copies a part of an iteration, whose `continue` only ends the copy.
fn copy_iteration(ir: &mut Copier, label: Label, block: &[Stmt]) {
    let at = ir.nest.regions[label].at.clone();
    let end = ir.region(None, at);
    ir.open();
    ir.edit(block, &mut |ir, statement| {
        let is_end = matches!(*statement, Stmt::Continue(to) if to == label);
        if is_end {
            ir.push(Stmt::Break(end));
        }
        is_end
    });
    let copy = ir.close();
    ir.enclose(end, copy);
}

/// `if x != previous { ..; previous = x }` may as well assign it every time, unless it is a float.
fn always_assigned(nest: &Nest, variable: VarId) -> Option<Nest> {
    let mut body = nest.outermost().0.body.clone();
    let at = body.iter().position(|statement| statement.assigns(variable))?;
    let Stmt::If { condition, ref mut then, .. } = body[at] else { return None };
    let Op::Unary(Unary::Not, is_same) = *nest.op(condition) else { return None };
    let Op::Compare(Equal, a, b) = *nest.op(is_same) else { return None };
    let new = [(a, b), (b, a)].into_iter().find(|pair| *nest.op(pair.0) == Op::Read(variable))?.1;
    let is_it = |statement: &Stmt| matches!(*statement, Stmt::Assign(to, value) if (to, value) == (variable, new));
    let assignment = then.remove(then.iter().position(is_it)?);
    require(!nest.ty(new).is_float() && !nest.variables_in(then).contains(&variable))?;
    body.insert(at + 1, assignment);
    Some(nest.with_iteration(body))
}
