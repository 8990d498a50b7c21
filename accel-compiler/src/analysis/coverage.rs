//! Whether a nest overwrites all that it touches of an array, so that the old contents need not move.

use super::guards::Guards;
use super::ranges::Ranges;
use crate::ir::{
    ArrayId, Binary, Compare, Footprint, For, Formula, Label, Nest, Node, Polynomial, Scalar, Stmt,
    Value, jumps_out_of,
};

/// A store that is made for all values of these indices.
#[derive(PartialEq)]
struct SureStore {
    array: ArrayId,
    index: Value,
    counters: Vec<Value>,
}

/// For the arrays that are only written, a condition under which their whole footprint is.
pub fn overwritten(ranges: &mut Ranges, footprints: &[Footprint]) -> Vec<(ArrayId, Formula)> {
    let nest = ranges.nest;
    let (read, stores) = (nest.arrays_in(&nest.body, false), sure_stores(nest, &nest.body));
    let is_read = |array| read.contains(array) || nest.accumulators.contains_key(array);
    let candidates = footprints.iter().filter(|found| !is_read(&found.array));
    let conditions = candidates.filter_map(|&Footprint { array, touched, .. }| {
        let own: Vec<_> = stores.iter().filter(|store| store.array == array).collect();
        Some((array, covers(ranges, &own, touched)?))
    });
    conditions.collect()
}

fn sure_stores(nest: &Nest, block: &[Stmt]) -> Vec<SureStore> {
    let mut found = Vec::new();
    for statement in block {
        match statement {
            Stmt::Store(access, _) => {
                found.push(SureStore {
                    array: access.array,
                    index: access.index,
                    counters: vec![],
                });
            }
            Stmt::If { then, otherwise, .. } => {
                let otherwise = sure_stores(nest, otherwise);
                found.extend(sure_stores(nest, then).into_iter().filter(|s| otherwise.contains(s)));
            }
            Stmt::For(each) if runs_in_full(nest, each) => {
                for mut store in sure_stores(nest, &each.body) {
                    store.counters.push(each.index);
                    found.push(store);
                }
            }
            _ => {}
        }
        if !jumps_out_of(std::slice::from_ref(statement)).is_empty() {
            break;
        }
    }
    found
}

/// If it is ragged, the launch must show that it reaches its limit.
fn runs_in_full(nest: &Nest, each: &For) -> bool {
    let stays = |&(label, breaks): &(Label, bool)| label == each.label && !breaks;
    nest.is_uniform(each.range.start)
        && nest.uniform_limit(each.range.end).is_some()
        && jumps_out_of(&each.body).iter().all(stays)
}

fn covers(ranges: &mut Ranges, stores: &[&SureStore], indices: Formula) -> Option<Formula> {
    let (nest, always, first) = (ranges.nest, Guards::default(), stores.first()?);
    let mut expanded = Vec::new();
    let index = Polynomial::of(nest, first.index, &mut expanded);
    // Stores to `3 * i`, `3 * i + 1` and `3 * i + 2` act as one in a loop of its own.
    let alike = stores.iter().filter(|store| store.counters == first.counters);
    let offsets: Vec<_> = alike
        .filter_map(|s| Polynomial::of(nest, s.index, &mut expanded).minus(&index)?.as_constant())
        .collect();
    let extreme = |step: i128| (0..).map(|k| k * step).take_while(|k| offsets.contains(k)).last();
    let (low, high) = (ranges.add(Node::Exact(extreme(-1)?)), ranges.add(Node::Exact(extreme(1)?)));
    let mut terms = vec![(ranges.add(Node::Exact(1)), ranges.add(Node::Between(low, high, true)))];

    let mut conditions = ranges.unwrapped(&expanded, &always);
    let mut coefficients = index.coefficients(|atom| !nest.is_uniform(atom));
    let mut take = |ranges: &mut Ranges, atoms: &[Value]| {
        let coefficient = coefficients.remove(atoms).unwrap_or(Polynomial::constant(0));
        ranges.polynomial(&coefficient, &always, &mut conditions)
    };
    let base = take(ranges, &[]);
    for &counter in &first.counters {
        terms.push((take(ranges, &[counter]), ranges.of(counter, &always)));
    }
    for &counter in &first.counters {
        let end = ranges.range_of(counter)?.end;
        if !nest.is_uniform(end) {
            let [limit, end] =
                [nest.uniform_limit(end)?, end].map(|bound| ranges.of(bound, &always));
            conditions.push(ranges.add(Node::Compare(Compare::LessEqual, limit, end)));
        }
    }
    coefficients.is_empty().then_some(())?;

    conditions.push(ranges.add(Node::Covers { indices, base, terms }));
    conditions.into_iter().reduce(|a, b| ranges.add(Node::Binary(Binary::And, a, b, Scalar::Bool)))
}
