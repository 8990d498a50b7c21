//! A running sum and a total of the same terms, in two loops, both keep their order.
//!
//! ```text
//! let total: f32 = w.iter().sum();
//! for i in 0..n { t += w[i]; cdf[i] = t / total }
//! ```
//!
//! As written they end on the same bits, so that the last share is exactly 1.

use crate::front::Lowered;
use crate::front::capture::Path;
use crate::front::survey::Loop;
use crate::front::tree::Obstacle;
use crate::ir::{Binary, Nest, Op, Stmt, Value, VarId, statements};
use crate::location::NodeId;
use std::collections::BTreeSet;

/// A float sum over a whole loop.
struct Sum {
    node: NodeId,
    /// The places whose arrays its terms come from.
    sources: Vec<Path>,
    /// Whether the loop uses it on the way.
    is_running: bool,
}

#[derive(Default)]
pub struct Totals {
    sums: Vec<Sum>,
    held: BTreeSet<NodeId>,
}

impl Totals {
    /// Notes the loop's sums, and refuses it if one is known to have a partner.
    pub fn admit(&mut self, lowered: &Lowered, own: &Loop) -> Result<(), Obstacle> {
        let (nest, body) = (&lowered.nest, statements(&lowered.nest.outermost().0.body));
        let mut is_share = false;
        for variable in nest.variables_in(&nest.body) {
            let Some(updates) = updates(nest, &body, variable) else { continue };
            let sources = sources(lowered, updates.clone());
            let is_sum =
                |value: &Value| updates.contains(value) || *nest.op(*value) == Op::Read(variable);
            let is_running = body.iter().any(|statement| match **statement {
                Stmt::Let(value) => {
                    !updates.contains(&value) && nest.op(value).operands().iter().any(is_sum)
                }
                Stmt::Store(_, value) => is_sum(&value),
                _ => false,
            });
            // The total may come from outside the function.
            let is_given = |value| matches!(nest.op(value), Op::Input(_));
            let uses_total = |statement: &&Stmt| match **statement {
                Stmt::Let(value) => match *nest.op(value) {
                    Op::Binary(Binary::Div, sum, total) | Op::Binary(Binary::Sub, total, sum) => {
                        is_sum(&sum) && is_given(total)
                    }
                    _ => false,
                },
                _ => false,
            };
            is_share |= !sources.is_empty() && body.iter().any(uses_total);
            self.sums.push(Sum { node: own.node, sources, is_running });
        }
        for term in body.iter().filter_map(|statement| term_of_stored_sum(nest, statement)) {
            let sources = sources(lowered, vec![term]);
            self.sums.push(Sum { node: own.node, sources, is_running: true });
        }
        if is_share || self.held.contains(&own.node) {
            let cause = "a running sum must end on the bits of a total from another loop";
            return Err(Obstacle::new(
                cause,
                "store the running sum, and use its last value as the total",
                &own.at,
            ));
        }
        Ok(())
    }

    /// After all loops have been admitted: whether some must be refused after all.
    pub fn find_partners(&mut self) -> bool {
        for running in self.sums.iter().filter(|sum| sum.is_running && !sum.sources.is_empty()) {
            let is_partner = |total: &&Sum| {
                !total.is_running && total.node != running.node && total.sources == running.sources
            };
            for total in self.sums.iter().filter(is_partner) {
                self.held.extend([running.node, total.node]);
            }
        }
        !self.held.is_empty()
    }
}

/// The places whose arrays these values are made from.
fn sources(Lowered { nest, captures }: &Lowered, values: Vec<Value>) -> Vec<Path> {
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
    let Op::Binary(Binary::Add, a, b) = *nest.op(*value) else { return None };
    let is_carried = |side| matches!(nest.op(side), Op::Load(from) if from.array == to.array && from.index != to.index);
    let (_, term) = [(a, b), (b, a)].into_iter().find(|&(side, _)| is_carried(side))?;
    nest.ty(term).is_float().then_some(term)
}

/// The variable's new values, if it is a float that each only adds to.
fn updates(nest: &Nest, body: &[&Stmt], variable: VarId) -> Option<Vec<Value>> {
    let values = body.iter().filter_map(|statement| match **statement {
        Stmt::Assign(to, value) if to == variable => Some(value),
        _ => None,
    });
    let values: Vec<_> = values.collect();
    let adds = |&value: &Value| {
        let Op::Binary(Binary::Add, a, b) = *nest.op(value) else { return false };
        nest.ty(value).is_float() && [a, b].iter().any(|&side| *nest.op(side) == Op::Read(variable))
    };
    (!values.is_empty() && values.iter().all(adds)).then_some(values)
}
