//! Numbers what host loops tell the frame, so that it can remember what it has been told.

use super::Editor;
use super::frame::frame;
use crate::front::uses::Places;
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// The runtime never clears this bit.
const UNNUMBERED: u32 = 63;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Lend,
    Release,
    /// Whether a small loop must ask before it runs as written.
    Track,
}

/// What the frame must be told before some host code runs.
pub type Debts = BTreeSet<(Purpose, Places)>;

#[derive(Default)]
pub struct Concerns(RefCell<BTreeMap<(Purpose, Places), u32>>);

impl Editor<'_> {
    /// Only what a loop repeats gets a bit of its own.
    pub(super) fn bit(&self, purpose: Purpose, places: &Places) -> u64 {
        let mut numbers = self.concerns.0.borrow_mut();
        let (key, next) = ((purpose, places.clone()), numbers.len() as u32);
        if self.loops > 0 && next < UNNUMBERED {
            numbers.entry(key.clone()).or_insert(next);
        }
        1 << numbers.get(&key).unwrap_or(&UNNUMBERED)
    }

    pub(super) fn tell(&self, debts: &Debts) -> TokenStream {
        let calls = debts.iter().filter(|_| self.has_frame()).map(|(purpose, places)| {
            let (frame, concern) = (frame(), self.concern(*purpose, places));
            let method = if *purpose == Purpose::Lend { quote!(lend) } else { quote!(release) };
            quote!(#frame.#method(#concern);)
        });
        calls.collect()
    }

    pub(super) fn concern(&self, purpose: Purpose, places: &Places) -> TokenStream {
        self.concern_with(self.bit(purpose, places), places)
    }

    pub(super) fn concern_with(&self, bits: u64, places: &Places) -> TokenStream {
        let (runtime, places) = (self.runtime, self.place_names(places));
        let bits = Literal::u64_unsuffixed(bits);
        quote!(&#runtime::Concern { bit: #bits, places: #places })
    }
}
