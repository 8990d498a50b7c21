//! From a place expression to the variable that it starts at, and the places below that.

use super::kinds;
use super::reached::{Indexed, Reached, Way, along};
use super::summary::{Accessor, Effect};
use super::walk::Walk;
use crate::front::tree::{Expr, Instance, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::host::{Access, ITEM, Places};

impl Walk<'_> {
    /// Walks all of `expr` but its variable, which is for the caller to record.
    pub fn place(&mut self, expr: &Expr) -> Option<Reached> {
        match &*expr.kind {
            &Kind::Local(variable) => Some(Reached {
                variable,
                position: self.position(expr),
                places: self.uses.roots.of_variable(variable),
                is_vague: false,
                numbers: Places::new(),
                is_bare: true,
                is_shared: false,
                is_operand: false,
                first_index: None,
                levels: 0,
                ends_with_index: false,
                way: Way::BuiltIn,
                effects: Vec::new(),
            }),
            Kind::Operand(_, inner, _) => Some(Reached { is_operand: true, ..self.place(inner)? }),
            Kind::Deref(pointer) => self.behind(pointer),
            Kind::Field(base, field) => Some(self.place(base)?.field(field.position)),
            Kind::Index { base, index, .. } => {
                self.value(index);
                let found = self.place(base)?;
                Some(self.indexed(found, self.ty(base), index))
            }
            _ => {
                self.operation(expr);
                None
            }
        }
    }

    fn behind(&mut self, pointer: &Expr) -> Option<Reached> {
        let found = match &*pointer.kind {
            Kind::Borrow(inner) => self.place(inner)?,
            Kind::Operand(_, inner, _) => {
                return Some(Reached { is_operand: true, ..self.behind(inner)? });
            }
            Kind::Call(instance, _, arguments) if let Some(found) = self.accessor(pointer) => {
                return self.accessed(found, instance, arguments);
            }
            _ => Reached { is_bare: false, ends_with_index: false, ..self.place(pointer)? },
        };
        let is_shared = self.ty(pointer).head == Head::Ref { mutable: false };
        Some(Reached { is_shared: found.is_shared || is_shared, ..found })
    }

    fn indexed(&self, found: Reached, sequence: Ty, index: &Expr) -> Reached {
        let is_range = self.ty(index).is_iterator();
        let is_assumed = |variable| self.function.body.assumed_indices.contains(variable);
        let is_vague =
            found.is_vague || matches!(&index.ty.head, Head::Variable(it) if is_assumed(it));
        let first_index = (found.first_index.clone())
            .or_else(|| Some(Indexed { sequence, places: found.places.clone(), is_range }));
        let found = Reached { first_index, is_vague, is_bare: false, ..found };
        if is_range { found } else { Reached { ends_with_index: true, ..found.item() } }
    }

    pub fn accessor(&self, call: &Expr) -> Option<Accessor> {
        let Kind::Call(instance, _, arguments) = &*call.kind else { return None };
        let (krate, own) = (&self.function.program.krate, self.ty(arguments.first()?));
        let is_reference = |ty: &Ty| matches!(ty.head, Head::Ref { .. });
        // Through a reference to a reference, that could be pointed elsewhere.
        (is_reference(&self.ty(call)) && is_reference(&own) && !is_reference(own.inner()))
            .then_some(())?;
        let found = self.callee(instance)?;
        if !krate.is_model(found.item.scope) {
            return self.helpers.summary(self.function, found)?.accessor();
        }
        let name = krate.name(found.item).replace("_mut", "");
        match (&*krate.crate_name(found.item.scope)?, &*name) {
            _ if kinds::is_array(self.function, own.inner()) => {
                matches!(&*name, "deref" | "as_slice").then_some(Accessor::Field(0))
            }
            ("std", "as_slice" | "as_ref" | "as" | "deref") => Some(Accessor::Same),
            // Below anything else, the two ways to a field would differ.
            ("std", "as_flattened") => {
                self.ty(call).inner().inner().scalar().map(|_| Accessor::Same)
            }
            ("std", "get_unchecked") => Some(Accessor::Index),
            _ => None,
        }
    }

    fn accessed(
        &mut self,
        accessor: Accessor,
        instance: &Instance,
        arguments: &[Expr],
    ) -> Option<Reached> {
        arguments[1..].iter().for_each(|argument| self.value(argument));
        let name = self.function.std_name(instance).map(|name| name.replace("_mut", ""));
        let way = if matches!(name.as_deref(), Some("index" | "deref")) {
            Way::Operators
        } else {
            Way::Methods
        };
        if let Accessor::Helper { names, .. } = &accessor {
            self.accessors.extend(names);
        }
        let found = self.behind(&arguments[0])?;
        let mut found = Reached { way: found.way.max(way), is_bare: false, ..found };
        found = match accessor {
            Accessor::Same => found,
            Accessor::Field(position) => found.field(position),
            Accessor::Index => {
                self.indexed(found, self.ty(&arguments[0]).inner().clone(), &arguments[1])
            }
            Accessor::Helper { routes, effects, .. } => {
                let own = effects.iter().map(|effect| match found.is_vague {
                    true => effect.map(|_| found.places.clone()),
                    false => effect.map(|route| along(&found.places, route)),
                });
                let mut effects = [found.effects.clone(), own.collect()].concat();
                // It may use the numbers of the item that it is given.
                if !self.ty(&arguments[0]).inner().is_sequence() && found.levels > 0 {
                    let access = effects.iter().fold(Access::Read, |most, it| most.max(it.access));
                    effects.push(Effect { at: Some(found.numbers.clone()), access });
                }
                let step = |found: Reached, &field| {
                    if field == ITEM { found.item() } else { found.field(field) }
                };
                let ends = routes.iter().map(|route| route.iter().fold(found.clone(), step));
                let either = |a: Reached, b: Reached| Reached {
                    places: &a.places | &b.places,
                    numbers: &a.numbers | &b.numbers,
                    // One may be a number in an item, and the other in none.
                    is_vague: a.is_vague || a.levels != b.levels,
                    levels: a.levels.max(b.levels),
                    ..a
                };
                Reached { effects, ..ends.reduce(either)? }
            }
        };
        found.ends_with_index = name.as_deref() == Some("index");
        Some(found)
    }
}
