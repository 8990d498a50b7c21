//! A table in which each cell needs cells at fixed distances, as in edit distance or Gauss-Seidel.
//!
//! Each row is shifted right by a *slant*, until no cell needs one in a later column. Tiles with the same sum of row and
//! column then never meet. A tile is one cell on the GPU. If a time loop repeats the sweep, each step follows a few
//! diagonals behind the last.

use super::{early_proofs, privatise_arrays};
use crate::analysis::dependence::distance::{self, Subscript};
use crate::analysis::updates::updates;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, span_of, staged};
use crate::passes::space::Space;
use std::collections::BTreeSet;

/// Keeps differences of indices from wrapping.
const LONGEST_SIDE: i128 = 1 << 30;
/// The rows that one thread runs side by side.
const ABREAST: i128 = 8;

/// The order of the cells in a tile.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    OneCell,
    RowByRow,
    /// For cells that would wait long for their left neighbours.
    Abreast,
}

impl Walk {
    fn tile(self) -> [i128; 2] {
        match self {
            Self::OneCell => [1, 1],
            Self::RowByRow => [span_of(64), span_of(256)],
            Self::Abreast => [span_of(32), span_of(256)],
        }
    }

    /// The cells in an average diagonal, below which its launch costs more than it gains.
    fn least_cells(self) -> i128 {
        if self == Self::RowByRow { 1 << 16 } else { 1 << 13 }
    }
}

/// A loop, with what comes before it in the loop around.
type Level<'n> = (&'n For, &'n [Stmt]);

struct Sweep<'n> {
    nest: &'n Nest,
    time: Option<Level<'n>>,
    rows: Level<'n>,
    cells: Level<'n>,
    distances: Distances,
}

#[derive(Default)]
struct Distances {
    /// In iterations of the two loops, each from the earlier cell to the later.
    all: Vec<[i128; 2]>,
    /// Those over which a load sees a store of the same sweep.
    flows: Vec<[i128; 2]>,
    /// The distance between rows in each array. The others hold if no row reaches into the next.
    pitches: Vec<Polynomial>,
}

/// How one target cuts the sweep.
struct Tiling {
    walk: Walk,
    slant: i128,
    /// The diagonals from a tile to the same one in the next step.
    lag: i128,
    /// The numbers of rows, columns and steps.
    sides: [InputId; 3],
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    run(planner, nest, false)
}

/// For a time loop around one sweep that only a wavefront can spread.
pub fn repeated(nest: &Nest, cx: &Context) -> Option<Kernel> {
    require(cx.may_reshape(nest) && nest.accumulators.is_empty())?;
    let (cells, _) = nest.outermost().0.last_loop()?.0.last_loop()?;
    let picks_colour = |statement: &Stmt| {
        let Stmt::If { condition, .. } = *statement else { return false };
        let is_remainder =
            |it| nest.ty(it).is_integer() && matches!(nest.op(it), Op::Binary(Rem | And, ..));
        nest.parts(condition).any(|part| is_remainder(part) && nest.is_arithmetic(part))
    };
    require(!nest.body.walk().any(picks_colour) && !nest.is_short(cells.range))?;
    staged(nest, cx, &[], |planner, nest| run(planner, nest, true))
}

fn run(planner: &mut Planner, nest: &Nest, is_repeated: bool) -> Option<()> {
    nest.outermost().0.last_loop()?;
    let (mut nest, temporaries) =
        privatise_arrays::in_cells(planner, nest, 2 + usize::from(is_repeated));
    let Sweep { cells, distances, .. } = Sweep::of(&nest, is_repeated, &temporaries)?;
    let flows_both_ways = distances.flow_along_rows() && distances.flows.iter().any(|it| it[0] > 0);
    require(planner.cx.is_free(&nest, cells.0) && (flows_both_ways || !is_repeated))?;
    // A checked sum that both rises and falls may overflow in one order and not in another.
    let is_monotone = |found: &Reduction| {
        let checks =
            updates(&nest, &nest.body, Cell::Variable(found.variable)).map(|found| found.checks);
        let checks = checks.unwrap_or_default();
        checks.iter().all(|check| !found.ty.is_signed() && check.op == checks[0].op)
    };
    require(planner.reductions(&nest, &[])?.iter().all(is_monotone))?;
    // Intervals follow the slant only through a clamp. Rayon needs the checks to go by the strides of spaced rows.
    let mut space = Space::default();
    if !nest.host_arrays().any(|array| planner.cx.captures.has_spaced_rows(array)) {
        space.required = early_proofs::leave_to_launch(&mut nest, &mut space.formulas);
    }
    let sweep = Sweep::of(&nest, is_repeated, &temporaries)?;
    planner.rewrites.push(Rewrite::Skewing);

    let sides = planner.sizes(&nest, ["rows", "columns", "steps"], |ir| {
        let [rows, columns, steps] = [Some(sweep.rows), Some(sweep.cells), sweep.time].map(|it| {
            let Some((each, _)) = it else { return ir.size(1) };
            let side = ir.trips(each.range);
            ir.guard(Less, 0, side);
            ir.guard(Less, side, LONGEST_SIDE);
            side
        });
        sweep.distances.check(ir, columns);
        [rows, columns, steps]
    });
    planner.by_target(|planner, is_gpu| {
        let walk = match is_gpu {
            true => Walk::OneCell,
            false if sweep.has_slow_chain() => Walk::Abreast,
            false => Walk::RowByRow,
        };
        sweep.by_diagonals(planner, &sweep.distances.tiling(walk, sides), space.clone())
    })
}

impl<'n> Sweep<'n> {
    fn of(nest: &'n Nest, is_repeated: bool, temporaries: &BTreeSet<ArrayId>) -> Option<Self> {
        let outermost = nest.outermost();
        let (time, rows) = if is_repeated {
            (Some(outermost), outermost.0.last_loop()?)
        } else {
            (None, outermost)
        };
        let cells = rows.0.last_loop()?;
        let is_whole = |(each, lead): Level| {
            nest.is_fixed(each.range) && runs_to_its_end(each) && nest.can_repeat(lead, None)
        };
        require(is_whole(cells) && (!is_repeated || is_whole(rows)))?;
        let arrays = &nest.written_in(&cells.0.body) - temporaries;
        let distances = Distances::of(nest, arrays, is_repeated, [rows.0, cells.0])?;
        require(distances.all.iter().any(|[rows, _]| *rows > 0))?;
        Some(Self { nest, time, rows, cells, distances })
    }

    fn has_checks(&self) -> bool {
        self.cells.0.body.checks().next().is_some()
    }

    fn has_slow_chain(&self) -> bool {
        let (nest, body) = (self.nest, &self.cells.0.body);
        let is_slow = |value: Value| {
            let divides = matches!(nest.op(value), Op::Binary(Div | Rem, ..));
            nest.ty(value).is_float() || divides && !nest.is_arithmetic(value)
        };
        self.distances.flow_along_rows() && body.lets().any(is_slow)
    }

    /// A *band* is a row of tiles. The tile in its column `c` runs on the diagonal `band + c + lag * step`.
    fn by_diagonals(&self, planner: &mut Planner, tiling: &Tiling, mut space: Space) -> Option<()> {
        let (nest, &Tiling { walk, slant, lag, sides: [rows, columns, steps] }) =
            (self.nest, tiling);
        let [height, width] = walk.tile();
        // A band starts on the diagonal `band * pace / width`.
        let pace = width + slant * height;
        let names = ["bands", "tiles", "stay", "at_once", "diagonal", "start", "end"];
        let [bands, tiles, stay, at_once, diagonal, start, end] =
            planner.sizes(nest, names, |ir| {
                let overhang = slant * (height - 1) + if slant > 0 { width - 1 } else { 0 };
                let tiles = ir.quotient_up((Add, columns, overhang), width);
                let stay = ir.binary(Add, (Mul, (Sub, steps, 1), lag), tiles);
                let (bands, in_band) = (ir.quotient_up(rows, height), ir.quotient_up(tiles, lag));
                [
                    bands,
                    tiles,
                    stay,
                    ir.binary(Min, in_band, steps),
                    ir.size(0),
                    ir.size(0),
                    ir.size(1),
                ]
            });
        planner.pays_if(nest, |ir| {
            let diagonals = (Add, (Div, (Mul, (Sub, bands, 1), pace), width), stay);
            let least = (Div, (Mul, diagonals, walk.least_cells()), steps);
            ir.compare(LessEqual, least, (Mul, rows, columns))
        });
        let goes_on = planner.slot("goes_on", Scalar::Bool);
        planner.update(nest, |ir| vec![(goes_on, ir.value(true))]);
        let round = planner.apart(|planner| {
            let mut ir = planner.copier(nest);
            ir.copy(nest.outermost().1);
            let all = [start, end].map(|slot| ir.input(slot));
            let outermost = ir.each(all, |ir, band| {
                let skipped = match walk {
                    Walk::OneCell => ir.binary(Mul, band, slant),
                    _ => ir.binary(Div, (Mul, band, slant * height), width),
                };
                let first = ir.binary(Add, band, skipped);
                let age = ir.binary(Sub, (Max, diagonal, first), first);
                let tile = |ir: &mut Copier, place: Value| {
                    ir.when((Less, place, tiles), |ir| match walk {
                        Walk::OneCell => self.cell(ir, tiling, band, place),
                        _ => self.tile(ir, tiling, band, (Add, skipped, place)),
                    })
                };
                let Some((time, _)) = self.time else { return tile(ir, age) };
                let latest = ir.binary(Min, (Div, age, lag), (Sub, steps, 1));
                let all = [ir.size(0), ir.input(at_once)];
                space.loops.push(ir.each(all, |ir, back| {
                    ir.when((LessEqual, back, latest), |ir| {
                        let step = ir.binary(Sub, latest, back);
                        set_counter(ir, time, step);
                        ir.copy(self.rows.1);
                        let passed = ir.binary(Mul, step, lag);
                        let place = ir.binary(Sub, (Max, age, passed), passed);
                        tile(ir, place);
                    })
                }));
            });
            space.loops.insert(0, outermost);
            planner.stage(ir.into_nest(), space).map(|it| planner.run(it, Place::Target))?;

            planner.update(nest, |ir| {
                let (next, beyond) = (ir.binary(Add, diagonal, 1), ir.binary(Add, diagonal, 2));
                let first = ir.quotient_up((Mul, (Sub, (Max, beyond, stay), stay), width), pace);
                let last = ir.quotient_up((Mul, beyond, width), pace);
                let (last, has_more) =
                    (ir.binary(Min, last, bands), ir.compare(Less, first, bands));
                vec![(diagonal, next), (start, first), (end, last), (goes_on, has_more)]
            });
            Some(())
        })?;
        planner.push(Step::While(goes_on, round));
        Some(())
    }

    /// `place` is the tile's column in the slanted table.
    fn tile(&self, ir: &mut Copier, tiling: &Tiling, band: Value, place: impl Operand) {
        let &Tiling { walk, slant, sides: [rows, columns, _], .. } = tiling;
        let [height, width] = walk.tile();
        let (top, left) = (ir.binary(Mul, band, height), ir.binary(Mul, place, width));
        let (bottom, right) =
            (ir.binary(Min, (Add, top, height), rows), ir.binary(Add, left, width));
        if walk == Walk::RowByRow {
            ir.part_of(self.rows.0, [top, bottom], |ir, row| {
                ir.copy(self.cells.1);
                let shift = ir.binary(Mul, row, slant);
                let [start, end] = [left, right].map(|it| match slant {
                    0 => it,
                    _ => ir.binary(Sub, (Max, it, shift), shift),
                });
                let end = ir.binary(Min, end, columns);
                ir.part_of(self.cells.0, [start, end], |ir, _| ir.copy(&self.cells.0.body));
            });
            return;
        }
        let groups = [ir.size(0), ir.quotient_up(height, ABREAST)];
        ir.each(groups, |ir, group| {
            let top = ir.binary(Add, top, (Mul, group, ABREAST));
            let bottom = ir.binary(Min, (Add, top, ABREAST), bottom);
            let start = ir.binary(Max, left, (Mul, top, slant));
            let end = ir.binary(Min, right, (Add, (Mul, bottom, slant), columns));
            ir.each([start, end], |ir, slanted| {
                let passed = (Sub, (Max, (Add, slanted, 1), columns), columns);
                let first = ir.quotient_up(passed, slant);
                let first = ir.binary(Max, first, top);
                let last = ir.binary(Min, (Add, (Div, slanted, slant), 1), bottom);
                ir.each([first, last], |ir, row| {
                    let shift = ir.binary(Mul, row, slant);
                    // As in `cell`, the maximum only shows the launch that nothing wraps.
                    let slanted =
                        if self.has_checks() { ir.binary(Max, slanted, shift) } else { slanted };
                    let column = ir.binary(Sub, slanted, shift);
                    self.cell(ir, tiling, row, column);
                });
            });
        });
    }

    fn cell(&self, ir: &mut Copier, tiling: &Tiling, row: Value, column: Value) {
        let (cells, lead) = self.cells;
        // The minimum changes nothing, but lets the launch prove the checks that are left.
        let column = match tiling.walk == Walk::OneCell || self.has_checks() {
            true => ir.binary(Min, column, (Sub, tiling.sides[1], 1)),
            false => column,
        };
        set_counter(ir, self.rows.0, row);
        ir.copy(lead);
        set_counter(ir, cells, column);
        super::spread::trip(ir, cells);
    }
}

fn set_counter(ir: &mut Copier, each: &For, ordinal: Value) {
    let ty = ir.ty(each.index);
    let steps = ir.cast(ordinal, ty);
    ir.replace(each.index, (Add, ir.get(each.range.start), steps));
}

impl Distances {
    /// The legality test: every access to a written array is a fixed distance from every store to it, in any step.
    fn of(
        nest: &Nest,
        arrays: BTreeSet<ArrayId>,
        is_repeated: bool,
        loops: [&For; 2],
    ) -> Option<Self> {
        let mut found = Self::default();
        for array in arrays {
            let subscript = |(access, writes): (&Access, _)| {
                let own = Subscript::of(nest, access.index, &loops)?;
                require(!is_repeated || own.base.atoms().all(|atom| nest.is_uniform(atom)))?;
                Some((own, writes))
            };
            let uses = nest.accesses_to(array, &loops[1].body).into_iter().map(subscript);
            let uses: Vec<_> = uses.collect::<Option<_>>()?;
            for (stored, _) in uses.iter().filter(|(_, writes)| *writes) {
                for (other, writes) in &uses {
                    let distance = distance::vector(stored, other)?;
                    found.all.push(distance.max(distance.map(|part| -part)));
                    found.flows.extend((!writes && distance > [0, 0]).then_some(distance));
                }
            }
            let pitch = &uses[0].0.steps[0];
            require(pitch.as_constant() != Some(0) && pitch.atoms().all(|it| nest.is_uniform(it)))?;
            found.pitches.push(pitch.clone());
        }
        Some(found)
    }

    fn flow_along_rows(&self) -> bool {
        self.flows.iter().any(|[rows, _]| *rows == 0)
    }

    fn tiling(&self, walk: Walk, sides: [InputId; 3]) -> Tiling {
        // Rows that run side by side must not wait for each other either.
        let gap = i128::from(walk == Walk::Abreast);
        let up = |a: i128, b: i128| (a + b - 1).div_euclid(b);
        let across = self.all.iter().filter(|[rows, _]| *rows > 0);
        let slant = across.fold(gap, |most, &[rows, columns]| most.max(up(gap - columns, rows)));
        let [height, width] = walk.tile();
        let diagonals =
            |&[rows, columns]: &[i128; 2]| up(rows, height) + up(columns + slant * rows, width);
        Tiling { walk, slant, lag: 1 + self.all.iter().map(diagonals).fold(0, i128::max), sides }
    }

    /// Guards that no row reaches into the next.
    fn check(&self, ir: &mut Copier, columns: Value) {
        let margin = self.all.iter().map(|[_, columns]| columns.abs()).max().unwrap_or(0);
        let width = ir.binary(Add, columns, margin);
        for pitch in &self.pitches {
            pitch.atoms().for_each(|atom| ir.recompute(atom));
            let pitch = ir.polynomial(pitch, Scalar::Usize);
            let negated = ir.unary(Unary::Neg, pitch);
            let size = ir.binary(Min, pitch, negated);
            ir.guard(LessEqual, width, size);
            ir.guard(Less, size, LONGEST_SIDE);
        }
    }
}
