//! Where a loop stores through its cursors, and the checks that no two visits meet there.
//!
//! A visit *claims* `base(key) + pitch * c` and the `pitch - 1` places after it, for each `c` that it moves its cursor over.
//! The claims of one bucket are apart since its cursor goes one way and does not wrap. Those of two buckets are apart if each stays in
//! its own row, or if the buckets lie in order. Each access is guarded to be within its claim, so the rest is a guess.

use super::movement::{Buckets, MOST};
use super::visits::Visit;
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};
use std::collections::{BTreeMap, HashMap};

/// With it, no claim's length wraps.
const LONGEST_PITCH: i128 = 1 << 20;
const LAST_PLACE: i128 = u32::MAX as i128;

/// `slope * key + offset`, in uniform atoms.
#[derive(Clone, PartialEq)]
struct Line {
    slope: Polynomial,
    offset: Polynomial,
}

/// A part of a base that is loaded from a table of starts.
#[derive(Clone, PartialEq)]
struct Start {
    table: ArrayId,
    index: Line,
    factor: Polynomial,
}

#[derive(Clone, PartialEq)]
struct Layout {
    pitch: Polynomial,
    base: Line,
    starts: Vec<Start>,
}

pub struct Claims {
    /// No two are equal, though several arrays may have the same.
    layouts: Vec<Layout>,
    /// For each array and index, the positions of its layout and of its visit.
    accesses: HashMap<(ArrayId, Value), (usize, usize)>,
    lengths: BTreeMap<ArrayId, InputId>,
}

/// A visit's key, and the lower and upper end of the way that its cursor may go.
pub type Reach = (Value, [Value; 2]);

impl Claims {
    pub fn guess(planner: &mut Planner, buckets: &Buckets, placed: &[ArrayId]) -> Option<Self> {
        let (nest, visits) = (buckets.visits.nest, &buckets.visits.all);
        let (mut layouts, mut accesses, mut lengths) =
            (Vec::new(), HashMap::new(), BTreeMap::new());
        for &array in placed {
            let own = nest.accesses_to(array, &nest.body).into_iter().map(|(at, _)| {
                let is_in_scope = |visit: &Visit| {
                    let mut all = nest.accesses_to(array, visit.scope);
                    all.retain(|it| it.0.index == at.index);
                    let mut whole = nest.accesses_to(array, &nest.body);
                    whole.retain(|it| it.0.index == at.index);
                    all.len() == whole.len()
                };
                let mut candidates = visits.iter().enumerate().filter(|it| is_in_scope(it.1));
                candidates.find_map(|(number, visit)| {
                    Some((at.index, number, Layout::guess(planner, buckets, visit, at.index)?))
                })
            });
            let own: Vec<_> = own.collect::<Option<_>>()?;
            let mut layout = own.first()?.2.clone();
            let gaps =
                own.iter().map(|it| it.2.base.offset.minus(&layout.base.offset)?.as_constant());
            layout.base.offset = layout.base.offset.offset(gaps.flatten().min()?)?;
            if !layouts.contains(&layout) {
                layouts.push(layout.clone());
            }
            let position = layouts.iter().position(|other| *other == layout)?;
            accesses.extend(own.iter().map(|it| ((array, it.0), (position, it.1))));
        }
        let in_order = layouts.iter().filter(|layout| !layout.has_rows()).count() as u32;
        require(in_order * 8 <= Segment::MOST_RUNNING_BYTES)?;
        for start in layouts.iter().flat_map(|layout| &layout.starts) {
            let length = planner.slot("length", Scalar::Usize);
            planner.push(Step::Measure(start.table, length));
            lengths.insert(start.table, length);
        }
        planner.sizes(&buckets.bare, [], |ir| {
            for layout in &layouts {
                let [pitch, slope] = [&layout.pitch, &layout.base.slope].map(|it| size(ir, it));
                ir.guard(Less, pitch, LONGEST_PITCH);
                layout.has_rows().then(|| ir.guard(Less, slope, MOST));
            }
            []
        });
        Some(Self { layouts, accesses, lengths })
    }

    /// Guards an access, given the reach of the latest run of each visit.
    pub fn check_access(&self, ir: &mut Copier, at: &Access, reaches: &HashMap<usize, Reach>) {
        let Some(&(layout, visit)) = self.accesses.get(&(at.array, at.index)) else { return };
        let (layout, (key, ends), index) =
            (&self.layouts[layout], reaches[&visit], ir.get(at.index));
        let [base, first, length] = self.claim(ir, layout, key, ends);
        // A guard would have the array saved, but the stores before a failure here are those of the loop as written.
        let check = |ir: &mut Copier, first, length| {
            let is_inside = ir.compare(Less, (Sub, index, first), length);
            ir.check(is_inside, Fault::Bounds);
        };
        if index != first || ir.nest.integer(length).is_none_or(|length| length == 0) {
            check(ir, first, length);
        }
        if layout.has_rows() {
            let row = size(ir, &layout.base.slope);
            check(ir, base, row);
        }
    }

    /// The bucket's base, and the first place and the number of places that go with this way of its cursor.
    fn claim(
        &self,
        ir: &mut Copier,
        layout: &Layout,
        key: Value,
        [low, high]: [Value; 2],
    ) -> [Value; 3] {
        let base = layout.starts.iter().fold(layout.base.at(ir, key), |sum, start| {
            let index = start.index.at(ir, key);
            ir.guard(Less, index, self.lengths[&start.table]);
            let (found, factor) = (ir.fetch(start.table, index), size(ir, &start.factor));
            let found = ir.cast(found, Scalar::Usize);
            ir.binary(Add, sum, (Mul, found, factor))
        });
        let (pitch, moved) = (size(ir, &layout.pitch), ir.distance(low, high));
        let low = ir.cast(low, Scalar::Usize);
        [base, ir.binary(Add, base, (Mul, low, pitch)), ir.binary(Mul, moved, pitch)]
    }

    fn in_order(&self) -> impl Iterator<Item = &Layout> {
        self.layouts.iter().filter(|layout| !layout.has_rows())
    }

    pub fn order(&self, planner: &mut Planner, nest: &Nest) -> Order {
        let slots = self.in_order().map(|_| {
            let edges = ["top", "bottom"].map(|name| planner.slot(name, Scalar::U32));
            (edges, planner.slot("meet", Scalar::Bool))
        });
        let slots: Vec<_> = slots.collect();
        planner.update(nest, |ir| {
            let [least, greatest] = [0, LAST_PLACE].map(|it| ir.integer(Scalar::U32, it));
            let no = ir.value(false);
            let all = slots.iter();
            all.flat_map(|&([top, bottom], meet)| [(top, least), (bottom, greatest), (meet, no)])
                .collect()
        });
        Order(slots)
    }

    /// Notes if a bucket's places lie neither above nor below those of all earlier buckets.
    pub fn check_bucket(&self, ir: &mut Copier, hulls: &[Hull], key: Value, ends: [Value; 2]) {
        for (layout, &([top, bottom], meet)) in self.in_order().zip(hulls) {
            let [_, first, length] = self.claim(ir, layout, key, ends);
            let end = ir.binary(Add, first, length);
            [first, end].into_iter().for_each(|place| ir.guard(LessEqual, place, LAST_PLACE));
            let [first, end] = [first, end].map(|place| ir.cast(place, Scalar::U32));
            ir.when((Less, first, end), |ir| {
                ir.update(meet, (Or, meet, (And, (Less, first, top), (Less, bottom, end))));
                ir.update(top, (Max, top, end));
                ir.update(bottom, (Min, bottom, first));
            });
        }
    }
}

/// The ends of all that the buckets so far have claimed, and whether two have met.
pub type Hull<T = VarId> = ([T; 2], T);

/// The slots of a hull for each layout whose buckets must lie in order.
pub struct Order(Vec<Hull<InputId>>);

impl Order {
    pub fn variables(&self, ir: &mut Copier) -> Vec<Hull> {
        let own = |&(edges, meet): &Hull<_>| (edges.map(|it| in_slot(ir, it)), in_slot(ir, meet));
        self.0.iter().map(own).collect()
    }

    /// Runs the stage over the buckets.
    pub fn run(&self, planner: &mut Planner, nest: Nest, hulls: &[Hull]) -> Option<()> {
        if hulls.is_empty() {
            return planner.map(nest);
        }
        let running = hulls.iter().flat_map(|hull| hull.0.into_iter().zip([Max, Min]));
        planner.scan(&nest, &Vec::from_iter(running));
        planner.sizes(&nest, [], |ir| {
            self.0.iter().for_each(|&(_, meet)| ir.rule_out(meet));
            []
        });
        Some(())
    }
}

fn size(ir: &mut Copier, polynomial: &Polynomial) -> Value {
    ir.polynomial(polynomial, Scalar::Usize)
}

fn is_fixed(nest: &Nest, atom: Value) -> bool {
    nest.is_uniform(atom) && nest.is_speculable(atom)
}

impl Line {
    /// The part of a sum that follows from the key, and the factors of the atoms that are left.
    fn within(
        nest: &Nest,
        sum: &Polynomial,
        key: Value,
    ) -> Option<(Self, BTreeMap<Vec<Value>, Polynomial>)> {
        let parts = |sum: &Polynomial| sum.coefficients(|atom| !is_fixed(nest, atom));
        let key = nest.polynomial(key);
        let mut units = parts(&key).into_iter().filter(|it| it.1.as_constant() == Some(1));
        let unit = units.find(|it| !it.0.is_empty());
        let slope = unit.and_then(|unit| parts(sum).remove(&unit.0)).unwrap_or_default();
        let mut rest = parts(&sum.minus(&slope.times(&key)?)?);
        Some((Self { slope, offset: rest.remove(&Vec::new()).unwrap_or_default() }, rest))
    }

    fn at(&self, ir: &mut Copier, key: Value) -> Value {
        let [slope, offset] = [&self.slope, &self.offset].map(|it| size(ir, it));
        ir.binary(Add, (Mul, key, slope), offset)
    }
}

impl Layout {
    fn guess(planner: &Planner, buckets: &Buckets, visit: &Visit, index: Value) -> Option<Self> {
        let (visits, nest) = (&buckets.visits, buckets.visits.nest);
        let is_cursor = |atom| visits.is_load(atom) && visit.statements.lets().any(|it| it == atom);
        let in_cursor = |value| {
            nest.polynomial(value).substitute(|atom| {
                Some(Polynomial::atom(if is_cursor(atom) { visit.load } else { atom }))
            })
        };
        let index = in_cursor(index)?.substitute(|atom| match *nest.op(atom) {
            Op::Index(label)
                if let start = nest.counted_loop(label).range.start
                    && nest.parts(start).any(is_cursor) =>
            {
                in_cursor(start)
            }
            _ => Some(Polynomial::atom(atom)),
        })?;
        let pitch = index.coefficients(|atom| !is_fixed(nest, atom)).remove(&vec![visit.load])?;
        require(pitch.terms().any(|(_, factor)| factor > 0))?;
        let low = if buckets.rises() { visit.load } else { *visits.stored(visit).last()? };
        let rest = index.minus(&pitch.times(&in_cursor(low)?)?)?;
        let (base, others) = Line::within(nest, &rest, visit.key)?;

        // A cell between two rows may not be loaded.
        let is_table = |array| {
            planner.cx.captures.arrays.contains_idx(array)
                && planner.cx.captures.is_dense(array)
                && !planner.cx.captures.is_coded(array)
                && !nest.arrays_in(&nest.body, true).contains(&array)
        };
        let starts = others.into_iter().filter_map(|(atoms, factor)| {
            let [atom] = atoms[..] else { return None };
            let Op::Load(from) = nest.op(atom) else { return None };
            let (index, others) = Line::within(nest, &nest.polynomial(from.index), visit.key)?;
            (others.is_empty() && is_table(from.array) && nest.ty(atom).is_integer())
                .then_some(Start { table: from.array, index, factor })
        });
        Some(Self { pitch, base, starts: starts.collect() })
    }

    /// Whether each bucket has a row of one length, rather than a gap after it.
    fn has_rows(&self) -> bool {
        let slope = &self.base.slope;
        self.starts.is_empty()
            && *slope != self.pitch
            && slope.as_constant().is_none_or(|it| it > 0)
    }
}
