//! Puts a launch before a loop, which runs as written if the launch declines.

use super::printer::{Printer, local, region};
use super::shapes::vec_name;
use super::spans::{settled, standing_for, wrap};
use super::statements::operand_name;
use super::{lints, routes};
use crate::ir::capture::{Output, Path, Root, Shape, Step};
use crate::ir::host::{Launch, Op, Phase, Site, Stmt};
use crate::ir::{Kernel, number};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;

impl Printer<'_> {
    /// With `is_fresh`, a `Vec` that the loop makes goes straight to `DataRegion::put`.
    pub(super) fn launch(&mut self, own: &Launch, statement: &Stmt, is_fresh: bool) -> Expr {
        let (kernel, value) = (&self.plan.kernels[own.kernel], local("value"));
        let (before, operands) = self.split(statement.phase(Phase::Operands));
        let others = self.notices(&statement.phase(Phase::Before).parts);
        let is_one_vec = kernel.captures.result == Some(Shape::Output(0))
            && matches!(&*kernel.captures.outputs, [only] if only.kept.is_none());
        let attempt =
            self.attempt(own, self.run(own, statement, (is_fresh && is_one_vec).then_some(0)));
        let (releases, mut original) = self.split(statement.phase(Phase::Declined));
        let attributes = lints::take(&mut original);
        let (is_statement, runtime) = (
            matches!(original, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Block(_)),
            self.runtime,
        );
        let (watch, start) = (self.new_watch(own), self.start_watch(own));
        let plain = own.has_plain_run.then(|| self.plain_run(own, &original));
        let rest = match &mut original {
            Expr::ForLoop(each) if kernel.nest.resume.is_some() => {
                let items = settled(&each.expr);
                *each.expr = Expr::Verbatim(quote!(#runtime::resume(#items, #value)));
                let original = settled(&original);
                quote!(if #value != ::core::option::Option::Some(0usize) { #releases #start #original })
            }
            // Its counters say where it has got to.
            _ if kernel.nest.resume.is_some() => {
                let original = settled(&original);
                quote!(let _: ::core::option::Option<::core::primitive::usize> = #value; #releases #start #original)
            }
            _ => {
                let (original, watch) = (self.watched(own, &original), local("watch"));
                let refused = statement.refused().map(|block| {
                    let (transfers, mut repeat) = self.split(block);
                    lints::take(&mut repeat);
                    let repeat = settled(&repeat);
                    quote!(::core::option::Option::None if #watch.is_refused() => { #transfers #repeat })
                });
                quote!(match #value {
                    ::core::option::Option::Some(#value) => #value,
                    #refused
                    ::core::option::Option::None => {
                        #releases
                        #start
                        #original
                    }
                })
            }
        };
        let mut launch = quote!({
            #others
            #watch
            let #value = #attempt;
            #rest
        });
        if let Some(plain) = plain {
            // A closure would keep the variables that it assigns in memory, and a chain cannot jump.
            if !is_statement
                && kernel.seeds().next().is_none()
                && !self.plan.host.signature.tracks_caller
            {
                launch = quote!({ #runtime::aside(|| #launch) });
            }
            launch = quote!({ #plain else #launch });
        }
        if !own.operands.is_empty() {
            let (names, operands) =
                (own.operands.iter().copied().map(operand_name), settled(&operands));
            launch = quote!({ #before match #operands { (#(mut #names,)*) => #launch } });
        }

        if is_statement {
            Expr::Verbatim(quote!(#attributes #launch))
        } else {
            standing_for(own.nest.span, quote!(#attributes (#launch)))
        }
    }

    /// Tries a fused kernel, before the first of its loops. Those are among the `later` statements.
    pub(super) fn launch_fused(
        &self,
        own: &Launch,
        statement: &Stmt,
        later: &[Stmt],
    ) -> TokenStream {
        let member = |it: &Stmt| match it.op {
            Op::Fused { kernel, member } if kernel == own.kernel => Some(member),
            _ => None,
        };
        let members = || later.iter().filter(|it| it.all().any(|it| member(it).is_some()));
        let (kernel, allowed) = (&self.plan.kernels[own.kernel], lints::allowed_in(members()));
        let put = members().flat_map(Stmt::all).filter(|it| matches!(it.op, Op::Alloc(_)));
        let fresh =
            put.filter_map(|it| member(&it.parts[0])).find_map(|it| filled_output(kernel, it));
        let (others, watch) =
            (self.notices(&statement.phase(Phase::Before).parts), self.new_watch(own));
        let attempt = self.attempt(own, self.run(own, statement, fresh));
        let names: Vec<_> =
            (0..kernel.origin.members.len()).map(|it| fused_name(own.kernel, it)).collect();
        let none = names.iter().map(|_| quote!(::core::option::Option::None));
        quote!(#others #allowed let (#(#names,)*) = match { #watch #attempt } {
    ::core::option::Option::Some((#(#names,)*)) => (#(::core::option::Option::Some(#names),)*),
    ::core::option::Option::None => (#(#none,)*),
};)
    }

    /// The value that a fused kernel has left for a member, or else that member's own code.
    pub(super) fn unless_fused(&self, kernel: usize, member: usize, own: &mut Expr) {
        let (outcome, value) = (fused_name(kernel, member), local("value"));
        wrap(own, |own| {
            quote!(match #outcome {
                ::core::option::Option::Some(#value) => #value,
                ::core::option::Option::None => { #own }
            })
        });
    }

    /// The `fresh` output goes straight to `DataRegion::put`.
    fn run(&self, launch: &Launch, statement: &Stmt, fresh: Option<usize>) -> TokenStream {
        let (kernel, lends) =
            (&self.plan.kernels[launch.kernel], self.notices(&statement.phase(Phase::Done).parts));
        let (runtime, captures) = (self.runtime, &kernel.captures);
        let [scalars, request, done] = ["scalars", "request", "done"].map(local);
        let label = syn::Lifetime::new("'__launch", Span::mixed_site());
        let decline = |reason: &str| quote!(#request.decline(#reason); break #label ::core::option::Option::None);
        let (fetch, result) =
            self.results(kernel, &lends, decline("its value has another type than accel read"));
        let sizes: Vec<_> = captures.outputs.iter().flat_map(Output::sizes).collect();
        let reason = "there is no room for its elements, or they have another type than accel read";
        let outputs = self.outputs(kernel, &sizes, decline(reason));

        let (mut given, mut made) = (TokenStream::new(), TokenStream::new());
        let (mut columns, mut bindings, mut has_region) = (Vec::new(), Vec::new(), false);
        let mut tallies = Vec::new();
        let mut pointees = Vec::new();
        for (own, home) in
            kernel.places().iter().zip(&launch.homes).filter(|(own, _)| own.is_borrowed())
        {
            let (is_made, first) = (matches!(own.place.root, Root::Output(_)), columns.len());
            let is_fresh = fresh.map(Root::Output).as_ref() == Some(&own.place.root);
            for (route, _) in &own.columns {
                let mut arrays = captures.arrays.values().map(Path::split);
                let array = arrays.position(|(place, other)| place == own.place && other == route);
                let places: Vec<_> = home.iter().map(|place| place.of_column(route)).collect();
                let (key, places) = (routes::key(route), self.place_names(&places));
                columns.push(local(&format!("column{}", columns.len())));
                if route.iter().any(|step| matches!(step, Step::Atomics { .. })) {
                    tallies.extend(columns.last().map(routes::tally_name));
                }
                bindings.push(quote!(#runtime::Binding { array: #array, key: #key, home: #places, is_fresh: #is_fresh }));
            }
            has_region |= is_fresh || !home.is_empty();
            // Sizes may depend on what attaching measures, and outputs on sizes.
            let too_many = decline("copying its atomics would cost more than it gains");
            let attached = self.attach(kernel, own, &columns[first..], &too_many);
            if own.place.follows_raw_pointer() {
                // Its length may come from a slice that is borrowed later.
                given = quote!(#attached #given);
                pointees.extend_from_slice(&columns[first..]);
            } else {
                if is_made { &mut made } else { &mut given }.extend(attached);
            }
        }
        if captures.follows_raw_pointer() {
            let unknown = decline(
                "its stores leave gaps behind a pointer, or it may not get as far as its last element",
            );
            made.extend(quote!(if !#runtime::are_known(&[#(#pointees),*]) { #unknown }));
            let decline = decline("its pointers may lead to the same memory");
            made.extend(quote!(if !#runtime::are_apart(&[#(#columns),*]) { #decline }));
        }
        let (region, watch) = (region(), local("watch"));
        let region = if has_region { quote!(Some(&#region)) } else { quote!(None) };
        // A comparison would look at the copies of atomics once they are gone.
        let watch = if launch.site == Site::Resting || !tallies.is_empty() {
            quote!(None)
        } else {
            quote!(Some(&mut #watch))
        };
        let call = quote!(#request.launch(
            &mut #scalars,
            (&[#(#columns),*], &[#(#bindings),*]),
            ::core::option::Option::#region,
            ::core::option::Option::#watch,
        ));
        // On the user's span, so that `forbid(unsafe_code)` sees a claim that nobody has checked.
        let call =
            quote_spanned!(kernel.remarks.vouched.unwrap_or(Span::call_site())=> unsafe { #call });
        let keeps = captures.outputs.iter().enumerate().map(|(position, output)| {
            let (tail, scalars) = (local(&format!("tail{position}")), local("scalars"));
            match output.kept.map(|slot| number(slot) as usize) {
                Some(slot) => {
                    quote!(#tail.keep_first(#scalars[#slot].bits() as ::core::primitive::usize);)
                }
                None => quote!(#tail.keep();),
            }
        });
        let keeps: Vec<_> = keeps.collect();
        let vecs = (0..captures.outputs.len())
            .filter(|&position| captures.outputs[position].vec.is_none())
            .map(vec_name);
        let attempt = |retry: TokenStream| {
            quote!({
                #given
                #outputs
                #made
                let #done = #call;
                if !#done {
                    break #label ::core::option::Option::None;
                }
                #retry
                #(#keeps)*
                #(#tallies.commit();)*
            })
        };
        let attempt = self.until_there_is_room(kernel, &sizes, attempt);
        quote!(#label: {
            #fetch
            #(let mut #vecs = #runtime::Vec::new();)*
            #attempt
            #result
        })
    }
}

fn fused_name(kernel: usize, member: usize) -> syn::Ident {
    local(&format!("fused{kernel}_{member}"))
}

/// The output that is the value of this member of a fused kernel, unless it is a temporary that stays empty.
pub(super) fn filled_output(kernel: &Kernel, member: usize) -> Option<usize> {
    let Some(Shape::Tuple(values)) = &kernel.captures.result else { return None };
    let Shape::Output(output) = values[member] else { return None };
    kernel.captures.arrays.values().any(|path| path.root == Root::Output(output)).then_some(output)
}
