//! Stores through a cursor, as in `out[k] = v; k += 1`, never meet.
//!
//! The cursor only moves one way, and each straight run of statements touches only the places that
//! it moves the cursor over. One of 32 bits could come round, which its [`travel`] must rule out.

use crate::ir::prelude::*;
use std::collections::HashMap;

/// With steps this short, no loop that ends takes a cursor all the way round.
const LONGEST_STEP: i128 = 1 << 12;

pub struct Cursor {
    pub variable: VarId,
    pub array: ArrayId,
    pub rises: bool,
    /// The places that it passes, plus this, are those that it stores at.
    pub shift: Polynomial,
}

/// A run of statements that starts and ends together.
#[derive(Default)]
struct Run {
    /// Each index, less the cursor at the start.
    places: Vec<Polynomial>,
    moved: i128,
}

/// The cursors of each array that is touched through cursors alone.
pub fn find(nest: &Nest, variables: &[VarId]) -> Vec<Cursor> {
    let ty = |cursor: &Cursor| nest.variables[cursor.variable].ty;
    let of_array = |array| {
        let accesses = nest.accesses_to(array, &nest.body);
        let found: Vec<_> = variables.iter().filter_map(|&id| cursor(nest, id, array)).collect();
        let is_covered = found.iter().map(|(_, count)| count).sum::<usize>() == accesses.len();
        // Those of a partition must be compared with each other.
        let is_alike =
            |own: &Cursor| own.shift.as_constant().is_some() && ty(own) == ty(&found[0].0);
        let can_compare = found.len() == 1 || found.iter().all(|(cursor, _)| is_alike(cursor));
        found.into_iter().map(|(cursor, _)| cursor).filter(move |_| is_covered && can_compare)
    };
    nest.written_in(&nest.body).into_iter().flat_map(of_array).collect()
}

/// Also gives the number of accesses that go through it.
fn cursor(nest: &Nest, variable: VarId, array: ArrayId) -> Option<(Cursor, usize)> {
    let mut walk = Walk { nest, variable, array, runs: Vec::new() };
    walk.block(&nest.outermost().0.body, HashMap::new())?;
    let runs = walk.runs;
    let rises = runs.iter().all(|run| run.moved >= 0);
    require(rises || runs.iter().all(|run| run.moved <= 0))?;

    let first = runs.iter().flat_map(|run| &run.places).next()?.clone();
    let mut offsets = Vec::new();
    for run in &runs {
        for place in &run.places {
            offsets.push((place.minus(&first)?.as_constant()?, run.moved));
        }
    }
    let all = offsets.iter().map(|&(offset, _)| offset);
    let edge = if rises { all.min()? } else { all.max()? + 1 };
    let is_passed =
        |&(offset, moved): &(i128, i128)| (moved.min(0)..moved.max(0)).contains(&(offset - edge));
    let shift = first.offset(edge)?;
    require(offsets.iter().all(is_passed))?;
    Some((Cursor { variable, array, rises, shift }, offsets.len()))
}

struct Walk<'a> {
    nest: &'a Nest,
    variable: VarId,
    array: ArrayId,
    runs: Vec<Run>,
}

/// For each read of the cursor, how far it is from the cursor at the start of the run.
type Reads = HashMap<Value, i128>;

impl Walk<'_> {
    fn block(&mut self, block: &[Stmt], mut reads: Reads) -> Option<()> {
        let mut run = Run::default();
        for statement in block {
            let is_assigned = statement.assigns(self.variable);
            if let (&Stmt::Assign(_, value), true) = (statement, is_assigned) {
                run.moved = self.offset(value, &reads)?.as_constant()?;
                require(run.moved.abs() <= LONGEST_STEP)?;
            } else if is_assigned || statement.jumps() {
                reads.values_mut().for_each(|offset| *offset -= run.moved);
                self.runs.push(std::mem::take(&mut run));
                let repeats = is_assigned && statement.is_loop();
                for inner in statement.blocks() {
                    self.block(inner, if repeats { Reads::new() } else { reads.clone() })?;
                }
                reads.retain(|_, _| !is_assigned);
            } else {
                for inner in statement.walk() {
                    match *inner {
                        Stmt::Let(value) if *self.nest.op(value) == Op::Read(self.variable) => {
                            reads.insert(value, run.moved);
                        }
                        _ if let Some((at, _)) = self.nest.access(inner)
                            && at.array == self.array =>
                        {
                            run.places.extend(self.offset(at.index, &reads))
                        }
                        _ => {}
                    }
                }
            }
        }
        self.runs.push(run);
        Some(())
    }

    /// The value less the cursor at the start of the run, if that is uniform.
    fn offset(&self, value: Value, reads: &Reads) -> Option<Polynomial> {
        let bits = self.nest.variables[self.variable].ty.bits().max(32);
        let whole = Polynomial::in_bits(self.nest, value, bits)?;
        let read = whole.atoms().find(|atom| reads.contains_key(atom))?;
        let rest = whole.minus(&Polynomial::atom(read))?;
        let is_uniform = rest.atoms().all(|atom| self.nest.is_uniform(atom));
        rest.offset(reads[&read]).filter(|_| is_uniform)
    }
}

/// The furthest that `block` can move a cursor, as a uniform `usize` that [`Copier::recompute`] makes safe.
///
/// [`Copier::recompute`]: crate::ir::Builder::recompute
pub fn travel(ir: &mut Copier, nest: &Nest, block: &[Stmt], variable: VarId) -> Option<Value> {
    let none = ir.size(0);
    block.iter().filter(|it| it.assigns(variable)).try_fold(none, |sum, statement| {
        let own = match statement {
            &Stmt::Assign(_, value) => {
                let whole = Polynomial::in_bits(nest, value, nest.ty(value).bits())?;
                let read = whole.atoms().find(|&atom| *nest.op(atom) == Op::Read(variable))?;
                ir.size(whole.minus(&Polynomial::atom(read))?.as_constant()?.abs())
            }
            Stmt::If { then, otherwise, .. } => {
                let [a, b] = [then, otherwise].map(|arm| travel(ir, nest, arm, variable));
                ir.binary(Max, a?, b?)
            }
            Stmt::Block(_, body) => travel(ir, nest, body, variable)?,
            Stmt::For(each) => {
                let range = hull(ir, nest, each.range)?;
                let (each, trips) = (travel(ir, nest, &each.body, variable)?, ir.trips(range));
                ir.binary(Mul, trips, each)
            }
            _ => return None,
        };
        Some(ir.binary(Add, sum, own))
    })
}

/// A uniform range that has all the indices of this one.
fn hull(ir: &mut Copier, nest: &Nest, range: Range) -> Option<Range> {
    let (ty, mut end) = (nest.ty(range.start), range.end);
    while let Op::Index(outer) = *nest.op(end) {
        end = nest.counted_loop(outer).range.end;
    }
    let start = match nest.is_uniform(range.start) {
        true => range.start,
        false => (!ty.is_signed()).then(|| ir.integer(ty, 0))?,
    };
    Some(Range { start, end: nest.uniform_limit(end)?, ..range })
}
