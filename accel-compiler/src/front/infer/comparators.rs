//! Reads `min_by` and `max_by` as a search by key, where the closure compares one key of each item.
//!
//! Any other closure may be no consistent order, so that only the order of the calls defines it.

use crate::front::marks::identifiers;
use crate::ir::Scalar;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;

/// The arguments of the model's `extreme_by_half`.
pub fn as_key(is_max: bool, comparator: &Expr) -> Option<[Expr; 3]> {
    let (is_reversed, key) = match comparator {
        Expr::Group(group) => return as_key(is_max, &group.expr),
        Expr::Path(path) => match &*method_of(path)? {
            "total_cmp" => (false, quote!(|item| item.total_key())),
            "cmp" => (false, quote!(|item| item)),
            _ => return None,
        },
        Expr::Closure(closure) if closure.inputs.len() == 2 => closure_key(closure)?,
        _ => return None,
    };
    let is_greatest = is_max != is_reversed;
    Some([syn::parse_quote!(#is_greatest), syn::parse_quote!(#is_max), syn::parse2(key).ok()?])
}

fn closure_key(closure: &syn::ExprClosure) -> Option<(bool, TokenStream)> {
    // Only variables may differ between the two patterns, and a struct's has field names too.
    (!closure.inputs.to_token_stream().to_string().contains('{')).then_some(())?;
    let (method, [left, right]) = comparison(&closure.body)?;
    let (left, right) = (bare(left), bare(right));
    let suffix = (method == "total_cmp").then(|| quote!(.total_key()));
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
fn comparison(body: &Expr) -> Option<(String, [&Expr; 2])> {
    match body {
        Expr::Block(block) if let [syn::Stmt::Expr(only, None)] = &*block.block.stmts => {
            comparison(only)
        }
        Expr::MethodCall(call)
            if ["unwrap", "expect", "unwrap_or"].iter().any(|name| call.method == name) =>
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
