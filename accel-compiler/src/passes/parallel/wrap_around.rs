//! A variable that holds something of the iteration before, as `previous = x[i]` or `sign = -sign` do,
//! is worked out again by each iteration. It is then written before it is read, and so private.

use super::privatise;
use crate::analysis::slice::{self, Checks};
use crate::ir::{
    Binary, Block, Compare, Copier, Nest, Op, Rewrite, Stmt, Unary, Value, VarId, assigns,
    jumps_out_of,
};

enum Source {
    /// The statements that assign it, which need nothing of earlier iterations.
    Iteration(Block),
    Toggle(Unary),
}

pub fn privatise(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let nest = &always_assigned(nest, variable).unwrap_or_else(|| nest.clone());
    let (each, prelude) = nest.outermost();
    let (source, slot) = (source(nest, variable)?, nest.seed(variable)?);
    let mut ir = Copier::new(nest);
    ir.copy(prelude);
    ir.loop_like(each, each.range, |ir, index| {
        ir.set(each.index, index);
        let (start, ordinal) = (ir.input(slot), ir.ordinal(each));
        match &source {
            Source::Iteration(block) => {
                ir.assign(variable, start);
                let is_later = ir.is_nonzero(ordinal);
                ir.when(is_later, |ir| {
                    let before = ir.with(Binary::Sub, index, 1);
                    ir.set(each.index, before);
                    ir.copy(block);
                });
                ir.set(each.index, index);
            }
            &Source::Toggle(op) => {
                let (parity, other) = (ir.with(Binary::And, ordinal, 1), ir.unary(op, start));
                let is_odd = ir.is_nonzero(parity);
                let value = ir.select(is_odd, other, start);
                ir.assign(variable, value);
            }
        }
        ir.copy(&each.body);
    });
    let (private, _) = privatise::privatise(&ir.into_nest(), variable)?;
    Some((private, Rewrite::Previous(nest.variables[variable].name.clone())))
}

/// The legality test: every iteration assigns it once, from what no iteration changes.
fn source(nest: &Nest, variable: VarId) -> Option<Source> {
    let each = nest.outermost().0;
    let mut all = each.body.iter().filter(|statement| assigns(statement, variable));
    let (&Stmt::Assign(_, value), None) = (all.next()?, all.next()) else { return None };
    jumps_out_of(&each.body).is_empty().then_some(())?;
    let is_old = |read: Value| *nest.op(read) == Op::Read(variable);
    if let Op::Unary(op @ (Unary::Neg | Unary::Not), old) = *nest.op(value)
        && is_old(old)
    {
        return Some(Source::Toggle(op));
    }
    let is_root = |statement: &Stmt| matches!(*statement, Stmt::Assign(to, _) if to == variable);
    let block = slice::ahead(nest, &each.body, &is_root, &[], Checks::Guards)?;
    let is_stable = nest.arrays_in(&block, false).is_disjoint(&nest.written_in(&nest.body));
    is_stable.then_some(Source::Iteration(block))
}

/// `if x != previous { ..; previous = x }` may as well assign it every time, unless it is a float.
fn always_assigned(nest: &Nest, variable: VarId) -> Option<Nest> {
    let mut body = nest.outermost().0.body.clone();
    let at = body.iter().position(|statement| assigns(statement, variable))?;
    let Stmt::If { condition, ref mut then, .. } = body[at] else { return None };
    let Op::Unary(Unary::Not, is_same) = *nest.op(condition) else { return None };
    let Op::Compare(Compare::Equal, a, b) = *nest.op(is_same) else { return None };
    let new = [(a, b), (b, a)].into_iter().find(|pair| *nest.op(pair.0) == Op::Read(variable))?.1;
    let is_it = |statement: &Stmt| matches!(*statement, Stmt::Assign(to, value) if (to, value) == (variable, new));
    let assignment = then.remove(then.iter().position(is_it)?);
    (!nest.ty(new).is_float() && !nest.variables_in(then).contains(&variable)).then_some(())?;
    body.insert(at + 1, assignment);
    Some(nest.with_iteration(body))
}
