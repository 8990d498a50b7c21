//! A running sum and a total of the same terms, in two loops, both keep their order.
//!
//! ```text
//! let total: f32 = w.iter().sum();
//! for i in 0..n { t += w[i]; cdf[i] = t / total }
//! ```
//!
//! As written they end on the same bits, so that the last share is exactly 1.

use crate::diagnostic::Obstacle;
use crate::ir::capture::Path;
use crate::ir::prelude::*;
use crate::location::Location;

/// A float sum over a whole loop.
struct Sum {
    position: usize,
    /// The places whose arrays its terms come from.
    sources: Vec<Path>,
    /// Whether the loop uses it on the way.
    is_running: bool,
    /// Whether the loop sets it against a total from outside, which may come from another function.
    is_share: bool,
}

pub fn admit(lowered: &Lowered) -> Result<(), Obstacle> {
    let is_share = sums(lowered).iter().any(|sum| sum.is_share);
    if is_share { Err(obstacle(&lowered.origin.at)) } else { Ok(()) }
}

/// Among all the loops that have been lowered so far.
pub fn refuse_partners(function: &mut Function) {
    let all: Vec<_> = function.nests.iter().flat_map(sums).collect();
    for running in all.iter().filter(|sum| sum.is_running) {
        let is_partner = |total: &&Sum| {
            !total.is_running
                && total.position != running.position
                && total.sources == running.sources
        };
        for position in
            all.iter().filter(is_partner).flat_map(|total| [running.position, total.position])
        {
            function.refuse(position, obstacle(&function.loops[position].at));
        }
    }
}

fn obstacle(at: &Location) -> Obstacle {
    let cause = "a running sum must end on the bits of a total from another loop";
    Obstacle::new(cause, "store the running sum, and use its last value as the total", at)
}

fn sums(lowered: &Lowered) -> Vec<Sum> {
    let (nest, position) = (&lowered.nest, lowered.origin.position);
    let body = statements(&nest.body);
    let in_variable = |variable| {
        let updates = updates(nest, variable)?;
        let is_sum =
            |value: &Value| updates.contains(value) || *nest.op(*value) == Op::Read(variable);
        let is_running = body.iter().any(|statement| match **statement {
            Stmt::Let(value) => {
                !updates.contains(&value) && nest.op(value).operands().iter().any(is_sum)
            }
            Stmt::Store(_, value) => is_sum(&value),
            _ => false,
        });
        let is_share = nest.body.lets().any(|value| match *nest.op(value) {
            Op::Binary(Div, sum, total) | Op::Binary(Sub, total, sum) => {
                is_sum(&sum) && matches!(nest.op(total), Op::Input(_))
            }
            _ => false,
        });
        Some(Sum { position, sources: sources(lowered, updates.clone()), is_running, is_share })
    };
    let in_array = |statement: &&Stmt| {
        let sources = sources(lowered, vec![term_of_stored_sum(nest, statement)?]);
        Some(Sum { position, sources, is_running: true, is_share: false })
    };
    let all = nest.variables_in(&nest.body).into_iter().filter_map(in_variable);
    all.chain(body.iter().filter_map(in_array)).filter(|sum| !sum.sources.is_empty()).collect()
}

/// The places whose arrays these values are made from.
fn sources(Lowered { nest, captures, .. }: &Lowered, values: Vec<Value>) -> Vec<Path> {
    let parts = nest.parts_of(values);
    let is_loaded = |array| {
        parts.iter().any(|&part| matches!(nest.op(part), Op::Load(from) if from.array == array))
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

/// The variable's new values, if it is a float that each only adds to.
fn updates(nest: &Nest, variable: VarId) -> Option<Vec<Value>> {
    let values: Vec<_> = nest.body.values_of(variable).collect();
    let adds = |&value: &Value| {
        let Op::Binary(Add, a, b) = *nest.op(value) else { return false };
        nest.ty(value).is_float() && [a, b].iter().any(|&side| *nest.op(side) == Op::Read(variable))
    };
    (!values.is_empty() && values.iter().all(adds)).then_some(values)
}
