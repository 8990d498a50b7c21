//! A float sum in fixed point, which does not depend on the order of its terms.
//!
//! Each term is cut to 62 bits below the top of its bin's largest term. That loses less than the
//! rounding of one float addition at that size would, and nothing if the sum in order is exact.

use crate::analysis::magnitudes;
use crate::ir::{Binary, Compare, Const, Copier, Scalar, Unary, Value};

/// Of the number of terms in a bin.
const COUNT_BITS: i128 = 32;
const LIMB_BITS: i128 = 31;
/// The span of one limb's values, with room for the carry from the other.
pub const LIMB_RANGE: i128 = 1 << (LIMB_BITS + 2);
/// Where the leading bit of the largest term goes.
const TOP: i128 = 2 * LIMB_BITS - 1;

fn fraction_bits(ty: Scalar) -> i128 {
    ty.fraction_bits().into()
}

/// The exponent of infinity and NaN.
fn special(ty: Scalar) -> i128 {
    (1 << (i128::from(ty.bits()) - 1 - fraction_bits(ty))) - 1
}

fn exponent_field(ir: &mut Copier, term: Value) -> Value {
    let (ty, bits) = (ir.ty(term), ir.bits(term));
    let field = ir.with(Binary::Shr, bits, fraction_bits(ty));
    let field = ir.cast(field, Scalar::U32);
    ir.with(Binary::And, field, special(ty))
}

/// The biased exponent, as 1 for a subnormal or `0.0`. It is 0 for `-0.0`, which changes no sum.
pub fn exponent(ir: &mut Copier, term: Value) -> Value {
    let (width, bits, field) = (ir.ty(term).bits(), ir.bits(term), exponent_field(ir, term));
    let is_identity = ir.is(bits, Compare::Equal, 1 << (width - 1));
    let exponent = ir.with(Binary::Max, field, 1);
    ir.select(is_identity, field, exponent)
}

/// The high and the low limb, each with the term's sign, given the greatest exponent in its bin.
pub fn limbs(ir: &mut Copier, term: Value, greatest: Value) -> [Value; 2] {
    let (ty, bits, field) = (ir.ty(term), ir.bits(term), exponent_field(ir, term));
    let is_positive = ir.is(bits, Compare::Less, 1 << (ty.bits() - 1));
    let fraction = ir.with(Binary::And, bits, (1 << fraction_bits(ty)) - 1);
    let (fraction, is_normal) = (ir.cast(fraction, Scalar::U64), ir.is_nonzero(field));
    let leading = ir.cast(is_normal, Scalar::U64);
    let leading = ir.with(Binary::Shl, leading, fraction_bits(ty));
    let digits = ir.binary(Binary::Or, leading, fraction);
    let digits = ir.with(Binary::Shl, digits, TOP - fraction_bits(ty));

    let own = ir.with(Binary::Max, field, 1);
    // A driver that rewrites floats may have given the first pass another term.
    let limit = ir.with(Binary::Max, greatest, 1);
    ir.guard(Compare::LessEqual, own, limit);
    let below = ir.binary(Binary::Sub, limit, own);
    let below = ir.with(Binary::Min, below, 63);
    let size = ir.binary(Binary::Shr, digits, below);
    [ir.with(Binary::Shr, size, LIMB_BITS), ir.with(Binary::And, size, (1 << LIMB_BITS) - 1)].map(
        |limb| {
            let negated = ir.unary(Unary::Neg, limb);
            ir.select(is_positive, limb, negated)
        },
    )
}

/// Leaves a term to the loop as written if enough of its like could overflow a bin in one order only.
pub fn guard_size(ir: &mut Copier, term: Value) {
    let ty = ir.ty(term);
    let limit = magnitudes::limit(Binary::Add, ty) / 2f64.powi(COUNT_BITS as i32);
    let size = magnitudes::size(ir, Binary::Add, term);
    let limit = ir.constant(Const::rounding(ty, limit));
    ir.guard(Compare::Less, size, limit);
}

/// The float that the sums of the limbs stand for. Infinity, NaN and huge terms are left to the loop as
/// written.
pub fn total(ir: &mut Copier, limbs: [Value; 2], greatest: Value, ty: Scalar) -> Value {
    let limit = ir.integer(Scalar::U32, special(ty) - COUNT_BITS - 2);
    ir.guard(Compare::Less, greatest, limit);
    let [high, low] = limbs.map(|limb| ir.cast(limb, Scalar::I64));
    let carry = ir.with(Binary::Shr, low, LIMB_BITS);
    let (high, low) =
        (ir.binary(Binary::Add, high, carry), ir.with(Binary::And, low, (1 << LIMB_BITS) - 1));

    // A small total is converted whole, since its limbs may all but cancel.
    let negated = ir.unary(Unary::Neg, high);
    let size = ir.binary(Binary::Max, high, negated);
    let is_small = ir.is(size, Compare::Less, 1 << LIMB_BITS);
    let shifted = ir.with(Binary::Shl, high, LIMB_BITS);
    let whole = ir.binary(Binary::Add, shifted, low);
    let [whole, high, low] = [whole, high, low].map(|integer| ir.cast(integer, ty));
    let high = times_power(ir, high, LIMB_BITS);
    let large = ir.binary(Binary::Add, high, low);
    let total = ir.select(is_small, whole, large);

    let scale = ir.cast(greatest, ty.unsigned());
    let scale = ir.with(Binary::Shl, scale, fraction_bits(ty));
    let (total, scale) = (times_power(ir, total, -TOP), ir.with_bits(scale, ty));
    ir.binary(Binary::Mul, total, scale)
}

fn times_power(ir: &mut Copier, value: Value, exponent: i128) -> Value {
    let power = Const::rounding(ir.ty(value), 2f64.powi(exponent as i32));
    let power = ir.constant(power);
    ir.binary(Binary::Mul, value, power)
}
