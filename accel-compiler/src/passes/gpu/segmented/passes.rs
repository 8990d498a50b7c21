//! Repeated passes over a row become one pass, in which each element takes all its updates in order.
//!
//! ```text
//! for k { u = id[k]; for j { y[j] += x[u * w + j] } }
//!     =>    for j { if k has trips { v = y[j]; for k { u = id[k]; v += x[u * w + j] } y[j] = v } }
//! ```
//!
//! Totals that the passes keep beside the row, as of their weights, get a loop of their own.

use super::edit::{computing, define, duplicate, private};
use super::normal::redirect;
use crate::analysis::dependence::distance;
use crate::ir::prelude::*;
use crate::passes::parallel::nested;
use std::collections::HashMap;

/// Gives the statements to put before the new loop, which is right if it has trips.
pub fn interchange(nest: &mut Nest, widths: &mut Widths, outer: &mut For) -> Option<Block> {
    let (mut rest, totals) = (outer.clone(), nested::carried(nest, outer));
    let (inner, before) = outer.last_loop()?;
    drop_where(&mut rest.body, |it| totals.iter().any(|&total| it.is_assignment_to(total)));
    let is_total = |value| nest.variable_read(value).is_some_and(|it| totals.contains(&it));
    require(
        !nest.needed(&rest.body).into_iter().any(is_total)
            && totals.iter().all(|&total| !inner.body.assigns(total)),
    )?;
    let elements = elements(nest, &rest)?;
    let alone = [Stmt::For(For { body: before.to_vec(), ..*outer })];
    let mut first = match totals.is_empty() {
        true => Block::new(),
        false => duplicate(nest, widths, &alone, &[], HashMap::new()),
    };
    *outer = rest;
    let Some(Stmt::For(inner)) = outer.body.pop() else { unreachable!("it ends with a loop") };
    let ordered = For { body: [&outer.body[..], &inner.body].concat(), ..*outer };
    let parent = nest.regions[ordered.label].parent.replace(inner.label);
    for (_, region) in nest.regions.iter_mut().filter(|it| it.1.parent == Some(inner.label)) {
        region.parent = Some(ordered.label);
    }
    nest.regions[ordered.label].parent = Some(inner.label);
    nest.regions[inner.label].parent = parent;

    let Range { start, end, .. } = ordered.range;
    let mut then = vec![Stmt::For(ordered)];
    for element in elements {
        let ty = nest.arrays[element.array].element;
        let variable = private(nest, &nest.name(Cell::Array(element.array)), ty);
        redirect(nest, &mut then, &element, variable);
        let mut first = computing(nest, vec![element.index]);
        let old = define(nest, Op::Load(element), ty);
        first.extend([Stmt::Let(old), Stmt::Assign(variable, old)]);
        then.splice(..0, first);
    }
    let condition = define(nest, Op::Compare(Less, start, end), Scalar::Bool);
    let body = vec![Stmt::Let(condition), Stmt::If { condition, then, otherwise: Block::new() }];
    *outer = For { body, ..inner };
    first.extend(computing(nest, vec![inner.range.start, inner.range.end]));
    Some(first)
}

/// The legality test: each trip of the inner loop writes only its own elements, which are the same in
/// every pass and which no check protects.
fn elements(nest: &Nest, outer: &For) -> Option<Vec<Access>> {
    let (inner, before) = outer.last_loop()?;
    let written = nest.arrays_in(&inner.body, true);
    require(
        !outer.range.inclusive
            && !written.is_empty()
            && !nest.is_short(inner.range)
            && [inner.range.start, inner.range.end]
                .iter()
                .all(|&bound| nest.is_speculable(bound) && !nest.depends_on(bound, outer.index))
            && !outer.body.jumps()
            && !inner.body.jumps()
            && !before.has_loop()
            && !inner.body.has_loop()
            && nest.arrays_in(before, true).is_empty()
            && nest.arrays_in(before, false).is_disjoint(&written)
            && outer.body.checks().all(|(holds, _)| !nest.is_arithmetic(holds))
            && [outer, inner].iter().all(|each| nested::carried(nest, each).is_empty()),
    )?;
    let element = |array: ArrayId| {
        distance::own_element(nest, inner, array)?;
        let mut sure = inner.body.iter().filter_map(|statement| nest.access(statement));
        let (own, _) = sure.find(|(access, _)| access.array == array)?;
        let is_alone =
            nest.accesses_to(array, &inner.body).iter().all(|it| it.0.index == own.index);
        let is_fixed = nest.is_speculable(own.index) && !nest.depends_on(own.index, outer.index);
        (nest.arrays[array].storage == Storage::Host && is_alone && is_fixed).then(|| own.clone())
    };
    written.into_iter().map(element).collect()
}
