//! Removes what has no effect.

use super::{Block, Code, Nest, Stmt, Value, Values, drop_where};
use std::collections::HashSet;

impl Nest {
    /// Drops unused values, private writes that nothing reads, and empty branches.
    pub fn prune(&self, body: &mut Block) {
        loop {
            let (before, needed) = (body.walk().len(), self.needed(body));
            let read: HashSet<_> =
                needed.iter().filter_map(|value| self.op(value).cell()).collect();
            drop_where(body, |statement| match statement {
                Stmt::Let(value) => !needed.contains(value),
                Stmt::If { then, otherwise, .. } => {
                    then.iter().chain(otherwise).all(|it| it.as_let().is_some())
                }
                _ => statement
                    .as_write()
                    .is_some_and(|(to, _)| self.is_private(to) && !read.contains(&to)),
            });
            if body.walk().len() == before {
                return;
            }
        }
    }

    /// The values that the statements use, with all that they are made from.
    pub fn needed(&self, body: &[Stmt]) -> Values {
        let mut used = Vec::new();
        for statement in body.walk() {
            if !matches!(statement, Stmt::Let(_)) {
                used.append(&mut statement.uses());
            }
        }
        self.parts_of(used)
    }

    /// These values, with all that they are made from.
    pub fn parts_of(&self, mut pending: Vec<Value>) -> Values {
        let mut needed = Values::default();
        while let Some(value) = pending.pop() {
            if needed.insert(value) {
                pending.append(&mut self.op(value).operands());
            }
        }
        needed
    }
}
