//! What a launch makes: the elements that it adds to `Vec`s, and its value.

use super::printer::{Printer, local};
use super::routes::tokens;
use super::shapes::{result_name, vec_name};
use crate::back::rust;
use crate::ir::capture::{Captures, Shape};
use crate::ir::{Kernel, Value, number};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

impl Printer<'_> {
    /// Makes room for what the loop adds to each `Vec`.
    pub(super) fn outputs(
        &self,
        kernel: &Kernel,
        sizes: &[Value],
        decline: TokenStream,
    ) -> TokenStream {
        if sizes.is_empty() {
            return TokenStream::new();
        }
        let (runtime, [all, scalars], count) =
            (self.runtime, ["sizes", "scalars"].map(local), sizes.len());
        let function = tokens(&rust::sizes(kernel, sizes));
        let tails = kernel.captures.outputs.iter().enumerate().map(|(position, output)| {
            let vec = output.vec.as_ref().map_or_else(|| vec_name(position).to_token_stream(), |vec| self.place(vec));
            let (tail, blank, size) = (local(&format!("tail{position}")), self.build(&output.blank, sizes), sizes.iter().position(|&size| size == output.count));
            let new = if output.kept.is_some() { quote!(for_at_most) } else { quote!(new) };
            quote! {
                let #tail = #runtime::Tail::#new(&mut #vec, #all[#size], || ::core::convert::identity(::core::option::Option::Some(#blank)));
                let ::core::option::Option::Some(mut #tail) = #tail else { #decline };
            }
        });
        quote! {
            let mut #all = [0; #count];
            if !{ use ::core::primitive::*; use #runtime as __rt; #function __measure(&#scalars, &mut #all) } { #decline }
            #(#tails)*
        }
    }

    /// Repeats an `attempt` that has guessed too little room. That gets the code to run before it keeps its elements.
    pub(super) fn until_there_is_room(
        &self,
        kernel: &Kernel,
        sizes: &[Value],
        attempt: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let [all, scalars, given] = ["sizes", "scalars", "given"].map(local);
        let guesses = kernel.captures.outputs.iter().filter_map(|output| {
            let [room, kept] = [output.room?, output.kept?].map(|slot| number(slot) as usize);
            let size = sizes.iter().position(|&size| size == output.count);
            let is_short = quote!(#scalars[#kept].bits() > #all[#size] as ::core::primitive::u64);
            Some((is_short, quote!(#given[#room] = #scalars[#kept];)))
        });
        let (are_short, raise): (Vec<_>, Vec<_>) = guesses.unzip();
        if are_short.is_empty() {
            return attempt(TokenStream::new());
        }
        let label = syn::Lifetime::new("'__room", proc_macro2::Span::mixed_site());
        let attempt =
            attempt(quote!(if #(#are_short)||* { #(#raise)* #scalars = #given; continue #label; }));
        quote!(#label: loop { let mut #given = #scalars; #attempt break #label; })
    }

    /// What checks the types of the results before the launch, and what delivers them after it.
    pub(super) fn results(
        &self,
        kernel: &Kernel,
        lends: &TokenStream,
        decline: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let (runtime, [scalars, fetch]) = (self.runtime, ["scalars", "fetch"].map(local));
        let stores = kernel.seeds().map(|seed| {
            let (slot, place) = (number(seed) as usize, self.place(&kernel.captures.scalars[seed]));
            quote!(#scalars[#slot].store(&mut #place);)
        });
        let Captures { result, rebuilt, .. } = &*kernel.captures;
        if result.is_none() && rebuilt.is_empty() {
            return (TokenStream::new(), quote!(#(#stores)* ::core::option::Option::Some(())));
        }
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for part in result.iter().chain(rebuilt.iter().map(|(_, shape)| shape)).flat_map(Shape::all)
        {
            let (&Shape::Scalar(slot)
            | &Shape::Choice(slot, _)
            | &Shape::Item(_, slot)
            | &Shape::Advanced(_, slot)) = part
            else {
                continue;
            };
            let (position, ty) = (
                number(slot) as usize,
                tokens(&format!("::core::primitive::{}", kernel.nest.inputs[slot].ty)),
            );
            names.push(result_name(slot));
            values.push(if let Shape::Scalar(_) = part {
                quote!(#scalars[#position].get()?)
            } else {
                quote!(#scalars[#position].get::<#ty>()?)
            });
        }
        let value = result.as_ref().map_or(quote!(()), |shape| self.build(shape, &[]));
        let assignments = rebuilt.iter().map(|(path, shape)| {
            let (place, value) = (self.place(path), self.build(shape, &[]));
            quote!(#place = #value;)
        });
        let check = quote! {
            let #fetch = |#scalars: &[#runtime::Value]| ::core::option::Option::Some((#(#values,)*));
            if #fetch(&#scalars).is_none() { #decline }
        };
        let deliver = quote! {
            #(#stores)*
            #lends
            let (#(#names,)*) = #fetch(&#scalars).expect("accel: bug: a result changed its type");
            #(#assignments)*
            ::core::option::Option::Some(#value)
        };
        (check, deliver)
    }
}
