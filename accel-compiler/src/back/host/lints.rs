//! Has the lint attributes of a loop cover the code that is made from it.

use crate::ir::host::{Stmt, Syntax};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Attribute, Expr};

/// Takes a loop's attributes, for the code that stands around it.
pub fn take(expr: &mut Expr) -> TokenStream {
    let (Expr::ForLoop(syn::ExprForLoop { attrs, .. })
    | Expr::While(syn::ExprWhile { attrs, .. })
    | Expr::Loop(syn::ExprLoop { attrs, .. })
    | Expr::Call(syn::ExprCall { attrs, .. })
    | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })) = expr
    else {
        return TokenStream::new();
    };
    let outer = |attribute| Attribute { style: syn::AttrStyle::Outer, ..attribute };
    std::mem::take(attrs).into_iter().map(outer).map(ToTokens::into_token_stream).collect()
}

/// Allows whatever some attribute in these statements keeps from being an error.
pub fn allowed_in<'s>(statements: impl Iterator<Item = &'s Stmt>) -> TokenStream {
    struct Allowed(TokenStream);
    impl Visit<'_> for Allowed {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            if let syn::Meta::List(syn::MetaList { path, tokens, .. }) = &attribute.meta
                && ["allow", "expect", "warn"].iter().any(|level| path.is_ident(level))
            {
                self.0.extend(quote!(#[allow(#tokens)]));
            }
        }
    }
    let mut allowed = Allowed(TokenStream::new());
    for statement in statements.flat_map(Stmt::all) {
        match statement.syntax.as_deref() {
            Some(Syntax::Expr(expr)) => allowed.visit_expr(expr),
            Some(Syntax::Statement(statement)) => allowed.visit_stmt(statement),
            _ => {}
        }
    }
    allowed.0
}
