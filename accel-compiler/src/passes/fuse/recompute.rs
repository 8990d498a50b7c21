//! A loop that loads from a temporary works each element out for itself, as the iteration that made it did.
//!
//! ```text
//! for i in 0..n { t[i] <- f(x[i]) }               =>    for j { guard j + 1 < n; y[j] <- f(x[j + 1]) - f(x[j]) }
//! for j { y[j] <- t[j + 1] - t[j] }
//! ```

use super::join::Level;
use crate::analysis::dependence::distance::Subscript;
use crate::analysis::termination::{inner_loops, trip_cost};
use crate::ir::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// In operations for each iteration, about what a trip through memory is worth.
const MOST_REPEATED: u32 = 160;
const LOAD: u32 = 4;
const FUNCTION: u32 = 16;

/// The body of `nest` is the producer.
pub fn inlined(nest: &Nest, producer: &[Level], consumer: &[Stmt]) -> Option<Nest> {
    let stores = stores(nest, producer, consumer)?;
    require(pays(nest, producer, consumer, &stores.keys().copied().collect())?)?;
    let (mut ir, mut outcome) = (Copier::new(nest), Some(()));
    ir.copy(producer[0].before);
    ir.edit(consumer, &mut |ir, statement| {
        let (Some(load), Some((from, _))) = (statement.as_let(), nest.access(statement)) else {
            return false;
        };
        let Some((subscript, value)) = stores.get(&from.array) else { return false };
        outcome = outcome.and(go_to(ir, producer, subscript, ir.get(from.index)));
        let is_store =
            |it: &Stmt| matches!(it, Stmt::Store(to, _) if stores.contains_key(&to.array));
        ir.edit(&producer[producer.len() - 1].each.body, &mut |_, it| is_store(it));
        ir.replace(load, ir.get(*value))
    });
    let new = outcome.map(|()| ir.into_nest())?;
    new.can_repeat(new.outermost().1, None).then_some(new)
}

/// The legality test: each iteration stores one element of each array, from what neither loop changes.
fn stores(
    nest: &Nest,
    producer: &[Level],
    consumer: &[Stmt],
) -> Option<BTreeMap<ArrayId, (Subscript, Value)>> {
    let loops: Vec<_> = producer.iter().map(|level| level.each).collect();
    let is_plain = |it: &&For| {
        nest.is_fixed(it.range) && !it.range.inclusive && nest.ty(it.index) == Scalar::Usize
    };
    let (made, changed) = (nest.written_in(&nest.body), nest.written_in(consumer));
    require(
        loops.iter().all(is_plain)
            && nest.shared_in(&nest.body).is_empty()
            && made.is_disjoint(&changed),
    )?;
    require(nest.arrays_in(&nest.body, false).is_disjoint(&(&made | &changed)))?;
    let mut all = BTreeMap::new();
    for statement in &loops.last()?.body {
        if let Stmt::Store(to, value) = statement
            && made.contains(&to.array)
        {
            all.insert(to.array, (Subscript::of(nest, to.index, &loops)?, *value));
        }
    }
    (nest.body.stores().filter(|to| made.contains(&to.array)).count() == all.len()).then_some(all)
}

/// Sets the producer's counters to those of the iteration that stores at this index, with guards that there is one.
fn go_to(ir: &mut Copier, producer: &[Level], subscript: &Subscript, index: Value) -> Option<()> {
    let whole = Polynomial::modular(&ir.nest, index).unwrap_or(Polynomial::atom(index));
    let mut rest = whole.minus(&subscript.base)?;
    for (at, (Level { before, each }, step)) in producer.iter().zip(&subscript.steps).enumerate() {
        let [own, remainder] = rest.divided(step)?;
        require(own.as_constant().is_none() || producer.len() == 1)?;
        // The user's own arithmetic is the likeliest not to wrap on the way.
        let is_it = |&it: &Value| {
            ir.ty(it) == Scalar::Usize
                && Polynomial::modular(&ir.nest, it).unwrap_or(Polynomial::atom(it)) == own
        };
        let counter = match ir.nest.parts(index).filter(is_it).min() {
            Some(known) => known,
            None => {
                own.atoms().for_each(|atom| _ = ir.materialise(atom));
                ir.sum_of(&own, Scalar::Usize)
            }
        };
        ir.copy(if at == 0 { &[] } else { before });
        let Range { start, end, .. } = ir.range(each.range);
        ir.guard(LessEqual, start, counter);
        ir.guard(Less, counter, end);
        ir.set(each.index, counter);
        rest = remainder;
    }
    require(rest.as_constant() == Some(0))
}

/// Whether each element is wanted once, or costs so little that a few times will do.
fn pays(
    nest: &Nest,
    producer: &[Level],
    consumer: &[Stmt],
    made: &BTreeSet<ArrayId>,
) -> Option<bool> {
    let body = &producer.last()?.each.body;
    let weight = |op: &Op| match op {
        Op::Load(_) => LOAD,
        Op::Math(..) => FUNCTION,
        _ => 1,
    };
    require(inner_loops(nest, body, &|_| false).is_empty())?;
    let count = loads(nest, consumer, made, &[])?;
    Some(
        count == 1
            || count > 1 && count.saturating_mul(trip_cost(nest, body, &weight)) <= MOST_REPEATED,
    )
}

/// How often the block loads from these arrays, if each trip of the long loops `around` it has elements of its own.
fn loads(nest: &Nest, block: &[Stmt], made: &BTreeSet<ArrayId>, around: &[Value]) -> Option<u32> {
    let own = |statement: &Stmt| match statement {
        _ if nest.accesses(statement.as_block()).all(|it| !made.contains(&it.0.array)) => Some(0),
        Stmt::For(each) if nest.is_short(each.range) => {
            let trips = nest.constant_trips(each.range, i128::MAX)?.count() as u32;
            Some(trips.saturating_mul(loads(nest, &each.body, made, around)?))
        }
        Stmt::For(each) => loads(nest, &each.body, made, &[around, &[each.index]].concat()),
        Stmt::Loop(..) => None,
        Stmt::Let(_) => {
            // Two counters with the same stride make a window.
            let index = nest.polynomial(nest.access(statement)?.0.index);
            let stride = |&counter: &Value| {
                let follows = |atom: &Value| nest.depends_on(*atom, counter);
                let (atoms, factor) = index.terms().find(|term| term.0.iter().any(follows))?;
                Some((Vec::from_iter(atoms.iter().filter(|atom| !follows(atom))), factor.abs()))
            };
            let strides: BTreeSet<_> = around.iter().map(stride).collect::<Option<_>>()?;
            (strides.len() == around.len()).then_some(1)
        }
        _ => statement.blocks().into_iter().map(|inner| loads(nest, inner, made, around)).sum(),
    };
    block.iter().try_fold(0u32, |sum, statement| Some(sum.saturating_add(own(statement)?)))
}
