//! Type and const parameters: what they stand for at some place, and what their bounds say.

use super::Program;
use crate::front::source::{ItemId, ItemKind, Meaning, Namespace, ScopeId};
use crate::front::types::{Head, Table, Ty};
use std::rc::Rc;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, GenericParam, PathArguments, TypeParamBound};

/// What names mean at some place in the source.
#[derive(Clone)]
pub struct Context {
    pub scope: ScopeId,
    pub self_ty: Option<Ty>,
    /// With what they stand for: a trait's `Self`, those of the `impl` or trait, then a function's.
    pub generics: Vec<(syn::Ident, Ty)>,
    /// The lists that declared them.
    declarations: Vec<Rc<syn::Generics>>,
}

/// What a bound says of types, beyond naming a trait.
#[derive(Clone)]
pub enum Demand {
    Equal(Ty, Ty),
    /// Iterating over the first gives the second.
    Yields(Ty, Ty),
    /// The first is collected from the second.
    Collects(Ty, Ty),
    /// The same, but the items may be references to its elements.
    Extends(Ty, Ty),
    /// The first is the sum or product of the second.
    Totals(Ty, Ty),
    /// The first is made `From` the second.
    Converts(Ty, Ty),
    /// The `Output` of this trait for these arguments is the type.
    Output(ItemId, Vec<Ty>, Ty),
}

/// Gives what the parameter at this position stands for.
pub type Argument<'a> = dyn FnMut(usize, &GenericParam, &mut Table) -> Ty + 'a;

impl Context {
    pub fn at(scope: ScopeId) -> Self {
        Self { scope, self_ty: None, generics: Vec::new(), declarations: Vec::new() }
    }

    pub fn parameter(&self, path: &syn::Path) -> Option<&Ty> {
        let first = &path.segments.first()?.ident;
        if first == "Self" {
            return self.self_ty.as_ref();
        }
        self.generics.iter().rev().find(|(name, _)| name == first).map(|(_, ty)| ty)
    }

    /// The declared type of a const parameter.
    pub fn const_type(&self, name: &syn::Ident) -> Option<syn::Type> {
        let mut all = self.declarations.iter().flat_map(|generics| generics.const_params());
        all.find(|parameter| parameter.ident == *name).map(|parameter| parameter.ty.clone())
    }

    pub fn declare(
        &mut self,
        generics: &syn::Generics,
        table: &mut Table,
        argument: &mut Argument,
    ) {
        for (name, parameter) in parameter_names(generics) {
            let ty = argument(self.generics.len(), parameter, table);
            self.generics.push((name.clone(), ty));
        }
        if !generics.params.is_empty() || generics.where_clause.is_some() {
            self.declarations.push(Rc::new(generics.clone()));
        }
    }

    /// The context inside a type's declaration.
    pub fn of_type(item: ItemId, generics: &syn::Generics, arguments: &[Ty]) -> Self {
        let names = parameter_names(generics).map(|(name, _)| name.clone());
        Self { generics: names.zip(arguments.iter().cloned()).collect(), ..Self::at(item.scope) }
    }

    pub fn arguments(&self) -> Vec<Ty> {
        self.generics.iter().map(|(_, ty)| ty.clone()).collect()
    }

    /// Each bounded type with the path of one of its traits.
    pub fn bounds(&self) -> Vec<(syn::Type, &syn::Path)> {
        let mut all = Vec::new();
        for generics in &self.declarations {
            let inline = generics.type_params().map(|parameter| {
                let name = &parameter.ident;
                (
                    syn::Type::Path(syn::TypePath {
                        attrs: Vec::new(),
                        qself: None,
                        path: name.clone().into(),
                    }),
                    &parameter.bounds,
                )
            });
            let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            let written = predicates.filter_map(|predicate| match predicate {
                syn::WherePredicate::Type(bounded) => {
                    Some((bounded.bounded_ty.clone(), &bounded.bounds))
                }
                _ => None,
            });
            for (ty, bounds) in inline.chain(written) {
                all.extend(trait_paths(bounds).map(|path| (ty.clone(), path)));
            }
        }
        all
    }
}

pub fn trait_paths<'b>(
    bounds: impl IntoIterator<Item = &'b TypeParamBound>,
) -> impl Iterator<Item = &'b syn::Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}

pub fn parameter_names(
    generics: &syn::Generics,
) -> impl Iterator<Item = (&syn::Ident, &GenericParam)> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(ty) => Some((&ty.ident, parameter)),
        GenericParam::Const(constant) => Some((&constant.ident, parameter)),
        GenericParam::Lifetime(_) => None,
    })
}

/// Turns each `impl Trait` among the parameters into a type parameter.
pub fn with_named_parameters(mut signature: syn::Signature) -> syn::Signature {
    struct Namer<'g>(&'g mut syn::Generics);
    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut syn::Type) {
            visit_mut::visit_type_mut(self, ty);
            if let syn::Type::ImplTrait(anonymous) = ty {
                let name = quote::format_ident!("Impl{}", self.0.params.len());
                let bounds = std::mem::take(&mut anonymous.bounds);
                self.0
                    .params
                    .push(GenericParam::Type(syn::TypeParam { bounds, ..name.clone().into() }));
                *ty = syn::Type::Path(syn::TypePath {
                    attrs: Vec::new(),
                    qself: None,
                    path: name.into(),
                });
            }
        }
    }
    signature
        .inputs
        .iter_mut()
        .for_each(|input| Namer(&mut signature.generics).visit_fn_arg_mut(input));
    signature
}

impl Program<'_> {
    /// The context of the items of `scope`, which may be an `impl` or a trait.
    pub fn context_in(
        &self,
        scope: ScopeId,
        table: &mut Table,
        argument: &mut Argument,
    ) -> Context {
        match self.krate.owner(scope) {
            Some(owner) => Context { scope, ..self.context_of(owner, table, argument) },
            None => Context::at(scope),
        }
    }

    /// The context of the header of an `impl` or a trait.
    pub fn context_of(&self, owner: ItemId, table: &mut Table, argument: &mut Argument) -> Context {
        let mut context = Context { self_ty: Some(Ty::opaque("Self")), ..Context::at(owner.scope) };
        if self.krate.kind(owner) == ItemKind::Impl {
            if let Some(header) = self.krate.header::<syn::ItemImpl>(owner) {
                context.declare(&header.generics, table, argument);
                context.self_ty = Some(self.ty(&header.self_ty, &context, table));
            }
        } else if let Some(header) = self.krate.header::<syn::ItemTrait>(owner) {
            let own = syn::Ident::new("Self", proc_macro2::Span::call_site());
            let bound =
                syn::TraitBound { path: header.ident.clone().into(), ..syn::parse_quote!(Sized) };
            let bounds = [TypeParamBound::Trait(bound)].into_iter().collect();
            let params =
                [GenericParam::Type(syn::TypeParam { bounds, ..own.into() })].into_iter().collect();
            context.declare(&syn::Generics { params, ..Default::default() }, table, argument);
            context.self_ty = context.arguments().pop();
            context.declare(&header.generics, table, argument);
        }
        context
    }

    /// The traits that the context's bounds name, with their supertraits, and whether that is all.
    pub fn bound_traits(&self, context: &Context) -> (Vec<ItemId>, bool) {
        let mut pending: Vec<_> =
            context.bounds().into_iter().map(|(_, path)| (context.scope, path.clone())).collect();
        let (mut all, mut is_complete) = (Vec::new(), true);
        while let Some((scope, path)) = pending.pop() {
            match self.krate.resolve(scope, &path, Namespace::Types).0 {
                Meaning::Item(found) if !all.contains(&found) => {
                    all.push(found);
                    let header = self.krate.header::<syn::ItemTrait>(found);
                    is_complete &= header.is_some();
                    pending.extend(
                        header
                            .iter()
                            .flat_map(|h| trait_paths(&h.supertraits))
                            .map(|path| (found.scope, path.clone())),
                    );
                }
                Meaning::Item(_) | Meaning::Std(_) => {}
                _ => is_complete = false,
            }
        }
        (all, is_complete)
    }

    pub fn demands(&self, context: &Context, table: &mut Table) -> Vec<Demand> {
        let bounds = context.bounds().into_iter();
        bounds
            .filter_map(|(ty, path)| {
                self.demand(self.ty(&ty, context, table), path, context, table)
            })
            .collect()
    }

    /// These only guide inference, so the last name of the path is enough to go by.
    pub(super) fn demand(
        &self,
        ty: Ty,
        bound: &syn::Path,
        context: &Context,
        table: &mut Table,
    ) -> Option<Demand> {
        let last = bound.segments.last()?;
        let argument = match &last.arguments {
            PathArguments::Parenthesized(call) => {
                let mut types: Vec<_> =
                    call.inputs.iter().map(|input| self.ty(&input.ty, context, table)).collect();
                types.push(self.result_ty(&call.output, context, table));
                return Some(Demand::Equal(ty, Ty::new(Head::Callable, types)));
            }
            PathArguments::AngleBracketed(list) => {
                list.args.iter().find_map(|argument| match argument {
                    GenericArgument::Type(ty)
                    | GenericArgument::AssocType(syn::AssocType { ty, .. }) => Some(ty),
                    _ => None,
                })?
            }
            PathArguments::None => return None,
        };
        let demand = match &*last.ident.to_string() {
            name if name.ends_with("Iterator") && name != "FromIterator" => Demand::Yields,
            "FromIterator" => Demand::Collects,
            "Extend" => Demand::Extends,
            "Sum" | "Product" => Demand::Totals,
            "From" => Demand::Converts,
            _ => return None,
        };
        Some(demand(ty, self.ty(argument, context, table)))
    }
}
