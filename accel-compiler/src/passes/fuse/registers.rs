//! An element that a fused iteration touches several times is loaded at most once, and stored once.
//!
//! ```text
//! if c { a[i] <- 0 } else { a[i] <- 1 }; a[i] <- a[i] * k    =>    if c { v <- 0 } else { v <- 1 }; a[i] <- v * k
//! ```
//!
//! The load may come before the element's bounds check. A fused kernel is taken only if the launch makes all those.

use super::join::levels;
use crate::ir::capture::Captures;
use crate::ir::prelude::*;
use crate::passes::elements::{Variables, differ, redirect};

/// The accesses to one element, each with whether it writes.
type Element<'n> = Vec<(&'n Access, bool)>;

pub fn promoted(nest: &Nest, count: usize, captures: &Captures) -> Option<Nest> {
    let iteration = levels(&nest.body, count)?.last()?.each;
    let arrays = nest.written_in(&iteration.body).into_iter().filter(|&it| !captures.is_coded(it));
    let all: Vec<_> =
        arrays.filter_map(|array| elements(nest, iteration, array)).flatten().collect();
    Some(Copier::new(nest).refilled(nest, iteration.label, |ir| {
        let (mut variables, mut own) = (Variables::new(), Vec::new());
        for element in &all {
            let (first, of) = (element[0].0, &nest.arrays[element[0].0.array]);
            let variable = ir.private(&of.name, of.element);
            variables.extend(element.iter().map(|(it, _)| ((it.array, it.index), variable)));
            ir.copy_value(first.index);
            own.push((variable, ir.copied_access(first), element.iter().any(|it| it.1)));
        }
        let rest = ir.apart(|ir| {
            ir.edit(&iteration.body, &mut |ir, statement| redirect(ir, statement, &variables));
            for (variable, access, _) in own.iter().filter(|it| it.2) {
                let value = ir.read(*variable);
                ir.store(access.clone(), value);
            }
        });
        let early = defined::read_early(&ir.nest, &rest);
        for (variable, access, _) in
            own.into_iter().filter(|it| early.contains(&Cell::Variable(it.0)))
        {
            let ty = nest.arrays[access.array].element;
            let old = ir.afresh(Op::Load(access), ty);
            ir.assign(variable, old);
        }
        ir.splice(rest);
    }))
}

/// The legality test: they are surely distinct, and every iteration touches each.
fn elements<'n>(nest: &'n Nest, iteration: &'n For, array: ArrayId) -> Option<Vec<Element<'n>>> {
    let mut all: Vec<Element> = Vec::new();
    for own @ (access, _) in nest.accesses_to(array, &iteration.body) {
        let is_same = |it: &&mut Element| {
            nest.gap(it[0].0.index, access.index) == Some(Polynomial::default())
                || it[0].0.index == access.index
        };
        if let Some(known) = all.iter_mut().find(is_same) {
            known.push(own);
            continue;
        }
        let varies_in = nest.values[access.index].varies_in;
        require(varies_in.is_none_or(|label| nest.is_within(Some(iteration.label), label)))?;
        require(
            nest.is_speculable(access.index)
                && all.iter().all(|it| differ(nest, it[0].0.index, access.index)),
        )?;
        all.push(vec![own]);
    }
    all.retain(|element| element.len() > 1);
    all.iter().all(|element| is_sure(nest, &iteration.body, element)).then_some(all)
}

fn is_sure(nest: &Nest, block: &[Stmt], element: &Element) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::If { then, otherwise, .. } => {
            is_sure(nest, then, element) && is_sure(nest, otherwise, element)
        }
        _ => nest.access(statement).is_some_and(|own| element.contains(&own)),
    })
}
