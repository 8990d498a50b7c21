//! A model gives the results of the real code, and may call other methods of the user's to get
//! them. That is sound only if those keep to what their traits promise.

use super::{Flow, Lower, Val};
use crate::diagnostic::advice;
use crate::front::source::ItemKind;
use crate::front::tree::Instance;

const COMPARISONS: [&str; 8] = ["eq", "ne", "lt", "le", "gt", "ge", "partial_cmp", "cmp"];

impl Lower<'_> {
    /// Inlines a call, unless the real code could be told from the model by it.
    pub(super) fn inline_faithfully(
        &mut self,
        instance: &Instance,
        arguments: Vec<Val>,
    ) -> Flow<Val> {
        let (program, item) = (self.program, instance.item);
        let (krate, name) = (&program.krate, program.krate.name(item));
        if krate.is_model(item.scope) {
            return match krate.departure_from_model(item, self.frame.body.is_model) {
                Some(cause) => {
                    self.obstacle(cause, "use the crate's default features, or plain arithmetic")
                }
                None => self.inline(instance, arguments),
            };
        }
        if name == "deref_mut" {
            let (place, has_effect) = self.watching(|lower| lower.inline(instance, arguments))?;
            return if has_effect {
                self.obstacle("`deref_mut` has a side effect", advice::MOVE_OUT)
            } else {
                Ok(place)
            };
        }
        let is_contracted = name == "clone" || COMPARISONS.contains(&&*name);
        if !is_contracted || program.is_derived(item) || !self.is_called_by_model() {
            return self.inline(instance, arguments);
        }
        if krate.has_other_functions(item) {
            let cause = format!("`std` may call another method of the `impl` that has `{name}`");
            return self.obstacle(cause, "call the method yourself");
        }
        let result = self.inline(instance, arguments.clone())?;
        match &*arguments {
            // `std` moves or copies some values where its model clones them.
            [Val::Ref(original)] if self.read(original)? != result => {
                self.obstacle("`clone` may give something other than a copy", "derive `Clone`")
            }
            _ => Ok(result),
        }
    }

    /// A trait's own methods do not count: they are as in `std`.
    fn is_called_by_model(&self) -> bool {
        let krate = &self.program.krate;
        let is_provided = |instance: &Instance| {
            krate
                .owner(instance.item.scope)
                .is_some_and(|owner| krate.kind(owner) == ItemKind::Trait)
        };
        let mut frames = self.callers.iter().chain([&self.frame]).rev();
        let caller = frames.find(|frame| {
            frame.instance.as_ref().is_none_or(|it| {
                !(self.program.is_derived(it.item) || frame.body.is_model && is_provided(it))
            })
        });
        caller.is_some_and(|frame| frame.body.is_model)
    }
}
