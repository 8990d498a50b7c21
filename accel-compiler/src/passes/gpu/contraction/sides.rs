//! Sorts the dimensions into the two sides of a table and a batch, by the loads that move with each.

use super::normal::Form;
use super::variation::{Causes, Variation};
use crate::ir::{Kernel, Op, Polynomial, Stmt, Value, statements};
use std::collections::BTreeSet;

/// No load moves with both sides. Each has loads of its own, or else neither has.
pub fn choose(kernel: &Kernel, form: &Form, variation: &Variation) -> Option<[Vec<usize>; 2]> {
    (!variation.sources.is_empty()).then_some(())?;
    let moving = |causes| -> BTreeSet<Value> {
        variation.sources.iter().copied().filter(|&load| variation.has(load, causes)).collect()
    };
    let order = &kernel.schedule.grid.order;
    let along: Vec<_> = (0..order.len()).map(|d| moving(Causes::dimension(d))).collect();
    let (still, others): (Vec<usize>, Vec<usize>) =
        order.iter().partition(|&&d| along[d].is_empty());
    if form.has_fold {
        let across = moving(Causes::FOLD);
        let down: Vec<_> = others.into_iter().filter(|&d| along[d].is_disjoint(&across)).collect();
        return (!across.is_empty() && !down.is_empty()).then_some([Vec::new(), down]);
    }

    let mut pairs = others.iter().flat_map(|&a| others.iter().map(move |&b| [a, b]));
    let mut sides = match pairs.find(|&[a, b]| along[a].is_disjoint(&along[b])) {
        Some(pair) => {
            let (mut sides, mut loads) = ([Vec::new(), Vec::new()], pair.map(|d| along[d].clone()));
            for d in others {
                let meets = [0, 1].map(|side| !along[d].is_disjoint(&loads[side]));
                if meets[0] != meets[1] {
                    sides[usize::from(meets[1])].push(d);
                    loads[usize::from(meets[1])].extend(&along[d]);
                }
            }
            sides
        }
        None => [vec![*still.first()?], Vec::from_iter(still.get(1).copied())],
    };

    // The panels coalesce either way, so the results decide.
    let (nest, [dimensions, ..]) = (&form.nest, form.loops());
    let stores_along = |side: &[usize]| {
        let is_along = |to: Value| {
            side.first().is_some_and(|&d| nest.stride(to, dimensions[d].index) == Some(1))
        };
        statements(&nest.body)
            .into_iter()
            .any(|s| matches!(s, Stmt::Store(to, _) if is_along(to.index)))
    };
    if stores_along(&sides[1]) && !stores_along(&sides[0]) {
        sides.reverse();
    }
    Some(sides)
}

/// Whether a load coalesces better over neighbouring trips than over neighbouring values of `counter`.
pub fn lies_along_trips(form: &Form, load: Value, counter: Option<Value>) -> bool {
    let (nest, [.., chain]) = (&form.nest, form.loops());
    let (Op::Load(from), last) = (nest.op(load), chain[chain.len() - 1]) else { return false };
    let is_near =
        |counter| nest.stride(from.index, counter).is_some_and(|s| (1..=4).contains(&s.abs()));
    // The innermost of several loops may be over a few taps. It is not if the side steps over all of it.
    let steps_over = |counter| {
        let index = Polynomial::of(nest, from.index, &mut Vec::new());
        let mut terms =
            index.terms().filter(|(atoms, _)| atoms.iter().any(|&it| nest.depends_on(it, counter)));
        terms.all(|(atoms, factor)| {
            atoms.contains(&last.range.end)
                || nest.integer(last.range.end).is_some_and(|end| factor.abs() >= end)
        })
    };
    is_near(last.index)
        && counter.is_none_or(|it| !is_near(it) && (chain.len() == 1 || steps_over(it)))
}
