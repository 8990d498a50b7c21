//! A nest whose iterations fold over inner loops, and load the same elements there as their neighbours.
//!
//! In a *contraction* those that do form the rows and columns of a table: a product with any operators, a
//! convolution, a table of distances, all-pairs forces. Otherwise, as in a filter, a thread can still run
//! a few iterations at once, which is *unroll-and-jam*.

mod branches;
mod chain;
mod finish;
mod fusion;
mod normal;
mod pieces;
mod registers;
mod sides;
pub mod turns;
mod variation;

pub use chain::iteration;
pub use normal::reaches_its_limit;

use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::updates::updates;
use crate::analysis::work::Work;
use crate::analysis::{rounding, width};
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, Compare, Contraction, Copier, Floats, For, Formula, Formulas, InnerLoop, Kernel, Node,
    Op, Pieces, Range, Reduction, Scalar, Stmt, Value, assigned_in, register_bytes, statements,
};
use chain::Chain;
use normal::Form;
use std::collections::{BTreeSet, HashMap};
use variation::{Causes, Variation};

/// A step is copied for each item of a thread.
const LONGEST_STEP: usize = 240;
const MOST_PANELS: usize = 16;
/// The registers that an item of a product may update.
const MOST_WORDS: u32 = 4;
/// Keeps the shaders' arithmetic on the bounds of inner loops within `i32`.
const GREATEST_BOUND: i128 = 1 << 30;
/// A tile makes as many more trips than its items as it has rows, which may be this many.
const SHORTEST_WINDOW: i128 = 128;

fn is_candidate(kernel: &Kernel) -> bool {
    kernel.schedule.grid.has_loops
        && kernel.nest.arg_reductions.is_empty()
        && !kernel.fast.runs_ahead
}

fn form(
    kernel: &Kernel,
    iteration: &[Stmt],
    chain: &Chain,
    fusible: BTreeSet<Value>,
) -> Option<Form> {
    let form = normal::form(kernel, iteration, chain, fusible)?;
    let form = registers::promote(form, &kernel.captures)?;
    Some(branches::flatten(form, kernel.origin.floats != Floats::Exact))
}

/// Only a product gains enough to be worth checks, or flags for its stores.
fn is_simple(kernel: &Kernel, form: &Form) -> bool {
    !kernel.fast.can_fault && form.unsure.is_empty()
}

fn is_feasible(kernel: &Kernel, pieces: &Pieces) -> bool {
    // With no meter, the host must be able to tell how long the loops run.
    let is_foreseen =
        pieces.loops.iter().all(|it| !pieces.is_ragged(it)) || !Work::of(kernel).is_guess;
    is_foreseen
        && statements(&pieces.step).len() <= LONGEST_STEP
        && pieces.panels.len() <= MOST_PANELS
}

/// `is_free` says whether no directive keeps a loop as it is written.
pub fn find(kernel: &Kernel, is_free: &dyn Fn(&For) -> bool) -> Option<Contraction> {
    is_candidate(kernel).then_some(())?;
    let iteration = chain::iteration(kernel);
    let chains = chain::candidates(&kernel.nest, &iteration);
    chains.iter().find_map(|chain| {
        contraction(kernel, &iteration, chain, fusion::fusible(kernel, chain, is_free))
    })
}

fn contraction(
    kernel: &Kernel,
    iteration: &[Stmt],
    chain: &Chain,
    fusible: BTreeSet<Value>,
) -> Option<Contraction> {
    let form = form(kernel, iteration, chain, fusible)?;
    let (nest, variation) = (&form.nest, Variation::new(&form));
    let sides = sides::choose(kernel, &form, &variation)?;
    let causes = [(0, Causes::FOLD), (1, Causes::default())]
        .map(|(side, own)| sides[side].iter().fold(own, |all, &d| all | Causes::dimension(d)));
    let side_of = |value| causes.iter().position(|&side| variation.has(value, side));
    let is_product = variation.sources.iter().any(|&load| side_of(load).is_some());
    (is_product || !chain.needs_product && is_simple(kernel, &form)).then_some(())?;

    let can_share = |value| {
        let count = causes.iter().filter(|&&side| variation.has(value, side)).count();
        count <= usize::from(is_product)
            && variation.has(value, Causes::TRIP)
            && !variation.has(value, Causes::STATE)
    };
    let is_mask = |value| {
        nest.ty(value) == Scalar::Bool && side_of(value).is_some() && nest.is_arithmetic(value)
    };
    let [loads, made] = [false, kernel.origin.floats != Floats::Exact].map(|takes_more| {
        let is_data = |value| {
            variation.sources.contains(&value) || takes_more && variation.has(value, Causes::DATA)
        };
        pieces::given(&form, &variation, &|value| {
            can_share(value) && (is_data(value) || is_mask(value))
        })
    });
    let mut pieces =
        pieces::cut(&form, if made.shared.len() <= loads.shared.len() { made } else { loads })?;

    if let Some((fold, original)) = pieces.fold.as_mut().zip(chain.fold) {
        fold.original = original.index;
    }
    let fold = pieces.fold.as_ref().map(|fold| fold.turns.index);
    let fastest = |side: usize| sides[side].first().map(|&d| pieces.counters[d]).or(fold);
    let counters = [0, 1].map(fastest);
    for panel in &mut pieces.panels {
        panel.side = side_of(panel.value);
        // A mask lies as its side's data does, whose counters it can then use.
        let is_like = |load: &&Value| side_of(**load) == panel.side;
        let mut like = variation.sources.iter().filter(is_like);
        let source = like.clone().find(|&&load| nest.depends_on(panel.value, load)).or(like.next());
        let counter = panel.side.and_then(|side| counters[side]);
        panel.lies_along_trips =
            source.is_some_and(|&load| sides::lies_along_trips(&form, load, counter));
    }
    // Only a product is bound by its arithmetic, and so gains enough to be worth other bits.
    if !is_product {
        pieces.nest.fusible.clear();
    }
    let fits = is_feasible(kernel, &pieces) && (!is_product || state_words(&pieces) <= MOST_WORDS);
    fits.then(|| Contraction {
        accumulators: accumulators(&pieces).unwrap_or_default(),
        pieces,
        sides,
    })
}

/// The step's variables, if it only accumulates into them and all items make the same trips.
fn accumulators(of: &Pieces) -> Option<Vec<Reduction>> {
    let nest = &of.nest;
    let is_even = of.fold.is_none() && of.loops.iter().all(|inner| !of.is_ragged(inner));
    (is_even && rounding::in_order(nest, &of.step).is_empty()).then_some(())?;
    let accumulator = |variable| {
        let (found, ty) =
            (updates(nest, &of.step, Cell::Variable(variable)).ok()?, nest.variables[variable].ty);
        let own = Reduction { variable, ty, operator: found.operator, tally: None };
        (found.wiping.is_empty() && own.rounding() != Some(Binary::Mul)).then_some(own)
    };
    assigned_in(&of.step)
        .into_iter()
        .filter(|id| of.variables.contains(id))
        .map(accumulator)
        .collect()
}

/// The pieces for unroll-and-jam. Their panels are the loads, and the comparisons of counters.
pub fn jammed(kernel: &Kernel) -> Option<Pieces> {
    is_candidate(kernel).then_some(())?;
    let iteration = chain::iteration(kernel);
    let chain = chain::usual(&kernel.nest, &iteration)?;
    let form = form(kernel, &iteration, &chain, kernel.nest.fusible.clone())?;
    let (nest, variation) = (&form.nest, Variation::new(&form));
    (!variation.sources.is_empty() && is_simple(kernel, &form)).then_some(())?;
    let is_test = |value| {
        matches!(*nest.op(value), Op::Compare(_, a, _) if nest.ty(a).is_integer())
            && variation.has(value, Causes::TRIP)
            && nest.is_arithmetic(value)
    };
    let is_shared = |value| variation.sources.contains(&value) || is_test(value);
    pieces::cut(&form, pieces::given(&form, &variation, &is_shared))
        .filter(|it| is_feasible(kernel, it))
}

/// The registers that each item updates.
pub fn state_words(of: &Pieces) -> u32 {
    let updated = assigned_in(&of.step).into_iter().filter(|id| of.variables.contains(id));
    updated.map(|id| register_bytes(of.nest.variables[id].ty) / 4).sum()
}

/// What a launch must show, beyond that the kernel's loops reach their limits.
pub fn conditions(of: &Pieces, formulas: &mut Formulas) -> Vec<Formula> {
    let mut ranges = Ranges::new(&of.nest);
    ranges.formulas = std::mem::take(formulas);
    let mut all = Vec::new();
    trips(of, &mut ranges, &mut all);
    of.fold.iter().for_each(|fold| _ = count(of, &fold.turns, &mut ranges, &mut all));
    let labels: Vec<_> = of.nest.loops().take(of.counters.len()).map(|each| each.label).collect();
    all.extend(width::conditions(&of.variant.widths, &of.nest.body, &labels, &mut ranges));
    *formulas = ranges.formulas;
    all
}

/// That each window is long enough for tiles, as the item in the middle has it.
pub fn wide_windows(of: &Pieces, formulas: &mut Formulas) -> Vec<Formula> {
    let (mut ir, mut middle) = (Copier::new(&of.nest), HashMap::new());
    for For { index, range, .. } in of.nest.loops().take(of.counters.len()) {
        middle.insert(*index, ir.binary(Binary::Div, (Binary::Add, range.start, range.end), 2));
    }
    let slides = |range: &Range| {
        let moves =
            |&by: &Value| [range.start, range.end].iter().all(|&it| of.nest.depends_on(it, by));
        of.counters.iter().any(moves)
    };
    let windows = of.loops.iter().map(|inner| inner.range).filter(slides);
    let tests = windows.map(|range| {
        let [start, end] = [range.start, range.end].map(|it| ir.substitute(it, &mut middle));
        ir.compare(Compare::LessEqual, (Binary::Add, start, SHORTEST_WINDOW), end)
    });
    let (tests, mut ranges) = (Vec::from_iter(tests), Ranges::new(&ir.nest));
    ranges.formulas = std::mem::take(formulas);
    let all = tests.into_iter().map(|test| ranges.of(test, &Guards::default())).collect();
    *formulas = ranges.formulas;
    all
}

/// The turns of a fold, and the trips of each.
fn lengths(of: &Pieces, formulas: &mut Formulas) -> Option<[Formula; 2]> {
    let (turns, mut ranges) = (&of.fold.as_ref()?.turns, Ranges::new(&of.nest));
    ranges.formulas = std::mem::take(formulas);
    let shown = &mut Vec::new();
    let both = [count(of, turns, &mut ranges, shown), trips(of, &mut ranges, shown)];
    *formulas = ranges.formulas;
    Some(both)
}

fn trips(of: &Pieces, ranges: &mut Ranges, conditions: &mut Vec<Formula>) -> Formula {
    of.loops.iter().fold(ranges.add(Node::Exact(1)), |outer, inner| {
        let count = count(of, inner, ranges, conditions);
        let trips = ranges.add(Node::Binary(Binary::Mul, outer, count, Scalar::I64));
        conditions.push(ranges.add(Node::Fits(trips, Scalar::I32)));
        trips
    })
}

/// The length of a loop, which is as [`InnerLoop`] says if what is added to `conditions` holds.
fn count(
    of: &Pieces,
    inner: &InnerLoop,
    ranges: &mut Ranges,
    conditions: &mut Vec<Formula>,
) -> Formula {
    let (range, always) = (inner.range, Guards::default());
    let [start, end] = [range.start, range.end].map(|bound| ranges.of(bound, &always));
    let [least, zero, past, most] = [-GREATEST_BOUND, 0, range.inclusive.into(), GREATEST_BOUND]
        .map(|number| ranges.add(Node::Exact(number)));
    let length = ranges.add(Node::Binary(Binary::Sub, end, start, Scalar::I64));
    let length = ranges.add(Node::Binary(Binary::Add, length, past, Scalar::I64));
    let mut rising = vec![(least, start), (start, most), (least, end), (end, most)];
    rising.extend((!of.is_ragged(inner)).then_some((zero, length)));
    // The bounds are computed even where no item would come to them.
    for statement in &inner.bounds {
        if let Stmt::Let(value) = *statement
            && let Op::Binary(Binary::Div | Binary::Rem, _, by) = *of.nest.op(value)
        {
            rising.push((zero, ranges.of(by, &always)));
        }
    }
    conditions
        .extend(rising.into_iter().map(|(a, b)| ranges.add(Node::Compare(Compare::Less, a, b))));
    conditions.extend(width::exact(&of.variant.widths, &[range.start, range.end], ranges));
    length
}
