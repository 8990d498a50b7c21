//! A table whose cells need whole rows and columns of earlier ones, as in an LU factorisation or a recurrence over intervals.
//!
//! ```text
//! for i { for j in 0..i { a[i][j] -= Σk a[i][k] * a[k][j] } .. }    =>    for d { map i { j = d - i; if j < i { .. } .. } }
//! ```
//!
//! If no cell meets one that is both in an earlier row and in a later column, those of one diagonal are independent. Unlike
//! [`skew`](super::skew) it needs no fixed distances. GPU threads share a cell's sums, and rayon takes whole tiles.

mod cells;

use crate::analysis::dependence::Direction;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, span, span_of, staged};
use crate::passes::space::Space;
use cells::{Table, require_none};

/// Keeps the numbers of diagonals in 32 bits.
const LONGEST_SIDE: i128 = 1 << 30;
/// Of a tile on rayon, and the cells of the longest diagonal from which launches pay there and on the GPU.
const SIZES_WITH_SUMS: [i128; 3] = [span_of(32), 256, 256];
const SIZES_WITHOUT: [i128; 3] = [span_of(128), 2048, 1 << 14];

pub fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    require(cx.may_reshape(nest) && !cx.writes_coded(nest))?;
    let (table, mut space) = (Table::of(nest, cx)?, Space::default());
    let mut kernel = staged(nest, cx, &[], |planner, _| {
        let nest = table.joined(planner, &mut space)?;
        require_none(&nest, Direction::Backward, &mut space)?;
        plan(planner, &nest)
    })?;
    (kernel.launch.formulas, kernel.launch.required) = (space.formulas, space.required);
    Some(kernel)
}

fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (outer, prelude) = nest.outermost();
    let (inner, lead) = outer.last_loop()?;
    let has_sums = inner.body.walk().filter_map(Stmt::as_for).any(|it| !nest.is_short(it.range));
    let [tile, on_cpu, on_gpu] = if has_sums { SIZES_WITH_SUMS } else { SIZES_WITHOUT };
    let sides = planner.sizes(nest, ["rows", "columns"], |ir| {
        [outer, inner].map(|each| {
            let side = ir.trips(each.range);
            // A row's checks run with its cells.
            ir.guard(Less, 0, side);
            ir.guard(Less, side, LONGEST_SIDE);
            side
        })
    });
    planner.rewrites.push(Rewrite::Skewing);
    planner.by_target(|planner, is_gpu| {
        let (side, least) = if is_gpu { (1, on_gpu) } else { (tile, on_cpu) };
        planner.pays_if(nest, |ir| ir.compare(LessEqual, least, (Min, sides[0], sides[1])));
        let names = ["tile", "tile_rows", "tile_columns", "diagonal", "start", "end"];
        let [tile, rows, columns, diagonal, start, end] = planner.sizes(nest, names, |ir| {
            let [rows, columns] = sides.map(|length| ir.quotient_up(length, side));
            [ir.size(side), rows, columns, ir.size(0), ir.size(0), ir.size(1)]
        });
        let goes_on = planner.slot("goes_on", Scalar::Bool);
        planner.update(nest, |ir| vec![(goes_on, ir.value(true))]);
        let round = planner.apart(|planner| {
            let mut ir = planner.copier(nest);
            ir.copy(prelude);
            let all = [start, end].map(|slot| ir.input(slot));
            ir.each(all, |ir, row| {
                let places = [row, ir.binary(Sub, diagonal, row)];
                if !is_gpu {
                    let [rows, columns] = [0, 1].map(|at| span(ir, places[at], tile, sides[at]));
                    ir.part_of(outer, rows, |ir, _| {
                        ir.copy(lead);
                        ir.part_of(inner, columns, |ir, _| ir.copy(&inner.body));
                    });
                    return;
                }
                for (each, place, block) in
                    [(outer, places[0], lead), (inner, places[1], &inner.body)]
                {
                    let steps = ir.cast(place, nest.ty(each.index));
                    ir.replace(each.index, (Add, ir.get(each.range.start), steps));
                    ir.copy(block);
                }
            });
            let mut stage = planner.stage(ir.into_nest(), Space::default())?;
            stage.remarks.rewrites.extend(is_gpu.then_some(Rewrite::Skewing));
            planner.push(Step::Run(stage.into(), Place::Target));
            planner.update(nest, |ir| {
                let (next, beyond) = (ir.binary(Add, diagonal, 1), ir.binary(Add, diagonal, 2));
                let first = ir.binary(Sub, (Max, beyond, columns), columns);
                let (last, has_more) =
                    (ir.binary(Min, beyond, rows), ir.compare(Less, first, rows));
                vec![(diagonal, next), (start, first), (end, last), (goes_on, has_more)]
            });
            Some(())
        })?;
        planner.push(Step::While(goes_on, round));
        Some(())
    })
}
