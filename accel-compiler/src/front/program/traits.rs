//! Chooses `impl` blocks: for a trait and its types, or for a type's own members.

use super::{Context, Program, parameter_names};
use crate::front::source::{ItemId, ItemKind, Meaning, Namespace, ScopeId};
use crate::front::tree::Instance;
use crate::front::types::{Class, Head, Table, Ty};

pub enum Selection {
    None,
    /// With its parameters unified.
    One(ItemId, Context),
    /// Inference has yet to tell.
    Many,
}

pub fn fresh(_: usize, _: &syn::GenericParam, table: &mut Table) -> Ty {
    table.fresh(Class::Any)
}

impl Program<'_> {
    pub fn std_trait(&self, module: &str, name: &str) -> ItemId {
        self.krate.std_item(&[module, name], Namespace::Types).expect("the model of `std` has it")
    }

    /// The trait that a path names, with `Self` and then its other arguments.
    pub fn trait_reference(
        &self,
        path: &syn::Path,
        own: &Ty,
        context: &Context,
        table: &mut Table,
    ) -> Option<(ItemId, Vec<Ty>)> {
        let last = path.segments.last()?;
        let (Meaning::Item(definition), used) =
            self.krate.resolve(context.scope, path, Namespace::Types)
        else {
            return None;
        };
        (used == path.segments.len() && self.krate.kind(definition) == ItemKind::Trait)
            .then_some(())?;
        let header = self.krate.header::<syn::ItemTrait>(definition)?;
        let mut arguments = self.arguments(last, context, table);
        for (_, parameter) in parameter_names(&header.generics).skip(arguments.len()) {
            let mut inside = Context::of_type(definition, &header.generics, &arguments);
            inside.self_ty = Some(own.clone());
            arguments.push(match parameter {
                syn::GenericParam::Type(syn::TypeParam { default: Some((_, ty)), .. }) => {
                    self.ty(ty, &inside, table)
                }
                _ => table.fresh(Class::Any),
            });
        }
        Some((definition, [vec![own.clone()], arguments].concat()))
    }

    /// Unifies the header of an `impl` with `Self` and a trait's other arguments.
    pub(super) fn match_impl(
        &self,
        id: ItemId,
        arguments: &[Ty],
        definition: Option<ItemId>,
        user: ScopeId,
        table: &mut Table,
    ) -> Option<Context> {
        let wanted = table.shallow(&arguments[0]);
        if !wanted.is_variable()
            && self.impl_heads.borrow().get(&id).is_some_and(|head| *head != wanted.head)
        {
            return None;
        }
        let context = self.context_of(id, table, &mut fresh);
        let (own, header) = (context.self_ty.clone()?, self.krate.header::<syn::ItemImpl>(id)?);
        if !own.is_variable() {
            self.impl_heads.borrow_mut().insert(id, own.head.clone());
        }
        table.unify(&own, &arguments[0]).then_some(())?;
        if definition.is_some() {
            let (found, declared) =
                self.trait_reference(&header.trait_.as_ref()?.0, &own, &context, table)?;
            (Some(found) == definition
                && declared.iter().zip(arguments).all(|(a, b)| table.unify(a, b)))
            .then_some(())?;
        }
        self.meets_bounds(&context, user, table).then_some(context)
    }

    /// False only if a bound surely fails.
    pub fn meets_bounds(&self, context: &Context, user: ScopeId, table: &mut Table) -> bool {
        context.bounds().into_iter().all(|(ty, path)| {
            let ty = self.ty(&ty, context, table);
            let Some((definition, arguments)) = self.trait_reference(path, &ty, context, table)
            else {
                return true;
            };
            let ty = table.shallow(&ty);
            let class = match &*self.krate.name(definition) {
                // The model of `std` leaves out most impls of its traits.
                _ if self.krate.crate_name(definition.scope).as_deref() != Some("std") => {
                    let select = || {
                        Some(table.try_out(|table| {
                            !matches!(
                                self.select(definition, &arguments, user, table),
                                Selection::None
                            )
                        }))
                    };
                    return matches!(ty.head, Head::Opaque(_))
                        || self.nested(select).unwrap_or(false);
                }
                "Number" => Class::Number,
                "Integer" => Class::Integer,
                "Real" => Class::Float,
                _ => return true,
            };
            table.try_out(|table| {
                let member = table.fresh(class);
                table.unify(&member, &ty)
            })
        })
    }

    /// `arguments` are `Self` and then the trait's others.
    pub fn select(
        &self,
        definition: ItemId,
        arguments: &[Ty],
        user: ScopeId,
        table: &mut Table,
    ) -> Selection {
        if table.class(&arguments[0]) == Some(Class::Any) {
            return Selection::Many;
        }
        let items: Vec<_> = arguments.iter().flat_map(|ty| table.known(ty).items()).collect();
        let homes: Vec<_> = items.iter().chain([&definition]).map(|item| item.scope).collect();
        let mut found =
            self.krate.impls(&self.krate.name(definition), items.first().copied(), &homes, user);
        found.extend(
            table.shallow(&arguments[0]).item().and_then(|ty| self.derived_impl(ty, definition)),
        );
        found.retain(|&id| {
            table.try_out(|table| {
                self.match_impl(id, arguments, Some(definition), user, table).is_some()
            })
        });
        let is_settled = arguments.iter().all(|ty| !table.known(ty).has_variable_from(0));
        match *found {
            [] => Selection::None,
            // Models may overlap where the real crates spell out each case. The first counts.
            [id, ref others @ ..]
                if others.is_empty()
                    || is_settled
                        && self.krate.is_model(id.scope)
                        && others.iter().all(|other| self.krate.is_model(other.scope)) =>
            {
                self.krate.rely_on(id);
                self.match_impl(id, arguments, Some(definition), user, table)
                    .map_or(Selection::None, |context| Selection::One(id, context))
            }
            _ => Selection::Many,
        }
    }

    /// What a member of a trait comes to for these types. Anything else is left as it is.
    pub fn implementation(&self, instance: Instance, user: ScopeId) -> Result<Instance, String> {
        let owner = self.krate.owner(instance.item.scope);
        let Some(definition) = owner.filter(|&id| self.krate.kind(id) == ItemKind::Trait) else {
            return Ok(instance);
        };
        let mut table = Table::default();
        let count = self.context_of(definition, &mut table, &mut fresh).generics.len();
        let (arguments, own) = instance.arguments.split_at(count.min(instance.arguments.len()));
        let Selection::One(id, context) = self.select(definition, arguments, user, &mut table)
        else {
            let (name, ty) = (self.krate.name(definition), self.describe(&arguments[0]));
            return Err(format!("accel cannot find the `impl` of `{name}` for `{ty}`"));
        };
        let Some(item) = self.krate.member(id, &self.krate.name(instance.item)) else {
            if self.krate.has_unread_members(id) {
                return Err(format!("a macro may override `{}`", self.krate.name(instance.item)));
            }
            return Ok(instance);
        };
        let outer = context.arguments().into_iter().map(|ty| table.solved(&ty).closed());
        Ok(Instance { item, arguments: outer.chain(own.iter().cloned()).collect() })
    }

    /// An associated type of a trait for these arguments, or a variable if it is too early to say.
    pub fn project(
        &self,
        definition: ItemId,
        arguments: &[Ty],
        name: &str,
        user: ScopeId,
        table: &mut Table,
    ) -> Option<Ty> {
        if self.krate.member(definition, name).is_none() {
            // As `IndexMut` has the `Output` of `Index`.
            let header = self.krate.header::<syn::ItemTrait>(definition)?;
            let mut context = Context::of_type(definition, &header.generics, &arguments[1..]);
            context.self_ty = Some(arguments[0].clone());
            return super::context::trait_paths(&header.supertraits).find_map(|path| {
                let (parent, arguments) =
                    self.trait_reference(path, &arguments[0], &context, table)?;
                self.nested(|| self.project(parent, &arguments, name, user, table))
            });
        }
        match self.select(definition, arguments, user, table) {
            Selection::One(id, context) => self.member_ty(id, name, &context, table),
            Selection::Many => Some(table.fresh(Class::Any)),
            // The operators of numbers are built in.
            Selection::None => Some(table.shallow(&arguments[0]))
                .filter(|ty| name == "Output" && ty.scalar().is_some()),
        }
    }

    fn member_ty(
        &self,
        id: ItemId,
        name: &str,
        context: &Context,
        table: &mut Table,
    ) -> Option<Ty> {
        let member =
            self.krate.member(id, name).filter(|&id| self.krate.kind(id) == ItemKind::Alias)?;
        let declared = self.krate.parse::<syn::ImplItemType>(member).ok()?;
        let mut context = context.clone();
        context.scope = member.scope;
        self.nested(|| Some(self.ty(&declared.ty, &context, table)))
    }

    /// `T::Name`.
    pub(super) fn associated_ty(
        &self,
        base: &Ty,
        name: &str,
        context: &Context,
        table: &mut Table,
    ) -> Option<Ty> {
        let mut references = Vec::new();
        if let Some(owner) = self
            .krate
            .enclosing_owner(context.scope)
            .filter(|_| context.self_ty.as_ref() == Some(base))
        {
            if self.krate.kind(owner) == ItemKind::Trait {
                let count =
                    1 + parameter_names(&self.krate.header::<syn::ItemTrait>(owner)?.generics)
                        .count();
                references.push((owner, context.arguments().into_iter().take(count).collect()));
            } else if let Some(ty) = self.member_ty(owner, name, context, table) {
                return Some(ty);
            } else if let Some((path, _)) = &self.krate.header::<syn::ItemImpl>(owner)?.trait_ {
                references.extend(self.trait_reference(path, base, context, table));
            }
        }
        if name == "Item"
            && let Some(item) = self.item_of(base, context.scope, table)
        {
            return Some(item);
        }
        for (ty, path) in context.bounds() {
            if matches!(&ty, syn::Type::Path(ty) if ty.path.segments.len() == 1 && context.parameter(&ty.path) == Some(base))
            {
                references.extend(self.nested(|| self.trait_reference(path, base, context, table)));
            }
        }
        let projected = references.into_iter().find_map(|(definition, arguments)| {
            self.project(definition, &arguments, name, context.scope, table)
        });
        projected.or_else(|| table.shallow(base).is_variable().then(|| table.fresh(Class::Any)))
    }

    /// What a `for` loop over this type gives.
    pub fn item_of(&self, iterable: &Ty, user: ScopeId, table: &mut Table) -> Option<Ty> {
        let ty = table.shallow(iterable);
        match ty.head {
            Head::Iterator | Head::Range { .. } | Head::Array | Head::Vec | Head::Option => {
                return Some(ty.inner().clone());
            }
            Head::Variable(_) => return None,
            _ => {}
        }
        let mut place = ty.clone();
        while place.is_pointer() {
            place = table.shallow(place.inner());
        }
        match ty.head {
            Head::Ref { mutable } if place.is_sequence() => {
                Some(place.inner().clone().reference(mutable))
            }
            _ => match self.select(self.std_trait("iter", "IntoIterator"), &[ty], user, table) {
                Selection::One(id, context) => self.member_ty(id, "Item", &context, table),
                _ => None,
            },
        }
    }

    /// A member of the type's own `impl` blocks, with the arguments of its block.
    pub fn inherent(
        &self,
        ty: &Ty,
        name: &str,
        user: ScopeId,
        table: &mut Table,
    ) -> Option<Instance> {
        let (item, arguments) = (table.shallow(ty).item(), std::slice::from_ref(ty));
        let homes: Vec<_> = item.iter().map(|item| item.scope).collect();
        let mut found = self.krate.impls("impl", item, &homes, user);
        let is_at_home = |id: ItemId| {
            item.is_some() || self.krate.crate_name(id.scope).as_deref() == Some("std")
        };
        found.retain(|&id| {
            is_at_home(id)
                && !self.krate.is_trait_impl(id)
                && self.krate.member(id, name).is_some_and(|member| {
                    self.krate.is_item_visible(member, user) || self.krate.is_model(user)
                })
                && table
                    .try_out(|table| self.match_impl(id, arguments, None, user, table).is_some())
        });
        let [id] = *found else { return None };
        self.krate.rely_on(id);
        let arguments = self.match_impl(id, arguments, None, user, table)?.arguments();
        Some(Instance { item: self.krate.member(id, name)?, arguments })
    }
}
