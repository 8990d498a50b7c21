//! Rust's operators on scalars, with the checks that it makes.

use super::{Flow, Lower};
use crate::front::tree::{Expr, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::{Binary, Compare, Fault, Relation, Scalar, Unary, Value};
use std::rc::Rc;

impl Lower<'_> {
    pub(super) fn operator(&mut self, expr: &Expr) -> Flow<Value> {
        match &*expr.kind {
            Kind::Literal(_) if self.is_guessed(&expr.ty) => self.refuse_guess(expr),
            Kind::Literal(digits) => self.literal(digits, self.scalar_type(expr)?),
            Kind::Known(constant) => Ok(self.ir.constant(*constant)),
            Kind::Count(count) => match (self.solved(count).head, self.scalar_type(expr)?) {
                (Head::Count(count), ty) if ty.is_integer() => {
                    Ok(self.ir.integer(ty, count.into()))
                }
                (Head::ConstParameter(name), ty) => self.const_parameter(&name, ty),
                _ => self.misread(),
            },
            Kind::Cast(operand) if matches!(self.solved(&operand.ty).head, Head::Enum(_)) => {
                self.discriminant(operand, self.scalar_type(expr)?)
            }
            Kind::Negate(operand) => {
                let value = self.scalar(operand)?;
                // `-128i8` is a literal, not an overflow.
                if self.ir.ty(value).is_integer() && !matches!(*operand.kind, Kind::Literal(_)) {
                    let is_least = self.is_least(value);
                    self.overflow_if(is_least)?;
                }
                Ok(self.ir.unary(Unary::Neg, value))
            }
            Kind::Not(operand) => {
                let value = self.scalar(operand)?;
                if self.ir.ty(value).is_float() { self.misread() } else { Ok(self.ir.not(value)) }
            }
            Kind::Binary(op, left, right) => {
                let (left, right) = (self.scalar(left)?, self.scalar(right)?);
                self.binary(*op, left, right)
            }
            Kind::Compare(relation, left, right) => {
                let (left, right) = (self.scalar(left)?, self.scalar(right)?);
                self.relate(*relation, left, right)
            }
            Kind::And(left, right) | Kind::Or(left, right) => {
                let op = if let Kind::And(..) = *expr.kind { Binary::And } else { Binary::Or };
                let left = self.scalar(left)?;
                self.short_circuit(op, left, |lower| lower.scalar(right))
            }
            Kind::Cast(operand) => {
                let value = self.scalar(operand)?;
                let (from, to) = (self.ir.ty(value), self.scalar_type(expr)?);
                if to == Scalar::Bool && from != to {
                    return self.misread();
                }
                Ok(self.ir.cast(value, to))
            }
            Kind::Matches(pattern, subject) => {
                let subject = self.place(subject)?;
                self.test(pattern, &subject)
            }
            _ => unreachable!("not an operator"),
        }
    }

    fn is_guessed(&self, ty: &Ty) -> bool {
        let body = &self.frame.body;
        let is_confirmed =
            |variable| Rc::ptr_eq(body, &self.host) && self.confirmed.contains(variable);
        !body.guessed.is_empty()
            && matches!(&body.types.shallow(ty).head, Head::Variable(it) if body.guessed.contains(it) && !is_confirmed(it))
    }

    /// Unread code beside the literal is the better cause: a suffix would only lead on to it.
    fn refuse_guess(&mut self, literal: &Expr) -> Flow<Value> {
        let body = Rc::clone(&self.frame.body);
        let unread = body.value.all().find_map(|expr| match &*expr.kind {
            Kind::Unsupported(obstacle) if obstacle.at == literal.at => Some(obstacle),
            _ => None,
        });
        if let Some(obstacle) = unread {
            return self.stop_at(obstacle);
        }
        let cause = "code that accel cannot read may decide the type of a literal";
        self.obstacle(cause, "give the literal a suffix")
    }

    fn discriminant(&mut self, value: &Expr, ty: Scalar) -> Flow<Value> {
        let Some(values) = self.program.discriminants(&self.solved(&value.ty)) else {
            return self.misread();
        };
        let tag = self.place(value).and_then(|place| self.tag(&place))?;
        let mut chosen = self.ir.cast(tag, ty);
        for (position, value) in (0..).zip(values).filter(|(position, value)| position != value) {
            let (position, value) =
                (self.ir.integer(Scalar::U32, position), self.ir.integer(ty, value));
            let is_it = self.ir.compare(Compare::Equal, tag, position);
            chosen = self.ir.select(is_it, value, chosen);
        }
        Ok(chosen)
    }

    pub(super) fn same_type(&self, a: Value, b: Value) -> Flow<Scalar> {
        if self.ir.ty(a) == self.ir.ty(b) { Ok(self.ir.ty(a)) } else { self.misread() }
    }

    pub(super) fn relate(&mut self, relation: Relation, a: Value, b: Value) -> Flow<Value> {
        self.same_type(a, b)?;
        Ok(match relation {
            Relation::Less => self.ir.compare(Compare::Less, a, b),
            Relation::LessEqual => self.ir.compare(Compare::LessEqual, a, b),
            Relation::Greater => self.ir.compare(Compare::Less, b, a),
            Relation::GreaterEqual => self.ir.compare(Compare::LessEqual, b, a),
            Relation::Equal => self.ir.compare(Compare::Equal, a, b),
            Relation::NotEqual => {
                let equal = self.ir.compare(Compare::Equal, a, b);
                self.ir.not(equal)
            }
        })
    }

    pub(super) fn equals(&mut self, a: Value, small: i8) -> Value {
        let b = self.ir.small(a, small);
        self.ir.compare(Compare::Equal, a, b)
    }

    pub(super) fn is_negative(&mut self, a: Value) -> Value {
        let zero = self.ir.small(a, 0);
        self.ir.compare(Compare::Less, a, zero)
    }

    pub(super) fn is_least(&mut self, a: Value) -> Value {
        let ty = self.ir.ty(a);
        let least = self.ir.integer(ty, ty.least());
        self.ir.compare(Compare::Equal, a, least)
    }

    /// `a op small`, wrapping.
    pub(super) fn with_small(&mut self, op: Binary, a: Value, small: i8) -> Value {
        let b = match op {
            Binary::Shl | Binary::Shr => self.ir.integer(Scalar::U32, small.into()),
            _ => self.ir.small(a, small),
        };
        self.ir.binary(op, a, b)
    }

    fn checks_overflow(&self) -> bool {
        self.program.krate.invocation.overflow_checks
    }

    pub(super) fn overflow_if(&mut self, condition: Value) -> Flow<()> {
        if self.checks_overflow() { self.forbid(condition, Fault::Overflow) } else { Ok(()) }
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Flow<Value> {
        if let Binary::Shl | Binary::Shr = op {
            let (value, overflows) = self.shift(op, a, b)?;
            return self.overflow_if(overflows).map(|()| value);
        }
        let ty = self.same_type(a, b)?;
        match op {
            Binary::And | Binary::Or | Binary::Xor if ty.is_float() => return self.misread(),
            Binary::And | Binary::Or | Binary::Xor => {}
            _ if ty == Scalar::Bool => return self.misread(),
            Binary::Add | Binary::Sub | Binary::Mul
                if ty.is_integer() && self.checks_overflow() =>
            {
                let overflows = self.ir.overflows(op, a, b);
                self.forbid(overflows, Fault::Overflow)?;
            }
            Binary::Div | Binary::Rem if ty.is_integer() => {
                let (by_zero, overflows) = (self.equals(b, 0), self.division_overflows(a, b));
                self.forbid(by_zero, Fault::Division)?;
                self.forbid(overflows, Fault::Division)?;
            }
            _ => {}
        }
        Ok(self.ir.binary(op, a, b))
    }

    /// Whether this is `MIN / -1`.
    pub(super) fn division_overflows(&mut self, a: Value, b: Value) -> Value {
        if !self.ir.ty(a).is_signed() {
            return self.ir.constant(false.into());
        }
        let (is_least, by_minus_one) = (self.is_least(a), self.equals(b, -1));
        self.ir.binary(Binary::And, is_least, by_minus_one)
    }

    /// The shift by the masked count, and whether the count needed masking.
    pub(super) fn shift(&mut self, op: Binary, a: Value, count: Value) -> Flow<(Value, Value)> {
        let (ty, count_ty) = (self.ir.ty(a), self.ir.ty(count));
        if !ty.is_integer() || !count_ty.is_integer() {
            return self.misread();
        }
        let unsigned = self.ir.cast(count, count_ty.unsigned());
        let width = self.ir.small(unsigned, ty.bits() as i8);
        let in_range = self.ir.compare(Compare::Less, unsigned, width);
        let count = self.ir.cast(count, Scalar::U32);
        let masked = self.with_small(Binary::And, count, ty.bits() as i8 - 1);
        Ok((self.ir.binary(op, a, masked), self.ir.not(in_range)))
    }
}
