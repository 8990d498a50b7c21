//! A table in which each cell needs cells at fixed distances, as in edit distance or Gauss-Seidel.
//!
//! With a skew `s` large enough, cells with the same `s * i + j` never meet, and each runs after
//! all that it ran after in order. Rayon takes whole tiles that way, to stay in the cache.

use crate::analysis::dependence::distance::{self, Subscript};
use crate::analysis::updates::updates;
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, span, span_of};

/// Keeps differences of indices from wrapping.
const LONGEST_SIDE: i128 = 1 << 30;
const TILE_ROWS: i128 = span_of(64);
const TILE_COLUMNS: i128 = span_of(256);
/// The tiles in the longest diagonal, below which its launch costs more than it gains.
const SHORTEST_ON_CPU: i128 = 8;
const SHORTEST_ON_GPU: i128 = 1 << 14;

#[derive(Default)]
struct Distances {
    /// In iterations of the two loops, each from the earlier cell to the later.
    all: Vec<[i128; 2]>,
    /// The distance between rows in each array. The others hold if no row reaches into the next.
    pitches: Vec<Polynomial>,
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let outer = nest.outermost().0;
    let (inner, before) = outer.last_loop()?;
    require(nest.is_fixed(inner.range) && runs_to_its_end(inner))?;
    require(planner.cx.is_free(nest, inner) && nest.can_repeat(before, None))?;
    // A checked sum that both rises and falls may overflow in one order and not in another.
    let is_monotone = |found: &Reduction| {
        let checks =
            updates(nest, &nest.body, Cell::Variable(found.variable)).map(|found| found.checks);
        let checks = checks.unwrap_or_default();
        checks.iter().all(|check| !found.ty.is_signed() && check.op == checks[0].op)
    };
    require(planner.reductions(nest, &[])?.iter().all(is_monotone))?;
    let distances = distances(nest, outer, inner)?;
    let across = distances.all.iter().filter(|[rows, _]| *rows > 0);
    let skew = across.map(|[rows, columns]| (-columns).div_euclid(*rows) + 1).max()?.max(1);
    let is_forward = distances.all.iter().all(|[_, columns]| *columns >= 0);
    planner.rewrites.push(Rewrite::Skewing);

    let sides = planner.sizes(nest, ["rows", "columns"], |ir| distances.check(ir, [outer, inner]));
    let tile = ["tile_rows", "tile_columns"].map(|name| planner.slot(name, Scalar::Usize));
    planner.by_target(|planner, is_gpu| {
        let size =
            if is_gpu { [1, 1] } else { [if is_forward { TILE_ROWS } else { 1 }, TILE_COLUMNS] };
        planner.update(nest, |ir| tile.into_iter().zip(size.map(|side| ir.size(side))).collect());
        let least = if is_gpu { SHORTEST_ON_GPU } else { SHORTEST_ON_CPU * TILE_ROWS / size[0] };
        planner.pays_if(nest, |ir| {
            let [rows, columns] = tile_counts(ir, sides, tile);
            ir.compare(LessEqual, least, (Min, rows, (Div, columns, skew)))
        });
        Some(())
    })?;

    // The first diagonal is the one tile in the corner.
    let [diagonal, start, end] = planner
        .sizes(nest, ["diagonal", "start", "end"], |ir| [0, 0, 1].map(|value| ir.size(value)));
    let goes_on = planner.slot("goes_on", Scalar::Bool);
    planner.update(nest, |ir| vec![(goes_on, ir.integer(Scalar::Bool, 1))]);
    let round = planner.apart(|planner| {
        let mut ir = planner.copier(nest);
        ir.copy(nest.outermost().1);
        let rows = [start, end].map(|slot| ir.input(slot));
        ir.each(rows, |ir, row| {
            let column = ir.binary(Sub, diagonal, (Mul, row, skew));
            let [rows, columns] =
                [(row, 0), (column, 1)].map(|(at, side)| span(ir, at, tile[side], sides[side]));
            ir.part_of(outer, rows, |ir, _| {
                ir.copy(before);
                ir.part_of(inner, columns, |ir, _| ir.copy(&inner.body));
            });
        });
        planner.map(ir.into_nest())?;

        planner.update(nest, |ir| {
            let ([rows, columns], next) =
                (tile_counts(ir, sides, tile), ir.binary(Add, diagonal, 1));
            let first = ir.quotient_up((Sub, (Max, (Add, next, 1), columns), columns), skew);
            let last = ir.quotient_up((Add, next, 1), skew);
            let (last, has_more) = (ir.binary(Min, last, rows), ir.compare(Less, first, rows));
            vec![(diagonal, next), (start, first), (end, last), (goes_on, has_more)]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, round));
    Some(())
}

fn tile_counts(ir: &mut Copier, sides: [InputId; 2], tile: [InputId; 2]) -> [Value; 2] {
    [0, 1].map(|side| ir.quotient_up(sides[side], tile[side]))
}

/// The legality test: every access to a written array is a fixed distance from every store to it.
fn distances(nest: &Nest, outer: &For, inner: &For) -> Option<Distances> {
    let mut found = Distances::default();
    for array in nest.written_in(&inner.body) {
        let subscript = |(access, writes): (&Access, _)| {
            Some((Subscript::of(nest, access.index, &[outer, inner])?, writes))
        };
        let uses = nest.accesses_to(array, &inner.body).into_iter().map(subscript);
        let uses: Vec<_> = uses.collect::<Option<_>>()?;
        for (stored, _) in uses.iter().filter(|(_, writes)| *writes) {
            for (other, _) in &uses {
                let distance = distance::vector(stored, other)?;
                found.all.push(distance.max(distance.map(|part| -part)));
            }
        }
        let pitch = &uses[0].0.steps[0];
        require(pitch.as_constant() != Some(0) && pitch.atoms().all(|atom| nest.is_uniform(atom)))?;
        found.pitches.push(pitch.clone());
    }
    Some(found)
}

impl Distances {
    /// Checks what the distances rest on, and gives the number of rows and of columns.
    fn check(&self, ir: &mut Copier, loops: [&For; 2]) -> [Value; 2] {
        let sides = loops.map(|each| {
            let side = ir.trips(each.range);
            ir.guard(Less, 0, side);
            ir.guard(Less, side, LONGEST_SIDE);
            side
        });
        let margin = self.all.iter().map(|[_, columns]| columns.abs()).max().unwrap_or(0);
        let width = ir.binary(Add, sides[1], margin);
        for pitch in &self.pitches {
            pitch.atoms().for_each(|atom| ir.recompute(atom));
            let pitch = ir.polynomial(pitch, Scalar::Usize);
            let negated = ir.unary(Unary::Neg, pitch);
            let size = ir.binary(Min, pitch, negated);
            ir.guard(LessEqual, width, size);
            ir.guard(Less, size, LONGEST_SIDE);
        }
        sides
    }
}
