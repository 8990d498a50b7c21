//! A variable that moves by fixed steps, as `at += 2`, is computed from the counters instead.
//!
//! Its overflow checks stay, and see the values that they would have seen.

use crate::analysis::reductions;
use crate::diagnostic::Obstacle;
use crate::ir::{
    Binary, Copier, For, Lowered, Nest, Op, Rewrite, Stmt, Value, VarId, assigns, jumps_out_of,
};
use crate::passes::context::Context;

/// What a statement does to the variable.
enum Move {
    /// `Add` or `Sub`, of a uniform value.
    Step(Binary, Value),
    Repeat(crate::ir::Range, Vec<Move>),
}

pub fn run(lowered: &mut Lowered, _: &Context) -> Result<(), Obstacle> {
    reductions::rewrite_others(&mut lowered.nest, &mut lowered.rewrites, substitute);
    Ok(())
}

pub fn substitute(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let (each, prelude) = nest.outermost();
    nest.variables[variable].ty.is_integer().then_some(())?;
    let (slot, all) = (nest.seed(variable)?, [repeat(nest, each, variable)?]);

    let mut ir = Copier::new(nest);
    ir.copy(prelude);
    let (mut current, once) = (ir.input(slot), ir.size(1));
    let last = advance(&mut ir, current, &all, once);
    copy(&mut ir, &nest.body[prelude.len()..], nest, variable, &mut current);
    ir.afterwards(|ir| {
        ir.repeat(last);
        ir.assign(variable, last);
    });
    Some((ir.into_nest(), Rewrite::Induction(nest.variables[variable].name.clone())))
}

/// The legality test: every iteration of `each` makes the same moves, and their number is known.
fn repeat(nest: &Nest, each: &For, variable: VarId) -> Option<Move> {
    let is_uniform = nest.is_uniform(each.range.start) && nest.is_uniform(each.range.end);
    (is_uniform && jumps_out_of(&each.body).is_empty()).then_some(())?;
    let (mut moves, mut current) = (Vec::new(), Vec::new());
    for statement in &each.body {
        match *statement {
            Stmt::Let(value) if *nest.op(value) == Op::Read(variable) => current.push(value),
            _ if !assigns(statement, variable) => continue,
            Stmt::Assign(_, value) => {
                steps(nest, value, &current, &mut moves)?;
                current.clear();
            }
            Stmt::For(ref inner) => {
                moves.push(repeat(nest, inner, variable)?);
                current.clear();
            }
            _ => return None,
        }
    }
    Some(Move::Repeat(each.range, moves))
}

fn steps(nest: &Nest, value: Value, current: &[Value], moves: &mut Vec<Move>) -> Option<()> {
    let (op, rest, step) = match *nest.op(value) {
        _ if current.contains(&value) => return Some(()),
        Op::Binary(op @ (Binary::Add | Binary::Sub), a, b) if nest.is_uniform(b) => (op, a, b),
        Op::Binary(Binary::Add, a, b) if nest.is_uniform(a) => (Binary::Add, b, a),
        _ => return None,
    };
    moves.push(Move::Step(op, step));
    steps(nest, rest, current, moves)
}

/// Where the moves lead from `start`, if they are made so many times.
fn advance(ir: &mut Copier, start: Value, moves: &[Move], times: Value) -> Value {
    moves.iter().fold(start, |at, each| match *each {
        Move::Step(op, step) => {
            ir.recompute(step);
            let ty = ir.ty(step);
            let times = ir.cast(times, ty);
            let way = ir.binary(Binary::Mul, times, step);
            ir.binary(op, at, way)
        }
        Move::Repeat(range, ref inner) => {
            let trips = ir.trips(range);
            let times = ir.binary(Binary::Mul, times, trips);
            advance(ir, at, inner, times)
        }
    })
}

fn copy(ir: &mut Copier, block: &[Stmt], nest: &Nest, variable: VarId, current: &mut Value) {
    ir.edit(block, &mut |ir, statement| {
        match *statement {
            Stmt::Let(value) if *nest.op(value) == Op::Read(variable) => ir.set(value, *current),
            Stmt::Assign(to, value) if to == variable => *current = ir.get(value),
            Stmt::For(ref each) if assigns(statement, variable) => {
                let Some(Move::Repeat(range, moves)) = repeat(nest, each, variable) else {
                    unreachable!("the outermost loop has passed the test")
                };
                let (start, trips) = (*current, ir.trips(range));
                *current = advance(ir, start, &moves, trips);
                ir.loop_like(each, range, |ir, index| {
                    ir.set(each.index, index);
                    let ordinal = ir.ordinal(each);
                    let mut current = advance(ir, start, &moves, ordinal);
                    copy(ir, &each.body, nest, variable, &mut current);
                });
            }
            _ => return false,
        }
        true
    });
}
