//! WGSL routines that give Rust's answers where WGSL and drivers do not. `docs/floats.md` is their
//! contract.
//!
//! The shader that includes them supplies `fn opaque_zero() -> u32`, a zero that the driver cannot
//! know. The runtime defines `is_trusted`: whether floats are marked and the driver is known to keep to the
//! marks, so that `fma` is fused and `min` and `max` pass over a NaN. A routine on 32-bit types uses no wider type.
//! The shader also makes its float zeros from `opaque_zero()`.
//!
//! The `.wgsl` files hold top-level definitions whose names start with `rs_`, and comments on lines
//! of their own. A name that ends in `_FLOAT`, `_UINT` or `_SINT` is generic over the width: those
//! words stand for its types, and `WIDTH`, `FRACTION` and `BIAS` for the bits of a value, the stored
//! bits of a significand and the bias of an exponent.
//!
//! The built-in `fma` may or may not fuse, and may take subnormals for zero where all else keeps them.
//! The built-in `/` may be 2.5 ulp off. The routines allow for all that. Only `powi` and the float
//! remainder loop, since some drivers limit the trips that a shader makes in all.

mod definitions;
#[cfg(test)]
mod tests;

use crate::ir::{Math, Scalar};
use std::collections::BTreeSet;

/// A function of the library. Its types are among `i32`, `u32`, `i64`, `u64`, `f32` and `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Routine {
    /// A method of a float type.
    Math(Math, Scalar),
    /// `/`. For integers, the caller rules out a zero divisor and `MIN / -1`.
    Divide(Scalar),
    /// `1.0 / x` of `f32`.
    Reciprocal,
    /// Those two of `f32`, where the divisor is a square root.
    DivideByRoot,
    ReciprocalOfRoot,
    /// `a * b + c` of floats, with one rounding or two.
    Fused(Scalar),
    /// `mul_add` of factors that have just been loaded.
    MulAddLoaded(Scalar),
    /// `%`, on the same terms.
    Remainder(Scalar),
    /// `min` of floats.
    Min(Scalar),
    /// `max` of floats.
    Max(Scalar),
    /// `as`, where at least one side is a float.
    Cast {
        from: Scalar,
        to: Scalar,
    },
    /// The same integer, hidden from the driver's optimiser.
    Barrier(Scalar),
    /// From `i32` to `i64`.
    Extend,
    /// From an unsigned integer to `u32`.
    CountOnes(Scalar),
    /// From an unsigned integer to `u32`.
    LeadingZeros(Scalar),
    /// From an unsigned integer to `u32`.
    TrailingZeros(Scalar),
    /// Of an unsigned integer.
    ReverseBits(Scalar),
    /// Whether the product of two integers overflows.
    MulOverflows(Scalar),
    /// To this float type from the unsigned integer of its width.
    FromBits(Scalar),
    /// From this float type to the unsigned integer of its width.
    ToBits(Scalar),
    /// The bits of a float without its sign.
    Magnitude(Scalar),
    /// Of a float, by its bits.
    IsNan(Scalar),
    /// Likewise.
    IsFinite(Scalar),
    /// Likewise.
    IsInfinite(Scalar),
}

impl Routine {
    /// Whether it has a loop.
    pub(crate) fn loops(self) -> bool {
        matches!(self, Self::Math(Math::Powi, _))
            || matches!(self, Self::Remainder(ty) if ty.is_float())
    }

    /// The WGSL function to call.
    pub(crate) fn name(self) -> String {
        let (stem, ty) = match self {
            Self::Math(function, ty) => (function.name(), ty),
            Self::Divide(ty) => ("divide", ty),
            Self::Reciprocal => ("reciprocal", Scalar::F32),
            Self::DivideByRoot => ("divide_by_root", Scalar::F32),
            Self::ReciprocalOfRoot => ("reciprocal_of_root", Scalar::F32),
            Self::Fused(ty) => ("fused", ty),
            Self::MulAddLoaded(ty) => ("mul_add_loaded", ty),
            Self::Remainder(ty) => ("remainder", ty),
            Self::Min(ty) => ("min", ty),
            Self::Max(ty) => ("max", ty),
            Self::Cast { from, to } if from.is_float() => (&*format!("to_{to}"), from),
            Self::Cast { from, to } => (&*format!("from_{from}"), to),
            Self::Barrier(ty) => ("barrier", ty),
            Self::Extend => ("extend", Scalar::I64),
            Self::CountOnes(ty) => ("count_ones", ty),
            Self::LeadingZeros(ty) => ("leading_zeros", ty),
            Self::TrailingZeros(ty) => ("trailing_zeros", ty),
            Self::ReverseBits(ty) => ("reverse_bits", ty),
            Self::MulOverflows(ty) => ("mul_overflows", ty),
            Self::FromBits(ty) => ("from_bits", ty),
            Self::ToBits(ty) => ("to_bits", ty),
            Self::Magnitude(ty) => ("magnitude", ty),
            Self::IsNan(ty) => ("is_nan", ty),
            Self::IsFinite(ty) => ("is_finite", ty),
            Self::IsInfinite(ty) => ("is_infinite", ty),
        };
        format!("{}{stem}_{ty}", definitions::PREFIX)
    }
}

/// The definitions that `routines` need, in an order that does not depend on theirs, and the types in them.
pub(crate) fn source(routines: impl IntoIterator<Item = Routine>) -> (String, BTreeSet<Scalar>) {
    let (all, types) = definitions::closure(routines.into_iter().map(Routine::name).collect());
    (all.into_iter().map(|text| text + "\n\n").collect(), types)
}

/// The same definitions one by one.
pub(crate) fn definitions(routines: impl IntoIterator<Item = Routine>) -> Vec<String> {
    definitions::closure(routines.into_iter().map(Routine::name).collect()).0
}
