//! Makes one loop of a histogram's nest, so that neighbouring GPU threads take neighbouring updates.
//!
//! ```text
//! for i { n[k[i]] += 1; for j in 0..w { s[k[i] * w + j] += x[i * w + j] } }
//!     =>    for t { i = t / w; j = t % w; if j == 0 { n[k[i]] += 1 } s[k[i] * w + j] += x[i * w + j] }
//! ```
//!
//! Rows whose lengths the host cannot tell, as those of a triangle or a sparse matrix, are dealt out to *lanes*.
//!
//! ```text
//! for i { for j in a..b { .. } }    =>    for t { i = t / lanes; for j in (a + t % lanes..b).step_by(lanes) { .. } }
//! ```

use crate::analysis::dependence::distance;
use crate::analysis::reductions;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::span_of;

/// The lanes of all rows together, which fill a large GPU twice.
const LANES: i128 = 8 * span_of(1 << 16);
/// Of a row in lanes, so that 32 bits can count them.
const MOST_TRIPS: i128 = 1 << 31;

/// As many levels as can be joined. With a target that is overwritten, the iterations keep their order.
pub fn joined(nest: &Nest, targets: &[(ArrayId, Option<Operator>)], cx: &Context) -> Nest {
    let arrays: Vec<_> = targets.iter().map(|target| target.0).collect();
    let all =
        std::iter::successors(Some(nest.clone()), |nest| Rows::of(nest, &arrays, cx)?.joined());
    let joined = all.last().expect("it has a first");
    let may_reorder = targets.iter().all(|target| target.1.is_some());
    let spread = may_reorder.then(|| Rows::of(&joined, &arrays, cx)?.in_lanes());
    spread.flatten().unwrap_or(joined)
}

/// Whether it is or holds a loop that may run for long.
pub fn has_long_loop(nest: &Nest, block: &[Stmt]) -> bool {
    block.walk().any(|it| it.is_loop() && !it.as_for().is_some_and(|it| nest.is_short(it.range)))
}

/// A nest whose inner loop's iterations can each have a thread.
struct Rows<'n> {
    nest: &'n Nest,
    before: &'n [Stmt],
    inner: &'n For,
    after: &'n [Stmt],
}

impl<'n> Rows<'n> {
    /// The legality test.
    fn of(nest: &'n Nest, targets: &[ArrayId], cx: &Context) -> Option<Self> {
        let outer = nest.outermost().0;
        let at = outer.body.iter().position(|it| has_long_loop(nest, it.as_block()))?;
        let (before, [Stmt::For(inner), after @ ..]) = outer.body.split_at(at) else { return None };
        let around = [before, after].concat();
        let is_own = |&array: &ArrayId| {
            targets.contains(&array)
                || nest.is_private(Cell::Array(array))
                    && (nest.accesses_to(array, &around).is_empty()
                        || !nest.arrays_in(&outer.body[at..], true).contains(&array))
                || !nest.arrays_in(&outer.body, false).contains(&array)
                    && (nest.accesses_to(array, &inner.body).is_empty()
                        || nest.accesses_to(array, &around).is_empty()
                            && distance::own_element(nest, inner, array).is_some())
        };
        let is_private = |&variable: &VarId| nest.is_private(Cell::Variable(variable));
        let carried = &reductions::carried(nest, inner)
            | &(&assigned_in(&inner.body) & &nest.variables_in(after));
        require(
            cx.is_free(nest, inner)
                && nest.arg_reductions.is_empty()
                && runs_to_its_end(inner)
                && (after.is_empty()
                    || nest.is_fixed(inner.range) && !inner.body.jumps() && !after.has_loop())
                && !carried.iter().any(is_private)
                && nest.arrays_in(&outer.body, true).iter().all(is_own),
        )?;
        Some(Self { nest, before, inner, after })
    }

    /// The range that holds each row's, if the host can tell it.
    fn widest(&self) -> Option<Range> {
        let range = self.inner.range;
        require(self.nest.is_uniform(range.start))?;
        Some(Range { end: self.nest.uniform_limit(range.end)?, ..range })
    }

    fn joined(&self) -> Option<Nest> {
        let Self { nest, inner, after, .. } = *self;
        let row = self.widest().filter(|&row| !nest.is_short(row))?;
        Some(self.cut(&|ir, _| ir.trips(row), |ir, ordinal, width| {
            let steps = ir.cast(ordinal, nest.ty(inner.index));
            ir.replace(inner.index, (Add, row.start, steps));
            let label = ir.label(nest.outermost().0.label);
            if row.end != inner.range.end {
                self.skip_beyond_end(ir, label);
            }
            ir.edit(&inner.body, &mut |ir, statement| {
                (*statement == Stmt::Continue(inner.label))
                    .then(|| ir.push(Stmt::Continue(label)))
                    .is_some()
            });
            ir.when((Equal, (Add, ordinal, 1), width), |ir| ir.copy(after));
        }))
    }

    fn in_lanes(&self) -> Option<Nest> {
        let Self { nest, inner, .. } = *self;
        require(self.widest().is_none())?;
        let lanes = |ir: &mut Copier, rows| ir.binary(Max, (Div, LANES, (Max, rows, 1)), 1);
        Some(self.cut(&lanes, |ir, lane, lanes| {
            let range = ir.range(inner.range);
            let trips = ir.trips(range);
            ir.guard(Less, trips, MOST_TRIPS);
            let trips = ir.cast(trips, Scalar::U32);
            let turns = Range::until(ir.small(trips, 0), ir.quotient_up(trips, lanes));
            ir.loop_like(inner, turns, |ir, turn| {
                let (ordinal, label) =
                    (ir.binary(Add, (Mul, turn, lanes), lane), ir.label(inner.label));
                ir.when((LessEqual, trips, ordinal), |ir| ir.push(Stmt::Continue(label)));
                let steps = ir.cast(ordinal, nest.ty(inner.index));
                ir.replace(inner.index, (Add, range.start, steps));
                // It never skips, but lets the launch prove the row's checks.
                if nest.is_arithmetic(inner.range.end) {
                    self.skip_beyond_end(ir, label);
                }
                ir.copy(&inner.body);
            });
        }))
    }

    fn skip_beyond_end(&self, ir: &mut Copier, label: Label) {
        let (index, range) = (ir.get(self.inner.index), ir.range(self.inner.range));
        let is_beyond = (if range.inclusive { Less } else { LessEqual }, range.end, index);
        ir.when(is_beyond, |ir| ir.push(Stmt::Continue(label)));
    }

    /// One loop with some iterations for each row, as many as `width` says for so many rows. `rest` makes what
    /// follows the statements before the inner loop, and gets the place in the row and that width.
    fn cut(
        &self,
        width: &dyn Fn(&mut Copier, Value) -> Value,
        rest: impl FnOnce(&mut Copier, Value, Value),
    ) -> Nest {
        let (nest, (outer, prelude)) = (self.nest, self.nest.outermost());
        let mut ir = Copier::new(nest);
        ir.copy(prelude);
        let rows = ir.trips(outer.range);
        let width = width(&mut ir, rows);
        // Empty rows must still come to their guard.
        let count = ir.unwrapped(Mul, rows, (Max, width, 1));
        ir.guard(Less, 0, width);
        ir.guard(LessEqual, count, i128::from(u32::MAX));
        let zero = ir.size(0);
        ir.loop_like(outer, Range::until(zero, count), |ir, number| {
            // A GPU divides 64 bits very slowly.
            let [number, width] = [number, width].map(|it| ir.cast(it, Scalar::U32));
            let width = ir.binary(Max, width, 1);
            let [row, place] = [Div, Rem].map(|op| ir.binary(op, number, width));
            let steps = ir.cast(row, nest.ty(outer.index));
            ir.replace(outer.index, (Add, outer.range.start, steps));
            let is_first = ir.compare(Equal, place, 0);
            once(ir, nest, self.before, is_first);
            rest(ir, place, width);
        });
        ir.into_nest()
    }
}

/// Copies statements that each of a row's iterations runs, but whose effects only one makes.
fn once(ir: &mut Copier, nest: &Nest, block: &[Stmt], is_first: Value) {
    ir.edit(block, &mut |ir, statement| {
        let is_effect = matches!(statement, Stmt::Check(_, Fault::Overflow))
            || statement.as_write().is_some_and(|(cell, _)| !nest.is_private(cell));
        is_effect.then(|| ir.when(is_first, |ir| ir.copy(statement.as_block()))).is_some()
    });
}
