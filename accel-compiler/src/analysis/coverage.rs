//! Whether a nest overwrites all that it touches of an array, so that the old contents need not move.

use super::guards::Guards;
use super::ranges::Ranges;
use crate::ir::prelude::*;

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
            &Stmt::Store(Access { array, index, .. }, _) => {
                found.push(SureStore { array, index, counters: vec![] })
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
        if statement.jumps() {
            break;
        }
    }
    found
}

/// If it is ragged, the launch must show that it reaches its limit.
fn runs_in_full(nest: &Nest, each: &For) -> bool {
    let Range { start, end, .. } = each.range;
    nest.is_uniform(start) && nest.uniform_limit(end).is_some() && runs_to_its_end(each)
}

fn covers(ranges: &mut Ranges, stores: &[&SureStore], indices: Formula) -> Option<Formula> {
    let (nest, always, first) = (ranges.nest, Guards::default(), stores.first()?);
    let mut expanded = Vec::new();
    let index = Polynomial::of(nest, first.index, &mut expanded);
    // Stores to `3 * i`, `3 * i + 1` and `3 * i + 2` act as one in a loop of its own.
    let alike = stores.iter().filter(|store| store.counters == first.counters);
    let others = alike.map(|store| Polynomial::of(nest, store.index, &mut expanded));
    let offsets: Vec<_> = others.filter_map(|own| own.minus(&index)?.as_constant()).collect();
    let extreme = |step: i128| (0..).map(|k| k * step).take_while(|k| offsets.contains(k)).last();
    let (low, high) = (ranges.add(Node::Exact(extreme(-1)?)), ranges.add(Node::Exact(extreme(1)?)));
    let mut terms = vec![(ranges.add(Node::Exact(1)), ranges.add(Node::Between(low, high, true)))];

    let mut conditions = ranges.unwrapped(&expanded, &always);
    let mut coefficients = index.coefficients(|atom| !nest.is_uniform(atom));
    let mut take = |ranges: &mut Ranges, atoms: &[Value]| {
        let coefficient = coefficients.remove(atoms).unwrap_or_default();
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
            conditions.push(ranges.add(Node::Compare(LessEqual, limit, end)));
        }
    }
    require(coefficients.is_empty())?;

    conditions.push(ranges.add(Node::Covers { indices, base, terms }));
    conditions.into_iter().reduce(|a, b| ranges.add(Node::Binary(And, a, b, Scalar::Bool)))
}
