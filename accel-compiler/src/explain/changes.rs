//! The small changes that are tried on a loop that runs as written.

use crate::diagnostic::{Obstacle, advice};
use crate::ir::Loop;
use crate::location::{Position, snippet};
use quote::{ToTokens, quote_spanned};
use std::collections::BTreeSet;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Printing leaves the loop.
    Silence,
    /// `vec![x; N]` becomes an array.
    Unbox,
    Vouch,
    Derive,
    Loosen,
}

impl Change {
    /// The one that may remove this obstacle.
    pub fn against(obstacle: &Obstacle, own: &Loop) -> Option<Self> {
        Some(match obstacle.advice {
            _ if own.directives.seq.is_some() => return None,
            advice::NO_PRINTING => Self::Silence,
            advice::NO_HEAP => Self::Unbox,
            advice::DERIVE => Self::Derive,
            advice::VOUCH => Self::Vouch,
            advice::NO_EXACT => Self::Loosen,
            _ => return None,
        })
    }

    /// Whether it edits the function's statements.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Silence | Self::Unbox)
    }
}

/// Makes the edits that each loop has asked for.
pub struct Editor<'a> {
    wanted: &'a BTreeSet<(Position, Change)>,
    /// What the loops around this place have asked for.
    active: Vec<Change>,
    /// Each edit in words, with its line.
    pub done: Vec<(u32, String)>,
}

impl<'a> Editor<'a> {
    pub fn new(wanted: &'a BTreeSet<(Position, Change)>) -> Self {
        Self { wanted, active: Vec::new(), done: Vec::new() }
    }

    fn note(&mut self, span: proc_macro2::Span, words: impl FnOnce(usize) -> String) {
        self.done.push((span.start().line as u32, words(span.start().line)));
    }

    fn silence(&mut self, block: &mut syn::Block) {
        block.stmts.retain(|statement| {
            let Stmt::Macro(syn::StmtMacro { mac, .. }) = statement else { return true };
            let name = snippet(&mac.path);
            let prints = matches!(&*name, "print" | "println" | "eprint" | "eprintln");
            if prints {
                self.note(mac.bang_token.span, |line| {
                    format!("move the `{name}!` of line {line} out of the loop")
                });
            }
            !prints
        });
    }

    fn unbox(&mut self, block: &mut syn::Block) {
        let written = block.clone();
        for statement in &mut block.stmts {
            if let Stmt::Local(syn::Local { pat: syn::Pat::Ident(name), init, .. }) = statement
                && let Some(init) = init
                && let Expr::Macro(syn::ExprMacro { mac, .. }) = &*init.expr
                && mac.path.is_ident("vec")
                && !is_moved(&name.ident, &written)
                && let (span, items) = (mac.bang_token.span, &mac.tokens)
                && let Ok(array) = syn::parse2::<Expr>(quote_spanned!(span=> [#items]))
                && !matches!(&array, Expr::Repeat(repeat) if !is_constant(&repeat.len))
            {
                self.note(span, |line| {
                    format!("write `{}` for the `vec!` of line {line}", snippet(&array))
                });
                *init.expr = array;
            }
        }
    }
}

impl VisitMut for Editor<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let keyword = match expr {
            Expr::ForLoop(each) => each.for_token.span,
            Expr::While(repeat) => repeat.while_token.span,
            Expr::Loop(repeat) => repeat.loop_token.span,
            Expr::MethodCall(call) => syn::spanned::Spanned::span(&call.receiver),
            _ => return visit_mut::visit_expr_mut(self, expr),
        };
        let outer = self.active.len();
        let own = self.wanted.iter().filter(|(at, _)| *at == keyword.into());
        self.active.extend(own.map(|&(_, change)| change));
        visit_mut::visit_expr_mut(self, expr);
        self.active.truncate(outer);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if self.active.contains(&Change::Silence) {
            self.silence(block);
        }
        if self.active.contains(&Change::Unbox) {
            self.unbox(block);
        }
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn is_constant(length: &Expr) -> bool {
    !length.to_token_stream().to_string().chars().any(char::is_lowercase)
}

/// Looks for a use of a variable that only a `Vec` allows, judged by syntax.
struct Moves<'a> {
    name: &'a syn::Ident,
    is_found: bool,
}

fn is_moved(name: &syn::Ident, block: &syn::Block) -> bool {
    let mut search = Moves { name, is_found: false };
    search.visit_block(block);
    search.is_found
}

impl Visit<'_> for Moves<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let is_it = |expr: &Expr| matches!(expr, Expr::Path(path) if path.path.is_ident(self.name));
        match expr {
            Expr::Reference(borrow) if is_it(&borrow.expr) => {}
            Expr::Index(index) if is_it(&index.expr) => self.visit_expr(&index.index),
            Expr::MethodCall(call) if is_it(&call.receiver) => {
                let growth = ["push", "pop", "extend", "clear", "truncate"];
                self.is_found |= growth.iter().any(|name| call.method == name);
                call.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            _ => {
                self.is_found |= is_it(expr);
                visit::visit_expr(self, expr);
            }
        }
    }
}
