//! The operations that expressions are built from, by the type of their result.
//!
//! `Generator::fill` explains the holes. Floats keep clear of the contract's exceptions: `flush_`
//! zeroes whatever could lead to a subnormal, `+ 0.0` settles the sign of a zero, and `number_`
//! replaces a NaN before its bits are looked at.

use crate::ty::Class::{self, *};
use crate::ty::Ty::*;

pub type Forms = &'static [(Class, &'static [&'static str])];

/// These never panic.
#[rustfmt::skip]
pub const TOTAL: Forms = &[
    (Any, &[
        "(if $B { $T } else { $T })", "[$T, $T, $T][$Z % 3]", "($T, $N).0", "$B.then_some($T).unwrap_or($T)",
        "(match $I { 0 => $T, 1 | 5 => $T, 2..=9 if $B => $T, _ => $T })",
        "(match ($B, $B) { (true, false) => $T, (_, true) => $T, _ => $T })",
    ]),
    (Number, &["($I as $t)", "($I as $t)", "($B as u8 as $t)"]),
    (Integer, &[
        "($F as $t)", "($T & $T)", "($T | $T)", "($T ^ $T)", "(!$T)", "($T ^ 21)", "($T & 127)",
        "($T / 3)", "($T % 10)", "($T >> 3)", "($T << 5)", "($T << ($U % $b))", "($T >> ($I & 7))",
        "($T / (($T & 63) + 1))", "($T % $T.max(1))", "(($T & 7) * ($T & 15) + ($T & 3))",
        "(($T & 31 | 32) - ($T & 31))", "$T.wrapping_add($T)", "$T.wrapping_add($T)", "$T.wrapping_sub($T)",
        "$T.wrapping_mul($T)", "$T.wrapping_mul($T)", "$T.wrapping_neg()", "$T.wrapping_shl($U)", "$T.wrapping_shr($U)",
        "$T.wrapping_div($T | 1)", "$T.wrapping_rem($T | 1)", "$T.wrapping_rem_euclid($T | 1)",
        "$T.wrapping_pow($U % 7)", "$T.saturating_add($T)", "$T.saturating_sub($T)", "$T.saturating_mul($T)",
        "$T.saturating_pow(3)", "$T.checked_add($T).unwrap_or($T)", "$T.checked_mul($T).map_or($T, |m| m ^ 1)",
        "$T.checked_div($T).unwrap_or_default()", "$T.checked_shl($U).unwrap_or($T)",
        "$T.checked_div_euclid($T).unwrap_or(2)", "$T.overflowing_sub($T).0", "$T.min($T)", "$T.max($T)",
        "std::cmp::max($T, $T)", "$T.clamp(2, 100)", "$T.midpoint($T)", "$T.rotate_left($U)", "$T.rotate_right($U)",
        "$T.swap_bytes()", "$T.reverse_bits()", "$T.rem_euclid(7)", "$T.max(0).isqrt()",
        "$t::try_from($I).unwrap_or($T)", "$t::from($B)", "($I.count_ones() as $t)", "($I.leading_zeros() as $t)",
        "($I.trailing_zeros() as $t)", "($I.max(1).ilog2() as $t)",
    ]),
    (Signed, &["$T.wrapping_abs()", "$T.saturating_neg()", "$T.signum()", "(-($T >> 1))", "($T / -7)", "($T >> 1).abs()", "$T.div_euclid(-3)"]),
    (Unsigned, &["$T.abs_diff($T)", "$S.abs_diff($S)", "$S.unsigned_abs()", "$T.div_ceil($T.max(1))", "($T >> 1).next_power_of_two()"]),
    (Only(&[U32]), &["number_f32($3).to_bits()", "u32::from_be_bytes($T.to_le_bytes())"]),
    (Only(&[U64]), &["number_f64($6).to_bits()", "($U as u64 * $U as u64)"]),
    (Only(&[Usize, Isize]), &["(($T & 0xffff_ffff) + ($T & 0xffff_ffff))", "(($T & 0xfffff) * 0x10001)", "(($T & 0xff) << 31)"]),
    (Float, &[
        "($T + $T)", "($T + $T)", "($T - $T)", "(-$T)", "($T % $T)", "($T * 3.0)", "($T + 0.1)", "flush_$t($F as $t)",
        "flush_$t($T * $T)", "flush_$t($T / $T)", "flush_$t($T * $T + $T)", "flush_$t($T * $T - $T * $T)",
        "flush_$t($T / 3.0)", "flush_$t($T.mul_add($T, $T))", "flush_$t($T.powi(2))", "flush_$t($T.recip())",
        "flush_$t($T.to_radians())", "flush_$t($T.div_euclid($T))", "$T.rem_euclid($T)", "$T.abs()", "$T.sqrt()",
        "$T.signum()", "$T.floor()", "$T.ceil()", "$T.trunc()", "$T.round()", "$T.round_ties_even()", "$T.fract()",
        "($T.min($T) + 0.0)", "($T.max($T) + 0.0)", "$T.clamp(-1.5, 200.0)", "$T.copysign(number_$t($T))",
    ]),
    (Only(&[Bool]), &[
        "(!$T)", "($T && $T)", "($T || $T)", "($T ^ $T)", "($T & $T)", "($T | $T)", "($I & 1 == 0)", "($I % 3 != 1)",
        "$F.is_nan()", "$F.is_finite()", "$F.is_infinite()", "number_f32($3).is_sign_negative()",
        "matches!($I, 1 | 4..=8)", "$U.is_power_of_two()", "$Z.is_multiple_of($Z)", "$U.overflowing_add($U).1",
    ]),
];

/// What a GPU has instructions for, and so merges in twos and threes. Overflow must wrap.
#[rustfmt::skip]
pub const FUSIBLE: Forms = &[
    (Integer, &[
        "($T + $T)", "($T - $T)", "($T * $T)", "$T.wrapping_neg()", "(!$T)", "($T & $T)", "($T | $T)", "($T ^ $T)",
        "$T.min($T)", "$T.max($T)", "($T << 1)", "($T << 4)", "($T << ($b / 2))", "($T << ($b - 8))", "($T >> 1)",
        "($T >> ($b / 2))", "($T >> ($b - 8))", "($T >> ($b - 1))", "($T << $T)", "($T >> $T)", "($T * 3)", "($T + 1)",
        "($T & 1)", "($T % 2)", "($T / 2)", "($T * $T + $T)", "(1 as $t).rotate_right(6)",
        "($T / 7)", "($T % 7)", "($T / 4)", "($T % 4)", "($T as u8 as $t)", "($T as i8 as $t)", "($T as u16 as $t)",
        "($T as i16 as $t)", "($T.abs_diff($T) as $t)", "$T.saturating_add($T)", "$T.saturating_sub($T)",
        "$t::from($T < $T)", "(if $T < $T { $T } else { $T })", "(if $T == 0 { $T } else { $T })", "$T.max(0)",
        "$T.clamp(0, 127)", "$T.rotate_left(5)", "($T.leading_zeros() as $t)", "($T.count_ones() as $t)",
        "(($T as i64 * $T as i64 >> 32) as $t)", "(($T as u64 + $T as u64 >> 1) as $t)",
    ]),
    (Signed, &["$T.wrapping_abs()", "$T.signum()", "$T.rem_euclid(7)"]),
    // No guard stands between these steps. `harness::Watched` finds the exceptions on the host.
    (Float, &[
        "($T + $T)", "($T - $T)", "($T * $T)", "($T / $T)", "($T % $T)",
        "(($T * $T) + $T)", "($T - ($T * $T))", "$T.mul_add($T, $T)",
        "(-$T)", "$T.abs()", "$T.sqrt()", "$T.recip()", "$T.powi(2)", "$T.signum()",
        "$T.floor()", "$T.ceil()", "$T.trunc()", "$T.round()", "$T.round_ties_even()", "$T.fract()",
        "$T.watched_min($T)", "$T.watched_max($T)", "$T.watched_max(0.0)", "$T.watched_min(1.0)",
        "$T.clamp(0.0, 1.0)", "$T.clamp(-1.0, 1.0)", "$T.watched_max(0.0).watched_min(1.0)", "$T.copysign($T.watched_bits())",
        // What would be an identity for real numbers.
        "($T + 0.0)", "($T - 0.0)", "(0.0 - $T)", "($T * 0.0)", "($T * 1.0)", "($T * -1.0)", "($T * 2.0)", "($T / 1.0)",
        "($T * 0.5)", "($T / 4.0)", "($T / 3.0)", "($T % 1.0)", "($T % 2.0)",
        "($T + 0.1)", "($T + 0.5).floor()", "(($T + 12582912.0) - 12582912.0)", "($T * 3.0 * 0.1)",
        "({ let p = $T; p - p })", "({ let p = $T; p / p })", "({ let p = $T; p + p + p })", "({ let p = $T; (p * p).sqrt() })",
        "({ let (p, q) = ($T, $T); ((p + q) - q) })", "({ let (p, q) = ($T, $T); ((p * q) / q) })",
        "({ let (p, q) = ($T, $T); (p + ((q - p) * $T)) })",
        // What looks like a minimum or an absolute value.
        "({ let (p, q) = ($T, $T); if p < q { p } else { q } })", "({ let (p, q) = ($T, $T); if p >= q { p } else { q } })",
        "({ let (p, q) = ($T, $T); if !(p <= q) { p } else { q } })", "({ let (p, q) = ($T, $T); if p == q { p } else { q } })",
        "({ let p = $T; if p < 0.0 { -p } else { p } })", "({ let p = $T; if p > 0.0 { p } else { 0.0 } })",
        "({ let p = $T; if p > 1.0 { 1.0 } else if p < 0.0 { 0.0 } else { p } })",
        "(if $T < $T { $T } else { $T })", "(if $T != $T { $T } else { $T })", "(if ($T - $T) >= 0.0 { $T } else { $T })",
        "(if $T <= $T || $T > $T { $T } else { $T })", "(if $T.is_nan() { $T } else { $T })", "(if $T.is_finite() { $T } else { $T })",
        "(if $T.watched_bits().is_sign_negative() { $T } else { $T })", "(($T < $T) as u8 as $t)",
        "($T as i32 as $t)", "($T as u32 as $t)", "($T as u8 as $t)", "($T as i16 as $t)", "($T as i64 as $t)", "($T as u64 as $t)",
        "($T as i32 as u8 as $t)", "(($T as u32 >> 8) as u8 as $t)", "(($T as i32).wrapping_neg() as $t)", "(($T as i32).wrapping_abs() as $t)",
        "(($T as f32) as $t)", "((($T as f64 * $T as f64) as f32) as $t)", "(($T as f64 + $T as f64) as $t)",
        "$t::from_bits($T.watched_bits().to_bits() & !0xfff)", "$t::from_bits($T.watched_bits().to_bits() ^ 1 << ($b - 1))",
        "(($T.watched_bits().to_bits() >> ($b - 9)) as $t)",
    ]),
];

/// These panic on overflow, if that is checked.
#[rustfmt::skip]
pub const OVERFLOWING: Forms = &[
    (Integer, &["($T + $T)", "($T + $T)", "($T - $T)", "($T * $T)", "($T + 1)", "($T << $I)", "($T >> $I)", "$T.pow(2)"]),
    (Signed, &["(-$T)", "$T.abs()"]),
    (Unsigned, &["$T.next_power_of_two()"]),
];

/// These panic for some operands.
#[rustfmt::skip]
pub const PARTIAL: Forms = &[
    (Any, &["[$T, $T, $T][$Z % 4]", "$B.then_some($T).unwrap()"]),
    (Integer, &[
        "($T / $T)", "($T % $T)", "$T.rem_euclid($T)", "$T.checked_add($T).unwrap()", "($I.ilog2() as $t)",
        "$T.checked_mul($T).expect(\"too large\")", "$t::try_from($I).unwrap()", "$T.clamp($T, $T)",
    ]),
];

/// Comparisons, by the type of their operands.
pub const COMPARISONS: &[&str] =
    &["($T < $T)", "($T <= $T)", "($T > $T)", "($T >= $T)", "($T == $T)", "($T != $T)"];

/// The helpers that the forms of floats call.
pub const FLOAT_HELPERS: &[&str] = &[
    "fn flush_$t(x: $t) -> $t { if x.abs() < 1e-9 { 0.0 } else { x } }",
    "fn number_$t(x: $t) -> $t { if x.is_nan() { 1.0 } else { x } }",
];
