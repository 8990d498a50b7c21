//! The estimate of a launch's work, as expressions that a small call can afford.

use super::scalars::binary;
use crate::analysis::work::{Term, Work};
use crate::ir::{Binary, InputId, Kernel, Scalar, number};
use std::collections::BTreeSet;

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

impl Size {
    pub fn of(kernel: &Kernel) -> Self {
        let (Work { operations, trips, linear, is_guess }, mut inputs) =
            (Work::of(kernel), BTreeSet::new());
        let work = text(&operations, Scalar::F64, &mut inputs);
        let trips = trips.map(|trips| text(&trips, Scalar::I64, &mut inputs));
        let least = if is_guess { "__rt::LEAST_GUESS" } else { "__rt::LEAST_WORK" };
        let is_small = match trips.as_ref().zip(linear) {
            Some((trips, [fixed, each])) => {
                format!("{trips} < const {{ (({least} as f64 - {fixed:?}) / {each:?}) as i64 }}")
            }
            None => format!("{work} < {least} as f64"),
        };
        let is_empty = trips.map_or("false".to_owned(), |trips| format!("{trips} <= 0"));
        Self { inputs, work, is_small, is_empty }
    }
}

fn text(term: &Term, ty: Scalar, inputs: &mut BTreeSet<InputId>) -> String {
    match *term {
        Term::Integer(number) => format!("({number}{ty})"),
        Term::Real(number) => format!("({number:?}{ty})"),
        Term::Input(input) => {
            inputs.insert(input);
            format!("(__scalars[{}].bits() as i64 as {ty})", number(input))
        }
        Term::Binary(op, ref a, ref b) => match (op, text(a, ty, inputs), text(b, ty, inputs)) {
            (Binary::Shl, a, b) => format!("({a} * f64::exp2({b}))"),
            (Binary::Shr, a, b) => format!("({a} / f64::exp2({b}))"),
            (_, a, b) => binary(op, &a, &b, ty),
        },
    }
}
