//! The closed set of parallel operations. Each is over a space of any rank, and they nest.

use super::{ArrayId, Binary, Builder, Code, Compare, Const, Label, Scalar, Stmt, Value, VarId};

/// What the iterations of a loop have to do with each other.
#[derive(Clone, Debug)]
pub enum ParOp {
    /// Nothing.
    Map,
    /// They accumulate into these variables, and do not look at them.
    Reduce(Vec<Reduction>),
    /// They accumulate into these variables, and look at them too.
    Scan(Vec<Reduction>),
    /// They accumulate into elements of these arrays, or with no operator overwrite them.
    Histogram(Vec<(ArrayId, Option<Operator>)>),
}

/// A loop whose iterations are spread over threads.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub label: Label,
    pub index: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `Add`, `Mul`, `And`, `Or`, `Xor`, `Min` or `Max`.
    Plain(Binary),
    /// Of floats by `<` and `>`, which keep a NaN that they start from.
    Least,
    Greatest,
    /// A sum of unsigned integers that stops at the greatest.
    Saturating,
    /// A member of the nest's arg-min reduction of this number.
    Arg(usize),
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

impl ParOp {
    pub fn reducing(reductions: Vec<Reduction>) -> Self {
        if reductions.is_empty() { Self::Map } else { Self::Reduce(reductions) }
    }

    pub fn reductions(&self) -> &[Reduction] {
        if let Self::Reduce(all) = self { all } else { &[] }
    }
}

impl Reduction {
    pub fn new(nest: &super::Nest, variable: VarId, operator: Operator) -> Self {
        Self { variable, ty: nest.variables[variable].ty, operator, tally: None }
    }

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
            Self::Plain(_) | Self::Saturating | Self::Arg(_) => Const::small(ty, 0),
        }
    }

    /// `a`, followed by `b`.
    pub fn apply(self, ir: &mut Builder, a: Value, b: Value) -> Value {
        let (low, high) = match self {
            Self::Plain(op) => return ir.binary(op, a, b),
            Self::Least => (b, a),
            Self::Greatest => (a, b),
            Self::Saturating | Self::Arg(_) => unreachable!("no update is read as these"),
        };
        ir.select((Compare::Less, low, high), b, a)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain(Binary::Min) | Self::Least => "minimum",
            Self::Plain(Binary::Max) | Self::Greatest => "maximum",
            Self::Plain(Binary::Mul) => "product",
            Self::Plain(Binary::And) => "and",
            Self::Plain(Binary::Or) => "or",
            Self::Plain(Binary::Xor) => "xor",
            Self::Arg(_) => "best by key",
            Self::Plain(_) | Self::Saturating => "sum",
        }
    }
}

/// Whether a thread of this space runs loops of its own.
pub fn has_loops_of_its_own(body: &[Stmt], dimensions: &[Dimension]) -> bool {
    body.walk()
        .filter_map(Stmt::as_loop)
        .any(|(own, _)| dimensions.iter().all(|it| it.label != own))
}
