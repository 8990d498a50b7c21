//! Whether bounds hold. Where rustc has a second choice, a wrong guess would pick other code.

use super::{Context, Program};
use crate::front::source::{Family, ItemId, Meaning, Namespace, Outline, ScopeId, Truth};
use crate::front::standard;
use crate::front::types::{Class, Head, Table, Ty};
use crate::ir::Scalar;

fn all(truths: impl IntoIterator<Item = Truth>) -> Truth {
    truths.into_iter().min().unwrap_or(Truth::True)
}

impl Program<'_> {
    pub fn meets_bounds(&self, context: &Context, user: ScopeId, table: &mut Table) -> Truth {
        let is_model = self.krate.is_model(context.scope);
        let mut truth = Truth::True;
        for (ty, path) in context.bounds() {
            let ty = self.ty(&ty, context, table);
            let holds = match is_model {
                true => self.meets_model_bound(&ty, path, context, user, table).into(),
                false => table.try_out(|table| self.meets_bound(&ty, path, context, user, table)),
            };
            truth = truth.min(holds);
            if truth == Truth::False {
                break;
            }
        }
        truth
    }

    /// A model's bounds only choose among its own `impl`s.
    fn meets_model_bound(
        &self,
        ty: &Ty,
        path: &syn::Path,
        context: &Context,
        user: ScopeId,
        table: &mut Table,
    ) -> bool {
        let Some((definition, arguments)) = self.trait_reference(path, ty, context, table) else {
            return true;
        };
        let class = match &*self.krate.name(definition) {
            _ if !self.krate.is_std(definition.scope) => {
                let holds =
                    || Some(self.implements(definition, &arguments, user, table).0 != Truth::False);
                return self.nested(holds).unwrap_or(false);
            }
            "Number" => Class::Number,
            "Integer" => Class::Integer,
            "Real" => Class::Float,
            // The model of `std` leaves out most impls of its traits.
            _ => return true,
        };
        table.try_out(|table| {
            let member = table.fresh(class);
            table.unify(&member, ty)
        })
    }

    fn meets_bound(
        &self,
        ty: &Ty,
        path: &syn::Path,
        context: &Context,
        user: ScopeId,
        table: &mut Table,
    ) -> Truth {
        let Some(last) = path.segments.last() else { return Truth::Unknown };
        let reference = self.trait_reference(path, ty, context, table);
        let holds = self.nested(|| {
            match (&reference, self.krate.resolve(context.scope, path, Namespace::Types).0) {
                (Some((definition, arguments)), _) if !self.krate.is_std(definition.scope) => {
                    let holds = self.implements(*definition, arguments, user, table).0;
                    let is_covered = || {
                        let ty = table.shallow(ty);
                        ty.is_pointer()
                            || ty.item().is_none_or(|item| !self.krate.is_model(item.scope))
                    };
                    Some(if self.krate.is_model(definition.scope) && !is_covered() {
                        holds.max(Truth::Unknown)
                    } else {
                        holds
                    })
                }
                (Some((definition, arguments)), _) => {
                    Some(self.implements_std(&self.krate.name(*definition), arguments, user, table))
                }
                // Most traits leave references out, which spares doubts about borrowing.
                (None, Meaning::Foreign(path)) if table.shallow(ty).is_pointer() => {
                    let (family, name) = (self.krate.family(&path[0]).found()?, path.last()?);
                    _ = family.implementors(name)?;
                    (!self.may_implement_foreign(&family, name, ty, user, table))
                        .then_some(Truth::False)
                }
                (None, Meaning::Std(path)) => {
                    let arguments =
                        [vec![ty.clone()], self.arguments(last, context, table)].concat();
                    Some(self.implements_std(path.last()?, &arguments, user, table))
                }
                _ => None,
            }
        });
        let syn::PathArguments::AngleBracketed(list) = &last.arguments else {
            return holds.unwrap_or(Truth::Unknown);
        };
        let equalities = list.args.iter().map(|argument| {
            let syn::GenericArgument::AssocType(wanted) = argument else { return Truth::True };
            let found = match (&reference, wanted.ident.to_string()) {
                (_, name) if name == "Item" => self.item_of(ty, user, table),
                (Some((definition, arguments)), name) => {
                    self.project(*definition, arguments, &name, user, table)
                }
                _ => None,
            };
            let wanted = self.ty(&wanted.ty, context, table);
            match found.map(|found| table.known(&found)) {
                Some(found) if found.is_variable() => Truth::Unknown,
                Some(found) if table.unify(&found, &wanted) => Truth::True,
                Some(found)
                    if found.scalar().is_some() && table.shallow(&wanted).scalar().is_some() =>
                {
                    Truth::False
                }
                _ => Truth::Unknown,
            }
        });
        all(equalities).min(holds.unwrap_or(Truth::Unknown))
    }

    /// A slice fits no type parameter but one that is `?Sized`.
    pub(super) fn are_sized(
        &self,
        generics: &syn::Generics,
        context: &Context,
        table: &Table,
    ) -> bool {
        generics.type_params().all(|parameter| {
            let ty = context.parameter(&parameter.ident.clone().into());
            let is_relaxed = || {
                let mut bounds = context.bounds().into_iter();
                bounds.any(|(ty, path)| {
                    path.is_ident("Sized")
                        && matches!(ty, syn::Type::Path(ty) if ty.path.is_ident(&parameter.ident))
                })
            };
            ty.is_none_or(|ty| table.shallow(ty).head != Head::Slice) || is_relaxed()
        })
    }

    /// For a trait of `std`, modelled or not. `arguments` are `Self` and any others that are known.
    pub fn implements_std(
        &self,
        name: &str,
        arguments: &[Ty],
        user: ScopeId,
        table: &mut Table,
    ) -> Truth {
        self.nested(|| Some(self.judge_std(name, arguments, user, table))).unwrap_or(Truth::Unknown)
    }

    fn judge_std(&self, name: &str, arguments: &[Ty], user: ScopeId, table: &mut Table) -> Truth {
        let (ty, other) = (table.known(&arguments[0]), arguments.get(1).map(|ty| table.known(ty)));
        let mut each = |name, types: &[Ty]| {
            let types = types
                .iter()
                .filter(|ty| !matches!(ty.head, Head::Count(_) | Head::ConstParameter(_)));
            all(types.map(|ty| self.implements_std(name, std::slice::from_ref(ty), user, table)))
        };
        let is_iterator = matches!(name, "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator");
        let is_alike = other.as_ref().is_none_or(|other| *other == ty);
        let is_derivable = is_alike && standard::is_derive(name);
        match (name, &ty.head) {
            (_, Head::Variable(_) | Head::Opaque(_))
            | ("Borrow" | "BorrowMut" | "TryInto" | "TryFrom" | "Any" | "AsRef" | "AsMut", _) => {
                Truth::Unknown
            }
            ("Sized", head) => (*head != Head::Slice).into(),
            ("Send" | "Sync" | "Unpin", Head::Callable | Head::Iterator) => Truth::Unknown,
            ("Send" | "Sync" | "Unpin", _) => match ty.item() {
                Some(item) if self.krate.is_model(item.scope) => Truth::Unknown,
                _ => {
                    each(name, &self.parts(&ty).unwrap_or(ty.arguments.clone())).max(Truth::Unknown)
                }
            },
            ("ToString", _) => each("Display", std::slice::from_ref(&ty))
                .max(self.written_std_impl(name, &ty, user, table)),
            ("ToOwned" | "IntoIterator", _) => each(
                if name == "ToOwned" { "Clone" } else { "Iterator" },
                std::slice::from_ref(&ty),
            )
            .max(match ty.head {
                Head::Scalar(_) => Truth::False,
                _ => Truth::Unknown,
            }),
            ("Into", _) => match other {
                Some(other) => self
                    .implements_std("From", &[other, ty.clone()], user, table)
                    .max(self.written_std_impl(name, &ty, user, table).min(Truth::Unknown)),
                None => Truth::Unknown,
            },
            ("From", _) if other.as_ref() == Some(&ty) => Truth::True,
            (_, Head::Struct(item) | Head::Enum(item))
                if self.krate.derives(*item, name) && is_alike =>
            {
                each(name, &ty.arguments)
            }
            (_, Head::Struct(item) | Head::Enum(item)) if self.krate.is_model(item.scope) => {
                if is_iterator {
                    Truth::False
                } else {
                    Truth::Unknown
                }
            }
            _ if let Some(definition) = self.modelled_trait(name)
                && other
                    .iter()
                    .chain([&ty])
                    .flat_map(Ty::items)
                    .any(|item| !self.krate.is_model(item.scope))
                && (ty.item().is_some() || !is_derivable) =>
            {
                let holds = self.implements(definition, arguments, user, table).0;
                // Of the rest, `std` has some that its model lacks.
                let is_complete = name != "From"
                    && (ty.item().is_some() || standard::is_operator(name))
                    || ty.scalar().is_some();
                if is_complete { holds } else { holds.max(Truth::Unknown) }
            }
            (_, Head::Struct(_) | Head::Enum(_)) => self.written_std_impl(name, &ty, user, table),
            (_, &Head::Scalar(scalar)) => standard::scalar_implements(
                scalar,
                name,
                other.map(|it| it.scalar()).unwrap_or(Some(scalar)),
            ),
            ("Copy" | "Clone", &Head::Ref { mutable }) => (!mutable).into(),
            (_, Head::Ref { mutable: true } | Head::Box) if is_iterator => {
                each(name, &ty.arguments)
            }
            ("Iterator", Head::Iterator | Head::Range { .. }) => Truth::True,
            (_, Head::Iterator | Head::Range { .. } | Head::Callable)
                if name != "Ord" && name != "Copy" || ty.head == Head::Callable && !is_iterator =>
            {
                Truth::Unknown
            }
            (_, Head::Iterator | Head::Range { .. } | Head::Callable) => Truth::False,
            _ if is_iterator => self.written_std_impl(name, &ty, user, table),
            ("Deref", Head::Ref { .. } | Head::Box | Head::Vec)
            | ("Default", Head::Vec | Head::Option) => Truth::True,
            ("DerefMut", Head::Box | Head::Vec | Head::Ref { mutable: true }) => Truth::True,
            ("Deref" | "DerefMut", _)
            | ("Copy", Head::Vec | Head::Box)
            | ("Copy" | "Clone", Head::Slice) => Truth::False,
            ("Default", Head::Ref { .. } | Head::Slice) | ("Clone" | "Default", Head::Box) => {
                Truth::Unknown
            }
            ("Display", Head::Ref { .. } | Head::Box) => each(name, &ty.arguments),
            ("Display", _) => Truth::False,
            _ if is_derivable
                && ty.arguments.len() <= 12
                && (name != "Default" || ty.head != Head::Array) =>
            {
                each(name, &ty.arguments)
            }
            (_, Head::Ref { .. })
                if standard::is_operator(name) && ty.inner().scalar().is_some() =>
            {
                Truth::Unknown
            }
            _ if standard::is_operator(name)
                && ty.items().is_empty()
                && other.is_none_or(|it| it.items().is_empty()) =>
            {
                Truth::False
            }
            _ => Truth::Unknown,
        }
    }

    fn modelled_trait(&self, name: &str) -> Option<ItemId> {
        let mut modules = ["ops", "cmp", "clone", "default", "convert", "iter"].into_iter();
        modules.find_map(|module| self.krate.std_item(&[module, name], Namespace::Types))
    }

    /// By the user's `impl`s whose header has the trait's name.
    pub(super) fn written_std_impl(
        &self,
        name: &str,
        ty: &Ty,
        user: ScopeId,
        table: &mut Table,
    ) -> Truth {
        let items = ty.items();
        let Some(&item) = items.iter().find(|item| !self.krate.is_model(item.scope)) else {
            return Truth::False;
        };
        let truths =
            self.krate.impls(name, Some(item), &[item.scope], user).into_iter().map(|id| {
                let header = self.krate.header::<syn::ItemImpl>(id);
                let Some((path, _)) = header.as_ref().and_then(|header| header.trait_.as_ref())
                else {
                    return if header.is_some() { Truth::False } else { Truth::Unknown };
                };
                let is_it = match self.krate.resolve(id.scope, path, Namespace::Types).0 {
                    Meaning::Std(path) if path.last().is_some_and(|last| last == name) => {
                        // `io::Write` and `fmt::Write` share their name.
                        if name == "Write" { Truth::Unknown } else { Truth::True }
                    }
                    Meaning::Item(found) => {
                        (self.krate.is_std(found.scope) && self.krate.name(found) == name).into()
                    }
                    Meaning::Std(_) => Truth::False,
                    Meaning::Foreign(path) if path.last().is_some_and(|last| last != name) => {
                        Truth::False
                    }
                    _ => Truth::Unknown,
                };
                let fits = table.try_out(|table| {
                    self.match_impl(id, std::slice::from_ref(ty), None, user, table)
                });
                let otherwise = if self.is_illegible(id) { Truth::Unknown } else { Truth::False };
                is_it.min(fits.map_or(otherwise, |(_, truth)| truth))
            });
        match truths.max().unwrap_or(Truth::False) {
            Truth::False if self.krate.unread_impl(name, &items, user).is_some() => Truth::Unknown,
            truth => truth,
        }
    }

    /// For a trait of another crate, by the outlines of its `impl`s.
    pub fn may_implement_foreign(
        &self,
        family: &Family,
        name: &str,
        ty: &Ty,
        user: ScopeId,
        table: &mut Table,
    ) -> bool {
        let mut asked = Vec::new();
        self.may_implement(family, name, &table.known(ty), user, table, &mut asked)
    }

    fn may_implement(
        &self,
        family: &Family,
        name: &str,
        ty: &Ty,
        user: ScopeId,
        table: &mut Table,
        asked: &mut Vec<(String, Ty)>,
    ) -> bool {
        let Some(mut implementors) = family.implementors(name) else {
            return self.implements_std(name, std::slice::from_ref(ty), user, table)
                != Truth::False;
        };
        let question = (name.to_owned(), ty.clone());
        if asked.contains(&question) {
            return false;
        }
        asked.push(question);
        let mut fits = |references: &[bool], outline: &Outline| {
            let peel = |ty: &'_ Ty, &mutable| {
                (ty.head == Head::Ref { mutable }).then(|| ty.inner().clone())
            };
            let Some(ty) = references.iter().try_fold(ty.clone(), |ty, mutable| peel(&ty, mutable))
            else {
                return false;
            };
            let own_name = match ty.head {
                Head::Variable(_) | Head::Opaque(_) => return true,
                Head::Scalar(scalar) => Scalar::name(scalar).to_owned(),
                Head::Vec | Head::Box | Head::Option => format!("{:?}", ty.head),
                Head::Range { .. } => "Range".to_owned(),
                _ => ty
                    .item()
                    .filter(|it| self.krate.is_model(it.scope))
                    .map(|it| self.krate.name(it))
                    .unwrap_or_default(),
            };
            match outline {
                Outline::Named(name) => *name == own_name,
                Outline::Slice => ty.head == Head::Slice,
                Outline::Array => ty.head == Head::Array,
                Outline::Tuple => ty.head == Head::Tuple,
                Outline::Blank(file) => file.may_supply(&own_name),
                Outline::Parameter { bounds, target_bounds } => {
                    let target = match ty.head {
                        Head::Vec => ty.inner().clone().within(Head::Slice),
                        _ if ty.is_pointer() => ty.inner().clone(),
                        _ => Ty::opaque("_"),
                    };
                    let mut all = bounds
                        .iter()
                        .map(|it| (it, &ty))
                        .chain(target_bounds.iter().map(|it| (it, &target)));
                    all.all(|(bound, ty)| self.may_implement(family, bound, ty, user, table, asked))
                }
            }
        };
        let holds = implementors.any(|it| fits(&it.references, &it.outline))
            || self.written_std_impl(name, ty, user, table) != Truth::False;
        // A question that came round again adds nothing, but a yes must be given each time.
        asked.retain(|(other, subject)| !holds || other != name || subject != ty);
        holds
    }
}
