//! A product that shares its iteration with other long loops gets a nest of its own, as in a recurrent layer,
//! or a sample's way through a network.
//!
//! ```text
//! map i { for j { h[i][j] = Σk .. }; for j { y[i][j] = Σk h[i][k] * .. } }
//!     =>    map i, j { h[i][j] = Σk .. }    map i, j { y[i][j] = Σk .. }
//! ```
//!
//! Each is then a contraction. It is legal because the iterations are independent. A variable reaches the
//! next nest through scratch.

use super::shapes;
use crate::ir::prelude::*;
use crate::passes::parallel::recognise;
use crate::passes::planner::Planner;
use std::collections::BTreeSet;

const MOST_PARTS: usize = 6;

/// The first loops of the nest, if each holds the next and has one range.
pub fn outer_loops(nest: &Nest, count: usize) -> Option<Vec<&For>> {
    let all = std::iter::successors(Some(nest.outermost().0), |each| Some(each.last_loop()?.0));
    let loops: Vec<_> = all.take(count).collect();
    let is_plain = |each: &&For| nest.is_fixed(each.range) && !each.body.jumps();
    (loops.len() == count && loops.iter().all(is_plain)).then_some(loops)
}

/// Whether each of two loads in an innermost loop follows a counter that the other does not.
fn may_be_product(nest: &Nest, loops: &[&For], own: &Stmt) -> bool {
    let inner = own.walk().filter_map(Stmt::as_for);
    let counters: Vec<_> = loops.iter().copied().chain(inner.clone()).map(|it| it.index).collect();
    inner.filter(|each| !nest.is_short(each.range) && !each.body.has_loop()).any(|each| {
        let follows = |(at, _): (&Access, bool)| {
            BTreeSet::from_iter(nest.parts(at.index).filter(|part| counters.contains(part)))
        };
        let all: Vec<_> = nest.accesses(&each.body).map(follows).collect();
        all.iter().any(|a| all.iter().any(|b| !a.is_subset(b) && !b.is_subset(a)))
    })
}

/// The position after the first long loop that is a product, or has one next.
fn first_cut(nest: &Nest, loops: &[&For]) -> Option<usize> {
    let body = &loops.last()?.body;
    let is_long = |at: &usize| {
        body[*at].walk().filter_map(Stmt::as_for).any(|each| !nest.is_short(each.range))
    };
    let long: Vec<_> = (0..body.len()).filter(is_long).collect();
    let has_product =
        |pair: &&[usize]| pair.iter().any(|&at| may_be_product(nest, loops, &body[at]));
    let between = long.windows(2).find(has_product).map(|pair| pair[0] + 1);
    // A store before a whole row of sums, as to a diagonal, keeps that row from being a dimension.
    between.or_else(|| {
        let (row, before) = loops.last()?.last_loop()?;
        let is_product = row.body.has_loop() && may_be_product(nest, loops, body.last()?);
        let last = before.iter().rposition(|it| !nest.written_in(it.as_block()).is_empty())?;
        (is_product && !nest.is_short(row.range)).then_some(last + 1)
    })
}

pub fn may_split(kernel: &Kernel) -> bool {
    let loops = outer_loops(&kernel.nest, kernel.dimensions.len()).unwrap_or_default();
    loops.iter().all(|each| kernel.dimension_of(each.label).is_some())
        && kernel.reductions().is_empty()
        && first_cut(&kernel.nest, &loops).is_some()
}

/// Fails unless a stage is a product. The caller keeps the conditions of the whole nest's independence.
pub fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let whole = recognise::kernel(nest.clone(), planner.cx).ok()?;
    let depth = whole.dimensions.len();
    // A search among products may follow other loops, and keep its tiles.
    let least_depth = depth + usize::from(shapes::is_product(&whole, planner.cx));
    let (mut rest, mut parts, mut has_product) = (Some(nest.clone()), 0, false);
    while let Some(nest) = rest.take() {
        let loops = outer_loops(&nest, depth)?;
        let first = match first_cut(&nest, &loops).filter(|_| parts + 1 < MOST_PARTS) {
            Some(at) => {
                let [first, second] = split(planner, &nest, &loops, at)?;
                rest = Some(second);
                first
            }
            None => nest,
        };
        let mut stage = recognise::kernel(planner.pared(first), planner.cx).ok()?;
        shapes::reshape(&mut stage, planner.cx, shapes::IN_ONE_KERNEL);
        require(!shapes::may_cross(&stage))?;
        has_product |=
            stage.dimensions.len() >= least_depth && shapes::is_product(&stage, planner.cx);
        planner.run(stage, Place::Target);
        parts += 1;
    }
    planner.rewrites.push(Rewrite::Distribution { parts, in_order: Vec::new() });
    require(has_product)
}

/// The nest with the statements of the last of these loops up to a position, and the nest with the rest.
pub fn split(planner: &mut Planner, nest: &Nest, loops: &[&For], at: usize) -> Option<[Nest; 2]> {
    let (item, written) = (loops.last()?, nest.arrays_in(&nest.body, true));
    let (before, after) = item.body.split_at(at);
    let can_repeat = |value| {
        nest.parts(value).all(|part| match nest.op(part) {
            Op::Load(from) => !written.contains(&from.array),
            op => !matches!(op, Op::Read(_)),
        })
    };
    let is_repeated = |statement: &&Stmt| match **statement {
        Stmt::Let(value) | Stmt::Check(value, _) => can_repeat(value),
        _ => false,
    };
    require(before.iter().all(|it| !matches!(it, Stmt::Check(..)) || is_repeated(&it)))?;
    let operands = after.lets().flat_map(|value| nest.op(value).operands());
    let used: BTreeSet<_> = after.walk().flat_map(Stmt::uses).chain(operands).collect();
    let made = before.iter().filter_map(Stmt::as_let);
    let values: Vec<_> = made.filter(|&it| used.contains(&it) && !can_repeat(it)).collect();
    let mut variables = Vec::new();
    for cell in defined::read_early(nest, after).into_iter().filter(|&it| nest.is_private(it)) {
        match cell {
            Cell::Variable(id) => variables.extend(before.assigns(id).then_some(id)),
            Cell::Array(id) => require(!written.contains(&id))?,
        }
    }

    let types = values.iter().map(|&value| nest.ty(value));
    let types: Vec<_> = types.chain(variables.iter().map(|&id| nest.variables[id].ty)).collect();
    let [cells] = planner.sizes(nest, ["cells"], |ir| {
        [loops.iter().fold(ir.size(1), |outer, each| {
            let trips = ir.trips(each.range);
            ir.unwrapped(Mul, outer, trips)
        })]
    });
    let tables: Vec<_> = types.iter().map(|&ty| planner.scratch("passed", ty, cells)).collect();
    let cell = |ir: &mut Copier| {
        loops.iter().fold(ir.size(0), |outer, each| {
            let (trips, ordinal) = (ir.trips(each.range), ir.ordinal(each));
            ir.binary(Add, (Mul, outer, trips), ordinal)
        })
    };
    let first = planner.copier(nest).refilled(nest, item.label, |ir| {
        ir.copy(before);
        let mut passed: Vec<_> = values.iter().map(|&value| ir.get(value)).collect();
        passed.extend(variables.iter().map(|&id| ir.read(id)));
        for (&table, value) in tables.iter().zip(passed) {
            let cell = cell(ir);
            ir.put(table, cell, value);
        }
    });
    let second = planner.copier(nest).refilled(nest, item.label, |ir| {
        before.iter().filter(is_repeated).for_each(|statement| ir.copy(statement.as_block()));
        for (position, &table) in tables.iter().enumerate() {
            let cell = cell(ir);
            let loaded = ir.fetch(table, cell);
            match values.get(position) {
                Some(&value) => ir.set(value, loaded),
                None => ir.assign(variables[position - values.len()], loaded),
            }
        }
        ir.copy(after);
    });
    Some([first, second])
}
