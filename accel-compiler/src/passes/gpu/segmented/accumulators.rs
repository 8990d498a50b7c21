//! Rewrites the accumulators that a loop could not be shared with as they stand.

use super::edit::{define, read};
use super::length::is_long;
use super::normal::Normal;
use super::{atomics, carried, masks, passes, recurrence};
use crate::analysis::updates::updates;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::nested;
use std::collections::BTreeMap;

pub fn simplify(form: &mut Normal, cx: &Context) {
    let Normal { nest, segment, nonempty, widths, seeds, repeats, nans, atomics, .. } = form;
    for_each_loop(segment, repeats, &mut |each| {
        let is_free = |inner: &For| cx.is_free(nest, inner);
        if is_free(each)
            && each.last_loop().is_some_and(|(inner, _)| is_free(inner))
            && !cx.writes_coded(nest)
            && let Some(bounds) = passes::interchange(nest, widths, each)
        {
            nonempty.push(each.range);
            return bounds;
        }
        masks::load_first(nest, each);
        let mut starts = recurrence::carry(nest, widths, each);
        // An earlier trip of a repeat may have stored what it starts from.
        let loads = starts.lets().filter(|&value| matches!(nest.op(value), Op::Load(_)));
        seeds.extend(loads.filter(|_| repeats.is_empty()));
        nonempty.extend((!starts.is_empty()).then_some(each.range));
        starts.extend(start_from_identity(nest, each));
        merge_subtotals(nest, each, nonempty, cx);
        if is_long(nest, &Stmt::For(each.clone())) {
            atomics::combine(nest, each, atomics);
        }
        starts.extend(carried::reload(nest, widths, each));
        if let Some(sum) = carried::note_nans(nest, each) {
            starts.push(Stmt::Assign(
                sum,
                define(nest, Op::Const(Const::small(Scalar::F32, 0)), Scalar::F32),
            ));
            nans.insert(each.label, sum);
        }
        starts
    });
    form.assemble();
}

/// For the loops that stand in none but repeats. `edit` gives the statements to put before one.
fn for_each_loop(
    block: &mut Block,
    repeats: &BTreeMap<Label, u32>,
    edit: &mut impl FnMut(&mut For) -> Block,
) {
    for mut statement in std::mem::take(block) {
        match &mut statement {
            Stmt::For(each) if repeats.contains_key(&each.label) => {
                for_each_loop(&mut each.body, repeats, edit)
            }
            Stmt::For(each) => block.extend(edit(each)),
            Stmt::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|arm| for_each_loop(arm, repeats, edit));
            }
            _ => {}
        }
        block.push(statement);
    }
}

/// As `Iterator::reduce` has it:
///
/// ```text
/// for i { v = select(is_set, max(v, x[i]), x[i]); is_set = true }
///     =>    if !is_set { v = identity } for i { v = max(v, x[i]); is_set = true }
/// ```
fn start_from_identity(nest: &mut Nest, each: &For) -> Block {
    let mut starts = Block::new();
    let writes = |id: VarId| {
        let all = statements(&each.body).into_iter();
        all.filter(|other| matches!(other, Stmt::Assign(to, _) if *to == id)).count()
    };
    for statement in &each.body {
        if let Stmt::Assign(variable, new) = *statement
            && let Op::Select(is_set, combined, term) = *nest.op(new)
            && let Op::Read(flag) = *nest.op(is_set)
            && let Op::Binary(op @ (Binary::Add | Binary::Min | Binary::Max), a, b) = *nest.op(combined)
            && [[a, b], [b, a]].iter().any(|&[old, other]| *nest.op(old) == Op::Read(variable) && other == term)
            && let Some(set) = each.body.iter().position(|other| {
                matches!(*other, Stmt::Assign(to, truth) if to == flag && nest.integer(truth) == Some(1))
            })
            && each.body[..set].contains(&Stmt::Let(is_set))
            && [variable, flag].iter().all(|&id| writes(id) == 1 && nest.variables[id].home == Home::Private)
            && jumps_out_of(&each.body).is_empty()
        {
            let ty = nest.ty(new);
            nest.values[new].op = Op::Binary(op, a, b);
            let (condition, identity) =
                (read(nest, flag), define(nest, Op::Const(Operator::Plain(op).identity(ty)), ty));
            let otherwise = vec![Stmt::Assign(variable, identity)];
            starts.extend([Stmt::Let(condition), Stmt::If { condition, then: Block::new(), otherwise }]);
        }
    }
    starts
}

/// ```text
/// for i { s = 0; for j { s += x[i][j] } total += s }    =>    for i { for j { total += x[i][j] } }
/// ```
fn merge_subtotals(
    nest: &mut Nest,
    outer: &mut For,
    nonempty: &mut Vec<Range>,
    cx: &Context,
) -> Option<()> {
    let at = outer.body.iter().rposition(|statement| matches!(statement, Stmt::For(_)))?;
    let (before, [Stmt::For(inner), after @ ..]) = outer.body.split_at_mut(at) else { return None };
    merge_subtotals(nest, inner, nonempty, cx);
    let Range { start, end, .. } = inner.range;
    let can_join =
        nest.is_uniform(start) && nest.uniform_limit(end).is_some() && nest.is_arithmetic(end);
    (can_join && !nest.is_short(inner.range) && cx.is_free(nest, inner) && !cx.keeps_sums(nest))
        .then_some(())?;

    let (carried, mut merges) = (nested::carried(nest, nest.counted_loop(outer.label)), Vec::new());
    for statement in after.iter().filter(|statement| !matches!(statement, Stmt::Let(_))) {
        let Stmt::Assign(total, new) = *statement else { return None };
        let Op::Binary(op @ (Binary::Add | Binary::Min | Binary::Max), a, b) = *nest.op(new) else {
            return None;
        };
        let (&Op::Read(a), &Op::Read(b)) = (nest.op(a), nest.op(b)) else { return None };
        let subtotal = if a == total { b } else { a };
        let first = before.iter().find_map(|other| match *other {
            Stmt::Assign(to, first) if to == subtotal => Some(first),
            _ => None,
        })?;
        let constant = nest.constant(first)?;
        let uses = |block: &[Stmt], id| {
            let all = statements(block).into_iter();
            all.filter(|other| match **other {
                Stmt::Let(value) => *nest.op(value) == Op::Read(id),
                _ => matches!(other, Stmt::Assign(to, _) if *to == id),
            })
            .count()
        };
        let found = updates(nest, &inner.body, Cell::Variable(subtotal)).ok()?;
        let is_plain = found.operator == Operator::Plain(op)
            && found.checks.is_empty()
            && found.wiping.is_empty();
        // The start is combined once for each term, so that must do no harm.
        let is_idempotent =
            op != Binary::Add || constant.float() == Some(0.0) || constant.integer() == Some(0);
        let is_alone = [a, b].contains(&total)
            && nest.variables[subtotal].home == Home::Private
            && !carried.contains(&subtotal)
            && uses(before, subtotal) + uses(after, subtotal) == 2
            && uses(before, total) + uses(after, total) == 2
            && uses(&inner.body, total) == 0
            && !assigned_in(before).contains(&total);
        (is_plain && is_idempotent && is_alone).then_some(())?;
        merges.push((
            subtotal,
            total,
            op,
            (constant != found.operator.identity(constant.ty)).then_some(first),
        ));
    }
    (!merges.is_empty()).then_some(())?;

    nonempty.push(inner.range);
    for &(subtotal, total, op, first) in &merges {
        rename(nest, &mut inner.body, subtotal, total);
        if let Some(first) = first {
            let (old, ty) = (read(nest, total), nest.ty(first));
            let new = define(nest, Op::Binary(op, old, first), ty);
            inner.body.splice(..0, [Stmt::Let(old), Stmt::Let(new), Stmt::Assign(total, new)]);
        }
    }
    outer.body.truncate(at + 1);
    outer.body.retain(|other| {
        !merges.iter().any(|merge| matches!(other, Stmt::Assign(to, _) if *to == merge.0))
    });
    Some(())
}

fn rename(nest: &mut Nest, block: &mut Block, old: VarId, new: VarId) {
    edit_blocks(block, &mut |inner| {
        for statement in inner {
            match statement {
                Stmt::Assign(to, _) if *to == old => *to = new,
                &mut Stmt::Let(value) if *nest.op(value) == Op::Read(old) => {
                    nest.values[value].op = Op::Read(new);
                }
                _ => {}
            }
        }
    });
}
