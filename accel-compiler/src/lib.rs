//! The compiler behind `#[accel::kernels]`. Depend on `accel-kernels` instead of this crate.
//!
//! `front` turns each loop into `ir`, `analysis` finds out what is true of it, `passes` decide
//! what it becomes, and `back` prints that.

#![forbid(unsafe_code)]

extern crate proc_macro;

mod analysis;
mod back;
#[cfg(any(test, feature = "__check"))]
#[doc(hidden)]
pub mod check;
mod diagnostic;
mod element;
mod expansion;
pub mod explain;
mod front;
mod ir;
mod location;
mod passes;
mod pipeline;
#[cfg(test)]
mod tests;
mod verdicts;

use expansion::Expansion;
use front::directives::Options;
use front::{Invocation, depth};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{ImplItem, Item, TraitItem};

/// Expands the attribute. The item is always emitted, even beside errors, so that editors see it.
pub fn expand(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    // What we cannot parse is rustc's to judge.
    let is_deep = depth::is_too_deep(tokens.clone());
    let shallow = if is_deep { depth::hide_deep_bodies(tokens.clone()) } else { tokens.clone() };
    let Ok(mut item) = front::groups::parse_item(shallow) else { return tokens };
    let mut errors = Vec::new();
    let (options, invocation) =
        (Options::parse(arguments, &mut errors), Invocation::of_this_process());
    let expansion = Expansion { options: &options, invocation: invocation.as_ref() };
    match &mut item {
        Item::Fn(function) => {
            expansion.function(&mut function.attrs, &function.sig, &mut function.block)
        }
        Item::Impl(_) | Item::Trait(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
            expand_members(&mut item, &expansion);
        }
        // A function without a body.
        Item::Verbatim(_) => {}
        _ => {
            let message = "`kernels` goes on a function, an `impl`, a `trait` or an inline `mod`";
            errors.push(syn::Error::new(Span::call_site(), message));
        }
    }
    let mut output = item.into_token_stream();
    if is_deep {
        output = depth::reveal(output);
    }
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
}

/// Expands `#[derive(accel::Element)]`.
pub fn derive_element(tokens: TokenStream) -> TokenStream {
    element::derive(tokens).unwrap_or_else(syn::Error::into_compile_error)
}

fn expand_members(item: &mut Item, expansion: &Expansion) {
    match item {
        Item::Fn(function) if !is_annotated(&function.attrs) => {
            expansion.function(&mut function.attrs, &function.sig, &mut function.block);
        }
        Item::Impl(block) if !is_annotated(&block.attrs) => {
            for member in &mut block.items {
                if let ImplItem::Fn(method) = member
                    && !is_annotated(&method.attrs)
                {
                    expansion.function(&mut method.attrs, &method.sig, &mut method.block);
                }
            }
        }
        Item::Trait(definition) if !is_annotated(&definition.attrs) => {
            for member in &mut definition.items {
                if let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(block), .. }) =
                    member
                    && !is_annotated(attrs)
                {
                    expansion.function(attrs, sig, block);
                }
            }
        }
        Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. })
            if !is_annotated(attrs) =>
        {
            items.iter_mut().for_each(|item| expand_members(item, expansion));
        }
        _ => {}
    }
}

/// An attribute further in brings its own options, and is expanded later.
fn is_annotated(attributes: &[syn::Attribute]) -> bool {
    let mut names = attributes.iter().filter_map(|attribute| attribute.path().segments.last());
    names.any(|name| name.ident == "kernels")
}
