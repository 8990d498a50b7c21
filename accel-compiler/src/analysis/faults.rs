//! Which checks move to the launch, and what a fault in the rest needs in order to be replayed.

use super::guards::guarded;
use super::ranges::{Ranges, compares_arguments};
use super::reach::{Reach, SHORT};
use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashSet};

/// Takes out the checks that a launch can be expected to prove, and gives their conditions.
pub fn hoist_checks(body: &mut Block, ranges: &mut Ranges, reach: &Reach) -> Vec<Formula> {
    let nest = ranges.nest;
    let hoisted = |statement: &Stmt| match *statement {
        Stmt::Check(condition, fault)
            if is_promising(nest, reach, condition, true, fault)
                || compares_arguments(nest, condition) =>
        {
            Some(condition)
        }
        _ => None,
    };
    let assumptions = guarded(nest, body).into_iter().filter_map(|(statement, guards)| {
        let condition = hoisted(statement)?;
        let holds = match compares_arguments(nest, condition) {
            true => ranges.of_floats(condition),
            false => ranges.of(condition, &guards),
        };
        Some(ranges.when(holds, &guards))
    });
    let assumptions = assumptions.collect();
    drop_where(body, |statement| hoisted(statement).is_some());
    nest.prune(body);
    assumptions
}

/// Whether a launch that cannot prove the checks which `fast` lacks is bound to panic at one of them.
pub fn are_decided_at_launch(nest: &Nest, fast: &[Stmt]) -> bool {
    fn all_decided(nest: &Nest, block: &[Stmt], kept: &Values, mut is_sure: bool) -> bool {
        block.iter().all(|statement| {
            is_sure &= !statement.jumps();
            match *statement {
                Stmt::Check(holds, fault) if !kept.contains(&holds) => {
                    is_sure
                        && fault != Fault::Guard
                        && is_exact(nest, holds, &mut HashSet::new())
                        && !nest.parts(holds).any(|part| may_be_meant_to_wrap(nest, part))
                }
                Stmt::For(ref each) => {
                    let is_whole = nest.is_fixed(each.range) && runs_to_its_end(each);
                    all_decided(nest, &each.body, kept, is_sure && is_whole)
                }
                _ => statement.blocks().into_iter().all(|it| all_decided(nest, it, kept, false)),
            }
        })
    }
    all_decided(nest, &nest.body, &fast.checks().map(|it| it.0).collect(), true)
}

/// As `i.wrapping_add(offset as usize)` is, or `i - 1 + n` from zero. Its interval is then all of its type.
fn may_be_meant_to_wrap(nest: &Nest, value: Value) -> bool {
    let starts_at_zero = |value| {
        nest.parts(value).all(|part| match *nest.op(part) {
            Op::Index(label) => nest.integer(nest.counted_loop(label).range.start) == Some(0),
            _ => true,
        })
    };
    let may_be_negative = |term| match *nest.op(term) {
        Op::Cast(from) => nest.ty(from).is_signed() && nest.is_uniform(term),
        Op::Unary(..) => true,
        Op::Binary(Sub, from, _) => !nest.is_uniform(from) && starts_at_zero(from),
        _ => nest.integer(term) > Some(nest.ty(term).greatest() / 2),
    };
    !nest.ty(value).is_signed()
        && matches!(*nest.op(value), Op::Binary(Add, a, b) if may_be_negative(a) || may_be_negative(b))
}

/// Whether intervals decide it exactly, since it is monotone in counters that occur once each.
pub fn is_exact(nest: &Nest, value: Value, seen: &mut HashSet<Value>) -> bool {
    let op = nest.op(value);
    match *op {
        _ if nest.is_uniform(value) => true,
        Op::Index(_) => seen.insert(value),
        Op::Binary(Shl, a, count) => nest.is_uniform(count) && is_exact(nest, a, seen),
        Op::Binary(Add | Sub | Mul, ..)
        | Op::Overflows(..)
        | Op::Compare(Less | LessEqual, ..)
        | Op::Unary(Unary::Not, _)
        | Op::Cast(_) => {
            !nest.ty(value).is_float()
                && op.operands().into_iter().all(|it| is_exact(nest, it, seen))
        }
        _ => false,
    }
}

fn is_promising(nest: &Nest, reach: &Reach, condition: Value, truth: bool, fault: Fault) -> bool {
    let part = |part, truth| is_promising(nest, reach, part, truth, fault);
    match *nest.op(condition) {
        Op::Input(_) => true,
        Op::Unary(Unary::Not, inner) => part(inner, !truth),
        Op::Binary(op @ (And | Or), a, b) if (op == And) == truth => {
            part(a, truth) && part(b, truth)
        }
        // Of `a == MIN && b == -1` it is enough to rule out one.
        Op::Binary(And | Or, a, b) => part(a, truth) || part(b, truth),
        Op::Compare(Less, index, length)
            if fault == Fault::Bounds && is_label(nest, index, length) =>
        {
            false
        }
        Op::Compare(op, a, b) if nest.ty(a).is_integer() => {
            let allowed = if fault == Fault::Bounds { SHORT } else { 0 };
            [a, b].iter().all(|&it| reach.of(it) <= allowed || nest.constant(it).is_some())
                && !data_can_refute(nest, op, [a, b], truth)
        }
        Op::Overflows(op, a, b) => reach.binary(nest, op, a, b) < nest.ty(a).bits() - 1,
        _ => false,
    }
}

/// Whether data chooses a constant with which the comparison lacks this truth, as of an `Ordering`.
fn data_can_refute(nest: &Nest, op: Compare, sides: [Value; 2], truth: bool) -> bool {
    fn choices(nest: &Nest, value: Value, depth: u32) -> Vec<i128> {
        match *nest.op(value) {
            Op::Select(test, a, b) if depth > 0 && !nest.is_arithmetic(test) => {
                [a, b].into_iter().flat_map(|arm| choices(nest, arm, depth - 1)).collect()
            }
            Op::Cast(test) if nest.ty(test) == Scalar::Bool && !nest.is_arithmetic(test) => {
                vec![0, 1]
            }
            _ => nest.integer(value).into_iter().collect(),
        }
    }
    let [left, right] = sides.map(|side| choices(nest, side, 4));
    let holds = |a, b| match op {
        Less => a < b,
        LessEqual => a <= b,
        Equal => a == b,
    };
    left.iter().any(|a| right.iter().any(|b| holds(a, b) != truth))
}

/// Whether the index is an element as loaded, and the array is unlikely to have room for every value of its type.
fn is_label(nest: &Nest, index: Value, length: Value) -> bool {
    let Op::Cast(data) = *nest.op(index) else { return false };
    let room =
        nest.uniform_limit(length).and_then(|most| nest.integer(most)).unwrap_or(1 << u8::BITS);
    matches!(nest.op(data), Op::Load(from) if nest.arrays[from.array].storage == Storage::Host)
        && nest.ty(data).is_integer()
        && nest.ty(data).greatest() >= room
}

pub fn can_fault(body: &[Stmt]) -> bool {
    body.checks().next().is_some()
}

/// The arrays to restore before the loop is run again after a fault.
///
/// A loop that surely panics may leave its arrays in any state, so old contents matter only if they
/// decide where it panics and with what message, or if it may not panic at all. Then the second run
/// mends what the first only wrote, unless a wrong guess has steered those stores.
pub fn kept_arrays(nest: &Nest, body: &[Stmt], may_be_spurious: bool) -> BTreeSet<ArrayId> {
    let (updated, all) = (nest.updated_in(body), statements(body));
    let has = |fault| body.checks().any(|(_, found)| found == fault);
    let tainted = flows_from(nest, &all, &updated);
    let steers = |statement: &&Stmt| match statement {
        Stmt::Store(to, _) => tainted.contains(&to.index),
        Stmt::Let(_) | Stmt::Assign(..) | Stmt::Check(..) => false,
        _ => statement.uses().iter().any(|value| tainted.contains(value)),
    };
    // An assertion's message may print what no statement here reads.
    if has(Fault::Assertion) || has(Fault::Guard) && all.iter().any(steers) {
        return nest.written_in(body);
    }
    let decides = |statement: &&Stmt| match statement {
        Stmt::Check(_, Fault::Guard) => true,
        Stmt::Assign(..) | Stmt::Store(..) => false,
        _ => statement.uses().iter().any(|value| tainted.contains(value)),
    };
    if may_be_spurious || all.iter().any(decides) { updated } else { BTreeSet::new() }
}

/// The values that may depend on the contents of `sources`.
fn flows_from(nest: &Nest, all: &[&Stmt], sources: &BTreeSet<ArrayId>) -> HashSet<Value> {
    let mut cells: HashSet<_> = sources.iter().copied().map(Cell::Array).collect();
    let mut values = HashSet::new();
    loop {
        let known = values.len() + cells.len();
        for &statement in all {
            let uses_one =
                |operands: Vec<Value>| operands.iter().any(|value| values.contains(value));
            if let Some((to, _)) = statement.as_write() {
                cells.extend(uses_one(statement.uses()).then_some(to));
            } else if let Some((value, op)) =
                statement.as_let().map(|value| (value, nest.op(value)))
                && (op.cell().is_some_and(|from| cells.contains(&from)) || uses_one(op.operands()))
            {
                values.insert(value);
            }
        }
        if values.len() + cells.len() == known {
            return values;
        }
    }
}

/// `may_be_undone` says that the totals may call for a second run, with no panic in sight.
pub fn variant(nest: &Nest, body: Block, widths: Widths, may_be_undone: bool) -> Variant {
    let can_fault = may_be_undone || can_fault(&body);
    let kept = if can_fault { kept_arrays(nest, &body, may_be_undone) } else { BTreeSet::new() };
    Variant { body, widths, can_fault, kept, ..Variant::default() }
}
