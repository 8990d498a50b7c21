//! Questions about statements at any depth, and edits to them in place.

use super::{Access, Block, Fault, For, Jump, Label, Stmt, Value, VarId};
use std::collections::{BTreeSet, HashSet};

/// A statement or a block, with all that is inside it. Each list is in the order written.
pub trait Code {
    fn as_block(&self) -> &[Stmt];

    fn walk(&self) -> std::vec::IntoIter<&Stmt> {
        statements(self.as_block()).into_iter()
    }

    fn lets(&self) -> impl Iterator<Item = Value> {
        self.walk().filter_map(Stmt::as_let)
    }

    fn assignments(&self) -> impl Iterator<Item = (VarId, Value)> {
        self.walk()
            .filter_map(|it| if let Stmt::Assign(to, v) = *it { Some((to, v)) } else { None })
    }

    /// What is assigned to the variable.
    fn values_of(&self, variable: VarId) -> impl Iterator<Item = Value> {
        self.assignments().filter(move |it| it.0 == variable).map(|it| it.1)
    }

    fn assigns(&self, variable: VarId) -> bool {
        self.values_of(variable).next().is_some()
    }

    fn stores(&self) -> impl Iterator<Item = &Access> {
        self.walk().filter_map(|it| if let Stmt::Store(to, _) = it { Some(to) } else { None })
    }

    fn checks(&self) -> impl Iterator<Item = (Value, Fault)> {
        self.walk().filter_map(|it| if let Stmt::Check(v, f) = *it { Some((v, f)) } else { None })
    }

    fn has_loop(&self) -> bool {
        self.walk().any(Stmt::is_loop)
    }

    /// Whether it may be left other than at its end.
    fn jumps(&self) -> bool {
        !jumps_out_of(self.as_block()).is_empty()
    }
}

impl Code for Stmt {
    fn as_block(&self) -> &[Stmt] {
        std::slice::from_ref(self)
    }
}

impl Code for [Stmt] {
    fn as_block(&self) -> &[Stmt] {
        self
    }
}

/// Every statement of `block` at any depth, in the order written.
pub fn statements(block: &[Stmt]) -> Vec<&Stmt> {
    fn gather<'a>(mut block: &'a [Stmt], all: &mut Vec<&'a Stmt>) {
        // Cargo does not optimise a macro, and a pattern is then far cheaper than an iterator.
        while let [statement, rest @ ..] = block {
            all.push(statement);
            match statement {
                Stmt::If { then, otherwise, .. } => {
                    gather(then, all);
                    gather(otherwise, all);
                }
                Stmt::For(For { body, .. }) | Stmt::Loop(_, body) | Stmt::Block(_, body) => {
                    gather(body, all)
                }
                _ => {}
            }
            block = rest;
        }
    }
    let mut all = Vec::new();
    gather(block, &mut all);
    all
}

/// Calls `edit` on `block` and on every block inside it, innermost first.
pub fn edit_blocks(block: &mut Block, edit: &mut impl FnMut(&mut Block)) {
    for statement in block.iter_mut() {
        if !matches!(statement, Stmt::Let(_)) {
            statement.blocks_mut().into_iter().for_each(|inner| edit_blocks(inner, edit));
        }
    }
    edit(block);
}

/// Removes each `Let` of a value that is `computed` already, from blocks that share one scope.
pub fn drop_repeats(blocks: &mut [&mut Block], computed: &mut HashSet<Value>) {
    for block in blocks {
        block.retain_mut(|statement| {
            for inner in statement.blocks_mut() {
                drop_repeats(&mut [inner], &mut computed.clone());
            }
            !matches!(*statement, Stmt::Let(value) if !computed.insert(value))
        });
    }
}

pub fn make_guards(block: &mut Block) {
    edit_blocks(block, &mut |block| {
        for statement in block {
            if let Stmt::Check(_, fault) = statement {
                // One may stand for an exit, after which nothing would mend what the kernel wrote.
                if *fault != Fault::Assertion {
                    *fault = Fault::Guard;
                }
            }
        }
    });
}

pub fn breaks_to(label: Label, block: &[Stmt]) -> bool {
    block.walk().any(|statement| *statement == Stmt::Break(label))
}

/// The jumps to labels outside `block`.
pub fn jumps_out_of(block: &[Stmt]) -> Vec<Jump> {
    let (mut inside, mut jumps) = (Vec::new(), Vec::new());
    for statement in block.walk() {
        if let Stmt::For(For { label, .. }) | Stmt::Loop(label, _) | Stmt::Block(label, _) =
            statement
        {
            inside.push(*label);
        }
        jumps.extend(statement.as_jump().filter(|jump| !inside.contains(&jump.0)));
    }
    jumps
}

pub fn assigned_in(block: &[Stmt]) -> BTreeSet<VarId> {
    block.assignments().map(|(to, _)| to).collect()
}

/// Whether only a fault ends it before its last trip.
pub fn runs_to_its_end(each: &For) -> bool {
    jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false))
}

/// Removes the statements that pass the test, at any depth.
pub fn drop_where(block: &mut Block, test: impl Fn(&Stmt) -> bool) {
    edit_blocks(block, &mut |block| block.retain(|statement| !test(statement)));
}
