//! Rust as trees of tokens, in which each statement, expression and pattern is one group. Patterns over
//! them thus match whole operands, and never cut across precedence.

use std::collections::BTreeMap;
use std::fmt;

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Stmt};

#[derive(Clone, PartialEq)]
pub enum Tree {
    Word(String),
    Group(Kind, Vec<Tree>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Statement,
    Expression,
    Pattern,
    Delimited(Delimiter),
}

/// What each hole of a pattern stands for.
pub type Bindings = BTreeMap<String, Vec<Tree>>;

/// The holes that take any number of statements.
pub const SEQUENCES: [&str; 3] = ["BEFORE", "BODY", "REST"];

pub fn is_hole(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        && !["T", "MIN", "MAX", "_"].contains(&word)
}

/// Statements, or one expression.
pub fn parse(text: &str) -> Vec<Tree> {
    let parsed = syn::Block::parse_within.parse_str(text);
    let mut statements = parsed.unwrap_or_else(|error| panic!("{error}: {text}"));
    statements.iter_mut().for_each(|statement| Grouper.visit_stmt_mut(statement));
    let all = trees(quote!(#(#statements)*));
    match &all[..] {
        [Tree::Group(_, only)] if only.len() == 1 => only.clone(),
        _ => all,
    }
}

/// With only the brackets that it needs.
pub fn tidy(text: &str) -> String {
    struct Unbracket;
    impl VisitMut for Unbracket {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            unbracket(expr);
            visit_mut::visit_expr_mut(self, expr);
        }
    }
    let mut file = syn::parse_file(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    Unbracket.visit_file_mut(&mut file);
    file.into_token_stream().to_string()
}

fn unbracket(expr: &mut Expr) {
    while let Expr::Paren(inner) = expr {
        *expr = (*inner.expr).clone();
    }
}

/// Puts each part in an invisible group, whose first token tells its kind.
struct Grouper;

fn grouped(tokens: TokenStream) -> TokenStream {
    Group::new(Delimiter::None, tokens).into_token_stream()
}

impl VisitMut for Grouper {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        use Expr::{Block, ForLoop, If, Loop, Match, While};
        match statement {
            Stmt::Expr(
                expr @ (Block(_) | ForLoop(_) | If(_) | Loop(_) | Match(_) | While(_)),
                _,
            ) => {
                visit_mut::visit_expr_mut(self, expr);
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
        *statement = Stmt::Expr(Expr::Verbatim(grouped(quote!(statement #statement))), None);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        unbracket(expr);
        visit_mut::visit_expr_mut(self, expr);
        let is_word = matches!(expr, Expr::Path(path) if path.path.get_ident().is_some());
        // A block stands where no brackets may, as after `else`.
        if !is_word && !matches!(expr, Expr::Lit(_) | Expr::Let(_) | Expr::Block(_)) {
            *expr = Expr::Verbatim(grouped(quote!(expression #expr)));
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        visit_mut::visit_pat_mut(self, pattern);
        if matches!(pattern, Pat::Reference(_) | Pat::Tuple(_)) {
            *pattern = Pat::Verbatim(grouped(quote!(pattern #pattern)));
        }
    }
}

fn trees(tokens: TokenStream) -> Vec<Tree> {
    let (mut all, mut operator) = (Vec::new(), String::new());
    for token in tokens {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                let mut parts = trees(group.stream());
                let kind = match parts.remove(0).word() {
                    Some("statement") => Kind::Statement,
                    Some("expression") => Kind::Expression,
                    _ => Kind::Pattern,
                };
                all.push(Tree::Group(kind, parts));
            }
            TokenTree::Group(group) => {
                all.push(Tree::Group(Kind::Delimited(group.delimiter()), trees(group.stream())));
            }
            TokenTree::Punct(punct) => {
                operator.push(punct.as_char());
                if punct.spacing() == Spacing::Alone {
                    all.push(Tree::Word(std::mem::take(&mut operator)));
                }
            }
            word => all.push(Tree::Word(word.to_string())),
        }
    }
    all
}

impl Tree {
    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::Group(_, parts) = self { parts } else { &[] }
    }

    /// The hole, if it is a statement such as `BODY;`.
    pub fn sequence(&self) -> Option<&str> {
        let Self::Group(Kind::Statement, parts) = self else { return None };
        parts[0].word().filter(|word| SEQUENCES.contains(word))
    }
}

/// At any depth, in order.
pub fn words(trees: &[Tree]) -> Vec<&str> {
    trees
        .iter()
        .flat_map(|tree| tree.word().map_or_else(|| words(tree.parts()), |it| vec![it]))
        .collect()
}

/// Each way in which all of `subject` matches all of `pattern`, given what is `known`.
pub fn matches(pattern: &[Tree], subject: &[Tree], known: &Bindings) -> Vec<Bindings> {
    let Some((first, rest)) = pattern.split_first() else {
        return Vec::from_iter(subject.is_empty().then(|| known.clone()));
    };
    let bind = |hole: &str, count: usize| {
        let (taken, left) = subject.split_at(count);
        let mut known = known.clone();
        let is_same = known.entry(hole.to_owned()).or_insert_with(|| taken.to_vec()) == taken;
        if is_same { matches(rest, left, &known) } else { Vec::new() }
    };
    match (first, subject.first()) {
        _ if let Some(hole) = first.sequence() => {
            (0..=subject.len()).flat_map(|count| bind(hole, count)).collect()
        }
        (Tree::Word(hole), Some(_)) if is_hole(hole) => bind(hole, 1),
        (Tree::Word(_), Some(other)) if first == other => matches(rest, &subject[1..], known),
        (Tree::Group(kind, parts), Some(Tree::Group(other, others))) if kind == other => {
            let inside = matches(parts, others, known);
            inside.iter().flat_map(|known| matches(rest, &subject[1..], known)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn fill(template: &[Tree], bindings: &Bindings) -> Vec<Tree> {
    let each = template.iter().flat_map(|tree| match (tree.sequence().or(tree.word()), tree) {
        (Some(hole), _) if let Some(bound) = bindings.get(hole) => bound.clone(),
        (_, Tree::Group(kind, parts)) => vec![Tree::Group(*kind, fill(parts, bindings))],
        _ => vec![tree.clone()],
    });
    each.collect()
}

/// Replaces each outermost match of a one-tree pattern, and says whether there was one.
pub fn replace(trees: &mut Vec<Tree>, [pattern, template]: [&[Tree]; 2], known: &Bindings) -> bool {
    let mut is_found = false;
    for mut tree in std::mem::take(trees) {
        if let Some(found) = matches(pattern, std::slice::from_ref(&tree), known).pop() {
            trees.extend(fill(template, &found));
            is_found = true;
            continue;
        }
        if let Tree::Group(_, parts) = &mut tree {
            is_found |= replace(parts, [pattern, template], known);
        }
        trees.push(tree);
    }
    is_found
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = match self {
            Self::Word(word) => return write!(f, "{word} "),
            Self::Group(Kind::Expression | Kind::Delimited(Delimiter::Parenthesis), _) => {
                ("(", ")")
            }
            Self::Group(Kind::Delimited(Delimiter::Bracket), _) => ("[", "]"),
            Self::Group(Kind::Delimited(_), _) => ("{", "}"),
            Self::Group(Kind::Statement | Kind::Pattern, _) => ("", ""),
        };
        write!(f, "{open}{}{close}", self.parts().iter().map(Self::to_string).collect::<String>())
    }
}
