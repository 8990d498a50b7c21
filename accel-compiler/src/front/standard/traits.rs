//! Which traits of `std` the scalars implement.

use crate::front::truth::Truth;
use crate::ir::Scalar;

/// Whether a derive of this name needs no import.
pub fn is_derive(name: &str) -> bool {
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"]
        .contains(&name)
}

pub fn is_operator(name: &str) -> bool {
    let name = name.strip_suffix("Assign").unwrap_or(name);
    "Add Sub Mul Div Rem Shl Shr BitAnd BitOr BitXor Neg Not".split(' ').any(|it| it == name)
}

/// `other` is the trait's argument, if that is a scalar.
pub fn scalar_implements(ty: Scalar, name: &str, other: Option<Scalar>) -> Truth {
    let Some(other) = other else { return Truth::Unknown };
    let is_number = ty != Scalar::Bool;
    Truth::from(match name.strip_suffix("Assign").unwrap_or(name) {
        "Clone" | "Copy" | "Debug" | "Default" | "Display" => true,
        "Eq" | "Ord" | "Hash" => !ty.is_float(),
        "PartialEq" | "PartialOrd" => other == ty,
        "Add" | "Sub" | "Mul" | "Div" | "Rem" | "Sum" | "Product" => is_number && other == ty,
        "BitAnd" | "BitOr" | "BitXor" | "Not" => !ty.is_float() && other == ty,
        "Shl" | "Shr" => ty.is_integer() && other.is_integer(),
        "Neg" => ty.is_float() || ty.is_integer() && ty.is_signed(),
        "From" => is_lossless(other, ty),
        "Iterator"
        | "DoubleEndedIterator"
        | "ExactSizeIterator"
        | "Deref"
        | "DerefMut"
        | "Index"
        | "IndexMut"
        | "Read"
        | "Write"
        | "Error"
        | "Future"
        | "Extend"
        | "Hasher"
        | "Drop" => false,
        _ => return Truth::Unknown,
    })
}

fn is_lossless(from: Scalar, to: Scalar) -> bool {
    use Scalar::{Bool, F32, F64, I16, Isize, U8, U16, Usize};
    match (from, to) {
        _ if from == to => true,
        (Bool, _) | (F32, F64) => true,
        (_, Usize) => matches!(from, U8 | U16),
        (_, Isize) => matches!(from, U8 | Scalar::I8 | I16),
        (Usize | Isize | F32 | F64, _) | (_, Bool) => false,
        _ => from.bits() < to.bits() && (to.is_float() || to.is_signed() || !from.is_signed()),
    }
}

/// How a method takes `self`, in the order of lookup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Receiver {
    Value,
    Shared,
    Unique,
}
