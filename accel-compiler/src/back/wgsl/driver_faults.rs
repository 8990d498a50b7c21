//! The faults of drivers that every shader is written around, since it is made before its driver is known.
//!
//! To avoid a new one, add a row to [`FAULTS`] and a case to `tests/loops/drivers.rs`. Faults that depend on
//! the adapter have a table of the same name in the runtime.

use crate::ir::{Binary, Compare, Const, Nest, Op, Scalar, Unary, Value};
use Operation::{Arithmetic, Comparison, FlatLoopEnd, Negation, OverflowTest, Packing};
use Side::{Left, Outcome, Right};
use Workaround::{Barrier, Flatten, HideConstant, WidenWhenShared};

enum Workaround {
    /// Passes such an integer through an optimisation barrier.
    Barrier(fn(&Operand, &Workarounds) -> bool),
    /// Makes such a constant from a parameter.
    HideConstant(fn(Const) -> bool),
    /// Predicates a function that would nest deeper.
    Flatten(usize),
    /// Keeps this type in a whole word in workgroup memory.
    WidenWhenShared(Scalar),
}

const FAULTS: &[Workaround] = &[
    // lavapipe 22 folds `x + 0.0`, `0.0 - x` and `x * 0.0`, and gets the sign of zero wrong.
    HideConstant(|constant| constant.bits << (65 - constant.ty.bits()) == 0),
    // lavapipe runs the wrong statements beyond 80 levels. The rest are for the entry point and the library.
    Flatten(56),
    // It would also unroll a predicated loop whose trips it could count, a level for each.
    Barrier(|x, _| x.of == FlatLoopEnd),
    // NVIDIA 580 mixes up arrays of `bool` there.
    WidenWhenShared(Scalar::Bool),
    // NVIDIA 580 may forget that what it takes for an absolute value can be negative.
    Barrier(|x, _| x.of == Negation),
    // It loses a negation where two minima, maxima or comparisons merge into one of three operands.
    Barrier(|x, shader| x.is_in_extreme() && shader.may_negate),
    // It miscompiles saturating arithmetic of 64 bits, and every spelling of that compares something.
    Barrier(|x, _| x.is_wide() && (x.is_in_extreme() || (x.of, x.side) == (OverflowTest, Left))),
    // It makes garbage of a swap of two bytes, and every spelling of that moves a byte up by 8.
    Barrier(|x, _| x.is(Binary::Shl, Right) && x.constant.is_none_or(|count| count == 8)),
    Barrier(|x, _| x.of == Arithmetic(Binary::Mul) && x.constant == Some(256) || x.of == Packing),
    // It adds up shifts of a widened integer to a product of 32-bit factors, among which 2^31 is negative.
    Barrier(|x, _| x.is(Binary::Shl, Right) && x.is_wide() && x.constant < Some(32)),
    // It takes half of a sum for an average of narrower integers.
    Barrier(|x, _| x.is(Binary::Shr, Left) && x.other == Some(1)),
    Barrier(|x, _| x.is(Binary::Div, Left) && x.other == Some(2)),
    // It gets the low bit of a wide integer wrong, and makes that of other masks and of factors too.
    Barrier(|x, _| {
        x.is(Binary::And, Right) && x.constant.is_some_and(|mask| mask == 1 || x.is_wide())
    }),
    Barrier(|x, _| {
        x.of == Arithmetic(Binary::Mul) && x.side != Outcome && x.is_wide() && x.constant.is_none()
    }),
    // The runtime may make a constant of a size, which the rows above would then have had to hide. And a
    // driver may round a function of a constant otherwise than its hardware does.
    Barrier(|x, _| x.may_be_fixed),
];

/// An integer on its way into or out of an operation.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub of: Operation,
    pub side: Side,
    /// The type that the operation works in.
    pub ty: Scalar,
    /// Its own value and the other operand's, where they are constants.
    pub constant: Option<i128>,
    pub other: Option<i128>,
    /// Whether it follows from sizes and counters, and meets data, a float or a wide integer.
    pub may_be_fixed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Arithmetic(Binary),
    Comparison(Compare),
    Negation,
    OverflowTest,
    /// The shift that puts a narrow integer in its place in a word.
    Packing,
    /// The test that ends a predicated loop.
    FlatLoopEnd,
    ToFloat,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
    Outcome,
}

impl Operand {
    /// With no constant in sight.
    pub fn new(of: Operation, side: Side, ty: Scalar) -> Self {
        Self { of, side, ty, constant: None, other: None, may_be_fixed: false }
    }

    fn is(&self, op: Binary, side: Side) -> bool {
        (self.of, self.side) == (Arithmetic(op), side)
    }

    fn is_wide(&self) -> bool {
        self.ty.bits() == 64
    }

    /// Whether it is a minimum, a maximum, or the first side of an ordered comparison that is no constant.
    fn is_in_extreme(&self) -> bool {
        match (self.of, self.side) {
            (Arithmetic(Binary::Min | Binary::Max), Outcome) => true,
            (Comparison(Compare::Equal), _) => false,
            (Comparison(_), Left) => self.constant.is_none(),
            (Comparison(_), Right) => self.other.is_some(),
            _ => false,
        }
    }
}

/// The table, as it applies to one shader.
pub(super) struct Workarounds {
    /// Whether the driver may find an integer that is the negative of another. No index is.
    may_negate: bool,
}

impl Workarounds {
    pub fn of(nest: &Nest) -> Self {
        let is_negative = |side: Value| {
            nest.integer(side).is_some_and(|k| k < 0 || k >> (nest.ty(side).bits() - 1) == 1)
        };
        let mut signable =
            nest.values.values().filter(|v| v.ty.is_integer() && v.ty != Scalar::Usize);
        let may_negate = signable.any(|value| match value.op {
            Op::Unary(Unary::Neg | Unary::Not, _) => true,
            Op::Binary(Binary::Sub, _, b) => nest.constant(b).is_none(),
            Op::Binary(Binary::Mul | Binary::Div | Binary::Xor, a, b) => {
                is_negative(a) || is_negative(b)
            }
            _ => false,
        });
        Self { may_negate }
    }

    pub fn needs_barrier(&self, operand: &Operand) -> bool {
        operand.ty.is_integer()
            && FAULTS.iter().any(|row| matches!(row, Barrier(hides) if hides(operand, self)))
    }
}

/// Whether some row is about a constant operand of it.
pub(super) fn has_special_constants(of: Operation) -> bool {
    matches!(of, Arithmetic(Binary::Mul | Binary::Div | Binary::Rem | Binary::And | Binary::Shr))
}

pub(super) fn hides_constant(constant: Const) -> bool {
    FAULTS.iter().any(|row| matches!(row, HideConstant(hides) if hides(constant)))
}

pub(super) fn widens_when_shared(ty: Scalar) -> bool {
    FAULTS.iter().any(|row| matches!(*row, WidenWhenShared(own) if own == ty))
}

pub(super) fn deepest_nesting() -> usize {
    let limits = FAULTS
        .iter()
        .filter_map(|row| if let Flatten(levels) = *row { Some(levels) } else { None });
    limits.min().unwrap_or(usize::MAX)
}
