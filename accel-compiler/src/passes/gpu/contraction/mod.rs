//! A nest in which every iteration folds over the same inner loop, and neighbours load the same
//! elements there: a matrix product with any operators, a table of distances, all-pairs forces.
//!
//! An iteration is cut into three pieces around that loop, so that a back end can run many side by side
//! and load each shared element once. Each still makes its trips in order.

mod normal;
mod registers;

pub use normal::fusible;

use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{faults, reuse, width};
use crate::ir::defined::{self, Cell};
use crate::ir::{
    Block, Compare, Contraction, Floats, For, Formula, Formulas, Kernel, Nest, Node, Op, Panel,
    Scalar, Stmt, Value, edit_blocks, jumps_out_of, register_bytes, statements,
};
use std::collections::{BTreeSet, HashSet};

/// A step is copied for each item of a thread.
const LONGEST_STEP: usize = 240;
const LONGEST_LIGHT_STEP: usize = 16;
/// Variables and values that pass from one piece to the next.
const MOST_STATE: usize = 16;
const MOST_PANELS: usize = 12;

pub fn find(kernel: &Kernel) -> Option<Contraction> {
    (kernel.schedule.grid.has_loops && kernel.reductions().is_empty() && !kernel.fast.can_fault)
        .then_some(())?;
    let nest = normal::form(kernel, kernel.origin.floats != Floats::Exact)?;
    let nest = registers::promote(&nest, kernel.dimensions.len(), &kernel.captures)?;
    let (counters, iteration) = normal::iteration(&nest, kernel.dimensions.len());
    let at = iteration.iter().position(|statement| matches!(statement, Stmt::For(_)))?;
    let (before, [Stmt::For(inner), after @ ..]) = iteration.split_at(at) else { return None };

    let all = [before, &inner.body].concat();
    let is_repeatable = |&load: &Value| {
        nest.parts_of(vec![load]).iter().all(|&part| !matches!(nest.op(part), Op::Read(_)))
    };
    let early = reuse::early_loads(&nest, &inner.body).into_iter().filter(is_repeatable);
    let (moving, fixed): (Vec<_>, Vec<_>) =
        early.partition(|&load| nest.depends_on(load, inner.index));
    let (across, down) = sides(kernel, &nest, &counters, &moving)?;
    let panel = |&load: &Value| {
        let fetch = reuse::fetch(&nest, load, &all);
        let is_along = |d: &Option<usize>| d.is_some_and(|d| nest.depends_on(load, counters[d]));
        let side = [Some(across), down].iter().position(is_along);
        let lies_along_trips = nest.stride(fetch.index, inner.index).is_some_and(|s| s.abs() <= 4);
        Panel { fetch, side, lies_along_trips }
    };
    let panels: Vec<_> = moving.iter().map(panel).collect();

    let begin = [before, &reuse::lets_of(&nest, fixed.clone(), &inner.body)].concat();
    let held: HashSet<_> = lets(&begin).filter(|&value| !nest.is_arithmetic(value)).collect();
    let given = held.iter().chain(&moving).copied().collect();
    let (step, mut values) = completed(&nest, &without_continue(inner), before, &given);
    let (end, for_end) = completed(&nest, after, before, &held);
    values.extend(for_end);
    values.retain(|value| held.contains(value));
    let [first, each, last] = [&begin, &step, &end].map(|piece| nest.variables_in(piece));
    let mut variables = &(&first & &(&each | &last)) | &(&each & &last);
    let early = defined::read_early(&nest, &step);
    variables.extend(each.iter().filter(|&&id| early.contains(&Cell::Variable(id))));

    let is_own_load = |value| matches!(nest.op(value), Op::Load(from) if nest.is_arithmetic(from.index) && nest.arrays[from.array].storage == crate::ir::Storage::Host);
    let is_plain = statements(&step)
        .into_iter()
        .all(|s| !matches!(*s, Stmt::Let(value) if is_own_load(value)))
        && statements(&step).len() <= LONGEST_STEP
        && (1..=MOST_STATE).contains(&(variables.len() + values.len()))
        && panels.len() <= MOST_PANELS
        && moving.iter().all(|&load| nest.ty(load) != Scalar::Bool);
    is_plain.then_some(())?;
    let (trip, trips) = (inner.index, inner.range);
    let bounds = reuse::lets_of(&nest, vec![trips.start, trips.end], before);
    let widths = width::narrowed(&Ranges::new(&nest), &Reach::new(&nest));
    let mut found = Contraction {
        variant: faults::variant(&nest, nest.body.clone(), widths, false),
        variables: variables.into_iter().collect(),
        values: values.into_iter().collect(),
        nest,
        counters,
        across,
        down,
        trip,
        trips,
        bounds,
        begin,
        step,
        end,
        panels,
    };
    // Only a product is bound by its arithmetic, and so gains enough to be worth other bits.
    if !found.is_product() {
        found.nest.fusible.clear();
    }
    (!found.is_product() || state_words(&found) <= 4).then_some(found)
}

/// The registers that each item needs for itof.
fn state_words(of: &Contraction) -> u32 {
    let assigned = statements(&of.step).into_iter().filter_map(|statement| match statement {
        Stmt::Assign(to, _) if of.variables.contains(to) => Some(*to),
        _ => None,
    });
    let assigned: BTreeSet<_> = assigned.collect();
    assigned.into_iter().map(|id| register_bytes(of.nest.variables[id].ty) / 4).sum()
}

/// The largest block, across and down, whose state a thread can keep in registers.
pub fn most_items(of: &Contraction) -> [u32; 2] {
    match state_words(of) {
        _ if statements(&of.step).len() > LONGEST_LIGHT_STEP => [4, 4],
        0 | 1 => [8, 8],
        2 => [8, 4],
        _ => [4, 4],
    }
}

/// The workgroup memory that the panels of one trip take, padding included.
pub fn bytes_a_trip(of: &Contraction, sides: [u32; 2]) -> u32 {
    let bytes = |panel: &Panel| {
        register_bytes(of.nest.ty(panel.fetch.load)) * panel.side.map_or(1, |side| sides[side] + 4)
    };
    of.panels.iter().map(bytes).sum()
}

/// What a launch must show, beyond that each loop of the kernel runs to its limit.
pub fn conditions(of: &Contraction, formulas: &mut Formulas) -> Vec<Formula> {
    let (mut ranges, always) = (Ranges::new(&of.nest), Guards::default());
    ranges.formulas = std::mem::take(formulas);
    let [start, end] = [of.trips.start, of.trips.end].map(|bound| ranges.of(bound, &always));
    let own = [
        Node::Compare(Compare::Less, start, end),
        Node::Fits(start, Scalar::U32),
        Node::Fits(end, Scalar::I32),
    ];
    let mut all = own.map(|node| ranges.add(node)).to_vec();
    let labels: Vec<_> = of.nest.loops().take(of.counters.len()).map(|each| each.label).collect();
    all.extend(width::conditions(&of.variant.widths, &of.nest.body, &labels, &mut ranges));
    *formulas = ranges.formulas;
    all
}

/// Two dimensions that no load depends on together, and of which each has loads or neither has.
fn sides(
    kernel: &Kernel,
    nest: &Nest,
    counters: &[Value],
    loads: &[Value],
) -> Option<(usize, Option<usize>)> {
    (!loads.is_empty()).then_some(())?;
    let along = |d: usize| -> BTreeSet<Value> {
        loads.iter().copied().filter(|&load| nest.depends_on(load, counters[d])).collect()
    };
    let order = &kernel.schedule.grid.order;
    if let [only] = order[..] {
        return along(only).is_empty().then_some((only, None));
    }
    let pairs =
        order.iter().enumerate().flat_map(|(at, &a)| order[at + 1..].iter().map(move |&b| (a, b)));
    let mut pairs = pairs.filter(|&(a, b)| {
        along(a).is_disjoint(&along(b)) && along(a).is_empty() == along(b).is_empty()
    });
    let (a, b) = pairs.next()?;
    // The panels coalesce either way, so the results decide.
    let stores_along = |d: usize| {
        statements(&nest.body).into_iter().any(|statement| {
            matches!(statement, Stmt::Store(to, _) if nest.stride(to.index, counters[d]) == Some(1))
        })
    };
    Some(if stores_along(b) && !stores_along(a) { (b, Some(a)) } else { (a, Some(b)) })
}

fn lets(block: &[Stmt]) -> impl Iterator<Item = Value> {
    block
        .iter()
        .filter_map(|statement| if let Stmt::Let(value) = statement { Some(*value) } else { None })
}

/// The loop's body as a block that a `continue` leaves.
fn without_continue(each: &For) -> Block {
    let mut body = each.body.clone();
    if jumps_out_of(&body).is_empty() {
        return body;
    }
    edit_blocks(&mut body, &mut |block| {
        for statement in
            block.iter_mut().filter(|s| matches!(s, Stmt::Continue(to) if *to == each.label))
        {
            *statement = Stmt::Break(each.label);
        }
    });
    vec![Stmt::Block(each.label, body)]
}

/// A piece with the `Let`s that it needs from `before`, and without those of the `given` values. Also
/// says which of those it uses.
fn completed(
    nest: &Nest,
    piece: &[Stmt],
    before: &[Stmt],
    given: &HashSet<Value>,
) -> (Block, BTreeSet<Value>) {
    let mut pending: Vec<_> = statements(piece).into_iter().flat_map(Stmt::uses).collect();
    let (mut needed, mut used) = (HashSet::new(), BTreeSet::new());
    while let Some(value) = pending.pop() {
        if given.contains(&value) {
            used.insert(value);
        } else if needed.insert(value) {
            pending.extend(nest.op(value).operands());
        }
    }
    let mut block: Block = lets(before).map(Stmt::Let).chain(piece.iter().cloned()).collect();
    edit_blocks(&mut block, &mut |block| {
        block.retain(|statement| !matches!(statement, Stmt::Let(value) if !needed.contains(value)))
    });
    (block, used)
}
