//! Numbers what host loops tell the data region, so that it can remember what it has been told.
//!
//! A concern is an access to some places. With no access, it asks whether a small loop has mirrors to mind.

use super::printer::Printer;
use crate::ir::host::{Access, Places};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// The runtime never clears this bit.
const UNNUMBERED: u32 = 63;

impl Printer<'_> {
    /// Only what a loop repeats gets a bit of its own.
    pub(super) fn bit(&self, access: Access, places: &Places) -> u64 {
        let mut numbers = self.concerns.borrow_mut();
        let (key, next) = ((access, places.clone()), numbers.len() as u32);
        if self.loops > 0 && next < UNNUMBERED {
            numbers.entry(key.clone()).or_insert(next);
        }
        1 << numbers.get(&key).unwrap_or(&UNNUMBERED)
    }

    pub(super) fn concern(&self, access: Access, places: &Places) -> TokenStream {
        self.concern_with(self.bit(access, places), places)
    }

    pub(super) fn concern_with(&self, bits: u64, places: &Places) -> TokenStream {
        let (runtime, places) = (self.runtime, self.place_names(places));
        let bits = Literal::u64_unsuffixed(bits);
        quote!(&#runtime::Concern { bit: #bits, places: #places })
    }
}
