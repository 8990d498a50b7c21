//! Which named iterators could as well be made later: those of `std` whose parts cannot change meanwhile.
//!
//! What a chain borrows stays as it is for as long as the chain lives. Its numbers, and its slices that
//! are picked by an index, are worked out where they stand, and so may be anything.

use super::program::Program;
use super::sinking::Names;
use super::tree::{Body, Builtin, Declared, Expr, Kind, Pattern};
use super::types::{Head, Ty};
use crate::ir::capture::BindingId;
use std::collections::BTreeSet;

struct Judge<'a> {
    program: &'a Program<'a>,
    body: &'a Body,
}

/// A name counts only if all the function's variables that have it do.
pub fn names<'a>(program: &'a Program<'a>, body: &'a Body) -> Names {
    let judge = Judge { program, body };
    let plain = body.lets().filter_map(|(pattern, value)| match *pattern {
        Pattern::Bind { binding, by_reference: false } => {
            (judge.ty(value).is_iterator() && judge.is_plain(value)).then_some(binding)
        }
        _ => None,
    });
    let plain: BTreeSet<_> = plain.collect();
    let all_that = |holds: &dyn Fn(BindingId) -> bool| {
        let named = |truth| {
            let all = body.bindings.iter().filter(move |&(id, _)| holds(id) == truth);
            all.map(|(_, binding)| binding.name.to_string()).collect::<BTreeSet<_>>()
        };
        &named(true) - &named(false)
    };
    Names {
        iterators: all_that(&|id| plain.contains(&id) && judge.is_known(id)),
        fixed: all_that(&|id| judge.is_fixed(id)),
    }
}

impl Judge<'_> {
    fn ty(&self, expr: &Expr) -> Ty {
        self.body.types.solved(&expr.ty)
    }

    fn is_known(&self, id: BindingId) -> bool {
        self.body.bindings[id].declared != Declared::Doubtful
    }

    fn is_fixed(&self, id: BindingId) -> bool {
        !self.body.bindings[id].mutable && self.is_known(id)
    }

    fn is_plain(&self, expr: &Expr) -> bool {
        let (krate, ty) = (&self.program.krate, self.ty(expr));
        match &*expr.kind {
            _ if ty.scalar().is_some() => true,
            Kind::Closure(closure) => closure.moved.iter().all(|&id| self.is_fixed(id)),
            Kind::Call(instance, _, arguments) => {
                krate.crate_name(instance.item.scope).is_some_and(|name| name == "std")
                    && krate.name(instance.item) != "into_iter"
                    && arguments.iter().all(|argument| self.is_plain(argument))
            }
            Kind::Range { .. } | Kind::Builtin(Builtin::Iterate, _) => {
                expr.parts().into_iter().all(|part| self.is_plain(part))
            }
            Kind::Borrow(place) => self.is_sequence(&ty) && self.is_pinned(place),
            // It is moved or copied.
            &Kind::Local(id) => {
                self.is_fixed(id)
                    && (ty.is_iterator() || ty.head == Head::Callable || self.is_sequence(&ty))
            }
            _ => false,
        }
    }

    fn is_sequence(&self, ty: &Ty) -> bool {
        match ty.is_pointer() {
            true => self.is_sequence(ty.inner()),
            false => ty.is_sequence() && !self.program.has_destructor(ty.inner()),
        }
    }

    /// Whether the expression stands for the same place for as long as that is borrowed.
    fn is_pinned(&self, place: &Expr) -> bool {
        match &*place.kind {
            &Kind::Local(id) => self.is_known(id),
            Kind::Index { .. } => true,
            Kind::Field(base, _) => self.is_pinned(base),
            Kind::Deref(pointer) => match &*pointer.kind {
                Kind::Borrow(place) => self.is_pinned(place),
                _ => self.cannot_change(pointer),
            },
            _ => false,
        }
    }

    fn cannot_change(&self, place: &Expr) -> bool {
        match &*place.kind {
            &Kind::Local(id) => self.is_fixed(id),
            Kind::Index { .. } => true,
            Kind::Field(base, _) => self.cannot_change(base),
            Kind::Deref(pointer) => {
                self.ty(pointer).head == Head::Ref { mutable: false } && self.cannot_change(pointer)
            }
            _ => false,
        }
    }
}
