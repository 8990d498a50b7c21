//! Shows the runtime what a loop left when it ran as written, for `ACCEL_COMPARE`.

use super::printer::{Printer, local};
use super::spans::settled;
use crate::ir::capture::{Root, Shape};
use crate::ir::host::{Launch, Site};
use crate::ir::{Kernel, number};
use proc_macro2::TokenStream;
use quote::quote;

impl Printer<'_> {
    pub(super) fn new_watch(&self, launch: &Launch) -> Option<TokenStream> {
        let kernel = &self.plan.kernels[launch.kernel];
        let (runtime, watch, is_vouched) =
            (self.runtime, local("watch"), kernel.remarks.vouched.is_some());
        (launch.site != Site::Resting)
            .then(|| quote!(let mut #watch = #runtime::Watch::new(#is_vouched);))
    }

    pub(super) fn start_watch(&self, launch: &Launch) -> Option<TokenStream> {
        let kernel = &self.plan.kernels[launch.kernel];
        let counts = made_arrays(kernel).filter_map(|(array, output)| {
            let slot = number(kernel.captures.outputs[output].kept?) as usize;
            Some(quote!((#array, #slot)))
        });
        let watch = local("watch");
        (launch.site != Site::Resting).then(|| quote!(#watch.start(&[#(#counts),*]);))
    }

    /// The loop as written, with the same value.
    pub(super) fn watched(&self, launch: &Launch, original: &syn::Expr) -> TokenStream {
        let (kernel, runtime, original) =
            (&self.plan.kernels[launch.kernel], self.runtime, settled(original));
        // A `move` closure may drop what the loop wrote.
        if launch.nest.has_move || launch.site == Site::Resting {
            return original;
        }
        let (captures, [watch, trial, value]) =
            (&kernel.captures, ["watch", "trial", "value"].map(local));
        let seeds = kernel.seeds().map(|seed| (seed, self.place(&captures.scalars[seed])));
        let result = match captures.result {
            Some(Shape::Scalar(slot)) => Some((slot, quote!(#value))),
            _ => None,
        };
        let scalars = seeds.chain(result).map(|(slot, place)| {
            let slot = number(slot) as usize;
            quote!(#trial.scalar(#slot, #runtime::Value::of(&#place));)
        });
        let made = made_arrays(kernel).map(|(array, _)| array);
        let outputs = made_arrays(kernel).filter_map(|(array, output)| {
            let is_result = captures.result == Some(Shape::Output(output));
            let vec = captures.outputs[output].vec.as_ref().map(|vec| self.place(vec));
            let vec = vec.or(is_result.then(|| quote!(#value)))?;
            Some(quote!(#trial.output(#array, &#vec);))
        });
        // The arrays are live: a loop that consumes one that it writes makes no kernel.
        quote!(match { #original } {
            #value => {
                if let ::core::option::Option::Some(#trial) = #watch.end() {
                    unsafe { #trial.arrays(&[#(#made),*]) };
                    #(#scalars)*
                    #(#outputs)*
                }
                #value
            }
        })
    }
}

/// The runtime's position of each array that holds new elements, with that of its output.
fn made_arrays(kernel: &Kernel) -> impl Iterator<Item = (usize, usize)> {
    let arrays = kernel.captures.arrays.values().enumerate();
    arrays.filter_map(|(array, path)| match path.root {
        Root::Output(output) => Some((array, output)),
        _ => None,
    })
}
