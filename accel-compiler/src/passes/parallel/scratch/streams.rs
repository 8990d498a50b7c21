//! A buffer that one inner loop fills in order and the next uses up in order needs no copies.
//!
//! ```text
//! for j in 0..2 * n { x[j] <- next(seed) }  for j in 0..n { f(x[2 * j], x[2 * j + 1]) }    =>    for j in 0..n { f(next(seed), next(seed)) }
//! ```
//!
//! Only the last iteration still stores to it.

use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashMap};

/// The first loop's body is written out this often.
const MOST_PER_TRIP: i128 = 4;

struct Stream<'n> {
    array: ArrayId,
    /// The positions of the two loops in the iteration.
    ends: [usize; 2],
    producer: &'n For,
    consumer: &'n For,
    per_trip: i128,
    /// Which of its trip's elements each load takes.
    offsets: HashMap<Value, i128>,
    /// The producer's variables that the consumer uses for something else.
    renamed: BTreeSet<VarId>,
}

/// Also gives the buffer.
pub fn joined(nest: &Nest, arrays: &BTreeSet<ArrayId>) -> Option<(Nest, ArrayId)> {
    let stream = arrays.iter().find_map(|&array| Stream::of(nest, array))?;
    Some((stream.join(nest), stream.array))
}

/// The cells that a block reads or writes, and those that it writes.
fn cells(nest: &Nest, block: &[Stmt]) -> [BTreeSet<Cell>; 2] {
    let written: BTreeSet<_> = block.walk().filter_map(Stmt::as_write).map(|it| it.0).collect();
    let read = block.lets().filter_map(|value| nest.op(value).cell());
    [read.chain(written.iter().copied()).collect(), written]
}

/// Those that both use and one writes.
fn clashes(nest: &Nest, first: &[Stmt], second: &[Stmt]) -> BTreeSet<Cell> {
    let [[used, written], [other_used, other_written]] = [first, second].map(|it| cells(nest, it));
    &(&used & &other_written) | &(&written & &other_used)
}

/// `c`, if the index is `per_trip * ordinal + c` in its low 32 bits. Guards keep both below 2^32.
fn offset(nest: &Nest, each: &For, index: Value, per_trip: i128) -> Option<i128> {
    let low = |value| Polynomial::in_bits(nest, value, 32);
    let ordinal = low(each.index)?.minus(&low(each.range.start)?)?;
    let offset = low(index)?.minus(&ordinal.scaled(per_trip)?)?.as_constant();
    offset.filter(|offset| (0..per_trip).contains(offset))
}

impl<'n> Stream<'n> {
    /// The legality test: nothing but the buffer passes between the two loops.
    fn of(nest: &'n Nest, array: ArrayId) -> Option<Self> {
        let (outer, prelude) = nest.outermost();
        let (body, touches) = (&outer.body, |it: &[Stmt]| !nest.accesses_to(array, it).is_empty());
        let ends = Vec::from_iter((0..body.len()).filter(|&at| touches(&body[at..=at])));
        let [first, second] = ends.try_into().ok()?;
        let (producer, consumer) = (body[first].as_for()?, body[second].as_for()?);
        require(!touches(prelude) && !body.jumps() && !producer.body.jumps())?;
        let is_long = |each: &For| nest.is_fixed(each.range) && !nest.is_short(each.range);
        require(is_long(producer) && is_long(consumer) && runs_to_its_end(consumer))?;

        let [(stored, true)] = nest.accesses_to(array, &producer.body)[..] else { return None };
        require(producer.body.iter().any(|it| matches!(it, Stmt::Store(to, _) if to == stored)))?;
        offset(nest, producer, stored.index, 1)?;
        let loads = nest.accesses_to(array, &consumer.body);
        let per_trip = nest.stride(loads[0].0.index, consumer.index)?;
        let of_load = |&(from, writes): &(&Access, bool)| {
            require(!writes && per_trip <= MOST_PER_TRIP)?;
            Some((from.index, offset(nest, consumer, from.index, per_trip)?))
        };
        let offsets = loads.iter().map(of_load).collect::<Option<_>>()?;
        let [made, used] =
            [producer.range, consumer.range].map(|Range { start, end, inclusive }| {
                nest.polynomial(end).minus(&nest.polynomial(start))?.offset(inclusive.into())
            });
        require(made? == used?.scaled(per_trip)?)?;

        // A loop that carries nothing may do better with threads of its own.
        let carried = defined::read_early(nest, &producer.body);
        require(!carried.is_disjoint(&cells(nest, &producer.body)[1]))?;
        require(clashes(nest, &producer.body, &body[first + 1..second]).is_empty())?;
        let awaited = [&consumer.body, &body[second + 1..]].map(|it| defined::read_early(nest, it));
        let shared = clashes(nest, &producer.body, &consumer.body).into_iter();
        let renamed = shared.filter(|&cell| cell != Cell::Array(array)).map(|cell| match cell {
            Cell::Variable(variable) if nest.is_private(cell) => {
                awaited.iter().all(|it| !it.contains(&cell)).then_some(variable)
            }
            _ => None,
        });
        let renamed = renamed.collect::<Option<_>>()?;
        Some(Self { array, ends: [first, second], producer, consumer, per_trip, offsets, renamed })
    }

    fn join(&self, nest: &Nest) -> Nest {
        let (outer, [first, second]) = (nest.outermost().0, self.ends);
        let Self { producer, consumer, per_trip, .. } = *self;
        Copier::new(nest).refilled(nest, outer.label, |ir| {
            ir.copy(&outer.body[..first]);
            ir.copy(&outer.body[first + 1..second]);
            let [made, used] = [producer, consumer].map(|each| {
                let range = ir.range(each.range);
                ir.trips(range)
            });
            let wanted = ir.unwrapped(Mul, used, per_trip);
            ir.guard(Equal, made, wanted);
            ir.guard(Less, made, 1 << 32);
            let (next, end) = (
                (Add, ir.get(outer.index), i128::from(!outer.range.inclusive)),
                ir.get(outer.range.end),
            );
            let is_last = ir.compare(Equal, next, end);

            let (carried, mut own) = (defined::read_early(nest, &producer.body), HashMap::new());
            for &variable in &self.renamed {
                let new = ir.private(&nest.variables[variable].name, nest.variables[variable].ty);
                if carried.contains(&Cell::Variable(variable)) {
                    ir.update(new, variable);
                }
                own.insert(variable, new);
            }
            ir.copy_loop(consumer, |ir| {
                let ordinal = ir.ordinal(consumer);
                ir.variables.clone_from(&own);
                let elements = (0..per_trip).map(|offset| {
                    let position = ir.binary(Add, (Mul, ordinal, per_trip), offset);
                    self.produce(ir, nest, [position, made], is_last)
                });
                let elements: Vec<_> = elements.collect();
                ir.variables.clear();
                ir.edit(&consumer.body, &mut |ir, statement| {
                    let load = nest.access(statement).filter(|it| it.0.array == self.array);
                    let Some(((from, _), old)) = load.zip(statement.as_let()) else { return false };
                    let index = ir.get(from.index);
                    ir.guard(Less, index, made);
                    ir.replace(old, elements[self.offsets[&from.index] as usize])
                });
            });
            ir.copy(&outer.body[second + 1..]);
        })
    }

    /// Runs one of the first loop's trips, and gives its element.
    fn produce(
        &self,
        ir: &mut Copier,
        nest: &Nest,
        [position, trips]: [Value; 2],
        is_last: Value,
    ) -> Value {
        let (each, mut element) = (self.producer, None);
        let steps = ir.cast(position, nest.ty(each.index));
        ir.replace(each.index, (Add, ir.get(each.range.start), steps));
        ir.edit(&each.body, &mut |ir, statement| match *statement {
            Stmt::Store(ref to, value) if to.array == self.array => {
                let index = ir.get(to.index);
                ir.guard(Less, index, trips);
                element = Some(ir.get(value));
                ir.when(is_last, |ir| ir.copy(statement.as_block()));
                true
            }
            _ => false,
        });
        element.expect("each trip stores")
    }
}
