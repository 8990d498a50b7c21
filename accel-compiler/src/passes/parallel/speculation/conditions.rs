//! Conditions that can be worked out for any element, away from the load that they test.

use crate::ir::prelude::*;
use std::collections::{HashMap, HashSet};

/// What is known where a statement runs: conditions, each with its truth.
#[derive(Clone, Default)]
pub struct Path(Vec<(Value, bool)>);

/// Those of a path's conditions that follow from some loads and from invariants alone.
#[derive(Clone, PartialEq)]
pub struct Conditions {
    all: Vec<(Value, bool)>,
    /// Integers, each with an invariant that it equals there.
    equals: Vec<(Value, Value)>,
    pub loads: Vec<Value>,
}

/// Whether it is the same throughout the loop, and can be computed anywhere.
pub fn is_invariant(nest: &Nest, value: Value) -> bool {
    !nest.parts(value).any(|part| nest.op(part).is_unknown()) && nest.is_speculable(value)
}

/// Every statement of `block` at any depth, in the order written.
pub fn paths<'b>(nest: &Nest, block: &'b [Stmt], mut path: Path) -> Vec<(&'b Stmt, Path)> {
    let mut all = Vec::new();
    for statement in block {
        all.push((statement, path.clone()));
        let Stmt::If { condition, ref then, ref otherwise } = *statement else {
            all.extend(statement.blocks().into_iter().flat_map(|it| paths(nest, it, path.clone())));
            continue;
        };
        let arms = [(then, true), (otherwise, false)];
        for (arm, truth) in arms {
            all.extend(paths(nest, arm, path.clone().and(nest, condition, truth)));
        }
        for (_, truth) in arms.iter().filter(|it| it.0.last().and_then(Stmt::as_jump).is_some()) {
            path = path.and(nest, condition, !truth);
        }
    }
    all
}

/// The value, or all loads of its element if the loop does not write that array.
fn twins(nest: &Nest, value: Value) -> Vec<Value> {
    match nest.op(value) {
        Op::Load(from) if nest.body.stores().all(|to| to.array != from.array) => {
            let is_same = |at: &Access| (at.array, at.index) == (from.array, from.index);
            nest.body
                .lets()
                .filter(|&it| matches!(nest.op(it), Op::Load(at) if is_same(at)))
                .collect()
        }
        _ => vec![value],
    }
}

impl Path {
    fn and(mut self, nest: &Nest, condition: Value, truth: bool) -> Self {
        match (nest.op(condition), truth) {
            (&Op::Unary(Unary::Not, opposite), _) => self.and(nest, opposite, !truth),
            (&Op::Binary(And, a, b), true) | (&Op::Binary(Or, a, b), false) => {
                self.and(nest, a, truth).and(nest, b, truth)
            }
            _ => {
                self.0.push((condition, truth));
                self
            }
        }
    }

    pub fn about(&self, nest: &Nest, is_load: &dyn Fn(Value) -> bool) -> Conditions {
        let equals = self.0.iter().flat_map(|&(condition, truth)| match *nest.op(condition) {
            Op::Compare(Equal, a, b) if truth && nest.ty(a).is_integer() => vec![(a, b), (b, a)],
            _ => Vec::new(),
        });
        let equals = equals.filter(|&(a, b)| nest.op(a).is_unknown() && is_invariant(nest, b));
        let equals = equals.flat_map(|(a, b)| twins(nest, a).into_iter().map(move |it| (it, b)));
        let equals = equals.filter(|it| !is_load(it.0)).collect();
        let mut found = Conditions { all: Vec::new(), equals, loads: Vec::new() };
        for &(condition, truth) in &self.0 {
            let loads = found.loads_in(nest, condition, is_load).unwrap_or_default();
            found.all.extend((!loads.is_empty()).then_some((condition, truth)));
            found.loads.extend(loads);
        }
        found
    }
}

impl Conditions {
    /// The loads that a value follows from, if it needs nothing else. Floats might round otherwise elsewhere.
    pub fn loads_in(
        &self,
        nest: &Nest,
        value: Value,
        is_load: &dyn Fn(Value) -> bool,
    ) -> Option<Vec<Value>> {
        let (mut pending, mut seen, mut loads) = (vec![value], HashSet::new(), Vec::new());
        while let Some(value) = pending.pop() {
            match nest.op(value) {
                _ if !seen.insert(value) || self.equals.iter().any(|it| it.0 == value) => {}
                _ if is_load(value) => loads.push(value),
                Op::Const(_) | Op::Input(_) => {}
                &Op::Binary(Div | Rem | Shl | Shr, _, by) if nest.integer(by) <= Some(0) => {
                    return None;
                }
                op if op.is_unknown() || nest.ty(value).is_float() => return None,
                op => pending.extend(op.operands()),
            }
        }
        Some(loads)
    }

    /// Works out such a value, with these in place of the loads.
    pub fn evaluate(&self, ir: &mut Copier, value: Value, loads: &HashMap<Value, Value>) -> Value {
        let mut replaced = loads.clone();
        for &(given, invariant) in &self.equals {
            replaced.insert(given, ir.materialise(invariant));
        }
        ir.substitute(value, &mut replaced)
    }

    pub fn hold(&self, ir: &mut Copier, loads: &HashMap<Value, Value>) -> Value {
        self.all.iter().fold(ir.value(true), |all, &(condition, truth)| {
            let found = self.evaluate(ir, condition, loads);
            let holds = if truth { found } else { ir.not(found) };
            ir.binary(And, all, holds)
        })
    }
}
