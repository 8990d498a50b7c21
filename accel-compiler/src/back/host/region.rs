//! The statements that start a data region, end its variables, and bring arrays back to the host.

use super::printer::{Printer, descriptor_name, local, region};
use crate::ir::host::{Access, Aliasing, Entry, Op, Place, Stmt};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

pub fn count_call(is_counted: bool) -> Option<TokenStream> {
    let descriptor = descriptor_name();
    is_counted.then(|| quote!(#descriptor.enter();))
}

/// Takes the caller's offer.
pub fn prologue(Entry { callee, references }: &Entry, runtime: &TokenStream) -> TokenStream {
    let region = region();
    let first = references.iter().map(|reference| match &reference.aliasing {
        Aliasing::Harmless => TokenStream::new(),
        Aliasing::Reborrow { name, is_mutable: true } => quote!(#name = #region.reborrow(#name);),
        Aliasing::Reborrow { name, .. } => quote!(let #name = #region.reborrow(#name);),
        Aliasing::Expose(name) => quote!(#region.expose(&mut *#name);),
    });
    let disowned = references.iter().filter(|reference| !reference.is_followed);
    let disowned = disowned.map(|reference| Literal::usize_unsuffixed(reference.position));
    quote!(let #region = #runtime::DataRegion::enter(#callee); #(#first)* #(#region.disown(&[#disowned]);)*)
}

impl Printer<'_> {
    pub(super) fn notices<'s>(&self, all: impl IntoIterator<Item = &'s Stmt>) -> TokenStream {
        let (region, guard) = (region(), local("scope"));
        let notice = |statement: &Stmt| match &statement.op {
            &Op::Scope(root) => {
                let place = self.place_name(&Place::whole(root));
                let is_dead = self.plan.host.roots.all[&root].is_dead_at_end;
                quote!(let #guard = unsafe { #region.scope(#place, #is_dead) };)
            }
            Op::ToHost(places) => {
                let concern = self.concern(Access::Read, places);
                quote!(#region.lend(#concern);)
            }
            Op::Invalidate(places) => {
                let concern = self.concern(Access::Write, places);
                quote!(#region.release(#concern);)
            }
            _ => unreachable!("it is a notice"),
        };
        all.into_iter().map(notice).collect()
    }

    pub(super) fn place_name(&self, place: &Place) -> TokenStream {
        let root = self.plan.host.roots.all[&place.variable].number.into();
        let numbers = [root].into_iter().chain(place.fields.iter().copied());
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
}
