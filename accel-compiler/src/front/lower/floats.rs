//! The methods of `f32` and `f64`, written as `std` writes them, and those of all numbers.

use super::{Flow, Lower, Val};
use crate::diagnostic::advice;
use crate::front::standard::{Arithmetic, Mode, Numeric, Operand};
use crate::ir::{Binary, Compare, Const, Fault, Math, Op, Scalar, Value};

impl Lower<'_> {
    pub(super) fn numeric(&mut self, method: Numeric, values: &[Value]) -> Flow<Val> {
        let (a, ty) = (values[0], self.ir.ty(values[0]));
        for (&value, parameter) in values[1..].iter().zip(method.parameters()) {
            let wanted = if let Operand::Fixed(fixed) = parameter { fixed } else { ty };
            if self.ir.ty(value) != wanted {
                return self.misread();
            }
        }
        match method {
            _ if ty == Scalar::Bool => self.no_such_method(ty),
            Numeric::Min => Ok(Val::Scalar(self.ir.binary(Binary::Min, a, values[1]))),
            Numeric::Max => Ok(Val::Scalar(self.ir.binary(Binary::Max, a, values[1]))),
            Numeric::Clamp => self.clamp(a, values[1], values[2]).map(Val::Scalar),
            Numeric::SinCos if ty.is_float() => {
                Ok(Val::scalars(self.math(Math::Sin, &[a]), self.math(Math::Cos, &[a])))
            }
            _ if ty.is_float() => self.float_method(method, values).map(Val::Scalar),
            _ => self.integer_method(method, a, *values.get(1).unwrap_or(&a)),
        }
    }

    pub(super) fn no_such_method<T>(&self, ty: Scalar) -> Flow<T> {
        self.obstacle(format!("this method of `{ty}` is not supported"), advice::SIMPLIFY)
    }

    fn clamp(&mut self, a: Value, low: Value, high: Value) -> Flow<Value> {
        let is_ordered = self.ir.compare(Compare::LessEqual, low, high);
        self.check(is_ordered, Fault::Argument)?;
        if self.ir.ty(a).is_integer() {
            let raised = self.ir.binary(Binary::Max, a, low);
            return Ok(self.ir.binary(Binary::Min, raised, high));
        }
        // Unlike `min` and `max`, this keeps a NaN.
        let is_low = self.ir.compare(Compare::Less, a, low);
        let raised = self.ir.select(is_low, low, a);
        let is_high = self.ir.compare(Compare::Less, high, raised);
        Ok(self.ir.select(is_high, high, raised))
    }

    fn math(&mut self, function: Math, operands: &[Value]) -> Value {
        self.ir.op(Op::Math(function, operands.to_vec()), self.ir.ty(operands[0]))
    }

    fn float(&mut self, like: Value, single: f32, double: f64) -> Value {
        let is_single = self.ir.ty(like) == Scalar::F32;
        self.ir.constant(if is_single { Const::from(single) } else { Const::from(double) })
    }

    fn float_method(&mut self, method: Numeric, values: &[Value]) -> Flow<Value> {
        let (a, b, ty) = (values[0], values[values.len() - 1], self.ir.ty(values[0]));
        Ok(match method {
            Numeric::Math(Math::Powi) if let Some(exponent) = self.ir.nest.integer(b) => {
                self.constant_power(a, exponent)
            }
            Numeric::Math(function) => self.math(function, values),
            Numeric::Signum => self.math(Math::Signum, values),
            Numeric::Arithmetic(Mode::Plain, Arithmetic::Abs) => self.math(Math::Abs, values),
            Numeric::Arithmetic(Mode::Plain, Arithmetic::RemEuclid) => {
                let (remainder, size) =
                    (self.ir.binary(Binary::Rem, a, b), self.math(Math::Abs, &[b]));
                let (is_negative, raised) =
                    (self.is_negative(remainder), self.ir.binary(Binary::Add, remainder, size));
                self.ir.select(is_negative, raised, remainder)
            }
            Numeric::Arithmetic(Mode::Plain, Arithmetic::DivEuclid) => {
                let quotient = self.ir.binary(Binary::Div, a, b);
                let quotient = self.math(Math::Trunc, &[quotient]);
                self.euclidean_quotient(a, b, quotient)
            }
            Numeric::Recip => {
                let one = self.ir.small(a, 1);
                self.ir.binary(Binary::Div, one, a)
            }
            Numeric::Fract => {
                let whole = self.math(Math::Trunc, values);
                self.ir.binary(Binary::Sub, a, whole)
            }
            Numeric::Log => {
                let (above, below) = (self.math(Math::Ln, &[a]), self.math(Math::Ln, &[b]));
                self.ir.binary(Binary::Div, above, below)
            }
            Numeric::ToDegrees | Numeric::ToRadians => {
                let factor = match method {
                    Numeric::ToDegrees => self.float(a, 1f32.to_degrees(), 1f64.to_degrees()),
                    _ => self.float(a, 1f32.to_radians(), 1f64.to_radians()),
                };
                self.ir.binary(Binary::Mul, a, factor)
            }
            Numeric::ToBits => self.ir.op(Op::Bitcast(a), ty.unsigned()),
            Numeric::IsNan => {
                let is_number = self.ir.compare(Compare::Equal, a, a);
                self.ir.not(is_number)
            }
            Numeric::IsFinite | Numeric::IsInfinite => {
                let (size, infinity) =
                    (self.math(Math::Abs, values), self.float(a, f32::INFINITY, f64::INFINITY));
                let relation =
                    if method == Numeric::IsFinite { Compare::Less } else { Compare::Equal };
                self.ir.compare(relation, size, infinity)
            }
            Numeric::IsSignPositive | Numeric::IsSignNegative => {
                let bits = self.ir.op(Op::Bitcast(a), ty.unsigned());
                let sign = self.with_small(Binary::Shr, bits, ty.bits() as i8 - 1);
                self.equals(sign, (method == Numeric::IsSignNegative).into())
            }
            _ => return self.no_such_method(ty),
        })
    }

    /// `powi`, with the multiplications in the order in which rustc makes them.
    fn constant_power(&mut self, base: Value, exponent: i128) -> Value {
        let (mut product, mut square, mut rest) = (None, base, exponent.unsigned_abs());
        while rest > 0 {
            if rest & 1 == 1 {
                product = Some(
                    product.map_or(square, |so_far| self.ir.binary(Binary::Mul, so_far, square)),
                );
            }
            rest >>= 1;
            square = self.ir.binary(Binary::Mul, square, square);
        }
        let one = self.ir.small(base, 1);
        let product = product.unwrap_or(one);
        if exponent < 0 { self.ir.binary(Binary::Div, one, product) } else { product }
    }
}
