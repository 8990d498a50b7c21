//! Finds the value that a pure operation already has.
//!
//! Each rewrite starts by entering all the values of its nest, so this table neither copies operations nor
//! uses the hasher of `std`, which is slow unless it is optimised.

use super::{Definition, Op, Scalar, Value, number};
use la_arena::Arena;

/// Open addressing. Its length is a power of two, and at least half of it is empty.
#[derive(Default)]
pub(super) struct Numbering {
    slots: Box<[Option<Value>]>,
    count: usize,
}

impl Numbering {
    /// Of equal values, the last one counts.
    pub fn of(values: &Arena<Definition>) -> Self {
        let mut all = Self::with_room(values.len());
        for (value, definition) in values.iter() {
            if !definition.op.is_unknown() {
                all.enter(values, value, definition);
            }
        }
        all
    }

    fn with_room(count: usize) -> Self {
        Self { slots: vec![None; (2 * count + 64).next_power_of_two()].into(), count: 0 }
    }

    /// The value of the same operation, which is made if there is none.
    pub fn value(&mut self, values: &mut Arena<Definition>, definition: Definition) -> Value {
        if 2 * self.count >= self.slots.len() {
            let old = std::mem::replace(self, Self::with_room(self.count));
            old.slots.into_iter().flatten().for_each(|it| self.enter(values, it, &values[it]));
        }
        let at = self.slot(values, &definition);
        *self.slots[at].get_or_insert_with(|| {
            self.count += 1;
            values.alloc(definition)
        })
    }

    fn enter(&mut self, values: &Arena<Definition>, value: Value, definition: &Definition) {
        self.slots[self.slot(values, definition)] = Some(value);
        self.count += 1;
    }

    /// The one that has it, or else an empty one.
    fn slot(&self, values: &Arena<Definition>, Definition { op, ty, .. }: &Definition) -> usize {
        let mut at = hash(op, *ty) % self.slots.len();
        while let Some(known) = self.slots[at]
            && let known = &values[known]
            && (known.ty != *ty || known.op != *op)
        {
            at = (at + 1) % self.slots.len();
        }
        at
    }
}

fn hash(op: &Op, ty: Scalar) -> usize {
    let pair = |a: Value, b: Value| (number(a) as u64) << 24 ^ number(b) as u64;
    let (kind, operands) = match *op {
        Op::Const(constant) => (0, constant.bits ^ constant.bits >> 32),
        Op::Input(input) => (1, number(input) as u64),
        Op::Unary(_, a) | Op::Cast(a) | Op::Bitcast(a) => (2, number(a) as u64),
        Op::Select(a, b, _) | Op::Overflows(_, a, b) | Op::Compare(_, a, b) => (3, pair(a, b)),
        Op::Binary(op, a, b) => (4 + op as u64, pair(a, b)),
        _ => (3, op.operands().first().map_or(0, |&a| number(a) as u64)),
    };
    ((operands << 8 ^ kind << 4 ^ ty as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
}
