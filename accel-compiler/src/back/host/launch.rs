//! Puts a launch before a loop, which runs as written if the launch declines.

use super::holds::{self, Ending};
use super::mentions::Mentions;
use super::routes::tokens;
use super::shapes::{result_name, vec_name};
use super::{Editor, descriptor_name, local, unmarked};
use crate::back::rust;
use crate::front::capture::{Path, Root, Shape};
use crate::front::marks;
use crate::ir::{Value, number};
use crate::location::NodeId;
use crate::schedule::Kernel;
use crate::schedule::subjects::{Subject, is_measured};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// A subject of the kernel, with the hold that it gets.
struct Argument<'p> {
    /// What this kernel uses.
    own: &'p Subject,
    /// What the hold has, which may be more.
    held: &'p Subject,
    lasting: Option<usize>,
    hold: syn::Ident,
    facts: syn::Ident,
}

/// Takes the operands that the host evaluates out of a loop, and leaves variables there.
struct Hoister<'p> {
    wanted: &'p [NodeId],
    names: Vec<syn::Ident>,
    values: Vec<Expr>,
}

impl VisitMut for Hoister<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Some(node) = marks::node_of(expr).filter(|node| self.wanted.contains(node)) else {
            return visit_mut::visit_expr_mut(self, expr);
        };
        let name = local(&format!("operand{}", node.0));
        self.values.push(std::mem::replace(expr, Expr::Verbatim(quote!(#name))));
        self.names.push(name);
    }
}

impl<'p> Editor<'p> {
    pub(super) fn launch(&mut self, position: usize, original: &Expr) -> Expr {
        let (kernel, mut original) = (&self.plan.kernels[position], original.clone());
        let mut hoister =
            Hoister { wanted: &kernel.captures.operands, names: Vec::new(), values: Vec::new() };
        hoister.visit_expr_mut(&mut original);
        let elems = hoister
            .values
            .into_iter()
            .map(|value| syn::punctuated::Pair::Punctuated(value, Default::default()))
            .collect();
        let mut operands = Expr::Tuple(syn::ExprTuple {
            attrs: Vec::new(),
            paren_token: Default::default(),
            elems,
        });
        let before = self.opaque(&mut operands);

        let (others, attempt, value) =
            (self.release_others(kernel), self.attempt(position), local("value"));
        let mentions = Mentions::of(&original);
        let releases =
            self.end(self.touched(&mentions).map(|hold| match self.subject_in(kernel, hold) {
                Some(subject) if !subject.is_written() => (hold, Ending::Lend),
                _ => (hold, Ending::Release),
            }));
        let (is_statement, original) = (matches!(original, Expr::ForLoop(_)), unmarked(&original));
        let mut launch = quote!({
            #others
            let #value = #attempt;
            match #value {
                ::core::option::Option::Some(#value) => #value,
                ::core::option::Option::None => {
                    #releases
                    #original
                }
            }
        });
        if let (names @ [_, ..], operands) = (&*hoister.names, unmarked(&operands)) {
            launch = quote!({ #before match #operands { (#(mut #names,)*) => #launch } });
        }
        Expr::Verbatim(if is_statement { launch } else { quote!((#launch)) })
    }

    fn subject_in(&self, kernel: &'p Kernel, hold: usize) -> Option<&'p Subject> {
        kernel
            .subjects
            .iter()
            .find(|subject| subject.place == self.plan.residency.holds[hold].subject.place)
    }

    /// Releases the holds of the `Vec`s that grow, and those that may borrow from an argument.
    fn release_others(&self, kernel: &'p Kernel) -> TokenStream {
        let grown: Vec<_> =
            kernel.captures.outputs.iter().filter_map(|output| output.vec.as_ref()).collect();
        let paths = kernel
            .captures
            .arrays
            .values()
            .chain(kernel.captures.scalars.values())
            .chain(grown.iter().copied());
        let roots = paths.filter_map(Path::variable).map(|root| &self.body.bindings[root].name);
        let mentions = Mentions::of(&quote!(#(#roots;)*));
        let is_in_the_way = |&position: &usize| {
            let hold = &self.plan.residency.holds[position];
            grown.contains(&&hold.subject.place)
                || self.subject_in(kernel, position).is_none() && mentions.names_a_lender_of(hold)
        };
        self.end(
            self.live.iter().copied().filter(is_in_the_way).map(|hold| (hold, Ending::Release)),
        )
    }

    fn arguments(&self, kernel: &'p Kernel) -> Vec<Argument<'p>> {
        let holds = &self.plan.residency.holds;
        let arguments = kernel.subjects.iter().enumerate().map(|(position, own)| {
            let lasting =
                self.live.iter().copied().find(|&hold| holds[hold].subject.place == own.place);
            let hold = lasting.map_or_else(|| local(&format!("passing{position}")), holds::name);
            Argument {
                own,
                held: lasting.map_or(own, |hold| &holds[hold].subject),
                lasting,
                hold,
                facts: local(&format!("facts{position}")),
            }
        });
        arguments.collect()
    }

    /// A block that gives the loop's value if the kernel ran. A small loop leaves it early.
    fn attempt(&self, position: usize) -> TokenStream {
        let (kernel, runtime, function) =
            (&self.plan.kernels[position], self.runtime, descriptor_name());
        let ([scalars, work, chosen], arguments) =
            (["scalars", "work", "kernel"].map(local), self.arguments(kernel));
        let facts = arguments.iter().filter(|argument| !argument.own.facts.is_empty()).map(
            |Argument { held, lasting, hold, facts, .. }| {
                let values = lasting.map_or_else(
                    || self.facts(held),
                    |at| Self::if_idle(at, self.facts(held), quote!(#hold.facts())),
                );
                quote!(let #facts = #values;)
            },
        );
        let inputs =
            kernel.captures.scalars.values().enumerate().map(|(slot, path)| match path.split() {
                _ if path.root == Root::Result => quote!(#function.blank(#chosen, #slot)),
                (place, []) => {
                    let place = self.place(&place);
                    quote!(#runtime::Value::of(&#place))
                }
                (place, route) => {
                    let Argument { facts, held, .. } = argument_for(&arguments, &place);
                    let fact = held.fact(route);
                    quote!(#facts[#fact])
                }
            });
        let others = self
            .plan
            .kernels
            .iter()
            .enumerate()
            .skip(position + 1)
            .filter(|(_, other)| other.node == kernel.node);
        let (positions, tests): (Vec<_>, Vec<_>) =
            others.map(|(position, other)| (position, self.is_instance(other))).unzip();
        let lasting = arguments
            .iter()
            .filter(|argument| argument.lasting.is_some() && argument.own.is_borrowed())
            .map(|argument| &argument.hold);
        let estimate = tokens(&format!(
            "(__scalars: &[__rt::Value]) -> f32 {{ {} as f32 }}",
            rust::estimate(kernel)
        ));
        let (count, run) = (kernel.nest.inputs.len(), self.run(kernel, &arguments));
        quote!({
            let #chosen = #(if #tests { #positions } else)* { #position };
            #(#facts)*
            let mut #scalars: [#runtime::Value; #count] = [#(#inputs),*];
            let #work = {
                use ::core::primitive::*;
                use #runtime as __rt;
                #[inline(always)]
                fn __estimate #estimate
                __estimate(&#scalars)
            };
            if #runtime::is_wanted(#work, false #(| #lasting.is_tracked())*) { #run } else { ::core::option::Option::None }
        })
    }

    fn run(&self, kernel: &Kernel, arguments: &[Argument]) -> TokenStream {
        let (runtime, function, captures) = (self.runtime, descriptor_name(), &kernel.captures);
        let [scalars, work, chosen, confirm, done] =
            ["scalars", "work", "kernel", "confirm", "done"].map(local);
        let label = syn::Lifetime::new("'__launch", Span::mixed_site());
        let decline = |reason: &str| quote!(break #label #runtime::decline(&#function, #chosen, #confirm().unwrap_or(#reason)));
        let (fetch, result) =
            self.results(kernel, decline("its value has another type than accel read"));
        let sizes = captures
            .outputs
            .iter()
            .flat_map(|output| [output.count].into_iter().chain(output.blank.lengths()));
        let outputs = self.outputs(
            kernel,
            &sizes.collect::<Vec<_>>(),
            decline("there is no room for its elements, or they have another type than accel read"),
        );

        // Sizes may depend on what attaching measures, and outputs on sizes.
        let (made, given): (Vec<_>, Vec<_>) = arguments
            .iter()
            .filter(|argument| argument.own.is_borrowed())
            .partition(|argument| matches!(argument.own.place.root, Root::Output(_)));
        let [attach_made, attach_given] = [&made, &given].map(|all| {
            all.iter().map(|argument| self.attach_argument(argument)).collect::<TokenStream>()
        });
        let measured = captures
            .scalars
            .values()
            .map(Path::split)
            .enumerate()
            .filter(|(_, (_, route))| is_measured(route))
            .map(|(slot, (place, route))| {
                let Argument { hold, held, .. } = argument_for(arguments, &place);
                let fact = held.fact(route);
                quote!(#scalars[#slot] = #hold.facts()[#fact];)
            });
        let column_name = |argument: &Argument, column: Option<usize>| {
            local(&format!("{}_{}", argument.hold, column.unwrap_or_default()))
        };
        let lent = made.iter().chain(&given).map(|argument| {
            let (hold, names) = (
                &argument.hold,
                (0..argument.held.columns.len()).map(|column| column_name(argument, Some(column))),
            );
            quote!(let [#(#names),*] = #hold.held();)
        });
        let columns = captures.arrays.values().map(Path::split).map(|(place, route)| {
            let argument = argument_for(arguments, &place);
            column_name(argument, argument.held.column(route))
        });
        let call = quote!(#runtime::launch(&#function, #chosen, #work, #confirm, &mut #scalars, &mut [#(#columns),*]));
        // On the user's span, so that `forbid(unsafe_code)` sees a claim that nobody has checked.
        let call = quote_spanned!(kernel.vouched.unwrap_or(Span::call_site())=> unsafe { #call });
        let confirmation = self.confirmation(kernel);
        let made = made.iter().map(|argument| &argument.hold);
        let tails = (0..captures.outputs.len()).map(|position| local(&format!("tail{position}")));
        let vecs = (0..captures.outputs.len())
            .filter(|&position| captures.outputs[position].vec.is_none())
            .map(vec_name);
        quote!(#label: {
            let #confirm = || #confirmation;
            #fetch
            #(let mut #vecs = #runtime::Vec::new();)*
            {
                #attach_given
                #(#measured)*
                #outputs
                #attach_made
                #(#lent)*
                let #done = #call;
                if !#done {
                    break #label ::core::option::Option::None;
                }
                #(::core::mem::drop(#made);)*
                #(#tails.keep();)*
            }
            #result
        })
    }

    fn attach_argument(&self, Argument { own, held, lasting, hold, .. }: &Argument) -> TokenStream {
        let (runtime, mirrors) = (self.runtime, local("mirror"));
        if lasting.is_none() {
            return self.attach(
                quote!(let mut #hold),
                quote!(#runtime::Mirrors::new(false)),
                held,
                own.is_written(),
            );
        }
        // A hold that an earlier kernel wrote through must keep its unique borrow.
        let is_lacking =
            if own.is_written() { quote!(!#hold.is_unique()) } else { quote!(#hold.is_idle()) };
        let attach = self.attach(quote!(#hold), mirrors.to_token_stream(), held, own.is_written());
        quote!(if #is_lacking { let #mirrors = #hold.detach(); #attach })
    }

    /// Makes room for what the loop adds to each `Vec`.
    fn outputs(&self, kernel: &Kernel, sizes: &[Value], decline: TokenStream) -> TokenStream {
        if sizes.is_empty() {
            return TokenStream::new();
        }
        let (runtime, [all, scalars], count) =
            (self.runtime, ["sizes", "scalars"].map(local), sizes.len());
        let function = tokens(&rust::sizes(kernel, sizes));
        let tails = kernel.captures.outputs.iter().enumerate().map(|(position, output)| {
            let vec = output.vec.as_ref().map_or_else(|| vec_name(position).to_token_stream(), |vec| self.place(vec));
            let (tail, blank, size) = (local(&format!("tail{position}")), self.build(&output.blank, sizes), sizes.iter().position(|&size| size == output.count));
            quote! {
                let #tail = #runtime::Tail::new(&mut #vec, #all[#size], || ::core::convert::identity(::core::option::Option::Some(#blank)));
                let ::core::option::Option::Some(mut #tail) = #tail else { #decline };
            }
        });
        quote! {
            let mut #all = [0; #count];
            if !{ use ::core::primitive::*; use #runtime as __rt; #function __measure(&#scalars, &mut #all) } { #decline }
            #(#tails)*
        }
    }

    /// What checks the types of the results before the launch, and what delivers them after it.
    fn results(&self, kernel: &Kernel, decline: TokenStream) -> (TokenStream, TokenStream) {
        let (runtime, [scalars, fetch]) = (self.runtime, ["scalars", "fetch"].map(local));
        let stores = kernel.seeds().map(|seed| {
            let (slot, place) = (number(seed) as usize, self.place(&kernel.captures.scalars[seed]));
            quote!(#scalars[#slot].store(&mut #place);)
        });
        let Some(shape) = &kernel.captures.result else {
            return (TokenStream::new(), quote!(#(#stores)* ::core::option::Option::Some(())));
        };
        let (mut names, mut values, mut lends) = (Vec::new(), Vec::new(), TokenStream::new());
        for part in shape.all() {
            let (&Shape::Scalar(slot) | &Shape::Choice(slot, _) | &Shape::Item(_, slot)) = part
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
            if let Shape::Item(column, _) = part {
                let holds = self.live.iter().filter(|&&hold| {
                    self.plan.residency.holds[hold].subject.place == column.split().0
                });
                lends.extend(self.end(holds.map(|&hold| (hold, Ending::Lend))));
            }
        }
        let value = self.build(shape, &[]);
        let check = quote! {
            let #fetch = |#scalars: &[#runtime::Value]| ::core::option::Option::Some((#(#values,)*));
            if #fetch(&#scalars).is_none() { #decline }
        };
        let deliver = quote! {
            #(#stores)*
            #lends
            let (#(#names,)*) = #fetch(&#scalars).expect("accel: bug: a result changed its type");
            ::core::option::Option::Some(#value)
        };
        (check, deliver)
    }
}

fn argument_for<'a, 'p>(arguments: &'a [Argument<'p>], place: &Path) -> &'a Argument<'p> {
    arguments
        .iter()
        .find(|argument| argument.own.place == *place)
        .expect("every argument has a subject")
}
