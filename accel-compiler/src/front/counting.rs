//! Recognises a `while` that only counts, as `while i < n { ..; i += 1; }` does.
//!
//! This goes by syntax. Lowering holds the loop to it: the counter cannot be assigned there, and the
//! bound is compared after each iteration.

use super::marks::identifiers;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Stmt};

pub struct Counting<'s> {
    pub counter: &'s syn::Ident,
    pub end: &'s Expr,
    pub inclusive: bool,
    pub step: u16,
    /// Without the step.
    pub body: syn::Block,
}

pub fn recognise<'a>(
    repeat: &'a syn::ExprWhile,
    is_plain_macro: &dyn Fn(&syn::Macro) -> bool,
) -> Option<Counting<'a>> {
    let Expr::Binary(test) = &*repeat.cond else { return None };
    let inclusive = matches!(test.op, BinOp::Le(_));
    (inclusive || matches!(test.op, BinOp::Lt(_))).then_some(())?;
    let (counter, mut body) = (variable(&test.left)?, repeat.body.clone());
    let step = step_of(&body.stmts.pop()?, counter)?;
    let fixed = identifiers(test.right.to_token_stream());
    (is_bound(&test.right) && !fixed.contains(counter)).then_some(())?;
    let label = repeat.label.as_ref().map(|label| &label.name);
    let mut search = Search { counter, fixed, label, is_plain_macro, loops: 0, is_upset: false };
    search.visit_block(&body);
    (!search.is_upset).then_some(Counting { counter, end: &test.right, inclusive, step, body })
}

fn variable(expr: &Expr) -> Option<&syn::Ident> {
    if let Expr::Path(path) = expr { path.path.get_ident() } else { None }
}

fn step_of(statement: &Stmt, counter: &syn::Ident) -> Option<u16> {
    let Stmt::Expr(step, _) = statement else { return None };
    let sum = match step {
        _ if super::marks::is_conditional_statement(statement) => return None,
        Expr::Binary(sum) if matches!(sum.op, BinOp::AddAssign(_)) => sum,
        Expr::Assign(assign) if variable(&assign.left) == Some(counter) => match &*assign.right {
            Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_)) => sum,
            _ => return None,
        },
        _ => return None,
    };
    let Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(digits), .. }) = &*sum.right else {
        return None;
    };
    digits.base10_parse().ok().filter(|&step| step > 0 && variable(&sum.left) == Some(counter))
}

fn is_bound(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. }) => is_bound(expr),
        Expr::Binary(both) => is_bound(&both.left) && is_bound(&both.right),
        Expr::MethodCall(call) => {
            ["len", "min", "max"].iter().any(|name| call.method == name)
                && is_bound(&call.receiver)
                && call.args.iter().all(is_bound)
        }
        _ => false,
    }
}

/// Looks for whatever may change the counter or the bound, or leave an iteration.
struct Search<'s> {
    counter: &'s syn::Ident,
    /// The names in the bound.
    fixed: Vec<syn::Ident>,
    label: Option<&'s syn::Lifetime>,
    /// The inner loops around this place.
    loops: usize,
    is_plain_macro: &'s dyn Fn(&syn::Macro) -> bool,
    is_upset: bool,
}

impl Search<'_> {
    /// An element is no part of the bound.
    fn is_watched(&self, place: &Expr) -> bool {
        match place {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Unary(syn::ExprUnary { expr, .. }) => {
                self.is_watched(expr)
            }
            Expr::Field(syn::ExprField { member: syn::Member::Named(name), .. }) => {
                self.fixed.contains(name)
            }
            Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.is_watched(part)),
            _ => variable(place)
                .is_some_and(|name| name == self.counter || self.fixed.contains(name)),
        }
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.is_upset |= match expr {
            Expr::Break(syn::ExprBreak { label, .. })
            | Expr::Continue(syn::ExprContinue { label, .. }) => {
                label.as_ref().map_or(self.loops == 0, |label| Some(label) == self.label)
            }
            Expr::Assign(assign) => self.is_watched(&assign.left),
            Expr::Reference(borrow) => borrow.mutability.is_some() && self.is_watched(&borrow.expr),
            Expr::Binary(binary) => {
                let operator = binary.op.to_token_stream().to_string();
                operator.ends_with('=')
                    && !["==", "!=", "<=", ">="].contains(&&*operator)
                    && self.is_watched(&binary.left)
            }
            _ => false,
        };
        let is_loop =
            usize::from(matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_)));
        self.loops += is_loop;
        visit::visit_expr(self, expr);
        self.loops -= is_loop;
    }

    /// The step would be that of the new variable.
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.is_upset |= name.ident == *self.counter;
        visit::visit_pat_ident(self, name);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let jumps = |word: &syn::Ident| word == "break" || word == "continue";
        self.is_upset |=
            !(self.is_plain_macro)(call) || identifiers(call.tokens.clone()).iter().any(jumps);
    }
}
