//! One form for a branch, whether it is written as an `if`, a `continue`, an early `return` or a `filter`.
//!
//! ```text
//! for i { if c { continue }; a[i] <- 0 }    =>    for i { if !c { a[i] <- 0 } }
//! for y { if c { for x { .. } } }           =>    for y { if !c { continue }; for x { .. } }
//! ```
//!
//! What is skipped goes in an arm unless it has a loop, which stays in the open so that it can be a
//! dimension. The legality test is that the jump goes where the end of its block leads anyway.

use crate::ir::prelude::*;

use std::collections::{HashMap, HashSet};

/// A long run of early returns would nest too deeply for a shader.
const DEEPEST: usize = 8;

struct Branches<'a> {
    nest: &'a Nest,
    ir: Copier,
    /// The blocks that end where another jump leads.
    aliases: HashMap<Label, Jump>,
    /// The arms around this place that were made from jumps.
    depth: usize,
    has_changed: bool,
}

pub fn run(nest: &Nest) -> Option<Nest> {
    require(nest.body.walk().any(|statement| matches!(statement, Stmt::If { .. })))?;
    let (ir, aliases) = (Copier::new(nest), HashMap::new());
    let mut branches = Branches { nest, ir, aliases, depth: 0, has_changed: false };
    branches.block(&nest.body, None);
    let mut nest = branches.has_changed.then(|| branches.ir.into_nest())?;
    // A condition's opposite is made after the arms, which may have made it too.
    drop_repeats(&mut [&mut nest.body], &mut HashSet::new());
    Some(nest)
}

fn does_nothing(block: &[Stmt]) -> bool {
    block.iter().all(|statement| matches!(statement, Stmt::Let(_)))
}

impl Branches<'_> {
    fn jump(&self, statement: &Stmt) -> Option<Jump> {
        let jump = statement.as_jump()?;
        Some(self.aliases.get(&jump.0).copied().filter(|_| jump.1).unwrap_or(jump))
    }

    fn copied(&self, (label, is_break): Jump) -> Stmt {
        (if is_break { Stmt::Break } else { Stmt::Continue })(self.ir.label(label))
    }

    /// `end` is the jump that leads where the block's end does.
    fn block(&mut self, block: &[Stmt], end: Option<Jump>) {
        for (position, statement) in block.iter().enumerate() {
            let rest = &block[position + 1..];
            let own_end = end.filter(|_| rest.is_empty());
            match *statement {
                _ if let Some(jump) = self.jump(statement) => match Some(jump) == end {
                    true => return self.has_changed = true,
                    false => {
                        let jump = self.copied(jump);
                        self.ir.push(jump)
                    }
                },
                Stmt::If { condition, ref then, ref otherwise }
                    if otherwise.is_empty()
                        && end.is_some()
                        && then.last().and_then(|last| self.jump(last)) == end
                        && self.depth < DEEPEST
                        && !rest.has_loop() =>
                {
                    self.depth += 1;
                    self.branch(condition, [then, rest], end);
                    return self.depth -= 1;
                }
                Stmt::If { condition, ref then, ref otherwise }
                    if let Some(next @ (_, false)) = own_end
                        && does_nothing(otherwise)
                        && then.has_loop() =>
                {
                    let (skips, exit) = (self.opposite(self.ir.get(condition)), self.copied(next));
                    self.ir.when(skips, |ir| ir.push(exit));
                    self.has_changed = true;
                    self.block(then, end);
                }
                Stmt::If { condition, ref then, ref otherwise } => {
                    self.branch(condition, [then, otherwise], own_end)
                }
                Stmt::Block(old, ref body) if let Some(jump) = own_end => {
                    self.aliases.insert(old, jump);
                    self.has_changed = true;
                    self.block(body, end);
                }
                Stmt::Block(old, ref body) => {
                    let label = self.ir.region_like(old);
                    let body = self.apart(body, Some((old, true)));
                    self.ir.enclose(label, body);
                }
                Stmt::For(ref each) => {
                    let (label, range) =
                        (self.ir.region_like(each.label), self.ir.range(each.range));
                    let index = self.ir.open_for(label, range);
                    self.ir.set(each.index, index);
                    self.block(&each.body, Some((each.label, false)));
                    self.ir.close_for(label, index, range);
                }
                Stmt::Loop(old, ref body) => {
                    let label = self.ir.region_like(old);
                    self.ir.open_loop(label);
                    self.block(body, Some((old, false)));
                    let body = self.ir.close_loop(label);
                    self.ir.push(Stmt::Loop(label, body));
                }
                _ => self.ir.copy(statement.as_block()),
            }
        }
    }

    fn apart(&mut self, block: &[Stmt], end: Option<Jump>) -> Vec<Stmt> {
        self.ir.open();
        self.block(block, end);
        self.ir.close()
    }

    /// The first arm does something, and the condition is no negation unless the second does not.
    fn branch(&mut self, old: Value, arms: [&[Stmt]; 2], end: Option<Jump>) {
        let given = self.ir.get(old);
        let [mut then, mut otherwise] = arms.map(|arm| self.apart(arm, end));
        let negated =
            if let Op::Unary(Unary::Not, inner) = *self.nest.op(old) { Some(inner) } else { None };
        let is_swapped = !does_nothing(&otherwise) && (does_nothing(&then) || negated.is_some());
        let condition = match negated {
            _ if is_swapped => {
                std::mem::swap(&mut then, &mut otherwise);
                self.opposite(given)
            }
            Some(inner) => self.opposite(self.ir.get(inner)),
            None => given,
        };
        if does_nothing(&otherwise) {
            otherwise.clear();
        }
        self.has_changed |= condition != given;
        self.ir.push(Stmt::If { condition, then, otherwise });
    }

    fn opposite(&mut self, condition: Value) -> Value {
        match *self.ir.nest.op(condition) {
            Op::Compare(op @ (Less | LessEqual), a, b) if self.ir.ty(a).is_integer() => {
                self.ir.compare(if op == Less { LessEqual } else { Less }, b, a)
            }
            _ => self.ir.not(condition),
        }
    }
}
