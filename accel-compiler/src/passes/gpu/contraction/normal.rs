//! Brings every order of a contraction's loops into one form: the dimensions with nothing between them,
//! and inside them the one loop that keeps its order. Short loops are unrolled.
//!
//! Each thread of the kernel runs just this already, so no new proof is needed. Ragged loops get their
//! limit as their end, which is right for a regular launch.

use crate::analysis::rounding;
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{
    Binary, Block, Copier, For, Kernel, Math, Nest, Op, Operator, Range, Stmt, Value, jumps_out_of,
    statements,
};
use std::collections::BTreeSet;

/// As over the axes of a point.
const LONGEST_UNROLLED: i128 = 4;
const LONGEST_NEST: usize = 600;

/// The loop that keeps its order, and what stands outside it and inside it, less the dimensions.
struct Parts<'k> {
    dimensions: Vec<&'k For>,
    before: Block,
    inner: &'k For,
    inside: Block,
    after: &'k [Stmt],
}

fn is_short(nest: &Nest, range: Range) -> bool {
    nest.constant_trips(range, LONGEST_UNROLLED).is_some()
}

fn parts(kernel: &Kernel) -> Option<Parts<'_>> {
    let (nest, mut rest) = (&kernel.nest, &kernel.fast.body[..]);
    let (mut dimensions, mut inner, mut blocks) = (Vec::new(), None, [Block::new(), Block::new()]);
    while dimensions.len() < kernel.dimensions.len() {
        let (Stmt::For(each), between) = rest.split_last()? else { return None };
        blocks[usize::from(inner.is_some())].extend_from_slice(between);
        match kernel.dimension_of(each.label) {
            Some(_) => dimensions.push(each),
            None => inner.replace(each).is_none().then_some(())?,
        }
        rest = &each.body;
    }
    let [mut before, mut inside] = blocks;
    if let Some(inner) = inner {
        inside.extend_from_slice(rest);
        return Some(Parts { dimensions, before, inner, inside, after: &[] });
    }
    let is_long = |s: &Stmt| matches!(s, Stmt::For(each) if !is_short(nest, each.range));
    let (earlier, [Stmt::For(inner), after @ ..]) = rest.split_at(rest.iter().position(is_long)?)
    else {
        return None;
    };
    before.extend_from_slice(earlier);
    Some(Parts { dimensions, before, inner, inside: inner.body.clone(), after })
}

/// The sums that a contraction fuses, as values of the kernel's own nest.
pub fn fusible(kernel: &Kernel) -> BTreeSet<Value> {
    let (nest, mut found) = (&kernel.nest, BTreeSet::new());
    let inside = parts(kernel).map(|parts| parts.inside).unwrap_or_default();
    let in_order = rounding::in_order(nest, &inside);
    let is_product = |value| matches!(nest.op(value), Op::Binary(Binary::Mul, ..));
    for statement in statements(&inside) {
        let (cell, mut sum) = match *statement {
            Stmt::Assign(to, value) => (Cell::Variable(to), value),
            Stmt::Store(ref to, value) => (Cell::Array(to.array), value),
            _ => continue,
        };
        if let Op::Math(Math::MulAdd, operands) = nest.op(sum)
            && operands[..2].iter().all(|&factor| matches!(nest.op(factor), Op::Load(_)))
        {
            found.insert(sum);
        }
        let adds = !in_order.contains(&cell)
            && updates(nest, &inside, cell)
                .is_ok_and(|u| u.operator == Operator::Plain(Binary::Add));
        while let Op::Binary(Binary::Add | Binary::Sub, a, b) = *nest.op(sum)
            && adds
            && nest.ty(sum).is_float()
            && is_product(a) != is_product(b)
        {
            found.insert(sum);
            sum = if is_product(a) { b } else { a };
        }
    }
    found
}

pub fn form(kernel: &Kernel, may_fuse: bool) -> Option<Nest> {
    let (nest, parts) = (&kernel.nest, parts(kernel)?);
    let Parts { dimensions, before, inner, inside, after } = &parts;
    let is_plain = statements(&kernel.fast.body).len() <= LONGEST_NEST
        && [before, *after].iter().all(|block| jumps_out_of(block).is_empty())
        && jumps_out_of(inside).iter().all(|&jump| jump == (inner.label, false))
        && !is_short(nest, inner.range)
        && !inner.range.inclusive
        && nest.ty(inner.index).bits() >= 32;
    is_plain.then_some(())?;
    let limited = |each: &For| {
        let end =
            nest.uniform_limit(each.range.end).filter(|_| nest.is_uniform(each.range.start))?;
        Some(Range { end, ..each.range })
    };
    let loops = dimensions.iter().map(|&each| Some((each, limited(each)?)));
    let (loops, trips) = (loops.collect::<Option<Vec<_>>>()?, limited(inner)?);

    let mut ir = Copier::new(nest);
    if may_fuse {
        ir.nest.fusible = fusible(kernel);
    }
    within(&mut ir, &loops, &mut |ir| {
        ir.edit(before, &mut unroll);
        for bound in [trips.start, trips.end] {
            ir.substitute(bound, &mut Default::default());
        }
        ir.loop_like(inner, trips, |ir, trip| {
            ir.set(inner.index, trip);
            ir.edit(inside, &mut unroll);
        });
        ir.edit(after, &mut unroll);
    });
    let nest = ir.into_nest();
    let loops =
        statements(&nest.body).into_iter().filter(|s| matches!(s, Stmt::For(_) | Stmt::Loop(..)));
    (loops.count() == dimensions.len() + 1).then_some(nest)
}

fn within(ir: &mut Copier, loops: &[(&For, Range)], body: &mut dyn FnMut(&mut Copier)) {
    let Some((&(each, range), rest)) = loops.split_first() else { return body(ir) };
    ir.loop_like(each, range, |ir, index| {
        ir.set(each.index, index);
        within(ir, rest, body);
    });
}

fn unroll(ir: &mut Copier, statement: &Stmt) -> bool {
    ir.unroll(statement, LONGEST_UNROLLED)
}

/// The counters of the dimensions of a nest in this form, and what they enclose.
pub fn iteration(nest: &Nest, dimensions: usize) -> (Vec<Value>, &Block) {
    let loops: Vec<_> = nest.loops().take(dimensions).collect();
    (loops.iter().map(|each| each.index).collect(), &loops[dimensions - 1].body)
}
