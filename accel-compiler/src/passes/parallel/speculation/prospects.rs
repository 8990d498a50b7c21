//! Which arrays the rounds keep track of, and whether they are likely to agree. No answer here can make a result wrong.

use super::claimed::{invariant, is_update};
use super::conditions::is_invariant;
use super::own::Own;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::profit::long_inner_loops;

pub struct Tracked {
    pub owned: Vec<Own>,
    pub claimed: Vec<ArrayId>,
    /// Those of them whose values are not guessed.
    pub summed: Vec<ArrayId>,
    /// One through which data lets iterations meet.
    pub chief: ArrayId,
}

impl Tracked {
    /// Whether its stores go to scratch until a round is confirmed.
    pub fn holds(&self, array: ArrayId) -> bool {
        self.claimed.contains(&array) && !self.summed.contains(&array)
            || self.owned.iter().any(|own| own.array == array)
    }
}

pub fn tracked(nest: &Nest, cx: &Context) -> Option<Tracked> {
    require(!long_inner_loops(nest).any(|inner| sweeps_an_array(nest, inner)))?;
    let (loaded, mut arrays) = (nest.arrays_in(&nest.body, false), nest.written_in(&nest.body));
    // A new `Vec` has no old values to start from.
    let may_be_new = |array| !cx.captures.outputs.is_empty() && !loaded.contains(&array);
    arrays.retain(|&array| cx.captures.is_dense(array) && !may_be_new(array));
    let owned: Vec<_> = arrays.iter().filter_map(|&array| Own::of(nest, array)).collect();
    require(!owned.iter().any(|&own| is_relaxation(nest, own)))?;

    let is_by_data = |&index: &Value| !nest.is_arithmetic(index);
    arrays.retain(|&array| indices(nest, array, true).iter().any(is_by_data));
    let (updated, others): (Vec<_>, Vec<_>) = arrays.iter().partition(|it| loaded.contains(it));
    let (mut claimed, mut summed): (Vec<_>, Vec<_>) =
        updated.into_iter().partition(|&array| is_stored_once(nest, array));
    summed.retain(|&array| is_summed_by_levels(nest, array));
    let is_gathered = |array: &ArrayId| indices(nest, *array, false).iter().any(is_by_data);
    let gathered = owned.iter().map(|own| own.array).find(is_gathered);
    let chief = claimed.iter().chain(&summed).copied().next().or(gathered)?;

    // What is only written along with a claim, as a vertex's parent is, then needs no stages of its own.
    let claims: Vec<_> = claimed.iter().flat_map(|&array| indices(nest, array, true)).collect();
    claimed.extend(others.into_iter().filter(|&array| {
        invariant(nest, array).is_some()
            || indices(nest, array, true).iter().all(|index| claims.contains(index))
    }));
    claimed.extend(&summed);
    Some(Tracked { owned, claimed, summed, chief })
}

fn indices(nest: &Nest, array: ArrayId, written: bool) -> Vec<Value> {
    let all = nest.accesses_to(array, &nest.body).into_iter();
    all.filter(|it| it.1 == written).map(|it| it.0.index).collect()
}

/// Whether each iteration has it go over the same elements. It may then be long, and a good kernel itself.
fn sweeps_an_array(nest: &Nest, inner: &For) -> bool {
    let follows = |index| {
        nest.depends_on(index, inner.index)
            && nest.is_arithmetic(index)
            && !nest.depends_on(index, nest.outermost().0.index)
    };
    let is_from_data = |bound| !nest.is_arithmetic(bound);
    !(is_from_data(inner.range.start) && is_from_data(inner.range.end))
        && nest.accesses(&inner.body).any(|(at, _)| follows(at.index))
}

/// Whether every element gets a new float from the others, as in a sweep of Gauss and Seidel's. A loop over
/// a part of the array may be one level of a schedule.
fn is_relaxation(nest: &Nest, own: Own) -> bool {
    let each = nest.outermost().0;
    let is_update = |statement: &Stmt| {
        matches!(*statement, Stmt::Store(ref to, value) if to.array == own.array
            && nest.ty(value).is_float()
            && matches!(nest.op(value), Op::Binary(Add | Sub | Mul | Div, ..) | Op::Math(..)))
    };
    own.is_loaded_by_others(nest)
        && nest.constant(each.range.start).is_some()
        && each.body.iter().take_while(|statement| !statement.jumps()).any(is_update)
}

/// The operator and the term of each store that combines its element with something.
fn combinations(nest: &Nest, array: ArrayId) -> Vec<(Binary, Value)> {
    let combination = |value| match *nest.op(value) {
        Op::Binary(op, a, b) if op != Div && is_target(nest, array, a) => Some((op, b)),
        Op::Binary(op, a, b) if op != Div && is_target(nest, array, b) => Some((op, a)),
        _ => None,
    };
    stored(nest, array).into_iter().filter_map(combination).collect()
}

fn stored(nest: &Nest, array: ArrayId) -> Vec<Value> {
    let writes = nest.body.walk().filter_map(Stmt::as_write);
    writes.filter(|it| it.0 == Cell::Array(array)).map(|it| it.1).collect()
}

fn is_target(nest: &Nest, array: ArrayId, value: Value) -> bool {
    matches!(nest.op(value), Op::Load(from) if from.array == array && is_update(nest, from))
}

fn loads_other_elements(nest: &Nest, array: ArrayId) -> bool {
    nest.accesses_to(array, &nest.body).iter().any(|(at, _)| !is_update(nest, at))
}

/// Whether an element is likely to get one value only: by a mark, by a claim of what is still free, or from
/// other elements in a given order. Counters, swaps and running minima get several.
fn is_stored_once(nest: &Nest, array: ArrayId) -> bool {
    let is_idempotent = |(op, term)| matches!(op, Min | Max | And | Or) && is_invariant(nest, term);
    let compared = nest.body.lets().filter_map(|value| match *nest.op(value) {
        Op::Compare(op, a, b) if is_target(nest, array, a) => Some((op, b)),
        Op::Compare(op, a, b) if is_target(nest, array, b) => Some((op, a)),
        _ => None,
    });
    let (compared, values): (Vec<_>, _) = (compared.collect(), stored(nest, array));
    let varies = |value: Value| nest.values[value].varies_in.is_some();
    let improves =
        compared.iter().any(|&(op, with)| op != Equal && varies(with) && values.contains(&with));
    let claims = compared.iter().any(|&(_, with)| !varies(with));
    invariant(nest, array).is_some()
        || combinations(nest, array).into_iter().all(is_idempotent)
            && !improves
            && (claims || loads_other_elements(nest, array))
}

/// Whether it may add one level's elements to the next level's. A minimum over all edges is a relaxation.
fn is_summed_by_levels(nest: &Nest, array: ArrayId) -> bool {
    let picks_a_level = nest.constant(nest.outermost().0.range.start).is_none()
        || nest.body.lets().any(|value| match *nest.op(value) {
            Op::Compare(Equal, a, b) => {
                [a, b].iter().any(|&side| is_invariant(nest, side) && nest.constant(side).is_none())
            }
            _ => false,
        });
    let all = combinations(nest, array);
    all.len() == stored(nest, array).len()
        && (picks_a_level || all.iter().all(|(op, _)| matches!(op, Add | Sub)))
        && loads_other_elements(nest, array)
}
