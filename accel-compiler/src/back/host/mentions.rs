//! Which variables a piece of host code may touch, judged from its tokens alone.

use crate::front::standard::is_plain_macro;
use crate::location::snippet;
use crate::schedule::residency::Hold;
use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;

/// What can stand between two launches.
pub trait Syntax: ToTokens + Clone {
    fn accept(&mut self, visitor: &mut impl VisitMut);
}

impl Syntax for syn::Stmt {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_stmt_mut(self);
    }
}

impl Syntax for syn::Expr {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_expr_mut(self);
    }
}

impl Syntax for syn::Pat {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_pat_mut(self);
    }
}

/// Keywords that a negation in brackets can follow, which looks like a macro call.
const BEFORE_A_NEGATION: [&str; 6] = ["if", "while", "match", "return", "break", "in"];

#[derive(Default)]
pub struct Mentions {
    /// Each name, with the field that follows it.
    names: Vec<(String, Option<String>)>,
    /// A macro of the user's can name anything, and unsafe code can follow a pointer.
    everything: bool,
    /// Before the 2021 edition a closure captures whole variables.
    may_capture: bool,
}

impl Mentions {
    pub fn of(syntax: &impl ToTokens) -> Self {
        let mut mentions = Self::default();
        mentions.scan(syntax.to_token_stream());
        mentions
    }

    pub fn touches(&self, hold: &Hold) -> bool {
        let is_sibling =
            |field: &String| hold.siblings.iter().any(|other| snippet(other) == *field);
        let touches = |(name, field): &(String, Option<String>)| {
            let passes_by = !self.may_capture && field.as_ref().is_some_and(is_sibling);
            *name == hold.root && !passes_by
        };
        self.everything || self.names.iter().any(touches) || self.names_a_lender_of(hold)
    }

    pub fn names_a_lender_of(&self, hold: &Hold) -> bool {
        hold.lenders.iter().any(|lender| self.names(&lender.name))
    }

    /// Whether the code may use a borrow for the last time, and then what it borrowed. Even an idle
    /// hold would keep that borrow alive until after the code.
    pub fn may_outlast_a_borrow_of(&self, hold: &Hold) -> bool {
        hold.lenders.iter().any(|lender| {
            self.names(&lender.name) && lender.borrowers.iter().any(|name| self.names(name))
        })
    }

    fn names(&self, wanted: &str) -> bool {
        self.names.iter().any(|(name, _)| name == wanted)
    }

    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..position], &tokens[position + 1..]);
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Punct(punct) => self.may_capture |= punct.as_char() == '|',
                TokenTree::Literal(literal) => self.scan_format_string(&literal.to_string()),
                TokenTree::Ident(_) if is_member_access(before) => {}
                TokenTree::Ident(name) => {
                    let name = name.unraw().to_string();
                    self.may_capture |= name == "async";
                    self.everything |= name == "unsafe" || is_unknown_macro(&name, after);
                    self.names.push((name, field(after)));
                }
            }
        }
    }

    fn scan_format_string(&mut self, literal: &str) {
        let arguments = literal.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        let words =
            arguments.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        self.names.extend(words.map(|word| (word.to_owned(), None)));
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// Whether the tokens end with a `.` that is no part of a `..`.
fn is_member_access(before: &[TokenTree]) -> bool {
    matches!(before, [.., other, dot] if is_punct(dot, '.') && !is_punct(other, '.'))
}

fn is_unknown_macro(name: &str, after: &[TokenTree]) -> bool {
    matches!(after, [bang, TokenTree::Group(_), ..] if is_punct(bang, '!'))
        && !is_plain_macro(name)
        && !BEFORE_A_NEGATION.contains(&name)
}

/// The field that the tokens select, unless they call a method.
fn field(after: &[TokenTree]) -> Option<String> {
    let [dot, member, rest @ ..] = after else { return None };
    let is_call = match rest.first() {
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Parenthesis,
        Some(TokenTree::Punct(next)) => next.as_char() == ':' && next.spacing() == Spacing::Joint,
        _ => false,
    };
    (is_punct(dot, '.') && !is_call).then(|| member.to_string())
}
