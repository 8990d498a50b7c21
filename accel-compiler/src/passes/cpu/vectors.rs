//! Chooses the instruction sets that a task is compiled for, by what its innermost loops can use.

use crate::analysis::reductions;
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, Code, For, Label, Math, Nest, Op, Operator, Reduction, SplitSums, Stmt, Unary, Value,
    VarId, Vectors, statements,
};
use std::collections::{BTreeMap, BTreeSet};

/// A loop with no more trips is written out.
const UNROLLED: i128 = 16;
/// Of a vector that every CPU has.
const BASELINE_BITS: u32 = 128;
/// A chain of float operations leaves time for this many others beside each of its links.
const OPERATIONS_A_LINK: usize = 4;
/// With so many accesses whose lanes lie apart, moving the lanes costs more than vectors gain.
const MOST_SCATTERED: usize = 24;
/// The bytes from one lane to the next beyond which a vector load finds no two of them.
const LONGEST_STEP: u128 = 32;
/// The trips that a loop is taken to make, unless it surely makes fewer.
const LONG_LOOP: i128 = 256;
/// Of a task's statements. Wider vectors for fewer than these gain too little for one more copy of all.
const LEAST_SHARE: f64 = 0.2;

pub fn widest_that_gains(nest: &Nest, split_sums: &BTreeMap<Label, SplitSums>) -> Vectors {
    let all = statements(&nest.body);
    // Calls of the C library take most of the time, and are slower beside wide vectors.
    if operations(nest, &all)
        .any(|op| matches!(op, Op::Math(function, _) if !function.keeps_bits()))
    {
        return Vectors::Baseline;
    }
    let is_simple = |statement: &&Stmt| match statement {
        Stmt::For(each) => nest.constant_trips(each.range, UNROLLED).is_some(),
        _ => !matches!(statement, Stmt::Loop(..) | Stmt::Check(..)),
    };
    let mut shares = Shares::default();
    shares.add(nest, &nest.body, 1.0, &|each| {
        let body = statements(&each.body);
        let split = split_sums.get(&each.label).map_or(&[][..], |found| &found.accumulators);
        body.iter().all(is_simple).then(|| of_loop(nest, each, &body, split))
    });
    let total: f64 = shares.0.iter().map(|it| it.1).sum();
    let is_worth_a_copy = |&kind: &Vectors| {
        let gaining = shares.0.iter().filter(|it| it.0 >= kind);
        gaining.map(|it| it.1).sum::<f64>() > LEAST_SHARE * total
    };
    [Vectors::Avx512, Vectors::Avx2].into_iter().find(is_worth_a_copy).unwrap_or(Vectors::Baseline)
}

/// Parts of a task, each with the widest vectors that it gains from and a guess at the statements that it runs.
#[derive(Default)]
struct Shares(Vec<(Vectors, f64)>);

impl Shares {
    /// `judge` answers for the loops that have no long loop inside.
    fn add(
        &mut self,
        nest: &Nest,
        block: &[Stmt],
        runs: f64,
        judge: &dyn Fn(&For) -> Option<Vectors>,
    ) {
        self.0.push((Vectors::Baseline, runs * block.len() as f64));
        for statement in block {
            let known = statement.as_for().and_then(|it| nest.constant_trips(it.range, LONG_LOOP));
            let usual = if statement.is_loop() { LONG_LOOP as usize } else { 1 };
            let (runs, first) = (runs * known.map_or(usual, Iterator::count) as f64, self.0.len());
            let vectors = statement.as_for().and_then(judge);
            let judge = if vectors.is_some() { &|_: &For| None } else { judge };
            statement.blocks().into_iter().for_each(|inner| self.add(nest, inner, runs, judge));
            self.0[first..].iter_mut().for_each(|part| part.0 = vectors.unwrap_or(part.0));
        }
    }
}

fn operations<'a>(nest: &'a Nest, body: &'a [&Stmt]) -> impl Iterator<Item = &'a Op> {
    body.iter().filter_map(|s| if let Stmt::Let(value) = s { Some(nest.op(*value)) } else { None })
}

/// Floats that each trip takes from the one before.
pub fn chains(nest: &Nest, each: &For, split: &[Reduction]) -> BTreeSet<VarId> {
    let mut chains = reductions::carried(nest, each);
    chains.retain(|&variable| {
        let operator =
            updates(nest, &each.body, Cell::Variable(variable)).map(|found| found.operator);
        nest.variables[variable].ty.is_float()
            && matches!(operator, Err(_) | Ok(Operator::Plain(Binary::Add | Binary::Mul)))
            && split.iter().all(|sum| sum.variable != variable)
    });
    chains
}

/// Many chains may fill vectors side by side.
fn are_few(nest: &Nest, chains: &BTreeSet<VarId>) -> bool {
    let bits: u32 = chains.iter().map(|&variable| nest.variables[variable].ty.bits()).sum();
    (1..=BASELINE_BITS).contains(&bits)
}

/// Whether a loop that keeps its order leaves most of the CPU idle.
pub fn waits_on_floats(nest: &Nest, each: &For) -> bool {
    are_few(nest, &chains(nest, each, &[]))
}

fn of_loop(nest: &Nest, each: &For, body: &[&Stmt], split: &[Reduction]) -> Vectors {
    let (chains, is_scattered) =
        (chains(nest, each, split), scattered(nest, &each.body, &[each.index]) > MOST_SCATTERED);
    if only_moves_elements(nest, each) {
        return Vectors::Baseline;
    }
    if !are_few(nest, &chains) && !is_scattered {
        // Even a stencil whose data is in the second cache takes up to a fifth longer with AVX2.
        return Vectors::Avx512;
    }

    // The trips run one by one, so only better scalar instructions can gain.
    let has_newer_form = |op: &Op| match op {
        Op::Math(function, _) => !matches!(function, Math::Abs | Math::Sqrt),
        Op::Unary(op, _) => !matches!(op, Unary::Neg | Unary::Not),
        _ => matches!(op, Op::Select(..) | Op::Binary(Binary::Min | Binary::Max, ..)),
    };
    // The optimiser takes the arithmetic on indices out of the loop.
    let indices = body.iter().filter_map(|statement| Some(nest.access(statement)?.0.index));
    let of_indices = nest.parts_of(indices.collect());
    let is_work = |statement: &&&Stmt| matches!(statement, Stmt::Let(value) if !of_indices.contains(value) && !matches!(nest.op(*value), Op::Read(_) | Op::Load(_)));
    let is_busy =
        !is_scattered && body.iter().filter(is_work).count() > OPERATIONS_A_LINK * chains.len();
    if is_busy || operations(nest, body).any(has_newer_form) {
        Vectors::Avx2
    } else {
        Vectors::Baseline
    }
}

/// The accesses, with short loops written out, that none of the counters moves in short steps.
fn scattered(nest: &Nest, block: &[Stmt], counters: &[Value]) -> usize {
    let count = |statement: &Stmt| match (statement, nest.access(statement)) {
        (Stmt::For(each), _) => {
            let trips = nest.constant_trips(each.range, UNROLLED).map_or(1, Iterator::count);
            // Its own trips may be the lanes.
            let own = trips.is_multiple_of(4).then_some(each.index);
            trips
                * scattered(nest, &each.body, &Vec::from_iter(counters.iter().copied().chain(own)))
        }
        (_, Some((access, _))) => {
            let size = u128::from(nest.arrays[access.array].element.bits() / 8);
            let steps = counters.iter().map(|&counter| nest.stride(access.index, counter));
            let moving: Vec<_> = steps.filter(|&step| step != Some(0)).collect();
            let is_short = |step: &i128| step.unsigned_abs() <= LONGEST_STEP / size;
            usize::from(!moving.is_empty() && !moving.iter().flatten().any(is_short))
        }
        _ => statement.blocks().into_iter().map(|inner| scattered(nest, inner, counters)).sum(),
    };
    block.iter().map(count).sum()
}

/// As the stages do that fetch fixed elements into variables, and put them back.
fn only_moves_elements(nest: &Nest, each: &For) -> bool {
    each.body.lets().all(|value| match nest.op(value) {
        Op::Load(from) => nest.is_uniform(from.index),
        op => matches!(op, Op::Read(_) | Op::Bitcast(_)) || nest.is_uniform(value),
    }) && each.body.stores().all(|to| nest.is_uniform(to.index))
}
