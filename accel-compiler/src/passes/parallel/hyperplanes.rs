//! A sweep over a grid in which each cell needs its earlier neighbours along every axis, as in SSOR.
//!
//! A cell may be a small block of elements, and the work on a plane may be several nests in a row. Those are joined
//! cell by cell. Cells with the same `k + j + i` then never meet, and the GPU runs them at once. Rayon takes whole rows.

use super::spread::{segments, trip};
use super::{dense_blocks, early_proofs, privatise_arrays};
use crate::analysis::dependence::distance::Subscript;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::{Planner, staged};
use crate::passes::space::Space;
use std::collections::BTreeSet;

/// Keep differences of indices from wrapping.
const LONGEST_SIDE: i128 = 1 << 20;
const LONGEST_STEP: i128 = 1 << 40;
/// In cells, along one axis.
const FARTHEST: i128 = 8;
/// The statements of the largest hyperplane, below which its launch costs more than it gains.
const LEAST_WORK: i128 = 1 << 18;

/// The loops of one nest over a plane, with what comes before each in the loop around it.
struct Part<'n> {
    loops: [&'n For; 2],
    leads: [&'n [Stmt]; 2],
    /// Whether each is to run backwards, since the sweep goes the other way.
    is_turned: [bool; 2],
}

/// How one array lies along the three axes, as far as the accesses show.
struct Layout {
    steps: Vec<Polynomial>,
    /// How many cells the accesses lie apart along each axis.
    spreads: [i128; 3],
    /// The same for the elements of a cell.
    span: i128,
}

pub fn kernel(nest: &Nest, cx: &Context) -> Option<Kernel> {
    let outer = nest.outermost().0;
    let is_plane = |each: &For| {
        let is_row = |(row, before): (&For, _)| {
            !segments::is_long(nest, before) && !nest.is_short(row.range)
        };
        nest.is_short(each.range) || each.last_loop().is_some_and(is_row)
    };
    require(outer.body.has_loop() && outer.body.iter().filter_map(Stmt::as_for).all(is_plane))?;
    require(cx.may_reshape(nest) && !cx.writes_coded(nest) && nest.accumulators.is_empty())?;
    let mut conditions = None;
    let mut kernel = staged(nest, cx, &[], |planner, nest| {
        conditions = Some(plan(planner, &dense_blocks::in_values(nest, cx))?);
        Some(())
    })?;
    (kernel.launch.formulas, kernel.launch.required) = conditions?;
    Some(kernel)
}

fn plan(planner: &mut Planner, nest: &Nest) -> Option<(Formulas, Vec<Condition>)> {
    let (mut nest, temporaries) = privatise_arrays::in_cells(planner, nest, 3);
    let mut formulas = Formulas::default();
    let required = early_proofs::leave_to_launch(&mut nest, &mut formulas);
    let (nest, written) = (&nest, nest.arrays_in(&nest.body, true));
    let outer = nest.outermost().0;
    // A checked sum that both rises and falls may overflow in one order and not in another.
    let is_free = |found: &Reduction| {
        found.ty.is_float()
            || nest.body.checks().all(|(holds, _)| !nest.reads(holds, found.variable))
    };
    require(planner.reductions(nest, &[])?.iter().all(is_free))?;
    let all = segments::of(nest, &outer.body, &written);
    let (mut parts, mut seen) = (Vec::new(), 0);
    for segment in &all {
        let rows = segment.as_loop()?;
        let (cells, before) = rows.last_loop()?;
        require(
            segments::is_perfect(nest, rows, &written) && segments::carries_nothing(nest, rows),
        )?;
        let (loops, leads) = ([rows, cells], [&segment.lead[seen..], before]);
        parts.push(Part { loops, leads, is_turned: [false; 2] });
        seen = segment.lead.len();
    }
    let sweeping = parts.last()?.directions(nest)?;
    for part in &mut parts {
        let own = part.directions(nest)?;
        part.is_turned = [0, 1].map(|axis| own[axis] != sweeping[axis]);
    }
    let ranges = [outer.range, parts[0].loops[0].range, parts[0].loops[1].range];
    let count = |range| nest.constant_trips(range, LONGEST_SIDE).map(|all| all.end - all.start);
    let is_alike = |(each, range): (&&For, &Range)| {
        nest.is_fixed(each.range) && count(each.range) == count(*range)
    };
    require(parts.iter().all(|part| part.loops.iter().zip(&ranges[1..]).all(is_alike)))?;
    let mut carrying = BTreeSet::new();
    let layouts = (&nest.written_in(&nest.body) - &temporaries).into_iter();
    let layouts = layouts.map(|array| layout(nest, &parts, array, &mut carrying));
    let layouts: Vec<_> = layouts.collect::<Option<_>>()?;
    // Otherwise a loop is parallel as it stands.
    require(carrying.len() == 3)?;

    planner.rewrites.push(Rewrite::Skewing);
    let sides = planner.sizes(nest, ["planes", "rows", "columns"], |ir| {
        let sides = ranges.map(|range| {
            let side = ir.trips(range);
            ir.guard(Less, 0, side);
            ir.guard(Less, side, LONGEST_SIDE);
            side
        });
        for (each, &side) in parts.iter().flat_map(|part| part.loops.iter().zip(&sides[1..])) {
            let own = ir.trips(each.range);
            ir.guard(Equal, own, side);
        }
        layouts.iter().for_each(|layout| layout.check(ir, sides));
        sides
    });
    let cell = outer.body.walk().len() as i128;
    planner.pays_if(nest, |ir| {
        let cells = ir.binary(Mul, (Min, sides[0], sides[1]), sides[2]);
        ir.compare(LessEqual, LEAST_WORK / cell, cells)
    });
    planner.by_target(|planner, is_gpu| sweep(planner, nest, &parts, sides, is_gpu))?;
    Some((formulas, required))
}

impl Part<'_> {
    /// Whether its first store moves up with each counter.
    fn directions(&self, nest: &Nest) -> Option<[bool; 2]> {
        let to = self.loops[1].body.stores().find(|to| !nest.is_private(Cell::Array(to.array)))?;
        let steps = Subscript::of(nest, to.index, &self.loops)?.steps;
        Some([0, 1].map(|axis| steps[axis].terms().any(|term| term.1 > 0)))
    }

    /// In the ordinals of its loops as they are to run.
    fn subscript(&self, nest: &Nest, index: Value) -> Option<Subscript> {
        let mut own =
            Subscript::of(nest, index, &[nest.outermost().0, self.loops[0], self.loops[1]])?;
        for ((each, is_turned), step) in
            self.loops.iter().zip(self.is_turned).zip(&mut own.steps[1..])
        {
            let Range { start, end, inclusive } = each.range;
            let (first, sign) = match is_turned {
                true => (Polynomial::modular(nest, end)?.offset(i128::from(inclusive) - 1)?, -1),
                false => (Polynomial::modular(nest, start)?, 1),
            };
            own.base = own.base.plus(&step.times(&first)?)?;
            *step = step.scaled(sign)?;
        }
        Some(own)
    }
}

/// The legality test: two accesses to one element lie a fixed number of cells apart, and the later is behind on no
/// axis. Notes the first axis along which each such pair differs.
fn layout(
    nest: &Nest,
    parts: &[Part],
    array: ArrayId,
    carrying: &mut BTreeSet<usize>,
) -> Option<Layout> {
    let (mut first, mut uses) = (None, BTreeSet::new());
    for (number, part) in parts.iter().enumerate() {
        for (access, writes) in nest.accesses_to(array, &part.loops[1].body) {
            let own = part.subscript(nest, access.index)?;
            let first = first.get_or_insert_with(|| own.clone());
            require(own.steps == first.steps)?;
            let (mut rest, mut cell) = (own.base.minus(&first.base)?, [0; 3]);
            for (axis, step) in own.steps.iter().enumerate().filter(|it| !is_zero(it.1)) {
                let [quotient, remainder] = rest.divided(step)?;
                cell[axis] = quotient.as_constant().filter(|it| it.abs() <= FARTHEST)?;
                rest = remainder;
            }
            let mut element = rest.as_constant()?;
            if let Some(step) = own.steps[2].as_constant().filter(|&step| step != 0 && element < 0)
            {
                (cell[2], element) = (cell[2] - step.signum(), element + step.abs());
            }
            uses.insert((element, cell, number, writes));
        }
    }
    let (steps, uses) = (first?.steps, Vec::from_iter(uses));
    require(!steps[1..].iter().any(is_zero))?;
    require(steps.iter().flat_map(Polynomial::atoms).all(|atom| nest.is_uniform(atom)))?;
    for alike in uses.chunk_by(|a, b| a.0 == b.0) {
        for (&(_, stored, a, _), &(_, other, b, _)) in
            alike.iter().filter(|it| it.3).flat_map(|to| alike.iter().map(move |it| (to, it)))
        {
            let [k, j, i] = [0, 1, 2].map(|axis| stored[axis] - other[axis]);
            let sign = if (k, b as i128 - a as i128, j, i) < (0, 0, 0, 0) { -1 } else { 1 };
            // All planes share an array that has no step for them, so no cell may reach another's elements.
            let is_forward = |&it: &i128| if is_zero(&steps[0]) { it == 0 } else { it * sign >= 0 };
            require([k, j, i].iter().all(is_forward))?;
            require(a != b || k != 0 || [j, i] == [0, 0] || parts[a].is_turned == [false; 2])?;
            carrying.extend([k, j, i].iter().position(|&it| it != 0));
        }
    }
    let along = |axis: usize| spread(uses.iter().map(|it| it.1[axis]));
    let span = spread(uses.iter().map(|it| it.0)).filter(|&span| span < LONGEST_SIDE)?;
    Some(Layout { steps, spreads: [along(0)?, along(1)?, along(2)?], span })
}

fn spread(all: impl Iterator<Item = i128> + Clone) -> Option<i128> {
    Some(all.clone().max()? - all.min()?)
}

fn is_zero(step: &Polynomial) -> bool {
    step.as_constant() == Some(0)
}

impl Layout {
    /// Guards that each step is longer than all that the axes inside it reach, so that indices name cells.
    fn check(&self, ir: &mut Copier, sides: [Value; 3]) {
        let mut reach = ir.size(self.span);
        for (axis, step) in self.steps.iter().enumerate().rev().filter(|it| !is_zero(it.1)) {
            step.atoms().for_each(|atom| ir.recompute(atom));
            let step = ir.polynomial(step, Scalar::Usize);
            let negated = ir.unary(Unary::Neg, step);
            let size = ir.binary(Min, step, negated);
            ir.guard(Less, reach, size);
            ir.guard(Less, size, LONGEST_STEP);
            let cells = ir.binary(Sub, (Add, sides[axis], self.spreads[axis]), 1);
            reach = ir.binary(Add, reach, (Mul, cells, size));
        }
    }
}

/// One stage for each sum of the ordinals: of all three on the GPU, and of the first two on rayon.
fn sweep(
    planner: &mut Planner,
    nest: &Nest,
    parts: &[Part],
    sides: [InputId; 3],
    is_gpu: bool,
) -> Option<()> {
    let (outer, prelude) = nest.outermost();
    let [sum, start, end] =
        planner.sizes(nest, ["diagonal", "start", "end"], |ir| [0, 0, 1].map(|it| ir.size(it)));
    let goes_on = planner.slot("goes_on", Scalar::Bool);
    planner.update(nest, |ir| vec![(goes_on, ir.value(true))]);
    let round = planner.apart(|planner| {
        let (mut ir, mut space) = (planner.copier(nest), Space::default());
        ir.copy(prelude);
        let (planes, zero) = ([start, end].map(|slot| ir.input(slot)), ir.size(0));
        let [rows, columns] = [1, 2].map(|axis| ir.input(sides[axis]));
        let outermost = ir.part_of(outer, planes, |ir, k| match is_gpu {
            true => space.loops.push(ir.each([zero, rows], |ir, j| {
                let passed = ir.binary(Add, k, j);
                ir.when((LessEqual, passed, sum), |ir| {
                    let i = ir.binary(Sub, sum, passed);
                    ir.when((Less, i, columns), |ir| cell(ir, parts, [j, i], [rows, columns]));
                })
            })),
            false => {
                let j = ir.binary(Min, (Sub, sum, k), (Sub, rows, 1));
                ir.each([zero, columns], |ir, i| cell(ir, parts, [j, i], [rows, columns]));
            }
        });
        space.loops.insert(0, outermost);
        let stage = planner.stage(ir.into_nest(), space)?;
        planner.run(stage, Place::Target);
        planner.update(nest, |ir| {
            let (next, columns) = (ir.binary(Add, sum, 1), ir.binary(Sub, sides[2], 1));
            let columns = if is_gpu { columns } else { ir.size(0) };
            let most = ir.binary(Add, (Sub, sides[1], 1), columns);
            let first = ir.binary(Sub, (Max, next, most), most);
            let (last, has_more) =
                (ir.binary(Min, (Add, next, 1), sides[0]), ir.compare(Less, first, sides[0]));
            vec![(sum, next), (start, first), (end, last), (goes_on, has_more)]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, round));
    Some(())
}

/// All that the parts do for the cell with these ordinals.
fn cell(ir: &mut Copier, parts: &[Part], ordinals: [Value; 2], sides: [Value; 2]) {
    for Part { loops, leads, is_turned } in parts {
        for (axis, each) in loops.iter().enumerate() {
            ir.copy(leads[axis]);
            let (turned, ty) = ((Sub, (Sub, sides[axis], 1), ordinals[axis]), ir.ty(each.index));
            let steps =
                if is_turned[axis] { ir.cast(turned, ty) } else { ir.cast(ordinals[axis], ty) };
            ir.replace(each.index, (Add, ir.get(each.range.start), steps));
        }
        trip(ir, loops[1]);
    }
}
