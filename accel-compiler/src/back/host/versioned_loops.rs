//! Prints a host loop's two copies.
//!
//! The copies share the iterator, and change over between turns:
//!
//! ```text
//! 'again: loop {
//!     'watched: { break 'again loop { if MAY_REST { break 'watched } WATCHED_TURN } }
//!     BRING_BACK;
//!     break 'again loop { if HAS_LAUNCHED { continue 'again } PLAIN_TURN }
//! }
//! ```

use super::lints;
use super::printer::{Printer, local, region};
use super::spans::{Settler, settled};
use crate::ir::host::{Access, Op, Places, Site, Stmt};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, Lifetime};

/// What a turn pays for telling the data region, in turns of a plain loop, if it may launch.
const LAUNCHING_TURN: usize = 32;

impl Printer<'_> {
    pub(super) fn versioned_loop(
        &mut self,
        parts: &[Stmt],
        has_kernels: bool,
        has_calls: bool,
    ) -> Expr {
        let Op::Loop(own) = &parts[0].op else { unreachable!("it has a loop") };
        let ((declaration, mut watched), plain) =
            (self.repeat(own, &parts[0]), self.expression(&parts[2], false));
        let course = self.course();
        let (runtime, region, attributes) = (self.runtime, region(), lints::take(&mut watched));
        self.loops += 1;
        let [items, turns, launches, is_woken] =
            ["items", "turns", "launches", "is_woken"].map(local);
        let [again, on_watch] = ["again", "watched"]
            .map(|name| Lifetime::new(&format!("'__{name}{}", self.loops), Span::mixed_site()));
        let (mut bits, mut at_stake) = (0, Places::new());
        for transfer in &parts[1].parts {
            let (access, places) = match &transfer.op {
                Op::ToHost(places) => (Access::Read, places),
                Op::Invalidate(places) => (Access::Write, places),
                _ => unreachable!("it is a transfer"),
            };
            bits |= self.bit(access, places);
            at_stake.extend(places.iter().cloned());
        }
        let (concern, bring_back) =
            (self.concern_with(bits, &at_stake), self.notices(&parts[1].parts));
        self.loops -= 1;

        let (mut start, mut may_rest) = (quote!(), quote!(#region.may_rest(#concern, 1)));
        let (mut rest, mut wake, mut end) = (quote!(), quote!(), quote!());
        if has_kernels || has_calls {
            start = self.start_turns();
            may_rest = quote!(#turns.are_idle(#has_kernels) && #region.may_rest(#concern, #LAUNCHING_TURN));
            rest = quote!(let (#launches, mut #is_woken) = (#runtime::launches(), false););
            // So that the plain copy is taken for the longer one, and gets the registers.
            end = quote!(#runtime::cold_path(););
            let callees = has_calls.then(|| quote!(|| #runtime::is_woken(#launches)));
            wake = quote!(if #is_woken #callees { #runtime::cold_path(); continue #again; });
        }
        // Otherwise whatever follows the loop would get a lint as unreachable.
        let copy = |code: &Expr, test: TokenStream, end: TokenStream| {
            let (label, turn) = turn(code, &items, end);
            if own.may_end {
                quote!(break #again (#label loop { #test #turn }))
            } else {
                quote!(#label loop { #test #turn })
            }
        };
        let first = copy(&watched, quote!(if #may_rest { break #on_watch; }), quote!());
        let second = copy(&plain, wake, end);
        let resume = (own.is_followed && own.is_counted).then(|| quote!(#course.resume(&#items);));
        let mut both =
            quote!(#again: loop { #resume #on_watch: { #first } #bring_back #rest #second });
        if let Expr::ForLoop(each) = &watched {
            let source = settled(without_brackets(&each.expr));
            both = quote!(match ::core::iter::IntoIterator::into_iter(#source) { mut #items => #both };);
        }
        Expr::Verbatim(quote!(#attributes { #declaration #start #both }))
    }

    /// After a launch has been tried.
    pub(super) fn note_waking(&self, site: Site) -> Option<TokenStream> {
        let (runtime, [launches, is_woken]) = (self.runtime, ["launches", "is_woken"].map(local));
        (site == Site::Resting).then(|| quote!(#is_woken = #runtime::launches() != #launches;))
    }

    /// Declares `turns`.
    pub(super) fn start_turns(&self) -> TokenStream {
        let (runtime, turns) = (self.runtime, local("turns"));
        quote! {
            let mut #turns = {
                static __ACCEL_PACE: #runtime::Pace = #runtime::Pace::new();
                __ACCEL_PACE.start()
            };
        }
    }
}

/// The loop's label, and one turn of it as that of a `loop`. `end` runs when its header ends it.
fn turn<'e>(
    repeat: &'e Expr,
    items: &syn::Ident,
    end: TokenStream,
) -> (&'e Option<syn::Label>, TokenStream) {
    let block = |block: &syn::Block| {
        let mut block = block.clone();
        Settler.visit_block_mut(&mut block);
        block
    };
    match repeat {
        Expr::ForLoop(each) => {
            let (pattern, body) = (&each.pat, block(&each.body));
            let turn = quote!(match ::core::iter::Iterator::next(&mut #items) {
                ::core::option::Option::None => { #end break }
                ::core::option::Option::Some(#pattern) => #body
            });
            (&each.label, turn)
        }
        Expr::While(repeat) => {
            let (condition, body) = (settled(&repeat.cond), block(&repeat.body));
            (&repeat.label, quote!(if #condition #body else { #end break }))
        }
        Expr::Loop(repeat) => {
            (&repeat.label, quote::ToTokens::into_token_stream(block(&repeat.body)))
        }
        _ => unreachable!("it is a loop"),
    }
}

/// A header may need them, and an argument would get a lint for them.
fn without_brackets(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => without_brackets(&inner.expr),
        _ => expr,
    }
}
