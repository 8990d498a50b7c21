//! The methods of the integer types.

use super::{Flow, Lower, Val};
use crate::front::standard::{Arithmetic, Mode, Numeric};
use crate::ir::{Binary, Compare, Fault, Range, Scalar, Unary, Value};

impl Lower<'_> {
    /// `b` repeats `a` for a method with no argument.
    pub(super) fn integer_method(&mut self, method: Numeric, a: Value, b: Value) -> Flow<Val> {
        let ty = self.ir.ty(a);
        let zero = self.ir.small(a, 0);
        Ok(Val::Scalar(match method {
            Numeric::Arithmetic(mode, operation) => return self.arithmetic(mode, operation, a, b),
            Numeric::Signum => {
                let raised = self.with_small(Binary::Max, a, -1);
                self.with_small(Binary::Min, raised, 1)
            }
            Numeric::AbsDiff | Numeric::UnsignedAbs => {
                let b = if method == Numeric::AbsDiff { b } else { zero };
                let (high, low) =
                    (self.ir.binary(Binary::Max, a, b), self.ir.binary(Binary::Min, a, b));
                let distance = self.ir.binary(Binary::Sub, high, low);
                self.ir.cast(distance, ty.unsigned())
            }
            Numeric::IsPositive => self.ir.compare(Compare::Less, zero, a),
            Numeric::IsNegative => self.is_negative(a),
            Numeric::Midpoint => self.midpoint(a, b),
            Numeric::DivCeil | Numeric::NextMultipleOf if !ty.is_signed() => {
                let by_zero = self.equals(b, 0);
                self.forbid(by_zero, Fault::Division)?;
                let quotient = self.divide_up(a, b);
                if method == Numeric::DivCeil {
                    quotient
                } else {
                    self.binary(Binary::Mul, quotient, b)?
                }
            }
            Numeric::IsMultipleOf if !ty.is_signed() => {
                let (by_zero, divisor) = (self.equals(b, 0), self.with_small(Binary::Max, b, 1));
                let remainder = self.ir.binary(Binary::Rem, a, divisor);
                let remainder = self.ir.select(by_zero, a, remainder);
                self.equals(remainder, 0)
            }
            Numeric::Isqrt => self.integer_root(a)?,
            _ => self.bit_method(method, a, b)?,
        }))
    }

    fn bit_method(&mut self, method: Numeric, a: Value, b: Value) -> Flow<Value> {
        let (ty, inverse) = (self.ir.ty(a), self.ir.not(a));
        let top_bit = self.ir.integer(Scalar::U32, i128::from(ty.bits()) - 1);
        Ok(match method {
            Numeric::CountOnes => self.ir.unary(Unary::CountOnes, a),
            Numeric::CountZeros => self.ir.unary(Unary::CountOnes, inverse),
            Numeric::LeadingZeros => self.ir.unary(Unary::LeadingZeros, a),
            Numeric::LeadingOnes => self.ir.unary(Unary::LeadingZeros, inverse),
            Numeric::TrailingZeros => self.ir.unary(Unary::TrailingZeros, a),
            Numeric::TrailingOnes => self.ir.unary(Unary::TrailingZeros, inverse),
            Numeric::ReverseBits => self.ir.unary(Unary::ReverseBits, a),
            Numeric::IsPowerOfTwo => {
                let ones = self.ir.unary(Unary::CountOnes, a);
                self.equals(ones, 1)
            }
            Numeric::Ilog2 => {
                let zero = self.ir.small(a, 0);
                let is_positive = self.ir.compare(Compare::Less, zero, a);
                self.check(is_positive, Fault::Argument)?;
                let zeros = self.ir.unary(Unary::LeadingZeros, a);
                self.ir.binary(Binary::Sub, top_bit, zeros)
            }
            Numeric::NextPowerOfTwo if !ty.is_signed() => {
                let positive = self.with_small(Binary::Max, a, 1);
                let below = self.with_small(Binary::Sub, positive, 1);
                let zeros = self.ir.unary(Unary::LeadingZeros, below);
                let (all, one) = (self.ir.small(a, -1), self.ir.small(a, 1));
                let (mask, is_zero) = self.shift(Binary::Shr, all, zeros)?;
                let mask = self.ir.select(is_zero, below, mask);
                self.binary(Binary::Add, mask, one)?
            }
            Numeric::RotateLeft | Numeric::RotateRight => {
                let (bits, rest) = (self.ir.cast(a, ty.unsigned()), self.ir.unary(Unary::Neg, b));
                let (left, right) =
                    if method == Numeric::RotateLeft { (b, rest) } else { (rest, b) };
                let high = self.shift(Binary::Shl, bits, left)?.0;
                let low = self.shift(Binary::Shr, bits, right)?.0;
                let rotated = self.ir.binary(Binary::Or, high, low);
                self.ir.cast(rotated, ty)
            }
            Numeric::SwapBytes => {
                let bytes = (0..ty.bits() as i8).step_by(8);
                let (zero, mask) = (self.ir.small(a, 0), self.ir.integer(ty, 0xff));
                bytes.fold(zero, |swapped, from| {
                    let byte = self.with_small(Binary::Shr, a, from);
                    let byte = self.ir.binary(Binary::And, byte, mask);
                    let byte = self.with_small(Binary::Shl, byte, ty.bits() as i8 - 8 - from);
                    self.ir.binary(Binary::Or, swapped, byte)
                })
            }
            _ => return self.no_such_method(ty),
        })
    }

    /// `div_ceil` of unsigned integers, by what is not zero.
    pub(super) fn divide_up(&mut self, a: Value, b: Value) -> Value {
        let (quotient, remainder) =
            (self.ir.binary(Binary::Div, a, b), self.ir.binary(Binary::Rem, a, b));
        let rounding = self.with_small(Binary::Min, remainder, 1);
        self.ir.binary(Binary::Add, quotient, rounding)
    }

    fn midpoint(&mut self, a: Value, b: Value) -> Value {
        let (common, different) =
            (self.ir.binary(Binary::And, a, b), self.ir.binary(Binary::Xor, a, b));
        let half = self.with_small(Binary::Shr, different, 1);
        let floor = self.ir.binary(Binary::Add, common, half);
        // It rounds towards zero.
        let is_negative = self.is_negative(floor);
        let carry = self.ir.cast(is_negative, self.ir.ty(a));
        let carry = self.ir.binary(Binary::And, carry, different);
        self.ir.binary(Binary::Add, floor, carry)
    }

    fn integer_root(&mut self, a: Value) -> Flow<Value> {
        let (ty, is_negative) = (self.ir.ty(a), self.is_negative(a));
        self.forbid(is_negative, Fault::Argument)?;
        let a = self.ir.cast(a, ty.unsigned());
        let zero = self.ir.small(a, 0);
        let root = (0..ty.bits() / 2).rev().fold(zero, |root, bit| {
            let bit = self.ir.integer(ty.unsigned(), 1 << bit);
            let trial = self.ir.binary(Binary::Or, root, bit);
            let square = self.ir.binary(Binary::Mul, trial, trial);
            let fits = self.ir.compare(Compare::LessEqual, square, a);
            self.ir.select(fits, trial, root)
        });
        Ok(self.ir.cast(root, ty))
    }

    fn arithmetic(&mut self, mode: Mode, operation: Arithmetic, a: Value, b: Value) -> Flow<Val> {
        use Arithmetic::{Div, DivEuclid, Rem, RemEuclid};
        let is_division = matches!(operation, Div | Rem | DivEuclid | RemEuclid);
        let (value, overflows) = match operation {
            _ if is_division => self.division(mode, operation, a, b)?,
            _ => self.wrapped(operation, a, b)?,
        };
        Ok(match mode {
            Mode::Plain if is_division => Val::Scalar(value),
            Mode::Plain => self.overflow_if(overflows).map(|()| Val::Scalar(value))?,
            Mode::Wrapping => Val::Scalar(value),
            Mode::Overflowing => Val::scalars(value, overflows),
            Mode::Checked => Val::scalars(self.ir.not(overflows), value),
            Mode::Saturating => {
                let limit = self.saturated(operation, a, b)?;
                Val::Scalar(self.ir.select(overflows, limit, value))
            }
        })
    }

    /// The wrapped result, and whether it wrapped.
    fn wrapped(&mut self, operation: Arithmetic, a: Value, b: Value) -> Flow<(Value, Value)> {
        let zero = self.ir.small(a, 0);
        let (op, a, b) = match operation {
            Arithmetic::Add => (Binary::Add, a, b),
            Arithmetic::Sub => (Binary::Sub, a, b),
            Arithmetic::Mul => (Binary::Mul, a, b),
            Arithmetic::Neg => (Binary::Sub, zero, a),
            Arithmetic::Abs => {
                let negated = self.ir.unary(Unary::Neg, a);
                return Ok((self.ir.binary(Binary::Max, a, negated), self.is_least(a)));
            }
            Arithmetic::Shl => return self.shift(Binary::Shl, a, b),
            Arithmetic::Shr => return self.shift(Binary::Shr, a, b),
            _ => return Ok(self.power(a, b)),
        };
        Ok((self.ir.binary(op, a, b), self.ir.overflows(op, a, b)))
    }

    fn division(&mut self, mode: Mode, op: Arithmetic, a: Value, b: Value) -> Flow<(Value, Value)> {
        let (by_zero, mut fails) = (self.equals(b, 0), self.division_overflows(a, b));
        if mode == Mode::Checked {
            fails = self.ir.binary(Binary::Or, fails, by_zero);
        } else {
            self.forbid(by_zero, Fault::Division)?;
        }
        if mode == Mode::Plain {
            self.forbid(fails, Fault::Division)?;
            fails = self.ir.constant(false.into());
        }
        // `MIN / 1` is what `MIN / -1` wraps to.
        let one = self.ir.small(a, 1);
        let b = self.ir.select(fails, one, b);
        let (quotient, remainder) =
            (self.ir.binary(Binary::Div, a, b), self.ir.binary(Binary::Rem, a, b));
        let value = match op {
            Arithmetic::Div => quotient,
            Arithmetic::Rem => remainder,
            Arithmetic::DivEuclid => self.euclidean_quotient(a, b, quotient),
            _ => {
                let size = self.wrapped(Arithmetic::Abs, b, b)?.0;
                let (is_negative, raised) =
                    (self.is_negative(remainder), self.ir.binary(Binary::Add, remainder, size));
                self.ir.select(is_negative, raised, remainder)
            }
        };
        Ok((value, fails))
    }

    /// Corrects a truncated quotient, of integers or floats.
    pub(super) fn euclidean_quotient(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let (remainder, is_downward) = (self.ir.binary(Binary::Rem, a, b), self.is_negative(b));
        let (up, down) =
            (self.with_small(Binary::Add, quotient, 1), self.with_small(Binary::Sub, quotient, 1));
        let (is_off, corrected) =
            (self.is_negative(remainder), self.ir.select(is_downward, up, down));
        self.ir.select(is_off, corrected, quotient)
    }

    /// The limit that the operation runs into if it overflows.
    fn saturated(&mut self, operation: Arithmetic, a: Value, b: Value) -> Flow<Value> {
        let ty = self.ir.ty(a);
        let (a_is_negative, b_is_negative) = (self.is_negative(a), self.is_negative(b));
        let is_low = match operation {
            Arithmetic::Add => b_is_negative,
            Arithmetic::Sub => self.ir.not(b_is_negative),
            Arithmetic::Mul => self.ir.binary(Binary::Xor, a_is_negative, b_is_negative),
            Arithmetic::Pow => {
                let parity = self.with_small(Binary::And, b, 1);
                let is_odd = self.equals(parity, 1);
                self.ir.binary(Binary::And, a_is_negative, is_odd)
            }
            Arithmetic::Div | Arithmetic::Neg | Arithmetic::Abs => self.ir.constant(false.into()),
            _ => return self.no_such_method(ty),
        };
        let (least, greatest) =
            (self.ir.integer(ty, ty.least()), self.ir.integer(ty, ty.greatest()));
        Ok(self.ir.select(is_low, least, greatest))
    }

    /// Squares and multiplies from the exponent's top bit down, so that no partial product is
    /// larger than the result.
    fn power(&mut self, base: Value, exponent: Value) -> (Value, Value) {
        let start = (self.ir.small(base, 1), self.ir.constant(false.into()));
        if let Some(exponent) = self.ir.nest.integer(exponent) {
            let bits = (0..128 - exponent.leading_zeros()).rev();
            return bits.fold(start, |state, bit| {
                let is_set = self.ir.constant((exponent >> bit & 1 == 1).into());
                self.power_step(state, base, is_set)
            });
        }
        let product = self.ir.variable("power", self.ir.ty(base), self.at.clone());
        let overflowed = self.ir.variable("overflowed", Scalar::Bool, self.at.clone());
        self.ir.assign(product, start.0);
        self.ir.assign(overflowed, start.1);
        let (first, end) =
            (self.ir.unary(Unary::LeadingZeros, exponent), self.ir.small(exponent, 32));
        let range = Range { start: first, end, inclusive: false };
        let label = self.ir.region(None, self.at.clone());
        let skipped = self.ir.open_for(label, range);
        let rest = self.ir.binary(Binary::Shl, exponent, skipped);
        let top = self.with_small(Binary::Shr, rest, 31);
        let (state, is_set) =
            ((self.ir.read(product), self.ir.read(overflowed)), self.equals(top, 1));
        let state = self.power_step(state, base, is_set);
        self.ir.assign(product, state.0);
        self.ir.assign(overflowed, state.1);
        self.ir.close_for(label, skipped, range);
        (self.ir.read(product), self.ir.read(overflowed))
    }

    fn power_step(&mut self, state: (Value, Value), base: Value, is_set: Value) -> (Value, Value) {
        let one = self.ir.small(base, 1);
        let factors = [state.0, self.ir.select(is_set, base, one)];
        factors.into_iter().fold(state, |(product, overflowed), factor| {
            let overflows = self.ir.overflows(Binary::Mul, product, factor);
            (
                self.ir.binary(Binary::Mul, product, factor),
                self.ir.binary(Binary::Or, overflowed, overflows),
            )
        })
    }
}
