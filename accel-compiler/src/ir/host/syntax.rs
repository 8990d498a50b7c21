//! The user's syntax, with a hole for each part of its statement in the order of `syn`'s visitors.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::punctuated::Punctuated;

#[expect(clippy::large_enum_variant, reason = "it is only ever held behind an `Rc`")]
pub enum Syntax {
    Expr(Expr),
    /// A `let`, an item, or any statement under a `#[cfg]`.
    Statement(syn::Stmt),
    /// A macro that formats its arguments, and those.
    Format(syn::ExprMacro, Punctuated<Expr, syn::Token![,]>),
}

/// It stands for an expression, or for all the statements of a block.
pub fn hole() -> Expr {
    Expr::Verbatim(quote!(_))
}

pub fn is_hole(expr: &Expr) -> bool {
    let Expr::Verbatim(tokens) = expr else { return false };
    matches!(tokens.clone().into_iter().next(), Some(TokenTree::Ident(word)) if word == "_")
}

impl ToTokens for Syntax {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Expr(expr) => expr.to_tokens(tokens),
            Self::Statement(statement) => statement.to_tokens(tokens),
            Self::Format(call, arguments) => {
                let name = &call.mac.path;
                tokens.extend(quote!(#name!(#arguments)));
            }
        }
    }
}
