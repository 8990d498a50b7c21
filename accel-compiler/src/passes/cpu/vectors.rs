//! Chooses the instruction sets that a task is compiled for, by what its innermost loops can use.

use crate::analysis::reductions;
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, For, Label, Math, Nest, Op, Operator, Reduction, SplitSums, Stmt, Unary, VarId,
    Vectors, statements,
};
use std::collections::{BTreeMap, BTreeSet};

/// A loop with no more trips is written out.
const UNROLLED: i128 = 16;
/// Of a vector that every CPU has.
const BASELINE_BITS: u32 = 128;
/// A chain of float operations leaves time for this many others beside each of its links.
const OPERATIONS_A_LINK: usize = 4;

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
    let (mut widest, mut inside) = (Vectors::Baseline, 0);
    for (position, statement) in all.iter().enumerate() {
        if let (Stmt::For(each), true) = (statement, position >= inside)
            && let body = statements(&each.body)
            && body.iter().all(is_simple)
        {
            inside = position + body.len();
            let split = split_sums.get(&each.label).map_or(&[][..], |found| &found.accumulators);
            widest = widest.max(of_loop(nest, each, &body, split));
        }
    }
    widest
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
    let chains = chains(nest, each, split);
    if !are_few(nest, &chains) {
        // Even a stencil whose data is in the second cache takes up to a fifth longer with AVX2.
        return Vectors::Avx512;
    }

    // The trips keep their order, so only better scalar instructions can gain.
    let has_newer_form = |op: &Op| match op {
        Op::Math(function, _) => !matches!(function, Math::Abs | Math::Sqrt),
        Op::Unary(op, _) => !matches!(op, Unary::Neg | Unary::Not),
        _ => matches!(op, Op::Select(..) | Op::Binary(Binary::Min | Binary::Max, ..)),
    };
    // The optimiser takes the arithmetic on indices out of the loop.
    let indices = body.iter().filter_map(|statement| Some(nest.access(statement)?.0.index));
    let of_indices = nest.parts_of(indices.collect());
    let is_work = |statement: &&&Stmt| matches!(statement, Stmt::Let(value) if !of_indices.contains(value) && !matches!(nest.op(*value), Op::Read(_) | Op::Load(_)));
    let is_busy = body.iter().filter(is_work).count() > OPERATIONS_A_LINK * chains.len();
    if is_busy || operations(nest, body).any(has_newer_form) {
        Vectors::Avx2
    } else {
        Vectors::Baseline
    }
}
