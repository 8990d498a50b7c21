//! Rust's scalar types and operators in WGSL's.
//!
//! An integer of 8 or 16 bits lives in 32, extended as its sign says.

use super::driver_faults::{Operand, Operation, Side, hides_constant, widens_when_shared};
use super::library::Routine;
use super::writer::Writer;
use crate::ir::{Binary, Const, Scalar};
use std::num::FpCategory::{Normal, Zero};

/// The WGSL type that holds a value. Its name is the same in both languages.
pub fn register(ty: Scalar) -> Scalar {
    match ty {
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        Scalar::Usize => Scalar::U64,
        Scalar::Isize => Scalar::I64,
        _ => ty,
    }
}

/// The type that holds a value in workgroup memory.
pub fn shared(ty: Scalar) -> Scalar {
    if widens_when_shared(ty) { Scalar::U32 } else { register(ty) }
}

pub fn load_shared(place: &str, ty: Scalar) -> String {
    if widens_when_shared(ty) { format!("({place} != 0u)") } else { place.to_owned() }
}

pub fn store_shared(place: &str, value: &str, ty: Scalar) -> String {
    if widens_when_shared(ty) {
        format!("{place} = u32({value});")
    } else {
        format!("{place} = {value};")
    }
}

/// Cuts a register down to the values of `ty`.
pub fn wrapped(text: &str, ty: Scalar) -> String {
    match (ty.bits(), ty.is_signed()) {
        (32.., _) => text.to_owned(),
        _ if ty == Scalar::Bool => text.to_owned(),
        (bits, true) => format!("(({text} << {0}u) >> {0}u)", 32 - bits),
        (_, false) => format!("({text} & {}u)", ty.greatest()),
    }
}

fn reinterpreted(text: &str, from: Scalar, to: Scalar) -> String {
    if from == to { text.to_owned() } else { format!("bitcast<{to}>({text})") }
}

impl Writer<'_> {
    pub(super) fn constant(&self, constant: Const) -> String {
        let ty = constant.ty;
        self.note_type(ty);
        let has_literal = |class| matches!(class, Normal | Zero) && !hides_constant(constant);
        match (register(ty), constant.integer()) {
            (Scalar::Bool, _) => constant.to_string(),
            (Scalar::U32, Some(value)) => format!("{value}u"),
            (Scalar::I64, Some(value)) if value == ty.least() => format!("i64({} - 1)", value + 1),
            (Scalar::U64, Some(value)) => format!("u64({value}lu)"),
            (register, Some(value)) => format!("{register}({value})"),
            (Scalar::F32, _) if has_literal(f32::from_bits(constant.bits as u32).classify()) => {
                format!("({:e}f)", f32::from_bits(constant.bits as u32))
            }
            (Scalar::F64, _) if has_literal(f64::from_bits(constant.bits).classify()) => {
                format!("f64({:e}lf)", f64::from_bits(constant.bits))
            }

            _ => {
                let bits = self.constant(Const { ty: ty.unsigned(), bits: constant.bits });
                self.call(
                    Routine::FromBits(ty),
                    &[&format!("{bits} | {}(opaque_zero())", ty.unsigned())],
                )
            }
        }
    }

    /// Rust's `as`.
    pub(super) fn cast(&self, text: &str, from: Scalar, to: Scalar) -> String {
        let (source, target) = (register(from), register(to));
        if from == to {
            return text.to_owned();
        }
        self.note_type(to);
        if from == Scalar::Bool {
            return self.cast(&format!("u32({text})"), Scalar::U8, to);
        }
        if from.is_float() && to.bits() < 32 {
            let whole = self.cast(text, from, Scalar::I32);
            let clamped = format!("min(max({whole}, {}), {})", to.least(), to.greatest());
            return reinterpreted(&clamped, Scalar::I32, target);
        }
        if from.is_float() || to.is_float() {
            return self.call(Routine::Cast { from: source, to: target }, &[text]);
        }
        // WGSL extends by the target's sign, so width and sign change in two steps.
        let resized = match (target.bits(), source.is_signed()) {
            (32, false) => Scalar::U32,
            (32, true) => Scalar::I32,
            (_, false) => Scalar::U64,
            (_, true) => Scalar::I64,
        };
        let text = match (source, resized) {
            _ if resized == source => text.to_owned(),
            (Scalar::I32, Scalar::I64) => self.call(Routine::Extend, &[text]),
            _ => format!("{resized}({text})"),
        };
        let text = reinterpreted(&text, resized, target);
        if to.contains(from) { text } else { wrapped(&text, to) }
    }

    pub(super) fn binary(&self, op: Binary, a: &str, b: &str, ty: Scalar) -> String {
        let infix = |symbol: &str| format!("({a} {symbol} {b})");
        let outcome = match op {
            Binary::Add => wrapped(&infix("+"), ty),
            Binary::Sub => wrapped(&infix("-"), ty),
            Binary::Mul => wrapped(&infix("*"), ty),
            Binary::Shl => wrapped(&infix("<<"), ty),
            Binary::Shr => infix(">>"),
            Binary::And => infix("&"),
            Binary::Or => infix("|"),
            Binary::Xor => infix(if ty == Scalar::Bool { "!=" } else { "^" }),
            Binary::Div => self.call(Routine::Divide(register(ty)), &[a, b]),
            Binary::Rem => self.call(Routine::Remainder(register(ty)), &[a, b]),
            Binary::Min if ty.is_float() => self.call(Routine::Min(ty), &[a, b]),
            Binary::Max if ty.is_float() => self.call(Routine::Max(ty), &[a, b]),
            Binary::Min => format!("min({a}, {b})"),
            Binary::Max => format!("max({a}, {b})"),
        };
        self.shielded(outcome, ty, Operand::new(Operation::Arithmetic(op), Side::Outcome, ty))
    }

    /// The text of a `ty`, behind an optimisation barrier if some driver's fault asks for one.
    pub(super) fn shielded(&self, text: String, ty: Scalar, operand: Operand) -> String {
        match self.workarounds.needs_barrier(&operand) {
            true => self.call(Routine::Barrier(register(ty)), &[&text]),
            false => text,
        }
    }

    pub(super) fn overflows(&self, op: Binary, a: &str, b: &str, ty: Scalar) -> String {
        let a =
            &self.shielded(a.to_owned(), ty, Operand::new(Operation::OverflowTest, Side::Left, ty));
        let result = self.binary(op, a, b, register(ty));
        match (op, ty.is_signed()) {
            _ if ty.bits() < 32 => format!("({result} != {})", wrapped(&result, ty)),
            (Binary::Add, false) => format!("({result} < {a})"),
            (Binary::Sub, false) => format!("({a} < {b})"),
            (Binary::Add, true) => format!("((({a} ^ {result}) & ({b} ^ {result})) < 0)"),
            (Binary::Sub, true) => format!("((({a} ^ {b}) & ({a} ^ {result})) < 0)"),
            _ => self.call(Routine::MulOverflows(register(ty)), &[a, b]),
        }
    }

    /// A value from the two words that the host keeps it in.
    pub(super) fn unpacked(&self, low: &str, high: &str, ty: Scalar) -> String {
        self.note_type(ty);
        let (bits, width) = match ty.bits() {
            64 => (format!("((u64({high}) << 32u) | u64({low}))"), Scalar::U64),
            _ => (low.to_owned(), Scalar::U32),
        };
        match ty {
            Scalar::Bool => format!("({low} != 0u)"),
            Scalar::F32 | Scalar::F64 => self.call(Routine::FromBits(ty), &[&bits]),
            _ => reinterpreted(&bits, width, register(ty)),
        }
    }

    /// Those two words, as a `vec2<u32>`.
    pub(super) fn packed(&self, text: &str, ty: Scalar) -> String {
        let width = if ty.bits() == 64 { Scalar::U64 } else { Scalar::U32 };
        let bits = match ty.is_float() {
            true => self.call(Routine::ToBits(ty), &[text]),
            false => self.cast(text, ty, width),
        };
        match width {
            Scalar::U64 => format!("vec2(u32({bits}), u32({bits} >> 32u))"),
            _ => format!("vec2({bits}, 0u)"),
        }
    }
}
