//! Closures, functions passed as values, and calls of either.

use super::Infer;
use crate::diagnostic::advice;
use crate::front::tree::{Closure, Declared, Expr, Kind, Unchecked};
use crate::front::types::{Head, Ty};
use crate::location::snippet;
use quote::{format_ident, quote};
use std::rc::Rc;

impl Infer<'_> {
    /// A closure or a function's name, where a callable of this type is expected.
    pub(super) fn callable(&mut self, syntax: &syn::Expr, expected: &Ty) -> Option<Expr> {
        let expected = self.table.shallow(expected);
        let (_, parameters) =
            expected.arguments.split_last().filter(|_| expected.head == Head::Callable)?;
        match syntax {
            syn::Expr::Group(syn::ExprGroup { expr, .. })
            | syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Reference(syn::ExprReference { expr, .. }) => {
                self.callable(expr, &expected)
            }
            syn::Expr::Closure(closure) => Some(self.closure(closure, Some(&expected))),
            syn::Expr::Path(path) if self.local_named(path).is_none() => {
                let names: Vec<_> =
                    (0..parameters.len()).map(|at| format_ident!("argument{at}")).collect();
                let (at, has_spans) =
                    (self.at.clone(), std::mem::replace(&mut self.has_spans, false));
                let closure = syn::parse2(quote!(|#(#names),*| #path(#(#names),*)))
                    .ok()
                    .map(|closure| self.closure(&closure, Some(&expected)));
                (self.at, self.has_spans) = (at, has_spans);
                closure
            }
            _ => None,
        }
    }

    /// Runs `work` where `return` and `break` cannot reach the enclosing function. Also says whether
    /// it has a `return`.
    pub(super) fn in_own_body<R>(
        &mut self,
        result: Ty,
        work: impl FnOnce(&mut Self) -> R,
    ) -> (R, bool) {
        let outer = (
            std::mem::replace(&mut self.result, result),
            std::mem::take(&mut self.targets),
            std::mem::take(&mut self.has_return),
            std::mem::replace(&mut self.in_closure, true),
        );
        let inner = (self.scoped(work), self.has_return);
        (self.result, self.targets, self.has_return, self.in_closure) = outer;
        inner
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure, expected: Option<&Ty>) -> Expr {
        let mut types: Vec<_> = closure.inputs.iter().map(|_| self.fresh()).collect();
        let result = match &closure.output {
            syn::ReturnType::Type(_, ty) => self.ty(ty),
            syn::ReturnType::Default => self.fresh(),
        };
        types.push(result.clone());
        let ty = Ty::new(Head::Callable, types);
        expected.inspect(|expected| _ = self.table.unify(&ty, expected));

        let moved = closure.capture.map(|_| self.variables_in(&closure.body)).unwrap_or_default();
        let outer = self.in_move_closure;
        self.in_move_closure |= closure.capture.is_some();
        // A host loop in it may be given anything that is in scope.
        let sources: Vec<_> = self.visible.iter().map(|&(_, id)| id).collect();
        let ((parameters, mut named, body), has_return) =
            self.in_own_body(result.clone(), |infer| {
                let inputs = closure.inputs.iter().zip(&ty.arguments);
                let parameters = inputs
                    .map(|(input, ty)| infer.pattern(input, ty, Declared::Pattern, &sources))
                    .collect();
                (
                    parameters,
                    infer.variables_in(&closure.body),
                    infer.coerced(&closure.body, &result),
                )
            });
        self.in_move_closure = outer;
        named.retain(|id| sources.contains(id));
        if closure.asyncness.is_some() {
            return self.unsupported("the closure is `async`", advice::MOVE_OUT);
        }
        self.node(
            Kind::Closure(Rc::new(Closure { parameters, body, has_return, moved, named })),
            ty,
        )
    }

    pub(super) fn invoke(&mut self, call: &syn::ExprCall) -> Expr {
        let callee = self.expr(&call.func);
        let (callee, count) = (self.autoderef(callee), call.args.len());
        let ty = self.shallow(&callee);
        if ty.head == Head::Callable && ty.arguments.len() == count + 1 {
            let arguments = call
                .args
                .iter()
                .zip(&ty.arguments)
                .map(|(argument, ty)| self.coerced(argument, ty))
                .collect();
            self.note_position(call.paren_token.span.open());
            // Anything but a closure may be a pointer to an `unsafe fn`.
            if !matches!(*callee.kind, Kind::Local(id) if self.bindings[id].closure.is_some()) {
                self.note_unchecked(|| Unchecked::Unread);
            }
            return self.node(Kind::Invoke(callee, arguments), ty.arguments[count].clone());
        }
        call.args.iter().for_each(|argument| drop(self.stray(argument)));
        self.note_position(call.paren_token.span.open());
        self.unsupported(
            format!("accel cannot see what `{}` does", snippet(&call.func)),
            advice::PLAIN_HELPER,
        )
    }
}
