//! Expands a `macro_rules!` macro, unless the result would depend on hygiene.

use crate::front::marks::identifiers;
use crate::ir::Scalar;
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::collections::{BTreeSet, HashMap};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

const MOST_TOKENS: usize = 100_000;
const OPERATORS: &str = ":: -> => == != <= >= && || += -= *= /= %= ^= &= |= << >> <<= >>= .. ..=";

pub struct Expansion {
    pub tokens: TokenStream,
    /// The macro's own words that could be variables. They cannot mean the caller's.
    pub own_names: BTreeSet<String>,
}

/// A part of a matcher or of a transcriber.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// With its kind of fragment, in a matcher.
    Variable(String, Option<String>),
    Repeat {
        pieces: Vec<Piece>,
        separator: Vec<TokenTree>,
        operator: char,
    },
}

#[derive(Clone)]
enum Bound {
    One(TokenStream),
    Many(Vec<Bound>),
}

type Bindings = HashMap<String, Bound>;

pub fn expand(rules: TokenStream, arguments: TokenStream) -> Option<Expansion> {
    let groups = rules.into_iter().filter_map(|token| {
        if let TokenTree::Group(group) = token { Some(group.stream()) } else { None }
    });
    let groups: Vec<_> = groups.collect();
    for [matcher, transcriber] in groups.as_chunks().0 {
        let (matcher, mut bindings) = (pieces(matcher.clone(), true)?, Bindings::new());
        let matched =
            (|input: ParseStream| take(&matcher, input, &mut bindings)).parse2(arguments.clone());
        if matched.is_ok() {
            let (transcriber, mut tokens, mut own_names) =
                (pieces(transcriber.clone(), false)?, Vec::new(), BTreeSet::new());
            transcribe(&transcriber, &bindings, &mut tokens)?;
            variable_names(&transcriber, &mut own_names);
            let mut passed = bindings.values().flat_map(Bound::fragments).flat_map(identifiers);
            let is_hygienic = passed.all(|name| !own_names.contains(&name.to_string()));
            return is_hygienic
                .then(|| Expansion { tokens: tokens.into_iter().collect(), own_names });
        }
    }
    None
}

impl Bound {
    fn fragments(&self) -> Vec<TokenStream> {
        match self {
            Self::One(tokens) => vec![tokens.clone()],
            Self::Many(all) => all.iter().flat_map(Self::fragments).collect(),
        }
    }
}

fn punct(token: &TokenTree) -> Option<char> {
    if let TokenTree::Punct(punct) = token { Some(punct.as_char()) } else { None }
}

fn pieces(tokens: TokenStream, is_matcher: bool) -> Option<Vec<Piece>> {
    let (mut tokens, mut all) = (tokens.into_iter(), Vec::new());
    while let Some(token) = tokens.next() {
        all.push(match token {
            TokenTree::Group(group) => {
                Piece::Group(group.delimiter(), pieces(group.stream(), is_matcher)?)
            }
            _ if punct(&token) != Some('$') => Piece::Token(token),
            _ => match tokens.next()? {
                TokenTree::Ident(name) if name == "crate" => Piece::Token(name.into()),
                TokenTree::Ident(name) if is_matcher => {
                    Piece::Variable(name.to_string(), Some(tokens.nth(1)?.to_string()))
                }
                TokenTree::Ident(name) => Piece::Variable(name.to_string(), None),
                TokenTree::Group(group) => {
                    // In `$(..)+*` the first is a separator.
                    let (mut separator, is_operator) =
                        (Vec::new(), |t: &TokenTree| matches!(punct(t), Some('*' | '+' | '?')));
                    let operator = loop {
                        let next = tokens.next()?;
                        let is_last = !separator.is_empty()
                            || !tokens.clone().next().is_some_and(|t| is_operator(&t));
                        if is_operator(&next) && is_last {
                            break punct(&next)?;
                        }
                        separator.push(next);
                    };
                    if let Some(TokenTree::Punct(last)) = separator.last_mut() {
                        *last = proc_macro2::Punct::new(last.as_char(), Spacing::Alone);
                    }
                    Piece::Repeat {
                        pieces: pieces(group.stream(), is_matcher)?,
                        separator,
                        operator,
                    }
                }
                _ => return None,
            },
        });
    }
    Some(all)
}

fn variables<'p>(pieces: &'p [Piece]) -> Vec<&'p String> {
    let inside = |piece: &'p Piece| match piece {
        Piece::Variable(name, _) => vec![name],
        Piece::Group(_, pieces) | Piece::Repeat { pieces, .. } => variables(pieces),
        Piece::Token(_) => Vec::new(),
    };
    pieces.iter().flat_map(inside).collect()
}

fn expect(wanted: &TokenTree, input: ParseStream) -> syn::Result<()> {
    let found: TokenTree = input.parse()?;
    if found.to_string() == wanted.to_string() { Ok(()) } else { Err(input.error("another token")) }
}

fn take(pieces: &[Piece], input: ParseStream, bindings: &mut Bindings) -> syn::Result<()> {
    pieces.iter().try_for_each(|piece| match piece {
        Piece::Token(wanted) => expect(wanted, input),
        Piece::Group(delimiter, pieces) => match input.parse()? {
            TokenTree::Group(group) if group.delimiter() == *delimiter => {
                (|input: ParseStream| take(pieces, input, bindings)).parse2(group.stream())
            }
            _ => Err(input.error("another group")),
        },
        Piece::Variable(name, kind) => {
            bindings.insert(
                name.clone(),
                Bound::One(fragment(kind.as_deref().unwrap_or_default(), input)?),
            );
            Ok(())
        }
        Piece::Repeat { pieces, separator, operator } => {
            let mut rounds: Vec<Bindings> = Vec::new();
            while !input.is_empty() && (*operator != '?' || rounds.is_empty()) {
                let (attempt, mut round) = (input.fork(), Bindings::new());
                let mut separator = separator.iter().filter(|_| !rounds.is_empty());
                let taken = separator
                    .try_for_each(|token| expect(token, &attempt))
                    .and_then(|()| take(pieces, &attempt, &mut round));
                if taken.is_err() || attempt.cursor() == input.cursor() {
                    break;
                }
                input.advance_to(&attempt);
                rounds.push(round);
            }
            for name in variables(pieces) {
                let each = rounds.iter_mut().filter_map(|round| round.remove(name));
                bindings.insert(name.clone(), Bound::Many(each.collect()));
            }
            if *operator == '+' && rounds.is_empty() { Err(input.error("too few")) } else { Ok(()) }
        }
    })
}

fn fragment(kind: &str, input: ParseStream) -> syn::Result<TokenStream> {
    fn any<T: Parse + ToTokens>(input: ParseStream) -> syn::Result<TokenStream> {
        input.parse::<T>().map(ToTokens::into_token_stream)
    }
    match kind {
        "expr" | "expr_2021" => input.parse().map(|expr| match expr {
            syn::Expr::Lit(_) | syn::Expr::Path(_) | syn::Expr::Paren(_) => quote!(#expr),
            _ => quote!((#expr)),
        }),
        "ident" => {
            input.call(<syn::Ident as syn::ext::IdentExt>::parse_any).map(|name| quote!(#name))
        }
        "pat" | "pat_param" => syn::Pat::parse_multi(input).map(|pattern| quote!(#pattern)),
        "ty" => any::<syn::Type>(input),
        "path" => any::<syn::Path>(input),
        "literal" if input.peek(syn::Token![-]) => any::<syn::Lit>(input).map(|it| quote!((#it))),
        "literal" => any::<syn::Lit>(input),
        "block" => any::<syn::Block>(input),
        "item" => any::<syn::Item>(input),
        "meta" => any::<syn::Meta>(input),
        "vis" => any::<syn::Visibility>(input),
        "lifetime" => any::<syn::Lifetime>(input),
        "tt" if input.peek(syn::Lifetime) => any::<syn::Lifetime>(input),
        "tt" => {
            let mut tokens = vec![input.parse::<TokenTree>()?];
            while matches!(tokens.last(), Some(TokenTree::Punct(last)) if last.spacing() == Spacing::Joint)
                && let Some((next, _)) = input.cursor().punct()
                && let longer =
                    tokens.iter().filter_map(punct).chain([next.as_char()]).collect::<String>()
                && OPERATORS.split(' ').any(|operator| operator == longer)
            {
                tokens.push(input.parse()?);
            }
            Ok(tokens.into_iter().collect())
        }
        _ => Err(input.error("an unknown kind of fragment")),
    }
}

fn transcribe(pieces: &[Piece], bindings: &Bindings, out: &mut Vec<TokenTree>) -> Option<()> {
    for piece in pieces {
        (out.len() < MOST_TOKENS).then_some(())?;
        match piece {
            Piece::Token(token) => out.push(token.clone()),
            Piece::Group(delimiter, pieces) => {
                let mut inside = Vec::new();
                transcribe(pieces, bindings, &mut inside)?;
                out.push(Group::new(*delimiter, inside.into_iter().collect()).into());
            }
            Piece::Variable(name, _) => {
                let Bound::One(tokens) = bindings.get(name)? else { return None };
                // What follows a lone operator must not join it.
                let mut tokens: Vec<_> = tokens.clone().into_iter().collect();
                for last in [out.last_mut(), tokens.last_mut()] {
                    if let Some(TokenTree::Punct(last)) = last {
                        *last = proc_macro2::Punct::new(last.as_char(), Spacing::Alone);
                    }
                }
                out.extend(tokens);
            }
            Piece::Repeat { pieces, separator, .. } => {
                let repeated =
                    variables(pieces).into_iter().filter_map(|name| match bindings.get(name)? {
                        Bound::Many(each) => Some((name, each)),
                        Bound::One(_) => None,
                    });
                let (repeated, mut inner): (Vec<_>, _) = (repeated.collect(), bindings.clone());
                for round in 0..repeated.first()?.1.len() {
                    for (name, each) in &repeated {
                        inner.insert((*name).clone(), each.get(round)?.clone());
                    }
                    out.extend(separator.iter().filter(|_| round > 0).cloned());
                    transcribe(pieces, &inner, out)?;
                }
            }
        }
    }
    Some(())
}

fn variable_names(pieces: &[Piece], names: &mut BTreeSet<String>) {
    let text = |position: usize| match pieces.get(position) {
        Some(Piece::Token(token)) => token.to_string(),
        _ => String::new(),
    };
    for (position, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Group(_, pieces) | Piece::Repeat { pieces, .. } => variable_names(pieces, names),
            Piece::Token(TokenTree::Ident(_)) => {
                let [far, before, name, after, beyond] =
                    [-2, -1, 0, 1, 2].map(|step| text(position.wrapping_add_signed(step)));
                let is_member =
                    before == "fn" || before == "." && far != "." || [&far, &before] == [":", ":"];
                let is_prefix = [&after, &beyond] == [":", ":"];
                let is_plain = name.starts_with(|c: char| c.is_lowercase() || c == '_')
                    && Scalar::from_name(&name).is_none();
                if is_plain
                    && !is_member
                    && !is_prefix
                    && syn::parse_str::<syn::Ident>(&name).is_ok()
                {
                    names.insert(name);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    fn expand(rules: &str, arguments: &str) -> Option<String> {
        let expansion = super::expand(rules.parse().unwrap(), arguments.parse().unwrap())?;
        Some(expansion.tokens.to_string().replace(' ', ""))
    }

    #[test]
    fn fragments_and_repetitions_are_substituted() {
        let rules = "(one $x:expr) => { $x * 2 }; ($op:tt; $($t:ty: $($f:ident)+),* $(,)?) => { $($($f $op $t::A)+*;)* }";
        assert_eq!(expand(rules, "one 1 + 2").unwrap(), "(1+2)*2");
        assert_eq!(
            expand(rules, "<<; V<u8>: a b, W: c,").unwrap(),
            "a<<V<u8>::A+b<<V<u8>::A;c<<W::A;"
        );
        assert_eq!(expand(rules, "two"), None);
    }

    #[test]
    fn a_name_that_hygiene_would_keep_apart_is_refused() {
        let rules = "($x:expr) => { { let t = 2; t * $x } }";
        assert_eq!(expand(rules, "u").unwrap(), "{lett=2;t*u}");
        assert_eq!(expand(rules, "t + 1"), None);
    }
}
