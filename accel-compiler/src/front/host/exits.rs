//! How a host loop can end.

use syn::visit::{self, Visit};
use syn::{Block, Expr, Label, Lifetime};

pub fn is_loop(expr: &Expr) -> bool {
    matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_))
}

/// False for a `loop` with no `break` of its own.
pub fn may_end(repeat: &Expr) -> bool {
    let Expr::Loop(repeat) = repeat else { return true };
    Exits::of(&repeat.label, &repeat.body).breaks
}

/// Whether it is a `for` over a range with both ends, with no `break` or `return` that could be its usual end.
pub fn is_counted(repeat: &Expr) -> bool {
    let Expr::ForLoop(each) = repeat else { return false };
    let Exits { breaks, may_leave, .. } = Exits::of(&each.label, &each.body);
    matches!(&*each.expr, Expr::Range(range) if range.end.is_some()) && !breaks && !may_leave
}

struct Exits<'l> {
    label: Option<&'l Lifetime>,
    depth: usize,
    breaks: bool,
    /// Whether it has a `return`, or a `break` with another label.
    may_leave: bool,
}

impl<'l> Exits<'l> {
    fn of(label: &'l Option<Label>, body: &Block) -> Self {
        let label = label.as_ref().map(|label| &label.name);
        let mut exits = Self { label, depth: 0, breaks: false, may_leave: false };
        exits.visit_block(body);
        exits
    }
}

impl Visit<'_> for Exits<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Break(syn::ExprBreak { label: None, .. }) => self.breaks |= self.depth == 0,
            Expr::Break(jump) if jump.label.as_ref() == self.label => self.breaks = true,
            Expr::Break(_) | Expr::Return(_) => self.may_leave = true,
            Expr::ForLoop(each) => self.visit_expr(&each.expr),
            _ => {}
        }
        self.depth += usize::from(is_loop(expr));
        visit::visit_expr(self, expr);
        self.depth -= usize::from(is_loop(expr));
    }
}
