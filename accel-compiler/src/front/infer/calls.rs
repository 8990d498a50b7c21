//! Paths and calls of functions.

use super::{Infer, declared_constant};
use crate::front::marks;
use crate::front::source::{ItemId, ItemKind, Meaning, Namespace};
use crate::front::standard::{self, Standard};
use crate::front::tree::{Builtin, Declared, Expr, Kind, Marked, Named, advice};
use crate::front::types::{Head, Ty};
use crate::location::snippet;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// What a path in an expression names, if not a variable.
pub(super) enum Resolved {
    Function(ItemId),
    Constant(ItemId),
    /// A tuple struct, as a function.
    Constructor(Ty),
    Standard(Standard),
    /// `Vec::new` and its kin.
    NewVec(Ty),
    Unknown,
}

impl Infer<'_> {
    pub(super) fn resolve_item(&mut self, path: &syn::Path) -> Resolved {
        let (program, scope) = (self.program, self.context.scope);
        let by_kind = |item| match program.krate.kind(item) {
            ItemKind::Function => Resolved::Function(item),
            ItemKind::Const | ItemKind::Static => Resolved::Constant(item),
            _ => Resolved::Unknown,
        };
        if self.context.parameter(path).is_none() {
            match program.krate.resolve(scope, path, Namespace::Values) {
                (Meaning::Item(item), used)
                    if used == path.segments.len()
                        && program.krate.kind(item) != ItemKind::Struct =>
                {
                    return by_kind(item);
                }
                (Meaning::Std(path), _) if let Some(known) = standard::lookup(&path) => {
                    return Resolved::Standard(known);
                }
                _ => {}
            }
        }
        if let Some(ty) = program.named_ty(path, &self.context, &mut self.table) {
            let is_tuple_struct = program.fields(&ty).is_some_and(|fields| {
                fields.first().is_some_and(|first| first.field.member == 0.into())
            });
            return if is_tuple_struct { Resolved::Constructor(ty) } else { Resolved::Unknown };
        }
        let Some((owner, name)) = self.split_member(path) else { return Resolved::Unknown };
        match owner.head {
            Head::Scalar(scalar) => {
                standard::scalar_member(scalar, &name).map_or(Resolved::Unknown, Resolved::Standard)
            }
            Head::Vec if name == "new" || name == "with_capacity" => Resolved::NewVec(owner),
            _ => program.inherent(&owner, &name, scope).map_or(Resolved::Unknown, by_kind),
        }
    }

    /// `Type::member` as its type and its last name.
    fn split_member(&mut self, path: &syn::Path) -> Option<(Ty, String)> {
        let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        let owner = syn::Path { leading_colon: path.leading_colon, segments };
        (!owner.segments.is_empty()).then_some(())?;
        let owner = self.program.named_ty(&owner, &self.context, &mut self.table)?;
        Some((owner, path.segments.last()?.ident.unraw().to_string()))
    }

    fn local_named(&mut self, path: &syn::ExprPath) -> Option<Expr> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let id = self.variable(&name.unraw().to_string())?;
        Some(if self.bindings[id].declared == Declared::Doubtful {
            let cause = format!("a macro, an item or a `#[cfg]` may change what `{name}` means");
            self.unsupported(cause, "give the variable a name of its own")
        } else {
            self.node(Kind::Local(id), self.bindings[id].ty.clone())
        })
    }

    fn named(&self, path: &syn::ExprPath) -> Named {
        let path = syn::ExprPath { attrs: Vec::new(), ..path.clone() };
        Named { path: self.has_spans.then_some(path), scope: self.context.scope }
    }

    fn resolve(&mut self, path: &syn::ExprPath) -> Resolved {
        if path.qself.is_some() { Resolved::Unknown } else { self.resolve_item(&path.path) }
    }

    pub(super) fn path(&mut self, path: &syn::ExprPath) -> Expr {
        self.note_position(path.path.span());
        if let Some(local) = self.local_named(path) {
            return local;
        }
        let mut named = self.named(path);
        match self.resolve(path) {
            Resolved::Standard(Standard::Const(constant)) => self.known(constant),
            Resolved::Standard(Standard::None) => {
                let ty = self.fresh().within(Head::Option);
                self.node(Kind::Builtin(Builtin::None, Vec::new()), ty)
            }
            Resolved::Constant(item) => match declared_constant(self.program, item) {
                Ok((ty, _)) => {
                    let context = self.program.context_in(item.scope, &mut self.table);
                    let ty = self.program.ty(&ty, &context, &mut self.table);
                    self.node(Kind::Constant(Some(item), named), ty)
                }
                Err(cause) => self.unsupported(cause, "copy it to a variable before the loop"),
            },
            Resolved::Unknown if self.has_spans => {
                // Here it could be a `static mut`, which only `unsafe` code may name.
                let is_nameable = !self.in_unsafe && self.stands_alone(path);
                named.path = named.path.filter(|_| is_nameable);
                let ty = self.fresh();
                self.node(Kind::Constant(None, named), ty)
            }
            _ => self.unreadable(path),
        }
    }

    /// Whether rustc can resolve the path with no type expected, unlike `Trait::ZERO`.
    fn stands_alone(&mut self, path: &syn::ExprPath) -> bool {
        let owner = path.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
        path.qself.is_none()
            && (owner.is_none_or(|owner| owner.starts_with(char::is_lowercase))
                || self.split_member(&path.path).is_some())
    }

    fn unreadable(&mut self, name: &impl quote::ToTokens) -> Expr {
        let cause = format!("`{}` is not in the source that accel can read", snippet(name));
        self.unsupported(cause, advice::PLAIN_HELPER)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Expr {
        let mut callee = &*call.func;
        while let syn::Expr::Group(group) = callee {
            callee = &group.expr;
        }
        let path = match callee {
            syn::Expr::Path(path) if self.local_named(path).is_none() => Some(path),
            _ => None,
        };
        if path.is_none() {
            self.expr(callee);
        }
        let arguments: Vec<_> = call.args.iter().map(|argument| self.expr(argument)).collect();
        self.note_position(call.paren_token.span.open());
        let Some(path) = path else {
            let cause = format!("`{}` is a closure or a function pointer", snippet(callee));
            return self.unsupported(cause, advice::PLAIN_HELPER);
        };
        let known = match self.resolve(path) {
            Resolved::Function(item) => Some(self.helper_call(item, self.named(path), arguments)),
            Resolved::Constructor(ty) => self.program.fields(&ty).map(|fields| {
                let parts = fields.iter().zip(arguments);
                let parts = parts.map(|(f, part)| (f.field.position, self.coerce(part, &f.ty)));
                let kind = Kind::Record(parts.collect());
                self.node(kind, ty)
            }),
            Resolved::NewVec(ty) => Some(Expr { ty, ..self.allocates(path) }),
            Resolved::Standard(function) => self.standard_call(function, arguments, call),
            Resolved::Constant(_) | Resolved::Unknown => None,
        };
        known.unwrap_or_else(|| self.unreadable(path))
    }

    pub(super) fn allocates(&mut self, what: &impl quote::ToTokens) -> Expr {
        let advice = "use a fixed-size array, or allocate before the loop";
        self.unsupported(format!("`{}` allocates", snippet(what)), advice)
    }

    /// The types that a helper takes and gives. Its type parameters are left to inference.
    pub(super) fn helper_signature(&mut self, item: ItemId) -> Result<(Vec<Ty>, Ty), String> {
        let signature = self.program.krate.signature(item)?;
        let mut context = self.program.context_in(item.scope, &mut self.table);
        let unknowns: Vec<_> = signature.generics.params.iter().map(|_| self.fresh()).collect();
        context.declare(&signature.generics, &unknowns);
        let (parameters, result) = self.signature(&signature, &context);
        Ok((parameters, if signature.asyncness.is_some() { self.fresh() } else { result }))
    }

    pub(super) fn helper_call(&mut self, item: ItemId, named: Named, arguments: Vec<Expr>) -> Expr {
        match self.helper_signature(item) {
            Ok((parameters, result)) if parameters.len() == arguments.len() => {
                let pairs = arguments.into_iter().zip(&parameters);
                let arguments = pairs.map(|(argument, ty)| self.coerce(argument, ty)).collect();
                self.node(Kind::Call(item, named, arguments), result)
            }
            Ok(_) => self.unsupported("a parameter has a `#[cfg]`", advice::PLAIN_HELPER),
            Err(cause) => self.unsupported(cause, advice::PLAIN_HELPER),
        }
    }

    fn standard_call(
        &mut self,
        function: Standard,
        arguments: Vec<Expr>,
        call: &syn::ExprCall,
    ) -> Option<Expr> {
        let first = arguments.first()?.clone();
        Some(match function {
            Standard::Method(scalar, method) => {
                self.table.unify(&first.ty, &scalar.into());
                self.numeric(method, arguments)?
            }
            Standard::Extreme(method) => self.numeric(method, arguments)?,
            Standard::From(scalar) => {
                self.is_number(&first).then_some(())?;
                self.node(Kind::Cast(first), scalar.into())
            }
            Standard::FromBits(scalar) => {
                self.table.unify(&first.ty, &scalar.unsigned().into());
                self.node(Kind::Builtin(Builtin::FromBits, arguments), scalar.into())
            }
            Standard::Some => {
                self.node(Kind::Builtin(Builtin::Some, arguments), first.ty.within(Head::Option))
            }
            Standard::Swap => {
                let second = arguments.get(1)?.clone();
                self.table.unify(&first.ty, &second.ty);
                let node = marks::node(&call.attrs);
                self.marked.extend(node.map(|node| (node, Marked::Swap(first, second))));
                self.node(Kind::Builtin(Builtin::Swap, arguments), Ty::unit())
            }
            _ => return None,
        })
    }
}
