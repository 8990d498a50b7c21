//! Reads `min_by` and `max_by` as a search by key, where the closure compares one key of each item.
//!
//! Any other closure may be no consistent order, so that only the order of the calls defines it.

use crate::front::marks::identifiers;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;

/// The arguments of the model's `extreme_by_half`.
pub fn as_key(is_max: bool, comparator: &Expr) -> Option<[Expr; 3]> {
    let (is_reversed, key) = match comparator {
        Expr::Group(group) => return as_key(is_max, &group.expr),
        Expr::Path(path) if path.path.segments.last()?.ident == "total_cmp" => {
            (false, quote!(|item| item.total_key()))
        }
        Expr::Closure(closure) if closure.inputs.len() == 2 => closure_key(closure)?,
        _ => return None,
    };
    let is_greatest = is_max != is_reversed;
    Some([syn::parse_quote!(#is_greatest), syn::parse_quote!(#is_max), syn::parse2(key).ok()?])
}

fn closure_key(closure: &syn::ExprClosure) -> Option<(bool, TokenStream)> {
    // Only variables may differ between the two patterns, and a struct's has field names too.
    (!closure.inputs.to_token_stream().to_string().contains('{')).then_some(())?;
    let call = comparison(&closure.body)?;
    let (left, right) = (bare(&call.receiver), bare(call.args.first()?));
    let suffix = (call.method == "total_cmp").then(|| quote!(.total_key()));
    [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
        let [own, other] = [first, second].map(|at| closure.inputs[at].to_token_stream());
        let pairs: Vec<_> = identifiers(own.clone())
            .into_iter()
            .zip(identifiers(other.clone()))
            .filter(|(a, b)| a != b)
            .collect();
        let is_image = |from: &TokenStream, to: &TokenStream| {
            renamed(from.clone(), &pairs).to_string() == to.to_string()
        };
        let key = left.to_token_stream();
        let is_own = identifiers(key.clone())
            .iter()
            .all(|name| pairs.iter().all(|(_, other)| other != name));
        (is_own && is_image(&own, &other) && is_image(&key, &right.to_token_stream()))
            .then(|| (first == 1, quote!(|#own| (#key)#suffix)))
    })
}

/// The kernel leaves a NaN key to the loop as written, so what is done about one does not matter.
fn comparison(body: &Expr) -> Option<&syn::ExprMethodCall> {
    match body {
        Expr::Block(block) if let [syn::Stmt::Expr(only, None)] = &*block.block.stmts => {
            comparison(only)
        }
        Expr::MethodCall(call) => match (&*call.method.to_string(), &*call.receiver) {
            ("cmp" | "total_cmp", _) => Some(call),
            ("unwrap" | "expect" | "unwrap_or", Expr::MethodCall(inner))
                if inner.method == "partial_cmp" =>
            {
                Some(inner)
            }
            _ => None,
        },
        _ => None,
    }
}

fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. }) => bare(expr),
        _ => expr,
    }
}

/// A name after a `.` is a field or a method, and stays.
fn renamed(tokens: TokenStream, pairs: &[(syn::Ident, syn::Ident)]) -> TokenStream {
    let mut is_member = false;
    let rename = |token: TokenTree| {
        let follows_dot = std::mem::replace(&mut is_member, token.to_string() == ".");
        match token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), renamed(group.stream(), pairs)).into()
            }
            TokenTree::Ident(name)
                if !follows_dot
                    && let Some((_, to)) = pairs.iter().find(|(from, _)| *from == name) =>
            {
                to.clone().into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(rename).collect()
}
