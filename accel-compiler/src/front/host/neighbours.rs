//! Which statements of a block start with a loop or a call, and which `let`s between those can make way.

use super::build::{Builder, root};
use super::harmless::{self, Judge};
use crate::front::callees::is_numbers;
use crate::front::tree::{self, Declared, Marked, Pattern};
use crate::front::types::Head;
use crate::front::{hoisting, marks};
use crate::ir::capture::BindingId;
use crate::ir::host::{Lead, Neighbour, Op, Work};
use crate::location::Position;
use quote::ToTokens;
use std::collections::HashSet;
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::{Expr, Stmt};

/// A lead, as the `let`s after it see it.
struct Earlier {
    words: HashSet<String>,
    /// Those of its names, by which the variables inside it are told from those before it.
    positions: HashSet<Position>,
    declares: Vec<BindingId>,
}

impl<'f> Builder<'f> {
    pub(super) fn neighbours(&self, statements: &[Stmt]) -> Vec<Option<Neighbour>> {
        let works: Vec<_> = statements.iter().map(|statement| self.first_work(statement)).collect();
        if works.iter().flatten().count() < 2 {
            return vec![None; statements.len()];
        }
        let (mut judge, mut run) = (Judge::new(self.function), Vec::new());
        let neighbour = |(at, work): (usize, Option<(Work, bool)>)| {
            let statement = &statements[at];
            let declaration = self.typed_let(statement);
            let declares = declaration.map(|it| it.0.bindings()).unwrap_or_default();
            let found = match (work, declaration) {
                (Some((work, is_all)), _) => {
                    let words = marks::words(statement.to_token_stream()).into_iter().collect();
                    let names = marks::identifiers(statement.to_token_stream());
                    let positions = names.iter().map(|name| name.span().into()).collect();
                    run.push(Earlier { words, positions, declares: declares.clone() });
                    let bare =
                        Lead { work, rest: is_all.then(Vec::new), declares, names_value: false };
                    Some(Neighbour::Leads(self.with_rest(bare, declaration, &judge)))
                }
                (None, Some((_, value))) if judge.can_move(value) => {
                    let reads = harmless::reads(value, None);
                    let over = run
                        .iter()
                        .rev()
                        .take_while(|it| self.may_pass(it, &declares, &reads))
                        .count();
                    Some(Neighbour::Movable { over, reads, declares })
                }
                _ => self.frees(statements, at).then_some(Neighbour::Frees),
            };
            declaration.into_iter().for_each(|(_, value)| judge.note(value));
            found
        };
        works.into_iter().enumerate().map(neighbour).collect()
    }

    /// Whether that statement empties a variable of this block, which no later one names.
    fn frees(&self, statements: &[Stmt], at: usize) -> bool {
        let Some(name) = hoisting::freed(&statements[at]) else { return false };
        let mut namesakes = self.function.body.bindings.iter().filter(|it| it.1.name == *name);
        let (Some((id, _)), None) = (namesakes.next(), namesakes.next()) else { return false };
        let mut lets = statements[..at].iter().filter_map(|it| self.typed_let(it));
        let mut later =
            statements[at + 1..].iter().flat_map(|it| marks::words(it.to_token_stream()));
        let body = &self.function.body;
        is_numbers(&body.types.solved(&body.bindings[id].ty))
            && lets.any(|it| it.0.bindings() == [id])
            && !later.any(|word| *name == word)
    }

    /// What the statement does first, and whether that is all of it.
    fn first_work(&self, statement: &Stmt) -> Option<(Work, bool)> {
        match statement {
            _ if marks::is_conditional_statement(statement) => None,
            Stmt::Local(local) => {
                let init = local.init.as_ref().filter(|init| init.diverge.is_none())?;
                Some((self.starting(&init.expr)?, false))
            }
            Stmt::Expr(expr, _) => Some((self.starting(expr)?, self.work(expr).is_some())),
            _ => None,
        }
    }

    fn work(&self, expr: &Expr) -> Option<Work> {
        let node = marks::node_of(expr).filter(|node| self.loops.contains_key(node));
        node.map(Work::Loop).or_else(|| match &self.step_at(expr)?.op {
            Op::Call(call) if call.paused.is_empty() => call.at.map(Work::Call),
            _ => None,
        })
    }

    fn starting(&self, expr: &Expr) -> Option<Work> {
        use syn::BinOp::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};
        self.work(expr).or_else(|| match expr {
            Expr::Binary(both) if matches!(both.op, Add(_) | Sub(_) | Mul(_) | Div(_)) => {
                self.starting(&both.left)
            }
            Expr::Binary(both)
                if matches!(both.op, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_))
                    && root(&both.left).is_some() =>
            {
                self.starting(&both.right)
            }
            Expr::Assign(assign) if root(&assign.left).is_some() => self.starting(&assign.right),
            Expr::MethodCall(syn::ExprMethodCall { receiver: inner, .. })
            | Expr::Return(syn::ExprReturn { expr: Some(inner), .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Cast(syn::ExprCast { expr: inner, .. }) => self.starting(inner),
            _ => None,
        })
    }

    fn typed_let(&self, statement: &Stmt) -> Option<(&'f Pattern, &'f tree::Expr)> {
        let Stmt::Local(local) = statement else { return None };
        let is_plain =
            !marks::is_conditional_statement(statement) && local.init.as_ref()?.diverge.is_none();
        let (node, body) = (marks::node(&local.attrs).filter(|_| is_plain)?, &self.function.body);
        let is_it = |id: &BindingId| body.bindings[*id].declared == Declared::Let(Some(node));
        self.lets.iter().copied().find(|(pattern, _)| pattern.bindings().first().is_some_and(is_it))
    }

    /// Adds what is known of a `let` around the work.
    fn with_rest(
        &self,
        lead: Lead,
        declaration: Option<(&Pattern, &tree::Expr)>,
        judge: &Judge,
    ) -> Lead {
        let work = match lead.work {
            Work::Loop(node)
                if let Some(Marked::Root(own)) = self.function.body.marked.get(&node) =>
            {
                Some(&own.expr)
            }
            Work::Loop(_) => None,
            Work::Call(at) => self.function.call_at(at),
        };
        let Some(((pattern, value), work)) = declaration.zip(work) else { return lead };
        let is_name = matches!(pattern, Pattern::Bind { by_reference: false, .. });
        let rest = judge.cannot_fail(value, Some(work)).then(|| harmless::reads(value, Some(work)));
        Lead { rest, names_value: is_name && Rc::ptr_eq(&value.kind, &work.kind), ..lead }
    }

    /// Whether a `let` above the statement would hide none of its names, and meet none of its borrows.
    fn may_pass(&self, earlier: &Earlier, declares: &[BindingId], reads: &[BindingId]) -> bool {
        let body = &self.function.body;
        let is_named =
            |id: BindingId| earlier.words.contains(&body.bindings[id].name.unraw().to_string());
        let is_free = |&read: &BindingId| {
            let (own, ty) = (&body.bindings[read], body.types.solved(&body.bindings[read].ty));
            let is_fixed =
                !own.mutable && matches!(ty.head, Head::Scalar(_) | Head::Ref { mutable: false });
            let outer = body
                .bindings
                .iter()
                .filter(|it| !earlier.positions.contains(&it.1.name.span().into()));
            let mut others = outer.map(|it| it.0).filter(|_| !is_fixed);
            !earlier.declares.contains(&read)
                && !others.any(|id| is_named(id) && body.may_borrow(id, read))
        };
        !declares.iter().copied().any(is_named) && reads.iter().all(is_free)
    }
}
