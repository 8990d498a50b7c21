//! Scratch that each iteration fills from element 0 to a length of its own, as the scores of causal attention.
//!
//! The iterations have no one pattern to inspect. Instead each access is guarded to lie in what has been filled, and each
//! length to be at most that of the last iteration.

use super::inspection::Findings;
use super::owners;
use crate::ir::prelude::*;
use crate::passes::planner::Planner;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct Prefix<'n> {
    /// The loops whose iterations have a copy each.
    pub loops: Vec<&'n For>,
    /// It comes before all other accesses, and each trip stores to the next element.
    fill: &'n For,
}

pub fn of_lent<'n>(nest: &'n Nest, arrays: &BTreeSet<ArrayId>) -> BTreeMap<ArrayId, Prefix<'n>> {
    arrays.iter().filter_map(|&array| Some((array, prefix(nest, array)?))).collect()
}

fn prefix(nest: &Nest, array: ArrayId) -> Option<Prefix<'_>> {
    let loops = owners::around(nest, array);
    let body = &loops.last()?.body;
    let touches = |it: &&Stmt| nest.accesses(it.as_block()).any(|it| it.0.array == array);
    let fill = body.iter().find(touches)?.as_for()?;
    require(!body.jumps() && !fill.body.jumps() && !nest.is_fixed(fill.range))?;
    require(nest.accesses_to(array, nest.outermost().1).is_empty())?;
    let is_sure = |it: &&Stmt| matches!(it, Stmt::Store(to, _) if is_ordinal(nest, fill, to.index));
    fill.body.iter().find(touches).filter(is_sure)?;

    let Range { start, end, .. } = fill.range;
    let is_counter = |value| loops.iter().any(|each| each.index == value);
    let is_known = |bound| {
        let mut counters = nest.parts(bound).filter(|&it| matches!(nest.op(it), Op::Index(_)));
        nest.is_speculable(bound)
            && counters.all(is_counter)
            && nest.parts(bound).all(|it| !nest.ty(it).is_float())
    };
    require(is_known(start) && is_known(end))?;
    // One that shrinks would fail its guard.
    let length = nest.polynomial(end).minus(&nest.polynomial(start))?;
    let shrinks =
        |(atoms, factor): (&[Value], i128)| factor < 0 && atoms.iter().any(|&it| is_counter(it));
    let grows = !length.terms().any(shrinks);
    grows.then_some(Prefix { loops, fill })
}

/// Whether the index counts the loop's trips from 0.
fn is_ordinal(nest: &Nest, each: &For, index: Value) -> bool {
    let start = Polynomial::modular(nest, each.range.start);
    start.is_some() && nest.gap(each.index, index) == start
}

/// The trips of a range whose bounds have been computed.
fn length(ir: &mut Copier, Range { start, end, inclusive }: Range) -> Value {
    let end = if inclusive { ir.unwrapped(Add, end, 1) } else { end };
    let end = ir.binary(Max, end, start);
    ir.distance(start, end)
}

impl Prefix<'_> {
    /// Has the host work out how much the last iteration fills.
    pub fn measure(&self, planner: &mut Planner, nest: &Nest, array: ArrayId) -> Findings {
        let room = planner.slot("length", Scalar::Usize);
        planner.push(Step::Measure(array, room));
        let is_read = planner.slot("is_read", Scalar::Bool);
        let extent = planner.slot("extent", Scalar::Usize);
        planner.update(nest, |ir| {
            let mut last = HashMap::new();
            for each in &self.loops {
                let trips = ir.trips(each.range);
                ir.guard(Less, 0, trips);
                let steps = ir.cast((Sub, trips, 1), nest.ty(each.index));
                last.insert(each.index, ir.binary(Add, each.range.start, steps));
            }
            let range = self.fill.range;
            let [start, end] = [range.start, range.end].map(|it| ir.substitute(it, &mut last));
            let length = length(ir, Range { start, end, ..range });
            ir.guard(LessEqual, length, room);
            vec![(extent, length), (is_read, ir.value(false))]
        });
        Findings { extent, is_read, filled: extent }
    }

    /// The guards that must come before a statement of the nest.
    pub fn guard(&self, ir: &mut Copier, nest: &Nest, statement: &Stmt, of: (ArrayId, Findings)) {
        let (range, (array, found)) = (self.fill.range, of);
        if statement.as_for().is_some_and(|each| each.label == self.fill.label) {
            let filled = length(ir, ir.range(range));
            ir.guard(LessEqual, filled, found.extent);
        }
        let Some((at, _)) = nest.access(statement).filter(|it| it.0.array == array) else { return };
        let index = ir.get(at.index);
        let follows = |each: &For| each.range == range && is_ordinal(nest, each, at.index);
        if self.fill.body.walk().any(|it| std::ptr::eq(it, statement)) {
            if !follows(self.fill) {
                let stored = ir.ordinal(self.fill);
                ir.guard(LessEqual, index, stored);
            }
        } else if !nest.loops().any(follows) {
            let filled = length(ir, ir.range(range));
            ir.guard(Less, index, filled);
        }
    }
}
