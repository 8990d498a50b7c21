//! Arithmetic in a [`Builder`]. An operand may be a whole expression: `ir.binary(Min, (Add, first, 1), count)`.

use super::Binary::{Add, Div, Max, Min, Mul, Sub};
use super::Compare::{Equal, Less, LessEqual};
use super::{
    Binary, Builder, Compare, Const, Fault, InputId, Op, Polynomial, Scalar, Unary, Value, VarId,
};

/// A value, a number, an input, a variable as it is now, or an operator with two operands.
pub trait Operand: Copy {
    /// A number takes the type of the operand beside it, or else `usize`.
    const IS_NUMBER: bool = false;

    fn compute(self, ir: &mut Builder, ty: Scalar) -> Value;
}

impl Operand for Value {
    fn compute(self, _: &mut Builder, _: Scalar) -> Value {
        self
    }
}

impl Operand for i128 {
    const IS_NUMBER: bool = true;

    fn compute(self, ir: &mut Builder, ty: Scalar) -> Value {
        if ty.is_float() {
            ir.constant(Const::rounding(ty, self as f64))
        } else {
            ir.integer(ty, self)
        }
    }
}

impl Operand for bool {
    fn compute(self, ir: &mut Builder, _: Scalar) -> Value {
        ir.constant(self.into())
    }
}

impl Operand for InputId {
    fn compute(self, ir: &mut Builder, _: Scalar) -> Value {
        ir.input(self)
    }
}

impl Operand for VarId {
    fn compute(self, ir: &mut Builder, _: Scalar) -> Value {
        ir.read(self)
    }
}

impl<A: Operand, B: Operand> Operand for (Binary, A, B) {
    fn compute(self, ir: &mut Builder, _: Scalar) -> Value {
        ir.binary(self.0, self.1, self.2)
    }
}

impl<A: Operand, B: Operand> Operand for (Compare, A, B) {
    fn compute(self, ir: &mut Builder, _: Scalar) -> Value {
        ir.compare(self.0, self.1, self.2)
    }
}

impl Builder {
    pub fn value(&mut self, a: impl Operand) -> Value {
        a.compute(self, Scalar::Usize)
    }

    fn pair<A: Operand>(&mut self, a: A, b: impl Operand) -> (Value, Value) {
        if A::IS_NUMBER {
            let b = self.value(b);
            return (a.compute(self, self.ty(b)), b);
        }
        let a = self.value(a);
        (a, b.compute(self, self.ty(a)))
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        self.op(Op::Const(constant), constant.ty)
    }

    pub fn integer(&mut self, ty: Scalar, value: i128) -> Value {
        self.constant(Const::wrapping(ty, value))
    }

    /// A small whole number of the same type as `like`.
    pub fn small(&mut self, like: Value, value: i8) -> Value {
        self.constant(Const::small(self.ty(like), value))
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = match op {
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => Scalar::U32,
            Unary::Neg | Unary::Not | Unary::ReverseBits => self.ty(a),
        };
        self.op(Op::Unary(op, a), ty)
    }

    pub fn not(&mut self, a: impl Operand) -> Value {
        let a = self.value(a);
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = match op {
            Binary::Shl | Binary::Shr => (self.value(a), b.compute(self, Scalar::U32)),
            _ => self.pair(a, b),
        };
        let quotient = (op == Div).then(|| self.exact_quotient(a, b)).flatten();
        quotient.unwrap_or_else(|| self.op(Op::Binary(op, a, b), self.ty(a)))
    }

    /// An unsigned sum or product that the caller knows not to wrap.
    pub fn exactly(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let value = self.binary(op, a, b);
        if *self.nest.op(value) == Op::Binary(op, a, b) && !self.ty(a).is_signed() {
            self.exact.insert(value);
        }
        value
    }

    /// Keeps `x / 2` linear where `x` goes in steps of 2.
    fn exact_quotient(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let by =
            self.nest.integer(divisor).filter(|&by| by > 0 && self.exact.contains(&dividend))?;
        match *self.nest.op(dividend) {
            Op::Binary(Mul, count, step) if self.nest.integer(step)? % by == 0 => {
                Some(self.binary(Mul, count, (Div, step, divisor)))
            }
            Op::Binary(Add, start, steps) => {
                let steps = self.exact_quotient(steps, divisor)?;
                Some(self.binary(Add, (Div, start, divisor), steps))
            }
            _ => None,
        }
    }

    /// `a - b` of integers, wrapping, and simplified if that leaves nothing that varies.
    pub fn difference(&mut self, a: Value, b: Value) -> Value {
        let (ty, mut expanded) = (self.ty(a), Vec::new());
        let [of_a, of_b] = [a, b].map(|value| Polynomial::of(&self.nest, value, &mut expanded));
        let simple = of_a.minus(&of_b).filter(|difference| {
            expanded.iter().all(|&value| !matches!(self.nest.op(value), Op::Cast(_)))
                && difference.atoms().all(|atom| self.nest.is_uniform(atom))
        });
        match simple {
            Some(simple) => self.sum_of(&simple, ty),
            None => self.binary(Sub, a, b),
        }
    }

    pub fn compare(&mut self, op: Compare, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = self.pair(a, b);
        match self.nest.integer(b).filter(|_| op == Equal && self.ty(a) == Scalar::Bool) {
            Some(0) => self.not(a),
            Some(_) => a,
            None => self.op(Op::Compare(op, a, b), Scalar::Bool),
        }
    }

    pub fn overflows(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Overflows(op, a, b), Scalar::Bool)
    }

    pub fn cast(&mut self, a: impl Operand, to: Scalar) -> Value {
        let a = self.value(a);
        self.op(Op::Cast(a), to)
    }

    /// A float's bits. Any other scalar stays as it is.
    pub fn bits(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        if ty.is_float() { self.op(Op::Bitcast(a), ty.unsigned()) } else { a }
    }

    /// The lesser or the greater of two indices is a minimum or a maximum, as bounds are.
    pub fn select(&mut self, test: impl Operand, a: impl Operand, b: impl Operand) -> Value {
        let (condition, (then, otherwise)) = (self.value(test), self.pair(a, b));
        if let Op::Compare(Less | LessEqual, low, high) = *self.nest.op(condition)
            && [[low, high], [high, low]].contains(&[then, otherwise])
            && self.ty(low).is_integer()
            && self.nest.is_arithmetic(condition)
        {
            return self.binary(if then == low { Min } else { Max }, low, high);
        }
        self.op(Op::Select(condition, then, otherwise), self.ty(then))
    }

    /// `a op b`, with a guard that it does not wrap.
    pub fn unwrapped(&mut self, op: Binary, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = self.pair(a, b);
        let wraps = self.overflows(op, a, b);
        self.rule_out(wraps);
        self.binary(op, a, b)
    }

    pub fn guard(&mut self, op: Compare, a: impl Operand, b: impl Operand) {
        let holds = self.compare(op, a, b);
        self.check(holds, Fault::Guard);
    }

    pub fn size(&mut self, count: i128) -> Value {
        self.integer(Scalar::Usize, count)
    }

    pub fn is_nonzero(&mut self, a: impl Operand) -> Value {
        self.not((Equal, a, 0))
    }

    /// `a.div_ceil(b)`, where `a + b` does not wrap.
    pub fn quotient_up(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.binary(Div, (Add, a, (Sub, b, 1)), b)
    }

    /// Undoes [`Builder::bits`].
    pub fn with_bits(&mut self, bits: Value, ty: Scalar) -> Value {
        if ty.is_float() { self.op(Op::Bitcast(bits), ty) } else { self.cast(bits, ty) }
    }

    pub fn input(&mut self, input: InputId) -> Value {
        self.op(Op::Input(input), self.nest.inputs[input].ty)
    }

    /// Has the loop run as written where the condition holds.
    pub fn rule_out(&mut self, trouble: impl Operand) {
        let is_safe = self.not(trouble);
        self.check(is_safe, Fault::Guard);
    }

    /// A polynomial, wrapping. What is added comes first, so that no step wraps unless a part of the whole does.
    pub fn sum_of(&mut self, polynomial: &Polynomial, ty: Scalar) -> Value {
        let (added, taken): (Vec<_>, Vec<_>) =
            polynomial.terms().rev().partition(|term| term.1 > 0);
        added.into_iter().chain(taken).fold(self.integer(ty, 0), |sum, (atoms, factor)| {
            let term = atoms.iter().fold(self.integer(ty, factor.abs()), |product, &atom| {
                let atom = self.cast(atom, ty);
                self.binary(Mul, product, atom)
            });
            self.binary(if factor < 0 { Sub } else { Add }, sum, term)
        })
    }
}
