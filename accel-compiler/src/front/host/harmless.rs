//! Expressions that have no effect and cannot panic, so that it does not matter when they are evaluated.

use crate::front::Typed;
use crate::front::standard::Numeric;
use crate::front::tree::{Builtin, Declared, Expr, Kind, Pattern};
use crate::front::types::{Head, Ty};
use crate::ir::Binary::{Add, And, Div, Mul, Or, Rem, Sub, Xor};
use crate::ir::Scalar;
use crate::ir::capture::BindingId;
use std::rc::Rc;

/// Goes through the `let`s of one block.
pub struct Judge<'f> {
    function: &'f Typed<'f>,
    /// The lengths of the `Vec`s that it has made so far.
    allocated: Vec<&'f Expr>,
}

fn is(expr: &Expr, other: Option<&Expr>) -> bool {
    other.is_some_and(|other| Rc::ptr_eq(&expr.kind, &other.kind))
}

/// The variables that it names outside the part that is `skipped`.
pub fn reads(expr: &Expr, skipped: Option<&Expr>) -> Vec<BindingId> {
    match *expr.kind {
        _ if is(expr, skipped) => Vec::new(),
        Kind::Local(variable) => vec![variable],
        _ => expr.parts().into_iter().flat_map(|part| reads(part, skipped)).collect(),
    }
}

impl<'f> Judge<'f> {
    pub fn new(function: &'f Typed<'f>) -> Self {
        Self { function, allocated: Vec::new() }
    }

    fn ty(&self, expr: &Expr) -> Ty {
        self.function.body.types.solved(&expr.ty)
    }

    /// For the value of each `let`, once it has been judged.
    pub fn note(&mut self, value: &'f Expr) {
        self.allocated.extend(self.filled(value).map(|[_, count]| count));
    }

    /// Whether a `let` with this value may go above a loop.
    pub fn can_move(&self, value: &Expr) -> bool {
        // rustc must know a receiver's type already, and that loop may be what tells it.
        let is_known = |it: &Expr| match &*it.kind {
            Kind::Builtin(Builtin::Numeric(_), all) => self.is_typed(&all[0]),
            _ => true,
        };
        let is_number = |ty: &Ty| ty.scalar().is_some();
        value.all().all(is_known)
            && match (self.filled(value), self.ty(value)) {
                // A length that memory has had room for before does not overflow the capacity.
                (Some([item, count]), _) => {
                    is_number(&self.ty(item))
                        && self.cannot_fail(item, None)
                        && (self.is_length(count)
                            || self.allocated.iter().any(|it| self.are_equal(it, count)))
                }
                (None, ty) => {
                    (is_number(&ty) || ty.head == Head::Tuple && ty.arguments.iter().all(is_number))
                        && self.cannot_fail(value, None)
                }
            }
    }

    /// But for the part that is `skipped`.
    pub fn cannot_fail(&self, expr: &Expr, skipped: Option<&Expr>) -> bool {
        let is_float = self.ty(expr).scalar().is_some_and(Scalar::is_float);
        let wraps = !self.function.program.krate.invocation.overflow_checks;
        let is_safe = match &*expr.kind {
            _ if is(expr, skipped) => return true,
            Kind::Literal(_)
            | Kind::Known(_)
            | Kind::Count(_)
            | Kind::Constant(..)
            | Kind::Local(_) => true,
            Kind::Field(..)
            | Kind::Deref(_)
            | Kind::Borrow(_)
            | Kind::Cast(_)
            | Kind::Compare(..)
            | Kind::Not(_) => true,
            Kind::Record(_) => self.ty(expr).head == Head::Tuple,
            Kind::Negate(operand) => is_float || matches!(*operand.kind, Kind::Literal(_)),
            Kind::Binary(Div | Rem, _, by) if let Kind::Literal(digits) = &*by.kind => {
                is_float || digits.parse::<u64>().is_ok_and(|by| by > 0)
            }
            Kind::Binary(op, ..) => {
                is_float || matches!(op, And | Or | Xor) || wraps && matches!(op, Add | Sub | Mul)
            }
            Kind::Builtin(Builtin::Numeric(Numeric::Min | Numeric::Max), _) => true,
            Kind::Builtin(Builtin::Numeric(Numeric::Math(_) | Numeric::Recip), _) => is_float,
            _ => self.takes_length(expr),
        };
        is_safe && expr.parts().into_iter().all(|part| self.cannot_fail(part, skipped))
    }

    /// The item and the count of `vec![item; count]`.
    fn filled<'e>(&self, value: &'e Expr) -> Option<[&'e Expr; 2]> {
        let arguments = |expr: &'e Expr, name: &str| match &*expr.kind {
            Kind::Call(callee, _, all) if self.function.std_name(callee)? == name => Some(&all[..]),
            _ => None,
        };
        let [item, count] = arguments(arguments(value, "collect")?.first()?, "repeat_n")? else {
            return None;
        };
        (self.ty(value).head == Head::Vec).then_some([item, count])
    }

    fn takes_length(&self, expr: &Expr) -> bool {
        let krate = &self.function.program.krate;
        match &*expr.kind {
            Kind::Call(callee, ..) => {
                krate.is_model(callee.item.scope) && krate.name(callee.item) == "len"
            }
            kind => matches!(kind, Kind::Builtin(Builtin::Length, _)),
        }
    }

    /// Whether it is the length of a sequence, or a variable that was set to one.
    fn is_length(&self, count: &Expr) -> bool {
        let body = &self.function.body;
        let Kind::Local(id) = *count.kind else {
            return self.takes_length(count) && self.cannot_fail(count, None);
        };
        let sets_it =
            |pattern: &Pattern| matches!(*pattern, Pattern::Bind { binding, .. } if binding == id);
        !body.bindings[id].mutable && body.lets().any(|it| sets_it(it.0) && self.takes_length(it.1))
    }

    fn are_equal(&self, a: &Expr, b: &Expr) -> bool {
        match (&*a.kind, &*b.kind) {
            (Kind::Local(a), Kind::Local(b)) => a == b && !self.function.body.bindings[*a].mutable,
            (Kind::Literal(a), Kind::Literal(b)) => a == b,
            (Kind::Binary(op, a, b), Kind::Binary(other, c, d)) => {
                op == other && self.are_equal(a, c) && self.are_equal(b, d)
            }
            _ => false,
        }
    }

    /// Whether its type follows from the signature or from a cast.
    fn is_typed(&self, expr: &Expr) -> bool {
        match *expr.kind {
            Kind::Cast(_) | Kind::Known(_) | Kind::Constant(..) => true,
            Kind::Local(id) => self.function.body.bindings[id].declared == Declared::Parameter,
            _ => expr.parts().first().is_some_and(|first| self.is_typed(first)),
        }
    }
}
