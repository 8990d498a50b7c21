//! A loop that finds its row and column as `i / w` and `i % w` becomes a loop over each.

use super::recognise;
use crate::ir::prelude::*;
use crate::passes::context::Context;

/// Rows as short as a pixel are better left as arithmetic.
const SHORTEST_ROW: i128 = 17;

/// A divisor of the counter, whose remainder is taken or worked out too.
fn width(nest: &Nest, each: &For) -> Option<Value> {
    let mut needed: Vec<_> = nest.needed(&each.body).into_iter().collect();
    needed.sort();
    needed.iter().find_map(|&row| {
        let Op::Binary(Div, dividend, width) = *nest.op(row) else { return None };
        let is_column = |&value: &Value| match *nest.op(value) {
            Op::Binary(Rem, a, b) => [a, b] == [dividend, width],
            Op::Binary(Mul, a, b) => [a, b] == [row, width] || [b, a] == [row, width],
            _ => false,
        };
        require(dividend == each.index && nest.is_uniform(width) && needed.iter().any(is_column))?;
        nest.integer(width).is_none_or(|width| width >= SHORTEST_ROW).then_some(width)
    })
}

/// So that the plane `i / (w * h)` follows from the row, and can be split off in turn.
fn other_factor(ir: &mut Copier, product: Value, width: Value) -> Option<Value> {
    if let Some((product, by)) = ir.nest.integer(product).zip(ir.nest.integer(width)) {
        let ty = ir.ty(width);
        return (product > 0 && product % by == 0).then(|| ir.integer(ty, product / by));
    }
    let Op::Binary(Mul, a, b) = *ir.nest.op(product) else { return None };
    require(ir.nest.is_uniform(product))?;
    let (rest, other) = match [a, b].iter().position(|&factor| factor == width) {
        Some(at) => (None, [b, a][at]),
        None => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(own, other)| Some((Some(other_factor(ir, own, width)?), other)))?,
    };
    ir.unwrapped(Mul, a, b);
    Some(rest.map_or(other, |rest| ir.binary(Mul, rest, other)))
}

/// The nest as volumes of planes of rows, then as planes and then as rows, where all those loops turn out parallel.
pub fn kernels<'a>(nest: &Nest, cx: &'a Context) -> impl Iterator<Item = Kernel> + 'a {
    let rows = cx.may_reshape(nest).then(|| split(nest)).flatten();
    let planes = rows.as_ref().and_then(split);
    let all = [(planes.as_ref().and_then(split), 4), (planes, 3), (rows, 2)];
    all.into_iter().filter_map(|(nest, levels)| {
        let mut kernel = recognise::kernel(nest?, cx).ok()?;
        kernel.remarks.rewrites.push(Rewrite::Rows);
        let is_spread =
            kernel.nest.loops().take(levels).all(|each| kernel.dimension_of(each.label).is_some());
        is_spread.then_some(kernel)
    })
}

/// A loop that updates the elements at `i / w`, or those at `i % w`, reduces rows or columns.
pub fn along_an_axis(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let each = nest.outermost().0;
    let mut stores = each.body.stores().filter(|to| !nest.is_private(Cell::Array(to.array)));
    let index = stores.next()?.index;
    let (op, width) = axis(nest, index, each.index)?;
    let is_own = |array| nest.accesses_to(array, &each.body).iter().all(|it| it.0.index == index);
    require(
        nest.written_in(&each.body).into_iter().all(is_own)
            && !each.body.has_loop()
            && runs_to_its_end(each)
            && cx.may_reshape(nest),
    )?;
    let mut kernel = recognise::kernel(in_rows(nest, width, op == Rem)?, cx).ok()?;
    kernel.remarks.rewrites.push(Rewrite::Rows);
    Some(kernel)
}

/// `Div` or `Rem` with the width, if the index is an offset plus the counter's row, or plus its column.
fn axis(nest: &Nest, index: Value, counter: Value) -> Option<(Binary, Value)> {
    let sum = nest.polynomial(index);
    let is_offset = |rest: Option<Polynomial>| {
        rest.is_some_and(|it| it.atoms().all(|atom| nest.is_uniform(atom)))
    };
    sum.atoms().find_map(|atom| {
        let Op::Binary(op @ (Div | Rem), dividend, width) = *nest.op(atom) else { return None };
        require(dividend == counter && nest.is_uniform(width))?;
        let own = Polynomial::atom(atom);
        if is_offset(sum.minus(&own)) {
            return Some((op, width));
        }
        let column = Polynomial::atom(counter).minus(&own.times(&nest.polynomial(width))?)?;
        (op == Div && is_offset(sum.minus(&column))).then_some((Rem, width))
    })
}

pub(super) fn split(nest: &Nest) -> Option<Nest> {
    in_rows(nest, width(nest, nest.outermost().0)?, false)
}

/// The iterations keep their order, and the last row may be short. With `is_boxed` a test cuts it short, and
/// not its range, so that the columns can be spread.
fn in_rows(nest: &Nest, width: Value, is_boxed: bool) -> Option<Nest> {
    let (each, prelude) = nest.outermost();
    let Range { start, end, inclusive } = each.range;
    require(nest.integer(start) == Some(0) && !inclusive && nest.ty(each.index).bits() >= 32)?;
    let mut ir = Copier::new(nest);
    ir.copy(prelude);
    ir.recompute(width);
    ir.guard(Less, start, width);
    let (end, divisor) = (ir.get(end), ir.binary(Max, width, 1));
    let length = ir.binary(Max, end, start);
    let rows = ir.binary(Add, (Div, length, divisor), (Min, (Rem, length, divisor), 1));
    ir.loop_like(each, Range { end: rows, ..each.range }, |ir, row| {
        let first = ir.binary(Mul, row, width);
        let columns = match is_boxed {
            true => ir.binary(Min, width, length),
            false => ir.binary(Min, width, (Sub, length, first)),
        };
        ir.loop_like(each, Range { end: columns, ..each.range }, |ir, column| {
            let index = ir.binary(Add, first, column);
            ir.set(each.index, index);
            let place = Place { length, width, index, first, row, column };
            let body = |ir: &mut Copier| {
                ir.edit(&each.body, &mut |ir, statement| place.simplify(ir, statement))
            };
            if is_boxed { ir.when((Less, index, length), body) } else { body(ir) }
        });
    });
    Some(ir.into_nest())
}

/// Of an iteration of the new nest, where `index = first + column` and `first = row * width`.
struct Place {
    length: Value,
    width: Value,
    index: Value,
    first: Value,
    row: Value,
    column: Value,
}

impl Place {
    /// A hook for the statements that the split has answered.
    fn simplify(&self, ir: &mut Copier, statement: &Stmt) -> bool {
        let Self { length, width, index, first, row, column } = *self;
        // Intervals take a short last row for a whole one, and would find it out of bounds.
        if let &Stmt::Check(condition, Fault::Bounds) = statement
            && let Op::Compare(Less, a, bound) = *ir.nest.op(condition)
            && ir.get(a) == index
        {
            let bound = ir.get(bound);
            let is_inside = ir.compare(Less, (Min, index, (Sub, length, 1)), bound);
            ir.check(is_inside, Fault::Bounds);
            return true;
        }
        let &Stmt::Let(old) = statement else { return false };
        let operands: Vec<_> = ir.nest.op(old).operands().into_iter().map(|a| ir.get(a)).collect();
        let known = match ir.nest.op(old).clone() {
            Op::Binary(Div, ..) if operands == [index, width] => row,
            Op::Binary(Div, ..)
                if operands[0] == index
                    && let Some(height) = other_factor(ir, operands[1], width) =>
            {
                ir.binary(Div, row, height)
            }
            Op::Binary(Rem, ..) if operands == [index, width] => column,
            Op::Binary(Mul, ..) if operands == [width, row] => first,
            Op::Binary(Sub, ..) if operands == [index, first] => column,
            Op::Overflows(Sub, ..) if operands == [index, first] => ir.value(false),
            _ => return false,
        };
        ir.replace(old, known)
    }
}
