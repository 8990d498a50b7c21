//! Reads `min_by`, `max_by` and `sort_by` as going by keys, where the closure compares the same keys of both items.
//!
//! Any other closure may be no consistent order, so that only the order of the calls defines it.

use crate::front::marks::identifiers;
use crate::ir::Scalar;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;

/// One side of a comparison, over the closure's first parameter.
struct Key {
    is_reversed: bool,
    value: TokenStream,
}

/// The arguments of the model's `extreme_by_half`.
pub fn as_key(is_max: bool, comparator: &Expr) -> Option<[Expr; 3]> {
    let (item, keys) = keys(comparator)?;
    let [Key { is_reversed, value }] = &keys[..] else { return None };
    let (is_greatest, key) = (is_max != *is_reversed, syn::parse2(quote!(|#item| #value)).ok()?);
    Some([syn::parse_quote!(#is_greatest), syn::parse_quote!(#is_max), key])
}

/// A closure for `sort_by_key` that gives the same order.
pub fn as_sort_key(comparator: &Expr) -> Option<Expr> {
    let (item, keys) = keys(comparator)?;
    let keys = keys.into_iter().map(|Key { is_reversed, value }| {
        if is_reversed { quote!(::core::cmp::Reverse(#value)) } else { value }
    });
    syn::parse2(quote!(|#item| (#(#keys,)*))).ok()
}

/// The pattern for an item, and its keys. Each settles the ties of those before it.
fn keys(comparator: &Expr) -> Option<(TokenStream, Vec<Key>)> {
    let only = |value| Some((quote!(item), vec![Key { is_reversed: false, value }]));
    match comparator {
        Expr::Group(group) => keys(&group.expr),
        Expr::Path(path) => match &*method_of(path)? {
            "total_cmp" => only(quote!(item.total_key())),
            "cmp" => only(quote!(item)),
            _ => None,
        },
        // Only variables may differ between the two patterns, and a struct's has field names too.
        Expr::Closure(closure)
            if closure.inputs.len() == 2
                && !closure.inputs.to_token_stream().to_string().contains('{') =>
        {
            Some((closure.inputs[0].to_token_stream(), keys_in(closure, &closure.body)?))
        }
        _ => None,
    }
}

fn keys_in(closure: &syn::ExprClosure, order: &Expr) -> Option<Vec<Key>> {
    let call = match order {
        Expr::Block(block) if let [syn::Stmt::Expr(only, None)] = &*block.block.stmts => {
            return keys_in(closure, only);
        }
        Expr::MethodCall(call) => call,
        _ => return Some(vec![key(closure, order)?]),
    };
    let later = match (&*call.method.to_string(), call.args.first()) {
        ("reverse", None) => {
            let reversed = |key: Key| Key { is_reversed: !key.is_reversed, ..key };
            return Some(keys_in(closure, &call.receiver)?.into_iter().map(reversed).collect());
        }
        ("then", Some(later)) => later,
        ("then_with", Some(Expr::Closure(later))) => &later.body,
        _ => return Some(vec![key(closure, order)?]),
    };
    Some(keys_in(closure, &call.receiver)?.into_iter().chain(keys_in(closure, later)?).collect())
}

fn key(closure: &syn::ExprClosure, order: &Expr) -> Option<Key> {
    let (method, sides) = comparison(order)?;
    let suffix = (method == "total_cmp").then(|| quote!(.total_key()));
    let [own, other] = [0, 1].map(|at| closure.inputs[at].to_token_stream());
    let names = identifiers(own.clone()).into_iter().zip(identifiers(other.clone()));
    let pairs: Vec<_> = names.filter(|(a, b)| a != b).collect();
    let is_image = |from: &TokenStream, to: &TokenStream| {
        renamed(from.clone(), &pairs).to_string() == to.to_string()
    };
    [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
        let [key, image] = [first, second].map(|at| bare(sides[at]).to_token_stream());
        let is_own = identifiers(key.clone())
            .iter()
            .all(|name| pairs.iter().all(|(_, other)| other != name));
        (is_own && is_image(&own, &other) && is_image(&key, &image))
            .then(|| Key { is_reversed: first == 1, value: quote!((#key)#suffix) })
    })
}

/// The kernel leaves a NaN key to the loop as written, so what is done about one does not matter.
fn comparison(body: &Expr) -> Option<(String, [&Expr; 2])> {
    match body {
        Expr::MethodCall(call)
            if ["unwrap", "expect", "unwrap_or"].iter().any(|name| call.method == name)
                && call.args.iter().all(|it| matches!(it, Expr::Lit(_) | Expr::Path(_))) =>
        {
            binary_call(&call.receiver).filter(|(method, _)| method == "partial_cmp")
        }
        _ => binary_call(body).filter(|(method, _)| method == "cmp" || method == "total_cmp"),
    }
}

/// `a.method(b)` or `Type::method(a, b)`.
fn binary_call(expr: &Expr) -> Option<(String, [&Expr; 2])> {
    match expr {
        Expr::MethodCall(call) => {
            Some((call.method.to_string(), [&call.receiver, call.args.first()?]))
        }
        Expr::Call(call) if let Expr::Path(path) = &*call.func => {
            Some((method_of(path)?, [call.args.first()?, call.args.get(1)?]))
        }
        _ => None,
    }
}

/// The name of a method of a number type, or of a trait that orders.
fn method_of(path: &syn::ExprPath) -> Option<String> {
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let (method, owner) = (names.next()?, names.next()?);
    (Scalar::from_name(&owner).is_some() || owner == "Ord" || owner == "PartialOrd")
        .then_some(method)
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
