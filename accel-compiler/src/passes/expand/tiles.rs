//! Cuts a loop into runs of iterations, each for a task on rayon or for a workgroup on the GPU.

use crate::ir::{Binary, Copier, Nest, Place, Segment, Tiles, Value};
use crate::passes::planner::{Planner, span_of};
use crate::passes::planner::{span, trips};
use crate::passes::space::Space;

/// Tiles are multiples of these: whole rounds of a workgroup, or less where each iteration is long.
const LIGHT_UNIT: i128 = span_of(4096);
const HEAVY_UNIT: i128 = span_of(512);

pub fn unit(nest: &Nest) -> i128 {
    if Segment::is_light(&nest.outermost().0.body) { LIGHT_UNIT } else { HEAVY_UNIT }
}

impl Planner<'_> {
    /// About as many tiles as `wanted` says, given the number of iterations, and no more.
    pub(super) fn tiles(
        &mut self,
        nest: &Nest,
        wanted: impl FnOnce(&mut Copier, Value) -> Value,
    ) -> Tiles {
        self.tiles_of(nest, unit(nest), wanted)
    }

    /// The same, in multiples of this unit.
    pub(super) fn tiles_of(
        &mut self,
        nest: &Nest,
        unit: i128,
        wanted: impl FnOnce(&mut Copier, Value) -> Value,
    ) -> Tiles {
        let [iterations, length, count] = self.sizes(nest, ["iterations", "tile", "tiles"], |ir| {
            let iterations = trips(ir, nest);
            let (wanted, round) = (wanted(ir, iterations), ir.size(unit));
            let share = ir.quotient_up(iterations, wanted);
            let rounds = ir.quotient_up(share, round);
            let rounds = ir.binary(Binary::Max, rounds, 1);
            let length = ir.binary(Binary::Mul, rounds, round);
            [iterations, length, ir.quotient_up(iterations, length)]
        });
        Tiles { iterations, length, count }
    }

    /// Runs a nest that [`Tiles::each`] has made.
    pub(super) fn run_segment(&mut self, nest: Nest, space: Space, segment: Segment) -> Option<()> {
        let mut stage = self.stage(nest, space)?;
        stage.schedule.segments = vec![segment];
        self.run(stage, Place::Target);
        Some(())
    }
}

impl Tiles {
    /// The prelude of `nest`, then a loop over the tiles. `body` gets a tile's number and ordinals.
    pub fn each(
        self,
        ir: &mut Copier,
        nest: &Nest,
        body: impl FnOnce(&mut Copier, Value, [Value; 2]),
    ) {
        ir.copy(nest.outermost().1);
        let all = [ir.size(0), ir.input(self.count)];
        ir.each(all, |ir, tile| {
            let ordinals = span(ir, tile, self.length, self.iterations);
            body(ir, tile, ordinals);
        });
    }
}
