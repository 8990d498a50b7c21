//! A loop over one row of a triangle goes over the whole row of the box around it, and skips the rest.
//!
//! ```text
//! for i in 0..n { for j in 0..=i { .. } }    =>    for i in 0..n { for j in 0..n { if i < j { continue }; .. } }
//! ```
//!
//! It can then be a side of a contraction, whose tiles outside the triangle make no trips.

use crate::analysis::triangles::extreme;
use crate::ir::{Code, Compare, Copier, For, Kernel, Nest, Range, Stmt};

/// For the first loop inside the dimensions that has loops of its own, if one of its ends moves. Or else for
/// the innermost loop, if it updates elements on each trip of a loop that keeps its order.
pub fn enclose(kernel: &Kernel) -> Option<Nest> {
    let (nest, last) = (&kernel.nest, kernel.dimensions.last()?);
    let mut inside = nest.counted_loop(last.label).body.iter().filter_map(Stmt::as_for);
    let around = inside.find(|each| each.body.walk().any(|it| it.as_for().is_some()));
    let levels = || std::iter::successors(Some(nest.outermost().0), |it| Some(it.last_loop()?.0));
    let is_repeated = levels().count() > kernel.dimensions.len() + 1;
    let updating =
        levels().last().filter(|it| is_repeated && !nest.updated_in(&it.body).is_empty());
    let has_one_moving_end =
        |each: &&For| nest.is_uniform(each.range.start) != nest.is_uniform(each.range.end);
    let each = around.into_iter().chain(updating).find(has_one_moving_end)?;
    let Range { start, end, inclusive } = each.range;
    let bound = match nest.is_uniform(start) {
        true => extreme(nest, &nest.polynomial(end), true)?.offset(inclusive.into())?,
        false => extreme(nest, &nest.polynomial(start), false)?,
    };

    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if !matches!(statement, Stmt::For(other) if other.label == each.label) {
            return false;
        }
        let (own @ Range { start, end, .. }, is_rising) =
            (ir.range(each.range), nest.is_uniform(start));
        let bound = ir.polynomial(&bound, nest.ty(each.index));
        let within = if inclusive { Compare::Less } else { Compare::LessEqual };
        let whole = if is_rising {
            ir.guard(within, end, bound);
            Range { start, end: bound, inclusive: false }
        } else {
            ir.guard(Compare::LessEqual, bound, start);
            Range { start: bound, ..own }
        };
        ir.loop_like(each, whole, |ir, index| {
            ir.set(each.index, index);
            let is_outside = match is_rising {
                true => ir.compare(within, end, index),
                false => ir.compare(Compare::Less, index, start),
            };
            // As `canonical::branches` has them.
            if each.body.has_loop() {
                let skip = Stmt::Continue(ir.label(each.label));
                ir.when(is_outside, |ir| ir.push(skip));
                ir.copy(&each.body);
            } else {
                let is_inside = ir.not(is_outside);
                ir.when(is_inside, |ir| ir.copy(&each.body));
            }
        });
        true
    });
    Some(ir.into_nest())
}
