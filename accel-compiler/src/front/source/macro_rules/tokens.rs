//! Tokens as `macro_rules!` sees them, in a flat list.
//!
//! A fragment such as an `$e:expr` stays one opaque token when it is passed to another macro. Text
//! has no such thing, so among a macro's arguments it is written `__accel_fragment!(expr ..)`.

use crate::front::source::lex::{self, Docs};
use crate::front::source::outline::precedes_operand;

pub const MARKER: &str = "__accel_fragment";

const OPERATORS: [&str; 25] = [
    "::", "->", "=>", "<-", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "^=",
    "&=", "|=", "<<", ">>", "<<=", ">>=", "..", "..=", "...",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Literal,
    Lifetime,
    Operator,
    Open,
    Close,
    /// The start of an opaque fragment.
    Begin(Fragment),
    End,
}

impl Token<'_> {
    pub fn is_leaf(&self) -> bool {
        !matches!(self.kind, Kind::Open | Kind::Close | Kind::Begin(_) | Kind::End)
    }
}

/// The position after the token, group or fragment at `at`.
pub fn skip(tokens: &[Token], mut at: usize) -> usize {
    let mut depth = 0;
    while at < tokens.len() {
        match tokens[at].kind {
            Kind::Open | Kind::Begin(_) => depth += 1,
            Kind::Close | Kind::End => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth <= 0 {
            break;
        }
    }
    at
}

pub fn read(text: &str, docs: Docs) -> Option<Vec<Token<'_>>> {
    let pieces = lex::lex(text, docs)?;
    let piece = |at: usize| pieces.get(at).map_or("", |piece| &text[piece.bytes.clone()]);
    // The piece at `at`, if nothing parts it from the one before.
    let joined = |at: usize| match pieces.get(at) {
        Some(next) if next.bytes.start == pieces[at - 1].bytes.end => piece(at),
        _ => "",
    };
    let span = |first: usize, last: usize| &text[pieces[first].bytes.start..pieces[last].bytes.end];
    let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
    let (mut tokens, mut ends, mut at) = (Vec::new(), Vec::new(), 0);
    while at < pieces.len() {
        let mut last = at;
        let kind = match pieces[at].kind {
            lex::Kind::Word if is_number(piece(at)) => {
                let after_point = || joined(at + 2);
                let is_member = |next: char| next == '.' || next == '_' || next.is_alphabetic();
                if joined(at + 1) == "." && !after_point().starts_with(is_member) {
                    last += 1 + usize::from(is_number(after_point()));
                }
                if piece(last).ends_with(['e', 'E'])
                    && !piece(at).starts_with("0x")
                    && matches!(joined(last + 1), "+" | "-")
                    && is_number(joined(last + 2))
                {
                    last += 2;
                }
                Kind::Literal
            }
            lex::Kind::Word
                if matches!(piece(at), "b" | "c") && joined(at + 1).starts_with(['"', '\'']) =>
            {
                last += 1;
                Kind::Literal
            }
            lex::Kind::Word if piece(at) == MARKER => {
                let lex::Kind::Open(_, close) = pieces.get(at + 2)?.kind else { return None };
                ends.push(close);
                last += 3;
                Kind::Begin(Fragment::named(piece(at + 3))?)
            }
            lex::Kind::Word => Kind::Word,
            lex::Kind::Quoted if piece(at).ends_with(['\'', '"', '#']) => Kind::Literal,
            lex::Kind::Quoted => Kind::Lifetime,
            lex::Kind::Punct(_) => {
                while !joined(last + 1).is_empty() && OPERATORS.contains(&span(at, last + 1)) {
                    last += 1;
                }
                Kind::Operator
            }
            lex::Kind::Open(..) => Kind::Open,
            lex::Kind::Close if ends.pop_if(|end| *end == at).is_some() => Kind::End,
            lex::Kind::Close => Kind::Close,
            lex::Kind::Doc => {
                let is_inner = piece(at).as_bytes()[2] == b'!';
                tokens.extend(read(if is_inner { "#![doc=\"\"]" } else { "#[doc=\"\"]" }, docs)?);
                at += 1;
                continue;
            }
        };
        let is_visible = !matches!(kind, Kind::Begin(_) | Kind::End);
        tokens.push(Token { kind, text: if is_visible { span(at, last) } else { "" } });
        at = last + 1;
    }
    Some(tokens)
}

pub fn print(tokens: &[Token]) -> String {
    let text_at = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_name = |at: usize| {
        tokens.get(at).is_some_and(|it| it.kind == Kind::Word && !precedes_operand(it.text))
    };
    // For each open group, what closes it and whether it lies among a macro's tokens.
    let (mut text, mut open) = (String::new(), Vec::<(&str, bool)>::new());
    for (at, token) in tokens.iter().enumerate() {
        let is_in_macro = open.last().is_some_and(|group| group.1);
        let before = |count| at.wrapping_sub(count);
        match token.kind {
            Kind::Open => {
                let is_call = text_at(before(1)) == "!" && is_name(before(2));
                open.push(("", is_in_macro || is_call || text_at(before(3)) == "macro_rules"));
            }
            Kind::Begin(fragment) if is_in_macro => {
                text += &format!("{MARKER}!({}", fragment.name());
                open.push((")", true));
            }
            Kind::Begin(fragment) => {
                let end = skip(tokens, at);
                let inside = tokens.get(at + 1..end - 1).unwrap_or_default();
                let (opener, closer) = fragment.brackets(inside, text_at(end));
                text += opener;
                open.push((closer, false));
            }
            Kind::Close | Kind::End => text += open.pop().map_or("", |group| group.0),
            _ => {}
        }
        text += token.text;
        text.push(' ');
    }
    text
}

/// Arguments for a macro of `std`, to which a fragment is no more than what it holds. `None` if
/// they have no fragment.
pub fn unmarked(arguments: &str) -> Option<String> {
    arguments.contains(MARKER).then_some(())?;
    Some(print(&read(arguments, Docs::Dropped)?))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fragment {
    Block,
    Expr,
    Expr2021,
    Ident,
    Item,
    Lifetime,
    Literal,
    Meta,
    Pat,
    PatParam,
    Path,
    Stmt,
    Tt,
    Ty,
    Vis,
}

pub(super) const NAMES: [(&str, Fragment); 15] = [
    ("block", Fragment::Block),
    ("expr", Fragment::Expr),
    ("expr_2021", Fragment::Expr2021),
    ("ident", Fragment::Ident),
    ("item", Fragment::Item),
    ("lifetime", Fragment::Lifetime),
    ("literal", Fragment::Literal),
    ("meta", Fragment::Meta),
    ("pat", Fragment::Pat),
    ("pat_param", Fragment::PatParam),
    ("path", Fragment::Path),
    ("stmt", Fragment::Stmt),
    ("tt", Fragment::Tt),
    ("ty", Fragment::Ty),
    ("vis", Fragment::Vis),
];

impl Fragment {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].0
    }
}
