//! The impls that the derives of `std` write, as source text.

use super::{Program, parameter_names};
use crate::front::source::ItemId;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// A struct, or a variant of an enum.
struct Form<'d> {
    path: TokenStream,
    fields: &'d syn::Fields,
    is_default: bool,
}

impl Form<'_> {
    fn each(&self, value: impl Fn(usize) -> TokenStream) -> TokenStream {
        let (path, members, values) = (&self.path, self.fields.members(), (0..).map(value));
        quote!(#path { #(#members: #values),* })
    }

    fn pattern(&self, prefix: &str) -> TokenStream {
        self.each(|position| name(prefix, position))
    }
}

fn name(prefix: &str, position: usize) -> TokenStream {
    let name = format_ident!("{prefix}{position}");
    quote!(#name)
}

impl Program<'_> {
    /// Whether a derive wrote the function.
    pub fn is_derived(&self, function: ItemId) -> bool {
        let owner = self.krate.owner(function.scope);
        owner.is_some() && self.derived.borrow().values().any(|&made| made == owner)
    }

    pub(super) fn derived_impl(&self, ty: ItemId, definition: ItemId) -> Option<ItemId> {
        let name = self.krate.name(definition);
        (self.krate.is_model(definition.scope) && self.krate.derives(ty, &name)).then_some(())?;
        let known = self.derived.borrow().get(&(ty, definition)).copied();
        let made = known.unwrap_or_else(|| {
            let (declared, is_copy) = (self.krate.parse(ty).ok()?, self.krate.derives(ty, "Copy"));
            self.krate.add_impl(ty, &derive(&declared, &name, is_copy)?.to_string())
        });
        self.derived.borrow_mut().insert((ty, definition), made);
        made
    }
}

/// Where the variant of `value` stands in a derived order.
fn rank(declared: &syn::DeriveInput, forms: &[Form]) -> Option<TokenStream> {
    let syn::Data::Enum(data) = &declared.data else { return Some(quote!(0)) };
    if data.variants.iter().any(|variant| variant.discriminant.is_some()) {
        return forms.iter().all(|form| form.fields.is_empty()).then(|| quote!(*value as isize));
    }
    let (paths, ranks) = (forms.iter().map(|form| &form.path), 0..forms.len() as isize);
    Some(quote!(match value { #(#paths { .. } => #ranks),* }))
}

fn derive(declared: &syn::DeriveInput, derived: &str, is_copy: bool) -> Option<TokenStream> {
    let forms: Vec<_> = match &declared.data {
        syn::Data::Struct(data) => {
            vec![Form { path: quote!(Self), fields: &data.fields, is_default: true }]
        }
        syn::Data::Enum(data) => {
            let forms =
                data.variants.iter().map(|syn::Variant { attrs, ident, fields, .. }| {
                    let is_default =
                        attrs.iter().any(|attribute| attribute.path().is_ident("default"));
                    Form { path: quote!(Self::#ident), fields, is_default }
                });
            forms.collect()
        }
        syn::Data::Union(_) => return None,
    };
    let (left, right) =
        (forms.iter().map(|form| form.pattern("a")), forms.iter().map(|form| form.pattern("b")));
    let (path, function) = match derived {
        // Its fields' own `clone` is not called.
        "Clone" if is_copy && declared.generics.type_params().next().is_none() => (
            quote!(clone::Clone),
            quote!(
                fn clone(&self) -> Self {
                    *self
                }
            ),
        ),
        "Clone" => {
            let clones = forms.iter().map(|form| {
                form.each(|at| {
                    let field = name("a", at);
                    quote!(::std::clone::Clone::clone(#field))
                })
            });
            (
                quote!(clone::Clone),
                quote!(fn clone(&self) -> Self { match self { #(#left => #clones),* } }),
            )
        }
        "Default" => {
            let value = forms
                .iter()
                .find(|form| form.is_default)?
                .each(|_| quote!(::std::default::Default::default()));
            (quote!(default::Default), quote!(fn default() -> Self { #value }))
        }
        "PartialEq" => {
            let tests = forms.iter().map(|form| {
                let [a, b] =
                    ["a", "b"].map(|prefix| (0..form.fields.len()).map(move |at| name(prefix, at)));
                quote!(true #(&& *#a == *#b)*)
            });
            let arms = quote!(#((#left, #right) => #tests,)* _ => false);
            (
                quote!(cmp::PartialEq),
                quote!(fn eq(&self, other: &Self) -> bool { match (self, other) { #arms } }),
            )
        }
        "PartialOrd" | "Ord" => {
            let (ordering, rank) = (quote!(::std::cmp::Ordering), rank(declared, &forms)?);
            let (path, method, wrap, result) = match derived {
                "Ord" => (quote!(cmp::Ord), quote!(cmp), quote!(), ordering.clone()),
                _ => (
                    quote!(cmp::PartialOrd),
                    quote!(partial_cmp),
                    quote!(Some),
                    quote!(Option<#ordering>),
                ),
            };
            let steps = forms.iter().map(|form| {
                let [a, b] =
                    ["a", "b"].map(|prefix| (0..form.fields.len()).map(move |at| name(prefix, at)));
                quote!({
                    #(match ::std::#path::#method(#a, #b) { #wrap(#ordering::Equal) => {} order => return order })*
                    #wrap(#ordering::Equal)
                })
            });
            let function = quote!(fn #method(&self, other: &Self) -> #result {
                let rank = |value: &Self| -> isize { #rank };
                match (self, other) { #((#left, #right) => #steps,)* _ => #wrap(::std::cmp::Ord::cmp(&rank(self), &rank(other))) }
            });
            (path, function)
        }
        _ => return None,
    };
    let parameters = parameter_names(&declared.generics).map(|(name, parameter)| match parameter {
        syn::GenericParam::Const(syn::ConstParam { ty, .. }) => quote!(const #name: #ty),
        _ => quote!(#name),
    });
    let (ty, names) = (&declared.ident, parameter_names(&declared.generics).map(|(name, _)| name));
    Some(quote!(impl<#(#parameters),*> ::std::#path for #ty<#(#names),*> { #function }))
}
