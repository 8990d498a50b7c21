//! The state of printing one function, and the names that generated code uses.

use crate::ir::Function;
use crate::ir::host::{Access, Places};
use proc_macro2::{Span, TokenStream};
use std::cell::RefCell;
use std::collections::BTreeMap;
use syn::{Expr, Stmt};

pub struct Printer<'p> {
    pub plan: &'p Function,
    /// Whether the function has a descriptor.
    pub is_counted: bool,
    /// The path of the runtime's module for generated code.
    pub runtime: &'p TokenStream,
    /// The bit of each thing that a host loop tells the data region.
    pub concerns: RefCell<BTreeMap<(Access, Places), u32>>,
    /// The host loops around this place.
    pub loops: usize,
}

impl<'p> Printer<'p> {
    pub fn new(plan: &'p Function, is_counted: bool, runtime: &'p TokenStream) -> Self {
        Self { plan, is_counted, runtime, concerns: RefCell::default(), loops: 0 }
    }
}

/// The static that describes the function.
pub fn descriptor_name() -> syn::Ident {
    syn::Ident::new("__ACCEL_FUNCTION", Span::call_site())
}

/// A variable of ours, which the user's code cannot name.
pub fn local(name: &str) -> syn::Ident {
    syn::Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub fn region() -> syn::Ident {
    local("region")
}

pub fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens), None)
}

pub fn is_hoistable_item(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Item(item) if !matches!(item, syn::Item::Macro(_)))
}

/// After the items at the top, which clippy wants to stay there. A macro must come later, so that
/// it sees the variables that we shadow.
pub fn prepend(block: &mut syn::Block, statements: TokenStream) {
    if !statements.is_empty() {
        let items = block.stmts.iter().take_while(|statement| is_hoistable_item(statement)).count();
        block.stmts.insert(items, verbatim(statements));
    }
}
