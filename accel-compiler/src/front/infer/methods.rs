//! Method calls, looked up in the order that rustc uses.

use super::calls::Call;
use super::{Infer, comparators};
use crate::front::standard::{Numeric, Operand};
use crate::front::tree::{Builtin, Expr, Instance, Kind, Named, advice};
use crate::front::types::{Class, Head, Ty};
use crate::front::{chains, marks};
use crate::ir::Scalar;
use syn::ext::IdentExt;

/// These take `&mut self`, and would leave a named iterator part used.
const ADVANCING: [&str; 9] =
    ["next", "nth", "any", "all", "find", "find_map", "rfind", "position", "rposition"];

#[derive(Clone)]
enum Method {
    Numeric(Numeric),
    /// `len`, `iter` or `iter_mut`.
    Sequence,
    Item(Instance),
}

/// How a method takes `self`, in the order of lookup.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Value,
    Shared,
    Unique,
}

struct Candidate {
    /// The number of dereferences and the borrow at which rustc finds it, and whether it is a trait's.
    rank: (usize, Mode, bool),
    method: Method,
    place: Expr,
    mode: Mode,
}

impl Infer<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let receiver = self.expr(&call.receiver);
        self.settle();
        self.note_position(call.method.span());
        let known = self.known_call(call, &receiver);
        let is_loop = match &known {
            Some(Expr { kind, .. }) => {
                matches!(&**kind, Kind::Call(instance, ..) if self.program.krate.models_sequences(instance.item.scope))
            }
            None => chains::is_chain(&call.receiver),
        };
        let expr = known.unwrap_or_else(|| self.unknown_call(call, receiver));
        if is_loop && chains::may_consume(call) {
            self.mark_root(marks::node(&call.attrs), call, &expr);
        }
        expr
    }

    fn unknown_call(&mut self, call: &syn::ExprMethodCall, receiver: Expr) -> Expr {
        call.args.iter().for_each(|argument| self.stray(argument));
        self.note_position(call.method.span());
        let place = self.autoderef(receiver);
        self.receivers.push(place.clone());
        let mut expr = if self.table.class(&place.ty) == Some(Class::Any) {
            self.of_unusable_type(&call.receiver, &place)
        } else {
            let owner = self.program.describe(&self.table.solved(&place.ty));
            self.unsupported(
                format!("`.{}()` on `{owner}` is not supported", call.method),
                advice::MOVE_OUT,
            )
        };
        // Later loops may need the type.
        if call.method == "collect"
            && let Some(ty) = self.turbofish(call).pop()
        {
            expr.ty = ty;
        }
        expr
    }

    fn turbofish(&mut self, call: &syn::ExprMethodCall) -> Vec<Ty> {
        call.turbofish
            .iter()
            .flat_map(|list| self.program.listed_arguments(list, &self.context, &mut self.table))
            .collect()
    }

    fn known_call(&mut self, call: &syn::ExprMethodCall, receiver: &Expr) -> Option<Expr> {
        let (mut name, mut arguments) =
            (call.method.unraw().to_string(), call.args.iter().collect::<Vec<_>>());
        if (name == "into_iter" || name == "into_par_iter") && !self.has_own_method(receiver, &name)
        {
            return self.iterated(receiver.clone());
        }
        let key;
        if self.shallow(receiver).is_iterator() {
            match (&*name, &*arguments) {
                ("reduce", [_, _]) => name = "reduce_with_identity".to_owned(),
                ("fold", [_, _]) if chains::is_parallel(&call.receiver) => {
                    name = "fold_in_parts".to_owned()
                }
                ("min_by" | "max_by", [comparator])
                    if let Some(found) = comparators::as_key(name == "max_by", comparator) =>
                {
                    key = found;
                    (name, arguments) = ("extreme_by_half".to_owned(), key.iter().collect());
                }
                _ => {}
            }
        }
        let Candidate { method, place, mode, .. } = self.look_up(receiver, &name)?;
        if self.would_leave_part_used(&place, &name) {
            return None;
        }
        let receiver =
            if mode == Mode::Value { place } else { self.borrow(place, mode == Mode::Unique) };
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

    fn has_own_method(&mut self, receiver: &Expr, name: &str) -> bool {
        let (ty, program) = (self.shallow(&self.autoderef(receiver.clone())), self.program);
        ty.item().is_some_and(|item| !program.krate.is_model(item.scope))
            && program.inherent(&ty, name, self.context.scope, &mut self.table).is_some()
    }

    /// Our iterators have no state, so nothing may advance one that can be used again.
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

    fn look_up(&mut self, receiver: &Expr, name: &str) -> Option<Candidate> {
        let (mut best, mut step, mut pointer) = (None::<Candidate>, 0, None);
        self.through_derefs(receiver, |infer, place| {
            let ty = infer.shallow(place);
            // A `Vec` or an array is followed by its slice, and a range by the iterator that it is.
            let wider = match ty.head {
                Head::Vec | Head::Array => Some(ty.inner().clone().within(Head::Slice)),
                Head::Range { .. } => Some(ty.inner().clone().within(Head::Iterator)),
                _ => None,
            };
            for ty in [ty].into_iter().chain(wider) {
                for (method, mode, is_inherent) in infer.candidates(&ty, name) {
                    let rank = if pointer == Some(mode) {
                        (step - 1, Mode::Value, !is_inherent)
                    } else {
                        (step, mode, !is_inherent)
                    };
                    if best.as_ref().is_none_or(|best| rank < best.rank) {
                        best = Some(Candidate { rank, method, place: place.clone(), mode });
                    }
                }
                step += 1;
                pointer = match ty.head {
                    Head::Ref { mutable } => {
                        Some(if mutable { Mode::Unique } else { Mode::Shared })
                    }
                    _ => None,
                };
            }
            (best.is_some() && pointer.is_none()).then_some(())
        });
        best
    }

    /// The methods whose `Self` is this type, each with whether it is the type's own.
    fn candidates(&mut self, ty: &Ty, name: &str) -> Vec<(Method, Mode, bool)> {
        let (program, scope) = (self.program, self.context.scope);
        let with_mode = |instance: Instance, is_inherent| {
            let mode = match program.krate.signature(instance.item).ok()?.receiver()?.kind {
                syn::ReceiverKind::Value => Mode::Value,
                syn::ReceiverKind::Reference(_, _, None) => Mode::Shared,
                syn::ReceiverKind::Reference(..) => Mode::Unique,
                _ => return None,
            };
            Some((Method::Item(instance), mode, is_inherent))
        };
        let (mut bound, is_complete) = self.bound_traits_with(name);
        bound.retain(|id| !program.krate.is_model(id.scope));
        let of_bound = self.in_traits(&bound, ty, name);
        if ty.is_parameter && (of_bound.is_some() || !is_complete) {
            return of_bound.and_then(|instance| with_mode(instance, true)).into_iter().collect();
        }
        let is_unknown = self.table.class(ty) == Some(Class::Any);
        let inherent = match (&ty.head, name) {
            (Head::Scalar(_) | Head::Variable(_), _)
                if let Some(method) = Numeric::from_name(name)
                    && !ty.scalar().is_some_and(|own| method.is_missing_from(own)) =>
            {
                Some((Method::Numeric(method), Mode::Value, true))
            }
            (Head::Slice | Head::Vec, "len") | (Head::Slice, "iter") => {
                Some((Method::Sequence, Mode::Shared, true))
            }
            (Head::Slice, "iter_mut") => Some((Method::Sequence, Mode::Unique, true)),
            _ if is_unknown => return Vec::new(),
            (Head::Ref { .. } | Head::Opaque(_), _) => None,
            _ => program
                .inherent(ty, name, scope, &mut self.table)
                .and_then(|instance| with_mode(instance, true)),
        };
        let mut traits = program.krate.traits_with(scope, name);
        // It may be a type parameter whose mark was lost on the way, or an associated type of one.
        let is_generic = self.context.generics.iter().any(|(_, other)| other == ty);
        let is_doubtful = match of_bound {
            Some(_) => is_generic || self.bounds_a_projection(),
            None => ty.is_parameter && !is_generic && self.in_traits(&traits, ty, name).is_some(),
        };
        // The methods of `Ord` take `self` by value, and would be found first.
        let is_hidden = matches!(name, "min" | "max" | "clamp")
            && ty.item().is_some()
            && self.in_traits(&[program.std_trait("cmp", "Ord")], ty, "cmp").is_some();
        if inherent.as_ref().is_some_and(|found| is_doubtful || is_hidden && found.1 != Mode::Value)
        {
            return Vec::new();
        }
        let is_cloned_away = name == "clone"
            && ty.is_pointer()
            && !self.table.shallow(ty.inner()).is_pointer()
            && ty.head != Head::Box;
        if inherent.is_none() && !is_cloned_away {
            traits.extend(program.krate.model_traits_with(name));
        }
        let of_trait =
            of_bound.or_else(|| self.in_traits(&traits, ty, name)).filter(|_| !is_unknown);
        inherent
            .into_iter()
            .chain(of_trait.and_then(|instance| with_mode(instance, false)))
            .collect()
    }

    /// As `where I::Item: Shape` does.
    fn bounds_a_projection(&self) -> bool {
        self.context.bounds().into_iter().any(|(ty, _)| {
            matches!(ty, syn::Type::Path(ty) if ty.qself.is_some() || ty.path.segments.len() > 1)
        })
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
