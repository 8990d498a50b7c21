//! What the choice of a kernel's mappings starts from.

use crate::ir::{
    Dimension, Grid, Kernel, Nest, Polynomial, Stmt, Storage, Variant, has_loops_of_its_own,
    statements,
};

/// A longer body has work enough of its own, and copies of it only slow the driver's compiler.
const LONGEST_LIGHT_BODY: usize = 160;

pub fn of(Kernel { nest, dimensions, fast: Variant { body, .. }, .. }: &Kernel) -> Grid {
    let all = statements(body);
    let mut order: Vec<_> = (0..dimensions.len()).rev().collect();
    order.sort_by_key(|&position| -locality(nest, &all, &dimensions[position]));
    let has_loops = has_loops_of_its_own(body, dimensions);
    let unrolled_length = unrolled_length(nest, body, dimensions);
    let is_light = unrolled_length.is_some_and(|length| length <= LONGEST_LIGHT_BODY);
    let crossing = crossing(nest, &all, dimensions).filter(|_| is_light);
    Grid { order, is_light, unrolled_length, has_loops, crossing }
}

fn crossing(nest: &Nest, all: &[&Stmt], dimensions: &[Dimension]) -> Option<usize> {
    let (last, outer) = dimensions.split_last()?;
    let accesses = all.iter().filter_map(|statement| nest.access(statement));
    let mut indices = accesses
        .filter(|(access, _)| nest.arrays[access.array].storage == Storage::Host)
        .map(|(access, _)| access.index);
    indices.find_map(|index| {
        let short_step = |dimension: &Dimension| {
            nest.stride(index, dimension.index).map(i128::abs).filter(|&step| step <= 4)
        };
        let walking = outer.iter().rposition(|dimension| short_step(dimension) > Some(0));
        walking.filter(|_| short_step(last).is_none())
    })
}

pub fn unrolled_length(nest: &Nest, block: &[Stmt], dimensions: &[Dimension]) -> Option<usize> {
    block.iter().try_fold(0usize, |sum, statement| {
        let trips = match statement {
            Stmt::For(each) if dimensions.iter().all(|d| d.label != each.label) => {
                let span = nest.integer(each.range.end)? - nest.integer(each.range.start)?;
                usize::try_from(span + i128::from(each.range.inclusive)).ok()?
            }
            Stmt::Loop(..) => return None,
            _ => 1,
        };
        let inner =
            statement.blocks().into_iter().map(|inner| unrolled_length(nest, inner, dimensions));
        trips
            .checked_mul(inner.sum::<Option<usize>>()?)?
            .checked_add(sum + 1)
            .filter(|&n| n < 1 << 20)
    })
}

/// How well the accesses coalesce if neighbouring threads differ in this dimension.
fn locality(nest: &Nest, all: &[&Stmt], dimension: &Dimension) -> i32 {
    let accesses = all.iter().filter_map(|statement| nest.access(statement));
    let scores = accesses
        .filter(|(access, _)| nest.arrays[access.array].storage == Storage::Host)
        .map(|(access, writes)| {
            let index = Polynomial::of(nest, access.index, &mut Vec::new());
            let stride =
                index.coefficients(|atom| atom == dimension.index).remove(&vec![dimension.index]);
            let score = match stride.map(|stride| stride.as_constant().map(i128::abs)) {
                None => 0,
                Some(Some(1)) => 2,
                Some(Some(..=4)) => 1,
                Some(_) => -1,
            };
            if writes { 2 * score } else { score }
        });
    scores.sum()
}
