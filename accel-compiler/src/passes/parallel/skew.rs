//! A table in which each cell needs cells at fixed distances, as in edit distance or Gauss-Seidel.
//!
//! With a skew `s` large enough, cells with the same `s * i + j` never meet, and each runs after
//! all that it ran after in order. Rayon takes whole tiles that way, to stay in the cache.

use crate::analysis::dependence::distance;
use crate::analysis::dependence::distance::Subscript;
use crate::analysis::updates::updates;
use crate::ir::defined::Cell;
use crate::ir::{
    Access, Binary, Compare, Copier, For, InputId, Nest, Polynomial, Reduction, Rewrite, Scalar,
    Step, Stmt, Unary, Value, jumps_out_of,
};
use crate::passes::planner::span;
use crate::passes::planner::{Planner, span_of};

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
    let (Stmt::For(inner), before) = outer.body.split_last()? else { return None };
    let is_rectangle = nest.is_uniform(inner.range.start) && nest.is_uniform(inner.range.end);
    let stays = jumps_out_of(&inner.body).iter().all(|&jump| jump == (inner.label, false));
    let is_free = planner.cx.is_free(nest, inner);
    (is_rectangle && stays && is_free && nest.can_repeat(before, None)).then_some(())?;
    // A checked sum that both rises and falls may overflow in one order and not in another.
    let is_monotone = |found: &Reduction| {
        let checks =
            updates(nest, &nest.body, Cell::Variable(found.variable)).map(|found| found.checks);
        let checks = checks.unwrap_or_default();
        checks.iter().all(|check| !found.ty.is_signed() && check.op == checks[0].op)
    };
    planner.reductions(nest, &[])?.iter().all(is_monotone).then_some(())?;
    let distances = distances(nest, outer, inner)?;
    let skew = distances
        .all
        .iter()
        .filter(|[rows, _]| *rows > 0)
        .map(|[rows, columns]| (-columns).div_euclid(*rows) + 1)
        .max()?
        .max(1);
    let is_forward = distances.all.iter().all(|[_, columns]| *columns >= 0);
    planner.rewrites.push(Rewrite::Skewing);

    let sides = planner.sizes(nest, ["rows", "columns"], |ir| distances.check(ir, [outer, inner]));
    let tile = ["tile_rows", "tile_columns"].map(|name| planner.slot(name, Scalar::Usize));
    planner.by_target(|planner, is_gpu| {
        let size =
            if is_gpu { [1, 1] } else { [if is_forward { TILE_ROWS } else { 1 }, TILE_COLUMNS] };
        planner.update(nest, |ir| tile.into_iter().zip(size.map(|side| ir.size(side))).collect());
        planner.pays_if(nest, |ir| {
            let [rows, columns] = tile_counts(ir, sides, tile);
            let columns = ir.with(Binary::Div, columns, skew);
            let longest = ir.binary(Binary::Min, rows, columns);
            let least = ir.size(if is_gpu {
                SHORTEST_ON_GPU
            } else {
                SHORTEST_ON_CPU * TILE_ROWS / size[0]
            });
            ir.compare(Compare::LessEqual, least, longest)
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
            let (diagonal, passed) = (ir.input(diagonal), ir.with(Binary::Mul, row, skew));
            let column = ir.binary(Binary::Sub, diagonal, passed);
            let [rows, columns] =
                [(row, 0), (column, 1)].map(|(at, side)| span(ir, at, tile[side], sides[side]));
            ir.part_of(outer, rows, |ir, _| {
                ir.copy(before);
                ir.part_of(inner, columns, |ir, _| ir.copy(&inner.body));
            });
        });
        planner.map(ir.into_nest())?;

        planner.update(nest, |ir| {
            let ([rows, columns], old) = (tile_counts(ir, sides, tile), ir.input(diagonal));
            let (next, skew) = (ir.with(Binary::Add, old, 1), ir.size(skew));
            let reach = ir.with(Binary::Add, next, 1);
            let beyond = ir.binary(Binary::Max, reach, columns);
            let beyond = ir.binary(Binary::Sub, beyond, columns);
            let [first, last] = [beyond, reach].map(|columns| ir.quotient_up(columns, skew));
            let (last, has_more) =
                (ir.binary(Binary::Min, last, rows), ir.compare(Compare::Less, first, rows));
            vec![(diagonal, next), (start, first), (end, last), (goes_on, has_more)]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, round));
    Some(())
}

fn tile_counts(ir: &mut Copier, sides: [InputId; 2], tile: [InputId; 2]) -> [Value; 2] {
    [0, 1].map(|side| {
        let [length, tile] = [sides[side], tile[side]].map(|slot| ir.input(slot));
        ir.quotient_up(length, tile)
    })
}

/// The legality test: every access to a written array is a fixed distance from every store to it.
fn distances(nest: &Nest, outer: &For, inner: &For) -> Option<Distances> {
    let mut found = Distances::default();
    for array in nest.written_in(&inner.body) {
        let subscript = |(access, writes): (&Access, _)| {
            Some((Subscript::of(nest, access.index, &[outer, inner])?, writes))
        };
        let uses: Vec<_> = nest
            .accesses_to(array, &inner.body)
            .into_iter()
            .map(subscript)
            .collect::<Option<_>>()?;
        for (stored, _) in uses.iter().filter(|(_, writes)| *writes) {
            for (other, _) in &uses {
                let distance = distance::vector(stored, other)?;
                found.all.push(distance.max(distance.map(|part| -part)));
            }
        }
        let pitch = &uses[0].0.steps[0];
        (pitch.as_constant() != Some(0) && pitch.atoms().all(|atom| nest.is_uniform(atom)))
            .then_some(())?;
        found.pitches.push(pitch.clone());
    }
    Some(found)
}

impl Distances {
    /// Checks what the distances rest on, and gives the number of rows and of columns.
    fn check(&self, ir: &mut Copier, loops: [&For; 2]) -> [Value; 2] {
        let (zero, limit) = (ir.size(0), ir.size(LONGEST_SIDE));
        let sides = loops.map(|each| {
            let side = ir.trips(each.range);
            ir.guard(Compare::Less, zero, side);
            ir.guard(Compare::Less, side, limit);
            side
        });
        let margin = self.all.iter().map(|[_, columns]| columns.abs()).max().unwrap_or(0);
        let width = ir.with(Binary::Add, sides[1], margin);
        for pitch in &self.pitches {
            pitch.atoms().for_each(|atom| ir.recompute(atom));
            let pitch = ir.polynomial(pitch, Scalar::Usize);
            let negated = ir.unary(Unary::Neg, pitch);
            let size = ir.binary(Binary::Min, pitch, negated);
            ir.guard(Compare::LessEqual, width, size);
            ir.guard(Compare::Less, size, limit);
        }
        sides
    }
}
