//! Method calls, on the types of `std` that we model and on the crate's structs.

use super::Infer;
use crate::front::marks;
use crate::front::standard::{Numeric, Operand};
use crate::front::tree::{Adapter, Builtin, Expr, Kind, Marked, Named, advice};
use crate::front::types::{Class, Head, Ty};
use crate::ir::Scalar;
use crate::location::snippet;
use syn::ext::IdentExt;

impl Infer<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Expr {
        let receiver = self.expr(&call.receiver);
        let place = self.autoderef(receiver.clone());
        let arguments: Vec<_> = call.args.iter().map(|argument| self.expr(argument)).collect();
        self.note_position(call.method.span());
        let (name, ty) = (call.method.unraw().to_string(), self.shallow(&place));
        if let Some(rival) = self.program.krate.trait_with(self.context.scope, &name) {
            let rival = self.program.krate.name(rival);
            let cause = format!("`.{name}()` may be the method of the trait `{rival}`");
            return self.unsupported(cause, advice::PLAIN_HELPER);
        }
        let known = match ty.head {
            _ if name == "clone" => self.cloned(&receiver, call),
            _ if name == "collect" => self.collected(call),
            _ if name == "into_iter" => self.iterated(receiver),
            Head::Scalar(_) | Head::Variable(_) => self.scalar_method(&name, &place, arguments),
            Head::Slice | Head::Array | Head::Vec => self.sequence_method(call, &place, arguments),
            Head::Range | Head::Iterator => self.adapter(&name, place.clone(), arguments),
            Head::Option => self.option_method(&name, place.clone(), arguments),
            Head::Struct(_) => self.own_method(&name, place.clone(), arguments),
            _ => None,
        };
        known.unwrap_or_else(|| match *place.kind {
            Kind::Unsupported(_) => self.of_unusable_type(&call.receiver, &place),
            _ if self.table.class(&ty) == Some(Class::Any) => {
                self.of_unusable_type(&call.receiver, &place)
            }
            _ => {
                let owner = self.program.describe(&self.table.solved(&ty));
                let cause = format!("`.{name}()` on `{owner}` is not supported");
                self.unsupported(cause, advice::MOVE_OUT)
            }
        })
    }

    fn builtin(&self, builtin: Builtin, first: Expr, rest: Vec<Expr>, ty: Ty) -> Option<Expr> {
        Some(self.node(Kind::Builtin(builtin, [vec![first], rest].concat()), ty))
    }

    fn cloned(&mut self, receiver: &Expr, call: &syn::ExprMethodCall) -> Option<Expr> {
        let is_borrowed = matches!(self.shallow(receiver).head, Head::Ref { .. });
        let original = if is_borrowed { self.deref(receiver.clone()) } else { receiver.clone() };
        let ty = self.shallow(&original);
        match ty.head {
            Head::Scalar(_) => Some(original),
            Head::Vec | Head::Box => Some(Expr { ty, ..self.allocates(call) }),
            Head::Array => Some(Expr { ty, ..self.not_supported(call) }),
            _ => None,
        }
    }

    /// `collect::<Vec<_>>()` is not offloaded, but later loops need its type.
    fn collected(&mut self, call: &syn::ExprMethodCall) -> Option<Expr> {
        let syn::GenericArgument::Type(ty) = call.turbofish.as_ref()?.args.first()? else {
            return None;
        };
        Some(Expr { ty: self.ty(ty), ..self.allocates(&call.method) })
    }

    fn scalar_method(&mut self, name: &str, receiver: &Expr, rest: Vec<Expr>) -> Option<Expr> {
        if name == "into" {
            self.shallow(receiver).scalar()?;
            let ty = self.table.fresh(Class::Number);
            return Some(self.node(Kind::Cast(receiver.clone()), ty));
        }
        self.numeric(Numeric::from_name(name)?, [vec![receiver.clone()], rest].concat())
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

    fn take_indices(&mut self, arguments: &[Expr]) {
        for argument in arguments {
            self.table.unify(&argument.ty, &Scalar::Usize.into());
        }
    }

    fn sequence_method(
        &mut self,
        call: &syn::ExprMethodCall,
        place: &Expr,
        arguments: Vec<Expr>,
    ) -> Option<Expr> {
        let name = call.method.to_string();
        let element = self.shallow(place).inner().clone();
        let mutable = name.contains("_mut") || name == "swap";
        let receiver = self.borrow(place.clone(), mutable);
        let slice = element.clone().within(Head::Slice).reference(mutable);
        let slices = |adapter| (Builtin::Adapter(adapter), slice.clone().within(Head::Iterator));
        let (builtin, ty) = match (&*name, arguments.len()) {
            ("len", 0) => {
                let node = marks::node(&call.attrs);
                self.marked.extend(node.map(|node| (node, Marked::Length(receiver.clone()))));
                (Builtin::Length, Scalar::Usize.into())
            }
            ("is_empty", 0) => (Builtin::IsEmpty, Scalar::Bool.into()),
            ("swap", 2) => (Builtin::SwapElements, Ty::unit()),
            ("iter" | "iter_mut", 0) => return self.iterated(receiver),
            ("as_slice" | "as_mut_slice", 0) => return Some(Expr { ty: slice, ..receiver }),
            ("chunks" | "chunks_mut", 1) => slices(Adapter::Chunks),
            ("chunks_exact" | "chunks_exact_mut", 1) => slices(Adapter::ChunksExact),
            ("windows", 1) => slices(Adapter::Windows),
            ("to_vec", 0) => {
                return Some(Expr { ty: element.within(Head::Vec), ..self.allocates(call) });
            }
            ("push" | "fill", 1) | ("resize", 2) => {
                self.table.unify(&arguments.last()?.ty, &element);
                return None;
            }
            _ => return None,
        };
        self.take_indices(&arguments);
        self.builtin(builtin, receiver, arguments, ty)
    }

    /// The iterable of a `for` loop.
    pub(super) fn iterator(&mut self, syntax: &syn::Expr) -> Expr {
        let iterable = self.expr(syntax);
        self.iterated(iterable.clone()).unwrap_or_else(|| match *iterable.kind {
            Kind::Unsupported(_) => iterable,
            _ => {
                let cause = format!("`{}` is not an iterator that accel knows", snippet(syntax));
                self.unsupported(cause, advice::PLAIN_LOOP)
            }
        })
    }

    /// `into_iter`.
    fn iterated(&mut self, iterable: Expr) -> Option<Expr> {
        let ty = self.shallow(&iterable);
        let (source, item) = match ty.head {
            Head::Range | Head::Iterator => return Some(iterable),
            Head::Ref { mutable } => {
                let place = self.autoderef(iterable);
                let sequence = Some(self.shallow(&place)).filter(Ty::is_sequence)?;
                // Through `&&mut [T]` a method call could only give shared references.
                (self.borrow(place, mutable), sequence.inner().clone().reference(mutable))
            }
            Head::Array | Head::Vec => (iterable, ty.inner().clone()),
            _ => return None,
        };
        self.builtin(
            Builtin::Adapter(Adapter::Iterate),
            source,
            Vec::new(),
            item.within(Head::Iterator),
        )
    }

    fn adapter(&mut self, name: &str, source: Expr, mut arguments: Vec<Expr>) -> Option<Expr> {
        let item = self.table.shallow(self.shallow(&source).inner());
        let pair = |first: &Ty, second: &Ty| Ty::new(Head::Tuple, [first.clone(), second.clone()]);
        let (adapter, item) = match (name, arguments.len()) {
            ("zip", 1) => {
                let other = self.iterated(arguments.pop()?)?;
                let item = pair(&item, self.shallow(&other).inner());
                arguments.push(other);
                (Adapter::Zip, item)
            }
            ("enumerate", 0) => (Adapter::Enumerate, pair(&Scalar::Usize.into(), &item)),
            ("copied" | "cloned", 0) if item.is_pointer() => {
                let copy = self.table.shallow(item.inner());
                // A struct's `clone` could do anything.
                (name == "copied"
                    || copy.arguments.is_empty() && !matches!(copy.head, Head::Struct(_)))
                .then_some((Adapter::Copied, copy))?
            }
            ("rev", 0) => (Adapter::Rev, item),
            ("step_by", 1) => (Adapter::StepBy, item),
            ("skip", 1) => (Adapter::Skip, item),
            ("take", 1) => (Adapter::Take, item),
            _ => return None,
        };
        if adapter != Adapter::Zip {
            self.take_indices(&arguments);
        }
        self.builtin(Builtin::Adapter(adapter), source, arguments, item.within(Head::Iterator))
    }

    fn option_method(&mut self, name: &str, option: Expr, arguments: Vec<Expr>) -> Option<Expr> {
        let payload = self.shallow(&option).inner().clone();
        match (name, &*arguments) {
            ("is_some", []) => {
                self.builtin(Builtin::IsSome, option, arguments, Scalar::Bool.into())
            }
            ("is_none", []) => {
                self.builtin(Builtin::IsNone, option, arguments, Scalar::Bool.into())
            }
            ("unwrap", []) => self.builtin(Builtin::Unwrap, option, arguments, payload),
            ("unwrap_or", [default]) => {
                self.table.unify(&default.ty, &payload);
                self.builtin(Builtin::UnwrapOr, option, arguments, payload)
            }
            _ => None,
        }
    }

    fn own_method(&mut self, name: &str, place: Expr, rest: Vec<Expr>) -> Option<Expr> {
        let scope = self.context.scope;
        let item = self.program.inherent(&self.shallow(&place), name, scope)?;
        self.program.krate.is_item_visible(item, scope).then_some(())?;
        let receiver = match self.helper_signature(item).ok()?.0.first()?.head {
            Head::Struct(_) => place,
            // `Ord` and `Iterator` take `self` by value, and so would be found first.
            _ if matches!(name, "min" | "max" | "clamp" | "into" | "sum" | "count" | "last") => {
                return None;
            }
            Head::Ref { mutable } => self.borrow(place, mutable),
            _ => return None,
        };
        Some(self.helper_call(item, Named { path: None, scope }, [vec![receiver], rest].concat()))
    }
}
