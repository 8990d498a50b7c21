//! Atomic integers from outside the loop. A kernel has a copy of their values, as an ordinary array.

use super::values::{Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::Ty;
use crate::ir::capture::{Path, Pointer, Step};

impl Lower<'_> {
    /// A reference to the value, which has the type `ty`.
    pub(super) fn atomic(&mut self, atomic: &Place, is_relaxed: bool, ty: &Ty) -> Flow<Val> {
        let (owner, index) = match atomic {
            Place::Outer(path, _) => (path.clone(), None),
            Place::Element { layout: Layout::Host(path, _), index, site }
                if path.steps.last() == Some(&Step::Each) =>
            {
                (path.first(path.steps.len() - 1), Some((*index, site.text.clone())))
            }
            _ => return self.hidden_atomic(),
        };
        if !owner.steps.iter().all(|step| step.is_direct() || matches!(step, Step::Host(_)))
            || owner.follows_raw_pointer()
        {
            return self.hidden_atomic();
        }
        let is_shared = !self.is_exclusive(&owner);
        if is_shared && !is_relaxed {
            let cause = format!(
                "other threads may see in which order `{}` changes",
                owner.name(&self.host)
            );
            return self.obstacle(cause, "use `Relaxed`, or make it a local variable");
        }
        let column =
            owner.then(Step::Atomics { is_one: index.is_none(), is_shared }).then(Step::Each);
        let (position, text) =
            index.unwrap_or_else(|| (self.size(0), owner.name(&self.host).into()));
        let (offset, length) = (self.size(0), self.size(1));
        let run = Run { layout: Layout::Host(column, ty.clone()), offset, length };
        Ok(Val::Ref(self.element(&run, position, Some(&text)).into()))
    }

    /// A variable's own value can be lent to another thread only for the call of a closure, such as a scope's.
    fn is_exclusive(&self, owner: &Path) -> bool {
        let is_own = |step: &Step| matches!(step, Step::Field(_) | Step::Deref(Pointer::Box));
        !self.is_in_closure && owner.variable().is_some() && owner.steps.iter().all(is_own)
    }

    fn hidden_atomic<T>(&self) -> Flow<T> {
        self.obstacle(
            "an atomic is neither a variable, a field nor an item of a slice",
            advice::PLAIN_DATA,
        )
    }
}
