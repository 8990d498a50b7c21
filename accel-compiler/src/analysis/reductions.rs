//! Finds the variables that a nest only accumulates into.
//!
//! Each thread runs the body unchanged on a copy that starts at the operator's identity. That is
//! right if every assignment combines the variable's current value with something that does not
//! depend on it, and nothing else looks at it.

use super::defined::Cell;
use super::updates::{CheckedTerm, Updates, updates};
use crate::ir::{
    Binary, Block, Builder, Compare, Const, Fault, Home, Nest, Scalar, Stmt, Unary, Value, VarId,
    edit_blocks,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `Add`, `Mul`, `And`, `Or`, `Xor`, `Min` or `Max`.
    Plain(Binary),
    /// Of floats by `<` and `>`, which keep a NaN that they start from.
    Least,
    Greatest,
    /// A sum of unsigned integers that stops at the greatest.
    Saturating,
    /// A member of the nest's contest of this number.
    Contest(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub variable: VarId,
    pub ty: Scalar,
    pub operator: Operator,
    /// Set if this adds up the sizes of the terms of an overflow-checked sum.
    pub tally: Option<Tally>,
}

/// A checked sum panics if any prefix overflows, which the sizes of its terms can rule out.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub of: VarId,
    pub rises: bool,
    pub falls: bool,
}

/// Why a variable is no reduction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// An iteration uses what an earlier one left.
    Carried,
    /// It ends with the value that the last iteration gave it.
    Overwritten,
    CheckedProduct,
}

impl Reduction {
    /// `Add` or `Mul`, if it is a float sum or product, whose roundings depend on its order.
    pub fn rounding(&self) -> Option<Binary> {
        match self.operator {
            Operator::Plain(op @ (Binary::Add | Binary::Mul)) if self.ty.is_float() => Some(op),
            _ => None,
        }
    }
}

impl Operator {
    pub fn identity(self, ty: Scalar) -> Const {
        match self {
            Self::Plain(Binary::Add) if ty.is_float() => Const::rounding(ty, -0.0),
            Self::Plain(Binary::Min | Binary::Max) if ty.is_float() => {
                Const::rounding(ty, f64::NAN)
            }
            Self::Least => Const::rounding(ty, f64::INFINITY),
            Self::Greatest => Const::rounding(ty, f64::NEG_INFINITY),
            Self::Plain(Binary::Min) => Const::wrapping(ty, ty.greatest()),
            Self::Plain(Binary::Max) => Const::wrapping(ty, ty.least()),
            Self::Plain(Binary::Mul) => Const::small(ty, 1),
            Self::Plain(Binary::And) => Const::wrapping(ty, -1),
            Self::Plain(_) | Self::Saturating | Self::Contest(_) => Const::small(ty, 0),
        }
    }

    /// `a`, followed by `b`.
    pub fn apply(self, ir: &mut Builder, a: Value, b: Value) -> Value {
        let (low, high) = match self {
            Self::Plain(op) => return ir.binary(op, a, b),
            Self::Least => (b, a),
            Self::Greatest => (a, b),
            Self::Saturating | Self::Contest(_) => unreachable!("no update is read as these"),
        };
        let is_better = ir.compare(Compare::Less, low, high);
        ir.select(is_better, b, a)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain(Binary::Min) | Self::Least => "minimum",
            Self::Plain(Binary::Max) | Self::Greatest => "maximum",
            Self::Plain(Binary::Mul) => "product",
            Self::Plain(Binary::And) => "and",
            Self::Plain(Binary::Or) => "or",
            Self::Plain(Binary::Xor) => "xor",
            Self::Contest(_) => "best by key",
            Self::Plain(_) | Self::Saturating => "sum",
        }
    }
}

/// The reductions, with their overflow checks turned into tallies, or a variable that is none.
pub fn find(nest: &mut Nest) -> Result<Vec<Reduction>, (VarId, Refusal)> {
    let mut reductions = Vec::new();
    for variable in nest.shared_in(&nest.body) {
        let ty = nest.variables[variable].ty;
        if let Some(number) = contest_of(nest, variable) {
            reductions.push(Reduction {
                variable,
                ty,
                operator: Operator::Contest(number),
                tally: None,
            });
            continue;
        }
        let Updates { operator, checks, wiping } =
            updates(nest, &nest.body, Cell::Variable(variable))
                .map_err(|refusal| (variable, refusal))?;
        if !wiping.is_empty() {
            doubt_nan(nest, &wiping);
        }
        reductions.push(Reduction { variable, ty, operator, tally: None });
        if !checks.is_empty() {
            reductions.push(tally(nest, variable, &checks));
        }
    }
    Ok(reductions)
}

fn contest_of(nest: &Nest, variable: VarId) -> Option<usize> {
    nest.contests.iter().position(|contest| {
        [contest.key, contest.position].contains(&variable) || contest.followers.contains(&variable)
    })
}

/// The shared variables that `find` would refuse.
pub fn others(nest: &Nest) -> Vec<VarId> {
    let is_other = |&variable: &VarId| {
        contest_of(nest, variable).is_none()
            && updates(nest, &nest.body, Cell::Variable(variable)).is_err()
    };
    nest.shared_in(&nest.body).into_iter().filter(is_other).collect()
}

/// Leaves it to the loop as written if the term of one of these comparisons is NaN.
fn doubt_nan(nest: &mut Nest, wiping: &[(Value, Value)]) {
    let mut body = std::mem::take(&mut nest.body);
    let mut ir = Builder::new(std::mem::take(nest));
    edit_blocks(&mut body, &mut |block| {
        let guard = |statement: Stmt| {
            ir.open();
            if let Stmt::Let(value) = statement
                && let Some(&(_, term)) = wiping.iter().find(|known| known.0 == value)
            {
                let is_number = ir.compare(Compare::Equal, term, term);
                ir.check(is_number, Fault::Doubt);
            }
            ir.push(statement);
            ir.close()
        };
        *block = std::mem::take(block).into_iter().flat_map(guard).collect();
    });
    *nest = ir.finish();
    nest.body = body;
}

fn tally(nest: &mut Nest, of: VarId, checks: &[CheckedTerm]) -> Reduction {
    let mut body = std::mem::take(&mut nest.body);
    let (ty, at) = (nest.variables[of].ty, nest.variables[of].at.clone());
    let mut ir = Builder::new(std::mem::take(nest));
    let variable = ir.variable("tally", ty.unsigned(), at);
    edit_blocks(&mut body, &mut |block| {
        let replace = |statement: Stmt| match statement {
            Stmt::Check(condition, Fault::Overflow)
                if let Some(check) = checks.iter().find(|check| check.condition == condition) =>
            {
                add_size(&mut ir, variable, check.term)
            }
            other => vec![other],
        };
        *block = std::mem::take(block).into_iter().flat_map(replace).collect();
    });
    *nest = ir.finish();
    // From here on it is a reduction like any other, whose total the host wants.
    nest.variables[variable].home = Home::Carried;
    nest.prune(&mut body);
    nest.body = body;
    let has = |op| ty.is_signed() || checks.iter().any(|check| check.op == op);
    let tally = Some(Tally { of, rises: has(Binary::Add), falls: has(Binary::Sub) });
    Reduction { variable, ty: ty.unsigned(), operator: Operator::Saturating, tally }
}

/// An integer's absolute value, unsigned.
pub fn size_of(ir: &mut Builder, term: Value) -> Value {
    let negated = if ir.ty(term).is_signed() { ir.unary(Unary::Neg, term) } else { term };
    let size = ir.binary(Binary::Max, term, negated);
    ir.cast(size, ir.ty(term).unsigned())
}

fn add_size(ir: &mut Builder, tally: VarId, term: Value) -> Block {
    ir.open();
    let (size, old) = (size_of(ir, term), ir.read(tally));
    let room = ir.not(old);
    let step = ir.binary(Binary::Min, size, room);
    let new = ir.binary(Binary::Add, old, step);
    ir.assign(tally, new);
    ir.close()
}
