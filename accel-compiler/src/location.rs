//! Places in the user's source, and short quotations from it.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: Rc<str>,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Where a token starts in the annotated function's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(usize, usize);

impl Position {
    /// Tells apart the tokens of a helper, which have no spans.
    pub fn numbered(number: usize) -> Self {
        Self(usize::MAX, number)
    }
}

impl From<proc_macro2::Span> for Position {
    fn from(span: proc_macro2::Span) -> Self {
        Self(span.start().line, span.start().column)
    }
}

/// Names a syntax node of the annotated function across the stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

const LONGEST_SNIPPET: usize = 60;

/// Tokens spaced about as rustfmt would, and cut to fit in a sentence.
pub fn snippet(tokens: &impl ToTokens) -> String {
    let mut text = String::new();
    write_tokens(tokens.to_token_stream(), &mut text);
    match text.char_indices().nth(LONGEST_SNIPPET) {
        Some((cut, _)) => format!("{}...", text[..cut].trim_end()),
        None => text,
    }
}

fn write_tokens(tokens: TokenStream, text: &mut String) {
    let mut after_operand = false;
    let mut operator = String::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            // An attribute.
            TokenTree::Punct(punct) if punct.as_char() == '#' => drop(tokens.next()),
            TokenTree::Punct(punct) => {
                operator.push(punct.as_char());
                if punct.spacing() == Spacing::Joint
                    && matches!(tokens.peek(), Some(TokenTree::Punct(_)))
                {
                    continue;
                }
                match operator.as_str() {
                    "," | ";" | ":" => text.push_str(&format!("{operator} ")),
                    "." | "::" | ".." | "..=" | "!" | "?" | "'" => text.push_str(&operator),
                    _ if after_operand => text.push_str(&format!(" {operator} ")),
                    _ => text.push_str(&operator),
                }
                after_operand = std::mem::take(&mut operator) == "?";
            }
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Parenthesis => ("(", ")"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Brace => (" { ", " }"),
                    Delimiter::None => ("", ""),
                };
                text.push_str(if open.is_empty() && after_operand { " " } else { open });
                write_tokens(group.stream(), text);
                text.push_str(close);
                after_operand = true;
            }
            word => {
                if after_operand {
                    text.push(' ');
                }
                text.push_str(&word.to_string());
                after_operand = true;
            }
        }
    }
}
