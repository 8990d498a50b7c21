//! An estimate of a launch's scalar operations, for the cost model.
//!
//! Even the smallest call asks whether it is small, so it is a few operations and knows nothing of
//! wrapping.

use crate::ir::{Binary, InputId, Kernel, Math, Nest, Op, Range, Stmt, Value, number};
use std::cell::RefCell;
use std::collections::BTreeSet;

/// For a loop whose length depends on data.
const ASSUMED_TRIPS: f64 = 32.0;
const DEEPEST_BOUND: usize = 8;

/// Expressions over `__scalars`, which are `Value`s.
pub struct Size {
    /// The scalars that they read.
    pub inputs: BTreeSet<InputId>,
    /// An `f64`.
    pub work: String,
    /// Whether it is below what the runtime ever launches.
    pub is_small: String,
    /// Whether the outermost loop makes no trip.
    pub is_empty: String,
}

/// The operations of a block: those in no loop or in loops of known length, and the other loops.
#[derive(Default)]
struct Cost {
    fixed: f64,
    /// Each with how often it starts, and its range if it has one.
    loops: Vec<(f64, Option<Range>, Cost)>,
}

struct Printer<'n> {
    nest: &'n Nest,
    inputs: RefCell<BTreeSet<InputId>>,
}

impl Size {
    pub fn of(kernel: &Kernel) -> Self {
        let (printer, mut cost) = (Printer::new(&kernel.nest), Cost::default());
        cost.gather(&kernel.nest, &kernel.fast.body, 1.0);
        let work = printer.cost(&cost);
        let least = if is_guess(kernel) { "__rt::LEAST_GUESS" } else { "__rt::LEAST_WORK" };
        let outermost = cost.loops.first().and_then(|(_, range, _)| printer.count((*range)?));
        let is_small = match (&*cost.loops, &outermost) {
            ([(share, _, body)], Some(trips)) if body.loops.is_empty() => {
                let (fixed, each) = (cost.fixed, share * body.fixed);
                format!("{trips} < const {{ (({least} as f64 - {fixed:?}) / {each:?}) as i64 }}")
            }
            _ => format!("{work} < {least} as f64"),
        };
        let is_empty = outermost.map_or("false".to_owned(), |trips| format!("{trips} <= 0"));
        Self { inputs: printer.inputs.take(), work, is_small, is_empty }
    }
}

/// Whether the length of one of its loops depends on data.
pub fn is_guess(kernel: &Kernel) -> bool {
    let printer = Printer::new(&kernel.nest);
    crate::ir::statements(&kernel.fast.body).into_iter().any(|statement| match statement {
        Stmt::For(each) => printer.trips(each.range).is_none(),
        _ => matches!(statement, Stmt::Loop(..)),
    })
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
                    Some(trips) => self.gather(
                        nest,
                        &each.body,
                        share * (trips.end - trips.start).max(0) as f64,
                    ),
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
}

pub fn weight(op: &Op) -> f64 {
    match op {
        Op::Read(_) => 0.0,
        Op::Math(Math::Abs | Math::Signum | Math::Copysign, _) => 1.0,
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Math(Math::Sqrt | Math::MulAdd, _) => 6.0,
        Op::Math(..) => 30.0,
        _ => 1.0,
    }
}

impl<'n> Printer<'n> {
    fn new(nest: &'n Nest) -> Self {
        Self { nest, inputs: RefCell::default() }
    }

    fn cost(&self, cost: &Cost) -> String {
        let loops = cost.loops.iter().map(|(share, range, body)| {
            let trips = range.and_then(|range| self.trips(range));
            let trips = trips.unwrap_or(format!("{ASSUMED_TRIPS:?}"));
            format!(" + {share:?} * {trips} * {}", self.cost(body))
        });
        format!("({:?}f64{})", cost.fixed.min(f64::MAX), loops.collect::<String>())
    }

    fn input(&self, input: InputId) -> String {
        self.inputs.borrow_mut().insert(input);
        format!("(__scalars[{}].bits() as i64)", number(input))
    }

    /// The trips as an `i64`, which is negative for none, if that takes no floats.
    fn count(&self, range: Range) -> Option<String> {
        let (start, end) = (self.integer(range.start, 0)?, self.integer(range.end, 0)?);
        Some(format!("{end}.wrapping_sub({start}).wrapping_add({})", u8::from(range.inclusive)))
    }

    fn integer(&self, value: Value, depth: usize) -> Option<String> {
        (depth < DEEPEST_BOUND && self.nest.ty(value).is_integer()).then_some(())?;
        let of = |operand| self.integer(operand, depth + 1);
        let (function, a, b) = match *self.nest.op(value) {
            Op::Const(constant) => {
                return Some(format!("({}i64)", i64::try_from(constant.integer()?).ok()?));
            }
            Op::Input(input) => return Some(self.input(input)),
            Op::Cast(a) => return of(a),
            Op::Binary(Binary::Add, a, b) => ("wrapping_add", a, b),
            Op::Binary(Binary::Sub, a, b) => ("wrapping_sub", a, b),
            Op::Binary(Binary::Mul, a, b) => ("wrapping_mul", a, b),
            Op::Binary(Binary::Div, a, b) if self.nest.integer(b)? > 0 => ("wrapping_div", a, b),
            Op::Binary(Binary::Min, a, b) => ("min", a, b),
            Op::Binary(Binary::Max, a, b) => ("max", a, b),
            _ => return None,
        };
        Some(format!("i64::{function}({}, {})", of(a)?, of(b)?))
    }

    fn trips(&self, range: Range) -> Option<String> {
        let (start, end) = (self.typical(range.start, 0)?, self.typical(range.end, 0)?);
        Some(format!("f64::max({end} - {start} + {}.0, 0.0)", u8::from(range.inclusive)))
    }

    fn typical(&self, value: Value, depth: usize) -> Option<String> {
        (depth < DEEPEST_BOUND).then_some(())?;
        let nest = self.nest;
        let of = |operand| self.typical(operand, depth + 1);
        Some(match *nest.op(value) {
            Op::Const(constant) => format!("({}.0f64)", constant.integer()?),
            Op::Input(input) if nest.ty(value).is_integer() => {
                format!("({} as f64)", self.input(input))
            }
            Op::Index(label) => {
                let range = nest.counted_loop(label).range;
                format!("(({} + {}) / 2.0)", of(range.start)?, of(range.end)?)
            }
            Op::Cast(a) | Op::Select(_, a, _) => of(a)?,
            Op::Unary(crate::ir::Unary::Neg, a) => format!("(-{})", of(a)?),
            Op::Binary(Binary::Add, a, b) => format!("({} + {})", of(a)?, of(b)?),
            Op::Binary(Binary::Sub, a, b) => format!("({} - {})", of(a)?, of(b)?),
            Op::Binary(Binary::Mul, a, b) => format!("({} * {})", of(a)?, of(b)?),
            Op::Binary(Binary::Div, a, b) => format!("({} / {})", of(a)?, of(b)?),
            Op::Binary(Binary::Rem, _, b) => format!("({} / 2.0)", of(b)?),
            Op::Binary(Binary::Shl, a, b) => format!("({} * f64::exp2({}))", of(a)?, of(b)?),
            Op::Binary(Binary::Shr, a, b) => format!("({} / f64::exp2({}))", of(a)?, of(b)?),
            // A length that depends on data is taken to reach its limit.
            Op::Binary(Binary::Min | Binary::Max, a, b)
                if !nest.is_uniform(value)
                    && let Some(limit) = [b, a].into_iter().find(|&side| nest.is_uniform(side))
                    && of(if limit == a { b } else { a }).is_none() =>
            {
                of(limit)?
            }
            Op::Binary(Binary::And | Binary::Min, a, b) => {
                format!("f64::min({}, {})", of(a)?, of(b)?)
            }
            Op::Binary(Binary::Max, a, b) => format!("f64::max({}, {})", of(a)?, of(b)?),
            // Bounds of the outermost loop must give an answer, and whatever it is, it is only a guess.
            _ if nest.is_uniform(value) => "0.0f64".to_owned(),
            _ => return None,
        })
    }
}
