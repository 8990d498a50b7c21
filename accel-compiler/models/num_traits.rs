// `num-traits`. Methods that the numbers also have themselves are the built-in ones.

use std::num::{Integer, Number, Real};

pub trait Zero {
    fn zero() -> Self { 0 as Self }
    fn is_zero(&self) -> bool { *self == 0 as Self }
}
impl<T: Number> Zero for T {}

pub trait One {
    fn one() -> Self { 1 as Self }
    fn is_one(&self) -> bool { *self == 1 as Self }
}
impl<T: Number> One for T {}

pub fn zero<T>() -> T { Zero::zero() }
pub fn one<T>() -> T { One::one() }

// Exact for a float, and for an integer from an integer.
fn convert<A, B>(value: A) -> Option<B> { Conversion::convert(value) }
trait Conversion<A> {
    fn convert(value: A) -> Option<Self>;
}
impl<A: Number, B: Real> Conversion<A> for B {
    fn convert(value: A) -> Option<B> { Some(value as B) }
}
impl<A: Integer, B: Integer> Conversion<A> for B {
    fn convert(value: A) -> Option<B> { <B as TryFrom<A>>::try_from(value).ok() }
}
impl<A: Real, B: Integer> Conversion<A> for B {
    // The loop as written decides the values at and beyond the ends of the range.
    fn convert(value: A) -> Option<B> {
        let cast = value as B;
        std::intrinsics::guard(value > B::MIN as A - 1.0 && cast != B::MAX);
        Some(cast)
    }
}

pub trait NumCast: ToPrimitive {
    fn from<A>(value: A) -> Option<Self> { convert(value) }
}
impl<T: Number> NumCast for T {}
pub fn cast<A, B>(value: A) -> Option<B> { convert(value) }

macro_rules! primitives {
    ($($T:ident $to:ident $from:ident),*) => {
        pub trait ToPrimitive { $(fn $to(&self) -> Option<$T> { convert(*self) })* }
        pub trait FromPrimitive { $(fn $from(value: $T) -> Option<Self> { convert(value) })* }
    };
}
primitives!(
    f32 to_f32 from_f32, f64 to_f64 from_f64, i32 to_i32 from_i32, i64 to_i64 from_i64,
    u8 to_u8 from_u8, u32 to_u32 from_u32, u64 to_u64 from_u64, usize to_usize from_usize
);
impl<T: Number> ToPrimitive for T {}
impl<T: Number> FromPrimitive for T {}

pub trait AsPrimitive<B> {
    fn as_(self) -> B { self as B }
}
impl<A: Number, B> AsPrimitive<B> for A {}

pub trait Num: Zero + One {}
impl<T: Number> Num for T {}
pub trait NumAssign: Num {}
impl<T: Number> NumAssign for T {}
pub trait NumAssignOps {}
impl<T: Number> NumAssignOps for T {}

pub trait Bounded {
    fn min_value() -> Self { Self::MIN }
    fn max_value() -> Self { Self::MAX }
}
impl<T: Number> Bounded for T {}

pub trait PrimInt: Num + NumCast + Bounded {}
impl<T: Integer> PrimInt for T {}

pub trait Float: Num + NumCast {
    fn nan() -> Self { Self::NAN }
    fn infinity() -> Self { Self::INFINITY }
    fn neg_infinity() -> Self { Self::NEG_INFINITY }
    fn neg_zero() -> Self { -0.0 }
    fn epsilon() -> Self { Self::EPSILON }
    fn min_value() -> Self { Self::MIN }
    fn max_value() -> Self { Self::MAX }
    fn min_positive_value() -> Self { Self::MIN_POSITIVE }
}
impl<T: Real> Float for T {}

macro_rules! constants {
    ($($NAME:ident)*) => {
        pub trait FloatConst { $(fn $NAME() -> Self { std::f64::consts::$NAME as Self })* }
    };
}
constants!(PI TAU E SQRT_2 LN_2 LN_10 FRAC_1_PI FRAC_PI_2 FRAC_PI_4 FRAC_1_SQRT_2);
impl<T: Real> FloatConst for T {}

pub mod float { pub use crate::{Float, FloatConst}; }
pub mod identities { pub use crate::{One, Zero, one, zero}; }
pub mod cast { pub use crate::{AsPrimitive, FromPrimitive, NumCast, ToPrimitive, cast}; }
