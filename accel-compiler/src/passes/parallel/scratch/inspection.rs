//! The legality test for scratch from outside: the host goes through the pattern of one iteration, and marks elements.
//!
//! All iterations have that pattern. So none sees another's stores if no element is loaded first and stored
//! later, and the last iteration stores to every element that any does.

use super::pattern::{Item, Touch};
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot};
use std::collections::{BTreeMap, BTreeSet};

/// The bits of a mark.
const STORED: i128 = 1;
const LOADED_FIRST: i128 = 2;
/// A loop that would have panicked may have bounds that never let the inspection end.
const MOST_TRIPS: i128 = 1 << 30;

/// The slots for what it finds out about an array.
#[derive(Clone, Copy)]
pub struct Findings {
    /// No element from this one on is touched.
    pub extent: InputId,
    /// Whether an element that no iteration stores to is loaded.
    pub is_read: InputId,
    /// All elements below this one are stored to before the first stray access.
    pub filled: InputId,
}

#[derive(Clone, Copy)]
struct Marks {
    array: ArrayId,
    length: InputId,
    filled: VarId,
}

/// `patterns` are for the loops that own the arrays.
pub fn plan(
    planner: &mut Planner,
    nest: &Nest,
    patterns: &[Vec<Item>],
    arrays: &BTreeSet<ArrayId>,
    is_doubtful: bool,
) -> Option<BTreeMap<ArrayId, Findings>> {
    let mut slots = |array| {
        let [length, extent, filled] =
            ["length", "extent", "filled"].map(|name| planner.slot(name, Scalar::Usize));
        planner.push(Step::Measure(array, length));
        (array, length, Findings { extent, filled, is_read: planner.slot("is_read", Scalar::Bool) })
    };
    let slots: Vec<_> = arrays.iter().map(|&array| slots(array)).collect();
    let mut keys = Vec::from_iter(slots.iter().map(|it| it.1));
    let steps = planner.apart(|planner| {
        let once = planner.sizes(nest, ["start", "end"], |ir| [ir.size(0), ir.size(1)]);
        let scratch = slots.iter().map(|it| planner.scratch("marks", Scalar::U8, it.1));
        let scratch: Vec<_> = scratch.collect();
        let mut ir = planner.copier(nest);
        let marks = slots.iter().zip(scratch).map(|(&(own, length, found), array)| {
            (own, Marks { array, length, filled: in_slot(&mut ir, found.filled) })
        });
        let marks: BTreeMap<_, _> = marks.collect();
        let results =
            slots.iter().map(|it| [it.2.extent, it.2.is_read].map(|it| in_slot(&mut ir, it)));
        let results: Vec<_> = results.collect();
        let bounds = [ir.size(0), ir.size(1)];
        ir.each(bounds, |ir, _| {
            let trips = ir.private("trips", Scalar::Usize);
            ir.update(trips, 0);
            marks.values().for_each(|own| own.wipe(ir));
            for items in patterns {
                let tracer = Tracer { nest, marks: &marks, trips };
                let block = ir.apart(|ir| tracer.items(ir, items));
                ir.splice(block);
            }
            marks.values().zip(results).for_each(|(own, results)| own.conclude(ir, results));
            ir.make_guards();
        });
        let trace = ir.into_nest();
        let inputs = trace.needed(&trace.body).into_iter().filter_map(|it| match *trace.op(it) {
            Op::Input(input) => Some(input),
            _ => None,
        });
        keys = BTreeSet::from_iter(inputs.chain(keys.iter().copied())).into_iter().collect();
        planner.serial(&trace, once, Place::Host)
    })?;
    let results = slots.iter().flat_map(|it| [it.2.extent, it.2.is_read, it.2.filled]).collect();
    planner.push(Step::Inspect(Inspection { keys, results, steps, is_doubtful }));
    Some(slots.into_iter().map(|(array, _, found)| (array, found)).collect())
}

impl Marks {
    fn each(self, ir: &mut Copier, body: impl FnOnce(&mut Copier, Value)) {
        let all = [ir.size(0), ir.input(self.length)];
        ir.each(all, body);
    }

    /// `filled` starts beyond the end, until a stray access is met.
    fn wipe(self, ir: &mut Copier) {
        ir.update(self.filled, (Add, self.length, 1));
        self.each(ir, |ir, at| {
            let blank = ir.integer(Scalar::U8, 0);
            ir.put(self.array, at, blank);
        });
    }

    /// Marks consecutive elements. One beyond the end is left to the kernel's own checks.
    fn touch(self, ir: &mut Copier, touch: Touch, first: Value, count: i128) {
        let mark = |ir: &mut Copier, offset| {
            let at = ir.binary(Add, first, offset);
            ir.when((Less, at, self.length), |ir| {
                let old = ir.fetch(self.array, at);
                let new = match touch {
                    Touch::Store => ir.binary(Or, old, STORED),
                    _ => ir.select((Equal, old, 0), LOADED_FIRST, old),
                };
                ir.put(self.array, at, new);
            });
        };
        let all = [ir.size(0), ir.size(count)];
        if count == 1 { mark(ir, all[0]) } else { _ = ir.each(all, mark) }
    }

    fn stray(self, ir: &mut Copier) {
        ir.when((Less, self.length, self.filled), |ir| {
            ir.update(self.filled, 0);
            self.each(ir, |ir, at| {
                let mark = ir.fetch(self.array, at);
                let goes_on = (And, (Equal, mark, STORED), (Equal, self.filled, at));
                ir.when(goes_on, |ir| ir.update(self.filled, (Add, at, 1)));
            });
        });
    }

    fn conclude(self, ir: &mut Copier, [extent, is_read]: [VarId; 2]) {
        ir.when((Less, self.length, self.filled), |ir| ir.update(self.filled, 0));
        ir.update(extent, 0);
        ir.update(is_read, false);
        self.each(ir, |ir, at| {
            let mark = ir.fetch(self.array, at);
            ir.guard(Less, mark, STORED | LOADED_FIRST);
            ir.update(is_read, (Or, is_read, (Equal, mark, LOADED_FIRST)));
            ir.when((Less, 0, mark), |ir| ir.update(extent, (Add, at, 1)));
        });
    }
}

struct Tracer<'a> {
    nest: &'a Nest,
    marks: &'a BTreeMap<ArrayId, Marks>,
    trips: VarId,
}

/// Touches with no branch between them, whose indices into one array differ by constants.
struct Group {
    array: ArrayId,
    base: Polynomial,
    /// By their constants.
    indices: BTreeMap<(Touch, i128), Value>,
}

impl Tracer<'_> {
    fn items(&self, ir: &mut Copier, items: &[Item]) {
        let mut groups = Vec::<Group>::new();
        for item in items {
            match *item {
                Item::Touch(Touch::Stray, access) => {
                    self.mark(ir, &mut groups);
                    self.marks[&access.array].stray(ir);
                }
                Item::Touch(touch, &Access { array, index, .. }) => {
                    self.bring_in(ir, &[index]);
                    let whole = Polynomial::wrapping(self.nest, index);
                    let offset = whole.constant_term();
                    let base = whole.offset(-offset).expect("it gains no term");
                    let may_feed = |other: &Group| {
                        let has_stores = other.indices.keys().any(|it| it.0 == Touch::Store);
                        other.array == array && other.base != base && has_stores
                    };
                    if touch == Touch::Load && groups.iter().any(may_feed) {
                        self.mark(ir, &mut groups);
                    }
                    let own = groups.iter().position(|it| it.array == array && it.base == base);
                    let own = own.unwrap_or_else(|| {
                        groups.push(Group { array, base, indices: BTreeMap::new() });
                        groups.len() - 1
                    });
                    let indices = &mut groups[own].indices;
                    if !indices.contains_key(&(Touch::Store, offset)) {
                        indices.insert((touch, offset), index);
                    }
                }
                Item::Plain(statement) => {
                    if statement.as_jump().is_some() {
                        self.mark(ir, &mut groups);
                    }
                    let used = statement.as_let().map(|value| self.nest.op(value).operands());
                    self.bring_in(ir, &used.unwrap_or_else(|| statement.uses()));
                    ir.copy(statement.as_block());
                }
                Item::Nested(statement, ref blocks) => {
                    self.mark(ir, &mut groups);
                    self.bring_in(ir, &statement.uses());
                    self.nested(ir, statement, blocks);
                }
            }
        }
        self.mark(ir, &mut groups);
    }

    /// Computes the uniform values that were computed outside the iteration.
    fn bring_in(&self, ir: &mut Copier, values: &[Value]) {
        for &value in values.iter().filter(|&&value| self.nest.is_uniform(value)) {
            let new = ir.get(value);
            ir.recompute(new);
        }
    }

    fn nested(&self, ir: &mut Copier, statement: &Stmt, blocks: &[Vec<Item>]) {
        let trip = |ir: &mut Copier| {
            ir.update(self.trips, (Add, self.trips, 1));
            ir.guard(Less, self.trips, MOST_TRIPS);
            self.items(ir, &blocks[0]);
        };
        let new = match *statement {
            Stmt::For(ref each) => return ir.copy_loop(each, trip),
            Stmt::If { condition, .. } => {
                let [then, otherwise] =
                    [0, 1].map(|arm| ir.apart(|ir| self.items(ir, &blocks[arm])));
                Stmt::If { condition: ir.get(condition), then, otherwise }
            }
            Stmt::Loop(old, _) => {
                let label = ir.region_like(old);
                ir.open_loop(label);
                trip(ir);
                Stmt::Loop(label, ir.close_loop(label))
            }
            Stmt::Block(old, _) => {
                Stmt::Block(ir.region_like(old), ir.apart(|ir| self.items(ir, &blocks[0])))
            }
            _ => unreachable!("nothing else has blocks"),
        };
        ir.push(new);
    }

    /// Empties the groups. Their loads came before any store to the same elements, so they are marked first.
    fn mark(&self, ir: &mut Copier, groups: &mut Vec<Group>) {
        for wanted in [Touch::Load, Touch::Store] {
            for group in &*groups {
                let all = Vec::from_iter(group.indices.iter().filter(|it| it.0.0 == wanted));
                for run in all.chunk_by(|(a, _), (b, _)| b.1 == a.1 + 1) {
                    let first = ir.get(*run[0].1);
                    self.marks[&group.array].touch(ir, wanted, first, run.len() as i128);
                }
            }
        }
        groups.clear();
    }
}
