//! The statements that start a function's frame, end its variables, and bring arrays back to the host.

use super::mentions::{Mentions, Scan};
use super::{Editor, local};
use crate::front::marks;
use crate::front::tree::Declared;
use crate::front::uses::{MOST_PARAMETERS, Place, is_shared_slice, name_hash};
use crate::ir::capture::BindingId;
use crate::location::{NodeId, Position};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;

pub fn frame() -> syn::Ident {
    local("frame")
}

/// Takes the caller's offer. A parameter goes back to the host at once unless it `is_followed`, and
/// so stands for the caller's variable all through. One whose arrays are all `is_on_heap` is never
/// written back itself, so the optimiser may go on knowing that nothing else points to it.
pub fn prologue(
    signature: &syn::Signature,
    block: &syn::Block,
    runtime: &TokenStream,
    is_followed: impl Fn(usize) -> bool,
    is_on_heap: impl Fn(usize) -> bool,
) -> TokenStream {
    let (frame, hash, words) =
        (frame(), name_hash(&signature.ident), marks::words(block.to_token_stream()));
    let (mut first, mut then) = (TokenStream::new(), TokenStream::new());
    let is_plain =
        |input: &&syn::FnArg| !matches!(input, syn::FnArg::Typed(typed) if !typed.attrs.is_empty());
    for (position, input) in
        signature.inputs.iter().take(MOST_PARAMETERS).take_while(is_plain).enumerate()
    {
        let number = Literal::usize_unsuffixed(position);
        let (name, is_mutable) = match input {
            syn::FnArg::Receiver(receiver)
                if let syn::ReceiverKind::Reference(_, _, mutable) = &receiver.kind =>
            {
                (Some(receiver.self_token.to_token_stream()), mutable.is_some())
            }
            syn::FnArg::Typed(typed) if let Some(ty) = crate::front::uses::reference(&typed.ty) => {
                (
                    if let syn::Pat::Ident(name) = &*typed.pat {
                        name.by_ref.is_none().then(|| name.ident.to_token_stream())
                    } else {
                        None
                    },
                    ty.mutability.is_some(),
                )
            }
            _ => continue,
        };
        let name = name.filter(|name| {
            words.iter().any(|word| *word == name.to_string().trim_start_matches("r#"))
        });
        match (is_shared_slice(input), name) {
            (Some(pattern), Some(name)) => {
                let keyword = pattern.mutability.is_none().then(|| quote!(let));
                first.extend(quote!(#keyword #name = #frame.reborrow(#name);));
            }
            (_, Some(name)) if is_mutable && !is_on_heap(position) => {
                first.extend(quote!(#frame.expose(&mut *#name);))
            }
            _ => {}
        }
        then.extend((!is_followed(position)).then(|| quote!(#frame.disown(&[#number]);)));
    }
    quote!(let #frame = #runtime::DataRegion::enter(#hash); #first #then)
}

impl Editor<'_> {
    pub(super) fn follows_parameter(&self, position: usize) -> bool {
        let owner =
            self.uses.owners.iter().find(|(_, owner)| usize::from(owner.number) == position);
        owner.is_some_and(|(&id, _)| !self.body.bindings[id].mutable)
    }

    pub(super) fn scan(&self, code: &impl ToTokens, covered: &BTreeSet<Position>) -> Mentions {
        let mut scan =
            Scan { uses: self.uses, body: self.body, covered, found: Mentions::default() };
        scan.tokens(code.to_token_stream());
        scan.found.add_borrowers(self.uses, |_| false);
        scan.found
    }

    pub(super) fn place_name(&self, place: &Place) -> TokenStream {
        let numbers = [self.uses.owners[&place.variable].number.into()]
            .into_iter()
            .chain(place.fields.iter().copied());
        let numbers = numbers.map(Literal::usize_unsuffixed);
        quote!(&[#(#numbers),*])
    }

    pub(super) fn place_names<'a>(
        &self,
        places: impl IntoIterator<Item = &'a Place>,
    ) -> TokenStream {
        let names = places.into_iter().map(|place| self.place_name(place));
        quote!(&[#(#names),*])
    }

    /// What must run before host code with these mentions.
    pub(super) fn bring_back(&self, mentions: &Mentions) -> TokenStream {
        self.tell(&mentions.debts())
    }

    /// The owners that a `let` declares, or the parameters that are passed by value.
    pub(super) fn owners_after(&self, node: Option<NodeId>) -> impl Iterator<Item = BindingId> {
        self.uses
            .owners
            .iter()
            .filter(move |(id, owner)| match self.body.bindings[**id].declared {
                Declared::Let(own) => own == node,
                _ => node.is_none() && owner.is_dead_at_end,
            })
            .map(|(&id, _)| id)
    }

    pub(super) fn scopes(&self, node: Option<NodeId>) -> TokenStream {
        let scope = |variable: BindingId| {
            let (frame, guard, is_dead) =
                (frame(), local("scope"), self.uses.owners[&variable].is_dead_at_end);
            let place = self.place_name(&Place { variable, fields: Vec::new() });
            quote!(let #guard = unsafe { #frame.scope(#place, #is_dead) };)
        };
        self.owners_after(node).filter(|_| self.has_frame()).map(scope).collect()
    }
}
