//! Removes what has no effect.

use super::{Block, Home, Nest, Op, Stmt, Storage, Value, edit_blocks, statements};
use std::collections::HashSet;

impl Nest {
    /// Drops unused values, private writes that nothing reads, and empty branches.
    pub fn prune(&self, body: &mut Block) {
        loop {
            let before = statements(body).len();
            let needed = self.needed(body);
            let (mut variables, mut arrays) = (HashSet::new(), HashSet::new());
            for &value in &needed {
                match self.op(value) {
                    Op::Read(variable) => drop(variables.insert(*variable)),
                    Op::Load(access) => drop(arrays.insert(access.array)),
                    _ => {}
                }
            }
            let matters = |statement: &Stmt| match statement {
                Stmt::Let(value) => needed.contains(value),
                Stmt::Assign(variable, _) => {
                    self.variables[*variable].home != Home::Private || variables.contains(variable)
                }
                Stmt::Store(access, _) => {
                    self.arrays[access.array].storage == Storage::Host
                        || arrays.contains(&access.array)
                }
                Stmt::If { then, otherwise, .. } => {
                    !then.iter().chain(otherwise).all(|inner| matches!(inner, Stmt::Let(_)))
                }
                _ => true,
            };
            edit_blocks(body, &mut |block| block.retain(matters));
            if statements(body).len() == before {
                return;
            }
        }
    }

    /// The values that the statements use, with all that they are made from.
    pub fn needed(&self, body: &[Stmt]) -> HashSet<Value> {
        self.parts_of(statements(body).into_iter().flat_map(Stmt::uses).collect())
    }

    /// These values, with all that they are made from.
    pub fn parts_of(&self, mut pending: Vec<Value>) -> HashSet<Value> {
        let mut needed = HashSet::new();
        while let Some(value) = pending.pop() {
            if needed.insert(value) {
                pending.extend(self.op(value).operands());
            }
        }
        needed
    }
}
