//! An estimate of a launch's scalar operations, for the cost model.
//!
//! Even the smallest call asks whether it is small, so it is a few operations and knows nothing of
//! wrapping.

use crate::ir::prelude::*;

/// For a loop whose length depends on data.
const ASSUMED_TRIPS: f64 = 32.0;
/// For each item of a long sort, by comparisons or by digits.
const SORTING: f64 = 100.0;
const DEEPEST_BOUND: usize = 8;

/// Arithmetic on a launch's integer scalars.
#[derive(Clone, PartialEq)]
pub enum Term {
    Integer(i64),
    Real(f64),
    Input(InputId),
    Binary(Binary, Box<Term>, Box<Term>),
}

pub struct Work {
    /// In floats.
    pub operations: Term,
    /// Those of the outermost loop, which are negative for none, if that takes no floats.
    pub trips: Option<Term>,
    /// If those are all that varies, the operations outside that loop and in each of its trips.
    pub linear: Option<[f64; 2]>,
    /// Whether the length of one of its loops depends on data.
    pub is_guess: bool,
}

/// The operations of a block: those in no loop or in loops of known length, and the other loops.
#[derive(Default)]
struct Cost {
    fixed: f64,
    /// Each with how often it starts, and its range if it has one.
    loops: Vec<(f64, Option<Range>, Cost)>,
}

impl Work {
    pub fn of(kernel: &Kernel) -> Self {
        let (nest, mut cost) = (&kernel.nest, Cost::default());
        cost.gather(nest, &kernel.fast.body, 1.0);
        if kernel.remarks.rewrites.iter().any(|it| matches!(it, Rewrite::Sort { .. })) {
            cost.loops.iter_mut().for_each(|(.., item)| item.fixed += SORTING);
        }
        let is_guess = kernel.fast.body.walk().any(|statement| match statement {
            Stmt::For(each) => length(each.range, |bound| typical(nest, bound, 0)).is_none(),
            _ => matches!(statement, Stmt::Loop(..)),
        });
        let outermost = cost.loops.first().and_then(|(_, range, _)| *range);
        let linear = match &*cost.loops {
            [(share, _, body)] if body.loops.is_empty() => Some([cost.fixed, share * body.fixed]),
            _ => None,
        };
        let trips = outermost.and_then(|range| length(range, |bound| exact(nest, bound, 0)));
        Self { operations: cost.total(nest), trips, linear, is_guess }
    }
}

pub fn weight(op: &Op) -> f64 {
    match op {
        Op::Read(_) => 0.0,
        Op::Math(Math::Abs | Math::Signum | Math::Copysign, _) => 1.0,
        Op::Binary(Div | Rem, ..) | Op::Math(Math::Sqrt | Math::MulAdd, _) => 6.0,
        Op::Math(..) => 30.0,
        _ => 1.0,
    }
}

impl Term {
    fn with(self, op: Binary, other: Self) -> Self {
        let is =
            |term: &Self, n: i8| [Self::Integer(n.into()), Self::Real(n.into())].contains(term);
        match op {
            Add | Sub if is(&other, 0) => self,
            Add if is(&self, 0) => other,
            Mul if is(&self, 1) => other,
            _ => Self::Binary(op, self.into(), other.into()),
        }
    }
}

impl Cost {
    /// `share` is how often the block runs.
    fn gather(&mut self, nest: &Nest, block: &[Stmt], share: f64) {
        for statement in block {
            match statement {
                Stmt::Let(value) => self.fixed += share * weight(nest.op(*value)),
                Stmt::If { then, otherwise, .. } => {
                    self.fixed += share;
                    self.gather(nest, then, share / 2.0);
                    self.gather(nest, otherwise, share / 2.0);
                }
                Stmt::Block(_, body) => self.gather(nest, body, share),
                Stmt::For(each) => match nest.constant_trips(each.range, i128::MAX) {
                    Some(all) => {
                        self.gather(nest, &each.body, share * (all.end - all.start).max(0) as f64)
                    }
                    None => self.repeat(nest, &each.body, share, Some(each.range)),
                },
                Stmt::Loop(_, body) => self.repeat(nest, body, share, None),
                _ => self.fixed += share,
            }
        }
    }

    fn repeat(&mut self, nest: &Nest, body: &[Stmt], share: f64, range: Option<Range>) {
        let mut each = Self::default();
        each.gather(nest, body, 1.0);
        self.loops.push((share, range, each));
    }

    fn total(&self, nest: &Nest) -> Term {
        self.loops.iter().fold(Term::Real(self.fixed.min(f64::MAX)), |sum, (share, range, body)| {
            let trips = range.and_then(|range| length(range, |bound| typical(nest, bound, 0)));
            let trips =
                trips.map_or(Term::Real(ASSUMED_TRIPS), |trips| trips.with(Max, Term::Real(0.0)));
            let runs = Term::Real(share.min(f64::MAX)).with(Mul, trips);
            sum.with(Add, runs.with(Mul, body.total(nest)))
        })
    }
}

fn length(range: Range, of: impl Fn(Value) -> Option<Term>) -> Option<Term> {
    let span = of(range.end)?.with(Sub, of(range.start)?);
    Some(span.with(Add, Term::Integer(range.inclusive.into())))
}

fn exact(nest: &Nest, value: Value, depth: usize) -> Option<Term> {
    require(depth < DEEPEST_BOUND && nest.ty(value).is_integer())?;
    let of = |operand| exact(nest, operand, depth + 1);
    match *nest.op(value) {
        Op::Const(constant) => constant.integer()?.try_into().ok().map(Term::Integer),
        Op::Input(input) => Some(Term::Input(input)),
        Op::Cast(a) => of(a),
        Op::Binary(Div, a, b) if nest.integer(b)? > 0 => Some(of(a)?.with(Div, of(b)?)),
        Op::Binary(op @ (Add | Sub | Mul | Min | Max), a, b) => Some(of(a)?.with(op, of(b)?)),
        _ => None,
    }
}

fn typical(nest: &Nest, value: Value, depth: usize) -> Option<Term> {
    require(depth < DEEPEST_BOUND)?;
    let of = |operand| typical(nest, operand, depth + 1);
    let half = |term: Term| term.with(Div, Term::Real(2.0));
    Some(match *nest.op(value) {
        Op::Const(constant) => Term::Real(constant.integer()? as f64),
        Op::Input(input) if nest.ty(value).is_integer() => Term::Input(input),
        Op::Index(label) => {
            let range = nest.counted_loop(label).range;
            half(of(range.start)?.with(Add, of(range.end)?))
        }
        Op::Cast(a) | Op::Select(_, a, _) => of(a)?,
        Op::Unary(Unary::Neg, a) => Term::Real(0.0).with(Sub, of(a)?),
        Op::Binary(Rem, _, b) => half(of(b)?),
        // A length that depends on data is taken to reach its limit.
        Op::Binary(Min | Max, a, b)
            if !nest.is_uniform(value)
                && let Some(limit) = [b, a].into_iter().find(|&side| nest.is_uniform(side))
                && of(if limit == a { b } else { a }).is_none() =>
        {
            of(limit)?
        }
        Op::Binary(And, a, b) => of(a)?.with(Min, of(b)?),
        Op::Binary(op, a, b) if !matches!(op, Or | Xor) => of(a)?.with(op, of(b)?),
        // Bounds of the outermost loop must give an answer, and whatever it is, it is only a guess.
        _ if nest.is_uniform(value) => Term::Real(0.0),
        _ => return None,
    })
}
