//! The small changes that are tried on a loop that runs as written.

use crate::front::survey::{Form, Loop};
use crate::front::tree::{Obstacle, advice};
use crate::location::{Position, snippet};
use quote::{ToTokens, quote_spanned};
use std::collections::BTreeSet;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A `while` that counts becomes a `for`.
    Count,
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
            _ if own.form == Form::Open => Self::Count,
            _ if obstacle.cause.contains("writes its output") => Self::Silence,
            advice::NO_HEAP => Self::Unbox,
            advice::DERIVE => Self::Derive,
            other if other.contains("unsafe(independent)") => Self::Vouch,
            other if other.contains("`exact`") => Self::Loosen,
            _ => return None,
        })
    }

    /// Whether it edits the function's statements.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Count | Self::Silence | Self::Unbox)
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
                && !Mentions::of(&name.ident, &written).is_moved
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
            Expr::MethodCall(call) => syn::spanned::Spanned::span(&call.receiver),
            _ => return visit_mut::visit_expr_mut(self, expr),
        };
        let outer = self.active.len();
        let own = self.wanted.iter().filter(|(at, _)| *at == keyword.into());
        self.active.extend(own.map(|&(_, change)| change));
        if self.active[outer..].contains(&Change::Count)
            && let Expr::While(repeat) = expr
            && let Some(each) = counted(repeat)
        {
            let header = format!("for {} in {}", snippet(&each.pat), snippet(&each.expr));
            self.note(keyword, |line| format!("write the `while` of line {line} as `{header}`"));
            *expr = Expr::ForLoop(each);
        }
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

/// `while i < n { ..; i += 1; }` as a `for`, if nothing else changes `i` or `n`.
fn counted(repeat: &syn::ExprWhile) -> Option<syn::ExprForLoop> {
    let Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Lt(_), right: end, .. }) =
        &*repeat.cond
    else {
        return None;
    };
    let Expr::Path(counter) = &**left else { return None };
    let (counter, mut body) = (counter.path.get_ident()?, repeat.body.clone());
    let Stmt::Expr(step, _) = body.stmts.pop()? else { return None };
    (snippet(&step) == format!("{counter} += 1")).then_some(())?;
    let mut names = crate::front::marks::identifiers(end.to_token_stream());
    names.extend([counter.clone()]);
    let is_changed = |name| Mentions::of(name, &body).is_changed;
    (!names.iter().any(is_changed) && !Mentions::of(counter, &body).continues).then_some(())?;
    let (label, span) = (&repeat.label, repeat.while_token.span);
    let each = quote_spanned!(span=> #label for #counter in #counter..#end {});
    Some(syn::ExprForLoop { attrs: repeat.attrs.clone(), body, ..syn::parse2(each).ok()? })
}

/// What a block does with a variable, judged by its syntax.
struct Mentions<'a> {
    name: &'a syn::Ident,
    is_changed: bool,
    is_moved: bool,
    continues: bool,
}

impl<'a> Mentions<'a> {
    fn of(name: &'a syn::Ident, block: &syn::Block) -> Self {
        let mut mentions = Self { name, is_changed: false, is_moved: false, continues: false };
        mentions.visit_block(block);
        mentions
    }

    fn is_it(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(path) if path.path.is_ident(self.name))
    }

    fn is_part(&self, expr: &Expr) -> bool {
        self.is_it(expr) || matches!(expr, Expr::Field(field) if self.is_part(&field.base))
    }
}

impl Visit<'_> for Mentions<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let is_growth = |call: &syn::ExprMethodCall| {
            ["push", "pop", "extend", "clear", "truncate"].iter().any(|name| call.method == name)
        };
        match expr {
            Expr::Continue(_) => self.continues = true,
            Expr::Assign(assignment) => self.is_changed |= self.is_part(&assignment.left),
            Expr::Binary(binary) if self.is_part(&binary.left) => {
                let operator = binary.op.to_token_stream().to_string();
                let is_comparison = ["==", "!=", "<=", ">="].contains(&&*operator);
                self.is_changed |= operator.ends_with('=') && !is_comparison;
            }
            Expr::Reference(borrow) if self.is_it(&borrow.expr) => {
                return self.is_changed |= borrow.mutability.is_some();
            }
            Expr::Index(index) if self.is_it(&index.expr) => return self.visit_expr(&index.index),
            Expr::MethodCall(call) if self.is_part(&call.receiver) => {
                self.is_changed |= is_growth(call);
                self.is_moved |= is_growth(call);
                return call.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            _ => self.is_moved |= self.is_it(expr),
        }
        visit::visit_expr(self, expr);
    }
}
