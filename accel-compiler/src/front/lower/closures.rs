//! Closures, which are inlined wherever they are called.

use super::values::{Bound, Same};
use super::{Flow, Frame, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::tree::{Closure, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use std::collections::HashMap;
use std::rc::Rc;

/// Whether the variable is still there after a `move` closure has taken it.
fn is_copied(ty: &Ty) -> bool {
    match ty.head {
        Head::Scalar(_) | Head::Ref { mutable: false } => true,
        Head::Array => is_copied(ty.inner()),
        Head::Tuple => ty.arguments.iter().all(is_copied),
        _ => false,
    }
}

impl Lower<'_> {
    pub(super) fn closure(&mut self, closure: &Rc<Closure>) -> Flow<Val> {
        let (body, mut locals) = (Rc::clone(&self.frame.body), self.frame.locals.clone());
        for &id in closure.moved.iter().filter(|&&id| body.bindings[id].mutable) {
            // It gets a copy, which later changes on either side do not reach.
            let is_fixed = matches!(
                self.solved(&body.bindings[id].ty).head,
                Head::Vec | Head::Box | Head::Ref { .. }
            );
            if !is_fixed || matches!(locals.get(&id), Some(Place::Cursor(_))) {
                let place = self.variable(id)?;
                locals.insert(id, Place::Value(self.read(&place)?));
            }
        }
        Ok(Val::Closure(Same(Rc::new(Bound { closure: Rc::clone(closure), body, locals }))))
    }

    /// While such a closure lives, what it borrows cannot change, so it can be made again here.
    pub(super) fn outer_closure(&mut self, id: BindingId) -> Flow<Option<Val>> {
        let body = Rc::clone(&self.host);
        let Some(Kind::Closure(closure)) =
            body.bindings[id].closure.as_ref().map(|value| &*value.kind)
        else {
            return Ok(None);
        };
        let mut moved = closure.moved.iter().map(|&moved| &body.bindings[moved]);
        if let Some(taken) =
            moved.find(|moved| moved.mutable || !is_copied(&self.solved(&moved.ty)))
        {
            let cause = format!(
                "the closure `{}` has taken `{}` by `move`",
                body.bindings[id].name, taken.name
            );
            return self.obstacle(cause, "remove `move`, or write the closure in the loop");
        }
        self.outer_closures.push(id);
        Ok(Some(Val::Closure(Same(Rc::new(Bound {
            closure: Rc::clone(closure),
            body: Rc::clone(&body),
            locals: HashMap::new(),
        })))))
    }

    /// Whether it surely changes nothing but what its arguments refer to.
    pub(super) fn is_stateless(&self, callee: &Val) -> bool {
        let Val::Closure(Same(bound)) = callee else { return false };
        bound.closure.named.iter().map(|&id| &bound.body.bindings[id]).all(|binding| {
            let ty = bound.body.types.solved(&binding.ty);
            !binding.mutable && (is_copied(&ty) || self.program.is_owned(&ty))
        })
    }

    pub(super) fn invoke(&mut self, callee: &Val, arguments: Vec<Val>) -> Flow<Val> {
        match (callee, &*arguments) {
            (Val::Closure(Same(bound)), _) => {
                let Bound { closure, body, locals } = &**bound;
                let frame = Frame { locals: locals.clone(), ..Frame::new(Rc::clone(body)) };
                self.in_frame(
                    frame,
                    &closure.parameters,
                    arguments,
                    &closure.body,
                    closure.has_return,
                )
            }
            (Val::Emit(Same(sink)), [item]) => self.emit(sink, item),
            (Val::Ref(place), _) => {
                self.read(place).and_then(|callee| self.invoke(&callee, arguments))
            }
            _ => self.obstacle("accel cannot see which function it calls", advice::PLAIN_HELPER),
        }
    }
}
