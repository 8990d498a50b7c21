//! What the tests need of `f32` and `f64` alike.

use std::fmt::Debug;

pub trait Float: Copy + Debug + Default + Into<f64> {
    const WIDTH: u32;
    const FRACTION: u32;
    const BIAS: i32;

    fn nearest(value: f64) -> Self;
    /// Ignores the bits beyond the type's width.
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    /// The float whose bits are `steps` away.
    fn nudged(self, steps: i64) -> Self {
        Self::with_bits(self.bits().wrapping_add_signed(steps))
    }

    fn magnitude(self) -> u64 {
        self.bits() & (u64::MAX >> (65 - Self::WIDTH))
    }

    fn is_subnormal(self) -> bool {
        (1..1 << Self::FRACTION).contains(&self.magnitude())
    }

    /// A quiet NaN in place of a signalling one, for which `std` leaves some results open.
    fn quieted(self) -> Self {
        let quiet = u64::from(self.into().is_nan()) << (Self::FRACTION - 1);
        Self::with_bits(self.bits() | quiet)
    }

    /// How many floats apart two values are. All NaNs are alike. A difference in sign, or between
    /// a number and an infinity or NaN, is the greatest there is.
    fn ulps_from(self, other: Self) -> u64 {
        let (a, b): (f64, f64) = (self.into(), other.into());
        if a.is_nan() || b.is_nan() {
            return if a.is_nan() == b.is_nan() { 0 } else { u64::MAX };
        }
        if a.is_sign_negative() != b.is_sign_negative() || a.is_finite() != b.is_finite() {
            return u64::MAX;
        }
        self.magnitude().abs_diff(other.magnitude())
    }
}

macro_rules! float {
    ($float:ident, $bits:ident) => {
        impl Float for $float {
            const WIDTH: u32 = $bits::BITS;
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;

            fn nearest(value: f64) -> Self {
                value as _
            }

            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);
