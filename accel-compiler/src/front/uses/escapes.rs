//! Whether code could reach an array without naming its variable: through a raw pointer or a static.

use super::{kinds, unchecked};
use crate::front::Typed;
use crate::front::tree::{Body, Expr, Instance, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use crate::location::Position;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeSet, HashSet};

/// The ways of `std` and of array crates to go between references and raw pointers.
const POINTER_WORDS: [&str; 14] = [
    "addr_of",
    "addr_of_mut",
    "as_mut_ptr",
    "as_mut_ptr_range",
    "as_ptr",
    "as_ptr_range",
    "AtomicPtr",
    "from_raw",
    "from_raw_parts",
    "from_raw_parts_mut",
    "NonNull",
    "ptr",
    "raw_view_mut",
    "transmute",
];

/// Whether the function, or a helper that it trades arrays with, may hold the address of one.
pub fn takes_addresses(function: &Typed, ordinary: &BTreeSet<Position>) -> bool {
    let is_ordinary = |keyword: Span| ordinary.contains(&keyword.into());
    matches!(function.signature.safety, syn::Safety::Unsafe(keyword) if !is_ordinary(keyword.span))
        || handles_pointers(function.marked.to_token_stream(), false, &is_ordinary)
        || Search { function, seen: HashSet::new() }.in_body(&function.body)
}

/// The variables of the `let`s whose values are made from other variables by code that we have read.
pub fn derived_references(function: &Typed) -> BTreeSet<BindingId> {
    let body = &function.body;
    let is_foreign = |expr: &Expr| {
        let is_borrow = !function.program.is_owned(&body.types.solved(&expr.ty));
        match &*expr.kind {
            Kind::Unsupported(_) | Kind::Invoke(..) => is_borrow,
            Kind::Call(instance, ..) => is_borrow && helper(function, body, instance).is_none(),
            _ => false,
        }
    };
    let derived = body.lets().filter(|(_, value)| !value.all().any(is_foreign));
    derived.flat_map(|(pattern, _)| pattern.bindings()).collect()
}

/// The function that a call runs, if we can tell.
fn helper(function: &Typed, caller: &Body, instance: &Instance) -> Option<Instance> {
    if function.program.krate.is_model(instance.item.scope) && !is_generic(instance, caller) {
        return Some(instance.clone());
    }
    let arguments = instance.arguments.iter().map(|ty| caller.types.solved(ty).closed()).collect();
    let instance = Instance { item: instance.item, arguments };
    function.program.implementation(instance, function.scope).ok()
}

/// Whether a type of the user's could choose the `impl`.
fn is_generic(instance: &Instance, caller: &Body) -> bool {
    instance.arguments.iter().any(|ty| !caller.types.solved(ty).items().is_empty())
}

struct Search<'f> {
    function: &'f Typed<'f>,
    seen: HashSet<Instance>,
}

impl Search<'_> {
    fn in_body(&mut self, body: &Body) -> bool {
        body.expressions().any(|expr| {
            let Kind::Call(instance, _, arguments) = &*expr.kind else { return false };
            let has_arrays = |part: &Expr| self.may_lead_to_arrays(&body.types.solved(&part.ty));
            // No other pointer may be used while a `Box` is, so its maker has kept none.
            let result = body.types.solved(&expr.ty);
            let is_unique = result.head == Head::Box && !self.may_lead_to_arrays(result.inner());
            (arguments.iter().any(has_arrays) || !is_unique && has_arrays(expr))
                && helper(self.function, body, instance).is_some_and(|found| self.in_helper(found))
        })
    }

    fn may_lead_to_arrays(&self, ty: &Ty) -> bool {
        !kinds::is_plain(self.function, ty)
    }

    fn in_helper(&mut self, instance: Instance) -> bool {
        let program = &self.function.program;
        if program.krate.is_model(instance.item.scope) || !self.seen.insert(instance.clone()) {
            return false;
        }
        let syntax = program.krate.parse::<syn::ImplItemFn>(instance.item);
        let body = program.body(&instance).ok();
        let is_ordinary =
            body.as_ref().is_some_and(|it| unchecked::is_all_ordinary(self.function, it));
        syntax.is_ok_and(|it| handles_pointers(it.to_token_stream(), false, &|_| is_ordinary))
            || body.is_some_and(|body| self.in_body(&body))
    }
}

/// In `unsafe` code that is not ordinary, a reference may be coerced to a pointer, or made from one or
/// from a `static mut`.
fn handles_pointers(
    tokens: TokenStream,
    is_unsafe: bool,
    is_ordinary: &dyn Fn(Span) -> bool,
) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_word = |at: usize, word: &str| matches!(tokens.get(at), Some(TokenTree::Ident(name)) if name == word);
    let is_mark = |at: usize, mark: char| matches!(tokens.get(at), Some(TokenTree::Punct(punct)) if punct.as_char() == mark);
    let is_qualifier = |at: usize| is_word(at, "const") || is_word(at, "mut");
    let (mut is_unsafe_ahead, mut found) = (false, false);
    for (at, token) in tokens.iter().enumerate() {
        found |= match token {
            // A variable is often called `ptr`.
            TokenTree::Ident(name) if name == "ptr" => is_mark(at + 1, ':') && is_mark(at + 2, ':'),
            TokenTree::Ident(name) => {
                is_unsafe_ahead |= name == "unsafe" && !is_ordinary(name.span());
                POINTER_WORDS.iter().any(|word| name == word)
            }
            TokenTree::Group(group) => {
                let is_block = group.delimiter() == proc_macro2::Delimiter::Brace;
                let is_opened = is_block && std::mem::take(&mut is_unsafe_ahead);
                handles_pointers(group.stream(), is_unsafe || is_opened, is_ordinary)
            }
            _ if is_mark(at, '*') => is_qualifier(at + 1),
            _ if is_mark(at, '&') => is_unsafe || is_word(at + 1, "raw") && is_qualifier(at + 2),
            _ => false,
        };
    }
    found
}
