//! Prints the expressions that build a loop's value, and blanks.

use super::printer::{Printer, local};
use super::routes::{substitute, tokens};
use crate::ir::capture::{Constructor, Shape};
use crate::ir::{Const, InputId, Value, number};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

pub fn result_name(slot: InputId) -> syn::Ident {
    local(&format!("result{}", number(slot)))
}

pub fn vec_name(output: usize) -> syn::Ident {
    local(&format!("vec{output}"))
}

impl Printer<'_> {
    /// `sizes` are the values in `__sizes`. A blank may return `None` from a closure around it.
    pub(super) fn build(&self, shape: &Shape, sizes: &[Value]) -> TokenStream {
        let (runtime, build) = (self.runtime, |shape| self.build(shape, sizes));
        match shape {
            Shape::Zero => quote!(#runtime::Value::from_bits(0)?),
            Shape::Scalar(slot) => result_name(*slot).to_token_stream(),
            Shape::Tuple(parts) => {
                let parts = parts.iter().map(build);
                quote!((#(#parts,)*))
            }
            Shape::Array(parts) => {
                let parts = parts.iter().map(build);
                quote!([#(#parts),*])
            }
            Shape::Struct(constructor, fields) => {
                let (members, parts) = (
                    fields.iter().map(|(member, _)| member),
                    fields.iter().map(|(_, part)| build(part)),
                );
                match constructor {
                    Constructor::Literal(path) => {
                        [tokens(path), quote!({ #(#members: #parts),* })].into_iter().collect()
                    }
                    Constructor::Derived(path) => {
                        [tokens(path), quote!(::__accel_new((#(#parts,)*)))].into_iter().collect()
                    }
                    Constructor::Host(expression) => substitute(tokens(expression), &|name| {
                        fields
                            .iter()
                            .find(|(member, _)| *member == syn::Member::Named(name.clone()))
                            .map(|(_, part)| build(part))
                    }),
                }
            }
            Shape::Choice(tag, cases) => {
                self.choice_of(result_name(*tag).to_token_stream(), cases, sizes)
            }
            Shape::Item(column, index) => self.item(column, &result_name(*index)),
            Shape::Advanced(pointer, by) => {
                let (pointer, by) = (self.place(pointer), result_name(*by));
                quote!(#pointer.wrapping_add(#by))
            }
            Shape::Output(position) => vec_name(*position).to_token_stream(),
            Shape::Vec(length, element) => {
                let (all, position, element) =
                    (local("sizes"), sizes.iter().position(|size| size == length), build(element));
                quote!(#runtime::filled(#all[#position], || ::core::convert::identity(::core::option::Option::Some(#element)))?)
            }
        }
    }

    pub(super) fn choice_of(
        &self,
        tag: TokenStream,
        cases: &[(Const, Shape)],
        sizes: &[Value],
    ) -> TokenStream {
        let arms = cases.iter().enumerate().map(|(position, (tag, shape))| {
            let pattern =
                if position + 1 == cases.len() { quote!(_) } else { tokens(&tag.to_string()) };
            let value = self.build(shape, sizes);
            quote!(#pattern => #value)
        });
        quote!(match #tag { #(#arms),* })
    }
}
