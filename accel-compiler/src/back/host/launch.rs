//! Puts a launch before a loop, which runs as written if the launch declines.

use super::frame::frame;
use super::shapes::vec_name;
use super::{Editor, Mode, lints, local, routes, unmarked};
use crate::front::marks;
use crate::front::uses::{Access, Places};
use crate::ir::capture::{Path, Root, Shape};
use crate::ir::places::CapturedPlace;
use crate::ir::{Kernel, number};
use crate::location::NodeId;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::BTreeSet;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// A place that the kernel captures.
pub(super) struct Argument {
    pub own: CapturedPlace,
    /// Where the frame keeps its twins. None if they last for this launch only.
    pub home: Places,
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
        let variable = marks::standing_for(&unmarked(expr), quote!(#name));
        self.values.push(std::mem::replace(expr, variable));
        self.names.push(name);
    }
}

impl<'p> Editor<'p> {
    /// The variables that it leaves in the loop, and the operands that they stand for.
    pub(super) fn hoist_operands(
        &self,
        kernel: usize,
        original: &mut Expr,
    ) -> (Vec<syn::Ident>, Vec<Expr>) {
        let wanted = &self.plan.kernels[kernel].captures.operands;
        let mut hoister = Hoister { wanted, names: Vec::new(), values: Vec::new() };
        hoister.visit_expr_mut(original);
        (hoister.names, hoister.values)
    }

    /// With `is_fresh`, a `Vec` that the loop makes goes straight to `DataRegion::put`.
    pub(super) fn launch(&mut self, position: usize, original: &Expr, is_fresh: bool) -> Expr {
        let (kernel, mut original) = (&self.plan.kernels[position], original.clone());
        let (written, attributes) = (unmarked(&original), lints::take(&mut original));
        let (names, values) = self.hoist_operands(position, &mut original);
        let elems = values
            .into_iter()
            .map(|value| syn::punctuated::Pair::Punctuated(value, Default::default()))
            .collect();
        let mut operands = Expr::Tuple(syn::ExprTuple {
            attrs: Vec::new(),
            paren_token: Default::default(),
            elems,
        });
        let before = if self.has_frame() {
            self.whole(&mut operands, false, false)
        } else {
            self.visit_expr_mut(&mut operands);
            TokenStream::new()
        };
        let arguments = self.arguments(kernel);
        let (others, value) = (self.bring_back_others(kernel, &arguments), local("value"));
        let attempt = self.attempt(position, &arguments, is_fresh);
        let releases =
            self.has_frame().then(|| self.bring_back(&self.scan(&original, &BTreeSet::new())));
        let (is_statement, runtime) =
            (matches!(original, Expr::ForLoop(_) | Expr::While(_)), self.runtime);
        let (watch, start) = (self.new_watch(kernel), self.start_watch(kernel));
        let plain = self.plain_run(position, &arguments, &original);
        let rest = match &mut original {
            Expr::ForLoop(each) if kernel.nest.resume.is_some() => {
                let items = unmarked(&each.expr);
                *each.expr = Expr::Verbatim(quote!(#runtime::resume(#items, #value)));
                let original = unmarked(&original);
                quote!(if #value != ::core::option::Option::Some(0usize) { #releases #start #original })
            }
            _ => {
                let original = self.watched(kernel, &original);
                quote!(match #value {
                    ::core::option::Option::Some(#value) => #value,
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
            if !is_statement && kernel.seeds().next().is_none() && !self.tracks_caller {
                launch = quote!({ #runtime::aside(|| #launch) });
            }
            launch = quote!({ #plain else #launch });
        }
        if let (names @ [_, ..], operands) = (&*names, unmarked(&operands)) {
            launch = quote!({ #before match #operands { (#(mut #names,)*) => #launch } });
        }
        if let Some(fused) =
            self.fused.iter().map(|&k| &self.plan.kernels[k]).find(|fused| {
                self.has_frame() && fused.origin.members.contains(&kernel.origin.node)
            })
        {
            let (outcome, is_last) =
                (fused_name(fused), fused.origin.members.last() == Some(&kernel.origin.node));
            let (pattern, result) =
                if is_last { (quote!(#value), quote!(#value)) } else { (quote!(_), quote!({})) };
            launch = quote!(match #outcome {
                ::core::option::Option::Some(#pattern) => #result,
                ::core::option::Option::None => #launch
            });
        }
        if is_statement {
            Expr::Verbatim(quote!(#attributes #launch))
        } else {
            marks::standing_for(&written, quote!(#attributes (#launch)))
        }
    }

    /// Tries a fused kernel, before the first of its loops.
    pub(super) fn launch_fused(&mut self, position: usize, allowed: &TokenStream) -> TokenStream {
        let kernel = &self.plan.kernels[position];
        let arguments = self.arguments(kernel);
        let (others, name) = (self.bring_back_others(kernel, &arguments), fused_name(kernel));
        let attempt = self.attempt(position, &arguments, false);
        self.fused.push(position);
        let watch = self.new_watch(kernel);
        quote!(#others #allowed let #name = { #watch #attempt };)
    }

    /// Brings back all that the launch uses other than through the frame.
    fn bring_back_others(&self, kernel: &Kernel, arguments: &[Argument]) -> TokenStream {
        if !self.has_frame() {
            return TokenStream::new();
        }
        let (captures, uses) = (&kernel.captures, self.uses);
        let mut condition = kernel.origin.gpu_if.clone();
        condition.iter_mut().for_each(|condition| Lengths.visit_expr_mut(condition));
        let mut mentions = self.scan(&condition, &BTreeSet::new());
        let grown = captures.outputs.iter().filter_map(|output| output.vec.as_ref());
        grown.clone().for_each(|vec| mentions.add(uses.of_path(vec), Access::Write));
        for Argument { own, .. } in arguments
            .iter()
            .filter(|argument| argument.home.is_empty() && !argument.own.columns.is_empty())
        {
            mentions.add(uses.of_path(&own.place), access(own));
        }
        let paths = captures.arrays.values().chain(captures.scalars.values()).chain(grown);
        mentions.variables.extend(paths.filter_map(Path::variable));
        mentions.add_borrowers(uses, |id| {
            arguments.iter().any(|argument| argument.home.iter().any(|place| place.variable == id))
        });
        self.bring_back(&mentions)
    }

    fn arguments(&self, kernel: &Kernel) -> Vec<Argument> {
        let arguments = kernel.places().into_iter().map(|own| {
            let home = Some(self.uses.of_path(&own.place))
                .filter(|places| self.has_frame() && !self.busy.clashes(places, access(&own)));
            Argument { own, home: home.unwrap_or_default() }
        });
        arguments.collect()
    }

    pub(super) fn run(
        &self,
        kernel: &Kernel,
        arguments: &[Argument],
        is_fresh: bool,
    ) -> TokenStream {
        let (runtime, captures) = (self.runtime, &kernel.captures);
        let [scalars, request, done] = ["scalars", "request", "done"].map(local);
        let label = syn::Lifetime::new("'__launch", Span::mixed_site());
        let decline = |reason: &str| quote!(#request.decline(#reason); break #label ::core::option::Option::None);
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

        let is_kept = is_fresh
            && captures.result == Some(Shape::Output(0))
            && matches!(&*captures.outputs, [only] if only.kept.is_none());
        let (mut given, mut made) = (TokenStream::new(), TokenStream::new());
        let (mut columns, mut bindings, mut has_region) = (Vec::new(), Vec::new(), false);
        for Argument { own, home } in arguments.iter().filter(|argument| argument.own.is_borrowed())
        {
            let (is_made, first) = (matches!(own.place.root, Root::Output(_)), columns.len());
            let (is_fresh, places) = (is_made && is_kept, self.place_names(home));
            for (route, _) in &own.columns {
                let mut arrays = captures.arrays.values().map(Path::split);
                let array = arrays.position(|(place, other)| place == own.place && other == route);
                let key = routes::key(route);
                columns.push(local(&format!("column{}", columns.len())));
                bindings.push(quote!(#runtime::Binding { array: #array, key: #key, home: #places, is_fresh: #is_fresh }));
            }
            has_region |= is_fresh || !home.is_empty();
            // Sizes may depend on what attaching measures, and outputs on sizes.
            if is_made { &mut made } else { &mut given }.extend(self.attach(
                kernel,
                own,
                &columns[first..],
            ));
        }
        let (frame, watch) = (frame(), local("watch"));
        let region = if has_region { quote!(Some(&#frame)) } else { quote!(None) };
        let watch =
            if self.mode == Mode::Resting { quote!(None) } else { quote!(Some(&mut #watch)) };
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
        let vecs = (0..captures.outputs.len())
            .filter(|&position| captures.outputs[position].vec.is_none())
            .map(vec_name);
        quote!(#label: {
            #fetch
            #(let mut #vecs = #runtime::Vec::new();)*
            {
                #given
                #outputs
                #made
                let #done = #call;
                if !#done {
                    break #label ::core::option::Option::None;
                }
                #(#keeps)*
            }
            #result
        })
    }
}

fn fused_name(kernel: &Kernel) -> syn::Ident {
    local(&format!("fused{}", kernel.origin.node.0))
}

fn access(subject: &CapturedPlace) -> Access {
    if subject.is_written() { Access::Write } else { Access::Read }
}

/// Removes the `len` calls from a directive's condition, which is not inferred.
struct Lengths;

impl VisitMut for Lengths {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::MethodCall(call)
                if call.method == "len" && super::steps::root(&call.receiver).is_some() =>
            {
                *expr = Expr::Verbatim(quote!(0))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}
