//! The part of an index that a check or a branch keeps below a limit.

use crate::analysis::guards::Fact;
use crate::ir::prelude::*;

/// An index as `start + offset` modulo 2^64, where `0 <= offset < limit`.
#[derive(Clone)]
pub struct Row {
    pub start: Polynomial,
    pub offset: Value,
    /// It is uniform.
    pub limit: Value,
}

/// The rows that these facts keep the index in.
pub fn rows_of(nest: &Nest, index: Value, facts: impl Iterator<Item = Fact>) -> Vec<Row> {
    let parts: Vec<_> = nest.parts(index).collect();
    let is_offset = |left| match *nest.op(left) {
        _ if left == index || nest.ty(left).is_signed() => false,
        Op::Binary(Sub, whole, _) if whole == index => true,
        _ => parts.contains(&left) || nest.integer(left) == Some(0),
    };
    let facts = facts.filter(|fact| fact.relation == Relation::Less && is_offset(fact.left));
    facts.flat_map(|Fact { left, right, .. }| below(nest, index, left, right)).collect()
}

/// A row for each uniform value that `end` is the least of.
fn below(nest: &Nest, index: Value, offset: Value, end: Value) -> Vec<Row> {
    match *nest.op(end) {
        _ if nest.is_uniform(end) => {
            let [index, own] = [index, offset].map(|value| Polynomial::wrapping(nest, value));
            Vec::from_iter(index.minus(&own).map(|start| Row { start, offset, limit: end }))
        }
        Op::Binary(Min, a, b) => {
            [a, b].into_iter().flat_map(|end| below(nest, index, offset, end)).collect()
        }
        _ => Vec::new(),
    }
}
