//! Types as they are written.

use super::context::trait_paths;
use super::{Context, Demand, Program, parameter_names};
use crate::front::source::{ItemId, ItemKind, Meaning, Namespace};
use crate::front::standard::{self, Standard};
use crate::front::types::{Class, Head, Table, Ty};
use crate::ir::Scalar;
use crate::location::snippet;

/// A larger type is left unread.
const LARGEST_TYPE: usize = 200;

/// What a type's arguments are where none is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Omitted {
    Defaulted,
    Inferred,
}

/// All but the last name of a path.
pub fn path_prefix(path: &syn::Path) -> syn::Path {
    let segments =
        path.segments.iter().take(path.segments.len().saturating_sub(1)).cloned().collect();
    syn::Path { leading_colon: path.leading_colon, segments }
}

impl Program<'_> {
    pub fn ty(&self, syntax: &syn::Type, context: &Context, table: &mut Table) -> Ty {
        let mut inner = |ty| self.ty(ty, context, table);
        let known = match syntax {
            syn::Type::Paren(ty) => Some(inner(&ty.elem)),
            syn::Type::Group(ty) => Some(inner(&ty.elem)),
            syn::Type::Reference(ty) => Some(inner(&ty.elem).reference(ty.mutability.is_some())),
            syn::Type::Ptr(ty) => {
                let model = self.krate.std_item(&["pointers", "RawPointer"], Namespace::Types);
                model.map(|model| inner(&ty.elem).within(Head::Struct(model)))
            }
            syn::Type::Slice(ty) => Some(inner(&ty.elem).within(Head::Slice)),
            syn::Type::Array(ty) => {
                Some(Ty::new(Head::Array, [inner(&ty.elem), self.count(&ty.len, context, table)]))
            }
            syn::Type::Tuple(ty) => {
                Some(Ty::new(Head::Tuple, ty.elems.iter().map(inner).collect::<Vec<_>>()))
            }
            syn::Type::Infer(_) | syn::Type::Never(_) => Some(table.fresh(Class::Any)),
            syn::Type::Path(ty) => match &ty.qself {
                Some(qself) => self.qualified_ty(qself, &ty.path, context, table),
                None => self.path_ty(&ty.path, Omitted::Defaulted, context, table),
            },
            syn::Type::FnPtr(ty) => {
                let mut types: Vec<_> = ty.inputs.iter().map(|input| inner(&input.ty)).collect();
                types.push(self.result_ty(&ty.output, context, table));
                Some(Ty::new(Head::Callable, types))
            }
            syn::Type::ImplTrait(ty) => trait_paths(&ty.bounds).find_map(|bound| {
                match self.demand(Ty::unit(), bound, context, table)? {
                    Demand::Equal(_, callable) => Some(callable),
                    Demand::Yields(_, item) => Some(item.within(Head::Iterator)),
                    _ => None,
                }
            }),
            _ => None,
        };
        known.filter(|ty| ty.size() <= LARGEST_TYPE).unwrap_or_else(|| Ty::opaque(&snippet(syntax)))
    }

    pub fn result_ty(&self, output: &syn::ReturnType, context: &Context, table: &mut Table) -> Ty {
        match output {
            syn::ReturnType::Type(_, ty) => self.ty(ty, context, table),
            syn::ReturnType::Default => Ty::unit(),
        }
    }

    /// The length of an array, evaluated if it can be.
    pub fn count(&self, length: &syn::Expr, context: &Context, table: &mut Table) -> Ty {
        let count = match length {
            syn::Expr::Path(name)
                if name.path.segments.len() == 1
                    && let Some(parameter) = context.parameter(&name.path) =>
            {
                return parameter.clone();
            }
            syn::Expr::Infer(_) => return table.fresh(Class::Any),
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(digits), .. }) => {
                digits.base10_parse().ok()
            }
            _ => self.nested(|| {
                let mut context = context.clone();
                for ty in context.generics.iter_mut().map(|(_, ty)| ty).chain(&mut context.self_ty)
                {
                    *ty = table.solved(ty).closed();
                }
                let length = (self.providers.constant)(self, length, Scalar::Usize.into(), context);
                u64::try_from(length?.integer()?).ok()
            }),
        };
        count.map_or_else(|| Ty::opaque(&snippet(length)), |count| Ty::new(Head::Count(count), []))
    }

    /// A type in the path of an expression or a pattern.
    pub fn named_ty(&self, path: &syn::Path, context: &Context, table: &mut Table) -> Option<Ty> {
        self.path_ty(path, Omitted::Inferred, context, table)
    }

    fn path_ty(
        &self,
        path: &syn::Path,
        omitted: Omitted,
        context: &Context,
        table: &mut Table,
    ) -> Option<Ty> {
        let last = path.segments.last()?;
        let (meaning, used) = match context.parameter(path) {
            Some(parameter) if path.segments.len() == 1 => return Some(parameter.clone()),
            Some(_) => (Meaning::Unknown, 1),
            None => self.krate.resolve(context.scope, path, Namespace::Types),
        };
        if used < path.segments.len() {
            let base = self.path_ty(&path_prefix(path), omitted, context, table)?;
            let found = self.associated_ty(&base, &last.ident.to_string(), context, table)?;
            let is_parameter = base.is_parameter && !self.krate.is_model(context.scope);
            return Some(Ty { is_parameter: is_parameter || found.is_parameter, ..found });
        }
        let mut arguments = self.arguments(last, context, table);
        match meaning {
            Meaning::Std(path) => {
                let head = match standard::lookup(&path)? {
                    Standard::Scalar(scalar) => return Some(scalar.into()),
                    Standard::Vec => Head::Vec,
                    Standard::Box => Head::Box,
                    Standard::Option => Head::Option,
                    Standard::Range => Head::Range { is_plain: true },
                    Standard::Iter => Head::Iterator,
                    _ => return None,
                };
                arguments.resize_with(1, || table.fresh(Class::Any));
                Some(Ty::new(head, arguments))
            }
            Meaning::Item(item) => self.declared_ty(item, arguments, omitted, table),
            _ => None,
        }
    }

    /// A struct, enum or alias with the arguments that were written.
    pub fn declared_ty(
        &self,
        item: ItemId,
        mut arguments: Vec<Ty>,
        omitted: Omitted,
        table: &mut Table,
    ) -> Option<Ty> {
        let declaration = self.krate.parse::<syn::Item>(item).ok()?;
        let generics = match &*declaration {
            syn::Item::Struct(syn::ItemStruct { generics, .. })
            | syn::Item::Enum(syn::ItemEnum { generics, .. })
            | syn::Item::Type(syn::ItemType { generics, .. }) => generics,
            _ => return None,
        };
        let has_defaults = omitted == Omitted::Defaulted || !arguments.is_empty();
        for (_, parameter) in parameter_names(generics).skip(arguments.len()) {
            let context = Context::of_type(item, generics, &arguments);
            let default = self.nested(|| match parameter {
                _ if !has_defaults => None,
                syn::GenericParam::Type(ty) => {
                    Some(self.ty(&ty.default.as_ref()?.1, &context, table))
                }
                syn::GenericParam::Const(count) => {
                    Some(self.count(&count.default.as_ref()?.1, &context, table))
                }
                _ => None,
            });
            arguments.push(default.unwrap_or_else(|| table.fresh(Class::Any)));
        }
        match &*declaration {
            syn::Item::Type(alias) => self.nested(|| {
                Some(self.ty(&alias.ty, &Context::of_type(item, generics, &arguments), table))
            }),
            _ if self.krate.kind(item) == ItemKind::Enum => {
                Some(Ty::new(Head::Enum(item), arguments))
            }
            _ => Some(Ty::new(Head::Struct(item), arguments)),
        }
    }

    /// `<T as Trait>::Name`.
    fn qualified_ty(
        &self,
        qself: &syn::QSelf,
        path: &syn::Path,
        context: &Context,
        table: &mut Table,
    ) -> Option<Ty> {
        let (base, name) =
            (self.ty(&qself.ty, context, table), path.segments.last()?.ident.to_string());
        match self.trait_reference(&path_prefix(path), &base, context, table) {
            Some((definition, arguments)) => {
                self.project(definition, &arguments, &name, context.scope, table)
            }
            None => self.associated_ty(&base, &name, context, table),
        }
    }

    pub fn arguments(
        &self,
        last: &syn::PathSegment,
        context: &Context,
        table: &mut Table,
    ) -> Vec<Ty> {
        match &last.arguments {
            syn::PathArguments::AngleBracketed(list) => self.listed_arguments(list, context, table),
            _ => Vec::new(),
        }
    }

    pub fn listed_arguments(
        &self,
        list: &syn::AngleBracketedGenericArguments,
        context: &Context,
        table: &mut Table,
    ) -> Vec<Ty> {
        let arguments = list.args.iter().filter_map(|argument| match argument {
            // A const's name reads as a type's.
            syn::GenericArgument::Type(syn::Type::Path(name))
                if context.parameter(&name.path).is_none()
                    && matches!(self.krate.resolve(context.scope, &name.path, Namespace::Values).0, Meaning::Item(item) if self.krate.kind(item) == ItemKind::Const) =>
            {
                Some(self.count(&syn::parse_quote!(#name), context, table))
            }
            syn::GenericArgument::Type(ty) => Some(self.ty(ty, context, table)),
            syn::GenericArgument::Const(count) => Some(self.count(count, context, table)),
            _ => None,
        });
        arguments.collect()
    }
}
