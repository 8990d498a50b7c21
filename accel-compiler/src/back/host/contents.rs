//! What a piece of host code may launch.

use super::{Editor, steps};
use crate::front::uses::StepKind;
use crate::front::{copies, marks};
use quote::ToTokens;
use syn::Expr;
use syn::visit::{self, Visit};

/// In words. rustc's time grows faster than a function's length.
const LONGEST_COPY: usize = 2000;

#[derive(Default)]
pub struct Contents {
    /// With whether each is in a closure or the like, which has no frame.
    pub kernels: Vec<(usize, bool)>,
    /// Calls of annotated functions that are offered arrays.
    pub has_calls: bool,
    pub repeats_calls: bool,
    /// Whether some kernel may run other than exactly once, panics aside.
    pub is_irregular: bool,
    /// How deep its host loops nest.
    pub levels: usize,
}

struct Search<'e> {
    editor: &'e Editor<'e>,
    found: Contents,
    loops: usize,
    is_detached: bool,
    is_conditional: bool,
    may_have_left: bool,
}

/// Whether it could run when the frame is gone, or reach an array without naming it.
pub fn is_detached(expr: &Expr) -> bool {
    matches!(expr, Expr::Closure(_) | Expr::Async(_) | Expr::Unsafe(_) | Expr::Const(_))
}

pub fn is_loop(expr: &Expr) -> bool {
    matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_))
}

fn branches(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(both) => matches!(both.op, syn::BinOp::And(_) | syn::BinOp::Or(_)),
        Expr::Block(block) => block.label.is_some(),
        _ => matches!(expr, Expr::If(_) | Expr::Match(_)),
    }
}

impl Editor<'_> {
    pub(super) fn contents(&self, expr: &Expr) -> Contents {
        let mut search = Search {
            editor: self,
            found: Contents::default(),
            loops: 0,
            is_detached: false,
            is_conditional: false,
            may_have_left: false,
        };
        search.visit_expr(expr);
        search.found
    }

    /// Whether there is a kernel or a call of an annotated function in it.
    pub(super) fn launches(&self, expr: &Expr) -> bool {
        let contents = self.contents(expr);
        contents.has_calls || !contents.kernels.is_empty()
    }

    /// A check needs no speed, and its lints want the user's loops as they are.
    pub(super) fn may_copy(&self, code: &Expr) -> bool {
        let is_kernel = |expr: &Expr| self.kernel_at(expr).is_some();
        !self.is_only_checked
            && marks::identifiers(code.to_token_stream()).len() <= LONGEST_COPY
            && copies::may_copy(code, self.body, &self.signature.output, &is_kernel)
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        if let Some(kernel) = self.editor.kernel_at(expr) {
            self.found.kernels.push((kernel, self.is_detached));
            self.found.is_irregular |= self.is_conditional || self.may_have_left;
            let operands = &self.editor.plan.kernels[kernel].captures.operands;
            return Operands { search: self, operands }.visit_expr(expr);
        }
        let step = steps::step_position(expr).and_then(|at| self.editor.uses.steps.get(&at));
        if step.is_some_and(|step| {
            matches!(step.kind, StepKind::Call { .. }) && !step.covers.is_empty()
        }) {
            self.found.has_calls = true;
            self.found.repeats_calls |= self.loops > 0;
        }
        let outer = (self.loops, self.is_detached, self.is_conditional);
        self.is_conditional |= is_loop(expr) || is_detached(expr) || branches(expr);
        self.loops += usize::from(is_loop(expr));
        self.is_detached |= is_detached(expr);
        self.found.levels = self.found.levels.max(self.loops);
        visit::visit_expr(self, expr);
        (self.loops, self.is_detached, self.is_conditional) = outer;
        self.may_have_left |= matches!(expr, Expr::Return(_) | Expr::Try(_));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = marks::printed(call).filter(|_| self.editor.body.is_std_macro(&call.path));
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_local_init(&mut self, init: &syn::LocalInit) {
        self.visit_expr(&init.expr);
        self.may_have_left |= init.diverge.is_some();
        init.diverge.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

/// The parts of a kernel's header that are host code.
struct Operands<'o, 'e> {
    search: &'o mut Search<'e>,
    operands: &'o [crate::location::NodeId],
}

impl Visit<'_> for Operands<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match (marks::node_of(expr), expr) {
            (Some(node), Expr::Group(operand)) if self.operands.contains(&node) => {
                self.search.visit_expr(&operand.expr)
            }
            _ => visit::visit_expr(self, expr),
        }
    }
}
