//! Inner loops on rayon whose float sums get several accumulators, so that they vectorise.
//!
//! The iterations keep their order. Only the accumulator that each adds to rotates.

use super::{Kernel, levels};
use crate::analysis::coverage::jumps_out_of;
use crate::analysis::defined::{self, Cell};
use crate::analysis::reductions::Reduction;
use crate::analysis::updates::updates;
use crate::front::directives::Floats;
use crate::front::survey::Loop;
use crate::ir::{For, Label, Nest, Op, Stmt, statements};
use std::collections::BTreeMap;

const LONGEST_BODY: usize = 80;

/// The accumulators of each such loop of the proved variant.
pub fn find(kernel: &Kernel, all: &[Loop]) -> BTreeMap<Label, Vec<Reduction>> {
    let nest = &kernel.nest;
    // A contraction vectorises across its iterations, and must give the same bits where it cannot.
    if kernel.floats == Floats::Exact || kernel.contraction.is_some() || !nest.contests.is_empty() {
        return BTreeMap::new();
    }
    let laned = |statement: &Stmt| {
        let Stmt::For(each) = statement else { return None };
        let is_free =
            levels::as_written(nest, each, all).is_none_or(|own| own.directives.seq.is_none());
        let is_counted = kernel.dimension_of(each.label).is_some() || !each.range.inclusive;
        (is_free && is_counted && !levels::is_short(nest, each.range) && can_vectorise(nest, each))
            .then_some(())?;
        let sums = accumulators(nest, each);
        (!sums.is_empty()).then_some((each.label, sums))
    };
    statements(&kernel.proved.body).into_iter().filter_map(laned).collect()
}

fn can_vectorise(nest: &Nest, each: &For) -> bool {
    let all = statements(&each.body);
    let is_simple = |statement: &&Stmt| match statement {
        Stmt::For(_) | Stmt::Loop(..) | Stmt::Check(..) => false,
        Stmt::Let(value) if let Op::Math(function, _) = nest.op(*value) => function.keeps_bits(),
        _ => nest.access(statement).is_none_or(|(access, _)| {
            nest.is_arithmetic(access.index) && nest.stride(access.index, each.index).is_some()
        }),
    };
    all.len() <= LONGEST_BODY
        && all.iter().all(is_simple)
        && jumps_out_of(&each.body).iter().all(|&jump| jump == (each.label, false))
}

fn accumulators(nest: &Nest, each: &For) -> Vec<Reduction> {
    let early = defined::read_early(nest, &each.body);
    let assigned = statements(&each.body).into_iter().filter_map(|statement| match *statement {
        Stmt::Assign(to, _) if early.contains(&Cell::Variable(to)) => Some(to),
        _ => None,
    });
    let assigned: std::collections::BTreeSet<_> = assigned.collect();
    let accumulator = |variable| {
        let (found, ty) = (
            updates(nest, &each.body, Cell::Variable(variable)).ok()?,
            nest.variables[variable].ty,
        );
        (ty.is_float() && found.wiping.is_empty()).then_some(Reduction {
            variable,
            ty,
            operator: found.operator,
            tally: None,
        })
    };
    assigned.into_iter().filter_map(accumulator).collect()
}
