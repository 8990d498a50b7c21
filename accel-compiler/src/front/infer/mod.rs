//! Name resolution and type inference for one body: syntax in, [`Body`] out.
//!
//! The whole function is inferred, since code after a loop may be what fixes a type in it. What we
//! cannot read has a fresh type variable, which its uses may solve. Such a solution is a guess; a
//! kernel compares every variable that it takes with the type rustc gave it.

mod calls;
mod chars;
mod closures;
mod comparators;
mod control;
mod expressions;
mod guesses;
mod iterables;
mod macros;
mod methods;
mod operators;
mod paths;
mod patterns;
mod places;
mod probe;
mod unchecked;

use super::program::{Context, Demand, Program, with_named_parameters};
use super::source::{ItemId, ItemKind, Site};
use super::tree::{
    Binding, Bindings, Body, Declared, Expr, Instance, Kind, Marked, Pattern, Root, Target,
    Unchecked, UnsafeCode,
};
use super::types::{Class, Head, Table, Ty};
use super::{liveness, marks};
use crate::diagnostic::Obstacle;
use crate::ir::capture::BindingId;
use crate::location::{Location, NodeId, Position};
use proc_macro2::Span;
use quote::ToTokens;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use syn::ext::IdentExt;

struct Infer<'p> {
    program: &'p Program<'p>,
    context: Context,
    /// Where we are in the scope of the context.
    site: Site,
    table: Table,
    bindings: Bindings,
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
    unsafe_code: Vec<UnsafeCode>,
    /// The innermost of those around this place.
    in_unsafe: Option<usize>,
    in_closure: bool,
    in_move_closure: bool,
    /// What bounds say of types that are not known yet.
    pending: Vec<Demand>,
    /// The traits in the function's bounds, and whether we can read them all.
    bound_traits: OnceCell<(Vec<ItemId>, bool)>,
    /// Those of the annotated function.
    words: HashMap<String, usize>,
    /// The names that may be used after each of its loops.
    live: liveness::Live,
    /// The closures of two parameters that are bound by `let`, each with the variables that it names.
    closures: HashMap<BindingId, (syn::Expr, Vec<BindingId>)>,
    macro_depth: usize,
    /// The macros that the function defines, which can name its variables.
    local_macros: Vec<syn::Ident>,
    hygienic_macros: BTreeSet<Position>,
    assumed_indices: BTreeSet<usize>,
    positions: Vec<(Rc<Kind>, Position)>,
    /// The types that code which we cannot read has seen.
    exposed: Vec<Ty>,
    /// Those of the values that the host evaluates for a kernel.
    operands: Vec<(NodeId, Ty)>,
    strays: Vec<Expr>,
    receivers: Vec<Expr>,
}

/// A loop or labelled block that is being inferred.
struct Breakable {
    target: Target,
    label: Option<syn::Lifetime>,
    is_loop: bool,
    ty: Ty,
}

/// The annotated function. `choose` gives the scalar that a type parameter stands for, if any.
pub fn function<'p>(
    program: &'p Program<'p>,
    site: &Site,
    signature: &syn::Signature,
    block: &syn::Block,
    at: Location,
    choose: &dyn Fn(&syn::Ident) -> Option<Ty>,
) -> Body {
    let mut argument = |_, parameter: &syn::GenericParam, _: &mut Table| match parameter {
        syn::GenericParam::Const(constant) => {
            Ty::new(Head::ConstParameter(constant.ident.to_string().into()), [])
        }
        syn::GenericParam::Type(ty) if let Some(chosen) = choose(&ty.ident) => {
            Ty { is_parameter: true, ..chosen }
        }
        other => Ty::opaque(
            &other
                .to_token_stream()
                .into_iter()
                .next()
                .map(|name| name.to_string())
                .unwrap_or_default(),
        ),
    };
    let mut table = Table::default();
    let mut context = program.context_in(site.scope, &mut table, &mut argument);
    context.declare(&signature.generics, &mut table, &mut argument);
    let mut infer = Infer { site: site.clone(), ..Infer::new(program, context, table, at) };
    (infer.has_spans, infer.words) = (true, marks::counted_words(quote::quote!(#signature #block)));
    infer.live = liveness::after_loops(block);
    let std_macros = infer.std_macros(block);
    Body { std_macros, ..infer.function(signature, block) }
}

/// A helper function, const or static.
pub fn item<'p>(program: &'p Program<'p>, instance: &Instance) -> Result<Body, String> {
    let (item, mut table) = (instance.item, Table::default());
    let mut argument = |position: usize, _: &syn::GenericParam, _: &mut Table| Ty {
        is_parameter: true,
        ..instance.arguments.get(position).cloned().unwrap_or(Ty::opaque("_"))
    };
    let mut context = program.context_in(item.scope, &mut table, &mut argument);
    let (at, site) = (program.krate.location(item), program.krate.site(item));
    if program.krate.kind(item) == ItemKind::Function {
        let function = program.krate.parse::<syn::ImplItemFn>(item)?;
        let signature = with_named_parameters(function.sig.clone());
        if signature.asyncness.is_some() {
            return Err(format!("`{}` is `async`", signature.ident));
        }
        context.declare(&signature.generics, &mut table, &mut argument);
        let infer = Infer { site, ..Infer::new(program, context, table, at) };
        return Ok(infer.function(&signature, &function.block));
    }
    let (ty, value) = declared_constant(program, item)?;
    let mut infer = Infer { site, ..Infer::new(program, context, table, at) };
    let ty = infer.ty(&ty);
    let value = infer.coerced(&value.ok_or("a trait's const has no value")?, &ty);
    Ok(infer.finish(Vec::new(), value))
}

/// A constant expression, such as the length of an array.
pub fn constant<'p>(program: &'p Program<'p>, value: &syn::Expr, ty: Ty, context: Context) -> Body {
    let nowhere = Location { file: "".into(), line: 0 };
    let mut infer = Infer::new(program, context, Table::default(), nowhere);
    let value = infer.coerced(value, &ty);
    infer.finish(Vec::new(), value)
}

fn declared_constant(
    program: &Program,
    item: ItemId,
) -> Result<(syn::Type, Option<syn::Expr>), String> {
    if program
        .krate
        .owner(item.scope)
        .is_some_and(|owner| program.krate.kind(owner) == ItemKind::Trait)
    {
        let declared = program.krate.parse::<syn::TraitItemConst>(item)?;
        return Ok((declared.ty.clone(), declared.default.clone().map(|(_, value)| value)));
    }
    match &*program.krate.parse(item)? {
        syn::Item::Const(syn::ItemConst { ty, expr, .. })
        | syn::Item::Static(syn::ItemStatic {
            ty,
            expr,
            mutability: syn::StaticMutability::None,
            ..
        }) => Ok(((**ty).clone(), Some((**expr).clone()))),
        _ => Err(format!("`{}` can change while the loop runs", program.krate.name(item))),
    }
}

impl<'p> Infer<'p> {
    fn new(program: &'p Program<'p>, context: Context, table: Table, at: Location) -> Self {
        Self {
            program,
            site: Site::somewhere_in(context.scope),
            context,
            table,
            bindings: Bindings::default(),
            visible: Vec::new(),
            targets: Vec::new(),
            targets_made: 0,
            result: Ty::unit(),
            has_return: false,
            marked: BTreeMap::new(),
            at,
            has_spans: false,
            unsafe_code: Vec::new(),
            in_unsafe: None,
            in_closure: false,
            in_move_closure: false,
            pending: Vec::new(),
            bound_traits: OnceCell::new(),
            words: HashMap::new(),
            live: Default::default(),
            closures: HashMap::new(),
            macro_depth: 0,
            local_macros: Vec::new(),
            hygienic_macros: BTreeSet::new(),
            assumed_indices: BTreeSet::new(),
            positions: Vec::new(),
            exposed: Vec::new(),
            operands: Vec::new(),
            strays: Vec::new(),
            receivers: Vec::new(),
        }
    }

    fn finish(mut self, parameters: Vec<Pattern>, value: Expr) -> Body {
        self.settle();
        for binding in self.bindings.values_mut().iter_mut().filter(|_| self.has_spans) {
            binding.is_owned = self.program.is_owned(&self.table.solved(&binding.ty));
        }
        let is_model = self.program.krate.is_model(self.context.scope);
        let guessed = if is_model { Default::default() } else { self.guesses() };
        let Self { bindings, table, has_return, marked, positions, strays, receivers, .. } = self;
        Body {
            bindings,
            parameters,
            value,
            types: table,
            has_return,
            positions,
            strays,
            receivers,
            marked,
            is_model,
            guessed,
            std_macros: Default::default(),
            hygienic_macros: self.hygienic_macros,
            assumed_indices: self.assumed_indices,
            unsafe_code: self.unsafe_code,
        }
    }

    fn mark_root(&mut self, node: Option<NodeId>, syntax: &impl ToTokens, expr: &Expr) {
        let Some(node) = node else { return };
        let inside = marks::counted_words(syntax.to_token_stream());
        let count = |words: &HashMap<_, usize>, name: &str| words.get(name).copied().unwrap_or(0);
        let latest: HashMap<_, _> = self.visible.iter().map(|(name, id)| (name, *id)).collect();
        let visible = self.visible.iter().filter(|(name, id)| latest[name] == *id);
        let own = visible.clone().filter(|(name, id)| {
            self.bindings[*id].declared != Declared::Parameter
                && count(&self.words, name) == count(&inside, name) + 1
        });
        let dead = visible.clone().filter(|(name, id)| {
            let binding = &self.bindings[*id];
            binding.mutable
                && binding.declared != Declared::Doubtful
                && count(&inside, name) > 0
                && self.live.get(&node).is_some_and(|live| !live.contains(name))
        });
        let root = Root {
            expr: expr.clone(),
            scope: self.context.scope,
            dead: dead.map(|&(_, id)| id).collect(),
            starts: Vec::new(),
            own: own.map(|&(_, id)| id).collect(),
            mentions: visible
                .clone()
                .map(|(name, id)| (*id, [count(&inside, name), count(&self.words, name)]))
                .collect(),
            visible: visible.map(|&(_, id)| id).collect(),
            is_in_closure: self.in_closure,
            is_in_move_closure: self.in_move_closure,
            confirmed: Default::default(),
        };
        self.marked.insert(node, Marked::Root(root));
    }

    fn function(mut self, signature: &syn::Signature, block: &syn::Block) -> Body {
        if let syn::Safety::Unsafe(keyword) = &signature.safety {
            self.enter_unsafe(keyword);
        }
        let context = self.context.clone();
        let (types, result) = (
            self.parameter_types(signature, &context),
            self.program.result_ty(&signature.output, &context, &mut self.table),
        );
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

    fn parameter_types(&mut self, signature: &syn::Signature, context: &Context) -> Vec<Ty> {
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
        parameters.collect()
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

    /// A `move` closure takes a whole variable, whatever it does with it.
    fn placed(&mut self, expr: Expr, span: Span) -> Expr {
        if !self.in_move_closure && self.macro_depth == 0 {
            let is_helper = self.words.is_empty();
            let at = if is_helper { Position::numbered(self.positions.len()) } else { span.into() };
            self.positions.push((Rc::clone(&expr.kind), at));
        }
        expr
    }

    /// Infers an argument of something that we cannot read, and gives its type.
    fn stray(&mut self, syntax: &syn::Expr) -> Ty {
        let value = self.expr(syntax);
        let ty = value.ty.clone();
        self.exposed.push(ty.clone());
        self.strays.push(value);
        ty
    }

    fn node(&self, kind: Kind, ty: Ty) -> Expr {
        Expr { kind: Rc::new(kind), ty, at: self.at.clone() }
    }

    fn unsupported(&mut self, cause: impl Into<String>, advice: &'static str) -> Expr {
        let ty = self.fresh();
        self.exposed.push(ty.clone());
        self.note_unchecked(|| Unchecked::Unread);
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
        let binding = Binding {
            name: name.clone(),
            ty,
            mutable,
            declared,
            sources,
            is_owned: false,
            closure: None,
        };
        let id = self.bindings.alloc(binding);
        self.visible.push((name.unraw().to_string(), id));
        id
    }

    fn variable(&self, name: &str) -> Option<BindingId> {
        self.visible.iter().rev().find(|(other, _)| other == name).map(|&(_, id)| id)
    }

    fn variables_in(&self, syntax: &impl ToTokens) -> Vec<BindingId> {
        let names = marks::identifiers(syntax.to_token_stream());
        if names.iter().any(|name| self.local_macros.contains(name)) {
            return self.visible.iter().map(|&(_, id)| id).collect();
        }
        names.iter().filter_map(|name| self.variable(&name.unraw().to_string())).collect()
    }

    /// Runs `work`, then forgets the variables and items that it declared.
    fn scoped<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let (visible, site) = (self.visible.len(), self.site.clone());
        let result = work(self);
        self.visible.truncate(visible);
        (self.context.scope, self.site) = (site.scope, site);
        result
    }
}
