//! Keeps code that nests too deeply from `syn` and from our own passes, which recurse on the
//! compiler's stack.
//!
//! A chain such as `a + b + c` or `if .. else if ..` nests without brackets, so it counts too.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;

pub const DEEPEST_SYNTAX: usize = 400;

/// `syn` leaves a macro's tokens unparsed.
const WRAPPER: &str = "__accel_too_deep";

pub fn is_too_deep(tokens: TokenStream) -> bool {
    let mut pending = vec![(tokens, 0)];
    while let Some((tokens, base)) = pending.pop() {
        let (mut links, mut groups, mut after_block) = (0, Vec::new(), false);
        for token in tokens.into_iter().map(Some).chain([None]) {
            let (is_link, is_end) = match &token {
                Some(TokenTree::Punct(punct)) => {
                    let is_end = matches!(punct.as_char(), ',' | ';' | '#');
                    // The cases of a pattern are a list.
                    let is_link = "+-*/%^&.?".contains(punct.as_char())
                        || punct.as_char() == '|' && punct.spacing() == proc_macro2::Spacing::Joint;
                    (is_link, is_end)
                }
                Some(TokenTree::Ident(word)) => {
                    let is_link = word == "else" || word == "as";
                    (is_link, after_block && !is_link)
                }
                Some(_) => (false, after_block),
                None => (false, true),
            };
            if is_end {
                pending.extend(groups.drain(..).map(|inner| (inner, base + links + 1)));
                links = 0;
            }
            links += usize::from(is_link);
            if base + links > DEEPEST_SYNTAX {
                return true;
            }
            after_block = false;
            if let Some(TokenTree::Group(group)) = token {
                after_block = group.delimiter() == Delimiter::Brace;
                groups.push(group.stream());
            }
        }
    }
    false
}

fn with_stream(group: &Group, stream: TokenStream) -> TokenTree {
    let mut new = Group::new(group.delimiter(), stream);
    new.set_span(group.span());
    new.into()
}

/// Wraps the body of each function that is too deep, so that `hidden` finds it.
pub fn hide_deep_bodies(item: TokenStream) -> TokenStream {
    let mut in_signature = false;
    let hide = |token| match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let inside = group.stream();
            if !std::mem::take(&mut in_signature) {
                return with_stream(group, hide_deep_bodies(inside));
            }
            let wrapper = syn::Ident::new(WRAPPER, Span::call_site());
            let hidden = is_too_deep(inside.clone()).then(|| quote!(#wrapper! { #inside }));
            with_stream(group, hidden.unwrap_or(inside))
        }
        _ => {
            match &token {
                TokenTree::Ident(word) => in_signature |= word == "fn",
                TokenTree::Punct(punct) => in_signature &= punct.as_char() != ';',
                _ => {}
            }
            token
        }
    };
    item.into_iter().map(hide).collect()
}

/// The statements of a body that has been wrapped.
pub fn hidden(body: &syn::Block) -> Option<TokenStream> {
    let ([syn::Stmt::Macro(syn::StmtMacro { mac, .. })]
    | [syn::Stmt::Expr(syn::Expr::Macro(syn::ExprMacro { mac, .. }), None)]) = &*body.stmts
    else {
        return None;
    };
    mac.path.is_ident(WRAPPER).then(|| mac.tokens.clone())
}

/// Unwraps whatever bodies are left, such as those that have an attribute of their own.
pub fn reveal(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    if let [TokenTree::Ident(word), _, TokenTree::Group(inside)] = &*tokens
        && word == WRAPPER
    {
        return inside.stream();
    }
    let inner = |token| match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            with_stream(group, reveal(group.stream()))
        }
        _ => token,
    };
    tokens.into_iter().map(inner).collect()
}

/// Removes each `#[accel(..)]`.
pub fn without_directives(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::<TokenTree>::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let inside: Vec<_> = group.stream().into_iter().take(3).collect();
        let is_directive = matches!(&*inside, [TokenTree::Ident(word), TokenTree::Group(_)] if word == "accel")
            && matches!(kept.last(), Some(TokenTree::Punct(hash)) if hash.as_char() == '#');
        if is_directive {
            kept.pop();
        } else {
            kept.push(with_stream(group, without_directives(group.stream())));
        }
    }
    kept.into_iter().collect()
}
