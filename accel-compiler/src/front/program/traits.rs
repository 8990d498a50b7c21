//! Chooses `impl` blocks: for a trait and its types, or for a type's own members.

use super::{Context, Program, parameter_names};
use crate::front::source::{Gap, ItemId, ItemKind, Lookup, Meaning, Namespace, ScopeId, Truth};
use crate::front::tree::Instance;
use crate::front::types::{Class, Head, Table, Ty};

pub enum Selection {
    None,
    /// With its parameters unified.
    One(ItemId, Context),
    /// Inference has yet to tell.
    Many,
    Unknown(Gap),
}

/// A member of a type or trait, with the arguments of its `impl` or trait.
#[derive(Clone)]
pub struct Member {
    pub instance: Instance,
    /// False if a bound that we cannot judge may rule it out.
    pub is_sure: bool,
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

    /// Unifies the header of an `impl` with `Self` and a trait's other arguments, and says whether
    /// its bounds hold.
    pub(super) fn match_impl(
        &self,
        id: ItemId,
        arguments: &[Ty],
        definition: Option<ItemId>,
        user: ScopeId,
        table: &mut Table,
    ) -> Option<(Context, Truth)> {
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
        (self.krate.is_model(id.scope) || self.are_sized(&header.generics, &context, table))
            .then_some(())?;
        let truth = self.meets_bounds(&context, user, table);
        (truth != Truth::False).then_some((context, truth))
    }

    /// Whether we cannot tell what an `impl` is for.
    pub(super) fn is_illegible(&self, id: ItemId) -> bool {
        if self.krate.is_model(id.scope) {
            return false;
        }
        let Some(header) = self.krate.header::<syn::ItemImpl>(id) else { return true };
        let is_unknown = |path: &syn::Path| {
            header.generics.type_params().all(|it| path.segments[0].ident != it.ident)
                && self.krate.resolve(id.scope, path, Namespace::Types).0 == Meaning::Unknown
        };
        header.trait_.as_ref().is_some_and(|(path, _)| is_unknown(path))
            || match &*header.self_ty {
                syn::Type::Path(ty) => ty.qself.is_none() && is_unknown(&ty.path),
                other => matches!(other, syn::Type::Macro(_)),
            }
    }

    /// The `impl`s that fit, and a way to ask what may hide others.
    fn matching(
        &self,
        definition: ItemId,
        arguments: &[Ty],
        user: ScopeId,
        table: &mut Table,
    ) -> (Vec<(ItemId, Truth)>, impl Fn() -> Option<Gap> + use<'_>) {
        let name = self.krate.name(definition);
        let mut items: Vec<_> = arguments.iter().flat_map(|ty| table.known(ty).items()).collect();
        let homes: Vec<_> = items.iter().chain([&definition]).map(|item| item.scope).collect();
        let written = self.krate.impls(&name, items.first().copied(), &homes, user);
        let own = table.shallow(&arguments[0]).item();
        let derived = own.and_then(|ty| self.derived_impl(ty, definition));
        let mut found: Vec<(ItemId, Truth)> = Vec::new();
        for &id in written.iter().chain(&derived) {
            let fit = table
                .try_out(|table| self.match_impl(id, arguments, Some(definition), user, table));
            let is_new = || found.iter().all(|&(other, _)| !self.krate.is_same_impl(id, other));
            found.extend(fit.filter(|_| is_new()).map(|(_, truth)| (id, truth)));
        }
        items.push(definition);
        let gap = move || {
            let is_derived = own.is_some_and(|ty| {
                self.krate.is_std(definition.scope) && self.krate.derives(ty, &name)
            });
            match is_derived && derived.is_none() || written.iter().any(|&id| self.is_illegible(id))
            {
                true => Some(Gap::new(format!("an `impl` of `{name}` cannot be read"))),
                false => self.krate.unread_impl(&name, &items, user),
            }
        };
        (found, gap)
    }

    /// Whether there is an `impl`, with what is in the way if we can read none.
    pub fn implements(
        &self,
        definition: ItemId,
        arguments: &[Ty],
        user: ScopeId,
        table: &mut Table,
    ) -> (Truth, Option<Gap>) {
        if table.class(&arguments[0]) == Some(Class::Any) {
            return (Truth::Unknown, None);
        }
        let (found, gap) = self.matching(definition, arguments, user, table);
        match found.iter().map(|&(_, truth)| truth).max() {
            Some(truth) => (truth, None),
            None if matches!(table.shallow(&arguments[0]).head, Head::Opaque(_)) => {
                (Truth::Unknown, Some(Gap::new("the type cannot be read")))
            }
            None => gap().map_or((Truth::False, None), |gap| (Truth::Unknown, Some(gap))),
        }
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
        let (mut found, gap) = self.matching(definition, arguments, user, table);
        let is_settled = arguments.iter().all(|ty| !table.known(ty).has_variable_from(0));
        // No two `impl`s apply to the same types.
        if is_settled
            && found
                .iter()
                .any(|&(id, truth)| truth == Truth::True && !self.krate.is_model(id.scope))
        {
            found.retain(|&(_, truth)| truth == Truth::True);
        }
        match *found {
            [] => gap().map_or(Selection::None, Selection::Unknown),
            [(_, Truth::Unknown)] if let Some(gap) = gap() => Selection::Unknown(gap),
            [_] if !is_settled && gap().is_some() => Selection::Many,
            // Models may overlap where the real crates spell out each case. The first counts.
            [(id, _), ref others @ ..]
                if others.is_empty()
                    || is_settled && found.iter().all(|(id, _)| self.krate.is_model(id.scope)) =>
            {
                self.match_impl(id, arguments, Some(definition), user, table)
                    .map_or(Selection::None, |(context, _)| Selection::One(id, context))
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
        let (id, context) = match self.select(definition, arguments, user, &mut table) {
            Selection::One(id, context) => (id, context),
            Selection::Unknown(gap) => return Err(gap.to_string()),
            _ => {
                let (name, ty) = (self.krate.name(definition), self.describe(&arguments[0]));
                return Err(format!("accel cannot find the `impl` of `{name}` for `{ty}`"));
            }
        };
        let item = match self.krate.member(id, &self.krate.name(instance.item)) {
            Lookup::Found(item) => item,
            Lookup::Absent => return Ok(instance),
            Lookup::Unknown(gap) => return Err(gap.to_string()),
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
        if self.krate.member(definition, name).is_absent() {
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
            Selection::Unknown(_) => None,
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
        let member = self
            .krate
            .member(id, name)
            .found()
            .filter(|&id| self.krate.kind(id) == ItemKind::Alias)?;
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
    ) -> Lookup<Member> {
        let (item, arguments) = (table.shallow(ty).item(), std::slice::from_ref(ty));
        let homes: Vec<_> = item.iter().map(|item| item.scope).collect();
        let (mut found, mut gap) = (Vec::new(), None);
        for id in self.krate.impls("impl", item, &homes, user) {
            if item.is_none() && !self.krate.is_std(id.scope) || self.krate.is_trait_impl(id) {
                continue;
            }
            let member = self.krate.member(id, name);
            let is_hidden = |&member: &ItemId| {
                !self.krate.is_item_visible(member, user) && !self.krate.is_model(user)
            };
            if member.is_absent() || member.clone().found().as_ref().is_some_and(is_hidden) {
                continue;
            }
            match (member, table.try_out(|table| self.match_impl(id, arguments, None, user, table)))
            {
                (Lookup::Found(member), Some((_, truth))) => found.push((id, member, truth)),
                (member, Some(_)) => gap = member.gap(),
                _ if self.is_illegible(id) => {
                    gap = Some(Gap::new(format!("an `impl` with `{name}` cannot be read")))
                }
                _ => {}
            }
        }
        let Some(&(id, member, truth)) = found.first() else {
            return Lookup::unless(gap.or_else(|| self.krate.unread_member(item?, name, user)));
        };
        let is_only = found.iter().all(|other| self.krate.is_same_impl(id, other.0));
        match is_only.then(|| self.match_impl(id, arguments, None, user, table)).flatten() {
            Some((context, _)) => {
                let instance = Instance { item: member, arguments: context.arguments() };
                Lookup::Found(Member { instance, is_sure: truth == Truth::True })
            }
            None => Lookup::unknown(format!("more than one `{name}` may apply")),
        }
    }
}
