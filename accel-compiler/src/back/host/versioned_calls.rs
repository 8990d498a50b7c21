//! Prints a function's two copies, and the test between them.

use super::printer::{Printer, descriptor_name, is_hoistable_item, local, verbatim};
use super::spans::Settler;
use crate::back::rust;
use crate::ir::capture::Extent;
use crate::ir::host::{Outline, SmallCall, Stmt};
use crate::ir::{Binary, Kernel};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;

impl Printer<'_> {
    pub(super) fn versioned_call(
        &mut self,
        call: &SmallCall,
        parts: &[Stmt],
        block: &mut syn::Block,
    ) {
        let mut plain =
            syn::Block { brace_token: block.brace_token, stmts: self.statements(&parts[1]) };
        self.body(&parts[0], block);
        [&mut plain, block].into_iter().for_each(|copy| Settler.visit_block_mut(copy));
        let items: Vec<_> =
            block.stmts.extract_if(.., |statement| is_hoistable_item(statement)).collect();
        let watched = match self.plan.host.signature.outline.as_ref().filter(|_| call.is_outlined) {
            Some(outline) => self.outlined(outline, block),
            None => block.to_token_stream(),
        };
        let (before, condition) =
            (call.has_calls.then(|| self.start_turns()), self.is_small_call(call));
        let both = verbatim(quote!(#before if #condition #plain else #watched));
        block.stmts = items.into_iter().chain([both]).collect();
    }

    /// The body as a closure that is never inlined.
    fn outlined(&self, Outline { output, parameters }: &Outline, body: &syn::Block) -> TokenStream {
        let (runtime, (names, parameters)): (_, (Vec<_>, Vec<_>)) =
            (self.runtime, parameters.iter().cloned().unzip());
        match names.is_empty() {
            true => quote!({ #runtime::aside(move || -> #output #body) }),
            false => {
                quote!({ #runtime::aside(move || (move |#(#parameters),*| -> #output #body)(#(#names),*)) })
            }
        }
    }

    /// If it holds, the call has been counted.
    fn is_small_call(&self, call: &SmallCall) -> TokenStream {
        let (runtime, descriptor, turns) = (self.runtime, descriptor_name(), local("turns"));
        let sizes =
            call.kernels.iter().map(|&kernel| self.size_at_entry(&self.plan.kernels[kernel]));
        let (mut tests, empties): (Vec<_>, Vec<_>) = sizes.unzip();
        tests.extend(call.has_calls.then(|| quote!(#turns.are_idle(false))));
        let count = match call.kernels[..] {
            _ if !call.is_regular => None,
            _ if !self.plan.host.signature.is_generic => Some(quote!(counts_small_call())),
            [only] => {
                let chosen = self.chosen_instance(only);
                Some(quote!(counts_small_call_of(#chosen)))
            }
            _ => None,
        };
        let is_free = match count {
            _ if !self.is_counted => quote!(!#runtime::is_offered()),
            Some(count) => {
                quote!((#runtime::is_unwatched() || #(!#empties &&)* #descriptor.#count))
            }
            None => quote!(#runtime::is_unwatched()),
        };
        quote!(#(#tests &&)* #is_free)
    }

    /// Whether it will be small, and whether it will be empty.
    fn size_at_entry(&self, kernel: &Kernel) -> (TokenStream, TokenStream) {
        let (runtime, size, captures) = (self.runtime, rust::Size::of(kernel), &kernel.captures);
        let values = captures.scalars.iter().map(|(input, _)| match size.inputs.contains(&input) {
            true => {
                let value = self.extent(&captures.forecasts[input].extent);
                quote!(#runtime::Value::of(&#value))
            }
            false => quote!(#runtime::Value::NONE),
        });
        let values: Vec<_> = values.collect();
        let test = |formula| self.evaluate(formula, quote!(bool), quote!(&[#(#values),*]));
        (test(&size.is_small), test(&size.is_empty))
    }

    /// An `i64`.
    pub(super) fn extent(&self, extent: &Extent) -> TokenStream {
        let runtime = self.runtime;
        match extent {
            Extent::Number(number) => quote!((#number)),
            Extent::Given(path) => {
                let place = self.place(path);
                quote!(#runtime::Value::of(&#place).bits().cast_signed())
            }
            Extent::Item(items, index) => {
                let (items, index) = (self.place(items), self.extent(index));
                let item = quote!(<[_]>::get(&#items[..], #index as ::core::primitive::usize));
                quote!(#runtime::Value::of_option(#item).bits().cast_signed())
            }
            Extent::Binary(operator, a, b) => {
                let (a, b) = (self.extent(a), self.extent(b));
                match operator {
                    Binary::Add => quote!(#a.wrapping_add(#b)),
                    Binary::Sub => quote!(#a.wrapping_sub(#b)),
                    Binary::Mul => quote!(#a.wrapping_mul(#b)),
                    Binary::Div => quote!(#a.checked_div(#b).unwrap_or(0)),
                    Binary::Rem => quote!(#a.checked_rem(#b).unwrap_or(0)),
                    Binary::Shl => quote!(#a.wrapping_shl(#b as ::core::primitive::u32)),
                    Binary::Shr => quote!(#a.wrapping_shr(#b as ::core::primitive::u32)),
                    Binary::And => quote!((#a & #b)),
                    Binary::Or => quote!((#a | #b)),
                    Binary::Xor => quote!((#a ^ #b)),
                    Binary::Min => quote!(::core::cmp::min(#a, #b)),
                    Binary::Max => quote!(::core::cmp::max(#a, #b)),
                }
            }
        }
    }
}
