//! The scalar types, which are the only types of the IR.

use std::fmt;

macro_rules! scalars {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// A primitive number type of Rust, or `bool`. `usize` and `isize` are 64 bits wide.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Scalar { $($variant,)* }

        impl Scalar {
            pub const ALL: [Self; 13] = [$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The width in memory.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

scalars! {
    Bool "bool" 8,
    U8 "u8" 8, U16 "u16" 16, U32 "u32" 32, U64 "u64" 64, Usize "usize" 64,
    I8 "i8" 8, I16 "i16" 16, I32 "i32" 32, I64 "i64" 64, Isize "isize" 64,
    F32 "f32" 32, F64 "f64" 64,
}

impl Scalar {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ty| ty.name() == name)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// The stored bits of a float's significand.
    pub fn fraction_bits(self) -> u32 {
        if self == Self::F32 { 23 } else { 52 }
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize)
    }

    /// The unsigned integer of the same width.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Bool | Self::U8 | Self::I8 => Self::U8,
            Self::U16 | Self::I16 => Self::U16,
            Self::U32 | Self::I32 | Self::F32 => Self::U32,
            Self::U64 | Self::I64 | Self::F64 => Self::U64,
            Self::Usize | Self::Isize => Self::Usize,
        }
    }

    /// The least value of an integer type or `bool`.
    pub fn least(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    /// The greatest value of an integer type or `bool`.
    pub fn greatest(self) -> i128 {
        match self {
            Self::Bool => 1,
            _ => (1 << (self.bits() - u32::from(self.is_signed()))) - 1,
        }
    }

    /// Whether every value of the integer type or `bool` `other` is a value of this one.
    pub fn contains(self, other: Self) -> bool {
        self.least() <= other.least() && other.greatest() <= self.greatest()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
