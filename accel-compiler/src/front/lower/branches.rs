//! `if`, `match`, `&&` and `||`, and the values that flow out of them.

use super::state::{Counts, Join};
use super::{Flow, Lower, Place, Stop, Val, ignoring_divergence};
use crate::diagnostic::advice;
use crate::front::tree::{Arm, Expr, Kind};
use crate::ir::{
    Binary, Block, Definition, Op, Stmt, Value, drop_where, jumps_out_of, make_guards, statements,
};

/// An arm longer than this is worth a jump.
const LONGEST_SPECULATION: usize = 24;

/// A lowered arm, whose value is absent if it diverges.
struct Branch {
    block: Block,
    val: Option<Val>,
    added: Counts,
}

impl Lower<'_> {
    pub(super) fn join(&self) -> Join {
        Join { shape: None, reads: Vec::new(), within: self.ir.innermost_loop() }
    }

    /// The statements that send `val` to the join.
    pub(super) fn send(&mut self, join: &mut Join, val: &Val) -> Flow<Block> {
        let (ir, mut assignments) = (&mut self.ir, Vec::new());
        let shape = join.shape.take().unwrap_or(Val::Absent);
        join.shape = shape.zip(val, &mut |read, value| {
            let Some(value) = value else { return read };
            let ty = ir.ty(value);
            let read = read.unwrap_or_else(|| {
                let op = Op::Read(ir.variable("result", ty, self.at.clone()));
                let read = ir.nest.values.alloc(Definition { op, ty, varies_in: join.within });
                join.reads.push(read);
                read
            });
            let &Op::Read(variable) = ir.nest.op(read) else { return None };
            assignments.push(Stmt::Assign(variable, value));
            (ir.ty(read) == ty).then_some(read)
        });
        match join.shape {
            Some(_) => Ok(assignments),
            None => self.chooses_between_arrays(),
        }
    }

    pub(super) fn receive(&mut self, join: Join) -> Flow<Val> {
        join.reads.into_iter().for_each(|read| self.ir.compute(read));
        join.shape.ok_or(Stop::Diverged)
    }

    fn arm(&mut self, work: impl FnOnce(&mut Self) -> Flow<Val>) -> Flow<Branch> {
        let before = self.outputs.added.clone();
        self.ir.open();
        let result = work(self);
        let (block, added) = (self.ir.close(), std::mem::replace(&mut self.outputs.added, before));
        Ok(Branch { block, val: ignoring_divergence(result)?, added })
    }

    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<Val>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        match self.ir.nest.integer(condition) {
            Some(1) => then(self),
            Some(_) => otherwise(self),
            None => {
                let (then, otherwise) = (self.arm(then)?, self.arm(otherwise)?);
                self.merge(condition, then, otherwise)
            }
        }
    }

    fn merge(&mut self, condition: Value, then: Branch, otherwise: Branch) -> Flow<Val> {
        // An arm that jumps after adding elements makes its loop uneven, and one that panics is free to.
        let counted = [&then, &otherwise].into_iter().filter(|arm| {
            arm.val.is_some()
                || arm.added != self.outputs.added && !jumps_out_of(&arm.block).is_empty()
        });
        match &counted.map(|arm| arm.added.clone()).collect::<Vec<_>>()[..] {
            [first, second] if self.outputs.is_uneven => {
                self.outputs.added = self.most_of(first.clone(), second)
            }
            [first, second] if first != second => return self.uneven_output(),
            [first, ..] => self.outputs.added = first.clone(),
            [] => {}
        }
        let (a, b) = match (then.val, otherwise.val) {
            (Some(a), Some(b)) => (a, b),
            (None, val) => {
                self.divert(condition, then.block, otherwise.block);
                return val.ok_or(Stop::Diverged);
            }
            (Some(val), None) => {
                let opposite = self.ir.not(condition);
                self.divert(opposite, otherwise.block, then.block);
                return Ok(val);
            }
        };
        let (mut then, mut otherwise) = (then.block, otherwise.block);
        // A select keeps the value visible to the analysis of ranges; a variable would hide it.
        if self.is_cheap(&then) && self.is_cheap(&otherwise) {
            self.ir.push(Stmt::If { condition, then: then.clone(), otherwise: otherwise.clone() });
            self.ir.speculate(&then);
            self.ir.speculate(&otherwise);
            if let Some(chosen) = self.choose(condition, &a, &b) {
                return Ok(chosen);
            }
        }
        let mut join = self.join();
        then.extend(self.send(&mut join, &a)?);
        otherwise.extend(self.send(&mut join, &b)?);
        self.ir.push(Stmt::If { condition, then, otherwise });
        let variables = join.reads.iter().filter_map(|&read| self.ir.nest.variable_read(read));
        let variables: Vec<_> = variables.collect();
        self.ir.nest.branch_values.extend(variables);
        self.receive(join)
    }

    /// Runs a block that never comes back, if `condition` holds, and otherwise the rest.
    fn divert(&mut self, condition: Value, block: Block, mut rest: Block) {
        match *block {
            [Stmt::Check(_, fault)] => {
                let opposite = self.ir.not(condition);
                self.ir.check(opposite, fault);
            }
            _ => self.ir.push(Stmt::If { condition, then: block, otherwise: Vec::new() }),
        }
        // The rest was closed before the condition's opposite was computed, and may compute it too.
        drop_where(&mut rest, |it| it.as_let().is_some_and(|value| self.ir.has(value)));
        self.ir.splice(rest);
    }

    /// Whether the block's values can be computed even where it would not run.
    fn is_cheap(&self, block: &[Stmt]) -> bool {
        let nest = &self.ir.nest;
        let is_harmless = |statement: &Stmt| match *statement {
            Stmt::Let(value) => match *nest.op(value) {
                Op::Load(_) | Op::Math(..) => false,
                Op::Binary(Binary::Div | Binary::Rem, _, by) => nest.integer(by) > Some(0),
                _ => true,
            },
            Stmt::Check(..) | Stmt::If { .. } => true,
            _ => false,
        };
        let all = statements(block);
        all.len() <= LONGEST_SPECULATION && all.into_iter().all(is_harmless)
    }

    pub(super) fn short_circuit(
        &mut self,
        op: Binary,
        left: Value,
        right: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let goes_on = if op == Binary::And { left } else { self.ir.not(left) };
        match self.ir.nest.integer(goes_on) {
            Some(1) => return right(self),
            Some(_) => return Ok(left),
            None => {}
        }
        let older_variables = self.ir.nest.variables.len();
        let mut arm = self.arm(|lower| right(lower).map(Val::Scalar))?;
        if let Some(Val::Scalar(right)) = arm.val {
            self.same_type(left, right)?;
            if self.is_cheap(&arm.block) {
                let then = arm.block.clone();
                self.ir.push(Stmt::If { condition: goes_on, then, otherwise: Vec::new() });
                self.ir.speculate(&arm.block);
                return Ok(self.ir.binary(op, left, right));
            }
            // `all = all && x[i] > 0` is a reduction only if both sides are always evaluated.
            if self.reads_host_variable(left) && is_pure(&arm.block, older_variables) {
                make_guards(&mut arm.block);
                self.ir.splice(arm.block);
                return Ok(self.ir.binary(op, left, right));
            }
        }
        let decided = Val::Scalar(self.ir.constant((op == Binary::Or).into()));
        let val = self.merge(
            goes_on,
            arm,
            Branch { block: Vec::new(), val: Some(decided), added: self.outputs.added.clone() },
        )?;
        self.as_scalar(&val)
    }

    fn reads_host_variable(&self, value: Value) -> bool {
        match *self.ir.nest.op(value) {
            Op::Read(variable) => self.ir.is_outer(variable),
            Op::Binary(Binary::And | Binary::Or, left, _) => self.reads_host_variable(left),
            _ => false,
        }
    }

    pub(super) fn if_else(&mut self, test: &Expr, then: &Expr, other: Option<&Expr>) -> Flow<Val> {
        // Each reason to leave a loop gets an exit of its own, so that a pass can tell when it comes.
        if let (Kind::Or(first, second), None, true) = (&*test.kind, other, is_break(then)) {
            return self.if_else(first, then, None).and_then(|_| self.if_else(second, then, None));
        }
        let mut conditions = Vec::new();
        conjuncts(test, &mut conditions);
        // Nesting repeats the `else`, so with any other it is done only where a `let` needs it.
        if other.is_some_and(|other| !is_break(other))
            && !conditions.iter().any(|c| matches!(*c.kind, Kind::Matches(..)))
        {
            conditions = vec![test];
        }
        self.nested_ifs(&conditions, then, other)
    }

    fn nested_ifs(&mut self, tests: &[&Expr], then: &Expr, other: Option<&Expr>) -> Flow<Val> {
        let Some((first, rest)) = tests.split_first() else { return self.expr(then) };
        let (condition, matched) = match &*first.kind {
            Kind::Matches(pattern, subject) => {
                let subject = self.place(subject)?;
                (self.test(pattern, &subject)?, Some((pattern, subject)))
            }
            _ => (self.scalar(first)?, None),
        };
        self.branch(
            condition,
            |lower| {
                matched.map(|(pattern, subject)| lower.bind(pattern, &subject)).transpose()?;
                lower.nested_ifs(rest, then, other)
            },
            |lower| other.map_or(Ok(Val::unit()), |other| lower.expr(other)),
        )
    }

    pub(super) fn arms(&mut self, subject: &Place, arms: &[Arm]) -> Flow<Val> {
        let Some((arm, rest)) = arms.split_first() else { return self.misread() };
        let take = |lower: &mut Self, expr| {
            lower.bind(&arm.pattern, subject)?;
            lower.expr(expr)
        };
        // rustc has seen to it that some arm matches.
        if rest.is_empty() {
            return take(self, &arm.body);
        }
        let mut condition = self.test(&arm.pattern, subject)?;
        if let Some(guard) = &arm.guard {
            condition = self.short_circuit(Binary::And, condition, |lower| {
                let (val, has_effects) = lower.watching(|lower| take(lower, guard))?;
                if has_effects && arm.pattern.has_cases() {
                    return lower
                        .obstacle("a guard with a side effect follows `|`", advice::SIMPLIFY);
                }
                lower.as_scalar(&val)
            })?;
        }
        // Each arm lies inside the `else` of the one before.
        self.depth += 1;
        let val = self.branch(
            condition,
            |lower| take(lower, &arm.body),
            |lower| lower.arms(subject, rest),
        );
        self.depth -= 1;
        val
    }
}

fn is_break(expr: &Expr) -> bool {
    match &*expr.kind {
        Kind::Block(..) => matches!(expr.parts()[..], [only] if is_break(only)),
        kind => matches!(kind, Kind::Break(_, None)),
    }
}

fn conjuncts<'e>(condition: &'e Expr, all: &mut Vec<&'e Expr>) {
    match &*condition.kind {
        Kind::And(left, right) => [left, right].into_iter().for_each(|side| conjuncts(side, all)),
        _ => all.push(condition),
    }
}

/// Whether the block ends, and changes nothing but variables of its own.
pub fn is_pure(block: &[Stmt], older_variables: usize) -> bool {
    statements(block).into_iter().all(|statement| match statement {
        Stmt::Let(_) | Stmt::Check(..) | Stmt::If { .. } => true,
        Stmt::Assign(variable, _) => crate::ir::number(*variable) as usize >= older_variables,
        _ => false,
    })
}
