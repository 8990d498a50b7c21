//! Puts a launch before a loop, which runs as written if the launch declines.

use super::holds::{self, Ending};
use super::mentions::Mentions;
use super::{Editor, descriptor_name, local, unmarked};
use crate::back::rust;
use crate::front::capture::{Belief, HostArray, Root};
use crate::ir::{ArrayId, number};
use crate::location::snippet;
use crate::schedule::{Kernel, Usage};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;

impl Editor<'_> {
    /// Gives what must run first, and the expression that replaces the loop.
    pub(super) fn launch(
        &mut self,
        position: usize,
        each: &syn::ExprForLoop,
    ) -> (TokenStream, Expr) {
        let (kernel, mut each) = (&self.plan.kernels[position], each.clone());
        let (start, end, done) = (local("start"), local("end"), local("done"));
        let hoists = kernel.captures.scalars.values().any(|path| path.root == Root::Start);
        let mut bounds = hoists.then(|| take_bounds(&mut each.expr));
        let before = bounds.as_mut().map(|bounds| self.opaque_expr(bounds)).unwrap_or_default();

        let (lenders, attempt) = (self.release_borrowers(kernel), self.attempt(position));
        let mentions = Mentions::of(&each);
        let releases = self.touched(&mentions).map(|hold| match self.array_of(kernel, hold) {
            Some(array) if !kernel.usage(array).is_written() => self.end(hold, Ending::Lend),
            _ => self.end(hold, Ending::Release),
        });
        let original = unmarked(&Expr::ForLoop(each));
        let launch = quote!({
            #lenders
            let #done = #attempt;
            if !#done {
                #(#releases)*
                #original
            }
        });
        let launch = match bounds.as_ref().map(unmarked) {
            Some(bounds) => quote!(match #bounds { (#start, #end) => #launch }),
            None => launch,
        };
        (before, Expr::Verbatim(launch))
    }

    fn array_of(&self, kernel: &Kernel, hold: usize) -> Option<ArrayId> {
        let held = &self.plan.residency.holds[hold].array;
        kernel.captures.arrays.iter().find(|(_, array)| *array == held).map(|(id, _)| id)
    }

    /// Releases the holds that the kernel does not need and that may borrow from its arguments.
    fn release_borrowers(&self, kernel: &Kernel) -> TokenStream {
        let arrays = kernel.captures.arrays.values().map(|array| &array.path);
        let paths = arrays.chain(kernel.captures.scalars.values());
        let mentions = Mentions::of(
            &paths.map(|path| self.place(path)).map(|p| quote!(#p;)).collect::<TokenStream>(),
        );
        let is_needed =
            |hold| self.array_of(kernel, hold).is_some_and(|a| kernel.usage(a).is_bound());
        let live = self.live.iter().copied().filter(|&hold| !is_needed(hold));
        let borrowers =
            live.filter(|&hold| mentions.names_a_lender_of(&self.plan.residency.holds[hold]));
        borrowers.map(|hold| self.end(hold, Ending::Release)).collect()
    }

    /// A block that is true if the kernel ran.
    fn attempt(&self, position: usize) -> TokenStream {
        let (kernel, runtime) = (&self.plan.kernels[position], self.runtime);
        let [scalars, work, confirm, done] = ["scalars", "work", "confirm", "done"].map(local);
        let inputs: Vec<_> = kernel
            .nest
            .inputs
            .iter()
            .map(|(id, _)| self.place(&kernel.captures.scalars[id]))
            .collect();
        let count = inputs.len();

        // Lengths come first: a slice that only bounds the loop may borrow from an array it writes.
        let mut arrays: Vec<_> =
            kernel.nest.host_arrays().map(|array| self.argument(kernel, array)).collect();
        let holds: Vec<_> = arrays.iter().map(|argument| argument.hold.clone()).collect();
        arrays.sort_by_key(|argument| argument.usage.is_bound());
        let preparations = arrays.iter().map(|argument| &argument.preparation);

        let estimate: TokenStream = format!(
            "(__scalars: &[__rt::Value], __lengths: &[usize]) -> f32 {{ {} as f32 }}",
            rust::estimate(kernel)
        )
        .parse()
        .expect("the estimate is Rust");
        let results = kernel.reductions.iter().filter(|reduction| reduction.tally.is_none()).map(
            |reduction| {
                let seed = kernel.seed_of(reduction.variable);
                let (position, place) =
                    (number(seed) as usize, self.place(&kernel.captures.scalars[seed]));
                quote!(#scalars[#position].store(&mut #place);)
            },
        );
        let (function, confirmation) = (descriptor_name(), self.confirmation(kernel));
        let call = quote! {
            #runtime::launch(&#function, #position, #work, #confirm, &mut #scalars, &mut [#(#holds.held()),*])
        };
        // On the user's span, so that `forbid(unsafe_code)` sees a claim that nobody has checked.
        let call = quote_spanned!(kernel.vouched.unwrap_or(Span::call_site())=> unsafe { #call });
        quote!({
            let mut #scalars: [#runtime::Value; #count] = [#(#runtime::Value::of(&#inputs)),*];
            #(#preparations)*
            let #work = {
                use ::core::primitive::*;
                use #runtime as __rt;
                #[inline(always)]
                fn __estimate #estimate
                __estimate(&#scalars, &[#(#holds.length()),*])
            };
            let #confirm = || #confirmation;
            let #done = #call;
            if #done {
                #(#results)*
            }
            #done
        })
    }

    fn argument(&self, kernel: &Kernel, id: ArrayId) -> Argument {
        let (array, usage, runtime) = (&kernel.captures.arrays[id], kernel.usage(id), self.runtime);
        let (own, mirror) = (local(&format!("array{}", number(id))), local("mirror"));
        let lasting =
            self.live.iter().copied().find(|&hold| self.plan.residency.holds[hold].array == *array);
        let (hold, preparation) = match (lasting, usage) {
            (_, Usage::Length) => {
                let outline = self.outline(array, lasting);
                (own.clone(), quote!(let mut #own = #outline;))
            }
            (Some(lasting), _) => {
                let (hold, attached) =
                    (holds::name(lasting), self.attach(&mirror, array, usage.is_written()));
                let attach = quote!({ let #mirror = #hold.detach(); #hold = #attached; });
                // A hold that an earlier kernel wrote through must keep its unique borrow.
                (
                    hold.clone(),
                    if usage.is_written() { attach } else { quote!(if #hold.is_idle() #attach) },
                )
            }
            // The `let` keeps the temporary of a constant alive.
            (None, _) if matches!(array.path.root, Root::Constant(_)) => {
                let (table, place) = (local("table"), self.place(&array.path));
                let flatten = (0..array.nesting).map(|_| quote!(.as_flattened()));
                let attached = quote!(#runtime::Mirror::new().attach(#table #(#flatten)*));
                (own.clone(), quote!(let #table = &#place[..]; let mut #own = #attached;))
            }
            (None, _) => {
                let attached =
                    self.attach(quote!(#runtime::Mirror::new()), array, usage.is_written());
                (own.clone(), quote!(let mut #own = #attached;))
            }
        };
        Argument { hold, usage, preparation }
    }

    /// A hold that has the array's length and borrows nothing.
    fn outline(&self, array: &HostArray, lasting: Option<usize>) -> TokenStream {
        let (runtime, slice) = (self.runtime, self.slice(array, false));
        let measured = quote!(#runtime::Mirror::new().attach(#slice).outline());
        let Some(position) = lasting else { return measured };
        let hold = holds::name(position);
        Self::if_idle(position, measured, quote!(#hold.outline()))
    }

    /// An expression that gives a reason if rustc saw other code than we read.
    fn confirmation(&self, kernel: &Kernel) -> TokenStream {
        let (runtime, premises) = (self.runtime, &self.plan.premises);
        let within_crate =
            |name, path| quote!(#runtime::has_path(#name, ::core::module_path!(), #path));
        let module = premises.module_path.iter().map(|path| {
            let reason = "the function is in another module than accel read".to_owned();
            (within_crate(quote!(::core::module_path!()), path), reason)
        });
        let conditions = premises.conditions.iter().map(|(predicate, truth)| {
            let tokens: TokenStream = predicate.parse().expect("it was printed from tokens");
            (quote!(::core::cfg!(#tokens) == #truth), format!("accel misjudged `cfg({predicate})`"))
        });
        let beliefs = kernel.captures.beliefs.iter().map(|belief| match belief {
            Belief::Constant(path, constant) => {
                let ty: TokenStream =
                    rust::type_name(constant.ty).parse().expect("a type's name is Rust");
                let bits = constant.bits;
                let holds =
                    quote!(#runtime::Value::of(&#path).is({ use #runtime as __rt; #ty }, #bits));
                (holds, format!("`{}` has another value than accel read", snippet(path)))
            }
            Belief::Function(path, expected) => (
                within_crate(quote!(::core::any::type_name_of_val(&#path)), expected),
                format!("`{}` is another function than accel read", snippet(path)),
            ),
        });
        let (checks, reasons): (Vec<_>, Vec<_>) = module.chain(conditions).chain(beliefs).unzip();
        quote!(#runtime::first_doubt([#((#checks, #reasons)),*]))
    }
}

/// An array as a launch takes it.
struct Argument {
    hold: syn::Ident,
    usage: Usage,
    preparation: TokenStream,
}

/// Makes the range run between two variables of ours, and gives the pair of its former bounds.
fn take_bounds(range: &mut Expr) -> Expr {
    match range {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            take_bounds(expr)
        }
        Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), .. }) => {
            let bounds = [(start, "start"), (end, "end")].map(|(bound, name)| {
                let name = local(name);
                std::mem::replace(&mut **bound, Expr::Verbatim(quote!(#name)))
            });
            let elems = bounds.into_iter().collect();
            Expr::Tuple(syn::ExprTuple {
                attrs: Vec::new(),
                paren_token: Default::default(),
                elems,
            })
        }
        _ => unreachable!("only the bounds of a range are left to the host"),
    }
}
