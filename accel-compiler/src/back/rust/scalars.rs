//! Scalars and their operators as Rust text that cannot panic.

use crate::ir::{Binary, Const, Scalar};

/// The runtime's name for a type.
pub fn type_name(ty: Scalar) -> String {
    format!("__rt::Type::{ty:?}")
}

pub fn constant(constant: Const) -> String {
    match constant.ty {
        Scalar::F32 | Scalar::F64 => format!("{}::from_bits({})", constant.ty, constant.bits),
        // On a 32-bit target no kernel with these types runs, but it must compile.
        Scalar::Usize | Scalar::Isize => format!("({}u64 as {})", constant.bits, constant.ty),
        _ => format!("({constant})"),
    }
}

pub fn from_bits(bits: &str, ty: Scalar) -> String {
    match ty {
        Scalar::Bool => format!("({bits} != 0)"),
        Scalar::F32 | Scalar::F64 => format!("{ty}::from_bits({bits} as {})", ty.unsigned()),
        _ => format!("({bits} as {ty})"),
    }
}

pub fn to_bits(value: &str, ty: Scalar) -> String {
    if ty.is_float() {
        format!("({ty}::to_bits({value}) as u64)")
    } else {
        format!("({value} as u64)")
    }
}

/// The name of an arithmetic operator in the methods of integers.
pub fn stem(op: Binary) -> String {
    format!("{op:?}").to_lowercase()
}

pub fn binary(op: Binary, a: &str, b: &str, ty: Scalar) -> String {
    let symbol = match op {
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Min | Binary::Max if ty.is_float() => {
            return format!("{ty}::{}({a}, {b})", stem(op));
        }
        Binary::Min | Binary::Max => return format!("::core::cmp::Ord::{}({a}, {b})", stem(op)),
        Binary::Add if ty.is_float() => "+",
        Binary::Sub if ty.is_float() => "-",
        Binary::Mul if ty.is_float() => "*",
        Binary::Div if ty.is_float() => "/",
        Binary::Rem if ty.is_float() => "%",
        _ => return format!("{ty}::wrapping_{}({a}, {b})", stem(op)),
    };
    format!("({a} {symbol} {b})")
}
