//! The dispatch over expressions, with literals, aggregates and assignment.

use super::storage::LONGEST_LOCAL_ARRAY;
use super::values::Iter;
use super::{Flow, Lower, Val};
use crate::diagnostic::advice;
use crate::front::tree::{Expr, First, Kind, Statement};
use crate::front::types::Head;
use crate::ir::{Const, Scalar, Value};

impl Lower<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Val> {
        self.count_expression()?;
        self.go_to(&expr.at);
        self.depth += 1;
        let val = self.evaluate(expr);
        self.depth -= 1;
        let val = val?;
        self.go_to(&expr.at);
        match (&val, &self.solved(&expr.ty).head) {
            (Val::Scalar(value), &Head::Scalar(ty)) if self.ir.ty(*value) != ty => self.misread(),
            // A literal has fallen back to `i32` or `f64`, for want of the type that it has.
            (Val::Scalar(_), Head::Opaque(name)) if &**name != "_" => {
                self.obstacle(format!("`{name}` is not supported"), advice::PLAIN_DATA)
            }
            _ => Ok(val),
        }
    }

    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Flow<Vec<Val>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Val> {
        match &*expr.kind {
            Kind::Local(_)
            | Kind::Constant(..)
            | Kind::Operand(..)
            | Kind::Deref(_)
            | Kind::Field(..)
            | Kind::Index { .. } => {
                let place = self.place(expr)?;
                self.read(&place)
            }
            Kind::Literal(_)
            | Kind::Known(_)
            | Kind::Count(_)
            | Kind::Negate(_)
            | Kind::Not(_)
            | Kind::Binary(..)
            | Kind::Compare(..)
            | Kind::And(..)
            | Kind::Or(..)
            | Kind::Cast(_)
            | Kind::Matches(..) => self.operator(expr).map(Val::Scalar),
            Kind::Assign(target, value) => {
                let val = self.expr(value)?;
                self.assign(target, &val).map(|()| Val::unit())
            }
            Kind::Update(op, target, operand, first) => {
                let (place, operand) = match first {
                    First::Place => (self.place(target)?, self.scalar(operand)?),
                    First::Operand => {
                        let operand = self.scalar(operand)?;
                        (self.place(target)?, operand)
                    }
                };
                let old = self.read(&place)?;
                let new = self.binary(*op, self.as_scalar(&old)?, operand)?;
                self.write(&place, &Val::Scalar(new)).map(|()| Val::unit())
            }
            Kind::Borrow(place) => self.borrow(expr, place),
            Kind::Variant(..) if self.is_passed_up(expr) => self.give_up(),
            Kind::Variant(position, fields) => {
                self.made(expr)?;
                self.variant(*position, fields, expr)
            }
            Kind::Closure(closure) => self.closure(closure),
            Kind::Invoke(callee, arguments) => {
                let (callee, arguments) = (self.expr(callee)?, self.exprs(arguments)?);
                self.invoke(&callee, arguments)
            }
            Kind::Record(parts) => {
                self.made(expr)?;
                let mut fields = vec![Val::Absent; parts.len()];
                for (position, part) in parts {
                    fields[*position] = self.expr(part)?;
                }
                Ok(Val::Record(fields.into()))
            }
            Kind::Array(parts) => Ok(Val::Array(self.exprs(parts)?.into())),
            Kind::Repeat(element) => self.repeat(expr, element),
            Kind::Range { start, end, inclusive } => {
                let start = start.as_ref().map(|start| self.scalar(start)).transpose()?;
                let end = end.as_ref().map(|end| self.scalar(end)).transpose()?;
                Ok(Val::Iter(Iter::Range { start, end, inclusive: *inclusive }.into()))
            }
            Kind::Call(instance, named, arguments) => self.call(instance, named, arguments, expr),
            Kind::Builtin(builtin, arguments) => self.builtin(*builtin, arguments, expr),
            Kind::Block(..) if let Some(last) = self.way_out(expr) => self.take_way_out(last),
            Kind::Block(statements, tail) => self.block(statements, tail.as_ref()),
            Kind::If(condition, then, otherwise) => {
                self.if_else(condition, then, otherwise.as_ref())
            }
            Kind::Match(subject, arms) => {
                let attempts = usize::from(self.is_attempt(subject, arms));
                self.attempts += attempts;
                let subject = self.place(subject);
                self.attempts -= attempts;
                self.arms(&subject?, arms)
            }
            Kind::Labelled(target, body) => self.labelled(Some(*target), body),
            Kind::Loop(target, node, body) => self.endless_loop(*target, *node, body),
            Kind::For(each) => self.for_loop(each).map(|()| Val::unit()),
            Kind::Break(target, value) => self.leave(Some(*target), value.as_ref()),
            Kind::Return(value) => self.leave(None, value.as_ref()),
            Kind::Continue(target) => self.next_iteration(*target),
            Kind::Panic => self.give_up(),
            Kind::Text => Ok(Val::Text),
            Kind::Discard => self.misread(),
            Kind::Unsupported(obstacle) => self.stop_at(obstacle),
        }
    }

    fn assign(&mut self, target: &Expr, val: &Val) -> Flow<()> {
        match (&*target.kind, val) {
            (Kind::Discard, _) => Ok(()),
            (Kind::Array(targets), Val::Array(parts)) => targets
                .iter()
                .zip(&**parts)
                .try_for_each(|(target, part)| self.assign(target, part)),
            (Kind::Record(targets), Val::Record(parts)) => targets
                .iter()
                .try_for_each(|(position, target)| self.assign(target, &parts[*position])),
            _ => self.place(target).and_then(|place| self.write(&place, val)),
        }
    }

    fn variant(&mut self, position: usize, fields: &Expr, whole: &Expr) -> Flow<Val> {
        let Some(variants) = self.program.variants(&self.solved(&whole.ty)) else {
            return self.misread();
        };
        let mut parts = vec![Val::Absent; 1 + variants.len()];
        parts[0] = Val::Scalar(self.ir.integer(Scalar::U32, position as i128));
        parts[1 + position] = self.expr(fields)?;
        Ok(Val::Record(parts.into()))
    }

    fn repeat(&mut self, whole: &Expr, element: &Expr) -> Flow<Val> {
        let element = self.expr(element)?;
        match self.solved(&whole.ty).arguments.get(1).map(|count| &count.head) {
            Some(&Head::Count(count)) if count <= LONGEST_LOCAL_ARRAY.into() => {
                Ok(Val::Array(vec![element; count as usize].into()))
            }
            _ => self.too_long(),
        }
    }

    fn block(&mut self, statements: &[Statement], tail: Option<&Expr>) -> Flow<Val> {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => drop(self.expr(expr)?),
                Statement::Let { pattern, value, otherwise } => {
                    self.declare(pattern, value.as_ref(), otherwise.as_ref())?;
                }
            }
        }
        tail.map_or(Ok(Val::unit()), |tail| self.expr(tail))
    }

    pub(super) fn scalar_type(&self, expr: &Expr) -> Flow<Scalar> {
        let ty = self.solved(&expr.ty);
        match ty.scalar() {
            Some(scalar) => Ok(scalar),
            None if ty.is_variable() => self.misread(),
            None => {
                let cause = format!("`{}` is not supported", self.program.describe(&ty));
                self.obstacle(cause, advice::PLAIN_DATA)
            }
        }
    }

    pub(super) fn literal(&mut self, digits: &str, ty: Scalar) -> Flow<Value> {
        let constant = match ty {
            Scalar::F32 => digits.parse::<f32>().ok().map(Const::from),
            Scalar::F64 => digits.parse::<f64>().ok().map(Const::from),
            _ => digits.parse().ok().map(|value| Const::wrapping(ty, value)),
        };
        constant.map_or(self.misread(), |constant| Ok(self.ir.constant(constant)))
    }

    fn made(&mut self, value: &Expr) -> Flow<()> {
        let ty = self.solved(&value.ty);
        if ty.item().is_some() { self.rule_out_destructor(&ty) } else { Ok(()) }
    }
}
