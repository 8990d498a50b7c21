//! Copies a nest, and gives each read the value that its variable is known to hold.
//!
//! ```text
//! row <- y * w                            for x { out[y * w + x] <- 0 }
//! for x { out[row + x] <- 0 }       =>
//! ```
//!
//! A value that is made from the variable's old one is not passed on, so that each update of a reduction
//! stands alone.

use super::early_checks;
use crate::analysis::induction::State;
use crate::ir::capture::Captures;
use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashMap};

/// A branch that computes more than this keeps its result in a variable.
const LONGEST_SPECULATION: usize = 24;

pub struct Forward<'a> {
    pub ir: Copier,
    pub nest: &'a Nest,
    captures: &'a Captures,
    /// By the old nest's variables. A value need not have been computed yet, but its reads and loads have.
    pub known: State,
    /// The old conditions whose truth is known.
    pub answers: HashMap<Value, bool>,
    pub has_changed: bool,
}

/// Sees each statement before it is copied, and returns true if it has dealt with it.
pub trait Hook {
    fn statement(&mut self, copy: &mut Forward, statement: &Stmt) -> bool;
}

impl<'a> Forward<'a> {
    pub fn new(nest: &'a Nest, captures: &'a Captures) -> Self {
        let (known, answers) = Default::default();
        Self { ir: Copier::new(nest), nest, captures, known, answers, has_changed: false }
    }

    /// The new nest, if it differs.
    pub fn run(mut self, hook: &mut dyn Hook) -> Option<Nest> {
        self.block(&self.nest.body, hook);
        require(self.has_changed)?;
        let mut new = self.ir.into_nest();
        for &variable in self.nest.shared_in(&self.nest.body).difference(&new.shared_in(&new.body))
        {
            if new.variables[variable].home == Home::Carried {
                new.variables[variable].home = Home::Private;
            }
        }
        // What is left of a counter's step would keep the loop before it from being a dimension.
        early_checks::run(&new).or(Some(new))
    }

    /// Computes what the variable holds here.
    pub fn value(&mut self, variable: VarId) -> Value {
        match self.known.get(&variable) {
            Some(&held) => self.ir.materialise(held),
            None => {
                let ty = self.nest.variables[variable].ty;
                let read = Op::Read(self.ir.copied_variable(variable));
                self.ir.afresh(read, ty)
            }
        }
    }

    /// What these variables hold before a loop. The kernel cannot read one that the host starts.
    pub fn entry(&mut self, variables: impl IntoIterator<Item = VarId>) -> State {
        let is_outermost = self.ir.innermost_loop().is_none();
        let all = variables.into_iter().filter_map(|variable| {
            let is_hosts = is_outermost && self.nest.variables[variable].home != Home::Private;
            let value = if is_hosts { self.started(variable)? } else { self.value(variable) };
            Some((variable, value))
        });
        all.collect()
    }

    fn started(&mut self, variable: VarId) -> Option<Value> {
        let (nest, assigns) = (self.nest, |it: &&Stmt| it.assigns(variable));
        require(nest.body.iter().rev().skip(1).find(assigns).is_none())?;
        match nest.before.iter().rfind(assigns) {
            Some(&Stmt::Assign(_, value))
                if nest.is_uniform(value) && nest.is_speculable(value) =>
            {
                Some(self.ir.materialise(value))
            }
            Some(_) => None,
            None => Some(match self.captures.starts.get(nest.seed(variable)?) {
                Some(&constant) => self.ir.constant(constant),
                None => self.ir.input(nest.seed(variable)?),
            }),
        }
    }

    /// Has the launch confirm what `entry` took a variable of the user's to start from.
    pub fn confirm(&mut self, variable: VarId, start: Value) {
        if let Some(seed) = self.nest.seed(variable).filter(|_| self.ir.innermost_loop().is_none())
        {
            let given = self.ir.input(seed);
            if given != start {
                self.ir.guard(Equal, given, start);
            }
        }
    }

    pub fn assign(&mut self, variable: VarId, value: Value) {
        let own = self.ir.copied_variable(variable);
        self.ir.assign(own, value);
        match self.ir.nest.reads(value, own) {
            true => self.known.remove(&variable),
            false => self.known.insert(variable, value),
        };
    }

    pub fn forget(&mut self, variables: &BTreeSet<VarId>) {
        self.known.retain(|variable, _| !variables.contains(variable));
    }

    /// Keeps what the block at most sets to the constant that it is already.
    fn forget_changed(&mut self, block: &[Stmt]) {
        for (variable, value) in block.assignments() {
            if self.nest.constant(value).is_none() || self.known.get(&variable) != Some(&value) {
                self.known.remove(&variable);
            }
        }
    }

    /// Gives whether its end is reached.
    pub fn block(&mut self, block: &[Stmt], hook: &mut dyn Hook) -> bool {
        block.iter().all(|statement| {
            if !hook.statement(self, statement) {
                self.statement(statement, hook);
            }
            // What follows a sure fault may divide by a constant zero, which no compiler accepts.
            match *self.ir.current_block() {
                [.., Stmt::Check(condition, _)] if self.ir.innermost_loop().is_some() => {
                    self.ir.nest.constant(condition).is_none()
                }
                [.., Stmt::Break(_) | Stmt::Continue(_)] => false,
                _ => true,
            }
        })
    }

    pub fn statement(&mut self, statement: &Stmt, hook: &mut dyn Hook) {
        match *statement {
            Stmt::Let(value) => self.definition(value),
            Stmt::Assign(variable, value) => self.assign(variable, self.ir.get(value)),
            Stmt::If { condition, ref then, ref otherwise } => {
                let condition = self.ir.get(condition);
                match self.ir.nest.integer(condition) {
                    Some(truth) => _ = self.block(if truth == 0 { otherwise } else { then }, hook),
                    None => self.branch(condition, [then, otherwise], hook),
                }
            }
            Stmt::For(ref each) => {
                self.counted(each.label, self.ir.range(each.range), &each.body, |copy, index| {
                    copy.ir.set(each.index, index);
                    copy.block(&each.body, hook);
                });
            }
            Stmt::Loop(old, ref body) => {
                self.forget_changed(body);
                let (label, known) = (self.ir.region_like(old), self.known.clone());
                self.ir.open_loop(label);
                self.block(body, hook);
                let body = self.ir.close_loop(label);
                self.ir.push(Stmt::Loop(label, body));
                self.known = known;
            }
            Stmt::Block(old, ref body) => {
                let (label, known) = (self.ir.region_like(old), self.known.clone());
                self.ir.open();
                self.block(body, hook);
                let new = self.ir.close();
                self.ir.enclose(label, new);
                self.known = known;
                self.forget_changed(body);
            }
            _ => self.ir.copy(statement.as_block()),
        }
    }

    fn definition(&mut self, old: Value) {
        let new = match *self.nest.op(old) {
            _ if let Some(&truth) = self.answers.get(&old) => self.ir.constant(truth.into()),
            Op::Read(variable) if self.known.contains_key(&variable) => {
                self.has_changed = true;
                self.value(variable)
            }
            // A quotient of a counter may turn out linear.
            Op::Binary(Div, a, b) => {
                let [a, b] = [a, b].map(|operand| self.ir.get(operand));
                self.ir.binary(Div, a, b)
            }
            _ => return self.ir.copy(&[Stmt::Let(old)]),
        };
        self.ir.set(old, new);
    }

    /// A counted loop that takes over the jumps to `old`. `fill` is to copy `body`.
    pub fn counted(
        &mut self,
        old: Label,
        range: Range,
        body: &[Stmt],
        fill: impl FnOnce(&mut Self, Value),
    ) {
        self.forget_changed(body);
        let (label, known) = (self.ir.region_like(old), self.known.clone());
        let index = self.ir.open_for(label, range);
        fill(self, index);
        let body = self.ir.close_loop(label);
        self.ir.push(Stmt::For(For { label, index, range, body }));
        self.known = known;
    }

    /// An integer that the arms leave different becomes a select, which the analysis of ranges sees through.
    fn branch(&mut self, condition: Value, arms: [&Block; 2], hook: &mut dyn Hook) {
        let before = self.known.clone();
        let [(then, a), (otherwise, b)] = arms.map(|arm| {
            self.known.clone_from(&before);
            self.ir.open();
            let is_reached = self.block(arm, hook);
            (self.ir.close(), is_reached.then(|| std::mem::take(&mut self.known)))
        });
        self.ir.push(Stmt::If { condition, then, otherwise });
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => a.or(b).map(|only| (only.clone(), only)).unwrap_or_default(),
        };
        let either = |(variable, a): (VarId, Value)| {
            let b = *b.get(&variable)?;
            let is_kept = a == b && before.get(&variable) == Some(&a);
            let can_choose = || {
                (a == b || !self.ir.ty(a).is_float()) && self.can_compute(a) && self.can_compute(b)
            };
            require(is_kept || can_choose())?;
            let chosen = self.ir.aside(|ir| ir.select(condition, a, b));
            let own = self.ir.copied_variable(variable);
            (is_kept || !self.ir.nest.reads(chosen, own)).then_some((variable, chosen))
        };
        self.known = a.into_iter().filter_map(either).collect();
    }

    /// Whether a value from a closed block is cheap and safe to compute here.
    fn can_compute(&self, value: Value) -> bool {
        let (nest, mut pending) = (&self.ir.nest, vec![value]);
        for _ in 0..LONGEST_SPECULATION {
            pending.retain(|&part| !self.ir.has(part));
            let Some(part) = pending.pop() else { return true };
            match *nest.op(part) {
                Op::Read(_) | Op::Load(_) | Op::Math(..) => return false,
                Op::Binary(Div | Rem, _, by) if nest.integer(by) <= Some(0) => {
                    return false;
                }
                ref op => pending.extend(op.operands()),
            }
        }
        false
    }
}
