//! Cuts syntax into statements: blocks, branches, loops and whatever else is more than opaque.

use super::copies;
use super::exits::{self, is_loop};
use super::scan::Scanner;
use crate::front::tree::{self, Declared, Pattern};
use crate::front::uses::Uses;
use crate::front::{Typed, marks};
use crate::ir::Loop;
use crate::ir::capture::BindingId;
use crate::ir::host::{self, Nest, Op, Stmt, Syntax, hole};
use crate::location::{NodeId, Position};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::{HashMap, HashSet};
use std::mem::{replace, take};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

pub struct Builder<'f> {
    pub function: &'f Typed<'f>,
    pub uses: &'f Uses,
    pub scanner: Scanner<'f>,
    pub loops: HashMap<NodeId, &'f Loop>,
    pub lets: Vec<(&'f Pattern, &'f tree::Expr)>,
    /// Whether there is a data region to follow steps.
    pub has_region: bool,
    /// The indexed variables where a launch may come between the index and the access to its item.
    pub overtaken: HashSet<Position>,
    /// Whether this place may be reached other than exactly once.
    is_conditional: bool,
    may_have_left: bool,
}

/// Where a value goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Any,
    /// It is the function's result.
    Result,
    /// It is a `Vec` under an `Alloc`.
    Fresh,
}

/// Leaves a hole for each part that it takes out of what it visits.
struct Cutter<'b, 'f> {
    builder: &'b mut Builder<'f>,
    parts: Vec<Stmt>,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f Typed, uses: &'f Uses, loops: &'f [Loop], has_region: bool) -> Self {
        Self {
            function,
            uses,
            scanner: Scanner::new(uses, &function.body),
            loops: loops.iter().map(|own| (own.node, own)).collect(),
            lets: function.body.lets().collect(),
            has_region,
            overtaken: HashSet::new(),
            is_conditional: false,
            may_have_left: false,
        }
    }

    pub fn block(&mut self, statements: Vec<syn::Stmt>, is_result: bool) -> Stmt {
        let (neighbours, count, mut parts) =
            (self.neighbours(&statements), statements.len(), Vec::new());
        for (position, (statement, neighbour)) in statements.into_iter().zip(neighbours).enumerate()
        {
            let node = if let syn::Stmt::Local(local) = &statement {
                marks::node(&local.attrs)
            } else {
                None
            };

            let part = self.statement(statement, is_result && position + 1 == count);
            parts.push(Stmt { neighbour, ..part });
            if node.is_some() {
                parts.extend(self.scopes(|_, declared| declared == Declared::Let(node)));
            }
        }
        Stmt::block(parts)
    }

    pub fn scopes(&self, is_wanted: impl Fn(BindingId, Declared) -> bool) -> Vec<Stmt> {
        let roots = self.uses.roots.all.keys().filter(|_| self.has_region);
        let roots = roots.filter(|&&id| is_wanted(id, self.function.body.bindings[id].declared));
        roots.map(|&id| Stmt::new(Op::Scope(id), Vec::new())).collect()
    }

    fn statement(&mut self, statement: syn::Stmt, is_result: bool) -> Stmt {
        let (expr, semicolon) = match statement {
            syn::Stmt::Item(_) => {
                let syntax = Some(Syntax::Statement(statement).into());
                return Stmt { syntax, ..Stmt::new(Op::Item, Vec::new()) };
            }
            _ if marks::is_conditional_statement(&statement) => {
                let mut conditions = marks::leading_attributes(&statement);
                conditions.retain(|attribute| attribute.path().is_ident("cfg"));
                let inner = self.finish(Op::Opaque, Syntax::Statement(statement), Vec::new());
                return Stmt::new(Op::Cfg(conditions), vec![inner]);
            }
            syn::Stmt::Local(mut local) => {
                let (op, parts) = self.declaration(&mut local).unwrap_or_else(|| {
                    (Op::Opaque, self.cut(|cutter| cutter.visit_local_mut(&mut local)))
                });
                return self.finish(op, Syntax::Statement(syn::Stmt::Local(local)), parts);
            }
            syn::Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) => {
                (Expr::Macro(syn::ExprMacro { attrs, mac }), semi_token)
            }
            syn::Stmt::Expr(expr, semicolon) => (expr, semicolon),
        };
        let role = if is_result && semicolon.is_none() { Role::Result } else { Role::Any };
        Stmt { semicolon, ..self.expression(expr, role) }
    }

    pub fn expression(&mut self, mut expr: Expr, role: Role) -> Stmt {
        self.part(&mut expr, role).unwrap_or_else(|| self.with_parts(Op::Opaque, expr))
    }

    /// Takes the expression, and leaves a hole.
    pub fn take_part(&mut self, expr: &mut Expr, role: Role) -> Stmt {
        self.expression(replace(expr, hole()), role)
    }

    pub fn with_parts(&mut self, op: Op, mut expr: Expr) -> Stmt {
        let parts = self.cut(|cutter| cutter.inside(&mut expr));
        self.finish(op, Syntax::Expr(expr), parts)
    }

    fn cut(&mut self, visit: impl FnOnce(&mut Cutter)) -> Vec<Stmt> {
        let mut cutter = Cutter { builder: self, parts: Vec::new() };
        visit(&mut cutter);
        cutter.parts
    }

    pub fn finish(&self, op: Op, mut syntax: Syntax, parts: Vec<Stmt>) -> Stmt {
        match &mut syntax {
            Syntax::Expr(expr) => marks::Eraser.visit_expr_mut(expr),
            Syntax::Statement(statement) => marks::Eraser.visit_stmt_mut(statement),
            Syntax::Format(..) => {}
        }
        let mut statement = Stmt::new(op, parts);
        self.scanner.scan(syntax.to_token_stream(), &mut statement);
        Stmt { syntax: Some(syntax.into()), ..statement }
    }

    /// If the expression is more than opaque, takes it and leaves a hole.
    fn part(&mut self, expr: &mut Expr, role: Role) -> Option<Stmt> {
        if role == Role::Result && self.may_give_result(expr) {
            return Some(self.result(expr));
        }
        let node = marks::node_of(expr);
        if let (Some(node), Expr::Group(_)) = (node, &*expr) {
            return Some(self.operand(node, replace(expr, hole())));
        }
        let own = node.and_then(|node| self.loops.get(&node).copied());
        if own.is_none() && !is_loop(expr) {
            return self.unmarked(expr, role);
        }
        let tokens = marks::erased(expr);
        let words = marks::identifiers(tokens.clone());
        let copying = copies::terms(self.function, expr, words.len());
        let nest = own.map(|own| Nest {
            node: own.node,
            span: first_span(tokens),
            copying: copying.clone(),
            runs_once: !self.is_conditional && !self.may_have_left,
            has_move: words.iter().any(|word| word == "move"),
        });
        let inner = if is_loop(expr) {
            let repeat = host::Loop {
                copying,
                may_end: exits::may_end(expr),
                is_flat: false,
                is_counted: exits::is_counted(expr),
                is_followed: false,
            };
            self.conditionally(|this| this.repeat(repeat, replace(expr, hole())))
        } else {
            self.unmarked(expr, role)
                .unwrap_or_else(|| self.with_parts(Op::Opaque, replace(expr, hole())))
        };
        let Some((own, nest)) = own.zip(nest) else { return Some(inner) };
        let (mut nest, mut condition) =
            (Stmt::new(Op::Nest(nest), vec![inner]), own.directives.gpu_if.clone());
        condition.iter_mut().for_each(|condition| Lengths.visit_expr_mut(condition));
        self.scanner.scan(condition.into_token_stream(), &mut nest);
        Some(nest)
    }

    fn unmarked(&mut self, expr: &mut Expr, role: Role) -> Option<Stmt> {
        let is_result = role == Role::Result;
        let (op, parts) = match expr {
            Expr::Unsafe(own) if self.uses.ordinary.contains(&own.unsafe_token.span.into()) => {
                (Op::Opaque, vec![self.body(&mut own.block, is_result)])
            }
            Expr::Closure(_) | Expr::Async(_) | Expr::Unsafe(_) | Expr::Const(_) => {
                let outer = replace(&mut self.has_region, false);
                let detached =
                    self.conditionally(|this| this.with_parts(Op::Detached, replace(expr, hole())));
                self.has_region = outer;
                return Some(detached);
            }
            Expr::Block(syn::ExprBlock { label: Some(_), block, .. }) => {
                (Op::Labelled, vec![self.conditionally(|this| this.body(block, false))])
            }
            Expr::Block(plain) if is_result => {
                (Op::Opaque, vec![self.body(&mut plain.block, true)])
            }
            Expr::If(branch) => self.conditionally(|this| {
                let test = this.take_part(&mut branch.cond, Role::Any);
                let mut parts = vec![test, this.body(&mut branch.then_branch, is_result)];
                parts.extend(
                    branch.else_branch.as_mut().map(|(_, other)| this.arm(other, is_result)),
                );
                (Op::If, parts)
            }),
            Expr::Match(choice) => self.conditionally(|this| {
                let mut parts = vec![this.take_part(&mut choice.expr, Role::Any)];
                for arm in &mut choice.arms {
                    if let syn::Pat::Guard(guarded) = &mut arm.pat {
                        parts.push(this.take_part(&mut guarded.guard, Role::Any));
                    }
                    parts.push(this.arm(&mut arm.body, is_result));
                }
                (Op::If, parts)
            }),
            Expr::Return(syn::ExprReturn { expr: Some(value), .. })
                if self.may_give_result(value) =>
            {
                let value = self.result(value);
                self.may_have_left = true;
                (Op::Opaque, vec![value])
            }
            Expr::Macro(call) => {
                let is_std = self.has_region && self.function.body.is_std_macro(&call.mac.path);
                let mut arguments = marks::printed(&call.mac).filter(|_| is_std)?;
                let parts = self
                    .cut(|cutter| arguments.iter_mut().for_each(|it| cutter.visit_expr_mut(it)));
                let syntax =
                    (!parts.is_empty()).then(|| Syntax::Format(call.clone(), arguments))?;
                *expr = hole();
                return Some(self.finish(Op::Opaque, syntax, parts));
            }
            _ => return self.step(expr, role),
        };
        Some(self.finish(op, Syntax::Expr(replace(expr, hole())), parts))
    }

    fn repeat(&mut self, own: host::Loop, mut expr: Expr) -> Stmt {
        let (header, body) = match &mut expr {
            Expr::ForLoop(each) => {
                (Some(self.take_part(&mut each.expr, Role::Any)), &mut each.body)
            }
            Expr::While(repeat) => {
                let test = self.take_part(&mut repeat.cond, Role::Any);
                (Some(Stmt::block(vec![test])), &mut repeat.body)
            }
            Expr::Loop(repeat) => (None, &mut repeat.body),
            _ => unreachable!("it is a loop"),
        };
        let parts = header.into_iter().chain([self.body(body, false)]).collect();
        self.finish(Op::Loop(own), Syntax::Expr(expr), parts)
    }

    fn operand(&mut self, node: NodeId, marked: Expr) -> Stmt {
        let span = first_span(marks::erased(&marked));
        let Expr::Group(syn::ExprGroup { expr, .. }) = marked else {
            unreachable!("it is a group")
        };
        // A launch may hoist a value away from the step around it, so that keeps its own uses.
        let claimed = root(&expr).is_none().then(|| take(&mut self.scanner.claimed));
        let value = self.expression(*expr, Role::Any);
        self.scanner.claimed = claimed.unwrap_or_else(|| take(&mut self.scanner.claimed));
        Stmt::new(Op::Operand(node, span), vec![value])
    }

    fn body(&mut self, block: &mut syn::Block, is_result: bool) -> Stmt {
        self.block(replace(&mut block.stmts, vec![syn::Stmt::Expr(hole(), None)]), is_result)
    }

    fn arm(&mut self, body: &mut Expr, is_result: bool) -> Stmt {
        match body {
            Expr::Block(plain) if plain.label.is_none() => self.body(&mut plain.block, is_result),
            _ => Stmt::block(vec![
                self.take_part(body, if is_result { Role::Result } else { Role::Any }),
            ]),
        }
    }

    fn conditionally<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = replace(&mut self.is_conditional, true);
        let built = build(self);
        self.is_conditional = outer;
        built
    }
}

impl Cutter<'_, '_> {
    fn inside(&mut self, expr: &mut Expr) {
        use syn::BinOp::{And, Or};
        let outer = self.builder.is_conditional;
        self.builder.is_conditional |=
            matches!(expr, Expr::Binary(both) if matches!(both.op, And(_) | Or(_)));
        self.builder.note_overtaken(expr);
        visit_mut::visit_expr_mut(self, expr);
        self.builder.is_conditional = outer;
        self.builder.may_have_left |= matches!(expr, Expr::Return(_) | Expr::Try(_));
    }
}

impl VisitMut for Cutter<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match self.builder.part(expr, Role::Any) {
            Some(part) => self.parts.push(part),
            None => self.inside(expr),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.parts.push(self.builder.body(block, false));
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.visit_expr_mut(&mut init.expr);
        self.builder.may_have_left |= init.diverge.is_some();
        init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
    }

    // What these hold is evaluated at compile time.
    fn visit_attributes_mut(&mut self, _: &mut Vec<syn::Attribute>) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}

/// The variable that a place with no index starts at.
pub fn root(place: &Expr) -> Option<&syn::Ident> {
    match place {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr: inner, .. }) => root(inner),
        _ => None,
    }
}

fn first_span(tokens: TokenStream) -> Span {
    tokens.into_iter().next().map_or(Span::call_site(), |first| first.span())
}

/// Removes the `len` calls from a directive's condition, which is not inferred.
struct Lengths;

impl VisitMut for Lengths {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::MethodCall(call) if call.method == "len" && root(&call.receiver).is_some() => {
                *expr = Expr::Verbatim(quote!(0))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}
