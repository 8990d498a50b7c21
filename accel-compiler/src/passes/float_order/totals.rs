//! A running sum and a total of the same terms, in two loops, both keep their order.
//!
//! ```text
//! let total: f32 = w.iter().sum();
//! for i in 0..n { t += w[i]; cdf[i] = t / total }
//! ```
//!
//! As written they end on the same bits, so that the last share is exactly 1. The same goes for the sums of each
//! row or column, whose nests keep their kernels.

use crate::diagnostic::Obstacle;
use crate::ir::capture::Path;
use crate::ir::prelude::*;
use crate::location::Location;

/// A float sum over one loop.
struct Sum {
    /// Of the nest's own loop.
    position: usize,
    /// The loops of the nest that it runs over or lies in, innermost first, unless it runs over them all.
    inner: Option<Vec<Label>>,
    /// The places whose arrays its terms come from.
    sources: Vec<Path>,
    /// Whether the loop uses it on the way.
    is_running: bool,
    /// Whether the loop sets it against a total from outside, which may come from another function.
    is_share: bool,
}

pub fn admit(lowered: &Lowered) -> Result<(), Obstacle> {
    let is_share = sums(lowered).iter().any(|sum| sum.is_share && sum.inner.is_none());
    if is_share { Err(obstacle(&lowered.origin.at)) } else { Ok(()) }
}

/// Among all the loops that have been lowered so far.
pub fn refuse_partners(function: &mut Function) {
    let all: Vec<_> = function.nests.iter().flat_map(sums).collect();
    let is_of_a_row = |sum: &Sum, function: &Function| {
        sum.inner.is_some() || function.loops[sum.position].parent.is_some()
    };
    for running in all.iter().filter(|sum| sum.is_running) {
        for total in
            all.iter().filter(|total| !total.is_running && total.sources == running.sources)
        {
            let are_alike = running.inner.is_none() && total.inner.is_none()
                || is_of_a_row(running, function) && is_of_a_row(total, function);
            if are_alike && running.is_apart_from(total) {
                [running, total].into_iter().for_each(|sum| sum.keep_in_order(function));
            }
        }
    }
}

impl Sum {
    /// Whether neither loop is, or lies in, the other.
    fn is_apart_from(&self, other: &Self) -> bool {
        self.position != other.position
            || self
                .inner
                .as_ref()
                .zip(other.inner.as_ref())
                .is_some_and(|(a, b)| !a.contains(&b[0]) && !b.contains(&a[0]))
    }

    fn keep_in_order(&self, function: &mut Function) {
        if self.inner.is_none() {
            return function.refuse(self.position, obstacle(&function.loops[self.position].at));
        }
        let lowered = function.nests.iter_mut().map(|it| (&it.origin, &mut it.nest));
        let all = lowered.chain(function.kernels.iter_mut().map(|it| (&it.origin, &mut it.nest)));
        all.for_each(|(origin, nest)| nest.keeps_sums |= origin.position == self.position);
    }
}

fn obstacle(at: &Location) -> Obstacle {
    let cause = "a running sum must end on the bits of a total from another loop";
    Obstacle::new(cause, "store the running sum, and use its last value as the total", at)
}

fn sums(lowered: &Lowered) -> Vec<Sum> {
    let nest = &lowered.nest;
    let mut all = sums_in(lowered, &nest.body, None);
    for (label, body) in nest.body.walk().filter_map(Stmt::as_loop).skip(1) {
        let around = std::iter::successors(Some(label), |&inner| nest.regions[inner].parent);
        all.extend(sums_in(lowered, body, Some(around.collect())));
    }
    // Sums down columns build up in their elements.
    let in_element = |statement: &Stmt| {
        let Stmt::Store(to, value) = statement else { return None };
        let (Op::Binary(Add | Sub, a, b), true) = (nest.op(*value), nest.ty(*value).is_float())
        else {
            return None;
        };
        let is_old = |side: &Value| matches!(nest.op(*side), Op::Load(from) if (from.array, from.index) == (to.array, to.index));
        let (_, &term) = [(a, b), (b, a)].into_iter().find(|(side, _)| is_old(side))?;
        let repeats = |each: &&For| {
            each.body.walk().any(|it| it == statement) && !nest.depends_on(to.index, each.index)
        };
        let inner = Some(vec![nest.loops().find(repeats)?.label]);
        let (position, sources) = (lowered.origin.position, sources(lowered, vec![term]));
        Some(Sum { position, inner, sources, is_running: false, is_share: false })
    };
    all.extend(nest.body.walk().filter_map(in_element));
    all.retain(|sum| !sum.sources.is_empty());
    all
}

fn sums_in(lowered: &Lowered, block: &[Stmt], inner: Option<Vec<Label>>) -> Vec<Sum> {
    let (nest, position) = (&lowered.nest, lowered.origin.position);
    let body = statements(block);
    let in_variable = |variable| {
        let updates = updates(nest, block, variable)?;
        let is_sum =
            |value: &Value| updates.contains(value) || *nest.op(*value) == Op::Read(variable);
        let is_running = body.iter().any(|statement| match **statement {
            Stmt::Let(value) => {
                !updates.contains(&value) && nest.op(value).operands().iter().any(is_sum)
            }
            Stmt::Store(_, value) => is_sum(&value),
            _ => false,
        });
        let is_share = block.lets().any(|value| match *nest.op(value) {
            Op::Binary(Div, sum, total) | Op::Binary(Sub, total, sum) => {
                is_sum(&sum) && matches!(nest.op(total), Op::Input(_))
            }
            _ => false,
        });
        Some(Sum {
            position,
            inner: inner.clone(),
            sources: sources(lowered, updates.clone()),
            is_running,
            is_share,
        })
    };
    let in_array = |statement: &&Stmt| {
        let sources = sources(lowered, vec![term_of_stored_sum(nest, statement)?]);
        Some(Sum { position, inner: inner.clone(), sources, is_running: true, is_share: false })
    };
    let all = assigned_in(block).into_iter().filter_map(in_variable);
    all.chain(body.iter().filter_map(in_array)).collect()
}

/// The places whose arrays these values are made from.
fn sources(Lowered { nest, captures, .. }: &Lowered, values: Vec<Value>) -> Vec<Path> {
    let parts = nest.parts_of(values);
    let is_loaded = |array| {
        parts.iter().any(|part| matches!(nest.op(part), Op::Load(from) if from.array == array))
    };
    let arrays = captures.arrays.iter().filter(|&(array, _)| is_loaded(array));
    let mut places: Vec<_> = arrays.map(|(_, path)| path.split().0).collect();
    places.dedup();
    places
}

/// What is added, where an array carries a float sum, as in `c[i] = c[i - 1] + w[i]`.
fn term_of_stored_sum(nest: &Nest, statement: &Stmt) -> Option<Value> {
    let Stmt::Store(to, value) = statement else { return None };
    let Op::Binary(Add, a, b) = *nest.op(*value) else { return None };
    let is_carried = |side| matches!(nest.op(side), Op::Load(from) if from.array == to.array && from.index != to.index);
    let (_, term) = [(a, b), (b, a)].into_iter().find(|&(side, _)| is_carried(side))?;
    nest.ty(term).is_float().then_some(term)
}

/// The variable's new values, if it is a float that each only adds to or subtracts from.
fn updates(nest: &Nest, block: &[Stmt], variable: VarId) -> Option<Vec<Value>> {
    let values: Vec<_> = block.values_of(variable).collect();
    let adds = |&value: &Value| {
        let Op::Binary(Add | Sub, a, b) = *nest.op(value) else { return false };
        nest.ty(value).is_float() && [a, b].iter().any(|&side| *nest.op(side) == Op::Read(variable))
    };
    (!values.is_empty() && values.iter().all(adds)).then_some(values)
}
