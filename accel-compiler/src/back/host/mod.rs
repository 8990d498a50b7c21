//! Edits the annotated function: a launch before each kernel's loop, and holds around the rest.
//!
//! The user's statements stay as they are. We follow blocks, branches and loops in statement
//! position; anything else is opaque, and the holds that it mentions are released before it.

mod confirm;
mod holds;
mod launch;
mod mentions;
mod routes;
mod shapes;

use crate::front::marks;
use crate::front::tree::Body;
use crate::schedule::Plan;
use mentions::Mentions;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

struct Editor<'p> {
    plan: &'p Plan,
    body: &'p Body,
    /// The path of the runtime's module for generated code.
    runtime: &'p TokenStream,
    /// The holds that are declared and can be used here.
    live: Vec<usize>,
    /// The holds that would break the borrow check, and are left out.
    unusable: BTreeSet<usize>,
    /// Set where an array can be held for one launch only.
    is_transient: bool,
}

/// The static that describes the function.
pub fn descriptor_name() -> syn::Ident {
    syn::Ident::new("__ACCEL_FUNCTION", Span::call_site())
}

/// A variable of ours, which the user's code cannot name.
fn local(name: &str) -> syn::Ident {
    syn::Ident::new(&format!("__{name}"), Span::mixed_site())
}

fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Expr(Expr::Verbatim(tokens), None)
}

pub fn edit(
    block: &mut syn::Block,
    plan: &Plan,
    body: &Body,
    runtime: &TokenStream,
    is_transient: bool,
) {
    let mut editor =
        Editor { plan, body, runtime, live: Vec::new(), unusable: BTreeSet::new(), is_transient };
    loop {
        let (mut edited, known) = (block.clone(), editor.unusable.len());
        let parameters = editor.declare_holds(None);
        editor.block(&mut edited);
        editor.live.clear();
        if editor.unusable.len() == known {
            *block = edited;
            return prepend(block, parameters);
        }
    }
}

pub fn prepend(block: &mut syn::Block, statements: TokenStream) {
    block.stmts.insert(0, verbatim(statements));
}

impl Editor<'_> {
    /// Edits a statement, and gives what must run before it.
    fn statement(&mut self, statement: &mut Stmt) -> TokenStream {
        match statement {
            Stmt::Item(_) => TokenStream::new(),
            _ if marks::is_conditional_statement(statement) => {
                self.find_unusable(statement);
                self.release(&Mentions::of(statement))
            }
            Stmt::Expr(expr, _) => self.structured(expr),
            _ => self.opaque(statement),
        }
    }

    fn structured(&mut self, expr: &mut Expr) -> TokenStream {
        match expr {
            _ if let Some(kernel) = self.kernel_at(expr) => {
                *expr = self.launch(kernel, expr);
                TokenStream::new()
            }
            Expr::Call(call) if let Some(swap) = self.swap(call) => {
                *expr = swap;
                TokenStream::new()
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Loop(syn::ExprLoop { body: block, .. }) => {
                self.block(block);
                TokenStream::new()
            }
            Expr::ForLoop(each) => {
                let before = self.opaque(&mut *each.expr);
                self.block(&mut each.body);
                before
            }
            Expr::While(repeat) => {
                let before = self.opaque(&mut *repeat.cond);
                self.block(&mut repeat.body);
                if !before.is_empty() {
                    let condition = unmarked(&repeat.cond);
                    *repeat.cond = Expr::Verbatim(match has_let(&repeat.cond) {
                        true => quote!(({ #before true }) && #condition),
                        false => quote!({ #before #condition }),
                    });
                }
                TokenStream::new()
            }
            Expr::If(branch) => {
                let mut before = self.opaque(&mut *branch.cond);
                self.block(&mut branch.then_branch);
                before.extend(branch.else_branch.as_mut().map(|(_, other)| self.structured(other)));
                before
            }
            Expr::Match(choice) => self.choice(choice),
            _ => self.opaque(expr),
        }
    }

    fn choice(&mut self, choice: &mut syn::ExprMatch) -> TokenStream {
        let mut before = self.opaque(&mut *choice.expr);
        for arm in &mut choice.arms {
            before.extend(self.opaque(&mut arm.pat));
            let first = self.structured(&mut arm.body);
            if !first.is_empty() {
                let body = unmarked(&arm.body);
                *arm.body = Expr::Verbatim(quote!({ #first #body }));
            }
        }
        before
    }

    /// Edits the loops somewhere inside `syntax`. They can use the holds that nothing else in it touches.
    fn opaque(&mut self, syntax: &mut impl mentions::Syntax) -> TokenStream {
        self.find_unusable(syntax);
        let mentions = self.answer_lengths(syntax);
        let (before, touched): (_, Vec<_>) =
            (self.release(&mentions), self.touched(&mentions).collect());
        let untouched = self.live.iter().copied().filter(|hold| !touched.contains(hold)).collect();
        let live = std::mem::replace(&mut self.live, untouched);
        syntax.accept(self);
        self.live = live;
        before
    }

    fn kernel_at(&self, expr: &Expr) -> Option<usize> {
        let node = marks::node_of(expr)?;
        self.plan.kernels.iter().position(|kernel| kernel.node == node)
    }

    fn block(&mut self, block: &mut syn::Block) {
        let outer = self.live.len();
        for mut statement in std::mem::take(&mut block.stmts) {
            let before = self.statement(&mut statement);
            let node =
                if let Stmt::Local(local) = &statement { marks::node(&local.attrs) } else { None };
            block.stmts.extend([verbatim(before), statement]);
            block.stmts.extend(node.map(|node| verbatim(self.declare_holds(Some(node)))));
        }
        self.live.truncate(outer);
    }
}

/// Goes through opaque code, whose blocks and closures see none of the holds outside it.
impl VisitMut for Editor<'_> {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let live = std::mem::take(&mut self.live);
        self.block(block);
        self.live = live;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Some(kernel) = self.kernel_at(expr) {
            *expr = self.launch(kernel, expr);
        } else if matches!(expr, Expr::Async(_) | Expr::Unsafe(_) | Expr::Closure(_)) {
            let outer =
                (std::mem::replace(&mut self.is_transient, true), std::mem::take(&mut self.live));
            visit_mut::visit_expr_mut(self, expr);
            (self.is_transient, self.live) = outer;
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => has_let(&chain.left) || has_let(&chain.right),
        _ => matches!(condition, Expr::Let(_)),
    }
}

/// The user's tokens, for use inside ours.
fn unmarked(expr: &Expr) -> TokenStream {
    let mut expr = expr.clone();
    marks::Eraser.visit_expr_mut(&mut expr);
    expr.into_token_stream()
}
