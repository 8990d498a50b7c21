//! Has the lint attributes of a loop cover the code that is made from it.

use crate::front::marks;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, Stmt};

/// Takes a loop's attributes, for the code that stands around it.
pub fn take(expr: &mut Expr) -> TokenStream {
    let (Expr::ForLoop(syn::ExprForLoop { attrs, .. })
    | Expr::While(syn::ExprWhile { attrs, .. })
    | Expr::Loop(syn::ExprLoop { attrs, .. })
    | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })) = expr
    else {
        return TokenStream::new();
    };
    let mut taken = std::mem::take(attrs);
    marks::Eraser.visit_attributes_mut(&mut taken);
    let outer = |attribute| Attribute { style: syn::AttrStyle::Outer, ..attribute };
    taken.into_iter().map(outer).map(ToTokens::into_token_stream).collect()
}

/// Allows whatever some attribute in these statements keeps from being an error.
pub fn allowed_in(statements: &[Stmt]) -> TokenStream {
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
    statements.iter().for_each(|statement| allowed.visit_stmt(statement));
    allowed.0
}
