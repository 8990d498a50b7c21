//! The box around a triangle.

use crate::ir::prelude::*;

/// The greatest or least value of a bound that moves evenly with the counters. It need not be right, so a nest
/// that rests on it must check it.
pub fn extreme(nest: &Nest, bound: &Polynomial, is_greatest: bool) -> Option<Polynomial> {
    bound.substitute(|atom| {
        let Op::Index(label) = *nest.op(atom) else {
            return nest.is_uniform(atom).then(|| Polynomial::atom(atom));
        };
        let Range { start, end, inclusive } = nest.counted_loop(label).range;
        let stride = bound.coefficients(|it| it == atom).remove(&vec![atom])?.as_constant()?;
        match (stride > 0) == is_greatest {
            true => nest.polynomial(nest.uniform_limit(end)?).offset(-i128::from(!inclusive)),
            false => nest.is_uniform(start).then(|| nest.polynomial(start)),
        }
    })
}
