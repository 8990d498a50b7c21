//! Constants, kept as bits so that they can be compared and hashed.

use super::Scalar;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    pub ty: Scalar,
    /// An integer as `value as u64`; a float as `to_bits` gives it.
    pub bits: u64,
}

impl Const {
    /// `value as ty`, for an integer type or `bool`.
    pub fn wrapping(ty: Scalar, value: i128) -> Self {
        let span = ty.greatest() - ty.least() + 1;
        let wrapped = value.wrapping_sub(ty.least()).rem_euclid(span) + ty.least();
        Self { ty, bits: wrapped as u64 }
    }

    /// `value as ty`, for a float type.
    pub fn rounding(ty: Scalar, value: f64) -> Self {
        match ty {
            Scalar::F32 => Self::from(value as f32),
            _ => Self::from(value),
        }
    }

    /// A small whole number in any type.
    pub fn small(ty: Scalar, value: i8) -> Self {
        if ty.is_float() {
            Self::rounding(ty, value.into())
        } else {
            Self::wrapping(ty, value.into())
        }
    }

    pub fn integer(self) -> Option<i128> {
        match self.ty {
            Scalar::F32 | Scalar::F64 => None,
            ty if ty.is_signed() => Some((self.bits as i64).into()),
            _ => Some(self.bits.into()),
        }
    }

    pub fn float(self) -> Option<f64> {
        match self.ty {
            Scalar::F32 => Some(f32::from_bits(self.bits as u32).into()),
            Scalar::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

impl From<bool> for Const {
    fn from(value: bool) -> Self {
        Self { ty: Scalar::Bool, bits: value.into() }
    }
}

impl From<f32> for Const {
    fn from(value: f32) -> Self {
        Self { ty: Scalar::F32, bits: value.to_bits().into() }
    }
}

impl From<f64> for Const {
    fn from(value: f64) -> Self {
        Self { ty: Scalar::F64, bits: value.to_bits() }
    }
}

impl fmt::Display for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(f, "{}", self.bits == 1),
            Scalar::F32 => write!(f, "{:?}f32", f32::from_bits(self.bits as u32)),
            Scalar::F64 => write!(f, "{:?}f64", f64::from_bits(self.bits)),
            ty if ty.is_signed() => write!(f, "{}{ty}", self.bits as i64),
            ty => write!(f, "{}{ty}", self.bits),
        }
    }
}
