//! Splits a loop into several, each of which makes some of its results.
//!
//! A *result* is an array that the loop writes or a variable that it carries. Each part is the slice
//! for some results. Parts run in an order in which every load still sees what it saw, and results
//! that need each other stay together. A part that cannot be parallel runs in order on the host.

use super::profit::long_inner_loops;
use super::recognise;
use crate::analysis::dependence::distance::{self, Lag, Stored};
use crate::analysis::slice::{Checks, Flat};
use crate::ir::prelude::*;
use crate::passes::planner::{self, Planner};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

const MOST_RESULTS: usize = 12;
/// With less work than this in an iteration, a second pass over the data costs more than threads gain.
const LEAST_PARALLEL_WORK: usize = 32;

/// A variable, or the elements of an array whose indices have one remainder.
type Output = (Cell, i128);
type Results = BTreeSet<Output>;

/// A load or a read of a result.
struct Use {
    value: Value,
    result: Output,
    /// Whether it is still right if the part that makes the result has already run, and if it has not.
    may_follow: bool,
    may_precede: bool,
}

struct Distribution {
    nest: Nest,
    widths: Widths,
    uses: Vec<Use>,
    /// In the order in which they run.
    parts: Vec<Results>,
}

/// Where each part is a kernel as it stands, which no other rewrite would better.
pub(super) fn into_plain_loops(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let distribution = Distribution::new(nest)?;
    for part in distribution.nests(planner)? {
        recognise::plan(planner, &part)?;
    }
    let (parts, in_order) = (distribution.parts.len(), Vec::new());
    planner.rewrites.push(Rewrite::Distribution { parts, in_order });
    Some(())
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let mut distribution = Distribution::new(nest)?;
    let mut is_parallel = Vec::new();
    planner.probe(|planner| {
        let nests = distribution.nests(planner)?;
        is_parallel =
            nests.iter().map(|part| planner.probe(|planner| planner.plan(part))).collect();
        Some(())
    });
    // Neighbours that both keep their order are one loop.
    for at in (1..is_parallel.len()).rev() {
        if !is_parallel[at] && !is_parallel[at - 1] {
            let later = distribution.parts.remove(at);
            distribution.parts[at - 1].extend(later);
            is_parallel.remove(at);
        }
    }
    require(is_parallel.contains(&true))?;

    let (nests, mut in_order) = (distribution.nests(planner)?, Vec::new());
    let parallel = nests.iter().zip(&is_parallel).filter(|(_, is_parallel)| **is_parallel);
    let is_heavy = parallel.map(|(part, _)| work(part)).sum::<usize>() >= LEAST_PARALLEL_WORK;
    for ((part, results), is_parallel) in nests.iter().zip(&distribution.parts).zip(is_parallel) {
        if is_parallel {
            planner.plan(part)?;
            continue;
        }
        require(is_heavy && long_inner_loops(part).next().is_none())?;
        let all =
            planner.sizes(part, ["start", "end"], |ir| [ir.size(0), planner::trips(ir, part)]);
        planner.serial(part, all, Place::Host)?;
        in_order.extend(results.iter().map(|result| nest.name(result.0)));
    }
    planner.rewrites.push(Rewrite::Distribution { parts: nests.len(), in_order });
    Some(())
}

fn work(nest: &Nest) -> usize {
    let each = nest.outermost().0.body.walk().map(|statement| match *statement {
        Stmt::For(_) | Stmt::Loop(..) => LEAST_PARALLEL_WORK,
        Stmt::Let(value) if matches!(nest.op(value), Op::Math(function, _) if !function.keeps_bits()) => LEAST_PARALLEL_WORK,
        _ => 1,
    });
    each.sum()
}

/// The arrays that are several results, with how many. One that data indexes as `2 * key` and `2 * key + 1` is two.
struct Widths(BTreeMap<ArrayId, i128>);

impl Widths {
    fn of(nest: &Nest) -> Self {
        let stored = nest.arrays_in(&nest.body, true).into_iter();
        Self(stored.filter_map(|array| Some((array, width(nest, array)?))).collect())
    }

    fn written(&self, nest: &Nest, statement: &Stmt) -> Option<Output> {
        match *statement {
            Stmt::Assign(variable, _) => Some((Cell::Variable(variable), 0)),
            Stmt::Store(ref to, _) => Some(self.field_of(nest, to)),
            _ => None,
        }
    }

    fn field_of(&self, nest: &Nest, access: &Access) -> Output {
        let field = self.0.get(&access.array).and_then(|&width| {
            Some(Polynomial::in_bits(nest, access.index, 4)?.constant_term().rem_euclid(width))
        });
        (Cell::Array(access.array), field.unwrap_or(0))
    }

    /// A wrap keeps the low bits of an index, but no other remainder.
    fn check_field(&self, ir: &mut Copier, nest: &Nest, access: &Access) {
        if let Some(&width) = self.0.get(&access.array).filter(|width| width.count_ones() > 1) {
            let index = ir.get(access.index);
            let index = ir.cast(index, Scalar::U32);
            ir.guard(Equal, (Rem, index, width), self.field_of(nest, access).1);
        }
    }
}

/// How many fields a key has, if the loop writes several.
fn width(nest: &Nest, array: ArrayId) -> Option<i128> {
    let all = nest.accesses_to(array, &nest.body).into_iter().map(|(other, _)| {
        require(!nest.is_arithmetic(other.index))?;
        Polynomial::in_bits(nest, other.index, 4)
    });
    let all: Vec<_> = all.collect::<Option<_>>()?;
    let factors = || all.iter().flat_map(Polynomial::terms).filter(|(atoms, _)| !atoms.is_empty());
    require(factors().next().is_some())?;
    let fields = |width| {
        all.iter().map(|index| index.constant_term().rem_euclid(width)).collect::<BTreeSet<_>>()
    };
    let widths = (2..=16).rev().filter(|width| factors().all(|(_, factor)| factor % width == 0));
    // The narrowest of those that tell most apart.
    widths.max_by_key(|&width| fields(width).len()).filter(|&width| fields(width).len() > 1)
}

impl Distribution {
    /// The legality test. `None` unless there are several parts.
    fn new(nest: &Nest) -> Option<Self> {
        let nest = reloaded(nest);
        let (body, widths) = (&nest.outermost().0.body, Widths::of(&nest));
        let stored = body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
        let fields: Results = stored.map(|to| widths.field_of(&nest, to)).collect();
        let variables = nest.shared_in(body).into_iter().map(|id| (Cell::Variable(id), 0));
        let results: Vec<_> = fields.into_iter().chain(variables).collect();
        require((2..=MOST_RESULTS).contains(&results.len()))?;
        let flat = Flat::new(&nest, body);
        let mut stores = BTreeMap::<_, Vec<_>>::new();
        for (at, to, stored) in Stored::among(&nest, &flat.all) {
            stores.entry(widths.field_of(&nest, to)).or_default().push((at, stored));
        }
        let uses = (0..flat.all.len()).filter_map(|at| Use::at(&nest, &widths, &stores, &flat, at));
        let uses: Vec<_> = uses.filter(|found| results.contains(&found.result)).collect();

        // Whether the first cannot run after the second.
        let count = results.len();
        let mut leads: Vec<Vec<bool>> =
            (0..count).map(|a| (0..count).map(|b| a == b).collect()).collect();
        for (user, &result) in results.iter().enumerate() {
            let is_root = |statement: &Stmt| widths.written(&nest, statement) == Some(result);
            let slice = flat.slice(&is_root, &HashSet::new(), Checks::None)?;
            let values: HashSet<_> = slice.block.lets().collect();
            for found in uses.iter().filter(|found| values.contains(&found.value)) {
                let maker = results.iter().position(|&other| other == found.result)?;
                leads[maker][user] |= !found.may_precede;
                leads[user][maker] |= !found.may_follow;
            }
        }
        for [via, a, b] in
            (0..count.pow(3)).map(|n| [n / count / count, n / count % count, n % count])
        {
            leads[a][b] |= leads[a][via] && leads[via][b];
        }
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_key(|&own| (0..count).filter(|&other| leads[other][own]).count());
        let mut parts = Vec::new();
        for own in order {
            let together = (0..count).filter(|&other| leads[own][other] && leads[other][own]);
            let part: Results = together.map(|other| results[other]).collect();
            parts.extend((!parts.contains(&part)).then_some(part));
        }
        (parts.len() > 1).then_some(Self { nest, widths, uses, parts })
    }

    fn part_of(&self, result: Output) -> usize {
        self.parts.iter().position(|part| part.contains(&result)).expect("each result has a part")
    }

    /// A nest for each part. A variable's values reach later parts through scratch.
    fn nests(&self, planner: &mut Planner) -> Option<Vec<Nest>> {
        let (nest, each) = (&self.nest, self.nest.outermost().0);
        let flat = Flat::new(nest, &each.body);
        let mut is_covered: Vec<_> =
            flat.all.iter().map(|statement| !matches!(statement, Stmt::Check(..))).collect();
        let (mut passed, mut bodies) = (BTreeSet::new(), Vec::new());
        for (at, part) in self.parts.iter().enumerate().rev() {
            let is_wrong = |found: &&Use| match self.part_of(found.result) {
                maker if maker < at => !found.may_follow,
                maker => maker > at && !found.may_precede,
            };
            let unknown: HashSet<_> =
                self.uses.iter().filter(is_wrong).map(|found| found.value).collect();
            let is_root = |statement: &Stmt| match *statement {
                Stmt::Let(value) => passed.contains(&value) && self.maker(value) == Some(at),
                _ => self
                    .widths
                    .written(nest, statement)
                    .is_some_and(|result| part.contains(&result)),
            };
            let slice = flat.slice(&is_root, &unknown, Checks::All)?;
            require(slice.block.lets().all(|value| !unknown.contains(&value)))?;
            passed
                .extend(slice.block.lets().filter(|&it| self.maker(it).is_some_and(|it| it < at)));
            is_covered.iter_mut().zip(&slice.is_kept).for_each(|(covered, kept)| *covered |= kept);
            bodies.insert(0, slice.block);
        }
        require(is_covered.into_iter().all(|covered| covered))?;

        let mut scratch = HashMap::new();
        let [count] = planner.sizes(nest, ["iterations"], |ir| [planner::trips(ir, nest)]);
        for value in passed {
            scratch.insert(value, planner.scratch("passed", nest.ty(value), count));
        }
        let nest_of = |(at, body)| self.nest_of(planner, at, body, &scratch);
        Some(bodies.into_iter().enumerate().map(nest_of).collect())
    }

    /// The part that makes the variable which `value` reads.
    fn maker(&self, value: Value) -> Option<usize> {
        let found = self.uses.iter().find(|found| found.value == value)?;
        matches!(found.result.0, Cell::Variable(_)).then(|| self.part_of(found.result))
    }

    fn nest_of(
        &self,
        planner: &Planner,
        at: usize,
        body: Block,
        scratch: &HashMap<Value, ArrayId>,
    ) -> Nest {
        let nest = self.nest.with_iteration(body);
        planner.copier(&nest).edited(&nest, &mut |ir, statement| {
            let &Stmt::Let(value) = statement else { return false };
            let Some(&array) = scratch.get(&value) else { return false };
            let ordinal = ir.ordinal(nest.outermost().0);
            if self.maker(value) != Some(at) {
                let passed = ir.fetch(array, ordinal);
                return ir.replace(value, passed);
            }
            ir.copy(statement.as_block());
            ir.put(array, ordinal, ir.get(value));
            true
        })
    }
}

impl Use {
    /// `stores` has those of each result, with their positions.
    fn at(
        nest: &Nest,
        widths: &Widths,
        stores: &BTreeMap<Output, Vec<(usize, Stored)>>,
        flat: &Flat,
        at: usize,
    ) -> Option<Self> {
        let &Stmt::Let(value) = flat.all[at] else { return None };
        let from = match nest.op(value) {
            &Op::Read(variable) => {
                let (result, may_follow) =
                    ((Cell::Variable(variable), 0), flat.loop_around(at).is_none());
                return Some(Self { value, result, may_follow, may_precede: false });
            }
            Op::Load(from) => from,
            _ => return None,
        };
        let mut found = Self {
            value,
            result: widths.field_of(nest, from),
            may_follow: true,
            may_precede: true,
        };
        let loaded = Polynomial::modular(nest, from.index);
        for &(other, ref stored) in stores.get(&found.result).into_iter().flatten() {
            let (before, after) = match stored.lag(nest, loaded.as_ref()) {
                Lag::Never => (false, false),
                Lag::Exactly(0) => (flat.may_precede(other, at), flat.may_precede(at, other)),
                Lag::Exactly(lag) => (lag > 0, lag < 0),
                Lag::Ahead(_) | Lag::Unknown => (true, true),
            };
            found.may_precede &= !before;
            found.may_follow &= !after;
            if !found.may_precede && !found.may_follow {
                break;
            }
        }
        Some(found)
    }
}

/// Has what follows a store load the element again, so that another part need not compute it too.
/// Each access also checks that it keeps to its field.
fn reloaded(nest: &Nest) -> Nest {
    let (each, widths) = (nest.outermost().0, Widths::of(nest));
    Copier::new(nest).edited(nest, &mut |ir, statement| {
        nest.access(statement).inspect(|(access, _)| widths.check_field(ir, nest, access));
        let Stmt::Store(ref to, value) = *statement else { return false };
        let is_computed = !matches!(nest.op(value), Op::Read(_) | Op::Load(_) | Op::Index(_))
            && !nest.is_uniform(value)
            && nest.constant(value).is_none();
        let is_alone = || each.body.stores().filter(|other| other.array == to.array).count() == 1;
        let is_outer = || each.body.iter().any(|other| std::ptr::eq(other, statement));
        let is_own = || distance::lag(nest, each, to.index, to.index) == Lag::Exactly(0);
        if !(is_computed && is_outer() && is_alone() && is_own()) {
            return false;
        }
        ir.copy(statement.as_block());
        let access = ir.copied_access(to);
        let again = ir.afresh(Op::Load(access), nest.ty(value));
        ir.replace(value, again)
    })
}
