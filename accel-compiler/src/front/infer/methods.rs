//! Method calls, looked up in the order that rustc uses.

use super::calls::Call;
use super::probe::{Candidate, Method};
use super::{Infer, comparators};
use crate::diagnostic::advice;
use crate::front::source::{Gap, Lookup, Meaning, Namespace, Receiver};

use crate::front::standard::{Numeric, Operand};
use crate::front::tree::{Builtin, Expr, Kind, Named};
use crate::front::types::{Class, Head, Ty};
use crate::front::{chains, marks};
use crate::ir::Scalar;
use syn::ext::IdentExt;

/// These take `&mut self`, and would leave a named iterator part used.
const ADVANCING: [&str; 9] =
    ["next", "nth", "any", "all", "find", "find_map", "rfind", "position", "rposition"];

/// Whether it is rayon's `fold`, whose model gives one item.
fn is_fold(chain: &syn::Expr) -> bool {
    matches!(chain, syn::Expr::MethodCall(call) if call.method == "fold" && chains::is_parallel(chain))
}

impl Infer<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Expr {
        self.method(call, false)
    }

    /// A call by a path, which is a loop if it is `Vec::from_iter` or a consumer of `Iterator`'s.
    pub(super) fn call_or_chain(&mut self, call: &syn::ExprCall) -> Expr {
        let krate = &self.program.krate;
        if let Some(method) = chains::as_method(call)
            && let syn::Expr::Path(name) = &*call.func
            && self.context.parameter(&name.path).is_none()
            && let (Meaning::Std(path), _) =
                krate.resolve(self.context.scope, &name.path, Namespace::Values)
            && path.starts_with(&["iter", "Iterator"].map(String::from))
        {
            return self.method(&method, true);
        }
        let expr = self.call(call);
        if matches!(&*expr.kind, Kind::Call(instance, ..) if krate.models_sequences(instance.item.scope))
        {
            self.mark_root(marks::node(&call.attrs), call, &expr);
        }
        expr
    }

    fn method(&mut self, call: &syn::ExprMethodCall, is_iterators: bool) -> Expr {
        let receiver = self.expr(&call.receiver);
        self.settle();
        self.note_position(call.method.span());
        let is_other = is_iterators
            && (!self.shallow(&receiver).is_iterator()
                || self.has_own_method(&receiver, &call.method.to_string()));
        let known = if is_other { Lookup::Absent } else { self.known_call(call, &receiver) };
        let is_loop = match &known {
            _ if chains::is_among(chains::SORTS, call) => self.is_long_sequence(&receiver),
            Lookup::Found(Expr { kind, .. }) => {
                matches!(&**kind, Kind::Call(instance, ..) if self.program.krate.models_sequences(instance.item.scope))
            }
            _ => chains::is_chain(&call.receiver),
        };
        let expr = match known {
            Lookup::Found(expr) => expr,
            other => self.unknown_call(call, receiver, other.gap()),
        };
        if is_loop && chains::may_consume(call) {
            self.mark_root(marks::node(&call.attrs), call, &expr);
        }
        expr
    }

    fn unknown_call(
        &mut self,
        call: &syn::ExprMethodCall,
        receiver: Expr,
        gap: Option<Gap>,
    ) -> Expr {
        let mut operands: Vec<_> = call.args.iter().map(|argument| self.stray(argument)).collect();
        self.note_position(call.method.span());
        let place = self.autoderef(receiver);
        self.receivers.push(place.clone());
        operands.push(place.ty.clone());
        let mut expr = self.confined(operands, |infer| infer.unknown_method(call, &place, gap));
        // Later loops may need the type.
        if call.method == "collect"
            && let Some(ty) = self.turbofish(call).pop()
        {
            expr.ty = ty;
        }
        expr
    }

    fn unknown_method(
        &mut self,
        call: &syn::ExprMethodCall,
        place: &Expr,
        gap: Option<Gap>,
    ) -> Expr {
        if self.table.class(&place.ty) == Some(Class::Any) {
            self.of_unusable_type(&call.receiver, place)
        } else if let Some(gap) =
            gap.filter(|_| !matches!(self.shallow(place).head, Head::Opaque(_)))
        {
            let cause = format!("accel cannot tell which `.{}()` this is: {gap}", call.method);
            self.unsupported(cause, advice::FULL_NAME)
        } else {
            let owner = self.program.describe(&self.table.solved(&place.ty));
            self.unsupported(
                format!("`.{}()` on `{owner}` is not supported", call.method),
                advice::MOVE_OUT,
            )
        }
    }

    fn turbofish(&mut self, call: &syn::ExprMethodCall) -> Vec<Ty> {
        call.turbofish
            .iter()
            .flat_map(|list| self.program.listed_arguments(list, &self.context, &mut self.table))
            .collect()
    }

    fn known_call(&mut self, call: &syn::ExprMethodCall, receiver: &Expr) -> Lookup<Expr> {
        let (mut name, mut arguments) =
            (call.method.unraw().to_string(), call.args.iter().collect::<Vec<_>>());
        if (name == "into_iter" || name == "into_par_iter") && !self.has_own_method(receiver, &name)
        {
            return self.iterated(receiver.clone()).map_or(Lookup::Absent, Lookup::Found);
        }
        let key;
        if self.shallow(receiver).is_iterator() {
            match (&*name, &*arguments) {
                ("next", [])
                    if let Kind::Local(_) = *receiver.kind
                        && !self.program.krate.is_model(self.context.scope)
                        && !self.has_own_method(receiver, &name) =>
                {
                    let item = self.shallow(receiver).inner().clone().within(Head::Option);
                    let next = Kind::Builtin(Builtin::Next, vec![receiver.clone()]);
                    return Lookup::Found(self.node(next, item));
                }
                ("reduce", [_, _]) if is_fold(&call.receiver) => name = "reduce_parts".to_owned(),
                ("reduce", [_, _]) => name = "reduce_with_identity".to_owned(),
                ("fold", [_, _]) if chains::is_parallel(&call.receiver) => {
                    name = "fold_in_parts".to_owned()
                }
                ("min_by" | "max_by", [comparator])
                    if let Some(found) =
                        comparators::as_key(name == "max_by", self.written_out(comparator)) =>
                {
                    key = found;
                    (name, arguments) = ("extreme_by_half".to_owned(), key.iter().collect());
                }
                _ => {}
            }
        }
        let sort_key;
        if let (true, [comparator]) =
            (chains::is_among("sort_by sort_unstable_by", call), &*arguments)
            && self.is_long_sequence(receiver)
            && [&*name, "cmp", "partial_cmp"].iter().all(|it| !self.has_own_method(receiver, it))
            && let Some(found) = comparators::as_sort_key(self.written_out(comparator))
        {
            sort_key = found;
            (name, arguments) = (name + "_key", vec![&sort_key]);
        }
        self.look_up(receiver, &name).and_then(|found| {
            self.apply(found, call, &name, arguments).map_or(Lookup::Absent, Lookup::Found)
        })
    }

    /// An array has sorts of its own, which stay within a thread.
    fn is_long_sequence(&mut self, receiver: &Expr) -> bool {
        let place = self.autoderef(receiver.clone());
        matches!(self.shallow(&place).head, Head::Slice | Head::Vec)
    }

    fn apply(
        &mut self,
        found: Candidate,
        call: &syn::ExprMethodCall,
        name: &str,
        arguments: Vec<&syn::Expr>,
    ) -> Option<Expr> {
        let Candidate { method, place, receiver } = found;
        if self.would_leave_part_used(&place, name) {
            return None;
        }
        let receiver = match receiver {
            Receiver::Value => place,
            _ => self.borrow(place, receiver == Receiver::Unique),
        };
        match method {
            Method::Numeric(method) => {
                let rest: Vec<_> =
                    arguments.into_iter().map(|argument| self.expr(argument)).collect();
                self.note_position(call.method.span());
                let numeric = self.numeric(method, [vec![receiver], rest].concat());
                Some(numeric.unwrap_or_else(|| self.not_supported(call)))
            }
            Method::Sequence if name == "len" => Some(
                self.node(Kind::Builtin(Builtin::Length, vec![receiver]), Scalar::Usize.into()),
            ),
            Method::Sequence => self.iterated(receiver),
            Method::Item(instance) => {
                let (named, turbofish) =
                    (Named { path: None, scope: self.context.scope }, self.turbofish(call));
                Some(self.helper_call(Call {
                    instance,
                    named,
                    turbofish,
                    receiver: Some(receiver),
                    arguments,
                }))
            }
        }
    }

    /// The closure that a name stands for, if it would mean the same here.
    fn written_out<'s>(&'s self, argument: &'s syn::Expr) -> &'s syn::Expr {
        let named = match argument {
            syn::Expr::Group(group) => return self.written_out(&group.expr),
            syn::Expr::Path(path) if let Some(name) = path.path.get_ident() => {
                self.variable(&name.unraw().to_string()).and_then(|id| self.closures.get(&id))
            }
            _ => None,
        };
        let is_same = |(closure, used): &&(syn::Expr, Vec<_>)| self.variables_in(closure) == *used;
        named.filter(is_same).map_or(argument, |(closure, _)| closure)
    }

    fn has_own_method(&mut self, receiver: &Expr, name: &str) -> bool {
        let (ty, program) = (self.shallow(&self.autoderef(receiver.clone())), self.program);
        let scope = self.context.scope;
        ty.item().is_some_and(|item| !program.krate.is_model(item.scope))
            && !program.inherent(&ty, name, scope, &mut self.table).is_absent()
            || !program.krate.traits_with(scope, name).is_empty()
    }

    /// Only `next` of a variable keeps count, so nothing else may advance an iterator that can be used again.
    fn would_leave_part_used(&mut self, receiver: &Expr, name: &str) -> bool {
        let advances = match *receiver.kind {
            // `&mut I` is an iterator itself, with every method.
            Kind::Deref(_) => !["len", "contains", "clone"].contains(&name),
            Kind::Local(_) | Kind::Field(..) | Kind::Index { .. } => ADVANCING.contains(&name),
            _ => false,
        };
        advances
            && self.shallow(receiver).is_iterator()
            && !self.program.krate.is_model(self.context.scope)
    }

    pub(super) fn numeric(&mut self, method: Numeric, arguments: Vec<Expr>) -> Option<Expr> {
        let parameters = method.parameters();
        (arguments.len() == parameters.len() + 1).then_some(())?;
        // With a reference among them it would be `Ord`'s method on references, or a trait's.
        arguments.iter().all(|argument| self.is_number(argument)).then_some(())?;
        let own = self.shallow(&arguments[0]);
        for (argument, parameter) in arguments[1..].iter().zip(parameters) {
            let ty = self.operand_type(parameter, &own);
            self.table.unify(&argument.ty, &ty);
        }
        let result = self.operand_type(method.result(), &own);
        Some(self.node(Kind::Builtin(Builtin::Numeric(method), arguments), result))
    }

    fn operand_type(&mut self, operand: Operand, own: &Ty) -> Ty {
        match operand {
            Operand::Same => own.clone(),
            Operand::Fixed(scalar) => scalar.into(),
            Operand::Unsigned => match own.scalar() {
                Some(scalar) => scalar.unsigned().into(),
                None => self.table.fresh(Class::Number),
            },
            Operand::Pair => Ty::new(Head::Tuple, [own.clone(), own.clone()]),
            Operand::WithFlag => Ty::new(Head::Tuple, [own.clone(), Scalar::Bool.into()]),
            Operand::Optional => own.clone().within(Head::Option),
        }
    }
}
