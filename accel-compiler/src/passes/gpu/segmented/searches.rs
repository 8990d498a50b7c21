//! An inner loop that can be left early becomes loops that cannot.
//!
//! ```text
//! for j { if a[j] == 0 { at = j; break } s += a[j] }
//!     =>    first = MAX; for j { if a[j] == 0 { first = min(first, j) } }
//!           for j below first { s += a[j] }
//!           if first < MAX { at = first }
//! ```
//!
//! The last part is the whole iteration as written, so it also makes any check that ended the search.

use super::edit::{define, duplicate, like, private, read};
use super::length::is_long;
use crate::analysis::slice::{self, Checks};
use crate::ir::prelude::*;
use crate::passes::parallel::nested;
use std::collections::HashMap;

/// The first of those loops.
#[derive(Clone, Copy)]
pub struct Finder {
    pub label: Label,
    /// The least ordinal at which the loop is left.
    pub first: VarId,
    /// Whether a second loop runs the iterations before that one.
    pub has_rest: bool,
    counter: Value,
    start: Value,
}

impl Finder {
    /// An iteration beyond the first hit may fail a check that the loop as written never makes.
    pub fn stop_at_checks(self, nest: &mut Nest, body: &mut Block) {
        edit_blocks(body, &mut |block| {
            for statement in block {
                if let Stmt::Check(condition, _) = *statement {
                    let otherwise = self.hit(nest);
                    *statement = Stmt::If { condition, then: Block::new(), otherwise };
                }
            }
        });
    }

    /// No shared loop has 2^31 trips, so the low halves are enough.
    fn hit(self, nest: &mut Nest) -> Block {
        let [at, start] =
            [self.counter, self.start].map(|it| define(nest, Op::Cast(it), Scalar::U32));
        let ordinal = define(nest, Op::Binary(Sub, at, start), Scalar::U32);
        let old = read(nest, self.first);
        let new = define(nest, Op::Binary(Min, old, ordinal), Scalar::U32);
        let noted = [Stmt::Assign(self.first, new), Stmt::Continue(self.label)];
        [at, start, ordinal, old, new].map(Stmt::Let).into_iter().chain(noted).collect()
    }
}

/// What stands for the loop.
pub fn split(nest: &mut Nest, widths: &mut Widths, each: &For) -> Option<(Finder, Block)> {
    let carried = nested::carried(nest, each);
    let (test, rest) = parts(nest, widths, each, &carried)?;
    let mut locals = Vec::from_iter(assigned_in(&each.body));
    locals.retain(|id| !carried.contains(id));
    let Range { start, end, .. } = each.range;
    let first = private(nest, "first", Scalar::U32);
    let never = define(nest, Op::Const(Operator::Plain(Min).identity(Scalar::U32)), Scalar::U32);

    let test = [Stmt::For(For { body: test, ..each.clone() })];
    let Some(Stmt::For(mut test)) = duplicate(nest, widths, &test, &locals, HashMap::new()).pop()
    else {
        unreachable!("a copy of a loop is a loop")
    };
    let (label, counter) = (test.label, test.index);
    let finder = Finder { label, first, has_rest: rest.is_some(), counter, start };
    let exits = exits(&test);
    edit_blocks(&mut test.body, &mut |block| {
        if block.pop_if(|last| exits.contains(last)).is_some() {
            block.extend(finder.hit(nest));
        }
    });

    let ordinal = read(nest, first);
    let is_found = define(nest, Op::Compare(Less, ordinal, never), Scalar::Bool);
    let offset = like(nest, widths, each.index, Op::Cast(ordinal));
    let at = like(nest, widths, each.index, Op::Binary(Add, start, offset));
    let mut block = vec![Stmt::Assign(first, never), Stmt::For(test)];
    block.extend([ordinal, is_found, offset, at].map(Stmt::Let));
    if let Some(body) = rest {
        let stop = like(nest, widths, each.index, Op::Select(is_found, at, end));
        let end = like(nest, widths, each.index, Op::Binary(Min, end, stop));
        let before = [Stmt::For(For { range: Range::until(start, end), body, ..*each })];
        block.extend([stop, end].map(Stmt::Let));
        block.extend(duplicate(nest, widths, &before, &locals, HashMap::new()));
    }
    let mut last = vec![Stmt::Block(each.label, each.body.clone())];
    edit_blocks(&mut last, &mut |inner| {
        let skips = inner.iter_mut().filter(|it| **it == Stmt::Continue(each.label));
        skips.for_each(|it| *it = Stmt::Break(each.label));
    });
    let then = duplicate(nest, widths, &last, &locals, HashMap::from([(each.index, at)]));
    block.push(Stmt::If { condition: is_found, then, otherwise: Block::new() });
    Some((finder, block))
}

fn exits(each: &For) -> Vec<Stmt> {
    let all = jumps_out_of(&each.body).into_iter().filter(|&jump| jump != (each.label, false));
    all.map(|(to, breaks)| if breaks { Stmt::Break(to) } else { Stmt::Continue(to) }).collect()
}

/// The legality test: whether an iteration leaves does not depend on those before it. Gives the part that
/// tells, and the body for iterations that stay, unless that adds nothing.
fn parts(
    nest: &Nest,
    widths: &Widths,
    each: &For,
    carried: &[VarId],
) -> Option<(Block, Option<Block>)> {
    let exits = exits(each);
    let staying = |body: &[Stmt]| {
        let mut body = body.to_vec();
        edit_blocks(&mut body, &mut |block| {
            if block.pop_if(|last| exits.contains(last)).is_some() {
                block.truncate(block.iter().rposition(Stmt::jumps).map_or(0, |last| last + 1));
            }
        });
        body
    };
    let has_effects = |body: &[Stmt]| {
        body.stores().next().is_some() || carried.iter().any(|&id| body.assigns(id))
    };
    let rest = staying(&each.body);
    let checks = if has_effects(&rest) { Checks::Guards } else { Checks::All };
    let test = slice::ahead(nest, &each.body, &|it| exits.contains(it), &[], checks)?;
    let has_rest = has_effects(&rest) || staying(&test).checks().count() < rest.checks().count();

    let kept_in = |value| widths.ty(nest, value);
    require(
        !has_effects(&test)
            && !test.has_loop()
            && nest.arrays_in(&test, false).is_disjoint(&nest.arrays_in(&rest, true))
            // Threads that find nothing go on to the end, which then costs no more than reading the data.
            && nest.accesses(&test).any(|(from, _)| nest.depends_on(from.index, each.index))
            && !each.body.iter().any(|statement| is_long(nest, statement))
            && (!has_rest || !each.range.inclusive && kept_in(each.range.end).bits() <= kept_in(each.index).bits()),
    )?;
    Some((test, has_rest.then_some(rest)))
}
