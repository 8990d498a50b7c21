//! Name resolution and type inference for one body: syntax in, [`Body`] out.
//!
//! The whole function is inferred, since code after a loop may be what fixes a type in it. What we
//! cannot read has a fresh type variable, which its uses may solve. Such a solution is a guess; a
//! kernel compares every variable that it takes with the type rustc gave it.

mod calls;
mod control;
mod expressions;
mod macros;
mod methods;
mod patterns;

use super::marks;
use super::program::{Context, Program, parameter_names};
use super::source::{ItemId, ItemKind};
use super::tree::{
    Binding, BindingId, Body, Declared, Expr, Kind, Marked, Obstacle, Pattern, Target,
};
use super::types::{Class, Head, Table, Ty};
use crate::location::{Location, NodeId};
use la_arena::Arena;
use proc_macro2::Span;
use quote::ToTokens;
use std::collections::BTreeMap;
use std::rc::Rc;
use syn::ext::IdentExt;

struct Infer<'p> {
    program: &'p Program<'p>,
    context: Context,
    table: Table,
    bindings: Arena<Binding>,
    /// The variables in scope, innermost last.
    visible: Vec<(String, BindingId)>,
    targets: Vec<Breakable>,
    targets_made: usize,
    result: Ty,
    has_return: bool,
    marked: BTreeMap<NodeId, Marked>,
    at: Location,
    /// Only the annotated function's tokens have spans; a helper is all at its first line.
    has_spans: bool,
    in_unsafe: bool,
}

/// A loop or labelled block that is being inferred.
struct Breakable {
    target: Target,
    label: Option<syn::Lifetime>,
    is_loop: bool,
    ty: Ty,
}

/// The annotated function.
pub fn function<'p>(
    program: &'p Program<'p>,
    context: Context,
    signature: &syn::Signature,
    block: &syn::Block,
    at: Location,
) -> Body {
    let mut infer = Infer::new(program, context, Table::default(), at);
    infer.has_spans = true;
    infer.function(signature, block)
}

/// A helper function, const or static.
pub fn item<'p>(program: &'p Program<'p>, item: ItemId) -> Result<Body, String> {
    let mut table = Table::default();
    let context = program.context_in(item.scope, &mut table);
    let mut infer = Infer::new(program, context, table, program.krate.location(item));
    if program.krate.kind(item) == ItemKind::Function {
        let function: syn::ImplItemFn = program.krate.parse(item)?;
        let signature = &function.sig;
        if parameter_names(&signature.generics).next().is_some() || signature.asyncness.is_some() {
            return Err(format!("`{}` is generic or `async`", signature.ident));
        }
        return Ok(infer.function(signature, &function.block));
    }
    let (ty, value) = declared_constant(program, item)?;
    let ty = infer.ty(&ty);
    let value = infer.coerced(&value, &ty);
    Ok(infer.finish(Vec::new(), value))
}

/// A constant expression, such as the length of an array.
pub fn constant<'p>(program: &'p Program<'p>, value: &syn::Expr, ty: Ty, context: Context) -> Body {
    let nowhere = Location { file: "".into(), line: 0 };
    let mut infer = Infer::new(program, context, Table::default(), nowhere);
    let value = infer.coerced(value, &ty);
    infer.finish(Vec::new(), value)
}

fn declared_constant(program: &Program, item: ItemId) -> Result<(syn::Type, syn::Expr), String> {
    match program.krate.parse(item)? {
        syn::Item::Const(item) => Ok((*item.ty, *item.expr)),
        syn::Item::Static(item) if item.mutability == syn::StaticMutability::None => {
            Ok((*item.ty, *item.expr))
        }
        _ => Err(format!("`{}` can change while the loop runs", program.krate.name(item))),
    }
}

impl<'p> Infer<'p> {
    fn new(program: &'p Program<'p>, context: Context, table: Table, at: Location) -> Self {
        Self {
            program,
            context,
            table,
            bindings: Arena::new(),
            visible: Vec::new(),
            targets: Vec::new(),
            targets_made: 0,
            result: Ty::unit(),
            has_return: false,
            marked: BTreeMap::new(),
            at,
            has_spans: false,
            in_unsafe: false,
        }
    }

    fn finish(self, parameters: Vec<Pattern>, value: Expr) -> Body {
        let Self { bindings, table, has_return, marked, .. } = self;
        Body { bindings, parameters, value, types: table, has_return, marked }
    }

    fn function(mut self, signature: &syn::Signature, block: &syn::Block) -> Body {
        self.context.declare(&signature.generics, &[]);
        self.in_unsafe = matches!(signature.safety, syn::Safety::Unsafe(_));
        let context = self.context.clone();
        let (types, result) = self.signature(signature, &context);
        self.result = result.clone();
        let parameters = signature.inputs.iter().zip(types).map(|(input, ty)| match input {
            syn::FnArg::Receiver(receiver) => {
                let name = syn::Ident::new("self", receiver.self_token.span);
                let mutable = receiver.mutability.is_some();
                let binding = self.declare(&name, ty, mutable, Declared::Parameter, Vec::new());
                Pattern::Bind { binding, by_reference: false }
            }
            syn::FnArg::Typed(typed) => {
                let is_doubtful = marks::is_conditional(&typed.attrs);
                let declared = if is_doubtful { Declared::Doubtful } else { Declared::Parameter };
                self.pattern(&typed.pat, &ty, declared, &[])
            }
        });
        let parameters = parameters.collect();
        let value = self.block(block);
        let value = self.coerce(value, &result);
        self.finish(parameters, value)
    }

    /// The types of a function's parameters and result.
    fn signature(&mut self, signature: &syn::Signature, context: &Context) -> (Vec<Ty>, Ty) {
        let mut lower = |ty: &syn::Type| self.program.ty(ty, context, &mut self.table);
        let own = || context.self_ty.clone().unwrap_or(Ty::opaque("Self"));
        let parameters = signature.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => lower(&typed.ty),
            syn::FnArg::Receiver(receiver) => match &receiver.kind {
                syn::ReceiverKind::Reference(_, _, mutable) => own().reference(mutable.is_some()),
                syn::ReceiverKind::Typed(_, ty) => lower(ty),
                _ => own(),
            },
        });
        let parameters = parameters.collect();
        match &signature.output {
            syn::ReturnType::Type(_, ty) => (parameters, lower(ty)),
            syn::ReturnType::Default => (parameters, Ty::unit()),
        }
    }

    fn ty(&mut self, syntax: &syn::Type) -> Ty {
        self.program.ty(syntax, &self.context, &mut self.table)
    }

    fn fresh(&mut self) -> Ty {
        self.table.fresh(Class::Any)
    }

    fn shallow(&self, expr: &Expr) -> Ty {
        self.table.shallow(&expr.ty)
    }

    fn note_position(&mut self, span: Span) {
        if self.has_spans {
            self.at.line = span.start().line as u32;
        }
    }

    fn node(&self, kind: Kind, ty: Ty) -> Expr {
        Expr { kind: Rc::new(kind), ty, at: self.at.clone() }
    }

    fn unsupported(&mut self, cause: impl Into<String>, advice: &'static str) -> Expr {
        let ty = self.fresh();
        self.node(Kind::Unsupported(Obstacle::new(cause, advice, &self.at)), ty)
    }

    fn declare(
        &mut self,
        name: &syn::Ident,
        ty: Ty,
        mutable: bool,
        declared: Declared,
        sources: Vec<BindingId>,
    ) -> BindingId {
        // In a function made by a macro, hygiene may keep two such names apart.
        let is_ambiguous = self.program.krate.module_path(self.context.scope).is_none()
            && self.variable(&name.unraw().to_string()).is_some();
        let declared = if is_ambiguous { Declared::Doubtful } else { declared };
        let ty = if declared == Declared::Doubtful { self.fresh() } else { ty };
        let binding = Binding { name: name.clone(), ty, mutable, declared, sources };
        let id = self.bindings.alloc(binding);
        self.visible.push((name.unraw().to_string(), id));
        id
    }

    fn variable(&self, name: &str) -> Option<BindingId> {
        self.visible.iter().rev().find(|(other, _)| other == name).map(|&(_, id)| id)
    }

    fn variables_in(&self, syntax: &impl ToTokens) -> Vec<BindingId> {
        let names = marks::identifiers(syntax.to_token_stream());
        names.iter().filter_map(|name| self.variable(&name.unraw().to_string())).collect()
    }

    /// Runs `work`, then forgets the variables and items that it declared.
    fn scoped<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let (visible, scope) = (self.visible.len(), self.context.scope);
        let result = work(self);
        self.visible.truncate(visible);
        self.context.scope = scope;
        result
    }

    fn deref(&self, expr: Expr) -> Expr {
        let ty = self.shallow(&expr).inner().clone();
        self.node(Kind::Deref(expr), ty)
    }

    fn autoderef(&self, mut expr: Expr) -> Expr {
        while self.shallow(&expr).is_pointer() {
            expr = self.deref(expr);
        }
        expr
    }

    fn borrow(&self, place: Expr, mutable: bool) -> Expr {
        let ty = place.ty.clone().reference(mutable);
        self.node(Kind::Borrow(place), ty)
    }

    fn coerced(&mut self, syntax: &syn::Expr, ty: &Ty) -> Expr {
        let expr = self.expr(syntax);
        self.coerce(expr, ty)
    }

    fn coerce(&mut self, expr: Expr, to: &Ty) -> Expr {
        let (from, to) = (self.shallow(&expr), self.table.shallow(to));
        let Head::Ref { mutable } = to.head else {
            self.table.unify(&from, &to);
            return expr;
        };
        // Deref coercion could hide any type behind what we do not know, so we learn nothing.
        if !matches!(from.head, Head::Ref { .. }) {
            return expr;
        }
        let wanted = self.table.shallow(to.inner());
        let mut place = self.deref(expr);
        if !wanted.is_pointer() && self.table.class(&wanted) != Some(Class::Any) {
            place = self.autoderef(place);
        }
        let found = self.shallow(&place);
        if wanted.head == Head::Slice && found.is_sequence() {
            self.table.unify(found.inner(), wanted.inner());
        } else if self.table.class(&found) != Some(Class::Any) || wanted.scalar().is_some() {
            self.table.unify(&found, &wanted);
        }
        let borrowed = self.borrow(place, mutable);
        if found.is_sequence() { Expr { ty: to, ..borrowed } } else { borrowed }
    }
}
