//! Which variables may borrow from which, judged from how they were declared.

use super::tree::{Body, Declared};
use crate::ir::capture::BindingId;

impl Body {
    /// The variables that the value of `root` was made from, at any remove. `None` if one of them
    /// may have been given a borrow after its declaration.
    pub fn lenders(&self, root: BindingId) -> Option<Vec<BindingId>> {
        let (mut all, mut pending) = (Vec::new(), self.bindings[root].sources.clone());
        while let Some(id) = pending.pop() {
            let binding = &self.bindings[id];
            let ty = self.types.solved(&binding.ty);
            if all.contains(&id) || ty.scalar().is_some() && !binding.mutable {
                continue;
            }
            all.push(id);
            if !binding.is_owned {
                self.keeps_its_borrows(id).then_some(())?;
                pending.extend(&binding.sources);
            }
        }
        Some(all)
    }

    pub fn may_borrow(&self, borrower: BindingId, lender: BindingId) -> bool {
        borrower != lender
            && !self.bindings[borrower].is_owned
            && (!self.keeps_its_borrows(borrower)
                || self.lenders(borrower).is_none_or(|all| all.contains(&lender)))
    }

    /// A parameter's borrows outlast the function, so it can take none that ends inside it.
    pub fn keeps_its_borrows(&self, id: BindingId) -> bool {
        let binding = &self.bindings[id];
        binding.declared == Declared::Parameter
            || !binding.mutable && binding.declared != Declared::Deferred
    }
}
