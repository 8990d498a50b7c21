//! The scalar types of generated programs.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
}

/// The types that an operation is defined for.
#[derive(Clone, Copy)]
pub enum Class {
    Any,
    Number,
    Integer,
    Signed,
    Unsigned,
    Float,
    Only(&'static [Ty]),
}

use Ty::*;

const ALL: [Ty; 13] = [Bool, I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize, F32, F64];

impl Class {
    pub fn types(self) -> &'static [Ty] {
        match self {
            Self::Any => &ALL,
            Self::Number => &ALL[1..],
            Self::Integer => &ALL[1..11],
            Self::Signed => &ALL[1..6],
            Self::Unsigned => &ALL[6..11],
            Self::Float => &ALL[11..],
            Self::Only(types) => types,
        }
    }
}

impl Ty {
    pub fn is(self, class: Class) -> bool {
        class.types().contains(&self)
    }

    pub fn bits(self) -> u32 {
        match self {
            Bool => 1,
            I8 | U8 => 8,
            I16 | U16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | Isize | Usize | F64 => 64,
        }
    }

    /// The signed counterpart of an unsigned integer.
    pub fn signed(self) -> Self {
        let position = Class::Unsigned.types().iter().position(|&ty| ty == self);
        position.map_or(self, |position| Class::Signed.types()[position])
    }

    /// The value, wrapped to fit.
    pub fn literal(self, value: i64) -> String {
        let unused = 64 - self.bits();
        let signed = value << unused >> unused;
        match self {
            Bool => (value & 1 == 1).to_string(),
            _ if self.is(Class::Unsigned) => {
                format!("{}{self}", (value as u64) << unused >> unused)
            }
            _ if signed < 0 => format!("({signed}{self})"),
            _ => format!("{signed}{self}"),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
