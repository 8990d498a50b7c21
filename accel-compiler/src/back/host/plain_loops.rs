//! Gives a host loop a plain copy, in which it goes on once its frame has nothing to learn.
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

use super::concerns::Debts;
use super::frame::frame;
use super::{Editor, Mode, lints, local, unmarked};
use crate::front::marks;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::collections::BTreeSet;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Expr, Lifetime};

/// Each loop around a statement adds a copy of it, so only the inner ones of a deep nest get theirs.
const MOST_LEVELS: usize = 5;
/// What a turn pays for telling the frame, in turns of a plain loop, if it may launch.
const LAUNCHING_TURN: usize = 32;

pub struct PlainLoop {
    code: Expr,
    has_own_break: bool,
    has_kernels: bool,
    has_calls: bool,
}

impl Editor<'_> {
    /// Before the loop is edited.
    pub(super) fn plain_loop(&mut self, expr: &Expr) -> Option<PlainLoop> {
        let mut code = expr.clone();
        if let Expr::ForLoop(each) = &mut code {
            *each.expr = syn::parse_quote!(());
        }
        let contents = self.contents(&code);
        (contents.levels <= MOST_LEVELS && self.may_copy(&code)).then_some(())?;
        self.in_mode(Mode::Resting, |editor| editor.visit_expr_mut(&mut code));
        let (has_kernels, has_calls) = (!contents.kernels.is_empty(), contents.has_calls);
        Some(PlainLoop { code, has_own_break: has_own_break(expr), has_kernels, has_calls })
    }

    /// Before the loop is edited.
    pub(super) fn debts_of_turn(&self, repeat: &Expr) -> Debts {
        match repeat {
            Expr::ForLoop(each) => self.scan(&each.body, &BTreeSet::new()).debts(),
            _ => self.scan(repeat, &BTreeSet::new()).debts(),
        }
    }

    /// Puts both copies in the place of the edited one.
    pub(super) fn join(&self, watched: &mut Expr, plain: &PlainLoop, debts: &Debts) {
        let (runtime, frame, attributes) = (self.runtime, frame(), lints::take(watched));
        let [items, turns, launches, is_woken] =
            ["items", "turns", "launches", "is_woken"].map(local);
        let [again, on_watch] = ["again", "watched"]
            .map(|name| Lifetime::new(&format!("'__{name}{}", self.loops), Span::mixed_site()));
        let bits =
            debts.iter().fold(0, |bits, (purpose, places)| bits | self.bit(*purpose, places));
        let places = debts.iter().flat_map(|(_, places)| places.iter().cloned()).collect();
        let (concern, bring_back) = (self.concern_with(bits, &places), self.tell(debts));

        let PlainLoop { has_kernels, has_calls, .. } = *plain;
        let (mut start, mut may_rest) = (quote!(), quote!(#frame.may_rest(#concern, 1)));
        let (mut rest, mut wake, mut end) = (quote!(), quote!(), quote!());
        if has_kernels || has_calls {
            start = self.start_turns();
            may_rest =
                quote!(#turns.are_idle(#has_kernels) && #frame.may_rest(#concern, #LAUNCHING_TURN));
            rest = quote!(let (#launches, mut #is_woken) = (#runtime::launches(), false););
            // So that the plain copy is taken for the longer one, and gets the registers.
            end = quote!(#runtime::cold_path(););
            let callees = has_calls.then(|| quote!(|| #runtime::is_woken(#launches)));
            wake = quote!(if #is_woken #callees { #runtime::cold_path(); continue #again; });
        }
        let ends = plain.has_own_break;
        let copy = |code: &Expr, test: TokenStream, end: TokenStream| {
            let (label, turn) = turn(code, &items, end);
            if ends {
                quote!(break #again (#label loop { #test #turn }))
            } else {
                quote!(#label loop { #test #turn })
            }
        };
        let first = copy(watched, quote!(if #may_rest { break #on_watch; }), quote!());
        let second = copy(&plain.code, wake, end);
        let mut both = quote!(#again: loop { #on_watch: { #first } #bring_back #rest #second });
        if let Expr::ForLoop(each) = &*watched {
            let source = unmarked(without_brackets(&each.expr));
            both = quote!(match ::core::iter::IntoIterator::into_iter(#source) { mut #items => #both };);
        }
        *watched = Expr::Verbatim(quote!(#attributes { #start #both }));
    }

    /// After a launch has been tried.
    pub(super) fn note_waking(&self) -> Option<TokenStream> {
        let (runtime, [launches, is_woken]) = (self.runtime, ["launches", "is_woken"].map(local));
        (self.mode == Mode::Resting).then(|| quote!(#is_woken = #runtime::launches() != #launches;))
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
        marks::Eraser.visit_block_mut(&mut block);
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
            let (condition, body) = (unmarked(&repeat.cond), block(&repeat.body));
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

/// Without one, whatever follows the loop would get a lint as unreachable.
fn has_own_break(repeat: &Expr) -> bool {
    struct Search<'l> {
        label: Option<&'l Lifetime>,
        depth: usize,
        is_found: bool,
    }
    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let is_loop = super::contents::is_loop(expr);
            match expr {
                Expr::Break(syn::ExprBreak { label: None, .. }) => self.is_found |= self.depth == 0,
                Expr::Break(jump) => self.is_found |= jump.label.as_ref() == self.label,
                Expr::ForLoop(each) => self.visit_expr(&each.expr),
                _ => {}
            }
            self.depth += usize::from(is_loop);
            visit::visit_expr(self, expr);
            self.depth -= usize::from(is_loop);
        }
    }
    let Expr::Loop(repeat) = repeat else { return true };
    let label = repeat.label.as_ref().map(|label| &label.name);
    let mut search = Search { label, depth: 0, is_found: false };
    search.visit_block(&repeat.body);
    search.is_found
}
