//! What a path in an expression or a pattern names.

use super::probe::{Method, sure};
use super::{Infer, declared_constant};
use crate::diagnostic::advice;
use crate::front::program::{Omitted, path_prefix};
use crate::front::source::{ItemKind, Lookup, Meaning, Namespace, Truth};
use crate::front::standard::{self, Standard};
use crate::front::tree::{Builtin, Declared, Expr, Instance, Kind, Named, Unchecked};
use crate::front::types::{Head, Ty};
use crate::location::snippet;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// What a path names, if not a variable. An instance has the arguments of its `impl` or trait.
pub(super) enum Resolved {
    Function(Instance),
    Constant(Instance),
    Constructor(Form),
    Standard(Standard),
    Unknown,
}

/// A struct, or a variant of an enum.
pub(super) struct Form {
    pub ty: Ty,
    /// The struct again, or the variant as one.
    pub fields: Ty,
}

impl Infer<'_> {
    fn by_kind(&self, instance: Instance) -> Resolved {
        match self.program.krate.kind(instance.item) {
            ItemKind::Function => Resolved::Function(instance),
            ItemKind::Const | ItemKind::Static => Resolved::Constant(instance),
            _ => Resolved::Unknown,
        }
    }

    pub(super) fn resolve_item(&mut self, path: &syn::Path) -> Resolved {
        let (krate, is_whole) = (&self.program.krate, |used| used == path.segments.len());
        if self.context.parameter(path).is_none() {
            match krate.resolve(self.context.scope, path, Namespace::Values) {
                (Meaning::Item(item), used)
                    if is_whole(used) && krate.kind(item) != ItemKind::Struct =>
                {
                    return self.by_kind(Instance { item, arguments: Vec::new() });
                }
                (Meaning::Item(item), _) if krate.kind(item) == ItemKind::Trait => {
                    let own = self.fresh();
                    return self.trait_member(path, &own, true);
                }
                // A trait of the user's may supply what the type itself lacks.
                (Meaning::Std(ref names), _)
                    if let [ty, name] = &**names
                        && let Some(ty) = crate::ir::Scalar::from_name(ty)
                        && !krate.traits_with(self.context.scope, name).is_empty() =>
                {
                    return self.member_of(&ty.into(), name);
                }
                (Meaning::Std(path), _) if let Some(known) = standard::lookup(&path) => {
                    return Resolved::Standard(known);
                }
                (Meaning::Unknown | Meaning::Foreign(_), _) if path.segments.len() == 1 => {
                    return Resolved::Unknown;
                }
                _ => {}
            }
        }
        if let Some(form) = self.form(path) {
            let is_positional = self.program.fields(&form.fields).is_some_and(|fields| {
                fields.first().is_none_or(|first| first.field.member == 0.into())
            });
            return if is_positional { Resolved::Constructor(form) } else { Resolved::Unknown };
        }
        match self.split_member(path) {
            Some((owner, name)) => self.member_of(&owner, &name),
            None => Resolved::Unknown,
        }
    }

    /// The struct or variant that a path names.
    pub(super) fn form(&mut self, path: &syn::Path) -> Option<Form> {
        let (program, scope) = (self.program, self.context.scope);
        let direct = self
            .context
            .parameter(path)
            .is_none()
            .then(|| program.krate.resolve(scope, path, Namespace::Values));
        let (ty, position) = match direct {
            Some((Meaning::Variant(item, position), used)) if used == path.segments.len() => (
                program.declared_ty(item, Vec::new(), Omitted::Inferred, &mut self.table)?,
                position,
            ),
            _ => match self.split_member(path) {
                Some((owner @ Ty { head: Head::Enum(item), .. }, name)) => {
                    match program.krate.variant(item, &name)? {
                        Meaning::Variant(_, position) => (owner, position),
                        _ => return None,
                    }
                }
                Some(_) => return None,
                None => {
                    let ty = program.named_ty(path, &self.context, &mut self.table)?;
                    return matches!(ty.head, Head::Struct(_))
                        .then(|| Form { fields: ty.clone(), ty });
                }
            },
        };
        Some(Form { fields: program.variants(&ty)?.swap_remove(position).ty, ty })
    }

    /// `Trait::member`, for this `Self`.
    fn trait_member(&mut self, path: &syn::Path, own: &Ty, is_inferred: bool) -> Resolved {
        let (program, prefix) = (self.program, path_prefix(path));
        let Some((definition, mut arguments)) =
            program.trait_reference(&prefix, own, &self.context, &mut self.table)
        else {
            return Resolved::Unknown;
        };
        if is_inferred && prefix.segments.last().is_some_and(|last| last.arguments.is_none()) {
            arguments[1..].fill_with(|| self.fresh());
        }
        let member = path.segments.last().and_then(|last| {
            program.krate.member(definition, &last.ident.unraw().to_string()).found()
        });
        member.map_or(Resolved::Unknown, |item| self.by_kind(Instance { item, arguments }))
    }

    fn member_of(&mut self, owner: &Ty, name: &str) -> Resolved {
        let (owner, program) = (self.table.shallow(owner), self.program);
        let ((bound, is_complete), scope) = (self.bound_traits_with(name), self.context.scope);
        if owner.is_parameter {
            match self.in_traits(&bound, &owner, name) {
                Lookup::Found(member) => return self.by_kind(member.instance),
                Lookup::Absent if is_complete => {}
                _ => return Resolved::Unknown,
            }
        }
        let own = program.krate.traits_with(scope, name);
        let of_users = self.in_traits(&own, &owner, name);
        let is_contested =
            |infer: &Self, method| !of_users.is_absent() && infer.is_made_up(&owner, &method, name);
        if let Some(known) = owner.scalar().and_then(|scalar| standard::scalar_member(scalar, name))
            && !is_contested(self, Method::Sequence)
        {
            return Resolved::Standard(known);
        }
        let found = match program.inherent(&owner, name, scope, &mut self.table) {
            Lookup::Found(member) if is_contested(self, Method::Item(member.instance.clone())) => {
                return Resolved::Unknown;
            }
            Lookup::Found(member) if !member.is_sure && !of_users.is_absent() => {
                return Resolved::Unknown;
            }
            Lookup::Absent
                if !of_users.is_absent() && self.unmodelled_member(&owner, name).is_some() =>
            {
                return Resolved::Unknown;
            }
            inherent => inherent.or_else(|| {
                // With no rival, a model's trait must be imported. Those of `std` come first.
                let krate = &program.krate;
                let has_rival = || {
                    !of_users.is_absent()
                        || krate
                            .other_methods(scope, name)
                            .found()
                            .is_none_or(|all| !all.is_empty())
                };
                let mut modelled = krate.model_traits_with(name);
                modelled.sort_by_key(|id| !krate.is_std(id.scope));
                modelled.retain(|&id| {
                    krate.is_std(id.scope) && standard::prelude(&krate.name(id)).is_some()
                        || krate.imports_trait(scope, id, name) == Truth::True
                        || !has_rival()
                });
                self.in_traits(&[own, sure(modelled)].concat(), &owner, name)
            }),
        };
        found.found().map_or(Resolved::Unknown, |member| self.by_kind(member.instance))
    }

    /// `Type::member` as its type and its last name.
    fn split_member(&mut self, path: &syn::Path) -> Option<(Ty, String)> {
        (path.segments.len() > 1).then_some(())?;
        let owner = self.program.named_ty(&path_prefix(path), &self.context, &mut self.table)?;
        Some((owner, path.segments.last()?.ident.unraw().to_string()))
    }

    pub(super) fn local_named(&mut self, path: &syn::ExprPath) -> Option<Expr> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let id = self.variable(&name.unraw().to_string())?;
        Some(if self.bindings[id].declared == Declared::Doubtful {
            let cause = format!("a macro, an item or a `#[cfg]` may change what `{name}` means");
            self.unsupported(cause, "give the variable a name of its own")
        } else {
            self.placed(self.node(Kind::Local(id), self.bindings[id].ty.clone()), name.span())
        })
    }

    pub(super) fn named(&self, path: &syn::ExprPath) -> Named {
        let path = syn::ExprPath { attrs: Vec::new(), ..path.clone() };
        Named { path: self.has_spans.then_some(path), scope: self.context.scope }
    }

    pub(super) fn resolve(&mut self, path: &syn::ExprPath) -> Resolved {
        let Some(qself) = &path.qself else { return self.resolve_item(&path.path) };
        let own = self.ty(&qself.ty);
        match path.path.segments.last() {
            Some(last) if qself.position == 0 => {
                self.member_of(&own, &last.ident.unraw().to_string())
            }
            _ => self.trait_member(&path.path, &own, false),
        }
    }

    pub(super) fn path(&mut self, path: &syn::ExprPath) -> Expr {
        self.note_position(path.path.span());
        if let Some(local) = self.local_named(path) {
            return local;
        }
        if let Some(declared) = path.path.get_ident().and_then(|name| self.context.const_type(name))
            && let Some(value) = self.context.parameter(&path.path).cloned()
        {
            let ty = self.ty(&declared);
            return self.node(Kind::Count(value), ty);
        }
        let mut named = self.named(path);
        match self.resolve(path) {
            Resolved::Standard(Standard::Const(constant)) => self.known(constant),
            Resolved::Standard(Standard::None) => {
                let written = path.path.segments.iter().find_map(|segment| {
                    self.program.arguments(segment, &self.context, &mut self.table).pop()
                });
                let ty = written.unwrap_or_else(|| self.fresh()).within(Head::Option);
                self.node(Kind::Builtin(Builtin::None, Vec::new()), ty)
            }
            Resolved::Constructor(form)
                if self.program.fields(&form.fields).is_some_and(|f| f.is_empty()) =>
            {
                self.construct(form, Vec::new())
            }
            Resolved::Constant(instance) => match declared_constant(self.program, instance.item) {
                Ok((ty, _)) => {
                    let context = self.context_for(&instance);
                    let ty = self.program.ty(&ty, &context, &mut self.table);
                    // Its value may differ with the types, and rustc may need them to resolve it.
                    named.path = named.path.filter(|_| instance.arguments.is_empty());
                    self.node(Kind::Constant(Some(instance), named), ty)
                }
                Err(cause) => self.unsupported(cause, "copy it to a variable before the loop"),
            },
            Resolved::Unknown if self.has_spans => {
                // Here it could be a `static mut`, which only `unsafe` code may name.
                let is_nameable = self.in_unsafe.is_none() && self.stands_alone(path);
                self.note_unchecked(|| Unchecked::Unread);
                named.path = named.path.filter(|_| is_nameable);
                let ty = self.fresh();
                self.node(Kind::Constant(None, named), ty)
            }
            _ => self.unreadable(path),
        }
    }

    /// Whether rustc can resolve the path with no type expected, unlike `Trait::ZERO`.
    fn stands_alone(&mut self, path: &syn::ExprPath) -> bool {
        let owner = path.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
        let is_settled = |(owner, _): (Ty, _)| !owner.has_variable_from(0);
        path.qself.is_none()
            && (owner.is_none_or(|owner| owner.starts_with(char::is_lowercase))
                || self.split_member(&path.path).is_some_and(is_settled))
    }

    pub(super) fn unreadable(&mut self, name: &impl quote::ToTokens) -> Expr {
        let cause = format!("`{}` is not in the source that accel can read", snippet(name));
        self.unsupported(cause, advice::PLAIN_HELPER)
    }
}
