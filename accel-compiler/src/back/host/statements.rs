//! Fills the holes in the user's syntax with the parts of its statement.

use super::printer::{Printer, local, prepend, verbatim};
use super::region::{count_call, prologue};
use super::spans::{Settler, settled, standing_for};
use crate::ir::host::{Loop, Op, Stmt, Syntax, is_hole};
use crate::location::NodeId;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// Puts a printed part in each hole.
struct Filler<'f, 'p> {
    printer: &'f mut Printer<'p>,
    statement: &'f Stmt,
    parts: std::slice::Iter<'f, Stmt>,
    /// What must run each time before the condition of a `while`.
    before_test: TokenStream,
}

pub fn operand_name(node: NodeId) -> syn::Ident {
    local(&format!("operand{}", node.0))
}

impl<'p> Printer<'p> {
    /// Replaces the statements of `block` with a function's body.
    pub(super) fn body(&mut self, body: &Stmt, block: &mut syn::Block) {
        let (statements, prologue) = match &body.op {
            Op::VersionedCall(call) => return self.versioned_call(call, &body.parts, block),
            Op::Region(_) => {
                (&body.parts[0], Some(prologue(&self.plan.host.signature.entry, self.runtime)))
            }
            _ => (body, None),
        };
        block.stmts = self.statements(statements);
        let count = count_call(self.is_counted);
        prepend(block, quote!(#count #prologue));
    }

    pub(super) fn statements(&mut self, block: &Stmt) -> Vec<syn::Stmt> {
        let mut printed = Vec::new();
        for (position, statement) in block.parts.iter().enumerate() {
            let own = match (&statement.op, statement.syntax.as_deref()) {
                (op, _) if op.is_notice() => verbatim(self.notices([statement])),
                // If the statement goes, the one before may be the block's value, or its end.
                (Op::Cfg(conditions), _) if let [transfers @ .., last] = &statement.parts[..] => {
                    let transfers = self.notices(transfers);
                    printed.extend(
                        (!transfers.is_empty())
                            .then(|| verbatim(quote!(#(#conditions)* { #transfers }))),
                    );
                    verbatim(last.syntax.as_deref().to_token_stream())
                }
                (Op::Launch(launch), _)
                    if !self.plan.kernels[launch.kernel].origin.members.is_empty() =>
                {
                    verbatim(self.launch_fused(launch, statement, &block.parts[position..]))
                }
                (_, Some(Syntax::Statement(syntax))) => {
                    let mut syntax = syntax.clone();
                    self.filler(statement).visit_stmt_mut(&mut syntax);
                    syntax
                }
                _ => syn::Stmt::Expr(self.expression(statement, false), statement.semicolon),
            };
            printed.push(own);
        }
        printed
    }

    /// A block that is transfers and then one expression.
    pub(super) fn split(&mut self, block: &Stmt) -> (TokenStream, Expr) {
        let (last, transfers) = block.parts.split_last().expect("it ends with its code");
        (self.notices(transfers), self.expression(last, false))
    }

    /// With `is_fresh`, its value goes straight to `DataRegion::put`.
    pub(super) fn expression(&mut self, statement: &Stmt, is_fresh: bool) -> Expr {
        match &statement.op {
            Op::Launch(launch) => self.launch(launch, statement, is_fresh),
            &Op::Fused { kernel, member } => {
                let mut own = self.expression(&statement.parts[0], is_fresh);
                self.unless_fused(kernel, member, &mut own);
                own
            }
            &Op::Operand(node, span) => standing_for(span, operand_name(node).into_token_stream()),
            &Op::VersionedLoop { has_kernels, has_calls } => {
                self.versioned_loop(&statement.parts, has_kernels, has_calls)
            }
            // An arm with no braces of its own.
            Op::Block if let [only] = &statement.parts[..] => self.expression(only, false),
            Op::Block => {
                let block = syn::Block {
                    brace_token: Default::default(),
                    stmts: self.statements(statement),
                };
                Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
            }
            Op::Loop(own) => match self.repeat(own, statement) {
                (Some(start), expr) => {
                    let stmts = vec![verbatim(start), syn::Stmt::Expr(expr, None)];
                    let block = syn::Block { brace_token: Default::default(), stmts };
                    Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block })
                }
                (None, expr) => expr,
            },
            _ => {
                let mut expr = self.filled(statement);
                self.step(statement, &mut expr, is_fresh);
                expr
            }
        }
    }

    /// A loop, and what must be declared before it.
    pub(super) fn repeat(&mut self, own: &Loop, statement: &Stmt) -> (Option<TokenStream>, Expr) {
        self.loops += 1;
        let mut expr = self.filled(statement);
        self.loops -= 1;
        (own.is_followed.then(|| self.follow(own, &mut expr)), expr)
    }

    /// Has the loop tell the runtime of its turns, and gives the declaration that this needs.
    fn follow(&self, own: &Loop, repeat: &mut Expr) -> TokenStream {
        let (runtime, course) = (self.runtime, self.course());
        let body = match repeat {
            Expr::ForLoop(each) => {
                if own.is_counted {
                    let range = settled(&each.expr);
                    *each.expr = Expr::Verbatim(quote!(#course.over(#range)));
                }
                &mut each.body
            }
            Expr::While(syn::ExprWhile { body, .. }) | Expr::Loop(syn::ExprLoop { body, .. }) => {
                body
            }
            _ => unreachable!("it is a loop"),
        };
        prepend(body, quote!(#course.turn();));
        quote!(let mut #course = #runtime::Course::new();)
    }

    /// Of a loop at this depth.
    pub(super) fn course(&self) -> syn::Ident {
        local(&format!("course{}", self.loops))
    }

    fn filled(&mut self, statement: &Stmt) -> Expr {
        let mut filler = self.filler(statement);
        match statement.syntax.as_deref() {
            Some(Syntax::Expr(expr)) => {
                let mut expr = expr.clone();
                filler.visit_expr_mut(&mut expr);
                match expr {
                    Expr::While(repeat) if !filler.before_test.is_empty() => {
                        before_each_test(repeat, &filler.before_test)
                    }
                    _ => expr,
                }
            }
            Some(Syntax::Format(call, arguments)) => {
                let (mut call, mut arguments) = (call.clone(), arguments.clone());
                for argument in &mut arguments {
                    filler.visit_expr_mut(argument);
                    Settler.visit_expr_mut(argument);
                }
                call.mac.tokens = arguments.into_token_stream();
                Expr::Macro(call)
            }
            _ => unreachable!("it is an expression"),
        }
    }

    fn filler<'f>(&'f mut self, statement: &'f Stmt) -> Filler<'f, 'p> {
        Filler {
            printer: self,
            statement,
            parts: statement.parts.iter(),
            before_test: TokenStream::new(),
        }
    }
}

impl VisitMut for Filler<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !is_hole(expr) {
            return visit_mut::visit_expr_mut(self, expr);
        }
        let part = self.parts.next().expect("each hole has a part");
        match &self.statement.op {
            Op::Loop(_) if part.is_block() => (self.before_test, *expr) = self.printer.split(part),
            Op::Alloc(place) => *expr = self.printer.put(place.as_ref(), part),
            _ => *expr = self.printer.expression(part, false),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if matches!(&block.stmts[..], [syn::Stmt::Expr(only, None)] if is_hole(only)) {
            block.stmts = self.printer.statements(self.parts.next().expect("each hole has a part"));
        }
    }
}

/// The same loop, in which `first` runs each time before the condition.
fn before_each_test(mut repeat: syn::ExprWhile, first: &TokenStream) -> Expr {
    let condition = settled(&repeat.cond);
    if !has_let(&repeat.cond) {
        *repeat.cond = Expr::Verbatim(quote!({ #first #condition }));
        return Expr::While(repeat);
    }
    // Before the 2024 edition, nothing can stand beside a `let` in a condition.
    let syn::ExprWhile { attrs, label, mut body, .. } = repeat;
    Settler.visit_block_mut(&mut body);
    body.stmts = vec![verbatim(quote!(#first if #condition #body else { break }))];
    Expr::Loop(syn::ExprLoop { attrs, label, loop_token: Default::default(), body })
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => has_let(&chain.left) || has_let(&chain.right),
        _ => matches!(condition, Expr::Let(_)),
    }
}
