//! Blocks, branches, loops and jumps.

use super::{Breakable, Infer};
use crate::diagnostic::advice;
use crate::front::marks;
use crate::front::source::Site;
use crate::front::tree::{
    Arm, Binding, Builtin, Declared, Expr, ForLoop, Kind, Marked, Pattern, Statement, Target,
};
use crate::front::types::{Head, Ty};
use crate::ir::Scalar;
use crate::ir::capture::{BindingId, Field};
use quote::ToTokens;
use std::rc::Rc;
use syn::spanned::Spanned;

impl Infer<'_> {
    pub(super) fn control(&mut self, syntax: &syn::Expr) -> Expr {
        use syn::Expr as E;
        match syntax {
            E::Block(block) if block.label.is_none() => {
                let expr = self.block(&block.block);
                self.mark_root(marks::node(&block.attrs), block, &expr);
                expr
            }
            E::Block(block) => {
                let ty = self.fresh();
                let (target, body) = self.breakable(&block.label, false, &ty, |infer| {
                    let body = infer.block(&block.block);
                    infer.coerce(body, &ty)
                });
                self.node(Kind::Labelled(target, body), ty)
            }
            E::Unsafe(block) => {
                let outer = self.enter_unsafe(&block.unsafe_token);
                let body = self.block(&block.block);
                self.in_unsafe = outer;
                body
            }
            E::If(branch) => self.branch(branch),
            E::Let(test) => {
                let value = self.expr(&test.expr);
                let value = self.for_pattern(value, [&*test.pat]);
                let sources = self.variables_in(&test.expr);
                let pattern = self.pattern(&test.pat, &value.ty, Declared::Pattern, &sources);
                self.node(Kind::Matches(pattern, value), Scalar::Bool.into())
            }
            E::Match(choice) => self.choice(choice),
            E::ForLoop(each) => self.for_loop(each),
            E::While(repeat) => self.while_loop(repeat),
            E::Loop(repeat) => {
                let (ty, node) = (self.fresh(), marks::node(&repeat.attrs));
                let (target, body) =
                    self.breakable(&repeat.label, true, &ty, |infer| infer.block(&repeat.body));
                self.note_position(repeat.loop_token.span);
                let expr = self.node(Kind::Loop(target, node, body), ty);
                self.mark_root(node, repeat, &expr);
                expr
            }
            E::Break(exit) => {
                let Some((target, ty)) = self.target(&exit.label) else {
                    return self.unknown(syntax);
                };
                let value = exit.expr.as_ref().map(|value| self.coerced(value, &ty));
                if value.is_none() {
                    self.table.unify(&ty, &Ty::unit());
                }
                self.note_position(exit.break_token.span);
                self.jump(Kind::Break(target, value))
            }
            E::Continue(next) => {
                self.note_position(next.continue_token.span);
                match self.target(&next.label) {
                    Some((target, _)) => self.jump(Kind::Continue(target)),
                    None => self.unknown(syntax),
                }
            }
            E::Return(exit) => {
                let result = self.result.clone();
                let value = exit.expr.as_ref().map(|value| self.coerced(value, &result));
                self.has_return = true;
                self.note_position(exit.return_token.span);
                self.jump(Kind::Return(value))
            }
            E::Closure(closure) => self.closure(closure, None),
            E::Try(attempt) if self.table.shallow(&self.result).head == Head::Option => {
                self.attempt(attempt)
            }
            E::Try(attempt) => self.attempt_result(attempt),
            E::Async(_) => {
                let result = self.fresh();
                self.in_own_body(result, |infer| infer.unknown(syntax)).0
            }
            _ => self.unknown(syntax),
        }
    }

    /// An expression that never gives a value, and so has any type.
    pub(super) fn jump(&mut self, kind: Kind) -> Expr {
        let ty = self.fresh();
        self.node(kind, ty)
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Expr {
        self.scoped(|infer| {
            let sites = infer.declare_items(block);
            let (mut statements, mut tail, mut starts) = (Vec::new(), None, Vec::new());
            for (position, syntax) in block.stmts.iter().enumerate() {
                if let Some(site) = sites.get(position) {
                    infer.site = site.clone();
                }
                let is_last = position + 1 == block.stmts.len();
                let statement = infer.statement(syntax);
                if infer.has_spans {
                    infer.follow_literals(syntax, statement.as_ref(), &mut starts);
                }
                match statement {
                    Some(Statement::Expr(expr)) if is_last && is_tail(syntax) => tail = Some(expr),
                    statement => statements.extend(statement),
                }
            }
            let ty = match (&tail, statements.last()) {
                (Some(tail), _) => tail.ty.clone(),
                (None, Some(Statement::Expr(last))) if is_jump(last) => infer.fresh(),
                _ => Ty::unit(),
            };
            infer.node(Kind::Block(statements, tail), ty)
        })
    }

    /// Keeps `starts` to the variables that hold literals after this statement, and tells a loop of them.
    fn follow_literals(
        &mut self,
        syntax: &syn::Stmt,
        statement: Option<&Statement>,
        starts: &mut Vec<(BindingId, Expr)>,
    ) {
        if !starts.is_empty() {
            if let syn::Stmt::Expr(expr, _) = syntax
                && let Some(node) = marks::node_of(expr)
                && let Some(Marked::Root(root)) = self.marked.get_mut(&node)
            {
                root.starts.clone_from(starts);
            }
            let named = self.variables_in(syntax);
            starts.retain(|(variable, _)| !named.contains(variable));
        }
        match statement {
            Some(Statement::Let { pattern, value: Some(value), .. }) => {
                literals(pattern, value, starts)
            }
            Some(Statement::Expr(expr))
                if let Kind::Assign(place, value) = &*expr.kind
                    && let Kind::Local(binding) = *place.kind =>
            {
                literals(&Pattern::Bind { binding, by_reference: false }, value, starts)
            }
            _ => {}
        }
        starts.retain(|(variable, _)| self.bindings[*variable].mutable);
    }

    /// Enters the scope of the block's items, if it may have any, and gives each statement's site.
    fn declare_items(&mut self, block: &syn::Block) -> Vec<Site> {
        let first = block.stmts.iter().find(|statement| match statement {
            syn::Stmt::Macro(call) => !self.is_plain_macro(&call.mac),
            _ => matches!(statement, syn::Stmt::Item(_)),
        });
        let Some(first) = first else { return Vec::new() };
        self.note_position(first.span());
        let (mut text, mut offsets) = (String::new(), Vec::new());
        for statement in &block.stmts {
            offsets.push(text.len());
            text += &statement.to_token_stream().to_string();
            // An expression that ends a block may run into the next item otherwise.
            text += if matches!(statement, syn::Stmt::Expr(_, None)) { "; " } else { " " };
            if let syn::Stmt::Item(syn::Item::Macro(definition)) = statement {
                self.local_macros.extend(definition.ident.clone());
            }
        }
        let krate = &self.program.krate;
        let scope = krate.block_scope(&self.site, &self.at, &text);
        self.context.scope = scope;
        // An item hides a variable of an outer block. That is too rare to be worth following.
        let hidden = self.visible.iter().filter(|(name, _)| krate.may_hide(scope, name));
        self.doubt(hidden.map(|&(_, id)| self.bindings[id].name.clone()).collect());
        offsets.into_iter().map(|offset| krate.site_in_block(scope, offset)).collect()
    }

    /// Stops trusting what we know of the variables with these names.
    pub(super) fn doubt(&mut self, names: Vec<syn::Ident>) {
        for name in names {
            if !self.variables_in(&name).is_empty() {
                self.declare(&name, Ty::unit(), true, Declared::Doubtful, Vec::new());
            }
        }
    }

    fn statement(&mut self, syntax: &syn::Stmt) -> Option<Statement> {
        if marks::is_conditional_statement(syntax) {
            self.expose(syntax);
            if let syn::Stmt::Local(local) = syntax {
                self.pattern(&local.pat, &Ty::unit(), Declared::Doubtful, &[]);
            }
            self.note_position(syntax.span());
            let advice = "put the `#[cfg]` on a helper function or a const instead";
            return Some(Statement::Expr(self.unsupported("a statement has a `#[cfg]`", advice)));
        }
        Some(match syntax {
            syn::Stmt::Item(_) => return None,
            syn::Stmt::Expr(expr, _) => Statement::Expr(self.expr(expr)),
            syn::Stmt::Macro(call) => Statement::Expr(self.macro_statement(&call.mac)),
            syn::Stmt::Local(local) => self.local(local),
        })
    }

    fn local(&mut self, local: &syn::Local) -> Statement {
        let ty = match &local.pat {
            syn::Pat::Type(typed) => Some(self.ty(&typed.ty)),
            _ => None,
        };
        let Some(init) = &local.init else {
            let ty = ty.unwrap_or_else(|| self.fresh());
            let pattern = self.pattern(&local.pat, &ty, Declared::Deferred, &[]);
            return Statement::Let { pattern, value: None, otherwise: None };
        };
        let value = match &ty {
            Some(ty) => self.coerced(&init.expr, ty),
            None => self.expr(&init.expr),
        };
        let value = self.for_pattern(value, [&local.pat]);
        self.settle();
        let otherwise = init.diverge.as_ref().map(|(_, otherwise)| self.expr(otherwise));
        let (ty, sources) = (ty.unwrap_or(value.ty.clone()), self.variables_in(&init.expr));
        let declared = Declared::Let(marks::node(&local.attrs));
        let pattern = self.pattern(&local.pat, &ty, declared, &sources);
        if let (&Pattern::Bind { binding, by_reference: false }, Kind::Closure(_)) =
            (&pattern, &*value.kind)
            && !self.bindings[binding].mutable
        {
            self.bindings[binding].closure = Some(value.clone());
            if matches!(&*init.expr, syn::Expr::Closure(it) if it.inputs.len() == 2 && it.capture.is_none())
            {
                self.closures.insert(binding, ((*init.expr).clone(), sources));
            }
        }
        Statement::Let { pattern, value: Some(value), otherwise }
    }

    fn condition(&mut self, syntax: &syn::Expr) -> Expr {
        self.coerced(syntax, &Scalar::Bool.into())
    }

    fn branch(&mut self, branch: &syn::ExprIf) -> Expr {
        let (condition, then) =
            self.scoped(|infer| (infer.condition(&branch.cond), infer.block(&branch.then_branch)));
        let ty = if branch.else_branch.is_some() { then.ty.clone() } else { Ty::unit() };
        let otherwise = branch.else_branch.as_ref().map(|(_, other)| self.coerced(other, &ty));
        self.node(Kind::If(condition, then, otherwise), ty)
    }

    fn choice(&mut self, choice: &syn::ExprMatch) -> Expr {
        let (subject, ty) = (self.expr(&choice.expr), self.fresh());
        let subject = self.for_pattern(subject, choice.arms.iter().map(|arm| &arm.pat));
        let sources = self.variables_in(&choice.expr);
        let arms = choice.arms.iter().map(|arm| {
            self.scoped(|infer| {
                let (pattern, guard) = match &arm.pat {
                    syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
                    pattern => (pattern, None),
                };
                let pattern = infer.pattern(pattern, &subject.ty, Declared::Pattern, &sources);
                let guard = guard.map(|guard| infer.condition(guard));
                Arm { pattern, guard, body: infer.coerced(&arm.body, &ty) }
            })
        });
        let arms = arms.collect();
        if choice.arms.iter().any(|arm| marks::is_conditional(&arm.attrs)) {
            return self.unsupported("a `match` arm has a `#[cfg]`", advice::SIMPLIFY);
        }
        self.node(Kind::Match(subject, arms), ty)
    }

    fn breakable<R>(
        &mut self,
        label: &Option<syn::Label>,
        is_loop: bool,
        ty: &Ty,
        work: impl FnOnce(&mut Self) -> R,
    ) -> (Target, R) {
        let target = Target(self.targets_made);
        self.targets_made += 1;
        let label = label.as_ref().map(|label| label.name.clone());
        self.targets.push(Breakable { target, label, is_loop, ty: ty.clone() });
        let result = self.scoped(work);
        self.targets.pop();
        (target, result)
    }

    fn target(&self, label: &Option<syn::Lifetime>) -> Option<(Target, Ty)> {
        let is_meant = |b: &&Breakable| if label.is_some() { b.label == *label } else { b.is_loop };
        self.targets.iter().rev().find(is_meant).map(|found| (found.target, found.ty.clone()))
    }

    fn for_loop(&mut self, each: &syn::ExprForLoop) -> Expr {
        self.note_position(each.for_token.span);
        let (at, node) = (self.at.clone(), marks::node(&each.attrs));
        let iterable = self.iterator(&each.expr);
        let item = match self.shallow(&iterable) {
            ty if ty.is_iterator() => ty.inner().clone(),
            _ => self.fresh(),
        };
        let sources = self.variables_in(&each.expr);
        let (target, (pattern, body)) = self.breakable(&each.label, true, &Ty::unit(), |infer| {
            (infer.pattern(&each.pat, &item, Declared::Pattern, &sources), infer.block(&each.body))
        });
        let found = Rc::new(ForLoop { target, node, pattern, iterable, body, at: at.clone() });
        let expr = Expr { kind: Kind::For(found).into(), ty: Ty::unit(), at };
        self.mark_root(node, each, &expr);
        expr
    }

    fn while_loop(&mut self, repeat: &syn::ExprWhile) -> Expr {
        let (target, (condition, body)) =
            self.breakable(&repeat.label, true, &Ty::unit(), |infer| {
                (infer.condition(&repeat.cond), infer.block(&repeat.body))
            });
        self.note_position(repeat.while_token.span);
        let exit = self.jump(Kind::Break(target, None));
        let step = self.node(Kind::If(condition, body, Some(exit)), Ty::unit());
        let node = marks::node(&repeat.attrs);
        let expr = self.node(Kind::Loop(target, node, step), Ty::unit());
        self.mark_root(node, repeat, &expr);
        expr
    }

    /// `?` on a `Result`. A kernel gives up at an error, as at a panic, and the loop as written returns it.
    fn attempt_result(&mut self, attempt: &syn::ExprTry) -> Expr {
        let subject = self.expr(&attempt.expr);
        self.note_position(attempt.question_token.span);
        let ty = self.shallow(&subject);
        if !self.program.is_result(&ty) {
            self.exposed.push(ty.clone());
            self.strays.push(subject);
            let cause = "`?` can leave the loop early";
            return self.confined(vec![ty], |it| it.unsupported(cause, advice::NO_EXIT));
        }
        let field = Field { position: 0, member: 0.into() };
        let ok = |payload| Pattern::Variant(0, Pattern::Record(vec![(field, payload)]).into());
        self.unwrapped(attempt, subject, ty.inner().clone(), ok, Kind::Panic)
    }

    /// `?` on an `Option`.
    fn attempt(&mut self, attempt: &syn::ExprTry) -> Expr {
        let (subject, payload) = (self.expr(&attempt.expr), self.fresh());
        self.note_position(attempt.question_token.span);
        self.table.unify(&subject.ty, &payload.clone().within(Head::Option));
        let none = self.node(Kind::Builtin(Builtin::None, Vec::new()), self.result.clone());
        let some = |payload: Pattern| Pattern::Some(payload.into());
        self.unwrapped(attempt, subject, payload, some, Kind::Return(Some(none)))
    }

    fn unwrapped(
        &mut self,
        attempt: &syn::ExprTry,
        subject: Expr,
        payload: Ty,
        around: impl FnOnce(Pattern) -> Pattern,
        otherwise: Kind,
    ) -> Expr {
        self.has_return = true;
        let name = syn::Ident::new("payload", attempt.question_token.span);
        let binding = self.bindings.alloc(Binding {
            name,
            ty: payload.clone(),
            mutable: false,
            declared: Declared::Pattern,
            sources: Vec::new(),
            is_owned: false,
            closure: None,
        });
        let some = around(Pattern::Bind { binding, by_reference: false });
        let arms = [
            (some, self.node(Kind::Local(binding), payload.clone())),
            (Pattern::Ignore, self.jump(otherwise)),
        ];
        self.node(
            Kind::Match(
                subject,
                arms.map(|(pattern, body)| Arm { pattern, guard: None, body }).into(),
            ),
            payload,
        )
    }
}

/// The variables that get literals when the pattern takes this value.
fn literals(pattern: &Pattern, value: &Expr, all: &mut Vec<(BindingId, Expr)>) {
    let is_literal =
        |part: &Expr| matches!(*part.kind, Kind::Literal(_) | Kind::Known(_) | Kind::Negate(_));
    match (pattern, &*value.kind) {
        (&Pattern::Bind { binding, by_reference: false }, _) if value.all().all(is_literal) => {
            all.push((binding, value.clone()))
        }
        (Pattern::Record(patterns), Kind::Record(parts)) => {
            for (field, pattern) in patterns {
                let own = parts.iter().filter(|part| part.0 == field.position);
                own.for_each(|(_, part)| literals(pattern, part, all));
            }
        }
        _ => {}
    }
}

fn is_tail(statement: &syn::Stmt) -> bool {
    match statement {
        syn::Stmt::Macro(call) => call.semi_token.is_none(),
        _ => matches!(statement, syn::Stmt::Expr(_, None)),
    }
}

fn is_jump(expr: &Expr) -> bool {
    matches!(*expr.kind, Kind::Break(..) | Kind::Continue(_) | Kind::Return(_) | Kind::Panic)
}
