//! The steps that a data region can follow: calls, swaps, `Vec`s on their way into a place, and single elements.

use super::build::{Builder, Role, root};
use crate::front::marks;
use crate::front::tree::Declared;
use crate::front::types::Ty;
use crate::front::uses::{Step, VecOf, vec_of};
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, Op, Pick, Place, Stmt, Syntax, Use, hole};
use crate::location::Position;
use proc_macro2::TokenTree;
use quote::ToTokens;
use std::collections::HashSet;
use std::mem::replace;
use syn::Expr;
use syn::visit::{self, Visit};

impl<'f> Builder<'f> {
    /// If the expression is a step, takes it and leaves a hole.
    pub(super) fn step(&mut self, expr: &mut Expr, role: Role) -> Option<Stmt> {
        self.has_region.then_some(())?;
        if let Expr::Index(index) = expr {
            let at = indexed_root(&index.expr)?.span().into();
            let own = self.uses.tokens.get(&at).filter(|_| !self.overtaken.contains(&at))?;
            let is_it = own.items?.pick == Pick::Number || root(&index.expr).is_some();
            (is_it && !own.places.is_empty()).then_some(())?;
            return self
                .following(&[at], |this| this.with_parts(Op::Element, replace(expr, hole())));
        }
        if let Expr::MethodCall(call) = expr
            && let Some(at) = root(&call.receiver).map(|name| name.span().into())
            && let Some(own) = self.uses.tokens.get(&at).filter(|own| !own.places.is_empty())
            && own.items.is_some_and(|items| items.pick == Pick::Head)
        {
            return self
                .following(&[at], |this| this.with_parts(Op::Element, replace(expr, hole())));
        }
        let Step { op, covers } = self.step_at(expr)?;
        let is_wanted = match (op, &*expr) {
            (Op::Clone(_), Expr::MethodCall(call)) => {
                role == Role::Fresh && root(&call.receiver).is_some()
            }
            (Op::Call(_), _) => role == Role::Fresh || !covers.is_empty(),
            (Op::Alloc(_), Expr::Assign(_)) | (Op::Swap(..), _) => true,
            _ => false,
        };
        is_wanted.then_some(())?;
        // One that another macro has repeated is not where it seems.
        let names = marks::identifiers(expr.to_token_stream());
        let names: HashSet<Position> = names.iter().map(|name| name.span().into()).collect();
        covers.iter().all(|at| names.contains(at)).then_some(())?;
        self.following(covers, |this| match (op, replace(expr, hole())) {
            (Op::Alloc(Some(place)), Expr::Assign(mut assign)) => {
                let value = this.fresh(&mut assign.right, this.vec_of(place.variable));
                this.finish(op.clone(), Syntax::Expr(Expr::Assign(assign)), vec![value])
            }
            (_, expr) => this.with_parts(op.clone(), expr),
        })
    }

    pub(super) fn step_at(&self, expr: &Expr) -> Option<&'f Step> {
        let span = match expr {
            Expr::Call(syn::ExprCall { paren_token, .. })
            | Expr::MethodCall(syn::ExprMethodCall { paren_token, .. }) => paren_token.span.open(),
            Expr::Assign(assign) => assign.eq_token.span,
            _ => return None,
        };
        self.uses.steps.get(&span.into())
    }

    /// Builds a step that takes over the uses of these tokens, if all are known and no other step has them.
    fn following(
        &mut self,
        tokens: &[Position],
        build: impl FnOnce(&mut Self) -> Stmt,
    ) -> Option<Stmt> {
        let followed = |at| {
            let own = self.uses.tokens.get(at).filter(|_| !self.scanner.claimed.contains(at))?;
            Some(Use { is_followed: true, ..own.clone() })
        };
        let uses: Vec<_> = tokens.iter().map(followed).collect::<Option<_>>()?;
        self.scanner.claimed.extend(tokens);
        let mut step = build(self);
        step.uses.extend(uses);
        Some(step)
    }

    /// The operation and the part of a `let` that names a `Vec`.
    pub(super) fn declaration(&mut self, local: &mut syn::Local) -> Option<(Op, Vec<Stmt>)> {
        let pattern = if let syn::Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        let is_name = matches!(pattern, syn::Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none());
        let node = marks::node(&local.attrs).filter(|_| is_name && self.has_region)?;
        let is_it =
            |&id: &BindingId| self.function.body.bindings[id].declared == Declared::Let(Some(node));
        let variable = self.uses.roots.all.keys().copied().find(is_it)?;
        let (vec, init) =
            (self.vec_of(variable)?, local.init.as_mut().filter(|init| init.diverge.is_none())?);
        let value = self.fresh(&mut init.expr, Some(vec));
        Some((Op::Alloc(Some(Place::whole(variable))), vec![value]))
    }

    /// Whether the function's result may be a `Vec` that this leaves on the device.
    pub(super) fn may_give_result(&self, value: &Expr) -> bool {
        let is_simple = matches!(value, Expr::Path(_) | Expr::Call(_) | Expr::MethodCall(_));
        self.has_region && is_simple && self.kind_of(&self.function.body.value.ty).is_some()
    }

    pub(super) fn result(&mut self, value: &mut Expr) -> Stmt {
        let value = self.fresh(value, None);
        self.finish(Op::Alloc(None), Syntax::Expr(hole()), vec![value])
    }

    /// Takes the value of an `Alloc`, and leaves a hole.
    fn fresh(&mut self, value: &mut Expr, vec: Option<VecOf>) -> Stmt {
        let is_semicolon =
            |token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';');
        let source = match &*value {
            Expr::Macro(syn::ExprMacro { mac, .. })
                if vec == Some(VecOf::Scalars)
                    && mac.path.is_ident("vec")
                    && self.function.body.is_std_macro(&mac.path)
                    && mac.tokens.clone().into_iter().any(is_semicolon) =>
            {
                Some((Op::Fill, None))
            }
            Expr::Path(path)
                if let Some(at) = path.path.get_ident().map(|name| name.span().into())
                    && let Some(own) = self.uses.tokens.get(&at)
                    && self.uses.roots.all.contains_key(&own.variable)
                    && self.vec_of(own.variable).is_some() =>
            {
                Some((Op::Move(Place::whole(own.variable)), Some(at)))
            }
            _ => None,
        };
        let step = source.and_then(|(op, at)| {
            self.following(at.as_slice(), |this| this.with_parts(op, replace(value, hole())))
        });
        step.unwrap_or_else(|| self.take_part(value, Role::Fresh))
    }

    fn vec_of(&self, variable: BindingId) -> Option<VecOf> {
        self.kind_of(&self.function.body.bindings[variable].ty)
    }

    fn kind_of(&self, ty: &Ty) -> Option<VecOf> {
        vec_of(&self.function.body.types.solved(ty))
    }

    /// An operator on a generic type, and a second index, are evaluated after the first index.
    pub(super) fn note_overtaken(&mut self, expr: &Expr) {
        let (place, later) = match expr {
            Expr::Binary(operation) => (&operation.left, &operation.right),
            Expr::Index(index) if root(&index.expr).is_none() => (&index.expr, &index.index),
            _ => return,
        };
        if let Some(at) = indexed_root(place).map(|name| name.span().into())
            && let Some(own) = self.uses.tokens.get(&at).filter(|own| own.items.is_some())
            && (own.access == Access::Write || matches!(expr, Expr::Index(_)))
        {
            let mut search = Launches { builder: self, is_found: false };
            search.visit_expr(later);
            if search.is_found {
                self.overtaken.insert(at);
            }
        }
    }
}

/// The variable that a place starts at.
fn indexed_root(place: &Expr) -> Option<&syn::Ident> {
    match place {
        Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => indexed_root(inner),
        _ => root(place),
    }
}

/// Looks for a loop that may get a kernel, or a call that is passed arrays.
struct Launches<'b, 'f> {
    builder: &'b Builder<'f>,
    is_found: bool,
}

impl Visit<'_> for Launches<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let passes_arrays = |step: &Step| matches!(step.op, Op::Call(_)) && !step.covers.is_empty();
        self.is_found |= self.builder.step_at(expr).is_some_and(passes_arrays)
            || marks::node_of(expr).is_some_and(|node| self.builder.loops.contains_key(&node));
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        marks::printed(call).iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}
