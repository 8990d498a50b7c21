//! Prints host code: the user's own tokens, with launches and words to the data region among them.

mod attempt;
mod concerns;
mod confirm;
mod launch;
mod lints;
mod printer;
mod region;
mod results;
mod routes;
mod shapes;
mod spans;
mod statements;
mod steps;
mod versioned_calls;
mod versioned_loops;
mod watch;

use crate::ir::Function;
use crate::ir::host::Entry;
use printer::Printer;
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;

pub use printer::{descriptor_name, prepend};

/// `is_counted` if the function has a descriptor.
pub fn body(function: &Function, is_counted: bool, runtime: &TokenStream, block: &mut syn::Block) {
    Printer::new(function, is_counted, runtime).body(&function.host.body, block);
    spans::Settler.visit_block_mut(block);
}

/// For a function that runs as written. With an `entry`, it hands back what a caller offers.
pub fn as_written(
    entry: Option<&Entry>,
    is_counted: bool,
    runtime: &TokenStream,
    block: &mut syn::Block,
) {
    let (count, prologue) =
        (region::count_call(is_counted), entry.map(|it| region::prologue(it, runtime)));
    prepend(block, quote!(#count #prologue));
}
