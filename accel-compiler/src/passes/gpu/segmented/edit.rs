//! New values and statements for a nest that is edited in place, which keeps what is known of its widths.
//!
//! Analyses take values in order, so each must be newer than its operands, and a counter than its range.

use crate::ir::prelude::*;
use std::collections::HashMap;

pub fn define(nest: &mut Nest, op: Op, ty: Scalar) -> Value {
    nest.values.alloc(Definition { op, ty, varies_in: None })
}

/// A value of the same type and width as the model.
pub fn like(nest: &mut Nest, widths: &mut Widths, model: Value, op: Op) -> Value {
    let new = define(nest, op, nest.ty(model));
    if widths.narrow.contains(&model) {
        widths.narrow.insert(new);
    }
    new
}

pub fn read(nest: &mut Nest, variable: VarId) -> Value {
    define(nest, Op::Read(variable), nest.variables[variable].ty)
}

pub fn private(nest: &mut Nest, name: &str, ty: Scalar) -> VarId {
    let at = nest.regions[nest.outermost_label()].at.clone();
    nest.variables.alloc(Variable { name: name.to_owned(), ty, home: Home::Private, at })
}

pub fn set(nest: &mut Nest, flag: VarId, truth: bool) -> Stmt {
    Stmt::Assign(flag, define(nest, Op::Const(truth.into()), Scalar::Bool))
}

/// Runs the block where the flag has this truth.
pub fn branch(nest: &mut Nest, flag: VarId, truth: bool, block: Block) -> Block {
    let (then, otherwise) = if truth { (block, Block::new()) } else { (Block::new(), block) };
    let condition = read(nest, flag);
    vec![Stmt::Let(condition), Stmt::If { condition, then, otherwise }]
}

/// The statements that compute arithmetic values from counters and inputs.
pub fn computing(nest: &Nest, values: Vec<Value>) -> Block {
    let mut parts: Vec<_> = nest.parts_of(values).into_iter().collect();
    parts.retain(|&part| !nest.op(part).operands().is_empty());
    parts.sort();
    parts.into_iter().map(Stmt::Let).collect()
}

/// A copy with values, labels and `locals` of its own, in which some values stand for others.
pub fn duplicate(
    nest: &mut Nest,
    widths: &mut Widths,
    block: &[Stmt],
    locals: &[VarId],
    values: HashMap<Value, Value>,
) -> Block {
    let renew = |&old: &VarId| (old, nest.variables.alloc(nest.variables[old].clone()));
    let variables = locals.iter().map(renew).collect();
    let mut copy = block.to_vec();
    Renaming { nest, widths, values, variables, labels: HashMap::new() }.block(&mut copy);
    copy
}

struct Renaming<'a> {
    nest: &'a mut Nest,
    widths: &'a mut Widths,
    values: HashMap<Value, Value>,
    variables: HashMap<VarId, VarId>,
    labels: HashMap<Label, Label>,
}

impl Renaming<'_> {
    fn get(&self, old: Value) -> Value {
        *self.values.get(&old).unwrap_or(&old)
    }

    fn renew(&mut self, value: &mut Value, op: Op) {
        let new = like(self.nest, self.widths, *value, op);
        self.values.insert(std::mem::replace(value, new), new);
    }

    fn relabel(&mut self, label: &mut Label) {
        let mut region = self.nest.regions[*label].clone();
        region.parent = region.parent.map(|old| *self.labels.get(&old).unwrap_or(&old));
        let new = self.nest.regions.alloc(region);
        self.labels.insert(std::mem::replace(label, new), new);
    }

    fn block(&mut self, block: &mut Block) {
        for statement in &mut *block {
            match statement {
                Stmt::Let(value) => {
                    let op = match *self.nest.op(*value) {
                        Op::Read(old) => Op::Read(*self.variables.get(&old).unwrap_or(&old)),
                        ref op => op.clone().map(|operand| self.get(operand)),
                    };
                    let operands: Option<Vec<_>> =
                        op.operands().into_iter().map(|it| self.nest.constant(it)).collect();
                    let known = operands.and_then(|all| evaluate(&op, self.nest.ty(*value), &all));
                    self.renew(value, known.map_or(op, Op::Const));
                }
                Stmt::Assign(to, value) => {
                    (*to, *value) = (*self.variables.get(to).unwrap_or(to), self.get(*value))
                }
                Stmt::Check(value, _) | Stmt::If { condition: value, .. } => {
                    *value = self.get(*value)
                }
                Stmt::Store(to, value) => {
                    (to.index, *value) = (self.get(to.index), self.get(*value))
                }
                Stmt::For(For { label, index, range, .. }) => {
                    (range.start, range.end) = (self.get(range.start), self.get(range.end));
                    self.relabel(label);
                    self.renew(index, Op::Index(*label));
                }
                Stmt::Loop(label, _) | Stmt::Block(label, _) => self.relabel(label),
                Stmt::Break(to) | Stmt::Continue(to) => *to = *self.labels.get(to).unwrap_or(to),
            }
            for inner in statement.blocks_mut() {
                // A value may be computed again once its block has ended.
                let outside = self.values.clone();
                self.block(inner);
                self.values = outside;
            }
        }
        block.retain(|own| own.as_let().is_none_or(|value| self.nest.constant(value).is_none()));
    }
}
