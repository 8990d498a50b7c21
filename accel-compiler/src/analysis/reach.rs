//! A guess at whether a value's interval will be tight enough to prove anything at launch.
//!
//! Nothing rests on it but speed: whatever it leads us to assume is checked at launch.

use crate::ir::prelude::*;
use la_arena::ArenaMap;

/// Data of this many bits may well index a table.
pub const SHORT: u32 = 16;
/// A constant this large is a mask, a multiplier of a hash, or a marker.
const LARGE_CONSTANT: u64 = 1 << 24;

/// For each value, how many of its bits depend on more than indices, inputs and lengths.
pub struct Reach(ArenaMap<Value, u32>);

impl Reach {
    pub fn new(nest: &Nest) -> Self {
        let mut reach = Self(ArenaMap::new());
        let ranges: Vec<_> = nest.loops().map(|found| (found.label, found.range)).collect();
        // Operands are made before what uses them.
        for (value, definition) in nest.values.iter() {
            let bits = match definition.op {
                Op::Index(label) if let Some((_, range)) = ranges.iter().find(|r| r.0 == label) => {
                    reach.of(range.start).max(reach.of(range.end))
                }
                _ if !definition.ty.is_integer() => 0,
                _ => reach.operation(nest, &definition.op),
            };
            reach.0.insert(value, bits.min(definition.ty.bits()));
        }
        reach
    }

    pub fn of(&self, value: Value) -> u32 {
        self.0[value]
    }

    fn operation(&self, nest: &Nest, op: &Op) -> u32 {
        match *op {
            Op::Const(c) if (c.bits as i64).unsigned_abs() < LARGE_CONSTANT => 0,
            Op::Input(_) => 0,
            Op::Load(ref access) if let Storage::Table(_) = nest.arrays[access.array].storage => 0,
            Op::Unary(Unary::Neg | Unary::Not, a) => self.of(a),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros, _) => 6,
            Op::Cast(a) if !nest.ty(a).is_float() => self.of(a),
            Op::Select(_, a, b) => self.of(a).max(self.of(b)),
            Op::Binary(op, a, b) => self.binary(nest, op, a, b),
            _ => u32::MAX,
        }
    }

    pub fn binary(&self, nest: &Nest, op: Binary, a: Value, b: Value) -> u32 {
        let (left, right, is_signed) = (self.of(a), self.of(b), nest.ty(a).is_signed());
        let constant = nest.integer(b).unwrap_or(0).unsigned_abs();
        match op {
            Mul => left + right,
            Shl if left > 0 => left + constant as u32,
            Shr => left.saturating_sub(constant as u32),
            Div => left.saturating_sub(constant.max(1).ilog2()),
            Rem | And => left.min(right),
            Min if !is_signed => left.min(right),
            // A clamp.
            Min | Max
                if let Op::Binary(inner @ (Min | Max), _, bound) = *nest.op(a)
                    && inner != op =>
            {
                right.max(self.of(bound).min(left))
            }
            _ => left.max(right),
        }
    }
}
