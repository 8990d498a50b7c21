//! Asks whether a loop is small, before anything is prepared for its launch.

use super::printer::{Printer, descriptor_name, local, region};
use super::routes::tokens;
use super::spans::settled;
use crate::back::rust;
use crate::ir::capture::Root;
use crate::ir::host::{Access, Launch, Places, Site};
use crate::ir::{State, number};
use proc_macro2::TokenStream;
use quote::quote;

/// rustc's borrow check takes quadratic time in one body, so beyond this each launch is a closure.
/// That costs a short loop a call, and keeps its variables in memory.
const MOST_INLINE_LAUNCHES: usize = 12;

/// The test of whether a loop may run as written at once.
struct Shortcut {
    /// Declares `kernel`, `sizes` and `is_tracked`.
    before: TokenStream,
    /// If it holds, the run has been counted.
    condition: TokenStream,
    inputs: Vec<TokenStream>,
    work: TokenStream,
}

impl Printer<'_> {
    /// The position of the loop's kernel for the function's type arguments, or else of its first.
    pub(super) fn chosen_instance(&self, position: usize) -> TokenStream {
        let others = self.plan.instances(&self.plan.kernels[position]).into_iter().skip(1);
        let (positions, tests): (Vec<_>, Vec<_>) =
            others.map(|(position, other)| (position, self.is_instance(other))).unzip();
        quote!(#(if #tests { #positions } else)* { #position })
    }

    fn shortcut(&self, launch: &Launch) -> Shortcut {
        let (kernel, runtime, function) =
            (&self.plan.kernels[launch.kernel], self.runtime, descriptor_name());
        let [chosen, sizes, is_tracked] = ["kernel", "sizes", "is_tracked"].map(local);
        let inputs = kernel.captures.scalars.iter().map(|(input, path)| {
            let (slot, ty) = (number(input) as usize, kernel.nest.inputs[input].ty);
            match path.root {
                Root::Result if kernel.origin.choice.is_empty() => {
                    let ty = self.scalar_type(ty);
                    quote!(#runtime::Value::zero(#ty))
                }
                Root::Result => quote!(#function.blank(#chosen, #slot)),
                _ => self.scalar(path),
            }
        });
        let inputs: Vec<_> = inputs.collect();
        let instance = self.chosen_instance(launch.kernel);
        let homes: Places = launch.homes.iter().flatten().cloned().collect();
        let in_region = (!homes.is_empty()).then(|| {
            let (region, concern) = (region(), self.concern(Access::None, &homes));
            quote!(|| #region.tracks(#concern))
        });
        let in_arrays = kernel.places().into_iter().filter(|own| own.is_in_array());
        let in_arrays = in_arrays.map(|own| self.place(&own.place));
        let size = rust::Size::of(kernel);
        let sizing = kernel.captures.scalars.iter().zip(&inputs).map(|((input, _), value)| {
            if size.inputs.contains(&input) { value.clone() } else { quote!(#runtime::Value::NONE) }
        });
        let is_small = self.evaluate(&size.is_small, quote!(bool), quote!(&#sizes));
        let may_pass = (launch.site != Site::Resting).then(|| {
            // The loops of a fused kernel count their own runs.
            let is_uncounted =
                if kernel.origin.members.is_empty() { &size.is_empty } else { "true" };
            let is_uncounted = self.evaluate(is_uncounted, quote!(bool), quote!(&#sizes));
            quote!(&& #function.lets_pass(#chosen, #is_uncounted))
        });
        let work = self.evaluate(&format!("{} as f32", size.work), quote!(f32), quote!(&#sizes));
        let count = kernel.nest.inputs.len();
        let before = quote! {
            let #chosen = #instance;
            let #sizes: [#runtime::Value; #count] = [#(#sizing),*];
            let #is_tracked = false #in_region #(|| #in_arrays.is_tracked())*;
        };
        Shortcut { before, condition: quote!(#is_small && !#is_tracked #may_pass), inputs, work }
    }

    /// An `if` with a copy of the loop for when it is small.
    pub(super) fn plain_run(&self, launch: &Launch, original: &syn::Expr) -> TokenStream {
        let (Shortcut { before, condition, .. }, code) = (self.shortcut(launch), settled(original));
        quote!(if { #before #condition } { #code })
    }

    /// A block that gives the loop's value if the kernel ran, which is for `run` to see to.
    pub(super) fn attempt(&self, launch: &Launch, run: TokenStream) -> TokenStream {
        let (kernel, runtime, function) =
            (&self.plan.kernels[launch.kernel], self.runtime, descriptor_name());
        let [scalars, request, chosen, wish, is_tracked, outcome] =
            ["scalars", "request", "kernel", "wish", "is_tracked", "outcome"].map(local);
        let Shortcut { before, condition: may_pass, inputs, work } = self.shortcut(launch);
        let condition = kernel.origin.gpu_if.as_ref().map_or(quote!(None), |it| quote!(Some(#it)));
        let region = region();
        let is_alone = if launch.is_alone { quote!(#region.is_outermost()) } else { quote!(false) };
        let (count, waking) = (inputs.len(), self.note_waking(launch.site));
        let guards = self.confirmation(kernel);
        let attempt = quote!({
            #before
            if #wish != ::core::option::Option::Some(true) && #may_pass {
                ::core::option::Option::None
            } else {
                #runtime::cold_path();
                let #request = #runtime::LaunchRequest { function: &#function, kernel: #chosen, gpu_if: #wish, is_alone: #is_alone, work: #work, failure: ::core::option::Option::None };
                let #outcome = if #request.is_wanted(#is_tracked) {
                    let mut #scalars: [#runtime::Value; #count] = [#(#inputs),*];
                    #guards
                    #run
                } else {
                    ::core::option::Option::None
                };
                #waking
                #outcome
            }
        });
        let loops = self.plan.states.iter().filter(|state| matches!(state, State::Launched));
        let is_crowded = loops.count() > MOST_INLINE_LAUNCHES;
        let attempt = if is_crowded { quote!(#runtime::aside(|| #attempt)) } else { attempt };
        quote!({ let #wish = ::core::option::Option::#condition; #attempt })
    }

    /// One of the expressions of a `Size`, which has the type `ty`.
    pub(super) fn evaluate(
        &self,
        formula: &str,
        ty: TokenStream,
        scalars: TokenStream,
    ) -> TokenStream {
        let (runtime, name, formula) = (self.runtime, tokens("__scalars"), tokens(formula));
        quote!(({
            let #name: &[#runtime::Value; _] = #scalars;
            {
                use ::core::primitive::*;
                use #runtime as __rt;
                let __size: #ty = #formula;
                __size
            }
        }))
    }
}
