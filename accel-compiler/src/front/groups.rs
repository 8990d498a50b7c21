//! Keeps the grouping of what a `macro_rules` put in for `$e:expr`, `$t:ty` or `$p:pat`.
//!
//! Such a fragment reaches an attribute inside invisible brackets, which rustc ignores when they come
//! back. So they become real ones wherever they matter.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Token, Type};

pub fn parse_item(tokens: TokenStream) -> syn::Result<syn::Item> {
    if !has_fragment(tokens.clone()) {
        return syn::parse2(tokens);
    }
    let mut item = syn::parse2(with_cases_bracketed(with_lets_freed(tokens)))?;
    Brackets.visit_item_mut(&mut item);
    Ok(item)
}

/// `syn` takes an `$s:stmt` that is a `let` for an expression. One that a macro is given stays whole.
fn with_lets_freed(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let each = tokens.iter().enumerate().map(|(at, token)| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None && is_let(group.stream()) => {
            let (inside, next) = (with_lets_freed(group.stream()), tokens.get(at + 1));
            let has_end = is_one_of(inside.clone().into_iter().last().as_ref(), ";") || is_one_of(next, ";");
            if has_end { inside } else { quote::quote!(#inside;) }
        }
        TokenTree::Group(_) if matches!(&tokens[..at], [.., TokenTree::Ident(_), bang] if is_one_of(Some(bang), "!")) => token.clone().into(),
        TokenTree::Group(group) => {
            let mut same = Group::new(group.delimiter(), with_lets_freed(group.stream()));
            same.set_span(group.span());
            TokenTree::from(same).into()
        }
        _ => token.clone().into(),
    });
    each.collect()
}

fn is_let(statement: TokenStream) -> bool {
    let mut words = statement.into_iter().filter(|token| matches!(token, TokenTree::Ident(_)));
    words.next().is_some_and(|first| first.to_string() == "let")
}

/// `syn` does not see the brackets of a pattern either, which matter after `@` and `&`.
fn with_cases_bracketed(tokens: TokenStream) -> TokenStream {
    replace_groups(tokens, &|before, inside, _| {
        let is_tight = match before {
            Some(TokenTree::Ident(word)) => word == "mut",
            _ => is_one_of(before, "@&"),
        };
        is_tight && inside.clone().into_iter().any(|token| is_one_of(Some(&token), "|"))
    })
}

struct Brackets;

impl VisitMut for Brackets {
    /// `syn` prints the brackets that the tree's precedence needs, and no others.
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Reference(syn::TypeReference { elem, .. })
        | Type::Ptr(syn::TypePtr { elem, .. }) = ty
            && let Type::Group(group) = &**elem
            && matches!(&*group.elem, Type::TraitObject(syn::TypeTraitObject { bounds, .. })
                | Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) if bounds.len() > 1)
        {
            let inner = &group.elem;
            **elem = syn::parse_quote!((#inner));
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if !has_fragment(call.tokens.clone()) {
            return;
        }
        // An assertion quotes its condition, where a needless bracket would show.
        let is_quoted = call.path.is_ident("assert") || call.path.is_ident("debug_assert");
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut arguments) if is_quoted => {
                arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                call.tokens = arguments.into_token_stream();
            }
            _ => call.tokens = bracketed(call.tokens.clone()),
        }
    }
}

fn has_fragment(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None || has_fragment(group.stream()))
    })
}

/// Brackets each fragment that is an operation, unless it stands alone between commas, where a macro
/// takes it whole and may quote it.
fn bracketed(tokens: TokenStream) -> TokenStream {
    fn is_end(token: Option<&TokenTree>) -> bool {
        token.is_none() || is_one_of(token, ",;")
    }
    replace_groups(tokens, &|before, inside, after| {
        !(is_end(before) && is_end(after)) && is_operation(inside)
    })
}

fn is_one_of(token: Option<&TokenTree>, marks: &str) -> bool {
    matches!(token, Some(TokenTree::Punct(mark)) if marks.contains(mark.as_char()))
}

/// Judges a fragment by the token before it, its contents and the token after it.
type NeedsBrackets = dyn Fn(Option<&TokenTree>, &TokenStream, Option<&TokenTree>) -> bool;

fn replace_groups(tokens: TokenStream, needs_brackets: &NeedsBrackets) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let each = tokens.iter().enumerate().map(|(at, token)| {
        let TokenTree::Group(group) = token else { return token.clone() };
        let inside = replace_groups(group.stream(), needs_brackets);
        if group.delimiter() == Delimiter::None
            && needs_brackets(tokens[..at].last(), &inside, tokens.get(at + 1))
        {
            return Group::new(Delimiter::Parenthesis, inside).into();
        }
        let mut same = Group::new(group.delimiter(), inside);
        same.set_span(group.span());
        same.into()
    });
    each.collect()
}

fn is_operation(tokens: &TokenStream) -> bool {
    use Expr::{Assign, Binary, Cast, Closure, Range, Reference, Unary};
    matches!(
        syn::parse2(tokens.clone()),
        Ok(Assign(_) | Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_))
    )
}
