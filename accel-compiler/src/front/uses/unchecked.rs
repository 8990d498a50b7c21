//! Which `unsafe` code is *ordinary*: all of it has been read, and none follows a raw pointer.
//!
//! Such code, as a call of `get_unchecked` is, reaches an array only by naming it, like safe code.

use super::kinds;
use crate::front::Typed;
use crate::front::tree::{Body, Instance, Unchecked, UnsafeCode};
use crate::front::types::Ty;
use crate::location::Position;
use std::collections::{BTreeSet, HashSet};

/// The keywords of the annotated function's ordinary code.
pub fn ordinary(function: &Typed) -> BTreeSet<Position> {
    let (body, all) = (&function.body, function.body.unsafe_code.iter());
    let (good, bad): (Vec<_>, Vec<_>) = all.partition(|code| Judge::new(function).code(body, code));
    // A macro may have repeated a keyword.
    let keywords = good.into_iter().map(|code| code.keyword);
    keywords.filter(|&own| bad.iter().all(|other| other.keyword != own)).collect()
}

/// Whether all the `unsafe` code of a helper is.
pub fn is_all_ordinary(function: &Typed, helper: &Body) -> bool {
    Judge::new(function).body(helper)
}

struct Judge<'f> {
    function: &'f Typed<'f>,
    seen: HashSet<Instance>,
}

impl<'f> Judge<'f> {
    fn new(function: &'f Typed<'f>) -> Self {
        Self { function, seen: HashSet::new() }
    }

    fn body(&mut self, body: &Body) -> bool {
        body.unsafe_code.iter().all(|code| self.code(body, code))
    }

    fn code(&mut self, body: &Body, code: &UnsafeCode) -> bool {
        // Unknown types of values that were made from numbers alone, as an `Instant` is.
        let mut inert = Vec::new();
        code.operations.iter().all(|operation| match operation {
            Unchecked::Unread => false,
            Unchecked::Call(instance) => self.call(body, instance),
            Unchecked::Confined { operands, result } => {
                let operands = operands.iter().map(|ty| body.types.solved(ty));
                let rest: Vec<_> = operands.filter(|ty| !self.is_inert(ty, &inert)).collect();
                inert.extend(rest.is_empty().then(|| body.types.solved(result)));
                rest.iter().all(|ty| kinds::is_data(self.function, ty))
            }
        })
    }

    fn is_inert(&self, ty: &Ty, known: &[Ty]) -> bool {
        ty.is_variable() && known.contains(ty) || ty.scalar().is_some() || *ty == Ty::opaque("&str")
    }

    fn call(&mut self, caller: &Body, instance: &Instance) -> bool {
        let program = &self.function.program;
        let arguments = instance.arguments.iter().map(|ty| caller.types.solved(ty).closed());
        let written = Instance { item: instance.item, arguments: arguments.collect() };
        program.implementation(written, self.function.scope).is_ok_and(|found| {
            // Other type arguments could select another `impl`.
            (found.item == instance.item || self.function.unchosen.is_none())
                && (program.krate.is_model(found.item.scope)
                    || !self.seen.insert(found.clone())
                    || program.body(&found).is_ok_and(|body| self.body(&body)))
        })
    }
}
