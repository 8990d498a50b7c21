//! How much of an owned element other iterations can see. A change that none can see needs no further round.
//!
//! ```text
//! if level[u] == d { s += paths[u] }
//! ```
//!
//! Here they see only whether `level` is `d`, and `paths` only where it is. So a step from unseen to `d + 1` is
//! confirmed by its first round: on that round's guess, every branch would go the same way again.

use super::conditions::{Conditions, Path, paths};
use super::own::Own;
use super::scratch::to_word;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use std::collections::HashMap;

/// A load of another iteration's element.
pub struct View {
    load: Value,
    /// Those that lead to it and test elements with its index.
    conditions: Conditions,
    /// The lengths of the arrays that they test and the loop does not write.
    lengths: Vec<InputId>,
    /// The load has no effect but through these.
    observations: Vec<Value>,
}

/// `owned` has all such arrays of the loop.
pub fn of(planner: &mut Planner, nest: &Nest, own: Own, owned: &[Own]) -> Vec<View> {
    let (captures, written) = (&planner.cx.captures, nest.written_in(&nest.body));
    let is_constant = |array: ArrayId| {
        nest.arrays[array].storage == Storage::Host
            && !written.contains(&array)
            && captures.is_dense(array)
            && !captures.is_coded(array)
    };
    let is_in_step = |array| owned.iter().any(|it| it.array == array && it.index == own.index);
    let all = paths(nest, &nest.outermost().0.body, Path::default());
    let views = all.iter().filter_map(|(statement, path)| {
        let (load, (from, _)) = (statement.as_let()?, nest.access(statement)?);
        require(from.array == own.array && from.index != own.index)?;
        let conditions = path.about(nest, &|value| {
            matches!(nest.op(value), Op::Load(other) if other.index == from.index
                && (is_constant(other.array) || is_in_step(other.array)))
        });
        let tested = conditions.loads.iter().map(|&load| array_of(nest, load));
        let lengths = tested.filter(|&array| is_constant(array)).map(|array| {
            let length = planner.slot("length", Scalar::Usize);
            planner.push(Step::Measure(array, length));
            length
        });
        let (lengths, observations) = (lengths.collect(), observations(nest, load, &conditions));
        Some(View { load, conditions, lengths, observations })
    });
    views.collect()
}

fn array_of(nest: &Nest, load: Value) -> ArrayId {
    let Op::Load(from) = nest.op(load) else { unreachable!("conditions are about loads") };
    from.array
}

/// The values that follow from the load alone, and that something else uses.
fn observations(nest: &Nest, load: Value, conditions: &Conditions) -> Vec<Value> {
    let follows = |value| {
        conditions.loads_in(nest, value, &|it| it == load).is_some_and(|loads| !loads.is_empty())
    };
    let used = nest.body.walk().flat_map(|statement| match statement.as_let() {
        Some(value) if !follows(value) => nest.op(value).operands(),
        _ => statement.uses(),
    });
    used.filter(|&value| follows(value)).collect()
}

impl View {
    /// Raises the flag if it can tell element `at` from what it was taken to be, which is `guessed` for each owned array.
    pub fn notice(
        &self,
        ir: &mut Copier,
        [at, new]: [Value; 2],
        guessed: &HashMap<ArrayId, Value>,
        differs: VarId,
    ) {
        let compare = |ir: &mut Copier| {
            let mut loads = HashMap::new();
            for &load in self.conditions.loads.iter().chain([&self.load]) {
                let array = array_of(&ir.nest, load);
                loads.insert(
                    load,
                    guessed.get(&array).copied().unwrap_or_else(|| ir.fetch(array, at)),
                );
            }
            let (is_reached, changed) =
                (self.conditions.hold(ir, &loads), [(self.load, new)].into());
            for &observation in &self.observations {
                let [before, after] = [&loads, &changed].map(|loads| {
                    let value = self.conditions.evaluate(ir, observation, loads);
                    to_word(ir, value)
                });
                let is_other = ir.not((Equal, before, after));
                ir.update(differs, (Or, differs, (And, is_reached, is_other)));
            }
        };
        let bounds: Vec<_> = self.lengths.iter().map(|&it| ir.compare(Less, at, it)).collect();
        match bounds.into_iter().reduce(|a, b| ir.binary(And, a, b)) {
            Some(is_there) => ir.when(is_there, compare),
            None => compare(ir),
        }
    }
}
