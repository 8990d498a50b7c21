//! Lowers neighbouring loops into one, whose iteration runs an iteration of each.
//!
//! That is the same as running them in turn if they have the same ranges, which a launch checks, and if
//! no two of its iterations meet, which the schedule has to show.

use super::{Lower, Lowered};
use crate::analysis::coverage::jumps_out_of;
use crate::front::capture::{Path, Step};
use crate::front::program::Program;
use crate::front::tree::{BindingId, Body, Declared, Root};
use crate::ir::{
    Block, Builder, Compare, Copier, Definition, Fault, For, Nest, Op, Stmt, Storage, edit_blocks,
};
use crate::location::Location;
use std::collections::BTreeSet;
use std::rc::Rc;

pub fn fuse(program: &Program, body: &Rc<Body>, roots: &[&Root], at: &Location) -> Option<Lowered> {
    let (last, mut assigned) = (roots[roots.len() - 1], Vec::new());
    let (mut lower, blocks) = loop {
        let mut lower = Lower::new(program, body, Some(last.scope), at.clone());
        let known = assigned.len();
        lower.assigned = assigned;
        let mut blocks = Vec::new();
        for root in roots {
            lower.captures.result.is_none().then_some(())?;
            lower.confirmed.clone_from(&root.confirmed);
            lower.ir.open();
            lower.root(root).ok()?;
            blocks.push(lower.ir.close());
        }
        if lower.assigned.len() == known {
            break (lower, blocks);
        }
        assigned = lower.assigned;
    };
    (lower.outputs.is_empty() && !lower.is_resumed && lower.contests.is_empty()).then_some(())?;
    let joined = blocks.into_iter().map(Some).reduce(|a, b| join(&mut lower.ir, a?, b?))??;
    joined.into_iter().for_each(|statement| lower.ir.push(statement));
    let Lowered { nest, mut captures } = lower.finish(last).ok()?;
    let paths: Vec<_> = captures.arrays.values().chain(captures.scalars.values()).collect();
    can_borrow_first(body, &paths).then_some(())?;

    // Copying gives each value its true loop, and has a load take what was just stored.
    let mut ir = Copier::new(&nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Stmt::Let(old) = *statement else { return false };
        let Op::Load(from) = nest.op(old) else { return false };
        let from = ir.copied_access(from);
        let new = ir.load(from);
        ir.set(old, new);
        true
    });
    let mut nest = ir.into_nest();
    let loaded = nest.arrays_in(&nest.body, false);
    let is_dead = |(array, path): (_, &Path)| {
        let is_local = path.steps == [Step::Each] && is_temporary(body, roots, path.variable()?);
        (is_local && !loaded.contains(&array)).then_some(array)
    };
    for array in captures.arrays.iter().filter_map(is_dead).collect::<Vec<_>>() {
        edit_blocks(&mut nest.body, &mut |block| {
            block.retain(|statement| !matches!(statement, Stmt::Store(to, _) if to.array == array))
        });
        nest.arrays[array].storage = Storage::Unused;
        captures.arrays.remove(array);
    }
    Some(Lowered { nest, captures })
}

/// Whether all these can be borrowed at once, before the first loop has fixed any type or ended any borrow.
fn can_borrow_first(body: &Body, paths: &[&Path]) -> bool {
    let variables: BTreeSet<_> = paths.iter().filter_map(|path| path.variable()).collect();
    let is_plain = |path: &&Path| {
        let is_declared =
            path.variable().is_none_or(|id| body.bindings[id].declared == Declared::Parameter);
        is_declared || path.split().1.len() <= 1
    };
    let may_borrow = |&a: &BindingId| variables.iter().any(|&b| body.may_borrow(a, b));
    paths.iter().all(is_plain) && !variables.iter().any(may_borrow)
}

/// Whether the variable owns its elements, and nothing but its `let` and these loops names it.
fn is_temporary(body: &Body, roots: &[&Root], variable: BindingId) -> bool {
    let counts = roots.iter().flat_map(|root| &root.mentions).filter(|(id, _)| *id == variable);
    let (here, all) = counts.fold((0, 0), |(sum, _), (_, [here, all])| (sum + here, *all));
    let binding = &body.bindings[variable];
    binding.is_owned && matches!(binding.declared, Declared::Let(_)) && all == here + 1
}

/// Two lowered loops as one, with checks that their ranges are equal.
fn join(ir: &mut Builder, mut first: Block, mut second: Block) -> Option<Block> {
    let is_loop = |statement: &Stmt| matches!(statement, Stmt::For(_));
    let after = second.split_off(second.iter().rposition(is_loop)? + 1);
    let (Stmt::For(mut each), Stmt::For(other)) = (first.pop()?, second.pop()?) else {
        return None;
    };
    ir.open();
    let merged = merge(ir, &mut each, other);
    let checks = ir.close();
    merged.map(|()| [first, second, checks, vec![Stmt::For(each)], after].concat())
}

fn merge(ir: &mut Builder, each: &mut For, mut other: For) -> Option<()> {
    let (a, b) = (each.range, other.range);
    let is_uniform =
        [a.start, a.end, b.start, b.end].iter().all(|&bound| ir.nest.is_uniform(bound));
    let stays = [&each.body, &other.body].iter().all(|body| jumps_out_of(body).is_empty());
    (is_uniform && stays && a.inclusive == b.inclusive && ir.ty(a.start) == ir.ty(b.start))
        .then_some(())?;
    for (own, theirs) in [(a.start, b.start), (a.end, b.end)].into_iter().filter(|(a, b)| a != b) {
        ir.recompute(own);
        ir.recompute(theirs);
        let is_equal = ir.compare(Compare::Equal, own, theirs);
        (ir.nest.integer(is_equal) != Some(0)).then_some(())?;
        ir.check(is_equal, Fault::Doubt);
    }
    let counter = &mut ir.nest.values[other.index];
    *counter = Definition { op: Op::Cast(each.index), ..counter.clone() };
    let inner = (inner_loop(&ir.nest, &mut each.body), inner_loop(&ir.nest, &mut other.body));
    each.body.push(Stmt::Let(other.index));
    each.body.append(&mut other.body);
    match inner {
        (Some(mut inner), Some(theirs)) => {
            merge(ir, &mut inner, theirs)?;
            each.body.push(Stmt::For(inner));
            Some(())
        }
        (None, None) => Some(()),
        _ => None,
    }
}

/// Takes the loop that a body ends with, if nothing but arithmetic precedes it.
fn inner_loop(nest: &Nest, body: &mut Block) -> Option<For> {
    let (Stmt::For(_), before) = body.split_last()? else { return None };
    let is_harmless = |statement: &Stmt| match *statement {
        Stmt::Let(value) => nest.is_arithmetic(value),
        _ => matches!(statement, Stmt::Check(..)),
    };
    before.iter().all(is_harmless).then_some(())?;
    if let Stmt::For(inner) = body.pop()? { Some(inner) } else { None }
}
