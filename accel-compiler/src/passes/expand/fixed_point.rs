//! A float sum in fixed point, which is exact and so does not depend on the order of its terms.
//!
//! A first pass finds the greatest and the least exponent among all terms. Each bin then has a 64-bit *limb*
//! for every 32 bits in that range, counted from the top. Most terms fit in one limb, and so take one
//! atomic addition. The limbs of one weight lie together, as a *plane*.

use super::linearise;
use super::terms::{Event, Terms};
use crate::analysis::magnitudes;
use crate::ir::prelude::*;
use crate::passes::parallel::recognise;
use crate::passes::planner::{self, Planner, in_slot};

/// Of the number of terms, so that no limb overflows.
const COUNT_BITS: i128 = 31;
const DIGIT_BITS: i128 = 32;
/// With more arrays, the first pass has no reduction to spare.
const MOST_SURVEYED: usize = 14;

/// The range of one array's terms.
#[derive(Clone, Copy)]
pub struct Scale {
    ty: Scalar,
    bins: InputId,
    /// Biased exponents, of the terms that are not zero.
    greatest: InputId,
    least: InputId,
    planes: InputId,
    /// Whether a bin may hold `-0.0`, which terms that add up to nothing turn into `0.0`. One more plane
    /// then counts each bin's terms.
    marks: InputId,
    pub cells: InputId,
}

fn fraction_bits(ty: Scalar) -> i128 {
    ty.fraction_bits().into()
}

/// The exponent of infinity and NaN.
fn special(ty: Scalar) -> i128 {
    (1 << (i128::from(ty.bits()) - 1 - fraction_bits(ty))) - 1
}

fn sign(ty: Scalar) -> i128 {
    1 << (ty.bits() - 1)
}

/// A term's significand with its leading bit at the top, and its biased exponent.
fn parts(ir: &mut Copier, term: Value) -> [Value; 2] {
    let (ty, bits) = (ir.ty(term), ir.bits(term));
    let field = ir.cast((Shr, (And, bits, sign(ty) - 1), fraction_bits(ty)), Scalar::U32);
    let fraction =
        ir.binary(And, (Shl, bits, i128::from(ty.bits()) - 1 - fraction_bits(ty)), sign(ty) - 1);
    [ir.select((Equal, field, 0), fraction, (Or, fraction, sign(ty))), ir.binary(Max, field, 1)]
}

/// Runs the part of the loop that makes the terms of these arrays, which have these lengths.
pub fn scales(
    planner: &mut Planner,
    terms: &Terms,
    arrays: &[(ArrayId, InputId)],
) -> Option<Vec<Scale>> {
    let (nest, count) = (&terms.bare(), planner.slot("terms", Scalar::Usize));
    let [seen, unseen] = ["marks", "is_sparse"].map(|name| planner.slot(name, Scalar::Bool));
    let new = |&(array, bins): &(ArrayId, InputId)| {
        let [greatest, least, planes] =
            ["greatest", "least", "planes"].map(|name| planner.slot(name, Scalar::U32));
        // An index may lie between two rows, where there is no bin to look at.
        let marks = if terms.cx.captures.is_dense(array) { seen } else { unseen };
        let cells = planner.slot("cells", Scalar::Usize);
        Scale { ty: nest.arrays[array].element, bins, greatest, least, planes, marks, cells }
    };
    let all: Vec<_> = arrays.iter().map(new).collect();
    let dense: Vec<_> =
        arrays.iter().copied().filter(|it| terms.cx.captures.is_dense(it.0)).collect();
    planner.update(nest, |ir| {
        let mut starts =
            vec![(count, ir.size(0)), (seen, ir.value(false)), (unseen, ir.value(true))];
        for scale in &all {
            let [low, high] =
                [1, special(scale.ty)].map(|exponent| ir.integer(Scalar::U32, exponent));
            starts.extend([(scale.greatest, low), (scale.least, high)]);
        }
        dense.iter().for_each(|&(_, bins)| ir.guard(Less, 0, bins));
        starts
    });

    let mut ir = planner.copier(nest);
    let own: Vec<_> = all
        .iter()
        .map(|scale| [scale.greatest, scale.least].map(|slot| in_slot(&mut ir, slot)))
        .collect();
    let counter = in_slot(&mut ir, count);
    let is_own = |statement: &Stmt| {
        own.iter().flatten().chain([&counter]).any(|&id| statement.is_assignment_to(id))
    };
    let variables: Vec<_> = own.iter().flatten().copied().chain([counter]).collect();
    let survey = terms.survey(ir, &is_own, &variables, |ir, array, event, _| {
        let at = arrays.iter().position(|other| other.0 == array);
        if let (Some(at), Event::Term { value, .. }) = (at, event) {
            let ([greatest, least], [digits, exponent]) = (own[at], parts(ir, value));
            let unless_zero = ir.select((Equal, digits, 0), special(all[at].ty), exponent);
            ir.update(greatest, (Max, greatest, exponent));
            ir.update(least, (Min, least, unless_zero));
            ir.update(counter, (Add, counter, 1));
        }
    })?;
    let marks = Marks { slot: seen, arrays: &dense };
    let looks = !dense.is_empty()
        && arrays.len() <= MOST_SURVEYED
        && !linearise::has_long_loop(&survey, &survey.outermost().0.body);
    let survey = if looks { marks.alongside(planner, &survey) } else { survey };
    let stage = recognise::kernel(planner.pared(survey), terms.cx).ok()?;
    planner.run(stage, Place::Target);
    if !dense.is_empty() {
        marks.rest(planner, nest, looks)?;
    }
    planner.update(nest, |ir| {
        ir.guard(Less, count, 1 << COUNT_BITS);
        all.iter().flat_map(|scale| scale.sizes(ir)).collect()
    });
    Some(all)
}

/// Finds whether a bin of these arrays, which have these lengths, holds `-0.0`.
struct Marks<'a> {
    slot: InputId,
    arrays: &'a [(ArrayId, InputId)],
}

impl Marks<'_> {
    /// Has each iteration of the first pass look at one bin, which spares the host a wait.
    fn alongside(&self, planner: &Planner, survey: &Nest) -> Nest {
        let (mut ir, each) = (planner.copier(survey), survey.outermost().0);
        let marks = in_slot(&mut ir, self.slot);
        ir.refilled(survey, each.label, |ir| {
            let ordinal = ir.ordinal(each);
            self.look(ir, marks, ordinal);
            ir.copy(&each.body);
        })
    }

    /// A stage for the bins that the first pass has not come to, if there are any.
    fn rest(&self, planner: &mut Planner, nest: &Nest, has_looked: bool) -> Option<()> {
        let [first, end] = planner.sizes(nest, ["seen", "bins"], |ir| {
            let seen = if has_looked { planner::trips(ir, nest) } else { ir.size(0) };
            [seen, self.arrays.iter().fold(seen, |most, &(_, bins)| ir.binary(Max, most, bins))]
        });
        let mut ir = planner.copier(nest);
        let (marks, bins) = (in_slot(&mut ir, self.slot), [ir.input(first), ir.input(end)]);
        ir.each(bins, |ir, bin| self.look(ir, marks, bin));
        planner.map(ir.into_nest())
    }

    /// Beyond an array's end it looks at the last bin, since a branch would hold up the loads.
    fn look(&self, ir: &mut Copier, marks: VarId, bin: Value) {
        for &(array, bins) in self.arrays {
            let bin = ir.binary(Min, bin, (Sub, bins, 1));
            let old = ir.fetch(array, bin);
            let (bits, sign) = (ir.bits(old), sign(ir.ty(old)));
            ir.update(marks, (Or, marks, (Equal, bits, sign)));
        }
    }
}

impl Scale {
    /// Infinity, NaN and terms that could overflow in one order only are left to the loop as written.
    fn sizes(self, ir: &mut Copier) -> [(InputId, Value); 2] {
        ir.guard(Less, self.greatest, special(self.ty) - COUNT_BITS - 3);
        let spread = ir.binary(Sub, self.greatest, (Min, self.least, self.greatest));
        let planes = ir.binary(Add, (Div, (Add, spread, fraction_bits(self.ty)), DIGIT_BITS), 1);
        let [limbs, marks] = [ir.cast(planes, Scalar::Usize), ir.cast(self.marks, Scalar::Usize)];
        [(self.planes, planes), (self.cells, ir.unwrapped(Mul, (Add, limbs, marks), self.bins))]
    }

    /// All cells are on the device, so 32 bits can count them.
    fn cell(self, ir: &mut Copier, plane: impl Operand, bin: Value) -> Value {
        let [bins, bin] = [ir.cast(self.bins, Scalar::U32), ir.cast(bin, Scalar::U32)];
        ir.cast((Add, (Mul, plane, bins), bin), Scalar::Usize)
    }

    pub fn add(self, ir: &mut Copier, limbs: ArrayId, bin: Value, term: Value) {
        let (bits, [digits, exponent]) = (ir.bits(term), parts(ir, term));
        // A driver that rewrites floats may have given the first pass another term.
        let is_within =
            ir.binary(And, (LessEqual, self.least, exponent), (LessEqual, exponent, self.greatest));
        let is_known = ir.binary(Or, is_within, (Equal, digits, 0));
        ir.check(is_known, Fault::Guard);

        let below = ir.binary(Sub, self.greatest, exponent);
        let (first, shift) = (ir.binary(Shr, below, 5), ir.binary(And, below, DIGIT_BITS - 1));
        let words = (0..i128::from(self.ty.bits()) / DIGIT_BITS).rev();
        let words: Vec<_> =
            words.map(|word| ir.cast((Shr, digits, word * DIGIT_BITS), Scalar::U32)).collect();
        let zero = ir.integer(Scalar::U32, 0);
        for (at, (&above, &own)) in
            (0..).zip([zero].iter().chain(&words).zip(words.iter().chain([&zero])))
        {
            // In two steps, since the count must be below the width.
            let piece = ir.binary(
                Or,
                (Shl, (Shl, above, 1), (Xor, shift, DIGIT_BITS - 1)),
                (Shr, own, shift),
            );
            let counts = ir.is_nonzero(piece);
            ir.when(counts, |ir| {
                let size = ir.cast(piece, Scalar::U64);
                let negated = ir.unary(Unary::Neg, size);
                let (signed, cell) = (
                    ir.select((Less, bits, sign(self.ty)), size, negated),
                    self.cell(ir, (Add, first, at), bin),
                );
                ir.put(limbs, cell, signed);
            });
        }
        let is_no_identity = ir.not((Equal, bits, sign(self.ty)));
        ir.when((And, self.marks, is_no_identity), |ir| {
            let (cell, one) = (self.cell(ir, self.planes, bin), ir.integer(Scalar::U64, 1));
            ir.put(limbs, cell, one);
        });
    }

    /// Whether the bin may change, and the float that its limbs stand for.
    ///
    /// From the lowest up, each limb becomes a signed digit and a carry. No digit can then cancel those above it.
    pub fn total(self, ir: &mut Copier, limbs: ArrayId, bin: Value) -> (Value, Value) {
        let [sum, carry, any] = [("sum", self.ty), ("carry", Scalar::I64), ("any", Scalar::U64)]
            .map(|(name, ty)| ir.private(name, ty));
        [sum, carry, any].into_iter().for_each(|variable| ir.update(variable, 0));
        let planes = [ir.integer(Scalar::U32, 0), ir.input(self.planes)];
        ir.each(planes, |ir, done| {
            let plane = ir.binary(Sub, (Sub, self.planes, 1), done);
            let cell = self.cell(ir, plane, bin);
            let limb = ir.fetch(limbs, cell);
            let signed = ir.cast(limb, Scalar::I64);
            let whole = ir.binary(Add, signed, carry);
            let digit = ir.cast(whole, Scalar::I32);
            let wide = ir.cast(digit, Scalar::I64);
            ir.update(carry, (Shr, (Sub, whole, wide), DIGIT_BITS));
            ir.update(any, (Or, any, limb));
            let worth = self.worth(ir, digit, (Add, plane, 1));
            ir.update(sum, (Add, sum, worth));
        });
        ir.when(self.marks, |ir| {
            let cell = self.cell(ir, self.planes, bin);
            let count = ir.fetch(limbs, cell);
            ir.update(any, (Or, any, count));
        });
        let (top, none) = (ir.cast(carry, Scalar::I32), ir.integer(Scalar::U32, 0));
        let worth = self.worth(ir, top, none);
        (ir.is_nonzero(any), ir.binary(Add, sum, worth))
    }

    /// A digit whose unit lies so many digits below twice the greatest term's leading bit. That power of two
    /// may be too small for a float, so it comes in two factors.
    fn worth(self, ir: &mut Copier, digit: Value, digits_below: impl Operand) -> Value {
        let both = ir.binary(
            Sub,
            (Add, self.greatest, special(self.ty) / 2 + 1),
            (Mul, digits_below, DIGIT_BITS),
        );
        let half = ir.binary(Shr, both, 1);
        [half, ir.binary(Sub, both, half)].into_iter().fold(
            ir.cast(digit, self.ty),
            |product, field| {
                let field = ir.cast(field, self.ty.unsigned());
                let bits = ir.binary(Shl, field, fraction_bits(self.ty));
                let factor = ir.with_bits(bits, self.ty);
                ir.binary(Mul, product, factor)
            },
        )
    }
}

/// Leaves a term to the loop as written if enough of its like could overflow a bin in one order only.
pub fn guard_size(ir: &mut Copier, term: Value) {
    let ty = ir.ty(term);
    let limit = magnitudes::limit(Add, ty) / 2f64.powi(COUNT_BITS as i32 + 1);
    let size = magnitudes::size(ir, Add, term);
    let limit = ir.constant(Const::rounding(ty, limit));
    ir.guard(Less, size, limit);
}
