//! An estimate of a launch's scalar operations, for the cost model.
//!
//! Even the smallest call evaluates it, so it is a few float operations and knows nothing of wrapping.

use crate::ir::{Binary, Math, Nest, Op, Range, Stmt, Value, number};
use crate::schedule::Kernel;

/// For a loop whose length depends on data.
const ASSUMED_TRIPS: f64 = 32.0;
const DEEPEST_BOUND: usize = 8;

/// An `f64` expression over `__scalars`, which are `Value`s.
pub fn estimate(kernel: &Kernel) -> String {
    cost(&kernel.nest, &kernel.proved.body)
}

/// Whether the length of one of its loops depends on data.
pub fn is_guess(kernel: &Kernel) -> bool {
    crate::ir::statements(&kernel.proved.body).into_iter().any(|statement| match statement {
        Stmt::For(each) => trips(&kernel.nest, each.range).is_none(),
        _ => matches!(statement, Stmt::Loop(..)),
    })
}

fn cost(nest: &Nest, block: &[Stmt]) -> String {
    let mut loops = String::new();
    let fixed = gather(nest, block, 1.0, &mut loops);
    format!("({fixed:?}f64{loops})")
}

/// The cost of what is in no loop. `share` is how often the block runs.
fn gather(nest: &Nest, block: &[Stmt], share: f64, loops: &mut String) -> f64 {
    let each = block.iter().map(|statement| {
        let (trips, body) = match statement {
            Stmt::Let(value) => return share * weight(nest.op(*value)),
            Stmt::If { then, otherwise, .. } => {
                return share
                    + gather(nest, then, share / 2.0, loops)
                    + gather(nest, otherwise, share / 2.0, loops);
            }
            Stmt::Block(_, body) => return gather(nest, body, share, loops),
            Stmt::For(each) => (trips(nest, each.range), &each.body),
            Stmt::Loop(_, body) => (None, body),
            _ => return share,
        };
        let trips = trips.unwrap_or(format!("{ASSUMED_TRIPS:?}"));
        loops.push_str(&format!(" + {share:?} * {trips} * {}", cost(nest, body)));
        0.0
    });
    each.sum()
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

fn trips(nest: &Nest, range: Range) -> Option<String> {
    let (start, end) = (typical(nest, range.start, 0)?, typical(nest, range.end, 0)?);
    Some(format!("f64::max({end} - {start} + {}.0, 0.0)", u8::from(range.inclusive)))
}

fn typical(nest: &Nest, value: Value, depth: usize) -> Option<String> {
    (depth < DEEPEST_BOUND).then_some(())?;
    let of = |operand| typical(nest, operand, depth + 1);
    Some(match *nest.op(value) {
        Op::Const(constant) => format!("({}.0f64)", constant.integer()?),
        Op::Input(input) if nest.ty(value).is_integer() => {
            format!("(__scalars[{}].bits() as i64 as f64)", number(input))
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
        Op::Binary(Binary::And | Binary::Min, a, b) => format!("f64::min({}, {})", of(a)?, of(b)?),
        Op::Binary(Binary::Max, a, b) => format!("f64::max({}, {})", of(a)?, of(b)?),
        // Bounds of the outermost loop must give an answer, and whatever it is, it is only a guess.
        _ if nest.is_uniform(value) => "0.0f64".to_owned(),
        _ => return None,
    })
}
