// `num-complex`. Each formula keeps the crate's order of operations, so the bits are the same.

use num_traits::{One, Zero};
use std::iter::{Product, Sum};
use std::num::{Number, Real};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Complex<T> {
    pub re: T,
    pub im: T,
}
pub type Complex32 = Complex<f32>;
pub type Complex64 = Complex<f64>;

pub fn c32<T>(re: T, im: T) -> Complex32 { Complex::new(Into::into(re), Into::into(im)) }
pub fn c64<T>(re: T, im: T) -> Complex64 { Complex::new(Into::into(re), Into::into(im)) }

impl<T> Complex<T> {
    pub const fn new(re: T, im: T) -> Self { Complex { re, im } }
}

impl<T: Number> Complex<T> {
    pub const ZERO: Self = Self::new(0 as T, 0 as T);
    pub const ONE: Self = Self::new(1 as T, 0 as T);
    pub const I: Self = Self::new(0 as T, 1 as T);

    pub fn i() -> Self { Self::I }
    pub fn norm_sqr(&self) -> T { self.re * self.re + self.im * self.im }
    pub fn l1_norm(&self) -> T { self.re.abs() + self.im.abs() }
    pub fn scale(&self, factor: T) -> Self { Self::new(self.re * factor, self.im * factor) }
    pub fn unscale(&self, divisor: T) -> Self { Self::new(self.re / divisor, self.im / divisor) }
    pub fn conj(&self) -> Self { Self::new(self.re, -self.im) }
    pub fn inv(&self) -> Self { self.conj().unscale(self.norm_sqr()) }
    pub fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }
    // The first factor is taken as it is: a product with one would turn an infinity into NaN.
    pub fn powu(&self, exponent: u32) -> Self {
        let (mut power, mut square, mut bits, mut is_first) = (Self::ONE, *self, exponent, true);
        while bits != 0 {
            if bits & 1 == 1 {
                power = if is_first { square } else { power * square };
                is_first = false;
            }
            bits >>= 1;
            if bits != 0 { square = square * square; }
        }
        power
    }
}

impl<T: Real> Complex<T> {
    pub fn is_nan(self) -> bool { self.re.is_nan() || self.im.is_nan() }
    pub fn is_finite(self) -> bool { self.re.is_finite() && self.im.is_finite() }
    pub fn is_infinite(self) -> bool { !self.is_nan() && !self.is_finite() }
    pub fn is_normal(self) -> bool {
        self.is_finite() && self.re.abs() >= T::MIN_POSITIVE && self.im.abs() >= T::MIN_POSITIVE
    }

    pub fn norm(self) -> T { self.re.hypot(self.im) }
    pub fn arg(self) -> T { self.im.atan2(self.re) }
    pub fn to_polar(self) -> (T, T) { (self.norm(), self.arg()) }
    pub fn cis(angle: T) -> Self { Self::new(angle.cos(), angle.sin()) }
    pub fn from_polar(radius: T, angle: T) -> Self { Self::cis(angle).scale(radius) }
    pub fn finv(self) -> Self {
        let norm = self.norm();
        self.conj().unscale(norm).unscale(norm)
    }
    pub fn fdiv(self, divisor: Self) -> Self { self * divisor.finv() }

    pub fn exp(self) -> Self {
        let (is_real, has_angle) = (self.im == 0.0, self.im.is_finite());
        if self.re == T::NEG_INFINITY && !has_angle {
            Self::ZERO
        } else if self.re == T::INFINITY && !has_angle {
            Self::new(self.re, T::NAN)
        } else if is_real && (self.re == T::INFINITY || self.re.is_nan()) {
            self
        } else {
            Self::from_polar(self.re.exp(), self.im)
        }
    }
    pub fn exp2(self) -> Self { Self::from_polar(self.re.exp2(), self.im * std::f64::consts::LN_2 as T) }
    pub fn expf(self, base: T) -> Self { Self::from_polar(base.powf(self.re), self.im * base.ln()) }
    pub fn ln(self) -> Self { Self::new(self.norm().ln(), self.arg()) }
    pub fn log(self, base: T) -> Self { Self::new(self.norm().log(base), self.arg() / base.ln()) }
    pub fn log2(self) -> Self { self.ln().unscale(std::f64::consts::LN_2 as T) }
    pub fn log10(self) -> Self { self.ln().unscale(std::f64::consts::LN_10 as T) }
    pub fn powf(self, exponent: T) -> Self {
        if exponent == 0.0 { Self::ONE } else { Self::from_polar(self.norm().powf(exponent), self.arg() * exponent) }
    }
    pub fn powc(self, exponent: Self) -> Self {
        if exponent == Self::ZERO { Self::ONE } else { (exponent * self.ln()).exp() }
    }

    // Roots of points on an axis need no angle.
    pub fn sqrt(self) -> Self {
        if self.im == 0.0 && self.re.is_sign_positive() {
            Self::new(self.re.sqrt(), self.im)
        } else if self.im == 0.0 {
            Self::new(0.0, (-self.re).sqrt().copysign(self.im))
        } else if self.re == 0.0 {
            let side = (self.im.abs() / 2.0).sqrt();
            Self::new(side, side.copysign(self.im))
        } else {
            Self::from_polar(self.norm().sqrt(), self.arg() / 2.0)
        }
    }
    pub fn cbrt(self) -> Self {
        let root_3 = (3 as T).sqrt();
        if self.im == 0.0 && self.re.is_sign_positive() {
            Self::new(self.re.cbrt(), self.im)
        } else if self.im == 0.0 {
            let half = (-self.re).cbrt() / 2.0;
            Self::new(half, (root_3 * half).copysign(self.im))
        } else if self.re == 0.0 {
            let half = self.im.abs().cbrt() / 2.0;
            Self::new(root_3 * half, half.copysign(self.im))
        } else {
            Self::from_polar(self.norm().cbrt(), self.arg() / 3.0)
        }
    }

    pub fn sin(self) -> Self { Self::new(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh()) }
    pub fn cos(self) -> Self { Self::new(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh()) }
    pub fn sinh(self) -> Self { Self::new(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin()) }
    pub fn cosh(self) -> Self { Self::new(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin()) }
    pub fn tan(self) -> Self {
        let twice = self + self;
        Self::new(twice.re.sin(), twice.im.sinh()).unscale(twice.re.cos() + twice.im.cosh())
    }
    pub fn tanh(self) -> Self {
        let twice = self + self;
        Self::new(twice.re.sinh(), twice.im.sin()).unscale(twice.re.cosh() + twice.im.cos())
    }
}

fn add<T>(a: Complex<T>, b: Complex<T>) -> Complex<T> { Complex::new(a.re + b.re, a.im + b.im) }
fn sub<T>(a: Complex<T>, b: Complex<T>) -> Complex<T> { Complex::new(a.re - b.re, a.im - b.im) }
fn mul<T>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
}
fn div<T>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).unscale(b.norm_sqr())
}
fn rem<T>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let quotient = div(a, b);
    sub(a, mul(b, sub(quotient, rem_real(quotient, 1 as T))))
}

fn add_real<T>(a: Complex<T>, b: T) -> Complex<T> { Complex::new(a.re + b, a.im) }
fn sub_real<T>(a: Complex<T>, b: T) -> Complex<T> { Complex::new(a.re - b, a.im) }
fn mul_real<T>(a: Complex<T>, b: T) -> Complex<T> { a.scale(b) }
fn div_real<T>(a: Complex<T>, b: T) -> Complex<T> { a.unscale(b) }
fn rem_real<T>(a: Complex<T>, b: T) -> Complex<T> { Complex::new(a.re % b, a.im % b) }

// Subtracting from zero is no negation: it never gives `-0.0`.
fn real_add<T>(a: T, b: Complex<T>) -> Complex<T> { add_real(b, a) }
fn real_sub<T>(a: T, b: Complex<T>) -> Complex<T> { sub(Complex::new(a, 0 as T), b) }
fn real_mul<T>(a: T, b: Complex<T>) -> Complex<T> { b.scale(a) }
fn real_div<T>(a: T, b: Complex<T>) -> Complex<T> {
    let mirrored = b.scale(a).unscale(b.norm_sqr());
    Complex::new(mirrored.re, 0 as T - mirrored.im)
}
fn real_rem<T>(a: T, b: Complex<T>) -> Complex<T> { rem(Complex::new(a, 0 as T), b) }

macro_rules! operator {
    ($Op:ident $op:ident $by:ident $L:ty, $R:ty) => {
        impl<T: Number> $Op<$R> for $L { type Output = Complex<T>; fn $op(self, right: $R) -> Complex<T> { $by(self, right) } }
        impl<T: Number> $Op<&$R> for $L { type Output = Complex<T>; fn $op(self, right: &$R) -> Complex<T> { $by(self, *right) } }
        impl<T: Number> $Op<$R> for &$L { type Output = Complex<T>; fn $op(self, right: $R) -> Complex<T> { $by(*self, right) } }
        impl<T: Number> $Op<&$R> for &$L { type Output = Complex<T>; fn $op(self, right: &$R) -> Complex<T> { $by(*self, *right) } }
    };
}
macro_rules! update {
    ($Op:ident $op:ident $by:ident $R:ty) => {
        impl<T: Number> $Op<$R> for Complex<T> { fn $op(&mut self, right: $R) { *self = $by(*self, right); } }
        impl<T: Number> $Op<&$R> for Complex<T> { fn $op(&mut self, right: &$R) { *self = $by(*self, *right); } }
    };
}
macro_rules! operators {
    ($($Op:ident $op:ident $Update:ident $assign:ident $by_real:ident $of_real:ident;)*) => {$(
        operator!($Op $op $op Complex<T>, Complex<T>);
        operator!($Op $op $by_real Complex<T>, T);
        operator!($Op $op $of_real T, Complex<T>);
        update!($Update $assign $op Complex<T>);
        update!($Update $assign $by_real T);
    )*};
}
operators! {
    Add add AddAssign add_assign add_real real_add;
    Sub sub SubAssign sub_assign sub_real real_sub;
    Mul mul MulAssign mul_assign mul_real real_mul;
    Div div DivAssign div_assign div_real real_div;
    Rem rem RemAssign rem_assign rem_real real_rem;
}

impl<T: Number> Neg for Complex<T> {
    type Output = Complex<T>;
    fn neg(self) -> Complex<T> { Complex::new(-self.re, -self.im) }
}
impl<T: Number> Neg for &Complex<T> {
    type Output = Complex<T>;
    fn neg(self) -> Complex<T> { -*self }
}

impl<T: Number> From<T> for Complex<T> {
    fn from(re: T) -> Self { Self::new(re, 0 as T) }
}
impl<T: Number> From<&T> for Complex<T> {
    fn from(re: &T) -> Self { Self::new(*re, 0 as T) }
}

impl<T: Number> Zero for Complex<T> {
    fn zero() -> Self { Self::ZERO }
    fn is_zero(&self) -> bool { *self == Self::ZERO }
}
impl<T: Number> One for Complex<T> {
    fn one() -> Self { Self::ONE }
    fn is_one(&self) -> bool { *self == Self::ONE }
}

impl<T: Number> Sum<Complex<T>> for Complex<T> {
    fn sum<I>(items: I) -> Self { items.fold(Self::ZERO, |total, item| add(total, item)) }
}
impl<T: Number> Sum<&Complex<T>> for Complex<T> {
    fn sum<I>(items: I) -> Self { items.fold(Self::ZERO, |total, item| add(total, *item)) }
}
impl<T: Number> Product<Complex<T>> for Complex<T> {
    fn product<I>(items: I) -> Self { items.fold(Self::ONE, |total, item| mul(total, item)) }
}
impl<T: Number> Product<&Complex<T>> for Complex<T> {
    fn product<I>(items: I) -> Self { items.fold(Self::ONE, |total, item| mul(total, *item)) }
}
