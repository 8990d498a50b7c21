//! Numbers the accesses of a loop in the order in which it makes them.
//!
//! Each iteration gets an equal span of the 32 bits that atomics have. Its *steps* count the stores that it has passed,
//! made or not. Those beyond the span share its last time, and a second word orders them. Both words are
//! complemented, so that the earliest is the greatest and zero is never.

use crate::ir::prelude::*;
use crate::passes::planner::{Planner, span_of};

const TIMES: i128 = u32::MAX as i128;
/// Together they keep a step below 2^32.
const MOST_STORES: usize = 16;
const MOST_TRIPS: i128 = 1 << 23;

#[derive(Clone, Copy)]
pub struct Scale {
    pub iterations: InputId,
    /// The stores as they stand in the nest.
    stores: i128,
    span: InputId,
    /// Whether some are in inner loops, so that steps may exceed the span.
    pub is_nested: bool,
}

/// A place in the loop's order.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: Value,
    /// Whether the time is its iteration's last, and the second word.
    pub late: Option<(Value, Value)>,
}

/// Follows one iteration while it is copied.
pub struct Clock {
    scale: Scale,
    start: Value,
    /// The steps that the inner loops so far have taken up.
    taken: VarId,
    /// The same within such a loop.
    in_trip: Option<Value>,
    stores_passed: i128,
}

impl Scale {
    /// `None` unless each store is in at most one inner loop, which is counted.
    pub fn new(
        planner: &mut Planner,
        nest: &Nest,
        arrays: &[ArrayId],
        iterations: InputId,
    ) -> Option<Self> {
        let count = |block: &[Stmt]| block.stores().filter(|to| arrays.contains(&to.array)).count();
        let stores_in = |it: &Stmt| it.as_loop().is_some_and(|(_, body)| count(body) > 0);
        let is_timed = |it: &Stmt| it.as_for().is_some_and(|it| !it.body.walk().any(stores_in));
        let body = &nest.outermost().0.body;
        require(
            count(body) <= MOST_STORES && body.walk().filter(|it| stores_in(it)).all(is_timed),
        )?;

        let (stores, is_nested) = (count(body) as i128, body.walk().any(stores_in));
        let span = planner.slot("span", Scalar::U32);
        planner.update(nest, |ir| {
            let most = ir.binary(Div, TIMES, (Max, iterations, 1));
            ir.guard(Less, stores, most);
            let wanted = if is_nested { span_of(TIMES) } else { stores + 1 };
            vec![(span, ir.cast((Min, most, wanted), Scalar::U32))]
        });
        Some(Self { iterations, stores, span, is_nested })
    }
}

impl Clock {
    pub fn start(ir: &mut Copier, scale: Scale, each: &For) -> Self {
        let ordinal = ir.ordinal(each);
        let (ordinal, taken) = (ir.cast(ordinal, Scalar::U32), ir.private("steps", Scalar::U32));
        ir.update(taken, 0);
        let start = ir.binary(Mul, ordinal, scale.span);
        Self { scale, start, taken, in_trip: None, stores_passed: 0 }
    }

    /// A store has the moment of the loads just before it, which so do not see it.
    pub fn now(&self, ir: &mut Copier) -> Moment {
        let taken = self.in_trip.unwrap_or_else(|| ir.read(self.taken));
        let step = ir.binary(Add, taken, self.stores_passed);
        if !self.scale.is_nested {
            return Moment { time: ir.not((Add, self.start, step)), late: None };
        }
        let last = ir.binary(Sub, self.scale.span, 1);
        let late = Some((ir.compare(LessEqual, last, step), ir.not(step)));
        Moment { time: ir.not((Add, self.start, (Min, step, last))), late }
    }

    pub fn pass_store(&mut self) {
        self.stores_passed += 1;
    }

    /// Sets steps aside for all trips of a loop with stores, however it is left. Gives the first.
    pub fn reserve(&self, ir: &mut Copier, inner: &For) -> Value {
        let (first, trips) = (ir.read(self.taken), ir.trips(ir.range(inner.range)));
        ir.guard(Less, trips, MOST_TRIPS);
        let trips = ir.cast(trips, Scalar::U32);
        ir.update(self.taken, (Add, first, (Mul, trips, self.scale.stores)));
        first
    }

    pub fn enter_trip(&mut self, ir: &mut Copier, inner: &For, first: Value) {
        let trip = ir.ordinal(inner);
        let trip = ir.cast(trip, Scalar::U32);
        self.in_trip = Some(ir.binary(Add, first, (Mul, trip, self.scale.stores)));
    }

    pub fn leave_loop(&mut self) {
        self.in_trip = None;
    }
}
