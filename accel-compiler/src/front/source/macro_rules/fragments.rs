//! The kinds of fragment: what each may start with, and where it ends.

use super::tokens::{Fragment, Kind, Token, skip};
use crate::front::library::Edition;
use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};

/// `syn` recurses on operators, so it is shown no more of a fragment's outermost tokens than this.
const LONGEST_FRAGMENT: usize = 200;

const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for if impl in let loop macro match mod move mut override priv pub \
    ref return self Self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield _";

use Fragment as F;

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

pub fn is_reserved(word: &str) -> bool {
    is_among(word, RESERVED)
}

impl Fragment {
    pub fn in_edition(self, edition: Edition) -> Self {
        match self {
            F::Expr if edition < Edition::Of2024 => F::Expr2021,
            F::Pat if edition < Edition::Of2021 => F::PatParam,
            _ => self,
        }
    }

    /// Whether another macro sees it as one token that no rule can spell out.
    pub fn is_opaque(self) -> bool {
        !matches!(self, F::Ident | F::Lifetime | F::Tt)
    }

    /// What keeps these tokens together where `next` follows them.
    pub fn brackets(self, inside: &[Token], next: &str) -> (&'static str, &'static str) {
        let mut visible = inside.iter().filter(|it| !matches!(it.kind, Kind::Begin(_) | Kind::End));
        let is_path = |token: &Token| token.kind == Kind::Word || token.text == "::";
        let is_single = visible.clone().nth(1).is_none();
        let is_atom = || {
            let words = visible.clone().filter(|token| token.kind == Kind::Word).count();
            let separators = visible.clone().filter(|token| token.text == "::").count();
            is_single || visible.clone().all(is_path) && words <= separators + 1
        };
        match self {
            F::Expr | F::Expr2021 | F::Literal if !is_atom() => ("(", ")"),
            F::Pat if visible.any(|token| token.text == "|") => ("(", ")"),
            F::Ty if next == "::" && !is_single => ("< ", ">"),
            _ => ("", ""),
        }
    }

    /// Whether rustc commits to this fragment on seeing the first of `tokens`.
    pub fn may_start(self, tokens: &[Token]) -> bool {
        let Some(&Token { kind, text }) = tokens.first() else { return false };
        let is_word_or = |keywords| {
            !is_reserved(text)
                || is_among(text, "crate self Self super")
                || is_among(text, keywords)
        };
        match (self, kind) {
            (_, Kind::Close | Kind::End) => false,
            (F::Item | F::Stmt | F::Tt, _) | (F::Vis, Kind::Begin(_) | Kind::Word) => true,
            (F::Literal, Kind::Begin(F::Expr | F::Expr2021)) => {
                let inside = tokens[..skip(tokens, 0)].iter();
                let mut inside =
                    inside.filter(|it| !it.text.is_empty()).skip_while(|it| it.text == "-");
                inside.next().is_some_and(is_literal) && inside.next().is_none()
            }
            (_, Kind::Begin(given)) => self.may_start_with_fragment(given),
            (F::Block, _) => text == "{",
            (F::Ident, _) => kind == Kind::Word && text != "_",
            (F::Lifetime, _) => kind == Kind::Lifetime,
            (F::Literal, _) => is_literal(&tokens[0]) || text == "-",
            (F::Meta | F::Path, _) => kind == Kind::Word || text == "::",
            (F::Vis, _) => text == "," || F::Ty.may_start(tokens),
            (F::Expr, Kind::Word) if matches!(text, "_" | "const") => true,
            (F::Expr | F::Expr2021, Kind::Word) => is_word_or(
                "async box break continue do false for if loop match move return static true try \
                 unsafe while yield",
            ),
            (F::Expr | F::Expr2021, Kind::Operator) => {
                is_among(text, "! - * | || & && .. ... ..= < << :: #")
            }
            (F::Expr | F::Expr2021, _) | (F::Pat | F::PatParam, Kind::Word | Kind::Literal) => true,
            (F::Pat, _) if text == "|" => true,
            (F::Pat | F::PatParam, _) => is_among(text, "( [ & && - .. ... ..= :: < <<"),
            (F::Ty, Kind::Word) => is_word_or("_ dyn extern fn for impl typeof unsafe"),
            (F::Ty, _) => kind == Kind::Lifetime || is_among(text, "( [ ! * & && ? < << ::"),
        }
    }

    fn may_start_with_fragment(self, given: Self) -> bool {
        let is_value = matches!(given, F::Expr | F::Expr2021 | F::Literal);
        match self {
            F::Block => is_value || matches!(given, F::Block | F::Stmt),
            F::Expr | F::Expr2021 => is_value || matches!(given, F::Block | F::Path),
            F::Literal => given == F::Literal,
            F::Meta | F::Path => !matches!(given, F::Block | F::Item | F::Vis),
            F::Pat | F::PatParam => !matches!(given, F::Block | F::Item | F::Stmt | F::Vis),
            F::Ty => matches!(given, F::Ty | F::Path),
            _ => false,
        }
    }

    /// How many of `tokens` it takes, given that it may start there.
    pub fn length(self, tokens: &[Token]) -> Option<usize> {
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        match self {
            F::Block | F::Ident | F::Lifetime | F::Tt => Some(skip(tokens, 0)),
            F::Literal => Some(skip(tokens, usize::from(text(0) == "-"))),
            F::Vis if tokens[0].kind == Kind::Begin(F::Vis) => Some(skip(tokens, 0)),
            F::Vis if text(0) != "pub" => Some(0),
            F::Vis => {
                let is_level = is_among(text(2), "crate self super") && text(3) == ")";
                Some(if text(1) == "(" && (is_level || text(2) == "in") {
                    skip(tokens, 1)
                } else {
                    1
                })
            }
            F::Item => item_length(tokens),
            F::Stmt if tokens[0].kind == Kind::Begin(F::Stmt) => Some(skip(tokens, 0)),
            F::Stmt => statement_length(tokens),
            _ => self.parsed_length(tokens),
        }
    }

    /// The inside of a group has no bearing on where a fragment ends, so `syn` sees groups empty.
    fn parsed_length(self, tokens: &[Token]) -> Option<usize> {
        let (mut outline, mut at) = (String::new(), 0);
        // For each of `syn`'s token trees, the position after it, if that ends one of our tokens.
        let mut ends = Vec::new();
        loop {
            let next = tokens.get(at).filter(|it| !matches!(it.kind, Kind::Close | Kind::End));
            let may_end = next.is_none_or(|token| matches!(token.text, "," | ";" | "=>"));
            if may_end && ends.len() == 1 {
                return Some(at);
            }
            let is_cut = ends.len() >= LONGEST_FRAGMENT;
            if may_end || is_cut {
                match self.trees_left(&outline) {
                    // What was cut off might have continued it.
                    Some(left) if !may_end && left < 4 => return None,
                    Some(left) => return *ends.get(ends.len().checked_sub(left + 1)?)?,
                    None if is_cut => return None,
                    None => {}
                }
            }
            let token = next?;
            let (text, trees) = match (token.kind, token.text) {
                (Kind::Open, "(") => ("()", 1),
                (Kind::Open, "[") => ("[a]", 1),
                (Kind::Open, _) | (Kind::Begin(F::Block), _) => ("{}", 1),
                (Kind::Begin(F::Expr | F::Expr2021 | F::Literal), _) => ("\"\"", 1),
                (Kind::Begin(_), _) => ("a", 1),
                (Kind::Literal, text) if text.ends_with(['\'', '"', '#']) => ("\"\"", 1),
                (Kind::Literal, _) => ("0", 1),
                (Kind::Lifetime, _) => ("'a", 2),
                (Kind::Operator, text) => (text, text.len()),
                (_, text) if is_reserved(text) => (text, 1),
                _ => ("a", 1),
            };
            // `proc_macro` reports a stray character as an error of the user's.
            text.bytes()
                .all(|byte| byte.is_ascii_graphic() && !b"\\`".contains(&byte))
                .then_some(())?;
            outline.extend([text, " "]);
            at = skip(tokens, at);
            ends.extend(std::iter::repeat_n(None, trees - 1).chain([Some(at)]));
        }
    }

    fn trees_left(self, outline: &str) -> Option<usize> {
        let parser = |input: ParseStream| {
            match self {
                F::Ty => drop(input.parse::<syn::Type>()?),
                F::Path => drop(input.parse::<syn::TypePath>()?),
                F::Meta => drop(input.parse::<syn::Meta>()?),
                F::Pat => drop(syn::Pat::parse_multi_with_leading_vert(input)?),
                F::PatParam => drop(syn::Pat::parse_single(input)?),
                _ => drop(input.parse::<syn::Expr>()?),
            }
            Ok(input.parse::<TokenStream>()?.into_iter().count())
        };
        parser.parse_str(outline).ok()
    }
}

fn is_literal(token: &Token) -> bool {
    token.kind == Kind::Literal || matches!(token.text, "true" | "false")
}

/// Only of a `let` or an expression that a semicolon, or the end of the group, must end.
fn statement_length(tokens: &[Token]) -> Option<usize> {
    if tokens[0].text == "let" {
        let mut trees = std::iter::successors(Some(0), |&at| Some(skip(tokens, at)));
        let ends =
            |it: &Token| matches!(it.kind, Kind::Close | Kind::End) || is_among(it.text, "; , =>");
        let end = trees.find(|&at| tokens.get(at).is_none_or(ends))?;
        return tokens.get(end).is_none_or(|it| !is_among(it.text, ", =>")).then_some(end);
    }
    let length = F::Expr.may_start(tokens).then(|| F::Expr.parsed_length(tokens))??;
    // A statement that starts with a block ends there, whatever follows.
    let is_block_like =
        tokens[0].text == "{" || is_reserved(tokens[0].text) && tokens[0].text != "self";
    (!is_block_like
        || tokens[length - 1].text == "}"
            && tokens.get(length).is_none_or(|it| it.text == ";" || it.kind == Kind::Close))
    .then_some(length)
}

fn item_length(tokens: &[Token]) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    // Whether it ends only at a semicolon, once its keyword has told.
    let (mut at, mut needs_semicolon) = (0, None);
    loop {
        let (token, after) = (tokens.get(at)?, skip(tokens, at));
        match (token.kind, token.text) {
            (Kind::Close | Kind::End, _) => return None,
            (Kind::Begin(F::Item), _) | (_, ";") => return Some(after),
            (Kind::Begin(F::Block), _) | (_, "{")
                if needs_semicolon != Some(true) && !matches!(text(after), ">" | ">>") =>
            {
                return Some(after);
            }
            (_, "const") if is_among(text(after), "async extern fn unsafe") => {}
            (_, "const" | "static" | "type" | "use") => _ = needs_semicolon.get_or_insert(true),
            (_, "enum" | "fn" | "impl" | "struct" | "trait" | "union") => {
                needs_semicolon.get_or_insert(false);
            }
            _ => {}
        }
        at = after;
    }
}
