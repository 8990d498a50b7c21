//! Flattens the branches of a step that test counters, as for padding, so that their outcome is a value
//! which items can share.
//!
//! ```text
//! if a { if b { .. } }                  =>    if a & b { .. }
//! if a { v = x[i] } else { v = 0 }      =>    v = select(a, x[i], 0)
//! ```

use super::normal::Form;
use crate::ir::{Binary, Copier, Nest, Op, Stmt, Value, VarId, assigned_in, defined, statements};
use std::collections::HashMap;

/// What the variables are known to hold.
type Known = HashMap<VarId, Value>;

/// `may_select` says whether floats may be computed and then dropped.
pub fn flatten(form: Form, may_select: bool) -> Form {
    let (nest, step) = (&form.nest, form.loops()[2][form.depth - 1]);
    let tests_counters =
        |s: &Stmt| matches!(s, Stmt::If { condition, .. } if nest.is_arithmetic(*condition));
    if !statements(&step.body).into_iter().any(tests_counters) {
        return form;
    }
    let (mut ir, mut branches) =
        (Copier::new(nest), Branches { nest, may_select, speculates: form.speculates });
    ir.edit(&nest.body, &mut |ir, statement| {
        let is_step = matches!(statement, Stmt::For(each) if each.label == step.label);
        if is_step {
            ir.loop_like(step, ir.range(step.range), |ir, index| {
                ir.set(step.index, index);
                branches.block(ir, &step.body, &mut Known::new());
            });
        }
        is_step
    });
    Form { speculates: branches.speculates, nest: ir.into_nest(), ..form }
}

/// Whether the operation is safe only after the tests that it follows.
pub fn needs_its_guards(nest: &Nest, value: Value) -> bool {
    match *nest.op(value) {
        Op::Binary(Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr, _, by) => {
            nest.ty(by).is_integer() && nest.integer(by) <= Some(0)
        }
        ref op => matches!(op, Op::Load(_)),
    }
}

fn surely_assigns(block: &[Stmt], variable: VarId) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::If { then, otherwise, .. } => {
            surely_assigns(then, variable) && surely_assigns(otherwise, variable)
        }
        _ => matches!(statement, Stmt::Assign(to, _) if *to == variable),
    })
}

struct Branches<'n> {
    nest: &'n Nest,
    may_select: bool,
    speculates: bool,
}

impl Branches<'_> {
    fn block(&mut self, ir: &mut Copier, block: &[Stmt], known: &mut Known) {
        for statement in block {
            let alone = std::slice::from_ref(statement);
            match *statement {
                Stmt::Let(value) => self.value(ir, value, known),
                Stmt::Assign(to, value) => {
                    known.insert(to, ir.get(value));
                    ir.copy(alone);
                }
                Stmt::If { condition, .. }
                    if ir.nest.is_arithmetic(ir.get(condition))
                        && self.only_selects(alone, known) =>
                {
                    self.speculate(ir, alone, known);
                    for variable in assigned_in(alone) {
                        known.get(&variable).inspect(|&&value| ir.assign(variable, value));
                    }
                }
                _ => {
                    match statement {
                        Stmt::If { condition, then, otherwise } => {
                            self.branch(ir, ir.get(*condition), [then, otherwise], known)
                        }
                        _ => ir.copy(alone),
                    }
                    assigned_in(alone).iter().for_each(|variable| _ = known.remove(variable));
                }
            }
        }
    }

    fn value(&self, ir: &mut Copier, value: Value, known: &Known) {
        match self.nest.op(value) {
            Op::Read(variable) if let Some(&held) = known.get(variable) => ir.set(value, held),
            _ => ir.copy(&[Stmt::Let(value)]),
        }
    }

    fn branch(&mut self, ir: &mut Copier, condition: Value, arms: [&[Stmt]; 2], known: &Known) {
        let is_arithmetic = |s: &Stmt| matches!(s, Stmt::Let(value) if self.nest.is_arithmetic(*value) && !self.nest.ty(*value).is_float());
        if let [[lets @ .., Stmt::If { condition: inner, then, otherwise }], []] = arms
            && otherwise.is_empty()
            && lets.iter().all(is_arithmetic)
            && ir.nest.is_arithmetic(condition)
            && self.nest.is_arithmetic(*inner)
            && !self.only_selects(&arms[0][lets.len()..], known)
        {
            self.speculate(ir, lets, &mut Known::new());
            let inner = ir.get(*inner);
            let both = ir.binary(Binary::And, condition, inner);
            return self.branch(ir, both, [then, &[]], known);
        }
        let [then, otherwise] = arms.map(|arm| {
            ir.open();
            self.block(ir, arm, &mut known.clone());
            ir.close()
        });
        ir.push(Stmt::If { condition, then, otherwise });
    }

    /// The legality test: the branch only gives variables values that do not follow from their old ones,
    /// and what those are is known on every path or matters on none.
    fn only_selects(&self, branch: &[Stmt], known: &Known) -> bool {
        let is_plain = |s: &Stmt| matches!(s, Stmt::Let(_) | Stmt::Assign(..) | Stmt::If { .. });
        let reads = |block, variable| {
            let is_read = |s: &&Stmt| matches!(s, Stmt::Let(value) if *self.nest.op(*value) == Op::Read(variable));
            statements(block).into_iter().filter(is_read).count()
        };
        self.may_select
            && statements(branch).into_iter().all(is_plain)
            && defined::read_early(self.nest, branch).is_empty()
            && assigned_in(branch).into_iter().all(|variable| {
                known.contains_key(&variable)
                    || surely_assigns(branch, variable)
                    || reads(branch, variable) == reads(&self.nest.body, variable)
            })
    }

    /// Computes the values of all arms, and notes what the variables would hold.
    fn speculate(&mut self, ir: &mut Copier, block: &[Stmt], known: &mut Known) {
        for statement in block {
            match *statement {
                Stmt::Let(value) => {
                    self.speculates |= needs_its_guards(self.nest, value);
                    self.value(ir, value, known);
                }
                Stmt::Assign(to, value) => _ = known.insert(to, ir.get(value)),
                Stmt::If { condition, ref then, ref otherwise } => {
                    let mut taken = known.clone();
                    self.speculate(ir, then, &mut taken);
                    self.speculate(ir, otherwise, known);
                    let condition = ir.get(condition);
                    for variable in assigned_in(std::slice::from_ref(statement)) {
                        let both = taken.get(&variable).copied().zip(known.remove(&variable));
                        known.extend(both.map(|(a, b)| (variable, ir.select(condition, a, b))));
                    }
                }
                _ => unreachable!("it only selects"),
            }
        }
    }
}
