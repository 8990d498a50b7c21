//! The crate's declarations with their types: aliases, structs, consts and helper functions.

use super::source::{Crate, ItemId, ItemKind, Meaning, Namespace, ScopeId, Visibility};
use super::standard::{self, Standard};
use super::tree::{Body, Field};
use super::types::{Class, Head, Table, Ty};
use super::{infer, lower};
use crate::ir::Scalar;
use crate::location::snippet;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// Aliases and consts that lead further than this are taken for a cycle.
const DEEPEST_DECLARATION: usize = 48;

pub struct Program<'a> {
    pub krate: Crate<'a>,
    bodies: RefCell<HashMap<ItemId, Result<Rc<Body>, String>>>,
    depth: Cell<usize>,
}

/// What names mean at some place in the source.
#[derive(Clone)]
pub struct Context {
    pub scope: ScopeId,
    pub self_ty: Option<Ty>,
    /// Type and const parameters, with what they stand for.
    pub generics: Vec<(syn::Ident, Ty)>,
}

impl Context {
    pub fn at(scope: ScopeId) -> Self {
        Self { scope, self_ty: None, generics: Vec::new() }
    }

    pub fn parameter(&self, path: &syn::Path) -> Option<&Ty> {
        let first = &path.segments.first()?.ident;
        if first == "Self" {
            return self.self_ty.as_ref();
        }
        self.generics.iter().rev().find(|(name, _)| name == first).map(|(_, ty)| ty)
    }

    /// Declares parameters, as `arguments` or else as types that we know nothing of.
    pub fn declare(&mut self, generics: &syn::Generics, arguments: &[Ty]) {
        for (position, name) in parameter_names(generics).enumerate() {
            let ty = arguments.get(position).cloned();
            self.generics.push((name.clone(), ty.unwrap_or(Ty::opaque(&name.to_string()))));
        }
    }
}

pub fn parameter_names(generics: &syn::Generics) -> impl Iterator<Item = &syn::Ident> {
    generics.params.iter().filter_map(|parameter| match parameter {
        syn::GenericParam::Type(ty) => Some(&ty.ident),
        syn::GenericParam::Const(constant) => Some(&constant.ident),
        syn::GenericParam::Lifetime(_) => None,
    })
}

pub struct StructField {
    pub field: Field,
    pub ty: Ty,
    pub visibility: Visibility,
}

impl<'a> Program<'a> {
    pub fn new(krate: Crate<'a>) -> Self {
        Self { krate, bodies: RefCell::default(), depth: Cell::new(0) }
    }

    fn nested<R>(&self, work: impl FnOnce() -> Option<R>) -> Option<R> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let result = if depth < DEEPEST_DECLARATION { work() } else { None };
        self.depth.set(depth);
        result
    }

    /// The typed body of a helper function, const or static.
    pub fn body(&self, item: ItemId) -> Result<Rc<Body>, String> {
        if let Some(known) = self.bodies.borrow().get(&item) {
            return known.clone();
        }
        let body = self.nested(|| Some(infer::item(self, item).map(Rc::new)));
        let body = body.unwrap_or_else(|| Err("declarations nest too deeply".to_owned()));
        self.bodies.borrow_mut().insert(item, body.clone());
        body
    }

    /// The context of the items of `scope`, which may be an `impl`.
    pub fn context_in(&self, scope: ScopeId, table: &mut Table) -> Context {
        let header = self.krate.owner(scope).and_then(|owner| self.krate.header(owner));
        self.context_under(scope, header.as_ref(), table)
    }

    fn context_under(
        &self,
        scope: ScopeId,
        header: Option<&syn::ItemImpl>,
        table: &mut Table,
    ) -> Context {
        let mut context = Context::at(scope);
        context.self_ty = Some(Ty::opaque("Self"));
        if let Some(header) = header {
            context.declare(&header.generics, &[]);
            context.self_ty = Some(self.ty(&header.self_ty, &context, table));
        }
        context
    }

    pub fn ty(&self, syntax: &syn::Type, context: &Context, table: &mut Table) -> Ty {
        let mut inner = |ty| self.ty(ty, context, table);
        let known = match syntax {
            syn::Type::Paren(ty) => Some(inner(&ty.elem)),
            syn::Type::Group(ty) => Some(inner(&ty.elem)),
            syn::Type::Reference(ty) => Some(inner(&ty.elem).reference(ty.mutability.is_some())),
            syn::Type::Slice(ty) => Some(inner(&ty.elem).within(Head::Slice)),
            syn::Type::Array(ty) => {
                Some(Ty::new(Head::Array, [inner(&ty.elem), self.count(&ty.len, context)]))
            }
            syn::Type::Tuple(ty) => {
                Some(Ty::new(Head::Tuple, ty.elems.iter().map(inner).collect::<Vec<_>>()))
            }
            syn::Type::Infer(_) => Some(table.fresh(Class::Any)),
            syn::Type::Path(ty) if ty.qself.is_none() => self.named_ty(&ty.path, context, table),
            _ => None,
        };
        known.unwrap_or_else(|| Ty::opaque(&snippet(syntax)))
    }

    /// The length of an array, evaluated if it can be.
    pub fn count(&self, length: &syn::Expr, context: &Context) -> Ty {
        if let syn::Expr::Path(name) = length
            && name.path.segments.len() == 1
            && let Some(parameter) = context.parameter(&name.path)
        {
            return parameter.clone();
        }
        let count = self.nested(|| {
            let body = infer::constant(self, length, Scalar::Usize.into(), context.clone());
            u64::try_from(lower::evaluate(self, &Rc::new(body))?.integer()?).ok()
        });
        count.map_or_else(|| Ty::opaque(&snippet(length)), |count| Ty::new(Head::Count(count), []))
    }

    pub fn named_ty(&self, path: &syn::Path, context: &Context, table: &mut Table) -> Option<Ty> {
        if let Some(parameter) = context.parameter(path) {
            return (path.segments.len() == 1).then(|| parameter.clone());
        }
        let (meaning, used) = self.krate.resolve(context.scope, path, Namespace::Types);
        (used == path.segments.len()).then_some(())?;
        let mut arguments = self.arguments(path.segments.last()?, context, table);
        match meaning {
            Meaning::Std(path) => {
                let head = match standard::lookup(&path)? {
                    Standard::Scalar(scalar) => return Some(scalar.into()),
                    Standard::Vec => Head::Vec,
                    Standard::Box => Head::Box,
                    Standard::Option => Head::Option,
                    _ => return None,
                };
                arguments.resize_with(1, || table.fresh(Class::Any));
                Some(Ty::new(head, arguments))
            }
            Meaning::Item(item) if self.krate.kind(item) == ItemKind::Alias => {
                let alias: syn::ItemType = self.krate.parse(item).ok()?;
                let mut context = Context::at(item.scope);
                context.declare(&alias.generics, &arguments);
                self.nested(|| Some(self.ty(&alias.ty, &context, table)))
            }
            Meaning::Item(item) if self.krate.kind(item) == ItemKind::Struct => {
                let declaration: syn::ItemStruct = self.krate.parse(item).ok()?;
                let count = parameter_names(&declaration.generics).count();
                arguments.resize_with(count, || table.fresh(Class::Any));
                Some(Ty::new(Head::Struct(item), arguments))
            }
            _ => None,
        }
    }

    fn arguments(&self, last: &syn::PathSegment, context: &Context, table: &mut Table) -> Vec<Ty> {
        let syn::PathArguments::AngleBracketed(list) = &last.arguments else { return Vec::new() };
        let arguments = list.args.iter().filter_map(|argument| match argument {
            syn::GenericArgument::Type(ty) => Some(self.ty(ty, context, table)),
            syn::GenericArgument::Const(count) => Some(self.count(count, context)),
            _ => None,
        });
        arguments.collect()
    }

    /// The fields of a tuple or struct.
    pub fn fields(&self, ty: &Ty) -> Option<Vec<StructField>> {
        let field = |position: usize, name: Option<syn::Ident>, ty, visibility| {
            let member = name.map_or_else(|| position.into(), syn::Member::Named);
            StructField { field: Field { position, member }, ty, visibility }
        };
        let item = match ty.head {
            Head::Struct(item) => item,
            Head::Tuple => {
                let parts = ty.arguments.iter().cloned().enumerate();
                return Some(
                    parts.map(|(at, ty)| field(at, None, ty, Visibility::Crate)).collect(),
                );
            }
            _ => return None,
        };
        let declaration: syn::ItemStruct = self.krate.parse(item).ok()?;
        let mut context = Context { self_ty: Some(ty.clone()), ..Context::at(item.scope) };
        context.declare(&declaration.generics, &ty.arguments);
        let fields = declaration.fields.into_iter().enumerate().map(|(position, declared)| {
            let visibility = match &declared.vis {
                syn::Visibility::Public(_) => Visibility::Crate,
                syn::Visibility::Restricted(to) if to.path.is_ident("crate") => Visibility::Crate,
                syn::Visibility::Restricted(to) if to.path.is_ident("super") => Visibility::Parent,
                _ => Visibility::Private,
            };
            let mut table = Table::default();
            let mut ty = self.ty(&declared.ty, &context, &mut table);
            // A variable here stands for a defaulted parameter, and belongs to no body.
            if !table.is_empty() || declared.attrs.iter().any(|a| a.path().is_ident("cfg")) {
                ty = Ty::opaque(&snippet(&declared.ty));
            }
            field(position, declared.ident, ty, visibility)
        });
        Some(fields.collect())
    }

    /// A function or const in an inherent `impl` of a struct without type parameters.
    pub fn inherent(&self, ty: &Ty, name: &str, user: ScopeId) -> Option<ItemId> {
        let Head::Struct(item) = ty.head else { return None };
        ty.arguments.is_empty().then_some(())?;
        self.krate.impls_naming(item, user).into_iter().find_map(|block| {
            let member = self.krate.member(block, name)?;
            let header =
                self.krate.header::<syn::ItemImpl>(block).filter(|h| h.trait_.is_none())?;
            let context = self.context_under(block.scope, Some(&header), &mut Table::default());
            (context.self_ty.as_ref() == Some(ty)).then_some(member)
        })
    }

    /// A type as the user would write it.
    pub fn describe(&self, ty: &Ty) -> String {
        let parts: Vec<_> = ty.arguments.iter().map(|ty| self.describe(ty)).collect();
        let list = parts.join(", ");
        match &ty.head {
            Head::Variable(_) => "_".to_owned(),
            Head::Scalar(scalar) => scalar.to_string(),
            Head::Tuple => format!("({list})"),
            Head::Ref { mutable } => format!("&{}{list}", if *mutable { "mut " } else { "" }),
            Head::Slice | Head::Array => format!("[{}]", parts.join("; ")),
            Head::Count(count) => count.to_string(),
            Head::Struct(item) if parts.is_empty() => self.krate.name(*item),
            Head::Struct(item) => format!("{}<{list}>", self.krate.name(*item)),
            Head::Iterator => format!("impl Iterator<Item = {list}>"),
            Head::Opaque(name) => name.to_string(),
            Head::Vec | Head::Box | Head::Option | Head::Range => format!("{:?}<{list}>", ty.head),
        }
    }
}
