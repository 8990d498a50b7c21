//! The methods of the number types, and their signatures.

use crate::ir::{Math, Scalar};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numeric {
    Math(Math),
    Arithmetic(Mode, Arithmetic),
    Min,
    Max,
    Clamp,
    Signum,
    Midpoint,
    AbsDiff,
    UnsignedAbs,
    DivCeil,
    NextMultipleOf,
    IsMultipleOf,
    IsPositive,
    IsNegative,
    IsPowerOfTwo,
    NextPowerOfTwo,
    Ilog2,
    Isqrt,
    CountOnes,
    CountZeros,
    LeadingZeros,
    TrailingZeros,
    LeadingOnes,
    TrailingOnes,
    ReverseBits,
    SwapBytes,
    RotateLeft,
    RotateRight,
    Recip,
    Fract,
    Log,
    SinCos,
    ToDegrees,
    ToRadians,
    ToBits,
    IsNan,
    IsFinite,
    IsInfinite,
    IsSignPositive,
    IsSignNegative,
}

/// What happens when the result does not fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// As the operators do: a panic where overflow is checked.
    Plain,
    Wrapping,
    Saturating,
    Overflowing,
    Checked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    DivEuclid,
    RemEuclid,
    Neg,
    Abs,
    Pow,
    Shl,
    Shr,
}

/// A type in a signature, in terms of the receiver's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Same,
    Fixed(Scalar),
    Unsigned,
    Pair,
    WithFlag,
    Optional,
}

const NAMES: &[(&str, Numeric)] = &[
    ("min", Numeric::Min),
    ("max", Numeric::Max),
    ("clamp", Numeric::Clamp),
    ("signum", Numeric::Signum),
    ("midpoint", Numeric::Midpoint),
    ("abs_diff", Numeric::AbsDiff),
    ("unsigned_abs", Numeric::UnsignedAbs),
    ("div_ceil", Numeric::DivCeil),
    ("next_multiple_of", Numeric::NextMultipleOf),
    ("is_multiple_of", Numeric::IsMultipleOf),
    ("is_positive", Numeric::IsPositive),
    ("is_negative", Numeric::IsNegative),
    ("is_power_of_two", Numeric::IsPowerOfTwo),
    ("next_power_of_two", Numeric::NextPowerOfTwo),
    ("ilog2", Numeric::Ilog2),
    ("isqrt", Numeric::Isqrt),
    ("count_ones", Numeric::CountOnes),
    ("count_zeros", Numeric::CountZeros),
    ("leading_zeros", Numeric::LeadingZeros),
    ("trailing_zeros", Numeric::TrailingZeros),
    ("leading_ones", Numeric::LeadingOnes),
    ("trailing_ones", Numeric::TrailingOnes),
    ("reverse_bits", Numeric::ReverseBits),
    ("swap_bytes", Numeric::SwapBytes),
    ("rotate_left", Numeric::RotateLeft),
    ("rotate_right", Numeric::RotateRight),
    ("recip", Numeric::Recip),
    ("fract", Numeric::Fract),
    ("log", Numeric::Log),
    ("sin_cos", Numeric::SinCos),
    ("to_degrees", Numeric::ToDegrees),
    ("to_radians", Numeric::ToRadians),
    ("to_bits", Numeric::ToBits),
    ("is_nan", Numeric::IsNan),
    ("is_finite", Numeric::IsFinite),
    ("is_infinite", Numeric::IsInfinite),
    ("is_sign_positive", Numeric::IsSignPositive),
    ("is_sign_negative", Numeric::IsSignNegative),
];

impl Numeric {
    pub fn from_name(name: &str) -> Option<Self> {
        let listed = NAMES.iter().find(|(known, _)| *known == name).map(|&(_, method)| method);
        listed.or_else(|| Self::arithmetic(name)).or_else(|| Math::from_name(name).map(Self::Math))
    }

    fn arithmetic(name: &str) -> Option<Self> {
        let (mode, rest) = match name.split_once('_') {
            Some(("wrapping", rest)) => (Mode::Wrapping, rest),
            Some(("saturating", rest)) => (Mode::Saturating, rest),
            Some(("overflowing", rest)) => (Mode::Overflowing, rest),
            Some(("checked", rest)) => (Mode::Checked, rest),
            _ => (Mode::Plain, name),
        };
        let operation = match rest {
            "div_euclid" => Arithmetic::DivEuclid,
            "rem_euclid" => Arithmetic::RemEuclid,
            "abs" => Arithmetic::Abs,
            "pow" => Arithmetic::Pow,
            // Without a prefix the rest belong to traits, which may not be those of `std`.
            _ if mode == Mode::Plain => return None,
            "add" => Arithmetic::Add,
            "sub" => Arithmetic::Sub,
            "mul" => Arithmetic::Mul,
            "div" => Arithmetic::Div,
            "rem" => Arithmetic::Rem,
            "neg" => Arithmetic::Neg,
            "shl" => Arithmetic::Shl,
            "shr" => Arithmetic::Shr,
            _ => return None,
        };
        Some(Self::Arithmetic(mode, operation))
    }

    /// Whether only some integers have the method, and not this one. Then it is a trait's.
    pub fn is_missing_from(self, ty: Scalar) -> bool {
        match self {
            Self::Min | Self::Max | Self::Clamp => false,
            _ if ty == Scalar::Bool => true,
            Self::Signum
            | Self::UnsignedAbs
            | Self::IsPositive
            | Self::IsNegative
            | Self::Arithmetic(_, Arithmetic::Abs) => ty.is_integer() && !ty.is_signed(),
            Self::DivCeil
            | Self::NextMultipleOf
            | Self::IsMultipleOf
            | Self::IsPowerOfTwo
            | Self::NextPowerOfTwo => ty.is_signed(),
            _ => false,
        }
    }

    /// The parameters after the receiver.
    pub fn parameters(self) -> Vec<Operand> {
        use Arithmetic::{Abs, Neg, Pow, Shl, Shr};
        match self {
            Self::Math(Math::Powi) => vec![Operand::Fixed(Scalar::I32)],
            Self::Math(function) => vec![Operand::Same; function.arity() - 1],
            Self::Arithmetic(_, Neg | Abs) => Vec::new(),
            Self::Arithmetic(_, Pow | Shl | Shr) | Self::RotateLeft | Self::RotateRight => {
                vec![Operand::Fixed(Scalar::U32)]
            }
            Self::Clamp => vec![Operand::Same; 2],
            Self::Arithmetic(..)
            | Self::Min
            | Self::Max
            | Self::Midpoint
            | Self::AbsDiff
            | Self::DivCeil
            | Self::NextMultipleOf
            | Self::IsMultipleOf
            | Self::Log => vec![Operand::Same],
            _ => Vec::new(),
        }
    }

    pub fn result(self) -> Operand {
        match self {
            Self::Arithmetic(Mode::Overflowing, _) => Operand::WithFlag,
            Self::Arithmetic(Mode::Checked, _) => Operand::Optional,
            Self::SinCos => Operand::Pair,
            Self::AbsDiff | Self::UnsignedAbs | Self::ToBits => Operand::Unsigned,
            Self::Ilog2
            | Self::CountOnes
            | Self::CountZeros
            | Self::LeadingZeros
            | Self::TrailingZeros
            | Self::LeadingOnes
            | Self::TrailingOnes => Operand::Fixed(Scalar::U32),
            Self::IsMultipleOf
            | Self::IsPositive
            | Self::IsNegative
            | Self::IsPowerOfTwo
            | Self::IsNan
            | Self::IsFinite
            | Self::IsInfinite
            | Self::IsSignPositive
            | Self::IsSignNegative => Operand::Fixed(Scalar::Bool),
            _ => Operand::Same,
        }
    }
}
