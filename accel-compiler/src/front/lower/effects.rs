//! Tells whether code may be moved or repeated.

use super::{Flow, Lower};
use crate::ir::{Home, Stmt, Storage, number, statements};

impl Lower<'_> {
    /// Lowers `work` in place, and says whether it changes anything that it did not make.
    pub(super) fn watching<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(T, bool)> {
        let (known, nest) = (self.ir.current_block().len(), &self.ir.nest);
        let (variables, arrays) = (nest.variables.len() as u32, nest.arrays.len() as u32);
        let (result, nest) = (work(self)?, &self.ir.nest);
        let lasts = |statement: &Stmt| match *statement {
            Stmt::Assign(to, _) => {
                number(to) < variables || nest.variables[to].home != Home::Private
            }
            Stmt::Store(ref to, _) => {
                number(to.array) < arrays || nest.arrays[to.array].storage == Storage::Host
            }
            _ => false,
        };
        Ok((result, statements(&self.ir.current_block()[known..]).into_iter().any(lasts)))
    }
}
