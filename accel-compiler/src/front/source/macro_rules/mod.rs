//! Expands `macro_rules!` macros, from text to text, unless the result would depend on hygiene.

mod fragments;
mod hygiene;
mod matcher;
mod pieces;
mod tokens;
mod transcriber;

pub use tokens::{MARKER, unmarked};

use super::Lookup;
use crate::front::library::Edition;
use matcher::Matcher;
use pieces::{Piece, Times};
use std::collections::BTreeSet;
use tokens::{Fragment, Kind, Token};

const DEEPEST_REPETITION: usize = 16;

#[derive(Debug)]
pub struct Expansion {
    pub text: String,
    /// The macro's own words that could be variables or labels. They cannot mean the caller's.
    pub own_names: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Matcher,
    Transcriber,
}

/// `None` if we cannot tell what rustc makes of the call.
pub fn expand(rules: &str, arguments: &str, edition: Edition) -> Option<Expansion> {
    let rules = tokens::read(rules, super::lex::Docs::Dropped)?;
    let arguments = tokens::read(arguments, super::lex::Docs::Kept)?;
    let (mut groups, mut at) = (Vec::new(), 0);
    while at < rules.len() {
        let end = tokens::skip(&rules, at);
        groups.extend(matches!(rules[at].kind, Kind::Open).then(|| &rules[at + 1..end - 1]));
        at = end;
    }
    for [matcher, transcriber] in groups.as_chunks().0 {
        let matcher = pieces(matcher, Side::Matcher, DEEPEST_REPETITION)?;
        let bindings = match Matcher::new(&matcher, edition).run(&arguments) {
            Lookup::Found(bindings) => bindings,
            Lookup::Absent => continue,
            Lookup::Unknown(_) => return None,
        };
        let transcriber = pieces(transcriber, Side::Transcriber, DEEPEST_REPETITION)?;
        let made = transcriber::transcribe(&transcriber, &bindings, &arguments)?;
        let own_names = hygiene::own_names(&made)?;
        let made: Vec<_> = made.into_iter().map(|(token, _)| token).collect();
        return Some(Expansion { text: tokens::print(&made), own_names });
    }
    None
}

fn pieces<'t>(tokens: &[Token<'t>], side: Side, levels: usize) -> Option<Vec<Piece<'t>>> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let times = |at| match text(at) {
        "*" => Some(Times::Any),
        "+" => Some(Times::AtLeastOnce),
        "?" => Some(Times::AtMostOnce),
        _ => None,
    };
    let (mut all, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let next = tokens.get(at + 1).filter(|_| text(at) == "$");
        let (piece, length) = match next.map(|next| (next.kind, next.text)) {
            Some((Kind::Word, "crate")) => (Piece::Token(tokens[at + 1]), 2),
            Some((Kind::Word, name)) if side == Side::Matcher => {
                let fragment = Fragment::named(text(at + 3));
                (Piece::Variable(name, Some(fragment.filter(|_| text(at + 2) == ":")?)), 4)
            }
            Some((Kind::Word, name)) => (Piece::Variable(name, None), 2),
            Some((Kind::Open, "(")) => {
                let end = tokens::skip(tokens, at + 1);
                let pieces = pieces(&tokens[at + 2..end - 1], side, levels.checked_sub(1)?)?;
                let separator = match times(end) {
                    Some(_) => None,
                    None => Some(*tokens.get(end).filter(|token| token.is_leaf())?),
                };
                let end = end + usize::from(separator.is_some());
                (Piece::Repeat { pieces, separator, times: times(end)? }, end + 1 - at)
            }
            _ => (Piece::Token(tokens[at]), 1),
        };
        all.push(piece);
        at += length;
    }
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(rules: &str, arguments: &str) -> Option<String> {
        Some(super::expand(rules, arguments, Edition::Of2024)?.text.replace(' ', ""))
    }

    #[test]
    fn fragments_and_repetitions_are_substituted() {
        let rules = "(one $x:expr) => { $x * 2 }; ($op:tt; $($t:ty: $($f:ident)+),* $(,)?) => { $($($f $op $t::A)|*;)* }";
        assert_eq!(expand(rules, "one 1 + 2").unwrap(), "(1+2)*2");
        assert_eq!(
            expand(rules, "<<; V<u8, u8>: a b, W: c,").unwrap(),
            "a<<<V<u8,u8>>::A|b<<<V<u8,u8>>::A;c<<W::A;"
        );
        assert_eq!(expand(rules, "two"), None);
    }

    #[test]
    fn a_name_that_hygiene_would_keep_apart_is_refused() {
        let rules = "($x:expr) => { 'out: { let t = 2; let N = 1; t * $x } }";
        assert_eq!(expand(rules, "u").unwrap(), "'out:{lett=2;letN=1;t*u}");
        for argument in ["t + 1", "N", "break 'out"] {
            assert_eq!(expand(rules, argument), None);
        }
    }

    #[test]
    fn a_fragment_that_is_passed_on_stays_whole() {
        let inner = "(1) => { literal }; (f32) => { word }; (($a:expr)) => { group }; \
            ($a:ident) => { name }; ($a:tt) => { 2 * $a }";
        for (kind, argument, expected) in [
            ("expr", "1", "2*1"),
            ("literal", "1", "2*1"),
            ("expr", "a + b", "2*(a+b)"),
            ("expr", "a", "2*a"),
            ("ty", "f32", "2*f32"),
            ("tt", "1", "literal"),
            ("ident", "f32", "word"),
        ] {
            let outer = format!("($x:{kind}) => {{ inner!($x) }}");
            let call = super::expand(&outer, argument, Edition::Of2024).unwrap().text;
            let passed = &call[call.find('(').unwrap() + 1..call.rfind(')').unwrap()];
            assert_eq!(expand(inner, passed).unwrap(), expected, "{kind} {argument}");
        }
    }

    #[test]
    fn the_first_rule_that_rustc_would_match_is_taken() {
        for (matcher, arguments, matches) in [
            ("$(a)* a b", "a a b", true),
            ("$($x:expr),* $(,)?", "|a, b| a, f::<A, B>(), -1.5e-3,", true),
            ("$($x:expr)*", "1 2 3", true),
            ("$($x:stmt);*", "let a = 1; a += 1; if a { b }", true),
            ("$x:tt", "1.5e-3f32", true),
            ("$x:tt", "b'a'", true),
            ("$x:tt", "..=", true),
            ("< <", "<<", false),
            ("$x:ident", "_", false),
            ("$x:expr", "struct", false),
            ("$x:literal", "a", false),
            ("#[doc = $x:tt] a", "/// Text.\n a", true),
            ("$v:vis $a:item $b:item", "pub(crate) const A: B = B {}; fn f() {}", true),
        ] {
            let rules = format!("({matcher}) => {{ true }}; ($($other:tt)*) => {{ false }}");
            assert_eq!(expand(&rules, arguments), Some(matches.to_string()), "{matcher}");
        }
    }
}
