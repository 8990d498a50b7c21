//! Calls of functions, and what their bounds say of the arguments.

use super::Infer;
use super::paths::Resolved;
use crate::diagnostic::advice;
use crate::front::program::{Context, Demand, Selection, fresh, with_named_parameters};
use crate::front::source::{ItemKind, Meaning, Namespace};
use crate::front::standard::Standard;
use crate::front::tree::{Builtin, Expr, Instance, Kind, Named, Statement, Unchecked};
use crate::front::types::{Class, Head, Table, Ty};
use crate::location::snippet;

/// A call whose callee is known.
pub(super) struct Call<'s> {
    pub instance: Instance,
    pub named: Named,
    pub turbofish: Vec<Ty>,
    pub receiver: Option<Expr>,
    pub arguments: Vec<&'s syn::Expr>,
}

impl Infer<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Expr {
        let mut callee = &*call.func;
        while let syn::Expr::Group(syn::ExprGroup { expr, .. })
        | syn::Expr::Paren(syn::ExprParen { expr, .. }) = callee
        {
            callee = expr;
        }
        let syn::Expr::Path(path) = callee else { return self.invoke(call) };
        if self.local_named(path).is_some() {
            return self.invoke(call);
        }
        self.note_position(call.paren_token.span.open());
        let known = match self.resolve(path) {
            Resolved::Function(instance) => {
                let last = path.path.segments.last().into_iter();
                let turbofish = last
                    .flat_map(|last| self.program.arguments(last, &self.context, &mut self.table))
                    .collect();
                let arguments = call.args.iter().collect();
                return self.helper_call(Call {
                    instance,
                    named: self.named(path),
                    turbofish,
                    receiver: None,
                    arguments,
                });
            }
            Resolved::Constructor(form) => {
                let fields = self.program.fields(&form.fields).unwrap_or_default();
                let parts = fields
                    .iter()
                    .zip(&call.args)
                    .map(|(field, part)| (field.field.position, self.coerced(part, &field.ty)));
                let parts = parts.collect();
                Some(self.construct(form, parts))
            }
            resolved => {
                let arguments: Vec<_> =
                    call.args.iter().map(|argument| self.expr(argument)).collect();
                self.note_position(call.paren_token.span.open());
                let known = if let Resolved::Standard(function) = resolved {
                    self.standard_call(function, arguments.clone())
                } else {
                    None
                };
                if known.is_none() {
                    let types: Vec<_> = arguments.iter().map(|it| it.ty.clone()).collect();
                    self.exposed.extend(types.clone());
                    self.strays.extend(arguments);
                    if self.ends_process(&path.path) {
                        return self.jump(Kind::Panic);
                    }
                    if self.in_unsafe.is_some() && self.keeps_to_its_arguments(&path.path) {
                        return self.confined(types, |infer| infer.unreadable(path));
                    }
                }
                known
            }
        };
        known.unwrap_or_else(|| self.unreadable(path))
    }

    fn ends_process(&self, function: &syn::Path) -> bool {
        let meaning = self.program.krate.resolve(self.context.scope, function, Namespace::Values);
        matches!(meaning.0, Meaning::Std(names) if names == ["process", "exit"] || names == ["process", "abort"])
    }

    /// `std` remembers no addresses, and only `ptr` makes them from numbers.
    fn keeps_to_its_arguments(&self, function: &syn::Path) -> bool {
        let meaning = self.program.krate.resolve(self.context.scope, function, Namespace::Values);
        self.context.parameter(function).is_none()
            && matches!(meaning.0, Meaning::Std(names) if names.iter().all(|name| name != "ptr"))
    }

    pub(super) fn allocates(&mut self, what: &impl quote::ToTokens) -> Expr {
        let cause = format!("`{}` allocates", snippet(what));
        self.confined(Vec::new(), |infer| infer.unsupported(cause, advice::NO_HEAP))
    }

    /// The context of an item, with the arguments that the instance has so far.
    pub(super) fn context_for(&mut self, instance: &Instance) -> Context {
        let mut given = |position: usize, _: &_, table: &mut Table| {
            instance.arguments.get(position).cloned().unwrap_or_else(|| table.fresh(Class::Any))
        };
        self.program.context_in(instance.item.scope, &mut self.table, &mut given)
    }

    pub(super) fn helper_call(&mut self, call: Call) -> Expr {
        let (program, item, at) = (self.program, call.instance.item, self.at.clone());
        let count = call.arguments.len() + usize::from(call.receiver.is_some());
        let signature = program.krate.signature(item).and_then(|signature| {
            match signature.inputs.len() == count {
                true => Ok(with_named_parameters(signature)),
                false => Err(format!("accel knows `{}` with other parameters", signature.ident)),
            }
        });
        let signature = match signature {
            Ok(signature) => signature,
            Err(cause) => {
                call.arguments.into_iter().for_each(|argument| drop(self.stray(argument)));
                return self.unsupported(cause, advice::PLAIN_HELPER);
            }
        };
        let (mut context, mut written) =
            (self.context_for(&call.instance), call.turbofish.into_iter());
        context.declare(&signature.generics, &mut self.table, &mut |at, parameter, table| {
            written.next().unwrap_or_else(|| fresh(at, parameter, table))
        });
        let types = self.parameter_types(&signature, &context);
        let (own, types) = types.split_at(usize::from(call.receiver.is_some()));
        let receiver = call.receiver.map(|receiver| self.coerce(receiver, &own[0]));
        let arguments =
            receiver.into_iter().chain(self.arguments(&call.arguments, types, &context)).collect();

        // Choosing the impl of a trait tells what the rest of its arguments are.
        if let Some(definition) =
            program.krate.owner(item.scope).filter(|&id| program.krate.kind(id) == ItemKind::Trait)
        {
            let count = self.context_for(&call.instance).generics.len();
            program.select(
                definition,
                &context.arguments()[..count],
                self.context.scope,
                &mut self.table,
            );
        }
        let result = program.result_ty(&signature.output, &context, &mut self.table);
        let result = if signature.asyncness.is_some() { self.fresh() } else { result };
        self.at = at;
        let instance = Instance { item, arguments: context.arguments() };
        if matches!(signature.safety, syn::Safety::Unsafe(_)) {
            self.note_unchecked(|| Unchecked::Call(instance.clone()));
        }
        if context
            .self_ty
            .as_ref()
            .is_some_and(|own| program.is_raw_pointer(&self.table.shallow(own)))
        {
            self.note_unchecked(|| Unchecked::Unread);
        }
        let value = self.node(Kind::Call(instance, call.named, arguments), result);
        if matches!(&signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Never(_)))
            && signature.asyncness.is_none()
        {
            let never = self.jump(Kind::Panic);
            return self.jump(Kind::Block(vec![Statement::Expr(value)], Some(never)));
        }
        value
    }

    /// Closures come last, since the other arguments tell what they take.
    fn arguments(
        &mut self,
        arguments: &[&syn::Expr],
        types: &[Ty],
        context: &Context,
    ) -> Vec<Expr> {
        self.demand_bounds(context);
        let is_late = |infer: &Self, ty| infer.table.shallow(ty).head == Head::Callable;
        let early = arguments
            .iter()
            .zip(types)
            .map(|(argument, ty)| (!is_late(self, ty)).then(|| self.coerced(argument, ty)));
        let early: Vec<_> = early.collect();
        if early.iter().any(Option::is_some) && early.iter().any(Option::is_none) {
            self.demand_bounds(context);
        }
        self.settle();
        let all = early.into_iter().zip(arguments).zip(types);
        let all = all
            .map(|((early, argument), ty)| early.unwrap_or_else(|| self.coerced(argument, ty)))
            .collect();
        self.settle();
        all
    }

    fn demand_bounds(&mut self, context: &Context) {
        self.program
            .demands(context, &mut self.table)
            .into_iter()
            .for_each(|demand| self.demand(demand));
    }

    pub(super) fn demand(&mut self, demand: Demand) {
        if self.meet(&demand).is_none() {
            self.pending.push(demand);
        }
    }

    /// Meets the demands that could not be met before.
    pub(super) fn settle(&mut self) {
        loop {
            let before = self.pending.len();
            std::mem::take(&mut self.pending).into_iter().for_each(|demand| self.demand(demand));
            if self.pending.len() == before {
                return;
            }
        }
    }

    /// `None` if it is too early.
    fn meet(&mut self, demand: &Demand) -> Option<()> {
        let (program, scope) = (self.program, self.context.scope);
        let known = |table: &Table, ty| {
            Some(table.shallow(ty)).filter(|ty| table.class(ty) != Some(Class::Any))
        };
        let (found, wanted) = match demand {
            Demand::Equal(a, b) => (Some(a.clone()), b),
            Demand::Yields(iterable, item) => {
                (program.item_of(&known(&self.table, iterable)?, scope, &mut self.table), item)
            }
            Demand::Collects(whole, item) => {
                let whole = known(&self.table, whole)?;
                self.exposed.extend((whole.head != Head::Vec).then(|| item.clone()));
                ((whole.head == Head::Vec).then(|| whole.inner().clone()), item)
            }
            Demand::Extends(whole, item) => {
                let (whole, is_lent) =
                    (known(&self.table, whole)?, known(&self.table, item)?.is_pointer());
                ((whole.head == Head::Vec && !is_lent).then(|| whole.inner().clone()), item)
            }
            Demand::Totals(total, item) => {
                let item = known(&self.table, item)?;
                (Some(if item.is_pointer() { item.inner().clone() } else { item }), total)
            }
            Demand::Converts(to, from) => {
                let selection = program.select(
                    program.std_trait("convert", "From"),
                    &[to.clone(), from.clone()],
                    scope,
                    &mut self.table,
                );
                return (!matches!(selection, Selection::Many)).then_some(());
            }
            Demand::Output(definition, types, output) => {
                if let Selection::Many = program.select(*definition, types, scope, &mut self.table)
                {
                    return None;
                }
                (program.project(*definition, types, "Output", scope, &mut self.table), output)
            }
        };
        found.inspect(|found| _ = self.table.unify(found, wanted));
        Some(())
    }

    fn standard_call(&mut self, function: Standard, arguments: Vec<Expr>) -> Option<Expr> {
        let first = arguments.first()?.clone();
        Some(match function {
            Standard::Method(scalar, method) => {
                self.table.unify(&first.ty, &scalar.into());
                self.numeric(method, arguments)?
            }
            Standard::Extreme(method) => self.numeric(method, arguments)?,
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
                self.node(Kind::Builtin(Builtin::Swap, arguments), Ty::unit())
            }
            _ => return None,
        })
    }
}
