//! Splits a stencil's edges from its interior, where no index is clamped or wrapped and no test of an
//! edge fails. Its loads then stand under no branch, and lie fixed distances apart.
//!
//! ```text
//! b[x] = a[min(x + 1, n - 1)]    =>    if x < n - 2 { guard x + 1 <= n - 1; b[x] = a[x + 1] } else { .. }
//! ```
//!
//! The margins are guesses. Each simplification leaves a guard, which the launch must prove.

use crate::ir::prelude::*;
use std::cmp::Ordering;

/// The furthest from an edge that a test is taken to be about it.
const WIDEST_MARGIN: i128 = 16;

/// A dimension's counter, and where it must lie.
struct Margins {
    counter: Value,
    range: Range,
    /// The counter is above this.
    lower: Option<i128>,
    /// And below each of these, which differ by more than a constant.
    upper: Vec<Polynomial>,
}

/// Runs `iteration` inside the `dimensions`, which are open, in a branch for the interior and one for the
/// rest. `None` if it tests no edge.
pub fn split(ir: &mut Copier, dimensions: &[&For], iteration: &[Stmt]) -> Option<()> {
    let margins = |each: &&For| Margins {
        counter: each.index,
        range: each.range,
        lower: None,
        upper: Vec::new(),
    };
    let mut all: Vec<_> = dimensions.iter().map(margins).collect();
    ir.open();
    ir.edit(iteration, &mut |ir, statement| simplify(ir, statement, &mut all));
    let then = ir.close();

    let mut tests = Vec::new();
    for Margins { counter, lower, upper, .. } in all {
        let ty = ir.ty(counter);
        if let Some(lower) = lower.filter(|&lower| lower >= ty.least()) {
            let lower = ir.integer(ty, lower);
            tests.push(ir.compare(Less, lower, counter));
        }
        for upper in upper {
            // In a grid that is all edge, the subtraction must not wrap.
            let margin =
                upper.terms().find(|term| term.0.is_empty()).map_or(0, |term| (-term.1).max(0));
            let size = ir.polynomial(&upper.plus(&Polynomial::constant(margin))?, ty);
            let size = ir.binary(Max, size, margin);
            let upper = ir.binary(Sub, size, margin);
            tests.push(ir.compare(Less, counter, upper));
        }
    }
    let condition = tests.into_iter().reduce(|a, b| ir.binary(And, a, b))?;
    ir.open();
    ir.copy(iteration);
    let otherwise = ir.close();
    ir.push(Stmt::If { condition, then, otherwise });
    Some(())
}

/// A hook that copies statements as they are in the interior.
fn simplify(ir: &mut Copier, statement: &Stmt, all: &mut [Margins]) -> bool {
    match *statement {
        Stmt::Let(old) => simplified(ir, old, all).map(|new| ir.set(old, new)).is_some(),
        Stmt::If { condition, ref then, ref otherwise }
            if let Some(truth) = ir.nest.integer(ir.get(condition)) =>
        {
            ir.edit(if truth == 1 { then } else { otherwise }, &mut |ir, it| simplify(ir, it, all));
            true
        }
        _ => false,
    }
}

fn simplified(ir: &mut Copier, old: Value, all: &mut [Margins]) -> Option<Value> {
    let op = ir.nest.op(old).clone();
    require(matches!(
        op,
        Op::Compare(..) | Op::Overflows(Sub, ..) | Op::Binary(Min | Max | Rem, ..)
    ))?;
    let [a, b] = [0, 1].map(|side| ir.get(op.operands()[side]));
    let ty = ir.ty(a);
    require(ty.is_integer() && ty.bits() >= 32)?;
    let [of_a, of_b] = [a, b].map(|value| Polynomial::of(&ir.nest, value, &mut Vec::new()));
    let gap = of_a.minus(&of_b)?;

    if let Op::Binary(Rem, ..) = op {
        // As in `(x + n - 1) % n`, or `(x + 1) % n`.
        let is_raised = gap.atoms().all(|atom| !ir.nest.is_uniform(atom))
            && of_b.as_constant().is_none()
            || all.iter().any(|it| {
                it.offset(&ir.nest, &gap).and_then(|rest| rest.as_constant()).is_some_and(is_small)
            });
        let rest = if is_raised { gap } else { of_a };
        let ends = [rest.minus(&of_b)?, rest.plus(&Polynomial::constant(1))?];
        require(
            ends.iter()
                .map(|end| sign(&ir.nest, end, all, false))
                .eq([Some(Ordering::Less), Some(Ordering::Greater)]),
        )?;
        let (zero, rest) = (ir.small(a, 0), if is_raised { ir.binary(Sub, a, b) } else { a });
        ir.guard(LessEqual, if is_raised { b } else { zero }, a);
        ir.guard(Less, rest, b);
        return Some(rest);
    }
    let is_less =
        sign(&ir.nest, &gap, all, matches!(op, Op::Compare(Equal, ..)))? == Ordering::Less;
    require(!matches!(op, Op::Overflows(..)) || !is_less && !ty.is_signed())?;
    let [low, high] = if is_less { [a, b] } else { [b, a] };
    ir.guard(Less, low, high);
    Some(match op {
        Op::Binary(op, ..) => [low, high][usize::from(op == Max)],
        Op::Compare(Less | LessEqual, ..) => ir.constant(is_less.into()),
        _ => ir.constant(false.into()),
    })
}

fn is_small(distance: i128) -> bool {
    distance.abs() <= WIDEST_MARGIN
}

/// Whether a counter's distance from some edge is below or above zero in the interior, which it narrows
/// to make that so. `is_point` says that the test is for one index, which may lie anywhere.
fn sign(nest: &Nest, gap: &Polynomial, all: &mut [Margins], is_point: bool) -> Option<Ordering> {
    let negated = Polynomial::constant(0).minus(gap)?;
    all.iter_mut().find_map(|margins| match margins.offset(nest, gap) {
        Some(rest) => margins.narrow(nest, &rest, is_point),
        None => {
            margins.narrow(nest, &margins.offset(nest, &negated)?, is_point).map(Ordering::reverse)
        }
    })
}

impl Margins {
    /// What is added to the counter to make this, if that is uniform.
    fn offset(&self, nest: &Nest, sum: &Polynomial) -> Option<Polynomial> {
        sum.minus(&Polynomial::atom(self.counter))
            .filter(|rest| rest.atoms().all(|it| nest.is_uniform(it)))
    }

    /// The sign of the counter plus `rest`.
    fn narrow(&mut self, nest: &Nest, rest: &Polynomial, is_point: bool) -> Option<Ordering> {
        let edge = Polynomial::constant(0).minus(rest)?;
        let is_near = |end| {
            let gap = edge.minus(&Polynomial::of(nest, end, &mut Vec::new()));
            gap.and_then(|gap| gap.as_constant()).is_some_and(is_small)
        };
        if let Some(edge) = edge.as_constant().filter(|_| is_near(self.range.start)) {
            self.lower = self.lower.max(Some(edge));
            return Some(Ordering::Greater);
        }
        // The range may end at another spelling of the size, as at a length over the width.
        let is_size = match edge.terms().collect::<Vec<_>>()[..] {
            [(&[size], 1)] => {
                !is_point && nest.op(size).operands().iter().all(|&it| nest.constant(it).is_none())
            }
            [([], margin), ([_], 1)] => is_small(margin),
            _ => false,
        };
        require(is_near(self.range.end) || is_size)?;
        let gap = |known: &Polynomial| edge.minus(known)?.as_constant();
        match self.upper.iter_mut().find(|known| gap(known).is_some()) {
            Some(known) if gap(known) < Some(0) => *known = edge,
            Some(_) => {}
            None => self.upper.push(edge),
        }
        Some(Ordering::Less)
    }
}
